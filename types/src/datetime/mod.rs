//! Dates, times and timestamps.
//!
//! A date counts days from 2000-01-01 and a timestamp microseconds; a time counts microseconds from midnight. The
//! calendar is the Gregorian one throughout, and year 0 is 1 BC.

mod abbreviations;
mod calendar;
mod parse;
mod print;
mod time_tz;
pub(crate) mod tokens;
mod zone;

use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

pub use calendar::{Civil, DAY_NAMES, MONTH_NAMES, days_in_month, iso_week, iso_week_start, weekday};
pub(crate) use parse::{is_keyword, parse_date, parse_time, parse_timestamp};
pub use print::write_offset;
pub(crate) use print::{write_date, write_fraction, write_time, write_timestamp};
pub use time_tz::TimeTz;
pub use zone::TimeZone;

use crate::interval::MICROS_PER_DAY;
use crate::{Error, Result, Type, error};

pub const DATE_INFINITY: i32 = i32::MAX;
pub const DATE_NEG_INFINITY: i32 = i32::MIN;
pub const TIMESTAMP_INFINITY: i64 = i64::MAX;
pub const TIMESTAMP_NEG_INFINITY: i64 = i64::MIN;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;

/// The Julian day number of date 0.
pub const JULIAN_EPOCH: i64 = 2_451_545;
/// 1970-01-01.
pub const UNIX_EPOCH_MICROS: i64 = -10_957 * MICROS_PER_DAY;

/// From 4714-11-24 BC to 5874897-12-31.
pub const DATE_RANGE: Range<i64> = -JULIAN_EPOCH..2_145_031_949;
/// The days that timestamps cover, up to 294276-12-31.
pub const TIMESTAMP_DAYS: Range<i64> = -JULIAN_EPOCH..106_751_983;
pub const TIMESTAMP_RANGE: Range<i64> = TIMESTAMP_DAYS.start * MICROS_PER_DAY..TIMESTAMP_DAYS.end * MICROS_PER_DAY;

/// Seconds east of Greenwich, from what follows the sign of an ISO 8601 offset.
pub fn parse_offset(negative: bool, digits: &str) -> Option<i32> {
    parse::parse_offset(negative, digits).ok()
}

pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64 + UNIX_EPOCH_MICROS
}

#[inline]
pub fn is_finite(timestamp: i64) -> bool {
    timestamp != TIMESTAMP_INFINITY && timestamp != TIMESTAMP_NEG_INFINITY
}

#[inline]
pub fn is_finite_date(date: i32) -> bool {
    date != DATE_INFINITY && date != DATE_NEG_INFINITY
}

#[inline]
pub fn checked_date(days: i64) -> Result<i32> {
    if DATE_RANGE.contains(&days) { Ok(days as i32) } else { Err(out_of_range("date")) }
}

#[inline]
pub fn checked_timestamp(micros: i128) -> Result<i64> {
    i64::try_from(micros)
        .ok()
        .filter(|micros| TIMESTAMP_RANGE.contains(micros))
        .ok_or_else(|| out_of_range("timestamp"))
}

#[cold]
pub fn out_of_range(what: &str) -> Error {
    error!(DATETIME_FIELD_OVERFLOW, "{what} out of range")
}

/// The day of a finite timestamp, and the time within it.
#[inline]
pub fn split(timestamp: i64) -> (i64, i64) {
    (timestamp.div_euclid(MICROS_PER_DAY), timestamp.rem_euclid(MICROS_PER_DAY))
}

/// The inverse of [`split`], not yet checked for range.
#[inline]
pub fn join(days: i64, time: i64) -> i128 {
    i128::from(days) * i128::from(MICROS_PER_DAY) + i128::from(time)
}

/// Rounds a time or a timestamp to the modifier of `ty`.
#[inline]
pub fn fit(micros: i64, ty: Type) -> i64 {
    match ty.second_digits() {
        Some(digits) if is_finite(micros) => round_micros(micros, digits).unwrap_or(micros),
        _ => micros,
    }
}

/// To this many digits after the second, halves away from zero.
pub(crate) fn round_micros(micros: i64, digits: u32) -> Option<i64> {
    let step = 10i64.pow(6 - digits);
    Some(micros.checked_add(micros.signum() * (step / 2))? / step * step)
}
