//! Answers an OR with one index scan for each alternative.

use expr::{ColumnId, Expr, Op};
use types::Result;

use super::access::Source;
use crate::optimize::Optimizer;
use crate::optimize::conditions::{conjuncts, is_harmless, is_not};
use crate::optimize::reshape::inline;
use crate::plan::{Node, Plan};

/// Each scan tests the alternatives before its own, so the plan grows with the square of their number.
const MOST_ALTERNATIVES: usize = 32;

impl Optimizer<'_> {
    /// A plan that costs less than `to_beat`, if there is one.
    pub(super) fn plan_alternatives(
        &mut self,
        source: &Source,
        output: &[ColumnId],
        to_beat: f64,
        rows: f64,
    ) -> Result<Option<Plan>> {
        let conditions = &source.scan.filter;
        if !self.context.settings.enable_bitmapscan || source.scan.table.indexes.is_empty() {
            return Ok(None);
        }
        let splittable = |or: &Expr| or.op == Op::Or && or.args.len() <= MOST_ALTERNATIVES && is_harmless(or);
        'conditions: for (at, or) in conditions.iter().enumerate().filter(|(_, or)| splittable(or)) {
            if conditions.iter().any(|condition| self.is_volatile(condition)) {
                break;
            }
            let (mut branches, mut cost) = (Vec::new(), 0.0);
            for (number, arm) in or.args.iter().enumerate() {
                let mut branch = source.clone();
                let earlier = or.args[..number].iter().map(|earlier| is_not(true, earlier.clone()));
                branch.scan.filter.splice(at..=at, conjuncts(arm).iter().cloned().chain(earlier));
                let Some(path) = self.best_index(&branch, &branch.scan.filter, None)? else { continue 'conditions };
                cost += self.costs.scan_start + self.index_estimate(&path.work, 1.0).total_cost;
                if cost >= to_beat {
                    continue 'conditions;
                }
                branches.push(self.index_scan(branch, path));
            }
            let inputs =
                branches.into_iter().map(|branch| self.with_new_columns(branch.with_output(output.to_vec()))).collect();
            let mut plan = Plan::new(Node::Append { inputs, columns: output.to_vec() });
            plan.estimate =
                crate::plan::Estimate { rows, width: 0.0, startup_cost: self.costs.scan_start, total_cost: cost };
            return Ok(Some(plan));
        }
        Ok(None)
    }

    /// Gives a copy of a scan, with the nodes above it that add no columns, ids of its own.
    pub(super) fn with_new_columns(&mut self, mut plan: Plan) -> Plan {
        let scanned = plan.nodes().find_map(|plan| if let Node::Scan(scan) = &plan.node { Some(scan) } else { None });
        let old = scanned.map(|scan| scan.columns.clone()).unwrap_or_default();
        let mut renames = Vec::new();
        for (id, _) in old {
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
            if let Node::Scan(scan) = &mut plan.node {
                scan.columns.iter_mut().for_each(|(id, _)| rename(id));
            }
            next = plan.node.inputs_mut().pop();
        }
        plan
    }
}
