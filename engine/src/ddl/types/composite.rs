//! Stand-alone composite types, which are tables without rows.

use catalog::{Address, Column, Relation, Table, TableKind};
use parser::ast::{AlterAction, ColumnChange, ColumnDefinition};
use types::{Error, Oid, Result, bail, error};

use crate::Context;
use crate::ddl::lookup::{self, Place};
use crate::ddl::{column, dependents, drop, rename, skip_or_fail};

fn append(cx: &mut Context, table: &mut Table, attribute: &ColumnDefinition) -> Result<()> {
    let ty = super::resolve(cx, &attribute.type_name)?;
    let (ty, collation) = column::collate(cx, attribute.collation.as_ref(), ty)?;
    let column = Column { collation, ..Column::new(&attribute.name.name, ty) };
    column::check_addition(&table.columns, &column)?;
    table.columns.push(column);
    Ok(())
}

pub(super) fn create(
    cx: &mut Context,
    oid: Oid,
    place: Place,
    name: &str,
    attributes: &[ColumnDefinition],
) -> Result<()> {
    lookup::claim_name(cx, place.schema, name, false)?;
    let (Place { schema, persistence }, kind) = (place, TableKind::Composite);
    let mut table = Table { oid, name: name.into(), schema, owner: cx.user(), kind, persistence, ..Table::default() };
    attributes.iter().try_for_each(|attribute| append(cx, &mut table, attribute))?;
    cx.put(table)
}

pub(super) fn alter(cx: &mut Context, oid: Oid, actions: &[(AlterAction, bool)]) -> Result<()> {
    let mut actions: Vec<_> = actions.iter().collect();
    actions.sort_by_key(|(action, _)| !matches!(action, AlterAction::DropColumn { .. }));
    actions.into_iter().try_for_each(|(action, cascade)| {
        crate::ddl::typed_table::follow(cx, oid, action, *cascade)?;
        apply(cx, oid, action)
    })
}

fn apply(cx: &mut Context, relation: Oid, action: &AlterAction) -> Result<()> {
    let old = lookup::table(cx, relation)?;
    let mut table = Table::clone(&old);
    match action {
        AlterAction::RenameColumn { name, new_name } => {
            return rename::rename_column(cx, &Relation::Table(old), name, new_name);
        }
        AlterAction::DropColumn { name, if_exists, cascade } => {
            return match lookup::column_position(&table, name) {
                Ok(position) => drop::drop_all(cx, &[Address::Column { relation, position }], *cascade),
                Err(error) => skip_or_fail(cx, *if_exists, error),
            };
        }
        AlterAction::AddColumn { column, .. } if table.column_position(&column.name.name).is_some() => {
            bail!(DUPLICATE_COLUMN, "column \"{}\" of relation \"{}\" already exists", column.name.name, table.name)
        }
        AlterAction::AddColumn { column, .. } => append(cx, &mut table, column)?,
        AlterAction::AlterColumn { name, change: ColumnChange::SetType { type_name, collation, .. } } => {
            let (position, ty) = (lookup::column_position(&table, name)?, super::resolve(cx, type_name)?);
            column::check_type(name, ty)?;
            let database = cx.catalog();
            let users = database.dependents(Address::Column { relation, position });
            if let Some(user) = users.iter().find(|user| database.comment(user.dependent.object()).is_none()) {
                let user = dependents::describe(&database, &cx.search_path(), user.dependent);
                return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter type of an attribute used by {user}"));
            }
            let column = &mut table.columns[position];
            (column.ty, column.collation) = column::collate(cx, collation.as_ref(), ty)?;
        }
        _ => return Err(Error::internal("an attribute has no such change")),
    }
    cx.put(table)
}
