//! Characters within UTF-8 text, and the rules of the string types.

use crate::{Result, Type, bail, oid};

/// The most bytes in a `name`.
pub const MAX_NAME_BYTES: usize = 63;
/// The most bytes in any one value.
pub const MAX_VALUE_BYTES: usize = (1 << 30) - 5;

#[inline(always)]
pub fn starts_character(byte: u8) -> bool {
    byte as i8 >= -0x40
}

#[inline]
pub fn count(text: &[u8]) -> usize {
    if text.is_ascii() { text.len() } else { text.iter().filter(|&&byte| starts_character(byte)).count() }
}

/// The bytes that the first `characters` take.
#[inline]
pub fn offset(text: &[u8], characters: usize) -> usize {
    if characters >= text.len() {
        return text.len();
    }
    if text[..characters].is_ascii() {
        return characters;
    }
    let mut starts = text.iter().enumerate().filter(|&(_, &byte)| starts_character(byte));
    starts.nth(characters).map_or(text.len(), |(offset, _)| offset)
}

#[inline]
pub fn trim_padding(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}

pub fn clip_name(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_NAME_BYTES)]
}

/// The part of `text` that a `varchar(limit)` or `char(limit)` keeps, and the spaces that it adds.
/// Only an explicit cast may cut off anything but spaces.
#[inline]
pub fn fit(text: &[u8], ty: Type, limit: usize, explicit: bool) -> Result<(&[u8], usize)> {
    let (kept, cut) = text.split_at(offset(text, limit));
    if !explicit && cut.iter().any(|&byte| byte != b' ') {
        bail!(STRING_DATA_RIGHT_TRUNCATION, "value too long for type {}", ty.sql_name());
    }
    Ok((kept, if ty.oid() == oid::BPCHAR { limit - count(kept) } else { 0 }))
}

/// One character for one, as in the `C.UTF-8` collation.
#[inline]
pub fn to_lower(character: char) -> char {
    match character {
        '\0'..='\x7f' => character.to_ascii_lowercase(),
        'À'..='Þ' if character != '×' => char::from(character as u8 + 32),
        '\u{80}'..='ÿ' => character,
        _ => character.to_lowercase().next().unwrap_or(character),
    }
}

#[inline]
pub fn to_upper(character: char) -> char {
    let moved = |by| char::from_u32(character as u32 + by).unwrap_or(character);
    match character {
        '\0'..='\x7f' => character.to_ascii_uppercase(),
        // A Greek letter with an iota below has a capital of one character, besides that of two.
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => moved(8),
        'ᾳ' | 'ῃ' | 'ῳ' => moved(9),
        _ => Some(character.to_uppercase())
            .filter(|upper| upper.len() == 1)
            .and_then(|mut it| it.next())
            .unwrap_or(character),
    }
}

/// Appends the text with each character changed.
#[inline]
pub fn write_mapped(text: &str, change: impl FnMut(char) -> char, out: &mut Vec<u8>) {
    for character in text.chars().map(change) {
        match u8::try_from(character) {
            Ok(byte @ ..0x80) => out.push(byte),
            _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

/// Refuses a result before it is built.
pub fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_VALUE_BYTES {
        bail!(PROGRAM_LIMIT_EXCEEDED, "requested length too large");
    }
    Ok(())
}
