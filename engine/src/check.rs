//! Verifying a data directory that nobody else is using.
//!
//! Every page is read, which tests its checksum, and so is every value. A B-tree is then built afresh in a temporary
//! file, and must have the same entries as the stored one has for live rows.

use std::ops::Bound::Unbounded;
use std::sync::Arc;

use catalog::{Index, Relation, Table};
use storage::am::{Liveness, ScanColumn, ScanRequest, Table as _};
use storage::btree::BTree;
use storage::heap::Heap;
use storage::index::{Direction, IndexAm, IndexScanOptions};
use storage::{FORKS, FileId, Persistence, Prefetcher, Tid};
use types::{BATCH_ROWS, Error, Result, bail};

use crate::tables::open_heap;
use crate::{Cluster, Context};

#[derive(Clone, Copy, Debug, Default)]
pub struct Checked {
    pub tables: u64,
    pub indexes: u64,
    pub pages: u64,
    pub faults: u64,
}

struct Check<'a> {
    cluster: &'a Cluster,
    checked: Checked,
    report: &'a mut (dyn FnMut(&str, &Error) + Send),
}

impl Cluster {
    /// Reports each fault with the object that has it. Call it on a fiber.
    pub fn check(self: &Arc<Self>, report: &mut (dyn FnMut(&str, &Error) + Send)) -> Result<Checked> {
        let mut check = Check { cluster: self, checked: Checked::default(), report };
        check.pages("the catalog", FileId::SYSTEM);
        for database in self.catalog().databases() {
            for relation in database.relations() {
                let (Relation::Table(table), Some(file)) = (&relation, relation.file()) else { continue };
                let schema = database.schema(table.schema).map_or("", |schema| &schema.name);
                let subject = |kind, name| format!("{kind} {}.{schema}.{name}", database.info.name);
                let table_subject = subject("table", &table.name);
                check.checked.tables += 1;
                let is_whole =
                    check.pages(&table_subject, FileId(file)) && check.note(&table_subject, self.read_rows(table));
                for index in &table.indexes {
                    let subject = subject("index", &index.name);
                    check.checked.indexes += 1;
                    // Computing keys takes a connection.
                    if check.pages(&subject, FileId(index.file))
                        && is_whole
                        && has_row_entries(index)
                        && database.info.allow_connections
                    {
                        check.note(
                            &subject,
                            self.with_own_connection(&database.info.name, |cx| compare(cx, table, index)),
                        );
                    }
                }
            }
        }
        Ok(check.checked)
    }

    fn read_rows(&self, table: &Table) -> Result<()> {
        let columns: Vec<_> = table.live_columns().map(|(position, _)| ScanColumn::Stored(position)).collect();
        let (snapshot, prefetcher) = (&self.storage.begin().snapshot(), &Prefetcher::new());
        let mut scan = open_heap(&self.storage, table)?.begin_scan(ScanRequest {
            snapshot,
            prefetcher,
            columns: &columns,
            keys: &[],
        })?;
        while scan.next(BATCH_ROWS)?.is_some() {}
        Ok(())
    }
}

impl Check<'_> {
    /// True if there was no fault.
    fn note(&mut self, subject: &str, outcome: Result<()>) -> bool {
        let fault = outcome.inspect_err(|error| (self.report)(subject, error));
        self.checked.faults += u64::from(fault.is_err());
        fault.is_ok()
    }

    fn pages(&mut self, subject: &str, file: FileId) -> bool {
        let before = self.checked.faults;
        for fork in 0..FORKS {
            let faults = self.cluster.storage.relation(file, fork).and_then(|relation| {
                self.checked.pages += u64::from(relation.page_count());
                relation.verify()
            });
            faults.unwrap_or_else(|error| vec![error]).into_iter().for_each(|fault| _ = self.note(subject, Err(fault)));
        }
        self.checked.faults == before
    }
}

/// BRIN keeps bounds, which depend on the order of past writes.
fn has_row_entries(index: &Index) -> bool {
    index.method != functions::index::IndexMethod::Brin
}

fn compare(cx: &mut Context, table: &Table, index: &Index) -> Result<()> {
    let storage = cx.storage().clone();
    let (heap, stored) = (open_heap(&storage, table)?, BTree::new(storage.relation(FileId(index.file), 0)?));
    stored.verify()?;
    let file = storage.create_file(cx.transaction(), Persistence::Temporary)?;
    cx.put(Index { file: file.0, ..index.clone() })?;
    crate::ddl::build_index(cx, table.oid, index.oid)?;
    let mut expected = entries(&BTree::new(storage.relation(file, 0)?));
    let place = |tid: Tid| format!("({},{})", tid.page, tid.slot);
    for entry in entries(&stored).filter_map(|entry| if_live(cx, &heap, entry).transpose()) {
        match (entry?, expected.next().transpose()?) {
            (found, Some(wanted)) if found == wanted => {}
            (found, Some(wanted)) if wanted < found => bail!(INDEX_CORRUPTED, "row {} has no entry", place(wanted.1)),
            (found, _) => bail!(INDEX_CORRUPTED, "an entry does not match its row {}", place(found.1)),
        }
    }
    match expected.next().transpose()? {
        Some(wanted) => bail!(INDEX_CORRUPTED, "row {} has no entry", place(wanted.1)),
        None => Ok(()),
    }
}

type Entry = (Vec<u8>, Tid);

fn if_live(cx: &Context, heap: &Heap, entry: Result<Entry>) -> Result<Option<Entry>> {
    let entry = entry?;
    Ok(matches!(heap.liveness(cx.transaction(), entry.1)?, Liveness::Live(_)).then_some(entry))
}

fn entries(tree: &BTree) -> impl Iterator<Item = Result<Entry>> + use<> {
    let mut scan = tree.begin_scan(&Prefetcher::new(), IndexScanOptions { keys: true, ..IndexScanOptions::default() });
    scan.rescan(Direction::Forward);
    scan.add_range(Unbounded, Unbounded);
    let next_batch = move || -> Option<Vec<_>> {
        match scan.next(BATCH_ROWS) {
            Ok(batch) if batch.tids.is_empty() => None,
            Ok(batch) => Some(batch.keys.iter().zip(&batch.tids).map(|(key, &tid)| Ok((key.to_vec(), tid))).collect()),
            Err(error) => Some(vec![Err(error)]),
        }
    };
    std::iter::from_fn(next_batch).flatten()
}
