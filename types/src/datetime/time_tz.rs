//! `time with time zone`.

use super::{MICROS_PER_SECOND, fit, parse, split, write_offset, write_time};
use crate::format::{Format, Message};
use crate::interval::MICROS_PER_DAY;
use crate::scalar::Scalar;
use crate::{Result, Type, Value, Vector, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeTz {
    pub time: i64,
    /// Seconds east of Greenwich.
    pub offset: i32,
}

impl TimeTz {
    /// With the offset that the connection's zone has at that time today.
    pub fn today(time: i64, format: &Format<'_>) -> Self {
        let zone = &format.settings.time_zone;
        Self { time, offset: zone.offset_of_local(split(zone.clock_at(format.now)).0 * MICROS_PER_DAY + time) }
    }

    /// It may lie outside the day.
    pub fn in_utc(self) -> i64 {
        self.time - i64::from(self.offset) * MICROS_PER_SECOND
    }

    /// The time in UTC and then the seconds west, so that the integers sort as the values do.
    pub fn to_bits(self) -> i128 {
        i128::from(self.in_utc()) << 32 | i128::from((self.offset ^ i32::MAX) as u32)
    }

    pub fn from_bits(bits: i128) -> Self {
        let offset = bits as i32 ^ i32::MAX;
        Self { time: ((bits >> 32) as i64).wrapping_add(i64::from(offset) * MICROS_PER_SECOND), offset }
    }

    #[must_use]
    pub fn fit(self, ty: Type) -> Self {
        Self { time: fit(self.time, ty), ..self }
    }
}

impl Scalar for TimeTz {
    fn at(vector: &Vector, row: usize) -> Self {
        Self::from_bits(vector.values()[row])
    }

    fn to_value(&self) -> Value {
        self.to_bits().into()
    }

    fn parse(ty: Type, text: &str, format: &Format<'_>) -> Result<Self> {
        parse::parse_time_tz(text, format).map(|value| value.fit(ty))
    }

    fn write_text(&self, _: Type, _: &Format<'_>, out: &mut Vec<u8>) {
        write_time(self.time as u64, out);
        write_offset(self.offset, out);
    }

    fn receive(ty: Type, message: &mut Message<'_>) -> Result<Self> {
        match (message.take().map(i64::from_be_bytes)?, message.integer()?) {
            (time @ 0..=MICROS_PER_DAY, west @ -57_599..=57_599) => Ok(Self { time, offset: -west }.fit(ty)),
            (0..=MICROS_PER_DAY, _) => {
                bail!(INVALID_TIME_ZONE_DISPLACEMENT_VALUE, "time zone displacement out of range")
            }
            _ => bail!(DATETIME_FIELD_OVERFLOW, "time out of range"),
        }
    }

    fn send(&self, _: Type, out: &mut Vec<u8>) {
        out.extend(self.time.to_be_bytes());
        out.extend((-self.offset).to_be_bytes());
    }
}
