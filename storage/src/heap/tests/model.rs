//! Seeded histories of writes, rollbacks, vacuums and power losses, checked against plain maps.

use std::collections::BTreeMap;

use super::generate::Generator;
use super::*;
use crate::PAGE_HEADER;

type Contents = BTreeMap<i64, Row>;

struct History {
    table: Fixture,
    generator: Generator,
    committed: Contents,
    /// Stands for an index on the id.
    index: BTreeMap<Tid, i64>,
    /// Snapshots that are still in use, with what they must see.
    old: Vec<(Snapshot, Contents)>,
    next_id: i64,
}

impl History {
    fn new(seed: u64) -> Self {
        let generator = Generator::new(seed);
        let table = Fixture::with(&generator.types, [100, 100, 70, 20][seed as usize % 4], TINY_POOL);
        Self { table, generator, committed: Contents::new(), index: BTreeMap::new(), old: Vec::new(), next_id: 0 }
    }

    fn step(&mut self) {
        match self.generator.random.u8(..24) {
            0..=2 => self.vacuum(),
            3 => self.old.push((self.table.snapshot(), self.committed.clone())),
            4 | 5 => {
                for (snapshot, contents) in std::mem::take(&mut self.old) {
                    self.check(&snapshot, &contents);
                }
            }
            6 => self.lose_power(),
            7 => self.generator.restyle(),
            8 => self.table.storage.checkpoint().unwrap(),
            9 | 10 => self.check(&self.table.snapshot(), &self.committed.clone()),
            11 | 12 => (0..40).for_each(|_| self.transaction(1)),
            _ => {
                let rows = [3, 40, 600][self.generator.random.usize(..3)];
                self.transaction(rows);
            }
        }
    }

    fn transaction(&mut self, rows: usize) {
        let txn = self.table.storage.begin();
        let mut changes = Vec::new();
        for _ in 0..self.generator.random.usize(1..4) {
            let (savepoint, before) = ((self.generator.random.u8(..6) == 0).then(|| txn.savepoint()), changes.len());
            match self.generator.random.u8(..6) {
                0 | 1 => self.insert(&txn, rows, &mut changes),
                2 => self.delete(&txn, rows, &mut changes),
                _ => self.update(&txn, rows, &mut changes),
            }
            txn.next_command();
            if let Some(savepoint) = savepoint {
                txn.rollback_to(savepoint);
                changes.truncate(before);
            }
        }
        if self.generator.random.u8(..6) == 0 {
            return txn.rollback();
        }
        txn.commit(true).unwrap();
        for (id, row) in changes {
            match row {
                Some(row) => self.committed.insert(id, row),
                None => self.committed.remove(&id),
            };
        }
    }

    fn new_id(&mut self) -> i64 {
        self.next_id += 1;
        self.next_id
    }

    fn add_entry(&mut self, tid: Tid, row: &Row) {
        assert_eq!(self.index.insert(tid, id_of(row)), None, "{tid:?} was reused while an index pointed to it");
    }

    fn insert(&mut self, txn: &Transaction, count: usize, changes: &mut Vec<(i64, Option<Row>)>) {
        let ids: Vec<_> = (0..2 * count - 1).map(|_| self.new_id()).collect();
        let rows: Vec<_> = ids.into_iter().map(|id| self.generator.row(id)).collect();
        let heap = &self.table.heap;
        for (tid, row) in
            heap.insert(txn, &batch_of(heap.columns(), &rows), InsertMode::Normal).unwrap().into_iter().zip(rows)
        {
            self.add_entry(tid, &row);
            changes.push((id_of(&row), Some(row)));
        }
    }

    /// About `count` rows with neighbouring ids. Small transactions keep returning to the same few.
    fn pick(&mut self, txn: &Arc<Transaction>, count: usize) -> (Vec<Tid>, Vec<Row>) {
        let first = match self.committed.keys().nth(self.generator.random.usize(..4)) {
            Some(&hot) if count == 1 => hot,
            _ => self.generator.random.i64(0..=self.next_id),
        };
        let keys = [compare(0, CompareOp::Ge, first), compare(0, CompareOp::Lt, first + count as i64)];
        let columns = [self.table.stored_columns(), vec![ScanColumn::Tid]].concat();
        let rows = drain(&mut *self.table.scan(&txn.snapshot(), &columns, &keys));
        rows.into_iter().map(|mut row| (tid_of(&row.pop().unwrap()), row)).unzip()
    }

    fn delete(&mut self, txn: &Arc<Transaction>, count: usize, changes: &mut Vec<(i64, Option<Row>)>) {
        let (tids, rows) = self.pick(txn, count);
        assert_eq!(self.table.heap.delete(txn, &tids).unwrap(), vec![Outcome::Done(()); tids.len()]);
        let again = self.table.heap.delete(txn, &tids).unwrap();
        assert_eq!(again, vec![Outcome::AlreadyChanged(txn.write_id()); tids.len()]);
        changes.extend(rows.iter().map(|row| (id_of(row), None)));
    }

    fn update(&mut self, txn: &Arc<Transaction>, count: usize, changes: &mut Vec<(i64, Option<Row>)>) {
        let (tids, mut rows) = self.pick(txn, count);
        let width = self.generator.types.len();
        let columns: Vec<_> =
            (0..width).filter(|&column| self.generator.random.u8(..8) < if column == 0 { 1 } else { 4 }).collect();
        for row in &mut rows {
            changes.push((id_of(row), None));
            for &column in &columns {
                row[column] = if column == 0 { self.new_id().into() } else { self.generator.value(column, id_of(row)) };
            }
        }
        let values = batch_of(self.table.heap.columns(), &rows).project(&columns);
        let update = Update { tids: &tids, columns: &columns, values: &values, indexed: &[0], keys: &[0] };
        for (outcome, row) in self.table.heap.update(txn, update).unwrap().into_iter().zip(rows) {
            if let Updated { tid, needs_index_entries: true } = done(outcome) {
                self.add_entry(tid, &row);
            }
            changes.push((id_of(&row), Some(row)));
        }
    }

    fn vacuum(&mut self) {
        let sweep_indexes = &mut |dead: &crate::am::TidSet| {
            self.index.retain(|tid, _| !dead.contains(*tid));
            Ok(())
        };
        self.table.heap.vacuum(Vacuum { prefetcher: &Prefetcher::new(), memory_bytes: 100, sweep_indexes }).unwrap();
        if self.old.is_empty() {
            let size = self.table.heap.size();
            assert_eq!((size.rows, size.all_visible_pages), (self.committed.len() as u64, size.pages));
            assert_eq!(self.index.len(), self.committed.len());
        }
    }

    fn images(&self) -> Vec<Vec<u8>> {
        let relations = (0..crate::FORKS).map(|fork| self.table.storage.relation(self.table.file, fork).unwrap());
        let pages = relations.flat_map(|relation| (0..relation.page_count()).map(move |page| relation.pin(page)));
        pages.map(|page| page.unwrap().read()[PAGE_HEADER..].to_vec()).collect()
    }

    fn lose_power(&mut self) {
        self.old.clear();
        // A commit takes the whole log to disk.
        self.table.commit(|txn| txn.write_id());
        let before = self.images();
        self.table.lose_power();
        assert!(self.images() == before, "redo did not give the same pages");
    }

    fn check(&mut self, snapshot: &Snapshot, contents: &Contents) {
        let (table, rows) = (&self.table, contents.values().cloned().collect::<Vec<_>>());
        let (columns, batch) = (table.stored_columns(), batch_of(table.heap.columns(), &rows));
        let mut entries: Vec<_> = self.index.iter().map(|(&tid, &id)| (id, tid)).collect();
        entries.sort_unstable();
        let tids: Vec<_> = entries.iter().map(|&(_, tid)| tid).collect();

        for key_count in [0, 1, 1, 1, 1, 2, 2, 3] {
            let keys: Vec<_> = (0..key_count).map(|_| self.generator.key(&rows, 0)).collect();
            let expected: Vec<_> = rows_of(filter_batch(&keys, table.heap.columns(), &batch)).collect();
            let mut scan = table.scan(snapshot, &columns, &keys);
            let mut scanned = drain(&mut *scan);
            scanned.sort_by_key(id_of);
            assert!(scanned == expected, "a scan gave {} rows, not {}, for {keys:?}", scanned.len(), expected.len());
            assert_eq!(scan.stats().rows_removed as usize, rows.len() - expected.len());
            assert_eq!(drain(&mut *table.scan(snapshot, &[], &keys)).len(), expected.len(), "counting {keys:?}");
            if key_count != 1 {
                let wanted_rows = self.generator.random.usize(1..700);
                assert!(
                    fetch_all(&mut *table.fetch(snapshot, &columns, &keys), &tids, wanted_rows) == expected,
                    "{keys:?}"
                );
            }
        }
        for row in drain(&mut *table.scan(snapshot, &[ScanColumn::Stored(0), ScanColumn::RootTid], &[])) {
            assert_eq!(self.index[&tid_of(&row[1])], id_of(&row));
        }
    }

    fn check_liveness(&self) {
        let txn = self.table.storage.begin();
        let is_live = |&(&tid, _): &(&Tid, &i64)| self.table.heap.liveness(&txn, tid).unwrap() != Liveness::Dead;
        let mut live: Vec<_> = self.index.iter().filter(is_live).map(|(_, id)| id).collect();
        live.sort_unstable();
        assert!(live.into_iter().eq(self.committed.keys()));
    }
}

fn id_of(row: &Row) -> i64 {
    row[0].as_i64().unwrap()
}

#[test]
fn scans_and_fetches_match_a_model_through_writes_vacuums_and_power_loss() {
    for seed in 0..crate::tests::seeds(8) {
        println!("seed {seed}");
        let mut history = History::new(seed);
        (0..60).for_each(|_| history.step());
        history.check_liveness();
        history.old.clear();
        history.vacuum();
        history.lose_power();
        history.check(&history.table.snapshot(), &history.committed.clone());

        // With every row gone, no chunk of a large value may remain.
        let table = &history.table;
        let tids: Vec<_> = drain(&mut *table.scan(&table.snapshot(), &[ScanColumn::Tid], &[]))
            .iter()
            .map(|row| tid_of(&row[0]))
            .collect();
        table.commit(|txn| table.heap.delete(txn, &tids).unwrap());
        table.vacuum();
        if let Some(chunks) = &table.heap.0.chunks {
            assert_eq!(chunks.state().activity.live.load(std::sync::atomic::Ordering::Relaxed), 0);
        }
    }
}

#[test]
fn keys_on_pages_and_summaries_agree_with_keys_on_vectors() {
    for seed in 1000..1000 + crate::tests::seeds(24) {
        println!("seed {seed}");
        let mut history = History::new(seed);
        for round in 0..3 {
            let mut changes = Vec::new();
            let txn = history.table.storage.begin();
            history.insert(&txn, 300, &mut changes);
            txn.commit(true).unwrap();
            history.committed.extend(changes.into_iter().map(|(id, row)| (id, row.unwrap())));
            if round != 1 {
                history.vacuum();
            }
            history.check(&history.table.snapshot(), &history.committed.clone());
            history.generator.restyle();
        }
    }
}
