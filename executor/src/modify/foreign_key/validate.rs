//! Checking all of a table's rows against a foreign key.
//!
//! No rows are locked: the constraint is in force for other transactions already, or they are locked out.

use std::sync::Arc;

use catalog::{Constraint, ForeignKey, Table};
use storage::LockMode;
use storage::am::{Scan, ScanRequest};
use types::{BATCH_ROWS, Batch, Error, Oid, Result, error};

use super::child::{ParentSearch, orphans};
use super::describe_key;
use super::finder::Keys;
use crate::Statement;
use crate::modify::constraints::about_table;

/// Judges a batch of a child's keys as they are stored, given which of them the parent has.
type Judge<'a> = &'a (dyn Fn(&ParentSearch, &Batch, &Keys, &[bool]) -> Result<()> + Sync);

/// For a table's own rows, and not its partitions'.
pub fn validate_foreign_key(statement: &Statement, child: &Arc<Table>, constraint: &Constraint) -> Result<()> {
    let Some(key) = constraint.foreign_key() else { return Ok(()) };
    look_up_all(statement, child, key, &|search, stored, keys, found| match orphans(key, keys, found).next() {
        Some(row) => Err(search.violation(statement, constraint, stored, row)),
        None => Ok(()),
    })
}

/// Fails if the constraint that guards a partition, which is to be detached, has any children in it.
pub fn check_unreferenced(statement: &Statement, child: Oid, partition: &Table, guard: &Constraint) -> Result<()> {
    let database = statement.relations.database()?;
    let (Some(whole), Some(key)) = (database.table(child), guard.foreign_key()) else { return Ok(()) };
    let family = database.family(whole).filter(|_| whole.is_partitioned());
    for table in [whole].into_iter().chain(family.iter().flat_map(|family| family.descendants())) {
        let database = statement.relations.session()?.lock_table(table.oid, LockMode::Share)?;
        let Some(table) = database.table(table.oid) else { continue };
        let columns = catalog::ColumnMap::between(whole, table);
        let key = &ForeignKey { columns: key.columns.iter().map(|&at| columns.position(at)).collect(), ..key.clone() };
        look_up_all(statement, table, key, &|_, stored, keys, found| {
            let Some(row) = (0..).zip(found).filter(|(_, found)| **found).map(|(key, _)| keys.row(key)).min() else {
                return Ok(());
            };
            let (name, described) = (&guard.name, describe_key(statement, table, &key.columns, stored, row));
            let error = error!(
                FOREIGN_KEY_VIOLATION,
                "removing partition \"{}\" violates foreign key constraint \"{name}\"", partition.name
            );
            let detail = format!("{described} is still referenced from table \"{}\".", whole.name);
            Err(about_table(error.detail(detail).constraint(name), statement, whole))
        })?;
    }
    Ok(())
}

fn look_up_all(statement: &Statement, child: &Arc<Table>, key: &ForeignKey, judge: Judge<'_>) -> Result<()> {
    let session = &*statement.relations.session()?;
    let database = session.lock_table(key.parent, LockMode::RowShare)?;
    let parent = database.table(key.parent).ok_or_else(|| Error::internal("a foreign key's parent has gone"))?;
    // Workers must not be the ones to wait for a lock.
    for partition in database.family(parent).iter().filter(|_| parent.is_partitioned()).flat_map(|it| it.descendants())
    {
        session.lock_table(partition.oid, LockMode::RowShare)?;
    }
    let new_search = || ParentSearch::new(session, &database, child, parent, key);
    let (reader, snapshot) = (new_search()?.child, &statement.transaction().snapshot());
    let request =
        ScanRequest { snapshot, prefetcher: &statement.prefetcher, columns: &reader.scan_columns(), keys: &[] };
    let mut scan = reader.heap.begin_scan(request)?;
    let workers = statement.limits.workers.min(runtime::workers());
    let parts = if workers > 1 { scan.split(workers) } else { None }.unwrap_or_else(|| vec![scan]);
    let check = |mut scan: Box<dyn Scan>| {
        let mut search = new_search()?;
        while let Some(stored) = scan.next(16 * BATCH_ROWS)? {
            let keys = search.child.keys(statement, &stored)?;
            let mut found = vec![false; keys.len()];
            search.parent.find(statement, session, snapshot, &keys, &mut |_, matches| {
                matches.iter().for_each(|each| found[each.key as usize] = true);
                Ok(())
            })?;
            judge(&search, &stored, &keys, &found)?;
        }
        Ok(())
    };
    runtime::parallel(parts, check).map(drop)
}
