//! Making SQL values of JSON: rows of objects, arrays of arrays, and all else of its text.

use types::array::{Array, Dimension, element_count};
use types::format::{Format, read_text_column};
use types::json::{Builder, Jsonb, Kind};
use types::named::*;
use types::record::{self, Field, Record, RecordWriter};
use types::{Batch, Error, Result, Type, Value, Vector, bail, error};

use super::document::Document;
use super::name;
use crate::array::one_column;
use crate::kernel::{Row, arguments, map_rows};
use crate::row_source::Table;
use crate::{Body, Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    for ty in [JSON, JSONB] {
        for (verb, args, returns) in [("populate", &[ANYELEMENT, ty][..], ANYELEMENT), ("to", &[ty], RECORD)] {
            let (one, many) = (name(ty, &format!("{verb}_record")), name(ty, &format!("{verb}_recordset")));
            let has_base = args.len() == 2;
            let record = move |call: &Call<'_>| map_rows(call, |row| Some(one_record(call, row, one, has_base)));
            registry.scalar(one, args, returns).stable().batch(record);
            let records = move |call: &Call<'_>| {
                arguments(call, |row| Some(many_records(call, row, many, has_base))).map(Table::boxed)
            };
            registry.set_returning(many, args, returns).stable().body(false, Body::SetReturning(Box::new(records)));
        }
    }
    registry.scalar("jsonb_populate_record_valid", [ANYELEMENT, JSONB], BOOL).stable().batch(|call| {
        if !call.arg_types[0].is_row() {
            bail!(DATATYPE_MISMATCH, "first argument of jsonb_populate_record must be a row type");
        }
        let call = &Call { returns: call.arg_types[0], ..*call };
        let is_valid = |row: &mut Row<'_>| one_record(call, row, "jsonb_populate_record_valid", true).is_ok();
        map_rows(&Call { returns: BOOL, ..*call }, |row| Some(is_valid(row)))
    });
}

/// Whether the function reads a column definition list from further arguments.
pub fn takes_column_list(function: crate::FunctionRef) -> bool {
    function.routine.is_none() && function.name.starts_with("json") && function.name.contains("_record")
}

/// What one call makes rows of.
struct Target<'a> {
    ty: Type,
    /// It gives the fields that an object lacks.
    base: Option<&'a [u8]>,
    /// Of a `record`.
    columns: Vec<(String, Type)>,
}

impl<'a> Target<'a> {
    /// For a column definition list, the binder adds its names and then a NULL of each of its types to the arguments.
    fn read(
        call: &Call<'_>,
        row: &mut Row<'a>,
        function: &str,
        has_base: bool,
    ) -> Result<(Self, Option<Document<'a>>)> {
        if !call.returns.is_row() {
            bail!(DATATYPE_MISMATCH, "first argument of {function} must be a row type");
        }
        let base = if has_base { row.take::<&[u8]>() } else { None };
        let (json_type, json) = (row.next_type(), row.take::<&[u8]>());
        let columns = match base {
            _ if call.returns.is_composite() => Vec::new(),
            Some(base) => {
                Record::decode(base).named_fields(row.format()).map(|(name, it)| (name.into(), it.ty)).collect()
            }
            None if row.has_more() => {
                let names = row.take::<&str>().unwrap_or_default().split_terminator('\0').map(str::to_owned);
                names.zip(call.arg_types[usize::from(has_base) + 2..].iter().copied()).collect()
            }
            None => {
                return Err(error!(FEATURE_NOT_SUPPORTED, "could not determine row type for result of {function}")
                    .hint(
                        "Provide a non-null record argument, or call the function in the FROM clause using a column \
                     definition list.",
                    ));
            }
        };
        if base.is_some() && !call.returns.is_composite() && row.has_more() {
            check_listed(&columns, &call.arg_types[3..])?;
        }
        Ok((Self { ty: call.returns, base, columns }, json.map(|json| Document::open(json_type, json)).transpose()?))
    }

    fn make(&self, object: Document<'_>, format: &Format<'_>) -> Result<Value> {
        if self.ty.is_composite() {
            let mut out = Vector::new(self.ty.physical());
            return populate_row(self.ty, object, self.base, format, &mut out).map(|()| out.value(0));
        }
        require_object(object)?;
        let (mut bytes, names) = (Vec::new(), record::join_names(self.columns.iter().map(|(name, _)| name.as_str())));
        let mut writer = RecordWriter::with_names(RECORD, &names, &mut bytes);
        let mut defaults = self.base.into_iter().flat_map(|base| Record::decode(base).fields());
        for (name, ty) in &self.columns {
            let mut value = Vector::new(ty.physical());
            populate_field(*ty, name, object, defaults.next(), format, &mut value)?;
            writer.push(*ty, &value, 0)?;
        }
        Ok(bytes.into())
    }
}

/// A column definition list must describe the record that was passed.
fn check_listed(columns: &[(String, Type)], listed: &[Type]) -> Result<()> {
    let differing = columns.iter().zip(listed).zip(1..).find(|(((_, own), listed), _)| !own.is(**listed));
    let detail = match differing {
        _ if columns.len() != listed.len() => {
            let (count, plural) = (columns.len(), if columns.len() == 1 { "" } else { "s" });
            format!("Returned row contains {count} attribute{plural}, but query expects {}.", listed.len())
        }
        Some((((_, own), listed), place)) => {
            format!("Returned type {own} at ordinal position {place}, but query expects {listed}.")
        }
        None => return Ok(()),
    };
    Err(error!(DATATYPE_MISMATCH, "function return row and query-specified return row do not match").detail(detail))
}

fn one_record(call: &Call<'_>, row: &mut Row<'_>, function: &str, has_base: bool) -> Result<Value> {
    match Target::read(call, row, function, has_base)? {
        (target, Some(object)) => target.make(object, row.format()),
        (target, None) => Ok(target.base.into()),
    }
}

fn many_records(call: &Call<'_>, row: &mut Row<'_>, function: &str, has_base: bool) -> Result<Batch> {
    let (target, Some(array)) = Target::read(call, row, function, has_base)? else { return Ok(Batch::default()) };
    match (array.kind(), array) {
        (Kind::Array, _) => {}
        (_, Document::Binary(_)) => bail!(INVALID_PARAMETER_VALUE, "cannot call {function} on a non-array"),
        (Kind::Object, _) => bail!(INVALID_PARAMETER_VALUE, "cannot call {function} on an object"),
        _ => bail!(INVALID_PARAMETER_VALUE, "cannot call {function} on a scalar"),
    }
    let mut records = Vector::new(RECORD.physical());
    for object in array.elements() {
        if object.kind() != Kind::Object {
            bail!(INVALID_PARAMETER_VALUE, "argument of {function} must be an array of objects");
        }
        runtime::check_interrupt()?;
        records.push(&target.make(object, row.format())?);
    }
    Ok(one_column(records))
}

fn require_object(value: Document<'_>) -> Result<()> {
    match value.kind() {
        Kind::Object => Ok(()),
        Kind::Array => bail!(INVALID_PARAMETER_VALUE, "cannot call populate_composite on an array"),
        _ => bail!(INVALID_PARAMETER_VALUE, "cannot call populate_composite on a scalar"),
    }
}

pub(super) fn check_last(ty: Type, format: &Format<'_>, out: &Vector) -> Result<()> {
    ty.domain().map_or(Ok(()), |_| format.catalog()?.check_domain(ty, &out.slice(out.len() - 1..out.len())))
}

fn populate_row(
    ty: Type,
    object: Document<'_>,
    base: Option<&[u8]>,
    format: &Format<'_>,
    out: &mut Vector,
) -> Result<()> {
    require_object(object)?;
    let (mut bytes, defaults) =
        (Vec::new(), Vec::from_iter(base.into_iter().flat_map(|it| Record::decode(it).stored_fields())));
    record::build(ty, format, &mut bytes, |position, name, ty, value| {
        populate_field(ty, name, object, defaults.get(position).copied(), format, value)
    })?;
    out.push(&bytes.into());
    check_last(ty, format, out)
}

fn populate_field(
    ty: Type,
    name: &str,
    object: Document<'_>,
    default: Option<Field<'_>>,
    format: &Format<'_>,
    out: &mut Vector,
) -> Result<()> {
    match (object.member(name.as_bytes()), default) {
        (Some(value), _) if ty.is_composite() && value.kind() == Kind::Object => {
            populate_row(ty, value, default.and_then(|default| default.value.as_bytes()), format, out)
        }
        (None, Some(default)) => {
            default.value.push_to(out);
            Ok(())
        }
        (value, _) => populate(ty, value.unwrap_or(Document::Binary(Jsonb::NULL)), Some(name), format, out),
    }
}

/// Appends a value of `ty`. `key` is where the JSON came from, for errors.
pub(super) fn populate(
    ty: Type,
    value: Document<'_>,
    key: Option<&str>,
    format: &Format<'_>,
    out: &mut Vector,
) -> Result<()> {
    match (value.kind(), value, ty.element()) {
        (Kind::Null, ..) => out.push_null(),
        (_, Document::Binary(value), _) if ty.is(JSONB) => out.push(&value.0.into()),
        (_, Document::Text(text), _) if ty.is(JSONB) => {
            out.push(&Builder::collect(|builder| builder.parse(text.0))?.into())
        }
        _ if ty.is(JSON) => out.push(&(*value.text()).into()),
        (kind, ..) if kind != Kind::String && ty.is_composite() => return populate_row(ty, value, None, format, out),
        (kind, _, Some(element)) if kind != Kind::String => {
            out.push(&populate_array(element, value, key, format)?.to_value())
        }
        _ => {
            let text = value.unquoted().unwrap_or_default();
            return read_text_column(ty, &[Some(&String::from_utf8_lossy(&text))], format, out);
        }
    }
    check_last(ty, format, out)
}

fn expected_array(key: Option<&str>, indexes: &[usize]) -> Error {
    let indexes: String = indexes.iter().map(|index| format!("[{index}]")).collect();
    let error = error!(INVALID_TEXT_REPRESENTATION, "expected JSON array");
    match (key, indexes.is_empty()) {
        (Some(key), true) => error.hint(format!("See the value of key \"{key}\".")),
        (Some(key), false) => error.hint(format!("See the array element {indexes} of key \"{key}\".")),
        (None, true) => error,
        (None, false) => error.hint(format!("See the array element {indexes}.")),
    }
}

/// The first elements decide how many dimensions there are.
fn populate_array(element: Type, value: Document<'_>, key: Option<&str>, format: &Format<'_>) -> Result<Array> {
    let firsts = std::iter::successors(Some(value.elements()), |it| {
        it.first().filter(|it| it.kind() == Kind::Array).map(|it| it.elements())
    });
    let lens = firsts.take(types::array::MAX_DIMENSIONS + 1).map(|elements| elements.len() as i32);
    let dimensions: Vec<_> = lens.map(|len| Dimension { lower: 1, len }).collect();
    element_count(&dimensions)?;
    let mut filling = Filling { element, key, format, indexes: Vec::new(), values: Vector::new(element.physical()) };
    filling.add(value, &dimensions)?;
    Ok(Array::shaped(element, &dimensions, filling.values))
}

struct Filling<'a> {
    element: Type,
    key: Option<&'a str>,
    format: &'a Format<'a>,
    indexes: Vec<usize>,
    values: Vector,
}

impl Filling<'_> {
    fn add(&mut self, value: Document<'_>, dimensions: &[Dimension]) -> Result<()> {
        let Some((dimension, inner)) = dimensions.split_first() else {
            return populate(self.element, value, None, self.format, &mut self.values);
        };
        if value.kind() != Kind::Array {
            return Err(expected_array(self.key, &self.indexes));
        }
        let elements = value.elements();
        for (index, element) in elements.iter().enumerate() {
            self.indexes.push(index);
            self.add(*element, inner)?;
            self.indexes.pop();
        }
        if elements.len() != dimension.len as usize {
            return Err(error!(INVALID_TEXT_REPRESENTATION, "malformed JSON array")
                .detail("Multidimensional arrays must have sub-arrays with matching dimensions."));
        }
        Ok(())
    }
}
