//! Numbers that are durable but not transactional: sequences and OIDs.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use types::Result;

use crate::log::{Event, Log};
use crate::{FileId, Lsn, Transaction};

/// How many steps one log record covers. A crash skips at most this many values.
const STEPS_AHEAD: u32 = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CounterState {
    pub value: i64,
    pub called: bool,
}

pub struct Counter {
    file: FileId,
    log: Arc<Log>,
    inner: Mutex<Inner>,
}

struct Inner {
    current: CounterState,
    /// What a crash would leave.
    logged: CounterState,
    logged_at: Lsn,
    steps_left: u32,
}

impl Counter {
    pub(crate) fn new(file: FileId, log: Arc<Log>, state: CounterState) -> Self {
        let inner = Inner { current: state, logged: state, logged_at: Lsn(0), steps_left: 0 };
        Self { file, log, inner: Mutex::new(inner) }
    }

    pub fn get(&self) -> CounterState {
        self.inner.lock().current
    }

    pub fn set(&self, txn: &Transaction, state: CounterState) -> Result<()> {
        self.log.prepare_change()?;
        let mut inner = self.inner.lock();
        inner.current = state;
        self.log_ahead(&mut inner, state, 0);
        txn.depend_on(inner.logged_at);
        Ok(())
    }

    /// Moves to the value that `next` gives. It is also run ahead, so it must be pure, and the same from call to
    /// call until the next [`set`](Self::set).
    pub fn advance(&self, txn: &Transaction, next: impl Fn(CounterState) -> Result<i64>) -> Result<i64> {
        self.log.prepare_change()?;
        let step = |state| next(state).map(|value| CounterState { value, called: true });
        let mut inner = self.inner.lock();
        inner.current = step(inner.current)?;
        if inner.steps_left > 0 {
            inner.steps_left -= 1;
        } else {
            let ahead = std::iter::successors(Some(inner.current), |&state| step(state).ok());
            let (steps, state) = (0..=STEPS_AHEAD).zip(ahead).last().expect("the current state comes first");
            self.log_ahead(&mut inner, state, steps);
        }
        txn.depend_on(inner.logged_at);
        Ok(inner.current.value)
    }

    fn log_ahead(&self, inner: &mut Inner, state: CounterState, steps: u32) {
        inner.logged_at = self.log.append_event(&Event::Counter { file: self.file, state }, |_| ());
        (inner.logged, inner.steps_left) = (state, steps);
    }

    /// The state for a checkpoint. A shutdown gives up the steps logged ahead, so that no value is skipped.
    pub(crate) fn save(&self, shutdown: bool) -> CounterState {
        let mut inner = self.inner.lock();
        if shutdown {
            (inner.logged, inner.steps_left) = (inner.current, 0);
        }
        inner.logged
    }
}
