//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use super::{Expr, FromItem, Identifier, IndexElement, Indirection, Query, SelectItem, TableRef, With};

#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    pub with: Option<With>,
    pub table: TableRef,
    pub columns: Vec<ColumnTarget>,
    pub overriding: Option<Overriding>,
    /// `None` for `DEFAULT VALUES`.
    pub source: Option<Query>,
    pub on_conflict: Option<Box<OnConflict>>,
    pub returning: Option<Returning>,
}

/// A column that is assigned to, or a part of one: `a`, `a[1]`, `a.f`.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnTarget {
    pub name: String,
    pub path: Vec<Indirection>,
    pub at: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overriding {
    SystemValue,
    UserValue,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OnConflict {
    pub target: Option<ConflictTarget>,
    pub action: ConflictAction,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConflictTarget {
    Index { elements: Vec<IndexElement>, predicate: Option<Expr>, at: usize },
    Constraint(Identifier),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConflictAction {
    Nothing,
    Update { assignments: Vec<Assignment>, filter: Option<Expr> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Assignment {
    Single {
        target: ColumnTarget,
        value: Expr,
    },
    /// `(a, b) = …`, where only a row or a subquery makes sense.
    Multiple {
        targets: Vec<ColumnTarget>,
        source: Expr,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Returning {
    /// From `WITH (OLD AS …)`.
    pub old_alias: Option<Identifier>,
    pub new_alias: Option<Identifier>,
    pub items: Vec<SelectItem>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RowFilter {
    Where(Expr),
    CurrentOf(Identifier),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub with: Option<With>,
    pub table: TableRef,
    pub assignments: Vec<Assignment>,
    pub from: Vec<FromItem>,
    pub filter: Option<RowFilter>,
    pub returning: Option<Returning>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delete {
    pub with: Option<With>,
    pub table: TableRef,
    pub using: Vec<FromItem>,
    pub filter: Option<RowFilter>,
    pub returning: Option<Returning>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Merge {
    pub with: Option<With>,
    pub table: TableRef,
    pub source: FromItem,
    pub on: Expr,
    pub clauses: Vec<MergeClause>,
    pub returning: Option<Returning>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MergeClause {
    pub when: MergeMatch,
    pub condition: Option<Expr>,
    pub action: MergeAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeMatch {
    Matched,
    NotMatchedBySource,
    NotMatchedByTarget,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MergeAction {
    Nothing,
    Update(Vec<Assignment>),
    Delete,
    /// `values` is `None` for `DEFAULT VALUES`.
    Insert {
        columns: Vec<ColumnTarget>,
        overriding: Option<Overriding>,
        values: Option<Vec<Expr>>,
    },
}
