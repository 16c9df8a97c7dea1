//! Small facts about the server and the connection, which tools ask for as they start.

use functions::signature::*;
use functions::{Call, Registry};
use storage::Use;
use storage::am::Table as _;
use types::datetime::MICROS_PER_SECOND;
use types::format::{Format, TimeZone, parse_text};
use types::interval::Interval;
use types::{Batch, Oid, Result, Type, Value, Vector};

use super::{environment, table};
use crate::tables::open_heap;

/// PostgreSQL counts a length word with each value of varying size.
const LENGTH_WORD: usize = 4;
const ZONE_COLUMNS: [(&str, Type); 4] = [("name", TEXT), ("abbrev", TEXT), ("utc_offset", INTERVAL), ("is_dst", BOOL)];

pub(super) fn register(registry: &mut Registry) {
    // Recovery ends before the first connection, and there are no standbys.
    for name in ["pg_is_in_recovery", "pg_jit_available"] {
        registry.scalar(name, [], BOOL).volatile().rows(|| false);
    }
    registry
        .scalar("current_query", [], TEXT)
        .volatile()
        .rows(|call: &Call| -> Result<String> { Ok(environment(call)?.connection.activity().query) });
    registry
        .scalar("inet_client_addr", [], INET)
        .stable()
        .batch(|call| address(call, environment(call)?.connection.client.map(|address| address.ip())));
    registry
        .scalar("inet_server_addr", [], INET)
        .stable()
        .batch(|call| address(call, environment(call)?.connection.server_address));
    registry.scalar("inet_client_port", [], INT4).stable().rows(|call: &Call| -> Result<Option<i32>> {
        Ok(environment(call)?.connection.client.map(|address| address.port().into()))
    });
    registry.scalar("inet_server_port", [], INT4).stable().rows(|call: &Call| -> Result<Option<i32>> {
        Ok(environment(call)?.connection.client.and_then(|_| call.environment.setting("port")?.parse().ok()))
    });
    registry
        .scalar("system_user", [], TEXT)
        .stable()
        .rows(|call: &Call| -> Result<Option<String>> { Ok(environment(call)?.connection.system_user.clone()) });
    for (name, counted) in [
        ("pg_stat_get_numscans", Use::Scans),
        ("pg_stat_get_tuples_returned", Use::Scanned),
        ("pg_stat_get_tuples_fetched", Use::Fetched),
        ("pg_stat_get_tuples_inserted", Use::Inserted),
        ("pg_stat_get_tuples_updated", Use::Updated),
        ("pg_stat_get_tuples_hot_updated", Use::UpdatedInPlace),
        ("pg_stat_get_tuples_deleted", Use::Deleted),
    ] {
        registry.scalar(name, [OID], INT8).stable().rows(move |call: &Call, oid: Oid| count(call, oid, counted));
    }
    for (name, are_live) in [("pg_stat_get_live_tuples", true), ("pg_stat_get_dead_tuples", false)] {
        registry.scalar(name, [OID], INT8).stable().rows(move |call: &Call, oid: Oid| rows(call, oid, are_live));
    }
    registry.set_returning("pg_timezone_names", [], RECORD).columns(ZONE_COLUMNS).stable().table(zones);
    registry.scalar("pg_column_size", [ANY], INT4).stable().strict_batch(value_sizes);
}

fn address(call: &Call, address: Option<std::net::IpAddr>) -> Result<Vector> {
    let text = address.map(|address| address.to_canonical().to_string());
    let address = text.map_or(Ok(Value::Null), |text| parse_text(INET, &text, &Format::default()))?;
    Ok(Vector::from_values(INET.physical(), std::iter::repeat_n(&address, call.len)))
}

fn zones(call: &Call) -> Result<Batch> {
    let now = environment(call)?.transaction_start;
    let row = |name: String| {
        let zone = TimeZone::named(&name)?;
        let offset = Interval::from_micros(i64::from(zone.offset_at(now)) * MICROS_PER_SECOND);
        Some([
            name.into(),
            zone.abbreviation_at(now).into(),
            offset.to_bits().into(),
            zone.is_daylight_time_at(now).into(),
        ])
    };
    Ok(table(ZONE_COLUMNS, TimeZone::names().filter_map(row)))
}

fn rows(call: &Call, oid: Oid, are_live: bool) -> Result<i64> {
    let environment = environment(call)?;
    let table = environment.catalog().table(oid).filter(|table| table.kind == catalog::TableKind::Heap);
    // It is not locked, so it may have been dropped.
    let size = table.and_then(|table| Some(open_heap(&environment.cluster.storage, table).ok()?.size()));
    Ok(size.map_or(0, |size| if are_live { size.rows } else { size.dead_rows }) as i64)
}

fn count(call: &Call, oid: Oid, counted: Use) -> Result<i64> {
    let environment = environment(call)?;
    let file = environment.catalog().relation(oid).and_then(|relation| relation.file());
    Ok(file.map_or(0, |file| environment.cluster.used(file, 0..1)[counted] as i64))
}

/// Before any compression.
fn value_sizes(call: &Call) -> Result<Vector> {
    let (values, fixed) = (call.args[0], call.arg_types[0].info().length);
    let size = |row: usize| match values.value(if values.len() == 1 { 0 } else { row }) {
        Value::Null => Value::Null,
        _ if fixed > 0 => Value::I32(fixed.into()),
        Value::Bytes(bytes) => Value::I32((bytes.len() + LENGTH_WORD) as i32),
        _ => Value::I32(size_of::<i64>() as i32),
    };
    Ok(Vector::from_values(INT4.physical(), &(0..call.len).map(size).collect::<Vec<_>>()))
}
