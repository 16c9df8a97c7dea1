//! The memory allocator.

use mimalloc::{MiMalloc, option_set, sys};

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// By default the largest blocks go straight back to the kernel, which then spends up to half of the next large query
/// clearing them. This keeps them for the few seconds that other free memory is kept.
pub fn keep_large_blocks() {
    const MOST_KIB: std::ffi::c_long = 1 << 20;
    option_set(sys::mi_option_arena_purge_immediate_size, MOST_KIB);
    option_set(sys::mi_option_remap_threshold, MOST_KIB);
}
