//! Repeating a logged change on a page.

use types::{Result, error};

use super::record::{BTREE, BYTES, HEAP, IMAGE, PageChange, take};
use crate::{PAGE_HEADER, Page, WriteId};

impl PageChange<'_> {
    pub fn redo(&self, page: &mut Page, by: WriteId) -> Result<()> {
        let malformed = || error!(DATA_CORRUPTED, "malformed log record for {:?}", self.page);
        match self.kind {
            BYTES => copy_ranges(page, self.payload).ok_or_else(malformed),
            IMAGE => {
                page[PAGE_HEADER..].fill(0);
                copy_ranges(page, self.payload).ok_or_else(malformed)
            }
            HEAP => crate::heap::redo(page, by, self.payload),
            BTREE => crate::btree::redo(page, by, self.payload),
            _ => Err(malformed()),
        }
    }
}

fn copy_ranges(page: &mut Page, mut ranges: &[u8]) -> Option<()> {
    while !ranges.is_empty() {
        let start = usize::from(u16::from_le_bytes(take(&mut ranges)?));
        let length = usize::from(u16::from_le_bytes(take(&mut ranges)?));
        page.get_mut(start..start + length)?.copy_from_slice(ranges.split_off(..length)?);
    }
    Some(())
}
