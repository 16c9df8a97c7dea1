//! Rows that a set-returning function has already made.

use types::{Batch, Result};

use crate::RowSource;

pub struct Table {
    rows: Batch,
    next: usize,
}

impl Table {
    pub fn boxed(rows: Batch) -> Box<dyn RowSource> {
        Box::new(Self { rows, next: 0 })
    }
}

impl RowSource for Table {
    fn again(&self) -> Option<Box<dyn RowSource>> {
        Some(Self::boxed(self.rows.clone()))
    }

    fn next(&mut self, wanted: usize) -> Result<Option<Batch>> {
        let rows = self.next..self.rows.len.min(self.next.saturating_add(wanted));
        self.next = rows.end;
        Ok((!rows.is_empty()).then(|| self.rows.slice(rows)))
    }

    fn remaining(&self) -> Option<u64> {
        Some((self.rows.len - self.next) as u64)
    }
}
