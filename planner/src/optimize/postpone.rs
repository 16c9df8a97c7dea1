//! Moves the costly and the volatile parts of a select list above its sort.
//!
//! Under a LIMIT they then run only for the rows returned, and `nextval` numbers the rows in their sorted order.

use types::Result;

use super::Optimizer;
use super::column_set::ColumnSet;
use super::conditions::has_subplan;
use super::reshape::{each_node, take_plan};
use crate::plan::{Node, Plan};

pub(super) fn run(optimizer: &mut Optimizer<'_>, mut plan: Plan) -> Result<Plan> {
    each_node(&mut plan, &mut |plan| {
        postpone(optimizer, plan, false);
        if let Node::Limit { input, count: Some(_), .. } = &mut plan.node {
            postpone(optimizer, input, true);
        }
        Ok(())
    })?;
    Ok(plan)
}

fn postpone(optimizer: &Optimizer<'_>, plan: &mut Plan, limited: bool) {
    let Node::Sort { input, keys, .. } = &mut plan.node else { return };
    let Node::Project { columns, .. } = &mut input.node else { return };
    let keys: ColumnSet = keys.iter().map(|key| key.column).collect();
    let late = columns.extract_if(.., |(id, expr)| {
        !keys.contains(*id) && (optimizer.is_volatile(expr) || limited && has_subplan(expr))
    });
    let late: Vec<_> = late.collect();
    if !late.is_empty() {
        input.output = input.node.available();
        let sort = take_plan(plan);
        *plan = Plan::new(sort.node).project(late).with_output(sort.output);
    }
}
