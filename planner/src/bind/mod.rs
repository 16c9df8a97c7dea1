//! From a syntax tree to a plan that can already run, with PostgreSQL's rules for names and types.
//!
//! Each query is bound at a level of its own, and finds names there and in the levels that enclose it. A name becomes
//! the id of a column, whichever level that belongs to. When a subquery in an expression is complete, the outer columns
//! that it used become its parameters.
//!
//! An aggregate, window or set-returning call is set aside at its level, and stands in its expression as a column. Once
//! all clauses are bound, the level's plan is stacked up from the FROM clause in SQL's order of evaluation.

mod access;
mod binder;
mod body;
mod clause;
mod cte;
mod expression;
mod foreign_key;
mod from;
mod modify;
mod parameters;
mod policy;
mod range;
mod recursive;
mod rule;
mod scope;
mod select;
mod stored;
pub(crate) mod trace;
mod trigger;
mod type_name;
mod variables;
mod view;
mod view_text;

use std::sync::Arc;

use catalog::{Database, SearchPath};
use functions::Environment;
use parser::ast;
use types::{Error, Oid, Result, Type};

use self::binder::Binder;
use self::select::Wants;
use crate::plan::Query;

pub use body::{
    BoundCall, Expect, bind_body, bind_call, bind_conversion, bind_parameter_default, bind_simple, define_body,
    no_final_rows, routine_variables,
};
pub use expression::built_in;
pub use expression::in_collation;
pub use expression::{assignment_cast, check_sortable, column_name};
pub use expression::{
    callee_for, choose_signature, is_built_in_operator, is_polymorphic, schema_rank, variadic_element,
};
pub use foreign_key::foreign_key_type;
pub use modify::{insert_from, writable_columns};
pub use policy::define_policy;
pub use rule::{Rewritten, RuleAction, define_rule_action, define_rule_condition};
pub(crate) use rule::{rule_versions, trace_rule};
pub use stored::{Purpose, bind_expression, column_default, next_value};
pub use trigger::bind_trigger_condition;
pub use type_name::{collated, find_type, resolve_type};
pub use variables::{Conflict, Variable, Variables};
pub use view::{bind_view, define_view};
pub(crate) use view_text::statement_sql;
pub use view_text::view_sql;

/// The connection that a statement is bound for.
pub trait Host {
    /// As the transaction sees it now, which may have changed after a lock.
    fn database(&self) -> Arc<Database>;

    fn search_path(&self) -> &SearchPath;

    fn lock(&self, relation: Oid, mode: RelationLock) -> Result<()>;

    /// For reading literals.
    fn environment(&self) -> &dyn Environment;

    fn notice(&self, notice: Error);

    /// Those of the routine that the statement is part of.
    fn variables(&self) -> Option<std::rc::Rc<Variables>> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RelationLock {
    AccessShare,
    RowShare,
    RowExclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Select,
    Insert,
    Update,
    Delete,
    Merge,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameters<'a> {
    /// `None` is to be inferred.
    pub types: &'a [Option<Type>],
    /// Whether the statement may use more than are listed.
    pub open: bool,
}

#[derive(Clone, Debug)]
pub struct Bound {
    pub query: Query,
    pub command: Command,
    /// To be locked again before the plan is reused.
    pub relations: Vec<(Oid, RelationLock)>,
    /// What a read-only transaction would refuse, by the name that its error gives.
    pub writes: Option<&'static str>,
    pub modifying_cte: bool,
    /// False if a literal's value depended on the clock, the settings or the catalog.
    pub reusable: bool,
    /// If rules apply, these steps run and not `query`, which only describes the parameters and the results.
    pub rewritten: Option<Box<Rewritten>>,
}

impl Parameters<'_> {
    pub const NONE: Self = Self { types: &[], open: false };
}

impl Command {
    pub fn name(self) -> &'static str {
        match self {
            Self::Select => "SELECT",
            Self::Insert => "INSERT",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Merge => "MERGE",
        }
    }
}

/// Binds a query, or an INSERT, UPDATE, DELETE or MERGE.
pub fn bind(host: &dyn Host, statement: &ast::Statement, parameters: Parameters<'_>) -> Result<Bound> {
    rule::bind_steps(|| Binder::for_statement(host, parameters), |binder| binder.statement(statement))
}

/// The same, for the command `user`, which runs the query itself. Rules may replace the statement by one other only.
pub fn bind_for(
    user: &'static str,
    host: &dyn Host,
    statement: &ast::Statement,
    parameters: Parameters<'_>,
) -> Result<Bound> {
    let mut binder = Binder::for_statement(host, parameters);
    binder.rewriting = rule::Rewriting::new(Some(user));
    let (command, rows) = binder.statement(statement)?;
    binder.finish(command, rows)
}

pub fn bind_query(host: &dyn Host, query: &ast::Query, parameters: Parameters<'_>) -> Result<Bound> {
    let mut binder = Binder::for_statement(host, parameters);
    let rows = binder.query(query, Wants::default())?;
    binder.finish(Command::Select, rows)
}

/// For `CURRENT OF`, the root's output goes on after the results with a column for each table that is listed: by
/// turns its `ctid` and its `tableoid`.
pub fn bind_cursor(host: &dyn Host, query: &ast::Query, parameters: Parameters<'_>) -> Result<(Bound, Vec<Oid>)> {
    let mut binder = Binder::for_statement(host, parameters);
    let mut rows = binder.query(query, Wants { positions: true, ..Wants::default() })?;
    let (tables, positions): (Vec<_>, Vec<_>) = std::mem::take(&mut rows.positions).into_iter().unzip();
    let mut bound = binder.finish(Command::Select, rows)?;
    bound.query.root.output.extend(positions);
    Ok((bound, tables))
}
