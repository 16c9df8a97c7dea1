//! The text forms of ranges and multiranges: `[1,5)` and `{[1,5),[7,)}`.

use super::{Bound, RangeType, Span, Spans, decode, encode};
use crate::format::{Format, Writer, parse_text, trim_space};
use crate::record::text::{read_quoted, write_quoted};
use crate::{Result, Type, Value, Vector, error};

const EMPTY: &str = "empty";

pub(crate) fn write(ty: Type, bytes: &[u8], format: &Format<'_>, out: &mut Vec<u8>) {
    let (subtype, is_multirange) = (RangeType::of(ty).subtype, ty.is_multirange());
    let mut text = Vec::new();
    let mut write_bound = |bound: &Bound, out: &mut Vec<u8>| {
        if !bound.value.is_null() {
            text.clear();
            Writer::text(subtype).write(&Vector::single(subtype.physical(), &bound.value), 0, format, &mut text);
            write_quoted(&text, b"()[],", out);
        }
    };
    if is_multirange {
        out.push(b'{');
    } else if bytes.is_empty() {
        out.extend_from_slice(EMPTY.as_bytes());
    }
    for (position, Span { lower, upper }) in decode(bytes).iter().enumerate() {
        out.extend((position > 0).then_some(b','));
        out.push(if lower.inclusive { b'[' } else { b'(' });
        write_bound(lower, out);
        out.push(b',');
        write_bound(upper, out);
        out.push(if upper.inclusive { b']' } else { b')' });
    }
    out.extend(is_multirange.then_some(b'}'));
}

fn after_empty(text: &str) -> Option<&str> {
    text.split_at_checked(EMPTY.len()).filter(|(word, _)| word.eq_ignore_ascii_case(EMPTY)).map(|(_, rest)| rest)
}

fn parse_range(ty: RangeType, text: &str, format: &Format<'_>) -> Result<Option<Span>> {
    let malformed = |detail| error!(INVALID_TEXT_REPRESENTATION, "malformed range literal: \"{text}\"").detail(detail);
    let whole = trim_space(text);
    if let Some(rest) = after_empty(whole) {
        return if rest.is_empty() { Ok(None) } else { Err(malformed("Junk after \"empty\" key word.")) };
    }
    let mut rest = whole.strip_prefix(['[', '(']).ok_or_else(|| malformed("Missing left parenthesis or bracket."))?;
    let bound =
        |rest: &mut &str| read_quoted(rest, &[',', ')', ']']).ok_or_else(|| malformed("Unexpected end of input."));
    let lower = bound(&mut rest)?;
    rest = rest.strip_prefix(',').ok_or_else(|| malformed("Missing comma after lower bound."))?;
    let upper = bound(&mut rest)?;
    match rest.strip_prefix([']', ')']) {
        Some("") => {}
        Some(_) => return Err(malformed("Junk after right parenthesis or bracket.")),
        None => return Err(malformed("Too many commas.")),
    }
    let value = |text: Option<String>| text.map_or(Ok(Value::Null), |text| parse_text(ty.subtype, &text, format));
    ty.span(Bound::lower(value(lower)?, whole.starts_with('[')), Bound::upper(value(upper)?, rest == "]"))
}

fn parse_multirange(ty: RangeType, text: &str, format: &Format<'_>) -> Result<Spans> {
    let malformed =
        |detail| error!(INVALID_TEXT_REPRESENTATION, "malformed multirange literal: \"{text}\"").detail(detail);
    let expected = |rest: &str, detail| malformed(if rest.is_empty() { "Unexpected end of input." } else { detail });
    let mut rest = trim_space(trim_space(text).strip_prefix('{').ok_or_else(|| malformed("Missing left brace."))?);
    let (mut spans, mut is_done) = (Spans::new(), rest.starts_with('}'));
    while !is_done {
        if let Some(after) = after_empty(rest) {
            rest = after;
        } else {
            let mut after = rest.strip_prefix(['[', '(']).ok_or_else(|| expected(rest, "Expected range start."))?;
            read_quoted(&mut after, &[')', ']']).ok_or_else(|| expected("", ""))?;
            spans.extend(parse_range(ty, &rest[..=rest.len() - after.len()], format)?);
            rest = &after[1..];
        }
        rest = trim_space(rest);
        is_done = rest.starts_with('}');
        if !is_done {
            let after = rest.strip_prefix(',');
            rest = trim_space(after.ok_or_else(|| expected(rest, "Expected comma or end of multirange."))?);
        }
    }
    if rest.len() > 1 { Err(malformed("Junk after closing right brace.")) } else { Ok(ty.union(spans)) }
}

pub(crate) fn parse(ty: Type, text: &str, format: &Format<'_>, out: &mut Vec<u8>) -> Result<()> {
    match ty.is_multirange() {
        true => encode(&parse_multirange(RangeType::of(ty), text, format)?, out),
        false => encode(&parse_range(RangeType::of(ty), text, format)?, out),
    }
    Ok(())
}
