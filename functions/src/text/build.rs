//! Makes new text: joined, padded or quoted.

use std::borrow::Cow;

use types::character::{self, check_size};
use types::collation::Collation;
use types::format::Writer;
use types::named::*;
use types::quote::write_literal;
use types::{Result, Vector, bail};

use super::format::format;
use super::part::put;
use super::search::each_match;
use crate::kernel::{Row, write_rows};
use crate::{Call, CastContext, Registry, convert};

pub(super) fn register(registry: &mut Registry) {
    let join = |left: &[u8], right: &[u8], out: &mut Vec<u8>| put(left, out).and(put(right, out));
    registry.operator("||", "textcat", [TEXT, TEXT], TEXT).writes(join);
    registry.operator("||", "byteacat", [BYTEA, BYTEA], BYTEA).writes(join);
    for (name, args) in [("textanycat", [TEXT, ANYNONARRAY]), ("anytextcat", [ANYNONARRAY, TEXT])] {
        registry.operator("||", name, args, TEXT).stable().strict_batch(move |call| {
            let (left, right) = (as_text(call, 0)?, as_text(call, 1)?);
            write_rows(&Call { args: &[&left, &right], ..*call }, |row, out| {
                Some(join(row.take::<&[u8]>()?, row.take::<&[u8]>()?, out))
            })
        });
    }
    registry
        .scalar("concat", [ANY], TEXT)
        .variadic()
        .stable()
        .batch(|call| write_rows(call, |row, out| concat(row, b"", out)));
    registry.scalar("concat_ws", [TEXT, ANY], TEXT).variadic().stable().batch(|call| {
        write_rows(call, |row, out| row.take::<&[u8]>().and_then(|separator| concat(row, separator, out)))
    });
    registry.scalar("format", [TEXT], TEXT).stable().batch(format);
    registry.scalar("format", [TEXT, ANY], TEXT).variadic().stable().batch(format);

    registry.scalar("reverse", [TEXT], TEXT).infallible().rows(|text: &str| String::from_iter(text.chars().rev()));
    registry.scalar("repeat", [TEXT, INT4], TEXT).writes(repeat);
    registry.scalar("replace", [TEXT, TEXT, TEXT], TEXT).writes(replace);
    registry.scalar("translate", [TEXT, TEXT, TEXT], TEXT).rows(|text: &str, from: &str, to: &str| {
        let translate =
            |character| from.chars().position(|it| it == character).map_or(Some(character), |at| to.chars().nth(at));
        String::from_iter(text.chars().filter_map(translate))
    });
    for (name, before) in [("lpad", true), ("rpad", false)] {
        let pad = move |text: &[u8], width: i32, fill: &[u8], out: &mut Vec<u8>| pad(text, width, fill, before, out);
        registry.scalar(name, [TEXT, INT4, TEXT], TEXT).writes(pad);
        registry
            .scalar(name, [TEXT, INT4], TEXT)
            .writes(move |text: &[u8], width: i32, out: &mut Vec<u8>| pad(text, width, b" ", out));
    }
    registry
        .scalar("ascii", [TEXT], INT4)
        .infallible()
        .rows(|text: &str| text.chars().next().map_or(0, |first| first as i32));
    registry.scalar("chr", [INT4], TEXT).rows(chr);

    registry
        .scalar("quote_ident", [TEXT], TEXT)
        .stable()
        .rows(|call: &Call, name: &str| call.environment.quote_identifier(name));
    for ty in [TEXT, ANYELEMENT] {
        registry.scalar("quote_literal", [ty], TEXT).stable_if(ty != TEXT).strict_batch(|call| quote(call, None));
        registry.scalar("quote_nullable", [ty], TEXT).stable_if(ty != TEXT).batch(|call| quote(call, Some(b"NULL")));
    }
}

/// An argument, as a cast to `text` spells it.
fn as_text<'a>(call: &Call<'a>, position: usize) -> Result<Cow<'a, Vector>> {
    let (values, ty) = (call.args[position], call.arg_types[position].plain());
    if ty == TEXT {
        return Ok(Cow::Borrowed(values));
    }
    if ty.is_integer() {
        return crate::cast::printed(&Call { args: &[values], arg_types: &[ty], len: values.len(), ..*call })
            .map(Cow::Owned);
    }
    let texts = convert(values.clone(), ty, TEXT, CastContext::Explicit, call.environment)?;
    Ok(Cow::Owned(texts.expect("every type can be cast to text")))
}

fn quote(call: &Call<'_>, for_null: Option<&[u8]>) -> Result<Vector> {
    write_rows(&Call { args: &[&*as_text(call, 0)?], ..*call }, |row, out| match row.take::<&[u8]>() {
        Some(text) => {
            write_literal(text, out);
            Some(Ok(()))
        }
        None => Some(put(for_null?, out)),
    })
}

/// Writes the next argument's text form, unless it is NULL.
fn write_next(row: &mut Row<'_>, out: &mut Vec<u8>) -> Option<()> {
    let (writer, (vector, at)) = (Writer::text(row.next_type()), row.slot());
    (!vector.is_null(at)).then(|| writer.write(vector, at, row.format(), out))
}

fn concat(row: &mut Row<'_>, separator: &[u8], out: &mut Vec<u8>) -> Option<Result<()>> {
    let (start, mut any) = (out.len(), false);
    while row.has_more() && check_size(out.len() - start).is_ok() {
        let end = out.len();
        out.extend_from_slice(if any { separator } else { b"" });
        match write_next(row, out) {
            Some(()) => any = true,
            None => out.truncate(end),
        }
    }
    Some(Ok(()))
}

fn repeat(text: &[u8], count: i32, out: &mut Vec<u8>) -> Result<()> {
    let (start, len) = (out.len(), text.len() * count.max(0) as usize);
    check_size(len)?;
    out.reserve(len);
    out.extend_from_slice(&text[..text.len().min(len)]);
    while let done = out.len() - start
        && done < len
    {
        out.extend_from_within(start..start + done.min(len - done));
    }
    Ok(())
}

fn replace(collation: Collation, text: &[u8], old: &[u8], new: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let (start, mut copied) = (out.len(), 0);
    each_match(collation, text, old, |found| {
        put(&text[std::mem::replace(&mut copied, found.end)..found.start], out).and(put(new, out))?;
        check_size(out.len() - start).map(|()| true)
    })?;
    put(&text[copied..], out)
}

pub(super) fn pad(text: &[u8], width: i32, fill: &[u8], before: bool, out: &mut Vec<u8>) -> Result<()> {
    let width = width.max(0) as usize;
    check_size(width * 4)?;
    let text = &text[..character::offset(text, width)];
    let (missing, period) = (width - character::count(text), character::count(fill).max(1));
    put(if before { b"" } else { text }, out)?;
    repeat(fill, (missing / period) as i32, out)?;
    put(&fill[..character::offset(fill, missing % period)], out)?;
    put(if before { text } else { b"" }, out)
}

fn chr(code: i32) -> Result<String> {
    match (code, char::from_u32(code as u32)) {
        (..0, _) => bail!(INVALID_PARAMETER_VALUE, "character number must be positive"),
        (0, _) => bail!(PROGRAM_LIMIT_EXCEEDED, "null character not permitted"),
        (_, Some(character)) => Ok(character.into()),
        (0x11_0000.., _) => bail!(PROGRAM_LIMIT_EXCEEDED, "requested character too large for encoding: {code}"),
        _ => bail!(PROGRAM_LIMIT_EXCEEDED, "requested character not valid for encoding: {code}"),
    }
}
