//! `tsvector` and `tsquery`.

mod query;
mod query_text;
mod vector;

pub use query::{Item, Operator, Term, TsQuery};
pub use query_text::{QuerySyntax, parse_query};
pub use vector::{Document, DocumentWriter, Position, TsVector};

use crate::format::{Message, check_utf8};
use crate::{Error, Result, error};

pub const MAX_LEXEME_BYTES: usize = 2046;
/// Of all the lexemes of one value.
const MAX_TOTAL_BYTES: usize = (1 << 20) - 1;

fn syntax_error(ty: &str, text: &str) -> Error {
    error!(SYNTAX_ERROR, "syntax error in {ty}: \"{text}\"")
}

/// Takes a lexeme, in single quotes or else up to a character that `ends` it. `Ok(None)` is a syntax error.
fn take_lexeme(rest: &mut &str, whole: &str, ends: impl Fn(char) -> bool) -> Result<Option<String>> {
    let quoted = rest.strip_prefix('\'').map(|after| *rest = after).is_some();
    let mut lexeme = String::new();
    loop {
        let mut characters = rest.chars();
        match characters.next() {
            None if quoted => return Ok(None),
            None => break,
            Some('\\') => {
                let escaped = characters.next();
                lexeme.push(escaped.ok_or_else(|| error!(SYNTAX_ERROR, "there is no escaped character: \"{whole}\""))?);
            }
            Some('\'') if quoted && characters.next() != Some('\'') => {
                *rest = &rest[1..];
                break;
            }
            Some(next) if !quoted && (next.is_whitespace() || next == ':' && !lexeme.is_empty() || ends(next)) => break,
            Some(next) => lexeme.push(next),
        }
        *rest = characters.as_str();
    }
    Ok((!lexeme.is_empty()).then_some(lexeme))
}

fn write_lexeme(lexeme: &[u8], out: &mut Vec<u8>) {
    out.push(b'\'');
    for &byte in lexeme {
        out.extend(std::iter::repeat_n(byte, if matches!(byte, b'\'' | b'\\') { 2 } else { 1 }));
    }
    out.push(b'\'');
}

fn receive_lexeme(message: &mut Message<'_>) -> Result<String> {
    let len = memchr::memchr(0, message.0).ok_or_else(|| error!(PROTOCOL_VIOLATION, "invalid string in message"))?;
    if !(1..=MAX_LEXEME_BYTES).contains(&len) {
        return Err(crate::scalar::bad_binary("invalid length of a lexeme"));
    }
    check_utf8(&message.bytes(len + 1)?[..len]).map(String::from)
}

/// `A` is 3 and `D` is 0.
pub fn weight_of(letter: char) -> Option<u8> {
    "dcba".find(letter.to_ascii_lowercase()).map(|weight| weight as u8)
}

/// PostgreSQL's old variant of CRC-32, which shifts the wrong way for its table.
pub fn legacy_crc(bytes: &[u8]) -> u32 {
    let entry = |byte: u32| (0..8).fold(byte, |crc, _| crc >> 1 ^ if crc & 1 == 1 { 0xedb8_8320 } else { 0 });
    !bytes.iter().fold(u32::MAX, |crc, &byte| entry(crc >> 24 ^ u32::from(byte)) ^ crc << 8)
}
