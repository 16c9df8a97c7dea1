//! What PL/pgSQL asks of the connection.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use expr::{Expr, Program};
use functions::{Environment, RoutineUse};
use parser::ast::{self, FetchDirection};
use planner::bind::{Expect, Variables};
use types::{Batch, Error, Result, Severity, Type, Value};

/// The names and types of some columns or fields.
pub type Shape = Rc<[(String, Type)]>;
pub type Sink<'a> = dyn FnMut(Batch) -> Result<()> + 'a;

/// What compiling needs.
pub trait Names {
    fn resolve_type(&mut self, name: &ast::TypeName) -> Result<Type>;
    fn collated(&mut self, ty: Type, collation: &ast::QualifiedName) -> Result<Type>;
    /// A relation's row type.
    fn row_type(&mut self, relation: &ast::QualifiedName) -> Result<Type>;
    fn fields_of(&mut self, composite: Type) -> Result<Shape>;
    fn setting(&mut self, name: &str) -> String;
    fn has_extra_checks(&self) -> bool;
    fn notice(&mut self, notice: Error) -> Result<()>;

    /// How to report what one of the optional checks finds, if it is on.
    fn severity_of(&mut self, check: Check) -> Option<Severity> {
        if !self.has_extra_checks() {
            return None;
        }
        let name = match check {
            Check::ShadowedVariables => "shadowed_variables",
            Check::TooManyRows => "too_many_rows",
            Check::StrictMultiAssignment => "strict_multi_assignment",
        };
        let levels = [("plpgsql.extra_errors", Severity::Error), ("plpgsql.extra_warnings", Severity::Warning)];
        let is_listed =
            |list: String| list.split(',').any(|item| ["all", name].contains(&&*item.trim().to_lowercase()));
        levels.into_iter().find(|(setting, _)| is_listed(self.setting(setting))).map(|(_, severity)| severity)
    }

    /// Fails with an error, and sends anything milder.
    fn report(&mut self, report: Error) -> Result<()> {
        if report.severity == Severity::Error { Err(report) } else { self.notice(report) }
    }
}

#[derive(Clone, Copy)]
pub enum Check {
    ShadowedVariables,
    TooManyRows,
    StrictMultiAssignment,
}

pub trait Host: Names {
    fn environment(&mut self) -> Arc<dyn Environment>;
    fn prepare(&mut self, request: Request<'_>) -> Result<Plan>;
    /// Takes the plan's locks. False if it must be prepared again.
    fn revalidate(&mut self, plan: &Plan) -> Result<bool>;
    /// A number, never 0, that stays the same only while plans of expressions stay valid.
    fn epoch(&mut self) -> u64;
    /// None if only the evaluator can make this call.
    fn call(&mut self, routine: &'static RoutineUse, arguments: &[Value]) -> Result<Option<Value>>;
    fn evaluate(&mut self, program: &Program, arguments: &[Value]) -> Result<Value>;
    /// By an assignment cast, or else through text.
    fn convert(&mut self, value: Value, from: Type, to: Type) -> Result<Value>;
    /// Gives the number of rows returned or changed. A query stops after `most`.
    fn run(&mut self, plan: &Plan, arguments: Vec<Value>, most: usize, sink: &mut Sink<'_>) -> Result<u64>;

    /// Gives the cursor's name, which is made up if there is none.
    fn open_cursor(
        &mut self,
        name: Option<&str>,
        plan: &Plan,
        arguments: Vec<Value>,
        kind: CursorKind,
    ) -> Result<String>;
    fn cursor_columns(&mut self, name: &str) -> Option<Shape>;
    /// Fetches a cursor's next row, if it has been computed already.
    fn ready_row(&mut self, name: &str) -> Option<Vec<Value>>;
    fn fetch(&mut self, name: &str, direction: FetchDirection, sink: &mut Sink<'_>) -> Result<u64>;
    /// False if there is none.
    fn close_cursor(&mut self, name: &str) -> bool;

    /// Starts a subtransaction.
    fn begin_attempt(&mut self) -> usize;
    fn end_attempt(&mut self, attempt: usize, failure: Option<&Error>);
    fn end_transaction(&mut self, commit: bool, chain: bool) -> Result<()>;

    /// The routines that are running, outermost first.
    fn stack(&mut self) -> &mut Vec<Rc<Location>>;
}

pub struct Request<'a> {
    pub sql: &'a str,
    pub statement: &'a ast::ParsedStatement,
    pub parameters: Vec<Type>,
    pub variables: Rc<Variables>,
    pub expect: Expect<'a>,
    pub for_cursor: bool,
    /// It comes from `EXECUTE`.
    pub is_dynamic: bool,
}

pub struct Plan {
    pub kind: PlanKind,
    /// None if it returns no rows.
    pub columns: Option<Shape>,
    pub tag: &'static str,
    /// Preparing it again would give the same, as long as it is valid.
    pub is_reusable: bool,
    /// The host's own.
    pub handle: Box<dyn Any>,
}

pub enum PlanKind {
    Expression(Program, Expr),
    Query,
    /// It must run to its end.
    Change,
    /// For each output parameter, the statement's parameter that was written for it.
    Call(Vec<Option<u32>>),
    Command,
}

#[derive(Clone, Copy, Default)]
pub struct CursorKind {
    pub scroll: Option<bool>,
    /// A loop is reading it, so it must outlive a `COMMIT` or `ROLLBACK` in that loop.
    pub is_pinned: bool,
}

/// Where a running routine is.
pub struct Location {
    pub(crate) title: Rc<str>,
    pub(crate) place: Cell<Place>,
}

/// A line, or 0, and what is being done there.
pub(crate) type Place = (u32, &'static str);

impl Location {
    pub(crate) fn describe(&self, place: Place) -> String {
        match place {
            (0, "") => format!("PL/pgSQL function {}", self.title),
            (0, activity) => format!("PL/pgSQL function {} {activity}", self.title),
            (line, activity) => format!("PL/pgSQL function {} line {line} {activity}", self.title),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(self.place.get()))
    }
}
