//! Deciding, from the table, whether an index entry holds its key against a new row.

use std::sync::Arc;

use catalog::{Constraint, Index};
use expr::ColumnId;
use hashbrown::HashMap;
use storage::am::{Liveness, ScanColumn, Table};
use storage::index::{UniqueCheck, Verdict};
use storage::{Prefetcher, Tid, Transaction};
use types::{Error, Result, error};

use super::after::Session;
use super::constraints::{about_table, may_show_key};
use super::exclusion::{Checking, Exclusion};
use super::index_keys::{IndexKeys, Keys};
use super::tid_at;
use crate::Statement;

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
    /// For rows that are in the index already, their own versions.
    own: &'a [Tid],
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
        Self { transaction, table, keys, waits, replaced, row_by_root: None, own: &[], holders: Vec::new() }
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
    fn unique_bytes(&self, key: usize, _: &[u8]) -> Option<usize> {
        (!self.keys.is_always_distinct(key)).then(|| self.keys.keys.get(key).len())
    }

    fn dead_among(&self, existing: &[Tid]) -> Vec<Tid> {
        self.table.dead_among(existing)
    }

    fn is_cold(&self, existing: Tid) -> bool {
        !self.table.is_cached(existing.page)
    }

    fn foresee(&mut self, prefetcher: &Arc<Prefetcher>, existing: &[Tid]) -> Result<()> {
        self.table.foresee(prefetcher, existing)
    }

    fn judge(&mut self, key: usize, existing: Tid) -> Result<Verdict> {
        Ok(match self.table.liveness(self.transaction, existing)? {
            Liveness::Live(version) if self.own.get(self.keys.row(key)) == Some(&version) => Verdict::Free,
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

/// Lets every entry of a deferrable constraint in, and notes the rows that may be duplicates.
pub(super) struct Suspects<'a> {
    judge: Judge<'a>,
    rows: Vec<usize>,
}

impl<'a> Suspects<'a> {
    pub fn new(transaction: &'a Transaction, table: &'a dyn Table, keys: &'a Keys) -> Self {
        Self { judge: Judge::new(transaction, table, keys, false, &[]), rows: Vec::new() }
    }

    pub fn among(mut self, tids: &[Tid]) -> Vec<Tid> {
        self.rows.sort_unstable();
        self.rows.dedup();
        self.rows.into_iter().map(|row| tids[row]).collect()
    }
}

impl UniqueCheck for Suspects<'_> {
    fn unique_bytes(&self, key: usize, bytes: &[u8]) -> Option<usize> {
        self.judge.unique_bytes(key, bytes)
    }

    fn dead_among(&self, existing: &[Tid]) -> Vec<Tid> {
        self.judge.dead_among(existing)
    }

    fn judge(&mut self, key: usize, existing: Tid) -> Result<Verdict> {
        let row = self.judge.keys.row(key);
        if self.rows.last() != Some(&row) && self.judge.judge(key, existing)? == Verdict::Taken {
            self.rows.push(row);
        }
        Ok(Verdict::Free)
    }
}

/// The second look at those rows.
pub(super) struct DeferredUniqueness {
    pub constraint: Constraint,
    keys: IndexKeys,
    columns: Vec<ScanColumn>,
    exclusion: Option<Exclusion>,
}

impl DeferredUniqueness {
    pub fn new(table: &catalog::Table, constraint: &Constraint, index: &Arc<Index>) -> Self {
        let layout: Vec<ColumnId> = index.columns().map(|position| ColumnId(position as u32)).collect();
        let columns = layout.iter().map(|id| ScanColumn::Stored(id.0 as usize)).collect();
        Self {
            constraint: constraint.clone(),
            keys: IndexKeys::new(table, index, &layout),
            columns,
            exclusion: Exclusion::of(table, index),
        }
    }

    pub fn run(
        &self,
        statement: &Statement,
        session: &dyn Session,
        table: &catalog::Table,
        rows: &[Tid],
    ) -> Result<()> {
        let (heap, transaction) = (session.table(table)?, statement.transaction());
        let current = rows.iter().filter_map(|&tid| heap.current_version(transaction, tid).transpose());
        let own = current.collect::<Result<Vec<_>>>()?;
        if own.is_empty() {
            return Ok(());
        }
        if let Some(exclusion) = &self.exclusion {
            let at = Checking { statement, table, heap: &*heap, index: &session.index(&self.keys.index)?, waits: true };
            return exclusion.check_entered(at, &heap.read(&own, &exclusion.columns)?, &own, false);
        }
        let keys = self.keys.compute(statement, &heap.read(&own, &self.columns)?)?;
        let mut judge = Judge { own: &own, ..Judge::new(transaction, &*heap, &keys, true, &[]) };
        match session.index(&self.keys.index)?.probe(&statement.prefetcher, &keys.keys, &mut judge)?.first() {
            Some(&key) => Err(violation(statement, table, &self.keys, &keys, key)?),
            None => Ok(()),
        }
    }
}

#[cold]
pub(super) fn violation(
    statement: &Statement,
    table: &catalog::Table,
    index: &IndexKeys,
    keys: &Keys,
    key: usize,
) -> Result<Error> {
    let name = &index.index.name;
    let mut error = error!(UNIQUE_VIOLATION, "duplicate key value violates unique constraint \"{name}\"")
        .constraint(name)
        .routine("_bt_check_unique");
    if may_show_key(statement, table, &index.index) {
        error = error.detail(format!("{} already exists.", index.describe(statement, table, keys, key)?));
    }
    Ok(about_table(error, statement, table))
}
