//! Where a version stands now, regardless of snapshots: for row locks, writers and uniqueness checks.

use std::ops::Deref;

use types::Result;

use super::page::{HeapPage, State};
use super::store::Store;
use crate::am::{Liveness, Outcome, WaitPolicy};
use crate::{Page, RowLockMode, Tid, Transaction, WriteId, WriteStatus};

/// The successor of a version that left for another table. It is not logged: only a running statement can meet it.
pub const MOVED: Tid = Tid { page: crate::PageNo::MAX, slot: u16::MAX };

pub enum Claim<T> {
    /// Nobody has changed the version, though it may be locked.
    Open,
    Pending(WriteId),
    Closed(Outcome<T>),
}

pub fn claim<T>(txn: &Transaction, page: &HeapPage<impl Deref<Target = Page>>, slot: usize) -> Claim<T> {
    let state = page.state(slot);
    let Some(deleter) = page.deleter(slot) else {
        return if state.is_row() { Claim::Open } else { Claim::Closed(Outcome::Deleted) };
    };
    match txn.status(deleter) {
        WriteStatus::Aborted => Claim::Open,
        WriteStatus::Running => Claim::Pending(deleter),
        WriteStatus::Own => Claim::Closed(Outcome::AlreadyChanged(deleter)),
        WriteStatus::Committed if state.has(State::REPLACED) => {
            Claim::Closed(Outcome::Superseded(page.successor(slot)))
        }
        WriteStatus::Committed if page.successor(slot) == MOVED => Claim::Closed(Outcome::Moved),
        WriteStatus::Committed => Claim::Closed(Outcome::Deleted),
    }
}

impl Store {
    pub fn lock(&self, txn: &Transaction, tid: Tid, mode: RowLockMode, wait: WaitPolicy) -> Result<Outcome> {
        let mut turn = None;
        loop {
            let attempt = self.try_lock(txn, tid, mode)?;
            drop(turn.take());
            match (attempt, wait) {
                (Ok(outcome), _) => return Ok(outcome),
                (Err(blocker), WaitPolicy::Wait) => turn = txn.wait_for_turn(blocker)?,
                (Err(_), WaitPolicy::GiveUp) => return Ok(Outcome::Busy),
            }
        }
    }

    /// FOR KEY SHARE does not conflict with an update that keeps the key, but must then lock the later versions too.
    fn try_lock(&self, txn: &Transaction, mut tid: Tid, mode: RowLockMode) -> Result<Result<Outcome, WriteId>> {
        let mut updater = None;
        loop {
            let (page, slot) = (HeapPage(self.relation.pin(tid.page)?.read()), usize::from(tid.slot));
            let state = page.state(slot);
            // The slot of a version that was rolled back may hold anything by now.
            if updater.is_some_and(|updater| txn.status(updater) == WriteStatus::Aborted) {
                return Ok(Ok(Outcome::Done(())));
            }
            let shares_key = mode == RowLockMode::KeyShare && state.is_row() && !state.has(State::KEY_CHANGED);
            let is_replaced = match claim(txn, &page, slot) {
                Claim::Open => false,
                Claim::Pending(_) | Claim::Closed(Outcome::Superseded(_)) if shares_key => state.has(State::REPLACED),
                Claim::Pending(blocker) => return Ok(Err(blocker)),
                Claim::Closed(outcome) => return Ok(Ok(outcome)),
            };
            let locked = txn.try_lock_row(&self.relation, tid, mode);
            if locked.is_err() || !is_replaced {
                return Ok(locked.map(Outcome::Done));
            }
            (tid, updater) = (page.successor(slot), page.deleter(slot));
        }
    }

    pub fn current_version(&self, txn: &Transaction, mut tid: Tid) -> Result<Option<Tid>> {
        loop {
            let (page, slot) = (HeapPage(self.relation.pin(tid.page)?.read()), usize::from(tid.slot));
            match claim::<()>(txn, &page, slot) {
                Claim::Open => return Ok(Some(tid)),
                _ if page.state(slot).has(State::REPLACED) => tid = page.successor(slot),
                _ => return Ok(None),
            }
        }
    }

    pub fn liveness(&self, txn: &Transaction, root: Tid) -> Result<Liveness> {
        let page = HeapPage(self.relation.pin(root.page)?.read());
        for slot in page.chain(root.slot.into()) {
            let inserter = page.inserter(slot);
            if page.deleter(slot) == Some(inserter) {
                continue;
            }
            match txn.status(inserter) {
                WriteStatus::Aborted => break,
                WriteStatus::Running => return Ok(Liveness::Wait(inserter)),
                WriteStatus::Own | WriteStatus::Committed => {}
            }
            match claim::<()>(txn, &page, slot) {
                Claim::Open => return Ok(Liveness::Live(Tid::new(root.page, slot as u16))),
                Claim::Pending(deleter) => return Ok(Liveness::Wait(deleter)),
                Claim::Closed(_) => {}
            }
        }
        Ok(Liveness::Dead)
    }
}
