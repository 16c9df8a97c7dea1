//! What a statement sends to its client, and what it reads from it.

use bytes::Bytes;
use planner::plan::ResultColumn;
use smallvec::SmallVec;
use storage::Transaction;
use types::format::{Format, Writer};
use types::{Batch, Error, Result, bail};

/// The calls that can fail may wait for the client, and notice cancellation. The others only fill a buffer.
pub trait Client {
    fn describe(&mut self, columns: &[ResultColumn], formats: &Formats);
    fn rows(&mut self, rows: &Rows<'_>) -> Result<()>;
    fn complete(&mut self, tag: Tag);
    fn empty_query(&mut self);
    fn notice(&mut self, notice: &Error);
    fn parameter_status(&mut self, name: &str, value: &str);
    fn notification(&mut self, sender: u32, channel: &str, payload: &str);

    /// Sends what is in the buffer.
    fn flush(&mut self) -> Result<()>;

    fn copy_in(&mut self, binary: bool, columns: usize) -> Result<()>;
    /// The next piece of the data, cut anywhere. None at its end.
    fn copy_read(&mut self) -> Result<Option<Bytes>>;
    fn copy_out(&mut self, binary: bool, columns: usize) -> Result<()>;
    /// One row.
    fn copy_write(&mut self, data: &[u8]) -> Result<()>;
    fn copy_done(&mut self) -> Result<()>;
}

/// Says that a command is complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    pub command: &'static str,
    pub rows: Option<u64>,
}

impl Tag {
    pub fn new(command: &'static str) -> Self {
        Self { command, rows: None }
    }

    pub fn rows(command: &'static str, rows: u64) -> Self {
        Self { command, rows: Some(rows) }
    }
}

/// Which values are in binary form: none said, one answer for all, or one for each.
#[derive(Clone, Debug, Default)]
pub struct Formats(SmallVec<[bool; 16]>);

impl Formats {
    pub fn from_codes(codes: &[i16]) -> Result<Self> {
        if let Some(code) = codes.iter().find(|code| !matches!(code, 0 | 1)) {
            bail!(INVALID_PARAMETER_VALUE, "unsupported format code: {code}");
        }
        Ok(Self(codes.iter().map(|&code| code == 1).collect()))
    }

    pub(crate) fn all(binary: bool) -> Self {
        Self(SmallVec::from_slice(&[binary]))
    }

    pub fn is_binary(&self, position: usize) -> bool {
        self.0.get(position).or(self.0.first()).is_some_and(|&binary| binary)
    }

    /// How many were given, if that does not suit `count` values.
    pub(crate) fn mismatch(&self, count: usize) -> Option<usize> {
        Some(self.0.len()).filter(|&given| given > 1 && given != count)
    }
}

/// A batch of results, ready to be encoded.
pub struct Rows<'a> {
    batch: &'a Batch,
    writers: SmallVec<[Writer; 16]>,
    /// Whether each column's text is converted. Empty for a client that takes UTF-8.
    converted: Vec<bool>,
    format: Format<'a>,
    transaction: &'a Transaction,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(
        batch: &'a Batch,
        columns: &[ResultColumn],
        formats: &Formats,
        format: Format<'a>,
        transaction: &'a Transaction,
    ) -> Result<Self> {
        let (encoding, mut converted) = (format.settings.client_encoding, Vec::new());
        for (position, column) in columns.iter().enumerate().take_while(|_| encoding.converts()) {
            converted.push(!formats.is_binary(position) || encoding.converts_binary(column.ty)?);
        }
        let writer = |(position, column): (usize, &ResultColumn)| {
            if formats.is_binary(position) { Writer::binary(column.ty) } else { Writer::text(column.ty) }
        };
        Ok(Self { batch, writers: columns.iter().enumerate().map(writer).collect(), converted, format, transaction })
    }

    pub fn count(&self) -> usize {
        self.batch.len
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.writers.len()
    }

    #[inline]
    pub fn is_null(&self, column: usize, row: usize) -> bool {
        self.batch.columns[column].is_null(row)
    }

    #[inline]
    pub fn write(&self, column: usize, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        self.writers[column].write(&self.batch.columns[column], row, &self.format, out);
        if self.converted.get(column) == Some(&true) {
            self.format.settings.client_encoding.encode_tail(out, start)
        } else {
            Ok(())
        }
    }

    /// Call before the rows leave the server: they may show a commit that is not yet on disk.
    pub fn wait_durable(&self) {
        self.transaction.wait_durable();
    }
}
