//! `hashtext` and its kin, from which applications make numbers for advisory locks and shards.

use types::hash::hash_column;
use types::named::*;
use types::{Data, Type, Vector};

use crate::Registry;
use crate::kernel::{spread, with_nulls};

const FUNCTIONS: [(Type, &str); 18] = [
    (TEXT, "hashtext"),
    (BPCHAR, "hashbpchar"),
    (NAME, "hashname"),
    (BYTEA, "hashbytea"),
    (BOOL, "hashbool"),
    (INT2, "hashint2"),
    (INT4, "hashint4"),
    (INT8, "hashint8"),
    (OID, "hashoid"),
    (FLOAT4, "hashfloat4"),
    (FLOAT8, "hashfloat8"),
    (DATE, "hashdate"),
    (NUMERIC, "hash_numeric"),
    (TIME, "time_hash"),
    (TIMESTAMP, "timestamp_hash"),
    (TIMESTAMPTZ, "timestamptz_hash"),
    (INTERVAL, "interval_hash"),
    (UUID, "uuid_hash"),
];

pub(crate) fn register(registry: &mut Registry) {
    for (ty, name) in FUNCTIONS {
        registry.scalar(name, [ty], INT4).infallible().strict_batch(|call| {
            let hashes = hash_column(call.arg_types[0], call.args[0], 0);
            Ok(with_nulls(call, Data::I32(hashes.into_iter().map(|hash| hash as i32).collect())))
        });
        let extended = format!("{name}{}extended", if name.contains('_') { "_" } else { "" }).leak();
        registry.scalar(extended, [ty, INT8], INT8).infallible().strict_batch(|call| {
            let hash = |values: &Vector, seed: i64| hash_column(call.arg_types[0], values, seed as u64);
            let hashes = match call.args[1].values() {
                &[seed] => hash(call.args[0], seed),
                seeds => {
                    let values = spread(call, 0);
                    seeds.iter().zip(0..).map(|(&seed, row)| hash(&values.slice(row..row + 1), seed)[0]).collect()
                }
            };
            Ok(with_nulls(call, Data::I64(hashes.into_iter().map(u64::cast_signed).collect())))
        });
    }
}
