//! Adding the entries that an index lacks, while writers add theirs.

use std::cell::RefCell;
use std::sync::Arc;

use catalog::{Index, Table};
use expr::ColumnId;
use smallvec::SmallVec;
use storage::Tid;
use storage::am::{Liveness, ScanColumn, ScanRequest};
use storage::index::UniqueCheck;
use types::{BATCH_ROWS, Result};

use super::build_index::duplicate;
use super::constraints::about_table;
use super::index_keys::IndexKeys;
use super::tid_at;
use super::unique::Judge;
use crate::Statement;

/// A bit for each slot of each page, since a search index has many entries for a row.
#[derive(Default)]
struct TidSet(Vec<SmallVec<[u64; 2]>>);

impl TidSet {
    fn insert(&mut self, tid: Tid) {
        let (page, word) = (tid.page as usize, usize::from(tid.slot / 64));
        self.0.resize_with(self.0.len().max(page + 1), SmallVec::new);
        let words = &mut self.0[page];
        words.resize(words.len().max(word + 1), 0);
        words[word] |= 1 << (tid.slot % 64);
    }

    fn contains(&self, tid: Tid) -> bool {
        let word = self.0.get(tid.page as usize).and_then(|words| words.get(usize::from(tid.slot / 64)));
        word.is_some_and(|word| word >> (tid.slot % 64) & 1 == 1)
    }
}

/// Every writer that is still running must be maintaining the index, and the table must not be vacuumed meanwhile.
/// Returns the value for [`Index::built_at`].
pub fn complete_index(statement: &Statement, table: &Arc<Table>, index: &Arc<Index>) -> Result<u64> {
    let (heap, tree) = (statement.relations.table(table)?, statement.relations.index(index)?);
    let (transaction, prefetcher) = (statement.transaction(), &statement.prefetcher);
    // Taken first: whatever it sees and the sweep does not meet, nobody else is going to add.
    let snapshot = transaction.snapshot();
    let present = RefCell::new(TidSet::default());
    tree.sweep(prefetcher, &|tid| {
        present.borrow_mut().insert(tid);
        false
    })?;
    let present = present.into_inner();

    let mut layout: Vec<ColumnId> = index.columns().map(|position| ColumnId(position as u32)).collect();
    layout.sort_unstable();
    layout.dedup();
    let index_keys = IndexKeys::new(table, index, &layout);
    let columns: Vec<_> =
        layout.iter().map(|id| ScanColumn::Stored(id.0 as usize)).chain([ScanColumn::RootTid]).collect();
    let mut scan = heap.begin_scan(ScanRequest { snapshot: &snapshot, prefetcher, columns: &columns, keys: &[] })?;
    while let Some(batch) = scan.next(BATCH_ROWS)? {
        runtime::check_interrupt()?;
        for row in 0..batch.len {
            let root = tid_at(&batch.columns[layout.len()], row);
            if present.contains(root) {
                continue;
            }
            let keys = index_keys.compute(statement, &batch.slice(row..row + 1))?;
            for key in keys.entries().iter() {
                tree.check_key(key, &index.name).map_err(|error| about_table(error, statement, table))?;
            }
            let mut must_be_unique = index.unique;
            while !keys.keys.is_empty() {
                let mut judge = Judge::new(transaction, &*heap, &keys, true, &[]);
                let judge = must_be_unique.then_some(&mut judge as &mut dyn UniqueCheck);
                if tree.insert(prefetcher, keys.entries(), &keys.pick(&[root]), judge)?.is_none() {
                    break;
                }
                // The row may have given up its key since the snapshot.
                match heap.liveness(transaction, root)? {
                    Liveness::Live(_) => return Err(duplicate(statement, table, &*heap, &index_keys, &columns, root)?),
                    Liveness::Dead => must_be_unique = false,
                    Liveness::Wait(writer) => transaction.wait_for(writer)?,
                }
            }
        }
    }
    Ok(snapshot.position().0)
}
