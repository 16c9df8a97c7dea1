//! What scans and fetches read, skip and count.

use super::*;

const ID: &[ScanColumn] = &[ScanColumn::Stored(0)];

/// Rising integers, on several runs of pages.
fn numbers(count: i32, fillfactor: u8) -> (Fixture, Vec<Tid>) {
    let table = Fixture::with(&[Type::INT4], fillfactor, ROOMY_POOL);
    let batch = Batch::from_vectors([(0..count).collect::<Vec<_>>().into()], count as usize);
    let tids = table.commit(|txn| table.heap.insert(txn, &batch, InsertMode::Normal).unwrap());
    (table, tids)
}

fn ids(rows: Vec<Row>) -> Vec<i64> {
    rows.iter().map(|row| row[0].as_i64().unwrap()).collect()
}

#[test]
fn summaries_skip_pages_and_answer_counts_also_after_power_loss() {
    let (mut table, _) = numbers(20_000, 10);
    table.vacuum();
    table.commit(|txn| txn.write_id());
    table.lose_power();
    let pages = table.pages();
    assert!(pages > 200);

    let mut scan = table.scan(&table.snapshot(), ID, &[compare(0, CompareOp::Eq, 7000)]);
    assert_eq!(ids(drain(&mut *scan)), [7000]);
    assert_eq!((scan.stats().pages_skipped, scan.stats().rows_removed), (pages - 32, 19_999));

    let mut count = table.scan(&table.snapshot(), &[], &[compare(0, CompareOp::Ge, 2)]);
    assert_eq!(drain(&mut *count).len(), 19_998);
    assert_eq!(count.stats().pages_skipped, pages - 32);
}

#[test]
fn a_change_to_a_summarized_page_is_found() {
    let (table, tids) = numbers(5000, 10);
    table.vacuum();
    table.commit(|txn| table.set(txn, tids[10], 0, Value::I32(-1)));
    assert!(!table.heap.is_all_visible(tids[10].page));
    for _ in 0..2 {
        assert_eq!(ids(drain(&mut *table.scan(&table.snapshot(), ID, &[compare(0, CompareOp::Lt, 0)]))), [-1]);
        table.vacuum();
    }
}

#[test]
fn split_scans_return_each_row_once() {
    let (table, _) = numbers(20_000, 10);
    let mut scan = table.scan(&table.snapshot(), ID, &[compare(0, CompareOp::Ne, 5)]);
    let mut rows: Vec<_> = rows_of(scan.next(100).unwrap().unwrap()).collect();
    let mut parts = scan.split(3).unwrap();
    assert!(scan.next(100).unwrap().is_none());
    while !parts.is_empty() {
        parts.retain_mut(|part| part.next(1000).unwrap().map(|batch| rows.extend(rows_of(batch))).is_some());
    }
    let mut found = ids(rows);
    found.sort_unstable();
    assert!(found.into_iter().eq((0..20_000).filter(|&id| id != 5)));

    scan.rescan(&table.snapshot(), &[compare(0, CompareOp::Lt, 2)]).unwrap();
    assert_eq!(ids(drain(&mut *scan)), [0, 1]);
}

#[test]
fn a_scan_stays_whole_if_summaries_leave_it_few_pages() {
    let (table, _) = numbers(20_000, 10);
    table.vacuum();
    let scan = |op| table.scan(&table.snapshot(), ID, &[compare(0, op, 7000)]);
    assert!(scan(CompareOp::Ge).split(2).is_some());
    let mut narrow = scan(CompareOp::Eq);
    assert!(narrow.split(2).is_none());
    assert_eq!(ids(drain(&mut *narrow)), [7000]);
}

#[test]
fn a_tightened_bound_applies_to_the_rest_of_a_scan() {
    let (table, _) = numbers(5000, 10);
    table.vacuum();
    let mut scan = table.scan(&table.snapshot(), ID, &[]);
    scan.set_bound(compare(0, CompareOp::Lt, 4000));
    let first = scan.next(1).unwrap().unwrap().len as i64;
    scan.set_bound(compare(0, CompareOp::Lt, 500));
    assert!(ids(drain(&mut *scan)).into_iter().eq(first..500));
}

#[test]
fn a_join_filter_never_loses_a_key_and_rests_when_unselective() {
    let (table, _) = numbers(20_000, 100);
    let passing = |keys: &[i64]| {
        let key = ScanKey::Join { column: 0, filter: Arc::new(JoinFilter::new(keys)) };
        ids(drain(&mut *table.scan(&table.snapshot(), ID, &[key])))
    };
    assert_eq!(passing(&[]), []);
    assert_eq!(passing(&[17, 19_999, 30_000]), [17, 19_999]);

    let sparse: Vec<_> = (0..200).map(|key| key * 100).chain([i64::MAX]).collect();
    let passed = passing(&sparse);
    assert!(sparse[..200].iter().all(|key| passed.contains(key)) && passed.len() < 300);

    let nearly_all: Vec<_> = (0..20_000).filter(|key| key % 100 != 0).collect();
    assert!(passing(&nearly_all).len() > 19_950);
}

#[test]
fn a_sample_is_repeatable_and_of_about_the_right_size() {
    let (table, _) = numbers(20_000, 10);
    let sample = |fraction, seed| {
        let mut scan = table.scan(&table.snapshot(), ID, &[]);
        scan.set_sample(Sample { fraction, seed });
        ids(drain(&mut *scan))
    };
    assert_eq!(sample(0.25, 1), sample(0.25, 1));
    assert_ne!(sample(0.25, 1), sample(0.25, 2));
    assert!((3000..7000).contains(&sample(0.25, 1).len()));
    assert_eq!((sample(0.0, 1).len(), sample(1.0, 1).len()), (0, 20_000));
}

#[test]
fn a_fetch_keeps_order_repeats_and_positions() {
    let (table, tids) = numbers(1000, 10);
    table.commit(|txn| table.heap.delete(txn, &[tids[3]]).unwrap());
    let wanted = [tids[900], tids[4], tids[3], tids[4], Tid::new(9999, 0), Tid::new(0, 60_000), tids[2], tids[500]];
    let columns = [ScanColumn::Stored(0), ScanColumn::Position];
    let mut fetch = table.fetch(&table.snapshot(), &columns, &[compare(0, CompareOp::Ne, 2)]);
    let expected =
        [(900, 0), (4, 1), (4, 3), (500, 7)].map(|(id, position)| vec![Value::I32(id), Value::I64(position)]);
    assert_eq!(fetch_all(&mut *fetch, &wanted, 2), expected);
}

#[test]
fn a_cold_fetch_under_a_limit_reads_only_the_pages_that_it_needs() {
    let (table, tids) = numbers(20_000, 10);
    table.storage.evict_file(table.file).unwrap();
    let scattered: Vec<_> = tids.into_iter().step_by(200).collect();
    let mut fetch = table.fetch(&table.snapshot(), ID, &[]);
    fetch.set_limit(10);
    let whole_leaf = &mut |out: &mut Vec<Tid>, _| {
        out.extend(&scattered);
        Ok(())
    };
    assert_eq!(fetch.next(10, whole_leaf).unwrap().unwrap().len, 10);
    assert_eq!(fetch.stats().io.pages_issued, 10);
}

#[test]
fn the_row_estimate_survives_a_restart_without_vacuum() {
    let (mut table, _) = numbers(20_000, 10);
    assert_eq!(table.heap.size().rows, 20_000);
    table.lose_power();
    assert!(table.heap.size().rows.abs_diff(20_000) < 500);
}

#[test]
fn a_vacuum_is_due_once_a_load_has_committed_and_not_again() {
    let table = Fixture::new(&[Type::INT4]);
    let txn = table.storage.begin();
    table.heap.insert(&txn, &Batch::from_vectors([vec![1; 5000].into()], 5000), InsertMode::Normal).unwrap();
    assert!(!table.heap.needs_vacuum() && !table.heap.needs_vacuum());
    txn.commit(true).unwrap();
    assert!(table.heap.needs_vacuum());
    table.vacuum();
    assert!(!table.heap.needs_vacuum() && !table.heap.needs_vacuum());
}

#[test]
fn a_page_that_a_scan_found_settled_hides_later_changes_from_older_snapshots() {
    let (table, tids) = numbers(4, 100);
    table.commit(|txn| table.heap.delete(txn, &tids[..1]).unwrap());
    assert_eq!(ids(table.rows()), [1, 2, 3]);
    assert!(table.heap.0.state().settled.contains(0));

    let (old, rolled_back) = (table.snapshot(), table.storage.begin());
    table.heap.delete(&rolled_back, &tids[1..2]).unwrap();
    rolled_back.rollback();
    table.commit(|txn| table.heap.delete(txn, &tids[2..3]).unwrap());
    table.insert(&[vec![9.into()]]);
    for _ in 0..2 {
        assert_eq!(ids(table.rows()), [1, 3, 9]);
        assert_eq!(ids(drain(&mut *table.scan(&old, ID, &[]))), [1, 2, 3]);
    }
}

#[test]
fn a_reader_prunes_a_long_chain_once_nobody_can_see_it() {
    let table = Fixture::new(&[Type::INT4, Type::INT4]);
    let root = table.insert(&[vec![1.into(), 0.into()]])[0];
    let old = table.snapshot();
    (1..=100).fold(root, |tid, value| table.commit(|txn| done(table.set(txn, tid, 1, value.into())).tid));
    let read =
        |snapshot: &Snapshot| ids(fetch_all(&mut *table.fetch(snapshot, &[ScanColumn::Stored(1)], &[]), &[root], 1));
    assert_eq!((read(&table.snapshot()), read(&old), table.heap.size().dead_rows), (vec![100], vec![0], 100));
    drop(old);
    assert_eq!(read(&table.snapshot()), [100]);
    assert_eq!((table.heap.size().dead_rows, read(&table.snapshot())), (0, vec![100]));
}
