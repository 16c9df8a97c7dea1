//! The buffer pool.
//!
//! A page's state (its frame, pins, latch and flags) lives in a slot of its relation, found by page number. A frame
//! is only bytes and a note of whose they are. That lets a writer move a page to a new frame while readers keep the
//! old one, so a pinned reader never sees bytes move and a writer never waits for pins.
//!
//! A frame comes from the free list, from memory not used yet, from the pages that a large scan has finished with,
//! or last from a clock. Whoever needs a frame never writes a dirty page: it queues it for the cleaner thread.
//!
//! Lock order: the writer, page latches, a relation's extension lock, the rest (which are leaves).

pub(crate) mod checksum;
mod data_file;
mod inspect;
mod lazy_array;
mod memory;
mod page;
mod read;
mod relation;
mod slot;
mod write;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};

use data_file::DataDirectory;
pub(crate) use data_file::{DIRECTORY, offset_of, path_of};
use hashbrown::HashMap;
pub use inspect::{Buffer, IoTotals};
pub(crate) use lazy_array::LazyArray;
use memory::{FRAMES_IN_HUGE_PAGE, Memory};
pub use page::{PinnedPage, ReadGuard, SpareFrame, WriteGuard, log_pages};
pub(crate) use read::{MAX_RUN, damaged_page};
pub use relation::{Evicted, Relation};
use runtime::status::{Wait, waiting};
use slot::{DIRTY, Frame, MAX_FRAMES, State};
use smallvec::SmallVec;
use tokio::sync::Notify;
use types::{Error, Result, error};
pub(crate) use write::WRITE_BATCH;
use write::Writer;

use crate::background::Signal;
use crate::log::Log;
use crate::sync::Mutex;
use crate::{Config, PageNo};

pub const PAGE_SIZE: usize = 16384;
/// The bytes at the start of each page that belong to the pool: its checksum and its log position.
pub const PAGE_HEADER: usize = 16;
pub type Page = [u8; PAGE_SIZE];

const MIN_FRAMES: usize = 32;
/// The clock stops while this many dirty pages wait for the cleaner.
const MAX_QUEUED: usize = 4 * WRITE_BATCH;
/// A scan may still hold pins on this many of the pages that it has been given.
const SCAN_LAG: usize = 64;
/// The most memory that is made ready before it is needed: 32 MiB.
const POPULATED_AHEAD: Frame = 16 * FRAMES_IN_HUGE_PAGE;
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);

type Owner = (Arc<Relation>, PageNo);
/// A page's earlier frames, each with its count of pins.
type RetiredFrames = SmallVec<[(Frame, u32); 2]>;

pub(crate) struct Pool {
    memory: Memory,
    /// A cached page keeps its relation alive through this, which is what lets a pin be a plain pointer.
    owners: LazyArray<Mutex<Option<Owner>>>,
    supply: Mutex<Supply>,
    hand: AtomicUsize,
    /// By the address of the page's slot.
    retired: Mutex<HashMap<usize, RetiredFrames>>,
    to_clean: Mutex<Vec<Frame>>,
    /// Stretches of bulk loads, to be written while the load goes on.
    loaded: Mutex<VecDeque<(Arc<Relation>, Range<PageNo>)>>,
    pub cleaner: Arc<Signal>,
    pub populator: Arc<Signal>,
    cleaned: Notify,
    cleaning_failure: Mutex<Option<Error>>,
    reads_done: [Notify; 64],
    frames_reading: AtomicU32,
    totals: IoTotals<std::sync::atomic::AtomicU64>,
    writer: Mutex<Writer>,
    directory: DataDirectory,
    pub log: Arc<Log>,
}

#[derive(Default)]
struct Supply {
    free: Vec<Frame>,
    /// Frames up to this one have been used.
    touched: Frame,
    /// And up to this one, they have memory or are about to.
    populated: Frame,
    scanned: VecDeque<Frame>,
}

enum Verdict {
    Evicted,
    Dirty,
    Kept,
}

impl Pool {
    pub fn new(config: &Config, log: Arc<Log>) -> Result<Self> {
        let frames = (config.pool_bytes / PAGE_SIZE).clamp(MIN_FRAMES, MAX_FRAMES);
        let memory = Memory::new(frames)
            .map_err(|cause| error!(OUT_OF_MEMORY, "could not map {frames} pages for shared_buffers: {cause}"))?;
        Ok(Self {
            memory,
            owners: LazyArray::default(),
            supply: Mutex::default(),
            hand: 0.into(),
            retired: Mutex::default(),
            to_clean: Mutex::default(),
            loaded: Mutex::default(),
            cleaner: Arc::default(),
            populator: Arc::default(),
            cleaned: Notify::new(),
            cleaning_failure: Mutex::default(),
            reads_done: std::array::from_fn(|_| Notify::new()),
            frames_reading: 0.into(),
            totals: IoTotals::default(),
            writer: Mutex::new(Writer::open(config)?),
            directory: DataDirectory::new(config),
            log,
        })
    }

    pub fn capacity(&self) -> usize {
        self.memory.frames()
    }

    fn try_take_frame(&self) -> Option<Frame> {
        loop {
            let mut supply = self.supply.lock();
            if let Some(frame) = supply.free.pop() {
                return Some(frame);
            }
            if (supply.touched as usize) < self.capacity() {
                supply.touched += 1;
                if supply.touched.is_multiple_of(FRAMES_IN_HUGE_PAGE) {
                    self.populator.raise();
                }
                return Some(supply.touched);
            }
            // Taking the newest keeps the start of a table cached for its next scan.
            let newest_idle = supply.scanned.len().saturating_sub(SCAN_LAG);
            let Some(frame) = supply.scanned.remove(newest_idle) else { break };
            drop(supply);
            if let Verdict::Evicted = self.try_evict(frame, false) {
                return Some(frame);
            }
        }
        self.turn_clock()
    }

    fn turn_clock(&self) -> Option<Frame> {
        let mut queued = self.to_clean.lock().len();
        let enough = MAX_QUEUED.min(self.capacity() / 2);
        // Four turns wear out the highest use count.
        let mut steps = 0..4 * self.capacity() + 1;
        let mut found = None;
        while found.is_none() && queued < enough && steps.next().is_some() {
            let frame = (self.hand.fetch_add(1, Relaxed) % self.capacity()) as Frame + 1;
            match self.try_evict(frame, true) {
                Verdict::Evicted => found = Some(frame),
                Verdict::Dirty => {
                    let mut to_clean = self.to_clean.lock();
                    to_clean.push(frame);
                    queued = to_clean.len();
                }
                Verdict::Kept => {}
            }
        }
        if queued >= enough / 4 || (found.is_none() && queued > 0) {
            self.cleaner.raise();
        }
        found
    }

    /// Empties the frame if its page is clean, idle and not lately used. Otherwise `age` brings that closer.
    fn try_evict(&self, frame: Frame, age: bool) -> Verdict {
        let mut owner = self.owners.get(frame).lock();
        let Some((relation, page)) = &*owner else { return Verdict::Kept };
        let mut verdict = Verdict::Kept;
        _ = relation.slot(*page).update(|state| {
            let wanted = !relation.is_dropped();
            let next;
            (verdict, next) = match () {
                () if state.frame() != frame || state.is_busy() => (Verdict::Kept, None),
                () if wanted && state.was_used() => (Verdict::Kept, age.then(|| state.aged())),
                () if wanted && state.has(DIRTY) => (Verdict::Dirty, None),
                () => (Verdict::Evicted, Some(State::ABSENT)),
            };
            next
        });
        if let Verdict::Evicted = verdict {
            relation.cached.fetch_sub(1, Relaxed);
            self.totals.evictions.fetch_add(1, Relaxed);
            *owner = None;
        }
        verdict
    }

    fn take_frame(&self) -> Result<Frame> {
        runtime::NoWait::assert_outside();
        let mut stuck_since = None;
        loop {
            let cleaned = self.cleaned.notified();
            if let Some(frame) = self.try_take_frame() {
                return Ok(frame);
            }
            self.cleaner.demand();
            // Unpinning signals nobody, which keeps it cheap, so this also polls.
            if waiting(Wait::Frame, || runtime::wait_until(Instant::now() + Duration::from_millis(1), cleaned))?
                .is_some()
            {
                self.cleaning_failure.lock().clone().map_or(Ok(()), Err)?;
                stuck_since = None;
            } else if self.to_clean.lock().is_empty()
                && stuck_since.get_or_insert_with(Instant::now).elapsed() > GIVE_UP_AFTER
            {
                return Err(error!(INSUFFICIENT_RESOURCES, "no unpinned buffers available")
                    .hint("You might need to increase \"shared_buffers\"."));
            }
        }
    }

    /// Takes back a frame that no slot points to.
    fn release(&self, frame: Frame) {
        let owner = self.owners.get(frame).lock().take();
        self.supply.lock().free.push(frame);
        drop(owner);
    }

    fn reuse_soon(&self, frame: Frame) {
        let mut supply = self.supply.lock();
        if supply.scanned.len() < self.capacity() {
            supply.scanned.push_back(frame);
        }
    }

    fn write_behind(&self, relation: Arc<Relation>, pages: Range<PageNo>) {
        self.loaded.lock().push_back((relation, pages));
        self.cleaner.raise();
    }

    /// One round of the thread that touches new memory ahead of the workers. Under a hypervisor, the first touch of a
    /// frame takes longer than filling it does.
    pub fn populate(&self) -> Duration {
        let mut supply = self.supply.lock();
        let start = supply.populated.max(supply.touched.next_multiple_of(FRAMES_IN_HUGE_PAGE) + FRAMES_IN_HUGE_PAGE);
        let end = start + FRAMES_IN_HUGE_PAGE;
        if end > (supply.touched + POPULATED_AHEAD.min(2 * supply.touched)).min(self.capacity() as Frame) {
            return Duration::MAX;
        }
        supply.populated = end;
        drop(supply);
        self.memory.populate(start + 1..end + 1);
        Duration::ZERO
    }

    /// One round of the cleaner thread.
    pub fn clean(&self) -> Duration {
        self.clean_for_clock();
        let Some((relation, pages)) = self.loaded.lock().pop_front() else { return Duration::MAX };
        // Pages that fail stay dirty, and a checkpoint reports the error.
        _ = self.write(&pages.map(|page| (&relation, page)).collect::<Vec<_>>());
        Duration::ZERO
    }

    /// Writes the dirty pages that the clock met, and frees their frames.
    fn clean_for_clock(&self) {
        let frames = self.to_clean.lock().clone();
        if frames.is_empty() {
            return;
        }
        let owners: Vec<_> = frames.iter().filter_map(|&frame| self.owners.get(frame).lock().clone()).collect();
        let mut pages: Vec<_> = owners.iter().map(|(relation, page)| (relation, *page)).collect();
        pages.sort_unstable_by_key(|(relation, page)| relation.page_id(*page));
        let written = pages.chunks(WRITE_BATCH).try_for_each(|batch| self.write(batch));
        self.free_idle(frames.iter().copied());
        self.to_clean.lock().drain(..frames.len());
        *self.cleaning_failure.lock() = written.inspect_err(|error| tracing::error!("{error}")).err();
        self.cleaned.notify_waiters();
    }

    fn free_idle(&self, frames: impl Iterator<Item = Frame>) {
        for frame in frames {
            if let Verdict::Evicted = self.try_evict(frame, false) {
                self.supply.lock().free.push(frame);
            }
        }
    }

    /// Frees the idle frames of dropped relations.
    pub fn discard_dropped(&self) {
        self.loaded.lock().clear();
        self.writer.lock().give_up();
        let touched = self.supply.lock().touched;
        self.free_idle(1..=touched);
    }
}
