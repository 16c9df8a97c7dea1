//! Filling a new index from its table.

use std::sync::Arc;

use catalog::{Index, Table};
use expr::ColumnId;
use storage::Tid;
use storage::am::{self, Liveness, ScanColumn, ScanRequest};
use types::{BATCH_ROWS, Batch, Error, Result, error};

use super::constraints::{about_table, may_show_key};
use super::entry_sort::{self, Entry, EntrySorter};
use super::exclusion::{Checking, Exclusion};
use super::index_keys::IndexKeys;
use super::postings::{self, PostingSorter};
use super::tid_at;
use crate::Statement;
use crate::search_keys::is_inverted;

/// The index's file must be empty, and the caller must see to it that nobody else writes to it. The index gets the rows
/// that are there now, whatever the statement's snapshot. Returns the value for [`Index::built_at`].
pub fn build_index(statement: &Statement, table: &Arc<Table>, index: &Arc<Index>, memory: usize) -> Result<u64> {
    let (heap, tree) = (statement.relations.table(table)?, statement.relations.index(index)?);
    let mut layout: Vec<ColumnId> = index.columns().map(|position| ColumnId(position as u32)).collect();
    layout.sort_unstable();
    layout.dedup();
    let index_keys = IndexKeys::new(table, index, &layout);
    let columns: Vec<_> =
        layout.iter().map(|id| ScanColumn::Stored(id.0 as usize)).chain([ScanColumn::RootTid]).collect();

    let snapshot = statement.transaction().snapshot();
    let request = ScanRequest { snapshot: &snapshot, prefetcher: &statement.prefetcher, columns: &columns, keys: &[] };
    let mut scan = heap.begin_scan(request)?;
    if index.method == functions::index::IndexMethod::Brin {
        let mut build = tree.begin_build(index.fillfactor())?;
        while let Some(batch) = scan.next(BATCH_ROWS)? {
            runtime::check_interrupt()?;
            let keys = index_keys.compute(statement, &batch)?;
            for (number, key) in keys.keys.iter().enumerate() {
                build.push(key, tid_at(&batch.columns[layout.len()], keys.row(number)))?;
            }
        }
        return build.finish().map(|()| snapshot.position().0);
    }
    let workers = statement.limits.workers.min(runtime::workers());
    let parts = if workers > 1 { scan.split(workers) } else { None }.unwrap_or_else(|| vec![scan]);
    let share = memory / parts.len();
    let check = |key: &[u8]| tree.check_key(key, &index.name).map_err(|error| about_table(error, statement, table));
    let next = |scan: &mut dyn am::Scan| -> Result<Option<Batch>> {
        runtime::check_interrupt()?;
        Ok(scan.next(BATCH_ROWS)?.inspect(|batch| runtime::status::count(runtime::status::Count::Rows, batch.len)))
    };
    let mut build = tree.begin_build(index.fillfactor())?;
    if is_inverted(index) {
        let runs = runtime::parallel(parts, |mut scan| {
            let mut sorter = PostingSorter::new(index, share);
            while let Some(batch) = next(&mut *scan)? {
                let tid = |row| tid_at(&batch.columns[layout.len()], row);
                sorter.add(&index_keys.evaluate(statement, &batch)?, tid, &check)?;
            }
            sorter.finish(&check)
        })?;
        postings::merge(runs.into_iter().flatten().collect(), workers, &mut *build)?;
    } else {
        let runs = runtime::parallel(parts, |mut scan| {
            let mut sorter = EntrySorter::new(share);
            while let Some(batch) = next(&mut *scan)? {
                let keys = index_keys.compute(statement, &batch)?;
                for (number, key) in keys.entries().iter().enumerate() {
                    check(key)?;
                    let tid = tid_at(&batch.columns[layout.len()], keys.row(number));
                    sorter.push(Entry { key, tid, has_null: keys.is_always_distinct(number) });
                }
                sorter.keep_within_budget()?;
            }
            sorter.finish()
        })?;
        let (parts, mut last_key): (Vec<_>, _) = (index.key_parts().collect(), Vec::new());
        entry_sort::merge(runs.into_iter().flatten().collect(), workers, |entry| {
            let mut repeats = build.push(entry.key, entry.tid)?;
            if index.unique && !index.include.is_empty() {
                let key =
                    &entry.key[..parts.iter().fold(0, |end, part| end + part.length(&entry.key[end..]).unwrap_or(0))];
                repeats = key == last_key;
                key.clone_into(&mut last_key);
            }
            if repeats && index.unique && !entry.has_null {
                return Err(duplicate(statement, table, &*heap, &index_keys, &columns, entry.tid)?);
            }
            Ok(())
        })?;
    }
    build.finish()?;
    if let Some(exclusion) = Exclusion::of(table, index) {
        let at = Checking { statement, table, heap: &*heap, index: &tree, waits: true };
        let columns = [&exclusion.columns[..], &[ScanColumn::RootTid]].concat();
        let mut scan = heap.begin_scan(ScanRequest { columns: &columns, ..request })?;
        while let Some(batch) = scan.next(BATCH_ROWS)? {
            let roots: Vec<Tid> = (0..batch.len).map(|row| tid_at(&batch.columns[columns.len() - 1], row)).collect();
            exclusion.check_entered(at, &batch, &roots, true)?;
        }
    }
    Ok(snapshot.position().0)
}

#[cold]
pub(super) fn duplicate(
    statement: &Statement,
    table: &Table,
    heap: &dyn am::Table,
    index_keys: &IndexKeys,
    columns: &[ScanColumn],
    root: Tid,
) -> Result<Error> {
    let name = &index_keys.index.name;
    let mut error = error!(UNIQUE_VIOLATION, "could not create unique index \"{name}\"").constraint(name);
    if !may_show_key(statement, table, &index_keys.index) {
        error = error.detail("Duplicate keys exist.");
    } else if let Liveness::Live(tid) = heap.liveness(statement.transaction(), root)? {
        let keys = index_keys.compute(statement, &heap.read(&[tid], columns)?)?;
        error = error.detail(format!("{} is duplicated.", index_keys.describe(statement, table, &keys, 0)?));
    }
    Ok(about_table(error, statement, table))
}
