//! Deciding, from the table, whether an index entry holds its key against a new row.

use hashbrown::HashMap;
use storage::am::{Liveness, ScanColumn, Table};
use storage::index::{UniqueCheck, Verdict};
use storage::{Tid, Transaction};
use types::Result;

use super::index_keys::Keys;
use super::tid_at;

pub(super) struct Judge<'a> {
    transaction: &'a Transaction,
    table: &'a dyn Table,
    keys: &'a Keys,
    /// If not, a key whose holder is undecided counts as taken.
    waits: bool,
    /// For an UPDATE, the version that each row replaces. Until a row's turn comes, that version keeps its key, just as
    /// it would in a later batch.
    replaced: &'a [Tid],
    row_by_root: Option<HashMap<Tid, usize>>,
    /// The live version that was last found to hold each key.
    pub holders: Vec<(usize, Tid)>,
}

impl<'a> Judge<'a> {
    pub fn new(
        transaction: &'a Transaction,
        table: &'a dyn Table,
        keys: &'a Keys,
        waits: bool,
        replaced: &'a [Tid],
    ) -> Self {
        Self { transaction, table, keys, waits, replaced, row_by_root: None, holders: Vec::new() }
    }

    fn is_replaced_after(&mut self, row: usize, root: Tid) -> Result<bool> {
        if row + 1 >= self.replaced.len() {
            return Ok(false);
        }
        if self.row_by_root.is_none() {
            let roots = self.table.read(self.replaced, &[ScanColumn::RootTid])?;
            self.row_by_root = Some((0..roots.len).map(|row| (tid_at(&roots.columns[0], row), row)).collect());
        }
        Ok(self.row_by_root.as_ref().and_then(|rows| rows.get(&root)).is_some_and(|&other| other > row))
    }
}

impl UniqueCheck for Judge<'_> {
    #[inline]
    fn unique_bytes(&self, key: usize, bytes: &[u8]) -> Option<usize> {
        (!self.keys.is_always_distinct(key)).then_some(bytes.len())
    }

    fn judge(&mut self, key: usize, existing: Tid) -> Result<Verdict> {
        Ok(match self.table.liveness(self.transaction, existing)? {
            Liveness::Live(version) => {
                self.holders.push((key, version));
                Verdict::Taken
            }
            Liveness::Dead if self.is_replaced_after(self.keys.row(key), existing)? => Verdict::Taken,
            Liveness::Dead => Verdict::Free,
            Liveness::Wait(writer) if self.waits => {
                self.transaction.wait_for(writer)?;
                Verdict::Retry
            }
            Liveness::Wait(_) => Verdict::Taken,
        })
    }
}
