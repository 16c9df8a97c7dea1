//! The write buffer. Messages that are sent for every statement or row are encoded straight into it.

use bytes::{BufMut, BytesMut};
use engine::{Formats, ResultColumn, Rows, Tag, TransactionStatus};
use pgwire::messages::Message;
use pgwire::messages::response::SslResponse;
use types::encoding::Encoding;
use types::{Error, Result, Severity, bail};

use super::IDLE_BUFFER_BYTES;

const FULL_BYTES: usize = 64 << 10;
const LARGEST_ROW_BYTES: usize = 1 << 30;

#[derive(Default)]
pub struct Outgoing {
    bytes: Vec<u8>,
    sent: usize,
    /// The one that the client was last told.
    pub encoding: Encoding,
    /// pgwire encodes only into its own kind of buffer.
    scratch: BytesMut,
}

impl Outgoing {
    pub(super) fn unsent(&self) -> &[u8] {
        &self.bytes[self.sent..]
    }

    pub(super) fn advance(&mut self, count: usize) {
        self.sent += count;
        if self.sent == self.bytes.len() {
            self.sent = 0;
            self.bytes.clear();
        }
    }

    pub(super) fn shrink(&mut self) {
        if self.bytes.is_empty() && self.bytes.capacity() > 4 * IDLE_BUFFER_BYTES {
            *self = Self { encoding: self.encoding, ..Self::default() };
        }
    }

    /// Whether to send now, without waiting for the end of the answer.
    pub fn is_full(&self) -> bool {
        self.bytes.len() >= FULL_BYTES
    }

    pub fn put(&mut self, message: &impl Message) {
        self.scratch.clear();
        message.encode(&mut self.scratch).expect("what a client can put in such a message is limited");
        self.bytes.extend_from_slice(&self.scratch);
    }

    pub fn refuse_encryption(&mut self) {
        self.bytes.push(SslResponse::BYTE_REFUSE);
    }

    pub(super) fn frame(&mut self, kind: u8, body: impl FnOnce(&mut Vec<u8>)) {
        self.bytes.push(kind);
        let start = self.begin_length();
        body(&mut self.bytes);
        self.set_length(start, self.bytes.len() - start);
    }

    fn begin_length(&mut self) -> usize {
        self.bytes.extend_from_slice(&[0; 4]);
        self.bytes.len() - 4
    }

    fn set_length(&mut self, at: usize, length: usize) {
        self.bytes[at..at + 4].copy_from_slice(&(length as u32).to_be_bytes());
    }

    pub fn function_result(&mut self, value: Option<&[u8]>) {
        self.frame(b'V', |out| {
            out.put_i32(value.map_or(-1, |value| value.len() as i32));
            out.extend_from_slice(value.unwrap_or_default());
        });
    }

    pub fn ready(&mut self, status: TransactionStatus) {
        let status = match status {
            TransactionStatus::Idle => b'I',
            TransactionStatus::InBlock => b'T',
            TransactionStatus::Failed => b'E',
        };
        self.bytes.extend_from_slice(&[b'Z', 0, 0, 0, 5, status]);
    }

    pub fn describe(&mut self, columns: &[ResultColumn], formats: &Formats) {
        let encoding = self.encoding;
        self.frame(b'T', |out| {
            out.put_u16(columns.len() as u16);
            for (position, column) in columns.iter().enumerate() {
                let (table, attribute) = column.origin.unwrap_or_default();
                put_string(out, &column.name, encoding);
                out.put_u32(table.0);
                out.put_i16(attribute);
                out.put_u32(column.ty.oid().0);
                out.put_i16(column.ty.info().length);
                out.put_i32(column.ty.typmod());
                out.put_i16(formats.is_binary(position).into());
            }
        });
    }

    /// Leaves nothing of a row that cannot be written.
    #[inline]
    pub(super) fn row(&mut self, rows: &Rows<'_>, row: usize) -> Result<()> {
        let start = self.bytes.len();
        self.try_row(rows, row).inspect_err(|_| self.bytes.truncate(start))
    }

    #[inline]
    fn try_row(&mut self, rows: &Rows<'_>, row: usize) -> Result<()> {
        let start = self.bytes.len() + 1;
        let [high, low] = (rows.width() as u16).to_be_bytes();
        self.bytes.extend_from_slice(&[b'D', 0, 0, 0, 0, high, low]);
        for column in 0..rows.width() {
            if rows.is_null(column, row) {
                self.bytes.extend_from_slice(&(-1i32).to_be_bytes());
                continue;
            }
            let at = self.begin_length();
            rows.write(column, row, &mut self.bytes)?;
            if self.bytes.len() - start > LARGEST_ROW_BYTES {
                bail!(PROGRAM_LIMIT_EXCEEDED, "a result row cannot be larger than 1 GB");
            }
            self.set_length(at, self.bytes.len() - at - 4);
        }
        self.set_length(start, self.bytes.len() - start);
        Ok(())
    }

    pub(super) fn complete(&mut self, tag: Tag) {
        self.frame(b'C', |out| {
            out.extend_from_slice(tag.command.as_bytes());
            if let Some(rows) = tag.rows {
                // The zero was once the new row's OID.
                out.extend_from_slice(if tag.command == "INSERT" { b" 0 " } else { b" " });
                out.extend_from_slice(itoa::Buffer::new().format(rows).as_bytes());
            }
            out.push(0);
        });
    }

    /// An error or a notice. Its position counts characters from zero.
    pub fn report(&mut self, report: &Error) {
        let severity = match report.severity {
            Severity::Debug => "DEBUG",
            Severity::Log => "LOG",
            Severity::Notice => "NOTICE",
            Severity::Warning => "WARNING",
            Severity::Info => "INFO",
            Severity::Error => "ERROR",
            Severity::Fatal => "FATAL",
        };
        let (state, position) = (report.state.code(), report.position.map(|position| (position + 1).to_string()));
        let always = [(b'S', severity), (b'V', severity), (b'C', state), (b'M', &report.message)];
        let (inner_query, inner_position) =
            report.inner_query.clone().map(|(sql, at)| (sql, (at + 1).to_string())).unzip();
        let optional = [
            (b'D', &report.detail),
            (b'H', &report.hint),
            (b'P', &position),
            (b'p', &inner_position),
            (b'q', &inner_query),
            (b'W', &report.context),
            (b's', &report.schema),
            (b't', &report.table),
            (b'c', &report.column),
            (b'd', &report.data_type),
            (b'n', &report.constraint),
            (b'R', &report.routine),
        ];
        let present = optional.into_iter().filter_map(|(code, text)| Some((code, text.as_deref()?)));
        let encoding = self.encoding;
        self.frame(if report.severity >= Severity::Error { b'E' } else { b'N' }, |out| {
            for (code, text) in always.into_iter().chain(present) {
                out.push(code);
                put_string(out, &text[..text.floor_char_boundary(LARGEST_ROW_BYTES / 8)], encoding);
            }
            out.push(0);
        });
    }
}

/// A zero byte inside the text would end it early and be read as the start of the next field.
/// A character that the encoding lacks becomes a question mark.
pub(super) fn put_string(out: &mut Vec<u8>, text: &str, encoding: Encoding) {
    if encoding.converts() {
        for character in text.chars().filter(|&character| character != '\0') {
            encoding.encode(character.encode_utf8(&mut [0; 4]), out).unwrap_or_else(|_| out.push(b'?'));
        }
    } else {
        text.split('\0').for_each(|part| out.extend_from_slice(part.as_bytes()));
    }
    out.push(0);
}
