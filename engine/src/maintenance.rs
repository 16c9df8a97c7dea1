//! Vacuuming a table, and the background task that vacuums and samples tables when they are due.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use parking_lot::Mutex;
use runtime::{Interrupt, Runtime, catch_panic, on_fiber};
use storage::am::{Table as _, TidSet, Vacuum, VacuumReport};
use storage::heap::Heap;
use storage::index::IndexAm;
use storage::{FileId, LockMode, LockTag, Prefetcher, Storage};
use tokio::sync::{Notify, watch};
use types::{Result, Severity, SqlState};

use crate::Cluster;
use crate::backend::new_prefetcher;
use crate::environment::relation_tag;
use crate::forgetting::Campaign;
use crate::monitor::{Chore, Progress, Shown, Work};
use crate::registry::by_administrator;
use crate::tables::{TableState, open_heap, open_index};

/// After a vacuum that old snapshots made mostly futile, a table is left alone for this many times as long as it took.
/// One that was of use is repeated as soon as it is due, or the table would grow without bound under heavy churn.
const REST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(60);
/// Fewer empty pages than this are not worth a lock, and would soon be wanted again.
const LEAST_SURPLUS: u64 = 64;
/// The longest that giving pages back keeps a table's users waiting for the lock, and how soon it may do so again.
const SHRINK_PATIENCE: Duration = Duration::from_millis(20);
const SHRINK_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) struct Background {
    pub interrupt: Arc<Interrupt>,
    /// The lock that it holds or is about to take.
    target: Mutex<Option<LockTag>>,
    moved_on: Notify,
    /// The task holds a receiver while it lives.
    alive: watch::Sender<()>,
}

impl Default for Background {
    fn default() -> Self {
        let alive = watch::Sender::new(());
        Self { interrupt: Interrupt::new(), target: Mutex::default(), moved_on: Notify::new(), alive }
    }
}

impl Background {
    pub fn start(cluster: &Arc<Cluster>, workers: &Runtime) {
        let (cluster, alive) = (cluster.clone(), cluster.background.alive.subscribe());
        workers.spawn_on(workers.workers() - 1, move || async move {
            on_fiber(&cluster.background.interrupt, || Task::new(&cluster).run()).await;
            on_fiber(&Interrupt::new(), || report(catch_panic(|| cluster.save_statistics()))).await;
            drop(alive);
        });
    }

    pub fn stop(&self) {
        self.interrupt.terminate(by_administrator());
        runtime::wait(self.alive.closed());
    }

    /// Breaks off a visit to this table, so that a client need not wait for it. True if there was one.
    pub fn give_way(&self, tag: LockTag) -> bool {
        let target = self.target.lock();
        if *target == Some(tag) {
            self.interrupt.cancel();
        }
        *target == Some(tag)
    }

    pub fn wait_until_clear(&self, tag: LockTag) -> Result<()> {
        let moved_on = self.moved_on.notified();
        if *self.target.lock() == Some(tag) { runtime::wait_interruptible(moved_on) } else { Ok(()) }
    }

    pub fn aim_at(&self, tag: Option<LockTag>) {
        let mut target = self.target.lock();
        *target = tag;
        self.interrupt.reset();
        self.moved_on.notify_waiters();
    }
}

struct Task<'a> {
    cluster: &'a Cluster,
    prefetcher: Arc<Prefetcher>,
    resting_until: HashMap<FileId, Instant>,
    /// When a table whose lock could not be had may be tried again.
    unshrunk_until: HashMap<FileId, Instant>,
}

impl<'a> Task<'a> {
    fn new(cluster: &'a Cluster) -> Self {
        Self {
            cluster,
            prefetcher: new_prefetcher(&cluster.settings),
            resting_until: HashMap::new(),
            unshrunk_until: HashMap::new(),
        }
    }

    fn run(&mut self) {
        let (cluster, mut campaign) = (self.cluster, None);
        while !runtime::sleep(cluster.current_settings().autovacuum_naptime)
            .is_err_and(|error| error.severity == Severity::Fatal)
        {
            let (now, settings) = (Instant::now(), cluster.current_settings());
            self.unshrunk_until.retain(|_, until| *until > now);
            self.resting_until.retain(|_, until| *until > now);
            for (file, state) in cluster.tables.all() {
                if settings.autovacuum && state.is_used.load(Relaxed) && !self.resting_until.contains_key(&file) {
                    let result = catch_panic(|| self.visit(file, &state));
                    cluster.background.aim_at(None);
                    if report(result) {
                        self.resting_until.insert(file, Instant::now() + LONGEST_REST);
                    }
                }
            }
            report(catch_panic(|| cluster.save_statistics()));
            campaign = campaign.or_else(|| Campaign::start(cluster));
            campaign.take_if(|campaign| {
                let is_over = catch_panic(|| campaign.advance(cluster, &self.prefetcher));
                cluster.background.aim_at(None);
                is_over.inspect_err(|error| _ = report(Err(error.clone()))).unwrap_or(false)
            });
            if cluster.store.heap.needs_vacuum() {
                let memory = cluster.settings.maintenance_work_mem;
                report(catch_panic(|| vacuum_heap(&cluster.store.heap, &[], &self.prefetcher, memory).map(drop)));
            }
        }
    }

    fn visit(&mut self, file: FileId, state: &TableState) -> Result<()> {
        runtime::check_interrupt()?;
        let cluster @ Cluster { storage, background, monitor, .. } = self.cluster;
        let find = || {
            let catalog = cluster.catalog();
            let table = catalog.database(state.database)?.table(state.oid)?;
            (table.file == file.0 && table.options.boolean("autovacuum_enabled") != Some(false)).then(|| table.clone())
        };
        let (transaction, tag) = (storage.begin(), relation_tag(state.database, state.oid));
        background.aim_at(Some(tag));
        if find().is_none() || !transaction.try_lock(tag, LockMode::ShareUpdateExclusive) {
            return Ok(());
        }
        let Some(table) = find() else { return Ok(()) };
        let heap = open_heap(storage, &table)?;
        let (which, size) = ((state.database, state.oid), heap.size());
        if heap.needs_vacuum() {
            let progress =
                Progress { work: Work::Vacuum, database: state.database, table: state.oid, total: size.pages };
            let (_shown, began) = (Shown::new(&monitor.background, &background.interrupt, progress), Instant::now());
            let memory = cluster.current_settings().maintenance_work_mem;
            let vacuum = || vacuum(storage, &table, &heap, &self.prefetcher, memory);
            let done = cluster.visit(which, Chore::AutoVacuum, size.changes, vacuum)?;
            if done.rows_kept >= 4 * done.slots_freed {
                self.resting_until.insert(file, Instant::now() + LONGEST_REST.min(began.elapsed() * REST));
            }
        }
        let total_pages = storage.file_bytes(file)? / storage::PAGE_SIZE as u64;
        if !self.unshrunk_until.contains_key(&file) && heap.surplus_pages()? >= LEAST_SURPLUS.max(total_pages / 4) {
            self.unshrunk_until.insert(file, Instant::now() + SHRINK_INTERVAL);
            transaction.set_timeouts(Some(SHRINK_PATIENCE), LONGEST_REST);
            if transaction.lock(tag, LockMode::AccessExclusive).is_ok() {
                heap.shrink()?;
                transaction.unlock(tag, LockMode::AccessExclusive);
            }
        }
        if state.is_due(heap.size()) {
            let sample = || state.sample(&table, &heap, &transaction.snapshot(), &self.prefetcher);
            cluster.visit(which, Chore::AutoAnalyze, size.changes, sample)?;
        }
        transaction.commit(false)
    }
}

/// True if it was a real failure, and not just an interruption.
fn report(result: Result<()>) -> bool {
    let failure =
        result.err().filter(|error| ![SqlState::QUERY_CANCELED, SqlState::ADMIN_SHUTDOWN].contains(&error.state));
    failure
        .inspect(|error| tracing::warn!(state = error.state.code(), error = error.message, "maintenance failed"))
        .is_some()
}

/// The caller holds at least a SHARE UPDATE EXCLUSIVE lock.
pub(crate) fn vacuum(
    storage: &Storage,
    table: &catalog::Table,
    heap: &Heap,
    prefetcher: &Arc<Prefetcher>,
    memory_bytes: usize,
) -> Result<VacuumReport> {
    let indexes = table.all_indexes().map(|index| open_index(storage, index)).collect::<Result<Vec<_>>>()?;
    vacuum_heap(heap, &indexes, prefetcher, memory_bytes)
}

fn vacuum_heap(
    heap: &Heap,
    indexes: &[Arc<dyn IndexAm>],
    prefetcher: &Arc<Prefetcher>,
    memory_bytes: usize,
) -> Result<VacuumReport> {
    let sweep_indexes = &mut |dead: &TidSet| {
        let sweep = |index: &Arc<dyn IndexAm>| index.sweep(prefetcher, &|tid| dead.contains(tid));
        runtime::parallel(indexes.iter().collect(), sweep).map(drop)
    };
    heap.vacuum(Vacuum { prefetcher, memory_bytes, sweep_indexes })
}
