//! State that is split by thread, so that the usual use of it shares no cache line.

use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

static SHARDS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(4, |cores| 2 * cores.get()).min(16));

#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(Mutex<T>);

pub(super) struct Sharded<T>(Box<[Padded<T>]>);

impl<T: Default> Default for Sharded<T> {
    fn default() -> Self {
        Self((0..*SHARDS).map(|_| Padded::default()).collect())
    }
}

impl<T> Sharded<T> {
    pub fn shard(&self, index: usize) -> &Mutex<T> {
        &self.0[index].0
    }

    pub fn shards(&self) -> impl Iterator<Item = &Mutex<T>> {
        self.0.iter().map(|shard| &shard.0)
    }
}

pub(super) fn this_threads_shard() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static SHARD: usize = THREADS.fetch_add(1, Relaxed) % *SHARDS;
    }
    SHARD.with(|shard| *shard)
}
