//! Reading one table.

use std::sync::Arc;

use catalog::{Index, Table};
use expr::{ColumnId, Expr};

#[derive(Clone, Debug)]
pub struct Scan {
    pub table: Arc<Table>,
    pub alias: String,
    /// What the ids mean. Only those that `output` and `filter` use are read out of the table.
    pub columns: Vec<(ColumnId, Attribute)>,
    pub access: Access,
    /// Conditions that the table AM tests, and nobody again. Each has a [`super::KeyShape`].
    pub pushed: Vec<Expr>,
    /// Conditions tested afterwards, in order.
    pub filter: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// A position among the table's columns, dropped ones included.
    User(usize),
    Ctid,
    Xmin,
    Xmax,
    TableOid,
}

#[derive(Clone, Debug)]
pub enum Access {
    Sequential,
    Sample(Sample),
    /// Rows come in the index's order.
    Index(IndexAccess),
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub method: SampleMethod,
    /// Both are `float8`.
    pub percent: Expr,
    pub seed: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleMethod {
    System,
    Bernoulli,
}

#[derive(Clone, Debug)]
pub struct IndexAccess {
    pub index: Arc<Index>,
    pub backward: bool,
    /// The scan reads no column and tests nothing more, so it need not visit a page whose rows everybody sees.
    pub index_only: bool,
    /// They are exact, and are not tested again. Each of the index's first columns has one condition of equality,
    /// `= ANY` or `IS NULL`. The column after those may have any number of inequalities and `IS NOT NULL`.
    pub conditions: Vec<IndexCondition>,
}

#[derive(Clone, Debug)]
pub struct IndexCondition {
    /// Among the index's key columns.
    pub position: usize,
    /// `key op value`, `key = ANY (array)`, `key IS NULL` or its negation. The key is on the left, perhaps under casts
    /// that [`super::key_operand`] sees through, and the value uses no column of this scan.
    pub condition: Expr,
}

impl Scan {
    pub fn attribute(&self, id: ColumnId) -> Option<Attribute> {
        self.columns.iter().find(|(column, _)| *column == id).map(|(_, attribute)| *attribute)
    }
}
