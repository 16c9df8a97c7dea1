//! Time zones. Offsets are seconds east of Greenwich.

use std::fmt;
use std::sync::Arc;

use jiff::tz::{self, AmbiguousOffset, Offset};

use super::calendar::DAYS_PER_CYCLE;
use super::{MICROS_PER_SECOND, UNIX_EPOCH_MICROS, abbreviations, checked_timestamp, is_finite, write_offset};
use crate::format::{IntervalStyle, split_sign};
use crate::interval::Interval;
use crate::{Result, Type, error};

#[derive(Clone, Debug)]
pub struct TimeZone {
    name: Arc<str>,
    rules: Rules,
}

#[derive(Clone, Debug)]
enum Rules {
    Fixed {
        offset: i32,
        abbreviation: Arc<str>,
    },
    Changing(tz::TimeZone),
    /// Such as MSK. A skipped local time already has the new offset.
    Abbreviation(tz::TimeZone),
}

/// POSIX allows a week, less a second.
const MAX_OFFSET: i32 = 168 * 3600 - 1;

impl Default for TimeZone {
    fn default() -> Self {
        let name: Arc<str> = "UTC".into();
        Self { rules: Rules::Fixed { offset: 0, abbreviation: name.clone() }, name }
    }
}

impl TimeZone {
    /// A value of the `TimeZone` setting: a name, a number of hours, or `INTERVAL '…'`.
    pub fn parse(text: &str) -> Result<Self> {
        let interval = text.get(..8).filter(|word| word.eq_ignore_ascii_case("interval")).map(|_| text[8..].trim());
        let seconds = match interval {
            Some(quoted) => Interval::parse(quoted.trim_matches('\''), Type::INTERVAL, IntervalStyle::Postgres)
                .ok()
                .filter(|interval| interval.months == 0 && interval.days == 0)
                .map(|interval| (interval.micros / MICROS_PER_SECOND) as f64),
            None => text.parse::<f64>().ok().map(|hours| hours * 3600.0),
        };
        let zone = match seconds {
            Some(seconds) => (seconds.abs() <= MAX_OFFSET.into()).then(|| Self::fixed(seconds as i32)),
            None => Self::named(text),
        };
        zone.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"TimeZone\": \"{text}\""))
    }

    pub fn fixed(offset: i32) -> Self {
        let spell = |offset| {
            let mut text = Vec::new();
            write_offset(offset, &mut text);
            String::from_utf8_lossy(&text).into_owned()
        };
        let (east, west) = (spell(offset), if offset == 0 { "-00".into() } else { spell(-offset) });
        Self { name: format!("<{east}>{west}").into(), rules: Rules::Fixed { offset, abbreviation: east.into() } }
    }

    /// By its name in the time zone database, or by a POSIX rule.
    pub fn named(name: &str) -> Option<Self> {
        if let Ok(zone) = tz::db().get(name) {
            let name: Arc<str> = zone.iana_name()?.into();
            return Some(if &*name == "UTC" { Self::default() } else { Self { name, rules: Rules::Changing(zone) } });
        }
        let name = name.to_ascii_uppercase();
        let rules = fixed_posix_rule(&name).or_else(|| {
            // A rule that names daylight time but not its dates follows those of the United States.
            let zone = tz::TimeZone::posix(&name).or_else(|_| tz::TimeZone::posix(&format!("{name},M3.2.0,M11.1.0")));
            zone.ok().map(Rules::Changing)
        })?;
        Some(Self { name: name.into(), rules })
    }

    /// Those of the time zone database.
    pub fn names() -> impl Iterator<Item = String> {
        tz::db().available().map(|name| name.to_string())
    }

    /// Each in lower case, and whether it stands for daylight time.
    pub fn abbreviations() -> impl Iterator<Item = (&'static str, bool)> {
        abbreviations::all()
    }

    pub fn is_daylight_time_at(&self, instant: i64) -> bool {
        matches!(&self.rules, Rules::Changing(zone) if zone.to_offset_info(within_rules(instant)).dst().is_dst())
    }

    pub fn abbreviated(word: &str) -> Option<Self> {
        match abbreviations::fixed(word) {
            Some(offset) => Some(Self::fixed(offset)),
            None => match Self::named(abbreviations::moving(word)?)? {
                Self { name, rules: Rules::Changing(zone) } => Some(Self { name, rules: Rules::Abbreviation(zone) }),
                zone => Some(zone),
            },
        }
    }

    /// As `AT TIME ZONE` names it.
    pub fn find(name: &str) -> Result<Self> {
        let zone = Self::abbreviated(name).or_else(|| Self::named(name));
        zone.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "time zone \"{name}\" not recognized"))
    }

    #[inline]
    pub fn offset_at(&self, instant: i64) -> i32 {
        match &self.rules {
            Rules::Fixed { offset, .. } => *offset,
            Rules::Changing(zone) | Rules::Abbreviation(zone) => zone.to_offset(within_rules(instant)).seconds(),
        }
    }

    pub(super) fn is_fixed(&self) -> bool {
        matches!(self.rules, Rules::Fixed { .. })
    }

    pub fn abbreviation_at(&self, instant: i64) -> String {
        match &self.rules {
            Rules::Fixed { abbreviation, .. } => abbreviation.to_string(),
            Rules::Changing(zone) | Rules::Abbreviation(zone) => {
                zone.to_offset_info(within_rules(instant)).abbreviation().into()
            }
        }
    }

    /// What an abbreviation means at a local time: first what this zone means by it, then its usual meaning.
    pub fn offset_of_abbreviation(&self, word: &str, local: i64) -> Option<i32> {
        self.offset_called(word, local).or_else(|| Some(Self::abbreviated(word)?.offset_of_local(local)))
    }

    /// What this zone has meant by an abbreviation, at or near a time.
    fn offset_called(&self, word: &str, near: i64) -> Option<i32> {
        let Rules::Changing(zone) = &self.rules else { return None };
        let called = |abbreviation: &str| abbreviation.eq_ignore_ascii_case(word);
        let near = within_rules(near);
        let changes = zone.preceding(near).take(400).chain(zone.following(near).take(400));
        let mut infos = [near, within_rules(i64::MIN)].into_iter().map(|at| zone.to_offset_info(at));
        let (current, earliest) = (infos.next()?, infos.next()?);
        if called(current.abbreviation()) {
            return Some(current.offset().seconds());
        }
        let changed = changes.filter(|change| called(change.abbreviation())).map(|change| change.offset()).next();
        changed.or_else(|| called(earliest.abbreviation()).then(|| earliest.offset())).map(Offset::seconds)
    }

    /// A skipped local time is read with the offset before the change, and a repeated one with the offset after it.
    #[inline]
    pub fn offset_of_local(&self, local: i64) -> i32 {
        match &self.rules {
            Rules::Fixed { offset, .. } => *offset,
            Rules::Changing(zone) | Rules::Abbreviation(zone) => {
                match zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(within_rules(local))).offset() {
                    AmbiguousOffset::Gap { after, .. } if matches!(self.rules, Rules::Abbreviation(_)) => {
                        after.seconds()
                    }
                    AmbiguousOffset::Unambiguous { offset }
                    | AmbiguousOffset::Gap { before: offset, .. }
                    | AmbiguousOffset::Fold { after: offset, .. } => offset.seconds(),
                }
            }
        }
    }

    /// What the zone's clocks show at a finite instant. It may lie a little outside the range of timestamps.
    #[inline]
    pub fn clock_at(&self, instant: i64) -> i64 {
        instant.saturating_add(i64::from(self.offset_at(instant)) * MICROS_PER_SECOND)
    }

    /// The instant at which the zone's clocks show `local`.
    #[inline]
    pub fn instant_of(&self, local: i128) -> Result<i64> {
        let offset = self.offset_of_local(local.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        checked_timestamp(local - i128::from(offset) * i128::from(MICROS_PER_SECOND))
    }

    /// From `timestamptz` to `timestamp`.
    pub fn to_local(&self, instant: i64) -> Result<i64> {
        if is_finite(instant) { checked_timestamp(self.clock_at(instant).into()) } else { Ok(instant) }
    }

    /// From `timestamp` to `timestamptz`.
    pub fn to_instant(&self, local: i64) -> Result<i64> {
        if is_finite(local) { self.instant_of(local.into()) } else { Ok(local) }
    }
}

/// A rule such as `UTC+3` or `<+05:30>-05:30`, whose hours count west.
fn fixed_posix_rule(rule: &str) -> Option<Rules> {
    let (abbreviation, offset) = match rule.strip_prefix('<') {
        Some(rest) => rest.split_once('>')?,
        None => rule.split_at(rule.find(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | ','))?),
    };
    let (east, digits) = split_sign(offset);
    let mut parts = digits.split(':');
    let mut seconds = 0;
    for ((unit, limit), part) in [(3600, 168), (60, 60), (1, 60)].into_iter().zip(&mut parts) {
        seconds += unit * i32::from(part.parse::<u8>().ok().filter(|&value| value < limit)?);
    }
    let offset = if east { seconds } else { -seconds };
    parts.next().is_none().then(|| Rules::Fixed { offset, abbreviation: abbreviation.into() })
}

/// The rules end at year 9999, but the calendar repeats every 400 years.
fn within_rules(micros: i64) -> jiff::Timestamp {
    const CYCLE: i64 = DAYS_PER_CYCLE * 86_400;
    let seconds = micros.div_euclid(MICROS_PER_SECOND);
    let seconds = if seconds > 2 * CYCLE { CYCLE + seconds % CYCLE } else { seconds.max(-5 * CYCLE) };
    jiff::Timestamp::from_second(seconds - UNIX_EPOCH_MICROS / MICROS_PER_SECOND).expect("between years 0 and 2800")
}

impl fmt::Display for TimeZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
