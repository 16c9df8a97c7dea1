//! What each kind of node holds: its inputs, its expressions and its columns.

use expr::{ColumnId, Expr};
use smallvec::{SmallVec, smallvec};

use super::{Access, Action, BitmapNode, ConflictAction, FrameBound, JoinKind, MergeAction, Node, Plan};

/// Writes a method once for shared and once for mutable references.
macro_rules! accessors {
    ($inputs:ident, $expressions:ident $(, $mut:tt)?) => {
        pub fn $inputs(&$($mut)? self) -> SmallVec<[&$($mut)? Plan; 2]> {
            match self {
                Self::Scan(_) | Self::Values { .. } | Self::CteScan { .. } => SmallVec::new(),
                Self::Filter { input, .. }
                | Self::Project { input, .. }
                | Self::Sort { input, .. }
                | Self::Unique { input, .. }
                | Self::Limit { input, .. } => smallvec![&$($mut)? **input],
                Self::ExpandSets(node) => smallvec![&$($mut)? node.input],
                Self::Aggregate(node) => smallvec![&$($mut)? node.input],
                Self::Window(node) => smallvec![&$($mut)? node.input],
                Self::LockRows(node) => smallvec![&$($mut)? node.input],
                Self::Modify(node) => smallvec![&$($mut)? node.input],
                Self::Join(join) => smallvec![&$($mut)? join.left, &$($mut)? join.right],
                Self::Append { inputs, .. } => inputs.into_iter().collect(),
                Self::SetOp { left: first, right: second, .. }
                | Self::With { definition: first, input: second, .. }
                | Self::RecursiveUnion { seed: first, step: second, .. } => {
                    smallvec![&$($mut)? **first, &$($mut)? **second]
                }
            }
        }

        /// The node's own, not its inputs'.
        pub fn $expressions(&$($mut)? self) -> Vec<&$($mut)? Expr> {
            let mut all = Vec::new();
            match self {
                Self::Scan(scan) => {
                    match &$($mut)? scan.access {
                        Access::Sequential => {}
                        Access::Sample(sample) => {
                            all.push(&$($mut)? sample.percent);
                            all.extend(&$($mut)? sample.seed);
                        }
                        Access::Index(access) => {
                            all.extend((&$($mut)? access.conditions).into_iter().map(|each| &$($mut)? each.condition));
                        }
                        Access::Nearest(nearest) => all.push(&$($mut)? nearest.distance.condition),
                        Access::Bitmap(access) => {
                            let mut pending = vec![&$($mut)? access.source];
                            while let Some(bitmap) = pending.pop() {
                                match &$($mut)? bitmap.node {
                                    BitmapNode::And(parts) | BitmapNode::Or(parts) => pending.extend(parts),
                                    BitmapNode::Index(access) => all.extend(
                                        (&$($mut)? access.conditions).into_iter().map(|each| &$($mut)? each.condition),
                                    ),
                                }
                            }
                            all.extend(&$($mut)? access.recheck);
                        }
                    }
                    all.extend(&$($mut)? scan.pushed);
                    all.extend(&$($mut)? scan.filter);
                }
                Self::Values { rows, .. } => all.extend(rows.into_iter().flatten()),
                Self::Filter { conditions, .. } => all.extend(conditions),
                Self::Project { columns, .. } => all.extend(columns.into_iter().map(|(_, expr)| expr)),
                Self::ExpandSets(node) => {
                    all.extend((&$($mut)? node.calls).into_iter().flat_map(|call| &$($mut)? call.args));
                }
                Self::Join(join) => {
                    for key in &$($mut)? join.keys {
                        all.extend([&$($mut)? key.left, &$($mut)? key.right]);
                    }
                    all.extend(&$($mut)? join.conditions);
                }
                Self::Aggregate(node) => {
                    all.extend((&$($mut)? node.keys).into_iter().map(|(_, expr)| expr));
                    for call in &$($mut)? node.calls {
                        all.extend(&$($mut)? call.args);
                        all.extend((&$($mut)? call.order).into_iter().map(|(expr, _)| expr));
                        all.extend(&$($mut)? call.filter);
                    }
                }
                Self::Window(node) => {
                    for call in &$($mut)? node.calls {
                        all.extend(&$($mut)? call.args);
                        all.extend(&$($mut)? call.filter);
                        for bound in [&$($mut)? call.frame.start, &$($mut)? call.frame.end] {
                            if let FrameBound::Preceding(offset) | FrameBound::Following(offset) = bound {
                                all.push(&$($mut)? offset.distance);
                                if let Some((key, moved)) = &$($mut)? offset.range {
                                    all.extend([key, moved]);
                                }
                            }
                        }
                    }
                }
                Self::Sort { limit, .. } => all.extend(limit),
                Self::Limit { count, offset, .. } => all.extend(count.into_iter().chain(offset)),
                Self::LockRows(node) => {
                    all.extend((&$($mut)? node.tables).into_iter().flat_map(|table| &$($mut)? table.target.recheck));
                }
                Self::Modify(node) => {
                    all.extend(&$($mut)? node.target.recheck);
                    if let Some(guard) = &$($mut)? node.guard {
                        all.extend([&$($mut)? guard.inserted, &$($mut)? guard.updated]);
                    }
                    let mut assigned = Vec::new();
                    match &$($mut)? node.action {
                        Action::Insert { values, on_conflict } => {
                            all.extend(values);
                            if let Some(on_conflict) = on_conflict
                                && let ConflictAction::Update { assignments, condition, .. } = &$($mut)? on_conflict.action
                            {
                                assigned.extend(assignments);
                                all.extend(condition);
                            }
                        }
                        Action::Update(assignments) => assigned.extend(assignments),
                        Action::Delete => {}
                        Action::Merge { clauses, .. } => {
                            for clause in clauses {
                                all.extend(&$($mut)? clause.condition);
                                match &$($mut)? clause.action {
                                    MergeAction::Insert(values) => all.extend(values),
                                    MergeAction::Update(assignments) => assigned.extend(assignments),
                                    MergeAction::Delete | MergeAction::Nothing => {}
                                }
                            }
                        }
                    }
                    all.extend(assigned.into_iter().map(|assignment| &$($mut)? assignment.value));
                }
                Self::Append { pruning, .. } => {
                    all.extend(pruning.into_iter().flat_map(|pruning| &$($mut)? pruning.values));
                }
                Self::Unique { .. }
                | Self::SetOp { .. }
                | Self::With { .. }
                | Self::CteScan { .. }
                | Self::RecursiveUnion { .. } => {}
            }
            all
        }
    };
}

impl Node {
    accessors!(inputs, expressions);
    accessors!(inputs_mut, expressions_mut, mut);
}

impl Node {
    /// The columns that the node can put out.
    pub fn available(&self) -> Vec<ColumnId> {
        let with = |input: &Plan, added: &mut dyn Iterator<Item = ColumnId>| -> Vec<ColumnId> {
            input.output.iter().copied().chain(added).collect()
        };
        match self {
            Self::Scan(scan) => scan.columns.iter().map(|(id, _)| *id).collect(),
            Self::Values { columns, .. }
            | Self::Append { columns, .. }
            | Self::SetOp { columns, .. }
            | Self::CteScan { columns, .. }
            | Self::RecursiveUnion { columns, .. } => columns.clone(),
            Self::Filter { input, .. }
            | Self::Sort { input, .. }
            | Self::Unique { input, .. }
            | Self::Limit { input, .. }
            | Self::With { input, .. } => input.output.clone(),
            Self::LockRows(node) => node.input.output.clone(),
            Self::Project { input, columns } => with(input, &mut columns.iter().map(|(id, _)| *id)),
            Self::ExpandSets(node) => {
                let produced = node.calls.iter().flat_map(|call| call.columns.iter().copied());
                with(&node.input, &mut produced.chain(node.ordinality))
            }
            Self::Window(node) => with(&node.input, &mut node.calls.iter().map(|call| call.column)),
            Self::Join(join) => {
                let left = join.left.output.iter().filter(|_| join.kind.returns_left());
                let right = join.right.output.iter().filter(|_| join.kind.returns_right());
                let mark = if let JoinKind::Mark(column) = join.kind { Some(column) } else { None };
                left.chain(right).copied().chain(mark).collect()
            }
            Self::Aggregate(node) => {
                let keys = node.keys.iter().map(|(id, _)| *id).chain(node.sets.as_ref().map(|sets| sets.number));
                keys.chain(node.calls.iter().map(|call| call.column)).collect()
            }
            Self::Modify(node) => {
                let mut columns = with(&node.input, &mut node.new.iter().map(|(id, _)| *id));
                match node.action {
                    Action::Insert { .. } => columns.extend(node.target.old.iter().map(|(id, _)| *id)),
                    Action::Merge { action_name, .. } => columns.push(action_name),
                    Action::Update(_) | Action::Delete => {}
                }
                columns
            }
        }
    }
}

impl Plan {
    /// This node and all below it, parents first. It does not enter subqueries.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let plan = pending.pop()?;
            pending.extend(plan.node.inputs().into_iter().rev());
            Some(plan)
        })
    }

    /// The expressions of all [`Self::nodes`].
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.nodes().flat_map(|plan| plan.node.expressions())
    }
}
