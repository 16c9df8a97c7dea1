//! Makes new text: joined, padded, quoted or formatted.

use types::character::{self, check_size};
use types::format::{Writer, to_text};
use types::named::*;
use types::quote::quote_literal;
use types::{Error, Result, Value, bail, error};

use super::part::put;
use crate::kernel::{Row, map_rows, write_rows};
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    let join = |left: &[u8], right: &[u8], out: &mut Vec<u8>| put(left, out).and(put(right, out));
    registry.operator("||", "textcat", [TEXT, TEXT], TEXT).writes(join);
    registry.operator("||", "byteacat", [BYTEA, BYTEA], BYTEA).writes(join);
    for (name, args) in [("textanycat", [TEXT, ANYNONARRAY]), ("anytextcat", [ANYNONARRAY, TEXT])] {
        registry.operator("||", name, args, TEXT).stable().strict_batch(|call| {
            write_rows(call, |row, out| write_as_cast(row, out).and_then(|()| write_as_cast(row, out)).map(Ok))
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
        let quoted = |row: &mut Row<'_>| {
            let mut text = Vec::new();
            write_as_cast(row, &mut text).map(|()| quote_literal(&String::from_utf8_lossy(&text)))
        };
        registry
            .scalar("quote_literal", [ty], TEXT)
            .stable_if(ty != TEXT)
            .strict_batch(move |call| map_rows(call, quoted));
        let nullable = move |call: &Call<'_>| map_rows(call, |row| quoted(row).or_else(|| Some("NULL".into())));
        registry.scalar("quote_nullable", [ty], TEXT).stable_if(ty != TEXT).batch(nullable);
    }
}

/// Writes the next argument's text form, unless it is NULL.
fn write_next(row: &mut Row<'_>, out: &mut Vec<u8>) -> Option<()> {
    let (writer, (vector, at)) = (Writer::text(row.next_type()), row.slot());
    (!vector.is_null(at)).then(|| writer.write(vector, at, row.format(), out))
}

/// Like [`write_next`], but as a cast to `text` spells it.
fn write_as_cast(row: &mut Row<'_>, out: &mut Vec<u8>) -> Option<()> {
    match row.next_type().plain() {
        BOOL => out.extend_from_slice(if row.take::<bool>()? { b"true" } else { b"false" }),
        BPCHAR => out.extend_from_slice(character::trim_padding(row.take::<&[u8]>()?)),
        _ => write_next(row, out)?,
    }
    Some(())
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

fn replace(text: &[u8], old: &[u8], new: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let (start, mut copied) = (out.len(), 0);
    for at in memchr::memmem::find_iter(text, old).take_while(|_| !old.is_empty()) {
        put(&text[copied..at], out).and(put(new, out)).and(check_size(out.len() - start))?;
        copied = at + old.len();
    }
    put(&text[copied..], out)
}

fn pad(text: &[u8], width: i32, fill: &[u8], before: bool, out: &mut Vec<u8>) -> Result<()> {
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

fn format(call: &Call<'_>) -> Result<types::Vector> {
    write_rows(call, |row, out| {
        let template = row.take::<&str>()?;
        let values = row.take::<Vec<Option<Value>>>()?.into_iter().zip(&call.arg_types[1..]);
        let arguments = values.map(|(value, &ty)| to_text(ty, &value?, row.format())).collect();
        Some(Template { rest: template, arguments, next: 0 }.write(call, out))
    })
}

/// The template of `format()`, whose specifiers are `%[position$][-][width]type`.
struct Template<'a> {
    rest: &'a str,
    arguments: Vec<Option<String>>,
    next: usize,
}

fn bad_specifier(message: String) -> Error {
    error!(INVALID_PARAMETER_VALUE, "{message}").hint("For a single \"%\" use \"%%\".")
}

impl Template<'_> {
    fn accept(&mut self, wanted: char) -> bool {
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    fn number(&mut self) -> Result<Option<i32>> {
        let digits;
        (digits, self.rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        let parse = || digits.parse().map_err(|_| error!(NUMERIC_VALUE_OUT_OF_RANGE, "number is out of range"));
        (!digits.is_empty()).then(parse).transpose()
    }

    /// `3$`, if that comes next.
    fn position(&mut self) -> Result<Option<usize>> {
        let start = self.rest;
        match (self.number()?, self.accept('$')) {
            (Some(0), true) => {
                bail!(INVALID_PARAMETER_VALUE, "format specifies argument 0, but arguments are numbered from 1")
            }
            (Some(position), true) => return Ok(Some(position as usize - 1)),
            _ => self.rest = start,
        }
        Ok(None)
    }

    fn argument(&mut self, position: Option<usize>) -> Result<Option<String>> {
        self.next = position.unwrap_or(self.next) + 1;
        self.arguments
            .get(self.next - 1)
            .cloned()
            .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "too few arguments for format()"))
    }

    fn width(&mut self) -> Result<i32> {
        if !self.accept('*') {
            return Ok(self.number()?.unwrap_or(0));
        }
        let position = self.position()?;
        let Some(text) = self.argument(position)? else { return Ok(0) };
        Ok(types::format::parse_text(INT4, &text, &Default::default())?.as_i64().unwrap_or(0) as i32)
    }

    fn write(mut self, call: &Call<'_>, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        while let Some((plain, rest)) = self.rest.split_once('%') {
            put(plain.as_bytes(), out).and(check_size(out.len() - start))?;
            self.rest = rest;
            if self.accept('%') {
                out.push(b'%');
                continue;
            }
            let (position, mut left) = (self.position()?, false);
            while self.accept('-') {
                left = true;
            }
            let width = self.width()?;
            let kind =
                self.rest.chars().next().ok_or_else(|| bad_specifier("unterminated format() type specifier".into()))?;
            if !"sIL".contains(kind) {
                return Err(bad_specifier(format!("unrecognized format() type specifier \"{kind}\"")));
            }
            self.accept(kind);
            let text = match (kind, self.argument(position)?) {
                ('s', text) => text.unwrap_or_default(),
                ('L', text) => text.map_or("NULL".into(), |text| quote_literal(&text)),
                (_, Some(name)) => call.environment.quote_identifier(&name),
                _ => bail!(NULL_VALUE_NOT_ALLOWED, "null values cannot be formatted as an SQL identifier"),
            };
            let full = width.saturating_abs().max(character::count(text.as_bytes()) as i32);
            pad(text.as_bytes(), full, b" ", !left && width >= 0, out)?;
        }
        put(self.rest.as_bytes(), out)
    }
}
