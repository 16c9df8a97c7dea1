//! Cancellation, deadlines and time slices.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU8};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;
use types::{Error, Result, error};

use crate::disk;
use crate::fiber::{self, CURRENT, NoWait, Surroundings};
use crate::waiting::let_others_run;

const CANCELED: u8 = 1;
const TIMED_OUT: u8 = 2;
const TERMINATED: u8 = 4;

/// The ways to stop one connection's work from outside.
#[derive(Default)]
pub struct Interrupt {
    raised: AtomicU8,
    deadline: Mutex<Option<Instant>>,
    termination: OnceLock<Error>,
    /// The bytes in large blocks that the running statement has taken.
    large_blocks: AtomicIsize,
    pub(crate) changed: Notify,
    pub status: crate::status::Status,
}

impl Interrupt {
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    /// Fails the running statement with 57014. It stays raised until [`reset`](Self::reset).
    pub fn cancel(&self) {
        self.raise(CANCELED);
    }

    /// Fails this and every later statement with `error`.
    pub fn terminate(&self, error: Error) {
        self.termination.get_or_init(|| error);
        self.raise(TERMINATED);
    }

    pub fn set_deadline(&self, at: Option<Instant>) {
        *self.deadline.lock() = at;
    }

    /// Clears a cancellation and the deadline.
    pub fn reset(&self) {
        self.set_deadline(None);
        self.large_blocks.store(0, Relaxed);
        self.raised.fetch_and(TERMINATED, Relaxed);
    }

    pub fn check(&self) -> Result<()> {
        if self.deadline().is_some_and(|deadline| deadline <= Instant::now()) {
            self.raised.fetch_or(TIMED_OUT, Relaxed);
        }
        let raised = self.raised.load(Acquire);
        match self.termination.get() {
            Some(error) => Err(error.clone()),
            None if raised & TIMED_OUT != 0 => {
                Err(error!(QUERY_CANCELED, "canceling statement due to statement timeout"))
            }
            None if raised & CANCELED != 0 => Err(error!(QUERY_CANCELED, "canceling statement due to user request")),
            None => Ok(()),
        }
    }

    pub async fn terminated(&self) -> Error {
        loop {
            let changed = self.changed.notified();
            if let Some(error) = self.termination.get() {
                return error.clone();
            }
            changed.await;
        }
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        *self.deadline.lock()
    }

    fn raise(&self, cause: u8) {
        self.raised.fetch_or(cause, Release);
        self.changed.notify_waiters();
    }
}

/// Raised when one of a group of parallel tasks fails.
pub(crate) struct Stop<'a> {
    pub raised: AtomicBool,
    pub outer: Option<&'a Stop<'a>>,
}

/// What can interrupt the running code.
pub(crate) struct Scope<'a> {
    pub interrupt: &'a Arc<Interrupt>,
    pub stop: Option<&'a Stop<'a>>,
    slice_start: Cell<u64>,
}

impl<'a> Scope<'a> {
    pub fn enter<R>(interrupt: &'a Arc<Interrupt>, stop: Option<&'a Stop<'a>>, work: impl FnOnce() -> R) -> R {
        struct Leave(*const Scope<'static>);
        impl Drop for Leave {
            fn drop(&mut self) {
                CURRENT.set(Surroundings::with_scope(self.0));
            }
        }
        // Inheriting the slice keeps a loop of short inner scopes from never yielding.
        let start = Self::with_current(|outer| outer.map_or_else(clock::now, |outer| outer.slice_start.get()));
        let scope = Scope { interrupt, stop, slice_start: Cell::new(start) };
        let _leave = Leave(CURRENT.get().scope);
        CURRENT.set(Surroundings::with_scope(ptr::from_ref(&scope).cast()));
        work()
    }

    #[inline]
    pub fn with_current<R>(work: impl FnOnce(Option<&Scope<'_>>) -> R) -> R {
        // SAFETY: the pointer is set only while the `enter` that owns the scope is on this stack.
        work(unsafe { CURRENT.get().scope.as_ref() })
    }

    #[inline]
    fn is_stopped(&self) -> bool {
        std::iter::successors(self.stop, |stop| stop.outer).any(|stop| stop.raised.load(Relaxed))
    }

    pub fn check(&self) -> Result<()> {
        self.interrupt.check()?;
        if self.is_stopped() {
            return Err(error!(QUERY_CANCELED, "canceling parallel task because another has failed"));
        }
        Ok(())
    }

    #[cold]
    fn end_slice(&self) -> Result<()> {
        self.check()?;
        crate::memory::claim_large_blocks(&self.interrupt.large_blocks)?;
        if fiber::is_on_fiber() {
            disk::submit_reads();
            let_others_run();
        }
        self.slice_start.set(clock::now());
        Ok(())
    }
}

/// Runs `work` so that `interrupt` can stop it.
pub(crate) fn with_interrupt<R>(interrupt: &Arc<Interrupt>, work: impl FnOnce() -> R) -> R {
    Scope::enter(interrupt, None, work)
}

/// Notices cancellation, and lets the worker's other connections run about once a millisecond.
#[inline]
pub fn check_interrupt() -> Result<()> {
    NoWait::assert_outside();
    Scope::with_current(|scope| match scope {
        Some(scope)
            if scope.interrupt.raised.load(Relaxed) != 0
                || clock::now().wrapping_sub(scope.slice_start.get()) > clock::SLICE
                || scope.is_stopped() =>
        {
            scope.end_slice()
        }
        _ => Ok(()),
    })
}

#[cfg(target_arch = "x86_64")]
pub(crate) mod clock {
    /// About a millisecond at the usual clock rates.
    pub const SLICE: u64 = 2_500_000;

    #[inline]
    pub fn now() -> u64 {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { std::arch::x86_64::_rdtsc() }
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) mod clock {
    use std::sync::LazyLock;
    use std::time::Instant;

    pub const SLICE: u64 = 1_000_000;

    pub fn now() -> u64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_nanos() as u64
    }
}
