//! `PARTITION BY`.

use catalog::{HashClass, PartitionKey, Strategy, Table};
use expr::Expr;
use parser::ast::{self, ExprKind, PartitionStrategy};
use planner::bind::{self, Purpose};
use types::{Category, Oid, Result, bail, error};

use crate::Context;
use crate::ddl::table_edit::TableEdit;
use crate::ddl::{column, index};

const MAX_PARTS: usize = 32;

pub(super) fn define(cx: &mut Context, edit: &TableEdit, written: &ast::PartitionBy) -> Result<PartitionKey> {
    let strategy = match written.strategy {
        PartitionStrategy::Range => Strategy::Range,
        PartitionStrategy::List => Strategy::List,
        PartitionStrategy::Hash => Strategy::Hash,
    };
    if written.parts.len() > MAX_PARTS {
        bail!(TOO_MANY_COLUMNS, "cannot partition using more than {MAX_PARTS} columns");
    }
    if strategy == Strategy::List && written.parts.len() > 1 {
        bail!(INVALID_OBJECT_DEFINITION, "cannot use \"list\" partition strategy with more than one column");
    }
    let parts = (1..).zip(&written.parts).map(|(number, element)| part(cx, edit, strategy, number, element));
    let (parts, classes, named) = parts.collect::<Result<_>>()?;
    Ok(PartitionKey { strategy, parts, classes, named })
}

fn part(
    cx: &mut Context,
    edit: &TableEdit,
    strategy: Strategy,
    number: usize,
    element: &ast::IndexElement,
) -> Result<(Expr, Option<HashClass>, [Oid; 2])> {
    let at = element.value.at;
    if let ExprKind::Column(names) = &element.value.kind
        && let [name] = &names[..]
        && edit.table.column_position(name).is_none()
    {
        return Err(match column::is_system_column(name) {
            true => error!(INVALID_OBJECT_DEFINITION, "cannot use system column \"{name}\" in partition key"),
            false => error!(UNDEFINED_COLUMN, "column \"{name}\" named in partition key does not exist"),
        }
        .at(at));
    }
    let part = edit.bind(cx, &element.value, Purpose::PartitionKey)?;
    let ty = part.ty;
    if matches!(ty.element().unwrap_or(ty).info().category, Category::Pseudo | Category::Unknown) {
        bail!(INVALID_TABLE_DEFINITION, "partition key column {number} has pseudo-type {ty}");
    }
    if part.columns().next().is_none() {
        bail!(INVALID_OBJECT_DEFINITION, "cannot use constant expression as partition key");
    }
    let (collated, named_collation) = column::collate(cx, element.collation.as_ref(), ty)?;
    let (collation, mut named_class) = (collated.collation(), Oid::INVALID);
    let part = if element.collation.is_some() { bind::in_collation(part, collation) } else { part };
    let method = if strategy == Strategy::Hash { "hash" } else { "btree" };
    if let Some(class) = element
        .operator_class
        .as_ref()
        .filter(|_| strategy == Strategy::Hash)
        .and_then(|name| crate::ddl::hash_class::find(cx, name))
    {
        if !class.ty.is(ty) {
            bail!(DATATYPE_MISMATCH, "operator class \"{}\" does not accept data type {}", class.name, ty.plain());
        }
        cx.lock_object(class.oid, storage::LockMode::AccessShare)?;
        return Ok((part, Some(HashClass::clone(&class)), [named_class, named_collation]));
    }
    match &element.operator_class {
        Some(class) if strategy == Strategy::Hash && !class.name.ends_with("_ops") => {
            bail!(UNDEFINED_OBJECT, "operator class \"{class}\" does not exist for access method \"hash\"")
        }
        // A type's built-in classes all order and hash alike.
        Some(class) => named_class = index::operator_class(class, ty)?,
        None if bind::check_sortable(ty) => {}
        None => {
            return Err(error!(UNDEFINED_OBJECT, "data type {ty} has no default operator class for access method \"{method}\"")
                .hint(format!("You must specify a {method} operator class or define a default {method} operator class for the data type.")));
        }
    }
    Ok((part, None, [named_class, named_collation]))
}

/// `verb` is "drop" or "alter".
pub(super) fn check_not_in_key(table: &Table, position: usize, verb: &str) -> Result<()> {
    let mut used = table.partition_key.iter().flat_map(|key| &key.parts).flat_map(Expr::columns);
    if used.any(|id| id.0 as usize == position) {
        bail!(
            INVALID_TABLE_DEFINITION,
            "cannot {verb} column \"{}\" because it is part of the partition key of relation \"{}\"",
            table.columns[position].name,
            table.name
        );
    }
    Ok(())
}
