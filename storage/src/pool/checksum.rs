//! The pool's part of each page: a checksum in bytes 0..4 and a log position in bytes 8..16.

use super::Page;
use crate::Lsn;
use crate::ids::PageId;

/// It covers the page's identity, so a page in the wrong place is caught as well.
fn checksum(page: &Page, id: PageId) -> [u8; 4] {
    (crc_fast::crc32_iscsi(&page[4..]) ^ xxhash_rust::xxh3::xxh3_64(&id.to_bytes()) as u32).to_le_bytes()
}

pub(super) fn seal(page: &mut Page, id: PageId) {
    let checksum = checksum(page, id);
    page[..4].copy_from_slice(&checksum);
}

pub(crate) fn is_intact(page: &Page, id: PageId) -> bool {
    page[..4] == checksum(page, id)
}

#[inline]
pub(crate) fn lsn(page: &Page) -> Lsn {
    Lsn(u64::from_le_bytes(page.as_chunks().0[1]))
}

#[inline]
pub(super) fn set_lsn(page: &mut Page, lsn: Lsn) {
    page.as_chunks_mut().0[1] = lsn.0.to_le_bytes();
}
