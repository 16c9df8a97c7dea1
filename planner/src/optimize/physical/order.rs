//! Takes an order from an index instead of sorting, for ORDER BY and for `min` and `max`.

use expr::{ColumnId, Expr};
use types::{Result, SortOrder};

use super::access::{IndexPath, Source};
use super::cost::cost_of_first;
use super::index_match::is_key;
use crate::optimize::Optimizer;
use crate::optimize::column_set::ColumnSet;
use crate::optimize::conditions::{is_not_null, key_column, rejects_nulls};
use crate::optimize::properties::{is_declared_not_null, pinned_columns};
use crate::optimize::reshape::{first_row, inline, inlined, take_plan};
use crate::plan::{Aggregate, AppendOrder, JoinKey, JoinKind, JoinMethod, Node, Plan, SortKey};

pub(super) type Order = [(Expr, SortOrder)];

impl Optimizer<'_> {
    pub(super) fn plan_sort(
        &mut self,
        input: Plan,
        keys: Vec<SortKey>,
        limit: Option<Expr>,
        wanted: Option<f64>,
    ) -> Result<Plan> {
        let order: Vec<_> = keys.iter().map(|key| (self.column(key.column), key.order)).collect();
        let in_order = if could_be_ordered(&input) { self.ordered(input.clone(), &order, wanted)? } else { None };
        let mut sort = self.physical(input, None)?;
        if !is_merged_in(&sort, order) {
            sort = self.estimated(Plan::new(Node::Sort { input: Box::new(sort), keys, limit }));
        }
        self.had_choice |= in_order.is_some();
        let cheaper = |plan: &Plan| cost_of_first(&plan.estimate, wanted) <= cost_of_first(&sort.estimate, wanted);
        Ok(in_order.filter(cheaper).unwrap_or(sort))
    }

    /// The plan with its rows in this order, without a sort.
    pub(super) fn ordered(&mut self, mut plan: Plan, order: &Order, wanted: Option<f64>) -> Result<Option<Plan>> {
        runtime::check_stack()?;
        self.finish_subqueries_in(&plan.node)?;
        let output = std::mem::take(&mut plan.output);
        let (input, order) = match &mut plan.node {
            Node::Project { input, columns } => {
                (&mut **input, order.iter().map(|(key, order)| (inlined(key, columns), *order)).collect())
            }
            Node::Filter { input, .. } => (&mut **input, order.to_vec()),
            Node::Join(join) if join.method == JoinMethod::Lateral => {
                let right = ColumnSet::of(&join.right.output);
                if order.iter().any(|(key, _)| right.meets(key)) {
                    return Ok(None);
                }
                join.right = self.physical(take_plan(&mut join.right), None)?;
                (&mut join.left, order.to_vec())
            }
            Node::Join(_) => {
                return Ok(self.plan_joins_in_order(plan, order, wanted)?.map(|plan| plan.with_output(output)));
            }
            _ => {
                let Node::Scan(scan) = plan.node else { return Ok(None) };
                let source = self.measure(scan)?.giving(&output);
                return Ok(self.ordered_scan(source, order, wanted)?.map(|plan| plan.with_output(output)));
            }
        };
        let Some(planned) = self.ordered(take_plan(input), &order, wanted)? else { return Ok(None) };
        *input = planned;
        Ok(Some(self.estimated(plan).with_output(output)))
    }

    pub(super) fn ordered_scan(&mut self, source: Source, order: &Order, wanted: Option<f64>) -> Result<Option<Plan>> {
        if source.scan.family.is_some() {
            return self.ordered_family(&source, order, wanted);
        }
        match self.ordered_path(&source, order, wanted)? {
            Some(path) => Ok(Some(self.index_scan(source, path))),
            None => self.nearest_scan(&source, order),
        }
    }

    pub(super) fn ordered_path(
        &self,
        source: &Source,
        order: &Order,
        wanted: Option<f64>,
    ) -> Result<Option<IndexPath>> {
        let mut best: Option<(f64, IndexPath)> = None;
        for (index, matched) in self.index_matches(source, &source.scan.filter) {
            let Some(backward) = self.direction(source, &index, order).filter(|_| index.is_btree()) else { continue };
            let Some(path) = self.index_path(source, &source.scan.filter, index, matched)? else { continue };
            let cost = cost_of_first(&self.index_estimate(&path.work, 1.0), wanted);
            if best.as_ref().is_none_or(|(least, _)| cost < *least) {
                best = Some((cost, IndexPath { backward, ..path }));
            }
        }
        Ok(best.map(|(_, path)| path))
    }

    /// Whether the index gives the order backward or forward, if it gives it at all.
    fn direction(&self, source: &Source, index: &catalog::Index, order: &Order) -> Option<bool> {
        let scan = &source.scan;
        let pinned: ColumnSet = pinned_columns(&scan.filter, &source.columns).collect();
        let is_pinned = |expr: &Expr| key_column(expr).is_some_and(|id| pinned.contains(id));
        let never_null = |id| {
            is_declared_not_null(scan, id) || scan.filter.iter().any(|each| rejects_nulls(each, &ColumnSet::of(&[id])))
        };
        let mut keys = index.keys.iter().map(|key| (self.index_expression(&key.expr, scan), key.order));
        let mut backward = None;
        for (wanted, order) in order.iter().filter(|(wanted, _)| wanted.as_constant().is_none() && !is_pinned(wanted)) {
            let (key, stored) = keys.find(|(key, _)| !key.as_ref().is_some_and(is_pinned))?;
            let key = key.filter(|key| is_key(wanted, key))?;
            let stored =
                if *backward.get_or_insert(stored.descending != order.descending) { stored.reversed() } else { stored };
            let nulls_agree = stored.nulls_first == order.nulls_first || key.as_column().is_some_and(never_null);
            if stored.descending != order.descending || !nulls_agree {
                return None;
            }
        }
        Some(backward.unwrap_or(false))
    }

    pub(super) fn plan_aggregate_input(&mut self, aggregate: &mut Aggregate) -> Result<()> {
        let extremes = self.extreme_rows(aggregate)?;
        let all = self.physical(take_plan(&mut aggregate.input), None)?;
        let cost_of_all = all.estimate.total_cost + all.estimate.rows * self.costs.operator;
        aggregate.input = extremes.filter(|plan| plan.estimate.total_cost < cost_of_all).unwrap_or(all);
        Ok(())
    }

    /// `min` and `max` come out the same over just the rows that hold them.
    fn extreme_rows(&mut self, aggregate: &Aggregate) -> Result<Option<Plan>> {
        let Node::Scan(scan) = &aggregate.input.node else { return Ok(None) };
        let extreme = |call: &crate::plan::AggregateCall| {
            matches!(call.function.name, "min" | "max") && call.filter.is_none() && !self.is_volatile(&call.args[0])
        };
        let plain = aggregate.keys.is_empty() && aggregate.sets.is_none() && !aggregate.calls.is_empty();
        if !plain || !aggregate.calls.iter().all(extreme) || self.is_volatile_plan(&aggregate.input) {
            return Ok(None);
        }
        self.finish_subqueries_in(&aggregate.input.node)?;
        let (columns, mut inputs) = (aggregate.input.output.clone(), Vec::new());
        for call in &aggregate.calls {
            let key = call.args[0].without_relabel().clone();
            let key = if is_key(&call.args[0], &key) { key } else { call.args[0].clone() };
            let mut source = self.measure(scan.clone())?.giving(&columns);
            source.scan.filter.push(is_not_null(key.clone()));
            let order = if call.function.name == "min" { SortOrder::ASCENDING } else { SortOrder::DESCENDING };
            let Some(plan) = self.ordered_scan(source, &[(key, order)], Some(1.0))? else { return Ok(None) };
            inputs.push(self.estimated(first_row(plan.with_output(columns.clone()))));
        }
        if inputs.len() == 1 {
            return Ok(inputs.pop());
        }
        let inputs = inputs.into_iter().map(|input| self.with_new_columns(input)).collect();
        Ok(Some(self.estimated(Plan::append(inputs, columns))))
    }

    /// Gives a copy of a scan, with the nodes above it that add no columns, ids of its own.
    fn with_new_columns(&mut self, mut plan: Plan) -> Plan {
        let source = plan.nodes().find(|plan| matches!(plan.node, Node::Scan(_) | Node::Append { .. }));
        let old = source.map(|source| source.node.available()).unwrap_or_default();
        let mut renames = Vec::new();
        for id in old {
            let new = self.query.add_column(self.query.column(id).clone());
            if let Some(profile) = self.profiles.get(id).cloned() {
                self.profiles.set(new, profile);
            }
            renames.push((id, self.column(new)));
        }
        let rename = |id: &mut ColumnId| {
            *id = renames.iter().find(|(old, _)| old == id).and_then(|(_, new)| new.as_column()).unwrap_or(*id);
        };
        let mut next = Some(&mut plan);
        while let Some(plan) = next {
            plan.output.iter_mut().for_each(rename);
            plan.node.expressions_mut().into_iter().for_each(|expr| inline(expr, &renames));
            match &mut plan.node {
                Node::Scan(scan) => scan.columns.iter_mut().for_each(|(id, _)| rename(id)),
                Node::Append { columns, order, .. } => {
                    columns.iter_mut().for_each(rename);
                    if let AppendOrder::Merged(keys) = order {
                        keys.iter_mut().for_each(|key| rename(&mut key.column));
                    }
                }
                _ => {}
            }
            next = plan.node.inputs_mut().pop();
        }
        plan
    }
}

/// Whether a merge join already gives the plan's rows this order.
fn is_merged_in(mut plan: &Plan, mut order: Vec<(Expr, SortOrder)>) -> bool {
    loop {
        plan = match &plan.node {
            Node::Project { input, columns } => {
                order.iter_mut().for_each(|(key, _)| inline(key, columns));
                input
            }
            Node::Filter { input, .. } => input,
            Node::Join(join) if join.method == JoinMethod::Merge => {
                let follows = |((wanted, order), key): (&(Expr, SortOrder), &JoinKey)| {
                    *order == SortOrder::ASCENDING
                        && (*wanted == key.left || *wanted == key.right && join.kind == JoinKind::Inner)
                };
                return order.len() <= join.keys.len() && order.iter().zip(&join.keys).all(follows);
            }
            _ => return false,
        };
    }
}

/// A quick test that spares most sorts the planning of a second copy of their input.
fn could_be_ordered(plan: &Plan) -> bool {
    let mut pending = vec![plan];
    while let Some(plan) = pending.pop() {
        match &plan.node {
            Node::Scan(scan) if !scan.table.indexes.is_empty() || scan.family.is_some() => {}
            Node::Join(join) if join.method == JoinMethod::Lateral && !join.right.nodes().any(is_lateral) => {
                pending.push(&join.left)
            }
            Node::Join(_) | Node::Project { .. } | Node::Filter { .. } if !is_lateral(plan) => {
                pending.extend(plan.node.inputs())
            }
            _ => return false,
        }
    }
    true
}

fn is_lateral(plan: &Plan) -> bool {
    matches!(&plan.node, Node::Join(join) if join.method == JoinMethod::Lateral)
}
