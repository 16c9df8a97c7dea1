//! `TRUNCATE`.

use std::sync::Arc;

use catalog::Privileges;
use catalog::{Address, Table, TriggerEvent};
use executor::modify::StatementTriggers;
use hashbrown::HashSet;
use parser::ast::{QualifiedName, SequenceOption};
use storage::LockMode;
use types::{Error, Oid, Result, error};

use super::{index, lookup, sequence};
use crate::Context;

pub(super) fn truncate(cx: &mut Context, names: &[QualifiedName], restart_identity: bool, cascade: bool) -> Result<()> {
    let mut tables = Vec::new();
    for name in names {
        let table =
            lookup::open_table(cx, name, LockMode::AccessExclusive, lookup::Need::Privilege(Privileges::TRUNCATE))?;
        tables.push(table.oid);
        if !name.only {
            tables.extend(super::lineage::accessible_descendants(cx, table.oid, LockMode::AccessExclusive)?);
        } else if table.is_partitioned() {
            return Err(error!(WRONG_OBJECT_TYPE, "cannot truncate only a partitioned table")
                .hint("Do not specify the ONLY keyword, or use TRUNCATE ONLY on the partitions directly."));
        }
    }
    let mut listed = HashSet::new();
    tables.retain(|&oid| listed.insert(oid));
    let mut done = 0;
    while let Some(&oid) = tables.get(done) {
        cx.require_unused(oid, "TRUNCATE")?;
        let parent = lookup::table(cx, oid)?;
        for (child, ..) in parent.references() {
            if !listed.insert(child) {
                continue;
            }
            if !cascade {
                let child = lookup::table(cx, child)?;
                return Err(error!(
                    FEATURE_NOT_SUPPORTED,
                    "cannot truncate a table referenced in a foreign key constraint"
                )
                .detail(format!("Table \"{}\" references \"{}\".", child.name, parent.name))
                .hint(format!("Truncate table \"{}\" at the same time, or use TRUNCATE ... CASCADE.", child.name)));
            }
            cx.require(child, Privileges::TRUNCATE)?;
            cx.lock_relation(child, LockMode::AccessExclusive)?;
            let name = &lookup::table(cx, child)?.name;
            cx.notice(Error::notice(format!("truncate cascades to table \"{name}\"")));
            tables.push(child);
            if lookup::table(cx, child)?.is_partitioned() {
                let partitions = super::descendants(cx, child, LockMode::AccessExclusive)?;
                tables.extend(partitions.iter().map(|partition| partition.oid).filter(|&oid| listed.insert(oid)));
            }
        }
        done += 1;
    }
    let triggers = |&oid: &Oid| Ok(StatementTriggers::new(&lookup::table(cx, oid)?, TriggerEvent::Truncate));
    let (triggers, statement) = (tables.iter().map(triggers).collect::<Result<Vec<_>>>()?, cx.statement()?);
    let in_use: Vec<_> = tables.iter().map(|&oid| (oid, planner::bind::RelationLock::RowExclusive)).collect();
    let begin = || triggers.iter().try_for_each(|each| each.begin(&statement));
    cx.lend(|| crate::routine::as_query(&statement.snapshot, &in_use, begin))?;
    for oid in tables {
        let table = lookup::table(cx, oid)?;
        cx.transaction().note_write(oid, &mut |_| Ok(None))?;
        empty(cx, &table)?;
        if restart_identity {
            for owned in owned_sequences(cx, table.oid) {
                cx.require_owner(owned)?;
                sequence::change(cx, owned, &[SequenceOption::Restart(None)])?;
            }
        }
    }
    triggers.iter().try_for_each(|each| each.end(&statement))?;
    cx.lend(|| statement.fire_after_events())
}

/// For `ON COMMIT DELETE ROWS`: a table's children must be emptied along with it.
pub(super) fn check_emptied_together(cx: &Context, table: &Arc<Table>) -> Result<()> {
    for (child, ..) in table.references() {
        let child = lookup::table(cx, child)?;
        if child.on_commit != table.on_commit {
            return Err(error!(FEATURE_NOT_SUPPORTED, "unsupported ON COMMIT and foreign key combination").detail(
                format!(
                    "Table \"{}\" references \"{}\", but they do not have the same ON COMMIT setting.",
                    child.name, table.name
                ),
            ));
        }
    }
    Ok(())
}

pub(super) fn empty(cx: &mut Context, table: &Table) -> Result<()> {
    let file = lookup::replace_file(cx, table.file, table.persistence)?;
    cx.put(Table { file, ..table.clone() })?;
    table.all_indexes().try_for_each(|index| index::rebuild(cx, index))
}

pub(super) fn owned_sequences(cx: &Context, table: Oid) -> Vec<Oid> {
    let database = cx.catalog();
    let dependents = database.dependents(Address::Object(table)).into_iter().map(|each| each.dependent.object());
    dependents.filter(|oid| database.sequence(*oid).is_some()).collect()
}
