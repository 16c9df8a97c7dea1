//! Cutting rows into sorted runs, within a memory budget.

use std::collections::VecDeque;
use std::sync::Arc;

use types::order::SortKeys;
use types::{BATCH_ROWS, Batch, Result};

use super::Ordering;
use crate::Budget;
use crate::rows::RowBuffer;
use crate::spool::{Keeper, Stored};

/// A run this long is sorted within the processor's cache, and between two looks for a cancel.
const RUN_ROWS: usize = 1 << 17;
/// A merge holds one block of each run, so blocks are small beside their run, but worth a read.
const BLOCKS_IN_RUN: usize = 64;
const LEAST_BLOCK_BYTES: usize = 32 << 10;

/// Sorted rows.
pub(super) struct Block {
    pub rows: Stored,
    pub first_key: Box<[u8]>,
    pub last_key: Box<[u8]>,
}

pub(super) type Run = VecDeque<Block>;

/// Makes the runs of a [`super::Merger`]. Equal keys keep their order.
pub(crate) struct Sorter {
    pub(super) ordering: Arc<Ordering>,
    rows: RowBuffer,
    keys: SortKeys,
    /// For the rows that are not yet in a run.
    budget: Budget,
    pub(super) keeper: Keeper,
    pub(super) runs: Vec<Run>,
    pub(super) block_rows: usize,
}

impl Sorter {
    pub fn new(ordering: Arc<Ordering>, memory: usize) -> Self {
        Self {
            ordering,
            rows: RowBuffer::default(),
            keys: SortKeys::default(),
            budget: Budget::new(memory / 2),
            keeper: Keeper::new(Budget::new(memory / 2)),
            runs: Vec::new(),
            block_rows: BATCH_ROWS,
        }
    }

    pub fn push(&mut self, batch: &Batch) -> Result<()> {
        if batch.len == 0 {
            return Ok(());
        }
        self.rows.append(batch);
        self.ordering.write_keys(batch, &mut self.keys);
        let memory = self.rows.memory() + self.keys.memory();
        if self.rows.len() >= RUN_ROWS || !self.budget.allows(memory) {
            let blocks = (memory / LEAST_BLOCK_BYTES).clamp(1, BLOCKS_IN_RUN);
            self.block_rows = self.rows.len().div_ceil(blocks).min(BATCH_ROWS);
            self.end_run()?;
        }
        Ok(())
    }

    /// Sorts what is left. Workers call it before they hand over, so that this too is done in parallel.
    pub fn end_run(&mut self) -> Result<()> {
        if self.keys.is_empty() {
            return Ok(());
        }
        // A later run will be about as long, so its columns need not grow by copying.
        let next = RowBuffer::with_capacity(self.rows.len());
        let rows = std::mem::replace(&mut self.rows, next).take();
        let mut run = Run::new();
        for chunk in self.keys.sorted_rows().chunks(self.block_rows) {
            runtime::check_interrupt()?;
            let [first_key, last_key] = [0, chunk.len() - 1].map(|at| self.keys.get(chunk[at] as usize).into());
            run.push_back(Block { rows: self.keeper.keep(rows.gather(chunk))?, first_key, last_key });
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
