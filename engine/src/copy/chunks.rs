//! Cuts incoming bytes into chunks of whole rows, which can then be parsed independently.
//!
//! This is the one serial pass over the data, so it looks only at what decides where a row ends.

use bytes::{Buf, Bytes, BytesMut};
use memchr::{memchr, memchr2, memchr3};
use types::{Result, bail};

use super::BINARY_SIGNATURE;
use super::options::{Form, Options};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Bytes are taken in pieces no larger than this, however they arrive.
const PIECE: usize = 64 << 10;
const LONGEST_ROW: usize = (1 << 30) - 1;

/// The first row decides, and all others must end alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineEnd {
    Lf,
    CrLf,
    Cr,
}

pub(super) struct Chunk {
    pub bytes: Bytes,
    pub line_end: LineEnd,
    pub is_first: bool,
}

pub(super) struct Chunker<'a> {
    options: &'a Options,
    width: usize,
    chunk_bytes: usize,
    arrived: Bytes,
    pending: BytesMut,
    /// How much of `pending` has been looked at.
    scanned: usize,
    in_quotes: bool,
    past_preamble: bool,
    line_end: Option<LineEnd>,
    is_first: bool,
    at_end: bool,
}

impl<'a> Chunker<'a> {
    pub fn new(options: &'a Options, width: usize, chunk_bytes: usize) -> Self {
        Self {
            options,
            width,
            chunk_bytes,
            arrived: Bytes::new(),
            pending: BytesMut::new(),
            scanned: 0,
            in_quotes: false,
            past_preamble: false,
            line_end: None,
            is_first: true,
            at_end: false,
        }
    }

    /// Empty input is one empty chunk.
    pub fn next(&mut self, read: &mut dyn FnMut() -> Result<Option<Bytes>>) -> Result<Option<Chunk>> {
        while !self.at_end {
            if self.arrived.is_empty() {
                let arrived = read()?;
                self.at_end = arrived.is_none();
                self.arrived = arrived.unwrap_or_default();
            }
            runtime::check_interrupt()?;
            let piece = self.arrived.len().min(PIECE);
            self.pending.extend_from_slice(&self.arrived[..piece]);
            self.arrived.advance(piece);
            if self.pending.len() > LONGEST_ROW {
                bail!(PROGRAM_LIMIT_EXCEEDED, "a row of COPY data is longer than {LONGEST_ROW} bytes");
            }
            self.past_preamble = self.past_preamble || self.skip_preamble()?;
            let end = if self.past_preamble { self.find_cut() } else { None };
            if let Some(end) = end.filter(|_| !self.at_end) {
                let chunk = self.cut(end);
                self.pending.reserve(self.chunk_bytes + PIECE);
                return Ok(Some(chunk));
            }
        }
        Ok((self.is_first || !self.pending.is_empty()).then(|| self.cut(self.pending.len())))
    }

    fn cut(&mut self, end: usize) -> Chunk {
        let bytes = self.pending.split_to(end).freeze();
        self.scanned = 0;
        let line_end = self.line_end.unwrap_or_else(|| line_end_of(&bytes));
        Chunk { bytes, line_end, is_first: std::mem::take(&mut self.is_first) }
    }

    /// Returns false if it takes more bytes to tell.
    fn skip_preamble(&mut self) -> Result<bool> {
        if self.options.form == Form::Binary {
            return self.skip_binary_header();
        }
        if self.pending.starts_with(BYTE_ORDER_MARK) {
            self.pending.advance(BYTE_ORDER_MARK.len());
            return Ok(true);
        }
        Ok(!BYTE_ORDER_MARK.starts_with(&self.pending))
    }

    fn skip_binary_header(&mut self) -> Result<bool> {
        let incomplete = |problem: &str| if self.at_end { bail!(BAD_COPY_FILE_FORMAT, "{problem}") } else { Ok(false) };
        let Some((signature, mut rest)) = self.pending.split_first_chunk() else {
            return incomplete("COPY file signature not recognized");
        };
        if signature != BINARY_SIGNATURE {
            bail!(BAD_COPY_FILE_FORMAT, "COPY file signature not recognized");
        }
        match rest.try_get_u32().map(|flags| flags >> 16) {
            Err(_) => return incomplete("invalid COPY file header (missing flags)"),
            Ok(0) => {}
            Ok(1) => bail!(BAD_COPY_FILE_FORMAT, "invalid COPY file header (WITH OIDS)"),
            Ok(_) => bail!(BAD_COPY_FILE_FORMAT, "unrecognized critical flags in COPY file header"),
        }
        let Ok(extension) = rest.try_get_u32() else { return incomplete("invalid COPY file header (missing length)") };
        let Some(rows) = rest.get(extension as usize..) else {
            return incomplete("invalid COPY file header (wrong length)");
        };
        self.pending.advance(self.pending.len() - rows.len());
        Ok(true)
    }

    fn find_cut(&mut self) -> Option<usize> {
        if self.options.form == Form::Binary {
            while self.scanned < self.chunk_bytes {
                self.scanned = self.binary_row_end()?;
            }
            return Some(self.scanned);
        }
        if self.line_end.is_none() {
            let end = self.line_end_from(0)?;
            self.line_end = Some(line_end_of(&self.pending[..end]));
        }
        self.line_end_from(self.chunk_bytes)
    }

    /// After a trailer or a fault no row follows, so the chunk ends with the first byte that shows either.
    fn binary_row_end(&self) -> Option<usize> {
        let mut rest = &self.pending[self.scanned..];
        let no_more_rows = Some(self.pending.len());
        if usize::try_from(rest.try_get_i16().ok()?) != Ok(self.width) {
            return no_more_rows.filter(|_| !rest.is_empty());
        }
        for _ in 0..self.width {
            match rest.try_get_i32().ok()? {
                -1 => {}
                ..-1 => return no_more_rows,
                length => rest = rest.get(length as usize..)?,
            }
        }
        Some(self.pending.len() - rest.len())
    }

    /// The end of the first row whose line end is at or after `least`.
    fn line_end_from(&mut self, least: usize) -> Option<usize> {
        let (Options { quote, escape, form, .. }, data) = (self.options, &self.pending[..]);
        while self.scanned < data.len() {
            let (from, seeking) = (self.scanned, self.scanned < least && !self.in_quotes);
            let stretch = &data[from..if seeking { least.min(data.len()) } else { data.len() }];
            let found = match (self.in_quotes, seeking) {
                (true, _) => memchr2(*quote, *escape, stretch),
                (_, true) => memchr(*quote, stretch),
                _ => memchr3(*quote, b'\n', b'\r', stretch),
            };
            self.scanned += found.unwrap_or(stretch.len());
            if found.is_none() {
                continue;
            }
            let (byte, next) = (data[self.scanned], data.get(self.scanned + 1));
            if byte == *quote && *form == Form::Csv {
                self.in_quotes = !self.in_quotes;
                self.scanned += 1;
            } else if self.in_quotes {
                self.scanned += 1 + usize::from([quote, escape].contains(&next?));
            } else if byte == *quote {
                self.scanned += next.map(|_| 2)?;
            } else {
                self.scanned += 1 + usize::from(byte == b'\r' && *next? == b'\n');
                return Some(self.scanned);
            }
        }
        None
    }
}

fn line_end_of(row: &[u8]) -> LineEnd {
    match row {
        [.., b'\r', b'\n'] => LineEnd::CrLf,
        [.., b'\r'] => LineEnd::Cr,
        _ => LineEnd::Lf,
    }
}
