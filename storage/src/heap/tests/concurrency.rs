//! Transactions that meet on one row.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::*;
use crate::RowLockMode;

fn two_rows() -> (Fixture, Vec<Tid>) {
    let table = Fixture::new(&[Type::INT4, Type::INT4]);
    let tids = table.insert(&[vec![1.into(), 0.into()], vec![2.into(), 0.into()]]);
    (table, tids)
}

#[test]
fn a_writer_stops_at_a_superseded_row_and_can_follow_it() {
    let (table, tids) = two_rows();
    let txn = table.storage.begin();
    let _snapshot = txn.snapshot();
    let second = done(table.commit(|other| table.set(other, tids[0], 1, 5.into()))).tid;
    let third = done(table.commit(|other| table.set(other, second, 1, 6.into()))).tid;

    assert_eq!(table.heap.delete(&txn, &tids).unwrap(), [Outcome::Superseded(second)]);
    assert_eq!(
        table.heap.lock_newest(&txn, second, RowLockMode::Update, WaitPolicy::Wait).unwrap(),
        Outcome::Done(third)
    );
    assert_eq!(table.heap.read(&[third], &table.stored_columns()).unwrap().row(0), [1.into(), 6.into()]);

    table.commit(|other| table.heap.delete(other, &tids[1..]).unwrap());
    assert_eq!(table.set(&txn, tids[1], 1, 7.into()), Outcome::Deleted);
}

#[test]
fn a_key_share_lock_passes_other_updates_and_follows_the_row() {
    let (table, tids) = two_rows();
    let try_lock = |txn: &Transaction, tid, mode| table.heap.lock(txn, tid, mode, WaitPolicy::GiveUp).unwrap();
    let (updater, locker, late) = (table.storage.begin(), table.storage.begin(), table.storage.begin());
    let newer = done(table.set(&updater, tids[0], 1, 5.into())).tid;
    table.set(&updater, tids[1], 0, 9.into());

    assert_eq!(try_lock(&locker, tids[0], RowLockMode::Share), Outcome::Busy);
    assert_eq!(try_lock(&locker, tids[1], RowLockMode::KeyShare), Outcome::Busy);
    assert_eq!(try_lock(&locker, tids[0], RowLockMode::KeyShare), Outcome::Done(()));
    updater.commit(true).unwrap();
    assert_eq!(try_lock(&late, newer, RowLockMode::Update), Outcome::Busy);
    locker.rollback();
    assert_eq!(try_lock(&late, newer, RowLockMode::Update), Outcome::Done(()));
}

#[test]
fn a_uniqueness_check_learns_whom_to_wait_for() {
    let (table, tids) = two_rows();
    let (writer, checker) = (table.storage.begin(), table.storage.begin());
    let batch = batch_of(table.heap.columns(), &[vec![3.into(), 0.into()], vec![4.into(), 0.into()]]);
    let inserted = table.heap.insert(&writer, &batch, InsertMode::Normal).unwrap();
    table.heap.delete(&writer, &[tids[0], inserted[1]]).unwrap();
    let newer = done(table.set(&writer, tids[1], 1, 5.into())).tid;
    let states = || [tids[0], tids[1], inserted[0], inserted[1]].map(|tid| table.heap.liveness(&checker, tid).unwrap());

    let wait = Liveness::Wait(writer.write_id());
    assert_eq!(states(), [wait, wait, wait, Liveness::Dead]);
    writer.commit(true).unwrap();
    assert_eq!(states(), [Liveness::Dead, Liveness::Live(newer), Liveness::Live(inserted[0]), Liveness::Dead]);
}

/// Adds to an account as READ COMMITTED would, and gives it a note of a new length.
fn deposit(table: &Fixture, txn: &Arc<Transaction>, account: i32, amount: i64) {
    let snapshot = txn.snapshot();
    let found = drain(&mut *table.scan(&snapshot, &[ScanColumn::Tid], &[compare(0, CompareOp::Eq, account)]));
    assert_eq!(found.len(), 1);
    let tid =
        done(table.heap.lock_newest(txn, tid_of(&found[0][0]), RowLockMode::NoKeyUpdate, WaitPolicy::Wait).unwrap());
    let balance = table.heap.read(&[tid], &[ScanColumn::Stored(1)]).unwrap().row(0)[0].as_i64().unwrap() + amount;
    let values = batch_of(&table.heap.columns()[1..], &[vec![balance.into(), note(balance)]]);
    done(
        table
            .heap
            .update(txn, Update { tids: &[tid], columns: &[1, 2], values: &values, indexed: &[0], keys: &[0] })
            .unwrap()[0],
    );
    txn.next_command();
}

fn note(balance: i64) -> Value {
    balance.to_string().repeat(balance.unsigned_abs() as usize % 50).into()
}

#[test]
fn every_snapshot_balances_while_transfers_and_vacuum_run() {
    const ACCOUNTS: i32 = 150;
    let table = Fixture::with(&[Type::INT4, Type::INT8, Type::TEXT], 100, TINY_POOL);
    table.insert(&(0..ACCOUNTS).map(|id| vec![id.into(), 0i64.into(), note(0)]).collect::<Vec<_>>());
    let transfer = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..400 {
            let (txn, amount) = (table.storage.begin(), random.i64(0..1000));
            deposit(&table, &txn, random.i32(0..3), amount);
            deposit(&table, &txn, random.i32(3..ACCOUNTS), -amount);
            if random.u8(..8) == 0 { txn.rollback() } else { txn.commit(true).unwrap() }
        }
    };
    let finished = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !finished.load(Relaxed) {
                table.vacuum();
                let rows = table.rows();
                assert_eq!(rows.len(), ACCOUNTS as usize);
                assert_eq!(rows.iter().map(|row| row[1].as_i64().unwrap()).sum::<i64>(), 0);
                assert!(rows.iter().all(|row| row[2] == note(row[1].as_i64().unwrap())));
            }
        });
        let writers = [1, 2, 3].map(|seed| scope.spawn(move || transfer(seed))).map(|writer| writer.join());
        finished.store(true, Relaxed);
        assert!(writers.iter().all(Result::is_ok));
    });
}
