//! SQL/JSON's constructors and `IS JSON`.

use expr::{Expr, Op};
use functions::CastContext;
use parser::ast::{self, JsonConstructor, JsonExpr, JsonReturning, JsonValue};
use types::{Category, Result, Type, error};

use super::array::hidden_call;
use crate::bind::binder::{Binder, Operand, reject};

pub fn is_json(ty: Type) -> bool {
    ty.is(Type::JSON) || ty.is(Type::JSONB)
}

fn is_string(ty: Type) -> bool {
    ty.info().category == Category::String
}

/// Whether its JSON can depend on settings.
fn is_stable(ty: Type) -> bool {
    let ty = ty.element().unwrap_or(ty);
    ty.is_row() || types::format::input_is_stable(ty)
}

impl Binder<'_> {
    pub fn json(&mut self, json: &JsonExpr, at: usize) -> Result<Expr> {
        match json {
            JsonExpr::Parse { value, unique_keys: false } => self.json_input(value, Some(Type::JSON)).map(|it| it.expr),
            JsonExpr::Parse { value, unique_keys: true } => {
                let text = self.json_text(value)?;
                if !is_string(text.ty()) {
                    reject!(at, DATATYPE_MISMATCH, "cannot use non-string types with WITH UNIQUE KEYS clause");
                }
                Ok(hidden_call("sql_json_unique", [text.expr], Type::JSON))
            }
            JsonExpr::Scalar(value) => {
                let value = self.expression(value)?;
                Ok(hidden_call("sql_json_scalar", [self.resolve_unknown(value)?.expr], Type::JSON))
            }
            JsonExpr::Serialize { value, returning } => {
                let json = self.json_input(value, Some(Type::JSON))?;
                let to = self.returned_type(returning.as_ref())?.unwrap_or(Type::TEXT);
                if !is_string(to) && !to.is(Type::BYTEA) {
                    return Err(error!(
                        DATATYPE_MISMATCH,
                        "cannot use type {to} in RETURNING clause of JSON_SERIALIZE()"
                    )
                    .hint("Try returning a string type or bytea."));
                }
                self.json_output(json, to)
            }
            JsonExpr::Construct { constructor, aggregate } => {
                self.json_constructor(constructor, aggregate.as_ref(), at)
            }
            JsonExpr::ArrayOfQuery { query, returning } => {
                let (rows, element) = self.rows_of_one_column(query, at)?;
                let (ty, to) = self.constructed_types(returning.as_ref(), element.is(Type::JSONB))?;
                self.json_output(Operand { expr: hidden_call("sql_json_array_of_rows", [rows], ty), at }, to)
            }
            JsonExpr::Is { operand, wanted, unique_keys } => {
                let operand = self.json_text(&JsonValue { value: operand.clone(), format: None })?;
                if !is_string(operand.ty()) && !is_json(operand.ty()) {
                    types::bail!(DATATYPE_MISMATCH, "cannot use type {} in IS JSON predicate", operand.ty());
                }
                let args = [operand.expr, Expr::constant(*wanted, Type::TEXT), Expr::boolean(*unique_keys)];
                Ok(hidden_call("sql_is_json", args, Type::BOOL))
            }
            JsonExpr::Query { input, query } => self.json_query(input, query),
            JsonExpr::Table { input, rows, on_error } => self.json_table(input, rows, on_error.as_ref(), at),
        }
    }

    /// The value, with `bytea` decoded.
    fn json_text(&mut self, written: &JsonValue) -> Result<Operand> {
        let value = self.expression(&written.value)?;
        let Operand { expr, at } = self.resolve_unknown(value)?;
        let is_bytes = expr.ty.is(Type::BYTEA);
        match &written.format {
            Some(format) if format.encoding.is_some() && !is_bytes => {
                reject!(format.at, DATATYPE_MISMATCH, "JSON ENCODING clause is only allowed for bytea input type")
            }
            Some(format) => check_encoding(format)?,
            None => {}
        }
        Ok(Operand { expr: if is_bytes { hidden_call("sql_json_decode", [expr], Type::TEXT) } else { expr }, at })
    }

    /// As `to`, if that is given. Otherwise it stays as it is, unless `FORMAT JSON` says that it holds JSON.
    pub fn json_input(&mut self, written: &JsonValue, to: Option<Type>) -> Result<Operand> {
        if to.is_none() && written.format.is_none() {
            let value = self.expression(&written.value)?;
            return self.resolve_unknown(value);
        }
        let value = self.json_text(written)?;
        let (from, at) = (value.ty(), value.at);
        if written.format.is_some() && !is_string(from) && !is_json(from) {
            reject!(at, DATATYPE_MISMATCH, "cannot use non-string types with explicit FORMAT JSON clause");
        }
        let to = to.unwrap_or(if is_json(from) { from } else { Type::JSON });
        Ok(Operand { expr: self.explicit(value, to, at)?, at })
    }

    pub fn returned_type(&mut self, returning: Option<&JsonReturning>) -> Result<Option<Type>> {
        let Some(JsonReturning { type_name, format }) = returning else { return Ok(None) };
        let ty = self.resolve_type(type_name)?;
        if ty.info().category == Category::Pseudo {
            types::bail!(FEATURE_NOT_SUPPORTED, "returning pseudo-types is not supported in SQL/JSON functions");
        }
        if let Some(format) = format {
            if format.encoding.is_some() && !ty.is(Type::BYTEA) {
                reject!(format.at, FEATURE_NOT_SUPPORTED, "cannot set JSON encoding for non-bytea output types");
            }
            check_encoding(format)?;
        }
        Ok(Some(ty))
    }

    /// The JSON type that a constructor makes, and the type that it returns.
    fn constructed_types(&mut self, returning: Option<&JsonReturning>, has_jsonb: bool) -> Result<(Type, Type)> {
        let to = self.returned_type(returning)?.unwrap_or(if has_jsonb { Type::JSONB } else { Type::JSON });
        Ok((if to.is(Type::JSONB) { Type::JSONB } else { Type::JSON }, to))
    }

    /// A string that is too long is refused, as on assignment.
    fn json_output(&mut self, json: Operand, to: Type) -> Result<Expr> {
        let (from, at) = (json.ty(), json.at);
        let expr = match to.is(Type::BYTEA) {
            true => hidden_call("sql_json_encode", [self.explicit(json, Type::TEXT, at)?], Type::BYTEA),
            false => json.expr,
        };
        let cast = self.coerce(Operand { expr, at }, to, CastContext::Assignment)?;
        cast.ok_or_else(|| error!(CANNOT_COERCE, "cannot cast type {from} to {to}").at(at))
    }

    fn json_constructor(
        &mut self,
        written: &JsonConstructor,
        aggregate: Option<&ast::FunctionCall>,
        at: usize,
    ) -> Result<Expr> {
        let (references, mut operands) = (self.references.len(), Vec::new());
        for (key, value) in &written.parts {
            if let Some(key) = key {
                let key = self.expression(key)?;
                operands.push(self.resolve_unknown(key)?);
            }
            operands.push(self.json_input(value, None)?);
        }
        let (ty, to) =
            self.constructed_types(written.returning.as_ref(), operands.iter().any(|it| it.ty().is(Type::JSONB)))?;
        let expr = if let Some(clauses) = aggregate {
            let parts = [
                (written.is_object, "_object"),
                (true, "_agg"),
                (written.unique_keys, "_unique"),
                (written.absent_on_null, "_strict"),
            ];
            let name = parts.iter().filter(|(applies, _)| *applies).fold(ty.to_string(), |name, (_, part)| name + part);
            let call = ast::FunctionCall { name: ast::QualifiedName::system(name, at), ..clauses.clone() };
            self.complete_call(&call, operands, references, at)?
        } else {
            let stable = if operands.iter().any(|it| is_stable(it.ty())) { "stable_" } else { "" };
            let name = format!("{stable}sql_json_{}", if written.is_object { "object" } else { "array" });
            let options = [written.absent_on_null, written.unique_keys].map(Expr::boolean);
            hidden_call(&name, options.into_iter().chain(operands.into_iter().map(|it| it.expr)), ty)
        };
        self.json_output(Operand { expr, at }, to)
    }

    /// A subquery's rows as an array of records, and the type of their one field.
    fn rows_of_one_column(&mut self, query: &ast::Query, at: usize) -> Result<(Expr, Type)> {
        let (plan, column) = self.one_column(query, at)?;
        let (ty, row) = (column.ty, Expr::new(Op::Row, vec![column], Type::RECORD));
        let id = self.column_for(&row);
        let plan = plan.project(vec![(id, row)]).with_output(vec![id]);
        Ok((self.valued_subquery(crate::plan::SubqueryKind::Array, plan, &self.column(id), Type::RECORD_ARRAY), ty))
    }
}

fn check_encoding(format: &ast::JsonFormat) -> Result<()> {
    if format.encoding.as_ref().is_some_and(|encoding| encoding != "utf8") {
        return Err(error!(FEATURE_NOT_SUPPORTED, "unsupported JSON encoding")
            .hint("Only UTF8 JSON encoding is supported.")
            .at(format.at));
    }
    Ok(())
}
