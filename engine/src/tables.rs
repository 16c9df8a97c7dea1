//! Opening tables and indexes, and keeping each table's statistics.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use catalog::{Catalog, Relation, TableKind};
use executor::Relations;
use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};
use planner::optimize::TableFacts;
use planner::statistics::{SAMPLE_ROWS, Sampler, TableStatistics};
use storage::am::{self, Sample, ScanColumn, ScanRequest, Table as _, TableColumn, TableSize};
use storage::btree::BTree;
use storage::heap::Heap;
use storage::index::IndexAm;
use storage::{FileId, Prefetcher, Snapshot, Storage};
use types::{BATCH_ROWS, Error, Oid, Result};

use crate::store::Key;
use crate::{Cluster, Environment};

/// Rows on one page are alike, so a sample takes at least this many pages.
const SAMPLE_PAGES: f64 = 300.0;

/// By file, so that new contents start with no statistics. It has every table that has statistics or has been used.
pub(crate) struct Tables {
    by_file: RwLock<HashMap<FileId, Arc<TableState>>>,
    /// Held while statistics are written to the system heap.
    saving: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub(crate) struct TableState {
    pub database: Oid,
    pub oid: Oid,
    /// Since the server started. Only then can it need attention.
    pub is_used: AtomicBool,
    statistics: Mutex<Option<Statistics>>,
    /// Counts the samples taken.
    generation: AtomicU64,
    is_unsaved: AtomicBool,
}

#[derive(Clone)]
struct Statistics {
    values: Arc<TableStatistics>,
    /// The table's count of changes when they were taken.
    changes: u64,
}

/// A table as a plan found it.
pub(crate) struct Measured {
    relation: Arc<storage::Relation>,
    state: Arc<TableState>,
    pages: u32,
    generation: u64,
}

impl Measured {
    pub fn is_current(&self) -> bool {
        self.state.generation.load(Relaxed) == self.generation && self.relation.page_count() / 2 <= self.pages
    }
}

impl Tables {
    pub fn load(catalog: &Catalog, stored: Vec<(FileId, Vec<u8>)>) -> Self {
        let mut owners = HashMap::new();
        for database in catalog.databases() {
            let tables = database.relations().filter(|relation| matches!(relation, Relation::Table(_)));
            owners.extend(tables.filter_map(|table| Some((FileId(table.file()?), (database.oid(), table.oid())))));
        }
        let state = |(file, bytes): (FileId, Vec<u8>)| {
            let (database, oid) = owners.get(&file).copied().unwrap_or_default();
            // What cannot be read is only a sample, and is taken again.
            let statistics = postcard::from_bytes(&bytes).ok().map(|values| Statistics { values, changes: 0 });
            (file, Arc::new(TableState { database, oid, statistics: Mutex::new(statistics), ..TableState::default() }))
        };
        Self { by_file: RwLock::new(stored.into_iter().map(state).collect()), saving: tokio::sync::Mutex::new(()) }
    }

    pub fn all(&self) -> Vec<(FileId, Arc<TableState>)> {
        self.by_file.read().iter().map(|(file, state)| (*file, state.clone())).collect()
    }

    pub fn state(&self, database: Oid, table: &catalog::Table) -> Arc<TableState> {
        let file = FileId(table.file);
        let found = self.by_file.read().get(&file).cloned();
        let state = found.unwrap_or_else(|| {
            let new = || Arc::new(TableState { database, oid: table.oid, ..TableState::default() });
            self.by_file.write().entry(file).or_insert_with(new).clone()
        });
        if !state.is_used.load(Relaxed) {
            state.is_used.store(true, Relaxed);
        }
        state
    }
}

impl TableState {
    /// Whether a planner should not go on with them: the table has grown or shrunk too much, or has new columns.
    fn is_misleading(statistics: &TableStatistics, table: &catalog::Table, size: TableSize) -> bool {
        statistics.columns.len() != table.columns.len() || size.rows.abs_diff(statistics.rows) > statistics.rows / 2
    }

    /// Whether the background task should sample the table.
    pub fn is_due(&self, size: TableSize) -> bool {
        let sampled_at = self.statistics.lock().as_ref().map_or(0, |statistics| statistics.changes);
        size.changes.saturating_sub(sampled_at) > 50 + size.rows / 10
    }

    pub fn sample(
        &self,
        table: &catalog::Table,
        heap: &Heap,
        snapshot: &Snapshot,
        prefetcher: &Arc<Prefetcher>,
    ) -> Result<Arc<TableStatistics>> {
        let size = heap.size();
        let mut sampler = Sampler::new(table);
        let columns: Vec<_> = sampler.columns().iter().copied().map(ScanColumn::Stored).collect();
        let mut scan = heap.begin_scan(ScanRequest { snapshot, prefetcher, columns: &columns, keys: &[] })?;
        let fraction = (SAMPLE_ROWS as f64 / size.rows as f64).max(SAMPLE_PAGES / size.pages as f64);
        if fraction < 1.0 {
            scan.set_sample(Sample { fraction, seed: size.rows });
        }
        while let Some(batch) = scan.next(BATCH_ROWS)? {
            runtime::check_interrupt()?;
            sampler.add(&batch);
        }
        let values = Arc::new(TableStatistics { rows: size.rows, ..sampler.finish(size.rows)? });
        *self.statistics.lock() = Some(Statistics { values: values.clone(), changes: size.changes });
        self.generation.fetch_add(1, Relaxed);
        self.is_unsaved.store(table.persistence != catalog::Persistence::Temporary, Relaxed);
        Ok(values)
    }
}

/// Samples the table first if its statistics are missing or misleading.
pub(crate) fn measure(environment: &Environment, table: &catalog::Table) -> Result<(TableFacts, Measured)> {
    let cluster = &environment.cluster;
    let state = cluster.tables.state(environment.connection.database, table);
    let heap = open_heap(&cluster.storage, table)?;
    let size = heap.size();
    let kept = state.statistics.lock().as_ref().map(|statistics| statistics.values.clone());
    let statistics = match kept.filter(|statistics| !TableState::is_misleading(statistics, table, size)) {
        None if size.rows > 0 => {
            Some(state.sample(table, &heap, &environment.transaction.snapshot(), &environment.prefetcher)?)
        }
        kept => kept,
    };
    let relation = cluster.storage.relation(FileId(table.file), 0)?;
    let facts = TableFacts {
        pages: size.pages,
        cached_pages: relation.cached_pages().into(),
        all_visible_pages: size.all_visible_pages,
        rows: size.rows,
        push_down: table.quals_push_down(),
        statistics,
    };
    Ok((facts, Measured { pages: relation.page_count(), generation: state.generation.load(Relaxed), relation, state }))
}

pub(crate) fn open_heap(storage: &Storage, table: &catalog::Table) -> Result<Heap> {
    let column = |column: &catalog::Column| TableColumn {
        ty: column.ty,
        missing: column.missing.clone(),
        dropped: column.dropped,
    };
    Heap::open(storage, FileId(table.file), table.columns.iter().map(column).collect(), table.fillfactor())
}

pub(crate) fn open_index(storage: &Storage, index: &catalog::Index) -> Result<Arc<dyn IndexAm>> {
    let tree = BTree::new(storage.relation(FileId(index.file), 0)?);
    Ok(match index.method {
        functions::index::IndexMethod::Brin => Arc::new(storage::brin::Brin::new(tree, index.pages_per_range())),
        _ => Arc::new(tree),
    })
}

impl Cluster {
    /// Also brings the table to the background task's notice.
    pub(crate) fn open_heap(&self, database: Oid, table: &catalog::Table) -> Result<Heap> {
        self.tables.state(database, table);
        open_heap(&self.storage, table)
    }

    /// Only those that have been taken already.
    pub(crate) fn statistics(&self, table: &catalog::Table) -> Option<Arc<TableStatistics>> {
        let state = self.tables.by_file.read().get(&FileId(table.file)).cloned()?;
        state.statistics.lock().as_ref().map(|statistics| statistics.values.clone())
    }

    /// Stores new statistics and forgets those of dropped files, in a transaction of its own.
    pub(crate) fn save_statistics(&self) -> Result<()> {
        let _saving = runtime::wait(self.tables.saving.lock());
        let mut changes = Vec::new();
        for (file, state) in self.tables.all() {
            if self.storage.relation(file, 0).is_ok_and(|relation| !relation.is_dropped()) {
                if state.is_unsaved.swap(false, Relaxed) {
                    let values = state.statistics.lock().as_ref().map(|statistics| statistics.values.clone());
                    changes.push((Key::Statistics(file), values.and_then(|values| postcard::to_stdvec(&values).ok())));
                }
            } else {
                self.tables.by_file.write().remove(&file);
                changes.push((Key::Statistics(file), None));
            }
        }
        if !changes.is_empty() {
            let transaction = self.storage.begin();
            let written = self.store.write(&transaction, changes)?;
            transaction.commit(false)?;
            self.store.committed(written);
        }
        Ok(())
    }
}

/// The tables and indexes of one execution, which stay open from one run to the next.
#[derive(Default)]
pub(crate) struct OpenRelations(Mutex<Opened>);

type ByOid<T> = Vec<(Oid, Arc<T>)>;

#[derive(Default)]
struct Opened {
    /// While a statement runs.
    environment: Option<Arc<Environment>>,
    tables: Vec<(Oid, Arc<dyn am::Table>)>,
    indexes: Vec<(Oid, Arc<dyn IndexAm>)>,
    has_system_table: bool,
}

impl OpenRelations {
    pub fn attach(&self, environment: Arc<Environment>) {
        self.0.lock().environment = Some(environment);
    }

    /// Whether they can serve another statement. A system table holds on to the one that opened it.
    pub fn detach(&self) -> bool {
        let mut opened = self.0.lock();
        opened.environment = None;
        !opened.has_system_table
    }

    /// Opening may wait, so the lock is let go meanwhile.
    fn get<T: ?Sized>(
        &self,
        oid: Oid,
        list: fn(&mut Opened) -> &mut ByOid<T>,
        open: impl FnOnce(&Environment) -> Result<Arc<T>>,
    ) -> Result<Arc<T>> {
        let mut opened = self.0.lock();
        if let Some((_, found)) = list(&mut opened).iter().find(|(key, _)| *key == oid) {
            return Ok(found.clone());
        }
        let environment = opened.environment.clone().ok_or_else(|| Error::internal("no statement is running"))?;
        drop(opened);
        let new = open(&environment)?;
        list(&mut self.0.lock()).push((oid, new.clone()));
        Ok(new)
    }
}

impl Relations for OpenRelations {
    fn table(&self, table: &catalog::Table) -> Result<Arc<dyn am::Table>> {
        if table.kind == TableKind::Virtual {
            self.0.lock().has_system_table = true;
        }
        self.get(table.oid, |opened| &mut opened.tables, |environment| environment.table(table))
    }

    fn session(&self) -> Result<Arc<dyn executor::modify::Session>> {
        Ok(self.0.lock().environment.clone().ok_or_else(|| Error::internal("no statement is running"))?)
    }

    fn database(&self) -> Result<Arc<catalog::Database>> {
        self.session()?.database()
    }

    fn index(&self, index: &catalog::Index) -> Result<Arc<dyn IndexAm>> {
        self.get(index.oid, |opened| &mut opened.indexes, |environment| environment.index(index))
    }
}
