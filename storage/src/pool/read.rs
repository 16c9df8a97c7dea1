//! Bringing pages into the pool.
//!
//! A read owns its frames and publishes its pages itself, on whichever thread completes it. So it finishes whether
//! or not the scan that asked goes on, and holds nobody up. A failed read just leaves its pages absent: whoever needs
//! one then reads it again and gets the error.

use std::io;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use runtime::disk::{Read, submit_reads};
use runtime::status::{Wait, waiting};
use smallvec::SmallVec;
use types::{Error, Result, bail, error};

use super::data_file::offset_of;
use super::slot::{AWAITED, Frame, READING, State};
use super::{PAGE_SIZE, Page, PinnedPage, Pool, Relation, checksum};
use crate::storage::io_error;
use crate::{IoStats, PageNo, Persistence, Prefetcher, Use, sync};

/// The most pages in one read: 256 KiB.
pub(crate) const MAX_RUN: usize = 16;

struct PageRead {
    relation: Arc<Relation>,
    first: PageNo,
    frames: SmallVec<[Frame; MAX_RUN]>,
    buffers: SmallVec<[libc::iovec; MAX_RUN]>,
    asker: Asker,
}

enum Asker {
    Waiting(Arc<OnceLock<Error>>),
    Prefetcher(Arc<Prefetcher>),
}

// SAFETY: the pointers are to frames that the read owns.
unsafe impl Send for PageRead {}

// SAFETY: frames marked as being read cannot be pinned or evicted, and the list is in the box.
unsafe impl Read for PageRead {
    fn offset(&self) -> u64 {
        offset_of(self.first)
    }

    fn buffers(&self) -> &[libc::iovec] {
        &self.buffers
    }

    fn complete(self: Box<Self>, result: io::Result<()>) {
        let Self { relation, first, frames, asker, .. } = &*self;
        let pool = &relation.pool;
        let mut failure = result.err().map(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => damaged_page(&relation.path(), *first).detail("The file is too short."),
            _ => io_error("read", &relation.path())(error),
        });
        let was_read = failure.is_none();
        pool.totals.reads.fetch_add(1, Relaxed);
        pool.totals.pages_read.fetch_add(frames.len() as u64, Relaxed);
        pool.frames_reading.fetch_sub(frames.len() as u32, Relaxed);
        for (page, &frame) in (*first..).zip(frames) {
            // SAFETY: the frame is still ours, and the kernel has finished with it.
            let intact = was_read && relation.is_sound(page, unsafe { pool.memory.page(frame).as_ref() });
            let before = if intact {
                relation.slot(page).clear(READING | AWAITED)
            } else {
                if let Asker::Waiting(report) = asker {
                    report.get_or_init(|| failure.take().unwrap_or_else(|| damaged_page(&relation.path(), page)));
                }
                relation.cached.fetch_sub(1, Relaxed);
                let before = relation.slot(page).replace(State::ABSENT);
                pool.release(frame);
                before
            };
            if before.has(AWAITED) {
                pool.read_done(frame).notify_waiters();
            }
        }
        if let Asker::Prefetcher(prefetcher) = asker {
            prefetcher.read_ended();
        }
    }
}

impl PageRead {
    fn new(relation: &Relation, first: PageNo, asker: Asker) -> Box<Self> {
        Box::new(Self { relation: relation.share(), first, frames: SmallVec::new(), buffers: SmallVec::new(), asker })
    }

    /// Adds the next page, in `frame`, unless somebody else has loaded it or is doing so.
    fn claim(&mut self, frame: Frame) -> bool {
        let (relation, page) = (&self.relation, self.first + self.frames.len() as PageNo);
        let pool = &relation.pool;
        *pool.owners.get(frame).lock() = Some((relation.clone(), page));
        if relation.slot(page).update(|state| (state == State::ABSENT).then(|| State::arrived(frame, READING))).is_err()
        {
            pool.release(frame);
            return false;
        }
        relation.usage.add(Use::Reads, 1);
        relation.cached.fetch_add(1, Relaxed);
        pool.frames_reading.fetch_add(1, Relaxed);
        self.frames.push(frame);
        self.buffers.push(libc::iovec { iov_base: pool.memory.page(frame).as_ptr().cast(), iov_len: PAGE_SIZE });
        true
    }
}

impl Pool {
    fn read_done(&self, frame: Frame) -> &tokio::sync::Notify {
        &self.reads_done[frame as usize % self.reads_done.len()]
    }
}

pub(crate) fn damaged_page(path: &Path, page: PageNo) -> Error {
    error!(DATA_CORRUPTED, "invalid page in block {page} of file \"{}\"", path.display())
}

impl Relation {
    /// A page that is ahead of the log is from another history, and its write ids mean nothing in this one.
    fn is_sound(&self, number: PageNo, page: &Page) -> bool {
        checksum::is_intact(page, self.page_id(number))
            && (self.persistence() != Persistence::Permanent || checksum::lsn(page) <= self.pool.log.end())
    }

    /// Whether the page exists, and is neither cached nor on its way.
    #[inline]
    pub(crate) fn is_absent(&self, page: PageNo) -> bool {
        self.existing_slot(page).is_some_and(|slot| slot.load() == State::ABSENT)
    }

    #[inline]
    pub(crate) fn is_being_read(&self, page: PageNo) -> bool {
        self.slot(page).load().has(READING)
    }

    /// Queues one read of up to `count` pages from `first`, and returns how many it covers. That is fewer if frames
    /// are short or somebody else has come first.
    pub(crate) fn read_ahead(&self, first: PageNo, count: usize, prefetcher: &Arc<Prefetcher>) -> usize {
        let pool = &self.pool;
        let room = (pool.capacity() / 4).saturating_sub(pool.frames_reading.load(Relaxed) as usize);
        let Ok(file) = self.data_file() else { return 0 };
        let mut read = PageRead::new(self, first, Asker::Prefetcher(prefetcher.clone()));
        let mut frames: SmallVec<[Frame; MAX_RUN]> =
            (0..count.min(room)).map_while(|_| pool.try_take_frame()).collect();
        // Frames that follow each other are one segment to the disk.
        frames.sort_unstable();
        let mut frames = frames.into_iter();
        let claimed = frames.by_ref().take_while(|&frame| read.claim(frame)).count();
        frames.for_each(|frame| pool.release(frame));
        if claimed > 0 {
            prefetcher.read_started();
            file.start_read(read);
        }
        claimed
    }

    /// Waits for the page's read, if one is under way.
    pub(crate) fn await_read(&self, page: PageNo, stats: &mut IoStats) {
        let slot = self.slot(page);
        let frame = slot.load().frame();
        let mut started = None;
        loop {
            let done = self.pool.read_done(frame).notified();
            if slot.update(|state| (state.has(READING) && state.frame() == frame).then(|| state.with(AWAITED))).is_err()
            {
                break;
            }
            started.get_or_insert_with(Instant::now);
            submit_reads();
            waiting(Wait::Read, || sync::wait(done));
        }
        if let Some(started) = started {
            stats.waits += 1;
            stats.wait_time += started.elapsed();
        }
    }

    /// Pins a page that was not readable a moment ago. `asked` says that the caller has started its read.
    #[cold]
    pub(crate) fn pin_missing(
        &self,
        page: PageNo,
        counts_as_use: bool,
        mut asked: bool,
        stats: &mut IoStats,
    ) -> Result<PinnedPage> {
        if page >= self.page_count() {
            bail!(DATA_CORRUPTED, "block {page} is past the end of file \"{}\"", self.path().display());
        }
        loop {
            self.await_read(page, stats);
            if let Some(pinned) = self.try_pin_as(page, counts_as_use) {
                *if asked { &mut stats.pages_read } else { &mut stats.hits } += 1;
                return Ok(pinned);
            }
            if self.is_absent(page) {
                asked |= self.read_now(page, stats)?;
            }
        }
    }

    /// Returns false if somebody else came first.
    fn read_now(&self, page: PageNo, stats: &mut IoStats) -> Result<bool> {
        let frame = self.pool.take_frame()?;
        let file = self.data_file().inspect_err(|_| self.pool.release(frame))?;
        let failure = Arc::new(OnceLock::new());
        let mut read = PageRead::new(self, page, Asker::Waiting(failure.clone()));
        if !read.claim(frame) {
            return Ok(false);
        }
        let started = Instant::now();
        file.start_read(read);
        self.await_read(page, &mut IoStats::default());
        stats.note_read(1, 1);
        stats.waits += 1;
        stats.wait_time += started.elapsed();
        failure.get().cloned().map_or(Ok(true), Err)
    }
}
