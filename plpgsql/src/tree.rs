//! A compiled body.

use std::cell::RefCell;
use std::rc::Rc;

use parser::ast::{self, FetchDirection};
use planner::bind::Conflict;
use types::{Oid, Severity, SqlState, Type};

use crate::Shape;
use crate::host::Place;
use crate::run::Ready;

/// A place in [`Function::variables`].
pub(crate) type VariableId = usize;
/// Tells one loop or block from the others, for `EXIT` and `CONTINUE`.
pub(crate) type Construct = u32;

pub struct Function {
    pub(crate) title: Rc<str>,
    pub(crate) oid: Oid,
    pub(crate) returns: Returns,
    pub(crate) variables: Vec<Variable>,
    pub(crate) inputs: Vec<VariableId>,
    pub(crate) outputs: Vec<VariableId>,
    /// In a trigger, `NEW`, `OLD` and the `TG_` variables follow it.
    pub(crate) found: VariableId,
    pub(crate) conflict: Conflict,
    pub(crate) print_strict_params: bool,
    pub(crate) tables: Vec<(String, Shape)>,
    pub(crate) body: Block,
}

#[derive(Clone)]
pub struct Returns {
    pub ty: Type,
    pub is_set: bool,
    /// Of a row, if they are known.
    pub fields: Option<Shape>,
    /// Each field is a column of its own.
    pub is_spread: bool,
}

pub(crate) struct Variable {
    pub name: String,
    pub ty: Type,
    /// Of a composite.
    pub fields: Option<Shape>,
    pub is_constant: bool,
    pub not_null: bool,
    pub is_used: bool,
    pub default: Option<Sql>,
    pub cursor: Option<BoundCursor>,
    pub line: u32,
}

pub(crate) struct BoundCursor {
    pub parameters: Vec<VariableId>,
    pub scroll: Option<bool>,
    pub query: Sql,
}

/// A statement, or an expression as `SELECT expression`.
pub(crate) struct Sql {
    pub text: String,
    pub parsed: ast::ParsedStatement,
    pub is_expression: bool,
    pub references: Vec<Reference>,
    pub ready: RefCell<Option<Rc<Ready>>>,
}

/// Some names in a piece of SQL, and the variable that they may mean.
#[derive(Clone, PartialEq)]
pub(crate) struct Reference {
    pub path: Vec<String>,
    pub target: Target,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Target {
    pub variable: VariableId,
    pub field: Option<String>,
}

pub(crate) struct Block {
    pub construct: Construct,
    pub line: u32,
    pub declared: Vec<VariableId>,
    pub body: Vec<Statement>,
    pub handlers: Vec<Handler>,
    /// `SQLSTATE`, which `SQLERRM` follows.
    pub error_variables: VariableId,
}

pub(crate) struct Handler {
    /// None for `OTHERS`.
    pub conditions: Vec<Option<SqlState>>,
    pub body: Vec<Statement>,
}

pub(crate) struct Statement {
    pub place: Place,
    pub action: Action,
}

pub(crate) enum Action {
    Block(Block),
    /// `part` has the subscripts or fields that follow the target.
    Assign {
        target: Target,
        part: Option<Box<ast::Expr>>,
        value: Sql,
    },
    If {
        branches: Vec<(Sql, Vec<Statement>)>,
        otherwise: Vec<Statement>,
    },
    /// The operand is kept as the one field of a hidden record.
    Case {
        operand: Option<(Sql, VariableId)>,
        branches: Vec<(Sql, Vec<Statement>)>,
        otherwise: Option<Vec<Statement>>,
    },
    Loop {
        construct: Construct,
        kind: Box<Loop>,
        body: Vec<Statement>,
    },
    Exit {
        construct: Construct,
        continues: bool,
        condition: Option<Sql>,
    },
    Return(Option<Returned>),
    ReturnNext(Option<Returned>),
    ReturnQuery(Query),
    Raise(Box<Raise>),
    Assert {
        condition: Sql,
        message: Option<Box<Sql>>,
    },
    Run {
        query: Query,
        into: Option<Into>,
    },
    Perform(Sql),
    Diagnostics {
        stacked: bool,
        items: Vec<(Target, &'static str)>,
    },
    Open(Box<Open>),
    Fetch(Box<Fetch>),
    Close(VariableId),
    EndTransaction {
        commit: bool,
        chain: bool,
    },
}

pub(crate) enum Returned {
    Variable(VariableId),
    Value(Box<Sql>),
}

pub(crate) enum Loop {
    Forever,
    While(Sql),
    Count { counter: VariableId, reverse: bool, bounds: Box<[Sql; 2]>, step: Option<Sql> },
    Query { targets: Vec<Target>, query: Query },
    Cursor { record: VariableId, open: Open },
    Elements { targets: Vec<Target>, slice: usize, array: Sql },
}

pub(crate) enum Query {
    Static(Sql),
    Dynamic { text: Sql, arguments: Vec<Sql>, last: RefCell<Option<crate::run::Executed>> },
}

pub(crate) struct Into {
    pub targets: Vec<Target>,
    pub strict: bool,
}

pub(crate) struct Open {
    pub cursor: VariableId,
    pub scroll: Option<bool>,
    /// None for a bound cursor.
    pub query: Option<Query>,
    /// In the order of a bound cursor's parameters.
    pub arguments: Vec<Sql>,
}

pub(crate) struct Fetch {
    pub cursor: VariableId,
    pub direction: fn(i64) -> FetchDirection,
    pub count: Result<i64, Sql>,
    /// Empty for `MOVE`.
    pub targets: Vec<Target>,
}

#[derive(Default)]
pub(crate) struct Raise {
    /// None for `EXCEPTION`.
    pub severity: Option<Severity>,
    /// As it was written, and its code.
    pub condition: Option<(String, SqlState)>,
    /// The text around each `%`, and the values for them.
    pub format: Option<(Vec<String>, Vec<Sql>)>,
    pub options: Vec<(&'static str, Sql)>,
}

impl Target {
    pub fn whole(variable: VariableId) -> Self {
        Self { variable, field: None }
    }
}

impl Sql {
    pub const SELECT: &str = "SELECT ";

    /// As its author wrote it.
    pub fn written(&self) -> &str {
        if self.is_expression { &self.text[Self::SELECT.len()..] } else { &self.text }
    }
}

/// The variables of a trigger after `NEW` and `OLD`, in order.
pub(crate) const TRIGGER_VARIABLES: [(&str, Type); 10] = [
    ("tg_name", Type::NAME),
    ("tg_when", Type::TEXT),
    ("tg_level", Type::TEXT),
    ("tg_op", Type::TEXT),
    ("tg_relid", Type::OID),
    ("tg_relname", Type::NAME),
    ("tg_table_name", Type::NAME),
    ("tg_table_schema", Type::NAME),
    ("tg_nargs", Type::INT4),
    ("tg_argv", Type::TEXT_ARRAY),
];
