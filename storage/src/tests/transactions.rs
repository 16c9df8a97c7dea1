use std::thread;
use std::time::Duration;

use types::SqlState;

use super::TINY_POOL;
use crate::*;

const TABLE: LockTag = LockTag::Relation { database: 1, oid: 1 };
const OTHER_TABLE: LockTag = LockTag::Relation { database: 1, oid: 2 };

fn until_blocked(storage: &Storage, connection: u32) {
    while storage.blocking_connections(connection).is_empty() {
        thread::yield_now();
    }
}

#[test]
fn snapshots_see_earlier_commits_and_their_own_earlier_commands() {
    let storage = Storage::in_memory(TINY_POOL);
    let writer = storage.begin();
    let (first, during) = (writer.write_id(), writer.snapshot());
    assert!(!during.sees(first));
    writer.next_command();
    let savepoint = writer.savepoint();
    let undone = writer.write_id();
    writer.rollback_to(savepoint);
    // Enough commands to need a further transaction id.
    let later: Vec<_> = (0..5000).map(|_| (writer.write_id(), writer.next_command()).0).collect();
    assert!(later.is_sorted_by(|a, b| a < b) && undone < later[0]);
    let own = during.at_current_command();
    assert!(own.sees(first) && !own.sees(undone) && later.iter().all(|&id| own.sees(id) && !during.sees(id)));

    let before = storage.begin().snapshot();
    writer.commit(true).unwrap();
    let after = storage.begin().snapshot();
    assert!(!before.sees(first) && after.sees(first) && after.sees(later[4999]) && !after.sees(undone));
    assert_eq!(storage.horizon().fate(first), Fate::Recent);
    drop((before, during, own));
    assert_eq!([first, undone].map(|id| storage.horizon().fate(id)), [Fate::Settled, Fate::Aborted]);
}

#[test]
fn statuses_outlast_the_ring_of_recent_ids() {
    let storage = Storage::in_memory(TINY_POOL);
    let [running, aborted, committed] = [(); 3].map(|()| storage.begin());
    let ids = [&running, &aborted, &committed].map(|txn| txn.write_id());
    let old = storage.begin().snapshot();
    aborted.rollback();
    committed.commit(true).unwrap();
    (0..70_000).for_each(|_| _ = storage.begin().write_id());
    storage.checkpoint().unwrap();
    assert_eq!(ids.map(|id| storage.horizon().fate(id)), [Fate::Running, Fate::Aborted, Fate::Recent]);
    running.commit(true).unwrap();
    assert_eq!(ids.map(|id| old.sees(id)), [false; 3]);
    assert_eq!(ids.map(|id| storage.begin().snapshot().sees(id)), [true, false, true]);
}

#[test]
fn row_locks_conflict_by_mode_follow_updates_and_end_with_their_subtransaction() {
    let storage = Storage::in_memory(TINY_POOL);
    let relation = storage.relation(FileId::SYSTEM, 0).unwrap();
    let (holder, other, row, successor) = (storage.begin(), storage.begin(), Tid::new(0, 300), Tid::new(5, 1));
    let savepoint = holder.savepoint();
    holder.try_lock_row(&relation, row, RowLockMode::KeyShare).unwrap();
    assert_eq!(holder.row_blocker(&relation, row, RowLockMode::Update), None);
    assert_eq!(other.row_blocker(&relation, row, RowLockMode::NoKeyUpdate), None);
    other.carry_row_locks(&relation, row, successor);
    let blocker = other.try_lock_row(&relation, successor, RowLockMode::Update).unwrap_err();
    other.set_timeouts(Some(Duration::from_millis(1)), Duration::from_secs(1));
    assert_eq!(other.wait_for(blocker).unwrap_err().state, SqlState::LOCK_NOT_AVAILABLE);
    holder.rollback_to(savepoint);
    assert_eq!(other.try_lock_row(&relation, successor, RowLockMode::Update), Ok(()));
}

#[test]
fn a_waiting_strong_lock_holds_back_newcomers_but_not_holders() {
    let storage = Storage::in_memory(TINY_POOL);
    let [reader, dropper, newcomer] = [1, 2, 3].map(|connection| storage.begin_for(connection));
    reader.lock(TABLE, LockMode::AccessShare).unwrap();
    thread::scope(|threads| {
        threads.spawn(|| dropper.lock(TABLE, LockMode::AccessExclusive).unwrap());
        until_blocked(&storage, 2);
        assert!(!newcomer.try_lock(TABLE, LockMode::AccessShare));
        assert!(reader.try_lock(TABLE, LockMode::RowExclusive));
        reader.commit(true).unwrap();
    });
    assert!(!newcomer.try_lock(TABLE, LockMode::AccessShare));
    dropper.rollback();
    assert!(newcomer.try_lock(TABLE, LockMode::AccessShare));
}

#[test]
fn a_cycle_through_a_row_and_a_table_is_a_deadlock() {
    let storage = Storage::in_memory(TINY_POOL);
    let [patient, victim] = [1, 2].map(|connection| storage.begin_for(connection));
    patient.set_timeouts(None, Duration::from_secs(600));
    victim.set_timeouts(None, Duration::from_millis(1));
    patient.lock(TABLE, LockMode::RowExclusive).unwrap();
    let write = victim.write_id();
    thread::scope(|threads| {
        threads.spawn(|| patient.wait_for(write).unwrap());
        until_blocked(&storage, 1);
        assert_eq!(victim.lock(TABLE, LockMode::Share).unwrap_err().state, SqlState::DEADLOCK_DETECTED);
        victim.rollback();
    });
}

#[test]
fn a_cycle_through_queue_order_is_broken_without_a_victim() {
    let storage = Storage::in_memory(TINY_POOL);
    let [a, b, c] = [1, 2, 3].map(|connection| storage.begin_for(connection));
    a.lock(TABLE, LockMode::AccessShare).unwrap();
    c.lock(OTHER_TABLE, LockMode::AccessExclusive).unwrap();
    let finish = |txn: &Transaction, tag, mode| {
        txn.set_timeouts(None, Duration::from_millis(1));
        txn.lock(tag, mode).and_then(|()| txn.commit(true)).unwrap();
    };
    thread::scope(|threads| {
        threads.spawn(|| finish(&b, TABLE, LockMode::AccessExclusive));
        until_blocked(&storage, 2);
        threads.spawn(|| finish(&c, TABLE, LockMode::AccessShare));
        until_blocked(&storage, 3);
        finish(&a, OTHER_TABLE, LockMode::AccessShare);
    });
    assert!(storage.begin().try_lock(TABLE, LockMode::AccessExclusive));
}

#[test]
fn rollbacks_are_forgotten_only_below_the_oldest_running_transaction() {
    let storage = Storage::in_memory(TINY_POOL);
    let burn = |count| (0..count).map(|_| storage.begin().write_id()).collect::<Vec<_>>();
    let early = burn(200)[0];
    let running = storage.begin();
    let (kept, late) = (running.write_id(), burn(70_000)[0]);
    storage.forget_rollbacks(storage.shared.statuses.ended_before());
    assert_eq!([early, kept, late].map(|id| storage.horizon().fate(id)), [Fate::Settled, Fate::Running, Fate::Aborted]);
    assert_eq!([early, late].map(|id| running.is_forgotten(id.xid())), [true, false]);
}
