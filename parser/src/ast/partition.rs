//! Partitioning and inheritance.

use super::{Expr, IndexElement, QualifiedName};

/// The clauses of `CREATE TABLE` that give a table parents or partitions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lineage {
    /// From `INHERITS`, or the one table of `PARTITION OF`.
    pub parents: Vec<QualifiedName>,
    pub bound: Option<PartitionBound>,
    pub partition_by: Option<PartitionBy>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionBy {
    pub strategy: PartitionStrategy,
    pub parts: Vec<IndexElement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartitionStrategy {
    Range,
    List,
    Hash,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionBound {
    pub kind: PartitionBoundKind,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PartitionBoundKind {
    Default,
    List(Vec<Expr>),
    /// `MINVALUE` and `MAXVALUE` arrive as columns.
    Range {
        from: Vec<Expr>,
        to: Vec<Expr>,
    },
    Hash {
        modulus: i32,
        remainder: i32,
    },
}

/// The actions of `ALTER` that change a relation's parents or partitions.
#[derive(Clone, Debug, PartialEq)]
pub enum LineageChange {
    Inherit(QualifiedName),
    NoInherit(QualifiedName),
    /// An index has no bound.
    Attach {
        partition: QualifiedName,
        bound: Option<PartitionBound>,
    },
    Detach {
        partition: QualifiedName,
        concurrently: bool,
        finalize: bool,
    },
}
