//! `CREATE STATISTICS` and `ALTER STATISTICS`.

use std::sync::Arc;

use catalog::{Relation, StatisticsHint};
use expr::Expr;
use parser::ast::{self, QualifiedName, StatisticsChange};
use planner::bind::Purpose;
use storage::LockMode;
use types::{Error, Oid, Result, bail, error};

use super::table_edit::TableEdit;
use super::{lookup, naming, skip_or_fail, tuning};
use crate::Context;

const MAX_KEYS: usize = 8;

pub(super) fn find(cx: &Context, name: &QualifiedName) -> Option<Arc<StatisticsHint>> {
    let (database, path) = (cx.catalog(), cx.search_path());
    match &name.schema {
        Some(schema) => database.statistics_named(path.schema(&database, schema)?.oid, &name.name).cloned(),
        None => path.effective(&database).find_map(|schema| database.statistics_named(schema, &name.name).cloned()),
    }
}

fn undefined(name: &QualifiedName) -> Error {
    error!(UNDEFINED_OBJECT, "statistics object \"{name}\" does not exist")
}

pub(super) fn require(cx: &Context, name: &QualifiedName) -> Result<Arc<StatisticsHint>> {
    find(cx, name).ok_or_else(|| undefined(name))
}

/// If it is, it stays free until the transaction ends.
fn is_name_free(cx: &mut Context, schema: Oid, name: &str) -> Result<bool> {
    cx.lock_name(schema, name)?;
    Ok(cx.catalog().statistics_named(schema, name).is_none())
}

pub(super) fn create(cx: &mut Context, create: &ast::CreateStatistics) -> Result<()> {
    let edit = match lookup::open_for_change(cx, &create.table, LockMode::ShareUpdateExclusive)? {
        Relation::Table(table) => TableEdit::change(table),
        other => {
            return Err(error!(WRONG_OBJECT_TYPE, "cannot define statistics for relation \"{}\"", other.name())
                .detail(lookup::not_supported_for(&other)));
        }
    };
    let keys = create.keys.iter().map(|key| edit.bind(cx, key, Purpose::IndexKey)).collect::<Result<Vec<_>>>()?;
    let (columns, expressions): (Vec<_>, Vec<_>) = keys.iter().cloned().partition(|key| key.as_column().is_some());
    let mut columns: Vec<_> = columns.iter().filter_map(Expr::as_column).map(|id| id.0 as usize).collect();
    columns.sort_unstable();
    let kinds = kinds(&create.kinds, &keys)?;
    let table = &edit.table;
    let (schema, name) = match &create.name {
        Some(name) => {
            let schema = lookup::lock_schema(cx, name.schema.as_deref(), LockMode::AccessShare)?.oid;
            if !is_name_free(cx, schema, &name.name)? {
                let taken = error!(DUPLICATE_OBJECT, "statistics object \"{}\" already exists", name.name);
                return skip_or_fail(cx, create.if_not_exists, taken);
            }
            (schema, name.name.clone())
        }
        None => (table.schema, choose_name(cx, table, &keys)?),
    };
    let temporary = table.persistence == catalog::Persistence::Temporary;
    let (oid, owner, table) = (cx.new_oid()?, cx.user(), table.oid);
    cx.put(StatisticsHint { oid, name, schema, owner, table, temporary, columns, expressions, kinds, target: None })
}

fn choose_name(cx: &mut Context, table: &catalog::Table, keys: &[Expr]) -> Result<String> {
    let part = |key: &Expr| key.as_column().map_or("expr", |id| &table.columns[id.0 as usize].name);
    let parts: Vec<_> = keys.iter().map(part).collect();
    let mut candidates = naming::candidates(&table.name, &parts, "stat");
    loop {
        let name = candidates.next().unwrap_or_default();
        if is_name_free(cx, table.schema, &name)? {
            return Ok(name);
        }
    }
}

/// For `LIKE`. Gives the OID of the copy.
pub(super) fn copy(
    cx: &mut Context,
    hint: &StatisticsHint,
    map: &catalog::ColumnMap,
    to: &catalog::Table,
) -> Result<Oid> {
    let columns: Vec<_> = hint.columns.iter().map(|&position| map.position(position)).collect();
    let expressions: Vec<_> = hint.expressions.iter().map(|expr| map.translate(expr)).collect();
    let plain = columns.iter().map(|&position| Expr::column(expr::ColumnId(position as u32), to.columns[position].ty));
    let name = choose_name(cx, to, &plain.chain(expressions.clone()).collect::<Vec<_>>())?;
    let (oid, schema, owner, table, kinds) = (cx.new_oid()?, to.schema, to.owner, to.oid, hint.kinds.clone());
    let temporary = to.persistence == catalog::Persistence::Temporary;
    cx.put(StatisticsHint { oid, name, schema, owner, table, temporary, columns, expressions, kinds, target: None })?;
    Ok(oid)
}

fn kinds(named: &[String], keys: &[Expr]) -> Result<Vec<char>> {
    if keys.len() > MAX_KEYS {
        bail!(TOO_MANY_COLUMNS, "cannot have more than {MAX_KEYS} columns in statistics");
    }
    if let Some((_, key)) = keys.iter().enumerate().find(|(place, key)| keys[..*place].contains(key)) {
        let what = if key.as_column().is_some() { "column name" } else { "expression" };
        bail!(DUPLICATE_COLUMN, "duplicate {what} in statistics definition");
    }
    if let Some(name) = named.iter().find(|name| StatisticsHint::KINDS.iter().all(|(known, _)| known != name)) {
        bail!(SYNTAX_ERROR, "unrecognized statistics kind \"{name}\"");
    }
    let has_expressions = keys.iter().any(|key| key.as_column().is_none());
    match (keys.len(), has_expressions) {
        (1, false) => bail!(INVALID_OBJECT_DEFINITION, "extended statistics require at least 2 columns"),
        (1, true) if !named.is_empty() => bail!(
            FEATURE_NOT_SUPPORTED,
            "when building statistics on a single expression, statistics kinds may not be specified"
        ),
        _ => {}
    }
    let is_wanted = |name: &str| keys.len() > 1 && (named.is_empty() || named.iter().any(|each| each == name));
    let wanted = StatisticsHint::KINDS.iter().filter(|(name, _)| is_wanted(name)).map(|(_, letter)| *letter);
    Ok(wanted.chain(has_expressions.then_some('e')).collect())
}

pub(super) fn alter(cx: &mut Context, name: &QualifiedName, if_exists: bool, change: &StatisticsChange) -> Result<()> {
    if let Some(found) = find(cx, name) {
        cx.lock_object(found.oid, LockMode::AccessExclusive)?;
    }
    let Some(old) = find(cx, name) else { return skip_or_fail(cx, if_exists, undefined(name)) };
    let mut new = StatisticsHint::clone(&old);
    match change {
        StatisticsChange::Rename(name) => new.name.clone_from(name),
        StatisticsChange::SetOwner(role) => new.owner = lookup::role(cx, role)?,
        StatisticsChange::SetSchema(name) => {
            new.schema = lookup::lock_schema(cx, Some(name), LockMode::AccessShare)?.oid
        }
        StatisticsChange::SetTarget(target) => new.target = tuning::statistics_target(cx, *target)?,
    }
    if (new.schema, &new.name) != (old.schema, &old.name) && !is_name_free(cx, new.schema, &new.name)? {
        let schema = cx.catalog().schema(new.schema).map(|schema| schema.name.clone()).unwrap_or_default();
        bail!(DUPLICATE_OBJECT, "statistics object \"{}\" already exists in schema \"{schema}\"", new.name);
    }
    cx.put(new)
}
