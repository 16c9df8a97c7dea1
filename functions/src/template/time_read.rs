//! Reads a date and time by a template.

use types::datetime::*;
use types::format::is_space;
use types::{Error, Result, Type, bail, error};

use super::roman;
use super::time::{Field, Key, Piece, TimeTemplate, is_separator};

/// A local date and time. Fields that the text lacks are those of midnight on 1 January, 1 BC.
pub struct Reading {
    pub days: i64,
    pub time: i64,
    /// Seconds east of Greenwich.
    pub offset: Option<i32>,
    /// The digits of the second that the template keeps.
    pub precision: Option<u32>,
}

impl Reading {
    pub fn instant(&self, zone: &TimeZone) -> Result<i64> {
        let local = join(self.days, self.time);
        let at = match self.offset {
            Some(offset) => checked_timestamp(local - i128::from(i64::from(offset) * MICROS_PER_SECOND))?,
            None => zone.instant_of(local)?,
        };
        Ok(fit(at, Type::TIMESTAMPTZ.with_typmod(self.precision.map_or(-1, |digits| digits as i32))))
    }
}

/// Each number is zero until it is read.
#[derive(Default)]
struct Fields<'a> {
    year: i64,
    year_digits: usize,
    century: i64,
    before_christ: i64,
    month: i64,
    day: i64,
    day_of_year: i64,
    /// Sunday is 1.
    day_of_week: i64,
    week: i64,
    week_of_month: i64,
    julian: i64,
    iso: Option<bool>,
    hour: i64,
    twelve_hours: bool,
    afternoon: i64,
    minute: i64,
    second: i64,
    second_of_day: i64,
    millis: i64,
    micros: i64,
    precision: Option<u32>,
    zone_sign: i64,
    zone_hour: i64,
    zone_minute: i64,
    abbreviation: Option<&'a str>,
}

struct Input<'a> {
    text: &'a str,
    at: usize,
    /// The spaces and separators that were passed over, less those that the template has.
    surplus: i32,
}

fn bad_value(value: &str, field: &Field, detail: impl Into<String>) -> Error {
    error!(INVALID_DATETIME_FORMAT, "invalid value \"{value}\" for \"{}\"", field.name).detail(detail)
}

fn too_large(field: &Field) -> Error {
    error!(DATETIME_FIELD_OVERFLOW, "value for \"{}\" in source string is out of range", field.name)
}

fn set(slot: &mut i64, value: i64, field: &Field) -> Result<()> {
    if ![0, value].contains(&std::mem::replace(slot, value)) {
        let name = &field.name;
        return Err(error!(INVALID_DATETIME_FORMAT, "conflicting values for \"{name}\" field in formatting string")
            .detail("This value contradicts a previous setting for the same field type."));
    }
    Ok(())
}

/// The bytes of the signed integer that starts `text`.
fn integer_len(text: &str) -> usize {
    let sign = usize::from(text.starts_with(['+', '-']));
    match text[sign..].bytes().take_while(u8::is_ascii_digit).count() {
        0 => 0,
        digits => sign + digits,
    }
}

impl<'a> Input<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn skip(&mut self) {
        self.at += self.rest().chars().next().map_or(0, char::len_utf8);
    }

    fn skip_spaces(&mut self) -> i32 {
        let count = self.rest().bytes().take_while(|&byte| is_space(byte)).count();
        self.at += count;
        count as i32
    }

    /// A number of `width` characters, or of any number of them if it is `open`. Also says how many it took.
    fn number(&mut self, field: &Field, width: usize, open: bool) -> Result<(i64, usize)> {
        let start = self.at;
        self.skip_spaces();
        let (rest, name) = (self.rest(), &field.name);
        let window = &rest[..rest.ceil_char_boundary(width.min(rest.len()))];
        let len = integer_len(if open { rest } else { window });
        let hint = "If your source string is not fixed-width, try using the \"FM\" modifier.";
        if !open && window.len() < width {
            return Err(error!(INVALID_DATETIME_FORMAT, "source string too short for \"{name}\" formatting field")
                .detail(format!("Field requires {width} characters, but only {} remain.", window.len()))
                .hint(hint));
        }
        if len == 0 {
            return Err(bad_value(window, field, "Value must be an integer."));
        }
        if !open && len < width {
            let detail = format!("Field requires {width} characters, but only {len} could be parsed.");
            return Err(bad_value(window, field, detail).hint(hint));
        }
        self.at += len;
        let range = |_| too_large(field).detail(format!("Value must be in the range {} to {}.", i32::MIN, i32::MAX));
        Ok((rest[..len].parse::<i32>().map_err(range)?.into(), self.at - start))
    }

    /// The place in `words` of the longest that comes next.
    fn word(&mut self, field: &Field, words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<i64> {
        let rest = self.rest();
        let fits = |word: &str| rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let found = words.into_iter().zip(0..).filter(|(word, _)| fits(word.as_ref()));
        let Some((len, place)) = found.map(|(word, place)| (word.as_ref().len(), place)).max() else {
            let detail = "The given value did not match any of the allowed values for this field.";
            return Err(bad_value(rest.split(char::is_whitespace).next().unwrap_or(""), field, detail));
        };
        self.at += len;
        Ok(place)
    }

    /// A minus sign may already have been passed over as a separator.
    fn zone_sign(&mut self) -> i64 {
        let explicit = self.rest().starts_with(['+', '-', ' ']);
        self.at += usize::from(explicit);
        if (explicit || self.surplus > 0) && self.text[..self.at].ends_with('-') { -1 } else { 1 }
    }

    fn zone_abbreviation(&mut self, zone: &TimeZone) -> Option<&'a str> {
        let letters = self.rest().bytes().take(10).take_while(u8::is_ascii_alphabetic).count();
        let mut words = (1..=letters).rev().map(|len| &self.rest()[..len]);
        let word = words.find(|word| zone.offset_of_abbreviation(word, 0).is_some())?;
        self.at += word.len();
        Some(word)
    }
}

impl TimeTemplate {
    pub fn read(&self, text: &str, zone: &TimeZone) -> Result<Reading> {
        let (mut input, mut fields, mut exact) = (Input { text, at: 0, surplus: 0 }, Fields::default(), self.strict);
        for (position, piece) in self.pieces.iter().enumerate() {
            if input.rest().is_empty() {
                if self.strict {
                    bail!(INVALID_DATETIME_FORMAT, "input string is too short for datetime format");
                }
                break;
            }
            exact |= matches!(piece, Piece::Field(Field { key: Key::Fixed, .. }));
            if !exact && (position == 0 || matches!(piece, Piece::Field(_))) {
                input.surplus += input.skip_spaces();
            }
            match piece {
                Piece::Separator(wanted) | Piece::Text(wanted) if self.strict && !input.rest().starts_with(*wanted) => {
                    let kind = if matches!(piece, Piece::Text(_)) { "character" } else { "separator" };
                    bail!(INVALID_DATETIME_FORMAT, "unmatched format {kind} \"{wanted}\"");
                }
                Piece::Separator(_) if !exact && !input.rest().starts_with(is_separator) => input.surplus -= 1,
                Piece::Text(_) if !exact && input.surplus > 0 => input.surplus -= 1,
                Piece::Separator(_) | Piece::Text(_) => input.skip(),
                Piece::Field(field) => {
                    let digits_follow = match self.pieces.get(position + 1) {
                        Some(Piece::Field(next)) => !next.key.is_word(),
                        next => matches!(next, Some(Piece::Text('0'..='9'))),
                    };
                    fields.read(field, &mut input, field.fill || field.ordinal.is_some() || !digits_follow, zone)?;
                    if field.ordinal.is_some() && !field.key.is_word() {
                        (0..2).for_each(|_| input.skip());
                    }
                    input.surplus = if exact { 0 } else { input.skip_spaces() };
                }
            }
        }
        if self.strict && !input.rest().bytes().all(is_space) {
            bail!(INVALID_DATETIME_FORMAT, "trailing characters remain in input string after datetime format");
        }
        fields.finish(text, zone)
    }
}

impl<'a> Fields<'a> {
    fn read(&mut self, field: &Field, input: &mut Input<'a>, open: bool, zone: &TimeZone) -> Result<()> {
        if field.key.is_iso().is_some_and(|iso| *self.iso.get_or_insert(iso) != iso) {
            return Err(error!(INVALID_DATETIME_FORMAT, "invalid combination of date conventions")
                .hint("Do not mix Gregorian and ISO week date conventions in a formatting template."));
        }
        let dotted = field.name.contains('.');
        let names = |names: &'static [&str], short| names.iter().map(move |name| if short { &name[..3] } else { name });
        let mut number = |width| input.number(field, width, open).map(|(value, _)| value);
        let fraction = |(value, len): (i64, usize), digits: usize| value * 10i64.pow(digits.saturating_sub(len) as u32);
        self.twelve_hours |= matches!(field.key, Key::Hour12 | Key::Meridiem);
        let (slot, value) = match field.key {
            Key::Fixed => return Ok(()),
            Key::Quarter => return number(1).map(drop),
            Key::Hour12 | Key::Hour24 => (&mut self.hour, number(2)?),
            Key::Minute => (&mut self.minute, number(2)?),
            Key::Second => (&mut self.second, number(2)?),
            Key::SecondOfDay => (&mut self.second_of_day, number(field.name.len())?),
            Key::Month => (&mut self.month, number(2)?),
            Key::Day => (&mut self.day, number(2)?),
            Key::DayOfYear { .. } => (&mut self.day_of_year, number(3)?),
            Key::DayOfWeek { iso: false } => (&mut self.day_of_week, number(1)?),
            Key::DayOfWeek { iso: true } => (&mut self.day_of_week, number(1)?.min(7) % 7 + 1),
            Key::Week { .. } => (&mut self.week, number(2)?),
            Key::WeekOfMonth => (&mut self.week_of_month, number(1)?),
            Key::Century => (&mut self.century, number(2)?),
            Key::Julian => (&mut self.julian, number(1)?),
            Key::Millisecond => (&mut self.millis, fraction(input.number(field, 3, open)?, 3)),
            Key::Microsecond => (&mut self.micros, fraction(input.number(field, 6, open)?, 6)),
            Key::Fraction(digits) => {
                self.precision = Some(digits);
                (&mut self.micros, fraction(input.number(field, digits as usize, open)?, 6))
            }
            Key::Year { digits, .. } => {
                self.year_digits = digits;
                let year = match input.number(field, digits, open)? {
                    (year, len) if digits == 4 || len >= 4 => year,
                    (year @ (..70 | 100..520), _) => year + 2000,
                    (year, _) => year + if year < 100 { 1900 } else { 1000 },
                };
                (&mut self.year, year)
            }
            Key::YearWithComma => {
                self.year_digits = 4;
                let malformed = || error!(INVALID_DATETIME_FORMAT, "invalid input string for \"Y,YYY\"");
                let thousands = input.number(field, 1, true).ok().filter(|_| input.rest().starts_with(','));
                input.skip();
                let units = input.number(field, integer_len(input.rest()).clamp(1, 3), false).ok();
                let year = thousands.zip(units).map(|(high, low)| high.0 * 1000 + low.0).ok_or_else(malformed)?;
                (&mut self.year, i32::try_from(year).map_err(|_| too_large(field))?.into())
            }
            Key::Meridiem => {
                (&mut self.afternoon, input.word(field, if dotted { ["a.m.", "p.m."] } else { ["am", "pm"] })?)
            }
            Key::Era => {
                (&mut self.before_christ, input.word(field, if dotted { ["a.d.", "b.c."] } else { ["ad", "bc"] })?)
            }
            Key::MonthName { short } => (&mut self.month, input.word(field, names(&MONTH_NAMES, short))? + 1),
            Key::DayName { short } => (&mut self.day_of_week, input.word(field, names(&DAY_NAMES, short))? + 1),
            Key::RomanMonth => (&mut self.month, input.word(field, (1..=12).map(roman))? + 1),
            Key::ZoneMinute => {
                self.zone_sign += i64::from(self.zone_sign == 0);
                (&mut self.zone_minute, number(2)?)
            }
            Key::Zone | Key::Offset | Key::ZoneHour => return self.read_zone(field, input, open, zone),
        };
        set(slot, value, field)
    }

    fn read_zone(&mut self, field: &Field, input: &mut Input<'a>, open: bool, zone: &TimeZone) -> Result<()> {
        if field.key == Key::Zone && input.rest().starts_with(|first: char| first.is_ascii_alphabetic()) {
            let unknown =
                |input: &Input<'_>| bad_value(input.rest(), field, "Time zone abbreviation is not recognized.");
            (self.abbreviation, self.zone_sign) =
                (Some(input.zone_abbreviation(zone).ok_or_else(|| unknown(input))?), 0);
            return Ok(());
        }
        self.zone_sign = input.zone_sign();
        set(&mut self.zone_hour, input.number(field, 2, open)?.0, field)?;
        if field.key != Key::ZoneHour && input.rest().starts_with(':') {
            input.skip();
            set(&mut self.zone_minute, input.number(field, 2, open)?.0, field)?;
        }
        Ok(())
    }

    /// 1 BC is 0. None if the text gives no year.
    fn full_year(&self) -> Option<i64> {
        let sign = if self.before_christ == 0 { 1 } else { -1 };
        let (century, within) = (self.century * sign, self.year % 100);
        Some(match century {
            0 if self.year == 0 => return None,
            _ if self.year != 0 && (century == 0 || self.year_digits > 2) => {
                self.year * sign + i64::from(self.year * sign < 0)
            }
            1.. if self.year == 0 => (century - 1) * 100 + 1,
            _ if within == 0 => century * 100 + i64::from(century < 0),
            1.. => (century - 1) * 100 + within,
            _ => (century + 1) * 100 - within + 1,
        })
    }

    /// None if a field is out of range.
    fn date(&self) -> Result<Option<i64>> {
        let Ok(year) = i32::try_from(self.full_year().unwrap_or(0)) else { return Ok(None) };
        let (iso, mut known_year) = (self.iso == Some(true), self.full_year().is_some());
        let week_start = |week: i64| (week - 1) * 7 + 1;
        let mut civil = Civil::new_year(year);
        let day_of_year = if self.week != 0 && !iso { week_start(self.week) } else { self.day_of_year };
        if self.julian != 0 {
            (civil, known_year) = (Civil::from_days(self.julian - JULIAN_EPOCH), true);
        }
        if self.week != 0 && iso {
            let from_monday = if self.day_of_week == 0 { 0 } else { (self.day_of_week - 2).rem_euclid(7) };
            (civil, known_year) = (Civil::from_days(iso_week_start(civil.year, self.week as i32) + from_monday), true);
        }
        let day = if self.week_of_month != 0 { week_start(self.week_of_month) } else { self.day };
        if !(0..=31).contains(&day) || !(0..=12).contains(&self.month) {
            return Ok(None);
        }
        civil.day = if day == 0 { civil.day } else { day as i32 };
        civil.month = if self.month == 0 { civil.month } else { self.month as i32 };
        if day_of_year != 0 && (civil.month == 1 || civil.day == 1) {
            if civil.year == 0 && self.before_christ == 0 {
                bail!(INVALID_DATETIME_FORMAT, "cannot calculate day of year without year information");
            }
            let first = if iso { iso_week_start(civil.year, 1) } else { Civil::new_year(civil.year).to_days() };
            let counted = Civil::from_days(first + day_of_year - 1);
            if iso {
                return Ok(Some(counted.to_days()));
            }
            if counted.year != civil.year {
                return Ok(None);
            }
            civil.month = if civil.month == 1 { counted.month } else { civil.month };
            civil.day = if civil.day == 1 { counted.day } else { civil.day };
        }
        Ok((!known_year || civil.is_valid()).then(|| civil.to_days()))
    }

    fn time(&self) -> Result<Option<i64>> {
        let or = |given: i64, derived: i64| if given == 0 { derived } else { given };
        let seconds = self.second_of_day;
        let (mut hour, minute) = (or(self.hour, seconds / 3600), or(self.minute, seconds / 60 % 60));
        let (second, micros) = (or(self.second, seconds % 60), self.millis * 1000 + self.micros);
        if self.twelve_hours {
            if !(1..=12).contains(&hour) {
                return Err(error!(INVALID_DATETIME_FORMAT, "hour \"{hour}\" is invalid for the 12-hour clock")
                    .hint("Use the 24-hour clock, or give an hour between 1 and 12."));
            }
            hour = hour % 12 + 12 * self.afternoon;
        }
        let limits = [(hour, 24), (minute, 60), (second, 60), (micros, MICROS_PER_SECOND)];
        let valid = limits.iter().all(|(value, limit)| (0..*limit).contains(value));
        Ok(valid.then(|| (hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND + micros))
    }

    fn finish(self, text: &str, zone: &TimeZone) -> Result<Reading> {
        let Some((time, days)) = self.time()?.zip(self.date()?) else {
            bail!(DATETIME_FIELD_OVERFLOW, "date/time field value out of range: \"{text}\"");
        };
        let local = join(days, time).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let offset = match (self.zone_sign, self.zone_hour, self.zone_minute) {
            (0, ..) => self.abbreviation.and_then(|word| zone.offset_of_abbreviation(word, local)),
            (sign, hour @ 0..=15, minute @ 0..60) => Some((sign * (hour * 3600 + minute * 60)) as i32),
            _ => bail!(INVALID_TIME_ZONE_DISPLACEMENT_VALUE, "time zone displacement out of range: \"{text}\""),
        };
        Ok(Reading { days, time, offset, precision: self.precision })
    }
}
