//! Renaming, dropping and switching triggers, and keeping partitions' copies of them in step.

mod create;

use std::sync::Arc;

use catalog::{Address, ColumnMap, Firing, Relation, Table, Trigger, TriggerConstraint};
use parser::ast::{self, QualifiedName, TriggerDefinition, TriggerFiring, WhichTriggers};
use storage::LockMode;
use types::{Error, Oid, Result, bail, error};

use super::table_edit::TableEdit;
use super::{drop, lookup, skip_or_fail};
use crate::Context;

/// It keeps out writers, and others who would change the relation's triggers.
const MODE: LockMode = LockMode::ShareRowExclusive;

pub(super) fn execute(cx: &mut Context, definition: &TriggerDefinition) -> Result<()> {
    match definition {
        TriggerDefinition::Create(written) => create::create(cx, written),
        TriggerDefinition::Rename { name, relation, new_name } => {
            let relation = lookup::open_for_change(cx, relation, LockMode::AccessExclusive)?;
            check_can_have_triggers(&relation)?;
            let trigger = require(&relation, name)?;
            if let Some(parent) = trigger.parent.and_then(|parent| cx.catalog().trigger(parent).map(|it| it.relation)) {
                let parent = lookup::table(cx, parent)?;
                return Err(error!(
                    FEATURE_NOT_SUPPORTED,
                    "cannot rename trigger \"{name}\" on table \"{}\"",
                    relation.name()
                )
                .hint(format!("Rename the trigger on the partitioned table \"{}\" instead.", parent.name)));
            }
            rename(cx, &trigger, new_name)
        }
        TriggerDefinition::Drop { name, relation, if_exists, cascade } => {
            drop_named(cx, name, relation, *if_exists, *cascade)
        }
    }
}

fn check_can_have_triggers(relation: &Relation) -> Result<()> {
    match relation {
        Relation::Table(table) if table.kind == catalog::TableKind::Heap && table.materialization.is_none() => Ok(()),
        Relation::View(_) => Ok(()),
        _ => Err(error!(WRONG_OBJECT_TYPE, "relation \"{}\" cannot have triggers", relation.name())
            .detail(lookup::not_supported_for(relation))),
    }
}

fn named(triggers: &[Arc<Trigger>], name: &str) -> Option<Arc<Trigger>> {
    triggers.iter().find(|trigger| trigger.name == name).cloned()
}

pub(super) fn require(relation: &Relation, name: &str) -> Result<Arc<Trigger>> {
    named(relation.triggers(), name).ok_or_else(|| undefined(name, relation.name()))
}

fn undefined(name: &str, table: &str) -> Error {
    error!(UNDEFINED_OBJECT, "trigger \"{name}\" for table \"{table}\" does not exist")
}

fn duplicate(name: &str, relation: &str) -> Error {
    error!(DUPLICATE_OBJECT, "trigger \"{name}\" for relation \"{relation}\" already exists")
}

fn drop_named(cx: &mut Context, name: &str, relation: &QualifiedName, if_exists: bool, cascade: bool) -> Result<()> {
    let Some(found) = lookup::find_with(cx, relation, LockMode::AccessExclusive, lookup::Need::Parts)? else {
        return skip_or_fail(cx, if_exists, lookup::undefined_relation(cx, relation));
    };
    match named(found.triggers(), name) {
        Some(trigger) => drop::drop_all(cx, &[Address::Object(trigger.oid)], cascade),
        None if if_exists => skip_or_fail(
            cx,
            true,
            error!(UNDEFINED_OBJECT, "trigger \"{name}\" for relation \"{relation}\" does not exist"),
        ),
        None => Err(undefined(name, found.name())),
    }
}

/// The partitions' own copies, with their tables locked.
fn copies(cx: &mut Context, trigger: &Trigger, mode: LockMode) -> Result<Vec<Arc<Trigger>>> {
    runtime::check_stack()?;
    let find = |cx: &Context| {
        let database = cx.catalog();
        let all = database.children(trigger.relation).flat_map(|partition| &partition.triggers);
        all.filter(|copy| copy.parent == Some(trigger.oid)).cloned().collect::<Vec<_>>()
    };
    find(cx).iter().try_for_each(|copy| cx.lock_relation(copy.relation, mode))?;
    Ok(find(cx))
}

fn rename(cx: &mut Context, trigger: &Trigger, name: &str) -> Result<()> {
    let Some(relation) = cx.catalog().relation(trigger.relation).filter(|_| trigger.name != name) else {
        return Ok(());
    };
    if named(relation.triggers(), name).is_some() {
        return Err(duplicate(name, relation.name()));
    }
    cx.put(Trigger { name: name.into(), ..trigger.clone() })?;
    copies(cx, trigger, LockMode::AccessExclusive)?.iter().try_for_each(|copy| rename(cx, copy, name))
}

/// `ENABLE TRIGGER` and `DISABLE TRIGGER`
pub(super) fn switch(cx: &mut Context, edit: &mut TableEdit, switch: &ast::TriggerSwitch, only: bool) -> Result<()> {
    let firing = match switch.firing {
        TriggerFiring::Origin => Firing::Origin,
        TriggerFiring::Replica => Firing::Replica,
        TriggerFiring::Always => Firing::Always,
        TriggerFiring::Disabled => Firing::Disabled,
    };
    let table = lookup::table(cx, edit.table.oid)?;
    let triggers = match &switch.which {
        WhichTriggers::Named(name) => vec![require(&Relation::Table(table.clone()), name)?],
        WhichTriggers::Rule(name) => return super::rule::switch(cx, &Relation::Table(table), name, firing),
        WhichTriggers::User | WhichTriggers::All => table.triggers.clone(),
    };
    triggers.iter().try_for_each(|trigger| set_firing(cx, trigger, firing, only))?;
    if switch.which == WhichTriggers::All && !cx.is_superuser() {
        let own = table.constraints.iter().filter(|constraint| constraint.foreign_key().is_some());
        if own.count() + table.referenced_by.len() > 0 {
            bail!(INSUFFICIENT_PRIVILEGE, "permission denied: a foreign key's trigger is a system trigger");
        }
    } else if switch.which == WhichTriggers::All {
        let foreign_keys_disabled = firing == Firing::Disabled;
        edit.table.foreign_keys_disabled = foreign_keys_disabled;
        if table.is_partitioned() && !only {
            for partition in super::lineage::descendants(cx, table.oid, MODE)? {
                cx.put(Table { foreign_keys_disabled, ..Table::clone(&partition) })?;
            }
        }
    }
    Ok(())
}

fn set_firing(cx: &mut Context, trigger: &Trigger, firing: Firing, only: bool) -> Result<()> {
    cx.put(Trigger { firing, ..trigger.clone() })?;
    let copies = if only { Vec::new() } else { copies(cx, trigger, MODE)? };
    copies.iter().try_for_each(|copy| set_firing(cx, copy, firing, false))
}

/// Stores a trigger, in the place of one of its name if `or_replace`, and gives the partitions their copies.
fn install(cx: &mut Context, mut trigger: Trigger, or_replace: bool) -> Result<()> {
    runtime::check_stack()?;
    let relation =
        cx.catalog().relation(trigger.relation).ok_or_else(|| Error::internal("a locked relation has gone"))?;
    let (name, of) = (&trigger.name, relation.name());
    trigger.oid = match named(relation.triggers(), name) {
        None => cx.new_oid()?,
        Some(_) if !or_replace => return Err(duplicate(name, of)),
        Some(old) if old.parent.is_some() && trigger.parent.is_none() => {
            bail!(DUPLICATE_OBJECT, "trigger \"{name}\" for relation \"{of}\" is an internal or a child trigger")
        }
        Some(old) if old.constraint.is_some() => {
            bail!(DUPLICATE_OBJECT, "trigger \"{name}\" for relation \"{of}\" is a constraint trigger")
        }
        Some(old) => {
            // The partitions keep no copies of a statement's trigger.
            let stale = if trigger.for_each_row { Vec::new() } else { copies(cx, &old, MODE)? };
            drop::drop_silently(cx, &stale.iter().map(|copy| Address::Object(copy.oid)).collect::<Vec<_>>())?;
            old.oid
        }
    };
    if let (Some(constraint), Relation::Table(table)) = (&mut trigger.constraint, &relation) {
        super::constraint::check_name_is_free(table, &trigger.name)?;
        *constraint = TriggerConstraint { oid: cx.new_oid()?, ..*constraint };
    }
    cx.put(trigger.clone())?;
    let Relation::Table(table) = relation else { return Ok(()) };
    if table.is_partitioned() && trigger.for_each_row {
        for partition in super::lineage::children(cx, table.oid, MODE)? {
            copy_to(cx, &trigger, &table, partition, or_replace)?;
        }
    }
    Ok(())
}

fn copy_to(cx: &mut Context, trigger: &Trigger, parent: &Table, partition: Oid, or_replace: bool) -> Result<()> {
    let columns = ColumnMap::between(parent, &*lookup::table(cx, partition)?);
    install(cx, Trigger { relation: partition, parent: Some(trigger.oid), ..trigger.translated(&columns) }, or_replace)
}

/// For a table that has just become a partition.
pub(super) fn give_triggers(cx: &mut Context, parent: &Table, partition: Oid) -> Result<()> {
    let mut for_rows = parent.triggers.iter().filter(|trigger| trigger.for_each_row);
    for_rows.try_for_each(|trigger| copy_to(cx, trigger, parent, partition, false))
}

/// For a table that is no longer one.
pub(super) fn take_triggers(cx: &mut Context, partition: &Table) -> Result<()> {
    let copies = partition.triggers.iter().filter(|trigger| trigger.parent.is_some());
    drop::drop_silently(cx, &copies.map(|copy| Address::Object(copy.oid)).collect::<Vec<_>>())
}

/// A child's rows also go into its parent's transition tables, in another layout.
pub(super) fn check_can_have_parent(child: &Table) -> Result<()> {
    let Some(trigger) = child.triggers.iter().find(|trigger| trigger.for_each_row && trigger.has_transition_table())
    else {
        return Ok(());
    };
    let (role, place) = match child.bound {
        Some(_) => ("a partition", "on partitions"),
        None => ("an inheritance child", "in inheritance hierarchies"),
    };
    Err(error!(
        FEATURE_NOT_SUPPORTED,
        "trigger \"{}\" prevents table \"{}\" from becoming {role}", trigger.name, child.name
    )
    .detail(format!("ROW triggers with transition tables are not supported {place}.")))
}
