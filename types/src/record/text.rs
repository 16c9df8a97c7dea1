//! The text form of rows: `(1,"a b",)`. Ranges quote their bounds in the same way.

use super::Record;
use crate::format::{Format, Writer, is_space, read_text_column, trim_space};
use crate::{Result, Type, error};

pub(crate) fn write(bytes: &[u8], format: &Format<'_>, out: &mut Vec<u8>) {
    let mut text = Vec::new();
    out.push(b'(');
    for (position, (_, field)) in Record::decode(bytes).named_fields(format).enumerate() {
        if position > 0 {
            out.push(b',');
        }
        if !field.value.is_null() {
            text.clear();
            Writer::text(field.ty).write(&field.to_vector(), 0, format, &mut text);
            write_quoted(&text, b"(),", out);
        }
    }
    out.push(b')');
}

/// In quotes if it is empty, or has a space, a quote, a backslash or one of `marks`.
pub(crate) fn write_quoted(text: &[u8], marks: &[u8], out: &mut Vec<u8>) {
    let is_doubled = |byte: u8| matches!(byte, b'"' | b'\\');
    if !text.is_empty() && !text.iter().any(|&byte| is_doubled(byte) || is_space(byte) || marks.contains(&byte)) {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    text.iter().for_each(|&byte| out.extend(std::iter::repeat_n(byte, 1 + usize::from(is_doubled(byte)))));
    out.push(b'"');
}

/// Reads up to the first of `ends` that is not quoted. Nothing at all is NULL. None if the text ends first.
pub(crate) fn read_quoted(rest: &mut &str, ends: &[char]) -> Option<Option<String>> {
    if rest.starts_with(ends) {
        return Some(None);
    }
    let (mut value, mut quoted, mut characters) = (String::new(), false, rest.chars());
    while quoted || !characters.as_str().starts_with(ends) {
        match characters.next()? {
            '\\' => value.push(characters.next()?),
            '"' if quoted && characters.as_str().starts_with('"') => value.push(characters.next()?),
            '"' => quoted = !quoted,
            other => value.push(other),
        }
    }
    *rest = characters.as_str();
    Some(Some(value))
}

pub(crate) fn parse(ty: Type, text: &str, format: &Format<'_>, out: &mut Vec<u8>) -> Result<()> {
    let malformed = |detail| error!(INVALID_TEXT_REPRESENTATION, "malformed record literal: \"{text}\"").detail(detail);
    let mut rest = trim_space(text).strip_prefix('(').ok_or_else(|| malformed("Missing left parenthesis."))?;
    let mut is_first = true;
    super::build(ty, format, out, |_, _, ty, value| {
        if !std::mem::take(&mut is_first) {
            rest = rest.strip_prefix(',').ok_or_else(|| malformed("Too few columns."))?;
        }
        let field = read_quoted(&mut rest, &[',', ')']).ok_or_else(|| malformed("Unexpected end of input."))?;
        read_text_column(ty, &[field.as_deref()], format, value)
    })?;
    match rest.strip_prefix(')') {
        Some("") => Ok(()),
        Some(_) => Err(malformed("Junk after right parenthesis.")),
        None => Err(malformed("Too many columns.")),
    }
}
