//! Makes grouping cheaper: fewer keys, and arguments computed once.

use expr::{ColumnId, Expr, Op};
use functions::registry;
use hashbrown::HashMap;
use types::Result;

use super::Optimizer;
use super::column_set::ColumnSet;
use super::conditions::{as_equality, key_column};
use super::properties::{is_declared_not_null, unique_keys};
use super::reshape::{each_node, take_plan};
use crate::plan::{Aggregate, AggregateCall, JoinKind, JoinMethod, Node, Plan};

pub(super) fn run(optimizer: &mut Optimizer<'_>, mut plan: Plan) -> Result<Plan> {
    each_node(&mut plan, &mut |plan| {
        if let Node::Aggregate(aggregate) = &mut plan.node {
            drop_dependent_keys(aggregate);
            optimizer.group_distinct_values(aggregate);
            optimizer.share_subexpressions(aggregate);
        }
        Ok(())
    })?;
    Ok(plan)
}

/// Rows that agree in the first columns agree in the second.
type Dependency = (Vec<ColumnId>, Vec<ColumnId>);

/// A key that the others determine splits no group, so any of its values will do.
fn drop_dependent_keys(aggregate: &mut Aggregate) {
    if aggregate.keys.len() < 2 || aggregate.sets.is_some() {
        return;
    }
    let Some(&any_value) = registry().functions("any_value").first() else { return };
    let dependencies = dependencies(&aggregate.input);
    let mut candidates: Vec<(ColumnId, Expr)> = aggregate.keys.iter().rev().cloned().collect();
    // Integers make the cheapest keys, so they are the last to go.
    candidates.sort_by_key(|(_, expr)| expr.ty.is_integer());
    for (column, expr) in candidates {
        let Some(source) = key_column(&expr) else { continue };
        let others = aggregate.keys.iter().filter(|(id, _)| *id != column).filter_map(|(_, expr)| key_column(expr));
        if closure(others.collect(), &dependencies).contains(source) {
            aggregate.keys.retain(|(id, _)| *id != column);
            let (args, order) = (vec![expr], Vec::new());
            aggregate.calls.push(AggregateCall {
                column,
                function: any_value,
                args,
                distinct: false,
                order,
                filter: None,
            });
        }
    }
}

fn dependencies(input: &Plan) -> Vec<Dependency> {
    let (mut found, mut pending) = (Vec::new(), vec![input]);
    while let Some(plan) = pending.pop() {
        match &plan.node {
            Node::Scan(scan) => {
                let keys = unique_keys(scan).filter(|key| key.iter().all(|&id| is_declared_not_null(scan, id)));
                found.extend(keys.map(|key| (key, plan.node.available())));
            }
            Node::Filter { input, .. } | Node::Project { input, .. } => pending.push(input),
            Node::Join(join) => {
                pending.push(&join.left);
                if join.method == JoinMethod::Lateral {
                    continue;
                }
                pending.push(&join.right);
                let equalities =
                    join.conditions.iter().filter_map(as_equality).filter(|_| join.kind == JoinKind::Inner);
                let pairs = equalities.filter_map(|(a, b)| key_column(a).zip(key_column(b)));
                for (a, b) in pairs.filter(|(a, b)| plan.output.contains(a) && plan.output.contains(b)) {
                    found.extend([(vec![a], vec![b]), (vec![b], vec![a])]);
                }
            }
            _ => {}
        }
    }
    found
}

fn closure(mut known: ColumnSet, dependencies: &[Dependency]) -> ColumnSet {
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for (from, to) in dependencies {
            if from.iter().all(|&id| known.contains(id)) {
                to.iter().for_each(|&id| grew |= known.insert(id));
            }
        }
    }
    known
}

impl Optimizer<'_> {
    /// When every call wants the distinct values of one argument, a grouping below finds them, in parallel.
    fn group_distinct_values(&mut self, aggregate: &mut Aggregate) {
        let Some([argument]) = aggregate.calls.first().map(|call| &call.args[..]) else { return };
        let alike = |call: &AggregateCall| {
            call.distinct
                && call.function.name == "count"
                && call.filter.is_none()
                && call.order.is_empty()
                && call.args[0] == *argument
        };
        if aggregate.sets.is_some() || !aggregate.calls.iter().all(alike) || self.is_volatile(argument) {
            return;
        }
        let value = self.new_column(argument.ty);
        let mut keys = vec![(value, argument.clone())];
        for (_, key) in &mut aggregate.keys {
            let id = self.new_column(key.ty);
            keys.push((id, std::mem::replace(key, self.column(id))));
        }
        keys.rotate_left(1);
        for call in &mut aggregate.calls {
            (call.args, call.distinct) = (vec![self.column(value)], false);
        }
        let distinct = Aggregate { input: take_plan(&mut aggregate.input), keys, sets: None, calls: Vec::new() };
        aggregate.input = Plan::new(Node::Aggregate(Box::new(distinct)));
    }

    /// Computes below the aggregate each call that several arguments contain and that runs for every row anyway.
    fn share_subexpressions(&mut self, aggregate: &mut Aggregate) {
        let args = || aggregate.calls.iter().flat_map(|call| &call.args);
        if args().filter(|arg| !arg.args.is_empty()).count() < 2 {
            return;
        }
        let mut uses: HashMap<&Expr, usize> = HashMap::new();
        for node in args().flat_map(Expr::nodes).filter(|node| matches!(node.op, Op::Call(..))) {
            *uses.entry(node).or_default() += 1;
        }
        let mut shared: Vec<Expr> = Vec::new();
        let unfiltered = aggregate.calls.iter().filter(|call| call.filter.is_none());
        let mut pending: Vec<&Expr> = unfiltered.flat_map(|call| &call.args).collect();
        while let Some(expr) = pending.pop() {
            match uses.get(expr) {
                Some(2..) if expr.columns().next().is_some() && !self.is_volatile(expr) => {
                    shared.extend((!shared.contains(expr)).then(|| expr.clone()));
                }
                Some(_) => pending.extend(&expr.args),
                None => {}
            }
        }
        drop(uses);
        let shared: Vec<_> = shared.into_iter().map(|expr| (self.new_column(expr.ty), expr)).collect();
        for call in aggregate.calls.iter_mut().filter(|call| call.order.is_empty()) {
            let mut pending: Vec<&mut Expr> = call.args.iter_mut().collect();
            while let Some(expr) = pending.pop() {
                match shared.iter().find(|(_, definition)| definition == expr) {
                    Some((id, _)) => *expr = self.column(*id),
                    None => pending.extend(&mut expr.args),
                }
            }
        }
        aggregate.input = take_plan(&mut aggregate.input).project(shared);
    }
}
