//! Splits a chunk into rows and fields.

use std::ops::Range;

use bytes::Buf;
use types::format::check_utf8;
use types::{Error, Result, bail, error};

use super::chunks::{Chunk, LineEnd};
use super::options::{Form, Options};

/// Where a field's value is: in the chunk, or from the chunk's length on, among the unescaped values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Field {
    start: u32,
    end: u32,
}

impl Field {
    pub const NULL: Self = Self { start: u32::MAX, end: 0 };
    pub const DEFAULT: Self = Self { start: u32::MAX, end: 1 };

    #[inline]
    fn at(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    #[inline]
    fn range(self) -> Option<Range<usize>> {
        (self.start != u32::MAX).then_some(self.start as usize..self.end as usize)
    }
}

/// A row that cannot be split.
pub(super) struct BadRow {
    pub error: Error,
    /// Its text, if that can be shown.
    pub text: Option<Range<usize>>,
    pub field: Option<usize>,
}

impl From<Error> for BadRow {
    fn from(error: Error) -> Self {
        Self { error, text: None, field: None }
    }
}

pub(super) struct Splitter<'a> {
    options: &'a Options,
    bytes: &'a [u8],
    /// The chunk up to its first bad byte. Empty in binary form.
    text: &'a str,
    line_end: LineEnd,
    marks: Marks<'a>,
    position: usize,
    unescaped: String,
    /// The lines so far, those inside quotes included.
    pub lines: u32,
    /// The data's own end has been met, so later chunks do not count.
    pub ended: bool,
}

/// What the first look at a field found.
struct Extent {
    end: usize,
    quotes: u32,
    has_escapes: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(chunk: &'a Chunk, options: &'a Options) -> Self {
        let bytes = &chunk.bytes[..];
        let text = match options.form {
            Form::Binary => "",
            _ => check_utf8(bytes).unwrap_or_else(|_| {
                let valid = bytes.utf8_chunks().next().map_or("", |part| part.valid());
                valid.split_once('\0').map_or(valid, |(before, _)| before)
            }),
        };
        let marks = Marks::new(text.as_bytes(), [options.delimiter, options.quote, options.escape]);
        let line_end = chunk.line_end;
        Self { options, bytes, text, line_end, marks, position: 0, unescaped: String::new(), lines: 0, ended: false }
    }

    #[inline]
    pub fn text_of(&self, field: Field) -> Option<&str> {
        let range = field.range()?;
        Some(match range.start.checked_sub(self.text.len()) {
            None => &self.text[range],
            Some(start) => &self.unescaped[start..start + range.len()],
        })
    }

    #[inline]
    pub fn bytes_of(&self, field: Field) -> Option<&[u8]> {
        field.range().map(|range| &self.bytes[range])
    }

    /// Appends the next row's fields, and returns its text without the line end.
    ///
    /// `forced` gives FORCE_NOT_NULL and FORCE_NULL for each field, as far as it goes.
    #[inline]
    pub fn next_line(
        &mut self,
        forced: &[(bool, bool)],
        fields: &mut Vec<Field>,
    ) -> Result<Option<Range<usize>>, BadRow> {
        let (start, first) = (self.position, fields.len());
        if start == self.bytes.len() {
            return Ok(None);
        }
        self.lines += 1;
        let (text, Options { null, default, delimiter, .. }) = (self.text.as_bytes(), self.options);
        let mut from = start;
        loop {
            // Most fields have nothing special before their delimiter.
            let end = self.marks.peek();
            if text.get(end) == Some(delimiter) && end - from != null.len() && default.is_none() {
                fields.push(Field::at(from..end));
                from = self.marks.next() + 1;
                continue;
            }
            let Some(extent) = self.find_field_end(start)? else { return Ok(None) };
            let raw = &text[from..extent.end];
            let forced = || forced.get(fields.len() - first).copied().unwrap_or_default();
            let field = if raw.len() == null.len() && raw == null.as_bytes() && !forced().0 {
                Field::NULL
            } else if default.as_ref().is_some_and(|default| raw == default.as_bytes()) {
                Field::DEFAULT
            } else if extent.quotes == 0 && !extent.has_escapes {
                Field::at(from..extent.end)
            } else {
                let field = self.decode(from, &extent).map_err(|error| BadRow {
                    error,
                    text: Some(start..self.physical_line_end(extent.end)),
                    field: None,
                })?;
                if forced().1 && self.text_of(field) == Some(null) { Field::NULL } else { field }
            };
            fields.push(field);
            if text.get(extent.end) != Some(delimiter) {
                self.position = self.skip_line_end(extent.end)?;
                return Ok(Some(start..extent.end));
            }
            from = extent.end + 1;
        }
    }

    /// `None` at the end-of-data marker.
    #[inline]
    fn find_field_end(&mut self, row_start: usize) -> Result<Option<Extent>, BadRow> {
        let (text, &Options { delimiter, quote, escape, form, .. }) = (self.text.as_bytes(), self.options);
        let (mut quotes, mut has_escapes) = (0, false);
        loop {
            let end = self.marks.next();
            let in_quotes = quotes % 2 == 1;
            let Some(&byte) = text.get(end) else {
                check_utf8(&self.bytes[end..self.physical_line_end(end)])?;
                if in_quotes {
                    let error = error!(BAD_COPY_FILE_FORMAT, "unterminated CSV quoted field");
                    return Err(BadRow { error, text: Some(row_start..end), field: None });
                }
                return Ok(Some(Extent { end, quotes, has_escapes }));
            };
            if !in_quotes && (byte == delimiter || byte == b'\n' || byte == b'\r') {
                return Ok(Some(Extent { end, quotes, has_escapes }));
            }
            let next = text.get(end + 1).copied();
            if form == Form::Text {
                if next == Some(b'.') {
                    return self.end_of_data(row_start, end).map(|()| None);
                }
                has_escapes = true;
                self.marks.skip(end + 1);
            } else if byte == quote {
                quotes += 1;
            } else if in_quotes && byte == escape && (next == Some(quote) || next == Some(escape)) {
                has_escapes = true;
                self.marks.skip(end + 1);
            } else if next.is_some() && byte == if self.line_end == LineEnd::Cr { b'\r' } else { b'\n' } {
                self.lines += 1;
            }
        }
    }

    fn physical_line_end(&self, from: usize) -> usize {
        memchr::memchr2(b'\n', b'\r', &self.bytes[from..]).map_or(self.bytes.len(), |length| from + length)
    }

    fn end_of_data(&mut self, row_start: usize, backslash: usize) -> Result<(), BadRow> {
        if backslash != row_start || !matches!(self.bytes.get(backslash + 2), None | Some(b'\r' | b'\n')) {
            return Err(error!(BAD_COPY_FILE_FORMAT, "end-of-copy marker is not alone on its line").into());
        }
        (self.ended, self.position) = (true, self.bytes.len());
        Ok(())
    }

    #[inline]
    fn skip_line_end(&mut self, at: usize) -> Result<usize> {
        match (self.line_end, &self.bytes[at..]) {
            (_, []) => Ok(at),
            (LineEnd::Lf, [b'\n', ..]) | (LineEnd::Cr, [b'\r', ..]) => Ok(at + 1),
            (LineEnd::CrLf, [b'\r', b'\n', ..]) => {
                self.marks.skip(at + 1);
                Ok(at + 2)
            }
            (_, [byte, ..]) => Err(stray_line_end(*byte, self.options.form)),
        }
    }

    fn decode(&mut self, start: usize, extent: &Extent) -> Result<Field> {
        let (raw, quote) = (&self.text.as_bytes()[start..extent.end], self.options.quote);
        if extent.quotes == 2 && !extent.has_escapes && raw[0] == quote && raw[raw.len() - 1] == quote {
            return Ok(Field::at(start + 1..extent.end - 1));
        }
        let value =
            if self.options.form == Form::Csv { unquote(raw, quote, self.options.escape) } else { unescape(raw) };
        let start = self.text.len() + self.unescaped.len();
        self.unescaped.push_str(check_utf8(&value)?);
        Ok(Field::at(start..start + value.len()))
    }

    /// Appends the fields of the next row in binary form. Returns false if there is none.
    pub fn next_tuple(&mut self, width: usize, fields: &mut Vec<Field>) -> Result<bool, BadRow> {
        let mut rest = &self.bytes[self.position..];
        if rest.is_empty() {
            return Ok(false);
        }
        self.lines += 1;
        let cut_short = || error!(BAD_COPY_FILE_FORMAT, "unexpected EOF in COPY data");
        let count = rest.try_get_i16().map_err(|_| cut_short())?;
        if count == -1 && rest.is_empty() {
            (self.ended, self.position) = (true, self.bytes.len());
            return Ok(false);
        }
        check_field_count(count, width)?;
        for index in 0..width {
            let bad = |error| BadRow { error, text: None, field: Some(index) };
            fields.push(match rest.try_get_i32().map_err(|_| bad(cut_short()))? {
                -1 => Field::NULL,
                ..-1 => return Err(bad(error!(BAD_COPY_FILE_FORMAT, "invalid field size"))),
                length => {
                    let start = self.bytes.len() - rest.len();
                    rest = rest.get(length as usize..).ok_or_else(|| bad(cut_short()))?;
                    Field::at(start..start + length as usize)
                }
            });
        }
        self.position = self.bytes.len() - rest.len();
        Ok(true)
    }
}

fn check_field_count(count: i16, width: usize) -> Result<()> {
    match count {
        -1 => bail!(BAD_COPY_FILE_FORMAT, "received copy data after EOF marker"),
        _ if usize::try_from(count) == Ok(width) => Ok(()),
        _ => bail!(BAD_COPY_FILE_FORMAT, "row field count is {count}, expected {width}"),
    }
}

#[cold]
fn stray_line_end(byte: u8, form: Form) -> Error {
    let (name, letter) = if byte == b'\n' { ("newline", 'n') } else { ("carriage return", 'r') };
    if form == Form::Csv {
        error!(BAD_COPY_FILE_FORMAT, "unquoted {name} found in data")
            .hint(format!("Use quoted CSV field to represent {name}."))
    } else {
        error!(BAD_COPY_FILE_FORMAT, "literal {name} found in data")
            .hint(format!("Use \"\\{letter}\" to represent {name}."))
    }
}

fn unquote(raw: &[u8], quote: u8, escape: u8) -> Vec<u8> {
    let (mut value, mut in_quotes) = (Vec::with_capacity(raw.len()), false);
    let mut bytes = raw.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match bytes.next_if(|&next| in_quotes && byte == escape && (next == quote || next == escape)) {
            Some(escaped) => value.push(escaped),
            None if byte == quote => in_quotes = !in_quotes,
            None => value.push(byte),
        }
    }
    value
}

fn unescape(mut raw: &[u8]) -> Vec<u8> {
    let mut value = Vec::with_capacity(raw.len());
    while let Some(backslash) = memchr::memchr(b'\\', raw) {
        value.extend_from_slice(&raw[..backslash]);
        let rest = &raw[backslash + 1..];
        let number = |digits: &[u8], radix: u32, most: usize| {
            let digits = digits.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
            digits.fold((0u8, 0), |(sum, count), digit| ((u32::from(sum) * radix + digit) as u8, count + 1))
        };
        let (byte, length) = match rest {
            [] => return value,
            [b'0'..=b'7', ..] => number(rest, 8, 3),
            [b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                let (byte, digits) = number(&rest[1..], 16, 2);
                (byte, 1 + digits)
            }
            [letter, ..] => (ESCAPES.iter().find(|(_, name)| name == letter).map_or(*letter, |&(byte, _)| byte), 1),
        };
        value.push(byte);
        raw = &rest[length..];
    }
    value.extend_from_slice(raw);
    value
}

/// The control characters that the text form writes as a backslash and a letter.
pub(super) const ESCAPES: [(u8, u8); 6] =
    [(8, b'b'), (12, b'f'), (b'\n', b'n'), (b'\r', b'r'), (b'\t', b't'), (11, b'v')];

/// The positions of line ends and three other bytes, found 64 at a time.
struct Marks<'a> {
    text: &'a [u8],
    wanted: [u8; 3],
    /// The end of the block that `bits` describes.
    block_end: usize,
    bits: u64,
}

impl<'a> Marks<'a> {
    fn new(text: &'a [u8], wanted: [u8; 3]) -> Self {
        Self { text, wanted, block_end: 0, bits: 0 }
    }

    /// The text's length once none is left.
    #[inline]
    fn peek(&mut self) -> usize {
        while self.bits == 0 {
            if self.block_end >= self.text.len() {
                return self.text.len();
            }
            self.load_block();
        }
        self.block_end - 64 + self.bits.trailing_zeros() as usize
    }

    #[inline]
    fn next(&mut self) -> usize {
        let position = self.peek();
        self.bits &= self.bits.wrapping_sub(1);
        position
    }

    /// Passes over the mark at `position`, if that is the next.
    fn skip(&mut self, position: usize) {
        if self.peek() == position {
            self.next();
        }
    }

    fn load_block(&mut self) {
        let rest = &self.text[self.block_end..];
        let block = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0xff)));
        let [a, b, c] = self.wanted;
        let mut flags = [0u8; 64];
        for (flag, byte) in flags.iter_mut().zip::<[u8; 64]>(block) {
            *flag = u8::from((byte == a) | (byte == b) | (byte == c) | (byte == b'\n') | (byte == b'\r'));
        }
        // The multiplication gathers the low bits of eight bytes into the top one.
        let gather = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        self.bits = flags.as_chunks().0.iter().rev().fold(0, |bits, flags| bits << 8 | gather(flags));
        self.block_end += 64;
    }
}
