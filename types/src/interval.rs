//! A span of time. Months, days and microseconds stay apart, since their ratios vary with the calendar.

pub const MICROS_PER_DAY: i64 = 86_400_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

impl Interval {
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
