//! Keeping calls with side effects in row order.
//!
//! A batch makes one call for all of its rows before the next. That shows only if two calls share some state and one of
//! them changes it, as `nextval` and `currval` do, or a volatile routine and the change of a table that it may read. The
//! nodes with such calls then take their rows one at a time, and so do all those between them.

use catalog::{ConstraintKind, Table};
use expr::{Expr, Op, Test};
use functions::{FunctionRef, Volatility};
use hashbrown::{HashMap, HashSet};
use planner::plan::{Node, Plan, Query};
use types::{Batch, Result, Value};

use crate::Context;
use crate::operator::{BoxedOperator, Operator};
use crate::surplus::Surplus;

#[derive(Clone, PartialEq, Eq, Hash)]
enum State {
    /// One that is known, or any.
    Sequence(Option<Value>),
    Settings,
    Tables,
    /// Locks, notifications, the clock and the random seed.
    Session,
    Everything,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Effect {
    state: State,
    changes: bool,
}

impl Effect {
    fn of_call(function: FunctionRef, args: &[Expr]) -> Option<Self> {
        let sequence = || State::Sequence(args.first().and_then(Expr::as_constant).cloned());
        let (state, changes) = match (function.volatility, function.name) {
            (Volatility::Immutable, _) => return None,
            (Volatility::Volatile, _) if function.routine.is_some() => (State::Everything, true),
            (Volatility::Stable, name) if function.routine.is_some() || name == "current_setting" => {
                (State::Settings, false)
            }
            (Volatility::Stable, _) => return None,
            (_, "nextval" | "setval") => (sequence(), true),
            (_, "currval" | "lastval" | "pg_sequence_last_value") => (sequence(), false),
            (_, "set_config") => (State::Settings, true),
            (_, "clock_timestamp" | "timeofday" | "random" | "random_normal") => (State::Session, false),
            (_, name) if name == "setseed" || name.starts_with("pg_") => (State::Session, true),
            _ => return None,
        };
        Some(Self { state, changes })
    }

    fn of_expression(expr: &Expr) -> impl Iterator<Item = Self> {
        expr.nodes().filter_map(|node| match node.op {
            Op::Call(function, _) | Op::Quantified { test: Test::Call(function), .. } => {
                Self::of_call(function, &node.args)
            }
            _ => None,
        })
    }

    fn of_writing(table: &Table) -> impl Iterator<Item = Self> {
        let checks = table.constraints.iter().filter_map(|constraint| match &constraint.kind {
            ConstraintKind::Check(condition) => Some(condition),
            _ => None,
        });
        checks.flat_map(Self::of_expression).chain([Self { state: State::Tables, changes: true }])
    }

    fn disturbs(&self, other: &Self) -> bool {
        let shares_state = match (&self.state, &other.state) {
            (State::Everything, _) | (_, State::Everything) => true,
            (State::Sequence(None), State::Sequence(_)) | (State::Sequence(_), State::Sequence(None)) => true,
            // Each change of a statement sees the tables as they were before it.
            (State::Tables, State::Tables) => false,
            (one, other) => one == other,
        };
        shares_state && (self.changes || other.changes)
    }
}

/// Those that disturb another, or another of their own kind.
fn entangled(effects: impl Iterator<Item = Effect>) -> HashSet<Effect> {
    let mut counts = HashMap::<Effect, usize>::new();
    effects.for_each(|effect| *counts.entry(effect).or_default() += 1);
    let is_entangled =
        |one: &&Effect| counts.iter().any(|(other, &count)| (*one != other || count > 1) && one.disturbs(other));
    counts.keys().filter(is_entangled).cloned().collect()
}

/// Whether rows must be written one at a time, if these expressions are evaluated for each.
pub fn writes_row_by_row<'a>(table: &Table, exprs: impl IntoIterator<Item = &'a Expr>) -> bool {
    !entangled(exprs.into_iter().flat_map(Effect::of_expression).chain(Effect::of_writing(table))).is_empty()
}

/// The nodes of a query that return one row at a time.
#[derive(Default)]
pub(crate) struct RowOrder(HashSet<*const Plan>);

impl RowOrder {
    pub fn of(query: &Query) -> Self {
        let mut sites = Vec::new();
        find_sites(query, &query.root, &mut Vec::new(), &mut sites);
        if sites.len() < 2 {
            return Self::default();
        }
        let entangled = entangled(sites.iter().map(|(effect, _)| effect.clone()));
        let plans = sites.iter().filter(|(effect, _)| entangled.contains(effect)).flat_map(|(_, plans)| plans);
        Self(plans.flat_map(|&plan| plan.node.inputs().into_iter().chain([plan])).map(std::ptr::from_ref).collect())
    }

    pub fn apply(&self, plan: &Plan, input: BoxedOperator) -> BoxedOperator {
        if self.0.contains(&std::ptr::from_ref(plan)) {
            Box::new(OneByOne { input, surplus: Surplus::default() })
        } else {
            input
        }
    }
}

/// Lists each effect with the node that has it and the `callers` of the subqueries that this is in.
fn find_sites<'a>(
    query: &'a Query,
    root: &'a Plan,
    callers: &mut Vec<&'a Plan>,
    sites: &mut Vec<(Effect, Vec<&'a Plan>)>,
) {
    for plan in root.nodes() {
        let exprs = plan.node.expressions();
        let mut effects: Vec<_> = exprs.iter().flat_map(|expr| Effect::of_expression(expr)).collect();
        match &plan.node {
            // It goes through its rows in order anyway.
            Node::Values { .. } => effects = effects.into_iter().collect::<HashSet<_>>().into_iter().collect(),
            Node::ExpandSets(node) if node.alias.is_none() => {
                effects.extend(node.calls.iter().filter_map(|call| Effect::of_call(call.function, &call.args)));
            }
            Node::Modify(node) => effects.extend(Effect::of_writing(&node.target.table)),
            _ => {}
        }
        if effects.is_empty() && query.subqueries.is_empty() {
            continue;
        }
        callers.push(plan);
        sites.extend(effects.into_iter().map(|effect| (effect, callers.clone())));
        for call in exprs.into_iter().flat_map(Expr::nodes) {
            if let Op::Subquery(id) = call.op {
                find_sites(query, &query.subquery(id).plan, callers, sites);
            }
        }
        callers.pop();
    }
}

struct OneByOne {
    input: BoxedOperator,
    surplus: Surplus,
}

impl Operator for OneByOne {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.surplus = Surplus::default();
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, _wanted: usize) -> Result<Option<Batch>> {
        if self.surplus.is_empty()
            && let Some(batch) = self.input.next(cx, 1)?
        {
            self.surplus.put(batch);
        }
        Ok(self.surplus.take(1))
    }

    fn close(&mut self) {
        self.surplus = Surplus::default();
        self.input.close();
    }

    fn expect(&mut self, rows: usize) {
        self.input.expect(rows);
    }
}
