//! Sums and multiples of intervals.

use super::{Interval, MICROS_PER_DAY};
use crate::Result;
use crate::datetime::out_of_range;
use crate::numeric::division_by_zero;

impl Interval {
    pub fn negated(self) -> Result<Self> {
        Self::default().minus(self)
    }

    pub fn plus(self, other: Self) -> Result<Self> {
        self.combine(other, 1)
    }

    pub fn minus(self, other: Self) -> Result<Self> {
        self.combine(other, -1)
    }

    fn combine(self, other: Self, sign: i128) -> Result<Self> {
        if other.is_finite() {
            let (left, right) = (self.parts(), other.parts());
            return match self.is_finite() {
                true => Self::checked(left.0 + sign * right.0, left.1 + sign * right.1, left.2 + sign * right.2),
                false => Ok(self),
            };
        }
        let infinity = Self::infinity(other.span() * sign < 0);
        if self.is_finite() || self == infinity { Ok(infinity) } else { Err(out_of_range("interval")) }
    }

    pub fn times(self, factor: f64) -> Result<Self> {
        if self.is_finite() && factor.is_finite() {
            return self.scaled(|part| part * factor);
        }
        match self.span().signum() as f64 * factor {
            sign if sign == 0.0 || sign.is_nan() => Err(out_of_range("interval")),
            sign => Ok(Self::infinity(sign < 0.0)),
        }
    }

    pub fn divided_by(self, divisor: f64) -> Result<Self> {
        match self.is_finite() {
            _ if divisor == 0.0 => Err(division_by_zero()),
            true if !divisor.is_nan() => self.scaled(|part| part / divisor),
            _ => self.times(1.0 / divisor),
        }
    }

    /// A fraction of a month becomes days, and a fraction of a day becomes time.
    fn scaled(self, scale: impl Fn(f64) -> f64) -> Result<Self> {
        const DAY_SECONDS: f64 = 86_400.0;
        let to_millionths = |value: f64| (value * 1e6).round_ties_even() / 1e6;
        let (months, days) = (scale(self.months.into()), scale(self.days.into()));
        let spilled_days = to_millionths(months.fract() * 30.0);
        let spilled_seconds = to_millionths((days.fract() + spilled_days - spilled_days.trunc()) * DAY_SECONDS);
        let carried_days = (spilled_seconds / DAY_SECONDS).trunc();
        let micros = scale(self.micros as f64) + (spilled_seconds - carried_days * DAY_SECONDS) * 1e6;
        let days = days.trunc() + spilled_days.trunc() + carried_days;
        if !(months + days + micros).is_finite() {
            return Err(out_of_range("interval"));
        }
        Self::checked(months as i128, days as i128, micros.round_ties_even() as i128)
    }

    /// Turns each 24 hours into a day if `hours`, and each 30 days into a month if `days`.
    /// The parts that take part end up with one sign.
    pub fn justified(self, hours: bool, days: bool) -> Result<Self> {
        const DAY: i128 = MICROS_PER_DAY as i128;
        let (months, own_days, micros) = self.parts();
        match (hours, days) {
            _ if !self.is_finite() => Ok(self),
            (true, true) => Self::checked(self.span() / DAY / 30, self.span() / DAY % 30, self.span() % DAY),
            (true, false) => Self::checked(months, (own_days * DAY + micros) / DAY, (own_days * DAY + micros) % DAY),
            (false, _) => Self::checked((months * 30 + own_days) / 30, (months * 30 + own_days) % 30, micros),
        }
    }
}
