//! The names of files, pages, rows, log positions and writes.

use serde::{Deserialize, Serialize};

pub type PageNo = u32;

/// A table's, index's or sequence's storage. It is unique across databases and never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId(pub u64);

impl FileId {
    /// Exists from the start, to hold the catalog.
    pub const SYSTEM: Self = Self(1);
}

/// A byte position in the log. A record goes by the position of its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Lsn(pub u64);

impl Lsn {
    pub const MAX: Self = Self(u64::MAX);
}

/// The place of a row version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tid {
    pub page: PageNo,
    pub slot: u16,
}

impl Tid {
    #[inline]
    pub const fn new(page: PageNo, slot: u16) -> Self {
        Self { page, slot }
    }

    #[inline]
    pub const fn to_u64(self) -> u64 {
        (self.page as u64) << 16 | self.slot as u64
    }

    #[inline]
    pub const fn from_u64(bits: u64) -> Self {
        Self::new((bits >> 16) as u32, bits as u16)
    }
}

/// Names one command of one (sub)transaction: a 52-bit transaction id, then a 12-bit command number.
///
/// A transaction takes a further id at each savepoint and whenever it runs out of command numbers, so its write ids
/// grow with time and a rollback to a savepoint aborts whole ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WriteId(pub u64);

impl WriteId {
    /// Seen by nobody.
    pub const NONE: Self = Self(0);
    /// Seen by all.
    pub const FROZEN: Self = Self::first_of(2);
    pub(crate) const FIRST_XID: u64 = 3;
    const COMMAND_BITS: u32 = 12;

    #[inline]
    pub const fn xid(self) -> u64 {
        self.0 >> Self::COMMAND_BITS
    }

    pub(crate) const fn first_of(xid: u64) -> Self {
        Self(xid << Self::COMMAND_BITS)
    }
}

/// One page of one fork.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PageId {
    pub file: FileId,
    pub fork: u8,
    pub page: PageNo,
}

impl PageId {
    pub const BYTES: usize = 13;

    #[inline]
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [self.fork; Self::BYTES];
        bytes[..8].copy_from_slice(&self.file.0.to_le_bytes());
        bytes[9..].copy_from_slice(&self.page.to_le_bytes());
        bytes
    }

    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let [file @ .., fork, a, b, c, d] = bytes;
        Self { file: FileId(u64::from_le_bytes(file)), fork, page: u32::from_le_bytes([a, b, c, d]) }
    }
}
