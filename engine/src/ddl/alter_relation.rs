//! `ALTER TABLE`, and its forms for indexes, views and sequences.

use catalog::{Address, ConstraintKind, Index, Persistence, Relation, View};
use parser::ast::{self, AlterAction, ColumnChange, LineageChange, ObjectKind};
use storage::LockMode;
use types::{Error, Result, bail, error};

use super::rewrite::Requirement;
use super::table_edit::TableEdit;
use super::{
    alter_column, cluster, constraint, foreign_key, lineage, lookup, options, rename, sequence, skip_or_fail, truncate,
    tuning, view,
};
use crate::Context;

pub(super) fn alter(cx: &mut Context, alter: &ast::AlterRelation) -> Result<()> {
    let mode =
        alter.actions.iter().map(|action| lock_mode(alter.kind, action)).max().unwrap_or(LockMode::AccessExclusive);
    let Some(relation) = lookup::open_if_exists(cx, &alter.name, alter.if_exists, mode)? else { return Ok(()) };
    // For history's sake, ALTER INDEX renames any relation.
    let is_lenient = alter.kind == ObjectKind::Table
        || (alter.kind == ObjectKind::Index && matches!(alter.actions[..], [AlterAction::Rename(_)]));
    if is_lenient && !matches!(relation, Relation::Index(_)) && matches!(alter.actions[..], [AlterAction::Rename(_)]) {
        cx.lock_relation(relation.oid(), LockMode::AccessExclusive)?;
    }
    let relation = cx.catalog().relation(relation.oid()).unwrap_or(relation);
    if !is_lenient && alter.kind != lookup::kind_of(&relation) {
        return Err(lookup::wrong_kind(&relation, alter.kind));
    }
    if matches!(&relation, Relation::Table(table) if table.of_type.is_some()) {
        alter.actions.iter().try_for_each(super::typed_table::check_action)?;
    }
    apply(cx, relation, &alter.actions, alter.name.only, mode)
}

/// The relation is locked in `mode`.
pub(super) fn apply(
    cx: &mut Context,
    relation: Relation,
    actions: &[AlterAction],
    only: bool,
    mode: LockMode,
) -> Result<()> {
    match (actions, &relation) {
        ([AlterAction::Rename(name)], _) => rename::rename_relation(cx, &relation, name),
        ([AlterAction::SetSchema(name)], _) => rename::set_schema(cx, &relation, name),
        ([AlterAction::RenameColumn { name, new_name }], _) => {
            lineage::rename_column(cx, &relation, name, new_name, only)
        }
        ([AlterAction::RenameConstraint { name, new_name }], Relation::Table(table)) => {
            lineage::rename_constraint(cx, table, name, new_name, only)
        }
        (actions, Relation::Table(table)) => {
            if let Some(action) =
                actions.iter().find(|action| table.materialization.is_some() && !suits_materialized_view(action))
            {
                return Err(cannot_perform(action, &relation));
            }
            cx.require_unused(table.oid, "ALTER TABLE")?;
            let mut edit = TableEdit::change(table.clone());
            let mut actions: Vec<_> = actions.iter().collect();
            actions.sort_by_key(|action| pass(action));
            for action in &actions {
                lineage::check_action(cx, &mut edit, action, only)?;
                alter_table(cx, &mut edit, action, only)?;
            }
            edit.finish(cx)?;
            lineage::alter_children(cx, table, &actions, only, mode)?;
            let table = Relation::Table(lookup::table(cx, table.oid)?);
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

fn lock_mode(kind: ObjectKind, action: &AlterAction) -> LockMode {
    use ast::ColumnTuning::{ResetOptions, SetOptions, Statistics};
    match action {
        AlterAction::SetOptions(given) | AlterAction::ResetOptions(given)
            if !given.iter().any(|it| it.name.starts_with("security_") || it.name == "check_option") =>
        {
            LockMode::ShareUpdateExclusive
        }
        AlterAction::Rename(_) if kind == ObjectKind::Index => LockMode::ShareUpdateExclusive,
        AlterAction::SwitchTriggers(_) => LockMode::ShareRowExclusive,
        AlterAction::AddConstraint(ast::Constraint { kind: ast::ConstraintKind::ForeignKey(_), .. }) => {
            LockMode::ShareRowExclusive
        }
        AlterAction::ValidateConstraint(_)
        | AlterAction::Lineage(LineageChange::Attach { .. } | LineageChange::Detach { concurrently: true, .. })
        | AlterAction::ClusterOn(_)
        | AlterAction::SetKeyStatistics { .. }
        | AlterAction::AlterColumn {
            change: ColumnChange::Tune(Statistics(_) | SetOptions(_) | ResetOptions(_)),
            ..
        } => LockMode::ShareUpdateExclusive,
        _ => LockMode::AccessExclusive,
    }
}

fn suits_materialized_view(action: &AlterAction) -> bool {
    use AlterAction::*;
    matches!(
        action,
        SetOptions(_)
            | ResetOptions(_)
            | SetOwner(_)
            | SetTablespace(_)
            | SetAccessMethod(_)
            | ClusterOn(_)
            | SetReplicaIdentity(_)
            | AlterColumn { change: ColumnChange::Tune(_), .. }
    )
}

fn persistence(relation: &Relation, logged: bool) -> Result<Persistence> {
    if relation.is_temporary() {
        bail!(
            INVALID_TABLE_DEFINITION,
            "cannot change logged status of table \"{}\" because it is temporary",
            relation.name()
        );
    }
    Ok(if logged { Persistence::Permanent } else { Persistence::Unlogged })
}

fn set_logged(cx: &mut Context, edit: &mut TableEdit, logged: bool) -> Result<()> {
    let persistence = persistence(&Relation::Table(lookup::table(cx, edit.table.oid)?), logged)?;
    foreign_key::check_new_persistence(cx, &edit.table, persistence)?;
    edit.table.persistence = persistence;
    truncate::owned_sequences(cx, edit.table.oid)
        .into_iter()
        .try_for_each(|owned| sequence::set_persistence(cx, owned, persistence))
}

/// A statement's actions run in this order, so that it can drop what it adds again, or constrain a column that it adds.
fn pass(action: &AlterAction) -> u8 {
    use ColumnChange::{DropDefault, DropExpression, DropIdentity, DropNotNull, SetType};
    match action {
        AlterAction::DropColumn { .. } | AlterAction::DropConstraint { .. } => 0,
        AlterAction::AlterColumn {
            change: DropDefault | DropExpression { .. } | DropNotNull | DropIdentity { .. },
            ..
        } => 0,
        AlterAction::AlterColumn { change: SetType { .. }, .. } => 1,
        AlterAction::AddColumn { .. } => 2,
        AlterAction::AddConstraint(ast::Constraint { kind: ast::ConstraintKind::ForeignKey(_), .. }) => 4,
        AlterAction::AddConstraint(_) | AlterAction::AlterColumn { change: ColumnChange::SetNotNull, .. } => 3,
        AlterAction::SetOwner(_) => 5,
        _ => 4,
    }
}

fn alter_table(cx: &mut Context, edit: &mut TableEdit, action: &AlterAction, only: bool) -> Result<()> {
    foreign_key::check_action(cx, edit, action, only)?;
    match action {
        AlterAction::SwitchTriggers(switch) => super::trigger::switch(cx, edit, switch, only),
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
        AlterAction::AlterConstraint(change) => foreign_key::alter(cx, edit, change),
        AlterAction::SetOptions(given) => options::set(&mut edit.table.options, ObjectKind::Table, given),
        AlterAction::ResetOptions(given) => options::reset(&mut edit.table.options, given),
        AlterAction::EnableRowSecurity(is_on) => {
            edit.table.row_security.enabled = *is_on;
            Ok(())
        }
        AlterAction::ForceRowSecurity(is_on) => {
            edit.table.row_security.forced = *is_on;
            Ok(())
        }
        AlterAction::SetOwner(role) => lookup::role(cx, role).map(drop),
        AlterAction::SetLogged(logged) => set_logged(cx, edit, *logged),
        AlterAction::SetRowType(name) => super::typed_table::set_type(cx, &mut edit.table, name.as_ref()),
        AlterAction::SetTablespace(name) => options::check_tablespace(Some(name)),
        AlterAction::SetAccessMethod(name) => options::check_access_method(ObjectKind::Table, name.as_deref()),
        AlterAction::ClusterOn(name) => {
            let index = name.as_ref().map(|name| cluster::clustering_index(cx, &edit.table, name)).transpose()?;
            edit.table.clustered_on = index.map(|index| index.oid);
            Ok(())
        }
        AlterAction::SetReplicaIdentity(identity) => {
            edit.table.replica_identity = tuning::replica_identity(cx, &edit.table, identity)?;
            Ok(())
        }
        AlterAction::SetKeyStatistics { .. } => {
            bail!(FEATURE_NOT_SUPPORTED, "cannot refer to non-index column by number")
        }
        AlterAction::Lineage(change) => lineage::change_parents(cx, edit, change),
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
        return alter_column::drop_not_null(cx, edit, column);
    }
    let address = Address::Constraint { table: edit.table.oid, oid: constraint.oid };
    if let Some(parent) = foreign_key::lock_parent(cx, address)? {
        cx.require_unused(parent, "ALTER TABLE")?;
        if edit.table.is_partitioned() {
            let partitions = super::descendants(cx, edit.table.oid, LockMode::AccessExclusive)?;
            partitions.iter().try_for_each(|partition| cx.require_unused(partition.oid, "ALTER TABLE"))?;
        }
    }
    edit.drop(cx, address, cascade)
}

fn validate_constraint(edit: &mut TableEdit, name: &str) -> Result<()> {
    let Some(constraint) = edit.table.constraints.iter_mut().find(|constraint| constraint.name == name) else {
        return Err(undefined_constraint(edit, name));
    };
    match &constraint.kind {
        _ if !constraint.enforced => bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot validate NOT ENFORCED constraint"),
        ConstraintKind::ForeignKey(_) => constraint.validated = true,
        &ConstraintKind::NotNull { column } if !constraint.validated => {
            edit.requirements.push(Requirement::NotNull(column));
            (constraint.validated, edit.table.columns[column].not_null) = (true, true);
        }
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
    match (action, relation) {
        (AlterAction::SetOwner(role), _) => rename::set_owner(cx, relation, lookup::role(cx, role)?),
        (AlterAction::SetOptions(_) | AlterAction::ResetOptions(_), Relation::Index(index)) => {
            let options = changed(&index.options)?;
            super::index_method::check_options(index.method, &options)?;
            cx.put(Index { options, ..Index::clone(index) })
        }
        (AlterAction::SetOptions(_) | AlterAction::ResetOptions(_), Relation::View(view)) => {
            cx.put(View { options: changed(&view.options)?, ..View::clone(view) })
        }
        (AlterAction::AlterColumn { name, change: ColumnChange::SetDefault(value) }, Relation::View(view)) => {
            view::set_default(cx, view, name, Some(value))
        }
        (AlterAction::AlterColumn { name, change: ColumnChange::DropDefault }, Relation::View(view)) => {
            view::set_default(cx, view, name, None)
        }
        (AlterAction::SetKeyStatistics { place, target }, Relation::Index(index)) => {
            tuning::set_key_statistics(cx, index, *place, *target)
        }
        (AlterAction::Lineage(LineageChange::Attach { partition, bound: None }), Relation::Index(index))
            if lookup::table(cx, index.table)?.is_partitioned() =>
        {
            lineage::attach_index(cx, index, partition)
        }
        (AlterAction::Lineage(LineageChange::Attach { bound: Some(_), .. }), Relation::Index(index)) => {
            bail!(INVALID_OBJECT_DEFINITION, "\"{}\" is not a partitioned table", index.name)
        }
        (AlterAction::SetTablespace(name), Relation::Index(_)) => options::check_tablespace(Some(name)),
        (AlterAction::SetLogged(logged), Relation::Sequence(changed)) => {
            sequence::set_persistence(cx, changed.oid, persistence(relation, *logged)?)
        }
        _ => Err(cannot_perform(action, relation)),
    }
}

pub(super) fn cannot_perform(action: &AlterAction, relation: &Relation) -> Error {
    let name = match action {
        AlterAction::AddColumn { .. } => "ADD COLUMN",
        AlterAction::DropColumn { .. } => "DROP COLUMN",
        AlterAction::AlterColumn { change, .. } => match change {
            ColumnChange::SetDefault(_) | ColumnChange::DropDefault => "ALTER COLUMN ... SET DEFAULT",
            ColumnChange::SetNotNull => "ALTER COLUMN ... SET NOT NULL",
            ColumnChange::DropNotNull => "ALTER COLUMN ... DROP NOT NULL",
            ColumnChange::SetType { .. } => "ALTER COLUMN ... SET DATA TYPE",
            _ => "ALTER COLUMN",
        },
        AlterAction::AddConstraint(_) => "ADD CONSTRAINT",
        AlterAction::DropConstraint { .. } => "DROP CONSTRAINT",
        AlterAction::ValidateConstraint(_) => "VALIDATE CONSTRAINT",
        AlterAction::AlterConstraint(_) => "ALTER CONSTRAINT",
        AlterAction::SwitchTriggers(switch) if switch.firing == ast::TriggerFiring::Disabled => "DISABLE TRIGGER",
        AlterAction::SwitchTriggers(_) => "ENABLE TRIGGER",
        AlterAction::SetOptions(_) => "SET",
        AlterAction::ResetOptions(_) => "RESET",
        AlterAction::SetLogged(true) => "SET LOGGED",
        AlterAction::SetLogged(false) => "SET UNLOGGED",
        AlterAction::SetTablespace(_) => "SET TABLESPACE",
        AlterAction::SetAccessMethod(_) => "SET ACCESS METHOD",
        AlterAction::ClusterOn(_) => "CLUSTER ON",
        AlterAction::SetReplicaIdentity(_) => "REPLICA IDENTITY",
        AlterAction::RenameConstraint { .. } => "RENAME CONSTRAINT",
        AlterAction::Lineage(LineageChange::Inherit(_)) => "INHERIT",
        AlterAction::Lineage(LineageChange::NoInherit(_)) => "NO INHERIT",
        AlterAction::Lineage(LineageChange::Attach { .. }) => "ATTACH PARTITION",
        AlterAction::Lineage(LineageChange::Detach { finalize: true, .. }) => "DETACH PARTITION ... FINALIZE",
        AlterAction::Lineage(LineageChange::Detach { .. }) => "DETACH PARTITION",
        _ => "of this kind",
    };
    error!(WRONG_OBJECT_TYPE, "ALTER action {name} cannot be performed on relation \"{}\"", relation.name())
        .detail(lookup::not_supported_for(relation))
}
