//! Reading the log back, and telling its end from damage.
//!
//! The log ends at the first record that is not whole, which is what a crash leaves of the last write. Damage looks
//! the same, but then a later [`Mark`] says that the log was durable past that place.

use runtime::disk::{AlignedBuffer, BLOCK};
use types::{Error, Result, error};

use super::record::{HEADER_BYTES, Mark};
use super::{Cursor, MAX_UNWRITTEN, Record, Segments};
use crate::Lsn;

const READ_BYTES: u64 = 4 << 20;
/// Anything longer is left-over bytes, not a record.
const LONGEST_RECORD: usize = 256 << 20;
/// The mark that vouches for a write ends the write after it.
const MARK_REACH: u64 = 3 * MAX_UNWRITTEN;

/// Records, each with the position of its end.
pub(crate) type Records<'a> = Vec<(Lsn, Record<'a>)>;

impl Segments {
    /// Visits the records from `from` that end by `until`, and returns the place after the last.
    pub fn read_records(
        &self,
        mut from: Cursor,
        until: Lsn,
        mut visit: impl FnMut(Records<'_>) -> Result<()>,
    ) -> Result<Cursor> {
        loop {
            let mut reader = Reader::new(self, from, until);
            while let Some(batch) = reader.next_batch()? {
                visit(batch)?;
            }
            match self.next_start(reader.cursor, until)? {
                Some(start) => from = start,
                None => return Ok(reader.cursor),
            }
        }
    }

    /// Where a server that stopped at `end` went on after its restart.
    fn next_start(&self, end: Cursor, until: Lsn) -> Result<Option<Cursor>> {
        if !self.is_gathered() {
            return Ok(None);
        }
        let starts = self.numbers()?.into_iter().map(|number| Lsn(number * self.size()));
        for start in starts.filter(|&start| end.position < start && start < until) {
            let mut reader = Reader::new(self, end.moved_to(start), until);
            while let Some(batch) = reader.next_batch()? {
                if !batch.is_empty() {
                    return Ok(Some(end.moved_to(start)));
                }
            }
        }
        Ok(None)
    }

    /// Fails if the log was once durable past `end`.
    pub fn require_end_at(&self, end: Lsn) -> Result<()> {
        let (mut bytes, mut reach) = (AlignedBuffer::default(), MARK_REACH);
        let prefix = Mark::prefix(self.identity().salt);
        let finder = memchr::memmem::Finder::new(&prefix);
        for number in self.numbers()?.into_iter().filter(|&number| number >= end.0 / self.size()) {
            let (mut position, segment_end) = ((number * self.size()).max(block_of(end)), (number + 1) * self.size());
            while position < segment_end && reach > 0 {
                let length = READ_BYTES.min(segment_end - position);
                bytes.truncate(0);
                self.read(position, bytes.grow(length as usize))?;
                let marks = finder.find_iter(&bytes).filter_map(|at| Mark::decode(&bytes[at + 1..]));
                if let Some(durable) = marks.map(|mark| mark.durable).find(|&durable| durable > end) {
                    return Err(self.damaged(end).detail(format!("It was once whole up to position {}.", durable.0)));
                }
                (position, reach) = (position + length, reach.saturating_sub(length));
            }
        }
        Ok(())
    }

    pub fn damaged(&self, at: Lsn) -> Error {
        let name = self.name(at.0 / self.size());
        error!(DATA_CORRUPTED, "the log is damaged or missing at position {}, in segment {name}", at.0)
    }
}

struct Reader<'a> {
    segments: &'a Segments,
    cursor: Cursor,
    until: Lsn,
    /// The log from `start`, which is on a block boundary.
    bytes: AlignedBuffer,
    start: u64,
    ended: bool,
}

impl<'a> Reader<'a> {
    fn new(segments: &'a Segments, cursor: Cursor, until: Lsn) -> Self {
        let (bytes, start) = (AlignedBuffer::default(), block_of(cursor.position));
        Self { segments, cursor, until, bytes, start, ended: false }
    }

    /// The records that one more read completes, which may be none.
    fn next_batch(&mut self) -> Result<Option<Records<'_>>> {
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
            if cursor.advance(length, crc_fast::crc32_iscsi(body)) != *header || cursor.position > self.until {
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
