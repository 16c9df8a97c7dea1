//! `ALTER TABLE`, and its forms for indexes, views and sequences.

use catalog::{Address, ConstraintKind, Index, Relation, View};
use parser::ast::{self, AlterAction, ColumnChange, ObjectKind};
use storage::LockMode;
use types::{Error, Result, bail, error};

use super::rewrite::Requirement;
use super::table_edit::TableEdit;
use super::{alter_column, constraint, lookup, options, rename, skip_or_fail};
use crate::Context;

pub(super) fn alter(cx: &mut Context, alter: &ast::AlterRelation) -> Result<()> {
    let lets_writers_in = alter.actions.iter().all(|action| {
        matches!(action, AlterAction::SetOptions(_) | AlterAction::ResetOptions(_) | AlterAction::ValidateConstraint(_))
    });
    let mode = if lets_writers_in { LockMode::ShareUpdateExclusive } else { LockMode::AccessExclusive };
    let Some(relation) = lookup::open_if_exists(cx, &alter.name, alter.if_exists, mode)? else { return Ok(()) };
    if alter.kind != ObjectKind::Table && alter.kind != lookup::kind_of(&relation) {
        return Err(lookup::wrong_kind(&relation, alter.kind));
    }
    match (&alter.actions[..], &relation) {
        ([AlterAction::Rename(name)], _) => rename::rename_relation(cx, &relation, name),
        ([AlterAction::SetSchema(name)], _) => rename::set_schema(cx, &relation, name),
        ([AlterAction::RenameColumn { name, new_name }], _) => rename::rename_column(cx, &relation, name, new_name),
        ([AlterAction::RenameConstraint { name, new_name }], Relation::Table(table)) => {
            rename::rename_constraint(cx, table, name, new_name)
        }
        (actions, Relation::Table(table)) => {
            cx.require_unused(table.oid, "ALTER TABLE")?;
            let mut edit = TableEdit::change(table.clone());
            let mut actions: Vec<_> = actions.iter().collect();
            actions.sort_by_key(|action| pass(action));
            actions.iter().try_for_each(|action| alter_table(cx, &mut edit, action))?;
            let table = Relation::Table(edit.finish(cx)?);
            match actions.last() {
                Some(AlterAction::SetOwner(role)) => rename::set_owner(cx, &table, lookup::role(cx, role)?),
                _ => Ok(()),
            }
        }
        (actions, _) => actions.iter().try_for_each(|action| {
            let current = cx.catalog().relation(relation.oid()).unwrap_or_else(|| relation.clone());
            alter_other(cx, &current, action)
        }),
    }
}

/// A statement's actions run in this order, so that it can drop what it adds again, or constrain a column that it adds.
fn pass(action: &AlterAction) -> u8 {
    use ColumnChange::{DropDefault, DropIdentity, DropNotNull, SetType};
    match action {
        AlterAction::DropColumn { .. } | AlterAction::DropConstraint { .. } => 0,
        AlterAction::AlterColumn { change: DropDefault | DropNotNull | DropIdentity { .. }, .. } => 0,
        AlterAction::AlterColumn { change: SetType { .. }, .. } => 1,
        AlterAction::AddColumn { .. } => 2,
        AlterAction::AddConstraint(_) | AlterAction::AlterColumn { change: ColumnChange::SetNotNull, .. } => 3,
        AlterAction::SetOwner(_) => 5,
        _ => 4,
    }
}

fn alter_table(cx: &mut Context, edit: &mut TableEdit, action: &AlterAction) -> Result<()> {
    match action {
        AlterAction::AddColumn { column, if_not_exists } => alter_column::add(cx, edit, column, *if_not_exists),
        AlterAction::DropColumn { name, if_exists, cascade } => {
            alter_column::drop(cx, edit, name, *if_exists, *cascade)
        }
        AlterAction::AlterColumn { name, change } => alter_column::change(cx, edit, name, change),
        AlterAction::AddConstraint(constraint) => constraint::add_all(cx, edit, &[constraint]),
        AlterAction::DropConstraint { name, if_exists, cascade } => {
            drop_constraint(cx, edit, name, *if_exists, *cascade)
        }
        AlterAction::ValidateConstraint(name) => validate_constraint(edit, name),
        AlterAction::SetOptions(given) => options::set(&mut edit.table.options, ObjectKind::Table, given),
        AlterAction::ResetOptions(given) => options::reset(&mut edit.table.options, given),
        AlterAction::SetOwner(role) => lookup::role(cx, role).map(drop),
        AlterAction::Lineage(_) => Err(Error::unsupported("partitioning or inheritance")),
        AlterAction::SetSchema(_)
        | AlterAction::Rename(_)
        | AlterAction::RenameColumn { .. }
        | AlterAction::RenameConstraint { .. } => Err(Error::internal("a renaming must be a statement's only action")),
    }
}

fn undefined_constraint(edit: &TableEdit, name: &str) -> Error {
    error!(UNDEFINED_OBJECT, "constraint \"{name}\" of relation \"{}\" does not exist", edit.table.name)
}

fn drop_constraint(cx: &mut Context, edit: &mut TableEdit, name: &str, if_exists: bool, cascade: bool) -> Result<()> {
    let Some(constraint) = edit.table.constraint(name) else {
        return skip_or_fail(cx, if_exists, undefined_constraint(edit, name));
    };
    if let ConstraintKind::NotNull { column } = constraint.kind {
        return alter_column::drop_not_null(edit, column);
    }
    let address = Address::Constraint { table: edit.table.oid, oid: constraint.oid };
    edit.drop(cx, address, cascade)
}

fn validate_constraint(edit: &mut TableEdit, name: &str) -> Result<()> {
    let Some(constraint) = edit.table.constraints.iter_mut().find(|constraint| constraint.name == name) else {
        return Err(undefined_constraint(edit, name));
    };
    match &constraint.kind {
        ConstraintKind::Check(condition) if !constraint.validated => {
            edit.requirements.push(Requirement::Check { name: name.into(), condition: condition.clone() });
            constraint.validated = true;
        }
        ConstraintKind::Check(_) | ConstraintKind::NotNull { .. } => {}
        _ => bail!(WRONG_OBJECT_TYPE, "cannot validate constraint \"{name}\" of relation \"{}\"", edit.table.name),
    }
    Ok(())
}

fn alter_other(cx: &mut Context, relation: &Relation, action: &AlterAction) -> Result<()> {
    let changed = |old: &catalog::Options| {
        let mut new = old.clone();
        match action {
            AlterAction::SetOptions(given) => options::set(&mut new, lookup::kind_of(relation), given)?,
            AlterAction::ResetOptions(given) => options::reset(&mut new, given)?,
            _ => {}
        }
        Ok::<_, Error>(new)
    };
    let name = match (action, relation) {
        (AlterAction::SetOwner(role), _) => return rename::set_owner(cx, relation, lookup::role(cx, role)?),
        (AlterAction::SetOptions(_) | AlterAction::ResetOptions(_), Relation::Index(index)) => {
            return cx.put(Index { options: changed(&index.options)?, ..Index::clone(index) });
        }
        (AlterAction::SetOptions(_) | AlterAction::ResetOptions(_), Relation::View(view)) => {
            return cx.put(View { options: changed(&view.options)?, ..View::clone(view) });
        }
        (
            AlterAction::AlterColumn { change: ColumnChange::SetDefault(_) | ColumnChange::DropDefault, .. },
            Relation::View(_),
        ) => {
            return Err(Error::unsupported("a default for a view's column"));
        }
        (AlterAction::AddColumn { .. }, _) => "ADD COLUMN",
        (AlterAction::DropColumn { .. }, _) => "DROP COLUMN",
        (AlterAction::AlterColumn { .. }, _) => "ALTER COLUMN",
        (AlterAction::AddConstraint(_), _) => "ADD CONSTRAINT",
        (AlterAction::DropConstraint { .. }, _) => "DROP CONSTRAINT",
        (AlterAction::ValidateConstraint(_), _) => "VALIDATE CONSTRAINT",
        (AlterAction::SetOptions(_), _) => "SET",
        (AlterAction::ResetOptions(_), _) => "RESET",
        _ => "RENAME CONSTRAINT",
    };
    Err(error!(WRONG_OBJECT_TYPE, "ALTER action {name} cannot be performed on relation \"{}\"", relation.name())
        .detail(lookup::not_supported_for(relation)))
}
