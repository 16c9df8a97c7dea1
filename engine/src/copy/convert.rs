//! Turns a chunk into column vectors. It touches no shared state, so chunks are converted on all cores.
//!
//! Fields are converted a column at a time, yet the error reported is the first in reading order.

use std::ops::Range;

use bytes::Bytes;
use types::format::{Format, read_binary_column, read_text_column};
use types::{Error, Result, Type, Vector, bail, error};

use super::chunks::Chunk;
use super::fields::{BadRow, Field, Splitter};
use super::hints;
use super::options::{Form, Header, Options};

/// Fields are split in groups of about this many, which stay in the processor's cache until they are converted.
const GROUP_FIELDS: usize = 4096;
const PART_ROWS: usize = 16384;

pub(super) struct InputColumn {
    pub name: String,
    pub ty: Type,
    pub has_default: bool,
}

pub(super) struct Converter<'a> {
    pub options: &'a Options,
    pub columns: Vec<InputColumn>,
    /// FORCE_NOT_NULL and FORCE_NULL for each column.
    pub forced: Vec<(bool, bool)>,
}

/// A row's place in its chunk.
#[derive(Clone, Default)]
pub(super) struct Line {
    pub number: u32,
    pub text: Option<Range<u32>>,
}

/// Some rows, with a vector for each input column.
pub(super) struct Part {
    pub vectors: Vec<Vector>,
    pub lines: Vec<Line>,
    /// For each column, the rows that ask for its default. They hold NULL.
    pub defaulted: Vec<Vec<u32>>,
    /// The rows that ON_ERROR leaves out, in order.
    pub rejected: Vec<(u32, Fault)>,
}

pub(super) struct Fault {
    pub error: Error,
    pub line: Line,
    pub column: Option<usize>,
    pub value: Option<String>,
}

pub(super) struct Converted {
    pub bytes: Bytes,
    pub parts: Vec<Part>,
    /// It follows all the rows in `parts`.
    pub fault: Option<Fault>,
    pub lines: u32,
    pub ended: bool,
}

/// The earliest fault so far in a group of rows, which is met on reading the column `before`.
struct Stop {
    row: usize,
    before: usize,
    fault: Fault,
}

impl Converter<'_> {
    pub fn convert(&self, chunk: Chunk, format: &Format<'_>) -> Result<Converted> {
        let mut splitter = Splitter::new(&chunk, self.options);
        let mut fault = if chunk.is_first { self.read_header(&mut splitter).err() } else { None };
        let (mut parts, mut fields) = (Vec::<Part>::new(), Vec::new());
        while fault.is_none() {
            runtime::check_interrupt()?;
            if parts.last().is_none_or(|part| part.lines.len() >= PART_ROWS) {
                parts.push(self.new_part());
            }
            let part = parts.last_mut().expect("one was added above");
            let first = part.lines.len();
            let mut stop = self.split_group(&mut splitter, &mut fields, &mut part.lines);
            if stop.is_none() && part.lines.len() == first {
                break;
            }
            for column in 0..self.columns.len() {
                self.convert_column(column, &splitter, &fields, part, first, format, &mut stop);
            }
            // A row that has been rejected is read no further, so it does not matter what else it lacks.
            if let Some(stop) = stop.take_if(|stop| {
                stop.before > 0
                    && stop.row + first + 1 == part.lines.len()
                    && part.rejected.iter().any(|(row, _)| *row as usize == first + stop.row)
            }) {
                part.vectors[stop.before..].iter_mut().for_each(Vector::push_null);
            }
            if let Some(stop) = stop {
                part.truncate(first + stop.row);
                fault = Some(stop.fault);
            }
        }
        for part in &mut parts {
            part.rejected.sort_by_key(|(row, _)| *row);
            part.rejected.dedup_by_key(|(row, _)| *row);
        }
        let Splitter { lines, ended, .. } = splitter;
        let fault = fault.map(|fault| self.with_hint(fault, &chunk.bytes));
        Ok(Converted { bytes: chunk.bytes, parts, fault, lines, ended })
    }

    fn with_hint(&self, fault: Fault, bytes: &[u8]) -> Fault {
        if self.options.form == Form::Binary {
            return fault;
        }
        let line = fault.line.text.as_ref().map_or(&[][..], |text| &bytes[text.start as usize..text.end as usize]);
        let error = hints::about_delimiter(fault.error, line, self.columns.len(), self.options);
        Fault { error: hints::about_encoding(error, bytes), ..fault }
    }

    fn new_part(&self) -> Part {
        let vectors = self.columns.iter().map(|column| Vector::new(column.ty.physical())).collect();
        Part { vectors, lines: Vec::new(), defaulted: vec![Vec::new(); self.columns.len()], rejected: Vec::new() }
    }

    fn read_header(&self, splitter: &mut Splitter<'_>) -> Result<(), Fault> {
        if self.options.header == Header::None {
            return Ok(());
        }
        let mut fields = Vec::new();
        let text = splitter.next_line(&[], &mut fields).map_err(|bad| Fault::of_row(bad, splitter))?;
        if self.options.header == Header::Match {
            let names: Vec<_> = fields.iter().map(|&field| splitter.text_of(field)).collect();
            self.match_header(&names).map_err(|error| Fault::of_row(BadRow { error, text, field: None }, splitter))?;
        }
        Ok(())
    }

    fn match_header(&self, names: &[Option<&str>]) -> Result<()> {
        let (got, expected) = (names.len(), self.columns.len());
        if got != expected {
            bail!(BAD_COPY_FILE_FORMAT, "wrong number of fields in header line: got {got}, expected {expected}");
        }
        for (number, (name, InputColumn { name: expected, .. })) in (1..).zip(names.iter().zip(&self.columns)) {
            let got = match name {
                Some(name) if name == expected => continue,
                Some(name) => format!("\"{name}\""),
                None => format!("null value (\"{}\")", self.options.null),
            };
            bail!(
                BAD_COPY_FILE_FORMAT,
                "column name mismatch in header line field {number}: got {got}, expected \"{expected}\""
            );
        }
        Ok(())
    }

    /// Fills `fields` with a full set for each row added to `lines`.
    fn split_group(&self, splitter: &mut Splitter<'_>, fields: &mut Vec<Field>, lines: &mut Vec<Line>) -> Option<Stop> {
        let width = self.columns.len();
        fields.clear();
        for row in 0..GROUP_FIELDS.div_ceil(width.clamp(1, 64)) {
            let split = match self.options.form {
                Form::Binary => splitter.next_tuple(width, fields).map(|found| found.then_some(None)),
                _ => splitter.next_line(&self.forced, fields).map(|text| text.map(Some)),
            };
            let text = match split {
                Ok(text) => text?,
                Err(bad) => return Some(Stop { row, before: 0, fault: Fault::of_row(bad, splitter) }),
            };
            lines.push(Line::new(splitter.lines, text.clone()));
            let found = fields.len() - row * width;
            if found != width {
                fields.resize((row + 1) * width, Field::NULL);
                let (before, error) = match self.columns.get(found) {
                    Some(column) => {
                        (found, error!(BAD_COPY_FILE_FORMAT, "missing data for column \"{}\"", column.name))
                    }
                    None if width == 0 && text.as_ref().is_some_and(Range::is_empty) => continue,
                    None => (0, error!(BAD_COPY_FILE_FORMAT, "extra data after last expected column")),
                };
                return Some(Stop { row, before, fault: Fault::of_row(BadRow { error, text, field: None }, splitter) });
            }
        }
        None
    }

    /// Appends one column of the group that starts at row `first` of the part.
    #[expect(clippy::too_many_arguments, reason = "one step of `convert`, on its locals")]
    fn convert_column(
        &self,
        column: usize,
        splitter: &Splitter<'_>,
        fields: &[Field],
        part: &mut Part,
        first: usize,
        format: &Format<'_>,
        stop: &mut Option<Stop>,
    ) {
        let InputColumn { name, ty, has_default } = &self.columns[column];
        let rows = stop.as_ref().map_or(part.lines.len() - first, |stop| stop.row + usize::from(column < stop.before));
        let fields = || fields.chunks_exact(self.columns.len()).take(rows).map(|row| row[column]);
        let (out, lines) = (&mut part.vectors[column], &part.lines[first..]);
        let fault = |row: usize, error, value: Option<&str>| Fault {
            error,
            line: lines[row].clone(),
            column: Some(column),
            value: value.map(str::to_owned),
        };
        if self.options.form == Form::Binary {
            let values: Vec<_> = fields().map(|field| splitter.bytes_of(field)).collect();
            if let Err(error) = read_binary_column(*ty, &values, format, out) {
                let row = out.len() - first;
                *stop = Some(Stop { row, before: column, fault: fault(row, error, None) });
            }
            return;
        }
        let mut values: Vec<_> = fields().map(|field| splitter.text_of(field)).collect();
        if self.options.default.is_some() {
            let mut defaulted = fields().enumerate().filter(|&(_, field)| field == Field::DEFAULT).map(|(row, _)| row);
            if *has_default {
                part.defaulted[column].extend(defaulted.map(|row| (first + row) as u32));
            } else if let Some(row) = defaulted.next() {
                let error = error!(BAD_COPY_FILE_FORMAT, "unexpected default marker in COPY data")
                    .detail(format!("Column \"{name}\" has no default value."));
                *stop = Some(Stop { row, before: column, fault: Fault { column: None, ..fault(row, error, None) } });
                values.truncate(row);
            }
        }
        while let Err(error) = read_text_column(*ty, &values[out.len() - first..], format, out) {
            let row = out.len() - first;
            let fault = fault(row, error, values[row]);
            if !self.options.ignore_errors {
                *stop = Some(Stop { row, before: column, fault });
                return;
            }
            part.rejected.push(((first + row) as u32, fault));
            out.push_null();
        }
    }
}

impl Line {
    fn new(number: u32, text: Option<Range<usize>>) -> Self {
        Self { number, text: text.map(|text| text.start as u32..text.end as u32) }
    }
}

impl Fault {
    fn of_row(bad: BadRow, splitter: &Splitter<'_>) -> Self {
        Self { error: bad.error, line: Line::new(splitter.lines.max(1), bad.text), column: bad.field, value: None }
    }
}

impl Part {
    fn truncate(&mut self, rows: usize) {
        self.vectors.iter_mut().for_each(|vector| vector.truncate(rows));
        self.lines.truncate(rows);
        self.defaulted.iter_mut().for_each(|defaulted| defaulted.retain(|&row| (row as usize) < rows));
        self.rejected.retain(|&(row, _)| (row as usize) < rows);
    }
}
