//! The text of an interval, in each `IntervalStyle`.

use super::Interval;
use crate::datetime::{MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, write_fraction, write_time};
use crate::format::{IntervalStyle, write_integer};

impl Interval {
    pub(crate) fn write(self, style: IntervalStyle, out: &mut Vec<u8>) {
        match style {
            _ if self == Self::INFINITY => out.extend_from_slice(b"infinity"),
            _ if self == Self::NEG_INFINITY => out.extend_from_slice(b"-infinity"),
            IntervalStyle::Postgres => self.write_postgres(out),
            IntervalStyle::PostgresVerbose => self.write_verbose(out),
            IntervalStyle::SqlStandard => self.write_standard(out),
            IntervalStyle::Iso8601 => self.write_iso(out),
        }
    }

    /// Years, months, days, hours and minutes, and the microseconds that are left.
    fn fields(self) -> ([i64; 5], i64) {
        let (months, micros) = (i64::from(self.months), self.micros);
        let fields =
            [months / 12, months % 12, self.days.into(), micros / MICROS_PER_HOUR, micros / MICROS_PER_MINUTE % 60];
        (fields, micros % MICROS_PER_MINUTE)
    }

    fn write_postgres(self, out: &mut Vec<u8>) {
        let mut previous = None;
        let mut separate = |value: i64, out: &mut Vec<u8>| match previous.replace(value) {
            Some(..0) if value > 0 => out.extend_from_slice(b" +"),
            Some(_) => out.push(b' '),
            None => {}
        };
        for (value, unit) in self.fields().0.into_iter().zip(["year", "mon", "day"]).filter(|&(value, _)| value != 0) {
            separate(value, out);
            write_integer(value, out);
            write_unit(unit, value == 1, out);
        }
        if self.micros != 0 || self == Self::default() {
            separate(self.micros, out);
            out.extend(Some(b'-').filter(|_| self.micros < 0));
            write_time(self.micros.unsigned_abs(), out);
        }
    }

    fn write_verbose(self, out: &mut Vec<u8>) {
        let (fields, seconds) = self.fields();
        let Some(sign) = fields.into_iter().chain([seconds]).map(i64::signum).find(|&sign| sign != 0) else {
            return out.extend_from_slice(b"@ 0");
        };
        out.push(b'@');
        for (value, unit) in
            fields.into_iter().zip(["year", "mon", "day", "hour", "min"]).filter(|&(value, _)| value != 0)
        {
            out.push(b' ');
            write_integer(value * sign, out);
            write_unit(unit, value * sign == 1, out);
        }
        if seconds != 0 {
            out.push(b' ');
            write_seconds(seconds * sign, out);
            write_unit("sec", seconds.abs() == MICROS_PER_SECOND, out);
        }
        if sign < 0 {
            out.extend_from_slice(b" ago");
        }
    }

    fn write_standard(self, out: &mut Vec<u8>) {
        let (months, days, micros) = self.parts();
        let negative = months.min(days).min(micros) < 0;
        // The standard has one sign, and either years and months or days and time. Anything else signs each part.
        let mixed = negative && months.max(days).max(micros) > 0 || months != 0 && (days, micros) != (0, 0);
        let sign = |part: i128, out: &mut Vec<u8>| out.extend(mixed.then_some(if part < 0 { b'-' } else { b'+' }));
        if self == Self::default() {
            return out.push(b'0');
        }
        out.extend((negative && !mixed).then_some(b'-'));
        if mixed || months != 0 {
            sign(months, out);
            write_integer(months.abs() / 12, out);
            out.push(b'-');
            write_integer(months.abs() % 12, out);
            if !mixed {
                return;
            }
            out.push(b' ');
        }
        if mixed || days != 0 {
            sign(days, out);
            write_integer(days.abs(), out);
            out.push(b' ');
        }
        sign(micros, out);
        let start = out.len();
        write_time(self.micros.unsigned_abs(), out);
        if out[start] == b'0' {
            out.remove(start);
        }
    }

    fn write_iso(self, out: &mut Vec<u8>) {
        if self == Self::default() {
            return out.extend_from_slice(b"PT0S");
        }
        let (fields, seconds) = self.fields();
        out.push(b'P');
        for (value, letter) in fields.into_iter().zip(*b"YMDHM") {
            if letter == b'H' && self.micros != 0 {
                out.push(b'T');
            }
            if value != 0 {
                write_integer(value, out);
                out.push(letter);
            }
        }
        if seconds != 0 {
            write_seconds(seconds, out);
            out.push(b'S');
        }
    }
}

fn write_unit(unit: &str, singular: bool, out: &mut Vec<u8>) {
    out.push(b' ');
    out.extend_from_slice(unit.as_bytes());
    out.extend((!singular).then_some(b's'));
}

fn write_seconds(micros: i64, out: &mut Vec<u8>) {
    out.extend((micros < 0).then_some(b'-'));
    write_integer(micros.abs() / MICROS_PER_SECOND, out);
    write_fraction(micros.unsigned_abs(), out);
}
