//! Chooses how each node runs, by cost, and gives each its estimate.

mod access;
mod bitmap;
mod cost;
mod estimate;
mod family;
mod index_cost;
mod index_match;
mod joins;
mod local_time;
mod order;
mod profile;
mod pruning;
mod search_match;
mod selectivity;

use expr::Expr;
use types::{Result, Type, Value};

pub(super) use cost::Costs;
pub(super) use profile::Profiles;

use super::Optimizer;
use super::reshape::take_plan;
use crate::plan::{JoinMethod, Node, Plan};

pub(super) fn run(optimizer: &mut Optimizer<'_>, plan: Plan) -> Result<Plan> {
    optimizer.physical(plan, None)
}

/// The rows to plan for under a LIMIT whose count is not known yet.
const GUESSED_LIMIT: f64 = 100.0;

impl Optimizer<'_> {
    /// `wanted` is how many of the first rows will be read, if not all.
    fn physical(&mut self, mut plan: Plan, wanted: Option<f64>) -> Result<Plan> {
        runtime::check_stack()?;
        self.finish_subqueries_in(&plan.node)?;
        let output = std::mem::take(&mut plan.output);
        let planned = match plan.node {
            Node::Scan(scan) => self.plan_scan(scan, &output, wanted)?,
            Node::Join(ref join) if join.method != JoinMethod::Lateral => self.plan_joins(plan, wanted)?,
            Node::Sort { input, keys, limit } => self.plan_sort(*input, keys, limit, wanted)?,
            _ => {
                self.plan_inputs(&mut plan.node, wanted)?;
                self.estimated(plan)
            }
        };
        Ok(planned.with_output(output))
    }

    fn finish_subqueries_in(&mut self, node: &Node) -> Result<()> {
        if self.subqueries.is_empty() {
            return Ok(());
        }
        node.expressions().into_iter().try_for_each(|expr| self.finish_subqueries(expr))
    }

    fn plan_inputs(&mut self, node: &mut Node, wanted: Option<f64>) -> Result<()> {
        let wanted = match node {
            Node::Limit { input, count, offset, ties } => {
                if let Some(bound) =
                    count.as_ref().filter(|_| ties.is_empty()).and_then(|count| sum(count, offset.as_ref()))
                {
                    bound_sorts(input, &bound);
                }
                self.rows_read(count.as_ref(), offset.as_ref()).or(wanted)
            }
            Node::Aggregate(aggregate) => return self.plan_aggregate_input(aggregate),
            Node::With { id, definition: first, input: second, .. }
            | Node::RecursiveUnion { id, seed: first, step: second, .. } => {
                **first = self.physical(take_plan(first), None)?;
                self.profiles.define_table(*id, first);
                **second = self.physical(take_plan(second), wanted)?;
                return Ok(());
            }
            Node::Project { .. } | Node::LockRows(_) | Node::Append { .. } | Node::ExpandSets(_) => wanted,
            Node::Filter { .. } | Node::Unique { .. } | Node::Window(_) => wanted.map(|rows| rows * 10.0),
            _ => None,
        };
        for input in node.inputs_mut() {
            *input = self.physical(take_plan(input), wanted)?;
        }
        Ok(())
    }

    /// How many rows a LIMIT reads of its input, if it stops early.
    pub(super) fn rows_read(&self, count: Option<&Expr>, offset: Option<&Expr>) -> Option<f64> {
        let rows = |expr: &Expr| match self.peek(expr) {
            Some(value) => value.as_i64().map(|rows| rows.max(0) as f64),
            None => Some(GUESSED_LIMIT),
        };
        Some(rows(count?)? + offset.and_then(rows).unwrap_or(0.0))
    }
}

/// The count and the offset together, if adding them cannot fail.
fn sum(count: &Expr, offset: Option<&Expr>) -> Option<Expr> {
    let Some(offset) = offset else {
        return (count.volatility() < functions::Volatility::Volatile).then(|| count.clone());
    };
    let constant = |expr: &Expr| expr.as_constant().and_then(Value::as_i64).filter(|rows| *rows >= 0);
    Some(Expr::constant(constant(count)?.checked_add(constant(offset)?)?, Type::INT8))
}

fn bound_sorts(mut plan: &mut Plan, bound: &Expr) {
    loop {
        match &mut plan.node {
            Node::Project { input, .. } => plan = input,
            Node::Sort { limit, .. } => return *limit = Some(bound.clone()),
            _ => return,
        }
    }
}
