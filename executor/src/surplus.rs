//! Rows that were received and are not yet used.

use types::{Batch, Value};

#[derive(Default)]
pub(crate) struct Surplus {
    batch: Batch,
    used: usize,
}

impl Surplus {
    pub fn len(&self) -> usize {
        self.batch.len - self.used
    }

    pub fn is_empty(&self) -> bool {
        self.used == self.batch.len
    }

    pub fn put(&mut self, batch: Batch) {
        *self = Self { batch, used: 0 };
    }

    pub fn take_row(&mut self) -> Option<Vec<Value>> {
        let row = (!self.is_empty()).then(|| self.batch.row(self.used))?;
        self.used += 1;
        Some(row)
    }

    pub fn take(&mut self, most: usize) -> Option<Batch> {
        let (start, end) = (self.used, self.batch.len.min(self.used.saturating_add(most.max(1))));
        if start == end {
            return None;
        }
        if end - start == self.batch.len {
            return Some(std::mem::take(&mut self.batch));
        }
        self.used = end;
        Some(self.batch.slice(start..end))
    }
}
