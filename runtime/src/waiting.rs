//! Waiting for a future from synchronous code.

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::{Pin, pin};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use types::Result;

use crate::fiber::{self, NoWait};
use crate::interrupt::Scope;
use crate::status::{Wait, waiting};

/// Threads for system calls that block. They start on demand and end when idle.
pub(crate) static BLOCKING_THREADS: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(128)
        .thread_name("forerun-io")
        .build()
        .expect("a runtime without drivers needs no resources")
});

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

thread_local! {
    static THREAD_WAKER: Waker = Waker::from(Arc::new(Unpark(thread::current())));
}

fn poll<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    let poll = |waker: &Waker| future.poll(&mut Context::from_waker(waker));
    if fiber::is_on_fiber() { fiber::with_task_waker(poll) } else { THREAD_WAKER.with(poll) }
}

/// Pauses until something that was polled wakes us, or `deadline` passes. It may return early.
fn pause(deadline: Option<Instant>) {
    match (fiber::is_on_fiber(), deadline) {
        (true, None) => fiber::suspend(),
        (true, Some(deadline)) => {
            let mut timer = pin!(tokio::time::sleep_until(deadline.into()));
            if poll(timer.as_mut()).is_pending() {
                fiber::suspend();
            }
        }
        (false, None) => thread::park(),
        (false, Some(deadline)) => thread::park_timeout(deadline.saturating_duration_since(Instant::now())),
    }
}

/// Waits for `future`, whatever happens meanwhile.
pub fn wait<F: Future>(future: F) -> F::Output {
    NoWait::assert_outside();
    let mut future = pin!(future);
    loop {
        match poll(future.as_mut()) {
            Poll::Ready(output) => return output,
            Poll::Pending => pause(None),
        }
    }
}

/// Gives the worker's other tasks a turn.
pub(crate) fn let_others_run() {
    // The first yield polls for events, and the second runs the tasks that they woke.
    wait(tokio::task::yield_now());
    wait(tokio::task::yield_now());
}

/// Waits for `future`, unless the statement is canceled or times out first.
pub fn wait_interruptible<F: Future>(future: F) -> Result<F::Output> {
    Ok(wait_limited(None, future)?.expect("there is no deadline to pass"))
}

/// Like [`wait_interruptible`], and gives `None` once `deadline` has passed.
pub fn wait_until<F: Future>(deadline: Instant, future: F) -> Result<Option<F::Output>> {
    wait_limited(Some(deadline), future)
}

pub fn sleep(duration: Duration) -> Result<()> {
    waiting(Wait::Sleep, || wait_limited(Instant::now().checked_add(duration), pending::<()>())).map(drop)
}

fn wait_limited<F: Future>(deadline: Option<Instant>, future: F) -> Result<Option<F::Output>> {
    NoWait::assert_outside();
    let mut future = pin!(future);
    Scope::with_current(|scope| {
        loop {
            if let Poll::Ready(output) = poll(future.as_mut()) {
                return Ok(Some(output));
            }
            let mut changed = pin!(scope.map(|scope| scope.interrupt.changed.notified()));
            scope.map_or(Ok(()), Scope::check)?;
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Ok(None);
            }
            if changed.as_mut().as_pin_mut().is_none_or(|changed| poll(changed).is_pending()) {
                pause(deadline.into_iter().chain(scope.and_then(|scope| scope.interrupt.deadline())).min());
            }
        }
    })
}

/// Runs a slow system call on another thread, so that the worker's other connections go on.
pub fn blocking<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    if !fiber::is_on_fiber() {
        return work();
    }
    NoWait::assert_outside();
    let mut result = None;
    let job = Box::new(|| result = Some(catch_unwind(AssertUnwindSafe(work))));
    // SAFETY: the wait cannot be interrupted, so the job ends before what it borrows does.
    let job = unsafe { erase_lifetime(job) };
    wait(BLOCKING_THREADS.spawn_blocking(job)).expect("the job catches its panics");
    result.expect("the job has run").unwrap_or_else(|panic| resume_unwind(panic))
}

/// # Safety
/// The job must be run or dropped before anything that it borrows goes away.
pub(crate) unsafe fn erase_lifetime<'a>(job: Box<dyn FnOnce() + Send + 'a>) -> Box<dyn FnOnce() + Send> {
    // SAFETY: only the lifetime changes, and the caller answers for that.
    unsafe { std::mem::transmute(job) }
}
