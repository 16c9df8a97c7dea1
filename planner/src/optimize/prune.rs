//! Drops the columns that nobody reads, and the work that only made those.

use expr::{ColumnId, Op};
use types::Result;

use super::Optimizer;
use super::column_set::ColumnSet;
use super::conditions::rejects_nulls;
use super::properties::{is_never_null, matches_once};
use super::reshape::{is_positional, take_plan};
use crate::plan::{Action, AppendOrder, JoinKind, JoinMethod, Node, Plan};

pub(super) fn run(optimizer: &mut Optimizer<'_>, mut plan: Plan) -> Result<Plan> {
    let mut used = ColumnSet::of(&plan.output);
    optimizer.prune(&mut plan, &mut used)?;
    Ok(plan)
}

impl Optimizer<'_> {
    /// `used` has the columns that the nodes visited so far read.
    fn prune(&self, plan: &mut Plan, used: &mut ColumnSet) -> Result<()> {
        runtime::check_stack()?;
        plan.output.retain(|&id| used.contains(id));
        plan.estimate.width = plan.output.iter().map(|&id| self.width(id)).sum();
        if let Some(input) = self.drop_unused(&mut plan.node, used) {
            *plan = input.with_output(std::mem::take(&mut plan.output));
            return self.prune(plan, used);
        }
        for expr in plan.node.expressions() {
            used.extend(expr.columns());
        }
        match &mut plan.node {
            Node::Scan(scan) => scan.columns.retain(|(id, _)| used.contains(*id)),
            Node::Sort { keys, .. } => used.extend(keys.iter().map(|key| key.column)),
            Node::Unique { keys, .. } | Node::Limit { ties: keys, .. } => used.extend(keys.iter().copied()),
            Node::Window(node) => used.extend(node.order.iter().map(|key| key.column).chain(node.partition.clone())),
            Node::LockRows(node) => {
                used.extend(node.tables.iter().flat_map(|table| &table.target.old).map(|(id, _)| *id))
            }
            Node::Modify(node) => {
                used.extend(node.target.old.iter().map(|(id, _)| *id));
                if let Action::Merge { has_source, .. } = node.action {
                    used.insert(has_source);
                }
            }
            _ => {}
        }
        let positional = [is_positional(&plan.node, 0), is_positional(&plan.node, 1)];
        // Last first, because the right side of a lateral join reads the left's columns.
        for (at, input) in plan.node.inputs_mut().into_iter().enumerate().rev() {
            if positional[at.min(1)] {
                used.extend(input.output.iter().copied());
            }
            self.prune(input, used)?;
        }
        Ok(())
    }

    /// Returns the node's input if nothing is left for the node itself to do.
    fn drop_unused(&self, node: &mut Node, used: &ColumnSet) -> Option<Plan> {
        let none_used = |columns: &[ColumnId]| !columns.iter().any(|&id| used.contains(id));
        match node {
            Node::Project { input, columns } => {
                columns.retain(|(id, expr)| used.contains(*id) || self.is_volatile(expr));
                return columns.is_empty().then(|| take_plan(input));
            }
            Node::Window(node) => {
                node.calls
                    .retain(|call| used.contains(call.column) || call.args.iter().any(|arg| self.is_volatile(arg)));
                return node.calls.is_empty().then(|| take_plan(&mut node.input));
            }
            Node::Aggregate(node) => {
                node.calls
                    .retain(|call| used.contains(call.column) || call.args.iter().any(|arg| self.is_volatile(arg)));
            }
            Node::Append { inputs, columns, order, .. } => {
                let is_sorted_by =
                    |id| matches!(&*order, AppendOrder::Merged(keys) if keys.iter().any(|key| key.column == id));
                let is_needed = |&id: &ColumnId| used.contains(id) || is_sorted_by(id);
                for input in inputs {
                    let mut wanted = columns.iter().map(is_needed);
                    input.output.retain(|_| wanted.next() == Some(true));
                }
                columns.retain(is_needed);
            }
            Node::Join(join) => {
                let needless = match join.kind {
                    JoinKind::Mark(mark) => !used.contains(mark),
                    JoinKind::Left => none_used(&join.right.output) && matches_once(&join.right, &join.conditions),
                    _ => false,
                };
                return (needless && !self.is_volatile_plan(&join.right)).then(|| take_plan(&mut join.left));
            }
            // A left join that is read only for its unmatched rows is an anti join.
            Node::Filter { input, conditions } => {
                let Node::Join(join) = &mut input.node else { return None };
                let right = ColumnSet::of(&join.right.output);
                let mut of_right = (0..conditions.len()).filter(|&at| right.meets(&conditions[at]));
                let (Some(at), None) = (of_right.next(), of_right.next()) else { return None };
                let tested = conditions[at].args.first().filter(|_| conditions[at].op == Op::IsNull)?;
                let only = ColumnSet::of(&[tested.as_column()?]);
                let set_when_matched = join.conditions.iter().any(|condition| rejects_nulls(condition, &only))
                    || is_never_null(&join.right, tested);
                let unplanned = join.kind == JoinKind::Left && join.method == JoinMethod::NestedLoop;
                if unplanned && set_when_matched && none_used(&join.right.output) {
                    join.kind = JoinKind::Anti;
                    input.output.retain(|&id| !right.contains(id));
                    conditions.remove(at);
                    return conditions.is_empty().then(|| take_plan(input));
                }
            }
            _ => {}
        }
        None
    }
}
