//! Random numbers and UUIDs.

use dashu_int::UBig;
use types::datetime::{UNIX_EPOCH_MICROS, now};
use types::format::{Format, uuid_from_bytes, uuid_to_bytes};
use types::interval::Interval;
use types::named::*;
use types::numeric::Numeric;
use types::{Error, Result, Vector, bail};

use crate::datetime::shift;
use crate::{Call, Registry};

pub(crate) fn register(registry: &mut Registry) {
    registry.scalar("random", [], FLOAT8).volatile().infallible().strict_batch(|call| {
        Ok(call
            .environment
            .random()
            .with(|generator| Vec::from_iter((0..call.len).map(|_| generator.fraction())))
            .into())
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
        call.environment.random().seed(seed);
        Ok(())
    });
    for name in ["gen_random_uuid", "uuidv4"] {
        registry.scalar(name, [], UUID).volatile().strict_batch(|call| uuids(call.len, 4, |_| {}));
    }
    registry
        .scalar("uuidv7", [], UUID)
        .volatile()
        .strict_batch(|call| uuids(call.len, 7, |bytes| stamp(bytes, next_ticks())));
    registry.scalar("uuidv7", [INTERVAL], UUID).volatile().names(["shift"]).rows(|by: Interval, format: &Format| {
        let (ticks, now) = (next_ticks(), now());
        let moved = i128::from(shift(now, by, Some(&format.settings.time_zone))?) - i128::from(now);
        uuids(1, 7, |bytes| stamp(bytes, ticks.wrapping_add((moved * 512 / 125) as u64))).map(|one| one.value(0))
    });
    registry.scalar("uuid_extract_timestamp", [UUID], TIMESTAMPTZ).rows(|uuid: i128| {
        let (bytes, high) = (uuid_to_bytes(uuid), ((uuid ^ i128::MIN) >> 64) as u64);
        match (bytes[8] >> 6, bytes[6] >> 4) {
            (2, 1) => Some(
                ((high & 0xfff) << 48 | (high & 0xffff_0000) << 16 | high >> 32) as i64 / 10
                    + GREGORIAN_START_TICKS / 10,
            ),
            (2, 7) => Some((high >> 16) as i64 * 1000 + UNIX_EPOCH_MICROS),
            _ => None,
        }
    });
    registry.scalar("random", [NUMERIC, NUMERIC], NUMERIC).volatile().names(["min", "max"]).rows(between_numerics);
    registry.scalar("uuid_extract_version", [UUID], INT2).rows(|uuid: i128| {
        let bytes = uuid_to_bytes(uuid);
        (bytes[8] >> 6 == 2).then_some(i16::from(bytes[6] >> 4))
    });
}

fn between(call: &Call<'_>, low: i64, high: i64) -> Result<i64> {
    if low > high {
        bail!(INVALID_PARAMETER_VALUE, "lower bound must be less than or equal to upper bound");
    }
    Ok(call.environment.random().with(|generator| low.wrapping_add_unsigned(generator.up_to(high.abs_diff(low)))))
}

/// By the Box-Muller transform.
fn normal(call: &Call<'_>, mean: f64, deviation: f64) -> f64 {
    let (radius, angle) =
        call.environment.random().with(|generator| (1.0 - generator.fraction(), 1.0 - generator.fraction()));
    mean + deviation * ((-2.0 * radius.ln()).sqrt() * (std::f64::consts::TAU * angle).sin())
}

/// They are used as secrets, so the bits come from the operating system.
pub(crate) fn uuids(count: usize, version: u8, adjust: impl Fn(&mut [u8; 16])) -> Result<Vector> {
    let mut all = vec![[0; 16]; count];
    getrandom::fill(all.as_flattened_mut()).map_err(|_| Error::internal("could not generate random values"))?;
    let finish = |mut bytes: [u8; 16]| {
        adjust(&mut bytes);
        with_version(bytes, version)
    };
    Ok(Vec::from_iter(all.into_iter().map(finish)).into())
}

pub(crate) fn with_version(mut bytes: [u8; 16], version: u8) -> i128 {
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | version << 4, bytes[8] & 0x3f | 0x80);
    uuid_from_bytes(bytes)
}

/// 15 October 1582, from which a UUID of version 1 counts, in its tenths of a microsecond.
pub(crate) const GREGORIAN_START_TICKS: i64 = -152_384 * 864_000_000_000;

/// Milliseconds, and then 4,096ths of one. The time always advances, so later values sort later.
fn next_ticks() -> u64 {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_max((now() - UNIX_EPOCH_MICROS) as u64 * 512 / 125, Relaxed);
    NEXT.fetch_add(1, Relaxed)
}

fn stamp(bytes: &mut [u8; 16], ticks: u64) {
    bytes[..8].copy_from_slice(&(ticks >> 12 << 16 | ticks & 0xfff).to_be_bytes());
}

/// At the larger of the bounds' scales.
fn between_numerics(call: &Call<'_>, low: Numeric, high: Numeric) -> Result<Numeric> {
    if let Some((name, bound)) =
        [("lower", &low), ("upper", &high)].into_iter().find(|(_, bound)| bound.scale().is_none())
    {
        bail!(INVALID_PARAMETER_VALUE, "{name} bound cannot be {}", if bound.is_nan() { "NaN" } else { "infinity" });
    }
    let span = high.plus_unbounded(&low.negated());
    let Some((Ok(units), scale)) = span.parts().map(|(units, scale)| (UBig::try_from(units.clone()), scale)) else {
        bail!(INVALID_PARAMETER_VALUE, "lower bound must be less than or equal to upper bound");
    };
    low.plus(&Numeric::new(call.environment.random().with(|generator| generator.units_up_to(&units, scale)), scale))
}
