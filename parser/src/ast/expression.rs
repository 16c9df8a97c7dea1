//! Expressions.
//!
//! As in PostgreSQL, special syntax arrives as the calls and operators that it stands for:
//!
//! | Written | Arrives as |
//! |---|---|
//! | `date '2020-01-01'`, `interval '1' day` | a cast of a string |
//! | `-1`, `-1.5` | a negative literal |
//! | `a [NOT] LIKE b`, `a [NOT] ILIKE b` | the operators `~~`, `!~~`, `~~*`, `!~~*`; with `ESCAPE e`, `b` is `like_escape(b, e)` |
//! | `a [NOT] SIMILAR TO b [ESCAPE e]` | `a ~ similar_to_escape(b[, e])`, or `!~` |
//! | `a != b` | the operator `<>` |
//! | `EXTRACT(f FROM a)` | `extract('f', a)` |
//! | `SUBSTRING`, `OVERLAY`, `NORMALIZE`, `OVERLAPS` | functions of those names |
//! | `POSITION(a IN b)` | `position(b, a)` |
//! | `TRIM` | `btrim`, `ltrim` or `rtrim` |
//! | `a AT TIME ZONE z`, `a AT LOCAL` | `timezone(z, a)`, `timezone(a)` |
//! | `a IN (subquery)`, `a NOT IN (subquery)` | `a = ANY (subquery)`, `NOT (a = ANY (subquery))` |

use super::{Identifier, QualifiedName, Query, SortKey, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    /// The operator's place for an infix or postfix form, and otherwise the start.
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    /// `$1` is 1.
    Parameter(u32),
    /// `a`, `t.a`, `s.t.a`
    Column(Vec<String>),
    /// `*` (no qualifiers), `t.*`, `s.t.*`
    Star(Vec<String>),
    /// Subscripts and fields, in the order written: `a[1][2:3]`, `(a).f`, `(a).*`
    Indirection {
        base: Box<Expr>,
        path: Vec<Indirection>,
    },
    /// A prefix operator has no left side.
    Operator {
        operator: Operator,
        left: Option<Box<Expr>>,
        right: Box<Expr>,
    },
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    Is {
        operand: Box<Expr>,
        test: IsTest,
        negated: bool,
    },
    IsDistinctFrom {
        left: Box<Expr>,
        right: Box<Expr>,
        negated: bool,
    },
    Between {
        operand: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
        negated: bool,
        symmetric: bool,
    },
    InList {
        operand: Box<Expr>,
        list: Vec<Expr>,
        negated: bool,
    },
    /// `left op ANY (array)`
    QuantifiedArray {
        left: Box<Expr>,
        operator: Operator,
        quantifier: Quantifier,
        array: Box<Expr>,
    },
    /// `left op ANY (subquery)`, where `left` may be a [`ExprKind::Row`].
    QuantifiedSubquery {
        left: Box<Expr>,
        operator: Operator,
        quantifier: Quantifier,
        query: Box<Query>,
    },
    Exists(Box<Query>),
    /// A subquery that gives one value, or one row beside a row constructor.
    Subquery(Box<Query>),
    ArraySubquery(Box<Query>),
    /// `ARRAY[…]`. Inner brackets are arrays too.
    Array(Vec<Expr>),
    /// `ROW(a, b)` is explicit, `(a, b)` is not.
    Row {
        fields: Vec<Expr>,
        explicit: bool,
    },
    Cast {
        operand: Box<Expr>,
        target: Box<TypeName>,
    },
    Collate {
        operand: Box<Expr>,
        collation: Box<QualifiedName>,
    },
    Case {
        operand: Option<Box<Expr>>,
        branches: Vec<CaseBranch>,
        otherwise: Option<Box<Expr>>,
    },
    Function(Box<FunctionCall>),
    Coalesce(Vec<Expr>),
    Greatest(Vec<Expr>),
    Least(Vec<Expr>),
    NullIf(Box<Expr>, Box<Expr>),
    Grouping(Vec<Expr>),
    SqlValue(SqlValue),
    MergeAction,
    Json(Box<super::JsonExpr>),
    /// The keyword `DEFAULT`, which the grammar accepts anywhere.
    Default,
}

impl Expr {
    /// Where the expression's text begins, which is where most errors point.
    pub fn start(&self) -> usize {
        use ExprKind::*;
        let first: Option<&Expr> = match &self.kind {
            Operator { left, .. } => left.as_deref(),
            And(terms) | Or(terms) => terms.first(),
            Not(first)
            | Indirection { base: first, .. }
            | Is { operand: first, .. }
            | IsDistinctFrom { left: first, .. }
            | Between { operand: first, .. }
            | InList { operand: first, .. }
            | QuantifiedArray { left: first, .. }
            | QuantifiedSubquery { left: first, .. }
            | Collate { operand: first, .. } => Some(first),
            Cast { operand, target } => return self.at.min(operand.start()).min(target.name.at),
            Function(call) => return call.arguments.iter().map(|a| a.value.start()).fold(self.at, usize::min),
            _ => None,
        };
        first.map_or(self.at, |first| first.start().min(self.at))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    /// Of type `integer` if it fits, and otherwise `bigint`.
    Integer(i64),
    /// Any other number, in decimal and without underscores.
    Numeric(String),
    String(String),
    /// `b` or `x`, then the digits, as the input function of `bit` takes them.
    BitString(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operator {
    /// From `OPERATOR(schema.+)`.
    pub schema: Option<String>,
    pub symbol: String,
}

impl Operator {
    pub fn new(symbol: impl Into<String>) -> Self {
        Self { schema: None, symbol: symbol.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Indirection {
    Field(String),
    AllFields,
    Subscript(Expr),
    Slice { lower: Option<Expr>, upper: Option<Expr> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IsTest {
    Null,
    True,
    False,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Any,
    All,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CaseBranch {
    pub when: Expr,
    pub then: Expr,
    pub at: usize,
}

/// The functions that are written without parentheses. The number is a precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SqlValue {
    CurrentDate,
    CurrentTime(Option<i32>),
    CurrentTimestamp(Option<i32>),
    LocalTime(Option<i32>),
    LocalTimestamp(Option<i32>),
    CurrentRole,
    CurrentUser,
    SessionUser,
    User,
    CurrentCatalog,
    CurrentSchema,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionCall {
    pub name: QualifiedName,
    pub arguments: Vec<Argument>,
    /// `count(*)`
    pub star: bool,
    pub distinct: bool,
    /// The last argument is marked `VARIADIC`.
    pub variadic: bool,
    /// Inside the parentheses, or after `WITHIN GROUP`.
    pub order_by: Vec<SortKey>,
    pub within_group: bool,
    pub filter: Option<Expr>,
    pub over: Option<Over>,
}

impl FunctionCall {
    pub fn new(name: QualifiedName, arguments: Vec<Expr>) -> Self {
        Self {
            name,
            arguments: arguments.into_iter().map(|value| Argument { name: None, value }).collect(),
            star: false,
            distinct: false,
            variadic: false,
            order_by: Vec::new(),
            within_group: false,
            filter: None,
            over: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// From `name => value`.
    pub name: Option<Identifier>,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Over {
    Named(Identifier),
    Window(Box<Window>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// The named window that this one extends.
    pub base: Option<String>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
    pub frame: Option<Frame>,
    pub at: usize,
}

/// The parser has checked that the start does not come after the end.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: FrameBound,
    pub end: FrameBound,
    pub exclusion: FrameExclusion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FrameBound {
    UnboundedPreceding,
    Preceding(Expr),
    CurrentRow,
    Following(Expr),
    UnboundedFollowing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameExclusion {
    NoOthers,
    CurrentRow,
    Group,
    Ties,
}
