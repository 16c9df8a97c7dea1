//! A write-latched heap page, which logs what is done to it before the latch goes.

use std::sync::atomic::Ordering::Relaxed;

use types::Result;

use super::page::{HeapPage, MAX_SLOTS, PageBuilder, Pruned, Pruning, Record, State};
use super::store::Store;
use super::stored::{Cells, Rows, StoredColumn};
use super::summary::{RUN_PAGES, SummaryMap};
use crate::{Change, PAGE_SIZE, PageNo, PinnedPage, Tid, WriteGuard, WriteId};

/// Past this, the steps so far are logged as a record of their own.
const RECORD_BYTES: usize = PAGE_SIZE / 4;

pub struct PageWriter<'a> {
    pub page: HeapPage<WriteGuard>,
    store: &'a Store,
    by: WriteId,
    record: Record,
    /// Of `by` in the page's table of inserters, once it has put a row.
    number: Option<u8>,
    pruned: bool,
}

impl<'a> PageWriter<'a> {
    /// Latches the page, and takes away its all-visible mark.
    pub fn new(store: &'a Store, page: PageNo, by: WriteId) -> Result<Self> {
        store.relation.prepare_change()?;
        let mut map_page = None;
        loop {
            let guard = store.relation.pin(page)?.write();
            if store.state().all_visible.contains(page) {
                let Some(pinned) = map_page.take().or_else(|| store.map.try_pin(page / RUN_PAGES)) else {
                    drop(guard);
                    map_page = Some(store.map.pin(page / RUN_PAGES)?);
                    continue;
                };
                store.state().all_visible.remove(page);
                SummaryMap::unmark(pinned, page);
            }
            store.state().settled.remove(page);
            return Ok(Self {
                page: HeapPage(guard),
                store,
                by,
                record: Record::default(),
                number: None,
                pruned: false,
            });
        }
    }

    pub fn tid(&self, slot: usize) -> Tid {
        Tid::new(self.page.0.number(), slot as u16)
    }

    /// `flags` are those of [`State`]. The successor counts only with [`State::REPLACED`].
    pub fn end(&mut self, slot: usize, flags: u8, successor: Option<Tid>) {
        let (flags, successor) = successor.map_or((flags, Tid::new(0, 0)), |tid| (flags | State::REPLACED, tid));
        self.page.end(slot, self.by, flags, successor);
        self.record.end(slot, flags, successor);
    }

    /// Adds one of `rows`, making room if it can, and returns its slot.
    pub fn put(&mut self, rows: &[StoredColumn<'_>], row: usize, state: State) -> Option<usize> {
        let cells: Cells<'_> = rows.iter().map(|column| column.cell(row)).collect();
        if !self.pruned && self.page.ended_count() > 0 && self.page.taken_slots() == self.page.capacity() {
            self.prune(Pruning::EndedVersions);
        }
        let number =
            self.number.or_else(|| self.page.inserter_number(self.by)).or_else(|| self.free_inserter_number(&cells));
        let slot = self.page.next_slot();
        self.store.relation.row_locks.forget(self.tid(slot));
        match number {
            Some(number) if self.page.has_room(slot, &cells) => {
                self.page.0.unshare().then_some(())?;
                self.page.put_cells(slot, &cells);
                self.page.start_row(slot, state, self.by, number);
                self.record.put(slot, state, number, &cells);
                self.number = Some(number);
                if self.record.bytes().len() > RECORD_BYTES {
                    self.flush();
                }
                Some(slot)
            }
            None if !self.page.can_take_more_inserters() => None,
            _ if !self.pruned && self.page.ended_count() > 0 => {
                self.prune(Pruning::EndedVersions);
                self.put(rows, row, state)
            }
            _ if self.page.is_worth_rebuilding(slot, &cells) => self.rebuild_with(slot, rows, row, state),
            _ => None,
        }
    }

    /// Makes room in a full table of inserters, unless it had better grow.
    fn free_inserter_number(&mut self, cells: &Cells<'_>) -> Option<u8> {
        self.prune(Pruning::UnusedInserters);
        self.page.inserter_number(self.by).or_else(|| {
            let page = &self.page;
            // For its last few slots, a page is not worth freezing.
            let is_roomy = page.taken_slots() < page.capacity() - page.capacity() / 16;
            if is_roomy && !(page.can_take_more_inserters() && page.is_worth_rebuilding(page.next_slot(), cells)) {
                self.prune(Pruning::SettledInserters);
            }
            self.page.inserter_number(self.by)
        })
    }

    /// Lays the page out afresh around its rows and the new one.
    #[cold]
    fn rebuild_with(&mut self, slot: usize, rows: &[StoredColumn<'_>], row: usize, state: State) -> Option<usize> {
        let mut buffer = [0; MAX_SLOTS + 8];
        let kept = self.page.rows().list(&mut buffer);
        // The kept rows, the new row and a filler for the holes are put in a vector, and then dealt out to the slots.
        let mut sources = vec![kept.len() as u32 + 1; self.page.slots().max(slot + 1)];
        kept.iter().zip(0..).for_each(|(&slot, source)| sources[usize::from(slot)] = source);
        sources[slot] = kept.len() as u32;
        let deal = |(index, (described, new)): (usize, (&crate::am::TableColumn, _))| {
            let mut values = StoredColumn::with_capacity(described.ty.physical(), kept.len() + 2);
            values.append(&self.page.columns().get(index), Rows::Slots(kept), kept.len(), &described.missing);
            values.push_from(new, row);
            values.push_filler();
            values.gather(&sources)
        };
        let columns: Vec<_> = self.store.columns.iter().zip(rows).enumerate().map(deal).collect();

        let mut built = HeapPage(Box::new([0; PAGE_SIZE]));
        PageBuilder::new(&columns).rebuild(&mut built.0, &HeapPage(&*self.page.0), sources.len()).then_some(())?;
        built.start_row(slot, state, self.by, built.inserter_number(self.by)?);
        self.page.0.unshare().then_some(())?;
        self.page.0[crate::PAGE_HEADER..].copy_from_slice(&built.0[crate::PAGE_HEADER..]);
        self.record.clear();
        self.page.0.log(logged_id(self.by), Change::Image);
        Some(slot)
    }

    pub fn prune_if_due(&mut self) {
        if self.page.is_due_for_pruning() {
            self.prune(Pruning::EndedVersions);
        }
    }

    fn prune(&mut self, pruning: Pruning) {
        self.flush();
        self.pruned = true;
        self.store.prune(&mut self.page, pruning);
    }

    fn flush(&mut self) {
        if !self.record.bytes().is_empty() {
            self.page.0.log(logged_id(self.by), Change::Heap(self.record.bytes()));
            self.record.clear();
        }
    }
}

impl Store {
    fn prune(&self, page: &mut HeapPage<WriteGuard>, pruning: Pruning) {
        let pruned = page.prune(&self.relation.horizon(), pruning);
        log_pruning(&mut page.0, &pruned);
        self.state().activity.dead.fetch_sub(pruned.reclaimed as i64, Relaxed);
    }

    /// For a reader that has walked a long chain of dead versions. Once a busy row has left a page, no writer returns.
    #[cold]
    pub fn prune_in_passing(&self, page: PageNo) {
        // Reading goes on when the disk is full.
        if self.relation.prepare_change().is_ok()
            && let Some(Ok(guard)) = self.relation.try_pin(page).map(PinnedPage::try_write)
        {
            self.prune(&mut HeapPage(guard), Pruning::EndedVersions);
        }
    }
}

impl Drop for PageWriter<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}

pub fn log_pruning(guard: &mut WriteGuard, pruned: &Pruned) {
    if !pruned.changed.is_empty() {
        guard.log(WriteId::NONE, Change::Bytes(&pruned.changed));
    }
}

/// Frozen rows put no transaction on a page.
pub fn logged_id(by: WriteId) -> WriteId {
    if by == WriteId::FROZEN { WriteId::NONE } else { by }
}
