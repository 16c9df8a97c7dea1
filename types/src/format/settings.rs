//! The settings that choose among text forms.

use std::fmt;

use crate::datetime::TimeZone;
use crate::encoding::Encoding;
use crate::{Error, Result, error};

#[derive(Clone, Debug)]
pub struct FormatSettings {
    pub time_zone: TimeZone,
    pub date_style: DateStyle,
    pub interval_style: IntervalStyle,
    pub extra_float_digits: i32,
    pub bytea_output: ByteaOutput,
    pub client_encoding: Encoding,
}

impl Default for FormatSettings {
    fn default() -> Self {
        Self {
            time_zone: TimeZone::default(),
            date_style: DateStyle::default(),
            interval_style: IntervalStyle::default(),
            extra_float_digits: 1,
            bytea_output: ByteaOutput::default(),
            client_encoding: Encoding::UTF8,
        }
    }
}

fn invalid_value(setting: &str, text: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{setting}\": \"{text}\"")
}

macro_rules! choice {
    ($name:ident for $setting:literal { $($(#[$default:meta])? $variant:ident = $text:literal),* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$default])? $variant),*
        }

        impl $name {
            pub fn parse(text: &str) -> Result<Self> {
                $(if text.eq_ignore_ascii_case($text) {
                    return Ok(Self::$variant);
                })*
                Err(invalid_value($setting, text).hint(format!("Available values: {}.", [$($text),*].join(", "))))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$variant => $text),*
                })
            }
        }
    };
}

choice!(IntervalStyle for "IntervalStyle" {
    #[default] Postgres = "postgres", PostgresVerbose = "postgres_verbose", SqlStandard = "sql_standard", Iso8601 = "iso_8601"
});
choice!(ByteaOutput for "bytea_output" { Escape = "escape", #[default] Hex = "hex" });
choice!(DateOutput for "DateStyle" { #[default] Iso = "ISO", Sql = "SQL", Postgres = "Postgres", German = "German" });
choice!(DateOrder for "DateStyle" { #[default] MonthDayYear = "MDY", DayMonthYear = "DMY", YearMonthDay = "YMD" });

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DateStyle {
    pub output: DateOutput,
    pub order: DateOrder,
}

impl DateStyle {
    /// A part that `text` does not name stays as in `current`.
    pub fn parse(text: &str, current: Self) -> Result<Self> {
        let invalid = |detail: String| invalid_value("DateStyle", text).detail(detail);
        let (mut output, mut order, mut fallback) = (None, None, current);
        for word in text.split(',').map(|word| word.trim().trim_matches('"').to_ascii_lowercase()) {
            let word = match word.as_str() {
                "us" => "mdy",
                word if word.starts_with("noneuro") => "mdy",
                word if word.starts_with("euro") => "dmy",
                word if word.starts_with("postgres") => "postgres",
                word => word,
            };
            let conflicts = match (DateOutput::parse(word), DateOrder::parse(word)) {
                (Ok(named), _) => output.replace(named).is_some_and(|earlier| earlier != named),
                (_, Ok(named)) => order.replace(named).is_some_and(|earlier| earlier != named),
                _ if word == "default" => {
                    fallback = Self::default();
                    false
                }
                _ => return Err(invalid(format!("Unrecognized key word: \"{word}\"."))),
            };
            if conflicts {
                return Err(invalid("Conflicting \"DateStyle\" specifications.".into()));
            }
        }
        let implied = (output == Some(DateOutput::German)).then_some(DateOrder::DayMonthYear);
        Ok(Self { output: output.unwrap_or(fallback.output), order: order.or(implied).unwrap_or(fallback.order) })
    }
}

impl fmt::Display for DateStyle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.output, self.order)
    }
}
