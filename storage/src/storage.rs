//! One data directory, open.

use std::any::Any;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use runtime::TempFile;
use runtime::disk::FakeDisk;
use runtime::status::{Wait, waiting};
use types::{Error, Result, error};

use crate::background::Background;
use crate::checkpoint::{CheckpointStats, Checkpointer};
use crate::files::Files;
use crate::log::{self, ArchiveStats, Archiver, Log};
use crate::pool::{self, Pool};
use crate::recovery::Analysis;
use crate::txn::{Locks, Statuses};
use crate::{Config, Counter, Evicted, FileId, Horizon, Lsn, PAGE_SIZE, Persistence, Relation, Transaction, recovery};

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
    pub(crate) shared: Arc<Shared>,
    pub(crate) checkpointer: Arc<Checkpointer>,
    archiver: Option<Arc<Archiver>>,
    threads: Mutex<Vec<Background>>,
    directory: PathBuf,
    is_new: bool,
    _directory_lock: DirectoryLock,
}

type DirectoryLock = Box<dyn Any + Send + Sync>;

impl Storage {
    /// Whether a server has ever started in the directory.
    pub fn has_used(directory: &std::path::Path) -> bool {
        ["lock", "control"].iter().any(|name| directory.join(name).is_file())
    }

    pub fn has_data(directory: &Path) -> bool {
        let has_files = |name| std::fs::read_dir(directory.join(name)).is_ok_and(|mut files| files.next().is_some());
        directory.join("control").exists() || [pool::DIRECTORY, log::DIRECTORY].into_iter().any(has_files)
    }

    /// Removes all data from a directory that no server is using.
    pub fn erase(directory: &Path) -> Result<()> {
        let (control, subdirectories) = (directory.join("control"), [pool::DIRECTORY, log::DIRECTORY]);
        let removals = subdirectories.map(|name| std::fs::remove_dir_all(directory.join(name)));
        let mut failures = removals.into_iter().chain([std::fs::remove_file(control)]).filter_map(io::Result::err);
        failures
            .find(|cause| cause.kind() != io::ErrorKind::NotFound)
            .map(io_error("empty", directory))
            .map_or(Ok(()), Err)
    }

    /// Initialises or recovers the directory. It blocks the thread.
    pub fn open(config: Config) -> Result<Arc<Self>> {
        let lock = lock_directory(&config)?;
        Self::recover(&config, recovery::analyse(&config)?, lock)
    }

    pub(crate) fn recover(config: &Config, analysis: Analysis, lock: DirectoryLock) -> Result<Arc<Self>> {
        if config.directory.is_dir() {
            TempFile::set_directory(config.directory.clone());
        }
        let shared = Arc::new(analysis.open(config)?);
        let archiver = config.archive.clone().map(|archive| Archiver::new(shared.log.clone(), archive)).transpose()?;
        let storage = Self {
            checkpointer: Arc::new(Checkpointer::new(shared.clone(), config)),
            archiver: archiver.map(Arc::new),
            shared,
            threads: Mutex::default(),
            directory: config.directory.clone(),
            is_new: analysis.is_new,
            _directory_lock: lock,
        };
        let pool = storage.shared.pool.clone();
        let cleaner = Background::start("pages", &storage.shared.pool.cleaner, config.threads, move || pool.clean())?;
        storage.threads.lock().push(cleaner);
        analysis.redo(&storage.shared)?;
        if analysis.is_new {
            // Until there is a control file, the log's directory must stay empty.
            storage.checkpointer.checkpoint(false)?;
        }
        storage.shared.log.prepare_segments();
        storage.checkpointer.checkpoint(false)?;
        storage.start_threads(config.threads)?;
        Ok(Arc::new(storage))
    }

    fn start_threads(&self, threads: bool) -> Result<()> {
        let Self { shared, checkpointer, .. } = self;
        let (log, janitor, checkpointer) = (shared.log.clone(), shared.clone(), checkpointer.clone());
        let pool = shared.pool.clone();
        self.threads.lock().extend([
            Background::start("memory", &shared.pool.populator, threads, move || pool.populate())?,
            Background::start("log", &shared.log.writer, threads, move || log.write_round())?,
            Background::start("checkpoint", &shared.log.checkpointer, threads, move || checkpointer.round())?,
            Background::start("files", &shared.log.janitor, threads, move || {
                janitor.log.prepare_segments();
                janitor.files.remove_doomed();
                Duration::MAX
            })?,
        ]);
        if let Some(archiver) = self.archiver.clone() {
            let thread = Background::start("archive", &shared.log.archiver, threads, move || archiver.round())?;
            self.threads.lock().push(thread);
        }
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
            let result = self.checkpointer.checkpoint(true);
            self.stop();
            if let Err(error) = self.archive_now() {
                tracing::error!("the archive lacks the end of the log until the next start: {error}");
            }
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
        waiting(Wait::Checkpoint, || runtime::blocking(|| self.checkpointer.checkpoint(false)))
    }

    /// Makes every commit so far durable.
    pub fn flush(&self) {
        runtime::blocking(|| self.shared.log.write_through(self.log_end()));
    }

    /// Brings the archive, if there is one, up to the last commit.
    pub fn archive_now(&self) -> Result<()> {
        self.flush();
        runtime::blocking(|| self.archiver.as_ref().map_or(Ok(()), |archiver| archiver.catch_up()))
    }

    /// An id below which all have ended, and many were rolled back.
    pub fn rollbacks_worth_forgetting(&self) -> Option<u64> {
        Some(self.shared.statuses.ended_before()).filter(|&before| self.shared.statuses.is_worth_forgetting(before))
    }

    /// Every heap must have been cleared of rollbacks since that id was given out.
    pub fn forget_rollbacks(&self, before: u64) {
        runtime::blocking(|| self.checkpointer.between_steps(|| self.shared.statuses.forget(before)));
    }

    pub fn log_end(&self) -> Lsn {
        self.shared.log.end()
    }

    pub fn log_durable(&self) -> Lsn {
        self.shared.log.durable()
    }

    pub fn checkpoint_stats(&self) -> CheckpointStats {
        *self.checkpointer.stats.lock()
    }

    pub fn archive_stats(&self) -> ArchiveStats {
        self.archiver.as_ref().map(|archiver| archiver.stats.lock().clone()).unwrap_or_default()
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

    /// Those that have been used since the start. A dropped file has none.
    pub fn open_forks(&self, file: FileId) -> Vec<Arc<Relation>> {
        self.shared.files.get(file).map(|file| file.relations().cloned().collect()).unwrap_or_default()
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

    /// Buffers count from 1.
    pub fn buffer(&self, id: u32) -> Option<pool::Buffer> {
        self.shared.pool.buffer(id)
    }

    pub fn evict_buffer(&self, id: u32) -> Result<Evicted> {
        runtime::blocking(|| self.shared.pool.evict_buffer(id))
    }

    pub fn io_totals(&self) -> pool::IoTotals {
        self.shared.pool.totals()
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

/// Makes the directory if need be, and keeps other servers out of it.
pub(crate) fn lock_directory(config: &Config) -> Result<DirectoryLock> {
    let (directory, path) = (&config.directory, config.directory.join("lock"));
    config.disk.create_directory(directory).map_err(io_error("create", directory))?;
    config.disk.lock(&path).map_err(|error| match error.kind() {
        io::ErrorKind::WouldBlock => {
            error!(LOCK_FILE_EXISTS, "another server is using the data directory \"{}\"", directory.display())
        }
        _ => io_error("lock", &path)(error),
    })
}

/// Names the file in an I/O error.
pub(crate) fn io_error<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |cause| {
        let error =
            Error::from(io::Error::new(cause.kind(), format!("could not {action} \"{}\": {cause}", path.display())));
        if cause.kind() == io::ErrorKind::StorageFull { error.hint("Check free disk space.") } else { error }
    }
}
