//! Deleting and updating.
//!
//! A writer claims a version by becoming its deleter, which others then wait on. A new version that stays on the page
//! is added in the same step. The others are placed together afterwards, and only then linked from their old versions,
//! so no writer ever holds two heap latches.

use std::borrow::Cow;

use smallvec::SmallVec;
use types::Result;

use super::lock::{Claim, MOVED, claim};
use super::page::State;
use super::store::Store;
use super::stored::StoredColumn;
use super::toast::Pointer;
use super::writer::PageWriter;
use crate::am::{Outcome, Update, Updated};
use crate::{RowLockMode, Tid, Transaction, Use};

/// What an update does to one row.
#[derive(Clone, Copy)]
struct Effect {
    changes_index: bool,
    changes_key: bool,
}

impl Effect {
    fn lock_mode(self) -> RowLockMode {
        if self.changes_key { RowLockMode::Update } else { RowLockMode::NoKeyUpdate }
    }

    fn flags(self) -> u8 {
        if self.changes_key { State::KEY_CHANGED } else { 0 }
    }
}

impl Store {
    pub fn delete(&self, txn: &Transaction, tids: &[Tid], is_move: bool) -> Result<Vec<Outcome>> {
        let mut pointers = Vec::new();
        let outcomes = self.claim_each(
            txn,
            tids,
            |_| RowLockMode::Update,
            |writer, _, slot| {
                writer.end(slot, State::KEY_CHANGED, None);
                if is_move {
                    writer.page.end(slot, txn.write_id(), State::KEY_CHANGED, MOVED);
                }
                if self.has_large_values() {
                    pointers.extend(writer.page.columns().iter().filter_map(|column| Pointer::of(column.cell(slot))));
                }
            },
        )?;
        self.release_values(txn, &pointers)?;
        self.state().activity.count(0, 0, count_done(&outcomes));
        self.relation.usage.add(Use::Deleted, count_done(&outcomes));
        Ok(outcomes)
    }

    pub fn update(&self, txn: &Transaction, update: Update<'_>) -> Result<Vec<Outcome<Updated>>> {
        let (by, tids) = (txn.write_id(), update.tids);
        // A version's values never change, so they can be read before it is claimed.
        let old = self.read_stored(tids)?;
        let mut new: Vec<_> = old
            .iter()
            .map(|column| StoredColumn { vector: Cow::Borrowed(&*column.vector), external: column.external.clone() })
            .collect();
        for (&index, vector) in update.columns.iter().zip(&update.values.columns) {
            new[index] = StoredColumn::new(vector, self.columns[index].ty.physical())?;
        }
        let changes =
            |columns: &[usize], row| columns.iter().any(|&index| old[index].cell(row) != new[index].cell(row));
        let effects: SmallVec<[Effect; 8]> = (0..tids.len())
            .map(|row| Effect { changes_index: changes(update.indexed, row), changes_key: changes(update.keys, row) })
            .collect();
        self.move_out_of_line(by, &mut new, tids.len())?;

        let (mut moving, mut full_page) = (Vec::new(), None);
        let mut outcomes = self.claim_each(
            txn,
            tids,
            |row| effects[row].lock_mode(),
            |writer, row, slot| {
                let (effect, from) = (effects[row], tids[row]);
                let state = if effect.changes_index { State::ROW } else { State::ROW.with(State::HEAP_ONLY) };
                let Some(added) = (full_page != Some(from.page)).then(|| writer.put(&new, row, state)).flatten() else {
                    full_page = Some(from.page);
                    moving.push(row as u32);
                    writer.end(slot, effect.flags(), None);
                    return Updated { tid: from, needs_index_entries: true };
                };
                let tid = writer.tid(added);
                writer.end(slot, effect.flags() | if effect.changes_index { 0 } else { State::CHAINED }, Some(tid));
                txn.carry_row_locks(&self.relation, from, tid);
                Updated { tid, needs_index_entries: effect.changes_index }
            },
        )?;

        if !moving.is_empty() {
            let placed = if moving.len() == tids.len() {
                self.place(by, &new, moving.len())?
            } else {
                self.place(by, &new.iter().map(|column| column.gather(&moving)).collect::<Vec<_>>(), moving.len())?
            };
            let mut moves = moving.iter().map(|&row| row as usize).zip(placed).peekable();
            while let Some(page) = moves.peek().map(|&(row, _)| tids[row].page) {
                let mut writer = PageWriter::new(self, page, by)?;
                while let Some((row, tid)) = moves.next_if(|&(row, _)| tids[row].page == page) {
                    writer.end(tids[row].slot.into(), effects[row].flags(), Some(tid));
                    txn.carry_row_locks(&self.relation, tids[row], tid);
                    outcomes[row] = Outcome::Done(Updated { tid, needs_index_entries: true });
                }
            }
        }
        self.release_values(txn, &unshared_values(&old, &new, &outcomes))?;
        self.state().activity.count(0, count_done(&outcomes), 0);
        let in_place =
            outcomes.iter().filter(|each| matches!(each, Outcome::Done(Updated { needs_index_entries: false, .. })));
        self.relation.usage.add(Use::UpdatedInPlace, in_place.count());
        self.relation.usage.add(Use::Updated, count_done(&outcomes));
        Ok(outcomes)
    }

    /// Calls `change` with the row and the slot of each version that is free to be changed, waiting where needed.
    fn claim_each<T>(
        &self,
        txn: &Transaction,
        tids: &[Tid],
        mode: impl Fn(usize) -> RowLockMode,
        mut change: impl FnMut(&mut PageWriter<'_>, usize, usize) -> T,
    ) -> Result<Vec<Outcome<T>>> {
        let (mut outcomes, mut turn) = (Vec::with_capacity(tids.len()), None);
        while let Some(&Tid { page, .. }) = tids.get(outcomes.len()) {
            let mut writer = PageWriter::new(self, page, txn.write_id())?;
            writer.prune_if_due();
            let blocker = loop {
                let row = outcomes.len();
                let Some(&tid) = tids.get(row).filter(|tid| tid.page == page) else { break None };
                outcomes.push(match claim(txn, &writer.page, tid.slot.into()) {
                    Claim::Open => match txn.row_blocker(&self.relation, tid, mode(row)) {
                        None => Outcome::Done(change(&mut writer, row, tid.slot.into())),
                        blocker => break blocker,
                    },
                    Claim::Pending(writer) => break Some(writer),
                    Claim::Closed(outcome) => outcome,
                });
                if let Outcome::Superseded(_) = outcomes[row] {
                    return Ok(outcomes);
                }
            };
            drop(writer);
            drop(turn.take());
            turn = blocker.map_or(Ok(None), |blocker| txn.wait_for_turn(blocker))?;
        }
        Ok(outcomes)
    }
}

fn count_done<T>(outcomes: &[Outcome<T>]) -> usize {
    outcomes.iter().filter(|outcome| matches!(outcome, Outcome::Done(_))).count()
}

/// The large values that only the losing version of each row had: the old one, or the new if the update failed.
fn unshared_values(old: &[StoredColumn<'_>], new: &[StoredColumn<'_>], outcomes: &[Outcome<Updated>]) -> Vec<Pointer> {
    let mut pointers = Vec::new();
    for (old, new) in old.iter().zip(new).filter(|(old, new)| !old.external.is_empty() || !new.external.is_empty()) {
        for row in (0..old.vector.len()).filter(|&row| old.cell(row) != new.cell(row)) {
            pointers.extend(Pointer::of(
                if matches!(outcomes.get(row), Some(Outcome::Done(_))) { old } else { new }.cell(row),
            ));
        }
    }
    pointers
}
