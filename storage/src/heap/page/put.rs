//! Adding one row to a page within its present layout.

use std::ops::{Deref, DerefMut};

use super::column::MAX_DICTIONARY;
use super::{
    Column, DIRECTORY, DIRECTORY_ENTRY, Encoding, Field, HeapPage, MAX_INSERTERS, MAX_SLOTS, ROW_HEADER, State,
};
use crate::heap::lane::{Lane, width_of};
use crate::heap::stored::Cell;
use crate::{PAGE_SIZE, Page, WriteId};

/// Laying a page out afresh costs a page of log, so it must gain room for more than the row at hand.
const WORTHWHILE_GAIN: usize = PAGE_SIZE / 32;

impl<P: Deref<Target = Page>> HeapPage<P> {
    /// Whether [`Self::put_cells`] would succeed.
    pub fn has_room(&self, slot: usize, cells: &[Cell<'_>]) -> bool {
        let columns = self.columns();
        let takes = |(column, &cell): (Column<'_>, _)| self.takes(&column, slot, cell);
        slot < self.capacity() && columns.count() == cells.len() && columns.iter().zip(cells).all(takes)
    }

    fn takes(&self, column: &Column<'_>, slot: usize, cell: Cell<'_>) -> bool {
        match (column.encoding, cell) {
            (Encoding::Null, Cell::Null) => true,
            (_, Cell::Null) => !column.nulls.is_empty(),
            (_, Cell::External(_)) if column.external.is_empty() => false,
            (Encoding::Fixed(width), Cell::Integer(value)) => width_of(value) <= width,
            (Encoding::Plain, Cell::Bytes(value) | Cell::External(value)) => {
                let replaced = if slot < self.slots() { column.plain(slot).len() } else { 0 };
                column.offset(self.slots()) - replaced + value.len() <= column.area.len()
            }
            (Encoding::Dictionary, Cell::Bytes(value)) => {
                let needed = column.entry_offset(column.entries) + value.len() + 2 * (column.entries + 2);
                column.entries < MAX_DICTIONARY && needed <= column.area.len() || code_of(column, value).is_some()
            }
            _ => false,
        }
    }

    /// Whether a fresh layout would probably take the row, and gain enough to be worth it.
    pub fn is_worth_rebuilding(&self, slot: usize, cells: &[Cell<'_>]) -> bool {
        let (columns, slots) = (self.columns(), self.slots().max(slot + 1));
        if self.row_count() == 0 {
            return slots <= MAX_SLOTS;
        }
        let mut needed = DIRECTORY + 8 * self.field(Field::Inserters) + ROW_HEADER * slots;
        let mut widening = 0;
        for (index, cell) in cells.iter().enumerate() {
            let column = columns.get(index);
            let text = cell.bytes().len();
            needed += DIRECTORY_ENTRY + column.encoding.array_bytes(column.bitmaps(), slots) + self.live_text(&column);
            needed += text;
            widening += match (column.encoding, cell) {
                (Encoding::Null, Cell::Null) => 0,
                (Encoding::Fixed(width), Cell::Integer(value)) => {
                    slots * usize::from(width_of(*value).saturating_sub(width))
                }
                (Encoding::Absent | Encoding::Null, Cell::Integer(value)) => slots * usize::from(width_of(*value)),
                (Encoding::Absent | Encoding::Null, _) => slots,
                (_, Cell::Null) if column.nulls.is_empty() => slots / 8,
                _ => 0,
            };
        }
        slots <= MAX_SLOTS && needed + widening + if widening > 0 { 0 } else { WORTHWHILE_GAIN } <= PAGE_SIZE
    }

    pub fn can_take_more_inserters(&self) -> bool {
        self.field(Field::Inserters) < MAX_INSERTERS
    }

    /// The bytes of text that rows still use.
    fn live_text(&self, column: &Column<'_>) -> usize {
        match column.encoding {
            Encoding::Plain => {
                let holes = self.has_holes().then(|| self.slots_where(|state| !state.is_row()));
                let unused = holes.map_or(0, |holes| holes.iter().map(|slot| column.plain(slot).len()).sum());
                column.offset(self.slots()) - column.offset(0) - unused
            }
            Encoding::Lone => column.area.len(),
            Encoding::Dictionary if column.entries == 1 => column.entry(0).len() + 2,
            Encoding::Dictionary => {
                let mut used = [false; 256];
                self.rows().iter().for_each(|slot| used[usize::from(column.bytes[slot])] = true);
                (0..column.entries).filter(|&code| used[code]).map(|code| column.entry(code).len() + 2).sum()
            }
            _ => 0,
        }
    }
}

impl<P: DerefMut<Target = Page>> HeapPage<P> {
    /// Writes the values of a free slot, or of the next unused one. The frame must not be shared.
    pub fn put_cells(&mut self, slot: usize, cells: &[Cell<'_>]) {
        let slots = self.slots();
        for (index, &cell) in cells.iter().enumerate() {
            let column = self.columns().get(index);
            let (encoding, area, nulls, external) =
                (column.encoding, column.area.clone(), column.nulls.len(), column.external.len());
            let code = match cell {
                Cell::Bytes(value) if encoding == Encoding::Dictionary => code_of(&column, value),
                _ => Some(0),
            };
            set_flag(&mut self.0[area.start - external - nulls..][..nulls], slot, cell == Cell::Null);
            set_flag(&mut self.0[area.start - external..area.start], slot, matches!(cell, Cell::External(_)));
            match encoding {
                Encoding::Absent | Encoding::Null | Encoding::Lone => {}
                Encoding::Fixed(width) => {
                    let (value, width) = (if let Cell::Integer(value) = cell { value } else { 0 }, usize::from(width));
                    self.0[area.start + slot * width..][..width].copy_from_slice(&value.to_le_bytes()[..width]);
                }
                Encoding::Plain => put_plain(&mut self.0[area], slot, slots, cell.bytes()),
                Encoding::Dictionary => {
                    let code = code.unwrap_or_else(|| self.add_entry(index, cell.bytes()));
                    self.0[area.start + slot] = code;
                }
            }
        }
        if slot == slots {
            let state = self.states_start() + slot;
            self.0[state] = State::FREE.0;
            [Field::Slots, Field::Holes, Field::Free].into_iter().for_each(|field| self.adjust_field(field, 1));
        }
    }

    /// Turns a free slot whose values are in place into a row.
    pub fn start_row(&mut self, slot: usize, state: State, inserter: WriteId, number: u8) {
        if self.row_count() == 0 {
            self.set_sole_inserter(inserter);
        } else if self.sole_inserter() != Some(inserter) {
            self.set_sole_inserter(WriteId::NONE);
        }
        if number != 0 {
            self.set_inserter(number, inserter);
        }
        let at = self.inserter_numbers_start() + slot;
        self.0[at] = number;
        self.set_state(slot, state);
    }

    fn add_entry(&mut self, index: usize, value: &[u8]) -> u8 {
        let column = self.columns().get(index);
        let (code, start, area) = (column.entries, column.entry_offset(column.entries), column.area);
        self.0[area.start + start..][..value.len()].copy_from_slice(value);
        ((start + value.len()) as u16).write(&mut self.0[area.end - 2 * (code + 2)..], 0);
        self.0[DIRECTORY + index * DIRECTORY_ENTRY + 3] += 1;
        code as u8
    }

    /// Marks the columns from `first` on as absent, and says which bytes changed. The frame must not be shared.
    pub fn forget_columns(&mut self, first: usize) -> std::ops::Range<usize> {
        let entry = |index| DIRECTORY + index * DIRECTORY_ENTRY;
        let count = self.field(Field::Columns);
        (first..count).for_each(|index| self.0[entry(index) + 2] = Encoding::Absent.to_byte());
        entry(first)..entry(count)
    }
}

fn code_of(column: &Column<'_>, value: &[u8]) -> Option<u8> {
    (0..column.entries).find(|&code| column.bytes[column.entry(code)] == *value).map(|code| code as u8)
}

fn set_flag(bitmap: &mut [u8], slot: usize, flag: bool) {
    if let Some(byte) = bitmap.get_mut(slot / 8) {
        *byte = *byte & !(1 << (slot % 8)) | u8::from(flag) << (slot % 8);
    }
}

/// Values lie in slot order, so those after a reused slot move.
fn put_plain(area: &mut [u8], slot: usize, slots: usize, value: &[u8]) {
    let offset = |area: &[u8], slot| usize::from(u16::read(area, slot));
    let start = offset(area, slot);
    let end = start + value.len();
    if slot < slots && offset(area, slot + 1) != end {
        let later = offset(area, slot + 1)..offset(area, slots);
        area.copy_within(later.clone(), end);
        (slot + 2..=slots).for_each(|moved| ((offset(area, moved) - later.start + end) as u16).write(area, moved));
    }
    area[start..end].copy_from_slice(value);
    (end as u16).write(area, slot + 1);
}
