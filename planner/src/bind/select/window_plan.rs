//! The sorts and window nodes that compute a level's window calls.

use std::cmp::Reverse;

use expr::{Expr, Op};
use parser::ast;
use types::format::{Format, parse_text};
use types::{CompareOp, Result, SortOrder, Type, oid};

use super::ordering::sort;
use crate::bind::binder::{Binder, Operand};
use crate::bind::expression::widen;
use crate::plan::{FrameBound, FrameUnit, Node, Plan, SortKey, Window, WindowCall};

impl Binder<'_> {
    pub fn compute_windows(&mut self, plan: Plan) -> Result<Plan> {
        let mut windows = std::mem::take(&mut self.level_mut().windows.calls);
        let mut plan = self.expand_sets_for(plan, windows.iter().flat_map(|(keys, _)| keys.expressions()));
        // A window whose keys begin another's comes after it, and needs no sort of its own.
        windows.sort_by_key(|(keys, _)| Reverse(keys.expressions().count()));
        let mut sorted: Vec<SortKey> = Vec::new();
        for (keys, mut calls) in windows {
            let mut projection = Vec::new();
            let mut key = |expr, order| SortKey { column: self.materialize(expr, &mut projection), order };
            let mut wanted: Vec<_> = keys.partition.into_iter().map(|expr| key(expr, SortOrder::ASCENDING)).collect();
            let partition = wanted.iter().map(|key| key.column).collect();
            let order: Vec<_> = keys.order.into_iter().map(|(expr, order)| key(expr, order)).collect();
            wanted.extend(&order);
            plan = plan.project(projection);
            if !sorted.starts_with(&wanted) {
                plan = sort(plan, wanted.clone());
                sorted = wanted;
            }
            if let [key] = order[..] {
                calls.iter_mut().try_for_each(|call| self.measure_range(call, key))?;
            }
            plan = Plan::new(Node::Window(Box::new(Window { input: plan, partition, order, calls })));
        }
        Ok(plan)
    }

    fn measure_range(&mut self, call: &mut WindowCall, key: SortKey) -> Result<()> {
        if call.frame.unit != FrameUnit::Range {
            return Ok(());
        }
        for (bound, is_end) in [(&mut call.frame.start, false), (&mut call.frame.end, true)] {
            let (offset, forward) = match bound {
                FrameBound::Preceding(offset) => (offset, false),
                FrameBound::Following(offset) => (offset, true),
                FrameBound::Unbounded | FrameBound::CurrentRow => continue,
            };
            let mut value = self.column(key.column);
            if value.ty.oid() == oid::TIMETZ {
                let function = Op::Call(functions::registry().hidden("since_utc_midnight"), expr::Syntax::Function);
                value = Expr::new(function, vec![value], Type::INTERVAL);
            }
            // In these types, the moved key neither overflows nor wraps around.
            let roomy = match value.ty.oid() {
                oid::INT2 | oid::INT4 if !offset.distance.ty.is(Type::INT8) => Type::INT8,
                oid::INT2 | oid::INT4 | oid::INT8 => Type::NUMERIC,
                oid::FLOAT4 => Type::FLOAT8,
                oid::DATE => Type::TIMESTAMP,
                oid::TIME => Type::INTERVAL,
                _ => value.ty,
            };
            let value = widen(value, roomy)?;
            let operator = ast::Operator::new(if forward == key.order.descending { "-" } else { "+" });
            let operand = |expr: &Expr| Operand { expr: expr.clone(), at: 0 };
            let moved = self.binary(&operator, operand(&value), operand(&offset.distance), 0)?;
            let moves_up = forward != key.order.descending;
            let moved = past_infinity(&value, &offset.distance, moves_up, is_end != key.order.descending, moved);
            offset.range = Some((value, moved));
        }
        Ok(())
    }
}

/// From an infinite key, an infinite distance the other way reaches every key. The sum would be no value at all.
fn past_infinity(key: &Expr, distance: &Expr, moves_up: bool, is_upper: bool, moved: Expr) -> Expr {
    let infinity = |ty: Type, is_positive: bool| {
        let text = if is_positive { "infinity" } else { "-infinity" };
        Some(Expr::constant(parse_text(ty.plain(), text, &Format::default()).ok()?, ty.plain()))
    };
    let ends = infinity(key.ty, !moves_up).zip(infinity(distance.ty, true)).zip(infinity(moved.ty, is_upper));
    let Some(((start, length), bound)) = ends else { return moved };
    let is_endless =
        [(distance, length), (key, start)].map(|(value, end)| Expr::compare(CompareOp::Eq, value.clone(), end));
    let ty = bound.ty;
    Expr::new(Op::Case, vec![Expr::and(is_endless), bound, moved], ty)
}
