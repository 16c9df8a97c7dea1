//! Saving wake-ups, which cost more than a short query does.
//!
//! While a worker is busy with many clients, it lets requests and commits gather. For a lone client it adds no delay, and
//! stays awake between requests.

use std::cell::Cell;
use std::future::pending;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::fiber::is_on_fiber;
use crate::interrupt::clock;
use crate::waiting::let_others_run;

/// A worker is busy if it turns from one client to another this often within a period.
const BUSY_TURNS: u32 = 64;
const PERIOD: u64 = 10 * clock::SLICE;
/// The longest that a lull is waited for.
const MOST_DELAY: u64 = clock::SLICE / 2;
/// A client that answers sooner than this is waited for awake.
const PROMPT: u64 = clock::SLICE / 12;
const PROMPT_STREAK: u32 = 4;

/// The last client that a worker which is not busy has waited for.
static LAST_AWAITED: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Pace {
    fibers_started: Cell<u64>,
    last_client: Cell<usize>,
    period_start: Cell<u64>,
    turns: Cell<u32>,
    is_busy: Cell<bool>,
}

thread_local! {
    static PACE: Pace = Pace::default();
}

/// `client` tells one connection from another.
#[inline]
pub(crate) fn note_fiber(client: usize) {
    PACE.with(|pace| {
        pace.fibers_started.set(pace.fibers_started.get() + 1);
        pace.turns.set(pace.turns.get() + u32::from(pace.last_client.replace(client) != client));
        let elapsed = clock::now().wrapping_sub(pace.period_start.get());
        if elapsed > PERIOD {
            pace.period_start.set(clock::now());
            let is_busy = pace.turns.take() >= BUSY_TURNS && elapsed < 2 * PERIOD;
            if pace.is_busy.replace(is_busy) != is_busy {
                let_others_finish(is_busy);
            }
        }
    });
}

#[inline]
pub(crate) fn is_busy() -> bool {
    PACE.with(|pace| pace.is_busy.get())
}

/// Asks the kernel not to interrupt another thread when this one wakes, so that it finds more requests at once.
#[cold]
fn let_others_finish(is_on: bool) {
    let (from, to) =
        if is_on { (libc::SCHED_OTHER, libc::SCHED_BATCH) } else { (libc::SCHED_BATCH, libc::SCHED_OTHER) };
    // SAFETY: the parameter is plain data, for which zero is valid. A refusal changes nothing.
    unsafe {
        if libc::sched_getscheduler(0) == from {
            libc::sched_setscheduler(0, to, &std::mem::zeroed());
        }
    }
}

/// Lets a busy worker serve its other clients, until none has a request or `is_over`. That is half a millisecond at most.
pub fn wait_for_lull(is_over: impl Fn() -> bool) {
    if !is_on_fiber() || !is_busy() {
        return;
    }
    let (start, started) = (clock::now(), || PACE.with(|pace| pace.fibers_started.get()));
    let mut before = None;
    while before.replace(started()) != before && !is_over() && clock::now().wrapping_sub(start) < MOST_DELAY {
        let_others_run();
    }
}

/// How soon one client sends a request after its last reply.
#[derive(Default)]
pub struct Turnaround {
    /// How often in a row it has been prompt, with no other client in between.
    streak: u32,
}

impl Turnaround {
    /// Keeps the worker awake for a prompt client that has the server to itself. Sleeping and waking would take about
    /// as much of the processor's time, and would delay the request.
    pub async fn wait<F: Future>(&mut self, request: F) -> F::Output {
        let (start, me) = (clock::now(), std::ptr::from_mut(self).addr());
        let is_alone = !is_busy() && crate::workers() > 1 && LAST_AWAITED.swap(me, Relaxed) == me;
        let is_prompt = || clock::now().wrapping_sub(start) < PROMPT;
        let stays_awake = is_alone && self.streak >= PROMPT_STREAK;
        let stay_awake = async {
            while stays_awake && is_prompt() {
                tokio::task::yield_now().await;
            }
            pending().await
        };
        let output = tokio::select! {
            biased;
            output = request => output,
            never = stay_awake => never,
        };
        self.streak = if is_alone && is_prompt() { self.streak.saturating_add(1) } else { 0 };
        output
    }
}
