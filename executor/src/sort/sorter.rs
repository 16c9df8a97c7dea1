//! Sorting rows by byte keys, within a memory budget.

use std::collections::VecDeque;

use types::order::SortKeys;
use types::{BATCH_ROWS, Batch, Result, Strings};

use crate::Budget;
use crate::rows::RowBuffer;
use crate::spool::{Keeper, Stored};

/// A run this long is sorted within the processor's cache, and between two looks for a cancel.
const RUN_ROWS: usize = 1 << 17;

/// Sorted batches. Their last column is the key.
pub(super) type Run = VecDeque<Stored>;

/// Cuts its input into sorted runs, for a [`super::Merger`]. Equal keys keep their order.
pub(crate) struct Sorter {
    rows: RowBuffer,
    keys: SortKeys,
    /// For the rows that are not yet in a run.
    budget: Budget,
    pub(super) keeper: Keeper,
    pub(super) runs: Vec<Run>,
}

impl Sorter {
    pub fn new(memory: usize) -> Self {
        Self {
            rows: RowBuffer::default(),
            keys: SortKeys::default(),
            budget: Budget::new(memory / 2),
            keeper: Keeper::new(Budget::new(memory / 2)),
            runs: Vec::new(),
        }
    }

    /// `write_keys` adds one key for each row of the batch.
    pub fn push(&mut self, batch: &Batch, write_keys: impl FnOnce(&mut SortKeys)) -> Result<()> {
        if batch.len == 0 {
            return Ok(());
        }
        self.rows.append(batch);
        write_keys(&mut self.keys);
        if self.rows.len() >= RUN_ROWS || !self.budget.allows(self.rows.memory() + self.keys.memory()) {
            self.end_run()?;
        }
        Ok(())
    }

    /// Sorts what is left. Workers call it before they hand over, so that this too is done in parallel.
    pub fn end_run(&mut self) -> Result<()> {
        if self.keys.is_empty() {
            return Ok(());
        }
        let rows = self.rows.take();
        let mut run = Run::new();
        for chunk in self.keys.sorted_rows().chunks(BATCH_ROWS) {
            runtime::check_interrupt()?;
            let mut batch = rows.gather(chunk);
            let keys: Strings = chunk.iter().map(|&row| self.keys.get(row as usize)).collect();
            batch.columns.push(types::Vector::from(keys).into());
            run.push_back(self.keeper.keep(batch)?);
        }
        self.runs.push(run);
        self.keys.clear();
        Ok(())
    }

    pub fn memory(&self) -> usize {
        self.keeper.memory()
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.keeper.spilled_bytes()
    }
}
