//! Changing and locking rows.

use std::sync::Arc;

use catalog::{Family, Index, Table};
use expr::{ColumnId, Expr};

use super::{Attribute, Plan};

/// Returns one row for each row changed: the input's columns, and `new`. RETURNING is a projection above it.
#[derive(Clone, Debug)]
pub struct Modify {
    pub input: Plan,
    pub target: Target,
    pub action: Action,
    /// The row as written, which is NULL for a deleted one.
    pub new: Vec<(ColumnId, Attribute)>,
    pub guard: Option<Box<Guard>>,
}

/// What policies ask of each new row. It comes before the constraints, whose errors could tell of hidden rows.
#[derive(Clone, Debug)]
pub struct Guard {
    /// One id for each column of the table.
    pub row: Vec<ColumnId>,
    /// Each is true, or else it fails.
    pub inserted: Expr,
    pub updated: Expr,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub table: Arc<Table>,
    /// Present if rows may be in the table's descendants. A row that is found then comes with its `tableoid`.
    pub family: Option<Arc<Family>>,
    pub alias: String,
    /// The row as found. For an UPDATE or a MERGE the input has its `ctid` and all its live columns, and for a DELETE
    /// or a lock its `ctid` and those that are used. For an INSERT the node itself supplies them: the row that
    /// conflicts, or NULLs.
    pub old: Vec<(ColumnId, Attribute)>,
    /// The whole WHERE clause and the join conditions, over the input's columns. When a row turns out to have a newer
    /// version, `old` is read from that and these are tested again.
    pub recheck: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// A value for each column of the table, defaults filled in and dropped columns NULL.
    Insert {
        values: Vec<Expr>,
        on_conflict: Option<OnConflict>,
    },
    Update(Vec<Assignment>),
    Delete,
    /// The input is the source joined to the target. `has_source` is NULL where the source has no row.
    Merge {
        clauses: Vec<MergeClause>,
        has_source: ColumnId,
        action_name: ColumnId,
    },
}

#[derive(Clone, Debug)]
pub struct Assignment {
    /// Among the table's columns.
    pub position: usize,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct OnConflict {
    /// Empty for any unique index.
    pub arbiters: Vec<Arc<Index>>,
    pub action: ConflictAction,
}

#[derive(Clone, Debug)]
pub enum ConflictAction {
    Nothing,
    /// The expressions use the target's `old` and `excluded`, which has one id for each column of the table.
    Update {
        excluded: Vec<ColumnId>,
        assignments: Vec<Assignment>,
        condition: Option<Expr>,
    },
}

#[derive(Clone, Debug)]
pub struct MergeClause {
    pub when: MergeWhen,
    pub condition: Option<Expr>,
    pub action: MergeAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeWhen {
    Matched,
    NotMatchedByTarget,
    NotMatchedBySource,
}

#[derive(Clone, Debug)]
pub enum MergeAction {
    Insert(Vec<Expr>),
    Update(Vec<Assignment>),
    Delete,
    Nothing,
}

/// FOR UPDATE and its kin. The select list is a projection above it, so that it sees the newest versions.
#[derive(Clone, Debug)]
pub struct LockRows {
    pub input: Plan,
    pub tables: Vec<LockedTable>,
}

#[derive(Clone, Debug)]
pub struct LockedTable {
    pub target: Target,
    pub strength: LockStrength,
    pub wait: LockWait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockStrength {
    KeyShare,
    Share,
    NoKeyUpdate,
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockWait {
    Wait,
    SkipLocked,
    NoWait,
}
