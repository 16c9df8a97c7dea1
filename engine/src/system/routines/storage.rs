//! Functions that measure relations' files.

use catalog::{Database, Privileges, Relation, predefined};
use functions::signature::*;
use functions::{Call, Registry};
use storage::{CounterState, FileId, LockMode, PAGE_SIZE};
use types::{Batch, Oid, Result, Type, Value, bail, error};

use super::{environment, table};
use crate::Environment;

const SEQUENCE_COLUMNS: [(&str, Type); 2] = [("last_value", INT8), ("is_called", BOOL)];

pub(super) fn register(registry: &mut Registry) {
    for (name, own, indexes) in
        [("pg_table_size", true, false), ("pg_indexes_size", false, true), ("pg_total_relation_size", true, true)]
    {
        registry
            .scalar(name, [REGCLASS], INT8)
            .volatile()
            .rows(move |call: &Call, oid: Oid| size(call, oid, own, indexes));
    }
    registry
        .scalar("pg_relation_size", [REGCLASS, TEXT], INT8)
        .volatile()
        .defaults([Value::from("main")])
        .rows(fork_size);
    registry.scalar("pg_database_size", [OID], INT8).volatile().rows(|call: &Call, oid: Oid| -> Result<i64> {
        let environment = environment(call)?;
        let missing = || error!(UNDEFINED_OBJECT, "database with OID {oid} does not exist");
        database_size(environment, environment.cluster_catalog().database(oid).ok_or_else(missing)?)
    });
    registry.scalar("pg_database_size", [NAME], INT8).volatile().rows(|call: &Call, name: &str| -> Result<i64> {
        let environment = environment(call)?;
        let missing = || error!(INVALID_CATALOG_NAME, "database \"{name}\" does not exist");
        database_size(environment, environment.cluster_catalog().database_named(name).ok_or_else(missing)?)
    });
    registry.scalar("pg_tablespace_size", [NAME], INT8).volatile().rows(tablespace_size);
    registry.scalar("pg_tablespace_size", [OID], INT8).volatile().rows(|call: &Call, oid: Oid| match oid.0 {
        1663 => tablespace_size(call, "pg_default"),
        1664 => tablespace_size(call, "pg_global"),
        other => tablespace_size(call, &other.to_string()),
    });
    registry.scalar("pg_relation_filenode", [REGCLASS], OID).stable().rows(|call: &Call, oid: Oid| -> Result<_> {
        let file = environment(call)?.catalog().relation(oid).and_then(|relation| relation.file());
        Ok(file.map(|file| Oid(file as u32)))
    });
    registry.scalar("pg_sequence_last_value", [REGCLASS], INT8).volatile().rows(|call: &Call, oid: Oid| -> Result<_> {
        let state = sequence_state(environment(call)?, oid, Privileges::SELECT | Privileges::USAGE)?;
        Ok(state.filter(|state| state.called).map(|state| state.value))
    });
    registry
        .set_returning("pg_get_sequence_data", [REGCLASS], RECORD)
        .columns(SEQUENCE_COLUMNS)
        .volatile()
        .table(sequence_data);
}

/// The lock keeps its files from being replaced.
pub(super) fn locked(environment: &Environment, oid: Oid) -> Result<Option<Relation>> {
    let guarded_by = environment.catalog().index(oid).map_or(oid, |index| index.table);
    Ok(environment.lock_relation(guarded_by, LockMode::AccessShare)?.relation(oid))
}

fn size(call: &Call, oid: Oid, own: bool, indexes: bool) -> Result<Option<i64>> {
    let environment = environment(call)?;
    let Some(relation) = locked(environment, oid)? else { return Ok(None) };
    let mut files: Vec<_> = relation.file().filter(|_| own).into_iter().collect();
    if let (Relation::Table(table), true) = (&relation, indexes) {
        files.extend(table.indexes.iter().map(|index| index.file));
    }
    let bytes =
        files.into_iter().map(|file| environment.cluster.storage.file_bytes(FileId(file))).sum::<Result<u64>>()?;
    Ok(Some(bytes.cast_signed()))
}

fn fork_size(call: &Call, oid: Oid, fork: &str) -> Result<Option<i64>> {
    if !matches!(fork, "main" | "fsm" | "vm" | "init") {
        return Err(error!(INVALID_PARAMETER_VALUE, "invalid fork name")
            .hint("Valid fork names are \"main\", \"fsm\", \"vm\", and \"init\"."));
    }
    let environment = environment(call)?;
    let Some(relation) = locked(environment, oid)? else { return Ok(None) };
    // PostgreSQL's other forks have no counterparts.
    let Some(file) = relation.file().filter(|_| fork == "main") else { return Ok(Some(0)) };
    Ok(Some(i64::from(environment.cluster.storage.relation(FileId(file), 0)?.page_count()) * PAGE_SIZE as i64))
}

fn database_size(environment: &Environment, database: &Database) -> Result<i64> {
    if !environment.has_privileges_of(predefined::READ_ALL_STATS) {
        database.require(environment.user(), &database.info.securable(), Privileges::CONNECT)?;
    }
    Ok(bytes_of(environment, database))
}

/// Every database is in `pg_default`.
fn tablespace_size(call: &Call, name: &str) -> Result<i64> {
    let environment = environment(call)?;
    match name {
        "pg_default" => Ok(environment.cluster_catalog().databases().map(|each| bytes_of(environment, each)).sum()),
        "pg_global" if environment.has_privileges_of(predefined::READ_ALL_STATS) => Ok(0),
        "pg_global" => bail!(INSUFFICIENT_PRIVILEGE, "permission denied for tablespace {name}"),
        _ => bail!(UNDEFINED_OBJECT, "tablespace \"{name}\" does not exist"),
    }
}

/// No lock is held, so files that have just been dropped are passed over.
fn bytes_of(environment: &Environment, database: &Database) -> i64 {
    let files = database.relations().filter_map(|relation| relation.file());
    files.filter_map(|file| environment.cluster.storage.file_bytes(FileId(file)).ok()).sum::<u64>().cast_signed()
}

/// None unless the user has one of the privileges.
fn sequence_state(environment: &Environment, oid: Oid, needed: Privileges) -> Result<Option<CounterState>> {
    match locked(environment, oid)? {
        Some(Relation::Sequence(_)) if environment.catalog().require_on(environment.user(), oid, needed).is_err() => {
            Ok(None)
        }
        Some(Relation::Sequence(sequence)) => {
            Ok(Some(environment.cluster.storage.counter(FileId(sequence.file))?.get()))
        }
        Some(other) => bail!(WRONG_OBJECT_TYPE, "\"{}\" is not a sequence", other.name()),
        None => Ok(None),
    }
}

pub(super) fn relation_argument(call: &Call) -> Oid {
    Oid(call.args[0].value(0).as_i64().unwrap_or(0) as u32)
}

fn sequence_data(call: &Call) -> Result<Batch> {
    let state = sequence_state(environment(call)?, relation_argument(call), Privileges::SELECT)?;
    Ok(table(SEQUENCE_COLUMNS, [[state.map(|state| state.value).into(), state.map(|state| state.called).into()]]))
}
