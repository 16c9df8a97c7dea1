//! Gives a window a LIMIT when only its first ranks are kept, so that its sort is a top-N or its index scan stops early.

use expr::{Expr, Op};
use functions::{Body, WindowFunction};
use types::{CompareOp, Result, Type};

use super::Optimizer;
use super::column_set::ColumnSet;
use super::conditions::as_bound;
use super::reshape::{each_node, take_plan};
use crate::plan::{Node, Plan, Window, WindowCall, key_operand};

pub(super) fn run(_: &mut Optimizer<'_>, mut plan: Plan) -> Result<Plan> {
    each_node(&mut plan, &mut |plan| {
        if let Node::Filter { input, conditions } = &mut plan.node
            && let Node::Window(window) = &mut input.node
        {
            limit(window, conditions);
        }
        Ok(())
    })?;
    Ok(plan)
}

fn limit(window: &mut Window, conditions: &[Expr]) {
    use WindowFunction::{DenseRank, Rank, RowNumber};
    let needs_no_later_rows =
        |call: &WindowCall| matches!(call.function.body, Body::Window(RowNumber | Rank | DenseRank));
    if !window.partition.is_empty() || !window.calls.iter().all(needs_no_later_rows) {
        return;
    }
    let bounded = window.calls.iter().find_map(|call| {
        let ties = match call.function.body {
            Body::Window(RowNumber) => Vec::new(),
            Body::Window(Rank) if !window.order.is_empty() => window.order.iter().map(|key| key.column).collect(),
            _ => return None,
        };
        Some((conditions.iter().find_map(|condition| highest_rank(condition, call))?, ties))
    });
    if let Some((count, ties)) = bounded {
        let input = Box::new(take_plan(&mut window.input));
        window.input = Plan::new(Node::Limit { input, count: Some(count), offset: None, ties });
    }
}

/// What no result of the call exceeds, in the rows that pass the condition. It is never negative.
fn highest_rank(condition: &Expr, call: &WindowCall) -> Option<Expr> {
    let (rank, op, bound) = as_bound(condition, &ColumnSet::of(&[call.column]))?;
    if rank.as_column().is_none()
        || !bound.ty.is(Type::INT8)
        || !matches!(op, CompareOp::Lt | CompareOp::Le | CompareOp::Eq)
    {
        return None;
    }
    match &key_operand(bound).op {
        Op::Const(value) => Some(Expr::constant(value.as_i64()?.max(0), Type::INT8)),
        Op::Parameter(_) => {
            Some(Expr::new(Op::Greatest, vec![bound.clone(), Expr::constant(0i64, Type::INT8)], Type::INT8))
        }
        _ => None,
    }
}
