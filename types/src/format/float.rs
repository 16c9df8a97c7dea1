//! The text form of floats.

use std::fmt::LowerExp;
use std::str::FromStr;

use smallvec::SmallVec;

use super::{invalid_syntax, trim_space, write_padded};
use crate::{Result, Type, bail};

pub trait Float: Copy + PartialEq + Into<f64> + FromStr + LowerExp + zmij::Float {
    const TYPE: Type;
    /// The decimal digits that always survive.
    const DIGITS: i32;
    const MANTISSA_BITS: u32;
}

impl Float for f32 {
    const TYPE: Type = Type::FLOAT4;
    const DIGITS: i32 = 6;
    const MANTISSA_BITS: u32 = Self::MANTISSA_DIGITS;
}

impl Float for f64 {
    const TYPE: Type = Type::FLOAT8;
    const DIGITS: i32 = 15;
    const MANTISSA_BITS: u32 = Self::MANTISSA_DIGITS;
}

#[inline]
pub fn parse<T: Float>(text: &str) -> Result<T> {
    let value: T = text.parse().or_else(|_| trim_space(text).parse()).map_err(|_| invalid_syntax(T::TYPE, text))?;
    let wide: f64 = value.into();
    let significant =
        || text.bytes().take_while(|byte| !matches!(byte, b'e' | b'E')).any(|byte| matches!(byte, b'1'..=b'9'));
    if (wide == 0.0 || wide.is_infinite()) && significant() {
        bail!(NUMERIC_VALUE_OUT_OF_RANGE, "\"{}\" is out of range for type {}", trim_space(text), T::TYPE);
    }
    Ok(value)
}

/// Significant digits, and the power of ten of the first.
struct Digits {
    digits: SmallVec<[u8; 24]>,
    exponent: i32,
}

impl Digits {
    /// From a float that is not zero, as Rust prints it.
    fn new(text: &str) -> Self {
        let (mantissa, exponent) =
            text.split_once('e').map_or((text, 0), |(it, power)| (it, power.parse().unwrap_or(0)));
        let mantissa = mantissa.trim_start_matches('-');
        let whole = mantissa.find('.').unwrap_or(mantissa.len());
        let all = mantissa.bytes().filter(|&byte| byte != b'.');
        let zeros = all.clone().take_while(|&byte| byte == b'0').count();
        let mut digits: SmallVec<_> = all.skip(zeros).collect();
        while digits.last() == Some(&b'0') {
            digits.pop();
        }
        Self { digits, exponent: exponent + whole as i32 - zeros as i32 - 1 }
    }

    /// Whether these digits lie exactly between two floats, which only those of a large integer can.
    fn is_midpoint<T: Float>(&self) -> bool {
        let Ok(zeros) = u32::try_from(self.exponent + 1 - self.digits.len() as i32) else { return false };
        let integer = self.digits.iter().fold(0u128, |sum, digit| sum * 10 + u128::from(digit - b'0'));
        let odd_part =
            5u128.checked_pow(zeros).and_then(|fives| fives.checked_mul(integer >> integer.trailing_zeros()));
        odd_part.is_some_and(|odd| odd.ilog2() == T::MANTISSA_BITS)
    }

    /// PostgreSQL never prints a midpoint, as reading it back would rest on how ties are broken.
    fn shortest<T: Float>(value: T) -> Self {
        let shortest = Self::new(zmij::Buffer::new().format_finite(value));
        if shortest.exponent < T::DIGITS || !shortest.is_midpoint::<T>() {
            return shortest;
        }
        let longer = (shortest.digits.len()..17).map(|decimals| format!("{value:.decimals$e}"));
        let faithful = longer.filter(|text| text.parse().is_ok_and(|back: T| back == value));
        faithful.map(|text| Self::new(&text)).find(|digits| !digits.is_midpoint::<T>()).unwrap_or(shortest)
    }
}

/// With `extra_digits` above zero, the shortest text that reads back as the value.
pub fn write<T: Float>(value: T, extra_digits: i32, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    if wide.is_nan() {
        return out.extend_from_slice(b"NaN");
    }
    if wide.is_sign_negative() {
        out.push(b'-');
    }
    if wide.is_infinite() || wide == 0.0 {
        return out.extend_from_slice(if wide == 0.0 { b"0" } else { b"Infinity" });
    }
    let precision = (T::DIGITS + extra_digits.min(0)).max(1);
    let Digits { digits, exponent } = match extra_digits {
        1.. => Digits::shortest(value),
        _ => Digits::new(&format!("{value:.*e}", precision as usize - 1)),
    };
    let scientific = exponent < -4 || exponent >= precision;
    let whole = if scientific { 1 } else { exponent + 1 };
    if whole <= 0 {
        out.extend_from_slice(&b"0.000"[..(2 - whole) as usize]);
        return out.extend_from_slice(&digits);
    }
    let (before, after) = digits.split_at(digits.len().min(whole as usize));
    out.extend_from_slice(before);
    out.resize(out.len() + whole as usize - before.len(), b'0');
    if !after.is_empty() {
        out.push(b'.');
        out.extend_from_slice(after);
    }
    if scientific {
        out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
        write_padded(exponent.unsigned_abs().into(), 2, out);
    }
}
