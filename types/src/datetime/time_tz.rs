//! `time with time zone`.

use super::MICROS_PER_SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeTz {
    pub time: i64,
    /// Seconds east of Greenwich.
    pub offset: i32,
}

impl TimeTz {
    /// The time in UTC and then the seconds west, so that the integers sort as the values do.
    pub fn to_bits(self) -> i128 {
        let utc = self.time - i64::from(self.offset) * MICROS_PER_SECOND;
        i128::from(utc) << 32 | i128::from((self.offset ^ i32::MAX) as u32)
    }

    pub fn from_bits(bits: i128) -> Self {
        let offset = bits as i32 ^ i32::MAX;
        Self { time: ((bits >> 32) as i64).wrapping_add(i64::from(offset) * MICROS_PER_SECOND), offset }
    }
}
