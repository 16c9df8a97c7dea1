//! Rows collected into one batch.

use std::ops::Range;

use types::{Batch, Vector};

/// Takes its columns' forms from the first rows that it gets.
#[derive(Default)]
pub(crate) struct RowBuffer {
    columns: Vec<Vector>,
    len: usize,
    capacity: usize,
}

impl RowBuffer {
    pub fn with_capacity(rows: usize) -> Self {
        Self { capacity: rows, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn columns(&self) -> &[Vector] {
        &self.columns
    }

    pub fn append(&mut self, batch: &Batch) {
        self.append_range(batch, 0..batch.len);
    }

    pub fn append_range(&mut self, batch: &Batch, rows: Range<usize>) {
        self.extend(batch, rows.len(), |column, source| column.append_range(source, rows.clone()));
    }

    pub fn append_rows(&mut self, batch: &Batch, rows: &[u32]) {
        self.extend(batch, rows.len(), |column, source| column.append_rows(source, rows));
    }

    fn extend(&mut self, batch: &Batch, count: usize, append: impl Fn(&mut Vector, &Vector)) {
        if count == 0 {
            return;
        }
        if self.columns.is_empty() {
            self.columns = batch.columns.iter().map(|it| Vector::with_capacity(it.physical(), self.capacity)).collect();
        }
        self.columns.iter_mut().zip(&batch.columns).for_each(|(column, source)| append(column, source));
        self.len += count;
    }

    pub fn memory(&self) -> usize {
        self.columns.iter().map(Vector::memory).sum()
    }

    pub fn take(&mut self) -> Batch {
        let Self { columns, len, .. } = std::mem::take(self);
        Batch::from_vectors(columns, len)
    }
}
