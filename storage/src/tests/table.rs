//! A heap with one index, whose rows can be checked from their ids and versions alone.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use types::order::SortKeys;
use types::{Batch, CompareOp, Result, Type, Value, Vector, bail};

use crate::am::*;
use crate::btree::BTree;
use crate::heap::Heap;
use crate::index::{Direction, IndexAm, IndexScanOptions};
use crate::*;

pub const INDEX_FILE: FileId = FileId(FileId::SYSTEM.0 + 1);
const COLUMNS: [ScanColumn; 4] = [ScanColumn::Stored(0), ScanColumn::Stored(1), ScanColumn::Stored(2), ScanColumn::Tid];

/// Versions by id.
pub type Rows = BTreeMap<i64, i64>;

pub struct IndexedTable {
    pub storage: Arc<Storage>,
    pub heap: Heap,
    index: BTree,
    key_words: usize,
    prefetcher: Arc<Prefetcher>,
}

/// One in sixty may go out of line.
fn payload(version: i64) -> Value {
    let mut random = fastrand::Rng::with_seed(version as u64);
    let mut bytes = vec![0; if random.u8(..60) == 0 { random.usize(..30_000) } else { random.usize(..400) }];
    random.fill(&mut bytes);
    bytes.into()
}

fn batch(rows: &[(i64, i64)]) -> Batch {
    let (ids, versions): (Vec<i64>, Vec<i64>) = rows.iter().copied().unzip();
    let payloads: Vec<_> = versions.iter().copied().map(payload).collect();
    Batch::from_vectors(
        [ids.into(), versions.into(), Vector::from_values(Type::BYTEA.physical(), &payloads)],
        rows.len(),
    )
}

/// The id, the version and the place of each row.
fn rows_of(mut next: impl FnMut() -> Result<Option<Batch>>) -> Result<Vec<(i64, i64, Tid)>> {
    let mut rows = Vec::new();
    while let Some(batch) = next()? {
        for row in (0..batch.len).map(|row| batch.row(row)) {
            let [id, version, tid] = [0, 1, 3].map(|column| row[column].as_i64().unwrap());
            if row[2] != payload(version) {
                bail!(DATA_CORRUPTED, "row {id} has the wrong payload");
            }
            rows.push((id, version, Tid::from_u64(tid as u64)));
        }
    }
    Ok(rows)
}

impl IndexedTable {
    /// Keys are `key_words` times eight bytes long, so that few rows can make a tall tree.
    pub fn open(config: Config, key_words: usize) -> Result<Self> {
        let storage = Storage::open(config)?;
        if storage.is_new() {
            let txn = storage.begin();
            storage.create_file(&txn, Persistence::Permanent)?;
            txn.commit(true)?;
        }
        let columns = [Type::INT8, Type::INT8, Type::BYTEA].map(TableColumn::new);
        let heap = Heap::open(&storage, FileId::SYSTEM, columns.into(), 90)?;
        let index = BTree::new(storage.relation(INDEX_FILE, 0)?);
        Ok(Self { storage, heap, index, key_words, prefetcher: Prefetcher::new() })
    }

    fn key_of(&self, id: i64) -> Vec<u8> {
        id.wrapping_mul(0x5851_f42d_4c95_7f2d).to_be_bytes().repeat(self.key_words)
    }

    fn request<'a>(&'a self, snapshot: &'a Snapshot) -> ScanRequest<'a> {
        ScanRequest { snapshot, prefetcher: &self.prefetcher, columns: &COLUMNS, keys: &[] }
    }

    fn by_index(&self, snapshot: &Snapshot, key: Bound<&[u8]>) -> Result<Vec<(i64, i64, Tid)>> {
        let mut entries = self.index.begin_scan(&self.prefetcher, IndexScanOptions::default());
        entries.rescan(Direction::Forward);
        entries.add_range(key, key);
        let mut fetch =
            self.heap.begin_fetch(self.request(snapshot), FetchMode { from_index: true, prefetch: true })?;
        let mut source = |tids: &mut Vec<Tid>, wanted| entries.next(wanted).map(|batch| tids.extend(&batch.tids));
        rows_of(|| fetch.next(100, &mut source))
    }

    fn add_entries(&self, rows: &[(i64, i64)], tids: &[Tid]) -> Result<()> {
        let mut keys = SortKeys::default();
        rows.iter().for_each(|&(id, _)| keys.push(&self.key_of(id)));
        self.index.insert(&self.prefetcher, &keys, tids, None).map(drop)
    }

    /// One command on a client's own `rows`, which it keeps near `target` in number. `new_id` gives unused ids.
    pub fn change(
        &self,
        txn: &Arc<Transaction>,
        rows: &mut Rows,
        target: usize,
        mut new_id: impl FnMut() -> i64,
        random: &mut fastrand::Rng,
    ) -> Result<()> {
        if rows.is_empty() || rows.len() < target && random.u8(..3) == 0 {
            let new: Vec<_> = (0..random.usize(1..40)).map(|_| (new_id(), random.i64(..))).collect();
            self.add_entries(&new, &self.heap.insert(txn, &batch(&new), InsertMode::Normal)?)?;
            rows.extend(new);
        } else if rows.len() > target && random.bool() {
            for _ in 0..random.usize(1..=rows.len().min(40)) {
                let (id, version) = rows.pop_last().unwrap();
                assert_eq!(self.heap.delete(txn, &[self.find(txn, id, version)?])?, [Outcome::Done(())]);
            }
        } else {
            let id = *random.choice(rows.keys()).unwrap();
            let tids = &[self.find(txn, id, rows.remove(&id).unwrap())?];
            let new = [(if random.u8(..4) == 0 { new_id() } else { id }, random.i64(..))];
            let update = Update { tids, columns: &[0, 1, 2], values: &batch(&new), indexed: &[0], keys: &[0] };
            match self.heap.update(txn, update)?[0] {
                Outcome::Done(Updated { tid, needs_index_entries: true }) => self.add_entries(&new, &[tid])?,
                outcome => assert!(matches!(outcome, Outcome::Done(_))),
            }
            rows.extend(new);
        }
        txn.next_command();
        Ok(())
    }

    fn find(&self, txn: &Arc<Transaction>, id: i64, version: i64) -> Result<Tid> {
        match self.by_index(&txn.snapshot(), Bound::Included(&self.key_of(id)))?[..] {
            [(_, found, tid)] if found == version => Ok(tid),
            ref found => bail!(DATA_CORRUPTED, "version {version} of row {id} was found as {found:?}"),
        }
    }

    pub fn vacuum(&self, memory_bytes: usize) -> Result<()> {
        let prefetcher = &self.prefetcher;
        let sweep_indexes =
            &mut |dead: &crate::am::TidSet| self.index.sweep(prefetcher, &|tid| dead.contains(tid)).map(drop);
        self.heap.vacuum(Vacuum { prefetcher, memory_bytes, sweep_indexes }).map(drop)
    }

    /// The rows, on which the table, its summaries and its index must agree.
    pub fn rows(&self, snapshot: &Snapshot) -> Result<Rows> {
        let mut scan = self.heap.begin_scan(self.request(snapshot))?;
        let (mut found, mut indexed) = (rows_of(|| scan.next(100))?, self.by_index(snapshot, Bound::Unbounded)?);
        found.sort_unstable();
        indexed.sort_unstable();
        let rows: Rows = found.iter().map(|&(id, version, _)| (id, version)).collect();
        if found != indexed || rows.len() != found.len() {
            bail!(DATA_CORRUPTED, "the table has {} rows, and the index {}", found.len(), indexed.len());
        }
        let middle = found.get(found.len() / 2).map_or(0, |row| row.0);
        let keys = &[ScanKey::Compare { column: 0, op: CompareOp::Ge, value: middle.into() }];
        let mut scan = self.heap.begin_scan(ScanRequest { columns: &[], keys, ..self.request(snapshot) })?;
        let counts = std::iter::from_fn(|| scan.next(100).transpose()).map(|batch| Ok(batch?.len));
        if counts.sum::<Result<usize>>()? != rows.range(middle..).count() {
            bail!(DATA_CORRUPTED, "the summaries disagree with the rows");
        }
        self.index.verify().map(|()| rows)
    }
}
