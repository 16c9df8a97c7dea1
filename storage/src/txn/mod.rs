//! Transactions.
//!
//! A commit is visible, and its locks are free, as soon as its record is in the log buffer, so a contended row is not
//! bound by the disk. What keeps that safe is [`Transaction::wait_durable`]: a transaction that has met the write of a
//! synchronous commit tells its client nothing until that commit is durable.

mod locks;
mod row_locks;
mod serializable;
mod sharded;
mod snapshot;
mod status;
mod turns;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

pub(crate) use locks::Locks;
pub use locks::{LockMode, LockReport, LockTag, Locked};
use locks::{Locker, Timeouts};
use parking_lot::Mutex;
pub use row_locks::RowLockMode;
pub(crate) use row_locks::RowLocks;
pub use serializable::ChangedKeys;
use sharded::Sharded;
use smallvec::SmallVec;
pub use snapshot::{Fate, Horizon, Snapshot};
use status::Status;
pub(crate) use status::{SavedStatuses, Statuses};
use turns::Turn;
use types::{Error, Result};

use crate::background::stop_server;
use crate::log::Event;
use crate::storage::Shared;
use crate::{FileId, Lsn, Persistence, Relation, Tid, WriteId};

/// Who holds a lock: a connection's id, or a number above those for a transaction without one.
type Owner = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteStatus {
    /// By this transaction, and not rolled back.
    Own,
    Running,
    Committed,
    Aborted,
}

/// A point to roll back to. Releasing one is just forgetting it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Savepoint {
    xids: usize,
    /// Locks are numbered as they are taken, because any of them may be released early.
    locks: u64,
}

/// Dropping an unfinished one rolls it back.
pub struct Transaction {
    shared: Arc<Shared>,
    owner: Owner,
    shard: usize,
    /// The first transaction id, or zero.
    top: AtomicU64,
    /// The current command's write id, or zero.
    current: AtomicU64,
    /// Above the write ids of the finished commands, and no higher than any later one.
    own_bound: AtomicU64,
    /// The log position that must be durable before the client hears anything.
    depends_on: AtomicU64,
    /// For a serializable transaction that could be part of an anomaly.
    participant: OnceLock<Arc<serializable::Participant>>,
    state: Mutex<State>,
}

struct State {
    xids: Vec<u64>,
    /// Whether the last id may take more commands. A savepoint closes it.
    xid_is_open: bool,
    last_write: WriteId,
    finished: bool,
    /// The snapshot that all of its statements use, if there is one.
    fixed_snapshot: Weak<snapshot::Registration>,
    timeouts: Timeouts,
    locks: SmallVec<[(u64, LockTag, LockMode); 4]>,
    locks_taken: u64,
    /// These three are in order of the id that they belong to.
    row_locks: Vec<(u64, Arc<RowLocks>)>,
    created: Vec<(u64, FileId)>,
    dropped: Vec<(u64, FileId)>,
}

impl Transaction {
    pub(crate) fn begin(shared: Arc<Shared>, connection: Option<u32>) -> Arc<Self> {
        static UNCONNECTED: AtomicU64 = AtomicU64::new(1 << u32::BITS);
        let state = State {
            xids: Vec::new(),
            xid_is_open: false,
            last_write: WriteId::NONE,
            finished: false,
            fixed_snapshot: Weak::new(),
            timeouts: Timeouts { lock: None, deadlock: Duration::from_secs(1) },
            locks: SmallVec::new(),
            locks_taken: 0,
            row_locks: Vec::new(),
            created: Vec::new(),
            dropped: Vec::new(),
        };
        Arc::new(Self {
            shared,
            owner: connection.map_or_else(|| UNCONNECTED.fetch_add(1, Relaxed), Owner::from),
            shard: sharded::this_threads_shard(),
            top: 0.into(),
            current: 0.into(),
            own_bound: 0.into(),
            depends_on: 0.into(),
            participant: OnceLock::new(),
            state: Mutex::new(state),
        })
    }

    /// Sees all commits so far, and this transaction's earlier commands.
    pub fn snapshot(self: &Arc<Self>) -> Snapshot {
        Snapshot::take(self)
    }

    /// Makes what has been written so far visible to this transaction's later snapshots.
    pub fn next_command(&self) {
        if self.current.load(Acquire) != 0 {
            self.end_command(&self.state.lock());
        }
    }

    fn end_command(&self, state: &State) {
        self.own_bound.store(state.last_write.0 + 1, Release);
        self.current.store(0, Release);
    }

    fn own_bound(&self) -> WriteId {
        WriteId(self.own_bound.load(Acquire))
    }

    #[inline]
    fn has_top(&self, top: u64) -> bool {
        self.top.load(Acquire) == top
    }

    /// The current command's. It is assigned on first use, without waiting.
    #[inline]
    pub fn write_id(&self) -> WriteId {
        match self.current.load(Acquire) {
            0 => self.assign_write_id(),
            id => WriteId(id),
        }
    }

    fn assign_write_id(&self) -> WriteId {
        let mut state = self.state.lock();
        if self.current.load(Acquire) == 0 {
            let next = WriteId(state.last_write.0 + 1);
            if state.xids.last().is_some_and(|&xid| next.xid() > xid) {
                state.xid_is_open = false;
            }
            state.last_write = next.max(WriteId::first_of(self.open_xid(&mut state)));
            self.current.store(state.last_write.0, Release);
        }
        state.last_write
    }

    fn open_xid(&self, state: &mut State) -> u64 {
        assert!(!state.finished, "the transaction has ended");
        if !state.xid_is_open {
            let top = self.id();
            let xid = self.shared.statuses.assign(top, self.owner);
            self.top.store(top.unwrap_or(xid), Release);
            state.xids.push(xid);
            self.note_xid(xid);
            state.xid_is_open = true;
        }
        state.xids[state.xids.len() - 1]
    }

    /// The id that stands for the whole transaction, once it has one.
    pub fn id(&self) -> Option<u64> {
        Some(self.top.load(Acquire)).filter(|&top| top != 0)
    }

    /// `None` for an id that has not been given out.
    pub fn status_of_id(&self, xid: u64) -> Option<WriteStatus> {
        (xid < self.shared.statuses.next_xid()).then(|| self.status(WriteId::first_of(xid)))
    }

    /// Whether the id is so old that it passes for committed, whatever became of it.
    pub fn is_forgotten(&self, xid: u64) -> bool {
        (WriteId::FIRST_XID..self.shared.statuses.forgotten.load(Acquire)).contains(&xid)
    }

    pub fn has_written(&self) -> bool {
        self.state.lock().last_write != WriteId::NONE
    }

    /// The status now, whatever any snapshot sees.
    #[inline]
    pub fn status(&self, id: WriteId) -> WriteStatus {
        let statuses = &self.shared.statuses;
        match statuses.get(id.xid()) {
            Status::Running(top) if self.has_top(top) => WriteStatus::Own,
            Status::Running(_) => WriteStatus::Running,
            Status::Aborted => WriteStatus::Aborted,
            // A commit counts from the moment when a new snapshot would see it.
            Status::Committed { at, .. } if at.0 > statuses.visible.load(Acquire) => WriteStatus::Running,
            Status::Committed { at, synchronous } => {
                if synchronous {
                    self.depend_on(at);
                }
                WriteStatus::Committed
            }
        }
    }

    /// Waits until the (sub)transaction of `id` has ended.
    pub fn wait_for(&self, id: WriteId) -> Result<()> {
        self.wait_for_turn(id).map(drop)
    }

    /// Like [`Self::wait_for`], and holds back those who began to wait later until the result is dropped.
    pub(crate) fn wait_for_turn(&self, id: WriteId) -> Result<Option<Turn>> {
        if self.status(id) != WriteStatus::Running {
            return Ok(None);
        }
        let timeouts = self.state.lock().timeouts;
        self.shared.locks.wait_for_write(self.owner, id.xid(), &self.shared.statuses, timeouts)
    }

    #[inline]
    pub(crate) fn depend_on(&self, lsn: Lsn) {
        if lsn.0 > self.depends_on.load(Relaxed) {
            self.depends_on.fetch_max(lsn.0, Relaxed);
        }
    }

    /// Call it before sending the client anything, errors included.
    #[inline]
    pub fn wait_durable(&self) {
        // This fails only once the storage has been shut down, when no client is left.
        _ = self.shared.log.flush(Lsn(self.depends_on.load(Relaxed)), false);
    }

    pub fn savepoint(&self) -> Savepoint {
        let mut state = self.state.lock();
        self.end_command(&state);
        state.xid_is_open = false;
        Savepoint { xids: state.xids.len(), locks: state.locks_taken }
    }

    /// Undoes the writes, files and locks since `savepoint`, which stays valid.
    pub fn rollback_to(&self, savepoint: Savepoint) {
        self.undo(&mut self.state.lock(), savepoint, false);
    }

    pub fn rollback(&self) {
        let mut state = self.state.lock();
        if !std::mem::replace(&mut state.finished, true) {
            self.end_serializable(false);
            self.undo(&mut state, Savepoint::default(), true);
        }
    }

    fn undo(&self, state: &mut State, savepoint: Savepoint, last: bool) {
        let Shared { statuses, files, log, .. } = &*self.shared;
        self.end_command(state);
        state.xid_is_open = false;
        let xids = state.xids.split_off(savepoint.xids.min(state.xids.len()));
        let top = self.top.load(Acquire);
        if top != 0 {
            let first = xids.first().copied().unwrap_or(u64::MAX);
            for (_, file) in split_from(&mut state.dropped, first) {
                _ = files.get(file).map(|file| file.dropped_by.store(0, SeqCst));
            }
            let (writer, _) = statuses.end(top, &xids, Status::Aborted, last);
            split_from(&mut state.row_locks, first).for_each(|(xid, locks)| locks.release(xid));
            writer.inspect(|writer| writer.call_waiters());
            for (_, file) in split_from(&mut state.created, first) {
                files.doom(file);
                log.janitor.raise();
            }
        }
        self.release_locks(state, savepoint.locks);
    }

    /// Returns when the commit is durable, or at once if it is not `synchronous`.
    pub fn commit(&self, synchronous: bool) -> Result<()> {
        self.finish(synchronous, None::<fn()>)
    }

    /// For DDL: runs `publish` once the commit is durable, and only then releases the table locks.
    pub fn commit_and_publish(&self, publish: impl FnOnce()) -> Result<()> {
        self.finish(true, Some(publish))
    }

    fn finish(&self, synchronous: bool, publish: Option<impl FnOnce()>) -> Result<()> {
        let mut state = self.state.lock();
        if state.finished {
            return Err(Error::internal("the transaction has ended already"));
        }
        self.prepare_serializable()?;
        state.finished = true;
        self.current.store(0, Release);
        let dropped: Vec<_> = state.dropped.drain(..).map(|(_, file)| file).collect();
        let mut alone = false;
        if self.top.load(Acquire) != 0 {
            alone = or_stop(|| self.record_commit(&mut state, synchronous || !dropped.is_empty(), dropped.clone()));
        }
        self.end_serializable(true);
        if publish.is_none() {
            self.release_locks(&mut state, 0);
        }
        drop(state);
        let flushed = self.shared.log.flush(Lsn(self.depends_on.load(Relaxed)), alone);
        if let Some(publish) = publish {
            if flushed.is_ok() {
                or_stop(publish);
            }
            self.release_locks(&mut self.state.lock(), 0);
        }
        flushed?;
        if !dropped.is_empty() {
            dropped.into_iter().for_each(|file| self.shared.files.doom(file));
            runtime::blocking(|| self.shared.files.remove_doomed());
        }
        Ok(())
    }

    /// Returns whether no other transaction is writing.
    fn record_commit(&self, state: &mut State, synchronous: bool, dropped: Vec<FileId>) -> bool {
        let Shared { log, statuses, .. } = &*self.shared;
        let event = Event::Commit { xids: std::mem::take(&mut state.xids), dropped };
        let Event::Commit { xids, .. } = &event else { unreachable!() };
        let mut ended = (None, false);
        let mut end =
            |at| ended = statuses.end(self.top.load(Acquire), xids, Status::Committed { at, synchronous }, true);
        // Ids that only locked rows, or were all rolled back, are on no page, so the log need not know their end.
        if xids.first().is_none_or(|&first| state.last_write.xid() < first) {
            end(Lsn(0));
        } else {
            let at = log.append_event(&event, end);
            if synchronous {
                self.depend_on(at);
            }
        }
        let (writer, alone) = ended;
        state.row_locks.drain(..).for_each(|(xid, locks)| locks.release(xid));
        writer.inspect(|writer| writer.call_waiters());
        alone
    }

    pub(crate) fn create_file(&self, persistence: Persistence) -> FileId {
        let xid = self.write_id().xid();
        let file = self.shared.files.create(persistence, xid);
        self.state.lock().created.push((xid, file));
        file
    }

    pub(crate) fn drop_file(&self, id: FileId) -> Result<()> {
        let (file, xid) = (self.shared.files.get(id)?, self.write_id().xid());
        if file.dropped_by.compare_exchange(0, xid, SeqCst, SeqCst).is_ok() {
            self.state.lock().dropped.push((xid, id));
        }
        Ok(())
    }

    pub fn set_timeouts(&self, lock_timeout: Option<Duration>, deadlock_timeout: Duration) {
        self.state.lock().timeouts = Timeouts { lock: lock_timeout, deadlock: deadlock_timeout };
    }

    fn locker(&self) -> Locker {
        Locker { owner: self.owner, address: std::ptr::from_ref(self).addr(), shard: self.shard }
    }

    /// Held until the transaction ends, or rolls back to an earlier savepoint.
    pub fn lock(&self, tag: LockTag, mode: LockMode) -> Result<()> {
        /// A loop's statements ask for the same few locks again and again.
        const RECENT: usize = 8;
        let state = self.state.lock();
        if state.locks.iter().rev().take(RECENT).any(|&(_, held, held_mode)| (held, held_mode) == (tag, mode)) {
            return Ok(());
        }
        let timeouts = state.timeouts;
        drop(state);
        self.acquire(tag, mode, Some(timeouts)).map(drop)
    }

    /// Waits for those who now hold a lock that conflicts with `mode`, without taking it.
    pub fn wait_for_holders(&self, tag: LockTag, mode: LockMode) -> Result<()> {
        let timeouts = self.state.lock().timeouts;
        self.shared.locks.wait_for_holders(self.owner, tag, mode, timeouts)
    }

    #[must_use]
    pub fn try_lock(&self, tag: LockTag, mode: LockMode) -> bool {
        self.acquire(tag, mode, None) == Ok(true)
    }

    fn acquire(&self, tag: LockTag, mode: LockMode, timeouts: Option<Timeouts>) -> Result<bool> {
        let acquired = self.shared.locks.acquire(self.locker(), tag, mode, timeouts)?;
        if acquired == Some(true) {
            let state = &mut *self.state.lock();
            state.locks.push((state.locks_taken, tag, mode));
            state.locks_taken += 1;
        }
        Ok(acquired.is_some())
    }

    pub fn unlock(&self, tag: LockTag, mode: LockMode) {
        let mut state = self.state.lock();
        if let Some(index) = state.locks.iter().rposition(|&(_, held, held_mode)| (held, held_mode) == (tag, mode)) {
            state.locks.remove(index);
            self.shared.locks.release(self.locker(), tag, mode);
        }
    }

    fn release_locks(&self, state: &mut State, from: u64) {
        let kept = state.locks.partition_point(|&(number, ..)| number < from);
        state.locks.drain(kept..).for_each(|(_, tag, mode)| self.shared.locks.release(self.locker(), tag, mode));
    }

    /// Everybody's locks and waits, apart from those on rows.
    pub fn all_locks(&self) -> Vec<LockReport> {
        self.shared.locks.report(&self.shared.statuses)
    }

    fn is_rival(&self, xid: u64) -> bool {
        self.status(WriteId::first_of(xid)) == WriteStatus::Running
    }

    /// Somebody whose lock on the row conflicts with `mode`. Call it under the page's latch.
    #[inline]
    pub fn row_blocker(&self, relation: &Relation, tid: Tid, mode: RowLockMode) -> Option<WriteId> {
        relation.row_locks.blocker(tid, mode, |xid| self.is_rival(xid)).map(WriteId::first_of)
    }

    /// Locks the row, or names whom to wait for. Call it under the page's latch.
    pub fn try_lock_row(&self, relation: &Relation, tid: Tid, mode: RowLockMode) -> Result<(), WriteId> {
        let mut state = self.state.lock();
        let (xid, locks) = (self.open_xid(&mut state), &relation.row_locks);
        locks.try_lock(tid, xid, mode, |xid| self.is_rival(xid)).map_err(WriteId::first_of)?;
        let mut of_this_xid = state.row_locks.iter().rev().take_while(|(holder, _)| *holder == xid);
        if !of_this_xid.any(|(_, known)| Arc::ptr_eq(known, locks)) {
            state.row_locks.push((xid, locks.clone()));
        }
        Ok(())
    }

    /// Extends everybody's locks on a row to its new version. Call it under the old page's latch.
    #[inline]
    pub fn carry_row_locks(&self, relation: &Relation, from: Tid, to: Tid) {
        relation.row_locks.carry(from, to);
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.rollback();
        // Locks may have been taken since the transaction ended.
        self.release_locks(&mut self.state.lock(), 0);
    }
}

/// Removes the entries of `first` and later ids.
fn split_from<T>(entries: &mut Vec<(u64, T)>, first: u64) -> impl Iterator<Item = (u64, T)> {
    entries.drain(entries.partition_point(|&(xid, _)| xid < first)..)
}

/// A commit that stopped half way would leave memory and the log in disagreement.
fn or_stop<R>(step: impl FnOnce() -> R) -> R {
    runtime::catch_panic(|| Ok(step())).unwrap_or_else(|error| stop_server(format_args!("a commit failed: {error}")))
}
