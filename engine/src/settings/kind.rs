//! The types of settings' values, and their units.

use std::sync::Arc;
use std::time::Duration;

use types::format::parse_bool;
use types::{Error, Result, bail, error};

use super::Settings;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Bool,
    /// The least and the most, in the unit.
    Integer(i64, i64, Unit),
    Real(f64, f64),
    /// If `on` and `off` are among them, their other spellings are accepted too.
    Choice(&'static [&'static str]),
    Text,
    /// Checks and stores the text itself, and gives its proper form.
    Special(fn(&mut Settings, &str) -> Result<String>),
}

/// What a bare number counts, as a multiple of a byte or a microsecond.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    None,
    Memory(&'static str, i64),
    Time(&'static str, i64),
}

pub(super) const KILOBYTES: Unit = Unit::Memory("kB", 1 << 10);
pub(super) const MEGABYTES: Unit = Unit::Memory("MB", 1 << 20);
pub(super) const PAGES: Unit = Unit::Memory("16kB", storage::PAGE_SIZE as i64);
pub(super) const MILLISECONDS: Unit = Unit::Time("ms", 1000);
pub(super) const SECONDS: Unit = Unit::Time("s", 1_000_000);

const MEMORY_SUFFIXES: &[(&str, i64)] = &[("TB", 1 << 40), ("GB", 1 << 30), ("MB", 1 << 20), ("kB", 1 << 10), ("B", 1)];
const TIME_SUFFIXES: &[(&str, i64)] =
    &[("d", 86_400_000_000), ("h", 3_600_000_000), ("min", 60_000_000), ("s", 1_000_000), ("ms", 1000), ("us", 1)];

/// A value that has been checked.
pub(super) struct Parsed {
    pub text: String,
    /// Sizes are in bytes and times in microseconds.
    pub number: f64,
}

impl Parsed {
    pub fn is_on(&self) -> bool {
        self.text != "off"
    }

    pub fn size(&self) -> usize {
        self.number as usize
    }

    pub fn duration(&self) -> Duration {
        Duration::from_micros(self.number as u64)
    }

    /// Zero means no limit.
    pub fn timeout(&self) -> Option<Duration> {
        (self.number > 0.0).then(|| self.duration())
    }

    pub fn shared(&self) -> Arc<str> {
        self.text.as_str().into()
    }
}

impl Kind {
    pub fn parse(self, name: &str, text: &str, settings: &mut Settings) -> Result<Parsed> {
        let word = |text: &str| Parsed { text: text.to_owned(), number: 0.0 };
        let on_or_off = || parse_bool(text).map(|on| if on { "on" } else { "off" });
        Ok(match self {
            Self::Bool => word(
                on_or_off()
                    .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "parameter \"{name}\" requires a Boolean value"))?,
            ),
            Self::Integer(least, most, unit) => {
                let count = unit.parse(text).map_err(|hint| match hint {
                    Some(hint) => invalid(name, text).hint(hint),
                    None => invalid(name, text),
                })?;
                if !(least..=most).contains(&count) {
                    let unit = self.unit_name().map(|unit| format!(" {unit}")).unwrap_or_default();
                    bail!(
                        INVALID_PARAMETER_VALUE,
                        "{count}{unit} is outside the valid range for parameter \"{name}\" ({least}{unit} .. {most}{unit})"
                    );
                }
                Parsed { text: unit.show(count), number: (count * unit.scale().0) as f64 }
            }
            Self::Real(least, most) => {
                let number = text.trim().parse().ok().filter(|number: &f64| !number.is_nan());
                let number = number.ok_or_else(|| invalid(name, text))?;
                if !(least..=most).contains(&number) {
                    let (number, least, most) = (show_real(number), show_real(least), show_real(most));
                    bail!(
                        INVALID_PARAMETER_VALUE,
                        "{number} is outside the valid range for parameter \"{name}\" ({least} .. {most})"
                    );
                }
                Parsed { text: show_real(number), number }
            }
            Self::Choice(choices) => {
                let find = |text: &str| choices.iter().find(|choice| choice.eq_ignore_ascii_case(text));
                let hint = || invalid(name, text).hint(format!("Available values: {}.", choices.join(", ")));
                word(find(text).or_else(|| find(on_or_off()?)).ok_or_else(hint)?)
            }
            Self::Text => word(text),
            Self::Special(assign) => word(&assign(settings, text)?),
        })
    }

    pub fn type_name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Integer(..) => "integer",
            Self::Real(..) => "real",
            Self::Choice(_) => "enum",
            Self::Text | Self::Special(_) => "string",
        }
    }

    pub fn unit_name(self) -> Option<&'static str> {
        match self {
            Self::Integer(_, _, Unit::Memory(name, _) | Unit::Time(name, _)) => Some(name),
            _ => None,
        }
    }

    pub fn limits(self) -> Option<(String, String)> {
        match self {
            Self::Integer(least, most, _) => Some((least.to_string(), most.to_string())),
            Self::Real(least, most) => Some((show_real(least), show_real(most))),
            _ => None,
        }
    }

    pub fn choices(self) -> &'static [&'static str] {
        if let Self::Choice(choices) = self { choices } else { &[] }
    }

    /// A valid value without its suffix.
    pub fn in_units(self, text: &str) -> String {
        let count = if let Self::Integer(_, _, unit) = self { unit.parse(text).ok() } else { None };
        count.map_or_else(|| text.to_owned(), |count| count.to_string())
    }
}

impl Unit {
    fn scale(self) -> (i64, &'static [(&'static str, i64)]) {
        match self {
            Self::None => (1, &[]),
            Self::Memory(_, size) => (size, MEMORY_SUFFIXES),
            Self::Time(_, size) => (size, TIME_SUFFIXES),
        }
    }

    /// Rounds to a whole number of units. The error is a hint.
    fn parse(self, text: &str) -> Result<i64, Option<String>> {
        let (size, suffixes) = self.scale();
        let text = text.trim();
        let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let number: f64 = digits.trim_end().parse().map_err(|_| None)?;
        let multiple = match &text[digits.len()..] {
            "" => size,
            _ if suffixes.is_empty() => return Err(None),
            suffix => suffixes.iter().find(|(name, _)| *name == suffix).ok_or_else(|| list_suffixes(suffixes))?.1,
        };
        let count = (number * multiple as f64 / size as f64).round_ties_even();
        let fits = (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&count);
        fits.then_some(count as i64).ok_or_else(|| Some("Value exceeds integer range.".into()))
    }

    /// With the largest suffix that leaves a whole number.
    fn show(self, count: i64) -> String {
        let (size, suffixes) = self.scale();
        match suffixes.iter().find(|(_, multiple)| count > 0 && count * size % multiple == 0) {
            Some((suffix, multiple)) => format!("{}{suffix}", count * size / multiple),
            None => count.to_string(),
        }
    }
}

fn list_suffixes(suffixes: &[(&str, i64)]) -> String {
    let smaller: String = suffixes[1..].iter().rev().map(|(name, _)| format!("\"{name}\", ")).collect();
    format!("Valid units for this parameter are {smaller}and \"{}\".", suffixes[0].0)
}

fn show_real(number: f64) -> String {
    if number.abs() < 1e15 { number.to_string() } else { format!("{number:.5e}").replace('e', "e+") }
}

pub(crate) fn invalid(name: &str, text: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{name}\": \"{text}\"")
}
