//! What fits on pages, and what happens to the room.

use types::SqlState;

use super::*;

#[test]
fn rows_of_1600_columns_fit() {
    for (ty, value) in [(Type::INT4, Value::I32(i32::MAX)), (Type::TEXT, "abcd".into()), (Type::UUID, Value::Null)] {
        let table = Fixture::new(&[ty; 1600]);
        let rows = vec![vec![value; 1600]; 3];
        table.insert(&rows);
        table.insert(&rows[..1]);
        assert_eq!(table.rows(), vec![rows[0].clone(); 4]);
    }
}

#[test]
fn a_row_wider_than_a_page_is_refused() {
    let table = Fixture::new(&[Type::UUID; 1600]);
    let batch = batch_of(table.heap.columns(), &[vec![i128::MAX.into(); 1600]]);
    let error = table.heap.insert(&table.storage.begin(), &batch, InsertMode::Normal).unwrap_err();
    assert_eq!(error.state, SqlState::PROGRAM_LIMIT_EXCEEDED);
}

#[test]
fn a_table_may_have_no_columns() {
    let table = Fixture::new(&[]);
    table.insert(&vec![Vec::new(); 2500]);
    table.insert(&[Vec::new()]);
    assert_eq!(table.rows().len(), 2501);
}

#[test]
fn single_inserts_fill_pages_nearly_as_well_as_a_load() {
    let row =
        |id: i32| vec![id.into(), format!("note {}", "x".repeat((id * 7 % 40) as usize) + &id.to_string()).into()];
    let rows: Vec<_> = (0..3000).map(row).collect();
    let [loaded, trickled] = [(); 2].map(|()| Fixture::new(&[Type::INT4, Type::TEXT]));
    loaded.insert(&rows);
    rows.chunks(1).for_each(|row| drop(trickled.insert(row)));
    assert_eq!(trickled.rows(), rows);
    let inserter_pages = (8 * rows.len()).div_ceil(crate::PAGE_SIZE) as u64;
    assert!(trickled.pages() <= loaded.pages() + inserter_pages);
}

#[test]
fn xmin_stays_the_same_while_other_rows_of_the_page_come_and_go() {
    let table = Fixture::new(&[Type::INT4, Type::TEXT]);
    let row = |id: i32| vec![id.into(), format!("{id:080}").into()];
    let mut tids = table.insert(&[row(0), row(1)]);
    let xmin = |tid| table.heap.read(&[tid], &[ScanColumn::Xmin]).unwrap().row(0);
    let mut seen = vec![(tids[0], xmin(tids[0]))];
    for id in 2..400 {
        let tid = table.insert(&[row(id)])[0];
        seen.push((tid, xmin(tid)));
        tids[1] = done(table.commit(|txn| table.set(txn, tids[1], 1, row(-id).remove(1)))).tid;
    }
    table.vacuum();
    assert!(seen.into_iter().all(|(tid, first)| xmin(tid) == first));
}

#[test]
fn fillfactor_leaves_room_for_updates_on_the_same_page() {
    let table = Fixture::with(&[Type::INT4, Type::INT4], 40, ROOMY_POOL);
    let tids = table.insert(&(0..2000).map(|id: i32| vec![id.into(), 0.into()]).collect::<Vec<_>>());
    table.commit(|txn| {
        tids.iter().for_each(|&tid| assert!(!done(table.set(txn, tid, 1, 1.into())).needs_index_entries))
    });
}

#[test]
fn hot_rows_stay_on_their_page_without_vacuum() {
    let table = Fixture::new(&[Type::INT4, Type::INT4, Type::TEXT]);
    let mut tids = table.insert(&(0..10).map(|id: i32| vec![id.into(), 0.into(), "filler".into()]).collect::<Vec<_>>());
    for round in 0..3000 {
        let tid = &mut tids[round % 10];
        let updated = done(table.commit(|txn| table.set(txn, *tid, 1, (round as i32 * 100).into())));
        assert!(!updated.needs_index_entries && updated.tid.slot < 64);
        *tid = updated.tid;
    }
    assert_eq!(table.pages(), 1);
}

#[test]
fn vacuumed_room_is_used_again() {
    let table = Fixture::new(&[Type::INT4, Type::TEXT]);
    let rows: Vec<_> = (0..3000).map(|id: i32| vec![id.into(), format!("value number {id}").into()]).collect();
    let mut first_size = None;
    for _ in 0..4 {
        let tids = table.insert(&rows);
        assert!(table.pages() <= *first_size.get_or_insert(table.pages()));
        table.commit(|txn| table.heap.delete(txn, &tids).unwrap());
        assert_eq!(table.vacuum().slots_freed, 3000);
    }
}

#[test]
fn large_values_round_trip_and_are_shared_by_versions() {
    let table = Fixture::with(&[Type::INT4, Type::BYTEA], 100, TINY_POOL);
    let mut noise = vec![0; 3 << 20];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let mut rows =
        vec![vec![1.into(), noise.into()], vec![2.into(), vec![7u8; 9 << 20].into()], vec![3.into(), "".into()]];
    let tids = table.insert(&rows);
    let bytes = table.storage.file_bytes(table.file).unwrap();
    assert!(bytes < 4 << 20);

    table.commit(|txn| table.set(txn, tids[0], 0, 4.into()));
    assert_eq!(table.storage.file_bytes(table.file).unwrap(), bytes);
    table.vacuum();
    rows[0][0] = 4.into();
    rows.rotate_left(1);
    assert!(table.rows() == rows);
    // The first value alone is past a batch's budget.
    assert_eq!(table.scan(&table.snapshot(), &table.stored_columns(), &[]).next(100).unwrap().unwrap().len, 1);
}

#[test]
fn old_rows_show_an_added_columns_missing_value() {
    let mut table = Fixture::new(&[Type::INT4]);
    let tids = table.insert(&[vec![1.into()], vec![2.into()]]);
    table.vacuum();
    let added = TableColumn { missing: "old".into(), ..TableColumn::new(Type::TEXT) };
    table.heap = table.reopened(vec![TableColumn::new(Type::INT4), added]);
    let matching = |value| drain(&mut *table.scan(&table.snapshot(), &[], &[compare(1, CompareOp::Eq, value)])).len();
    assert_eq!((matching("old"), matching("new")), (2, 0));

    table.commit(|txn| table.set(txn, tids[1], 1, "new".into()));
    assert_eq!(table.rows(), [vec![1.into(), "old".into()], vec![2.into(), "new".into()]]);
}

#[test]
fn a_rolled_back_column_leaves_nothing_for_the_next() {
    let mut table = Fixture::new(&[Type::INT4]);
    table.insert(&[vec![1.into()]]);
    let with = |ty, missing: Value| vec![TableColumn::new(Type::INT4), TableColumn { missing, ..TableColumn::new(ty) }];

    let txn = table.storage.begin();
    table.heap.prepare_new_column(&table.storage, &txn).unwrap();
    let wider = table.reopened(with(Type::INT4, 5.into()));
    wider.insert(&txn, &batch_of(wider.columns(), &[vec![2.into(), 6.into()]]), InsertMode::Normal).unwrap();
    txn.rollback();

    table.commit(|txn| table.heap.prepare_new_column(&table.storage, txn).unwrap());
    table.heap = table.reopened(with(Type::TEXT, "x".into()));
    assert_eq!(table.rows(), [vec![1.into(), "x".into()]]);
}

#[test]
fn a_dropped_columns_values_outlast_changes_in_case_the_drop_is_rolled_back() {
    let table = Fixture::new(&[Type::INT4, Type::TEXT]);
    let rows = [vec![1.into(), "kept".into()]];
    table.insert(&rows);
    let dropped = table
        .reopened(vec![TableColumn::new(Type::INT4), TableColumn { dropped: true, ..TableColumn::new(Type::TEXT) }]);
    let batch = batch_of(dropped.columns(), &[vec![i32::MAX.into(), Value::Null]]);
    dropped.insert(&table.storage.begin(), &batch, InsertMode::Normal).unwrap();
    assert_eq!(table.rows(), rows);
}

#[test]
fn frozen_rows_are_visible_at_once_and_survive_power_loss() {
    let mut table = Fixture::new(&[Type::INT4]);
    let rows: Vec<_> = (0..2000).map(|id: i32| vec![id.into()]).collect();
    let earlier = table.snapshot();
    table.commit(|txn| {
        for rows in rows.chunks(700) {
            table.heap.insert(txn, &batch_of(table.heap.columns(), rows), InsertMode::Frozen).unwrap();
        }
    });
    assert_eq!(drain(&mut *table.scan(&earlier, &[], &[])).len(), 2000);
    table.lose_power();
    assert_eq!(table.rows(), rows);
}
