//! Giving relations and their parts new names, schemas and owners.

use catalog::{Index, Object, Relation, Sequence, Table, View, oids};
use storage::LockMode;
use types::{Oid, Result, bail, error};

use super::{column, constraint, lookup, sequence, truncate};
use crate::Context;

/// A copy of the relation with the given fields changed.
macro_rules! changed {
    ($relation:expr, $($field:ident: $value:expr),*) => {
        match $relation {
            Relation::Table(old) => Object::from(Table { $($field: $value,)* ..Table::clone(old) }),
            Relation::Index(old) => Object::from(Index { $($field: $value,)* ..Index::clone(old) }),
            Relation::View(old) => Object::from(View { $($field: $value,)* ..View::clone(old) }),
            Relation::Sequence(old) => Object::from(Sequence { $($field: $value,)* ..Sequence::clone(old) }),
        }
    };
}

/// An index and the constraint that it enforces always have one name.
pub(super) fn rename_relation(cx: &mut Context, relation: &Relation, name: &str) -> Result<()> {
    lookup::claim_name(cx, relation.schema(), name, false)?;
    cx.put(changed!(relation, name: name.into()))?;
    let Relation::Index(index) = relation else { return Ok(()) };
    let table = lookup::table(cx, index.table)?;
    match table.constraints.iter().position(|constraint| constraint.index() == Some(index.oid)) {
        Some(place) => set_constraint_name(cx, &table, place, name),
        None => Ok(()),
    }
}

fn set_constraint_name(cx: &mut Context, table: &Table, place: usize, name: &str) -> Result<()> {
    constraint::check_name_is_free(table, name)?;
    let mut table = table.clone();
    table.constraints[place].name = name.into();
    cx.put(table)
}

pub(super) fn rename_constraint(cx: &mut Context, table: &Table, name: &str, new_name: &str) -> Result<()> {
    let Some(place) = table.constraints.iter().position(|constraint| constraint.name == name) else {
        bail!(UNDEFINED_OBJECT, "constraint \"{name}\" for table \"{}\" does not exist", table.name);
    };
    match table.constraints[place].index().and_then(|index| table.index(index)) {
        Some(index) => rename_relation(cx, &Relation::Index(index.clone()), new_name),
        None => set_constraint_name(cx, table, place, new_name),
    }
}

pub(super) fn rename_column(cx: &mut Context, relation: &Relation, name: &str, new_name: &str) -> Result<()> {
    let mut columns = relation.columns().to_vec();
    let position_of = |name| columns.iter().position(|column| !column.dropped && column.name == name);
    let has_system_columns = matches!(relation, Relation::Table(_));
    if matches!(relation, Relation::Index(_) | Relation::Sequence(_)) {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot rename columns of relation \"{}\"", relation.name())
            .detail(lookup::not_supported_for(relation)));
    }
    if has_system_columns && column::is_system_column(name) {
        bail!(FEATURE_NOT_SUPPORTED, "cannot rename system column \"{name}\"");
    }
    let Some(position) = position_of(name) else { bail!(UNDEFINED_COLUMN, "column \"{name}\" does not exist") };
    if position_of(new_name).is_some() {
        bail!(DUPLICATE_COLUMN, "column \"{new_name}\" of relation \"{}\" already exists", relation.name());
    }
    columns[position].name = new_name.into();
    match relation {
        Relation::View(view) => cx.put(View { columns, ..View::clone(view) }),
        _ => {
            column::check_name(new_name)?;
            cx.put(Table { columns, ..Table::clone(&*lookup::table(cx, relation.oid())?) })
        }
    }
}

/// The relation, with the indexes and sequences that follow it about. All are locked.
fn with_followers(cx: &mut Context, relation: &Relation) -> Result<Vec<Relation>> {
    let mut all = vec![relation.clone()];
    if let Relation::Table(table) = relation {
        all.extend(table.all_indexes().cloned().map(Relation::Index));
        for sequence in truncate::owned_sequences(cx, table.oid) {
            cx.lock_relation(sequence, LockMode::AccessExclusive)?;
            all.extend(cx.catalog().relation(sequence));
        }
    }
    Ok(all)
}

pub(super) fn set_schema(cx: &mut Context, relation: &Relation, name: &str) -> Result<()> {
    match relation {
        Relation::Index(index) => {
            return Err(error!(WRONG_OBJECT_TYPE, "cannot change schema of index \"{}\"", index.name)
                .hint("Change the schema of the table instead."));
        }
        Relation::Sequence(owned) if owned.owned_by.is_some() => {
            return Err(sequence::linked_error(cx, owned, "cannot move an owned sequence into another schema"));
        }
        _ => {}
    }
    let schema = lookup::lock_schema(cx, Some(name), LockMode::AccessShare)?;
    if schema.temporary || relation.is_temporary() {
        bail!(FEATURE_NOT_SUPPORTED, "cannot move objects into or out of temporary schemas");
    }
    if matches!(schema.oid, oids::PG_CATALOG | oids::INFORMATION_SCHEMA) {
        bail!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{name}\" is a system schema");
    }
    if schema.oid == relation.schema() {
        return Ok(());
    }
    for each in with_followers(cx, relation)? {
        if !lookup::is_name_free(cx, schema.oid, each.name())? {
            bail!(DUPLICATE_TABLE, "relation \"{}\" already exists in schema \"{name}\"", each.name());
        }
        cx.put(changed!(&each, schema: schema.oid))?;
    }
    Ok(())
}

pub(super) fn set_owner(cx: &mut Context, relation: &Relation, owner: Oid) -> Result<()> {
    for each in with_followers(cx, relation)? {
        match each {
            Relation::Table(table) => cx.put(Table { owner, ..Table::clone(&table) })?,
            Relation::View(view) => cx.put(View { owner, ..View::clone(&view) })?,
            Relation::Sequence(sequence) => cx.put(Sequence { owner, ..Sequence::clone(&sequence) })?,
            Relation::Index(_) => {}
        }
    }
    Ok(())
}
