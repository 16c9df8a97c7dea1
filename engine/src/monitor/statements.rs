//! The counts behind `pg_stat_statements`: one entry for each text without its constants, user and database.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::Mutex;
use types::Oid;

use crate::Context;

pub(crate) const EXTENSION: &str = "pg_stat_statements";
const SHARDS: usize = 32;
const KEPT_TEXT_BYTES: usize = 8192;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub user: Oid,
    pub database: Oid,
    pub query: i64,
}

/// Times are in milliseconds.
#[derive(Clone)]
pub(crate) struct Entry {
    pub text: Arc<str>,
    pub calls: u64,
    pub rows: u64,
    pub total: f64,
    pub least: f64,
    pub most: f64,
    squares: f64,
    pub since: i64,
}

#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<HashMap<Key, Entry>>);

/// Each thread has its own entries, so that a popular statement is no meeting place.
#[derive(Default)]
pub(crate) struct Statements {
    shards: [Shard; SHARDS],
    /// How often the least used entries were thrown out, and when all were last reset.
    pub history: Mutex<(u64, Option<i64>)>,
}

/// Of a statement as a client sent it.
pub(crate) fn id_of(sql: &str) -> i64 {
    query_id(&parser::without_constants(sql.trim().trim_end_matches(';')))
}

fn query_id(text: &str) -> i64 {
    foldhash::quality::FixedState::default().hash_one(text) as i64
}

impl Entry {
    fn new(text: &str) -> Self {
        let text = text[..text.floor_char_boundary(KEPT_TEXT_BYTES)].into();
        Self {
            text,
            calls: 0,
            rows: 0,
            total: 0.0,
            least: f64::MAX,
            most: 0.0,
            squares: 0.0,
            since: types::datetime::now(),
        }
    }

    fn record(&mut self, time: f64, rows: u64) {
        (self.calls, self.rows, self.total) = (self.calls + 1, self.rows + rows, self.total + time);
        (self.least, self.most, self.squares) = (self.least.min(time), self.most.max(time), self.squares + time * time);
    }

    fn merge(&mut self, other: &Self) {
        (self.calls, self.rows, self.total) =
            (self.calls + other.calls, self.rows + other.rows, self.total + other.total);
        (self.least, self.most) = (self.least.min(other.least), self.most.max(other.most));
        (self.squares, self.since) = (self.squares + other.squares, self.since.min(other.since));
    }

    pub fn mean(&self) -> f64 {
        self.total / self.calls as f64
    }

    pub fn deviation(&self) -> f64 {
        (self.squares / self.calls as f64 - self.mean().powi(2)).max(0.0).sqrt()
    }
}

impl Statements {
    pub fn all(&self) -> HashMap<Key, Entry> {
        let mut all = HashMap::<Key, Entry>::new();
        for shard in &self.shards {
            for (key, entry) in shard.0.lock().iter() {
                all.entry(*key).and_modify(|known| known.merge(entry)).or_insert_with(|| entry.clone());
            }
        }
        all
    }

    pub fn start_again(&self) {
        *self.history.lock() = (0, Some(types::datetime::now()));
    }

    pub fn remove(&self, is_chosen: impl Fn(&Key) -> bool) {
        self.shards.iter().for_each(|shard| shard.0.lock().retain(|key, _| !is_chosen(key)));
    }
}

impl Context<'_> {
    #[inline]
    pub fn tracks_statements(&mut self) -> bool {
        let connection = &mut *self.connection;
        let (operations, database) = (&connection.settings.operations, &connection.view.database);
        if connection.has_statements_extension.0 != database.version() {
            connection.has_statements_extension = (database.version(), database.extension_named(EXTENSION).is_some());
        }
        operations.tracks_statements && (operations.preloads_statements || connection.has_statements_extension.1)
    }

    pub fn record_statement(&self, sql: &str, user: Oid, time: Duration) {
        let sql = sql.trim().trim_end_matches(';');
        let (time, rows) = (time.as_secs_f64() * 1000.0, self.connection.backend.watch.rows.load(Relaxed));
        let key = |text: &str| Key { user, database: self.database(), query: query_id(text) };
        let statements = &self.connection.cluster.monitor.statements;
        let shard = &statements.shards[runtime::status::thread_number() as usize % SHARDS].0;
        // A text with parameters for all its values is its own key, and need not be taken apart.
        if let Some(entry) = shard.lock().get_mut(&key(sql)) {
            return entry.record(time, rows);
        }
        let text = parser::without_constants(sql);
        let (key, mut entries) = (key(&text), shard.lock());
        if entries.len() >= self.settings().operations.most_statements && !entries.contains_key(&key) {
            let mut by_use: Vec<_> = entries.iter().map(|(key, entry)| ((entry.calls, entry.since), *key)).collect();
            by_use.sort_unstable_by_key(|(usage, _)| *usage);
            statements.history.lock().0 += 1;
            by_use[..by_use.len() / 10].iter().for_each(|(_, key)| _ = entries.remove(key));
        }
        entries.entry(key).or_insert_with(|| Entry::new(&text)).record(time, rows);
    }
}
