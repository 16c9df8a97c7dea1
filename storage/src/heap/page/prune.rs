//! Removing the versions that nobody can see.
//!
//! Only row headers change. A dead heap-only version frees its slot at once. A chain's root keeps its slot, since
//! indexes point to it: it redirects to the first version that remains, or waits as dead for the indexes to be swept.

use std::ops::{DerefMut, Range};

use smallvec::SmallVec;

use super::{DIRECTORY, Field, HeapPage, State};
use crate::heap::mask::Mask;
use crate::{Fate, Horizon, PAGE_HEADER, Page, Tid, WriteId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pruning {
    /// Only versions that were deleted or replaced, which spares asking about every inserter.
    EndedVersions,
    /// Also those whose insertion was rolled back.
    Versions,
    /// Also the entries of the table of inserters that no row uses.
    UnusedInserters,
    /// Also those that all snapshots agree on. A last resort, since it changes the `xmin` of their rows.
    SettledInserters,
}

#[derive(Default)]
pub struct Pruned {
    /// To be logged. Empty if nothing changed.
    pub changed: SmallVec<[Range<usize>; 16]>,
    /// Versions that take no slot of their own any longer, or only a redirect.
    pub reclaimed: usize,
    /// A writer of the page that not all snapshots agree on yet.
    pub unsettled: Option<WriteId>,
}

impl Pruned {
    fn touch(&mut self, bytes: Range<usize>) {
        match self.changed.last_mut() {
            Some(last) if (last.start..=last.end + 4).contains(&bytes.start) => last.end = last.end.max(bytes.end),
            _ => self.changed.push(bytes),
        }
    }
}

/// Gives a writer that ends meanwhile the same fate on all its rows. Any fate but running is final.
struct Fates<'a> {
    horizon: &'a Horizon,
    running: SmallVec<[u64; 8]>,
    last: Option<(u64, Fate)>,
    unsettled: Option<WriteId>,
}

impl Fates<'_> {
    #[inline]
    fn of(&mut self, id: WriteId) -> Fate {
        match self.last {
            Some((xid, fate)) if xid == id.xid() => fate,
            _ if self.running.contains(&id.xid()) => Fate::Running,
            _ => {
                let fate = self.horizon.fate(id);
                self.running.extend((fate == Fate::Running).then_some(id.xid()));
                self.unsettled = self.unsettled.or(matches!(fate, Fate::Running | Fate::Recent).then_some(id));
                self.last = Some((id.xid(), fate));
                fate
            }
        }
    }
}

impl<P: DerefMut<Target = Page>> HeapPage<P> {
    /// Whether enough rows have ended since the last pruning that chains would grow long.
    pub fn is_due_for_pruning(&self) -> bool {
        self.ended_count() >= self.field(Field::Unprunable) + (self.slots() / 16).max(16)
    }

    pub fn prune(&mut self, horizon: &Horizon, pruning: Pruning) -> Pruned {
        let mut pruned = Pruned::default();
        let mut fates = Fates { horizon, running: SmallVec::new(), last: None, unsettled: None };
        let (mut aborted, mut released) = (Mask::none(self.slots()), SmallVec::<[u8; 32]>::new());
        for (number, id) in self.inserters().take_while(|_| pruning != Pruning::EndedVersions) {
            let fate = fates.of(id);
            if fate == Fate::Aborted || fate == Fate::Settled && pruning == Pruning::SettledInserters {
                released.push(number);
            }
            if fate == Fate::Aborted {
                let mut rows = self.rows();
                rows.retain_lanes(self.inserter_numbers(), |its: u8| its == number);
                aborted.add(&rows);
            }
        }

        let mut dead = aborted;
        if self.ended_count() > 0 {
            for slot in self.slots_where(|state| state.has(State::ENDED)).iter() {
                match self.deleter(slot).map(|deleter| fates.of(deleter)) {
                    Some(Fate::Settled) => dead.insert(slot),
                    Some(Fate::Aborted) => self.change_state(slot, self.state(slot).without_ending(), &mut pruned),
                    _ => {}
                }
            }
        }
        if !dead.is_empty() {
            self.remove_versions(&dead, aborted, &mut pruned);
        }
        if pruning == Pruning::UnusedInserters {
            let (mut used, numbers) = ([false; 256], self.inserter_numbers());
            self.rows().iter().for_each(|slot| used[usize::from(numbers[slot])] = true);
            released =
                self.inserters().map(|(number, _)| number).filter(|&number| !used[usize::from(number)]).collect();
        }
        if !released.is_empty() {
            self.release_inserters(&released, &mut pruned);
        }

        pruned.unsettled = fates.unsettled;
        if !pruned.changed.is_empty() || self.is_due_for_pruning() {
            self.set_field(Field::Unprunable, self.ended_count());
            self.trim(&mut pruned);
        }
        pruned
    }

    /// `doomed` starts as the rolled-back versions, some of which no chain leads to.
    fn remove_versions(&mut self, dead: &Mask, mut doomed: Mask, pruned: &mut Pruned) {
        let mut roots = self.slots_where(|state| state == State::REDIRECT);
        roots.retain(|root| dead.contains(self.successor(root).slot.into()));
        dead.iter().filter(|&slot| self.state(slot).is_root()).for_each(|root| roots.insert(root));
        for root in roots.iter() {
            let survivor = self.chain(root).find(|&slot| dead.contains(slot).then(|| doomed.insert(slot)).is_none());
            if let Some(survivor) = survivor {
                pruned.reclaimed += usize::from(self.state(root).is_row());
                self.set_ending(root, WriteId::NONE, Tid::new(0, survivor as u16));
                pruned.touch(self.ending_bytes(root));
            }
            self.change_state(root, if survivor.is_some() { State::REDIRECT } else { State::DEAD }, pruned);
        }
        for slot in doomed.iter() {
            if self.state(slot).has(State::HEAP_ONLY) {
                self.change_state(slot, State::FREE, pruned);
                pruned.reclaimed += 1;
            }
        }
    }

    /// Any rows that they have become frozen.
    fn release_inserters(&mut self, released: &[u8], pruned: &mut Pruned) {
        let mut renumbered: [u8; 256] = std::array::from_fn(|number| number as u8);
        for &number in released {
            renumbered[usize::from(number)] = 0;
            self.set_inserter(number, WriteId::NONE);
        }
        let numbers = self.inserter_numbers_start()..self.inserter_numbers_start() + self.slots();
        self.0[numbers.clone()].iter_mut().for_each(|number| *number = renumbered[usize::from(*number)]);
        pruned.touch(self.inserters_start()..self.states_start());
        pruned.touch(numbers);
    }

    /// Frees dead slots that no index points to any longer.
    pub fn free_slots(&mut self, slots: impl Iterator<Item = usize>) -> Pruned {
        let mut pruned = Pruned::default();
        for slot in slots {
            if self.state(slot) == State::DEAD {
                self.change_state(slot, State::FREE, &mut pruned);
                pruned.reclaimed += 1;
            }
        }
        self.trim(&mut pruned);
        pruned
    }

    fn change_state(&mut self, slot: usize, state: State, pruned: &mut Pruned) {
        self.set_state(slot, state);
        pruned.touch(self.states_start() + slot..self.states_start() + slot + 1);
    }

    /// Gives up the free slots at the end, so that scans stop short of them.
    fn trim(&mut self, pruned: &mut Pruned) {
        while self.slots() > 0 && self.state(self.slots() - 1) == State::FREE {
            [Field::Slots, Field::Holes, Field::Free].into_iter().for_each(|field| self.adjust_field(field, -1));
        }
        pruned.touch(PAGE_HEADER..DIRECTORY);
    }
}
