//! Security barriers, which keep the rows that a policy or a view hides away from conditions that could reveal them.
//!
//! Only leakproof conditions are pushed below a barrier. One with nothing else above it is then removed, so that the
//! usual query is planned as if it had the policy in its own WHERE clause.

use expr::{Expr, Op, Test};
use functions::{FunctionRef, Volatility};
use types::Result;

use super::Optimizer;
use super::reshape::{map_inputs, take_plan};
use crate::plan::{JoinMethod, Node, Plan, key_operand};

/// Whether it tells nothing about a row but its result: it has no effects, and no value makes it fail.
pub(super) fn is_leakproof(expr: &Expr) -> bool {
    // What a column is compared with may fail, as that is found out before any row is read.
    let is_key = |column: &Expr, value: &Expr| key_operand(column).as_column().is_some() && is_fixed(value);
    match (&expr.op, &expr.args[..]) {
        (Op::Compare(_) | Op::Quantified { test: Test::Compare(_), .. }, [left, right])
            if is_key(left, right) || is_key(right, left) =>
        {
            true
        }
        _ => never_tells(expr),
    }
}

fn is_fixed(expr: &Expr) -> bool {
    expr.columns().next().is_none()
}

/// Even a part that uses no column tells of a row if it fails, since other parts decide whether it is reached.
fn never_tells(expr: &Expr) -> bool {
    let is_safe = |function: &FunctionRef| match function.routine {
        Some(routine) => routine.leakproof,
        None => function.infallible && function.volatility != Volatility::Volatile,
    };
    let own = match &expr.op {
        _ if is_fixed(expr) => return expr.is_infallible(),
        Op::Call(function, _) => is_safe(function) || !std::ptr::eq(key_operand(expr), expr),
        Op::Quantified { test: Test::Call(function), .. } => is_safe(function),
        Op::Quantified { test: Test::Compare(_), .. } | Op::Compare(_) | Op::Column(_) | Op::Relabel(_) => true,
        Op::And | Op::Or | Op::Not | Op::IsNull | Op::Is(_) | Op::Case | Op::Let(_) | Op::Row => true,
        _ => false,
    };
    own && expr.args.iter().all(never_tells)
}

/// Runs when conditions are as low as they will go, and subqueries have become joins.
pub(super) fn run(optimizer: &mut Optimizer<'_>, plan: Plan) -> Result<Plan> {
    if !plan.nodes().any(Plan::is_barrier) {
        return Ok(plan);
    }
    let plan = remove_idle(plan, false)?;
    super::pushdown::run(optimizer, plan)
}

fn remove_idle(mut plan: Plan, mut is_watched: bool) -> Result<Plan> {
    runtime::check_stack()?;
    let is_idle = plan.is_barrier() && !is_watched;
    match &mut plan.node {
        Node::Limit { input, .. } if is_idle => {
            return Ok(remove_idle(take_plan(input), false)?.with_output(plan.output));
        }
        Node::Filter { conditions, .. } => is_watched |= !conditions.iter().all(is_leakproof),
        Node::Join(join) => {
            is_watched |= join.method == JoinMethod::Lateral || !join.conditions.iter().all(is_leakproof)
        }
        // A policy that has become a join could end up above a part of the aggregation.
        Node::Aggregate(node) => is_watched |= node.input.nodes().any(hides_by_join),
        // Nothing is moved below these, or below a barrier that stays.
        Node::Limit { .. } | Node::Modify(_) => is_watched = false,
        _ => {}
    }
    map_inputs(plan, |input| remove_idle(input, is_watched))
}

fn hides_by_join(plan: &Plan) -> bool {
    plan.is_barrier() && plan.nodes().any(|below| matches!(below.node, Node::Join(_)))
}
