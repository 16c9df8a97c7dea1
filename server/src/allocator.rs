//! The memory allocator.

use std::time::Duration;

use mimalloc::{MiMalloc, option_set, sys};
use runtime::Runtime;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// By default the largest blocks go straight back to the kernel, which then spends up to half of the next large query
/// clearing them. This keeps them for the few seconds that other free memory is kept.
pub fn keep_large_blocks() {
    const MOST_KIB: std::ffi::c_long = 1 << 20;
    option_set(sys::mi_option_arena_purge_immediate_size, MOST_KIB);
    option_set(sys::mi_option_remap_threshold, MOST_KIB);
}

/// The allocator gives free memory back only while it is being used, so an idle worker prompts it.
pub fn release_when_idle(workers: &Runtime) {
    for worker in 0..workers.workers() {
        workers.spawn_on(worker, || async {
            loop {
                tokio::time::sleep(Duration::from_secs(5)).await;
                mimalloc::collect(false);
            }
        });
    }
}
