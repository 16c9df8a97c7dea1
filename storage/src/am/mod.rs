//! The table access method: what the executor may ask of a table, whatever stores it.
//!
//! Everything moves in batches. Filters go down as [`ScanKey`]s, which are exact: the caller does not test them again.
//! A read-only table implements [`Table::columns`], [`Table::size`] and [`Table::begin_scan`], and can leave its keys to
//! [`filter_batch`].

mod join_filter;
mod key;
mod scan;
mod tid_set;
mod write;

use types::{Batch, Error, Result, Type, Value};

pub use join_filter::JoinFilter;
pub(crate) use join_filter::Members as JoinMembers;
pub use key::{ScanKey, filter_batch};
pub use scan::{Fetch, FetchMode, Sample, Scan, ScanColumn, ScanRequest, ScanStats, TidSource};
pub use tid_set::TidSet;
pub use types::order::ValueSet;
pub use write::{InsertMode, Liveness, Outcome, Update, Updated, Vacuum, VacuumReport, WaitPolicy};

use crate::{PageNo, RowLockMode, Tid, Transaction};

/// A column keeps its position for life, so a dropped one stays in the list, with its type.
#[derive(Clone, Debug, PartialEq)]
pub struct TableColumn {
    pub ty: Type,
    /// The value in rows that were written before the column was added.
    pub missing: Value,
    pub dropped: bool,
}

impl TableColumn {
    pub fn new(ty: Type) -> Self {
        Self { ty, missing: Value::Null, dropped: false }
    }
}

/// Estimates that the table keeps up by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TableSize {
    pub pages: u64,
    pub all_visible_pages: u64,
    pub rows: u64,
    /// Versions deleted or replaced that still take room.
    pub dead_rows: u64,
    /// Rows inserted, updated or deleted since the server started. It only grows.
    pub changes: u64,
}

/// Writes belong to the transaction's current command, and take each vector in any form of its column's type.
pub trait Table: Send + Sync {
    fn columns(&self) -> &[TableColumn];

    fn size(&self) -> TableSize;

    fn begin_scan(&self, request: ScanRequest<'_>) -> Result<Box<dyn Scan>>;

    fn begin_fetch(&self, _request: ScanRequest<'_>, _mode: FetchMode) -> Result<Box<dyn Fetch>> {
        Err(Error::unsupported("fetching rows of this table by position"))
    }

    /// Exactly these versions, whoever can see them. The caller has a snapshot from before it learned of them.
    fn read(&self, _tids: &[Tid], _columns: &[ScanColumn]) -> Result<Batch> {
        Err(Error::unsupported("fetching rows of this table by position"))
    }

    /// The row that an index entry points to, in any of its versions, whoever can see them. `None` if none is left.
    fn read_indexed(&self, _root: Tid, _columns: &[ScanColumn]) -> Result<Option<Batch>> {
        Err(Error::unsupported("fetching rows of this table by position"))
    }

    fn is_cached(&self, _page: PageNo) -> bool {
        true
    }

    /// Some of these index entries that lead to no row for any snapshot, now or later. It reads no page from disk.
    fn dead_among(&self, _entries: &[Tid]) -> Vec<Tid> {
        Vec::new()
    }

    /// Starts reading the pages of rows that will soon be asked about.
    fn foresee(&self, _prefetcher: &std::sync::Arc<crate::Prefetcher>, _tids: &[Tid]) -> Result<()> {
        Ok(())
    }

    /// Whether every snapshot sees every row of the page. It never waits, so it may be called under a latch.
    fn is_all_visible(&self, _page: PageNo) -> bool {
        false
    }

    /// The present state of the row that an index entry points to. If the entry was swept since the caller read it,
    /// the answer may be about another row.
    fn liveness(&self, _txn: &Transaction, _root: Tid) -> Result<Liveness> {
        Err(read_only())
    }

    /// What has become of a version that this transaction wrote: itself, a later one, or `None` if it was deleted.
    fn current_version(&self, _txn: &Transaction, _tid: Tid) -> Result<Option<Tid>> {
        Err(read_only())
    }

    /// `rows` has every column, dropped ones too. Several threads may insert for one transaction at once.
    fn insert(&self, _txn: &Transaction, _rows: &Batch, _mode: InsertMode) -> Result<Vec<Tid>> {
        Err(read_only())
    }

    /// Waits for other writers and lockers of these versions. It stops after the first that is superseded, so that the
    /// caller can deal with that row before it locks later ones.
    fn delete(&self, _txn: &Transaction, _tids: &[Tid]) -> Result<Vec<Outcome>> {
        Err(read_only())
    }

    /// Like [`Self::delete`], for rows that go on in another table.
    fn move_out(&self, _txn: &Transaction, _tids: &[Tid]) -> Result<Vec<Outcome>> {
        Err(read_only())
    }

    /// Waits and stops as [`Self::delete`] does.
    fn update(&self, _txn: &Transaction, _update: Update<'_>) -> Result<Vec<Outcome<Updated>>> {
        Err(read_only())
    }

    fn lock(&self, _txn: &Transaction, _tid: Tid, _mode: RowLockMode, _wait: WaitPolicy) -> Result<Outcome> {
        Err(read_only())
    }

    /// Follows committed updates and locks the row's newest version, for READ COMMITTED to test again.
    /// The outcome is never [`Outcome::Superseded`].
    fn lock_newest(
        &self,
        txn: &Transaction,
        mut tid: Tid,
        mode: RowLockMode,
        wait: WaitPolicy,
    ) -> Result<Outcome<Tid>> {
        loop {
            match self.lock(txn, tid, mode, wait)? {
                Outcome::Superseded(newer) => tid = newer,
                outcome => return Ok(outcome.map(|()| tid)),
            }
        }
    }

    /// Whether enough has changed that a background [`Self::vacuum`] would pay. Meant to be asked every second or so.
    fn needs_vacuum(&self) -> bool {
        false
    }

    /// Runs beside readers and writers. The caller keeps out other vacuums and changes to the set of indexes.
    fn vacuum(&self, _vacuum: Vacuum<'_>) -> Result<VacuumReport> {
        Ok(VacuumReport::default())
    }
}

fn read_only() -> Error {
    Error::unsupported("changing or locking rows of this table")
}
