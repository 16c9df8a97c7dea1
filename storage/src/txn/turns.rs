//! Those who wait for one transaction id go on in the order in which they came, each once the one before has had
//! another try. So a row goes to whoever has waited longest, and a commit wakes one waiter rather than all.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::Notify;

use super::Owner;

/// A transaction that has ids, as those who wait for it see it.
pub(super) struct Writer {
    pub owner: Owner,
    /// With the id that each waits for.
    waiters: Mutex<VecDeque<(u64, Arc<Notify>)>>,
}

/// A place in that order. Drop it after the next try, and before waiting for anything else.
pub struct Turn {
    writer: Arc<Writer>,
    xid: u64,
    pub(super) called: Arc<Notify>,
}

impl Writer {
    pub fn new(owner: Owner) -> Self {
        Self { owner, waiters: Mutex::default() }
    }

    pub fn line_up(self: &Arc<Self>, xid: u64) -> Turn {
        let called = Arc::new(Notify::new());
        self.waiters.lock().push_back((xid, called.clone()));
        Turn { writer: self.clone(), xid, called }
    }

    /// For when some of its ids have ended.
    pub fn call_waiters(&self) {
        let mut served = SmallVec::<[u64; 4]>::new();
        for (xid, called) in self.waiters.lock().iter() {
            if !served.contains(xid) {
                served.push(*xid);
                called.notify_one();
            }
        }
    }
}

impl Turn {
    pub(super) fn is_next(&self) -> bool {
        let waiters = self.writer.waiters.lock();
        waiters.iter().find(|(xid, _)| *xid == self.xid).is_some_and(|(_, first)| Arc::ptr_eq(first, &self.called))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut waiters = self.writer.waiters.lock();
        if let Some(place) = waiters.iter().position(|(_, called)| Arc::ptr_eq(called, &self.called)) {
            waiters.remove(place);
        }
        waiters.iter().find(|(xid, _)| *xid == self.xid).inspect(|(_, next)| next.notify_one());
    }
}
