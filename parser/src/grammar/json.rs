//! SQL/JSON: constructors, query functions, `IS JSON` and `JSON_TABLE`.

use types::{Result, error};

use super::Parser;
use crate::ast::*;

fn json_expr(json: JsonExpr, at: usize) -> Expr {
    Expr { kind: ExprKind::Json(Box::new(json)), at }
}

impl Parser<'_> {
    /// Reads a call that has SQL/JSON's syntax, if one begins here.
    pub(super) fn json_call(&mut self) -> Result<Option<Expr>> {
        let (at, name) = (self.at(), self.peek());
        let inside: fn(&mut Self) -> Result<JsonExpr> = match name {
            "json" => |parser| Ok(JsonExpr::Parse { value: parser.json_value()?, unique_keys: parser.unique_keys()? }),
            "json_scalar" => |parser| parser.expr().map(JsonExpr::Scalar),
            "json_serialize" => {
                |parser| Ok(JsonExpr::Serialize { value: parser.json_value()?, returning: parser.json_returning()? })
            }
            "json_object" => |parser| parser.json_constructor(true, false),
            "json_objectagg" => |parser| parser.json_constructor(true, true),
            "json_arrayagg" => |parser| parser.json_constructor(false, true),
            "json_array" => Self::json_array,
            "json_exists" => |parser| parser.json_query(JsonOperation::Exists),
            "json_value" => |parser| parser.json_query(JsonOperation::Value),
            "json_query" => |parser| parser.json_query(JsonOperation::Query),
            _ => return Ok(None),
        };
        self.advance();
        let mut json = self.parenthesized(inside)?;
        if let JsonExpr::Construct { aggregate: Some(call), .. } = &mut json {
            call.name.at = at;
            self.aggregate_clauses(call)?;
        }
        Ok(Some(json_expr(json, at)))
    }

    /// After `IS [NOT] JSON`.
    pub(super) fn is_json(&mut self, operand: Expr) -> Result<ExprKind> {
        let wanted =
            self.eat_one_of(&["value", "scalar", "array", "object"].map(|word| (word, word))).unwrap_or("value");
        Ok(ExprKind::Json(Box::new(JsonExpr::Is { operand, wanted, unique_keys: self.unique_keys()? })))
    }

    fn json_format(&mut self) -> Result<Option<JsonFormat>> {
        let at = self.at();
        if !self.eat_all(&["format", "json"]) {
            return Ok(None);
        }
        let encoding = self.after("encoding", Self::identifier)?;
        if let Some(Identifier { name, at }) =
            encoding.as_ref().filter(|it| !["utf8", "utf16", "utf32"].contains(&&*it.name.to_lowercase()))
        {
            return Err(error!(INVALID_PARAMETER_VALUE, "unrecognized JSON encoding: {name}").at(*at));
        }
        Ok(Some(JsonFormat { encoding: encoding.map(|it| it.name.to_lowercase()), at }))
    }

    fn json_value(&mut self) -> Result<JsonValue> {
        Ok(JsonValue { value: self.expr()?, format: self.json_format()? })
    }

    fn json_type(&mut self) -> Result<JsonReturning> {
        Ok(JsonReturning { type_name: self.type_name()?, format: self.json_format()? })
    }

    fn json_returning(&mut self) -> Result<Option<JsonReturning>> {
        self.after("returning", Self::json_type)
    }

    fn unique_keys(&mut self) -> Result<bool> {
        let unique = self.eat_all(&["with", "unique"]);
        if unique || self.eat_all(&["without", "unique"]) {
            self.eat("keys");
        }
        Ok(unique)
    }

    fn json_array(&mut self) -> Result<JsonExpr> {
        if !matches!(self.peek(), "select" | "values" | "with" | "table") {
            return self.json_constructor(false, false);
        }
        let query = Box::new(self.query()?);
        if self.peek() == "format" {
            return Err(self.unsupported("FORMAT JSON after a query"));
        }
        Ok(JsonExpr::ArrayOfQuery { query, returning: self.json_returning()? })
    }

    fn json_constructor(&mut self, is_object: bool, is_aggregate: bool) -> Result<JsonExpr> {
        let part = |parser: &mut Self| {
            let key = is_object.then(|| parser.expr()).transpose()?;
            if is_object && !parser.eat("value") {
                parser.expect(":")?;
            }
            Ok((key, parser.json_value()?))
        };
        let parts = match self.peek() {
            _ if is_aggregate => vec![part(self)?],
            ")" | "returning" => Vec::new(),
            _ => self.list(part)?,
        };
        let mut aggregate = is_aggregate.then(|| FunctionCall::new(QualifiedName::system("", 0), Vec::new()));
        if let Some(call) = aggregate.as_mut().filter(|_| !is_object) {
            call.order_by = self.order_by()?;
        }
        let absent_on_null =
            self.eat_phrase(&["absent", "on", "null"])? || !self.eat_phrase(&["null", "on", "null"])? && !is_object;
        let unique_keys = is_object && self.unique_keys()?;
        let constructor =
            JsonConstructor { is_object, parts, absent_on_null, unique_keys, returning: self.json_returning()? };
        Ok(JsonExpr::Construct { constructor, aggregate })
    }

    fn json_passing(&mut self, document: JsonValue) -> Result<JsonInput> {
        let variable =
            |parser: &mut Self| Ok((parser.json_value()?, parser.expect("as").and_then(|()| parser.label())?));
        Ok(JsonInput { document, passing: self.list_after(&["passing"], variable)? })
    }

    fn json_query(&mut self, operation: JsonOperation) -> Result<JsonExpr> {
        let (document, path) = (self.json_value()?, self.expect(",").and_then(|()| self.expr())?);
        let input = self.json_passing(document)?;
        let returning = if operation == JsonOperation::Exists { None } else { self.json_returning()? };
        Ok(JsonExpr::Query {
            input,
            query: self.json_clauses(operation, operation == JsonOperation::Query, Some(path), returning)?,
        })
    }

    fn json_clauses(
        &mut self,
        operation: JsonOperation,
        may_wrap: bool,
        path: Option<Expr>,
        returning: Option<JsonReturning>,
    ) -> Result<JsonQuery> {
        let mut query =
            JsonQuery { operation, path, returning, wrapper: None, omit_quotes: None, on_empty: None, on_error: None };
        if may_wrap {
            query.wrapper = self.eat_one_of(&[("without", JsonWrapper::Without), ("with", JsonWrapper::Always)]);
            if query.wrapper == Some(JsonWrapper::Always) && !self.eat("unconditional") && self.eat("conditional") {
                query.wrapper = Some(JsonWrapper::Conditional);
            }
            if query.wrapper.is_some() {
                self.eat("array");
                self.expect("wrapper")?;
            }
            query.omit_quotes = self.eat_one_of(&[("keep", false), ("omit", true)]);
            if query.omit_quotes.is_some() {
                self.expect("quotes")?;
                self.eat_phrase(&["on", "scalar", "string"])?;
            }
        }
        query.on_error = self.json_behavior()?;
        if query.on_error.is_some() && operation != JsonOperation::Exists && self.eat("empty") {
            query.on_empty = std::mem::replace(&mut query.on_error, self.json_behavior()?);
        }
        query.on_error.iter().try_for_each(|_| self.expect("error"))?;
        Ok(query)
    }

    /// Up to and with `ON`.
    fn json_behavior(&mut self) -> Result<Option<JsonBehavior>> {
        let at = self.at();
        let words = [
            ("error", "ERROR"),
            ("null", "NULL"),
            ("true", "TRUE"),
            ("false", "FALSE"),
            ("unknown", "UNKNOWN"),
            ("default", "DEFAULT"),
        ];
        let keywords = match self.eat_one_of(&words) {
            Some(keywords) => keywords,
            None if self.eat("empty") => {
                self.eat_one_of(&[("object", "EMPTY OBJECT"), ("array", "EMPTY ARRAY")]).unwrap_or("EMPTY ARRAY")
            }
            None => return Ok(None),
        };
        let default = (keywords == "DEFAULT").then(|| self.expr()).transpose()?;
        self.expect("on").map(|()| Some(JsonBehavior { keywords, default, at }))
    }

    /// `JSON_TABLE(…)`, as a call that only `FROM` allows.
    pub(super) fn json_table(&mut self) -> Result<Expr> {
        let at = self.at();
        self.expect_all(&["json_table", "("])?;
        let (document, path) = (self.json_value()?, self.expect(",").and_then(|()| self.expr())?);
        if !matches!(path.kind, ExprKind::Literal(Literal::String(_))) {
            let message = "only string constants are supported in JSON_TABLE path specification";
            return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(path.start()));
        }
        let (name, input) = (self.after("as", Self::identifier)?, self.json_passing(document)?);
        let (rows, on_error) = (JsonRows { path, name, columns: self.json_columns()? }, self.json_behavior()?);
        on_error.iter().try_for_each(|_| self.expect("error"))?;
        self.expect(")").map(|()| json_expr(JsonExpr::Table { input, rows, on_error }, at))
    }

    fn json_columns(&mut self) -> Result<Vec<JsonColumn>> {
        self.expect("columns")?;
        self.nested(|parser| parser.parenthesized_list(Self::json_column))
    }

    fn json_column(&mut self) -> Result<JsonColumn> {
        if self.peek() == "nested"
            && (self.peek_at(1) == "path" || !self.is_function_name(1) && !self.is_name(1) && self.peek_at(1) != "for")
        {
            self.advance();
            self.eat("path");
            let (path, name) = (self.string_literal()?, self.after("as", Self::identifier)?);
            return Ok(JsonColumn::Nested(JsonRows { path, name, columns: self.json_columns()? }));
        }
        let name = self.identifier()?;
        if self.eat_phrase(&["for", "ordinality"])? {
            return Ok(JsonColumn::Ordinality(name));
        }
        let returning = self.json_type()?;
        let exists = returning.format.is_none() && self.eat("exists");
        let (operation, path) = (
            if exists { JsonOperation::Exists } else { JsonOperation::Value },
            self.after("path", Self::string_literal)?,
        );
        Ok(JsonColumn::Typed(name, Box::new(self.json_clauses(operation, !exists, path, Some(returning))?)))
    }
}
