//! What the server counts of its own work.
//!
//! Nothing here is shared on a statement's path: a connection counts in memory of its own, a relation has counters for
//! each thread, and whoever asks adds them up. The counts start again with the server.

mod functions;
mod metrics;
pub(crate) mod statements;

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use catalog::{Database, Relation};
pub(crate) use functions::register;
use hashbrown::HashMap;
use parking_lot::Mutex;
use runtime::Interrupt;
use runtime::status::Count;
use storage::{FORKS, FileId, Use, Used};
use types::{Error, Oid, Result, SqlState};

use crate::{Backend, Cluster, Context};

#[derive(Default)]
pub(crate) struct Monitor {
    pub statements: statements::Statements,
    /// Of the connections that have ended, less whatever had been counted at the last reset.
    databases: Mutex<HashMap<Oid, (Totals, Option<i64>)>>,
    /// By database and table.
    upkeep: Mutex<HashMap<(Oid, Oid), [Visits; 4]>>,
    /// What the background task is doing.
    pub background: Arc<Mutex<Option<Progress>>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Event {
    Commit,
    Rollback,
    Deadlock,
    DamagedPage,
    Session,
    TempFile,
    TempByte,
}

const EVENTS: usize = Event::TempByte as usize + 1;

#[derive(Clone, Copy, Default)]
pub(crate) struct Totals([i64; EVENTS]);

/// One connection's part.
#[derive(Default)]
pub(crate) struct Watch {
    events: [AtomicU64; Event::Session as usize],
    /// Of the query that finished last.
    pub rows: AtomicU64,
    pub progress: Arc<Mutex<Option<Progress>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    Copy {
        is_from: bool,
        is_file: bool,
    },
    CreateIndex(Oid),
    Vacuum,
    Analyze,
    /// `CLUSTER` by this index, or else `VACUUM FULL`.
    Rewrite(Option<Oid>),
}

/// A long command. How far it has got is in its interrupt's status.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub work: Work,
    pub database: Oid,
    pub table: Oid,
    /// Rows for an index, bytes for a copy, and otherwise pages. Zero if it is not known.
    pub total: u64,
}

/// Shows a command's progress until it is dropped, and then again that of the command which it is part of.
pub(crate) struct Shown(Arc<Mutex<Option<Progress>>>, Option<Progress>);

#[derive(Clone, Copy)]
pub(crate) enum Chore {
    Vacuum,
    AutoVacuum,
    Analyze,
    AutoAnalyze,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Visits {
    pub count: u64,
    pub last: Option<i64>,
    pub time: Duration,
    /// The table's count of changes at the last.
    pub changes: u64,
}

/// A row of `pg_stat_database`.
#[derive(Default)]
pub(crate) struct DatabaseCounts {
    pub connections: usize,
    pub events: Totals,
    pub reset: Option<i64>,
    pub tables: Used,
    pub indexes: Used,
    /// Of every fork.
    pub pages: Used,
    pub bytes: u64,
}

impl Totals {
    pub fn get(&self, event: Event) -> i64 {
        self.0[event as usize]
    }

    fn add(&mut self, backend: &Backend, sign: i64) {
        let (status, own) = (&backend.interrupt.status, backend.watch.events.iter().map(|count| count.load(Relaxed)));
        let counts = own.chain([1, status.get(Count::TempFiles), status.get(Count::TempBytes)]);
        self.0.iter_mut().zip(counts).for_each(|(total, count)| *total += sign * count as i64);
    }
}

impl Watch {
    /// Only the connection itself counts, so no atomic step is needed.
    #[inline]
    pub fn count(&self, event: Event) {
        let count = &self.events[event as usize];
        count.store(count.load(Relaxed) + 1, Relaxed);
    }

    pub fn count_error(&self, error: &Error) {
        match error.state {
            SqlState::DEADLOCK_DETECTED => self.count(Event::Deadlock),
            SqlState::DATA_CORRUPTED => self.count(Event::DamagedPage),
            _ => {}
        }
    }
}

impl Shown {
    pub fn new(place: &Arc<Mutex<Option<Progress>>>, interrupt: &Interrupt, progress: Progress) -> Self {
        interrupt.status.reset_progress();
        Self(place.clone(), place.lock().replace(progress))
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        *self.0.lock() = self.1;
    }
}

impl Context<'_> {
    pub fn show_progress(&self, work: Work, table: Oid, total: u64) -> Shown {
        let backend = &self.connection.backend;
        Shown::new(
            &backend.watch.progress,
            &backend.interrupt,
            Progress { work, database: backend.database, table, total },
        )
    }
}

impl Cluster {
    /// Ends a connection, and keeps its counts.
    pub(crate) fn dismiss(&self, backend: &Backend) {
        let mut databases = self.monitor.databases.lock();
        databases.entry(backend.database).or_default().0.add(backend, 1);
        self.registry.leave(backend.pid);
    }

    /// Times and counts a chore. `changes` is the table's count of them.
    pub(crate) fn visit<R>(
        &self,
        table: (Oid, Oid),
        chore: Chore,
        changes: u64,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let began = Instant::now();
        let (result, catalog) = (work()?, self.catalog());
        let mut upkeep = self.monitor.upkeep.lock();
        if upkeep.len() >= 1024 && upkeep.len() == upkeep.capacity() {
            upkeep.retain(|&(database, oid), _| {
                catalog.database(database).is_some_and(|found| found.table(oid).is_some())
            });
        }
        let visits = &mut upkeep.entry(table).or_default()[chore as usize];
        *visits = Visits {
            count: visits.count + 1,
            last: Some(types::datetime::now()),
            time: visits.time + began.elapsed(),
            changes,
        };
        Ok(result)
    }

    /// By [`Chore`].
    pub(crate) fn visits(&self, database: Oid, table: Oid) -> [Visits; 4] {
        self.monitor.upkeep.lock().get(&(database, table)).copied().unwrap_or_default()
    }

    pub(crate) fn used(&self, file: u64, forks: std::ops::Range<u8>) -> Used {
        let mut used = Used::default();
        for relation in self.storage.open_forks(FileId(file)).iter().filter(|relation| forks.contains(&relation.fork()))
        {
            used += relation.usage.total();
        }
        used
    }

    pub(crate) fn database_counts(&self, database: &Database) -> DatabaseCounts {
        let databases = self.monitor.databases.lock();
        let (events, reset) = databases.get(&database.oid()).copied().unwrap_or_default();
        let mut counts = DatabaseCounts { events, reset, ..DatabaseCounts::default() };
        for backend in self.backends().iter().filter(|backend| backend.database == database.oid()) {
            counts.connections += 1;
            counts.events.add(backend, 1);
        }
        drop(databases);
        for (relation, file) in database.relations().filter_map(|relation| relation.file().map(|file| (relation, file)))
        {
            *if let Relation::Index(_) = relation { &mut counts.indexes } else { &mut counts.tables } +=
                self.used(file, 0..1);
            counts.pages += self.used(file, 0..FORKS);
            counts.bytes += self.storage.file_bytes(FileId(file)).unwrap_or(0);
        }
        counts
    }

    fn reset_counts(&self, database: &Database) {
        let (mut databases, mut events) = (self.monitor.databases.lock(), Totals::default());
        self.backends()
            .iter()
            .filter(|backend| backend.database == database.oid())
            .for_each(|backend| events.add(backend, -1));
        databases.insert(database.oid(), (events, Some(types::datetime::now())));
        drop(databases);
        self.monitor.upkeep.lock().retain(|&(owner, _), _| owner != database.oid());
        let files = database.relations().filter_map(|relation| relation.file());
        files.flat_map(|file| self.storage.open_forks(FileId(file))).for_each(|relation| relation.usage.reset());
    }
}

impl DatabaseCounts {
    pub fn rows_returned(&self) -> u64 {
        self.tables[Use::Scanned] + self.indexes[Use::Scanned]
    }
}

/// A statement as logs and views may show it: without its constants if one could be a password.
pub(crate) fn discreet(sql: &str) -> Cow<'_, str> {
    if parser::may_hold_password(sql) { parser::without_constants(sql).into() } else { sql.into() }
}
