//! Locks on tables and other objects, waits for transactions, and the deadlock detector that sees both.
//!
//! Granted locks are recorded in the holder's shard. While nobody holds or wants a strong lock on a tag, that is all
//! that a weak lock does. Anything else takes the queue's mutex and looks through every shard. Requests are granted
//! in order of arrival, except that one may pass those that are waiting for its own connection.
//!
//! Lock order: the queue, then one shard at a time.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use runtime::status::{Wait as WaitEvent, waiting};
use smallvec::SmallVec;
use tokio::sync::Notify;
use types::{Error, Result, bail, error};

use super::{Owner, Sharded, Statuses, Turn};
use crate::FileId;

const PARTITIONS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LockMode {
    AccessShare,
    RowShare,
    RowExclusive,
    ShareUpdateExclusive,
    Share,
    ShareRowExclusive,
    Exclusive,
    AccessExclusive,
}

impl LockMode {
    pub fn conflicts_with(self, other: Self) -> bool {
        const CONFLICTS: [u8; 8] =
            [0b1000_0000, 0b1100_0000, 0b1111_0000, 0b1111_1000, 0b1110_1100, 0b1111_1100, 0b1111_1110, 0b1111_1111];
        CONFLICTS[self as usize] >> other as u8 & 1 == 1
    }

    /// The modes that queries take. They do not conflict with each other.
    fn is_weak(self) -> bool {
        self <= Self::RowExclusive
    }

    /// The modes that conflict with a weak one.
    fn is_strong(self) -> bool {
        self >= Self::Share
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LockTag {
    Relation { database: u32, oid: u32 },
    Object { database: u32, oid: u32 },
    Name { database: u32, hash: u64 },
    Advisory { database: u32, key: u64, pair: bool },
    File(FileId),
}

impl LockTag {
    fn wait(self) -> WaitEvent {
        match self {
            Self::Relation { .. } => WaitEvent::RelationLock,
            Self::Advisory { .. } => WaitEvent::AdvisoryLock,
            _ => WaitEvent::ObjectLock,
        }
    }
}

/// A transaction, as the lock table knows it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Locker {
    pub owner: Owner,
    /// Tells the transactions of one owner apart.
    pub address: usize,
    pub shard: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    pub lock: Option<Duration>,
    pub deadlock: Duration,
}

/// A lock that is held or wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LockReport {
    pub connection: Option<u32>,
    pub on: Locked,
    pub mode: LockMode,
    /// `None` if it is held.
    pub wanted_since: Option<Instant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Locked {
    Tag(LockTag),
    /// A transaction holds its own id, and others wait for that.
    Transaction(u64),
}

type Holders = SmallVec<[(Locker, LockMode); 2]>;

enum Target {
    Lock {
        tag: LockTag,
        mode: LockMode,
        passes_queue: bool,
        retry: Arc<Notify>,
    },
    Write {
        xid: u64,
        holder: Owner,
        statuses: Arc<Statuses>,
    },
    /// For these holders to let go. It holds up nobody who comes later.
    Release {
        tag: LockTag,
        holders: Vec<(Locker, LockMode)>,
        retry: Arc<Notify>,
    },
}

struct Wait {
    owner: Owner,
    target: Target,
    since: Instant,
}

/// Everybody who waits, by order of arrival.
#[derive(Default)]
struct Queue {
    next_ticket: u64,
    waits: BTreeMap<u64, Wait>,
}

impl Queue {
    fn add(&mut self, owner: Owner, target: Target) -> u64 {
        self.next_ticket += 1;
        self.waits.insert(self.next_ticket, Wait { owner, target, since: Instant::now() });
        self.next_ticket
    }

    fn note_release(&mut self, freed: LockTag, holder: (Locker, LockMode)) {
        for wait in self.waits.values_mut() {
            if let Target::Release { tag, holders, retry } = &mut wait.target
                && *tag == freed
            {
                holders.retain(|other| *other != holder);
                retry.notify_one();
            }
        }
        self.wake(freed);
    }

    fn wake(&self, freed: LockTag) {
        for wait in self.waits.values() {
            if let Target::Lock { tag, retry, .. } = &wait.target
                && *tag == freed
            {
                retry.notify_one();
            }
        }
    }
}

/// Why a wait goes on: `owner` holds what it needs, or is only ahead of it in the queue.
#[derive(Clone, Copy)]
struct Blocker {
    owner: Owner,
    holds: bool,
}

pub(crate) struct Locks {
    granted: Sharded<HashMap<LockTag, Holders>>,
    /// How many strong locks are held or wanted, by the tag's hash.
    strong: Box<[AtomicU32; PARTITIONS]>,
    queue: Mutex<Queue>,
}

impl Default for Locks {
    fn default() -> Self {
        Self {
            granted: Sharded::default(),
            strong: Box::new([const { AtomicU32::new(0) }; _]),
            queue: Mutex::default(),
        }
    }
}

impl Locks {
    fn strong_count(&self, tag: LockTag) -> &AtomicU32 {
        &self.strong[foldhash::fast::FixedState::default().hash_one(tag) as usize % PARTITIONS]
    }

    /// Returns whether the lock is new to the locker. Without `timeouts` it does not wait, and may give `None`.
    pub(super) fn acquire(
        &self,
        locker: Locker,
        tag: LockTag,
        mode: LockMode,
        timeouts: Option<Timeouts>,
    ) -> Result<Option<bool>> {
        let mut shard = self.granted.shard(locker.shard).lock();
        if shard.get(&tag).is_some_and(|holders| holders.contains(&(locker, mode))) {
            return Ok(Some(false));
        }
        // A strong locker raises the count before it looks in this shard, so one of us sees the other.
        if mode.is_weak() && self.strong_count(tag).load(SeqCst) == 0 {
            shard.entry(tag).or_default().push((locker, mode));
            return Ok(Some(true));
        }
        drop(shard);
        self.strong_count(tag).fetch_add(mode.is_strong().into(), SeqCst);
        let grant = || self.granted.shard(locker.shard).lock().entry(tag).or_default().push((locker, mode));
        let mut queue = self.queue.lock();
        if self.lock_blockers(locker.owner, tag, mode, queue.waits.values()).is_empty() {
            grant();
            return Ok(Some(true));
        }
        let Some(timeouts) = timeouts else {
            self.strong_count(tag).fetch_sub(mode.is_strong().into(), SeqCst);
            return Ok(None);
        };
        let retry = Arc::new(Notify::new());
        let ticket = queue.add(locker.owner, Target::Lock { tag, mode, passes_queue: false, retry: retry.clone() });
        drop(queue);
        let try_grant = || {
            let mut queue = self.queue.lock();
            let free = self.blockers(&queue, ticket).is_empty();
            if free {
                grant();
                queue.waits.remove(&ticket);
            }
            free
        };
        let granted = self
            .check_for_rival_upgrade(ticket)
            .and_then(|()| waiting(tag.wait(), || self.wait(ticket, timeouts, &retry, try_grant)));
        if granted.is_err() {
            self.strong_count(tag).fetch_sub(mode.is_strong().into(), SeqCst);
            let mut queue = self.queue.lock();
            queue.waits.remove(&ticket);
            queue.wake(tag);
        }
        granted.map(|()| Some(true))
    }

    pub(super) fn release(&self, locker: Locker, tag: LockTag, mode: LockMode) {
        let mut shard = self.granted.shard(locker.shard).lock();
        let holders = shard.get_mut(&tag).expect("the lock is held");
        holders.swap_remove(holders.iter().position(|&held| held == (locker, mode)).expect("the lock is held"));
        if holders.is_empty() {
            shard.remove(&tag);
        }
        drop(shard);
        let strong = self.strong_count(tag);
        if !mode.is_weak() || strong.load(SeqCst) > 0 {
            strong.fetch_sub(mode.is_strong().into(), SeqCst);
            self.queue.lock().note_release(tag, (locker, mode));
        }
    }

    pub(super) fn wait_for_holders(
        &self,
        owner: Owner,
        tag: LockTag,
        mode: LockMode,
        timeouts: Timeouts,
    ) -> Result<()> {
        // While the count is raised, every release goes through the queue.
        self.strong_count(tag).fetch_add(1, SeqCst);
        let (retry, mut queue, mut holders) = (Arc::new(Notify::new()), self.queue.lock(), Vec::new());
        for shard in self.granted.shards() {
            let in_the_way = |(locker, held): &&(Locker, LockMode)| locker.owner != owner && held.conflicts_with(mode);
            holders.extend(shard.lock().get(&tag).into_iter().flatten().filter(in_the_way));
        }
        let ticket = queue.add(owner, Target::Release { tag, holders, retry: retry.clone() });
        drop(queue);
        let result = waiting(tag.wait(), || {
            self.wait(ticket, timeouts, &retry, || self.blockers(&self.queue.lock(), ticket).is_empty())
        });
        self.queue.lock().waits.remove(&ticket);
        self.strong_count(tag).fetch_sub(1, SeqCst);
        result
    }

    pub(super) fn wait_for_write(
        &self,
        owner: Owner,
        xid: u64,
        statuses: &Arc<Statuses>,
        timeouts: Timeouts,
    ) -> Result<Option<Turn>> {
        let Some(writer) = statuses.writer_of(xid) else { return Ok(None) };
        let turn = writer.line_up(xid);
        let ticket =
            self.queue.lock().add(owner, Target::Write { xid, holder: writer.owner, statuses: statuses.clone() });
        let result = waiting(WaitEvent::RowLock, || {
            self.wait(ticket, timeouts, &turn.called, || turn.is_next() && statuses.writer_of(xid).is_none())
        });
        self.queue.lock().waits.remove(&ticket);
        result.map(|()| Some(turn))
    }

    fn wait(&self, ticket: u64, timeouts: Timeouts, changed: &Notify, is_over: impl Fn() -> bool) -> Result<()> {
        let started = Instant::now();
        let give_up = timeouts.lock.map(|timeout| started + timeout);
        let mut next_check = started + timeouts.deadlock;
        loop {
            let change = changed.notified();
            if is_over() {
                return Ok(());
            }
            if runtime::wait_until(give_up.map_or(next_check, |at| at.min(next_check)), change)?.is_none() {
                if give_up.is_some_and(|at| at <= Instant::now()) {
                    bail!(LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout");
                }
                self.check_for_deadlock(ticket)?;
                // Whoever closes a cycle later finds it. This only follows up on a queue that was rearranged.
                next_check = Instant::now() + timeouts.deadlock.max(Duration::from_secs(5));
            }
        }
    }

    fn blockers(&self, queue: &Queue, ticket: u64) -> Vec<Blocker> {
        let Wait { owner: waiter, target, .. } = &queue.waits[&ticket];
        match target {
            Target::Lock { tag, mode, passes_queue, .. } => {
                let ahead = queue.waits.range(..ticket).map(|(_, wait)| wait).filter(|_| !passes_queue);
                self.lock_blockers(*waiter, *tag, *mode, ahead)
            }
            Target::Release { holders, .. } => {
                holders.iter().map(|(locker, _)| Blocker { owner: locker.owner, holds: true }).collect()
            }
            Target::Write { xid, holder, statuses } => {
                statuses.writer_of(*xid).map(|_| Blocker { owner: *holder, holds: true }).into_iter().collect()
            }
        }
    }

    fn lock_blockers<'a>(
        &self,
        waiter: Owner,
        tag: LockTag,
        mode: LockMode,
        ahead: impl Iterator<Item = &'a Wait>,
    ) -> Vec<Blocker> {
        let (mut blockers, mut own_modes) = (Vec::new(), SmallVec::<[LockMode; 8]>::new());
        for shard in self.granted.shards() {
            for &(Locker { owner, .. }, held) in shard.lock().get(&tag).into_iter().flatten() {
                if owner == waiter {
                    own_modes.push(held);
                } else if held.conflicts_with(mode) {
                    blockers.push(Blocker { owner, holds: true });
                }
            }
        }
        for earlier in ahead {
            let Target::Lock { tag: wanted, mode: wanted_mode, .. } = earlier.target else { continue };
            if wanted == tag && earlier.owner != waiter {
                if own_modes.iter().any(|held| held.conflicts_with(wanted_mode)) {
                    break;
                }
                if wanted_mode.conflicts_with(mode) {
                    blockers.push(Blocker { owner: earlier.owner, holds: false });
                }
            }
        }
        blockers
    }

    /// A cycle of waits from `start` back to its owner: each ticket with what blocks it.
    fn find_cycle(&self, queue: &Queue, start: u64, holders_only: bool) -> Option<Vec<(u64, Blocker)>> {
        let mut tickets_of = HashMap::<_, SmallVec<[u64; 1]>>::new();
        queue.waits.iter().for_each(|(&ticket, wait)| tickets_of.entry(wait.owner).or_default().push(ticket));
        let mut reached_by = HashMap::<u64, (u64, Blocker)>::new();
        let mut pending = vec![start];
        while let Some(ticket) = pending.pop() {
            for blocker in self.blockers(queue, ticket).into_iter().filter(|blocker| blocker.holds || !holders_only) {
                if blocker.owner == queue.waits[&start].owner {
                    let steps = std::iter::successors(Some((ticket, blocker)), |(at, _)| reached_by.get(at).copied());
                    let mut cycle: Vec<_> = steps.collect();
                    cycle.reverse();
                    return Some(cycle);
                }
                for next in tickets_of.remove(&blocker.owner).into_iter().flatten() {
                    reached_by.insert(next, (ticket, blocker));
                    pending.push(next);
                }
            }
        }
        None
    }

    /// Two holders of one lock that each want it in a stronger mode need not wait to learn that they are stuck.
    fn check_for_rival_upgrade(&self, ticket: u64) -> Result<()> {
        let mut queue = self.queue.lock();
        let Wait { owner, target: Target::Lock { tag, .. }, .. } = queue.waits[&ticket] else { return Ok(()) };
        let holders: Vec<_> = self.blockers(&queue, ticket).into_iter().filter(|blocker| blocker.holds).collect();
        let cycle = queue.waits.range(..ticket).find_map(|(&earlier, wait)| {
            let rival = *holders.iter().find(|holder| holder.owner == wait.owner)?;
            let wants_it = matches!(wait.target, Target::Lock { tag: wanted, .. } if wanted == tag);
            let blockers = if wants_it { self.blockers(&queue, earlier) } else { Vec::new() };
            Some([(ticket, rival), (earlier, blockers.into_iter().find(|it| it.holds && it.owner == owner)?)])
        });
        let Some(error) = cycle.map(|cycle| deadlock(&queue, &cycle)) else { return Ok(()) };
        queue.waits.remove(&ticket);
        Err(error)
    }

    fn check_for_deadlock(&self, ticket: u64) -> Result<()> {
        let mut queue = self.queue.lock();
        if let Some(cycle) = self.find_cycle(&queue, ticket, true) {
            let error = deadlock(&queue, &cycle);
            // Leaving at once keeps the others in the cycle from failing too.
            queue.waits.remove(&ticket);
            return Err(error);
        }
        // A cycle that runs through the order of a queue is broken by changing that order.
        while let Some(cycle) = self.find_cycle(&queue, ticket, false)
            && let Some((queued, _)) = cycle.iter().rfind(|(_, blocker)| !blocker.holds)
            && let Some(Wait { target: Target::Lock { passes_queue, retry, .. }, .. }) = queue.waits.get_mut(queued)
        {
            *passes_queue = true;
            retry.notify_one();
        }
        Ok(())
    }

    pub(super) fn report(&self, statuses: &Statuses) -> Vec<LockReport> {
        let lock = |owner: Owner, on, mode, wanted_since| LockReport {
            connection: owner.try_into().ok(),
            on,
            mode,
            wanted_since,
        };
        let ids = statuses.writers().into_iter();
        let mut all: Vec<_> =
            ids.map(|(xid, owner)| lock(owner, Locked::Transaction(xid), LockMode::Exclusive, None)).collect();
        let queue = self.queue.lock();
        for shard in self.granted.shards() {
            for (&tag, holders) in shard.lock().iter() {
                all.extend(holders.iter().map(|(locker, mode)| lock(locker.owner, Locked::Tag(tag), *mode, None)));
            }
        }
        all.extend(queue.waits.values().filter_map(|wait| {
            let (on, mode) = match wait.target {
                Target::Lock { tag, mode, .. } => (Locked::Tag(tag), mode),
                Target::Write { xid, .. } => (Locked::Transaction(xid), LockMode::Share),
                Target::Release { .. } => return None,
            };
            Some(lock(wait.owner, on, mode, Some(wait.since)))
        }));
        // A connection may hold one lock both for itself and for its transaction.
        let mut seen = HashSet::new();
        all.retain(|each| seen.insert(*each));
        all
    }

    pub fn blocking_connections(&self, connection: u32) -> Vec<u32> {
        let queue = self.queue.lock();
        let tickets = queue.waits.iter().filter(|(_, wait)| wait.owner == Owner::from(connection));
        let owners = tickets.flat_map(|(&ticket, _)| self.blockers(&queue, ticket)).map(|blocker| blocker.owner);
        owners.filter_map(|owner| owner.try_into().ok()).collect::<HashSet<u32>>().into_iter().collect()
    }
}

fn deadlock(queue: &Queue, cycle: &[(u64, Blocker)]) -> Error {
    let describe = |(ticket, blocker): &(u64, Blocker)| {
        let wait = &queue.waits[ticket];
        let wanted = match wait.target {
            Target::Release { .. } => "the end of a transaction".into(),
            Target::Write { xid, .. } => format!("ShareLock on transaction {xid}"),
            Target::Lock { tag, mode, .. } => match tag {
                LockTag::Relation { database, oid } => format!("{mode:?}Lock on relation {oid} of database {database}"),
                LockTag::Object { database, oid } => format!("{mode:?}Lock on object {oid} of database {database}"),
                LockTag::Name { database, .. } => format!("{mode:?}Lock on a name in database {database}"),
                LockTag::Advisory { database, key, .. } => format!("{mode:?}Lock on advisory lock [{database},{key}]"),
                LockTag::File(file) => format!("{mode:?}Lock on file {}", file.0),
            },
        };
        format!("Process {} waits for {wanted}; blocked by process {}.", wait.owner, blocker.owner)
    };
    error!(DEADLOCK_DETECTED, "deadlock detected").detail(cycle.iter().map(describe).collect::<Vec<_>>().join("\n"))
}
