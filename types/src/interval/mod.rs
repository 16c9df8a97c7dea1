//! A span of time. Months, days and microseconds stay apart, since their ratios vary with the calendar.

mod arithmetic;
mod parse;
mod print;
mod unit;

pub use unit::Unit;

use crate::datetime::{MICROS_PER_HOUR, MICROS_PER_MINUTE, out_of_range, round_micros};
use crate::{Result, Type};

pub const MICROS_PER_DAY: i64 = 86_400_000_000;

/// The fields that a type such as `interval day to minute` keeps, as bits of its modifier.
pub mod range {
    pub const MONTH: i32 = 1 << 1;
    pub const YEAR: i32 = 1 << 2;
    pub const DAY: i32 = 1 << 3;
    pub const HOUR: i32 = 1 << 10;
    pub const MINUTE: i32 = 1 << 11;
    pub const SECOND: i32 = 1 << 12;
    pub const FULL: i32 = 0x7fff;

    /// What follows `interval` in the type's name.
    pub(crate) fn name(mask: i32) -> Option<&'static str> {
        const NAMES: [(i32, &str); 14] = [
            (FULL, ""),
            (YEAR, " year"),
            (MONTH, " month"),
            (DAY, " day"),
            (HOUR, " hour"),
            (MINUTE, " minute"),
            (SECOND, " second"),
            (YEAR | MONTH, " year to month"),
            (DAY | HOUR, " day to hour"),
            (DAY | HOUR | MINUTE, " day to minute"),
            (DAY | HOUR | MINUTE | SECOND, " day to second"),
            (HOUR | MINUTE, " hour to minute"),
            (HOUR | MINUTE | SECOND, " hour to second"),
            (MINUTE | SECOND, " minute to second"),
        ];
        NAMES.iter().find(|&&(known, _)| known == mask).map(|&(_, name)| name)
    }

    pub(super) fn smallest_unit(mask: i32) -> super::Unit {
        use super::Unit;
        let units = [
            (SECOND, Unit::Second),
            (MINUTE, Unit::Minute),
            (HOUR, Unit::Hour),
            (DAY, Unit::Day),
            (MONTH, Unit::Month),
        ];
        units.iter().find(|&&(bit, _)| mask & bit != 0).map_or(Unit::Year, |&(_, unit)| unit)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

impl Interval {
    pub const INFINITY: Self = Self { months: i32::MAX, days: i32::MAX, micros: i64::MAX };
    pub const NEG_INFINITY: Self = Self { months: i32::MIN, days: i32::MIN, micros: i64::MIN };

    /// A finite interval, if the parts fit.
    pub fn checked(months: i128, days: i128, micros: i128) -> Result<Self> {
        let parts = || {
            Some(Self { months: months.try_into().ok()?, days: days.try_into().ok()?, micros: micros.try_into().ok()? })
        };
        parts().filter(|interval| interval.is_finite()).ok_or_else(|| out_of_range("interval"))
    }

    pub fn from_micros(micros: i64) -> Self {
        Self { months: 0, days: 0, micros }
    }

    pub fn infinity(negative: bool) -> Self {
        if negative { Self::NEG_INFINITY } else { Self::INFINITY }
    }

    pub fn is_finite(self) -> bool {
        self != Self::INFINITY && self != Self::NEG_INFINITY
    }

    /// Months, days and microseconds, with room to compute.
    pub fn parts(self) -> (i128, i128, i128) {
        (self.months.into(), self.days.into(), self.micros.into())
    }

    /// Drops what is finer than the modifier of `ty` allows.
    pub fn fit(self, ty: Type) -> Result<Self> {
        if ty.typmod() < 0 || !self.is_finite() {
            return Ok(self);
        }
        let micros = match range::smallest_unit(ty.interval_range()) {
            Unit::Year => return Ok(Self { months: self.months / 12 * 12, days: 0, micros: 0 }),
            Unit::Month => return Ok(Self { days: 0, micros: 0, ..self }),
            Unit::Day => 0,
            Unit::Hour => self.micros / MICROS_PER_HOUR * MICROS_PER_HOUR,
            Unit::Minute => self.micros / MICROS_PER_MINUTE * MICROS_PER_MINUTE,
            _ => round_micros(self.micros, ty.second_digits().unwrap_or(6)).ok_or_else(|| out_of_range("interval"))?,
        };
        Ok(Self { micros, ..self })
    }

    pub fn from_bits(bits: i128) -> Self {
        Self { months: (bits >> 96) as i32, days: (bits >> 64) as i32, micros: bits as i64 }
    }

    pub fn to_bits(self) -> i128 {
        i128::from(self.months) << 96 | i128::from(self.days as u32) << 64 | i128::from(self.micros as u64)
    }

    /// Microseconds, at 30 days to the month: what intervals are compared by.
    pub fn span(self) -> i128 {
        (i128::from(self.months) * 30 + i128::from(self.days)) * i128::from(MICROS_PER_DAY) + i128::from(self.micros)
    }
}
