//! `JSON_EXISTS`, `JSON_VALUE`, `JSON_QUERY` and `JSON_TABLE`.

use expr::{Expr, Op};
use functions::json::standard::{Behavior, Entry, Operation, Wrapper};
use functions::{CastContext, registry};
use parser::ast::{
    self, ExprKind, JsonBehavior, JsonColumn, JsonInput, JsonOperation, JsonQuery, JsonRows, JsonWrapper,
};
use types::json::Jsonb;
use types::{Result, Type, error};

use super::array::hidden_call;
use super::json::is_json;
use crate::bind::binder::{Binder, Operand, Role, reject};
use crate::plan::SetCall;

const FOR_EXISTS: &[Behavior] = &[Behavior::Error, Behavior::True, Behavior::False, Behavior::Unknown];
const FOR_VALUE: &[Behavior] = &[Behavior::Error, Behavior::Null, Behavior::Default];
const FOR_QUERY: &[Behavior] =
    &[Behavior::Error, Behavior::Null, Behavior::EmptyArray, Behavior::EmptyObject, Behavior::Default];

/// A `JSON_TABLE` as far as it has been bound.
#[derive(Default)]
struct Table {
    args: Vec<Expr>,
    columns: Vec<(String, Type)>,
    /// Of columns and of paths.
    names: Vec<String>,
    on_error: Option<Behavior>,
}

impl Table {
    fn claim(&mut self, name: &ast::Identifier) -> Result<()> {
        if self.names.contains(&name.name) {
            reject!(name.at, DUPLICATE_ALIAS, "duplicate JSON_TABLE column or path name: {}", name.name);
        }
        self.names.push(name.name.clone());
        Ok(())
    }

    /// An entry that makes no value from its path.
    fn push_plain(&mut self, operation: Operation, path: Expr, name: Option<&ast::Identifier>, depth: u32) {
        let (on_empty, on_error) = (Behavior::Null, self.on_error.unwrap_or(Behavior::Null));
        let entry = Entry { operation, wrapper: Wrapper::Without, omit_quotes: false, on_empty, on_error, depth };
        let name = Expr::constant(name.map(|name| name.name.as_str()), Type::TEXT);
        self.args.extend([Expr::constant(entry.to_bits(), Type::INT8), path, name]);
        self.args.extend([Type::INT4; 3].map(Expr::null));
    }
}

/// Whether the result can depend on the time zone or the date, as far as the arguments' types and the path tell.
fn is_stable(args: &[Expr], path: &Expr) -> bool {
    let reads_dates = |text: &str| [".date", ".time"].iter().any(|method| text.contains(method));
    let is_zoned = |arg: &Expr| matches!(arg.ty.plain(), Type::TIMESTAMPTZ | Type::TIMETZ);
    path.as_constant().is_none_or(|path| path.as_str().is_some_and(reads_dates)) || args.iter().any(is_zoned)
}

impl Binder<'_> {
    /// The document, the variables' names, and their values.
    fn json_arguments(&mut self, input: &JsonInput) -> Result<Vec<Expr>> {
        let names = types::record::join_names(input.passing.iter().map(|(_, name)| name.as_str()));
        let mut args =
            vec![self.json_input(&input.document, Some(Type::JSONB))?.expr, Expr::constant(names, Type::BYTEA)];
        for (value, _) in &input.passing {
            args.push(self.json_input(value, None)?.expr);
        }
        Ok(args)
    }

    fn json_path(&mut self, written: &ast::Expr) -> Result<Expr> {
        let path = self.expression(written)?;
        let (from, at) = (path.ty(), path.at);
        let unfit =
            || error!(DATATYPE_MISMATCH, "JSON path expression must be of type jsonpath, not of type {from}").at(at);
        self.coerce(path, Type::JSONPATH, CastContext::Explicit)?.ok_or_else(unfit)
    }

    pub fn json_query(&mut self, input: &JsonInput, query: &JsonQuery) -> Result<Expr> {
        if let Some(format) = query
            .returning
            .as_ref()
            .and_then(|it| it.format.as_ref())
            .filter(|_| query.operation == JsonOperation::Value)
        {
            reject!(format.at, SYNTAX_ERROR, "cannot specify FORMAT JSON in RETURNING clause of JSON_VALUE()");
        }
        let mut args = self.json_arguments(input)?;
        let path = args.len() + 1;
        let ty = self.json_entry(query, None, 0, &mut args)?;
        Ok(hidden_call(
            if is_stable(&args, &args[path]) { "stable_sql_json_query" } else { "sql_json_query" },
            args,
            ty,
        ))
    }

    /// Adds an entry's arguments, and gives its type.
    fn json_entry(
        &mut self,
        query: &JsonQuery,
        column: Option<&ast::Identifier>,
        depth: u32,
        args: &mut Vec<Expr>,
    ) -> Result<Type> {
        let ty = self.returned_type(query.returning.as_ref())?;
        let is_formatted = query.returning.as_ref().is_some_and(|it| it.format.is_some())
            || query.wrapper.is_some_and(|wrapper| wrapper != JsonWrapper::Without)
            || query.omit_quotes.is_some()
            || ty.is_some_and(|ty| is_json(ty) || ty.is_row() || ty.element().is_some());
        let (operation, ty) = match query.operation {
            JsonOperation::Exists => (Operation::Exists, ty.unwrap_or(Type::BOOL)),
            JsonOperation::Value if column.is_none() || !is_formatted => (Operation::Value, ty.unwrap_or(Type::TEXT)),
            _ => (Operation::Query, ty.unwrap_or(Type::JSONB)),
        };
        let wrapper =
            [Wrapper::Without, Wrapper::Conditional, Wrapper::Always][query.wrapper.map_or(0, |it| it as usize)];
        let omit_quotes = query.omit_quotes == Some(true);
        if omit_quotes && wrapper != Wrapper::Without {
            types::bail!(SYNTAX_ERROR, "SQL/JSON QUOTES behavior must not be specified when WITH WRAPPER is used");
        }
        let name = column.map(|column| column.name.as_str());
        let path = match &query.path {
            Some(path) => self.json_path(path)?,
            None => {
                let mut path = b"$.".to_vec();
                types::json::write_string(name.unwrap_or_default().as_bytes(), &mut path);
                Expr::constant(path, Type::JSONPATH)
            }
        };
        let (on_empty, if_empty) = self.json_behavior(query.on_empty.as_ref(), "ON EMPTY", operation, name, ty)?;
        let (on_error, if_error) = self.json_behavior(query.on_error.as_ref(), "ON ERROR", operation, name, ty)?;
        let bits =
            Expr::constant(Entry { operation, wrapper, omit_quotes, on_empty, on_error, depth }.to_bits(), Type::INT8);
        args.extend([bits, path, Expr::constant(name, Type::TEXT), Expr::null(ty), if_empty, if_error]);
        Ok(ty)
    }

    fn json_behavior(
        &mut self,
        written: Option<&JsonBehavior>,
        clause: &str,
        operation: Operation,
        column: Option<&str>,
        ty: Type,
    ) -> Result<(Behavior, Expr)> {
        let (allowed, usual, function, columns) = match operation {
            Operation::Exists => (FOR_EXISTS, Behavior::False, "JSON_EXISTS()", "EXISTS columns"),
            Operation::Value => (FOR_VALUE, Behavior::Null, "JSON_VALUE()", "scalar columns"),
            _ => (FOR_QUERY, Behavior::Null, "JSON_QUERY()", "formatted columns"),
        };
        let named = |written: &JsonBehavior| {
            allowed.iter().copied().find(|it| it.keywords() == written.keywords).ok_or_else(|| {
                let words: Vec<_> =
                    allowed.iter().map(|it| it.keywords().replace("DEFAULT", "DEFAULT expression")).collect();
                let (list, last) = (words[..words.len() - 1].join(", "), &words[words.len() - 1]);
                let (place, kind) =
                    column.map_or((String::new(), function), |name| (format!(" for column \"{name}\""), columns));
                error!(SYNTAX_ERROR, "invalid {clause} behavior{place}")
                    .detail(format!("Only {list}, or {last} is allowed in {clause} for {kind}."))
                    .at(written.at)
            })
        };
        let behavior = written.map_or(Ok(usual), named)?;
        let json = |value: Jsonb<'_>| Expr::constant(value.0, Type::JSONB);
        let value = match (behavior, written.and_then(|it| it.default.as_ref())) {
            (_, Some(default)) => self.json_default(default, ty)?,
            (Behavior::True | Behavior::False, _) => json(Jsonb::boolean(behavior == Behavior::True)),
            (Behavior::EmptyArray, _) => json(Jsonb::EMPTY_ARRAY),
            (Behavior::EmptyObject, _) => json(Jsonb::EMPTY_OBJECT),
            _ => Expr::null(ty.base()),
        };
        Ok((behavior, value))
    }

    /// Of the base type. A domain checks it only if it is used.
    fn json_default(&mut self, written: &ast::Expr, ty: Type) -> Result<Expr> {
        let Operand { mut expr, at } = self.expression(written)?;
        if expr.has_subquery() || expr.columns().next().is_some() {
            match written.kind {
                ExprKind::Operator { .. } | ExprKind::Cast { .. } if !expr.has_subquery() => {
                    reject!(at, DATATYPE_MISMATCH, "DEFAULT expression must not contain column references")
                }
                _ => reject!(
                    at,
                    DATATYPE_MISMATCH,
                    "can only specify a constant, non-aggregate function, or operator expression for DEFAULT"
                ),
            }
        }
        if expr.ty == ty && matches!(expr.op, Op::Call(function, _) if function.name == "check_domain") {
            expr = expr.args.swap_remove(0);
        }
        let (from, is_string) = (expr.ty, ty.info().category == types::Category::String);
        let context = if is_string { CastContext::Assignment } else { CastContext::Explicit };
        let unfit = || error!(CANNOT_COERCE, "cannot cast behavior expression of type {from} to {ty}").at(at);
        self.coerce(Operand { expr, at }, ty.base(), context)?.ok_or_else(unfit)
    }

    pub fn json_table(
        &mut self,
        input: &JsonInput,
        rows: &JsonRows,
        on_error: Option<&JsonBehavior>,
        at: usize,
    ) -> Result<Expr> {
        if let Some(written) = on_error.filter(|it| !matches!(it.keywords, "ERROR" | "EMPTY ARRAY")) {
            return Err(error!(SYNTAX_ERROR, "invalid ON ERROR behavior")
                .detail("Only EMPTY [ ARRAY ] or ERROR is allowed in the top-level ON ERROR clause.")
                .at(written.at));
        }
        let on_error = on_error.filter(|it| it.keywords == "ERROR").map(|_| Behavior::Error);
        let mut table = Table { args: self.json_arguments(input)?, on_error, ..Table::default() };
        self.json_rows(rows, 0, &mut table)?;
        let columns: Vec<_> = table.columns.iter().map(|(_, ty)| self.new_column_as(*ty, Role::SetCall)).collect();
        let values = columns.iter().map(|id| self.column(*id)).collect();
        let function = registry().hidden("json_table");
        if let Some(trace) = self.tracing() {
            trace.calls.insert(at, (function, table.args.clone()));
        }
        self.level_mut().set_calls.push(SetCall { function, args: table.args, columns });
        Ok(self.named_row(values, table.columns.into()))
    }

    /// A path's own columns come before those of its nested paths, however they were written.
    fn json_rows(&mut self, rows: &JsonRows, depth: u32, table: &mut Table) -> Result<()> {
        runtime::check_stack()?;
        rows.name.iter().try_for_each(|name| table.claim(name))?;
        table.push_plain(Operation::Rows, self.json_path(&rows.path)?, rows.name.as_ref(), depth);
        let mut has_ordinality = false;
        for column in &rows.columns {
            let (JsonColumn::Ordinality(name) | JsonColumn::Typed(name, _)) = column else { continue };
            table.claim(name)?;
            let ty = match column {
                JsonColumn::Typed(_, query) => self.json_entry(query, Some(name), depth + 1, &mut table.args)?,
                _ if std::mem::replace(&mut has_ordinality, true) => {
                    reject!(name.at, SYNTAX_ERROR, "only one FOR ORDINALITY column is allowed")
                }
                _ => {
                    table.push_plain(Operation::Ordinality, Expr::null(Type::JSONPATH), Some(name), depth + 1);
                    Type::INT4
                }
            };
            table.columns.push((name.name.clone(), ty));
        }
        rows.columns.iter().try_for_each(|column| match column {
            JsonColumn::Nested(nested) => self.json_rows(nested, depth + 1, table),
            _ => Ok(()),
        })
    }
}
