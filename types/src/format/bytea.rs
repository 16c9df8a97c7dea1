//! The text forms of `bytea`.

use crate::{Result, bail, error};

pub(super) fn parse(text: &str, out: &mut Vec<u8>) -> Result<()> {
    match text.strip_prefix("\\x") {
        Some(digits) => parse_hex(digits, out),
        None => parse_escaped(text, out),
    }
}

pub fn parse_hex(text: &str, out: &mut Vec<u8>) -> Result<()> {
    let digit = |character: char| {
        character
            .to_digit(16)
            .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid hexadecimal digit: \"{character}\""))
    };
    let mut characters = text.chars();
    while let Some(first) = characters.find(|character| !matches!(character, ' ' | '\n' | '\t' | '\r')) {
        let high = digit(first)?;
        let Some(second) = characters.next() else {
            bail!(INVALID_PARAMETER_VALUE, "invalid hexadecimal data: odd number of digits");
        };
        out.push((high << 4 | digit(second)?) as u8);
    }
    Ok(())
}

pub fn parse_escaped(text: &str, out: &mut Vec<u8>) -> Result<()> {
    let mut rest = text.as_bytes();
    loop {
        let (byte, len) = match *rest {
            [] => return Ok(()),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', ..] => bail!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type bytea"),
            [byte, ..] => (byte, 1),
        };
        out.push(byte);
        rest = &rest[len..];
    }
}

pub fn write_hex(bytes: &[u8], out: &mut Vec<u8>) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    out.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
}

/// Bytes that are not `plain` become octal escapes.
pub fn write_escaped(bytes: &[u8], plain: impl Fn(u8) -> bool, out: &mut Vec<u8>) {
    for &byte in bytes {
        match byte {
            b'\\' => out.extend_from_slice(b"\\\\"),
            _ if plain(byte) => out.push(byte),
            _ => write_octal(byte, out),
        }
    }
}

pub(super) fn write_octal(byte: u8, out: &mut Vec<u8>) {
    out.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]);
}
