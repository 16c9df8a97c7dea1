//! The bytes of log records.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::ids::PageId;
use crate::{CounterState, FileId, Lsn, PAGE_HEADER, PAGE_SIZE, Page, PageNo, Persistence, WriteId};

/// The body's length and the chained checksum.
pub(super) const HEADER_BYTES: usize = 8;

const PAGES: u8 = 1;
const EVENT: u8 = 2;
const MARK: u8 = 3;

pub(super) const BYTES: u8 = 0;
pub(super) const IMAGE: u8 = 1;
pub(super) const HEAP: u8 = 2;
pub(super) const BTREE: u8 = 3;

/// An image leaves out aligned runs of this many zeros.
const HOLE: usize = 64;

/// How a change to one page is logged.
#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    /// These ranges of the page, as they are now.
    Bytes(&'a [Range<usize>]),
    /// The whole page, without its runs of zeros.
    Image,
    /// An operation that the heap can repeat.
    Heap(&'a [u8]),
    /// An operation that the B-tree can repeat.
    BTree(&'a [u8]),
}

/// A record that changes no page.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Event {
    Commit { xids: Vec<u64>, dropped: Vec<FileId> },
    CreateFile { file: FileId, persistence: Persistence, by: u64 },
    Counter { file: FileId, state: CounterState },
    Truncate { file: FileId, fork: u8, pages: PageNo },
}

/// Ends each write of the log.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    /// How much was durable before this write.
    pub durable: Lsn,
    /// A timestamp from just before the write.
    pub time: i64,
}

impl Mark {
    /// Finds a mark without the records before it. No user knows the salt, so no row can pass for one.
    pub(super) fn prefix(salt: u64) -> [u8; 9] {
        let mut prefix = [MARK; 9];
        prefix[1..].copy_from_slice(&salt.to_le_bytes());
        prefix
    }

    /// The position is there twice, because a mark may be found in a torn write, where no checksum can be tested.
    pub(super) fn encode(self, salt: u64) -> [u8; 33] {
        let mut body = [MARK; 33];
        let fields = [salt, self.durable.0, self.durable.0 ^ salt, self.time as u64];
        body[1..].copy_from_slice(fields.map(u64::to_le_bytes).as_flattened());
        body
    }

    /// From the byte after the record's kind.
    pub(super) fn decode(mut bytes: &[u8]) -> Option<Self> {
        let mut field = || take(&mut bytes).map(u64::from_le_bytes);
        let (salt, durable, again, time) = (field()?, field()?, field()?, field()?);
        (durable ^ salt == again).then_some(Self { durable: Lsn(durable), time: time as i64 })
    }
}

pub(crate) enum Record<'a> {
    Pages { by: WriteId, changes: SmallVec<[PageChange<'a>; 2]> },
    Event(Event),
    Mark(Mark),
}

pub(crate) struct PageChange<'a> {
    pub page: PageId,
    pub(super) kind: u8,
    pub(super) payload: &'a [u8],
}

/// A place between two records, with the checksum of the one before.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub position: Lsn,
    chain: u32,
}

impl Cursor {
    pub fn start_chain(position: Lsn) -> Self {
        Self { position, chain: fastrand::u32(..) }
    }

    /// The chain runs on across a restart, so that an archived log can be followed to where it resumes.
    pub fn moved_to(self, position: Lsn) -> Self {
        Self { position, ..self }
    }

    /// Steps over a record and returns its header. The checksum covers the position and the record before, so what
    /// is left in a recycled segment, or after a torn write, is never taken for a record.
    #[inline]
    pub(super) fn advance(&mut self, body_bytes: usize, body_checksum: u32) -> [u8; HEADER_BYTES] {
        let length = u32::try_from(body_bytes).expect("a record is far smaller than 4 GiB");
        let covered = [self.position.0, u64::from(self.chain) << 32 | u64::from(body_checksum)].map(u64::to_le_bytes);
        self.chain = xxhash_rust::xxh3::xxh3_64(covered.as_flattened()) as u32;
        self.position.0 += (HEADER_BYTES + body_bytes) as u64;
        (u64::from(self.chain) << 32 | u64::from(length)).to_le_bytes()
    }
}

pub(super) fn encode_event(body: &mut Vec<u8>, event: &Event) {
    body.push(EVENT);
    postcard::to_io(event, body).expect("plain data serialises");
}

pub(super) fn encode_pages<'a>(
    body: &mut Vec<u8>,
    by: WriteId,
    changes: impl Iterator<Item = (PageId, &'a Page, Change<'a>)>,
) {
    body.push(PAGES);
    body.extend_from_slice(&by.0.to_le_bytes());
    for (id, page, change) in changes {
        body.extend_from_slice(&id.to_bytes());
        let head = body.len();
        body.extend_from_slice(&[0; 4]);
        let kind = encode_change(body, page, change);
        let length = body.len() - head - 4;
        assert!(length < 1 << 24, "one page's change is too long");
        body[head..head + 4].copy_from_slice(&((length as u32) << 8 | u32::from(kind)).to_le_bytes());
    }
}

fn encode_change(body: &mut Vec<u8>, page: &Page, change: Change<'_>) -> u8 {
    match change {
        Change::Bytes(ranges) => {
            ranges.iter().for_each(|range| encode_range(body, page, range.clone()));
            BYTES
        }
        Change::Image => {
            let mut start = PAGE_HEADER;
            for (index, chunk) in page.as_chunks::<HOLE>().0.iter().enumerate() {
                if *chunk == [0; HOLE] {
                    encode_range(body, page, start..index * HOLE);
                    start = (index + 1) * HOLE;
                }
            }
            encode_range(body, page, start..PAGE_SIZE);
            IMAGE
        }
        Change::Heap(payload) => {
            body.extend_from_slice(payload);
            HEAP
        }
        Change::BTree(payload) => {
            body.extend_from_slice(payload);
            BTREE
        }
    }
}

fn encode_range(body: &mut Vec<u8>, page: &Page, range: Range<usize>) {
    if !range.is_empty() {
        body.extend_from_slice(&((range.len() as u32) << 16 | range.start as u32).to_le_bytes());
        body.extend_from_slice(&page[range]);
    }
}

pub(super) fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

impl<'a> Record<'a> {
    pub(super) fn decode(mut body: &'a [u8]) -> Option<Self> {
        match take(&mut body)? {
            [EVENT] => postcard::from_bytes(body).ok().map(Self::Event),
            [MARK] => Mark::decode(body).map(Self::Mark),
            [PAGES] => {
                let by = WriteId(u64::from_le_bytes(take(&mut body)?));
                let mut changes = SmallVec::new();
                while !body.is_empty() {
                    let page = PageId::from_bytes(take(&mut body)?);
                    let head = u32::from_le_bytes(take(&mut body)?);
                    changes.push(PageChange { page, kind: head as u8, payload: body.split_off(..head as usize >> 8)? });
                }
                Some(Self::Pages { by, changes })
            }
            _ => None,
        }
    }
}
