//! Rows made from index entries. The table is read only for entries whose pages are not all-visible.

use catalog::{Index, Table};
use storage::Tid;
use storage::am::{Fetch, ScanColumn, ScanKey};
use storage::index::IndexBatch;
use types::order::KeyPart;
use types::{Batch, Error, Result, Type, Vector};

use crate::rows::RowBuffer;

pub(super) struct Decoder {
    /// An entry's columns, up to the last that is read.
    parts: Vec<(KeyPart, bool)>,
    /// For each part that is read, its position in the table and its type.
    read: Vec<(usize, Type)>,
    /// Places in `read`.
    outputs: Vec<usize>,
}

/// Some of a batch of entries.
pub(super) struct Decoded {
    pub rows: Batch,
    /// The entry of each row.
    pub entries: Vec<u32>,
    pub heap_fetches: usize,
    pub rows_removed: usize,
}

impl Decoder {
    /// `tested` are the positions of the columns that scan keys use.
    pub fn new(table: &Table, index: &Index, columns: &[ScanColumn], tested: &[usize]) -> Result<Self> {
        let is_wanted = |position| tested.contains(&position) || columns.contains(&ScanColumn::Stored(position));
        let (mut parts, mut read) = (Vec::new(), Vec::<(usize, Type)>::new());
        for (part, column) in index.entry_parts(table) {
            let column = column.filter(|&column| is_wanted(column) && read.iter().all(|&(known, _)| known != column));
            read.extend(column.map(|column| (column, table.columns[column].ty)));
            parts.push((part, column.is_some()));
        }
        parts.truncate(parts.iter().rposition(|&(_, is_read)| is_read).map_or(0, |last| last + 1));
        let place =
            |column: &ScanColumn| read.iter().position(|&(position, _)| *column == ScanColumn::Stored(position));
        let outputs = columns.iter().map(place).collect::<Option<_>>();
        let outputs =
            outputs.ok_or_else(|| Error::internal("an index-only scan needs a column that the index lacks"))?;
        Ok(Self { parts, read, outputs })
    }

    pub fn needs_keys(&self) -> bool {
        !self.parts.is_empty()
    }

    /// `table` has the same keys, and gives the columns and then the position. `fetched` TIDs have gone through it.
    pub fn decode(
        &self,
        found: &IndexBatch,
        keys: &[ScanKey],
        table: &mut dyn Fetch,
        fetched: usize,
    ) -> Result<Decoded> {
        let unsure = types::positions_of(&found.all_visible, false);
        let mut tids: Vec<Tid> = unsure.iter().map(|&entry| found.tids[entry as usize]).collect();
        table.foresee(&tids)?;

        let mut decoded = self.decode_visible(found, keys);
        decoded.heap_fetches = tids.len();
        if tids.is_empty() {
            return Ok(decoded);
        }
        let mut rows = RowBuffer::default();
        rows.append(&decoded.rows);
        let mut source = |drawn: &mut Vec<Tid>, _| {
            drawn.append(&mut tids);
            Ok(())
        };
        while let Some(mut batch) = table.next(unsure.len(), &mut source)? {
            let positions = batch.columns.pop().expect("the last column is the position");
            decoded
                .entries
                .extend(positions.values::<i64>().iter().map(|&position| unsure[position as usize - fetched]));
            rows.append(&batch);
        }
        let mut order: Vec<u32> = (0..rows.len() as u32).collect();
        order.sort_by_key(|&row| decoded.entries[row as usize]);
        decoded.rows = rows.take().gather(&order);
        decoded.entries.sort();
        Ok(decoded)
    }

    fn decode_visible(&self, found: &IndexBatch, keys: &[ScanKey]) -> Decoded {
        let mut entries = types::positions_of(&found.all_visible, true);
        let visible = entries.len();
        let with_keys = if self.needs_keys() { &entries[..] } else { &[] };
        let mut rest: Vec<&[u8]> = with_keys.iter().map(|&entry| found.keys.get(entry as usize)).collect();
        let mut vectors: Vec<Vector> = Vec::new();
        for (at, &(part, is_read)) in self.parts.iter().enumerate() {
            vectors.extend(is_read.then(|| part.read(&rest)));
            if at + 1 < self.parts.len() {
                part.skip(&mut rest);
            }
        }
        let all = Batch::from_vectors(vectors, visible);
        let mut rows = all.project(&self.outputs);
        if !keys.is_empty() {
            let column = |position| {
                let place =
                    self.read.iter().position(|&(read, _)| read == position).expect("keys test decoded columns");
                (self.read[place].1, &*all.columns[place])
            };
            let mut passing: Vec<u32> = (0..visible as u32).collect();
            for key in keys {
                let passed = key.evaluate(visible, &column);
                passing.retain(|&row| passed[row as usize]);
            }
            entries = passing.iter().map(|&row| entries[row as usize]).collect();
            rows = rows.gather(&passing);
        }
        Decoded { rows_removed: visible - rows.len, rows, entries, heap_fetches: 0 }
    }
}
