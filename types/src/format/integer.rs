//! The text forms of integers and booleans.

use super::{invalid_syntax, trim_space};
use crate::{Error, Result, Type, error};

/// Any unambiguous start of true, false, yes, no, on or off, or 1 or 0.
pub fn parse_bool(text: &str) -> Option<bool> {
    const WORDS: [(&str, usize, bool); 8] = [
        ("true", 1, true),
        ("false", 1, false),
        ("yes", 1, true),
        ("no", 1, false),
        ("on", 2, true),
        ("off", 2, false),
        ("1", 1, true),
        ("0", 1, false),
    ];
    let text = trim_space(text);
    let abbreviates = |word: &str| word.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
    WORDS.iter().find(|&&(word, least, _)| text.len() >= least && abbreviates(word)).map(|&(.., value)| value)
}

/// Whether there is a minus sign, and what follows any sign.
pub(crate) fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// The base that a prefix such as `0x` names, and what follows it.
pub(crate) fn split_radix(text: &str) -> (u32, &str) {
    let radix = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => return (10, text),
    };
    (radix, text[2..].strip_prefix('_').unwrap_or(&text[2..]))
}

#[cold]
pub(super) fn out_of_range(ty: Type, text: &str) -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "value \"{text}\" is out of range for type {ty}")
}

#[inline(always)]
pub(super) fn parse<T: TryFrom<i128>>(ty: Type, text: &str) -> Result<T> {
    let value = match parse_plain(text.as_bytes()) {
        Some(value) => value.into(),
        None => parse_any(ty, text)?,
    };
    T::try_from(value).map_err(|_| out_of_range(ty, text))
}

#[inline(always)]
fn parse_plain(text: &[u8]) -> Option<i64> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if !(1..=18).contains(&digits.len()) {
        return None;
    }
    let value =
        digits.iter().try_fold(0, |sum, &byte| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0')))?;
    Some(if digits.len() < text.len() { -value } else { value })
}

/// A value too large for any type saturates.
#[cold]
fn parse_any(ty: Type, text: &str) -> Result<i128> {
    let (negative, body) = split_sign(trim_space(text));
    let (radix, digits) = split_radix(body);
    let mut value = 0i128;
    for group in digits.split('_') {
        if group.is_empty() {
            return Err(invalid_syntax(ty, text));
        }
        for character in group.chars() {
            let digit = character.to_digit(radix).ok_or_else(|| invalid_syntax(ty, text))?;
            value = value.saturating_mul(radix.into()).saturating_add(digit.into());
        }
    }
    Ok(if negative { -value } else { value })
}

/// As C reads it: a leading 0 means octal, and a negative number wraps around.
pub(super) fn parse_wrapping(ty: Type, text: &str) -> Result<i64> {
    let (negative, body) = split_sign(trim_space(text));
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &body[2..]),
        [b'0', ..] => (8, body),
        _ => (10, body),
    };
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(invalid_syntax(ty, text));
    }
    let size = u64::from_str_radix(digits, radix).map_err(|_| out_of_range(ty, text))?;
    Ok(if negative { size.wrapping_neg() } else { size }.cast_signed())
}

/// For `oid`, `xid` and `cid`.
pub(super) fn parse_unsigned(ty: Type, text: &str) -> Result<i64> {
    to_unsigned(parse_wrapping(ty, text)?).ok_or_else(|| out_of_range(ty, text))
}

pub(super) fn to_unsigned(value: i64) -> Option<i64> {
    (i32::MIN.into()..=u32::MAX.into()).contains(&value).then_some((value as u32).into())
}

#[inline]
pub(crate) fn write_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// With leading zeros up to `width`.
#[inline]
pub fn write_padded(value: u64, width: usize, out: &mut Vec<u8>) {
    let digit = |place: u64| b'0' + (value / place % 10) as u8;
    match (width, value) {
        (2, ..100) => out.extend([digit(10), digit(1)]),
        (4, ..10_000) => out.extend([digit(1000), digit(100), digit(10), digit(1)]),
        _ => {
            let digits = value.checked_ilog10().unwrap_or(0) as usize + 1;
            out.resize(out.len() + width.saturating_sub(digits), b'0');
            write_integer(value, out);
        }
    }
}
