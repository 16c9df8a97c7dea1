//! Properties that tell PostgreSQL how to store, sample and replicate a table. They cannot change a result here, and
//! are checked and kept so that a dump has them.

use catalog::{Column, Index, ReplicaIdentity, Table};
use parser::ast::{self, ColumnTuning};
use types::{Result, SqlState, bail, error};

use super::options;
use crate::Context;
use crate::transaction::warning;

const LARGEST_TARGET: i64 = 10000;

pub(super) fn statistics_target(cx: &mut Context, target: i64) -> Result<Option<i16>> {
    if target < -1 {
        bail!(INVALID_PARAMETER_VALUE, "statistics target {target} is too low");
    }
    if target > LARGEST_TARGET {
        cx.notice(warning(
            SqlState::INVALID_PARAMETER_VALUE,
            format!("lowering statistics target to {LARGEST_TARGET}"),
        ));
    }
    Ok((target >= 0).then_some(target.min(LARGEST_TARGET) as i16))
}

pub(super) fn tune_column(cx: &mut Context, column: &mut Column, change: &ColumnTuning) -> Result<()> {
    let (ty, tuning) = (column.ty, &mut column.tuning);
    let is_fixed_size = ty.info().length != -1;
    match change {
        ColumnTuning::Storage(None) => tuning.storage = None,
        ColumnTuning::Storage(Some(name)) => {
            let letter = match name.to_ascii_lowercase().as_str() {
                "plain" => 'p',
                "external" => 'e',
                "extended" => 'x',
                "main" => 'm',
                _ => bail!(INVALID_PARAMETER_VALUE, "invalid storage type \"{name}\""),
            };
            if is_fixed_size && letter != 'p' {
                bail!(FEATURE_NOT_SUPPORTED, "column data type {ty} can only have storage PLAIN");
            }
            tuning.storage = Some(letter);
        }
        ColumnTuning::Compression(None) => tuning.compression = None,
        ColumnTuning::Compression(Some(_)) if is_fixed_size => {
            bail!(FEATURE_NOT_SUPPORTED, "column data type {ty} does not support compression")
        }
        ColumnTuning::Compression(Some(name)) if name == "pglz" || name == "lz4" => {
            tuning.compression = name.chars().next()
        }
        ColumnTuning::Compression(Some(name)) => {
            bail!(INVALID_PARAMETER_VALUE, "invalid compression method \"{name}\"")
        }
        ColumnTuning::Statistics(target) => tuning.statistics = statistics_target(cx, *target)?,
        ColumnTuning::SetOptions(given) => options::set_for_column(&mut tuning.options, given)?,
        ColumnTuning::ResetOptions(given) => options::reset(&mut tuning.options, given)?,
    }
    Ok(())
}

pub(super) fn set_key_statistics(cx: &mut Context, index: &Index, place: usize, target: i64) -> Result<()> {
    let table = super::lookup::table(cx, index.table)?;
    let (names, name) = (super::index::column_names(&table, index), &index.name);
    let Some(column) = names.get(place) else {
        bail!(UNDEFINED_COLUMN, "column number {} of relation \"{name}\" does not exist", place + 1);
    };
    let mut index = index.clone();
    match index.keys.get_mut(place) {
        None => {
            bail!(FEATURE_NOT_SUPPORTED, "cannot alter statistics on included column \"{column}\" of index \"{name}\"")
        }
        Some(key) if key.column().is_some() => {
            return Err(error!(
                FEATURE_NOT_SUPPORTED,
                "cannot alter statistics on non-expression column \"{column}\" of index \"{name}\""
            )
            .hint("Alter statistics on table column instead."));
        }
        Some(key) => key.statistics = statistics_target(cx, target)?,
    }
    cx.put(index)
}

/// One of the table's own indexes.
pub(super) fn index_named(cx: &Context, table: &Table, name: &str) -> Result<std::sync::Arc<Index>> {
    match cx.catalog().relation_named(table.schema, name) {
        Some(catalog::Relation::Index(index)) if index.table == table.oid => Ok(index),
        Some(_) => bail!(WRONG_OBJECT_TYPE, "\"{name}\" is not an index for table \"{}\"", table.name),
        None => bail!(UNDEFINED_OBJECT, "index \"{name}\" for table \"{}\" does not exist", table.name),
    }
}

pub(super) fn replica_identity(cx: &Context, table: &Table, written: &ast::ReplicaIdentity) -> Result<ReplicaIdentity> {
    let name = match written {
        ast::ReplicaIdentity::Default => return Ok(ReplicaIdentity::Default),
        ast::ReplicaIdentity::Nothing => return Ok(ReplicaIdentity::Nothing),
        ast::ReplicaIdentity::Full => return Ok(ReplicaIdentity::Full),
        ast::ReplicaIdentity::Index(name) => name,
    };
    let index = index_named(cx, table, name)?;
    if !index.unique {
        bail!(WRONG_OBJECT_TYPE, "cannot use non-unique index \"{name}\" as replica identity");
    }
    if index.deferrable {
        bail!(FEATURE_NOT_SUPPORTED, "cannot use non-immediate index \"{name}\" as replica identity");
    }
    if index.keys.iter().any(|key| key.column().is_none()) {
        bail!(FEATURE_NOT_SUPPORTED, "cannot use expression index \"{name}\" as replica identity");
    }
    if index.predicate.is_some() {
        bail!(FEATURE_NOT_SUPPORTED, "cannot use partial index \"{name}\" as replica identity");
    }
    let mut columns = index.keys.iter().filter_map(|key| key.column()).map(|position| &table.columns[position]);
    if let Some(column) = columns.find(|column| !column.not_null) {
        bail!(
            WRONG_OBJECT_TYPE,
            "index \"{name}\" cannot be used as replica identity because column \"{}\" is nullable",
            column.name
        );
    }
    Ok(ReplicaIdentity::Index(index.oid))
}
