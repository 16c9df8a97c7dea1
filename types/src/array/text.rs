//! The text form of arrays: `[0:1]={a,"b c"}`.

use std::borrow::Cow;
use std::num::IntErrorKind;

use super::{Array, Dimension, MAX_DIMENSIONS, element_count};
use crate::format::{Format, Writer, is_space, read_text_column, trim_space, write_integer};
use crate::{Error, Result, Type, Vector, bail, error};

/// A box has commas of its own.
fn delimiter(element: Type) -> u8 {
    if element.is(Type::BOX) { b';' } else { b',' }
}

pub(crate) fn write(array: &Array, format: &Format<'_>, out: &mut Vec<u8>) {
    if array.values.is_empty() {
        return out.extend_from_slice(b"{}");
    }
    if array.dimensions.iter().any(|dimension| dimension.lower != 1) {
        for dimension in &array.dimensions {
            out.push(b'[');
            write_integer(dimension.lower, out);
            out.push(b':');
            write_integer(dimension.upper(), out);
            out.push(b']');
        }
        out.push(b'=');
    }
    let sizes = array.dimensions.iter().rev().scan(1, |size, dimension| {
        *size *= dimension.len as usize;
        Some(*size)
    });
    let sizes: Vec<usize> = sizes.collect();
    let braces_before = |row: usize| sizes.iter().filter(|&&size| row.is_multiple_of(size)).count();
    let (writer, mut text) = (Writer::text(array.element), Vec::new());
    for row in 0..array.values.len() {
        if row > 0 {
            out.push(delimiter(array.element));
        }
        out.resize(out.len() + braces_before(row), b'{');
        if array.values.is_null(row) {
            out.extend_from_slice(b"NULL");
        } else {
            text.clear();
            writer.write(&array.values, row, format, &mut text);
            write_element(&text, delimiter(array.element), out);
        }
        out.resize(out.len() + braces_before(row + 1), b'}');
    }
}

fn write_element(text: &[u8], delimiter: u8, out: &mut Vec<u8>) {
    let special = |&byte: &u8| matches!(byte, b'"' | b'\\' | b'{' | b'}') || byte == delimiter || is_space(byte);
    if !text.is_empty() && !text.eq_ignore_ascii_case(b"null") && !text.iter().any(special) {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    for &byte in text {
        if matches!(byte, b'"' | b'\\') {
            out.push(b'\\');
        }
        out.push(byte);
    }
    out.push(b'"');
}

/// `int2vector` and `oidvector` are elements with spaces between.
pub(crate) fn write_spaced(array: &Array, format: &Format<'_>, out: &mut Vec<u8>) {
    for row in 0..array.values.len() {
        if row > 0 {
            out.push(b' ');
        }
        Writer::text(array.element).write(&array.values, row, format, out);
    }
}

pub(crate) fn parse_spaced(element: Type, text: &str, format: &Format<'_>) -> Result<Array> {
    let fields: Vec<_> = text.split_ascii_whitespace().map(Some).collect();
    let mut values = Vector::new(element.physical());
    read_text_column(element, &fields, format, &mut values)?;
    Ok(Array::shaped(element, &[Dimension { lower: 0, len: fields.len() as i32 }], values))
}

pub(crate) fn parse(element: Type, text: &str, format: &Format<'_>) -> Result<Array> {
    let delimiter = delimiter(element);
    let mut parser =
        Parser { delimiter, text, rest: text, lengths: Vec::new(), depth: None, stated: false, elements: Vec::new() };
    let mut dimensions = parser.bounds()?;
    if !dimensions.is_empty() {
        parser.stated = true;
        parser.depth = Some(dimensions.len());
        parser.lengths = dimensions.iter().map(|dimension| Some(dimension.len)).collect();
        parser.expect('=', "Missing \"=\" after array dimensions.")?;
        parser.expect('{', "Array contents must start with \"{\".")?;
    } else {
        parser.expect('{', "Array value must start with \"{\" or dimension information.")?;
    }
    parser.list(1)?;
    if parser.peek().is_some() {
        return Err(parser.malformed("Junk after closing right brace."));
    }
    if dimensions.is_empty() {
        dimensions = parser.lengths.iter().map(|len| Dimension { lower: 1, len: len.unwrap_or(0) }).collect();
    }
    element_count(&dimensions)?;
    let fields: Vec<_> = parser.elements.iter().map(Option::as_deref).collect();
    let mut values = Vector::new(element.physical());
    read_text_column(element, &fields, format, &mut values)?;
    Ok(Array::shaped(element, &dimensions, values))
}

struct Parser<'a> {
    delimiter: u8,
    text: &'a str,
    rest: &'a str,
    /// Of the lists at each depth, once one has ended.
    lengths: Vec<Option<i32>>,
    /// Where the elements are, once one has been seen.
    depth: Option<usize>,
    /// The bounds were written out.
    stated: bool,
    elements: Vec<Option<Cow<'a, str>>>,
}

impl<'a> Parser<'a> {
    fn malformed(&self, detail: impl Into<String>) -> Error {
        error!(INVALID_TEXT_REPRESENTATION, "malformed array literal: \"{}\"", self.text).detail(detail)
    }

    fn unexpected(&self, found: Option<char>) -> Error {
        self.malformed(
            found.map_or("Unexpected end of input.".into(), |found| format!("Unexpected \"{found}\" character.")),
        )
    }

    fn ragged(&self) -> Error {
        self.malformed(match self.stated {
            true => "Specified array dimensions do not match array contents.",
            false => "Multidimensional arrays must have sub-arrays with matching dimensions.",
        })
    }

    /// Skips spaces.
    fn peek(&mut self) -> Option<char> {
        self.rest = &self.rest[self.rest.bytes().take_while(|&byte| is_space(byte)).count()..];
        self.rest.chars().next()
    }

    fn accept(&mut self, wanted: char) -> bool {
        let found = self.peek() == Some(wanted);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn expect(&mut self, wanted: char, detail: &str) -> Result<()> {
        if self.accept(wanted) { Ok(()) } else { Err(self.malformed(detail)) }
    }

    fn bounds(&mut self) -> Result<Vec<Dimension>> {
        let mut dimensions = Vec::new();
        while self.accept('[') {
            check_depth(dimensions.len() + 1)?;
            let (mut lower, mut upper) =
                (1, self.bound("\"[\" must introduce explicitly-specified array dimensions.")?);
            if let Some(rest) = self.rest.strip_prefix(':') {
                self.rest = rest;
                (lower, upper) = (upper, self.bound("Missing array dimension value.")?);
            }
            self.expect(']', "Missing \"]\" after array dimensions.")?;
            if upper < lower {
                bail!(ARRAY_SUBSCRIPT_ERROR, "upper bound cannot be less than lower bound");
            }
            if upper == i32::MAX {
                bail!(PROGRAM_LIMIT_EXCEEDED, "array upper bound is too large: {upper}");
            }
            dimensions.push(Dimension::between(lower, upper)?);
        }
        Ok(dimensions)
    }

    fn bound(&mut self, missing: &str) -> Result<i32> {
        let len = self.rest.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-')).count();
        let (digits, rest) = self.rest.split_at(len);
        self.rest = rest;
        digits.parse().map_err(|error: std::num::ParseIntError| match error.kind() {
            IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => {
                error!(PROGRAM_LIMIT_EXCEEDED, "array bound is out of integer range")
            }
            _ => self.malformed(missing),
        })
    }

    /// Reads on from an opening brace to its closing one.
    fn list(&mut self, depth: usize) -> Result<()> {
        check_depth(depth)?;
        if self.depth.is_some_and(|elements| depth > elements) {
            return Err(self.ragged());
        }
        self.lengths.resize(self.lengths.len().max(depth), None);
        let mut len = 0;
        while len > 0 || !self.accept('}') {
            if self.accept('{') {
                self.list(depth + 1)?;
            } else {
                let element = self.element()?;
                self.elements.push(element);
                if *self.depth.get_or_insert(self.lengths.len()) != depth {
                    return Err(self.ragged());
                }
            }
            len += 1;
            match self.peek() {
                Some('}') => {
                    self.accept('}');
                    break;
                }
                Some(next) if next == char::from(self.delimiter) => _ = self.accept(next),
                found @ (None | Some('{')) => return Err(self.unexpected(found)),
                Some(_) => return Err(self.malformed("Unexpected array element.")),
            }
        }
        if *self.lengths[depth - 1].get_or_insert(len) != len {
            return Err(self.ragged());
        }
        Ok(())
    }

    fn element(&mut self) -> Result<Option<Cow<'a, str>>> {
        let (delimiter, first) = (self.delimiter, self.peek());
        let is_end = |next: Option<char>| next.is_none_or(|next| next == '}' || next == char::from(delimiter));
        if is_end(first) {
            return Err(self.unexpected(first));
        }
        let quoted = self.accept('"');
        // The part up to the last escaped character, whose spaces count.
        let mut escaped = String::new();
        let plain = loop {
            let stop =
                |byte| matches!(byte, b'"' | b'\\') || !quoted && (byte == delimiter || matches!(byte, b'{' | b'}'));
            let end = self.rest.bytes().position(stop).ok_or_else(|| self.unexpected(None))?;
            let (plain, rest) = self.rest.split_at(end);
            self.rest = rest;
            let Some(rest) = rest.strip_prefix('\\') else { break plain };
            let character = rest.chars().next().ok_or_else(|| self.unexpected(None))?;
            escaped.push_str(plain);
            escaped.push(character);
            self.rest = &rest[character.len_utf8()..];
        };
        let opens_quote = self.accept('"') && !quoted;
        match self.peek() {
            next if is_end(next) && !opens_quote => {}
            Some('{') if !opens_quote => return Err(self.unexpected(Some('{'))),
            _ => return Err(self.malformed("Incorrectly quoted array element.")),
        }
        let padding = if quoted { 0 } else { plain.bytes().rev().take_while(|&byte| is_space(byte)).count() };
        let plain = &plain[..plain.len() - padding];
        Ok(match escaped.is_empty() {
            true if !quoted && trim_space(plain).eq_ignore_ascii_case("null") => None,
            true => Some(plain.into()),
            false => Some((escaped + plain).into()),
        })
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DIMENSIONS {
        bail!(PROGRAM_LIMIT_EXCEEDED, "number of array dimensions exceeds the maximum allowed ({MAX_DIMENSIONS})");
    }
    Ok(())
}
