//! The text of dates and times, in each `DateStyle`.

use super::{Civil, DAY_NAMES, MICROS_PER_SECOND, MONTH_NAMES, TimeZone, is_finite, is_finite_date, split, weekday};
use crate::format::{DateOrder, DateOutput, DateStyle, write_padded};

fn write_infinity(negative: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if negative { b"-infinity" } else { b"infinity" });
}

pub(crate) fn write_date(date: i32, style: DateStyle, out: &mut Vec<u8>) {
    if !is_finite_date(date) {
        return write_infinity(date < 0, out);
    }
    let civil = Civil::from_days(date.into());
    write_numeric_date(civil, style, out);
    write_era(civil, out);
}

#[inline]
fn write_numeric_date(civil: Civil, style: DateStyle, out: &mut Vec<u8>) {
    let (year, month, day) = ((civil.era_year(), 4), (civil.month, 2), (civil.day, 2));
    let local_order = if style.order == DateOrder::DayMonthYear { [day, month, year] } else { [month, day, year] };
    let (fields, separator) = match style.output {
        DateOutput::Iso => ([year, month, day], b'-'),
        DateOutput::Sql => (local_order, b'/'),
        DateOutput::Postgres => (local_order, b'-'),
        DateOutput::German => ([day, month, year], b'.'),
    };
    for (position, (value, width)) in fields.into_iter().enumerate() {
        if position > 0 {
            out.push(separator);
        }
        write_padded(value as u64, width, out);
    }
}

fn write_era(civil: Civil, out: &mut Vec<u8>) {
    if civil.year <= 0 {
        out.extend_from_slice(b" BC");
    }
}

/// The hours may run past a day.
pub(crate) fn write_time(micros: u64, out: &mut Vec<u8>) {
    let seconds = micros / MICROS_PER_SECOND as u64;
    write_padded(seconds / 3600, 2, out);
    out.push(b':');
    write_padded(seconds / 60 % 60, 2, out);
    out.push(b':');
    write_padded(seconds % 60, 2, out);
    write_fraction(micros, out);
}

/// The part of a second, if there is one.
pub(crate) fn write_fraction(micros: u64, out: &mut Vec<u8>) {
    let fraction = micros % MICROS_PER_SECOND as u64;
    if fraction > 0 {
        out.push(b'.');
        write_padded(fraction, 6, out);
        while out.last() == Some(&b'0') {
            out.pop();
        }
    }
}

/// As `+05`, `+05:30` or `-07:52:58`.
pub fn write_offset(offset: i32, out: &mut Vec<u8>) {
    let seconds = u64::from(offset.unsigned_abs());
    out.push(if offset < 0 { b'-' } else { b'+' });
    write_padded(seconds / 3600, 2, out);
    for (unit, within) in [(60, 3600), (1, 60)] {
        if seconds % within != 0 {
            out.push(b':');
            write_padded(seconds % within / unit, 2, out);
        }
    }
}

pub(crate) fn write_timestamp(micros: i64, zone: Option<&TimeZone>, style: DateStyle, out: &mut Vec<u8>) {
    if !is_finite(micros) {
        return write_infinity(micros < 0, out);
    }
    let offset = zone.map_or(0, |zone| zone.offset_at(micros));
    let (days, time) = split(micros.saturating_add(i64::from(offset) * MICROS_PER_SECOND));
    let civil = Civil::from_days(days);
    if style.output == DateOutput::Postgres {
        let (name, month, day) =
            (&DAY_NAMES[weekday(days) as usize][..3], &MONTH_NAMES[civil.month as usize - 1][..3], civil.day);
        let text = match style.order {
            DateOrder::DayMonthYear => format!("{name} {day:02} {month} "),
            _ => format!("{name} {month} {day:02} "),
        };
        out.extend_from_slice(text.as_bytes());
        write_time(time as u64, out);
        out.push(b' ');
        write_padded(civil.era_year() as u64, 4, out);
    } else {
        write_numeric_date(civil, style, out);
        out.push(b' ');
        write_time(time as u64, out);
    }
    match zone {
        Some(_) if style.output == DateOutput::Iso => write_offset(offset, out),
        Some(zone) => {
            out.push(b' ');
            out.extend_from_slice(zone.abbreviation_at(micros).as_bytes());
        }
        None => {}
    }
    write_era(civil, out);
}
