//! `JSON_EXISTS`, `JSON_VALUE` and `JSON_QUERY`, which are also the columns of `JSON_TABLE`.
//!
//! The arguments are the document, the names of the variables, each variable, and then for each [`Entry`]: its bits,
//! its path, its column's name, a NULL of its type, and its values for ON EMPTY and ON ERROR.

use types::format::{Format, read_text_column};
use types::json::{Jsonb, Kind};
use types::jsonpath::Path;
use types::named::*;
use types::{Category, Error, Result, Type, Vector, error};

use crate::json::document::Document;
use crate::json::encode::{Encoder, Sink, Spacing};
use crate::json::path::{Item, Items, Moment, Run, Stop, Variables, compile};
use crate::json::populate::{check_last, populate};
use crate::kernel::{Memo, Operands, Row};
use crate::{Call, Environment, Registry};

pub const ENTRY_ARGUMENTS: usize = 6;

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$note])* $variant),* }

        impl $name {
            fn from_bits(bits: i64) -> Self {
                [$(Self::$variant),*][bits as usize & 15]
            }
        }
    )*};
}

choices! {
    Operation {
        Exists, Value, Query, Ordinality,
        /// The path that gives the rows for the entries after it.
        Rows
    }
    Wrapper { Without, Conditional, Always }
    /// All but `Error` come with a value: `Default` with one of the result's base type, and the others with `jsonb`.
    Behavior { Error, Null, True, False, Unknown, EmptyArray, EmptyObject, Default }
}

impl Behavior {
    pub fn keywords(self) -> &'static str {
        ["ERROR", "NULL", "TRUE", "FALSE", "UNKNOWN", "EMPTY ARRAY", "EMPTY OBJECT", "DEFAULT"][self as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub operation: Operation,
    pub wrapper: Wrapper,
    pub omit_quotes: bool,
    pub on_empty: Behavior,
    pub on_error: Behavior,
    /// How many `Rows` entries it lies under.
    pub depth: u32,
}

impl Entry {
    pub fn to_bits(self) -> i64 {
        let choices = [
            self.operation as u8,
            self.wrapper as u8,
            self.omit_quotes.into(),
            self.on_empty as u8,
            self.on_error as u8,
        ];
        choices.into_iter().fold(self.depth.into(), |bits, choice| bits << 4 | i64::from(choice))
    }

    pub fn from_bits(bits: i64) -> Self {
        Self {
            depth: (bits >> 20) as u32,
            operation: Operation::from_bits(bits >> 16),
            wrapper: Wrapper::from_bits(bits >> 12),
            omit_quotes: bits >> 8 & 1 == 1,
            on_empty: Behavior::from_bits(bits >> 4),
            on_error: Behavior::from_bits(bits),
        }
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("sql_json_query", [ANY], ANY).variadic().hidden().batch(query);
    registry.scalar("stable_sql_json_query", [ANY], ANY).variadic().hidden().stable().batch(query);
}

/// What the entries of one call share.
pub(super) struct Context<'a> {
    names: Vec<&'a [u8]>,
    values: Items,
    format: &'a Format<'a>,
    environment: &'a dyn Environment,
}

impl<'a> Context<'a> {
    /// Reads the variables.
    pub fn read(row: &mut Row<'a>, environment: &'a dyn Environment) -> Result<Self> {
        let names = row.take::<&str>().unwrap_or_default().split_terminator('\0').map(str::as_bytes).collect();
        let mut context = Self { names, values: Items::default(), format: row.format(), environment };
        for _ in 0..context.names.len() {
            let (ty, (values, at), mut json) = (row.next_type(), row.slot(), Vec::new());
            let moment = Moment::new(ty, &values.value(at), &context.format.settings.time_zone);
            Encoder::new(context.format).value(ty, values, at, &mut Sink::new(JSONB, Spacing::TIGHT, &mut json))?;
            if let Err(Stop::Failed(error)) = context.values.push(moment.map_or(Item::Json(Jsonb(&json)), Item::Moment))
            {
                return Err(error);
            }
        }
        Ok(context)
    }

    pub fn run<R>(&self, path: &Path, root: Jsonb<'_>, ask: impl FnOnce(&Run<'_>) -> R) -> R {
        ask(&Run::new(path, root, &Variables::Listed(&self.names, &self.values), true, self.environment))
    }
}

/// An entry with its arguments.
pub(super) struct Column<'a> {
    pub entry: Entry,
    pub path: Option<&'a str>,
    name: Option<&'a str>,
    pub ty: Type,
    /// For ON EMPTY and ON ERROR.
    fallbacks: [(&'a Vector, usize); 2],
}

/// Whether ON ERROR covers it. A cancel request or a lack of resources is not the data's fault.
fn is_of_data(error: &Error) -> bool {
    ["22", "23"].contains(&&error.state.code()[..2])
}

impl<'a> Column<'a> {
    pub fn read(row: &mut Row<'a>) -> Self {
        let (entry, path, name) =
            (Entry::from_bits(row.take::<i64>().unwrap_or(0)), row.take::<&str>(), row.take::<&str>());
        let (ty, _) = (row.next_type(), row.slot());
        Self { entry, path, name, ty, fallbacks: [row.slot(), row.slot()] }
    }

    /// Appends one value.
    pub fn evaluate(&self, context: &Context<'_>, path: &Path, root: Jsonb<'_>, out: &mut Vector) -> Result<()> {
        let len = out.len();
        let outcome = if self.entry.operation == Operation::Exists {
            let found = context.run(path, root, |run| run.exists(path))?;
            found.and_then(|found| self.push_json(Jsonb::boolean(found), context.format, out))
        } else {
            match context.run(path, root, |run| run.query(path))? {
                (_, Some(error)) => Err(error),
                (items, None) if items.iter().len() == 0 => return self.fall_back(None, context.format, out),
                (items, None) => self.push_items(&items, context.format, out),
            }
        };
        outcome.or_else(|error| {
            out.truncate(len);
            if is_of_data(&error) { self.fall_back(Some(error), context.format, out) } else { Err(error) }
        })
    }

    fn of_column(&self, preposition: &str, otherwise: &str) -> String {
        self.name.map_or(otherwise.into(), |name| format!(" {preposition} column \"{name}\""))
    }

    /// Without an error, for ON EMPTY.
    fn fall_back(&self, error: Option<Error>, format: &Format<'_>, out: &mut Vector) -> Result<()> {
        let (behavior, clause, (values, at)) = match error {
            None => (self.entry.on_empty, "ON EMPTY", self.fallbacks[0]),
            Some(_) => (self.entry.on_error, "ON ERROR", self.fallbacks[1]),
        };
        let pushed = match behavior {
            Behavior::Error => {
                let empty = || {
                    error!(NO_SQL_JSON_ITEM, "no SQL/JSON item found for specified path{}", self.of_column("of", ""))
                };
                return Err(error.unwrap_or_else(empty));
            }
            Behavior::Default | Behavior::Null | Behavior::Unknown => {
                out.push(&values.value(at));
                check_last(self.ty, format, out)
            }
            _ => self.push_json(Jsonb(values.strings().get(at)), format, out),
        };
        pushed.map_err(|cause| {
            let message =
                format!("could not coerce {clause} expression ({}) to the RETURNING type", behavior.keywords());
            Error::new(types::SqlState::DATATYPE_MISMATCH, message).detail(&cause.message)
        })
    }

    fn push_text(&self, text: &[u8], format: &Format<'_>, out: &mut Vector) -> Result<()> {
        read_text_column(self.ty, &[Some(&String::from_utf8_lossy(text))], format, out)
    }

    fn push_json(&self, value: Jsonb<'_>, format: &Format<'_>, out: &mut Vector) -> Result<()> {
        let (document, is_json) = (Document::Binary(value), self.ty.is(JSON) || self.ty.is(JSONB));
        match value.kind() {
            Kind::Boolean if self.entry.operation == Operation::Exists && self.ty.is(INT4) => {
                self.push_text(if value == Jsonb::boolean(true) { b"1" } else { b"0" }, format, out)
            }
            Kind::String if self.entry.omit_quotes => self.push_text(value.string().unwrap_or_default(), format, out),
            Kind::Null if is_json || self.ty.info().category == Category::String => {
                self.push_text(b"null", format, out)
            }
            Kind::String if self.entry.operation == Operation::Query && !is_json => {
                self.push_text(&document.text(), format, out)
            }
            _ => populate(self.ty, document, None, format, out),
        }
    }

    fn push_items(&self, items: &Items, format: &Format<'_>, out: &mut Vector) -> Result<()> {
        let is_value = self.entry.operation == Operation::Value;
        let place = || self.of_column("for", if is_value { " in JSON_VALUE" } else { " in JSON_QUERY" });
        let not_scalar =
            |state| Error::new(state, format!("JSON path expression{} must return single scalar item", place()));
        match (items.only(), self.entry.wrapper) {
            (_, Wrapper::Always) | (None, Wrapper::Conditional) => {
                self.push_json(Jsonb(&items.to_array()?), format, out)
            }
            (None, _) if is_value => Err(not_scalar(types::SqlState::MORE_THAN_ONE_SQL_JSON_ITEM)),
            (None, _) => Err(error!(
                MORE_THAN_ONE_SQL_JSON_ITEM,
                "JSON path expression{} must return single item when no wrapper is requested",
                place()
            )
            .hint("Use the WITH WRAPPER clause to wrap SQL/JSON items into an array.")),
            (Some(item), _) if !is_value => self.push_json(Jsonb(&item.to_jsonb()), format, out),
            (Some(Item::Json(value)), _) if !value.kind().is_scalar() => {
                Err(not_scalar(types::SqlState::SQL_JSON_SCALAR_REQUIRED))
            }
            (Some(Item::Json(Jsonb::NULL)), _) => populate(self.ty, Document::Binary(Jsonb::NULL), None, format, out),
            (Some(item), _) if self.ty.domain().is_some() || self.ty.is(JSON) || self.ty.is(JSONB) => {
                self.push_json(Jsonb(&item.to_jsonb()), format, out)
            }
            (Some(Item::Json(value)), _) => match Document::Binary(value).unquoted().unwrap_or_default() {
                text if value.kind() == Kind::Boolean => self.push_text(&text[..1], format, out),
                text => self.push_text(&text, format, out),
            },
            (Some(Item::Moment(moment)), _) => {
                let mut text = Vec::new();
                types::format::Writer::text(moment.ty).write(&moment.to_vector(), 0, format, &mut text);
                self.push_text(&text, format, out)
            }
        }
    }
}

fn query(call: &Call<'_>) -> Result<Vector> {
    let (operands, mut memo, mut out) = (Operands::new(call), Memo::default(), Vector::new(call.returns.physical()));
    for row in 0..call.len {
        let mut row = operands.row(row);
        let (root, context, column) =
            (row.take::<&[u8]>(), Context::read(&mut row, call.environment)?, Column::read(&mut row));
        match root.zip(column.path) {
            Some((root, path)) => column.evaluate(&context, compile(&mut memo, path)?, Jsonb(root), &mut out)?,
            None => populate(column.ty, Document::Binary(Jsonb::NULL), None, context.format, &mut out)?,
        }
    }
    Ok(out)
}
