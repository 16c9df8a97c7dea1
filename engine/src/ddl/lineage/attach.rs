//! Giving an existing table a parent, and taking one away: `ATTACH`, `DETACH`, `INHERIT` and `NO INHERIT`.

use std::sync::Arc;

use catalog::{ColumnMap, ConstraintKind, Index, PartitionBound, Relation, Table, TableKind};
use parser::ast::{self, AlterAction, LineageChange};
use storage::LockMode;
use types::{Oid, Result, bail, error};

use super::constraints::{constraint_mut, is_heritable, is_same_check};
use super::{bound, check_persistence, descendants, has_children, indexes};
use crate::Context;
use crate::ddl::alter_relation::cannot_perform;
use crate::ddl::table_edit::TableEdit;
use crate::ddl::{concurrently, constraint, lookup};

pub(in crate::ddl) fn change_parents(cx: &mut Context, edit: &mut TableEdit, change: &LineageChange) -> Result<()> {
    let open = |cx: &mut Context, name, mode| match lookup::open_for_change(cx, name, mode)? {
        Relation::Table(table) if table.kind == TableKind::Heap && table.materialization.is_none() => Ok(table),
        other => Err(cannot_perform(&AlterAction::Lineage(change.clone()), &other)),
    };
    edit.save(cx)?;
    let table = lookup::table(cx, edit.table.oid)?;
    match change {
        LineageChange::Inherit(_) | LineageChange::NoInherit(_) if table.bound.is_some() => {
            bail!(WRONG_OBJECT_TYPE, "cannot change inheritance of a partition")
        }
        LineageChange::Inherit(_) if table.is_partitioned() => {
            bail!(WRONG_OBJECT_TYPE, "cannot change inheritance of partitioned table")
        }
        LineageChange::Inherit(name) => {
            let parent = open(cx, name, LockMode::ShareUpdateExclusive)?;
            inherit(cx, &mut edit.table, &parent)
        }
        LineageChange::NoInherit(name) => {
            let parent = open(cx, name, LockMode::AccessShare)?;
            if !table.parents.contains(&parent.oid) {
                bail!(UNDEFINED_TABLE, "relation \"{}\" is not a parent of relation \"{}\"", parent.name, table.name);
            }
            leave(cx, &mut edit.table, parent.oid);
            Ok(())
        }
        _ if !table.is_partitioned() => {
            Err(cannot_perform(&AlterAction::Lineage(change.clone()), &Relation::Table(table)))
        }
        LineageChange::Attach { partition, bound } => {
            let Some(bound) = bound else { bail!(WRONG_OBJECT_TYPE, "\"{}\" is not an index", table.name) };
            let partition = open(cx, partition, LockMode::AccessExclusive)?;
            attach(cx, &table, &partition, bound)?;
            edit.reload(cx)
        }
        LineageChange::Detach { partition, concurrently, finalize } => {
            if *concurrently {
                cx.require_top_level("ALTER TABLE ... DETACH CONCURRENTLY")?;
                if cx.catalog().children(table.oid).any(|child| matches!(child.bound, Some(PartitionBound::Default))) {
                    bail!(
                        OBJECT_NOT_IN_PREREQUISITE_STATE,
                        "cannot detach partitions concurrently when a default partition exists"
                    );
                }
            }
            // A writer that still sees the partition could refer to a row of it that nothing would then guard.
            let lets_others_go_on = *concurrently && table.referenced_by.is_empty();
            let mode = if lets_others_go_on { concurrently::MODE } else { LockMode::AccessExclusive };
            let partition = open(cx, partition, mode)?;
            if partition.partition_of() != Some(table.oid) {
                bail!(
                    UNDEFINED_TABLE,
                    "relation \"{}\" is not a partition of relation \"{}\"",
                    partition.name,
                    table.name
                );
            }
            if *finalize {
                return Err(error!(
                    OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "cannot complete detaching partition \"{}\"", partition.name
                )
                .detail("There's no pending concurrent detach."));
            }
            let kept = if *concurrently { bound::condition_to_keep(&table, &partition) } else { None };
            detach(cx, &table, &partition)?;
            if let Some(condition) = kept {
                let mut former = TableEdit::change(lookup::table(cx, partition.oid)?);
                constraint::add_proven_check(cx, &mut former, condition)?;
                former.finish(cx)?;
                super::alter_children(cx, &partition, &[], false, mode)?;
            }
            if lets_others_go_on {
                concurrently::Held::new(cx, table.oid)?.step(cx, LockMode::AccessExclusive)?;
                cx.lock_relation(table.oid, mode)?;
            }
            edit.reload(cx)
        }
    }
}

fn inherit(cx: &mut Context, child: &mut Table, parent: &Table) -> Result<()> {
    check_persistence(child, parent, None)?;
    if parent.is_partitioned() {
        bail!(WRONG_OBJECT_TYPE, "cannot inherit from partitioned table \"{}\"", parent.name);
    }
    if parent.bound.is_some() {
        bail!(WRONG_OBJECT_TYPE, "cannot inherit from a partition");
    }
    check_not_circular(cx, child, parent, LockMode::AccessShare)?;
    if child.parents.contains(&parent.oid) {
        bail!(DUPLICATE_TABLE, "relation \"{}\" would be inherited from more than once", parent.name);
    }
    join(child, parent)
}

fn check_not_circular(cx: &mut Context, child: &Table, parent: &Table, mode: LockMode) -> Result<()> {
    if child.oid == parent.oid || descendants(cx, child.oid, mode)?.iter().any(|table| table.oid == parent.oid) {
        return Err(error!(DUPLICATE_TABLE, "circular inheritance not allowed")
            .detail(format!("\"{}\" is already a child of \"{}\".", parent.name, child.name)));
    }
    Ok(())
}

fn attach(cx: &mut Context, parent: &Arc<Table>, partition: &Table, written: &ast::PartitionBound) -> Result<()> {
    let name = &partition.name;
    if partition.bound.is_some() {
        bail!(WRONG_OBJECT_TYPE, "\"{name}\" is already a partition");
    }
    if partition.of_type.is_some() {
        bail!(WRONG_OBJECT_TYPE, "cannot attach a typed table as partition");
    }
    if !partition.parents.is_empty() {
        bail!(WRONG_OBJECT_TYPE, "cannot attach inheritance child as partition");
    }
    if !partition.is_partitioned() && has_children(cx, partition) {
        bail!(WRONG_OBJECT_TYPE, "cannot attach inheritance parent as partition");
    }
    check_not_circular(cx, partition, parent, LockMode::AccessExclusive)?;
    check_persistence(partition, parent, Some("attach"))?;
    for (_, column) in partition.live_columns() {
        let column_name = &column.name;
        if column.identity.is_some() {
            return Err(error!(
                OBJECT_NOT_IN_PREREQUISITE_STATE,
                "table \"{name}\" being attached contains an identity column \"{column_name}\""
            )
            .detail("The new partition may not contain an identity column."));
        }
        if parent.column_position(column_name).is_none() {
            return Err(error!(
                DATATYPE_MISMATCH,
                "table \"{name}\" contains column \"{column_name}\" not found in parent \"{}\"", parent.name
            )
            .detail("The new partition may contain only the columns present in parent."));
        }
    }
    let mut attached = Table { bound: Some(bound::define(cx, parent, name, written)?), ..partition.clone() };
    join(&mut attached, parent)?;
    cx.put(attached)?;
    share_identities(cx, partition.oid, Some(parent))?;
    complete_partition(cx, parent, partition.oid)
}

/// For a table that the catalog has just come to know as a partition.
pub(super) fn complete_partition(cx: &mut Context, parent: &Table, partition: Oid) -> Result<()> {
    let indexes: Vec<_> = parent.all_indexes().cloned().collect();
    indexes::give_indexes(cx, parent, &indexes, partition, false)?;
    crate::ddl::trigger::give_triggers(cx, parent, partition)?;
    crate::ddl::foreign_key::attach(cx, parent.oid, partition)?;
    bound::check_rows(cx, partition)
}

/// A partition draws on the sequences of the table at the top.
fn share_identities(cx: &mut Context, partition: Oid, parent: Option<&Table>) -> Result<()> {
    for table in
        [lookup::table(cx, partition)?].into_iter().chain(descendants(cx, partition, LockMode::AccessExclusive)?)
    {
        let mut table = Table::clone(&table);
        for column in &mut table.columns {
            column.identity = parent.and_then(|parent| parent.columns[parent.column_position(&column.name)?].identity);
        }
        cx.put(table)?;
    }
    Ok(())
}

fn detach(cx: &mut Context, parent: &Table, partition: &Table) -> Result<()> {
    for index in partition.all_indexes().filter(|index| index.parent.is_some()) {
        cx.put(Index { parent: None, ..Index::clone(index) })?;
    }
    let mut table = Table { bound: None, ..partition.clone() };
    leave(cx, &mut table, parent.oid);
    cx.put(table)?;
    crate::ddl::trigger::take_triggers(cx, partition)?;
    crate::ddl::foreign_key::detach(cx, partition.oid)?;
    share_identities(cx, partition.oid, None)
}

/// Makes a table the parent's child, if it has all that the parent would hand down.
fn join(child: &mut Table, parent: &Table) -> Result<()> {
    let (name, is_partition) = (child.name.clone(), child.bound.is_some());
    for (their_position, theirs) in parent.live_columns() {
        let column = &theirs.name;
        let Some(position) = child.column_position(column) else {
            bail!(DATATYPE_MISMATCH, "child table is missing column \"{column}\"");
        };
        let own = &child.columns[position];
        if own.ty.plain() != theirs.ty.plain() || own.ty.typmod() != theirs.ty.typmod() {
            bail!(DATATYPE_MISMATCH, "child table \"{name}\" has different type for column \"{column}\"");
        }
        if own.collation != theirs.collation || own.ty != theirs.ty {
            bail!(COLLATION_MISMATCH, "child table \"{name}\" has different collation for column \"{column}\"");
        }
        if parent.not_null_constraint(their_position).is_some_and(is_heritable) && !child.requires_value(position) {
            bail!(DATATYPE_MISMATCH, "column \"{column}\" in child table \"{name}\" must be marked NOT NULL");
        }
        match (theirs.generated, own.generated) {
            (Some(_), None) => {
                bail!(DATATYPE_MISMATCH, "column \"{column}\" in child table must be a generated column")
            }
            (None, Some(_)) => {
                bail!(DATATYPE_MISMATCH, "column \"{column}\" in child table must not be a generated column")
            }
            (a, b) if a != b => {
                bail!(DATATYPE_MISMATCH, "column \"{column}\" inherits from generated column of different kind")
            }
            _ => child.columns[position].inherited |= is_partition,
        }
    }
    let columns = ColumnMap::between(parent, child);
    for theirs in parent.constraints.iter().filter(|theirs| is_heritable(theirs)) {
        let Some(own) = child.counterpart(parent, theirs) else {
            bail!(DATATYPE_MISMATCH, "child table is missing constraint \"{}\"", theirs.name);
        };
        let (oid, constraint) = (own.oid, &own.name);
        if matches!(&theirs.kind, ConstraintKind::Check(check) if !is_same_check(own, &columns.translate(check))) {
            bail!(
                DATATYPE_MISMATCH,
                "child table \"{name}\" has different definition for check constraint \"{constraint}\""
            );
        }
        let obstacles = [
            (own.no_inherit, "non-inherited"),
            (theirs.validated && own.enforced && !own.validated, "NOT VALID"),
            (theirs.enforced && !own.enforced, "NOT ENFORCED"),
        ];
        if let Some((_, kind)) = obstacles.into_iter().find(|(is_there, _)| *is_there) {
            bail!(
                INVALID_OBJECT_DEFINITION,
                "constraint \"{constraint}\" conflicts with {kind} constraint on child table \"{name}\""
            );
        }
        constraint_mut(child, oid).inherited |= is_partition;
    }
    crate::ddl::trigger::check_can_have_parent(child)?;
    child.parents.push(parent.oid);
    Ok(())
}

/// What came from that parent alone becomes the table's own.
fn leave(cx: &Context, child: &mut Table, parent: Oid) {
    child.parents.retain(|&other| other != parent);
    let (database, left) = (cx.catalog(), child.clone());
    child.columns.iter_mut().for_each(|column| column.inherited &= database.column_sources(&left, &column.name) > 0);
    for constraint in &mut child.constraints {
        let has_source = database.constraint_sources(&left, constraint).next().is_some();
        constraint.inherited &= has_source || constraint.foreign_key().is_some();
    }
}
