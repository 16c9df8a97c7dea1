//! The wire as a running statement sees it. These calls run on its fiber.

use bytes::{BufMut, Bytes};
use engine::{Client, Formats, ResultColumn, Rows, Tag};
use pgwire::messages::PgWireFrontendMessage as Request;
use pgwire::messages::copy::{CopyDone, CopyInResponse, CopyOutResponse};
use pgwire::messages::response::EmptyQueryResponse;
use runtime::status::{Wait, waiting};
use runtime::wait_interruptible;
use types::{Error, Result, Severity, bail, error};

use super::Wire;
use super::outgoing::put_string;

impl Wire {
    fn send(&mut self) -> Result<()> {
        waiting(Wait::Client, || wait_interruptible(self.flush()))?
    }
}

impl Client for Wire {
    fn describe(&mut self, columns: &[ResultColumn], formats: &Formats) {
        self.out.describe(columns, formats);
    }

    fn rows(&mut self, rows: &Rows<'_>) -> Result<()> {
        for row in 0..rows.count() {
            self.out.row(rows, row)?;
            if self.out.is_full() {
                rows.wait_durable();
                self.send()?;
            }
        }
        Ok(())
    }

    fn complete(&mut self, tag: Tag) {
        self.out.complete(tag);
    }

    fn empty_query(&mut self) {
        self.out.put(&EmptyQueryResponse::new());
    }

    fn notice(&mut self, notice: &Error) {
        self.out.report(notice);
    }

    fn flush(&mut self) -> Result<()> {
        self.send()
    }

    fn parameter_status(&mut self, name: &str, value: &str) {
        if name == "client_encoding" {
            self.out.encoding = types::encoding::Encoding::named(value).unwrap_or_default();
        }
        let encoding = self.out.encoding;
        self.out.frame(b'S', |out| [name, value].into_iter().for_each(|text| put_string(out, text, encoding)));
    }

    fn notification(&mut self, sender: u32, channel: &str, payload: &str) {
        let encoding = self.out.encoding;
        self.out.frame(b'A', |out| {
            out.put_u32(sender);
            put_string(out, channel, encoding);
            put_string(out, payload, encoding);
        });
    }

    fn copy_in(&mut self, binary: bool, columns: usize) -> Result<()> {
        self.out.put(&CopyInResponse::new(binary.into(), columns as i16, vec![binary.into(); columns]));
        self.send()
    }

    fn copy_read(&mut self) -> Result<Option<Bytes>> {
        loop {
            let Some(frame) = self.take_frame()? else {
                wait_interruptible(self.fill())??;
                continue;
            };
            match frame.kind {
                b'd' => return Ok(Some(frame.body.freeze())),
                b'c' => return Ok(None),
                // A client may send these before it learns that its statement was a COPY.
                b'H' | b'S' => {}
                b'f' => {
                    if let Request::CopyFail(failure) = frame.decode(self.out.encoding)? {
                        bail!(QUERY_CANCELED, "COPY from stdin failed: {}", failure.message);
                    }
                }
                kind => {
                    let error =
                        error!(PROTOCOL_VIOLATION, "unexpected message type {kind:#04X} during COPY from stdin");
                    return Err(error.severity(Severity::Fatal));
                }
            }
        }
    }

    fn copy_out(&mut self, binary: bool, columns: usize) -> Result<()> {
        self.out.put(&CopyOutResponse::new(binary.into(), columns as i16, vec![binary.into(); columns]));
        Ok(())
    }

    fn copy_write(&mut self, data: &[u8]) -> Result<()> {
        if data.len() > 1 << 30 {
            bail!(PROGRAM_LIMIT_EXCEEDED, "a row of COPY cannot be larger than 1 GB");
        }
        self.out.frame(b'd', |out| out.extend_from_slice(data));
        if self.out.is_full() { self.send() } else { Ok(()) }
    }

    fn copy_done(&mut self) -> Result<()> {
        self.out.put(&CopyDone::new());
        Ok(())
    }
}
