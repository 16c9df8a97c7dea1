//! The rows and costs of nodes that can run in only one way.

use expr::{ColumnId, Expr};
use functions::{Body, Call};
use types::Vector;

use super::cost::{cost_of_first, penalty, whole_rows};
use super::profile::Profile;
use super::selectivity::Filtered;
use crate::optimize::Optimizer;
use crate::optimize::column_set::ColumnSet;
use crate::plan::{Estimate, JoinKind, Node, Plan, SetCall};

const GUESSED_SET_ROWS: f64 = 100.0;
const GUESSED_RECURSION_DEPTH: f64 = 10.0;

impl Optimizer<'_> {
    /// For a node whose inputs are planned. It also notes what is known of the columns that the node makes.
    pub(super) fn estimated(&mut self, mut plan: Plan) -> Plan {
        let inputs = plan.node.inputs();
        let first =
            inputs.first().map_or_else(|| Estimate { rows: 1.0, ..Estimate::default() }, |input| input.estimate);
        let last = inputs.last().map_or(first, |input| input.estimate);
        let below: f64 = inputs.iter().map(|input| input.estimate.total_cost).sum();
        let (once, each) = self.evaluation_cost(plan.node.expressions());
        let (row, hash_insert) = (self.costs.row, self.costs.hash_insert);
        let streaming = |rows: f64, work: f64| (rows, first.startup_cost + once, below + once + work);
        let blocking = |rows: f64, work: f64| (rows, below + once + work, below + once + work + rows * row);

        let (rows, startup_cost, total_cost) = match &plan.node {
            Node::Scan(_) => (plan.estimate.rows, plan.estimate.startup_cost, plan.estimate.total_cost),
            Node::Values { columns, rows } => {
                self.all_different(columns, rows.len() as f64);
                streaming(rows.len() as f64, each + rows.len() as f64 * row)
            }
            Node::Filter { input, conditions } => {
                let of = Filtered { columns: &ColumnSet::of(&input.output), rows: first.rows };
                streaming(first.rows * self.selectivity(conditions, of), first.rows * each)
            }
            Node::Project { columns, .. } => {
                self.define(columns, first.rows);
                streaming(first.rows, first.rows * each)
            }
            Node::ExpandSets(node) => {
                let expansion = node.calls.iter().map(|call| self.set_rows(call)).fold(1.0, f64::max);
                node.calls.iter().for_each(|call| self.all_different(&call.columns, expansion));
                streaming(first.rows * expansion, first.rows * (each + expansion * row))
            }
            Node::Join(join) => {
                let columns = join.left.output.iter().chain(&join.right.output).copied().collect();
                let pairs = first.rows * last.rows;
                let matched = pairs * self.selectivity(&join.conditions, Filtered { columns: &columns, rows: pairs });
                let rows = if join.kind == JoinKind::Inner { matched } else { matched.max(first.rows) };
                streaming(
                    rows,
                    first.rows * (self.costs.subplan_call + last.total_cost) + pairs * each - last.total_cost,
                )
            }
            Node::Aggregate(node) => {
                let sets =
                    node.sets.as_ref().map_or_else(|| vec![(0..node.keys.len()).collect()], |all| all.sets.clone());
                let of_set = |set: &Vec<usize>| self.groups(set.iter().map(|&key| &node.keys[key].1), first.rows);
                let groups: f64 = sets.iter().map(of_set).sum();
                let lookup = if node.keys.is_empty() {
                    0.0
                } else {
                    self.costs.hash_probe(groups) + node.keys.len() as f64 * row
                };
                let per_row = each + sets.len() as f64 * (lookup + node.calls.len() as f64 * self.costs.operator);
                self.define(&node.keys, first.rows);
                for (id, _) in &node.keys {
                    if let Some(profile) = self.profiles.get_mut(*id) {
                        profile.regroup(groups, first.rows);
                    }
                }
                self.all_different(&node.calls.iter().map(|call| call.column).collect::<Vec<_>>(), groups);
                blocking(groups, (first.rows * per_row + groups * hash_insert) * self.costs.parallel)
            }
            Node::Window(node) => {
                self.all_different(&node.calls.iter().map(|call| call.column).collect::<Vec<_>>(), first.rows);
                streaming(first.rows, first.rows * (each + node.calls.len() as f64 * hash_insert))
            }
            Node::Sort { input, limit, .. } => {
                let kept = self.rows_read(limit.as_ref(), None).unwrap_or(first.rows);
                let work = self.costs.sort(first.rows, kept, self.row_width(&input.output));
                let (_, startup, _) = blocking(first.rows, work + penalty(self.context.settings.enable_sort));
                (first.rows, startup, startup + kept.min(first.rows) * row)
            }
            Node::Unique { keys, .. } => {
                let keys: Vec<Expr> = keys.iter().map(|&id| self.column(id)).collect();
                streaming(self.groups(&keys, first.rows), first.rows * row)
            }
            Node::Limit { count, offset, .. } => {
                let skipped = self.rows_read(offset.as_ref(), None).unwrap_or(0.0);
                let read = self.rows_read(count.as_ref(), offset.as_ref());
                let rows = read.map_or(first.rows, |read| read.min(first.rows)) - skipped;
                (rows, cost_of_first(&first, Some(skipped)), cost_of_first(&first, read))
            }
            Node::Append { columns, .. } => {
                let rows: f64 = inputs.iter().map(|input| input.estimate.rows).sum();
                for (at, &id) in columns.iter().enumerate() {
                    let distinct = |input: &&Plan| {
                        self.profile(&self.column(input.output[at]), input.estimate.rows)
                            .distinct_in(input.estimate.rows)
                    };
                    let profile = Profile::new(inputs.iter().map(distinct).sum(), rows);
                    self.profiles.set(id, profile);
                }
                streaming(rows, 0.0)
            }
            Node::SetOp { except, columns, .. } => {
                let rows = if *except { first.rows } else { first.rows.min(last.rows) };
                self.all_different(columns, rows);
                blocking(rows, (first.rows + last.rows) * hash_insert)
            }
            Node::With { .. } => (last.rows, first.total_cost + last.startup_cost, below),
            Node::CteScan { id, columns, .. } => {
                let rows = self.profiles.read_table(*id, columns);
                streaming(rows, rows * row)
            }
            Node::RecursiveUnion { columns, .. } => {
                let rows = first.rows + GUESSED_RECURSION_DEPTH * last.rows;
                self.all_different(columns, rows);
                streaming(rows, GUESSED_RECURSION_DEPTH * last.total_cost)
            }
            Node::LockRows(_) | Node::Modify(_) => streaming(first.rows, first.rows * (each + self.costs.row_change)),
        };
        if !matches!(plan.node, Node::Filter { .. } | Node::Project { .. } | Node::Aggregate(_)) {
            inputs.iter().for_each(|input| self.profiles.block_filters(&input.output));
        }
        drop(inputs);
        let rows =
            if matches!(&plan.node, Node::Values { rows, .. } if rows.is_empty()) { 0.0 } else { whole_rows(rows) };
        plan.estimate = Estimate { rows, width: 0.0, startup_cost, total_cost };
        plan
    }

    /// What a planned subquery costs in a hash join whose other side has this many keys to filter it by.
    pub(in crate::optimize) fn cost_when_filtered(&self, plan: &Plan, keys: f64) -> f64 {
        let total = plan.estimate.total_cost + (plan.estimate.rows + keys) * self.costs.row;
        let filtered = |&id: &ColumnId| {
            let profile = self.profiles.get(id)?;
            let filterable = profile.filterable?;
            let tests = filterable.rows * self.costs.scan_key * self.costs.parallel;
            Some(filterable.floor + tests + (total - filterable.floor) * (keys / profile.domain()).min(1.0))
        };
        plan.output.iter().filter_map(filtered).fold(total, f64::min) + self.costs.hash_start
    }

    pub(super) fn groups<'e>(&self, keys: impl IntoIterator<Item = &'e Expr>, rows: f64) -> f64 {
        keys.into_iter().map(|key| self.profile(key, rows).distinct_in(rows)).product::<f64>().min(rows.max(1.0))
    }

    fn define(&mut self, columns: &[(ColumnId, Expr)], rows: f64) {
        for (id, expr) in columns {
            let profile = self.profile(expr, rows);
            self.profiles.set(*id, profile);
        }
    }

    fn all_different(&mut self, columns: &[ColumnId], rows: f64) {
        columns.iter().for_each(|&id| self.profiles.set(id, Profile::new(rows, rows)));
    }

    fn set_rows(&self, call: &SetCall) -> f64 {
        match (call.function.name, &call.args[..]) {
            ("unnest", [array]) if array.ty.element().is_some() => self.element_count(array),
            ("generate_series", _) => self.series_rows(call).unwrap_or(10.0 * GUESSED_SET_ROWS),
            _ => GUESSED_SET_ROWS,
        }
    }

    fn series_rows(&self, call: &SetCall) -> Option<f64> {
        let Body::SetReturning(start) = &call.function.body else { return None };
        let vector = |arg: &Expr| Some(Vector::single(arg.ty.physical(), &self.peek(arg)?));
        let args = call
            .args
            .iter()
            .map(vector)
            .collect::<Option<Vec<_>>>()
            .filter(|args| !args.iter().any(Vector::has_nulls))?;
        let source = start(&Call {
            args: &args.iter().collect::<Vec<_>>(),
            arg_types: &call.args.iter().map(|arg| arg.ty).collect::<Vec<_>>(),
            returns: self.query.type_of(call.columns[0]),
            len: 1,
            environment: self.context.environment,
        });
        source.ok()?.remaining().map(|rows| rows as f64)
    }
}
