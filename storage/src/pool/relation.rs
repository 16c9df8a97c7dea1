//! A growable array of pages.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::{Arc, Weak};

use runtime::disk::File;
use types::{Error, Result, SqlState, bail};

use super::lazy_array::LazyArray;
use super::slot::{DIRTY, Slot, State};
use super::{PAGE_HEADER, PAGE_SIZE, Page, PinnedPage, Pool, SpareFrame, WRITE_BATCH, offset_of};
use crate::ids::PageId;
use crate::log::{Event, shutting_down};
use crate::storage::io_error;
use crate::sync::{AtomicBool, AtomicU32, Mutex, RwLock};
use crate::txn::{RowLocks, Statuses};
use crate::{
    Access, Change, FileId, Horizon, IoStats, PageNo, PageStream, Persistence, Prefetcher, Usage, Use, WriteId, files,
};

const CACHE_LINE: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Evicted {
    pub evicted: u64,
    pub flushed: u64,
    pub skipped: u64,
}

/// One fork of a file.
///
/// Methods that say they may wait must be called with no latch held. The others are safe under one.
pub struct Relation {
    file: FileId,
    fork: u8,
    persistence: Persistence,
    slots: LazyArray<Slot>,
    pages: AtomicU32,
    /// Pages from here on have their whole history in the log that recovery would read.
    pub(super) checkpointed_pages: AtomicU32,
    /// How many pages have disk space. Held while extending.
    allocated: Mutex<PageNo>,
    pub(super) cached: AtomicU32,
    pub(super) dirty: AtomicU32,
    dropped: AtomicBool,
    pub(super) handle: Mutex<Option<Arc<dyn File>>>,
    attachment: RwLock<Option<Arc<dyn Any + Send + Sync>>>,
    pub usage: Usage,
    pub(crate) row_locks: Arc<RowLocks>,
    pub(super) this: Weak<Self>,
    pub(super) pool: Arc<Pool>,
    statuses: Arc<Statuses>,
}

impl Relation {
    pub(crate) fn new(
        file: FileId,
        fork: u8,
        persistence: Persistence,
        pages: PageNo,
        pool: Arc<Pool>,
        statuses: Arc<Statuses>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            file,
            fork,
            persistence,
            slots: LazyArray::default(),
            pages: pages.into(),
            checkpointed_pages: pages.into(),
            allocated: Mutex::new(pages),
            cached: 0.into(),
            dirty: 0.into(),
            dropped: false.into(),
            handle: Mutex::default(),
            attachment: RwLock::default(),
            usage: Usage::default(),
            row_locks: Arc::default(),
            this: this.clone(),
            pool,
            statuses,
        })
    }

    pub fn file(&self) -> FileId {
        self.file
    }

    pub fn fork(&self) -> u8 {
        self.fork
    }

    pub fn persistence(&self) -> Persistence {
        self.persistence
    }

    pub fn is_dropped(&self) -> bool {
        self.dropped.load(SeqCst)
    }

    #[inline]
    pub fn page_count(&self) -> PageNo {
        self.pages.load(Acquire)
    }

    pub fn cached_pages(&self) -> PageNo {
        self.cached.load(Relaxed)
    }

    pub fn pool_pages(&self) -> usize {
        self.pool.capacity()
    }

    pub fn horizon(&self) -> Horizon {
        self.statuses.horizon()
    }

    /// The access method's state in memory, made on first use and let go when the file is dropped.
    pub fn attachment<T: Any + Send + Sync>(&self, init: impl FnOnce() -> T) -> Arc<T> {
        let known = self.attachment.read().clone();
        let attachment = known.unwrap_or_else(|| {
            let mut attachment = self.attachment.write();
            if self.is_dropped() {
                Arc::new(init())
            } else {
                attachment.get_or_insert_with(|| Arc::new(init())).clone()
            }
        });
        attachment.downcast().expect("a relation has attachments of one type")
    }

    pub(super) fn page_id(&self, page: PageNo) -> PageId {
        PageId { file: self.file, fork: self.fork, page }
    }

    pub(super) fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("a relation is only reached through its Arc")
    }

    #[inline]
    pub(super) fn slot(&self, page: PageNo) -> &Slot {
        self.slots.get(page)
    }

    /// A number from a damaged page must not make the array grow.
    #[inline]
    pub(super) fn existing_slot(&self, page: PageNo) -> Option<&Slot> {
        (page < self.page_count()).then(|| self.slot(page))
    }

    /// May wait.
    #[inline]
    pub fn pin(&self, page: PageNo) -> Result<PinnedPage> {
        self.pin_counted(page, &mut IoStats::default())
    }

    /// May wait.
    #[inline]
    pub fn pin_counted(&self, page: PageNo, stats: &mut IoStats) -> Result<PinnedPage> {
        runtime::NoWait::assert_outside();
        match self.try_pin(page) {
            Some(pinned) => {
                stats.hits += 1;
                Ok(pinned)
            }
            None => self.pin_missing(page, true, false, stats),
        }
    }

    /// Pins the page if it is cached.
    #[inline]
    pub fn try_pin(&self, page: PageNo) -> Option<PinnedPage> {
        self.try_pin_as(page, true)
    }

    /// Without `counts_as_use`, the pin does not help the page to stay cached.
    #[inline]
    pub(crate) fn try_pin_as(&self, page: PageNo, counts_as_use: bool) -> Option<PinnedPage> {
        let slot = self.existing_slot(page)?;
        let pin = |state: State| if counts_as_use { state.pinned().used() } else { state.pinned() };
        let state = slot.update(|state| state.is_readable().then(|| pin(state))).ok()?;
        self.usage.add(Use::Pins, 1);
        self.pool.totals.count_pin();
        // SAFETY: the update took a pin on that frame.
        Some(unsafe { PinnedPage::adopt(self, slot, page, state.frame()) })
    }

    #[inline]
    pub fn is_cached(&self, page: PageNo) -> bool {
        self.existing_slot(page).is_some_and(|slot| slot.load().is_readable())
    }

    /// Asks the processor to fetch some of a cached page's bytes.
    #[inline]
    pub fn prefetch_bytes(&self, page: PageNo, bytes: Range<usize>) {
        let Some(state) = self.existing_slot(page).map(Slot::load).filter(|state| state.is_readable()) else { return };
        let start = self.pool.memory.page(state.frame()).as_ptr().cast::<u8>();
        for offset in (bytes.start / CACHE_LINE * CACHE_LINE..bytes.end.min(PAGE_SIZE)).step_by(CACHE_LINE) {
            runtime::prefetch_line(start.wrapping_add(offset));
        }
    }

    /// Holds writers back while the log is behind, and fails if the disk is full. Call it before latching a page to
    /// change it. May wait.
    #[inline]
    pub fn prepare_change(&self) -> Result<()> {
        if self.persistence == Persistence::Permanent { self.pool.log.prepare_change() } else { Ok(()) }
    }

    /// May wait.
    pub fn spare_frame(&self) -> Result<SpareFrame> {
        Ok(SpareFrame::new(self.pool.clone(), self.pool.take_frame()?))
    }

    pub fn try_spare_frame(&self) -> Option<SpareFrame> {
        self.pool.try_take_frame().map(|frame| SpareFrame::new(self.pool.clone(), frame))
    }

    /// Adds a page of zeros, which others can see at once and which may stay so after a crash. May wait.
    pub fn extend(&self) -> Result<PinnedPage> {
        self.extend_with(self.spare_frame()?)
    }

    pub fn extend_with(&self, mut spare: SpareFrame) -> Result<PinnedPage> {
        spare.bytes().fill(0);
        self.add_page(spare, |pinned| pinned)
    }

    /// Adds a finished page and logs it whole. May wait.
    pub fn append(&self, by: WriteId, page: &Page) -> Result<PageNo> {
        self.prepare_change()?;
        let mut spare = self.spare_frame()?;
        spare.bytes()[..PAGE_HEADER].fill(0);
        spare.bytes()[PAGE_HEADER..].copy_from_slice(&page[PAGE_HEADER..]);
        let mut guard = self.add_page(spare, PinnedPage::write)?;
        guard.log(by, Change::Image);
        let number = guard.unlatch().number();
        // Finished pages seldom change soon, so they go to disk during the load and not in a burst after it.
        let batch = WRITE_BATCH as PageNo;
        if self.persistence == Persistence::Permanent && number.is_multiple_of(batch) && number >= 2 * batch {
            self.pool.write_behind(self.share(), number - 2 * batch..number - batch);
        }
        Ok(number)
    }

    /// `first_use` gets the page before anybody else can.
    fn add_page<T>(&self, spare: SpareFrame, first_use: impl FnOnce(PinnedPage) -> T) -> Result<T> {
        let mut allocated = self.allocated.lock();
        let page = self.page_count();
        if self.is_dropped() {
            return Err(files::missing(self.file));
        }
        if page == PageNo::MAX {
            bail!(PROGRAM_LIMIT_EXCEEDED, "cannot extend file \"{}\" beyond {page} blocks", self.path().display());
        }
        if page >= *allocated {
            *allocated = self.grow_file(page)?;
        }
        let (slot, frame) = (self.slot(page), spare.into_frame());
        *self.pool.owners.get(frame).lock() = Some((self.share(), page));
        slot.replace(State::arrived(frame, 0).pinned());
        // SAFETY: the slot starts with this pin.
        let result = first_use(unsafe { PinnedPage::adopt(self, slot, page, frame) });
        self.pool.totals.pages_added.fetch_add(1, Relaxed);
        // Even a page of zeros is written out, so every page on disk has a checksum.
        self.cached.fetch_add(1, Relaxed);
        self.dirty.fetch_add(1, SeqCst);
        slot.set(DIRTY);
        self.pages.store(page + 1, Release);
        Ok(result)
    }

    /// Gives back the pages from `keep` on, unless one is busy. Nobody else may be using the relation. May wait.
    pub fn truncate(&self, keep: PageNo) -> Result<bool> {
        self.prepare_change()?;
        let (log, cut) = (&self.pool.log, keep..self.page_count());
        runtime::blocking(|| {
            // Until the record is durable, recovery would count on the pages, so none may be written as if it were new.
            let _no_writes = self.pool.writer.lock();
            if cut.is_empty() || cut.clone().any(|page| self.slot(page).load().is_busy()) {
                return Ok(false);
            }
            let mut allocated = self.allocated.lock();
            *allocated = keep;
            self.pages.store(keep, Release);
            let event = Event::Truncate { file: self.file, fork: self.fork, pages: keep };
            let logged = (self.persistence == Persistence::Permanent).then(|| log.append_event(&event, |_| ()));
            drop(allocated);
            log.write_through(logged.unwrap_or_default());
            self.checkpointed_pages.fetch_min(keep, SeqCst);
            self.discard(cut, 0, &mut Evicted::default());
            if log.durable() < logged.unwrap_or_default() {
                return Err(shutting_down());
            }
            self.data_file()?.truncate(offset_of(keep)).map(|()| true).map_err(io_error("truncate", &self.path()))
        })
    }

    /// Reads every page that is not cached, and returns the errors of those that are damaged. May wait.
    pub fn verify(self: &Arc<Self>) -> Result<Vec<Error>> {
        let mut pages = PageStream::new(self.clone(), Prefetcher::new(), Access::Sequential);
        pages.push_range(0..self.page_count());
        let mut faults = Vec::new();
        while !pages.is_empty() {
            runtime::check_interrupt()?;
            match pages.next_page() {
                Err(error) if error.state == SqlState::UNDEFINED_FILE => return Ok(vec![error]),
                read => faults.extend(read.err()),
            }
        }
        Ok(faults)
    }

    /// Returns the count of pages that the checkpoint answers for.
    pub(crate) fn begin_checkpoint(&self) -> PageNo {
        let _no_truncation = self.allocated.lock();
        let pages = self.page_count();
        self.checkpointed_pages.store(pages, SeqCst);
        pages
    }

    pub(crate) fn dirty_pages(&self) -> impl Iterator<Item = PageNo> {
        let slots = (self.dirty.load(SeqCst) > 0).then(|| self.slots.touched());
        slots.into_iter().flatten().filter(|(_, slot)| slot.load().has(DIRTY)).map(|(page, _)| page)
    }

    /// Blocks the thread.
    pub(crate) fn evict(self: &Arc<Self>, counts: &mut Evicted) -> Result<()> {
        self.evict_pages(0..self.page_count(), counts)
    }

    pub(super) fn evict_pages(self: &Arc<Self>, pages: Range<PageNo>, counts: &mut Evicted) -> Result<()> {
        let dirty: Vec<_> = self.dirty_pages().filter(|page| pages.contains(page)).map(|page| (self, page)).collect();
        dirty.chunks(WRITE_BATCH).try_for_each(|batch| self.pool.write(batch))?;
        counts.flushed += dirty.len() as u64;
        // A page that a checkpoint is writing would be skipped.
        let _no_writes = self.pool.writer.lock();
        self.discard(pages, DIRTY, counts);
        Ok(())
    }

    /// Frees the frames of the idle pages that have none of the flags `keep`.
    fn discard(&self, pages: Range<PageNo>, keep: u64, counts: &mut Evicted) {
        for (_, slot) in self.slots.touched().filter(|(page, _)| pages.contains(page)) {
            match slot
                .update(|state| (state.is_readable() && !state.is_busy() && !state.has(keep)).then_some(State::ABSENT))
            {
                Ok(state) => {
                    self.cached.fetch_sub(1, Relaxed);
                    self.dirty.fetch_sub(state.has(DIRTY).into(), SeqCst);
                    self.pool.release(state.frame());
                    counts.evicted += 1;
                }
                Err(state) => counts.skipped += u64::from(state != State::ABSENT),
            }
        }
    }

    pub(crate) fn mark_dropped(&self) {
        let extending = self.allocated.lock();
        self.dropped.store(true, SeqCst);
        drop(extending);
        let attachment = self.attachment.write().take();
        drop(attachment);
    }

    /// Frees a dropped relation's frames and disk space. The clock takes the pages that are still pinned.
    pub(crate) fn remove(&self) -> Result<()> {
        self.discard(0..self.page_count(), 0, &mut Evicted::default());
        self.pool.writer.lock().forget(self);
        self.remove_file()
    }
}
