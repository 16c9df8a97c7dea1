mod concurrency;
mod generate;
mod layout;
mod model;
mod reading;

use std::sync::Arc;

use runtime::disk::FakeDisk;
use types::{Batch, CompareOp, Type, Value, Vector};

use super::Heap;
use crate::am::*;
use crate::{Config, FileId, Persistence, Prefetcher, Snapshot, Storage, Tid, Transaction};

const TINY_POOL: usize = 1 << 20;
const ROOMY_POOL: usize = 64 << 20;

type Row = Vec<Value>;

/// One table in a database of its own.
struct Fixture {
    disk: Arc<FakeDisk>,
    pool_bytes: usize,
    storage: Arc<Storage>,
    file: FileId,
    heap: Heap,
}

impl Fixture {
    fn new(types: &[Type]) -> Self {
        Self::with(types, 100, ROOMY_POOL)
    }

    fn with(types: &[Type], fillfactor: u8, pool_bytes: usize) -> Self {
        let disk = FakeDisk::new(1);
        let storage = Storage::open(Config::on_fake_disk(disk.clone(), pool_bytes)).unwrap();
        let txn = storage.begin();
        let file = storage.create_file(&txn, Persistence::Permanent).unwrap();
        txn.commit(true).unwrap();
        let heap =
            Heap::open(&storage, file, types.iter().copied().map(TableColumn::new).collect(), fillfactor).unwrap();
        Self { disk, pool_bytes, storage, file, heap }
    }

    fn reopened(&self, columns: Vec<TableColumn>) -> Heap {
        Heap::open(&self.storage, self.file, columns, self.heap.0.fillfactor).unwrap()
    }

    fn lose_power(&mut self) {
        self.disk = self.disk.after_power_loss();
        self.storage = Storage::open(Config::on_fake_disk(self.disk.clone(), self.pool_bytes)).unwrap();
        self.heap = self.reopened(self.heap.columns().to_vec());
    }

    fn commit<R>(&self, work: impl FnOnce(&Arc<Transaction>) -> R) -> R {
        let txn = self.storage.begin();
        let result = work(&txn);
        txn.commit(true).unwrap();
        result
    }

    fn snapshot(&self) -> Snapshot {
        self.storage.begin().snapshot()
    }

    fn insert(&self, rows: &[Row]) -> Vec<Tid> {
        self.commit(|txn| self.heap.insert(txn, &batch_of(self.heap.columns(), rows), InsertMode::Normal).unwrap())
    }

    /// Sets one column of one row, where only the first column is indexed.
    fn set(&self, txn: &Transaction, tid: Tid, column: usize, value: Value) -> Outcome<Updated> {
        let values = batch_of(&self.heap.columns()[column..=column], &[vec![value]]);
        let update = Update { tids: &[tid], columns: &[column], values: &values, indexed: &[0], keys: &[0] };
        self.heap.update(txn, update).unwrap()[0]
    }

    fn vacuum(&self) -> VacuumReport {
        let vacuum = Vacuum { prefetcher: &Prefetcher::new(), memory_bytes: 1 << 20, sweep_indexes: &mut |_| Ok(()) };
        self.heap.vacuum(vacuum).unwrap()
    }

    fn stored_columns(&self) -> Vec<ScanColumn> {
        (0..self.heap.columns().len()).map(ScanColumn::Stored).collect()
    }

    fn scan(&self, snapshot: &Snapshot, columns: &[ScanColumn], keys: &[ScanKey]) -> Box<dyn Scan> {
        self.heap.begin_scan(ScanRequest { snapshot, prefetcher: &Prefetcher::new(), columns, keys }).unwrap()
    }

    fn fetch(&self, snapshot: &Snapshot, columns: &[ScanColumn], keys: &[ScanKey]) -> Box<dyn Fetch> {
        let request = ScanRequest { snapshot, prefetcher: &Prefetcher::new(), columns, keys };
        self.heap.begin_fetch(request, FetchMode { from_index: true, prefetch: true }).unwrap()
    }

    fn rows(&self) -> Vec<Row> {
        drain(&mut *self.scan(&self.snapshot(), &self.stored_columns(), &[]))
    }

    fn pages(&self) -> u64 {
        self.heap.size().pages
    }
}

fn batch_of(columns: &[TableColumn], rows: &[Row]) -> Batch {
    let vector = |(index, column): (usize, &TableColumn)| {
        Vector::from_values(column.ty.physical(), rows.iter().map(|row| &row[index]))
    };
    Batch::from_vectors(columns.iter().enumerate().map(vector), rows.len())
}

fn rows_of(batch: Batch) -> impl Iterator<Item = Row> {
    (0..batch.len).map(move |row| batch.row(row))
}

fn drain(scan: &mut dyn Scan) -> Vec<Row> {
    std::iter::from_fn(|| scan.next(500).unwrap()).flat_map(rows_of).collect()
}

/// Gives a fetch as many of `tids` as it asks for.
fn source(mut tids: &[Tid]) -> impl FnMut(&mut Vec<Tid>, usize) -> types::Result<()> {
    move |out, wanted| {
        out.extend(tids.split_off(..wanted.min(tids.len())).unwrap());
        Ok(())
    }
}

fn fetch_all(fetch: &mut dyn Fetch, tids: &[Tid], wanted_rows: usize) -> Vec<Row> {
    let mut source = source(tids);
    let batches = std::iter::from_fn(|| fetch.next(wanted_rows, &mut source).unwrap());
    batches.inspect(|batch| assert!((1..=wanted_rows).contains(&batch.len))).flat_map(rows_of).collect()
}

fn compare(column: usize, op: CompareOp, value: impl Into<Value>) -> ScanKey {
    ScanKey::Compare { column, op, value: value.into() }
}

fn tid_of(value: &Value) -> Tid {
    Tid::from_u64(value.as_i64().unwrap() as u64)
}

fn done<T: std::fmt::Debug>(outcome: Outcome<T>) -> T {
    let Outcome::Done(result) = outcome else { panic!("expected success, got {outcome:?}") };
    result
}
