//! Random numbers and UUIDs.

use types::datetime::{UNIX_EPOCH_MICROS, now};
use types::format::{uuid_from_bytes, uuid_to_bytes};
use types::named::*;
use types::{Error, Result, Vector, bail};

use crate::{Call, Registry};

pub(crate) fn register(registry: &mut Registry) {
    registry.scalar("random", [], FLOAT8).volatile().infallible().strict_batch(|call| {
        Ok(call.environment.random().with(|generator| Vec::from_iter((0..call.len).map(|_| generator.f64()))).into())
    });
    registry.scalar("random", [INT8, INT8], INT8).volatile().names(["min", "max"]).rows(between);
    let narrow = |call: &Call, low: i32, high: i32| between(call, low.into(), high.into()).map(|value| value as i32);
    registry.scalar("random", [INT4, INT4], INT4).volatile().names(["min", "max"]).rows(narrow);
    let standard = [0f64.into(), 1f64.into()];
    registry
        .scalar("random_normal", [FLOAT8, FLOAT8], FLOAT8)
        .volatile()
        .names(["mean", "stddev"])
        .defaults(standard)
        .rows(normal);
    registry.scalar("setseed", [FLOAT8], VOID).volatile().rows(|call: &Call, seed: f64| {
        if !(-1.0..=1.0).contains(&seed) {
            bail!(INVALID_PARAMETER_VALUE, "setseed parameter {seed} is out of allowed range [-1,1]");
        }
        call.environment.random().seed(seed.to_bits());
        Ok(())
    });
    for name in ["gen_random_uuid", "uuidv4"] {
        registry.scalar(name, [], UUID).volatile().strict_batch(|call| uuids(call.len, 4, |_| {}));
    }
    registry.scalar("uuidv7", [], UUID).volatile().strict_batch(|call| uuids(call.len, 7, stamp));
    registry.scalar("uuid_extract_version", [UUID], INT2).rows(|uuid: i128| {
        let bytes = uuid_to_bytes(uuid);
        (bytes[8] >> 6 == 2).then_some(i16::from(bytes[6] >> 4))
    });
}

fn between(call: &Call<'_>, low: i64, high: i64) -> Result<i64> {
    if low > high {
        bail!(INVALID_PARAMETER_VALUE, "lower bound must be less than or equal to upper bound");
    }
    Ok(call.environment.random().with(|generator| generator.i64(low..=high)))
}

/// By the Box-Muller transform.
fn normal(call: &Call<'_>, mean: f64, deviation: f64) -> f64 {
    let (radius, angle) = call.environment.random().with(|generator| (1.0 - generator.f64(), generator.f64()));
    mean + deviation * (-2.0 * radius.ln()).sqrt() * (std::f64::consts::TAU * angle).sin()
}

/// They are used as secrets, so the bits come from the operating system.
fn uuids(count: usize, version: u8, adjust: impl Fn(&mut [u8; 16])) -> Result<Vector> {
    let mut all = vec![[0; 16]; count];
    getrandom::fill(all.as_flattened_mut()).map_err(|_| Error::internal("could not generate random values"))?;
    let finish = |mut bytes: [u8; 16]| {
        adjust(&mut bytes);
        (bytes[6], bytes[8]) = (bytes[6] & 0x0f | version << 4, bytes[8] & 0x3f | 0x80);
        uuid_from_bytes(bytes)
    };
    Ok(Vec::from_iter(all.into_iter().map(finish)).into())
}

/// Milliseconds, and then 4,096ths of one. The time always advances, so later values sort later.
fn stamp(bytes: &mut [u8; 16]) {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_max((now() - UNIX_EPOCH_MICROS) as u64 * 512 / 125, Relaxed);
    let ticks = NEXT.fetch_add(1, Relaxed);
    bytes[..8].copy_from_slice(&(ticks >> 12 << 16 | ticks & 0xfff).to_be_bytes());
}
