//! The routines behind comparisons and binary forms, which SQL can also call by name.

use types::format::Writer;
use types::named::*;
use types::order::comparable_pair;
use types::{CompareOp, Result, Type, Vector};

use crate::kernel::{spread, with_nulls, write_rows};
use crate::{Call, Registry};

/// Each type, and how the names of its comparisons, its three-way comparison and its `send` start.
const FAMILIES: [(Type, &str, &str, &str); 21] = [
    (BOOL, "bool", "btbool", "bool"),
    (INT2, "int2", "btint2", "int2"),
    (INT4, "int4", "btint4", "int4"),
    (INT8, "int8", "btint8", "int8"),
    (OID, "oid", "btoid", "oid"),
    (FLOAT4, "float4", "btfloat4", "float4"),
    (FLOAT8, "float8", "btfloat8", "float8"),
    (NAME, "name", "btname", "name"),
    (BPCHAR, "bpchar", "bpchar", "bpchar"),
    (BYTEA, "bytea", "bytea", "bytea"),
    (XID8, "xid8", "xid8", "xid8"),
    (TEXT, "text_", "bttext", "text"),
    (NUMERIC, "numeric_", "numeric_", "numeric_"),
    (DATE, "date_", "date_", "date_"),
    (TIME, "time_", "time_", "time_"),
    (TIMETZ, "timetz_", "timetz_", "timetz_"),
    (TIMESTAMP, "timestamp_", "timestamp_", "timestamp_"),
    (TIMESTAMPTZ, "timestamptz_", "timestamptz_", "timestamptz_"),
    (INTERVAL, "interval_", "interval_", "interval_"),
    (UUID, "uuid_", "uuid_", "uuid_"),
    (MONEY, "cash_", "cash_", "cash_"),
];

pub(crate) fn register(registry: &mut Registry) {
    use CompareOp::*;
    for (ty, comparison, three_way, send) in FAMILIES {
        let name = |start: &str, end: &str| &*format!("{start}{end}").leak();
        for (op, suffix) in [(Eq, "eq"), (Ne, "ne"), (Lt, "lt"), (Le, "le"), (Gt, "gt"), (Ge, "ge")] {
            let start = if ty == TEXT && matches!(op, Eq | Ne) { "text" } else { comparison };
            let holds = move |call: &Call<'_>| Ok(orderings(call, |ordering| op.holds(ordering)));
            registry.scalar(name(start, suffix), [ty, ty], BOOL).infallible().strict_batch(holds);
        }
        registry
            .scalar(name(three_way, "cmp"), [ty, ty], INT4)
            .strict_batch(|call| Ok(orderings(call, |ordering| ordering as i32)));
        registry.scalar(name(send, "send"), [ty], BYTEA).strict_batch(binary_form);
    }
}

fn orderings<R: types::Native>(call: &Call<'_>, result: impl Fn(std::cmp::Ordering) -> R) -> Vector {
    let (left, right) = (spread(call, 0), spread(call, 1));
    let (left, right) = comparable_pair(call.arg_types[0], &left, &right);
    with_nulls(
        call,
        R::wrap((0..call.len).map(|row| result(types::order::compare_rows(&left, row, &right, row))).collect()),
    )
}

fn binary_form(call: &Call<'_>) -> Result<Vector> {
    let writer = Writer::binary(call.arg_types[0]);
    write_rows(call, |row, out| {
        let (vector, at) = row.slot();
        (!vector.is_null(at)).then(|| writer.write(vector, at, row.format(), out)).map(Ok)
    })
}
