//! Finding room for new versions.
//!
//! Rows go one by one onto pages that have room. The rest are laid out as whole new pages, with no latch held.

use std::sync::atomic::Ordering::Relaxed;

use types::{Batch, Result, Vector, bail};

use super::page::{PageBuilder, State};
use super::store::Store;
use super::stored::StoredColumn;
use super::writer::{PageWriter, logged_id};
use crate::{PAGE_SIZE, Tid, Use, WriteId};

/// After this many pages refuse one row, it gets a new page, so that one odd row does not discard every roomy page.
const MAX_REFUSALS: usize = 4;

impl Store {
    pub fn insert(&self, by: WriteId, rows: &Batch) -> Result<Vec<Tid>> {
        assert_eq!(rows.columns.len(), self.columns.len(), "an insert gives every column");
        let stored = self.columns.iter().zip(&rows.columns).map(|(column, vector)| match column.dropped {
            true => Ok(Vector::all_null(column.ty.physical(), rows.len).into()),
            false => StoredColumn::new(vector, column.ty.physical()),
        });
        let mut columns = stored.collect::<Result<Vec<_>>>()?;
        self.move_out_of_line(by, &mut columns, rows.len)?;
        let tids = self.place(by, &columns, rows.len)?;
        self.state().activity.count(rows.len, 0, 0);
        self.relation.usage.add(Use::Inserted, rows.len);
        Ok(tids)
    }

    /// Adds rows that indexes will point to.
    pub fn place(&self, by: WriteId, columns: &[StoredColumn<'_>], count: usize) -> Result<Vec<Tid>> {
        let mut tids = Vec::with_capacity(count);
        self.fill_roomy_pages(by, columns, count, &mut tids)?;
        if tids.len() < count {
            self.add_pages(by, columns, count, &mut tids)?;
        }
        Ok(tids)
    }

    fn fill_roomy_pages(
        &self,
        by: WriteId,
        columns: &[StoredColumn<'_>],
        count: usize,
        tids: &mut Vec<Tid>,
    ) -> Result<()> {
        let mut refusals = 0;
        while tids.len() < count && refusals < MAX_REFUSALS {
            let Some(page) = self.state().roomy.lock().pop_first() else { break };
            let (mut writer, before) = (PageWriter::new(self, page, by)?, tids.len());
            while tids.len() < count
                && self.is_within_fillfactor(writer.page.taken_slots(), writer.page.capacity())
                && let Some(slot) = writer.put(columns, tids.len(), State::ROW)
            {
                tids.push(writer.tid(slot));
            }
            drop(writer);
            refusals = if tids.len() == before { refusals + 1 } else { 0 };
            if tids.len() == count {
                self.state().roomy.lock().insert(page);
            }
        }
        Ok(())
    }

    pub fn is_within_fillfactor(&self, taken_slots: usize, capacity: usize) -> bool {
        taken_slots * 100 <= capacity * usize::from(self.fillfactor)
    }

    fn add_pages(&self, by: WriteId, columns: &[StoredColumn<'_>], count: usize, tids: &mut Vec<Tid>) -> Result<()> {
        let (mut builder, mut image) = (PageBuilder::new(columns), Box::new([0; PAGE_SIZE]));
        self.state().activity.awaited.store(by.0, Relaxed);
        while tids.len() < count {
            let rows = builder.fill(&mut image, tids.len()..count, self.fillfactor, by);
            if rows == 0 {
                bail!(PROGRAM_LIMIT_EXCEEDED, "row is too big: it does not fit on a page of {PAGE_SIZE} bytes");
            }
            let page = self.relation.append(logged_id(by), &image)?;
            tids.extend((0..rows as u16).map(|slot| Tid::new(page, slot)));
        }
        self.state().roomy.lock().extend(tids.last().map(|tid| tid.page));
        Ok(())
    }
}
