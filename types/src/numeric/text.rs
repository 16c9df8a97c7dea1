//! The text form of `numeric`.

use std::fmt;

use dashu_int::ops::UnsignedAbs;
use dashu_int::{IBig, UBig};

use super::arithmetic::{POWERS_OF_TEN, Rounding, digit_count, overflow, shift};
use super::{DECIMAL_NAN, MAX_SCALE, MAX_WHOLE_DIGITS, Numeric};
use crate::format::{invalid_syntax, split_radix, split_sign, trim_space};
use crate::{Result, Type};

/// The units and the scale of a plain number of at most 18 digits.
#[inline(always)]
fn parse_plain(text: &[u8]) -> Option<(i64, usize)> {
    let (negative, body) = match text {
        [b'-', body @ ..] => (true, body),
        _ => (false, text),
    };
    if body.len() > 18 || matches!(body, [] | [b'.']) {
        return None;
    }
    let (mut units, mut scale) = (0i64, None);
    for (position, &byte) in body.iter().enumerate() {
        match byte {
            b'0'..=b'9' => units = units * 10 + i64::from(byte - b'0'),
            b'.' if scale.is_none() => scale = Some(body.len() - position - 1),
            _ => return None,
        }
    }
    Some((if negative { -units } else { units }, scale.unwrap_or(0)))
}

/// The units of a plain number that `numeric(precision, scale)` holds without rounding.
#[inline(always)]
pub(crate) fn parse_decimal(text: &[u8], precision: usize, scale: usize) -> Option<i64> {
    let (units, written) = parse_plain(text)?;
    let units = units.checked_mul(POWERS_OF_TEN[scale.checked_sub(written)?] as i64)?;
    (units.unsigned_abs() < POWERS_OF_TEN[precision] as u64).then_some(units)
}

/// The digits of a run in which single underscores may stand between digits.
fn without_underscores(run: &str, radix: u32) -> Option<String> {
    let valid = |group: &str| !group.is_empty() && group.chars().all(|digit| digit.is_digit(radix));
    (run.is_empty() || run.split('_').all(valid)).then(|| run.replace('_', ""))
}

impl Numeric {
    pub fn parse(text: &str) -> Result<Self> {
        if let Some((units, scale)) = parse_plain(text.as_bytes()) {
            return Ok(Self::new(units, scale as u16));
        }
        let invalid = || invalid_syntax(Type::NUMERIC, text);
        let trimmed = trim_space(text);
        let (negative, body) = split_sign(trimmed);
        if trimmed.eq_ignore_ascii_case("nan") {
            return Ok(Self::NaN);
        }
        if body.eq_ignore_ascii_case("infinity") || body.eq_ignore_ascii_case("inf") {
            return Ok(if negative { Self::NegativeInfinity } else { Self::Infinity });
        }
        let integer = |digits: &str, radix: u32| {
            if digits.trim_start_matches('0').len() > 4 * (MAX_WHOLE_DIGITS + MAX_SCALE) as usize {
                return Err(overflow());
            }
            let magnitude = IBig::from(UBig::from_str_radix(digits, radix).map_err(|_| invalid())?);
            Ok(if negative { -magnitude } else { magnitude })
        };
        let (radix, body) = split_radix(body);
        if radix != 10 {
            return Self::checked(integer(&without_underscores(body, radix).ok_or_else(invalid)?, radix)?, 0);
        }
        let (mantissa, exponent) = body.split_once(['e', 'E']).unwrap_or((body, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let (exponent_negative, exponent) = split_sign(exponent);
        let digits = |run| without_underscores(run, 10).ok_or_else(invalid);
        let (whole, fraction, exponent) = (digits(whole)?, digits(fraction)?, digits(exponent)?);
        if exponent.is_empty() {
            return Err(invalid());
        }
        let units = integer(&(whole + &fraction), 10)?;
        let exponent = exponent.parse::<i64>().ok().filter(|&it| it <= i64::from(i32::MAX / 2)).ok_or_else(overflow)?;
        let scale = fraction.len() as i64 + if exponent_negative { exponent } else { -exponent };
        match scale {
            0.. => Self::checked(units, scale.min(i32::MAX.into()) as i32),
            _ if units.is_zero() => Ok(Self::ZERO),
            _ if i64::from(digit_count(&units)) - scale > MAX_WHOLE_DIGITS.into() => Err(overflow()),
            _ => Self::checked(shift(&units, -scale as i32, Rounding::Nearest), 0),
        }
    }

    pub fn write_text(&self, out: &mut Vec<u8>) {
        match self {
            Self::NaN => out.extend_from_slice(b"NaN"),
            Self::Infinity => out.extend_from_slice(b"Infinity"),
            Self::NegativeInfinity => out.extend_from_slice(b"-Infinity"),
            Self::Finite { units, scale } => {
                let (negative, scale) = (self.signum() < 0, usize::from(*scale));
                match i128::try_from(units) {
                    Ok(small) => write_digits(negative, itoa::Buffer::new().format(small.unsigned_abs()), scale, out),
                    Err(_) => write_digits(negative, &units.unsigned_abs().to_string(), scale, out),
                }
            }
        }
    }
}

#[inline]
pub fn write_decimal(units: i64, scale: u8, out: &mut Vec<u8>) {
    if units == DECIMAL_NAN {
        return Numeric::NaN.write_text(out);
    }
    write_digits(units < 0, itoa::Buffer::new().format(units.unsigned_abs()), scale.into(), out);
}

#[inline]
fn write_digits(negative: bool, digits: &str, scale: usize, out: &mut Vec<u8>) {
    if negative {
        out.push(b'-');
    }
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write_text(&mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}
