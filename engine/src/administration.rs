//! Functions that act on connections.

use std::time::{Duration, Instant};

use functions::signature::{BOOL, INT4, INT8, OID, TEXT, TID, TIMESTAMPTZ, VOID};
use functions::{Call, Registry};
use types::array::Array;
use types::{Batch, Oid, Result, SqlState, Value, Vector, bail};

use crate::notification::Request;
use crate::registry::by_administrator;
use crate::transaction::warning;
use crate::{Backend, Environment, portal};

pub(crate) fn register(registry: &mut Registry) {
    registry.scalar("pg_cancel_backend", [INT4], BOOL).volatile().rows(cancel);
    registry.scalar("pg_terminate_backend", [INT4, INT8], BOOL).volatile().defaults([Value::I64(0)]).rows(terminate);
    registry.scalar("pg_blocking_pids", [INT4], INT4.array().expect("it has one")).volatile().rows(blocking_pids);
    registry.scalar("pg_notify", [TEXT, TEXT], VOID).volatile().rows(notify);
    registry.set_returning("pg_listening_channels", [], TEXT).stable().table(listening_channels);
    registry.scalar("pg_postmaster_start_time", [], TIMESTAMPTZ).stable().rows(start_time);
    registry.scalar("pg_cursor_ctid", [TEXT, OID], TID).stable().rows(cursor_ctid);
}

fn signal(environment: &Environment, pid: i32, action: &str, send: impl FnOnce(&Backend)) -> Result<bool> {
    let found = environment.cluster.registry.find(pid as u32);
    match &found {
        Some(backend) => {
            let role = backend.roles.lock().login;
            environment.require_signal(role, action)?;
            send(backend)
        }
        None => {
            environment.notice(warning(SqlState::WARNING, format!("PID {pid} is not a PostgreSQL backend process")))
        }
    }
    Ok(found.is_some())
}

fn cancel(call: &Call, pid: i32) -> Result<bool> {
    let found = signal(call.environment_as()?, pid, "cancel query", |backend| backend.interrupt.cancel())?;
    runtime::check_interrupt().map(|()| found)
}

/// With a timeout, true only if the connection has gone by then.
fn terminate(call: &Call, pid: i32, milliseconds: i64) -> Result<bool> {
    let environment = call.environment_as::<Environment>()?;
    let Ok(timeout) = u32::try_from(milliseconds).map(|count| Duration::from_millis(count.into())) else {
        bail!(NUMERIC_VALUE_OUT_OF_RANGE, "\"timeout\" must not be negative");
    };
    let found =
        signal(environment, pid, "terminate process", |backend| backend.interrupt.terminate(by_administrator()))?;
    runtime::check_interrupt()?;
    let began = Instant::now();
    while found && !timeout.is_zero() && environment.cluster.registry.find(pid as u32).is_some() {
        if began.elapsed() > timeout {
            return Ok(false);
        }
        runtime::sleep(Duration::from_millis(2))?;
    }
    Ok(found)
}

fn blocking_pids(call: &Call, pid: i32) -> Result<Array> {
    let blockers = call.environment_as::<Environment>()?.cluster.storage.blocking_connections(pid as u32);
    Ok(Array::list(INT4, blockers.into_iter().map(|pid| pid as i32).collect::<Vec<_>>().into()))
}

fn notify(call: &Call, channel: Option<&str>, payload: Option<&str>) -> Result<()> {
    let request = Request::notify(channel.unwrap_or_default(), payload.unwrap_or_default())?;
    call.environment_as::<Environment>()?.connection.local.lock().requests.push(request);
    Ok(())
}

fn listening_channels(call: &Call) -> Result<Batch> {
    let channels = call.environment_as::<Environment>()?.connection.mailbox.channels();
    let values: Vec<Value> = channels.into_iter().map(Value::from).collect();
    Ok(Batch::from_vectors([Vector::from_values(TEXT.physical(), &values)], values.len()))
}

fn start_time(call: &Call) -> Result<i64> {
    Ok(call.environment_as::<Environment>()?.cluster.started)
}

/// What `WHERE CURRENT OF` compares `ctid` with.
fn cursor_ctid(call: &Call, cursor: &str, table: Oid) -> Result<Option<i64>> {
    let environment = call.environment_as::<Environment>()?;
    let cursors = environment.connection.cursors.lock();
    let listing = cursors.iter().filter_map(std::sync::Weak::upgrade).find(|listing| listing.row.name == cursor);
    let listing = listing.ok_or_else(|| portal::missing("cursor", cursor))?;
    let Some(table) = environment.catalog().table(table) else { bail!(UNDEFINED_TABLE, "no table has OID {table}") };
    let Some(found) = listing.current_of(environment.catalog(), table)?.as_i64() else { return Ok(None) };
    drop(cursors);
    // The row may have been updated since the cursor read it.
    let (heap, transaction) = (executor::Relations::table(environment, table)?, &environment.transaction);
    let Some(newest) = heap.current_version(transaction, storage::Tid::from_u64(found as u64))? else {
        return Ok(Some(found));
    };
    let inserter = heap.read(&[newest], &[storage::am::ScanColumn::Inserter])?.columns[0].values::<i64>()[0];
    let is_visible = match transaction.status(storage::WriteId(inserter as u64)) {
        storage::WriteStatus::Committed => {
            use parser::ast::IsolationLevel::{ReadCommitted, ReadUncommitted};
            matches!(environment.settings.transaction.isolation, ReadCommitted | ReadUncommitted)
        }
        status => status == storage::WriteStatus::Own,
    };
    Ok(Some(if is_visible { newest.to_u64() as i64 } else { found }))
}
