//! Fibers: stacks on which synchronous code can be suspended by an async task.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Arc;
use std::task::{Poll, Waker};

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use types::{Error, Result, error};

use crate::interrupt::{Interrupt, Scope, with_interrupt};

/// Address space only: pages that are never touched cost nothing.
const STACK_BYTES: usize = 8 << 20;
/// What [`check_stack`] keeps free for code that does not call it.
const STACK_RESERVE: usize = 512 << 10;
const POOLED_STACKS: usize = 256;

/// The running code's surroundings. They belong to the fiber, so they are swapped whenever it is resumed.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings {
    pub scope: *const Scope<'static>,
    yielder: *const Yielder<(), ()>,
    /// `usize::MAX` until a plain thread has looked up its stack.
    stack_floor: usize,
    local: *const (),
}

impl Surroundings {
    pub fn with_scope(scope: *const Scope<'static>) -> Self {
        Self { scope, ..CURRENT.get() }
    }
}

thread_local! {
    pub(crate) static CURRENT: Cell<Surroundings> =
        const { Cell::new(Surroundings { scope: ptr::null(), yielder: ptr::null(), stack_floor: usize::MAX, local: ptr::null() }) };
    static TASK_WAKER: Cell<*const Waker> = const { Cell::new(ptr::null()) };
    static STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
    static NO_WAIT_DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// Runs `work` on a fiber of this thread. The future must be polled to its end: to stop it early, raise `interrupt`.
pub async fn on_fiber<R>(interrupt: &Arc<Interrupt>, work: impl FnOnce() -> R) -> R {
    crate::pace::note_fiber(Arc::as_ptr(interrupt).addr());
    let stack = STACKS
        .with_borrow_mut(Vec::pop)
        .unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("no address space is left for a fiber's stack"));
    let stack_floor = stack.limit().get() + STACK_RESERVE;
    let mut result = None;
    let mut work = Some(work);
    let body = |yielder: &Yielder<(), ()>, ()| {
        CURRENT.set(Surroundings { scope: ptr::null(), yielder, stack_floor, local: ptr::null() });
        result = work.take().map(|work| with_interrupt(interrupt, work));
    };
    // SAFETY: the coroutine is declared after everything that it borrows, and dropping it unwinds its stack.
    let mut coroutine = unsafe { Coroutine::with_stack_unchecked(stack, body) };
    std::future::poll_fn(|task| {
        let _restore = Restore(CURRENT.get(), TASK_WAKER.replace(task.waker()));
        match coroutine.resume(()) {
            CoroutineResult::Yield(()) => Poll::Pending,
            CoroutineResult::Return(()) => Poll::Ready(()),
        }
    })
    .await;
    let stack = coroutine.into_stack();
    STACKS.with_borrow_mut(|stacks| {
        if stacks.len() < POOLED_STACKS {
            stacks.push(stack);
        }
    });
    result.expect("the fiber has returned")
}

struct Restore(Surroundings, *const Waker);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(self.0);
        TASK_WAKER.set(self.1);
    }
}

#[inline]
pub(crate) fn is_on_fiber() -> bool {
    !CURRENT.get().yielder.is_null()
}

/// Lends the waker of the task that drives this fiber. `poll` must not suspend.
pub(crate) fn with_task_waker<R>(poll: impl FnOnce(&Waker) -> R) -> R {
    assert!(is_on_fiber());
    // SAFETY: a fiber runs only inside the poll that set the waker.
    poll(unsafe { &*TASK_WAKER.get() })
}

/// Returns to the task until its waker is called.
pub(crate) fn suspend() {
    let surroundings = CURRENT.get();
    assert!(!surroundings.yielder.is_null());
    // SAFETY: the yielder lives at the base of the running fiber's stack.
    unsafe { &*surroundings.yielder }.suspend(());
    CURRENT.set(surroundings);
}

/// The pointer that the innermost [`with_fiber_local`] on this stack has set, or null.
#[inline]
pub fn fiber_local() -> *const () {
    CURRENT.get().local
}

#[inline]
pub fn with_fiber_local<R>(local: *const (), work: impl FnOnce() -> R) -> R {
    struct Reset(*const ());
    impl Drop for Reset {
        #[inline]
        fn drop(&mut self) {
            CURRENT.set(Surroundings { local: self.0, ..CURRENT.get() });
        }
    }
    let _reset = Reset(CURRENT.replace(Surroundings { local, ..CURRENT.get() }).local);
    work()
}

/// Fails with 54001 when little stack is left. Recursive code calls it once for each level.
#[inline]
pub fn check_stack() -> Result<()> {
    let marker = 0u8;
    let depth = (&raw const marker).addr();
    if depth > CURRENT.get().stack_floor { Ok(()) } else { stack_is_low(depth) }
}

#[cold]
fn stack_is_low(depth: usize) -> Result<()> {
    let mut surroundings = CURRENT.get();
    if surroundings.stack_floor == usize::MAX {
        surroundings.stack_floor = thread_stack_floor();
        CURRENT.set(surroundings);
    }
    if depth > surroundings.stack_floor {
        return Ok(());
    }
    Err(error!(STATEMENT_TOO_COMPLEX, "stack depth limit exceeded"))
}

fn thread_stack_floor() -> usize {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut low, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are read only after they have been initialised, and are then destroyed.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    low.addr() + STACK_RESERVE.min(size / 4)
}

/// Turns a panic into an internal error.
pub fn catch_panic<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Err(Error::internal(format!("internal error: {}", message.unwrap_or("unknown cause"))))
    })
}

/// Marks a stretch in which a latch is held. Debug builds panic if it waits or yields.
pub struct NoWait(PhantomData<*const ()>);

impl NoWait {
    #[inline]
    pub fn begin() -> Self {
        if cfg!(debug_assertions) {
            NO_WAIT_DEPTH.set(NO_WAIT_DEPTH.get() + 1);
        }
        Self(PhantomData)
    }

    /// For a model checker that runs other threads' code on this one, during `switch`.
    pub fn set_aside<R>(switch: impl FnOnce() -> R) -> R {
        struct Resume(u32);
        impl Drop for Resume {
            fn drop(&mut self) {
                NO_WAIT_DEPTH.set(self.0);
            }
        }
        let _resume = Resume(NO_WAIT_DEPTH.replace(0));
        switch()
    }

    #[inline]
    #[track_caller]
    pub fn assert_outside() {
        debug_assert_eq!(NO_WAIT_DEPTH.get(), 0, "a page latch is held across a call that may wait");
    }
}

impl Drop for NoWait {
    #[inline]
    fn drop(&mut self) {
        if cfg!(debug_assertions) {
            NO_WAIT_DEPTH.set(NO_WAIT_DEPTH.get() - 1);
        }
    }
}
