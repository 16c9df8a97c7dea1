//! Where COPY's bytes come from or go to: the client, or a file on the server.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use bytes::Bytes;
use parser::ast::CopyEndpoint;
use runtime::status::{Count, count};
use types::{Error, Result, bail};

use crate::Client;

const FILE_BUFFER: usize = 1 << 20;

/// `None` stands for the client.
pub(super) struct Endpoint(Option<File>);

impl Endpoint {
    /// A relative path is taken from the data directory.
    pub fn open(endpoint: &CopyEndpoint, is_from: bool, data_directory: &Path) -> Result<Self> {
        let name = match endpoint {
            CopyEndpoint::Client => return Ok(Self(None)),
            CopyEndpoint::Program(_) => return Err(Error::unsupported("COPY with PROGRAM")),
            CopyEndpoint::File(name) => name,
        };
        if !is_from && Path::new(name).is_relative() {
            bail!(INVALID_NAME, "relative path not allowed for COPY to file");
        }
        let path = data_directory.join(name);
        if path.is_dir() {
            bail!(WRONG_OBJECT_TYPE, "\"{name}\" is a directory");
        }
        let file = runtime::blocking(|| if is_from { File::open(&path) } else { File::create(&path) });
        file.map(|file| Self(Some(file))).map_err(|cause| {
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
        self.0.is_none()
    }

    pub fn read(&mut self, client: &mut dyn Client) -> Result<Option<Bytes>> {
        let Some(file) = &mut self.0 else {
            return client.copy_read().inspect(|bytes| count(Count::Bytes, bytes.as_ref().map_or(0, Bytes::len)));
        };
        let mut bytes = Vec::with_capacity(FILE_BUFFER);
        runtime::blocking(|| file.take(FILE_BUFFER as u64).read_to_end(&mut bytes))?;
        count(Count::Bytes, bytes.len());
        Ok((!bytes.is_empty()).then(|| bytes.into()))
    }

    /// `ends` has the end of each row, because a client gets one message for each.
    pub fn write(&mut self, client: &mut dyn Client, bytes: &[u8], ends: &[usize]) -> Result<()> {
        count(Count::Bytes, bytes.len());
        count(Count::Rows, ends.len());
        if let Some(file) = &mut self.0 {
            return Ok(runtime::blocking(|| file.write_all(bytes))?);
        }
        ends.iter().try_fold(0, |start, &end| client.copy_write(&bytes[start..end]).map(|()| end)).map(drop)
    }
}
