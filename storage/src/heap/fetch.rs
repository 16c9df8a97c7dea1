//! Rows by TID.
//!
//! TIDs are drawn from the index as far ahead as the prefetcher wants pages. Neighbours on one page form a visit, which
//! costs one pin and one latch.

use std::collections::VecDeque;
use std::sync::Arc;

use types::{Batch, Error, Result};

use super::collect::Collector;
use super::filter::{Filter, Proven};
use super::mask::Mask;
use super::page::{HeapPage, State, Unlatched};
use super::store::Store;
use super::stored::StoredColumn;
use super::visibility::Visibility;
use crate::am::{Fetch, FetchMode, ScanColumn, ScanKey, ScanRequest, ScanStats, TidSource};
use crate::index::FEWEST_DEAD;
use crate::{Access, Fate, Page, PageStream, PinnedPage, Snapshot, Tid};

/// How many pages ahead the processor is told to load a header.
const CACHE_AHEAD: usize = 4;
/// Bounds the TIDs held, however many lie on each page.
const MAX_DRAW: usize = 1 << 16;
/// Passing this many versions of a row makes a reader see whether they can go.
const LONG_WALK: usize = 32;
const VISITS_BETWEEN_CHECKS: usize = 256;

pub struct HeapFetch {
    store: Arc<Store>,
    from_index: bool,
    /// `None` once released.
    snapshot: Option<Snapshot>,
    filter: Filter,
    collector: Collector,
    stream: PageStream,
    /// Those before `used` are done with, and those from there to `planned` belong to `visits`.
    tids: Vec<Tid>,
    used: usize,
    planned: usize,
    visits: VecDeque<Visit>,
    progress: Progress,
    /// The present page's visible rows, and their TIDs' positions.
    slots: Vec<u16>,
    positions: Vec<i64>,
    rows_removed: u64,
    /// Index entries that led to no visible row, since `progress.judged`.
    unseen: Vec<Tid>,
}

#[derive(Clone, Copy)]
struct Visit {
    tids: usize,
    /// Its page is in the stream. Not so for one past the table's end, or the rest of a visit that was cut short.
    streamed: bool,
}

/// Since the last rescan.
#[derive(Default)]
struct Progress {
    tids: usize,
    pages: usize,
    rows: usize,
    /// The value of `rows` at which the caller will probably stop.
    limit: Option<usize>,
    /// The value of `tids` when the dead ones were last looked for.
    judged: usize,
}

impl Progress {
    /// How many TIDs will probably give this many rows, at the rate so far.
    fn tids_for(&self, rows: usize) -> usize {
        rows.saturating_mul(self.tids + 1) / (self.rows + 1)
    }

    fn tids_needed(&self) -> usize {
        self.limit
            .filter(|&limit| limit > self.rows)
            .map_or(usize::MAX, |limit| self.tids_for(limit - self.rows).max(1))
    }
}

impl HeapFetch {
    pub fn begin(store: Arc<Store>, request: ScanRequest<'_>, mode: FetchMode) -> Result<Self> {
        let access = if mode.prefetch { Access::Random } else { Access::OnDemand };
        let mut fetch = Self {
            stream: PageStream::new(store.relation.clone(), request.prefetcher.clone(), access),
            collector: Collector::new(&store, request.columns.iter().copied()),
            store,
            from_index: mode.from_index,
            snapshot: None,
            filter: Filter::default(),
            tids: Vec::new(),
            used: 0,
            planned: 0,
            visits: VecDeque::new(),
            progress: Progress::default(),
            slots: Vec::new(),
            positions: Vec::new(),
            rows_removed: 0,
            unseen: Vec::new(),
        };
        fetch.rescan(request.snapshot, request.keys)?;
        Ok(fetch)
    }

    fn fill(&mut self, wanted_rows: usize, source: &mut TidSource<'_>, visibility: &mut Visibility<'_>) -> Result<()> {
        let (mut source, mut steps) = (Some(source), 0);
        while !self.collector.is_full(wanted_rows) {
            let missing = self.progress.tids_for(wanted_rows - self.collector.rows()).max(1);
            self.look_ahead(missing, &mut source)?;
            let Some(visit) = self.visits.pop_front() else { break };
            let (count, page) = (visit.tids.min(missing), self.tids[self.used].page);
            if count < visit.tids {
                self.visits.push_front(Visit { tids: visit.tids - count, streamed: false });
            }
            let pin = match visit.streamed {
                true => self.stream.next_page()?,
                false if page < self.store.relation.page_count() => Some(self.stream.pin(page)?),
                false => None,
            };
            if pin.map(|pin| self.read_page(pin, count, visibility)).transpose()? == Some(true) {
                self.store.prune_in_passing(page);
            }
            self.used += count;
            self.progress.tids += count;
            self.progress.pages += 1;
            steps += 1;
            if steps % VISITS_BETWEEN_CHECKS == 0 {
                runtime::check_interrupt()?;
                if self.collector.is_heavy() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Plans visits until the prefetcher has enough. `source` is taken away once it runs dry.
    #[inline]
    fn look_ahead(&mut self, missing_tids: usize, source: &mut Option<&mut TidSource<'_>>) -> Result<()> {
        while self.visits.is_empty() || self.stream.wanted() > 0 {
            let room = self.progress.tids_needed().min(MAX_DRAW * 4).saturating_sub(self.planned - self.used);
            if room == 0 {
                break;
            }
            if self.planned == self.tids.len() {
                let Some(draw) = source else { break };
                if self.used >= self.tids.len() / 2 {
                    self.tids.drain(..self.used);
                    (self.used, self.planned) = (0, self.tids.len());
                }
                let for_each_page = (self.progress.tids + 1).div_ceil(self.progress.pages + 1);
                draw(&mut self.tids, missing_tids.max(self.stream.wanted() * for_each_page).min(room).min(MAX_DRAW))?;
                if self.planned == self.tids.len() {
                    *source = None;
                }
            }
            self.plan(self.tids.len().min(self.planned + room));
        }
        Ok(())
    }

    fn plan(&mut self, end: usize) {
        let page_count = self.store.relation.page_count();
        let mut last_page = (self.planned > self.used).then(|| self.tids[self.planned - 1].page);
        for tids in self.tids[self.planned..end].chunk_by(|a, b| a.page == b.page) {
            let page = tids[0].page;
            match self.visits.back_mut() {
                Some(visit) if last_page.take() == Some(page) => visit.tids += tids.len(),
                _ => {
                    self.visits.push_back(Visit { tids: tids.len(), streamed: page < page_count });
                    if page < page_count {
                        self.stream.push(page);
                    }
                }
            }
        }
        self.planned = end;
    }

    /// Returns whether the page is worth pruning.
    fn read_page(&mut self, pin: PinnedPage, count: usize, visibility: &mut Visibility<'_>) -> Result<bool> {
        let (number, guard) = (pin.number(), pin.read());
        let page = HeapPage(&*guard);
        if let Some(coming) = self.stream.peek(CACHE_AHEAD - 1) {
            self.store.relation.prefetch_bytes(coming, page.columns().head(usize::MAX));
        }
        let all_visible = self.store.state().all_visible.contains(number);
        let is_simple = all_visible && !page.has_holes() || visibility.sees_every_slot(&page);
        let (mut mask, mut is_prunable) = (Mask::none(page.slots()), false);
        self.slots.clear();
        self.positions.clear();
        for (tid, position) in self.tids[self.used..][..count].iter().zip(self.progress.tids as i64..) {
            let slot = usize::from(tid.slot);
            let found = match (is_simple, self.from_index) {
                (true, _) => (slot < page.slots()).then_some(slot),
                (false, true) => page.chain(slot).zip(0..).find_map(|(slot, passed)| {
                    is_prunable |= passed == LONG_WALK && self.store.is_dead_to_all(&page, slot);
                    (all_visible || visibility.sees_row(&page, slot)).then_some(slot)
                }),
                (false, false) => visibility.sees_row(&page, slot).then_some(slot),
            };
            if let Some(slot) = found {
                mask.insert(slot);
                self.slots.push(slot as u16);
                self.positions.push(position);
            } else if self.from_index && self.unseen.len() < MAX_DRAW {
                self.unseen.push(*tid);
            }
        }
        self.collector.capture(&page, number, &mask);
        let page = Unlatched::new(guard);

        if !self.filter.is_empty() {
            let visible = self.slots.len();
            self.filter.apply(&self.store, page.columns(), &mut mask, visible, Proven::default())?;
            let mut passes = self.slots.iter().map(|&slot| mask.contains(slot.into()));
            self.positions.retain(|_| passes.next() == Some(true));
            self.slots.retain(|&slot| mask.contains(slot.into()));
            self.rows_removed += (visible - self.slots.len()) as u64;
        }
        if !self.slots.is_empty() {
            self.collector.add_slots(&self.store, &page, &self.slots);
            self.collector.add_positions(&self.positions);
            self.progress.rows += self.slots.len();
        }
        Ok(is_prunable)
    }
}

impl Fetch for HeapFetch {
    fn next(&mut self, wanted_rows: usize, source: &mut TidSource<'_>) -> Result<Option<Batch>> {
        let Some(snapshot) = self.snapshot.take() else { return Ok(None) };
        let filled = self.fill(wanted_rows.max(1), source, &mut Visibility::new(&snapshot));
        self.snapshot = Some(snapshot);
        filled?;
        let batch = self.collector.take_batch(&self.store, wanted_rows.max(1))?;
        self.store.relation.usage.add(crate::Use::Fetched, batch.as_ref().map_or(0, |batch| batch.len));
        Ok(batch)
    }

    fn rescan(&mut self, snapshot: &Snapshot, keys: &[ScanKey]) -> Result<()> {
        self.release();
        self.snapshot = Some(snapshot.clone());
        self.filter.reset(keys, &self.store.columns);
        Ok(())
    }

    fn release(&mut self) {
        self.snapshot = None;
        self.filter.reset(&[], &[]);
        self.collector.clear();
        self.stream.clear();
        self.tids.clear();
        self.visits.clear();
        self.unseen.clear();
        (self.used, self.planned, self.progress) = (0, 0, Progress::default());
    }

    fn set_limit(&mut self, rows: usize) {
        self.progress.limit = self.progress.rows.checked_add(rows);
    }

    fn foresee(&mut self, tids: &[Tid]) -> Result<()> {
        self.store.load(&mut self.stream, tids)
    }

    fn take_dead(&mut self) -> Vec<Tid> {
        if self.unseen.len() < FEWEST_DEAD {
            return Vec::new();
        }
        let passed = self.progress.tids - std::mem::replace(&mut self.progress.judged, self.progress.tids);
        let is_a_burden = self.unseen.len() >= (passed / 2).min(MAX_DRAW);
        let dead = if is_a_burden { self.store.dead_among(&self.unseen) } else { Vec::new() };
        self.unseen.clear();
        if dead.len() < FEWEST_DEAD { Vec::new() } else { dead }
    }

    fn stats(&self) -> ScanStats {
        ScanStats { rows_removed: self.rows_removed, pages_skipped: 0, io: self.stream.stats() }
    }
}

impl Store {
    #[cold]
    fn is_dead_to_all(&self, page: &HeapPage<&Page>, slot: usize) -> bool {
        page.deleter(slot).is_some_and(|deleter| self.relation.horizon().fate(deleter) == Fate::Settled)
    }

    /// Those of the index entries whose every version pruning would remove. It gives up where most are needed still.
    #[cold]
    pub fn dead_among(&self, entries: &[Tid]) -> Vec<Tid> {
        let (horizon, mut dead, mut asked) = (self.relation.horizon(), Vec::new(), 0);
        for tids in entries.chunk_by(|a, b| a.page == b.page) {
            let Some(guard) = self.relation.try_pin(tids[0].page).map(PinnedPage::read) else { continue };
            let page = HeapPage(&*guard);
            let is_gone = |slot| {
                page.deleter(slot).is_some_and(|deleter| horizon.fate(deleter) == Fate::Settled)
                    || horizon.fate(page.inserter(slot)) == Fate::Aborted
            };
            for &tid in tids {
                let mut versions = page.chain(tid.slot.into()).peekable();
                if page.state(tid.slot.into()) == State::DEAD || versions.peek().is_some() && versions.all(is_gone) {
                    dead.push(tid);
                }
                asked += 1;
                if asked > 2 * dead.len() + FEWEST_DEAD {
                    return dead;
                }
            }
        }
        dead
    }

    /// Starts reading the pages of these rows, and waits only for room to do so.
    pub fn load(&self, stream: &mut PageStream, tids: &[Tid]) -> Result<()> {
        if self.relation.cached_pages() >= self.relation.page_count() {
            return Ok(());
        }
        stream.load(&tids.chunk_by(|a, b| a.page == b.page).map(|tids| tids[0].page).collect::<Vec<_>>())
    }

    /// Exactly these versions, whoever can see them.
    pub fn read(&self, tids: &[Tid], columns: &[ScanColumn]) -> Result<Batch> {
        self.collect(tids, Collector::new(self, columns.iter().copied()))?.take_all(self)
    }

    pub fn read_indexed(&self, root: Tid, columns: &[ScanColumn]) -> Result<Option<Batch>> {
        let guard = self.relation.pin(root.page)?.read();
        let page = HeapPage(&*guard);
        let Some(slot) = page.chain(root.slot.into()).last() else { return Ok(None) };
        let (mut collector, mut mask) = (Collector::new(self, columns.iter().copied()), Mask::none(page.slots()));
        mask.insert(slot);
        collector.capture(&page, root.page, &mask);
        collector.add_slots(self, &Unlatched::new(guard), &[slot as u16]);
        collector.take_all(self).map(Some)
    }

    /// Every column of these versions, with large values left as pointers.
    pub fn read_stored(&self, tids: &[Tid]) -> Result<Vec<StoredColumn<'static>>> {
        Ok(self.collect(tids, Collector::new(self, (0..self.columns.len()).map(ScanColumn::Stored)))?.into_stored())
    }

    fn collect(&self, tids: &[Tid], mut collector: Collector) -> Result<Collector> {
        collector.reserve(tids.len());
        for tids in tids.chunk_by(|a, b| a.page == b.page) {
            let (number, guard) = (tids[0].page, self.relation.pin(tids[0].page)?.read());
            let page = HeapPage(&*guard);
            let slots: smallvec::SmallVec<[u16; 16]> = tids.iter().map(|tid| tid.slot).collect();
            let mut mask = Mask::none(page.slots());
            for &slot in &slots {
                if !page.state(slot.into()).is_row() {
                    return Err(Error::internal(format!("there is no row version at ({number},{slot})")));
                }
                mask.insert(slot.into());
            }
            collector.capture(&page, number, &mask);
            collector.add_slots(self, &Unlatched::new(guard), &slots);
        }
        Ok(collector)
    }
}
