//! Checkpoints, which bound the log and the time that recovery takes.
//!
//! A checkpoint notes the log's end, and *then* the files and the transactions' statuses. What it saves may so
//! include effects of later records, which is harmless: replaying a record twice changes nothing. It writes every
//! page that was dirty, and only then replaces the control file.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use types::Result;

use crate::control::Control;
use crate::log::shutting_down;
use crate::pool::WRITE_BATCH;
use crate::storage::Shared;
use crate::{Config, Lsn, Persistence};

/// The slowest that a spread checkpoint writes, so that a small one does not drag on.
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
const RETRY_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    Spread,
    Full,
    /// At full speed, and with the unlogged files.
    Shutdown,
}

pub(crate) struct Checkpointer {
    shared: Arc<Shared>,
    config: Config,
    /// When the last one started. Held throughout a checkpoint.
    last: Mutex<Instant>,
    waiting: AtomicUsize,
    stopped: AtomicBool,
}

impl Checkpointer {
    pub fn new(shared: Arc<Shared>, config: &Config) -> Self {
        let last = Mutex::new(Instant::now());
        Self { shared, config: config.clone(), last, waiting: AtomicUsize::new(0), stopped: AtomicBool::new(false) }
    }

    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Takes a checkpoint if one is due, and returns the time until the next.
    pub fn round(&self) -> Duration {
        let (log, interval) = (&self.shared.log, self.config.checkpoint_interval);
        let time_left = interval.saturating_sub(self.last.lock().elapsed());
        if log.bytes_since_checkpoint() == 0 {
            return interval;
        }
        if !time_left.is_zero() && !log.wants_checkpoint() {
            return time_left;
        }
        match self.checkpoint(Pace::Spread) {
            Err(error) if !self.stopped.load(Relaxed) => {
                tracing::error!("checkpoint failed: {error}");
                log.checkpoint_failed(error);
                std::thread::sleep(RETRY_AFTER);
                Duration::ZERO
            }
            _ => Duration::ZERO,
        }
    }

    pub fn checkpoint(&self, pace: Pace) -> Result<()> {
        self.waiting.fetch_add(1, Relaxed);
        let mut last = self.last.lock();
        self.waiting.fetch_sub(1, Relaxed);
        self.check_running()?;
        let started = Instant::now();
        let Shared { log, pool, statuses, files, .. } = &*self.shared;
        let clean = pace == Pace::Shutdown;
        let failed_writes = pool.failed_writes();
        let redo = log.cursor();
        let saved_files = files.save(clean);
        let (timeline, segment_bytes) = log.geometry();
        let control = Control { timeline, segment_bytes, redo, clean, files: saved_files, statuses: statuses.save() };

        let mut relations = files.relations();
        relations.retain(|relation| match relation.persistence() {
            Persistence::Permanent => true,
            Persistence::Unlogged => clean,
            Persistence::Temporary => false,
        });
        let dirty: Vec<_> =
            relations.iter().flat_map(|fork| fork.dirty_pages().map(move |page| (fork, page))).collect();
        for (done, batch) in dirty.chunks(WRITE_BATCH).enumerate() {
            self.check_running()?;
            pool.write(batch)?;
            if pace == Pace::Spread {
                self.pause((done * WRITE_BATCH + batch.len()) as f64 / dirty.len() as f64, started, redo.position);
            }
        }
        pool.sync(failed_writes)?;
        log.write_through(log.end());
        control.write(&*self.config.disk, &self.config.directory)?;
        log.checkpointed(redo.position)?;
        *last = started;
        tracing::debug!(pages = dirty.len(), elapsed = ?started.elapsed(), "checkpoint complete");
        if clean {
            self.stop();
        }
        Ok(())
    }

    fn check_running(&self) -> Result<()> {
        if self.stopped.load(Relaxed) { Err(shutting_down()) } else { Ok(()) }
    }

    /// Sleeps while `progress` is ahead of both the clock and the log.
    fn pause(&self, progress: f64, started: Instant, redo: Lsn) {
        let until = Instant::now() + LONGEST_PAUSE;
        while Instant::now() < until
            && self.waiting.load(Relaxed) == 0
            && !self.shared.log.is_nearly_full()
            && progress > 2.0 * started.elapsed().div_duration_f64(self.config.checkpoint_interval)
            && progress > 4.0 * (self.shared.log.end().0 - redo.0) as f64 / self.config.max_wal_bytes as f64
        {
            std::thread::sleep(LONGEST_PAUSE / 10);
        }
    }
}
