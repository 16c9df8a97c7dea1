//! The client of a connection with no user behind it: the server's own, or a routine's stand-in.

use bytes::Bytes;
use types::{Error, Result};

use crate::{Client, Formats, ResultColumn, Rows, Tag};

#[derive(Default)]
pub(crate) struct Detached {
    pub(crate) notices: Vec<Error>,
}

fn no_client<T>() -> Result<T> {
    Err(Error::unsupported("talking to the client from a routine"))
}

impl Client for Detached {
    fn notice(&mut self, notice: &Error) {
        self.notices.push(notice.clone());
    }

    fn describe(&mut self, _: &[ResultColumn], _: &Formats) {}
    fn complete(&mut self, _: Tag) {}
    fn empty_query(&mut self) {}
    fn parameter_status(&mut self, _: &str, _: &str) {}
    fn notification(&mut self, _: u32, _: &str, _: &str) {}

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn rows(&mut self, _: &Rows<'_>) -> Result<()> {
        no_client()
    }

    fn copy_in(&mut self, _: bool, _: usize) -> Result<()> {
        no_client()
    }

    fn copy_read(&mut self) -> Result<Option<Bytes>> {
        no_client()
    }

    fn copy_out(&mut self, _: bool, _: usize) -> Result<()> {
        no_client()
    }

    fn copy_write(&mut self, _: &[u8]) -> Result<()> {
        no_client()
    }

    fn copy_done(&mut self) -> Result<()> {
        no_client()
    }
}
