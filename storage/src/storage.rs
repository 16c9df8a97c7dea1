//! One data directory, open.

use std::any::Any;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use runtime::TempFile;
use runtime::disk::FakeDisk;
use types::{Error, Result, error};

use crate::background::Background;
use crate::checkpoint::{Checkpointer, Pace};
use crate::files::Files;
use crate::log::Log;
use crate::pool::Pool;
use crate::txn::{Locks, Statuses};
use crate::{Config, Counter, Evicted, FileId, Horizon, PAGE_SIZE, Persistence, Relation, Transaction, recovery};

/// What transactions and background threads work on.
pub(crate) struct Shared {
    pub log: Arc<Log>,
    pub pool: Arc<Pool>,
    pub statuses: Arc<Statuses>,
    pub files: Files,
    pub locks: Locks,
}

/// Dropping it without a [`shutdown`](Self::shutdown) leaves the directory as a crash would.
pub struct Storage {
    shared: Arc<Shared>,
    checkpointer: Arc<Checkpointer>,
    threads: Mutex<Vec<Background>>,
    directory: PathBuf,
    is_new: bool,
    _directory_lock: Box<dyn Any + Send + Sync>,
}

impl Storage {
    /// Whether a server has ever started in the directory.
    pub fn has_used(directory: &std::path::Path) -> bool {
        ["lock", "control"].iter().any(|name| directory.join(name).is_file())
    }

    /// Initialises or recovers the directory. It blocks the thread.
    pub fn open(config: Config) -> Result<Arc<Self>> {
        let directory = &config.directory;
        config.disk.create_directory(directory).map_err(io_error("create", directory))?;
        let lock_path = directory.join("lock");
        let lock = config.disk.lock(&lock_path).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => {
                error!(LOCK_FILE_EXISTS, "another server is using the data directory \"{}\"", directory.display())
            }
            _ => io_error("lock", &lock_path)(error),
        })?;
        if directory.is_dir() {
            TempFile::set_directory(directory.clone());
        }
        let analysis = recovery::analyse(&config)?;
        let shared = Arc::new(analysis.open(&config)?);
        let storage = Self {
            checkpointer: Arc::new(Checkpointer::new(shared.clone(), &config)),
            shared,
            threads: Mutex::default(),
            directory: directory.clone(),
            is_new: analysis.is_new,
            _directory_lock: lock,
        };
        let pool = storage.shared.pool.clone();
        storage.threads.lock().push(Background::start("pages", &storage.shared.pool.cleaner, move || pool.clean())?);
        analysis.redo(&config, &storage.shared)?;
        storage.checkpointer.checkpoint(Pace::Full)?;
        storage.start_threads()?;
        Ok(Arc::new(storage))
    }

    fn start_threads(&self) -> Result<()> {
        let Self { shared, checkpointer, .. } = self;
        let (log, janitor, checkpointer) = (shared.log.clone(), shared.clone(), checkpointer.clone());
        self.threads.lock().extend([
            Background::start("log", &shared.log.writer, move || log.write_round())?,
            Background::start("checkpoint", &shared.log.checkpointer, move || checkpointer.round())?,
            Background::start("files", &shared.log.janitor, move || {
                janitor.log.prepare_segments();
                janitor.files.remove_doomed();
                Duration::MAX
            })?,
        ]);
        Ok(())
    }

    /// On a fresh fake disk, for tests.
    pub fn in_memory(pool_bytes: usize) -> Arc<Self> {
        Self::open(Config::on_fake_disk(FakeDisk::new(0), pool_bytes)).expect("a fresh fake disk does not fail")
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Writes everything out, so that the next start has nothing to recover. Transactions should have ended.
    pub fn shutdown(&self) -> Result<()> {
        runtime::blocking(|| {
            self.shared.log.refuse_changes();
            let result = self.checkpointer.checkpoint(Pace::Shutdown);
            self.stop();
            result
        })
    }

    fn stop(&self) {
        self.checkpointer.stop();
        self.threads.lock().clear();
        self.shared.log.close();
        self.shared.files.remove_doomed();
    }

    pub fn checkpoint(&self) -> Result<()> {
        runtime::blocking(|| self.checkpointer.checkpoint(Pace::Full))
    }

    pub fn begin(&self) -> Arc<Transaction> {
        Transaction::begin(self.shared.clone(), None)
    }

    /// The table locks of one connection's transactions never block each other.
    pub fn begin_for(&self, connection: u32) -> Arc<Transaction> {
        Transaction::begin(self.shared.clone(), Some(connection))
    }

    /// A rollback or a crash before the commit removes the file.
    pub fn create_file(&self, txn: &Transaction, persistence: Persistence) -> Result<FileId> {
        self.shared.log.prepare_change()?;
        Ok(txn.create_file(persistence))
    }

    /// Removes the file once the commit is durable.
    pub fn drop_file(&self, txn: &Transaction, file: FileId) -> Result<()> {
        txn.drop_file(file)
    }

    pub fn relation(&self, file: FileId, fork: u8) -> Result<Arc<Relation>> {
        self.shared.files.relation(file, fork)
    }

    pub fn files(&self) -> Vec<FileId> {
        self.shared.files.ids()
    }

    pub fn file_bytes(&self, file: FileId) -> Result<u64> {
        let pages: u64 = self.shared.files.get(file)?.relations().map(|fork| u64::from(fork.page_count())).sum();
        Ok(pages * PAGE_SIZE as u64)
    }

    /// Writes out the file's dirty pages, and drops from the pool those that nobody has pinned.
    pub fn evict_file(&self, file: FileId) -> Result<Evicted> {
        let file = self.shared.files.get(file)?;
        runtime::blocking(|| {
            let mut counts = Evicted::default();
            file.relations().try_for_each(|relation| relation.evict(&mut counts))?;
            Ok(counts)
        })
    }

    pub fn pool_pages(&self) -> usize {
        self.shared.pool.capacity()
    }

    pub fn horizon(&self) -> Horizon {
        self.shared.statuses.horizon()
    }

    /// Every file has one counter, which is created and dropped with it.
    pub fn counter(&self, file: FileId) -> Result<Arc<Counter>> {
        Ok(self.shared.files.get(file)?.counter.clone())
    }

    /// The connections that `connection` is waiting for.
    pub fn blocking_connections(&self, connection: u32) -> Vec<u32> {
        self.shared.locks.blocking_connections(connection)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.stop();
        // Cached pages and attachments keep their relations alive, and those keep the pool alive.
        for relation in self.shared.files.relations() {
            relation.mark_dropped();
        }
        self.shared.pool.discard_dropped();
    }
}

/// Names the file in an I/O error.
pub(crate) fn io_error<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |cause| {
        let error =
            Error::from(io::Error::new(cause.kind(), format!("could not {action} \"{}\": {cause}", path.display())));
        if cause.kind() == io::ErrorKind::StorageFull { error.hint("Check free disk space.") } else { error }
    }
}
