//! The locks and atomics of the buffer pool and the B-tree. In tests, a model checker can switch threads at each use.

#[cfg(not(test))]
pub(crate) use {
    parking_lot::{Mutex, RwLock},
    runtime::wait,
    std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64},
};

#[cfg(test)]
pub(crate) use crate::tests::scheduled::{AtomicBool, AtomicU32, AtomicU64, Mutex, RwLock, wait};
