//! Prints a timestamp or an interval by a template.

use std::io::Write;

use types::datetime::*;
use types::interval::Interval;
use types::{Result, error};

use super::time::{Field, Key, Piece, TimeTemplate};
use super::{ordinal_suffix, roman};

pub(super) struct Moment<'a> {
    civil: Civil,
    /// None for an interval.
    days: Option<i64>,
    time: i64,
    zone: Option<(&'a TimeZone, i64)>,
}

impl<'a> Moment<'a> {
    pub fn of_timestamp(at: i64, zone: Option<&'a TimeZone>) -> Self {
        let (days, time) = split(zone.map_or(at, |zone| zone.clock_at(at)));
        Self { civil: Civil::from_days(days), days: Some(days), time, zone: zone.map(|zone| (zone, at)) }
    }

    pub fn of_interval(span: Interval) -> Self {
        let civil = Civil { year: span.months / 12, month: span.months % 12, day: span.days };
        Self { civil, days: None, time: span.micros, zone: None }
    }

    /// For a field that an interval lacks.
    fn date(&self) -> Result<i64> {
        self.days.ok_or_else(|| {
            error!(INVALID_DATETIME_FORMAT, "invalid format specification for an interval value")
                .hint("Intervals are not tied to specific calendar dates.")
        })
    }

    fn any_date(&self) -> i64 {
        let start = Civil::new_year(self.civil.year).plus_months(self.civil.month - 1);
        start.to_days() + i64::from(self.civil.day) - 1
    }

    fn day_of_year(&self) -> i64 {
        let Civil { year, month, day } = self.civil;
        self.days.map_or(i64::from(year * 12 + month) * 30 + i64::from(day), |_| self.civil.day_of_year().into())
    }

    fn year(&self, iso: bool) -> i64 {
        let year = i64::from(if iso { iso_week(self.any_date()).0 } else { self.civil.year });
        if year <= 0 && self.days.is_some() { 1 - year } else { year }
    }

    fn offset(&self) -> Result<(char, u32)> {
        let offset = self.date().map(|_| self.zone.map_or(0, |(zone, at)| zone.offset_at(at)))?;
        Ok((if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()))
    }

    /// A numeric field's value, and its digits when padded.
    fn number(&self, key: Key) -> Result<Option<(i64, usize)>> {
        let (Civil { year, month, day }, time) = (self.civil, self.time);
        let [year, month, day] = [year, month, day].map(i64::from);
        Ok(Some(match key {
            Key::Hour12 => (Some(time / MICROS_PER_HOUR % 12).filter(|&hour| hour != 0).unwrap_or(12), 2),
            Key::Hour24 => (time / MICROS_PER_HOUR, 2),
            Key::Minute => (time / MICROS_PER_MINUTE % 60, 2),
            Key::Second => (time / MICROS_PER_SECOND % 60, 2),
            Key::SecondOfDay => (time / MICROS_PER_SECOND, 0),
            Key::Millisecond => return self.number(Key::Fraction(3)),
            Key::Microsecond => return self.number(Key::Fraction(6)),
            Key::Fraction(digits) => (time % MICROS_PER_SECOND / 10i64.pow(6 - digits), digits as usize),
            Key::Month => (month, 2),
            Key::Day => (day, 2),
            Key::DayOfYear { iso: false } => (self.day_of_year(), 3),
            Key::DayOfYear { iso: true } => (self.any_date() - iso_week_start(iso_week(self.any_date()).0, 1) + 1, 3),
            Key::DayOfWeek { iso } => (i64::from(weekday(self.date()? - i64::from(iso))) + 1, 0),
            Key::Week { iso: false } => ((self.day_of_year() - 1) / 7 + 1, 2),
            Key::Week { iso: true } => (iso_week(self.any_date()).1.into(), 2),
            Key::WeekOfMonth => ((day - 1) / 7 + 1, 0),
            Key::Quarter if month != 0 => ((month - 1) / 3 + 1, 0),
            Key::Century if self.days.is_none() => (year / 100, 2),
            Key::Century => (if year > 0 { (year - 1) / 100 + 1 } else { year / 100 - 1 }, 2),
            Key::Year { iso, digits: 4 } => (self.year(iso), 4),
            Key::Year { iso, digits } => (self.year(iso) % 10i64.pow(digits as u32), digits),
            Key::Julian => (self.any_date() + JULIAN_EPOCH, 0),
            _ => return Ok(None),
        }))
    }

    /// Any other field's text, and its width when padded.
    fn word(&self, field: &Field) -> Result<(String, usize)> {
        let dotted = |word: &str| match field.name.contains('.') {
            true => word.chars().flat_map(|letter| [letter, '.']).collect(),
            false => word.to_owned(),
        };
        let name =
            |name: &str, short: bool| (name[..if short { 3 } else { name.len() }].into(), if short { 0 } else { 9 });
        Ok(match field.key {
            Key::Meridiem => (dotted(if self.time / MICROS_PER_HOUR % 24 >= 12 { "PM" } else { "AM" }), 0),
            Key::Era => self.date().map(|_| (dotted(if self.civil.year <= 0 { "BC" } else { "AD" }), 0))?,
            Key::DayName { short } => name(DAY_NAMES[weekday(self.date()?) as usize], short),
            Key::MonthName { short } => self.date().map(|_| name(MONTH_NAMES[self.civil.month as usize - 1], short))?,
            Key::RomanMonth => match (self.civil.month, self.civil.year) {
                (0, 0) => (String::new(), 0),
                (0, year) => (roman(if year > 0 { 12 } else { 1 }), 4),
                (month, _) => (roman(if month < 0 { month + 13 } else { month }.into()), 4),
            },
            Key::YearWithComma => (format!("{},{:03}", self.year(false) / 1000, self.year(false) % 1000), 0),
            Key::Zone => {
                self.date().map(|_| (self.zone.map_or(String::new(), |(zone, at)| zone.abbreviation_at(at)), 0))?
            }
            Key::ZoneHour => self.offset().map(|(sign, seconds)| (format!("{sign}{:02}", seconds / 3600), 0))?,
            Key::ZoneMinute => (format!("{:02}", self.offset()?.1 / 60 % 60), 0),
            Key::Offset => {
                let ((sign, seconds), width) = (self.offset()?, if field.fill { 0 } else { 2 });
                let minutes = if seconds % 3600 == 0 { String::new() } else { format!(":{:02}", seconds / 60 % 60) };
                (format!("{sign}{:0width$}{minutes}", seconds / 3600), 0)
            }
            _ => (String::new(), 0),
        })
    }
}

impl TimeTemplate {
    pub(super) fn print(&self, moment: &Moment<'_>, out: &mut Vec<u8>) -> Result<()> {
        for piece in &self.pieces {
            match piece {
                Piece::Field(field) => print_field(field, moment, out)?,
                Piece::Separator(it) | Piece::Text(it) => out.extend_from_slice(it.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        Ok(())
    }
}

fn print_field(field: &Field, moment: &Moment<'_>, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    if let Some((value, digits)) = moment.number(field.key)? {
        let is_fraction = matches!(field.key, Key::Fraction(_) | Key::Millisecond | Key::Microsecond);
        let is_iso_year = matches!(field.key, Key::Year { iso: true, .. }) && moment.civil.year >= 0;
        let sign_takes_a_digit =
            is_fraction || is_iso_year || matches!(field.key, Key::Day | Key::DayOfYear { .. } | Key::Week { .. });
        let digits = if field.fill && !is_fraction { 0 } else { digits };
        out.extend((value < 0).then_some(b'-'));
        let digits = digits.saturating_sub(usize::from(value < 0 && sign_takes_a_digit));
        types::format::write_padded(value.unsigned_abs(), digits, out);
    } else {
        let (word, width) = moment.word(field)?;
        let width = if field.fill || field.translated { 0 } else { width };
        write!(out, "{word:width$}")?;
        if !field.name.contains(|letter: char| letter.is_ascii_uppercase()) {
            out[start..].make_ascii_lowercase();
        } else if !field.name.contains(|letter: char| letter.is_ascii_lowercase()) {
            out[start..].make_ascii_uppercase();
        }
    }
    if let Some(upper) =
        field.ordinal.filter(|_| !field.key.is_word() && field.key != Key::ZoneMinute && out.len() > start)
    {
        out.extend_from_slice(ordinal_suffix(&out[start..], upper));
    }
    Ok(())
}
