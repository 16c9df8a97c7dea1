//! An open data directory, and all that its connections share.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use catalog::{Catalog, Delta};
use parking_lot::RwLock;
use runtime::Runtime;
use storage::{FileId, Storage, Transaction};
use types::{Oid, Result, error};

use crate::maintenance::Background;
use crate::monitor::{self, Monitor};
use crate::operator::Operation;
use crate::prepared::StatementCache;
use crate::registry::Registry;
use crate::store::Store;
use crate::tables::Tables;
use crate::{Configuration, Founder, Settings, administration, advisory, system};

pub const SUPERUSER: &str = "postgres";

pub struct Cluster {
    pub(crate) storage: Arc<Storage>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) store: Store,
    pub(crate) registry: Registry,
    pub(crate) tables: Tables,
    pub(crate) statements: StatementCache,
    pub(crate) background: Background,
    pub(crate) operation: Operation,
    pub(crate) monitor: Monitor,
    pub(crate) started: i64,
    catalog: RwLock<Catalog>,
    /// Of `catalog`, so that a statement can tell with one load that nothing has changed.
    catalog_version: AtomicU64,
}

impl Cluster {
    /// Initialises or recovers the directory, and starts the background task. Call it on a plain thread.
    pub fn open(configuration: Configuration, workers: &Runtime) -> Result<Arc<Self>> {
        functions::install(|registry| {
            system::register(registry);
            administration::register(registry);
            advisory::register(registry);
            monitor::register(registry);
            crate::routine::register(registry);
            crate::isolation::register(registry);
            crate::large_object::register(registry);
        });
        let (founder, discard_damaged_log) = (configuration.founder.clone(), configuration.discard_damaged_log);
        let disk = configuration.disk.clone();
        let settings = Arc::new(configuration.into_settings());
        let directory = Path::new(&*settings.data_directory);
        runtime::memory::set_limit(settings.query_memory_limit);
        let archive = Some(&*settings.operations.archive_directory).filter(|name| !name.is_empty()).map(|name| {
            storage::ArchiveConfig { directory: directory.join(name), timeout: settings.operations.archive_timeout }
        });
        let usual = storage::Config::new(directory, settings.io_method);
        let storage = Storage::open(storage::Config {
            pool_bytes: settings.shared_buffers,
            max_wal_bytes: settings.max_wal_size as u64,
            checkpoint_interval: settings.checkpoint_timeout,
            archive,
            discard_damaged_log,
            disk: disk.unwrap_or_else(|| usual.disk.clone()),
            ..usual
        })?;
        let cluster = Arc::new(workers.run(|| Self::load(storage, settings, founder))?);
        Background::start(&cluster, workers);
        Ok(cluster)
    }

    fn load(storage: Arc<Storage>, settings: Arc<Settings>, founder: Option<Founder>) -> Result<Self> {
        let (store, contents) = Store::open(&storage)?;
        let catalog = Catalog::new(system::relations()).with(&contents.objects);
        let cluster = Self {
            tables: Tables::load(&catalog, contents.statistics),
            registry: Registry::default(),
            statements: StatementCache::default(),
            background: Background::default(),
            operation: Operation::new(settings.clone()),
            monitor: Monitor::default(),
            started: types::datetime::now(),
            catalog_version: AtomicU64::new(catalog.version()),
            catalog: RwLock::new(catalog),
            storage,
            settings,
            store,
        };
        if contents.objects.is_empty() {
            let Founder { name, verifier } = founder.ok_or_else(|| error!(DATA_CORRUPTED, "the catalog is empty"))?;
            tracing::info!("initialising a new data directory");
            cluster.commit_changes(
                &cluster.storage.begin(),
                &Catalog::initial_objects(parser::truncate_identifier(&name), verifier),
            )?;
        }
        Ok(cluster)
    }

    /// Call it on a plain thread, once every connection has ended.
    pub fn close(&self) -> Result<()> {
        self.background.stop();
        self.storage.shutdown()
    }

    /// As they were at the start.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The newest committed catalog.
    pub(crate) fn catalog(&self) -> Catalog {
        self.catalog.read().clone()
    }

    pub(crate) fn catalog_version(&self) -> u64 {
        self.catalog_version.load(Ordering::Acquire)
    }

    /// Commits a transaction that has changed the catalog. Whoever waits for its locks finds the changes published.
    pub(crate) fn commit_changes(&self, transaction: &Transaction, delta: &Delta) -> Result<()> {
        let written = self.store.write_objects(transaction, delta)?;
        transaction.commit_and_publish(|| {
            self.store.committed(written);
            let mut catalog = self.catalog.write();
            *catalog = catalog.with(delta);
            self.catalog_version.store(catalog.version(), Ordering::Release);
        })
    }

    pub(crate) fn new_oid(&self, transaction: &Transaction) -> Result<Oid> {
        let next = self.storage.counter(FileId::SYSTEM)?.advance(transaction, |state| {
            let next = Oid(state.value as u32).next_object();
            next.map(|oid| oid.0.into()).ok_or_else(|| error!(PROGRAM_LIMIT_EXCEEDED, "every OID has been used"))
        })?;
        Ok(Oid(next as u32))
    }
}
