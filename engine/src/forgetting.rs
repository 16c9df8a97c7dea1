//! Forgetting the transactions that were rolled back long ago, whose list would otherwise grow for ever.
//!
//! An id may be forgotten once no page has it. So a campaign fixes a bound, below which every id has ended, and then
//! clears the rolled-back ids from each heap that was there. Newer files can have only newer ids, unless CREATE DATABASE
//! copied their pages. It shares a lock on what it copies, so the copy is in the catalog before its source is cleared.

use std::sync::Arc;

use catalog::Relation;
use hashbrown::HashSet;
use storage::{FileId, LockMode, Prefetcher};
use types::{Oid, Result};

use crate::Cluster;
use crate::environment::relation_tag;
use crate::tables::open_heap;

pub(crate) struct Campaign {
    before: u64,
    /// Those that existed at the start and have not been cleared.
    files: HashSet<FileId>,
    databases: HashSet<Oid>,
}

impl Campaign {
    /// Unless there is too little to forget.
    pub fn start(cluster: &Cluster) -> Option<Self> {
        cluster.storage.rollbacks_worth_forgetting().map(|before| Self::over_all(cluster, before))
    }

    fn over_all(cluster: &Cluster, before: u64) -> Self {
        let databases = cluster.catalog().databases().map(|database| database.oid()).collect();
        Self { before, files: cluster.storage.files().into_iter().collect(), databases }
    }

    /// Clears the tables that it can lock, and returns whether that was all.
    pub fn advance(&mut self, cluster: &Cluster, prefetcher: &Arc<Prefetcher>) -> Result<bool> {
        if self.files.contains(&FileId::SYSTEM) {
            cluster.store.heap.clear_rollbacks(prefetcher)?;
            self.files.remove(&FileId::SYSTEM);
        }
        for database in cluster.catalog().databases() {
            for relation in database.relations() {
                let Some(file) = relation.file().map(FileId).filter(|file| self.files.contains(file)) else { continue };
                if let Relation::Table(table) = &relation {
                    let (transaction, tag) = (cluster.storage.begin(), relation_tag(database.oid(), table.oid));
                    cluster.background.aim_at(Some(tag));
                    let is_locked = transaction.try_lock(tag, LockMode::ShareUpdateExclusive);
                    let current =
                        cluster.catalog().database(database.oid()).and_then(|now| now.table(table.oid).cloned());
                    match current.filter(|current| is_locked && current.file == file.0) {
                        Some(table) => open_heap(&cluster.storage, &table)?.clear_rollbacks(prefetcher)?,
                        None => continue,
                    }
                }
                self.files.remove(&file);
            }
        }
        // In this order, because a file may be gone only because its database was copied and then dropped.
        let existing: HashSet<_> = cluster.storage.files().into_iter().collect();
        self.files.retain(|file| existing.contains(file));
        if cluster.catalog().databases().any(|database| !self.databases.contains(&database.oid())) {
            *self = Self::over_all(cluster, self.before);
        }
        if self.files.is_empty() {
            cluster.storage.forget_rollbacks(self.before);
        }
        Ok(self.files.is_empty())
    }
}
