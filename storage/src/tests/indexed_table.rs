//! Power loss under concurrent writers and vacuum, through the heap and the B-tree.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use runtime::disk::FakeDisk;
use types::order::SortKeys;
use types::{Batch, Result, Type, Value, Vector};

use super::{TINY_POOL, seeds};
use crate::am::*;
use crate::btree::BTree;
use crate::heap::Heap;
use crate::index::{Direction, IndexAm, IndexScanOptions};
use crate::*;

const CLIENTS: i64 = 3;
const COLUMNS: [ScanColumn; 3] = [ScanColumn::Stored(0), ScanColumn::Stored(1), ScanColumn::Tid];

/// One client's rows. Its keys are those that leave its number when divided by [`CLIENTS`].
type Rows = BTreeMap<i64, Value>;

struct Database {
    storage: Arc<Storage>,
    heap: Heap,
    index: BTree,
    prefetcher: Arc<Prefetcher>,
}

/// Long, so that few rows make a tree of several pages.
fn key_of(id: i64) -> Vec<u8> {
    (id.wrapping_mul(0x5851_f42d_4c95_7f2d)).to_be_bytes().repeat(40)
}

fn payload(random: &mut fastrand::Rng) -> Value {
    let length = if random.u8(..60) == 0 { random.usize(..40_000) } else { random.usize(..400) };
    let mut bytes = vec![0; length];
    random.fill(&mut bytes);
    bytes.into()
}

fn column(ty: Type, values: &[Value]) -> Vector {
    Vector::from_values(ty.physical(), values)
}

impl Database {
    fn open(disk: &Arc<FakeDisk>) -> Result<Self> {
        let storage =
            Storage::open(Config { max_wal_bytes: 2 << 20, ..Config::on_fake_disk(disk.clone(), TINY_POOL) })?;
        if storage.is_new() {
            let txn = storage.begin();
            storage.create_file(&txn, Persistence::Permanent)?;
            txn.commit(true)?;
        }
        let heap = Heap::open(&storage, FileId::SYSTEM, [Type::INT8, Type::BYTEA].map(TableColumn::new).into(), 90)?;
        let index = BTree::new(storage.relation(FileId(FileId::SYSTEM.0 + 1), 0)?);
        Ok(Self { storage, heap, index, prefetcher: Prefetcher::new() })
    }

    fn request<'a>(&'a self, snapshot: &'a Snapshot) -> ScanRequest<'a> {
        ScanRequest { snapshot, prefetcher: &self.prefetcher, columns: &COLUMNS, keys: &[] }
    }

    fn by_index(&self, snapshot: &Snapshot, key: Bound<&[u8]>) -> Result<Vec<Vec<Value>>> {
        let mut entries = self.index.begin_scan(&self.prefetcher, IndexScanOptions::default());
        entries.rescan(Direction::Forward);
        entries.add_range(key, key);
        let mut fetch =
            self.heap.begin_fetch(self.request(snapshot), FetchMode { from_index: true, prefetch: true })?;
        let mut source = |tids: &mut Vec<Tid>, wanted| entries.next(wanted).map(|batch| tids.extend(&batch.tids));
        rows_of(|| fetch.next(100, &mut source))
    }

    fn add_entries(&self, ids: &[Value], tids: &[Tid]) -> Result<()> {
        let mut keys = SortKeys::default();
        ids.iter().for_each(|id| keys.push(&key_of(id.as_i64().unwrap())));
        self.index.insert(&self.prefetcher, &keys, tids, None).map(drop)
    }

    fn change(&self, txn: &Arc<Transaction>, client: i64, rows: &mut Rows, random: &mut fastrand::Rng) -> Result<()> {
        let mut new_id = rows.keys().last().map_or(client, |last| last + CLIENTS);
        let Some(&id) = random.choice(rows.keys()).filter(|_| random.u8(..4) > 0) else {
            let ids: Vec<_> = (0..random.i64(1..40)).map(|row| Value::from(new_id + row * CLIENTS)).collect();
            let payloads: Vec<_> = ids.iter().map(|_| payload(random)).collect();
            let batch = Batch::from_vectors([column(Type::INT8, &ids), column(Type::BYTEA, &payloads)], ids.len());
            self.add_entries(&ids, &self.heap.insert(txn, &batch, InsertMode::Normal)?)?;
            rows.extend(ids.iter().filter_map(Value::as_i64).zip(payloads));
            return Ok(());
        };
        let found = self.by_index(&txn.snapshot(), Bound::Included(&key_of(id)))?;
        assert_eq!(found.iter().map(|row| &row[1]).collect::<Vec<_>>(), [&rows[&id]]);
        let tids = &[Tid::from_u64(found[0][2].as_i64().unwrap() as u64)];
        rows.remove(&id);
        match random.u8(..4) {
            0 => return self.heap.delete(txn, tids).map(|outcomes| assert_eq!(outcomes, [Outcome::Done(())])),
            1 => {}
            _ => new_id = id,
        }
        let (ids, payloads) = ([Value::from(new_id)], [payload(random)]);
        let values = &Batch::from_vectors([column(Type::INT8, &ids), column(Type::BYTEA, &payloads)], 1);
        match self.heap.update(txn, Update { tids, columns: &[0, 1], values, indexed: &[0], keys: &[0] })?[0] {
            Outcome::Done(Updated { tid, needs_index_entries: true }) => self.add_entries(&ids, &[tid])?,
            outcome => assert!(matches!(outcome, Outcome::Done(_))),
        }
        rows.insert(new_id, payloads[0].clone());
        Ok(())
    }

    /// Returns the states that may survive: the last one acknowledged, and those committed since.
    fn run_client(&self, disk: &FakeDisk, client: i64, rows: Rows, mut random: fastrand::Rng) -> Result<Vec<Rows>> {
        let mut states = vec![rows];
        while !disk.has_lost_power() {
            let (txn, mut rows) = (self.storage.begin(), states[states.len() - 1].clone());
            for _ in 0..random.usize(1..6) {
                self.change(&txn, client, &mut rows, &mut random)?;
                txn.next_command();
            }
            if random.u8(..5) > 0 {
                let synchronous = random.bool();
                txn.commit(synchronous)?;
                if synchronous && !disk.has_lost_power() {
                    states.clear();
                }
                states.push(rows);
            }
            if client == 0 && random.u8(..8) == 0 {
                self.vacuum()?;
            }
        }
        Ok(states)
    }

    fn vacuum(&self) -> Result<()> {
        let prefetcher = &self.prefetcher;
        let sweep_indexes =
            &mut |dead: &[Tid]| self.index.sweep(prefetcher, &|tid| dead.binary_search(&tid).is_ok()).map(drop);
        self.heap.vacuum(Vacuum { prefetcher, memory_bytes: 1 << 20, sweep_indexes }).map(drop)
    }

    /// Each client's rows, on which the table and the index must agree.
    fn contents(&self) -> Result<Vec<Rows>> {
        let snapshot = self.storage.begin().snapshot();
        let mut scan = self.heap.begin_scan(self.request(&snapshot))?;
        let mut rows = rows_of(|| scan.next(100))?;
        rows.sort_by_cached_key(|row| key_of(row[0].as_i64().unwrap()));
        assert!(rows == self.by_index(&snapshot, Bound::Unbounded)?, "the index disagrees with the table");
        let mut clients = vec![Rows::new(); CLIENTS as usize];
        for row in rows {
            let id = row[0].as_i64().unwrap();
            assert_eq!(clients[(id % CLIENTS) as usize].insert(id, row[1].clone()), None);
        }
        Ok(clients)
    }
}

fn rows_of(mut next: impl FnMut() -> Result<Option<Batch>>) -> Result<Vec<Vec<Value>>> {
    let mut rows = Vec::new();
    while let Some(batch) = next()? {
        rows.extend((0..batch.len).map(|row| batch.row(row)));
    }
    Ok(rows)
}

fn simulate(seed: u64) -> Result<()> {
    let (mut random, mut disk) = (fastrand::Rng::with_seed(seed), FakeDisk::new(seed));
    let mut database = Database::open(&disk)?;
    let mut contents = database.contents()?;
    for _ in 0..4 {
        disk.schedule_power_loss(random.u64(..300));
        let possible = std::thread::scope(|threads| {
            let start = |(client, rows)| {
                let (database, disk, random) = (&database, &disk, random.fork());
                threads.spawn(move || database.run_client(disk, client, rows, random))
            };
            let clients: Vec<_> = (0..).zip(contents).map(start).collect();
            clients.into_iter().map(|client| client.join().unwrap()).collect::<Result<Vec<_>>>()
        })?;
        disk = disk.after_power_loss();
        database = Database::open(&disk)?;
        contents = database.contents()?;
        assert!(contents.iter().zip(&possible).all(|(rows, states)| states.contains(rows)), "seed {seed}");
    }
    Ok(())
}

#[test]
fn table_and_index_agree_on_whole_transactions_after_power_loss() {
    for seed in 0..seeds(6) {
        simulate(seed).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}
