//! Snapshots, and the horizon behind which no snapshot looks.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

use super::status::Status;
use super::{Sharded, Statuses, Transaction};
use crate::{Lsn, WriteId};

/// The positions of the live snapshots, each with a count. Within a shard they are taken in rising order.
pub(super) type Snapshots = Sharded<VecDeque<(Lsn, u32)>>;

/// The commits up to one log position, and the earlier commands of one transaction.
#[derive(Clone)]
pub struct Snapshot {
    registration: Arc<Registration>,
    /// The transaction's own writes are seen below this.
    own_bound: WriteId,
    /// What it reads and what it hides count towards serializability.
    is_watched: bool,
}

pub(super) struct Registration {
    position: Lsn,
    txn: Arc<Transaction>,
}

impl Snapshot {
    pub(super) fn take(txn: &Arc<Transaction>) -> Self {
        let statuses = &txn.shared.statuses;
        // Reading the position under the shard's lock keeps the horizon from passing it unnoticed.
        let mut live = statuses.snapshots.shard(txn.shard).lock();
        let position = Lsn(statuses.visible.load(Acquire));
        match live.back_mut() {
            Some((newest, count)) if *newest == position => *count += 1,
            _ => live.push_back((position, 1)),
        }
        drop(live);
        Self::over(Arc::new(Registration { position, txn: txn.clone() }))
    }

    fn over(registration: Arc<Registration>) -> Self {
        Self { own_bound: registration.txn.own_bound(), registration, is_watched: false }
    }

    pub(super) fn watched(self) -> Self {
        Self { is_watched: true, ..self }
    }

    #[inline]
    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    /// A row is visible if its inserter is seen and its deleter is not.
    #[inline]
    pub fn sees(&self, id: WriteId) -> bool {
        let Registration { position, txn } = &*self.registration;
        match txn.shared.statuses.get(id.xid()) {
            Status::Committed { at, synchronous } if at <= *position => {
                if synchronous {
                    txn.depend_on(at);
                }
                true
            }
            Status::Running(top) if txn.has_top(top) => id < self.own_bound,
            Status::Aborted => false,
            concurrent => {
                if self.is_watched {
                    self.note_hidden_write(id.xid(), matches!(concurrent, Status::Committed { .. }));
                }
                false
            }
        }
    }

    pub fn transaction(&self) -> &Arc<Transaction> {
        &self.registration.txn
    }

    /// The same commits, with the commands that the transaction has finished since.
    pub fn at_current_command(&self) -> Self {
        Self { is_watched: self.is_watched, ..Self::over(self.registration.clone()) }
    }

    /// All commits so far, for the same transaction.
    pub fn latest(&self) -> Self {
        Self { is_watched: self.is_watched, ..self.transaction().snapshot() }
    }

    /// The transaction ids whose commits it does not see: those listed, and all from the second on.
    pub fn hidden_ids(&self) -> (Vec<u64>, u64) {
        let statuses = &self.transaction().shared.statuses;
        let mut end = statuses.next_xid();
        let mut hidden = statuses.hidden_at(self.position(), end);
        while hidden.pop_if(|last| *last + 1 == end).is_some() {
            end -= 1;
        }
        (hidden, end)
    }

    /// Records it as the one that all of its transaction's statements use.
    #[must_use]
    pub fn fixed(self) -> Self {
        self.transaction().state.lock().fixed_snapshot = Arc::downgrade(&self.registration);
        self
    }

    pub fn position(&self) -> Lsn {
        self.registration.position
    }
}

impl Transaction {
    /// The same commits as another transaction's snapshot.
    pub fn snapshot_like(self: &Arc<Self>, source: &Snapshot) -> Snapshot {
        let (position, mut live) = (source.position(), self.shared.statuses.snapshots.shard(self.shard).lock());
        let place = live.partition_point(|&(other, _)| other < position);
        match live.get_mut(place) {
            Some((same, count)) if *same == position => *count += 1,
            _ => live.insert(place, (position, 1)),
        }
        drop(live);
        Snapshot::over(Arc::new(Registration { position, txn: self.clone() }))
    }

    /// What its statements see: the snapshot that was [`Snapshot::fixed`], or else a new one.
    pub fn statement_snapshot(self: &Arc<Self>) -> Snapshot {
        let fixed = self.state.lock().fixed_snapshot.upgrade();
        fixed.map_or_else(|| self.snapshot(), Snapshot::over)
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("position", &self.position()).field("own_bound", &self.own_bound).finish()
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut live = self.txn.shared.statuses.snapshots.shard(self.txn.shard).lock();
        let index = live.partition_point(|&(position, _)| position < self.position);
        live[index].1 -= 1;
        if live[index].1 == 0 {
            live.remove(index);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Running,
    Aborted,
    /// Committed, but some snapshot does not see it, or a reader may have to wait for it to be durable.
    Recent,
    /// Seen by all, for good.
    Settled,
}

/// Decides what may be pruned. An old one is still safe, only less useful.
#[derive(Clone)]
pub struct Horizon {
    position: Lsn,
    statuses: Arc<Statuses>,
}

impl Horizon {
    #[inline]
    pub fn fate(&self, id: WriteId) -> Fate {
        match self.statuses.get(id.xid()) {
            Status::Running(_) => Fate::Running,
            Status::Aborted => Fate::Aborted,
            Status::Committed { at, .. } if at <= self.position => Fate::Settled,
            Status::Committed { .. } => Fate::Recent,
        }
    }

    pub fn position(&self) -> Lsn {
        self.position
    }
}

impl Statuses {
    pub fn horizon(self: &Arc<Self>) -> Horizon {
        Horizon { position: self.horizon_position(), statuses: self.clone() }
    }

    pub(super) fn horizon_position(&self) -> Lsn {
        // Readers must go on meeting a synchronous commit until it is durable, to wait for it. Any other may settle
        // at once, as what is done about it follows it in the log.
        let (visible, durable) = (Lsn(self.visible.load(Acquire)), self.log.durable());
        let newest = if self.last_synchronous.load(Acquire) <= durable.0 { visible } else { visible.min(durable) };
        self.snapshots.shards().filter_map(|live| live.lock().front().map(|&(oldest, _)| oldest)).fold(newest, Lsn::min)
    }
}
