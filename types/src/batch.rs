//! Rows, held by column.

use std::ops::Range;
use std::sync::Arc;

use crate::{Value, Vector};

/// The usual most rows in a batch: a few columns of them stay in the processor's cache.
pub const BATCH_ROWS: usize = 2048;

/// Shared, so that passing a column on costs nothing.
pub type Column = Arc<Vector>;

/// Every column holds exactly `len` values. There may be no columns.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub columns: Vec<Column>,
    pub len: usize,
}

impl Batch {
    pub fn new(columns: Vec<Column>, len: usize) -> Self {
        debug_assert!(columns.iter().all(|column| column.len() == len));
        Self { columns, len }
    }

    pub fn from_vectors(vectors: impl IntoIterator<Item = Vector>, len: usize) -> Self {
        Self::new(vectors.into_iter().map(Arc::new).collect(), len)
    }

    /// One row of no columns: the input of a constant expression.
    pub fn unit() -> Self {
        Self::new(Vec::new(), 1)
    }

    pub fn row(&self, row: usize) -> Vec<Value> {
        self.columns.iter().map(|column| column.value(row)).collect()
    }

    #[must_use]
    pub fn gather(&self, rows: &[u32]) -> Self {
        Self::from_vectors(self.columns.iter().map(|column| column.gather(rows)), rows.len())
    }

    #[must_use]
    pub fn slice(&self, rows: Range<usize>) -> Self {
        if rows.len() == self.len {
            return self.clone();
        }
        Self::from_vectors(self.columns.iter().map(|column| column.slice(rows.clone())), rows.len())
    }

    /// The columns at these positions.
    #[must_use]
    pub fn project(&self, positions: &[usize]) -> Self {
        Self::new(positions.iter().map(|&position| self.columns[position].clone()).collect(), self.len)
    }

    pub fn memory(&self) -> usize {
        self.columns.iter().map(|column| column.memory()).sum()
    }
}
