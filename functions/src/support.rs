//! The routines behind comparisons and binary forms, which SQL can also call by name.

use std::cmp::Ordering;

use types::format::Writer;
use types::named::*;
use types::order::{comparable_pair, compare_rows};
use types::{CompareOp, Native, Result, Type, Vector};

use crate::aliases::forward;
use crate::kernel::{map_rows, spread, with_nulls, write_rows};
use crate::{Call, FunctionRef, Registry};

/// Each type, and how the names of its comparisons, its three-way comparison, its `send` and its `larger` start. It
/// lacks those whose start is empty.
const FAMILIES: [(Type, [&str; 4]); 38] = [
    (BOOL, ["bool", "btbool", "bool", ""]),
    (CHAR, ["char", "btchar", "char", ""]),
    (INT2, ["int2", "btint2", "int2", "int2"]),
    (INT4, ["int4", "btint4", "int4", "int4"]),
    (INT8, ["int8", "btint8", "int8", "int8"]),
    (OID, ["oid", "btoid", "oid", "oid"]),
    (FLOAT4, ["float4", "btfloat4", "float4", "float4"]),
    (FLOAT8, ["float8", "btfloat8", "float8", "float8"]),
    (NAME, ["name", "btname", "name", ""]),
    (BPCHAR, ["bpchar", "bpchar", "bpchar", "bpchar_"]),
    (BYTEA, ["bytea", "bytea", "bytea", "bytea_"]),
    (XID8, ["xid8", "xid8", "xid8", "xid8_"]),
    (TID, ["tid", "bttid", "tid", "tid"]),
    (TEXT, ["text_", "bttext", "text", "text_"]),
    (NUMERIC, ["numeric_", "numeric_", "numeric_", "numeric_"]),
    (DATE, ["date_", "date_", "date_", "date_"]),
    (TIME, ["time_", "time_", "time_", "time_"]),
    (TIMETZ, ["timetz_", "timetz_", "timetz_", "timetz_"]),
    (TIMESTAMP, ["timestamp_", "timestamp_", "timestamp_", "timestamp_"]),
    (TIMESTAMPTZ, ["timestamptz_", "timestamptz_", "timestamptz_", "timestamptz_"]),
    (INTERVAL, ["interval_", "interval_", "interval_", "interval_"]),
    (UUID, ["uuid_", "uuid_", "uuid_", ""]),
    (MONEY, ["cash_", "cash_", "cash_", ""]),
    (BIT, ["bit", "bit", "bit_", ""]),
    (VARBIT, ["varbit", "varbit", "varbit_", ""]),
    (INET, ["network_", "network_", "inet_", "network_"]),
    (MACADDR, ["macaddr_", "macaddr_", "macaddr_", ""]),
    (MACADDR8, ["macaddr8_", "macaddr8_", "macaddr8_", ""]),
    (PG_LSN, ["pg_lsn_", "pg_lsn_", "pg_lsn_", "pg_lsn_"]),
    (JSONB, ["jsonb_", "jsonb_", "jsonb_", ""]),
    (TSVECTOR, ["tsvector_", "tsvector_", "tsvector", ""]),
    (TSQUERY, ["tsquery_", "tsquery_", "tsquery", ""]),
    (OIDVECTOR, ["oidvector", "btoidvector", "", ""]),
    (ANYARRAY, ["array_", "btarray", "", "array_"]),
    (ANYENUM, ["enum_", "enum_", "", "enum_"]),
    (ANYRANGE, ["range_", "range_", "", ""]),
    (ANYMULTIRANGE, ["multirange_", "multirange_", "", ""]),
    (RECORD, ["record_", "btrecord", "", ""]),
];

const COMPARISONS: [(CompareOp, &str); 6] = {
    use CompareOp::*;
    [(Eq, "eq"), (Ne, "ne"), (Lt, "lt"), (Le, "le"), (Gt, "gt"), (Ge, "ge")]
};
const ARITHMETIC: [(&str, &str); 4] = [("+", "pl"), ("-", "mi"), ("*", "mul"), ("/", "div")];

fn joined(start: &str, end: &str) -> &'static str {
    format!("{start}{end}").leak()
}

pub(crate) fn register(registry: &mut Registry) {
    for (ty, [comparison, three_way, send, extreme]) in FAMILIES {
        for (op, suffix) in COMPARISONS {
            let start = if ty == TEXT && matches!(op, CompareOp::Eq | CompareOp::Ne) { "text" } else { comparison };
            let holds = move |call: &Call<'_>| Ok(orderings(call, |ordering| op.holds(ordering)));
            registry.scalar(joined(start, suffix), [ty, ty], BOOL).infallible().strict_batch(holds);
            registry.list_last_as(op.symbol());
        }
        registry
            .scalar(joined(three_way, "cmp"), [ty, ty], INT4)
            .strict_batch(|call| Ok(orderings(call, |ordering| ordering as i32)));
        if !send.is_empty() {
            registry.scalar(joined(send, "send"), [ty], BYTEA).strict_batch(binary_form);
        }
        for (suffix, wanted) in [("larger", Ordering::Greater), ("smaller", Ordering::Less)] {
            if !extreme.is_empty() {
                registry.scalar(joined(extreme, suffix), [ty, ty], ty).strict_batch(move |call| pick(call, wanted));
            }
        }
    }
    mixed_numbers(registry, "int", &[INT2, INT4, INT8]);
    mixed_numbers(registry, "float", &[FLOAT4, FLOAT8]);
    bytewise(registry);
}

/// `int48pl` and its kin, which work in the wider of their types.
fn mixed_numbers(registry: &mut Registry, family: &str, types: &[Type]) {
    let pairs = types.iter().flat_map(|&left| types.iter().map(move |&right| (left, right)));
    for (left, right) in pairs.filter(|(left, right)| left != right) {
        let wider = if left.info().length > right.info().length { left } else { right };
        let start = format!("{family}{}{}", left.info().length, right.info().length);
        for (symbol, suffix) in COMPARISONS.map(|(op, suffix)| (op.symbol(), suffix)).into_iter().chain(ARITHMETIC) {
            forward(
                registry,
                joined(&start, suffix),
                &[left, right],
                &format!("{}{suffix}", wider.info().name),
                &[wider; 2],
            );
            registry.list_last_as(symbol);
        }
    }
}

/// `~<~` and its kin, which ignore the collation.
fn bytewise(registry: &mut Registry) {
    for (ty, start) in [(TEXT, "text_pattern_"), (BPCHAR, "bpchar_pattern_")] {
        for &(op, suffix) in &COMPARISONS[2..] {
            let symbol = joined("~", &format!("{}~", op.symbol()));
            registry.operator(symbol, joined(start, suffix), [ty, ty], BOOL).infallible().strict_batch(move |call| {
                Ok(orderings(&Call { arg_types: &[ty, ty], ..*call }, |ordering| op.holds(ordering)))
            });
        }
    }
}

impl FunctionRef {
    /// The comparison that this operator makes of bytes, if it is one of those that ignore the collation.
    pub fn bytewise_comparison(self) -> Option<CompareOp> {
        CompareOp::from_symbol(self.symbol?.strip_prefix('~')?.strip_suffix('~')?)
    }
}

fn orderings<R: Native>(call: &Call<'_>, result: impl Fn(Ordering) -> R) -> Vector {
    let (left, right) = (spread(call, 0), spread(call, 1));
    let (left, right) = comparable_pair(call.arg_types[0], &left, &right);
    with_nulls(call, R::wrap((0..call.len).map(|row| result(compare_rows(&left, row, &right, row))).collect()))
}

/// The first argument if it compares with the second as `wanted`, and otherwise the second.
fn pick(call: &Call<'_>, wanted: Ordering) -> Result<Vector> {
    let first_wins = orderings(call, |ordering| ordering == wanted);
    let mut first_wins = first_wins.values::<bool>().iter();
    map_rows(call, |row| {
        let (wins, first, second) = (first_wins.next(), row.take::<types::Value>(), row.take::<types::Value>());
        first.zip(second).map(|(first, second)| if wins == Some(&true) { first } else { second })
    })
}

fn binary_form(call: &Call<'_>) -> Result<Vector> {
    let writer = Writer::binary(call.arg_types[0]);
    write_rows(call, |row, out| {
        let (vector, at) = row.slot();
        (!vector.is_null(at)).then(|| writer.write(vector, at, row.format(), out)).map(Ok)
    })
}
