//! Keeps types and the things that use them in agreement, whichever statement changes either.

use std::collections::BTreeSet;
use std::sync::Arc;

use catalog::{Address, Column, Database, DependencyKind, Object, Relation, Table, TableKind};
use expr::{ColumnId, Expr, Op, Syntax};
use storage::LockMode;
use types::{Error, Oid, Result, Type, bail, error};

use crate::Context;
use crate::ddl::lookup;
use crate::ddl::table_edit::TableEdit;

/// Adds or replaces an object.
pub(crate) fn put_checked(cx: &mut Context, object: Object) -> Result<()> {
    lock_types(cx, &object)?;
    let database = cx.catalog();
    let Some(new) = object.as_relation().filter(|relation| relation.row_type().is_some()) else {
        return cx.change(object.key(cx.database()), Some(object));
    };
    check_row_type(&database, &new)?;
    let mut dropped = Vec::new();
    if let Some(old) = database.relation(new.oid()) {
        check_stored_rows(cx, &old, &new)?;
        let is_gone = |position: &usize| new.columns().get(*position).is_some_and(|it| it.dropped);
        dropped.extend((0..old.columns().len()).filter(|position| !old.columns()[*position].dropped).filter(is_gone));
    }
    cx.change(object.key(cx.database()), Some(object))?;
    dropped.into_iter().try_for_each(|position| erase_attribute(cx, &new, position))
}

/// Keeps them from being dropped or constrained before other transactions can see the new use.
fn lock_types(cx: &mut Context, object: &Object) -> Result<()> {
    let database = cx.catalog();
    let known = database.object(object.oid()).map(Object::dependencies).unwrap_or_default();
    for dependency in object.dependencies() {
        let oid = dependency.on.object();
        let is_new = oid != object.oid()
            && dependency.kind == DependencyKind::Normal
            && known.binary_search(&dependency).is_err();
        let Some(used) = database.object(oid).filter(|_| is_new).and_then(|it| it.types().next()) else { continue };
        cx.lock_relation(oid, LockMode::AccessShare)?;
        let current = cx.catalog();
        let is_temporary = current.schema(used.schema).is_some_and(|schema| schema.temporary);
        if current.object(oid).is_none() {
            bail!(UNDEFINED_OBJECT, "type \"{}\" does not exist", used.name);
        }
        // A crash ends temporary objects without a word to those that depend on them.
        if is_temporary && object.is_durable() && object.types().next().is_some() {
            return Err(Error::unsupported("a permanent relation or type that uses a temporary one"));
        }
    }
    Ok(())
}

fn check_row_type(database: &Database, relation: &Relation) -> Result<()> {
    let (own, name) = (Type::row_of(relation.oid()), relation.name());
    if database.type_named(relation.schema(), name).is_some_and(|other| other != own) {
        return Err(error!(DUPLICATE_OBJECT, "type \"{name}\" already exists").hint(
            "A relation has an associated type of the same name, so you must use a name that doesn't conflict with any \
             existing type.",
        ));
    }
    let holds_own = |column: &Column| !column.ty.is_built_in() && database.type_contains(column.ty, |ty| ty == own);
    if relation.columns().iter().any(|column| !column.dropped && holds_own(column)) {
        bail!(INVALID_TABLE_DEFINITION, "composite type {own} cannot be made a member of itself");
    }
    Ok(())
}

/// Refuses the changes that would leave stored values of the row type out of step with it.
fn check_stored_rows(cx: &mut Context, old: &Relation, new: &Relation) -> Result<()> {
    let changes_values = |(position, column): (usize, &Column)| match old.columns().get(position) {
        Some(before) => before.ty != column.ty || before.missing.is_null() && !column.missing.is_null(),
        None => !column.missing.is_null() || column.default.is_some() || column.identity.is_some(),
    };
    if !new.columns().iter().enumerate().any(changes_values) {
        return Ok(());
    }
    let users = stored_columns(cx, Type::row_of(old.oid()), LockMode::AccessShare)?;
    if let Some((table, position)) = users.first() {
        return Err(row_type_in_use(old, table, *position));
    }
    let (database, ty) = (cx.catalog(), Type::row_of(old.oid()));
    for user in database.dependents(Address::Object(old.oid())) {
        let Some(index) = database.index(user.dependent.object()) else { continue };
        if let Some(place) = index.keys.iter().position(|key| database.type_contains(key.expr.ty, |it| it == ty)) {
            let name = crate::ddl::index_column_names(&*lookup::table(cx, index.table)?, index).swap_remove(place);
            let keys = Table { name: index.name.clone(), columns: vec![Column::new(name, ty)], ..Table::default() };
            return Err(row_type_in_use(old, &keys, 0));
        }
    }
    Ok(())
}

fn row_type_in_use(relation: &Relation, table: &Table, position: usize) -> Error {
    match relation {
        Relation::Table(it) if it.kind == TableKind::Composite => {
            in_use(&format!("type \"{}\"", it.name), table, position, "it")
        }
        _ => in_use(&format!("table \"{}\"", relation.name()), table, position, "its row type"),
    }
}

pub(super) fn in_use(what: &str, table: &Table, position: usize, used: &str) -> Error {
    let (table, column) = (&table.name, &table.columns[position].name);
    error!(FEATURE_NOT_SUPPORTED, "cannot alter {what} because column \"{table}.{column}\" uses {used}")
}

/// The columns of tables that hold values of the type, at any depth. Their tables are locked.
pub(super) fn stored_columns(cx: &mut Context, ty: Type, mode: LockMode) -> Result<Vec<(Arc<Table>, usize)>> {
    let (mut pending, mut seen) = (Vec::from_iter(ty.definer()), BTreeSet::<Oid>::new());
    let mut found = Vec::new();
    while let Some(used) = pending.pop() {
        for dependency in cx.catalog().dependents(Address::Object(used)) {
            let (user, database) = (dependency.dependent.object(), cx.catalog());
            let holds_values =
                matches!(dependency.dependent, Address::Column { .. }) || database.user_type(user).is_some();
            if user == used || !holds_values || !seen.insert(user) {
                continue;
            }
            pending.push(user);
            cx.lock_relation(user, mode)?;
            let database = cx.catalog();
            let Some(table) = database.table(user).filter(|table| table.kind == TableKind::Heap) else { continue };
            let columns = table.live_columns().filter(|(_, column)| database.type_contains(column.ty, |it| it == ty));
            found.extend(columns.map(|(position, _)| (table.clone(), position)));
        }
    }
    Ok(found)
}

/// Rows compare without the catalog, so stored ones must lose the field too.
fn erase_attribute(cx: &mut Context, relation: &Relation, attribute: usize) -> Result<()> {
    let ty = Type::row_of(relation.oid());
    let erased = |value: Expr| {
        let call = Op::Call(functions::registry().hidden("erase_attribute"), Syntax::HiddenCast);
        let (returns, position) = (value.ty, Expr::constant(attribute as i32, Type::INT4));
        Expr::new(call, vec![value, Expr::constant(ty.oid(), Type::OID), position], returns)
    };
    for (table, position) in stored_columns(cx, ty, LockMode::AccessExclusive)? {
        let (database, column) = (cx.catalog(), &table.columns[position]);
        let is_range_of_rows =
            |it: Type| it.subtype().is_some_and(|bound| database.type_contains(bound, |it| it == ty));
        if database.type_contains(column.ty, is_range_of_rows) {
            return Err(row_type_in_use(relation, &table, position));
        }
        cx.require_unused(table.oid, "ALTER TABLE")?;
        let mut edit = TableEdit::change(lookup::table(cx, table.oid)?);
        edit.table.columns[position].default = column.default.clone().map(erased);
        edit.new_values.insert(position, erased(Expr::column(ColumnId(position as u32), column.ty)));
        edit.finish(cx)?;
    }
    Ok(())
}
