//! Passes over all of a table's rows: testing them against new constraints, and copying them to a new file.
//!
//! Both read under a fresh snapshot, whatever the isolation level: an older one would miss committed rows.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use catalog::{Generated, Table};
use executor::Relations;
use expr::{ColumnId, Expr, Program, Standalone};
use storage::am::{FetchMode, InsertMode, ScanColumn, ScanRequest, Table as _};
use types::{Batch, Oid, Result, Value, Vector, error};

use super::{index, lookup};
use crate::tables::open_heap;
use crate::{Context, maintenance};

/// Large enough for the heap's bulk path.
const ROWS_AT_A_TIME: usize = 16384;

pub(super) enum Requirement {
    NotNull(usize),
    Check { name: String, condition: Expr },
}

impl Requirement {
    /// Over the stored columns.
    fn condition(&self, table: &Table) -> Expr {
        let mut condition = match self {
            Self::NotNull(position) => super::proof::has_value(table, *position),
            Self::Check { condition, .. } => condition.clone(),
        };
        condition.substitute(&|id| {
            table
                .columns
                .get(id.0 as usize)
                .filter(|column| column.generated == Some(Generated::Virtual))?
                .default
                .clone()
        });
        condition
    }

    fn violation(&self, cx: &Context, table: &Table) -> types::Error {
        let relation = &table.name;
        let error = match self {
            Self::NotNull(position) => {
                let name = &table.columns[*position].name;
                error!(NOT_NULL_VIOLATION, "column \"{name}\" of relation \"{relation}\" contains null values")
                    .column(name)
            }
            Self::Check { name, .. } => error!(
                CHECK_VIOLATION,
                "check constraint \"{name}\" of relation \"{relation}\" is violated by some row"
            )
            .constraint(name),
        };
        error.table(relation).schema(cx.catalog().schema(table.schema).map_or("", |schema| &schema.name))
    }
}

fn column(table: &Table, position: usize) -> Expr {
    Expr::column(ColumnId(position as u32), table.columns[position].ty)
}

/// `rows` has the columns at `positions`.
fn evaluate(cx: &mut Context, expr: &Expr, positions: &[usize], rows: &Batch) -> Result<types::Column> {
    let ids: Vec<_> = positions.iter().map(|&position| ColumnId(position as u32)).collect();
    Program::compile(expr, &ids).evaluate(rows, &mut Standalone { environment: &*cx.environment(), parameters: &[] })
}

fn stored_columns(positions: &[usize]) -> Vec<ScanColumn> {
    positions.iter().copied().map(ScanColumn::Stored).collect()
}

/// In the order of an index, if one is given.
pub(super) fn for_each_batch(
    cx: &mut Context,
    table: &Arc<Table>,
    columns: &[ScanColumn],
    order: Option<Oid>,
    mut visit: impl FnMut(&mut Context, Batch) -> Result<()>,
) -> Result<()> {
    cx.next_command();
    let (environment, snapshot) = (cx.environment(), cx.transaction().snapshot());
    let prefetcher = &environment.prefetcher;
    let request = ScanRequest { snapshot: &snapshot, prefetcher, columns, keys: &[] };
    let heap = environment.table(table)?;
    let mut next: Box<dyn FnMut() -> Result<Option<Batch>>> = match order.and_then(|index| table.index(index)) {
        None => {
            let mut scan = heap.begin_scan(request)?;
            Box::new(move || scan.next(ROWS_AT_A_TIME))
        }
        Some(index) => {
            let mut entries = environment.index(index)?.begin_scan(prefetcher, Default::default());
            entries.rescan(Default::default());
            entries.add_range(Bound::Unbounded, Bound::Unbounded);
            let mut fetch = heap.begin_fetch(request, FetchMode { from_index: true, prefetch: true })?;
            Box::new(move || {
                fetch.next(ROWS_AT_A_TIME, &mut |tids, wanted| {
                    entries.next(wanted).map(|batch| tids.extend(&batch.tids))
                })
            })
        }
    };
    while let Some(rows) = next()? {
        runtime::check_interrupt()?;
        visit(cx, rows)?;
    }
    Ok(())
}

fn test(
    cx: &mut Context,
    table: &Table,
    requirements: &[Requirement],
    positions: &[usize],
    rows: &Batch,
) -> Result<()> {
    for requirement in requirements {
        let holds = evaluate(cx, &requirement.condition(table), positions, rows)?;
        if holds.values::<bool>().iter().enumerate().any(|(row, passed)| !passed && !holds.is_null(row)) {
            return Err(requirement.violation(cx, table));
        }
    }
    Ok(())
}

pub(super) fn validate(cx: &mut Context, table: &Table, requirements: &[Requirement]) -> Result<()> {
    if requirements.is_empty() {
        return Ok(());
    }
    let conditions: Vec<_> = requirements.iter().map(|requirement| requirement.condition(table)).collect();
    let mut positions: Vec<_> = conditions.iter().flat_map(Expr::columns).map(|id| id.0 as usize).collect();
    positions.sort_unstable();
    positions.dedup();
    let saved = lookup::table(cx, table.oid)?;
    for_each_batch(cx, &saved, &stored_columns(&positions), None, |cx, rows| {
        test(cx, table, requirements, &positions, &rows)
    })
}

/// Copies the rows of `old` to a new file for `new`, and rebuilds the indexes. `new_values` are over `old`'s columns.
pub(super) fn rewrite(
    cx: &mut Context,
    old: &Arc<Table>,
    mut new: Table,
    new_values: &BTreeMap<usize, Expr>,
    requirements: &[Requirement],
    order: Option<Oid>,
) -> Result<()> {
    let value_at = |position: usize| match (new_values.get(&position), &new.columns[position]) {
        (_, column) if column.dropped || column.generated == Some(Generated::Virtual) => Expr::null(column.ty),
        (Some(value), _) => value.clone(),
        (None, column) if position >= old.columns.len() => Expr::constant(column.missing.clone(), column.ty),
        (None, _) => column(old, position),
    };
    let values: Vec<_> = (0..new.columns.len()).map(value_at).collect();
    new.columns.iter_mut().for_each(|column| column.missing = Value::Null);
    new.file = lookup::new_file(cx, new.persistence)?;
    let oid = new.oid;
    cx.put(new)?;
    let new = lookup::table(cx, oid)?;
    let target = cx.environment().table(&new)?;
    let read: Vec<_> = old.live_columns().map(|(position, _)| position).collect();
    let written: Vec<_> = (0..values.len()).collect();
    for_each_batch(cx, old, &stored_columns(&read), order, |cx, rows| {
        let columns = values.iter().map(|value| evaluate(cx, value, &read, &rows)).collect::<Result<_>>()?;
        let rows = Batch::new(columns, rows.len);
        test(cx, &new, requirements, &written, &rows)?;
        target.insert(cx.transaction(), &rows, InsertMode::Frozen).map(drop)
    })?;
    cx.storage().drop_file(cx.transaction(), storage::FileId(old.file))?;
    new.all_indexes()
        .map(|index| catalog::Index { persistence: new.persistence, ..catalog::Index::clone(index) })
        .try_for_each(|index| match index {
            index if index.is_valid() => index::rebuild(cx, &index),
            // Its rows may be what it cannot hold.
            index => {
                let file = lookup::replace_file(cx, index.file, index.persistence)?;
                cx.put(catalog::Index { file, state: catalog::IndexState::Declared, ..index })
            }
        })
}

/// `VACUUM FULL`, or with an index `CLUSTER`. The caller has the table to itself.
pub(crate) fn rewrite_table(cx: &mut Context, table: Oid, order: Option<Oid>) -> Result<()> {
    let table = lookup::table(cx, table)?;
    let heap = open_heap(cx.storage(), &table)?;
    maintenance::vacuum(cx.storage(), &table, &heap, cx.prefetcher(), cx.settings().maintenance_work_mem)?;
    // The copy shows the same rows to every snapshot, so the original must too.
    let size = heap.size();
    if size.all_visible_pages < size.pages {
        let message =
            format!("\"{}\" was not compacted, because an open transaction may need its older rows", table.name);
        cx.notice(types::Error::new(types::SqlState::WARNING, message).severity(types::Severity::Warning));
        return Ok(());
    }
    rewrite(cx, &table, Table::clone(&table), &BTreeMap::new(), &[], order)
}

/// The value of an expression that uses no column, in the form in which a column of its type stores it.
pub(super) fn constant_value(cx: &mut Context, expr: &Expr, ty: types::Type) -> Result<Value> {
    let values = evaluate(cx, expr, &[], &Batch::unit())?;
    Ok(Vector::conform(&values, ty.physical())?.value(0))
}
