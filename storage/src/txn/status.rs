//! What became of each transaction id.
//!
//! Recent ids have a word each in a ring that is read without locking. An id that falls out of the ring is taken to
//! have committed long ago, unless it is recorded as an exception: running, aborted, or not yet seen by all. Aborted
//! ids are forgotten once no page has them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};

use super::Owner;
use super::serializable::Conflicts;
use super::snapshot::Snapshots;
use super::turns::Writer;
use crate::log::Log;
use crate::{Lsn, WriteId};

const RING: u64 = 1 << 16;
const FILTER: u64 = 1 << 14;
/// A set of aborted ids with this many words takes about a megabyte.
const WORTH_FORGETTING: usize = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    /// With the first id of its transaction.
    Running(u64),
    Aborted,
    Committed {
        at: Lsn,
        synchronous: bool,
    },
}

impl Status {
    const SETTLED: Self = Self::Committed { at: Lsn(0), synchronous: false };

    fn to_word(self) -> u64 {
        match self {
            Self::Committed { at, synchronous } => at.0 << 2 | u64::from(synchronous),
            Self::Running(top) => top << 2 | 2,
            Self::Aborted => 3,
        }
    }

    #[inline]
    fn from_word(word: u64) -> Self {
        match word & 3 {
            2 => Self::Running(word >> 2),
            3 => Self::Aborted,
            tag => Self::Committed { at: Lsn(word >> 2), synchronous: tag == 1 },
        }
    }
}

/// A bitmap of ids, by `xid / 64`.
#[derive(Clone, Default, Serialize, Deserialize)]
struct XidSet(BTreeMap<u64, u64>);

impl XidSet {
    fn contains(&self, xid: u64) -> bool {
        self.0.get(&(xid / 64)).is_some_and(|bits| bits >> (xid % 64) & 1 == 1)
    }

    fn insert(&mut self, xid: u64) {
        *self.0.entry(xid / 64).or_default() |= 1 << (xid % 64);
    }

    fn remove(&mut self, xid: u64) {
        let Some(bits) = self.0.get_mut(&(xid / 64)) else { return };
        *bits &= !(1 << (xid % 64));
        if *bits == 0 {
            self.0.remove(&(xid / 64));
        }
    }
}

/// The statuses as a checkpoint saves them, and as recovery brings them up to date.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedStatuses {
    next: u64,
    uncommitted: XidSet,
    forgotten: u64,
}

impl SavedStatuses {
    pub fn initial() -> Self {
        Self { next: WriteId::FIRST_XID, uncommitted: XidSet::default(), forgotten: 0 }
    }

    /// Learns that `xid` was given out, and so were all before it.
    pub fn note(&mut self, xid: u64) {
        (self.next..=xid).for_each(|xid| self.uncommitted.insert(xid));
        self.next = self.next.max(xid + 1);
    }

    pub fn commit(&mut self, xid: u64) {
        self.note(xid);
        self.uncommitted.remove(xid);
    }

    pub fn is_committed(&self, xid: u64) -> bool {
        xid != 0 && xid < self.next && !self.uncommitted.contains(xid)
    }
}

struct Assignment {
    next: u64,
    /// No snapshot is, or will be, older than this.
    horizon: Lsn,
    /// By first id.
    writers: HashMap<u64, Arc<Writer>>,
}

#[derive(Default)]
struct Exceptions {
    aborted: XidSet,
    unsettled: HashMap<u64, Status>,
}

pub(crate) struct Statuses {
    ring: Box<[AtomicU64]>,
    /// The oldest id in the ring.
    oldest: AtomicU64,
    /// Ids below this pass for committed, whatever became of them.
    pub(super) forgotten: AtomicU64,
    /// The position of the newest commit that new snapshots see.
    pub(super) visible: AtomicU64,
    /// The position of the last synchronous commit. It is set before `visible` passes it.
    pub(super) last_synchronous: AtomicU64,
    /// Held for every change.
    assignment: Mutex<Assignment>,
    exceptions: RwLock<Exceptions>,
    /// False where no exception can be, which spares most lookups of old ids the lock.
    filter: Box<[AtomicBool]>,
    pub(super) snapshots: Snapshots,
    pub(super) conflicts: Conflicts,
    pub(super) log: Arc<Log>,
}

impl Statuses {
    pub fn new(saved: &SavedStatuses, log: Arc<Log>) -> Self {
        let statuses = Self {
            ring: (0..RING).map(|_| AtomicU64::new(0)).collect(),
            oldest: saved.next.into(),
            forgotten: saved.forgotten.into(),
            visible: log.end().0.into(),
            last_synchronous: 0.into(),
            assignment: Mutex::new(Assignment { next: saved.next, horizon: Lsn(0), writers: HashMap::new() }),
            exceptions: RwLock::new(Exceptions { aborted: saved.uncommitted.clone(), unsettled: HashMap::new() }),
            filter: (0..FILTER).map(|_| AtomicBool::new(false)).collect(),
            snapshots: Snapshots::default(),
            conflicts: Conflicts::default(),
            log,
        };
        saved.uncommitted.0.keys().for_each(|word| statuses.filter_for(word * 64).store(true, Relaxed));
        statuses
    }

    #[inline]
    fn filter_for(&self, xid: u64) -> &AtomicBool {
        &self.filter[(xid / 64 % FILTER) as usize]
    }

    #[inline]
    pub(super) fn get(&self, xid: u64) -> Status {
        if xid < WriteId::FIRST_XID {
            return if xid == 0 { Status::Aborted } else { Status::SETTLED };
        }
        // The word is overwritten only after `oldest` has passed its id, so it is checked afterwards.
        let word = self.ring[(xid % RING) as usize].load(Acquire);
        if xid >= self.oldest.load(Acquire) {
            Status::from_word(word)
        } else if self.filter_for(xid).load(Acquire) {
            self.get_exception(xid)
        } else {
            Status::SETTLED
        }
    }

    fn get_exception(&self, xid: u64) -> Status {
        let exceptions = self.exceptions.read();
        let otherwise = || if exceptions.aborted.contains(xid) { Status::Aborted } else { Status::SETTLED };
        exceptions.unsettled.get(&xid).copied().unwrap_or_else(otherwise)
    }

    fn set_exception(&self, xid: u64, status: Status) {
        let mut exceptions = self.exceptions.write();
        self.filter_for(xid).store(true, Release);
        if status == Status::Aborted {
            exceptions.unsettled.remove(&xid);
            exceptions.aborted.insert(xid);
        } else {
            exceptions.unsettled.insert(xid, status);
        }
    }

    /// Gives an id to the transaction whose first id is `top`, or to a new one.
    pub(super) fn assign(&self, top: Option<u64>, owner: Owner) -> u64 {
        let mut assignment = self.assignment.lock();
        let xid = assignment.next;
        assignment.next += 1;
        let oldest = self.oldest.load(Relaxed);
        if xid - oldest == RING {
            if xid.is_multiple_of(RING / 16) {
                assignment.horizon = self.horizon_position();
            }
            match self.get(oldest) {
                Status::Committed { at, .. } if at <= assignment.horizon => {}
                status => self.set_exception(oldest, status),
            }
            self.oldest.store(oldest + 1, Release);
        }
        self.ring[(xid % RING) as usize].store(Status::Running(top.unwrap_or(xid)).to_word(), Release);
        if top.is_none() {
            assignment.writers.insert(xid, Arc::new(Writer::new(owner)));
        }
        xid
    }

    /// Ends some ids of the transaction `top`, and with `last`, the transaction. Commits must come in log order.
    ///
    /// Returns the writer, whose waiters the caller wakes, and whether no other is left.
    pub(super) fn end(&self, top: u64, xids: &[u64], status: Status, last: bool) -> (Option<Arc<Writer>>, bool) {
        let mut assignment = self.assignment.lock();
        for &xid in xids {
            if xid >= self.oldest.load(Relaxed) {
                self.ring[(xid % RING) as usize].store(status.to_word(), Release);
            } else {
                self.set_exception(xid, status);
            }
        }
        if let Status::Committed { at, synchronous } = status {
            if synchronous {
                self.last_synchronous.fetch_max(at.0, Release);
            }
            self.visible.fetch_max(at.0, Release);
        }
        let writer = if last { assignment.writers.remove(&top) } else { assignment.writers.get(&top).cloned() };
        (writer, assignment.writers.is_empty())
    }

    /// The transaction that `xid` belongs to, if the id is still running.
    pub(super) fn writer_of(&self, xid: u64) -> Option<Arc<Writer>> {
        let assignment = self.assignment.lock();
        let Status::Running(top) = self.get(xid) else { return None };
        assignment.writers.get(&top).cloned()
    }

    pub(super) fn next_xid(&self) -> u64 {
        self.assignment.lock().next
    }

    /// In order, the ids below `end` that are running, or committed after `position`.
    pub(super) fn hidden_at(&self, position: Lsn, end: u64) -> Vec<u64> {
        let oldest = self.oldest.load(Acquire);
        let mut ids: Vec<_> = self.exceptions.read().unsettled.keys().copied().filter(|&xid| xid < oldest).collect();
        ids.sort_unstable();
        let is_hidden = |xid: &u64| match self.get(*xid) {
            Status::Running(_) => true,
            Status::Committed { at, .. } => at > position,
            Status::Aborted => false,
        };
        ids.into_iter().chain(oldest..end).filter(is_hidden).collect()
    }

    /// The first id of each transaction that has any.
    pub(super) fn writers(&self) -> Vec<(u64, Owner)> {
        self.assignment.lock().writers.iter().map(|(&top, writer)| (top, writer.owner)).collect()
    }

    /// Every id below this has ended, and has left the ring.
    pub fn ended_before(&self) -> u64 {
        self.assignment.lock().writers.keys().copied().fold(self.oldest.load(Relaxed), u64::min)
    }

    pub fn is_worth_forgetting(&self, before: u64) -> bool {
        let aborted = &self.exceptions.read().aborted.0;
        aborted.len() >= WORTH_FORGETTING && aborted.range(before / 64..).count() <= aborted.len() / 2
    }

    /// No page may have an aborted id below `before`.
    pub fn forget(&self, before: u64) {
        let exceptions = &mut *self.exceptions.write();
        self.forgotten.fetch_max(before / 64 * 64, Release);
        exceptions.aborted.0.retain(|&word, _| word >= before / 64);
        let mut is_needed = vec![false; FILTER as usize];
        let words = exceptions.aborted.0.keys().copied().chain(exceptions.unsettled.keys().map(|xid| xid / 64));
        words.for_each(|word| is_needed[(word % FILTER) as usize] = true);
        self.filter.iter().zip(is_needed).for_each(|(flag, is_needed)| flag.store(is_needed, Release));
    }

    pub fn save(&self) -> SavedStatuses {
        let horizon = self.horizon_position();
        let assignment = self.assignment.lock();
        let mut exceptions = self.exceptions.write();
        exceptions.unsettled.retain(|_, status| !matches!(*status, Status::Committed { at, .. } if at <= horizon));
        let mut uncommitted = exceptions.aborted.clone();
        let recent = (self.oldest.load(Relaxed)..assignment.next).map(|xid| (xid, self.get(xid)));
        for (xid, status) in recent.chain(exceptions.unsettled.iter().map(|(&xid, &status)| (xid, status))) {
            if !matches!(status, Status::Committed { .. }) {
                uncommitted.insert(xid);
            }
        }
        SavedStatuses { next: assignment.next, uncommitted, forgotten: self.forgotten.load(Relaxed) }
    }
}
