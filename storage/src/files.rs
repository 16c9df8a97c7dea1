//! The set of files, which transactions create and drop.
//!
//! Each file remembers the transaction ids that created and dropped it. After a crash it survives if the first
//! committed and the second did not, so neither a rollback nor a removal needs a log record of its own.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};
use types::{Result, error};

use crate::log::Event;
use crate::pool::Pool;
use crate::txn::Statuses;
use crate::{Counter, CounterState, FileId, PageNo, Relation, WriteId};

/// How many relations one file has. The first is the main one, and an access method uses the rest as it likes.
pub const FORKS: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Persistence {
    Permanent,
    /// Empty after a crash.
    Unlogged,
    /// Gone after a restart.
    Temporary,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedFiles {
    pub next: FileId,
    pub files: BTreeMap<FileId, SavedFile>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedFile {
    pub persistence: Persistence,
    pub created_by: u64,
    /// Zero if nobody has.
    pub dropped_by: u64,
    pub pages: [PageNo; FORKS as usize],
    pub counter: CounterState,
}

impl SavedFile {
    pub fn new(persistence: Persistence, created_by: u64) -> Self {
        Self { persistence, created_by, dropped_by: 0, pages: Default::default(), counter: CounterState::default() }
    }
}

impl SavedFiles {
    pub fn initial() -> Self {
        let system = SavedFile::new(Persistence::Permanent, WriteId::FROZEN.xid());
        Self { next: FileId(FileId::SYSTEM.0 + 1), files: [(FileId::SYSTEM, system)].into() }
    }
}

pub(crate) struct File {
    id: FileId,
    persistence: Persistence,
    created_by: u64,
    pub dropped_by: AtomicU64,
    forks: [OnceLock<Arc<Relation>>; FORKS as usize],
    pub counter: Arc<Counter>,
}

impl File {
    pub fn relations(&self) -> impl Iterator<Item = &Arc<Relation>> {
        self.forks.iter().filter_map(OnceLock::get)
    }
}

pub(crate) struct Files {
    pool: Arc<Pool>,
    statuses: Arc<Statuses>,
    next: AtomicU64,
    live: RwLock<BTreeMap<FileId, Arc<File>>>,
    doomed: Mutex<Vec<Arc<Relation>>>,
}

impl Files {
    pub fn new(saved: &SavedFiles, pool: Arc<Pool>, statuses: Arc<Statuses>) -> Self {
        let next = AtomicU64::new(saved.next.0);
        let files = Self { pool, statuses, next, live: RwLock::default(), doomed: Mutex::default() };
        saved.files.iter().for_each(|(&id, file)| files.insert(id, file));
        files
    }

    fn insert(&self, id: FileId, saved: &SavedFile) {
        let file = File {
            id,
            persistence: saved.persistence,
            created_by: saved.created_by,
            dropped_by: AtomicU64::new(0),
            forks: Default::default(),
            counter: Arc::new(Counter::new(id, self.pool.log.clone(), saved.counter)),
        };
        for (fork, &pages) in (0..).zip(&saved.pages).filter(|&(_, &pages)| pages > 0) {
            self.open_fork(&file, fork, pages);
        }
        self.live.write().insert(id, Arc::new(file));
    }

    fn open_fork(&self, file: &File, fork: u8, pages: PageNo) -> Arc<Relation> {
        let open = || Relation::new(file.id, fork, file.persistence, pages, self.pool.clone(), self.statuses.clone());
        file.forks[usize::from(fork)].get_or_init(open).clone()
    }

    pub fn create(&self, persistence: Persistence, by: u64) -> FileId {
        let file = FileId(self.next.fetch_add(1, SeqCst));
        // A checkpoint that starts after the record must find the file listed.
        self.insert(file, &SavedFile::new(persistence, by));
        self.pool.log.append_event(&Event::CreateFile { file, persistence, by }, |_| ());
        file
    }

    pub fn get(&self, id: FileId) -> Result<Arc<File>> {
        self.live.read().get(&id).cloned().ok_or_else(|| missing(id))
    }

    pub fn relation(&self, id: FileId, fork: u8) -> Result<Arc<Relation>> {
        Ok(self.open_fork(self.live.read().get(&id).ok_or_else(|| missing(id))?, fork, 0))
    }

    pub fn ids(&self) -> Vec<FileId> {
        self.live.read().keys().copied().collect()
    }

    pub fn relations(&self) -> Vec<Arc<Relation>> {
        self.live.read().values().flat_map(|file| file.relations().cloned()).collect()
    }

    /// Takes a file out of use, without waiting. [`remove_doomed`](Self::remove_doomed) frees its space.
    pub fn doom(&self, id: FileId) {
        let Some(file) = self.live.write().remove(&id) else { return };
        for relation in file.relations() {
            relation.mark_dropped();
            self.doomed.lock().push(relation.clone());
        }
    }

    pub fn remove_doomed(&self) {
        let next = || self.doomed.lock().pop();
        while let Some(relation) = next() {
            if let Err(error) = relation.remove() {
                tracing::warn!("{error}");
            }
        }
    }

    /// The list for a checkpoint, which must then write out every page that it counts.
    pub fn save(&self, shutdown: bool) -> SavedFiles {
        let live: Vec<_> = self.live.read().values().cloned().collect();
        let save = |file: &Arc<File>| {
            let saved = SavedFile {
                pages: file.forks.each_ref().map(|fork| fork.get().map_or(0, |relation| relation.begin_checkpoint())),
                dropped_by: file.dropped_by.load(SeqCst),
                counter: file.counter.save(shutdown),
                ..SavedFile::new(file.persistence, file.created_by)
            };
            (file.id, saved)
        };
        SavedFiles { files: live.iter().map(save).collect(), next: FileId(self.next.load(SeqCst)) }
    }
}

pub(crate) fn missing(file: FileId) -> types::Error {
    error!(UNDEFINED_FILE, "file {} has been dropped", file.0)
}
