//! The current time, casts, time zones, and values made from their fields.

use types::datetime::*;
use types::format::Format;
use types::interval::{Interval, MICROS_PER_DAY};
use types::named::*;
use types::{Error, Result, Value, Vector, bail, error};

use crate::CastContext::{Assignment, Implicit};
use crate::kernel::{Memo, map_rows};
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    clock(registry);
    casts(registry);
    for (from, to) in [(TIMESTAMPTZ, TIMESTAMP), (TIMESTAMP, TIMESTAMPTZ)] {
        let convert = if to == TIMESTAMP { TimeZone::to_local } else { TimeZone::to_instant };
        let here = move |at: i64, format: &Format| convert(&format.settings.time_zone, at);
        registry.conversion(from, to, if to == TIMESTAMP { Assignment } else { Implicit }).stable().rows(here);
        registry.scalar("timezone", [from], to).stable().rows(here);
        registry.scalar("timezone", [TEXT, from], to).strict_batch(move |call| at_named_zone(call, convert));
        registry
            .scalar("timezone", [INTERVAL, from], to)
            .rows(move |offset: Interval, at: i64| convert(&fixed_zone(offset)?, at));
    }
    constructors(registry);
}

fn clock(registry: &mut Registry) {
    for name in ["now", "current_timestamp", "transaction_timestamp"] {
        registry.scalar(name, [], TIMESTAMPTZ).stable().rows(|format: &Format| format.now);
    }
    registry
        .scalar("statement_timestamp", [], TIMESTAMPTZ)
        .stable()
        .rows(|call: &Call| call.environment.statement_time());
    registry.scalar("clock_timestamp", [], TIMESTAMPTZ).volatile().rows(now);
    registry.scalar("timeofday", [], TEXT).volatile().rows(|format: &Format| {
        let (at, zone) = (now(), &format.settings.time_zone);
        crate::template::print_timestamp(at, zone, "Dy Mon DD HH24:MI:SS.US YYYY TZ")
    });
    registry.scalar("current_date", [], DATE).stable().rows(today);
    registry.scalar("localtimestamp", [], TIMESTAMP).stable().rows(local_now);
    registry.scalar("localtime", [], TIME).stable().rows(|format: &Format| split(local_now(format)).1);
}

fn local_now(format: &Format<'_>) -> i64 {
    format.settings.time_zone.clock_at(format.now)
}

pub(super) fn today(format: &Format<'_>) -> i32 {
    split(local_now(format)).0 as i32
}

fn casts(registry: &mut Registry) {
    let local = |at: i64, format: &Format| if is_finite(at) { format.settings.time_zone.clock_at(at) } else { at };
    registry.conversion(DATE, TIMESTAMP, Implicit).checked(midnight, |_| date_too_late());
    registry.conversion(DATE, TIMESTAMPTZ, Implicit).stable().rows(|date: i32, format: &Format| {
        format.settings.time_zone.to_instant(date_to_timestamp(date)?).map_err(|_| date_too_late())
    });
    registry.conversion(TIMESTAMP, DATE, Assignment).map(date_of);
    registry
        .conversion(TIMESTAMPTZ, DATE, Assignment)
        .stable()
        .rows(move |at: i64, format: &Format| date_of(local(at, format)));
    let time_of = |at: i64| is_finite(at).then(|| split(at).1);
    registry.conversion(TIMESTAMP, TIME, Assignment).rows(time_of);
    registry
        .conversion(TIMESTAMPTZ, TIME, Assignment)
        .stable()
        .rows(move |at: i64, format: &Format| time_of(local(at, format)));
    registry.conversion(TIME, INTERVAL, Implicit).infallible().rows(Interval::from_micros);
    registry.conversion(INTERVAL, TIME, Assignment).rows(|span: Interval| {
        if !span.is_finite() {
            bail!(DATETIME_FIELD_OVERFLOW, "cannot convert infinite interval to time");
        }
        Ok(split(span.micros).1)
    });
}

/// With whether the date is too late for a timestamp.
#[inline(always)]
fn midnight(date: i32) -> (i64, bool) {
    match date {
        DATE_INFINITY => (TIMESTAMP_INFINITY, false),
        DATE_NEG_INFINITY => (TIMESTAMP_NEG_INFINITY, false),
        _ => (i64::from(date).wrapping_mul(MICROS_PER_DAY), i64::from(date) >= TIMESTAMP_DAYS.end),
    }
}

fn date_too_late() -> Error {
    error!(DATETIME_FIELD_OVERFLOW, "date out of range for timestamp")
}

pub(super) fn date_to_timestamp(date: i32) -> Result<i64> {
    if let (micros, false) = midnight(date) { Ok(micros) } else { Err(date_too_late()) }
}

#[inline(always)]
fn date_of(at: i64) -> i32 {
    match at {
        TIMESTAMP_INFINITY => DATE_INFINITY,
        TIMESTAMP_NEG_INFINITY => DATE_NEG_INFINITY,
        _ => split(at).0 as i32,
    }
}

fn at_named_zone(call: &Call<'_>, convert: fn(&TimeZone, i64) -> Result<i64>) -> Result<Vector> {
    let mut zone = Memo::default();
    map_rows(call, |row| {
        let (name, at) = (row.take::<&str>()?, row.take::<i64>()?);
        Some(zone.get(name, || TimeZone::find(name)).and_then(|zone| convert(zone, at)))
    })
}

pub(super) fn fixed_zone(offset: Interval) -> Result<TimeZone> {
    let shown = || types::format::to_text(INTERVAL, &offset.to_bits().into(), &Format::default()).unwrap_or_default();
    match i32::try_from(offset.micros / MICROS_PER_SECOND) {
        _ if !offset.is_finite() => bail!(INVALID_PARAMETER_VALUE, "interval time zone \"{}\" must be finite", shown()),
        Ok(seconds) if offset.months == 0 && offset.days == 0 && seconds != i32::MIN => Ok(TimeZone::fixed(seconds)),
        _ => bail!(INVALID_PARAMETER_VALUE, "interval time zone \"{}\" must not include months or days", shown()),
    }
}

fn constructors(registry: &mut Registry) {
    const ARGS: [types::Type; 7] = [INT4, INT4, INT4, INT4, INT4, FLOAT8, TEXT];
    const NAMES: [&str; 7] = ["year", "month", "mday", "hour", "min", "sec", "timezone"];
    registry.scalar("make_date", [INT4; 3], DATE).names(["year", "month", "day"]).rows(make_date);
    registry.scalar("make_time", &ARGS[3..6], TIME).names(&NAMES[3..6]).rows(make_time);
    for (name, count, ty) in
        [("make_timestamp", 6, TIMESTAMP), ("make_timestamptz", 6, TIMESTAMPTZ), ("make_timestamptz", 7, TIMESTAMPTZ)]
    {
        registry.scalar(name, &ARGS[..count], ty).names(&NAMES[..count]).stable_if(ty == TIMESTAMPTZ).strict_batch(
            move |call| {
                map_rows(call, |row| {
                    let date = make_date(row.take::<i32>()?, row.take::<i32>()?, row.take::<i32>()?);
                    let time = make_time(row.take::<i32>()?, row.take::<i32>()?, row.take::<f64>()?);
                    let zone = match ty {
                        TIMESTAMP => Ok(TimeZone::default()),
                        _ if row.has_more() => iso_or_named_zone(row.take::<&str>()?),
                        _ => Ok(row.format().settings.time_zone.clone()),
                    };
                    Some(date.and_then(|date| zone?.instant_of(join(date.into(), time?))))
                })
            },
        );
    }
    let mut zeros = vec![Value::I32(0); 6];
    zeros.push(Value::F64(0.0));
    registry
        .scalar("make_interval", [INT4, INT4, INT4, INT4, INT4, INT4, FLOAT8], INTERVAL)
        .names(["years", "months", "weeks", "days", "hours", "mins", "secs"])
        .defaults(zeros)
        .rows(make_interval);
    registry.scalar("to_timestamp", [FLOAT8], TIMESTAMPTZ).rows(from_unix_seconds);
}

/// A bare offset counts east here, unlike in `AT TIME ZONE`.
fn iso_or_named_zone(name: &str) -> Result<TimeZone> {
    let offset = name.strip_prefix(['+', '-']).map(|digits| parse_offset(name.starts_with('-'), digits));
    match offset {
        Some(Some(offset)) => Ok(TimeZone::fixed(offset)),
        Some(None) => bail!(INVALID_PARAMETER_VALUE, "numeric time zone \"{name}\" out of range"),
        None if name.starts_with(|first: char| first.is_ascii_digit()) => {
            Err(error!(INVALID_PARAMETER_VALUE, "invalid input syntax for type numeric time zone: \"{name}\"")
                .hint("Numeric time zones must have \"-\" or \"+\" as first character."))
        }
        None => TimeZone::find(name),
    }
}

/// A negative year is BC.
fn make_date(year: i32, month: i32, day: i32) -> Result<i32> {
    let civil = Civil { year: year + i32::from(year < 0), month, day };
    if year == 0 || year == i32::MIN || !civil.is_valid() {
        bail!(DATETIME_FIELD_OVERFLOW, "date field value out of range: {year}-{month:02}-{day:02}");
    }
    checked_date(civil.to_days())
        .map_err(|_| error!(DATETIME_FIELD_OVERFLOW, "date out of range: {year}-{month:02}-{day:02}"))
}

fn make_time(hour: i32, minute: i32, second: f64) -> Result<i64> {
    let micros = (second * 1e6).round_ties_even();
    let valid = (0..=24).contains(&hour) && (0..60).contains(&minute) && (0.0..=60e6).contains(&micros);
    let time = valid.then(|| i64::from(hour) * MICROS_PER_HOUR + i64::from(minute) * MICROS_PER_MINUTE + micros as i64);
    time.filter(|&time| time <= MICROS_PER_DAY)
        .ok_or_else(|| error!(DATETIME_FIELD_OVERFLOW, "time field value out of range: {hour}:{minute:02}:{second:02}"))
}

fn make_interval(
    years: i32,
    months: i32,
    weeks: i32,
    days: i32,
    hours: i32,
    minutes: i32,
    seconds: f64,
) -> Result<Interval> {
    if seconds.is_finite() && (seconds * 1e6).is_infinite() {
        return Err(crate::number::float_overflow());
    }
    if seconds.is_nan() || seconds.abs() > 1e20 {
        return Err(out_of_range("interval"));
    }
    let [years, months, weeks, days, hours, minutes] = [years, months, weeks, days, hours, minutes].map(i128::from);
    let micros = (hours * 60 + minutes) * i128::from(MICROS_PER_MINUTE) + (seconds * 1e6).round_ties_even() as i128;
    Interval::checked(years * 12 + months, weeks * 7 + days, micros)
}

fn from_unix_seconds(seconds: f64) -> Result<i64> {
    match seconds {
        f64::INFINITY => Ok(TIMESTAMP_INFINITY),
        f64::NEG_INFINITY => Ok(TIMESTAMP_NEG_INFINITY),
        _ if seconds.is_nan() => bail!(DATETIME_FIELD_OVERFLOW, "timestamp cannot be NaN"),
        _ => checked_timestamp(((seconds + UNIX_EPOCH_MICROS as f64 / 1e6) * 1e6).round_ties_even() as i128)
            .map_err(|_| error!(DATETIME_FIELD_OVERFLOW, "timestamp out of range: \"{seconds:e}\"")),
    }
}
