//! Where COPY's bytes come from or go to: the client, or a file on the server.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use bytes::Bytes;
use parser::ast::CopyEndpoint;
use runtime::status::{Count, count};
use types::encoding::Encoding;
use types::{Error, Result, bail};

use super::options::{Form, Options};
use crate::{Client, Context};

const FILE_BUFFER: usize = 1 << 20;

pub(super) struct Endpoint {
    /// `None` stands for the client.
    file: Option<File>,
    encoding: Encoding,
    /// Bytes after the last end of a line, which may stop inside a character.
    undecoded: Vec<u8>,
    /// How many ends of lines have been converted.
    lines: usize,
    at_end: bool,
}

impl Endpoint {
    /// A relative path is taken from the data directory.
    pub fn open(endpoint: &CopyEndpoint, is_from: bool, options: &Options, cx: &mut Context) -> Result<Self> {
        let encoding = options.encoding.unwrap_or(cx.settings().format.client_encoding);
        if encoding.converts() && options.form == Form::Binary {
            return Err(Error::unsupported(format_args!("binary COPY in encoding \"{encoding}\"")));
        }
        let endpoint_at = |file| Self { file, encoding, undecoded: Vec::new(), lines: 0, at_end: false };
        let name = match endpoint {
            CopyEndpoint::Client => return Ok(endpoint_at(None)),
            CopyEndpoint::Program(_) => return Err(Error::unsupported("COPY with PROGRAM")),
            CopyEndpoint::File(name) => name,
        };
        if !is_from && Path::new(name).is_relative() {
            bail!(INVALID_NAME, "relative path not allowed for COPY to file");
        }
        let path = cx.storage().directory().join(name);
        if path.is_dir() {
            bail!(WRONG_OBJECT_TYPE, "\"{name}\" is a directory");
        }
        let file = runtime::blocking(|| if is_from { File::open(&path) } else { File::create(&path) });
        file.map(|file| endpoint_at(Some(file))).map_err(|cause| {
            let (direction, purpose, verb) =
                if is_from { ("FROM", "reading", "read") } else { ("TO", "writing", "write") };
            let reason = cause.to_string();
            let reason = reason.split_once(" (os error").map_or(&*reason, |(text, _)| text);
            let message = format!("could not open file \"{name}\" for {purpose}: {reason}");
            Error::from(io::Error::new(cause.kind(), message)).hint(format!(
                "COPY {direction} instructs the PostgreSQL server process to {verb} a file. \
                 You may want a client-side facility such as psql's \\copy."
            ))
        })
    }

    pub fn is_client(&self) -> bool {
        self.file.is_none()
    }

    /// In UTF-8.
    pub fn read(&mut self, client: &mut dyn Client) -> Result<Option<Bytes>> {
        if !self.encoding.converts() {
            return self.read_raw(client);
        }
        if self.at_end {
            return Ok(None);
        }
        let arrived = self.read_raw(client)?;
        self.at_end = arrived.is_none();
        let arrived = arrived.unwrap_or_default();
        // No encoding has a control character's byte inside another character.
        let Some(end) = arrived.iter().rposition(|&byte| byte < b' ').or(self.at_end.then_some(0)) else {
            if self.undecoded.len() + arrived.len() >= 1 << 30 {
                bail!(PROGRAM_LIMIT_EXCEEDED, "a row of COPY cannot be larger than 1 GB");
            }
            self.undecoded.extend_from_slice(&arrived);
            return Ok(Some(Bytes::new()));
        };
        self.undecoded.extend_from_slice(&arrived[..end]);
        let whole = std::mem::replace(&mut self.undecoded, arrived[end..].to_vec());
        let text = self.encoding.decode(&whole).map_err(|error| self.locate(error, &whole))?;
        self.lines += memchr::memchr_iter(b'\n', &whole).count();
        Ok(Some(text.into_owned().into()))
    }

    fn locate(&self, error: Error, bytes: &[u8]) -> Error {
        let good = bytes.split(|&byte| byte == b'\n').take_while(|line| self.encoding.decode(line).is_ok()).count();
        super::hints::about_encoding(error, bytes).context(format_args!("COPY data, line {}", self.lines + good + 1))
    }

    fn read_raw(&mut self, client: &mut dyn Client) -> Result<Option<Bytes>> {
        let Some(file) = &mut self.file else {
            return client.copy_read().inspect(|bytes| count(Count::Bytes, bytes.as_ref().map_or(0, Bytes::len)));
        };
        let mut bytes = Vec::with_capacity(FILE_BUFFER);
        runtime::blocking(|| file.take(FILE_BUFFER as u64).read_to_end(&mut bytes))?;
        count(Count::Bytes, bytes.len());
        Ok((!bytes.is_empty()).then(|| bytes.into()))
    }

    /// `ends` has the end of each row, because a client gets one message for each.
    pub fn write(&mut self, client: &mut dyn Client, bytes: &[u8], ends: &[usize]) -> Result<()> {
        if !self.encoding.converts() {
            return self.write_raw(client, bytes, ends);
        }
        let (mut converted, mut new_ends) = (Vec::new(), Vec::new());
        for (&start, &end) in [0].iter().chain(ends).zip(ends) {
            self.encoding.encode(&String::from_utf8_lossy(&bytes[start..end]), &mut converted)?;
            new_ends.push(converted.len());
        }
        self.write_raw(client, &converted, &new_ends)
    }

    fn write_raw(&mut self, client: &mut dyn Client, bytes: &[u8], ends: &[usize]) -> Result<()> {
        count(Count::Bytes, bytes.len());
        count(Count::Rows, ends.len());
        if let Some(file) = &mut self.file {
            return Ok(runtime::blocking(|| file.write_all(bytes))?);
        }
        ends.iter().try_fold(0, |start, &end| client.copy_write(&bytes[start..end]).map(|()| end)).map(drop)
    }
}
