//! Reads dates, times and timestamps, in the many spellings that PostgreSQL accepts.
//!
//! ISO 8601 is read directly. Any other text is cut into tokens, and each token fills the fields that it can mean,
//! given those already filled. To fill a field twice is an error.

use super::tokens::{Clock, Fault, Kind, Parsed, Token, fraction, fraction_micros, leading_number, tokenize};
use super::{Civil, DAY_NAMES, JULIAN_EPOCH, MICROS_PER_SECOND, MONTH_NAMES, TimeTz, TimeZone, UNIX_EPOCH_MICROS};
use super::{DATE_INFINITY, DATE_NEG_INFINITY, TIMESTAMP_INFINITY, TIMESTAMP_NEG_INFINITY};
use super::{checked_date, checked_timestamp, join, split};
use crate::format::{DateOrder, Format};
use crate::interval::MICROS_PER_DAY;
use crate::{Result, Type, error};

#[inline]
pub(crate) fn parse_date(text: &str, format: &Format<'_>) -> Result<i32> {
    match iso_date(text.as_bytes()) {
        Some(days) => Ok(days as i32),
        None => parse_any_date(text, format),
    }
}

fn parse_any_date(text: &str, format: &Format<'_>) -> Result<i32> {
    match read(text, false, format).map_err(|fault| fault.into_error("date", text))? {
        Moment::Fixed(TIMESTAMP_INFINITY) => Ok(DATE_INFINITY),
        Moment::Fixed(TIMESTAMP_NEG_INFINITY) => Ok(DATE_NEG_INFINITY),
        Moment::Fixed(micros) => Ok(split(micros).0 as i32),
        Moment::Local { days, .. } => {
            checked_date(days).map_err(|_| error!(DATETIME_FIELD_OVERFLOW, "date out of range: \"{text}\""))
        }
    }
}

pub(crate) fn parse_time(text: &str, format: &Format<'_>) -> Result<i64> {
    if let Some((time, [])) = iso_time(text.as_bytes()) {
        return Ok(time);
    }
    match read(text, true, format).map_err(|fault| fault.into_error("time", text))? {
        Moment::Local { time, .. } => Ok(time),
        Moment::Fixed(_) => Err(Fault::Syntax.into_error("time", text)),
    }
}

pub(super) fn parse_time_tz(text: &str, format: &Format<'_>) -> Result<TimeTz> {
    let refuse = |fault: Fault| fault.into_error("time with time zone", text);
    match read(text, true, format).map_err(refuse)? {
        Moment::Local { time, offset: Some(offset), .. } => Ok(TimeTz { time, offset }),
        Moment::Local { days, time, .. } => {
            let local = days.saturating_mul(MICROS_PER_DAY).saturating_add(time);
            Ok(TimeTz { time, offset: format.settings.time_zone.offset_of_local(local) })
        }
        Moment::Fixed(_) => Err(refuse(Fault::Syntax)),
    }
}

pub(crate) fn parse_timestamp(ty: Type, text: &str, format: &Format<'_>) -> Result<i64> {
    let zoned = ty.is(Type::TIMESTAMPTZ);
    let moment = iso_timestamp(text.as_bytes()).map_or_else(|| read(text, false, format), Ok);
    let micros =
        match moment.map_err(|fault| fault.into_error(if zoned { ty.info().display } else { "timestamp" }, text))? {
            Moment::Fixed(micros) => Ok(micros),
            Moment::Local { days, time, .. } if !zoned => checked_timestamp(join(days, time)),
            Moment::Local { days, time, offset: None } => format.settings.time_zone.instant_of(join(days, time)),
            Moment::Local { days, time, offset: Some(offset) } => {
                checked_timestamp(join(days, time - i64::from(offset) * MICROS_PER_SECOND))
            }
        };
    micros.map_err(|_| error!(DATETIME_FIELD_OVERFLOW, "timestamp out of range: \"{text}\""))
}

enum Moment {
    /// The same in every zone: `epoch` and the infinities.
    Fixed(i64),
    Local {
        days: i64,
        time: i64,
        offset: Option<i32>,
    },
}

#[inline(always)]
fn number(digits: &[u8]) -> Option<i32> {
    digits.iter().try_fold(0, |sum, &byte| byte.is_ascii_digit().then(|| sum * 10 + i32::from(byte - b'0')))
}

#[inline(always)]
fn iso_date(text: &[u8]) -> Option<i64> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
    let civil = Civil { year: number(&text[..4])?, month: number(&text[5..7])?, day: number(&text[8..10])? };
    (civil.year > 0 && civil.is_valid()).then(|| civil.to_days())
}

#[inline]
fn iso_time(text: &[u8]) -> Option<(i64, &[u8])> {
    let [_, _, b':', _, _, b':', _, _, rest @ ..] = text else { return None };
    let (hour, minute, second) = (number(&text[..2])?, number(&text[3..5])?, number(&text[6..8])?);
    let (micros, rest) = match rest {
        [b'.', rest @ ..] => {
            let len = rest.iter().take(6).take_while(|byte| byte.is_ascii_digit()).count();
            (number(&rest[..len])? * 10i32.pow(6 - len as u32), &rest[len..])
        }
        _ => (0, rest),
    };
    let time = i64::from(hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND + i64::from(micros);
    (hour < 24 && minute < 60 && second < 60).then_some((time, rest))
}

#[inline]
fn iso_timestamp(text: &[u8]) -> Option<Moment> {
    let (date, rest) = text.split_at_checked(10)?;
    let (time, zone) = match rest {
        [] => (0, rest),
        [b' ' | b'T', rest @ ..] => iso_time(rest)?,
        _ => return None,
    };
    let offset = match zone {
        [] => None,
        [b'Z'] => Some(0),
        [sign @ (b'+' | b'-'), digits @ ..] => Some(parse_offset(*sign == b'-', str::from_utf8(digits).ok()?).ok()?),
        _ => return None,
    };
    Some(Moment::Local { days: iso_date(date)?, time, offset })
}

/// `8`, `0530`, `5:30` or `7:52:58`.
pub(super) fn parse_offset(negative: bool, text: &str) -> Parsed<i32> {
    let mut fields = [0; 3];
    let mut rest = text;
    for (position, field) in fields.iter_mut().enumerate() {
        if let Some(digits) = if position == 0 { Some(rest) } else { rest.strip_prefix(':') } {
            (*field, rest) = leading_number::<i32>(digits).map_err(|_| Fault::OffsetRange)?;
        }
    }
    if rest.is_empty() && text.len() > 2 && !text.contains(':') {
        fields = [fields[0] / 100, fields[0] % 100, 0];
    }
    match fields {
        [hours @ ..=15, minutes @ ..60, seconds @ ..60] if rest.is_empty() && !text.is_empty() => {
            Ok((hours * 3600 + minutes * 60 + seconds) * if negative { -1 } else { 1 })
        }
        [..=15, ..60, ..60] => Err(Fault::Syntax),
        _ => Err(Fault::OffsetRange),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Keyword {
    Month(i32),
    Weekday,
    Meridiem {
        afternoon: bool,
    },
    Era {
        before: bool,
    },
    Now,
    /// Days from today.
    Day(i64),
    Midnight,
    Fixed(i64),
    Daylight,
    /// `J` and `T`, which say what the next number is.
    Julian,
    Time,
    Noise,
}

fn keyword(word: &str) -> Option<Keyword> {
    let names = |name: &&str| name.eq_ignore_ascii_case(word) || name[..3].eq_ignore_ascii_case(word);
    Some(match word {
        "am" | "pm" => Keyword::Meridiem { afternoon: word == "pm" },
        "ad" | "bc" => Keyword::Era { before: word == "bc" },
        "now" => Keyword::Now,
        "yesterday" => Keyword::Day(-1),
        "today" => Keyword::Day(0),
        "tomorrow" => Keyword::Day(1),
        "allballs" => Keyword::Midnight,
        "epoch" => Keyword::Fixed(UNIX_EPOCH_MICROS),
        "infinity" => Keyword::Fixed(TIMESTAMP_INFINITY),
        "dst" => Keyword::Daylight,
        "j" | "jd" | "julian" => Keyword::Julian,
        "t" => Keyword::Time,
        "at" | "on" => Keyword::Noise,
        "sept" => Keyword::Month(9),
        "tues" | "weds" | "thur" | "thurs" => Keyword::Weekday,
        _ if DAY_NAMES.iter().any(names) => Keyword::Weekday,
        _ => Keyword::Month(MONTH_NAMES.iter().position(names)? as i32 + 1),
    })
}

/// Whether the word ends where a digit follows it.
pub(crate) fn is_keyword(word: &str) -> bool {
    matches!(word, "d" | "h" | "m" | "mm" | "s" | "y") || keyword(word).is_some()
}

enum Zone<'a> {
    Offset(i32),
    Named(TimeZone),
    /// Its meaning may depend on the date.
    Word(&'a str),
}

#[derive(Default)]
struct Fields<'a> {
    order: DateOrder,
    time_only: bool,
    year: Option<i32>,
    month: Option<i32>,
    day: Option<i32>,
    day_of_year: Option<i32>,
    clock: Option<Clock>,
    zone: Option<Zone<'a>>,
    fixed: Option<i64>,
    afternoon: Option<bool>,
    before_christ: Option<bool>,
    weekday: Option<()>,
    daylight: Option<()>,
    /// [`Keyword::Julian`] or [`Keyword::Time`], until its number comes.
    label: Option<Keyword>,
    month_was_named: bool,
    short_year: bool,
    /// The year was computed, so no era or century applies to it.
    exact_year: bool,
}

fn set<T>(field: &mut Option<T>, value: T) -> Parsed<()> {
    if field.replace(value).is_some() { Err(Fault::Syntax) } else { Ok(()) }
}

fn read(text: &str, time_only: bool, format: &Format<'_>) -> Parsed<Moment> {
    let text = text.to_ascii_lowercase();
    let tokens = tokenize(&text, is_keyword)?;
    let mut fields = Fields { order: format.settings.date_style.order, time_only, ..Fields::default() };
    // A time may come after a date, which is checked and ignored.
    let leading_date =
        tokens.len() > 1 && (tokens[1].kind == Kind::Clock || tokens[tokens.len() - 1].kind == Kind::Joined);
    for (position, &token) in tokens.iter().enumerate() {
        fields.take(token, !time_only || position == 0 && leading_date, format)?;
    }
    fields.finish(format)
}

impl<'a> Fields<'a> {
    fn has_date_field(&self) -> bool {
        self.year.or(self.month).or(self.day).is_some()
    }

    fn has_whole_date(&self) -> bool {
        self.year.and(self.month).and(self.day).is_some()
    }

    fn take(&mut self, Token { kind, text }: Token<'a>, may_be_date: bool, format: &Format<'_>) -> Parsed<()> {
        if matches!(kind, Kind::Word | Kind::SignedWord { .. }) && self.label == Some(Keyword::Time) {
            return Err(Fault::Syntax);
        }
        let label = if kind == Kind::Word { None } else { self.label.take() };
        match (kind, label) {
            (Kind::Number, Some(Keyword::Julian)) => self.julian_day(text),
            (Kind::Number, Some(_)) => self.run_together(text, false),
            (Kind::Number, None) => match text.find('.') {
                Some(_) if may_be_date && !self.has_date_field() => self.joined_date(text),
                Some(3..) => self.run_together(text, !self.time_only),
                None if self.time_only && text.len() > 4 => self.run_together(text, false),
                None if text.len() >= 6 && !(self.has_date_field() && self.clock.is_some()) => {
                    self.run_together(text, true)
                }
                _ if self.time_only => self.run_together(text, false),
                _ => self.lone_number(text, self.month_was_named),
            },
            (Kind::Joined, None) if may_be_date && self.month.and(self.day).is_none() => self.joined_date(text),
            (Kind::Joined, None) if !text.starts_with(|first: char| first.is_ascii_digit()) => {
                set(&mut self.zone, Zone::Named(TimeZone::named(text).ok_or_else(|| Fault::UnknownZone(text.into()))?))
            }
            (Kind::Joined, _) => {
                let (number, offset) = text.split_once('-').filter(|_| self.clock.is_none()).ok_or(Fault::Syntax)?;
                set(&mut self.zone, Zone::Offset(parse_offset(true, offset)?))?;
                if label == Some(Keyword::Julian) { self.julian_day(number) } else { self.run_together(number, false) }
            }
            (Kind::Clock, None | Some(Keyword::Time)) => set(&mut self.clock, Clock::parse(text, false)?),
            (Kind::Signed { negative }, None) => set(&mut self.zone, Zone::Offset(parse_offset(negative, text)?)),
            (Kind::SignedWord { negative }, None) if text == "infinity" => {
                set(&mut self.fixed, if negative { TIMESTAMP_NEG_INFINITY } else { TIMESTAMP_INFINITY })
            }
            (Kind::Word, _) => self.word(text, format),
            _ => Err(Fault::Syntax),
        }
    }

    fn word(&mut self, word: &'a str, format: &Format<'_>) -> Parsed<()> {
        let zone = &format.settings.time_zone;
        let (today, time) = split(zone.clock_at(format.now));
        match keyword(word) {
            None => set(&mut self.zone, Zone::Word(word)),
            Some(Keyword::Month(_) | Keyword::Weekday | Keyword::Day(_)) if self.time_only => Err(Fault::Syntax),
            Some(Keyword::Month(month)) => {
                // In `8 Jan`, the number was first taken for the month.
                if !self.month_was_named && self.day.is_none() && matches!(self.month, Some(1..=31)) {
                    self.day = self.month.take();
                }
                self.month_was_named = true;
                set(&mut self.month, month)
            }
            Some(Keyword::Weekday) => set(&mut self.weekday, ()),
            Some(Keyword::Meridiem { afternoon }) => set(&mut self.afternoon, afternoon),
            Some(Keyword::Era { before }) => set(&mut self.before_christ, before),
            Some(Keyword::Now) => {
                self.exact_date(today)?;
                set(&mut self.zone, Zone::Offset(zone.offset_at(format.now)))?;
                set(&mut self.clock, Clock { micros: time, ..Clock::default() })
            }
            Some(Keyword::Day(days)) => self.exact_date(today + days),
            Some(Keyword::Midnight) => set(&mut self.zone, Zone::Offset(0)).and(set(&mut self.clock, Clock::default())),
            Some(Keyword::Fixed(micros)) => set(&mut self.fixed, micros),
            Some(Keyword::Daylight) => set(&mut self.daylight, ()),
            Some(Keyword::Time) if !self.time_only && !self.has_whole_date() => Err(Fault::Syntax),
            Some(label @ (Keyword::Julian | Keyword::Time)) => set(&mut self.label, label),
            Some(Keyword::Noise) => Ok(()),
        }
    }

    fn date(&mut self, civil: Civil) -> Parsed<()> {
        set(&mut self.year, civil.year).and(set(&mut self.month, civil.month)).and(set(&mut self.day, civil.day))
    }

    fn exact_date(&mut self, days: i64) -> Parsed<()> {
        self.exact_year = true;
        self.date(Civil::from_days(days))
    }

    fn julian_day(&mut self, text: &str) -> Parsed<()> {
        let (day, rest) = leading_number::<i32>(text)?;
        if !rest.is_empty() {
            set(
                &mut self.clock,
                Clock { micros: (fraction(rest)? * MICROS_PER_DAY as f64) as i64, ..Clock::default() },
            )?;
        }
        self.exact_date(i64::from(day) - JULIAN_EPOCH)
    }

    /// `1999-01-08`, `8/jan/99`, `1999.008`.
    fn joined_date(&mut self, text: &str) -> Parsed<()> {
        let mut parts = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            rest = rest.trim_start_matches(|character: char| !character.is_ascii_alphanumeric());
            let numeric = rest.bytes().next().ok_or(Fault::Syntax)?.is_ascii_digit();
            let len = rest
                .bytes()
                .take_while(|byte| byte.is_ascii_alphanumeric() && byte.is_ascii_digit() == numeric)
                .count();
            parts.push((numeric, &rest[..len]));
            rest = rest.get(len + 1..).unwrap_or("");
        }
        // A named month settles what the numbers mean, so it goes first.
        parts.sort_by_key(|&(numeric, _)| numeric);
        let mut named = false;
        for (numeric, part) in parts {
            match if numeric { None } else { Some(keyword(part)) } {
                None => self.lone_number(part, named)?,
                Some(Some(Keyword::Month(month))) => {
                    named = true;
                    set(&mut self.month, month)?;
                }
                Some(_) => return Err(Fault::Syntax),
            }
        }
        let alone = self.clock.is_none() && self.weekday.is_none() && self.before_christ.or(self.afternoon).is_none();
        if self.has_whole_date() && alone { Ok(()) } else { Err(Fault::Syntax) }
    }

    /// `19990108`, `040506.789`, `0405`.
    fn run_together(&mut self, text: &str, may_be_date: bool) -> Parsed<()> {
        let (digits, rest) = text.split_at(text.find('.').unwrap_or(text.len()));
        let field = |range: std::ops::Range<usize>| leading_number::<i32>(&digits[range]).map(|(value, _)| value);
        match digits.len() {
            _ if !digits.bytes().all(|byte| byte.is_ascii_digit()) => Err(Fault::Syntax),
            len @ 6.. if may_be_date && rest.is_empty() && !self.has_whole_date() => {
                self.short_year = len == 6;
                self.date(Civil {
                    year: field(0..len - 4)?,
                    month: field(len - 4..len - 2)?,
                    day: field(len - 2..len)?,
                })
            }
            len @ (4 | 6) => {
                let (hour, minute, second) = (field(0..2)?.into(), field(2..4)?.into(), field(4..len)?.into());
                if minute > 59 || second > 60 {
                    return Err(Fault::FieldRange);
                }
                set(&mut self.clock, Clock { hour, minute, second, micros: fraction_micros(rest)? })
            }
            _ => Err(Fault::Syntax),
        }
    }

    /// A number that is the next field of the date, or else the time.
    fn lone_number(&mut self, text: &str, month_is_named: bool) -> Parsed<()> {
        let (value, rest) = leading_number::<i32>(text)?;
        if self.has_whole_date() {
            return self.run_together(text, false);
        }
        if !rest.is_empty() {
            return Err(Fault::Syntax);
        }
        let long = text.len() >= 3;
        let is_year = match (self.year, self.month, self.day) {
            (Some(_), None, None) if text.len() == 3 && (1..=366).contains(&value) => {
                (self.day_of_year, self.month, self.day) = (Some(value), Some(1), Some(1));
                return Ok(());
            }
            (None, None, None) if !long && self.order == DateOrder::DayMonthYear => return set(&mut self.day, value),
            (None, None, None) if !long && self.order == DateOrder::MonthDayYear => return set(&mut self.month, value),
            (Some(_), None, None) | (None, None, Some(_)) => return set(&mut self.month, value),
            (None, Some(_), None) => month_is_named && (long || self.order == DateOrder::YearMonthDay),
            // In `08-Jan-1999`, the day was first taken for the year.
            (Some(_), Some(_), None) if month_is_named && long && self.short_year => {
                self.day = self.year.take();
                true
            }
            (Some(_), Some(_), None) => false,
            (None, ..) => true,
            _ => return Err(Fault::Syntax),
        };
        if is_year {
            self.short_year = !long;
        }
        set(if is_year { &mut self.year } else { &mut self.day }, value)
    }

    fn full_year(&self, year: i32) -> Parsed<i32> {
        match year {
            _ if self.exact_year => Ok(year),
            1.. if self.before_christ == Some(true) => Ok(1 - year),
            _ if self.before_christ == Some(true) => Err(Fault::FieldRange),
            _ if self.short_year => Ok(year + if year < 70 { 2000 } else { 1900 }),
            1.. => Ok(year),
            _ => Err(Fault::FieldRange),
        }
    }

    fn time(&self) -> Parsed<i64> {
        let mut clock = self.clock.unwrap_or_default();
        match self.afternoon {
            Some(_) if clock.hour > 12 => return Err(Fault::FieldRange),
            Some(afternoon) => clock.hour = clock.hour % 12 + if afternoon { 12 } else { 0 },
            None => {}
        }
        clock.total().ok().filter(|&time| time <= MICROS_PER_DAY).ok_or(Fault::FieldRange)
    }

    fn finish(self, format: &Format<'_>) -> Parsed<Moment> {
        if self.label.is_some() {
            return Err(Fault::Syntax);
        }
        if let Some(micros) = self.fixed {
            let alone = !self.has_date_field() && self.clock.is_none() && self.zone.is_none();
            return if alone { Ok(Moment::Fixed(micros)) } else { Err(Fault::Syntax) };
        }
        let (time, year) = (self.time()?, self.year.map(|year| self.full_year(year)).transpose()?);
        if !matches!((self.month, self.day), (None | Some(1..=12), None | Some(1..=31))) {
            return Err(Fault::DayOrMonthRange);
        }
        let days = match (year, self.month, self.day) {
            _ if self.time_only && self.clock.is_none() => return Err(Fault::Syntax),
            (Some(year), Some(month), Some(day)) => {
                let civil =
                    Some(Civil { year, month, day }).filter(|civil| civil.is_valid()).ok_or(Fault::FieldRange)?;
                civil.to_days() + i64::from(self.day_of_year.unwrap_or(1) - 1)
            }
            // The offset of a place is not known without a date.
            (None, None, None)
                if self.time_only && !matches!(&self.zone, Some(Zone::Named(zone)) if !zone.is_fixed()) =>
            {
                split(format.settings.time_zone.clock_at(format.now)).0
            }
            _ => return Err(Fault::Syntax),
        };
        let local = days.saturating_mul(MICROS_PER_DAY).saturating_add(time);
        let daylight = if self.daylight.is_some() { 3600 } else { 0 };
        let offset = match self.zone {
            None | Some(Zone::Named(_)) if daylight > 0 => return Err(Fault::Syntax),
            None => None,
            Some(Zone::Offset(offset)) => Some(offset),
            Some(Zone::Named(zone)) => Some(zone.offset_of_local(local)),
            Some(Zone::Word(word)) => {
                let named = || TimeZone::named(word).map(|zone| zone.offset_of_local(local));
                Some(
                    format
                        .settings
                        .time_zone
                        .offset_of_abbreviation(word, local)
                        .or_else(named)
                        .ok_or(Fault::Syntax)?,
                )
            }
        };
        Ok(Moment::Local { days, time, offset: offset.map(|offset| offset + daylight) })
    }
}
