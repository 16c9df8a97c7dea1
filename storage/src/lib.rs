//! Durable, transactional pages, and the access methods that live on them.

pub mod am;
mod background;
pub mod backup;
pub mod brin;
pub mod btree;
mod checkpoint;
mod config;
mod control;
mod counter;
mod files;
pub mod heap;
mod ids;
pub mod index;
mod log;
mod pool;
mod prefetch;
mod recovery;
mod storage;
mod sync;
mod txn;
mod usage;

pub use checkpoint::CheckpointStats;
pub use config::Config;
pub use counter::{Counter, CounterState};
pub use files::{FORKS, Persistence};
pub use ids::{FileId, Lsn, PageNo, Tid, WriteId};
pub use log::{ArchiveConfig, ArchiveStats, Change};
pub use pool::{Buffer, Evicted, IoTotals, PAGE_SIZE, Page, Relation};
pub(crate) use pool::{PAGE_HEADER, PinnedPage, ReadGuard, SpareFrame, WriteGuard, log_pages};
pub use prefetch::{Access, IoStats, PageStream, Prefetcher};
pub use storage::Storage;
pub(crate) use txn::Horizon;
pub use txn::{
    ChangedKeys, Fate, LockMode, LockReport, LockTag, Locked, RowLockMode, Savepoint, Snapshot, Transaction,
    WriteStatus,
};
pub use usage::{Usage, Use, Used};

#[cfg(test)]
mod tests;
