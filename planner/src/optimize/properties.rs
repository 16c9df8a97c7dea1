//! What is certain of a plan's rows.

use catalog::Index;
use expr::{ColumnId, Expr, Op};
use types::CompareOp;

use super::column_set::ColumnSet;
use super::conditions::{as_bound, key_column, rejects_nulls};
use crate::plan::{Attribute, JoinKind, Node, Plan, Scan};

/// The id under which the scan reads the table's column at this position.
pub(super) fn scan_column(scan: &Scan, position: usize) -> Option<ColumnId> {
    scan.columns.iter().find(|(_, attribute)| *attribute == Attribute::User(position)).map(|(id, _)| *id)
}

pub(super) fn scan_columns(scan: &Scan) -> ColumnSet {
    scan.columns.iter().map(|(id, _)| *id).collect()
}

pub(super) fn is_declared_not_null(scan: &Scan, id: ColumnId) -> bool {
    let Some(Attribute::User(position)) = scan.attribute(id) else { return false };
    scan.table.columns[position].not_null && scan.family.as_ref().is_none_or(|family| family.forbids_null(position))
}

/// The sets of columns whose values, unless one is NULL, no two rows share.
pub(super) fn unique_keys(scan: &Scan) -> impl Iterator<Item = Vec<ColumnId>> {
    let has_heirs = scan.family.is_some() && !scan.table.is_partitioned();
    let columns = |index: &Index| index.keys.iter().map(|key| scan_column(scan, key.column()?)).collect();
    scan.table
        .indexes
        .iter()
        .filter(move |index| index.is_always_unique() && index.predicate.is_none() && !has_heirs)
        .filter_map(move |index| columns(index))
}

/// The columns among `local` that conditions set equal to something from outside them.
pub(super) fn pinned_columns<'a>(conditions: &'a [Expr], local: &'a ColumnSet) -> impl Iterator<Item = ColumnId> {
    conditions.iter().filter_map(|condition| match as_bound(condition, local)? {
        (key, CompareOp::Eq, value)
            if value.volatility() < functions::Volatility::Volatile && !value.has_subquery() =>
        {
            key_column(key)
        }
        _ => None,
    })
}

/// Whether at most one row can pass these conditions, for any values of the columns that are not the plan's.
pub(super) fn matches_once(plan: &Plan, conditions: &[Expr]) -> bool {
    is_unique(plan, pinned_columns(conditions, &ColumnSet::of(&plan.output)).collect())
}

fn is_unique(mut plan: &Plan, mut given: ColumnSet) -> bool {
    loop {
        plan = match &plan.node {
            Node::Scan(scan) => {
                given.extend(pinned_columns(&scan.filter, &scan_columns(scan)));
                return unique_keys(scan).any(|key| key.iter().all(|&id| given.contains(id)));
            }
            Node::Aggregate(node) => return node.sets.is_none() && node.keys.iter().all(|(id, _)| given.contains(*id)),
            Node::Filter { input, conditions } => {
                given.extend(pinned_columns(conditions, &ColumnSet::of(&input.output)));
                input
            }
            Node::Project { input, columns } => {
                for (id, expr) in columns {
                    if given.contains(*id) {
                        given.extend(key_column(expr));
                    }
                }
                input
            }
            Node::Limit { count: Some(count), ties, .. }
                if ties.is_empty() && count.as_constant().and_then(types::Value::as_i64) == Some(1) =>
            {
                return true;
            }
            Node::Sort { input, .. } | Node::Limit { input, .. } | Node::Unique { input, .. } => input,
            Node::Join(join) if !join.kind.returns_right() => &join.left,
            _ => return false,
        }
    }
}

pub(super) fn is_never_null(plan: &Plan, expr: &Expr) -> bool {
    if let Op::Const(value) = &expr.op {
        return !value.is_null();
    }
    let Some(mut id) = key_column(expr) else { return false };
    let mut plan = plan;
    loop {
        let only = ColumnSet::of(&[id]);
        let rejected = |conditions: &[Expr]| conditions.iter().any(|condition| rejects_nulls(condition, &only));
        let (input, definitions) = match &plan.node {
            Node::Scan(scan) => return is_declared_not_null(scan, id),
            Node::Filter { conditions, .. } if rejected(conditions) => return true,
            Node::Filter { input, .. } | Node::Sort { input, .. } | Node::Limit { input, .. } => (&**input, &[][..]),
            Node::Project { input, columns } => (&**input, &columns[..]),
            Node::Aggregate(node) if node.sets.is_none() => (&node.input, &node.keys[..]),
            Node::Join(join) => match (join.kind, join.left.output.contains(&id)) {
                (JoinKind::Full, _) | (JoinKind::Right, true) => return false,
                (_, true) => (&join.left, &[][..]),
                (JoinKind::Inner | JoinKind::Right, false) => (&join.right, &[][..]),
                _ => return false,
            },
            _ => return false,
        };
        if let Some((_, expr)) = definitions.iter().find(|(column, _)| *column == id) {
            let Some(source) = key_column(expr) else { return false };
            id = source;
        }
        plan = input;
    }
}

/// Whether whoever reads the plan may rely on the order of its rows.
pub(super) fn is_ordered(mut plan: &Plan) -> bool {
    loop {
        plan = match &plan.node {
            Node::Sort { .. } => return true,
            Node::Aggregate(_) | Node::Join(_) | Node::Append { .. } | Node::SetOp { .. } => return false,
            node => match node.inputs().last() {
                Some(input) => input,
                None => return false,
            },
        }
    }
}
