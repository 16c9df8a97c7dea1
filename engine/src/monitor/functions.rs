//! Functions that act on the server as a whole.

use functions::signature::{BOOL, INT8, OID, TIMESTAMPTZ, VOID};
use functions::{Call, Registry};
use types::{Oid, Result, Type, Value};

use crate::Environment;

pub(crate) fn register(registry: &mut Registry) {
    registry.scalar("pg_reload_conf", [], BOOL).volatile().rows(reload);
    registry.scalar("pg_conf_load_time", [], TIMESTAMPTZ).stable().rows(load_time);
    registry.scalar("pg_switch_wal", [], Type::PG_LSN).volatile().rows(archive_now);
    registry.scalar("pg_current_wal_insert_lsn", [], Type::PG_LSN).volatile().rows(log_end);
    for name in ["pg_current_wal_lsn", "pg_current_wal_flush_lsn"] {
        registry.scalar(name, [], Type::PG_LSN).volatile().rows(log_durable);
    }
    registry.scalar("pg_stat_reset", [], VOID).volatile().rows(reset);
    // There is no standby, and the log has no file.
    for name in ["pg_last_wal_receive_lsn", "pg_last_wal_replay_lsn"] {
        registry.scalar(name, [], Type::PG_LSN).volatile().rows(|| None::<i64>);
    }
    registry.scalar("pg_last_xact_replay_timestamp", [], TIMESTAMPTZ).volatile().rows(|| None::<i64>);
    registry.scalar("pg_current_logfile", [], Type::TEXT).volatile().rows(|| None::<String>);
    // Counts are never buffered or cached, so these have nothing to do.
    for name in ["pg_stat_force_next_flush", "pg_stat_clear_snapshot"] {
        registry.scalar(name, [], VOID).volatile().rows(nothing);
    }
    let everything = [Oid::INVALID.into(), Oid::INVALID.into(), Value::I64(0)];
    registry
        .scalar("pg_stat_statements_reset", [OID, OID, INT8], TIMESTAMPTZ)
        .volatile()
        .defaults(everything)
        .rows(reset_statements);
}

fn reload(call: &Call) -> Result<bool> {
    let operator = call.environment_as::<Environment>()?.cluster.operation.operator.get();
    Ok(runtime::blocking(|| operator.inspect(|operator| operator.reload()).is_some()))
}

fn load_time(call: &Call) -> Result<i64> {
    Ok(call.environment_as::<Environment>()?.cluster.operation.loaded.read().at)
}

/// The archive takes part of a segment, so there is no need to end one.
fn archive_now(call: &Call) -> Result<i64> {
    call.environment_as::<Environment>()?.cluster.storage.archive_now()?;
    log_durable(call)
}

fn log_end(call: &Call) -> Result<i64> {
    Ok(call.environment_as::<Environment>()?.cluster.storage.log_end().0 as i64)
}

fn log_durable(call: &Call) -> Result<i64> {
    Ok(call.environment_as::<Environment>()?.cluster.storage.log_durable().0 as i64)
}

fn reset(call: &Call) -> Result<()> {
    let environment = call.environment_as::<Environment>()?;
    environment.cluster.reset_counts(environment.catalog());
    Ok(())
}

fn nothing(_: &Call) -> Result<()> {
    Ok(())
}

/// Zero stands for any.
fn reset_statements(call: &Call, user: Oid, database: Oid, query: i64) -> Result<i64> {
    let statements = &call.environment_as::<Environment>()?.cluster.monitor.statements;
    if (user, database, query) == (Oid::INVALID, Oid::INVALID, 0) {
        statements.start_again();
    }
    statements.remove(|key| {
        [Oid::INVALID, key.user].contains(&user)
            && [Oid::INVALID, key.database].contains(&database)
            && [0, key.query].contains(&query)
    });
    Ok(types::datetime::now())
}
