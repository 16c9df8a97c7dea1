//! Small steps for taking plans apart and putting them together.

use std::mem::replace;

use expr::{ColumnId, Expr};
use types::{Result, Type};

use crate::plan::{Estimate, Join, JoinKind, JoinMethod, Node, Plan};

/// Leaves a stand-in that costs no allocation.
pub(super) fn take_plan(plan: &mut Plan) -> Plan {
    replace(plan, empty(Vec::new()))
}

pub(super) fn take_expr(expr: &mut Expr) -> Expr {
    replace(expr, Expr::boolean(false))
}

/// A relation with no rows.
pub(super) fn empty(columns: Vec<ColumnId>) -> Plan {
    Plan { output: columns.clone(), node: Node::Values { columns, rows: Vec::new() }, estimate: Estimate::default() }
}

/// Whether the node reads the input at this place by the positions of its columns.
pub(super) fn is_positional(node: &Node, input: usize) -> bool {
    match node {
        Node::Append { .. } | Node::SetOp { .. } | Node::RecursiveUnion { .. } => true,
        Node::With { .. } => input == 0,
        _ => false,
    }
}

/// Rewrites each input, and puts out every column that is then available.
pub(super) fn map_inputs(mut plan: Plan, mut rewrite: impl FnMut(Plan) -> Result<Plan>) -> Result<Plan> {
    runtime::check_stack()?;
    let positional = [is_positional(&plan.node, 0), is_positional(&plan.node, 1)];
    for (at, input) in plan.node.inputs_mut().into_iter().enumerate() {
        let output = positional[at.min(1)].then(|| input.output.clone());
        *input = rewrite(take_plan(input))?;
        if let Some(output) = output {
            input.output = output;
        }
    }
    Ok(Plan::new(plan.node))
}

/// Changes each node in place, inputs first.
pub(super) fn each_node(plan: &mut Plan, change: &mut impl FnMut(&mut Plan) -> Result<()>) -> Result<()> {
    runtime::check_stack()?;
    plan.node.inputs_mut().into_iter().try_for_each(|input| each_node(input, change))?;
    change(plan)
}

/// A join whose method is yet to be chosen.
pub(super) fn join(kind: JoinKind, left: Plan, right: Plan, conditions: Vec<Expr>) -> Plan {
    let join = Join { kind, method: JoinMethod::NestedLoop, left, right, keys: Vec::new(), conditions };
    Plan::new(Node::Join(Box::new(join)))
}

pub(super) fn first_row(input: Plan) -> Plan {
    let count = Some(Expr::constant(1i64, Type::INT8));
    Plan::new(Node::Limit { input: Box::new(input), count, offset: None, ties: Vec::new() })
}

/// Replaces each column that has a definition in the list.
pub(super) fn inline(expr: &mut Expr, definitions: &[(ColumnId, Expr)]) {
    if !definitions.is_empty() {
        expr.substitute(&|id| definitions.iter().find(|(column, _)| *column == id).map(|(_, expr)| expr.clone()));
    }
}

pub(super) fn inlined(expr: &Expr, definitions: &[(ColumnId, Expr)]) -> Expr {
    let mut expr = expr.clone();
    inline(&mut expr, definitions);
    expr
}
