//! `CREATE MATERIALIZED VIEW` and `REFRESH`. Such a view is a table that keeps its query, and that only these fill.

use std::sync::Arc;

use catalog::{Column, Materialization, Relation, Table};
use executor::Relations;
use parser::ast::{self, QualifiedName};
use planner::bind;
use planner::plan::Query;
use storage::am::{InsertMode, ScanColumn};
use storage::{LockMode, Tid};
use types::{Result, SqlState, bail, error};

use super::{column, create_table, index, lookup, rewrite, view};
use crate::Context;
use crate::system::qualified_name;

/// Gives the number of rows, unless the query was not run.
pub(super) fn create(cx: &mut Context, create: &ast::CreateMaterializedView) -> Result<Option<u64>> {
    if create.table.persistence == ast::Persistence::Unlogged {
        bail!(FEATURE_NOT_SUPPORTED, "materialized views cannot be unlogged");
    }
    let (query, results) = view::define(cx, &create.sql, Some(create.sql_at))?;
    let database = cx.catalog();
    if query.relations.iter().filter_map(|used| database.relation(used.oid)).any(|relation| relation.is_temporary()) {
        bail!(FEATURE_NOT_SUPPORTED, "materialized views must not use temporary tables or views");
    }
    let Some(mut edit) = create_table::begin(cx, &create.table)? else { return Ok(None) };
    if create.columns.len() > results.len() {
        bail!(SYNTAX_ERROR, "too many column names were specified");
    }
    for (position, result) in results.iter().enumerate() {
        column::append(&mut edit, Column::new(create.columns.get(position).unwrap_or(&result.name), result.ty))?;
    }
    edit.table.materialization = Some(Materialization { query, populated: create.with_data });
    let table = edit.finish(cx)?;
    create.with_data.then(|| cx.as_table_owner(table.oid, |cx| fill(cx, &table))).transpose()
}

pub(super) fn open(cx: &mut Context, name: &QualifiedName, mode: LockMode) -> Result<Arc<Table>> {
    match lookup::open_with(cx, name, mode, lookup::Need::MAINTAIN)? {
        Relation::Table(table) if table.materialization.is_some() => Ok(table),
        other => bail!(FEATURE_NOT_SUPPORTED, "\"{}\" is not a materialized view", other.name()),
    }
}

pub(super) fn bind_query(cx: &mut Context, table: &Table) -> Result<Query> {
    let view = Arc::new(table.as_view().expect("a materialized view"));
    Ok(cx.with_host(|host| bind::bind_view(host, &view))?.query)
}

/// Writes the query's rows to a file that this command made. The indexes are left to the caller.
fn fill(cx: &mut Context, table: &Table) -> Result<u64> {
    let (query, heap) = (bind_query(cx, table)?, cx.environment().table(table)?);
    cx.run(query, &mut |cx, rows| heap.insert(cx.transaction(), &rows, InsertMode::Frozen).map(drop))
}

pub(super) fn refresh(cx: &mut Context, name: &QualifiedName, concurrently: bool, with_data: bool) -> Result<()> {
    let mode = if concurrently { LockMode::Exclusive } else { LockMode::AccessExclusive };
    let old = open(cx, name, mode)?;
    cx.require_unused(old.oid, "REFRESH MATERIALIZED VIEW")?;
    if concurrently {
        return cx.as_table_owner(old.oid, |cx| replace_rows(cx, &old, with_data));
    }
    let mut new = Table { file: lookup::replace_file(cx, old.file, old.persistence)?, ..Table::clone(&old) };
    new.materialization.iter_mut().for_each(|stored| stored.populated = with_data);
    cx.put(new.clone())?;
    if with_data {
        cx.as_table_owner(new.oid, |cx| fill(cx, &new))?;
    }
    lookup::table(cx, new.oid)?.all_indexes().try_for_each(|index| index::rebuild(cx, index))
}

/// Deletes and inserts like any writer, so that readers go on seeing the old rows until the commit.
fn replace_rows(cx: &mut Context, table: &Arc<Table>, with_data: bool) -> Result<()> {
    if table.materialization.as_ref().is_some_and(|stored| !stored.populated) {
        bail!(FEATURE_NOT_SUPPORTED, "CONCURRENTLY cannot be used when the materialized view is not populated");
    }
    if !with_data {
        bail!(SYNTAX_ERROR, "CONCURRENTLY and WITH NO DATA options cannot be used together");
    }
    let is_plain =
        |index: &catalog::Index| index.predicate.is_none() && index.keys.iter().all(|key| key.column().is_some());
    if !table.indexes.iter().any(|index| index.unique && is_plain(index)) {
        let name = qualified_name(&cx.catalog(), &Relation::Table(table.clone()));
        return Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "cannot refresh materialized view \"{name}\" concurrently"
        )
        .hint("Create a unique index with no WHERE clause on one or more columns of the materialized view."));
    }
    let (query, heap) = (bind_query(cx, table)?, cx.environment().table(table)?);
    rewrite::for_each_batch(cx, table, &[ScanColumn::Tid], None, |cx, rows| {
        let tids: Vec<_> = rows.columns[0].values::<i64>().iter().map(|&tid| Tid::from_u64(tid as u64)).collect();
        heap.delete(cx.transaction(), &tids).map(drop)
    })?;
    cx.next_command();
    match cx.run(bind::insert_from(table.clone(), query), &mut |_, _| Ok(())) {
        Err(mut error) if error.state == SqlState::UNIQUE_VIOLATION => {
            error.message = format!(
                "new data for materialized view \"{}\" contains duplicate rows without any null columns",
                table.name
            );
            error.state = SqlState::CARDINALITY_VIOLATION;
            Err(error)
        }
        result => result.map(drop),
    }
}
