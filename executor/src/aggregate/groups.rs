//! The distinct keys that a grouping has met, numbered in the order that they came.

use std::ops::Range;

use types::{BATCH_ROWS, Batch, Type, Vector};

use crate::hash::{DenseTable, KeyLayout, KeyTable};
use crate::rows::RowBuffer;

pub(super) struct GroupKeys {
    /// The columns that `hashed` does not hold already.
    keys: RowBuffer,
    /// For each column, where among `hashed`'s strings it is.
    verbatim: Vec<Option<usize>>,
    /// Used instead of `hashed` for as long as the keys allow.
    dense: Option<DenseTable>,
    hashed: KeyTable,
}

impl GroupKeys {
    pub fn new(types: &[Type], layout: &KeyLayout) -> Self {
        let (dense, hashed) = (DenseTable::new(types), KeyTable::new(layout.width()));
        Self { keys: RowBuffer::default(), verbatim: layout.verbatim_strings().collect(), dense, hashed }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn memory(&self) -> usize {
        self.keys.memory() + self.hashed.memory() + self.dense.as_ref().map_or(0, DenseTable::memory)
    }

    /// For keys that were chosen by their hashes, and so lie far apart.
    pub fn expect_scattered(&mut self, count: usize) {
        self.dense = None;
        self.hashed.reserve(count);
    }

    /// Each row's group, made if need be.
    pub fn insert(&mut self, layout: &KeyLayout, keys: &Batch) -> Vec<u32> {
        if keys.len == 0 {
            return Vec::new();
        }
        let placed = self.dense.as_mut().and_then(|dense| dense.insert(&keys.columns[0]));
        let (groups, new_rows) = placed.unwrap_or_else(|| {
            if self.dense.take().is_some() {
                for known in batches(self.len()).map(|groups| self.get(groups)).collect::<Vec<_>>() {
                    self.hashed.insert(&layout.pack(&known.columns, known.len));
                }
            }
            self.hashed.insert(&layout.pack(&keys.columns, keys.len))
        });
        if !new_rows.is_empty() {
            let others = keys.columns.iter().zip(&self.verbatim).filter(|(_, verbatim)| verbatim.is_none());
            self.keys.append_rows(&Batch::new(others.map(|(column, _)| column.clone()).collect(), keys.len), &new_rows);
        }
        groups
    }

    /// Each row's group, or [`types::NO_ROW`].
    pub fn find(&self, layout: &KeyLayout, keys: &Batch) -> Vec<u32> {
        match &self.dense {
            Some(dense) => dense.find(&keys.columns[0]),
            None => self.hashed.find(&layout.pack(&keys.columns, keys.len)),
        }
    }

    /// Lets go of what only finding groups needs.
    pub fn drop_tables(&mut self) {
        self.dense = None;
        self.hashed.stop_finding();
    }

    fn columns(&self) -> impl Iterator<Item = &Vector> {
        let mut others = self.keys.columns().iter();
        self.verbatim
            .iter()
            .filter_map(move |verbatim| verbatim.map_or_else(|| others.next(), |at| self.hashed.strings().get(at)))
    }

    pub fn get(&self, groups: Range<usize>) -> Batch {
        Batch::from_vectors(self.columns().map(|key| key.slice(groups.clone())), groups.len())
    }

    pub fn gather(&self, groups: &[u32]) -> Batch {
        Batch::from_vectors(self.columns().map(|key| key.gather(groups)), groups.len())
    }
}

/// The numbers below `count`, a batch at a time.
pub(super) fn batches(count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(BATCH_ROWS).map(move |start| start..count.min(start + BATCH_ROWS))
}
