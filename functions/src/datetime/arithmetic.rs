//! Sums and differences of dates, times and intervals.

use types::datetime::{Civil, DATE_RANGE, checked_timestamp, days_in_month, is_finite, is_finite_date, join};
use types::datetime::{TIMESTAMP_INFINITY, TIMESTAMP_NEG_INFINITY, out_of_range, split};
use types::format::{Format, TimeZone};
use types::interval::{Interval, MICROS_PER_DAY};
use types::named::*;
use types::{Result, bail, error};

use super::conversion::{date_to_timestamp, today};
use crate::Registry;

pub(super) fn register(registry: &mut Registry) {
    dates(registry);
    timestamps(registry);
    times(registry);
    intervals(registry);
    for ty in [TIME, TIMESTAMP, TIMESTAMPTZ] {
        registry
            .scalar("overlaps", [ty; 4], BOOL)
            .rows(|a: Option<i64>, b: Option<i64>, c: Option<i64>, d: Option<i64>| overlaps((a, b), (c, d)));
        for args in [[ty, INTERVAL, ty, INTERVAL], [ty, ty, ty, INTERVAL], [ty, INTERVAL, ty, ty]] {
            registry.scalar("overlaps", args, BOOL).stable_if(ty == TIMESTAMPTZ).batch(move |call| {
                crate::kernel::map_rows(call, |row| {
                    let zone = Some(&row.format().settings.time_zone).filter(|_| ty == TIMESTAMPTZ);
                    let mut period = || -> Result<Period> {
                        let start = row.take::<i64>();
                        if !row.next_type().is(INTERVAL) {
                            return Ok((start, row.take::<i64>()));
                        }
                        let end = |(start, span)| {
                            if ty == TIME { shift_time(start, span, 1) } else { shift(start, span, zone) }
                        };
                        Ok((start, start.zip(row.take::<Interval>()).map(end).transpose()?))
                    };
                    Some(period().and_then(|first| Ok(overlaps(first, period()?))))
                })
            });
        }
    }
}

fn dates(registry: &mut Registry) {
    #[inline(always)]
    fn add_days(date: i32, days: i64) -> (i32, bool) {
        let sum = i64::from(date) + days;
        if is_finite_date(date) { (sum as i32, !DATE_RANGE.contains(&sum)) } else { (date, false) }
    }
    let overflow = |_: i32, _: i32| out_of_range("date");
    registry
        .operator("+", "date_pli", [DATE, INT4], DATE)
        .checked2(|date, days: i32| add_days(date, days.into()), overflow);
    registry
        .operator("+", "integer_pl_date", [INT4, DATE], DATE)
        .checked2(|days: i32, date| add_days(date, days.into()), overflow);
    registry
        .operator("-", "date_mii", [DATE, INT4], DATE)
        .checked2(|date, days: i32| add_days(date, -i64::from(days)), overflow);
    registry.operator("-", "date_mi", [DATE, DATE], INT4).checked2(
        |a: i32, b: i32| (a.wrapping_sub(b), !is_finite_date(a) | !is_finite_date(b)),
        |_, _| error!(DATETIME_FIELD_OVERFLOW, "cannot subtract infinite dates"),
    );
    let add = |date: i32, span: Interval| shift(date_to_timestamp(date)?, span, None);
    registry.operator("+", "date_pl_interval", [DATE, INTERVAL], TIMESTAMP).rows(add);
    registry
        .operator("+", "interval_pl_date", [INTERVAL, DATE], TIMESTAMP)
        .rows(move |span: Interval, date: i32| add(date, span));
    registry
        .operator("-", "date_mi_interval", [DATE, INTERVAL], TIMESTAMP)
        .rows(move |date: i32, span: Interval| add(date, span.negated()?));
    let at_time = move |date: i32, time: i64| add(date, Interval::from_micros(time));
    registry.operator("+", "datetime_pl", [DATE, TIME], TIMESTAMP).rows(at_time);
    registry
        .operator("+", "timedate_pl", [TIME, DATE], TIMESTAMP)
        .rows(move |time: i64, date: i32| at_time(date, time));
    registry.scalar("isfinite", [DATE], BOOL).map(is_finite_date);
}

fn timestamps(registry: &mut Registry) {
    for (ty, [plus, reversed, minus, between]) in [
        (TIMESTAMP, ["timestamp_pl_interval", "interval_pl_timestamp", "timestamp_mi_interval", "timestamp_mi"]),
        (
            TIMESTAMPTZ,
            ["timestamptz_pl_interval", "interval_pl_timestamptz", "timestamptz_mi_interval", "timestamptz_mi"],
        ),
    ] {
        let zoned = ty == TIMESTAMPTZ;
        let add =
            move |at: i64, span: Interval, format: &Format| shift(at, span, zoned.then(|| &format.settings.time_zone));
        let add_to = move |span: Interval, at: i64, format: &Format| add(at, span, format);
        let subtract = move |at: i64, span: Interval, format: &Format| add(at, span.negated()?, format);
        registry.operator("+", plus, [ty, INTERVAL], ty).stable_if(zoned).rows(add);
        registry.operator("+", reversed, [INTERVAL, ty], ty).stable_if(zoned).rows(add_to);
        registry.operator("-", minus, [ty, INTERVAL], ty).stable_if(zoned).rows(subtract);
        registry.operator("-", between, [ty, ty], INTERVAL).rows(difference);
        let age = move |a: i64, b: i64, format: &Format| {
            let clock = |at| if zoned && is_finite(at) { format.settings.time_zone.clock_at(at) } else { at };
            age(clock(a), clock(b), a < b)
        };
        registry.scalar("age", [ty, ty], INTERVAL).stable_if(zoned).rows(age);
        registry.scalar("age", [ty], INTERVAL).stable().rows(move |at: i64, format: &Format| {
            let midnight = date_to_timestamp(today(format))?;
            age(if zoned { format.settings.time_zone.to_instant(midnight)? } else { midnight }, at, format)
        });
        registry.scalar("isfinite", [ty], BOOL).map(is_finite);
        if zoned {
            registry.scalar("date_add", [ty, INTERVAL], ty).stable().rows(add);
            registry.scalar("date_subtract", [ty, INTERVAL], ty).stable().rows(subtract);
        }
    }
    let add = |at: i64, span: Interval, zone: &str| shift(at, span, Some(&TimeZone::find(zone)?));
    registry.scalar("date_add", [TIMESTAMPTZ, INTERVAL, TEXT], TIMESTAMPTZ).rows(add);
    let subtract = move |at: i64, span: Interval, zone: &str| add(at, span.negated()?, zone);
    registry.scalar("date_subtract", [TIMESTAMPTZ, INTERVAL, TEXT], TIMESTAMPTZ).rows(subtract);
}

fn times(registry: &mut Registry) {
    registry
        .operator("+", "time_pl_interval", [TIME, INTERVAL], TIME)
        .rows(|time: i64, span: Interval| shift_time(time, span, 1));
    registry
        .operator("+", "interval_pl_time", [INTERVAL, TIME], TIME)
        .rows(|span: Interval, time: i64| shift_time(time, span, 1));
    registry
        .operator("-", "time_mi_interval", [TIME, INTERVAL], TIME)
        .rows(|time: i64, span: Interval| shift_time(time, span, -1));
    registry.operator("-", "time_mi_time", [TIME, TIME], INTERVAL).rows(|a: i64, b: i64| Interval::from_micros(a - b));
}

fn intervals(registry: &mut Registry) {
    registry.operator("+", "interval_pl", [INTERVAL, INTERVAL], INTERVAL).rows(Interval::plus);
    registry.operator("-", "interval_mi", [INTERVAL, INTERVAL], INTERVAL).rows(Interval::minus);
    registry.operator("-", "interval_um", [INTERVAL], INTERVAL).rows(Interval::negated);
    registry.operator("*", "interval_mul", [INTERVAL, FLOAT8], INTERVAL).rows(Interval::times);
    registry
        .operator("*", "mul_d_interval", [FLOAT8, INTERVAL], INTERVAL)
        .rows(|factor: f64, span: Interval| span.times(factor));
    registry.operator("/", "interval_div", [INTERVAL, FLOAT8], INTERVAL).rows(Interval::divided_by);
    for (name, hours, days) in
        [("justify_hours", true, false), ("justify_days", false, true), ("justify_interval", true, true)]
    {
        registry.scalar(name, [INTERVAL], INTERVAL).rows(move |span: Interval| span.justified(hours, days));
    }
    registry.scalar("isfinite", [INTERVAL], BOOL).rows(Interval::is_finite);
}

/// Months and days move the calendar date, in `zone` if there is one. The rest is elapsed time.
#[inline]
pub(crate) fn shift(mut at: i64, span: Interval, zone: Option<&TimeZone>) -> Result<i64> {
    if !span.is_finite() {
        let infinity = if span.micros < 0 { TIMESTAMP_NEG_INFINITY } else { TIMESTAMP_INFINITY };
        return if is_finite(at) || at == infinity { Ok(infinity) } else { Err(out_of_range("timestamp")) };
    }
    if !is_finite(at) {
        return Ok(at);
    }
    let move_date = |at: i64, change: &dyn Fn(i64) -> i64| {
        let (days, time) = split(zone.map_or(at, |zone| zone.clock_at(at)));
        let local = join(change(days), time);
        zone.map_or_else(|| checked_timestamp(local), |zone| zone.instant_of(local))
    };
    if span.months != 0 {
        at = move_date(at, &|days| Civil::from_days(days).plus_months(span.months).to_days())?;
    }
    if span.days != 0 {
        at = move_date(at, &|days| days + i64::from(span.days))?;
    }
    checked_timestamp(i128::from(at) + i128::from(span.micros))
}

pub(super) fn shift_time(time: i64, span: Interval, sign: i64) -> Result<i64> {
    match sign {
        _ if span.is_finite() => Ok((time + sign * (span.micros % MICROS_PER_DAY)).rem_euclid(MICROS_PER_DAY)),
        1 => bail!(DATETIME_FIELD_OVERFLOW, "cannot add infinite interval to time"),
        _ => bail!(DATETIME_FIELD_OVERFLOW, "cannot subtract infinite interval from time"),
    }
}

pub(crate) fn difference(a: i64, b: i64) -> Result<Interval> {
    match is_finite(a) && is_finite(b) {
        true => Interval::checked(0, 0, i128::from(a) - i128::from(b))?.justified(true, false),
        false if a == b => Err(out_of_range("interval")),
        false => Ok(Interval::infinity(a < b)),
    }
}

/// The difference of each field of the calendar. A borrowed month has the length of the earlier date's.
fn age(a: i64, b: i64, negative: bool) -> Result<Interval> {
    if !is_finite(a) || !is_finite(b) {
        return difference(a, b);
    }
    let (later, earlier) = if negative { (split(b), split(a)) } else { (split(a), split(b)) };
    let (end, start) = (Civil::from_days(later.0), Civil::from_days(earlier.0));
    let (borrowed_days, micros) = split(later.1 - earlier.1);
    let days = end.day - start.day + borrowed_days as i32;
    let months = (end.year - start.year) * 12 + end.month - start.month - i32::from(days < 0);
    let age =
        Interval { months, days: days + if days < 0 { days_in_month(start.year, start.month) } else { 0 }, micros };
    if negative { age.negated() } else { Ok(age) }
}

type Period<T = i64> = (Option<T>, Option<T>);

/// The ends of a period may come in either order, and one may be unknown.
pub(super) fn overlaps<T: Copy + Ord>(first: Period<T>, second: Period<T>) -> Option<bool> {
    let ordered = |(a, b): Period<T>| match (a, b) {
        (Some(a), Some(b)) => Some((a.min(b), Some(a.max(b)))),
        _ => Some((a.or(b)?, None)),
    };
    let (first, second) = (ordered(first)?, ordered(second)?);
    let (earlier, later) = if first.0 <= second.0 { (first, second) } else { (second, first) };
    if earlier.0 < later.0 && later.0 < earlier.1? {
        Some(true)
    } else {
        earlier.1.and(later.1).map(|_| earlier.0 == later.0)
    }
}
