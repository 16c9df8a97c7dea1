//! `format()`.

use smallvec::SmallVec;
use types::character::{self, check_size};
use types::format::{Format, Writer};
use types::named::*;
use types::quote::write_literal;
use types::{Error, Result, Vector, bail, error};

use super::build::pad;
use super::part::put;
use crate::Call;
use crate::kernel::write_rows;

pub(super) fn format(call: &Call<'_>) -> Result<Vector> {
    let (writers, mut text) = (Vec::from_iter(call.arg_types[1..].iter().map(|&ty| Writer::text(ty))), Vec::new());
    write_rows(call, |row, out| {
        let rest = row.take::<&str>()?;
        let arguments = writers.iter().map(|writer| (writer, row.slot())).collect();
        Some(Template { rest, arguments, next: 0, format: row.format(), text: &mut text }.write(call, out))
    })
}

/// The template of `format()`, whose specifiers are `%[position$][-][width]type`.
struct Template<'a> {
    rest: &'a str,
    arguments: SmallVec<[(&'a Writer, (&'a Vector, usize)); 4]>,
    next: usize,
    format: &'a Format<'a>,
    /// Of the last argument that was taken.
    text: &'a mut Vec<u8>,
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

    /// None for NULL.
    fn argument(&mut self, position: Option<usize>) -> Result<Option<&str>> {
        self.next = position.unwrap_or(self.next) + 1;
        let Some(&(writer, (vector, at))) = self.arguments.get(self.next - 1) else {
            bail!(INVALID_PARAMETER_VALUE, "too few arguments for format()");
        };
        if vector.is_null(at) {
            return Ok(None);
        }
        self.text.clear();
        writer.write(vector, at, self.format, self.text);
        Ok(str::from_utf8(self.text).ok())
    }

    fn width(&mut self) -> Result<i32> {
        if !self.accept('*') {
            return Ok(self.number()?.unwrap_or(0));
        }
        let position = self.position()?;
        let Some(text) = self.argument(position)? else { return Ok(0) };
        Ok(types::format::parse_text(INT4, text, &Default::default())?.as_i64().unwrap_or(0) as i32)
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
            if !matches!(kind, 's' | 'I' | 'L') {
                return Err(bad_specifier(format!("unrecognized format() type specifier \"{kind}\"")));
            }
            self.accept(kind);
            let field = out.len();
            match (kind, self.argument(position)?) {
                ('s', text) => put(text.unwrap_or_default().as_bytes(), out)?,
                ('L', Some(text)) => write_literal(text.as_bytes(), out),
                ('L', None) => put(b"NULL", out)?,
                (_, Some(name)) => put(call.environment.quote_identifier(name).as_bytes(), out)?,
                _ => bail!(NULL_VALUE_NOT_ALLOWED, "null values cannot be formatted as an SQL identifier"),
            }
            if width != 0 && character::count(&out[field..]) < width.unsigned_abs() as usize {
                pad(&out.split_off(field), width.saturating_abs(), b" ", !left && width >= 0, out)?;
            }
        }
        put(self.rest.as_bytes(), out)
    }
}
