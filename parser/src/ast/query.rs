//! Queries.

use super::{Expr, Identifier, Operator, QualifiedName, Statement, TypeName, Window};

/// Redundant parentheses are gone: `(SELECT … ORDER BY a) LIMIT 1` is one query.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub with: Option<With>,
    pub body: QueryBody,
    pub order_by: Vec<SortKey>,
    /// From `LIMIT` or `FETCH FIRST`. `LIMIT ALL` is a NULL literal.
    pub limit: Option<Expr>,
    pub with_ties: bool,
    pub offset: Option<Expr>,
    pub locking: Vec<Locking>,
    /// For a subquery, a hash of its tokens, which tells whether two were written alike.
    pub spelling: Option<u64>,
    pub at: usize,
}

impl Query {
    pub fn new(body: QueryBody, at: usize) -> Self {
        Self {
            with: None,
            body,
            order_by: vec![],
            limit: None,
            with_ties: false,
            offset: None,
            locking: vec![],
            spelling: None,
            at,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueryBody {
    /// `TABLE t` arrives as `SELECT * FROM t`.
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    /// Two or more operands, joined left to right. Only a `UNION` has more than two.
    SetOperation {
        operator: SetOperator,
        all: bool,
        operands: Vec<Query>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub distinct: Option<Distinct>,
    pub items: Vec<SelectItem>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub group_by: Vec<GroupItem>,
    /// `GROUP BY DISTINCT`
    pub group_distinct: bool,
    pub having: Option<Expr>,
    pub windows: Vec<NamedWindow>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Distinct {
    Rows,
    On(Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct SelectItem {
    pub value: Expr,
    pub alias: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GroupItem {
    /// `(a, b)` is a row that is not explicit.
    Expr(Expr),
    /// `()`
    Empty,
    Rollup(Vec<Expr>),
    Cube(Vec<Expr>),
    Sets(Vec<GroupItem>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct NamedWindow {
    pub name: String,
    pub window: Window,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    pub value: Expr,
    pub direction: Option<SortDirection>,
    pub nulls_first: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SortDirection {
    Ascending,
    Descending,
    Using(Operator),
}

#[derive(Clone, Debug, PartialEq)]
pub struct With {
    pub recursive: bool,
    pub tables: Vec<CommonTable>,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommonTable {
    pub name: Identifier,
    pub columns: Vec<String>,
    pub materialized: Option<bool>,
    /// A query, `INSERT`, `UPDATE`, `DELETE` or `MERGE`.
    pub statement: Statement,
    pub search: Option<Search>,
    pub cycle: Option<Box<Cycle>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    pub breadth_first: bool,
    pub columns: Vec<String>,
    pub sequence_column: String,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cycle {
    pub columns: Vec<String>,
    pub mark_column: String,
    /// `TRUE` unless written.
    pub mark_value: Expr,
    /// `FALSE` unless written.
    pub mark_default: Expr,
    pub path_column: String,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Locking {
    pub strength: LockStrength,
    /// Empty for all of them.
    pub tables: Vec<QualifiedName>,
    pub wait: LockWait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockStrength {
    KeyShare,
    Share,
    NoKeyUpdate,
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockWait {
    Block,
    SkipLocked,
    NoWait,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FromItem {
    Table { table: TableRef, sample: Option<Box<TableSample>> },
    Subquery { query: Box<Query>, lateral: bool, alias: Option<Alias> },
    Functions(Box<FromFunctions>),
    Join(Box<Join>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableRef {
    pub name: QualifiedName,
    pub only: bool,
    pub alias: Option<Alias>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    pub name: String,
    pub columns: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableSample {
    pub method: QualifiedName,
    pub arguments: Vec<Expr>,
    pub repeatable: Option<Expr>,
}

/// One function, or several in `ROWS FROM (…)`.
#[derive(Clone, Debug, PartialEq)]
pub struct FromFunctions {
    pub functions: Vec<FromFunction>,
    pub rows_from: bool,
    pub lateral: bool,
    pub with_ordinality: bool,
    pub alias: Option<Alias>,
    /// From `AS [alias] (name type, …)` after the whole item.
    pub column_types: Vec<TypedColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FromFunction {
    /// Usually an [`super::ExprKind::Function`], but `COALESCE`, `CAST` and their like may stand here too.
    pub call: Expr,
    /// From `AS (name type, …)` inside `ROWS FROM`.
    pub column_types: Vec<TypedColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TypedColumn {
    pub name: Identifier,
    pub type_name: TypeName,
    pub collation: Option<QualifiedName>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: FromItem,
    pub right: FromItem,
    pub condition: JoinCondition,
    pub alias: Option<Alias>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JoinCondition {
    Cross,
    Natural,
    On(Expr),
    Using { columns: Vec<String>, alias: Option<String> },
}
