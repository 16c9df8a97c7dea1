//! The tree's log records. Pages that a split, a merge or a build writes anew are logged as images instead.

use smallvec::SmallVec;
use types::{Result, error};

use super::entries;
use super::node::{Node, Point, common_prefix};
use crate::{Change, Page, PageNo, WriteId};

const ADD: u8 = 1;
const REMOVE: u8 = 2;
const TID_BYTES: usize = 6;
/// Stands for a length that does not fit in one byte, and follows in two.
const LONG: u8 = u8::MAX;

#[derive(Default)]
pub struct Record(SmallVec<[u8; 96]>);

impl Record {
    /// Notes an added entry. Its key is stored as a change to `previous`, the key that was noted last.
    #[inline]
    pub fn add(&mut self, entry: Point<'_>, previous: &[u8]) {
        if self.is_empty() {
            self.0.push(ADD);
        }
        let shared = common_prefix(entry.key, previous);
        for length in [shared, entry.key.len() - shared] {
            if length < LONG.into() {
                self.0.push(length as u8);
            } else {
                self.0.extend_from_slice(&[LONG, length as u8, (length >> 8) as u8]);
            }
        }
        self.0.extend_from_slice(&entry.key[shared..]);
        self.0.extend_from_slice(&entry.tid.to_le_bytes()[..TID_BYTES]);
    }

    pub fn child_added(separator: Point<'_>, child: PageNo) -> Self {
        let mut record = Self::default();
        record.add(separator, &[]);
        record.0.extend_from_slice(&child.to_le_bytes());
        record
    }

    /// Removes the entries at these ascending ordinals from the page, and says so.
    pub fn remove(page: &mut Page, ordinals: &[usize]) -> Self {
        entries::remove(page, ordinals.iter().copied());
        Self([REMOVE].into_iter().chain(ordinals.iter().flat_map(|&ordinal| (ordinal as u16).to_le_bytes())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn change(&self) -> Change<'_> {
        Change::BTree(&self.0)
    }
}

pub fn redo(page: &mut Page, _by: WriteId, payload: &[u8]) -> Result<()> {
    apply(page, payload).ok_or_else(|| error!(DATA_CORRUPTED, "a B-tree log record does not fit its page"))
}

fn apply(page: &mut Page, payload: &[u8]) -> Option<()> {
    match payload.split_first()? {
        (&REMOVE, ordinals) => {
            entries::remove(page, ordinals.as_chunks().0.iter().map(|&bytes| u16::from_le_bytes(bytes).into()));
        }
        (&ADD, mut rest) => {
            let child_bytes = if Node::new(page).level() > 0 { size_of::<PageNo>() } else { 0 };
            let mut key = Vec::new();
            while !rest.is_empty() {
                key.truncate(take_length(&mut rest)?);
                let length = take_length(&mut rest)?;
                key.extend_from_slice(rest.split_off(..length)?);
                let tid = take_number(&mut rest, TID_BYTES)?;
                let child = take_number(&mut rest, child_bytes)? as PageNo;
                entries::add(page, Point { key: &key, tid }, child, 0)?;
            }
        }
        _ => return None,
    }
    Some(())
}

fn take_number(bytes: &mut &[u8], width: usize) -> Option<u64> {
    Some(bytes.split_off(..width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn take_length(bytes: &mut &[u8]) -> Option<usize> {
    match *bytes.split_off_first()? {
        LONG => Some(take_number(bytes, 2)? as usize),
        length => Some(length.into()),
    }
}
