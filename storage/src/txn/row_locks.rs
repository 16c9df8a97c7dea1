//! Row locks, kept in memory as a bitmap of slots for each page, holder and mode.
//!
//! They never wait. A caller that is blocked waits for the blocker's write id, and tries again.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use hashbrown::HashMap;
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::{PageNo, Tid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RowLockMode {
    KeyShare,
    Share,
    NoKeyUpdate,
    Update,
}

impl RowLockMode {
    pub fn conflicts_with(self, other: Self) -> bool {
        self as u8 + other as u8 >= Self::Update as u8
    }
}

struct PageLock {
    xid: u64,
    mode: RowLockMode,
    slots: SmallVec<[u64; 2]>,
}

impl PageLock {
    fn covers(&self, slot: u16) -> bool {
        self.slots.get(usize::from(slot / 64)).is_some_and(|bits| bits >> (slot % 64) & 1 == 1)
    }
}

#[derive(Default)]
struct Table {
    by_page: HashMap<PageNo, SmallVec<[PageLock; 1]>>,
    pages_of: HashMap<u64, SmallVec<[PageNo; 4]>>,
}

impl Table {
    fn on(&self, tid: Tid) -> impl Iterator<Item = &PageLock> {
        self.by_page.get(&tid.page).into_iter().flatten().filter(move |lock| lock.covers(tid.slot))
    }

    fn blocker(&self, tid: Tid, mode: RowLockMode, is_rival: impl Fn(u64) -> bool) -> Option<u64> {
        self.on(tid).filter(|lock| lock.mode.conflicts_with(mode)).map(|lock| lock.xid).find(|&xid| is_rival(xid))
    }

    fn add(&mut self, tid: Tid, xid: u64, mode: RowLockMode) {
        let locks = self.by_page.entry(tid.page).or_default();
        let index = locks.iter().position(|lock| lock.xid == xid && lock.mode == mode).unwrap_or_else(|| {
            self.pages_of.entry(xid).or_default().push(tid.page);
            locks.push(PageLock { xid, mode, slots: SmallVec::new() });
            locks.len() - 1
        });
        let (slots, word) = (&mut locks[index].slots, usize::from(tid.slot / 64));
        slots.resize(slots.len().max(word + 1), 0);
        slots[word] |= 1 << (tid.slot % 64);
    }
}

/// One relation's row locks.
#[derive(Default)]
pub(crate) struct RowLocks {
    holders: AtomicUsize,
    table: Mutex<Table>,
}

impl RowLocks {
    /// `is_rival` says whether an id is running and somebody else's.
    #[inline]
    pub(super) fn blocker(&self, tid: Tid, mode: RowLockMode, is_rival: impl Fn(u64) -> bool) -> Option<u64> {
        if self.holders.load(Acquire) == 0 { None } else { self.table.lock().blocker(tid, mode, is_rival) }
    }

    pub(super) fn try_lock(
        &self,
        tid: Tid,
        xid: u64,
        mode: RowLockMode,
        is_rival: impl Fn(u64) -> bool,
    ) -> Result<(), u64> {
        let mut table = self.table.lock();
        table.blocker(tid, mode, is_rival).map_or(Ok(()), Err)?;
        table.add(tid, xid, mode);
        self.holders.store(table.pages_of.len(), Release);
        Ok(())
    }

    #[inline]
    pub(super) fn carry(&self, from: Tid, to: Tid) {
        if self.holders.load(Acquire) > 0 {
            let mut table = self.table.lock();
            let carried: SmallVec<[_; 4]> = table.on(from).map(|lock| (lock.xid, lock.mode)).collect();
            carried.into_iter().for_each(|(xid, mode)| table.add(to, xid, mode));
        }
    }

    /// For a slot that is used again: locks on the version that it held have no bearing on the new one.
    #[inline]
    pub(crate) fn forget(&self, tid: Tid) {
        if self.holders.load(Acquire) > 0 {
            for lock in self.table.lock().by_page.get_mut(&tid.page).into_iter().flatten() {
                if lock.covers(tid.slot) {
                    lock.slots[usize::from(tid.slot / 64)] &= !(1 << (tid.slot % 64));
                }
            }
        }
    }

    pub(super) fn release(&self, xid: u64) {
        let mut table = self.table.lock();
        for page in table.pages_of.remove(&xid).into_iter().flatten() {
            if let Some(locks) = table.by_page.get_mut(&page) {
                locks.retain(|lock| lock.xid != xid);
                if locks.is_empty() {
                    table.by_page.remove(&page);
                }
            }
        }
        self.holders.store(table.pages_of.len(), Release);
    }
}
