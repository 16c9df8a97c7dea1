//! Locks and atomics that let shuttle switch threads before each use. Outside [`explore`] they are the plain ones.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::atomic;
use std::time::Duration;

use parking_lot::{MutexGuard, RwLockReadGuard, RwLockWriteGuard};
use runtime::NoWait;
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Config, MaxSteps, Runner};

thread_local! {
    static IS_EXPLORING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `test` under `count` random schedules, and as many that switch threads only a few times. A failure prints its
/// schedule. A deadlock on a lock shows as too many steps.
pub fn explore(count: u64, test: fn()) {
    let mut config = Config::new();
    (config.stack_size, config.max_steps) = (1 << 20, MaxSteps::FailAfter(2_000_000));
    let test = move || {
        IS_EXPLORING.set(true);
        test();
        IS_EXPLORING.set(false);
    };
    Runner::new(RandomScheduler::new_from_seed(count, count as usize), config.clone()).run(test);
    Runner::new(PctScheduler::new_from_seed(count, 4, count as usize), config).run(test);
}

/// For set-up and checks, which one thread does alone.
pub fn unscheduled<R>(work: impl FnOnce() -> R) -> R {
    let was_exploring = IS_EXPLORING.replace(false);
    let result = work();
    IS_EXPLORING.set(was_exploring);
    result
}

fn is_exploring() -> bool {
    IS_EXPLORING.get() && !std::thread::panicking()
}

pub fn maybe_switch() {
    if is_exploring() {
        NoWait::set_aside(|| shuttle::thread::sleep(Duration::ZERO));
    }
}

fn acquire<G>(try_lock: impl Fn() -> Option<G>, lock: impl FnOnce() -> G) -> G {
    maybe_switch();
    while is_exploring() {
        match try_lock() {
            Some(guard) => return guard,
            None => NoWait::set_aside(shuttle::thread::yield_now),
        }
    }
    lock()
}

pub fn wait<F: Future>(future: F) -> F::Output {
    NoWait::assert_outside();
    if is_exploring() { shuttle::future::block_on(future) } else { runtime::wait(future) }
}

#[derive(Default)]
pub struct Mutex<T>(parking_lot::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(value.into())
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        acquire(|| self.0.try_lock(), || self.0.lock())
    }
}

#[derive(Default)]
pub struct RwLock<T>(parking_lot::RwLock<T>);

impl<T> RwLock<T> {
    pub fn read(&self) -> RwLockReadGuard<'_, T> {
        acquire(|| self.0.try_read(), || self.0.read())
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, T> {
        acquire(|| self.0.try_write(), || self.0.write())
    }

    pub fn try_write(&self) -> Option<RwLockWriteGuard<'_, T>> {
        maybe_switch();
        self.0.try_write()
    }
}

macro_rules! atomics {
    ($($name:ident: $value:ty),*) => {$(
        #[derive(Default)]
        pub struct $name(atomic::$name);

        impl From<$value> for $name {
            fn from(value: $value) -> Self {
                Self(value.into())
            }
        }

        impl Deref for $name {
            type Target = atomic::$name;

            fn deref(&self) -> &Self::Target {
                maybe_switch();
                &self.0
            }
        }
    )*};
}

atomics!(AtomicBool: bool, AtomicU32: u32, AtomicU64: u64);
