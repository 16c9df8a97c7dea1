//! The sorts and window nodes that compute a level's window calls.

use std::cmp::Reverse;

use expr::Expr;
use parser::ast;
use types::{Result, SortOrder, Type, oid};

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
        for bound in [&mut call.frame.start, &mut call.frame.end] {
            let (offset, forward) = match bound {
                FrameBound::Preceding(offset) => (offset, false),
                FrameBound::Following(offset) => (offset, true),
                FrameBound::Unbounded | FrameBound::CurrentRow => continue,
            };
            let value = self.column(key.column);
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
            offset.range = Some((value, moved));
        }
        Ok(())
    }
}
