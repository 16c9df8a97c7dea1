//! Reading the log back, up to the first record that is not whole.

use runtime::disk::{AlignedBuffer, BLOCK};
use types::{Result, error};

use super::record::HEADER_BYTES;
use super::{Cursor, Record, Segments};
use crate::Lsn;

const READ_BYTES: u64 = 4 << 20;
/// Anything longer is left-over bytes, not a record.
const LONGEST_RECORD: usize = 256 << 20;

pub(crate) struct Reader<'a> {
    segments: &'a Segments,
    cursor: Cursor,
    /// The log from `start`, which is on a block boundary.
    bytes: AlignedBuffer,
    start: u64,
    ended: bool,
}

impl<'a> Reader<'a> {
    pub fn new(segments: &'a Segments, cursor: Cursor) -> Self {
        Self { segments, cursor, bytes: AlignedBuffer::default(), start: block_of(cursor.position), ended: false }
    }

    /// The end of the last record returned.
    pub fn position(&self) -> Lsn {
        self.cursor.position
    }

    /// The records that one more read completes, which may be none, each with the position of its end.
    pub fn next_batch(&mut self) -> Result<Option<Vec<(Lsn, Record<'_>)>>> {
        if self.ended || !self.read_more()? {
            return Ok(None);
        }
        let mut rest = &self.bytes[(self.cursor.position.0 - self.start) as usize..];
        let mut records = Vec::new();
        while let Some((header, after)) = rest.split_first_chunk::<HEADER_BYTES>() {
            let length = u64::from_le_bytes(*header) as u32 as usize;
            self.ended = length == 0 || length > LONGEST_RECORD;
            let Some((body, after)) = after.split_at_checked(length).filter(|_| !self.ended) else { break };
            let mut cursor = self.cursor;
            if cursor.advance(length, crc_fast::crc32_iscsi(body)) != *header {
                self.ended = true;
                break;
            }
            let malformed = || error!(DATA_CORRUPTED, "malformed log record at position {}", self.cursor.position.0);
            records.push((cursor.position, Record::decode(body).ok_or_else(malformed)?));
            (self.cursor, rest) = (cursor, after);
        }
        Ok(Some(records))
    }

    fn read_more(&mut self) -> Result<bool> {
        let consumed = (block_of(self.cursor.position) - self.start) as usize;
        self.bytes.copy_within(consumed.., 0);
        self.bytes.truncate(self.bytes.len() - consumed);
        self.start += consumed as u64;
        let (from, size) = (self.start + self.bytes.len() as u64, self.segments.size());
        self.segments.read(from, self.bytes.grow(READ_BYTES.min(size - from % size) as usize))
    }
}

fn block_of(position: Lsn) -> u64 {
    position.0 / BLOCK as u64 * BLOCK as u64
}
