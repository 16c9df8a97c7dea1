//! Merges projections and lifts them above filters and joins, which can then be rearranged freely.

use std::mem::take;

use expr::{ColumnId, Expr};
use types::Result;

use super::Optimizer;
use super::conditions::has_subplan;
use super::reshape::{inline, map_inputs, take_plan};
use crate::plan::{JoinKind, JoinMethod, Node, Plan};

/// A lifted expression is copied to each use, so without a limit nested views could grow it exponentially.
const LARGEST_COPIED: usize = 40;

/// Columns that a plan no longer computes, in terms of those that it puts out.
pub(super) type Definitions = Vec<(ColumnId, Expr)>;

pub(super) fn run(optimizer: &mut Optimizer<'_>, plan: Plan) -> Result<Plan> {
    optimizer.merge_projections(plan)
}

/// Whether this is the select list of a query that aggregates.
fn computes_on_groups(plan: &Plan) -> bool {
    let Node::Project { input, .. } = &plan.node else { return false };
    let input = if let Node::Filter { input, .. } = &input.node { input } else { input };
    matches!(input.node, Node::Aggregate(_))
}

impl Optimizer<'_> {
    fn merge_projections(&self, plan: Plan) -> Result<Plan> {
        let (plan, definitions) = self.lift(plan)?;
        Ok(plan.project(definitions))
    }

    pub(super) fn can_copy(&self, expr: &Expr) -> bool {
        expr.as_column().is_some()
            || expr.nodes().nth(LARGEST_COPIED).is_none() && !self.is_volatile(expr) && !has_subplan(expr)
    }

    pub(super) fn lift(&self, mut plan: Plan) -> Result<(Plan, Definitions)> {
        runtime::check_stack()?;
        let mut lifted = Vec::new();
        match &mut plan.node {
            Node::Project { input, columns } => {
                let (input, mut lifted) = self.lift(take_plan(input))?;
                for (_, expr) in columns.iter_mut() {
                    self.inline_and_fold(expr, &lifted)?;
                }
                lifted.extend(columns.extract_if(.., |(_, expr)| self.can_copy(expr)));
                return Ok((input.project(take(columns)), lifted));
            }
            Node::Filter { input, conditions } => {
                (**input, lifted) = self.lift(take_plan(input))?;
                self.inline_in_conditions(conditions, &lifted)?;
            }
            Node::Join(join) if join.method != JoinMethod::Lateral => {
                let kind = join.kind;
                let sides = [
                    (&mut join.left, matches!(kind, JoinKind::Right | JoinKind::Full), true),
                    (
                        &mut join.right,
                        matches!(kind, JoinKind::Left | JoinKind::Full | JoinKind::Single),
                        kind.returns_right(),
                    ),
                ];
                for (side, null_extended, returned) in sides {
                    // Above the join, one would not turn NULL for a row that has no match, and the other would be
                    // computed for each row that matches its group.
                    let must_stay = null_extended || computes_on_groups(side);
                    let (plan, mut definitions) = self.lift(take_plan(side))?;
                    let staying = definitions.extract_if(.., |(_, expr)| {
                        must_stay && !expr.as_column().is_some_and(|id| plan.output.contains(&id))
                    });
                    let staying = staying.collect();
                    *side = plan.project(staying);
                    self.inline_in_conditions(&mut join.conditions, &definitions)?;
                    lifted.extend(definitions.into_iter().filter(|_| returned));
                }
            }
            Node::Aggregate(aggregate) => {
                let (input, definitions) = self.lift(take_plan(&mut aggregate.input))?;
                aggregate.input = input;
                plan.node
                    .expressions_mut()
                    .into_iter()
                    .try_for_each(|expr| self.inline_and_fold(expr, &definitions))?;
            }
            _ => return Ok((map_inputs(plan, |input| self.merge_projections(input))?, lifted)),
        }
        Ok((Plan::new(plan.node), lifted))
    }

    /// A constant that was a column may sit in a branch that no row reaches, so a failure to fold it is left to the run.
    pub(super) fn inline_and_fold(&self, expr: &mut Expr, definitions: &[(ColumnId, Expr)]) -> Result<()> {
        inline(expr, definitions);
        if definitions.iter().any(|(_, definition)| definition.as_column().is_none()) {
            let mut folded = expr.clone();
            if self.simplify(&mut folded).is_ok() {
                *expr = folded;
            }
        }
        runtime::check_stack()
    }

    pub(super) fn inline_in_conditions(
        &self,
        conditions: &mut Vec<Expr>,
        definitions: &[(ColumnId, Expr)],
    ) -> Result<()> {
        if !definitions.is_empty() {
            for mut condition in take(conditions) {
                self.inline_and_fold(&mut condition, definitions)?;
                conditions.extend(condition.into_conjuncts());
            }
        }
        Ok(())
    }
}
