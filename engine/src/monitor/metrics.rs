//! The server's counts in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Write;

use storage::{PAGE_SIZE, Use};

use super::{DatabaseCounts, Event};
use crate::Cluster;

type Measure = fn(&DatabaseCounts) -> u64;

#[rustfmt::skip]
const BY_DATABASE: &[(&str, &str, Measure)] = &[
    ("commits_total", "Transactions committed.", |counts| counts.events.get(Event::Commit) as u64),
    ("rollbacks_total", "Transactions rolled back.", |counts| counts.events.get(Event::Rollback) as u64),
    ("deadlocks_total", "Deadlocks broken.", |counts| counts.events.get(Event::Deadlock) as u64),
    ("damage_errors_total", "Statements that met damaged data.", |counts| counts.events.get(Event::DamagedPage) as u64),
    ("sessions_total", "Connections made.", |counts| counts.events.get(Event::Session) as u64),
    ("temp_bytes_total", "Bytes that queries spilled.", |counts| counts.events.get(Event::TempByte) as u64),
    ("rows_read_total", "Rows and index entries that scans read.", DatabaseCounts::rows_returned),
    ("rows_inserted_total", "Rows inserted.", |counts| counts.tables[Use::Inserted]),
    ("rows_updated_total", "Rows updated.", |counts| counts.tables[Use::Updated]),
    ("rows_deleted_total", "Rows deleted.", |counts| counts.tables[Use::Deleted]),
    ("page_hits_total", "Pages found in the buffer pool.", |counts| counts.pages.hits()),
    ("page_reads_total", "Pages read from disk.", |counts| counts.pages[Use::Reads]),
    ("database_bytes", "The size of tables and indexes.", |counts| counts.bytes),
];

#[derive(Default)]
struct Page(String);

impl Page {
    /// Each sample has the value of the label, unless the label's name is empty.
    fn family<'a>(&mut self, name: &str, help: &str, label: &str, samples: impl IntoIterator<Item = (&'a str, u64)>) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        _ = writeln!(self.0, "# HELP forerun_{name} {help}\n# TYPE forerun_{name} {kind}");
        for (value, sample) in samples {
            let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            let labels = if label.is_empty() { String::new() } else { format!("{{{label}=\"{value}\"}}") };
            _ = writeln!(self.0, "forerun_{name}{labels} {sample}");
        }
    }
}

impl Cluster {
    pub fn metrics(&self) -> String {
        let (mut page, catalog, storage) = (Page::default(), self.catalog(), &self.storage);
        let databases: Vec<_> =
            catalog.databases().map(|database| (&*database.info.name, self.database_counts(database))).collect();
        for (name, help, measure) in BY_DATABASE {
            page.family(
                name,
                help,
                "database",
                databases.iter().map(|(database, counts)| (*database, measure(counts))),
            );
        }
        let (mut states, mut waits) = (BTreeMap::from([("active", 0), ("idle", 0)]), BTreeMap::new());
        let (now, mut oldest) = (types::datetime::now(), 0);
        for backend in self.backends() {
            let activity = backend.activity();
            *states.entry(activity.state).or_default() += 1;
            backend.interrupt.status.wait_event().inspect(|(_, event)| *waits.entry(*event).or_default() += 1);
            oldest = oldest.max(activity.xact_start.map_or(0, |start| (now - start) / 1_000_000));
        }
        page.family("connections", "Open connections.", "state", states);
        page.family("waiting_connections", "Connections that wait inside a statement.", "event", waits);
        let archive = storage.archive_stats();
        for (name, help, value) in [
            ("max_connections", "The most connections allowed.", self.settings.max_connections as u64),
            ("oldest_transaction_seconds", "The age of the oldest open transaction.", oldest as u64),
            ("uptime_seconds", "The time since the start.", (now - self.started).max(0) as u64 / 1_000_000),
            (
                "buffer_pool_limit_bytes",
                "The most that the buffer pool may take.",
                (storage.pool_pages() * PAGE_SIZE) as u64,
            ),
            ("query_memory_bytes", "Working memory that queries hold.", runtime::memory::used() as u64),
            ("wal_bytes_total", "The position of the log's end.", storage.log_end().0),
            ("checkpoints_total", "Checkpoints completed.", storage.checkpoint_stats().done),
            ("archived_total", "Log segments, or parts of one, archived.", archive.archived),
            ("archive_failures_total", "Attempts to archive that failed.", archive.failed),
        ] {
            page.family(name, help, "", [("", value)]);
        }
        page.0
    }
}
