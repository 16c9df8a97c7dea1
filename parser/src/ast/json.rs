//! The syntax of SQL/JSON.

use super::{Expr, FunctionCall, Identifier, Query, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub enum JsonExpr {
    /// `JSON(…)`
    Parse {
        value: JsonValue,
        unique_keys: bool,
    },
    Scalar(Expr),
    Serialize {
        value: JsonValue,
        returning: Option<JsonReturning>,
    },
    /// `JSON_OBJECT`, `JSON_ARRAY`, or with the clauses of a call their aggregates.
    Construct {
        constructor: JsonConstructor,
        aggregate: Option<FunctionCall>,
    },
    ArrayOfQuery {
        query: Box<Query>,
        returning: Option<JsonReturning>,
    },
    /// `wanted` is `value`, `scalar`, `array` or `object`.
    Is {
        operand: Expr,
        wanted: &'static str,
        unique_keys: bool,
    },
    Query {
        input: JsonInput,
        query: JsonQuery,
    },
    Table {
        input: JsonInput,
        rows: JsonRows,
        on_error: Option<JsonBehavior>,
    },
}

/// `FORMAT JSON`
#[derive(Clone, Debug, PartialEq)]
pub struct JsonFormat {
    pub encoding: Option<String>,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonValue {
    pub value: Expr,
    pub format: Option<JsonFormat>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonReturning {
    pub type_name: TypeName,
    pub format: Option<JsonFormat>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonConstructor {
    pub is_object: bool,
    /// An array's have no keys.
    pub parts: Vec<(Option<Expr>, JsonValue)>,
    pub absent_on_null: bool,
    pub unique_keys: bool,
    pub returning: Option<JsonReturning>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonInput {
    pub document: JsonValue,
    pub passing: Vec<(JsonValue, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonOperation {
    Exists,
    Value,
    Query,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonWrapper {
    Without,
    Conditional,
    Always,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonQuery {
    /// A column is `Value` unless it says `EXISTS`. Its type or its clauses may yet make it `Query`.
    pub operation: JsonOperation,
    /// A column without one has its name as a key.
    pub path: Option<Expr>,
    pub returning: Option<JsonReturning>,
    pub wrapper: Option<JsonWrapper>,
    pub omit_quotes: Option<bool>,
    pub on_empty: Option<JsonBehavior>,
    pub on_error: Option<JsonBehavior>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonBehavior {
    /// In capitals: `ERROR`, `EMPTY ARRAY`, `DEFAULT` and so on.
    pub keywords: &'static str,
    pub default: Option<Expr>,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JsonRows {
    /// A string.
    pub path: Expr,
    pub name: Option<Identifier>,
    pub columns: Vec<JsonColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JsonColumn {
    Ordinality(Identifier),
    Typed(Identifier, Box<JsonQuery>),
    Nested(JsonRows),
}

impl JsonExpr {
    /// Of its result column.
    pub fn name(&self) -> Option<&'static str> {
        Some(match self {
            Self::Parse { .. } => "json",
            Self::Scalar(_) => "json_scalar",
            Self::Serialize { .. } => "json_serialize",
            Self::Construct { constructor, aggregate } => {
                [["json_array", "json_arrayagg"], ["json_object", "json_objectagg"]][usize::from(constructor.is_object)]
                    [usize::from(aggregate.is_some())]
            }
            Self::ArrayOfQuery { .. } => "json_array",
            Self::Is { .. } => return None,
            Self::Query { query, .. } => ["json_exists", "json_value", "json_query"][query.operation as usize],
            Self::Table { .. } => "json_table",
        })
    }
}
