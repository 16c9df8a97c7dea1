//! Worker threads, fibers, cancellation, files and memory budgets.
//!
//! The engine is synchronous code that runs on a fiber inside an async task. [`wait`] suspends the fiber, so a page
//! read, a lock or a slow client never blocks a worker. Everything here also works on a plain thread, which parks.

mod cache;
pub mod disk;
mod fiber;
mod interrupt;
pub mod memory;
mod outbox;
mod pace;
mod parallel;
mod pipeline;
pub mod status;
mod temp_file;
mod waiting;
mod worker;

pub use cache::prefetch_line;
pub use disk::IoMethod;
pub use fiber::{NoWait, catch_panic, check_stack, fiber_local, on_fiber, with_fiber_local};
pub use interrupt::{Interrupt, check_interrupt};
pub use outbox::send_with_others;
pub use pace::{Turnaround, wait_for_lull};
pub use parallel::{parallel, parallel_beside};
pub use pipeline::Pipeline;
pub use temp_file::TempFile;
pub use waiting::{blocking, sleep, wait, wait_interruptible, wait_until};
pub use worker::{Runtime, workers};

#[cfg(test)]
mod tests;
