//! Merging inputs that come sorted, reading no further in any than is needed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use types::order::SortKeys;
use types::{Batch, Result};

use crate::rows::RowBuffer;
use crate::sort::Ordering;

pub(super) struct Merge {
    ordering: Ordering,
    cursors: Vec<Cursor>,
    /// The next key of each input that has rows in hand.
    heads: BinaryHeap<Reverse<(Vec<u8>, usize)>>,
    /// The inputs to read before the next row can be chosen.
    drained: Vec<usize>,
}

#[derive(Default)]
struct Cursor {
    batch: Batch,
    keys: SortKeys,
    row: usize,
}

impl Merge {
    pub fn new(ordering: Ordering) -> Self {
        Self { ordering, cursors: Vec::new(), heads: BinaryHeap::new(), drained: Vec::new() }
    }

    pub fn reset(&mut self) {
        self.cursors.clear();
        self.heads.clear();
        self.drained.clear();
    }

    pub fn next(
        &mut self,
        inputs: usize,
        wanted: usize,
        mut read: impl FnMut(usize) -> Result<Option<Batch>>,
    ) -> Result<Option<Batch>> {
        self.drained.extend(self.cursors.len()..inputs);
        self.cursors.resize_with(inputs, Cursor::default);
        while let Some(at) = self.drained.pop() {
            runtime::check_interrupt()?;
            let cursor = &mut self.cursors[at];
            *cursor = Cursor { batch: read(at)?.unwrap_or_default(), ..Cursor::default() };
            if cursor.batch.len > 0 {
                self.ordering.write_keys(&cursor.batch, &mut cursor.keys);
                self.heads.push(Reverse((cursor.keys.get(0).to_vec(), at)));
            }
        }

        let mut merged = RowBuffer::default();
        while merged.len() < wanted.max(1)
            && self.drained.is_empty()
            && let Some(Reverse((mut head, at))) = self.heads.pop()
        {
            let (cursor, rival) = (&mut self.cursors[at], self.heads.peek());
            let loses = |row: &usize| rival.is_some_and(|Reverse((key, _))| cursor.keys.get(*row) > &key[..]);
            let end = (cursor.row + 1..cursor.batch.len).find(loses).unwrap_or(cursor.batch.len);
            merged.append_range(&cursor.batch, cursor.row..end);
            cursor.row = end;
            if end == cursor.batch.len {
                self.drained.push(at);
            } else {
                head.clear();
                head.extend_from_slice(cursor.keys.get(end));
                self.heads.push(Reverse((head, at)));
            }
        }
        Ok((merged.len() > 0).then(|| merged.take()))
    }
}
