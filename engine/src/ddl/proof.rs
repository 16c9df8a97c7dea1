//! What a table's constraints prove about its rows, which then need not be read.

use catalog::{ConstraintKind, Table};
use expr::{ColumnId, Expr, Op};

pub(super) fn has_value(table: &Table, position: usize) -> Expr {
    Expr::predicate(Op::IsNull, vec![Expr::column(ColumnId(position as u32), table.columns[position].ty)]).negated()
}

/// Whether `goal` is true of every row.
pub(super) fn proves(table: &Table, goal: &Expr) -> bool {
    let valid = table.constraints.iter().filter(|constraint| constraint.validated && constraint.enforced);
    let checks: Vec<_> = valid
        .filter_map(|it| if let ConstraintKind::Check(condition) = &it.kind { Some(condition.clone()) } else { None })
        .flat_map(Expr::into_conjuncts)
        .collect();
    let is_filled = |position: usize| {
        table
            .columns
            .get(position)
            .is_some_and(|column| column.not_null || checks.contains(&has_value(table, position)))
    };
    // A check also passes where it is NULL, so it counts only if it cannot be.
    let is_never_null = |check: &&Expr| {
        check.nodes().all(|node| match &node.op {
            Op::Column(id) => is_filled(id.0 as usize),
            Op::Const(value) => !value.is_null() && node.ty.element().is_none(),
            op => matches!(op, Op::Compare(_) | Op::Relabel(_) | Op::And | Op::Or | Op::Quantified { .. } | Op::Array),
        })
    };
    let filled = (0..table.columns.len()).filter(|&at| is_filled(at)).map(|at| has_value(table, at));
    let facts: Vec<_> = checks.iter().filter(is_never_null).cloned().chain(filled).collect();
    planner::optimize::implies(&facts, goal)
}
