//! What one run of a plan is given.

use std::sync::Arc;

use functions::Environment;
use storage::{Prefetcher, Snapshot, Transaction, am};
use types::{Result, Value};

use crate::modify::{AfterEvents, Session};

pub struct Statement {
    pub snapshot: Snapshot,
    /// A row that another transaction changed is an error, as in REPEATABLE READ, and is not followed.
    pub repeatable_read: bool,
    pub parameters: Vec<Value>,
    pub environment: Arc<dyn Environment>,
    pub relations: Arc<dyn Relations>,
    pub prefetcher: Arc<Prefetcher>,
    pub limits: Limits,
    pub after: AfterEvents,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Bytes that one sort, hash table or buffer may hold before it spills.
    pub work_mem: usize,
    /// The most cores to use, the connection's own included.
    pub workers: usize,
    pub index_prefetch: bool,
    /// Whether joins and sorts pass filters down to scans.
    pub push_down: bool,
}

/// Opens the storage of catalog objects. A plan that is run again keeps its scans if it gets the same `Arc` back.
pub trait Relations: Send + Sync {
    fn table(&self, table: &catalog::Table) -> Result<Arc<dyn am::Table>>;
    /// Opens them afresh each time, by whichever definition it is given.
    fn session(&self) -> Result<Arc<dyn Session>>;
    /// The catalog that the plan was made for.
    fn database(&self) -> Result<Arc<catalog::Database>>;
    fn index(&self, index: &catalog::Index) -> Result<Arc<dyn storage::index::IndexAm>>;
}

impl Statement {
    pub fn transaction(&self) -> &Arc<Transaction> {
        self.snapshot.transaction()
    }
}
