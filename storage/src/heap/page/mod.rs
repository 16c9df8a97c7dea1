//! The heap page: a header, a directory, one area for each column, and the row headers.
//!
//! `docs/storage-format.md` gives the bytes. A page describes itself, so nothing here needs a table's types. Every array
//! has room for `capacity` slots, and a page of zeros is an empty page with room for none.
//!
//! The directory and the column areas change only in a frame that nobody else has pinned, so a reader may go on using
//! [`Columns`] after it lets go of the latch. The header and the row headers change in place, and need the latch.

mod build;
mod column;
mod prune;
mod put;
mod record;

use std::ops::{Deref, DerefMut, Range};

pub use build::PageBuilder;
pub use column::{Column, Columns, Encoding, Unlatched};
pub use prune::{Pruned, Pruning};
pub use record::{Record, redo};

use super::lane::Lane;
use super::mask::Mask;
use crate::{PAGE_HEADER, PAGE_SIZE, Page, Tid, WriteId};

pub const MAX_SLOTS: usize = 1024;

const SOLE_INSERTER: usize = PAGE_HEADER + 16;
const DIRECTORY: usize = SOLE_INSERTER + 8;
const DIRECTORY_ENTRY: usize = 4;
/// A deleter and a successor.
const ENDING: usize = 14;
/// A state, an inserter's number and an ending.
const ROW_HEADER: usize = 2 + ENDING;
const MIN_INSERTERS: usize = 32;
const MAX_INSERTERS: usize = 255;

/// The 16-bit fields of the header, in order.
#[derive(Clone, Copy)]
enum Field {
    /// Slots past this many have never been used, or were freed.
    Slots,
    Capacity,
    Columns,
    /// The size of the table of inserters.
    Inserters,
    /// Slots that hold no row.
    Holes,
    /// Holes that may be used again.
    Free,
    /// Rows that have a deleter.
    Ended,
    /// Ended rows that the last pruning had to leave.
    Unprunable,
}

/// What a slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State(u8);

impl State {
    pub const FREE: Self = Self(0);
    /// No row, but indexes may still point here.
    pub const DEAD: Self = Self(1);
    /// No row, but indexes point here for the version that the successor names.
    pub const REDIRECT: Self = Self(2);
    pub const ROW: Self = Self(0x80);

    /// No index points to this version: it is reached from an older one on its page.
    pub const HEAP_ONLY: u8 = 0x04;
    /// It has a deleter.
    pub const ENDED: u8 = 0x08;
    /// It has a successor.
    pub const REPLACED: u8 = 0x10;
    /// The successor is heap-only.
    pub const CHAINED: u8 = 0x20;
    /// The deleter removed the row or changed a unique key.
    pub const KEY_CHANGED: u8 = 0x40;

    #[inline(always)]
    pub fn is_row(self) -> bool {
        self.has(Self::ROW.0)
    }

    #[inline(always)]
    pub fn has(self, flag: u8) -> bool {
        self.0 & flag != 0
    }

    #[must_use]
    pub fn with(self, flags: u8) -> Self {
        Self(self.0 | flags)
    }

    #[must_use]
    fn without_ending(self) -> Self {
        Self(self.0 & (Self::ROW.0 | Self::HEAP_ONLY))
    }

    /// Whether an update chain starts here.
    #[inline(always)]
    pub fn is_root(self) -> bool {
        (self == Self::REDIRECT) | (self.is_row() & !self.has(Self::HEAP_ONLY))
    }
}

/// A latched page, or one being built.
#[derive(Clone, Copy)]
pub struct HeapPage<P>(pub P);

impl<P: Deref<Target = Page>> HeapPage<P> {
    #[inline(always)]
    fn field(&self, field: Field) -> usize {
        u16::read(&self.0[PAGE_HEADER..], field as usize).into()
    }

    #[inline(always)]
    pub fn slots(&self) -> usize {
        self.field(Field::Slots)
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.field(Field::Capacity)
    }

    #[inline(always)]
    pub fn has_holes(&self) -> bool {
        self.field(Field::Holes) != 0
    }

    /// Versions, whoever can see them.
    pub fn row_count(&self) -> usize {
        self.slots() - self.field(Field::Holes)
    }

    #[inline(always)]
    pub fn ended_count(&self) -> usize {
        self.field(Field::Ended)
    }

    /// Slots that a new row cannot take.
    pub fn taken_slots(&self) -> usize {
        self.slots() - self.field(Field::Free)
    }

    /// The inserter of every row, if they are known to have just one.
    #[inline(always)]
    pub fn sole_inserter(&self) -> Option<WriteId> {
        Some(WriteId(u64::read(&self.0[SOLE_INSERTER..], 0))).filter(|&id| id != WriteId::NONE)
    }

    #[inline(always)]
    fn states_start(&self) -> usize {
        PAGE_SIZE - ROW_HEADER * self.capacity()
    }

    #[inline(always)]
    fn inserter_numbers_start(&self) -> usize {
        self.states_start() + self.capacity()
    }

    #[inline(always)]
    fn ending_bytes(&self, slot: usize) -> Range<usize> {
        let start = PAGE_SIZE - ENDING * (self.capacity() - slot);
        start..start + ENDING
    }

    /// The table of inserters follows the last column.
    #[inline(always)]
    fn inserters_start(&self) -> usize {
        self.states_start() - 8 * self.field(Field::Inserters)
    }

    #[inline(always)]
    pub fn state(&self, slot: usize) -> State {
        if slot < self.slots() { State(self.0[self.states_start() + slot]) } else { State::FREE }
    }

    #[inline(always)]
    pub fn slots_where(&self, test: impl Fn(State) -> bool) -> Mask {
        let mut mask = Mask::all(self.slots());
        mask.retain_lanes(&self.0[self.states_start()..], |state| test(State(state)));
        mask
    }

    /// The slots that hold a version.
    #[inline]
    pub fn rows(&self) -> Mask {
        if self.has_holes() { self.slots_where(State::is_row) } else { Mask::all(self.slots()) }
    }

    /// The versions that have no deleter.
    #[inline]
    pub fn unended_rows(&self) -> Mask {
        if self.ended_count() == 0 {
            self.rows()
        } else {
            self.slots_where(|state| state.is_row() & !state.has(State::ENDED))
        }
    }

    /// The bytes that [`Self::unended_rows`] reads, beyond the header.
    pub fn states_extent(&self) -> Range<usize> {
        let is_read = self.has_holes() || self.ended_count() > 0;
        self.states_start()..self.states_start() + if is_read { self.slots() } else { 0 }
    }

    /// Every inserter and deleter, some more than once.
    pub fn writers(&self) -> impl Iterator<Item = WriteId> {
        let deleters = (0..self.slots()).take_while(|_| self.ended_count() > 0).filter_map(|slot| self.deleter(slot));
        self.inserters().map(|(_, id)| id).chain(deleters)
    }

    /// The entries in use, with their numbers. Number 0 is not stored: it means frozen.
    #[inline]
    pub fn inserters(&self) -> impl Iterator<Item = (u8, WriteId)> {
        let table = u64::each(&self.0[self.inserters_start()..self.states_start()]).map(WriteId);
        table.enumerate().filter(|&(_, id)| id != WriteId::NONE).map(|(index, id)| (index as u8 + 1, id))
    }

    /// One for each slot, and more bytes after them.
    #[inline]
    pub fn inserter_numbers(&self) -> &[u8] {
        &self.0[self.inserter_numbers_start()..]
    }

    #[inline]
    pub fn inserter(&self, slot: usize) -> WriteId {
        self.sole_inserter().unwrap_or_else(|| match self.inserter_numbers()[slot] {
            0 => WriteId::FROZEN,
            number => WriteId(u64::read(&self.0[self.inserters_start()..], usize::from(number) - 1)),
        })
    }

    /// The number that `id` has in the table of inserters, or could be given.
    pub fn inserter_number(&self, id: WriteId) -> Option<u8> {
        let table = &self.0[self.inserters_start()..self.states_start()];
        let entries = || table.as_chunks().0.iter().map(|entry| WriteId(u64::from_le_bytes(*entry)));
        // It is seldom there, and a search with no early exit is a vector loop.
        let wanted = match entries().fold(false, |found, entry| found | (entry == id)) {
            true => id,
            false if id == WriteId::FROZEN => return Some(0),
            false => WriteId::NONE,
        };
        entries().position(|entry| entry == wanted).map(|index| index as u8 + 1)
    }

    #[inline]
    pub fn deleter(&self, slot: usize) -> Option<WriteId> {
        self.state(slot).has(State::ENDED).then(|| WriteId(u64::read(&self.0[self.ending_bytes(slot)], 0)))
    }

    /// Of a redirect or a replaced row.
    #[inline]
    pub fn successor(&self, slot: usize) -> Tid {
        Tid::from_u64(u64::read(&self.0[self.ending_bytes(slot).end - 8..], 0) >> 16)
    }

    /// The slots of the versions that an index entry for `root` stands for, oldest first.
    #[inline]
    pub fn chain(&self, root: usize) -> impl Iterator<Item = usize> {
        let next = |slot| usize::from(self.successor(slot).slot);
        let first = match self.state(root) {
            State::REDIRECT => Some(next(root)),
            state => state.is_root().then_some(root),
        };
        std::iter::successors(first, move |&slot| self.state(slot).has(State::CHAINED).then(|| next(slot)))
    }

    /// The lowest slot that a new row may take. It may lie past the capacity.
    pub fn next_slot(&self) -> usize {
        let states = &self.0[self.states_start()..][..self.slots()];
        let reused = (self.field(Field::Free) > 0).then(|| memchr::memchr(State::FREE.0, states));
        reused.flatten().unwrap_or(self.slots())
    }

    #[inline]
    pub fn columns(&self) -> Columns<'_> {
        Columns::new(&self.0[DIRECTORY..self.inserters_start()], self.field(Field::Columns), self.capacity())
    }
}

impl<P: DerefMut<Target = Page>> HeapPage<P> {
    fn set_field(&mut self, field: Field, value: usize) {
        (value as u16).write(&mut self.0[PAGE_HEADER..], field as usize);
    }

    fn adjust_field(&mut self, field: Field, change: isize) {
        self.set_field(field, self.field(field).wrapping_add_signed(change));
    }

    fn set_sole_inserter(&mut self, id: WriteId) {
        id.0.write(&mut self.0[SOLE_INSERTER..], 0);
    }

    fn set_inserter(&mut self, number: u8, id: WriteId) {
        let start = self.inserters_start();
        id.0.write(&mut self.0[start..], usize::from(number) - 1);
    }

    /// Keeps the header's counts right. The slot is one of those in use.
    fn set_state(&mut self, slot: usize, state: State) {
        for (state, change) in [(self.state(slot), -1), (state, 1)] {
            self.adjust_field(Field::Holes, change * isize::from(!state.is_row()));
            self.adjust_field(Field::Free, change * isize::from(state == State::FREE));
            self.adjust_field(Field::Ended, change * isize::from(state.has(State::ENDED)));
        }
        let at = self.states_start() + slot;
        self.0[at] = state.0;
    }

    fn set_ending(&mut self, slot: usize, deleter: WriteId, successor: Tid) {
        let bytes = self.ending_bytes(slot);
        let ending = u128::from(deleter.0) | u128::from(successor.to_u64()) << 64;
        self.0[bytes].copy_from_slice(&ending.to_le_bytes()[..ENDING]);
    }

    /// Gives a row its deleter, in place of any that it had. `flags` are those of [`State`].
    pub fn end(&mut self, slot: usize, deleter: WriteId, flags: u8, successor: Tid) {
        self.set_state(slot, self.state(slot).without_ending().with(State::ENDED | flags));
        self.set_ending(slot, deleter, successor);
    }
}
