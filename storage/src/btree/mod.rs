//! A B-link tree over (key, TID) entries.
//!
//! **Fences.** Every page records the span of entries that belongs to it. Whoever follows a page number checks, under
//! the page's latch, that its level and span are the ones sought; if not, it moves right or starts again at the root.
//! So a page number is only ever a hint: a reader holds one latch at a time and none between pages, remembers its
//! place as a key, and a page that a merge frees can be reused at once.
//!
//! **Structure changes.** A split or a merge changes the pages and their parent in one log record, so the tree is whole
//! after any crash. The root is always page 0. These changes pin their pages first, and then take the tree's structure
//! lock. Only its holder takes more than one latch, and nobody asks for it while holding one, so latches cannot
//! deadlock.
//!
//! **Unique keys.** Inserters of one key meet on the leaf that spans it, or under the structure lock if several leaves
//! do. They unlatch to judge the entries that they find there, and insert once a look finds none that is unjudged.

mod build;
mod entries;
mod insert;
mod intersect;
mod look_ahead;
mod node;
mod record;
mod scan;
mod sieve;
mod structure;
mod sweep;
#[cfg(test)]
mod tests;
mod verify;
mod walk;

use std::collections::BTreeSet;
use std::sync::Arc;

use types::order::SortKeys;
use types::{Result, error};

pub use record::redo;
pub use sieve::Sieve;

use crate::index::{IndexAm, IndexBuild, IndexScan, IndexScanOptions, Swept, UniqueCheck};
use crate::sync::{AtomicU64, Mutex};
use crate::{PageNo, Prefetcher, Relation, Tid};

/// PostgreSQL's limit. A page has room for two fences and three keys of this size.
pub const MAX_KEY_BYTES: usize = 2704;

const ROOT: PageNo = 0;

#[derive(Clone)]
pub struct BTree {
    relation: Arc<Relation>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// The structure lock, over the pages that are known to be free. After a restart, a sweep finds them again.
    structure: Mutex<BTreeSet<PageNo>>,
    /// Counts finished sweeps. While it stands still, no TID that was read from the tree can pass to another row.
    sweeps: AtomicU64,
}

impl BTree {
    /// A relation with no pages is an empty tree.
    pub fn new(relation: Arc<Relation>) -> Self {
        Self { shared: relation.attachment(Shared::default), relation }
    }

    fn has_root(&self) -> bool {
        self.relation.page_count() > 0
    }
}

impl IndexAm for BTree {
    fn begin_scan(&self, prefetcher: &Arc<Prefetcher>, options: IndexScanOptions) -> Box<dyn IndexScan> {
        Box::new(scan::Scan::new(self, prefetcher, options))
    }

    fn check_key(&self, key: &[u8], index_name: &str) -> Result<()> {
        check_size(key).map_err(|mut error| {
            error.message += &format!(" for index \"{index_name}\"");
            error.constraint(index_name)
        })
    }

    fn insert(
        &self,
        prefetcher: &Arc<Prefetcher>,
        keys: &SortKeys,
        tids: &[Tid],
        unique: Option<&mut dyn UniqueCheck>,
    ) -> Result<Option<usize>> {
        keys.iter().try_for_each(check_size)?;
        insert::Inserter::new(self, prefetcher, keys).insert(tids, unique)
    }

    fn probe(&self, prefetcher: &Arc<Prefetcher>, keys: &SortKeys, unique: &mut dyn UniqueCheck) -> Result<Vec<usize>> {
        insert::Inserter::new(self, prefetcher, keys).probe(unique)
    }

    fn begin_build(&self, fillfactor: u8) -> Result<Box<dyn IndexBuild>> {
        Ok(Box::new(build::Build::new(self, fillfactor)?))
    }

    fn sweep(&self, prefetcher: &Arc<Prefetcher>, is_dead: &dyn Fn(Tid) -> bool) -> Result<Swept> {
        sweep::sweep(self, prefetcher, is_dead)
    }
}

#[inline]
fn check_size(key: &[u8]) -> Result<()> {
    if key.len() <= MAX_KEY_BYTES {
        return Ok(());
    }
    let size = key.len();
    Err(error!(PROGRAM_LIMIT_EXCEEDED, "index row size {size} exceeds btree version 4 maximum {MAX_KEY_BYTES}").hint(
        "Values larger than 1/3 of a buffer page cannot be indexed.\n\
         Consider a function index of an MD5 hash of the value, or use full text indexing.",
    ))
}
