//! Checkpoints, which bound the log and the time that recovery takes.
//!
//! A checkpoint notes the log's end, and *then* the files and the transactions' statuses. What it saves may so
//! include effects of later records, which is harmless: replaying a record twice changes nothing. It writes every
//! page that was dirty, and only then replaces the control file. So it can be given up at any step.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use types::Result;

use crate::control::Control;
use crate::log::shutting_down;
use crate::pool::WRITE_BATCH;
use crate::storage::Shared;
use crate::{Config, PageNo, Persistence, Relation};

/// The slowest that a spread checkpoint writes, so that a small one does not drag on.
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Since the server started.
#[derive(Clone, Copy, Debug, Default)]
pub struct CheckpointStats {
    /// Begun because of the clock.
    pub timed: u64,
    pub requested: u64,
    pub done: u64,
    pub pages: u64,
    pub time: Duration,
}

pub(crate) struct Checkpointer {
    shared: Arc<Shared>,
    config: Config,
    state: Mutex<State>,
    stopped: AtomicBool,
    pub stats: Mutex<CheckpointStats>,
}

struct State {
    /// When the last one that finished started.
    last: Instant,
    running: Option<Checkpoint>,
    /// When the last step of a spread one was taken, or failed.
    stepped: Instant,
    has_failed: bool,
}

struct Checkpoint {
    control: Control,
    started: Instant,
    failed_writes: u64,
    dirty: Vec<(Arc<Relation>, PageNo)>,
    written: usize,
}

impl Checkpointer {
    pub fn new(shared: Arc<Shared>, config: &Config) -> Self {
        let state =
            Mutex::new(State { last: Instant::now(), running: None, stepped: Instant::now(), has_failed: false });
        Self { shared, config: config.clone(), state, stopped: false.into(), stats: Mutex::default() }
    }

    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Takes a step of a spread checkpoint if one is due, and returns the time until the next.
    pub fn round(&self) -> Duration {
        let (log, interval) = (&self.shared.log, self.config.checkpoint_interval);
        let state = &mut *self.state.lock();
        let time_left = match &state.running {
            _ if self.stopped.load(Relaxed) => Duration::MAX,
            _ if state.has_failed => RETRY_AFTER.saturating_sub(state.stepped.elapsed()),
            Some(running) if self.is_ahead(running) => LONGEST_PAUSE.saturating_sub(state.stepped.elapsed()),
            Some(_) => Duration::ZERO,
            None if log.bytes_since_checkpoint() == 0 => interval,
            None if log.wants_checkpoint() => Duration::ZERO,
            None => interval.saturating_sub(state.last.elapsed()),
        };
        if time_left.is_zero()
            && let Err(error) = self.step(state, WRITE_BATCH)
            && !self.stopped.load(Relaxed)
        {
            tracing::error!("checkpoint failed: {error}");
        }
        time_left
    }

    /// Whether it has got further than both the clock and the log.
    fn is_ahead(&self, running: &Checkpoint) -> bool {
        let (log, progress) = (&self.shared.log, running.written as f64 / running.dirty.len().max(1) as f64);
        let logged = log.end().0 - running.control.redo.position.0;
        !log.is_nearly_full()
            && running.written < running.dirty.len()
            && progress > 2.0 * running.started.elapsed().div_duration_f64(self.config.checkpoint_interval)
            && progress > 4.0 * logged as f64 / self.config.max_wal_bytes as f64
    }

    /// At full speed, in place of any that is under way. A `clean` one is the last, and covers the unlogged files.
    pub fn checkpoint(&self, clean: bool) -> Result<()> {
        let state = &mut *self.state.lock();
        self.check_running()?;
        self.stats.lock().requested += 1;
        state.running = Some(self.begin(clean));
        while state.running.is_some() {
            self.step(state, WRITE_BATCH)?;
        }
        Ok(())
    }

    /// Runs `work` while no checkpoint is noting the files and the statuses.
    pub fn between_steps(&self, work: impl FnOnce()) {
        let _state = self.state.lock();
        work();
    }

    /// A step whatever the clock says.
    #[cfg(test)]
    pub fn step_now(&self, pages: usize) -> Result<()> {
        self.step(&mut self.state.lock(), pages)
    }

    /// Begins a checkpoint, writes some of its pages, or finishes it.
    fn step(&self, state: &mut State, pages: usize) -> Result<()> {
        let result = self.advance(state, pages);
        (state.stepped, state.has_failed) = (Instant::now(), result.is_err());
        result.inspect_err(|error| self.shared.log.checkpoint_failed(error.clone()))
    }

    fn advance(&self, state: &mut State, pages: usize) -> Result<()> {
        let running = state.running.take();
        self.check_running()?;
        match running {
            None => {
                let stats = &mut *self.stats.lock();
                *if self.shared.log.wants_checkpoint() { &mut stats.requested } else { &mut stats.timed } += 1;
                state.running = Some(self.begin(false));
            }
            Some(mut running) if running.written < running.dirty.len() => {
                let batch = running.dirty[running.written..].iter().take(pages).map(|(fork, page)| (fork, *page));
                let batch: Vec<_> = batch.collect();
                self.shared.pool.write(&batch)?;
                running.written += batch.len();
                state.running = Some(running);
            }
            Some(running) => {
                self.finish(&running)?;
                state.last = running.started;
            }
        }
        Ok(())
    }

    fn begin(&self, clean: bool) -> Checkpoint {
        let Shared { log, pool, statuses, files, .. } = &*self.shared;
        // The write ends with a mark, which would otherwise count as a change since this checkpoint.
        log.write_through(log.end());
        let (started, failed_writes) = (Instant::now(), pool.failed_writes());
        let (redo, segments_end) = (log.cursor(), log.segments_end());
        let saved_files = files.save(clean);
        let control =
            Control { log: log.identity(), redo, segments_end, clean, files: saved_files, statuses: statuses.save() };
        let mut relations = files.relations();
        relations.retain(|relation| match relation.persistence() {
            Persistence::Permanent => true,
            Persistence::Unlogged => clean,
            Persistence::Temporary => false,
        });
        let dirty = relations.iter().flat_map(|fork| fork.dirty_pages().map(|page| (fork.clone(), page))).collect();
        Checkpoint { control, started, failed_writes, dirty, written: 0 }
    }

    fn finish(&self, checkpoint: &Checkpoint) -> Result<()> {
        let (Shared { log, pool, .. }, Checkpoint { control, started, dirty, .. }) = (&*self.shared, checkpoint);
        pool.sync(checkpoint.failed_writes)?;
        log.write_through(log.end());
        control.write(&*self.config.disk, &self.config.directory)?;
        log.checkpointed(control.redo.position);
        tracing::debug!(pages = dirty.len(), elapsed = ?started.elapsed(), "checkpoint complete");
        let stats = &mut *self.stats.lock();
        stats.done += 1;
        stats.pages += dirty.len() as u64;
        stats.time += started.elapsed();
        if control.clean {
            self.stop();
        }
        Ok(())
    }

    fn check_running(&self) -> Result<()> {
        if self.stopped.load(Relaxed) { Err(shutting_down()) } else { Ok(()) }
    }
}
