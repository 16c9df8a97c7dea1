//! Defining foreign keys, and checking the rows that are there against them.

mod partitions;

use catalog::Privileges;
use catalog::{
    Address, Constraint, ConstraintKind, Deferral, ForeignKey, Generated, Index, Persistence, ReferentialAction,
    Relation, Table,
};
use parser::ast;
use planner::bind::foreign_key_type;
use storage::LockMode;
use types::{Oid, Result, bail, error};

pub(super) use self::partitions::{attach, derive, detach};
use super::table_edit::TableEdit;
use super::{column, constraint, lookup};
use crate::Context;

const MAX_KEY_COLUMNS: usize = 32;

pub(super) fn add(
    cx: &mut Context,
    edit: &mut TableEdit,
    written: &ast::Constraint,
    key: &ast::ForeignKey,
) -> Result<()> {
    // The table may refer to itself, and to columns and keys that this statement has added.
    edit.save(cx)?;
    let parent = match lookup::open_with(
        cx,
        &key.referenced_table,
        LockMode::ShareRowExclusive,
        lookup::Need::OnColumns(Privileges::REFERENCES),
    )? {
        Relation::Table(parent) if parent.materialization.is_none() => parent,
        other => bail!(WRONG_OBJECT_TYPE, "referenced relation \"{}\" is not a table", other.name()),
    };
    let child = &edit.table;
    check_persistence(child, &parent)?;
    let columns = positions(child, &key.columns)?;
    let (on_delete, delete_sets) = action(&key.on_delete);
    let delete_sets = set_columns(child, delete_sets, &columns)?;
    let (index, parent_columns) = referenced_key(&parent, &key.referenced_columns)?;
    cx.catalog().require_on_columns(
        cx.user(),
        &Relation::Table(parent.clone()),
        Privileges::REFERENCES,
        &parent_columns,
    )?;
    let (parent_oid, on_update, match_full) = (parent.oid, action(&key.on_update).0, key.match_full);
    let defined = ForeignKey {
        columns,
        parent: parent_oid,
        parent_columns,
        index,
        match_full,
        on_update,
        on_delete,
        delete_sets,
        derivation: None,
    };
    check_generated_columns(child, &defined)?;
    if defined.columns.len() != defined.parent_columns.len() {
        bail!(INVALID_FOREIGN_KEY, "number of referencing and referenced columns for foreign key disagree");
    }
    let names: Vec<_> = key.columns.iter().map(String::as_str).collect();
    let name = constraint::choose_name(cx, child, &[], written.name.as_deref(), &names, "fkey");
    constraint::check_name_is_free(child, &name)?;
    check_types(&name, child, &parent, &defined)?;
    let ast::ConstraintAttributes { deferrable, initially_deferred, not_valid, not_enforced, .. } = written.attributes;
    edit.table.constraints.push(Constraint {
        validated: !not_enforced && (!not_valid || edit.stored.is_none()),
        enforced: !not_enforced,
        deferral: Deferral::new(deferrable, initially_deferred),
        ..Constraint::new(cx.new_oid()?, name, ConstraintKind::ForeignKey(defined))
    });
    Ok(())
}

fn action(written: &ast::ReferentialAction) -> (ReferentialAction, &[String]) {
    match written {
        ast::ReferentialAction::NoAction => (ReferentialAction::NoAction, &[]),
        ast::ReferentialAction::Restrict => (ReferentialAction::Restrict, &[]),
        ast::ReferentialAction::Cascade => (ReferentialAction::Cascade, &[]),
        ast::ReferentialAction::SetNull(columns) => (ReferentialAction::SetNull, columns),
        ast::ReferentialAction::SetDefault(columns) => (ReferentialAction::SetDefault, columns),
    }
}

/// A parent must last at least as long as its child.
fn check_persistence(child: &Table, parent: &Table) -> Result<()> {
    let rule = match (child.persistence, parent.persistence) {
        (Persistence::Permanent, Persistence::Unlogged | Persistence::Temporary) => {
            "permanent tables may reference only permanent tables"
        }
        (Persistence::Unlogged, Persistence::Temporary) => {
            "unlogged tables may reference only permanent or unlogged tables"
        }
        (Persistence::Temporary, Persistence::Permanent | Persistence::Unlogged) => {
            "temporary tables may reference only temporary tables"
        }
        _ => return Ok(()),
    };
    bail!(INVALID_TABLE_DEFINITION, "constraints on {rule}")
}

/// `SET LOGGED` and `SET UNLOGGED`
pub(super) fn check_new_persistence(cx: &Context, table: &Table, new: Persistence) -> Result<()> {
    let (database, logged) = (cx.catalog(), new == Persistence::Permanent);
    let others: Vec<_> = match logged {
        true => table.foreign_keys().map(|(_, key)| key.parent).collect(),
        false => table.references().map(|(child, ..)| child).collect(),
    };
    let mut others = others.into_iter().filter(|&oid| oid != table.oid).filter_map(|oid| database.table(oid));
    let Some(other) = others.find(|other| other.persistence != new) else { return Ok(()) };
    let (to, from) = if logged { ("logged", "unlogged") } else { ("unlogged", "logged") };
    bail!(
        INVALID_TABLE_DEFINITION,
        "could not change table \"{}\" to {to} because it references {from} table \"{}\"",
        table.name,
        other.name
    )
}

fn positions(table: &Table, names: &[String]) -> Result<Vec<usize>> {
    if names.len() > MAX_KEY_COLUMNS {
        bail!(TOO_MANY_COLUMNS, "cannot have more than {MAX_KEY_COLUMNS} keys in a foreign key");
    }
    let position = |name: &String| match table.column_position(name) {
        Some(position) => Ok(position),
        None if column::is_system_column(name) => {
            bail!(FEATURE_NOT_SUPPORTED, "system columns cannot be used in foreign keys")
        }
        None => bail!(UNDEFINED_COLUMN, "column \"{name}\" referenced in foreign key constraint does not exist"),
    };
    names.iter().map(position).collect()
}

fn set_columns(table: &Table, names: &[String], key: &[usize]) -> Result<Vec<usize>> {
    let mut distinct = Vec::new();
    for (name, position) in names.iter().zip(positions(table, names)?) {
        if !key.contains(&position) {
            bail!(
                INVALID_COLUMN_REFERENCE,
                "column \"{name}\" referenced in ON DELETE SET action must be part of foreign key"
            );
        }
        if !distinct.contains(&position) {
            distinct.push(position);
        }
    }
    Ok(distinct)
}

/// The unique index, and the columns in the order in which they were named. No names stand for the primary key.
fn referenced_key(parent: &Table, names: &[String]) -> Result<(Oid, Vec<usize>)> {
    let table = &parent.name;
    let columns_of = |index: &Index| index.keys.iter().map(|key| key.column()).collect::<Option<Vec<_>>>();
    if names.is_empty() {
        return match parent.primary_key() {
            None => bail!(UNDEFINED_OBJECT, "there is no primary key for referenced table \"{table}\""),
            Some((_, index)) if index.without_overlaps => {
                bail!(
                    INVALID_FOREIGN_KEY,
                    "foreign key must use PERIOD when referencing a primary key using WITHOUT OVERLAPS"
                )
            }
            Some((_, index)) if index.deferrable => bail!(
                OBJECT_NOT_IN_PREREQUISITE_STATE,
                "cannot use a deferrable primary key for referenced table \"{table}\""
            ),
            Some((_, index)) => Ok((index.oid, columns_of(index).unwrap_or_default())),
        };
    }
    let columns = positions(parent, names)?;
    if (1..columns.len()).any(|part| columns[..part].contains(&columns[part])) {
        bail!(INVALID_FOREIGN_KEY, "foreign key referenced-columns list must not contain duplicates");
    }
    let is_on_them = |its: Vec<usize>| its.len() == columns.len() && columns.iter().all(|column| its.contains(column));
    let unique = parent.indexes.iter().filter(|index| index.unique && index.predicate.is_none());
    match unique.filter(|index| columns_of(index).is_some_and(is_on_them)).min_by_key(|index| index.deferrable) {
        None => bail!(
            INVALID_FOREIGN_KEY,
            "there is no unique constraint matching given keys for referenced table \"{table}\""
        ),
        Some(index) if index.deferrable => bail!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "cannot use a deferrable unique constraint for referenced table \"{table}\""
        ),
        Some(index) => Ok((index.oid, columns)),
    }
}

fn check_generated_columns(child: &Table, key: &ForeignKey) -> Result<()> {
    use ReferentialAction::{SetDefault, SetNull};
    for generated in key.columns.iter().filter_map(|&position| child.columns[position].generated) {
        let writes =
            [("ON UPDATE", key.on_update.changes_rows()), ("ON DELETE", matches!(key.on_delete, SetNull | SetDefault))];
        if let Some((event, _)) = writes.into_iter().find(|(_, writes)| *writes) {
            bail!(SYNTAX_ERROR, "invalid {event} action for foreign key constraint containing generated column");
        }
        if generated == Generated::Virtual {
            bail!(FEATURE_NOT_SUPPORTED, "foreign key constraints on virtual generated columns are not supported");
        }
    }
    Ok(())
}

fn check_types(name: &str, child: &Table, parent: &Table, key: &ForeignKey) -> Result<()> {
    for (&from, &to) in key.columns.iter().zip(&key.parent_columns) {
        let (from, to) = (&child.columns[from], &parent.columns[to]);
        if foreign_key_type(from.ty, to.ty).is_none() {
            return Err(error!(DATATYPE_MISMATCH, "foreign key constraint \"{name}\" cannot be implemented").detail(format!(
                "Key columns \"{}\" of the referencing table and \"{}\" of the referenced table are of incompatible types: {} and {}.",
                from.name, to.name, from.ty, to.ty
            )));
        }
        let (own, other) = (from.ty.collation(), to.ty.collation());
        if own != other && !(own.is_deterministic() && other.is_deterministic()) {
            return Err(error!(COLLATION_MISMATCH, "foreign key constraint \"{name}\" cannot be implemented").detail(format!(
                "Key columns \"{}\" of the referencing table and \"{}\" of the referenced table have incompatible collations: \
                 \"{own}\" and \"{other}\".  If either collation is nondeterministic, then both collations have to be the same.",
                from.name, to.name
            )));
        }
    }
    Ok(())
}

/// Refuses what would leave a partitioned table and its partitions with different foreign keys.
pub(super) fn check_action(cx: &Context, edit: &TableEdit, action: &ast::AlterAction, only: bool) -> Result<()> {
    let (database, table) = (cx.catalog(), &edit.table.name);
    let root_of = |name| database.root_constraint(edit.table.constraint(name)?);
    match action {
        ast::AlterAction::AddConstraint(ast::Constraint { kind: ast::ConstraintKind::ForeignKey(key), .. })
            if only && edit.table.is_partitioned() =>
        {
            let parent = &key.referenced_table.name;
            bail!(
                WRONG_OBJECT_TYPE,
                "cannot use ONLY for foreign key on partitioned table \"{table}\" referencing relation \"{parent}\""
            )
        }
        ast::AlterAction::DropConstraint { name, .. } if root_of(name).is_some() => {
            bail!(INVALID_TABLE_DEFINITION, "cannot drop inherited constraint \"{name}\" of relation \"{table}\"")
        }
        ast::AlterAction::AlterConstraint(ast::ConstraintChange { name, .. }) if let Some(root) = root_of(name) => {
            let owner = database.constraint(root.oid).map_or("", |(owner, _)| owner.name());
            Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot alter constraint \"{name}\" on relation \"{table}\"")
                .detail(format!(
                    "Constraint \"{name}\" is derived from constraint \"{}\" of relation \"{owner}\".",
                    root.name
                ))
                .hint("You may alter the constraint it derives from instead."))
        }
        _ => Ok(()),
    }
}

/// `ALTER CONSTRAINT`
pub(super) fn alter(cx: &mut Context, edit: &mut TableEdit, change: &ast::ConstraintChange) -> Result<()> {
    let (name, table) = (&change.name, &edit.table.name);
    let Some(constraint) = edit.table.constraints.iter_mut().find(|constraint| constraint.name == *name) else {
        bail!(UNDEFINED_OBJECT, "constraint \"{name}\" of relation \"{table}\" does not exist");
    };
    let parent = constraint.foreign_key().map(|key| key.parent);
    if change.deferral.is_some() && parent.is_none() {
        bail!(WRONG_OBJECT_TYPE, "constraint \"{name}\" of relation \"{table}\" is not a foreign key constraint");
    }
    if change.enforced.is_some() && parent.is_none() {
        bail!(WRONG_OBJECT_TYPE, "cannot alter enforceability of constraint \"{name}\" of relation \"{table}\"");
    }
    if let Some(inherit) = change.inherit {
        if !matches!(constraint.kind, ConstraintKind::NotNull { .. }) {
            bail!(WRONG_OBJECT_TYPE, "constraint \"{name}\" of relation \"{table}\" is not a not-null constraint");
        }
        constraint.no_inherit = !inherit;
    }
    if let Some((deferrable, initially_deferred)) = change.deferral {
        constraint.deferral = Deferral::new(deferrable, initially_deferred);
    }
    if let Some(enforced) = change.enforced.filter(|&enforced| enforced != constraint.enforced) {
        (constraint.enforced, constraint.validated) = (enforced, enforced);
        parent.into_iter().try_for_each(|parent| cx.lock_relation(parent, LockMode::ShareRowExclusive))?;
    }
    Ok(())
}

/// Checks the foreign keys from and to an altered table that are valid by its new definition, unless they were so
/// before and their columns are as they were. `rewritten` are the columns that have new values.
pub(super) fn validate_changed(cx: &mut Context, before: &Table, rewritten: &[usize]) -> Result<()> {
    let table = lookup::table(cx, before.oid)?;
    let differs = |&position: &usize| {
        rewritten.contains(&position)
            || before.columns.get(position).is_none_or(|old| old.ty != table.columns[position].ty)
    };
    for (constraint, key) in table.foreign_keys().filter(|(_, key)| key.checks_child()) {
        let was_valid = before.constraints.iter().any(|old| old.oid == constraint.oid && old.validated);
        if key.columns.iter().any(differs) || constraint.validated && !was_valid {
            validate(cx, table.oid, constraint)?;
        }
    }
    let (database, mut affected) = (cx.catalog(), Vec::new());
    for parent in [&table].into_iter().chain(database.partition_ancestors(&table)) {
        let columns = catalog::ColumnMap::between(parent, &table);
        let is_affected =
            |key: &ForeignKey| key.parent_columns.iter().filter_map(|&at| columns.0[at]).any(|at| differs(&at));
        affected.extend(parent.references().filter(|(.., key)| key.checks_child() && is_affected(key)));
    }
    for (child, constraint, _) in affected {
        cx.lock_relation(child, LockMode::AccessExclusive)?;
        let child = lookup::table(cx, child)?;
        cx.require_no_pending_events(&child, "ALTER TABLE")?;
        validate(cx, child.oid, constraint)?;
    }
    Ok(())
}

fn validate(cx: &mut Context, child: Oid, constraint: &Constraint) -> Result<()> {
    let Some(key) = constraint.foreign_key() else { return Ok(()) };
    cx.lock_relation(key.parent, LockMode::RowShare)?;
    let child = lookup::table(cx, child)?;
    check_types(&constraint.name, &child, &*lookup::table(cx, key.parent)?, key)?;
    if !constraint.validated {
        return Ok(());
    }
    cx.next_command();
    executor::modify::validate_foreign_key(&*cx.statement()?, &child, constraint)
}

/// The parent's writers act on a foreign key too, so it cannot be dropped beneath them.
pub(super) fn lock_parent(cx: &mut Context, doomed: Address) -> Result<Option<Oid>> {
    let (Address::Constraint { table, oid }, database) = (doomed, cx.catalog()) else { return Ok(None) };
    let mut keys = database.table(table).into_iter().flat_map(|table| table.foreign_keys());
    let Some((_, key)) = keys.find(|(constraint, _)| constraint.oid == oid) else { return Ok(None) };
    cx.lock_relation(key.parent, LockMode::AccessExclusive).map(|()| Some(key.parent))
}
