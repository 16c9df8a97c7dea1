//! Tables whose columns are a composite type's attributes, and follow them.

use std::sync::Arc;

use catalog::{Address, Column, Table, TableKind};
use parser::ast::{self, AlterAction, ColumnChange, QualifiedName};
use planner::bind;
use storage::LockMode;
use types::{Oid, Result, bail, error};

use super::table_edit::TableEdit;
use super::{alter_relation, column, lookup};
use crate::Context;

/// Locked, so that it keeps its attributes until the table is known to depend on it.
fn composite(cx: &mut Context, name: &QualifiedName) -> Result<Arc<Table>> {
    let written = ast::TypeName { name: name.clone(), modifiers: Vec::new(), is_array: false };
    let ty = cx.with_host(|host| bind::resolve_type(host, &written))?;
    let Some(oid) = ty.relation().filter(|_| ty.domain().is_none()) else {
        bail!(WRONG_OBJECT_TYPE, "type {ty} is not a composite type");
    };
    cx.lock_relation(oid, LockMode::AccessShare)?;
    cx.catalog().table(oid).filter(|table| table.kind == TableKind::Composite).cloned().ok_or_else(|| {
        error!(WRONG_OBJECT_TYPE, "type {ty} is the row type of another table")
            .detail("A typed table must use a stand-alone composite type created with CREATE TYPE.")
    })
}

/// Gives a new table its columns.
pub(super) fn begin(
    cx: &mut Context,
    edit: &mut TableEdit,
    name: &QualifiedName,
    elements: &[ast::TableElement],
) -> Result<()> {
    let composite = composite(cx, name)?;
    for element in elements {
        let ast::TableElement::ColumnOptions { constraints, .. } = element else { continue };
        for constraint in constraints {
            let what = match constraint.kind {
                ast::ConstraintKind::Identity { .. } => "identity",
                ast::ConstraintKind::Generated { .. } => "generated",
                _ => continue,
            };
            bail!(FEATURE_NOT_SUPPORTED, "{what} columns are not supported on typed tables");
        }
    }
    edit.table.of_type = Some(composite.oid);
    composite.live_columns().try_for_each(|(_, attribute)| {
        column::append(edit, Column { collation: attribute.collation, ..Column::new(&attribute.name, attribute.ty) })
            .map(drop)
    })
}

/// `OF type`, or `NOT OF`.
pub(super) fn set_type(cx: &mut Context, table: &mut Table, name: Option<&QualifiedName>) -> Result<()> {
    let Some(name) = name else {
        return table
            .of_type
            .take()
            .map(drop)
            .ok_or_else(|| error!(WRONG_OBJECT_TYPE, "\"{}\" is not a typed table", table.name));
    };
    let composite = composite(cx, name)?;
    if !table.parents.is_empty() {
        bail!(WRONG_OBJECT_TYPE, "typed tables cannot inherit");
    }
    let mut columns = table.columns.iter().filter(|column| !column.dropped);
    for (_, Column { name, ty, collation, .. }) in composite.live_columns() {
        match columns.next() {
            None => bail!(DATATYPE_MISMATCH, "table is missing column \"{name}\""),
            Some(column) if column.name != *name => {
                bail!(DATATYPE_MISMATCH, "table has column \"{}\" where type requires \"{name}\"", column.name)
            }
            Some(column) if (column.ty, column.collation) != (*ty, *collation) => {
                bail!(DATATYPE_MISMATCH, "table \"{}\" has different type for column \"{name}\"", table.name)
            }
            Some(_) => {}
        }
    }
    if let Some(extra) = columns.next() {
        bail!(DATATYPE_MISMATCH, "table has extra column \"{}\"", extra.name);
    }
    table.of_type = Some(composite.oid);
    Ok(())
}

/// Refuses what only `ALTER TYPE` may do to a typed table.
pub(super) fn check_action(action: &AlterAction) -> Result<()> {
    let problem = match action {
        AlterAction::AddColumn { .. } => "add column to",
        AlterAction::DropColumn { .. } => "drop column from",
        AlterAction::RenameColumn { .. } => "rename column of",
        AlterAction::AlterColumn { change: ColumnChange::SetType { .. }, .. } => "alter column type of",
        AlterAction::Lineage(ast::LineageChange::Inherit(_)) => "change inheritance of",
        _ => return Ok(()),
    };
    bail!(WRONG_OBJECT_TYPE, "cannot {problem} typed table")
}

/// Makes a change of a composite's attribute in its typed tables too.
pub(super) fn follow(cx: &mut Context, composite: Oid, action: &AlterAction, cascade: bool) -> Result<()> {
    let database = cx.catalog();
    let mut users: Vec<_> =
        database.dependents(Address::Object(composite)).iter().map(|each| each.dependent.object()).collect();
    users.dedup();
    for table in
        users.into_iter().filter_map(|oid| database.table(oid)).filter(|table| table.of_type == Some(composite))
    {
        if !cascade {
            let name = &lookup::table(cx, composite)?.name;
            return Err(error!(
                DEPENDENT_OBJECTS_STILL_EXIST,
                "cannot alter type \"{name}\" because it is the type of a typed table"
            )
            .hint("Use ALTER ... CASCADE to alter the typed tables too."));
        }
        cx.lock_relation(table.oid, LockMode::AccessExclusive)?;
        if let Some(table) = cx.catalog().relation(table.oid) {
            alter_relation::apply(cx, table, std::slice::from_ref(action), false, LockMode::AccessExclusive)?;
        }
    }
    Ok(())
}
