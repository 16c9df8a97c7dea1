//! Turns batches into COPY's rows.

use types::format::{Format, Writer};
use types::{Batch, Type, Vector};

use super::BINARY_SIGNATURE;
use super::fields::ESCAPES;
use super::options::{Form, Header, Options};

/// Whole rows, and where each ends.
#[derive(Default)]
pub(super) struct Encoded {
    pub bytes: Vec<u8>,
    pub ends: Vec<usize>,
}

struct OutputColumn {
    writer: Writer,
    force_quote: bool,
    /// No value of the type can need quoting or escaping.
    is_plain: bool,
}

pub(super) struct Encoder<'a> {
    options: &'a Options,
    columns: Vec<OutputColumn>,
}

impl<'a> Encoder<'a> {
    pub fn new(options: &'a Options, types: impl Iterator<Item = Type>, force_quote: Vec<bool>) -> Self {
        let in_numbers_and_dates = |byte: u8| byte.is_ascii_alphanumeric() || b" +-./:".contains(&byte);
        let marks_stand_out = ![options.delimiter, options.quote].into_iter().any(in_numbers_and_dates)
            && (options.null.is_empty() || options.form != Form::Csv);
        let plain_types = [Type::BOOL, Type::INT2, Type::INT4, Type::INT8, Type::FLOAT8, Type::NUMERIC, Type::DATE];
        let columns = types.zip(force_quote).map(|(ty, force_quote)| OutputColumn {
            writer: if options.form == Form::Binary { Writer::binary(ty) } else { Writer::text(ty) },
            force_quote,
            is_plain: marks_stand_out && !force_quote && plain_types.iter().any(|plain| plain.oid() == ty.oid()),
        });
        Self { options, columns: columns.collect() }
    }

    pub fn header(&self, names: &[&str]) -> Encoded {
        let mut bytes = Vec::new();
        if self.options.form == Form::Binary {
            bytes = [BINARY_SIGNATURE.as_slice(), &[0; 8]].concat();
        } else if self.options.header != Header::None {
            for (index, name) in names.iter().enumerate() {
                bytes.extend((index > 0).then_some(self.options.delimiter));
                let start = bytes.len();
                bytes.extend_from_slice(name.as_bytes());
                self.protect(&mut bytes, start, false);
            }
            bytes.push(b'\n');
        }
        // The binary header is no row: it shares the first row's message.
        let ends = Vec::from_iter((self.options.header != Header::None).then_some(bytes.len()));
        Encoded { bytes, ends }
    }

    pub fn add_trailer(&self, out: &mut Encoded) {
        if self.options.form == Form::Binary {
            out.bytes.extend_from_slice(&(-1i16).to_be_bytes());
            out.ends.push(out.bytes.len());
        }
    }

    pub fn add_rows(&self, batch: &Batch, format: &Format<'_>, out: &mut Encoded) {
        let columns: Vec<_> = self.columns.iter().zip(batch.columns.iter().map(|vector| &**vector)).collect();
        out.ends.reserve(batch.len);
        for row in 0..batch.len {
            match self.options.form {
                Form::Binary => add_tuple(&columns, row, format, &mut out.bytes),
                _ => self.add_line(&columns, row, format, &mut out.bytes),
            }
            out.ends.push(out.bytes.len());
        }
    }

    fn add_line(&self, columns: &[(&OutputColumn, &Vector)], row: usize, format: &Format<'_>, out: &mut Vec<u8>) {
        for (column, vector) in columns {
            if vector.is_null(row) {
                out.extend_from_slice(self.options.null.as_bytes());
            } else {
                let start = out.len();
                column.writer.write(vector, row, format, out);
                if !column.is_plain {
                    self.protect(out, start, column.force_quote);
                }
            }
            out.push(self.options.delimiter);
        }
        out.truncate(out.len() - columns.len().min(1));
        out.push(b'\n');
    }

    /// Quotes or escapes the value that starts at `start`, if it needs that.
    #[inline]
    fn protect(&self, out: &mut Vec<u8>, start: usize, force_quote: bool) {
        let (value, &Options { delimiter, quote, form, .. }) = (&out[start..], self.options);
        let has = |special: fn(u8) -> bool| {
            value.iter().fold(false, |found, &byte| found | (byte == delimiter) | (byte == quote) | special(byte))
        };
        // COPY FROM skips a byte order mark at the start of its data.
        let looks_marked = start == 0 && value.starts_with("\u{feff}".as_bytes());
        if form == Form::Text {
            if has(|byte| (8..=13).contains(&byte)) {
                self.escape(out, start);
            }
            if looks_marked {
                out.splice(..3, *b"\\357\\273\\277");
            }
        } else if force_quote
            || looks_marked
            || has(|byte| (byte == b'\n') | (byte == b'\r'))
            || value == self.options.null.as_bytes()
            || (self.columns.len() == 1 && value == b"\\.")
        {
            self.quote(out, start);
        }
    }

    fn escape(&self, out: &mut Vec<u8>, start: usize) {
        for byte in out.split_off(start) {
            match ESCAPES.iter().find(|(control, _)| *control == byte) {
                Some(&(_, letter)) => out.extend([b'\\', letter]),
                None if byte == b'\\' || byte == self.options.delimiter => out.extend([b'\\', byte]),
                None => out.push(byte),
            }
        }
    }

    fn quote(&self, out: &mut Vec<u8>, start: usize) {
        let Options { quote, escape, .. } = *self.options;
        if memchr::memchr2(quote, escape, &out[start..]).is_some() {
            for byte in out.split_off(start) {
                out.extend((byte == quote || byte == escape).then_some(escape));
                out.push(byte);
            }
        }
        out.insert(start, quote);
        out.push(quote);
    }
}

fn add_tuple(columns: &[(&OutputColumn, &Vector)], row: usize, format: &Format<'_>, out: &mut Vec<u8>) {
    out.extend_from_slice(&(columns.len() as i16).to_be_bytes());
    for (column, vector) in columns {
        out.extend_from_slice(&(-1i32).to_be_bytes());
        if !vector.is_null(row) {
            let start = out.len();
            column.writer.write(vector, row, format, out);
            let length = (out.len() - start) as i32;
            out[start - 4..start].copy_from_slice(&length.to_be_bytes());
        }
    }
}
