//! Foreign keys from and to partitioned tables.
//!
//! Each partition of the referencing table has a copy that checks its new rows. For each partition of the referenced
//! table, the referencing table has a further constraint that guards that partition's keys.

use std::sync::Arc;

use catalog::{Address, ColumnMap, Constraint, ConstraintKind, Database, Derivation, ForeignKey, Side, Table};
use hashbrown::{HashMap, HashSet};
use storage::LockMode;
use types::{Error, Oid, Result, bail};

use super::validate;
use crate::Context;
use crate::ddl::{drop, lineage, lookup};

const MODE: LockMode = LockMode::ShareRowExclusive;

/// Brings all that derives from a table's foreign keys into line with them.
pub(in crate::ddl) fn derive(cx: &mut Context, table: Oid) -> Result<()> {
    runtime::check_stack()?;
    guard_partitions(cx, table)?;
    let table = lookup::table(cx, table)?;
    if table.is_partitioned() && table.foreign_keys().next().is_some() {
        for partition in lineage::children(cx, table.oid, MODE)? {
            hand_down(cx, &table, partition)?;
        }
    }
    Ok(())
}

/// For a table that has just become a partition.
pub(in crate::ddl) fn attach(cx: &mut Context, parent: Oid, partition: Oid) -> Result<()> {
    let parent = lookup::table(cx, parent)?;
    if let Some((constraint, _)) = parent.foreign_keys().find(|(_, key)| key.parent == partition && key.checks_child())
    {
        let name = &lookup::table(cx, partition)?.name;
        bail!(
            FEATURE_NOT_SUPPORTED,
            "cannot attach table \"{name}\" as a partition because it is referenced by foreign key \"{}\"",
            constraint.name
        );
    }
    hand_down(cx, &parent, partition)?;
    let parent = lookup::table(cx, parent.oid)?;
    for (child, ..) in parent.references().filter(|(.., key)| key.guards_parent()) {
        cx.lock_relation(child, MODE)?;
        guard_partitions(cx, child)?;
    }
    Ok(())
}

/// For a table that has just ceased to be one.
pub(in crate::ddl) fn detach(cx: &mut Context, partition: Oid) -> Result<()> {
    let table = lookup::table(cx, partition)?;
    let mut guards = Vec::new();
    for (child, guard, _) in table.references().filter(|(.., key)| !key.checks_child()) {
        cx.lock_relation(child, LockMode::AccessExclusive)?;
        cx.require_no_pending_events(&table, "ALTER TABLE")?;
        if guard.enforced {
            cx.next_command();
            executor::modify::check_unreferenced(&*cx.statement()?, child, &table, guard)?;
        }
        guards.push(Address::Constraint { table: child, oid: guard.oid });
    }
    let mut table = Table::clone(&*lookup::table(cx, partition)?);
    for constraint in &mut table.constraints {
        if let ConstraintKind::ForeignKey(key) = &mut constraint.kind
            && !key.guards_parent()
        {
            cx.lock_relation(key.parent, MODE)?;
            (key.derivation, constraint.inherited) = (None, false);
        }
    }
    cx.put(table)?;
    guard_partitions(cx, partition)?;
    drop::drop_silently(cx, &guards)
}

/// The source's name if the table has no such constraint, and otherwise with a number that is new to the schema.
fn free_name(database: &Database, table: &Table, source: &str) -> String {
    if table.constraint(source).is_none() {
        return source.to_owned();
    }
    let others = database.relations_in(table.schema).filter_map(|relation| database.table(relation.oid()));
    let tables = others.map(|other| &**other).filter(|other| other.oid != table.oid).chain([table]);
    let taken: HashSet<_> = tables.flat_map(|table| &table.constraints).map(|it| it.name.as_str()).collect();
    let mut numbered = (1..).map(|number| {
        let suffix = format!("_{number}");
        format!("{}{suffix}", &source[..source.floor_char_boundary(parser::MAX_IDENTIFIER_BYTES - suffix.len())])
    });
    numbered.find(|name| !taken.contains(name.as_str())).unwrap_or_default()
}

fn derived(cx: &mut Context, name: String, source: &Constraint, key: ForeignKey) -> Result<Constraint> {
    Ok(Constraint {
        oid: cx.new_oid()?,
        name,
        inherited: true,
        kind: ConstraintKind::ForeignKey(key),
        ..source.clone()
    })
}

/// Gives a table a constraint for each partition of the tables that it refers to.
fn guard_partitions(cx: &mut Context, oid: Oid) -> Result<()> {
    let (stored, database) = (lookup::table(cx, oid)?, cx.catalog());
    let refers_to_partitions =
        |key: &ForeignKey| key.derivation.is_none() && database.children(key.parent).next().is_some();
    let roots: Vec<_> = stored.foreign_keys().filter(|(_, key)| refers_to_partitions(key)).collect();
    if roots.is_empty() {
        return Ok(());
    }
    let source_of = |constraint: &Constraint| {
        constraint.foreign_key().and_then(|key| Some((key.derivation?.constraint, key.parent)))
    };
    let known: HashMap<_, _> =
        stored.constraints.iter().enumerate().filter_map(|(at, it)| Some((source_of(it)?, at))).collect();
    let mut table = Table::clone(&stored);
    for (root, key) in roots {
        let parent = lookup::table(cx, key.parent)?;
        let Some(family) = cx.catalog().family(&parent).filter(|_| parent.is_partitioned()) else { continue };
        // Depth first. A new guard is named after the nearest one above it that was there before.
        let below = |above: usize| family.members[above].children.iter().rev().map(move |&member| (above, member));
        let mut pending: Vec<_> = below(0).map(|step| (step, root.clone(), root.name.clone())).collect();
        while let Some(((above, member), source, stem)) = pending.pop() {
            let Some(key) = source.foreign_key() else { continue };
            let partition = family.members[member].table.oid;
            let (place, stem) = match known.get(&(source.oid, partition)) {
                Some(&place) => (place, table.constraints[place].name.clone()),
                None => {
                    let key = key_for_partition(cx, oid, &source, key, &family.members[above].table, partition)?;
                    let name = free_name(&database, &table, &stem);
                    table.constraints.push(derived(cx, name, &source, key)?);
                    (table.constraints.len() - 1, stem)
                }
            };
            let guard = &mut table.constraints[place];
            (guard.deferral, guard.enforced, guard.validated) = (root.deferral, root.enforced, root.validated);
            pending.extend(below(member).map(|step| (step, guard.clone(), stem.clone())));
        }
    }
    cx.put(table)
}

fn key_for_partition(
    cx: &mut Context,
    child: Oid,
    source: &Constraint,
    key: &ForeignKey,
    above: &Table,
    partition: Oid,
) -> Result<ForeignKey> {
    cx.lock_relation(partition, MODE)?;
    let partition = lookup::table(cx, partition)?;
    let index =
        partition.index_attached_to(key.index).ok_or_else(|| Error::internal("a partition lacks a unique index"))?;
    let columns = ColumnMap::between(above, &partition);
    Ok(ForeignKey {
        parent: partition.oid,
        parent_columns: key.parent_columns.iter().map(|&position| columns.position(position)).collect(),
        index: index.oid,
        derivation: Some(Derivation { table: child, constraint: source.oid, side: Side::Parent }),
        ..key.clone()
    })
}

/// Keeps out writers, who could name a partition directly.
fn lock_with_partitions(cx: &mut Context, table: Oid) -> Result<()> {
    cx.lock_relation(table, MODE)?;
    if lookup::table(cx, table)?.is_partitioned() { lineage::descendants(cx, table, MODE).map(drop) } else { Ok(()) }
}

/// Gives a partition its parent's foreign keys. One that it has already is taken over.
fn hand_down(cx: &mut Context, parent: &Arc<Table>, partition: Oid) -> Result<()> {
    let mut has_changed = false;
    for (source, key) in parent.foreign_keys().filter(|(_, key)| key.checks_child()) {
        let mut table = Table::clone(&*lookup::table(cx, partition)?);
        let columns = ColumnMap::between(parent, &table);
        let translate = |positions: &[usize]| positions.iter().map(|&position| columns.position(position)).collect();
        let alone = ForeignKey {
            columns: translate(&key.columns),
            delete_sets: translate(&key.delete_sets),
            derivation: None,
            ..key.clone()
        };
        let derivation = Some(Derivation { table: parent.oid, constraint: source.oid, side: Side::Child });
        let copy = ForeignKey { derivation, ..alone.clone() };
        let place_of = |wanted: &dyn Fn(&Constraint) -> bool| table.constraints.iter().position(wanted);
        let existing = place_of(&|own| own.foreign_key().is_some_and(|own| own.derivation == derivation));
        let alike = place_of(&|own| own.foreign_key() == Some(&alone) && own.deferral == source.deferral);
        let before = existing.or(alike).map(|place| table.constraints[place].clone());
        let was_valid = before.as_ref().is_some_and(|own| own.validated);
        let validated = source.enforced && (source.validated || was_valid);
        let own = match before {
            Some(own) if existing.is_none() && own.enforced != source.enforced => bail!(
                INVALID_OBJECT_DEFINITION,
                "constraint \"{}\" enforceability conflicts with constraint \"{}\" on relation \"{}\"",
                source.name,
                own.name,
                table.name
            ),
            Some(own)
                if existing.is_some()
                    && (own.deferral, own.enforced, was_valid) == (source.deferral, source.enforced, validated) =>
            {
                continue;
            }
            Some(own) => Constraint { oid: own.oid, name: own.name, ..derived(cx, String::new(), source, copy)? },
            None => derived(cx, free_name(&cx.catalog(), &table, &source.name), source, copy)?,
        };
        let own = Constraint { validated, ..own };
        lock_with_partitions(cx, key.parent)?;
        cx.require_no_pending_events(&table, "ALTER TABLE")?;
        // The parent's constraint guards the referenced partitions from now on.
        let guards = table.foreign_keys().filter(|(_, key)| key.derivation.is_some_and(|it| it.constraint == own.oid));
        let guards: Vec<_> =
            guards.map(|(guard, _)| Address::Constraint { table: partition, oid: guard.oid }).collect();
        match existing.or(alike) {
            Some(place) => table.constraints[place] = own.clone(),
            None => table.constraints.push(own.clone()),
        }
        cx.put(table)?;
        drop::drop_silently(cx, &guards)?;
        if !was_valid {
            validate(cx, partition, &own)?;
        }
        has_changed = true;
    }
    if has_changed { derive(cx, partition) } else { Ok(()) }
}
