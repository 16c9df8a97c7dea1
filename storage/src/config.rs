use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use runtime::IoMethod;
use runtime::disk::{Disk, FakeDisk, OsDisk};

use crate::ArchiveConfig;

#[derive(Clone)]
pub struct Config {
    pub directory: PathBuf,
    pub disk: Arc<dyn Disk>,
    /// The most that the buffer pool may grow to.
    pub pool_bytes: usize,
    /// Writers wait for a checkpoint rather than let the log grow past this.
    pub max_wal_bytes: u64,
    pub checkpoint_interval: Duration,
    pub archive: Option<ArchiveConfig>,
    /// Start even though committed transactions are lost by it.
    pub discard_damaged_log: bool,
    /// Without them, whoever waits for background work does it. A run on one thread then repeats exactly.
    pub threads: bool,
}

impl Config {
    pub fn new(directory: impl Into<PathBuf>, io_method: IoMethod) -> Self {
        Self {
            directory: directory.into(),
            disk: OsDisk::new(io_method),
            pool_bytes: runtime::memory::machine_bytes() / 2,
            max_wal_bytes: 4 << 30,
            checkpoint_interval: Duration::from_secs(300),
            archive: None,
            discard_damaged_log: false,
            threads: true,
        }
    }

    /// For tests.
    pub fn on_fake_disk(disk: Arc<FakeDisk>, pool_bytes: usize) -> Self {
        Self { disk, pool_bytes, max_wal_bytes: 32 << 20, ..Self::new("/fake", IoMethod::Sync) }
    }
}
