//! Cuts the text of a date, time or interval into tokens, and reads the pieces that they share.

use smallvec::SmallVec;

use super::{MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use crate::format::is_space;
use crate::{Error, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `19990108`, `1999.008`, `.5`.
    Number,
    /// `1999-01-08`, `jan/8/99`, or a zone such as `europe/paris`.
    Joined,
    /// `04:05:06.789`.
    Clock,
    /// What follows a sign, if it starts with a digit: `-8:00`, `+1-2`.
    Signed {
        negative: bool,
    },
    Word,
    SignedWord {
        negative: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

/// Why a text was refused.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Syntax,
    FieldRange,
    /// Day and month may have been meant in the other order.
    DayOrMonthRange,
    OffsetRange,
    UnknownZone(String),
}

pub(crate) type Parsed<T> = Result<T, Fault>;

impl Fault {
    pub fn into_error(self, type_name: &str, text: &str) -> Error {
        let range = || error!(DATETIME_FIELD_OVERFLOW, "date/time field value out of range: \"{text}\"");
        match self {
            Self::Syntax => error!(INVALID_DATETIME_FORMAT, "invalid input syntax for type {type_name}: \"{text}\""),
            Self::FieldRange => range(),
            Self::DayOrMonthRange => range().hint("Perhaps you need a different \"DateStyle\" setting."),
            Self::OffsetRange => {
                error!(INVALID_TIME_ZONE_DISPLACEMENT_VALUE, "time zone displacement out of range: \"{text}\"")
            }
            Self::UnknownZone(name) => error!(INVALID_PARAMETER_VALUE, "time zone \"{name}\" not recognized"),
        }
    }
}

const MAX_TOKENS: usize = 25;

/// `text` is in lower case. A word that `is_keyword` may run straight into a number.
pub(crate) fn tokenize(text: &str, is_keyword: impl Fn(&str) -> bool) -> Parsed<SmallVec<[Token<'_>; 8]>> {
    let bytes = text.as_bytes();
    let at = |position: usize| bytes.get(position).copied().unwrap_or(0);
    let run =
        |start: usize, test: &dyn Fn(u8) -> bool| start + bytes[start..].iter().take_while(|&&byte| test(byte)).count();
    let digits_or = |start, others: &[u8]| run(start, &|byte| byte.is_ascii_digit() || others.contains(&byte));
    let alphanumerics_or =
        |start, others: &[u8]| run(start, &|byte| byte.is_ascii_alphanumeric() || others.contains(&byte));
    let letters = |start| run(start, &|byte| byte.is_ascii_alphabetic());
    let mut tokens = SmallVec::new();
    let mut start = 0;
    while start < bytes.len() {
        let (kind, end) = match bytes[start] {
            b'0'..=b'9' => {
                let end = digits_or(start, b"");
                match at(end) {
                    b':' => (Kind::Clock, digits_or(end, b":.")),
                    separator @ (b'-' | b'/' | b'.') if at(end + 1).is_ascii_digit() => match digits_or(end + 1, b"") {
                        end if at(end) == separator => (Kind::Joined, digits_or(end, &[separator])),
                        end => (if separator == b'.' { Kind::Number } else { Kind::Joined }, end),
                    },
                    separator @ (b'-' | b'/' | b'.') => (Kind::Joined, alphanumerics_or(end, &[separator])),
                    _ => (Kind::Number, end),
                }
            }
            b'.' => (Kind::Number, digits_or(start + 1, b"")),
            b'a'..=b'z' => {
                let end = letters(start);
                let joined = match at(end) {
                    b'-' | b'/' | b'.' => true,
                    b'+' | b'0'..=b'9' => !is_keyword(&text[start..end]),
                    _ => false,
                };
                if joined { (Kind::Joined, alphanumerics_or(end, b"+-/_.:")) } else { (Kind::Word, end) }
            }
            sign @ (b'+' | b'-') => {
                start = run(start + 1, &is_space);
                match at(start) {
                    b'0'..=b'9' => (Kind::Signed { negative: sign == b'-' }, digits_or(start, b":.-")),
                    b'a'..=b'z' => (Kind::SignedWord { negative: sign == b'-' }, letters(start)),
                    _ => return Err(Fault::Syntax),
                }
            }
            byte if is_space(byte) || byte.is_ascii_punctuation() => {
                start += 1;
                continue;
            }
            _ => return Err(Fault::Syntax),
        };
        if tokens.len() == MAX_TOKENS {
            return Err(Fault::Syntax);
        }
        tokens.push(Token { kind, text: &text[start..end] });
        start = end;
    }
    Ok(tokens)
}

/// The number at the start, which is 0 if there is no digit, and the rest.
pub(crate) fn leading_number<T: TryFrom<u64>>(text: &str) -> Parsed<(T, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let value = if digits.is_empty() { Some(0) } else { digits.parse().ok() };
    Ok((value.and_then(|value| T::try_from(value).ok()).ok_or(Fault::FieldRange)?, rest))
}

/// Nothing, or a point and any digits.
pub(crate) fn fraction(text: &str) -> Parsed<f64> {
    match text.strip_prefix('.') {
        _ if text.is_empty() || text == "." => Ok(0.0),
        Some(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => text.parse().map_err(|_| Fault::Syntax),
        _ => Err(Fault::Syntax),
    }
}

pub(crate) fn fraction_micros(text: &str) -> Parsed<i64> {
    Ok((fraction(text)? * 1e6).round_ties_even() as i64)
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    pub micros: i64,
}

impl Clock {
    /// Two fields are minutes and seconds if they have a fraction, or if `minutes_first`.
    pub fn parse(text: &str, minutes_first: bool) -> Parsed<Self> {
        let (first, rest) = leading_number(text)?;
        let (second, rest) = leading_number(rest.strip_prefix(':').ok_or(Fault::Syntax)?)?;
        let clock = match rest.strip_prefix(':') {
            Some(rest) => {
                let (third, rest) = leading_number(rest)?;
                Self { hour: first, minute: second, second: third, micros: fraction_micros(rest)? }
            }
            None if rest.is_empty() && !minutes_first => Self { hour: first, minute: second, ..Self::default() },
            None => Self { hour: 0, minute: first, second, micros: fraction_micros(rest)? },
        };
        if clock.minute > 59 || clock.second > 60 { Err(Fault::FieldRange) } else { Ok(clock) }
    }

    pub fn total(self) -> Parsed<i64> {
        let within_hour = self.minute * MICROS_PER_MINUTE + self.second * MICROS_PER_SECOND + self.micros;
        self.hour.checked_mul(MICROS_PER_HOUR).and_then(|hours| hours.checked_add(within_hour)).ok_or(Fault::FieldRange)
    }
}
