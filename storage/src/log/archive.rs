//! Keeping a copy of the log in another directory, from which a backup can be brought forward in time.
//!
//! A segment is recycled only once it is there. The one being written is copied too, as far as it goes, and replaced
//! later: a short file is a part of its segment.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use runtime::disk::BLOCK;
use types::Result;

use super::Log;
use crate::Lsn;

const RETRY_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub struct ArchiveConfig {
    pub directory: PathBuf,
    /// The longest that a durable commit stays out of the archive.
    pub timeout: Duration,
}

/// Since the server started. Times are timestamps.
#[derive(Clone, Debug, Default)]
pub struct ArchiveStats {
    pub archived: u64,
    pub last_archived: Option<(String, i64)>,
    pub failed: u64,
    pub last_failed: Option<(String, i64)>,
}

pub(crate) struct Archiver {
    log: Arc<Log>,
    config: ArchiveConfig,
    progress: Mutex<Progress>,
    pub stats: Mutex<ArchiveStats>,
}

struct Progress {
    /// The archive has the log up to here.
    copied: Lsn,
    part_due: Instant,
    retry_at: Instant,
}

impl Archiver {
    pub fn new(log: Arc<Log>, config: ArchiveConfig) -> Result<Self> {
        let oldest = log.segments.numbers()?.first().map_or(u64::MAX, |number| number * log.segments.size());
        let copied = Lsn(oldest.min(log.end().0));
        log.archived.store(copied.0, Release);
        let progress = Mutex::new(Progress { copied, part_due: Instant::now(), retry_at: Instant::now() });
        Ok(Self { log, config, progress, stats: Mutex::default() })
    }

    /// One round of the archive's thread.
    pub fn round(&self) -> Duration {
        let (progress, now) = (&mut *self.progress.lock(), Instant::now());
        if now < progress.retry_at {
            return progress.retry_at - now;
        }
        let with_part = progress.part_due <= now;
        if let Err(error) = self.copy(progress, with_part) {
            tracing::error!("could not archive the log, which grows until it can be: {error}");
            progress.retry_at = Instant::now() + RETRY_AFTER;
            return RETRY_AFTER;
        }
        if with_part {
            progress.part_due = now + self.config.timeout;
        }
        progress.part_due.saturating_duration_since(Instant::now())
    }

    /// Copies all that is durable.
    pub fn catch_up(&self) -> Result<()> {
        self.copy(&mut self.progress.lock(), true)
    }

    fn copy(&self, progress: &mut Progress, with_part: bool) -> Result<()> {
        let (segments, durable) = (&self.log.segments, self.log.durable());
        let size = segments.size();
        for number in self.log.archived.load(Acquire) / size..durable.0 / size {
            self.copy_segment(number, size)?;
            self.log.archived.store((number + 1) * size, Release);
        }
        if with_part && progress.copied < durable && !durable.0.is_multiple_of(size) {
            self.copy_segment(durable.0 / size, (durable.0 % size).next_multiple_of(BLOCK as u64))?;
            progress.copied = durable;
        }
        Ok(())
    }

    fn copy_segment(&self, number: u64, bytes: u64) -> Result<()> {
        let copied = self.log.segments.copy(number, bytes, &self.config.directory);
        let (stats, event) = (&mut *self.stats.lock(), Some((self.log.segments.name(number), types::datetime::now())));
        match copied {
            Ok(()) => (stats.archived, stats.last_archived) = (stats.archived + 1, event),
            Err(_) => (stats.failed, stats.last_failed) = (stats.failed + 1, event),
        }
        copied
    }
}
