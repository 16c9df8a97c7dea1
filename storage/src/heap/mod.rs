//! The heap: a table's row versions, on pages that are laid out by column.
//!
//! An insert adds a version, a delete gives it a deleter, and an update does both, so a rollback has nothing to undo.
//! Versions of a row on one page whose indexed columns agree form a chain, and indexes point only to its root.
//!
//! | To learn about | Read |
//! |---|---|
//! | The page, its encodings and its log record | [`page`] |
//! | Reading | [`scan`], [`fetch`], [`visibility`], [`filter`] |
//! | Writing | [`insert`], [`modify`], [`lock`], [`toast`] |
//! | Clean-up, and skipping pages | [`vacuum`], [`summary`] |
//!
//! Nobody holds two heap pages' latches at once. A summary map page may be latched while a heap page is.

mod collect;
mod fetch;
mod filter;
mod insert;
mod lane;
mod lock;
mod mask;
mod modify;
mod page;
mod rank;
mod scan;
mod state;
mod store;
mod stored;
mod summary;
#[cfg(test)]
mod tests;
mod toast;
mod vacuum;
mod visibility;
mod writer;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use types::{Batch, Result};

pub(crate) use page::redo;

use self::fetch::HeapFetch;
use self::page::HeapPage;
use self::scan::HeapScan;
use self::store::Store;
use crate::am::{
    Fetch, FetchMode, InsertMode, Liveness, Outcome, Scan, ScanColumn, ScanRequest, Table, TableColumn, TableSize,
    Update, Updated, Vacuum, VacuumReport, WaitPolicy,
};
use crate::{Change, CounterState, FileId, PageNo, RowLockMode, Storage, Tid, Transaction, WriteId};

#[derive(Clone)]
pub struct Heap(Arc<Store>);

impl Heap {
    /// A file with no pages is an empty table. The first opening after a restart reads its summaries, and may wait.
    pub fn open(storage: &Storage, file: FileId, columns: Vec<TableColumn>, fillfactor: u8) -> Result<Self> {
        Ok(Self(Arc::new(Store::open(storage, file, columns, fillfactor)?)))
    }

    /// Call before a column is added, with the table locked against all other use.
    ///
    /// Pages may still hold a column whose addition was rolled back, in the place that the new one will take. The
    /// file's counter keeps the most columns that the table was prepared for, so pages are visited only in that case.
    pub fn prepare_new_column(&self, storage: &Storage, txn: &Transaction) -> Result<()> {
        let (relation, count) = (&self.0.relation, self.0.columns.len());
        let counter = storage.counter(relation.file())?;
        if counter.get().value > count as i64 {
            for number in 0..relation.page_count() {
                runtime::check_interrupt()?;
                relation.prepare_change()?;
                let spare = relation.spare_frame()?;
                let mut page = HeapPage(relation.pin(number)?.write());
                if page.columns().count() > count {
                    page.0.unshare_with(spare);
                    let changed = page.forget_columns(count);
                    page.0.log(WriteId::NONE, Change::Bytes(&[changed]));
                }
            }
        }
        counter.set(txn, CounterState { value: count as i64 + 1, called: true })
    }
}

impl fmt::Debug for Heap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Heap").field(&self.0.relation.file()).finish()
    }
}

impl Table for Heap {
    fn columns(&self) -> &[TableColumn] {
        &self.0.columns
    }

    fn size(&self) -> TableSize {
        let state = self.0.state();
        TableSize {
            pages: self.0.relation.page_count().into(),
            all_visible_pages: state.all_visible.count().into(),
            rows: state.activity.live.load(Relaxed).max(0) as u64,
            dead_rows: state.activity.dead.load(Relaxed).max(0) as u64,
            changes: state.activity.changes.load(Relaxed),
        }
    }

    fn begin_scan(&self, request: ScanRequest<'_>) -> Result<Box<dyn Scan>> {
        Ok(Box::new(HeapScan::begin(self.0.clone(), request)?))
    }

    fn begin_fetch(&self, request: ScanRequest<'_>, mode: FetchMode) -> Result<Box<dyn Fetch>> {
        Ok(Box::new(HeapFetch::begin(self.0.clone(), request, mode)?))
    }

    fn read(&self, tids: &[Tid], columns: &[ScanColumn]) -> Result<Batch> {
        self.0.read(tids, columns)
    }

    fn read_indexed(&self, root: Tid, columns: &[ScanColumn]) -> Result<Option<Batch>> {
        self.0.read_indexed(root, columns)
    }

    fn is_cached(&self, page: PageNo) -> bool {
        self.0.relation.is_cached(page)
    }

    fn foresee(&self, prefetcher: &Arc<crate::Prefetcher>, tids: &[Tid]) -> Result<()> {
        self.0
            .load(&mut crate::PageStream::new(self.0.relation.clone(), prefetcher.clone(), crate::Access::Random), tids)
    }

    fn is_all_visible(&self, page: PageNo) -> bool {
        self.0.state().all_visible.contains(page)
    }

    fn liveness(&self, txn: &Transaction, root: Tid) -> Result<Liveness> {
        self.0.liveness(txn, root)
    }

    fn dead_among(&self, entries: &[Tid]) -> Vec<Tid> {
        self.0.dead_among(entries)
    }

    fn current_version(&self, txn: &Transaction, tid: Tid) -> Result<Option<Tid>> {
        self.0.current_version(txn, tid)
    }

    fn insert(&self, txn: &Transaction, rows: &Batch, mode: InsertMode) -> Result<Vec<Tid>> {
        // Asked for in either mode, since it is what makes the commit flush the log.
        let id = txn.write_id();
        self.0.insert(if mode == InsertMode::Frozen { WriteId::FROZEN } else { id }, rows)
    }

    fn delete(&self, txn: &Transaction, tids: &[Tid]) -> Result<Vec<Outcome>> {
        self.0.delete(txn, tids, false)
    }

    fn move_out(&self, txn: &Transaction, tids: &[Tid]) -> Result<Vec<Outcome>> {
        self.0.delete(txn, tids, true)
    }

    fn update(&self, txn: &Transaction, update: Update<'_>) -> Result<Vec<Outcome<Updated>>> {
        self.0.update(txn, update)
    }

    fn lock(&self, txn: &Transaction, tid: Tid, mode: RowLockMode, wait: WaitPolicy) -> Result<Outcome> {
        self.0.lock(txn, tid, mode, wait)
    }

    fn needs_vacuum(&self) -> bool {
        self.0.needs_vacuum()
    }

    fn vacuum(&self, vacuum: Vacuum<'_>) -> Result<VacuumReport> {
        self.0.vacuum(vacuum)
    }
}
