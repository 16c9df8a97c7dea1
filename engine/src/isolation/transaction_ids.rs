//! Functions that show transaction ids.

use functions::{Call, Registry};
use storage::WriteStatus;
use types::format::parse_text;
use types::{Result, Type, Value, bail};

use crate::Environment;

pub(crate) fn register(registry: &mut Registry) {
    let families = [
        (
            ["txid_current", "txid_current_if_assigned", "txid_status", "txid_current_snapshot"],
            Type::INT8,
            Type::TXID_SNAPSHOT,
        ),
        (
            ["pg_current_xact_id", "pg_current_xact_id_if_assigned", "pg_xact_status", "pg_current_snapshot"],
            Type::XID8,
            Type::PG_SNAPSHOT,
        ),
    ];
    for ([current, if_assigned, status, snapshot], id_type, snapshot_type) in families {
        registry.scalar(current, [], id_type).stable().rows(current_id);
        registry.scalar(if_assigned, [], id_type).stable().rows(assigned_id);
        registry.scalar(status, [id_type], Type::TEXT).volatile().rows(status_of);
        registry
            .scalar(snapshot, [], snapshot_type)
            .stable()
            .rows(move |call: &Call| current_snapshot(call, snapshot_type));
    }
}

fn current_id(call: &Call) -> Result<Option<i64>> {
    call.environment_as::<Environment>()?.transaction.write_id();
    assigned_id(call)
}

fn assigned_id(call: &Call) -> Result<Option<i64>> {
    Ok(call.environment_as::<Environment>()?.transaction.id().map(|id| id as i64))
}

fn status_of(call: &Call, id: i64) -> Result<Option<String>> {
    let transaction = &call.environment_as::<Environment>()?.transaction;
    let status = match transaction.status_of_id(id as u64) {
        _ if id == 0 || transaction.is_forgotten(id as u64) => return Ok(None),
        None => bail!(INVALID_PARAMETER_VALUE, "transaction ID {} is in the future", id as u64),
        Some(WriteStatus::Own | WriteStatus::Running) => "in progress",
        Some(WriteStatus::Committed) => "committed",
        Some(WriteStatus::Aborted) => "aborted",
    };
    Ok(Some(status.into()))
}

fn current_snapshot(call: &Call, ty: Type) -> Result<Value> {
    let environment = call.environment_as::<Environment>()?;
    let (hidden, end) = environment.transaction.statement_snapshot().hidden_ids();
    let first = hidden.first().copied().unwrap_or(end);
    let others = hidden.iter().filter(|&&id| Some(id) != environment.transaction.id());
    let text = format!("{first}:{end}:{}", others.map(u64::to_string).collect::<Vec<_>>().join(","));
    parse_text(ty, &text, &functions::Environment::format(environment))
}
