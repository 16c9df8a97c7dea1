//! Reading one table.

use std::sync::Arc;

use catalog::{Family, Index, Member, Table};
use expr::{ColumnId, Expr};

#[derive(Clone, Debug)]
pub struct Scan {
    pub table: Arc<Table>,
    /// Present if the table's descendants are read too. The optimizer makes that an Append of plain scans.
    pub family: Option<Arc<Family>>,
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
    /// Rows come in the table's order.
    Bitmap(BitmapAccess),
    /// Rows come in the order of a distance.
    Nearest(Nearest),
}

#[derive(Clone, Debug)]
pub struct Nearest {
    pub index: Arc<Index>,
    /// An operator that the key's class can measure.
    pub distance: IndexCondition,
}

#[derive(Clone, Debug)]
pub struct BitmapAccess {
    pub source: Bitmap,
    /// The conditions that the indexes stand for. They are tested only if the set of rows turns out to be too large.
    pub recheck: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Bitmap {
    pub node: BitmapNode,
    pub estimate: super::Estimate,
}

#[derive(Clone, Debug)]
pub enum BitmapNode {
    Index(IndexAccess),
    And(Vec<Bitmap>),
    Or(Vec<Bitmap>),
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
    /// The index has every column that the scan reads, so it need not visit a page whose rows everybody sees.
    pub index_only: bool,
    /// Any number for any column. They are exact and are not tested again, but for row bounds and hash indexes.
    pub conditions: Vec<IndexCondition>,
}

#[derive(Clone, Debug)]
pub struct IndexCondition {
    /// Among the index's key columns.
    pub position: usize,
    /// `key op value`, `key = ANY (array)`, `key IS NULL` or its negation. The key is on the left, perhaps under casts
    /// that [`super::key_operand`] sees through, and the value uses no column of this scan. Or a row bound:
    /// `ROW(key, next key, …) >= ROW(values)` or `<=`, which only narrows the search. Or, for a key with a search class, one of
    /// its operators.
    pub condition: Expr,
    /// The key is such an operator's right operand.
    pub commuted: bool,
}

impl IndexCondition {
    pub fn new(position: usize, condition: Expr) -> Self {
        Self { position, condition, commuted: false }
    }

    /// Of a built-in operator, alone or with ANY.
    pub fn symbol(&self) -> Option<&'static str> {
        use expr::{Op, Test};
        match self.condition.op {
            Op::Compare(op) | Op::Quantified { test: Test::Compare(op), all: false } => Some(op.symbol()),
            Op::Call(function, _) | Op::Quantified { test: Test::Call(function), all: false } => function.symbol,
            _ => None,
        }
    }

    /// Whether it leaves its column one value, or a list of them.
    pub fn sets_value(&self) -> bool {
        use expr::Op;
        matches!(self.condition.op, Op::Compare(types::CompareOp::Eq) | Op::Quantified { .. } | Op::IsNull)
    }

    pub fn is_row_bound(&self, index: &Index) -> bool {
        self.condition
            .args
            .first()
            .is_some_and(|left| left.op == expr::Op::Row && left.ty != index.keys[self.position].expr.ty)
    }
}

impl Attribute {
    /// An attribute of a family's first table, as one of a member.
    #[must_use]
    pub fn in_member(self, member: &Member) -> Self {
        if let Self::User(position) = self { Self::User(member.columns.position(position)) } else { self }
    }
}

impl Scan {
    pub fn attribute(&self, id: ColumnId) -> Option<Attribute> {
        self.columns.iter().find(|(column, _)| *column == id).map(|(_, attribute)| *attribute)
    }
}
