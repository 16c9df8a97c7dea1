//! Which versions a snapshot sees: those whose inserter it sees and whose deleter it does not.
//!
//! It is asked about each writer of a page about once, not once for each row. The caller holds the page's latch.

use super::mask::Mask;
use super::page::{HeapPage, State};
use super::store::Store;
use crate::{Fate, Horizon, Page, PageNo, Snapshot, WriteId};

/// For one batch only: between two, the transaction may roll back to a savepoint, which changes what it sees.
pub struct Visibility<'a> {
    snapshot: &'a Snapshot,
    /// A loaded table has one inserter on page after page.
    last_answer: (WriteId, bool),
    horizon: Option<Horizon>,
}

impl<'a> Visibility<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, last_answer: (WriteId::FROZEN, true), horizon: None }
    }

    #[inline]
    fn sees(&mut self, id: WriteId) -> bool {
        if id != self.last_answer.0 {
            self.last_answer = (id, self.snapshot.sees(id));
        }
        self.last_answer.1
    }

    #[inline]
    pub fn rows(&mut self, store: &Store, number: PageNo, page: &HeapPage<&Page>) -> Mask {
        let state = store.state();
        if state.all_visible.contains(number) || state.settled.contains(number) || self.sees_every_slot(page) {
            return page.unended_rows();
        }
        let horizon = self.horizon.get_or_insert_with(|| store.relation.horizon());
        if page.writers().all(|id| horizon.fate(id) == Fate::Settled) {
            state.settled.insert(number);
            return page.unended_rows();
        }
        self.ask_about_rows(page)
    }

    fn ask_about_rows(&mut self, page: &HeapPage<&Page>) -> Mask {
        let mut rows = page.rows();
        match page.sole_inserter() {
            Some(inserter) if self.sees(inserter) => {}
            Some(_) => rows.clear(),
            None => {
                for (number, _) in page.inserters().filter(|&(_, id)| !self.sees(id)) {
                    rows.retain_lanes(page.inserter_numbers(), |its: u8| its != number);
                }
            }
        }
        if page.ended_count() > 0 {
            let mut deleted = page.slots_where(|state| state.has(State::ENDED));
            deleted.retain(|slot| self.is_deleted(page, slot));
            rows.remove(&deleted);
        }
        rows
    }

    /// Whether the header alone shows that every slot holds a visible row.
    #[inline]
    pub fn sees_every_slot(&mut self, page: &HeapPage<&Page>) -> bool {
        !page.has_holes() && page.ended_count() == 0 && page.sole_inserter().is_some_and(|id| self.sees(id))
    }

    #[inline]
    pub fn sees_row(&mut self, page: &HeapPage<&Page>, slot: usize) -> bool {
        page.state(slot).is_row() && !self.is_deleted(page, slot) && self.sees(page.inserter(slot))
    }

    #[inline]
    fn is_deleted(&mut self, page: &HeapPage<&Page>, slot: usize) -> bool {
        page.deleter(slot).is_some_and(|deleter| self.sees(deleter))
    }
}
