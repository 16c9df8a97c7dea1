//! The write-ahead log.
//!
//! Records are appended to a buffer under one mutex, which never fails and never waits: writers call
//! [`Log::prepare_change`] beforehand, which is where they are held back. One thread at a time writes the buffer out,
//! having swapped in an empty one, so the commits that arrive during a write share the next.
//!
//! Lock order: page latches, the tail, transaction statuses. The output is never taken under the tail.

mod archive;
mod reader;
mod record;
mod redo;
mod segments;

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Duration;

pub(crate) use archive::Archiver;
pub use archive::{ArchiveConfig, ArchiveStats};
use parking_lot::Mutex;
pub use record::Change;
use record::Mark;
pub(crate) use record::{Cursor, Event, PageChange, Record};
use runtime::disk::{AlignedBuffer, BLOCK};
use runtime::status::{Wait, waiting};
use segments::SegmentWriter;
pub(crate) use segments::{DIRECTORY, LogIdentity, Segments};
use tokio::sync::Notify;
use types::{Error, Result, error};

use crate::background::{Signal, stop_server};
use crate::ids::PageId;
use crate::{Config, Lsn, Page, WriteId};

/// How far writers may run ahead of the disk.
const MAX_UNWRITTEN: u64 = 16 << 20;
/// The log's thread starts on this much without being asked.
const EAGER_WRITE: usize = 1 << 20;
/// After this many commits in a row that had no company, the next is written by its own thread.
const LONE_STREAK: u32 = 8;
const MAX_INLINE_WRITE: u64 = 64 << 10;

pub(crate) struct Log {
    tail: Mutex<Tail>,
    end: AtomicU64,
    durable: AtomicU64,
    /// Changes may start without a closer look while `end` is below this.
    limit: AtomicU64,
    /// Where recovery would start.
    redo: AtomicU64,
    /// Segments from here on are kept for the archive.
    archived: AtomicU64,
    /// The disk is full, and only a checkpoint can free segments.
    starved: AtomicBool,
    output: Mutex<Output>,
    segments: Segments,
    max_bytes: u64,
    /// Signalled when `durable` or `redo` moves, or the log closes.
    progress: Notify,
    waiting: AtomicU32,
    lone_streak: AtomicU32,
    checkpoint_failure: Mutex<Option<Error>>,
    refusing: AtomicBool,
    closed: AtomicBool,
    pub writer: Arc<Signal>,
    pub checkpointer: Arc<Signal>,
    pub janitor: Arc<Signal>,
    pub archiver: Arc<Signal>,
}

struct Tail {
    /// From the start of the block that holds the first unwritten byte.
    bytes: AlignedBuffer,
    cursor: Cursor,
}

impl Tail {
    #[inline]
    fn push(&mut self, body: &[u8], checksum: u32) {
        let header = self.cursor.advance(body.len(), checksum);
        self.bytes.extend_from_slice(&header);
        self.bytes.extend_from_slice(body);
    }
}

#[derive(Default)]
struct Output {
    bytes: AlignedBuffer,
    segment: SegmentWriter,
}

thread_local! {
    static SCRATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

impl Log {
    /// Starts a new segment after `old_end`. It counts only once a checkpoint has pointed at it.
    pub fn open(config: &Config, segments: Segments, old_end: Cursor) -> Result<Self> {
        let start = (old_end.position.0 + 1).next_multiple_of(segments.size());
        segments.resume_at(start)?;
        Ok(Self {
            tail: Mutex::new(Tail { bytes: AlignedBuffer::default(), cursor: old_end.moved_to(Lsn(start)) }),
            end: start.into(),
            durable: start.into(),
            limit: 0.into(),
            redo: start.into(),
            archived: u64::MAX.into(),
            starved: false.into(),
            output: Mutex::default(),
            max_bytes: config.max_wal_bytes.saturating_sub(3 * segments.size()).max(2 * segments.size()),
            segments,
            progress: Notify::new(),
            waiting: 0.into(),
            lone_streak: 0.into(),
            checkpoint_failure: Mutex::default(),
            refusing: false.into(),
            closed: false.into(),
            writer: Arc::default(),
            checkpointer: Arc::default(),
            janitor: Arc::default(),
            archiver: Arc::default(),
        })
    }

    pub fn identity(&self) -> LogIdentity {
        self.segments.identity()
    }

    /// Segments exist durably up to here.
    pub fn segments_end(&self) -> Lsn {
        Lsn(self.segments.ready())
    }

    pub fn cursor(&self) -> Cursor {
        self.tail.lock().cursor
    }

    pub fn end(&self) -> Lsn {
        Lsn(self.end.load(Acquire))
    }

    #[inline]
    pub fn durable(&self) -> Lsn {
        Lsn(self.durable.load(Acquire))
    }

    /// Waits until the buffer, the disk and `max_wal_size` all have room for more changes.
    #[inline]
    pub fn prepare_change(&self) -> Result<()> {
        runtime::NoWait::assert_outside();
        if self.end.load(Relaxed) < self.limit.load(Relaxed) { Ok(()) } else { self.make_room() }
    }

    #[cold]
    fn make_room(&self) -> Result<()> {
        // What is kept back on disk lets the changes under way, and their commits, finish on a full disk.
        let reserve = self.segments.size() / 2;
        loop {
            let progress = self.progress.notified();
            if self.refusing.load(SeqCst) {
                return Err(shutting_down());
            }
            let (end, redo) = (self.end().0, self.redo.load(Acquire));
            if self.segments.ready() <= end + reserve
                && let Err(error) = runtime::blocking(|| self.segments.prepare_through(end + reserve + 1))
            {
                let frees_a_segment = redo / self.segments.size() < end / self.segments.size();
                if !frees_a_segment || self.checkpoint_failure.lock().is_some() {
                    return Err(error);
                }
                self.starved.store(true, SeqCst);
                self.checkpointer.demand();
                waiting(Wait::LogRoom, || runtime::wait(progress));
                continue;
            }
            let (buffered, kept) = (self.durable().0 + MAX_UNWRITTEN, redo + self.max_bytes);
            if end < buffered.min(kept) {
                self.limit.store(buffered.min(kept).min(self.segments.ready() - reserve), Relaxed);
                return Ok(());
            }
            if end >= kept {
                self.checkpoint_failure.lock().clone().map_or(Ok(()), Err)?;
                self.checkpointer.demand();
            }
            self.writer.demand();
            waiting(Wait::LogRoom, || runtime::wait(progress));
        }
    }

    pub fn append_pages<'a>(&self, by: WriteId, changes: impl Iterator<Item = (PageId, &'a Page, Change<'a>)>) -> Lsn {
        self.append(|body| record::encode_pages(body, by, changes), |_| ())
    }

    /// `publish` runs before any later record is appended.
    pub fn append_event(&self, event: &Event, publish: impl FnOnce(Lsn)) -> Lsn {
        self.append(|body| record::encode_event(body, event), publish)
    }

    fn append(&self, encode: impl FnOnce(&mut Vec<u8>), publish: impl FnOnce(Lsn)) -> Lsn {
        SCRATCH.with_borrow_mut(|body| {
            body.clear();
            encode(body);
            let checksum = crc_fast::crc32_iscsi(body);
            let mut tail = self.tail.lock();
            let buffered = tail.bytes.len();
            tail.push(body, checksum);
            let (end, worth_writing) =
                (tail.cursor.position, buffered < EAGER_WRITE && tail.bytes.len() >= EAGER_WRITE);
            self.end.store(end.0, Release);
            publish(end);
            drop(tail);
            if worth_writing {
                self.writer.raise();
            }
            end
        })
    }

    /// Waits until `lsn` is durable. `alone` says that no other transaction is writing.
    pub fn flush(&self, lsn: Lsn, alone: bool) -> Result<()> {
        let durable = self.durable();
        if durable >= lsn {
            return Ok(());
        }
        // Writing inline saves two wake-ups, but blocks the worker and forgoes company in the write.
        if self.waiting.fetch_add(1, Relaxed) > 0 || !alone {
            self.lone_streak.store(0, Relaxed);
        } else if self.lone_streak.fetch_add(1, Relaxed) >= LONE_STREAK
            && self.end().0 - durable.0 <= MAX_INLINE_WRITE
            && let Some(mut output) = self.output.try_lock()
        {
            self.write(&mut output);
        }
        runtime::wait_for_lull(|| self.durable() >= lsn);
        let mut asked = false;
        let result = loop {
            let progress = self.progress.notified();
            if self.durable() >= lsn {
                break Ok(());
            }
            if self.closed.load(SeqCst) {
                break Err(shutting_down());
            }
            if !std::mem::replace(&mut asked, true) {
                self.writer.demand();
            }
            waiting(Wait::LogWrite, || runtime::wait(progress));
        };
        self.waiting.fetch_sub(1, Relaxed);
        result
    }

    /// Like [`flush`](Self::flush), for background threads.
    pub fn write_through(&self, lsn: Lsn) {
        if self.durable() < lsn {
            self.write(&mut self.output.lock());
        }
    }

    /// One round of the log's thread. The pause bounds what a crash can lose of asynchronous commits.
    pub fn write_round(&self) -> Duration {
        let end = self.end();
        let idle = self.durable() == end;
        self.write_through(end);
        Duration::from_millis(if idle { 100 } else { 10 })
    }

    fn write(&self, output: &mut Output) {
        let mut tail = self.tail.lock();
        let durable = self.durable();
        if tail.cursor.position == durable || self.closed.load(SeqCst) {
            return;
        }
        let mark = Mark { durable, time: types::datetime::now() }.encode(self.identity().salt);
        tail.push(&mark, crc_fast::crc32_iscsi(&mark));
        let end = tail.cursor.position.0;
        self.end.store(end, Release);
        std::mem::swap(&mut tail.bytes, &mut output.bytes);
        tail.bytes.truncate(0);
        tail.bytes.extend_from_slice(&output.bytes[output.bytes.len() / BLOCK * BLOCK..]);
        drop(tail);
        let start = end - output.bytes.len() as u64;
        if let Err(error) = output.segment.write(&self.segments, start, &mut output.bytes) {
            stop_server(error);
        }
        self.durable.store(end, Release);
        self.progress.notify_waiters();
        let crosses_segments = durable.0 / self.segments.size() < end / self.segments.size();
        if self.segments.ready() < self.wanted_on_disk() {
            self.janitor.raise();
        }
        if self.wants_checkpoint() && (crosses_segments || self.is_nearly_full()) {
            self.checkpointer.raise();
        }
        if crosses_segments {
            self.archiver.raise();
        }
    }

    fn wanted_on_disk(&self) -> u64 {
        self.end().0 + self.segments.size() * 3 / 2
    }

    pub fn prepare_segments(&self) {
        // Writers get the error when they run out of room.
        _ = self.segments.prepare_through(self.wanted_on_disk());
    }

    pub fn bytes_since_checkpoint(&self) -> u64 {
        self.end().0.saturating_sub(self.redo.load(Acquire))
    }

    pub fn wants_checkpoint(&self) -> bool {
        self.bytes_since_checkpoint() > self.max_bytes / 2 || self.starved.load(SeqCst)
    }

    pub fn is_nearly_full(&self) -> bool {
        self.bytes_since_checkpoint() > self.max_bytes / 8 * 7 || self.starved.load(SeqCst)
    }

    /// Lets go of the log before `redo`.
    pub fn checkpointed(&self, redo: Lsn) {
        if let Err(error) = self.segments.recycle(redo.0.min(self.archived.load(Acquire)), redo.0 + self.max_bytes) {
            tracing::warn!("old log segments stay until the next checkpoint: {error}");
        }
        self.redo.store(redo.0, Release);
        self.starved.store(false, SeqCst);
        *self.checkpoint_failure.lock() = None;
        self.progress.notify_waiters();
    }

    pub fn checkpoint_failed(&self, error: Error) {
        *self.checkpoint_failure.lock() = Some(error);
        self.checkpointer.raise();
        self.progress.notify_waiters();
    }

    pub fn refuse_changes(&self) {
        self.refusing.store(true, SeqCst);
        self.limit.store(0, SeqCst);
        self.progress.notify_waiters();
    }

    /// Nothing is written after this returns.
    pub fn close(&self) {
        let _output = self.output.lock();
        self.closed.store(true, SeqCst);
        self.refuse_changes();
    }
}

pub(crate) fn shutting_down() -> Error {
    error!(ADMIN_SHUTDOWN, "the database system is shutting down")
}
