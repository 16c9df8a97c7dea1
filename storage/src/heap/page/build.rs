//! Laying out a whole page from vectors.
//!
//! The builder looks over somewhat more rows than it expects to fit and picks each column's encoding, finds how many of
//! them do fit, and shares the room that is left among the columns so that they would all fill up together.

use std::ops::Range;

use types::{Data, Strings};

use super::column::{HAS_EXTERNAL, HAS_NULLS, MAX_DICTIONARY};
use super::{
    DIRECTORY, DIRECTORY_ENTRY, Encoding, Field, HeapPage, MAX_INSERTERS, MAX_SLOTS, MIN_INSERTERS, ROW_HEADER, State,
};
use crate::heap::lane::{Lane, width_of, with_lane};
use crate::heap::stored::StoredColumn;
use crate::{PAGE_SIZE, Page, WriteId};

/// The least and the most that is left free even at a fillfactor of 100. The more narrowly the columns are encoded, the
/// more an update may need to widen one without leaving the page.
const RESERVE: [usize; 2] = [PAGE_SIZE / 32, PAGE_SIZE / 16];

/// Small enough to fit whenever a page is worth rebuilding.
const INSERTERS_GROWTH: usize = 48;

pub struct PageBuilder<'a> {
    columns: &'a [StoredColumn<'a>],
    profiles: Vec<Profile>,
    inserters: usize,
    expected_rows: usize,
}

/// How one column would be stored. It holds for any leading part of the rows looked over.
#[derive(Default)]
struct Profile {
    encoding: Encoding,
    flags: u8,
    /// Of a value in its vector, or of an offset.
    plain_width: usize,
    /// After each row, the bytes of text so far.
    text_ends: Vec<u32>,
    codes: Vec<u8>,
    /// For each entry, the first row that has it, and the dictionary's size with it.
    entries: Vec<(u32, u32)>,
}

impl<'a> PageBuilder<'a> {
    pub fn new(columns: &'a [StoredColumn<'a>]) -> Self {
        let profiles = columns.iter().map(|_| Profile::default()).collect();
        Self { columns, profiles, inserters: MIN_INSERTERS, expected_rows: 256 }
    }

    /// Fills `page` with as many of the first `rows` as belong on it, and returns their number: 0 if one is too big.
    pub fn fill(&mut self, page: &mut Page, rows: Range<usize>, fillfactor: u8, inserter: WriteId) -> usize {
        let most = rows.len().min(MAX_SLOTS);
        let mut looked = (self.expected_rows + self.expected_rows / 16 + 1).min(most);
        let mut count = loop {
            self.look_over(rows.start..rows.start + looked);
            let count = last_that(0..=looked, |count| count == 0 || self.fits(count, fillfactor));
            if count < looked || looked == most {
                break count;
            }
            looked = most.min(2 * looked);
        };
        if count == 0 {
            self.look_over(rows.start..rows.start + 1);
            if !self.squeeze(1) {
                return 0;
            }
            count = 1;
        }
        self.expected_rows = count;
        if self.columns.first().is_some_and(|column| column.vector.len() == 1) {
            // A page that a lone row starts will probably have a different inserter for each of its rows.
            let row_bytes =
                self.bytes(1, 2) - self.bytes(1, 1) + self.profiles.iter().map(|it| it.text_bytes(1)).sum::<usize>();
            self.inserters = ((PAGE_SIZE - self.bytes(1, 1)) / (row_bytes + 8)).clamp(MIN_INSERTERS, MAX_INSERTERS);
        }

        let mut page = self.write(page, rows.start..rows.start + count);
        let (states, numbers) = (page.states_start(), page.inserter_numbers_start());
        page.0[states..][..count].fill(State::ROW.0);
        page.set_sole_inserter(inserter);
        if inserter != WriteId::FROZEN {
            page.0[numbers..][..count].fill(1);
            page.set_inserter(1, inserter);
        }
        count
    }

    /// Lays `old` out afresh, with the builder's rows for its slots and perhaps one more, which is left free.
    /// False if they do not fit, with room for another inserter.
    pub fn rebuild(&mut self, page: &mut Page, old: &HeapPage<&Page>, slots: usize) -> bool {
        let (highest_inserter, entries) =
            (old.inserters().last().map_or(0, |(number, _)| usize::from(number)), old.field(Field::Inserters));
        let growth = if old.inserters().count() == entries { INSERTERS_GROWTH } else { 0 };
        self.inserters = if old.row_count() == 0 { highest_inserter + 1 } else { entries + growth }
            .clamp(MIN_INSERTERS, MAX_INSERTERS);
        self.look_over(0..slots);
        if slots > MAX_SLOTS || !self.squeeze(slots) {
            return false;
        }
        let mut page = self.write(page, 0..slots);
        let (kept, added) = (old.slots(), slots - old.slots());
        for (to, from, len) in [
            (page.states_start(), old.states_start(), kept),
            (page.inserter_numbers_start(), old.inserter_numbers_start(), kept),
            (page.ending_bytes(0).start, old.ending_bytes(0).start, kept * super::ENDING),
            (page.inserters_start(), old.inserters_start(), highest_inserter * 8),
        ] {
            page.0[to..][..len].copy_from_slice(&old.0[from..][..len]);
        }
        for (field, added) in [(Field::Holes, added), (Field::Free, added), (Field::Ended, 0), (Field::Unprunable, 0)] {
            page.set_field(field, old.field(field) + added);
        }
        page.set_sole_inserter(old.sole_inserter().unwrap_or(WriteId::NONE));
        true
    }

    fn look_over(&mut self, rows: Range<usize>) {
        self.profiles.iter_mut().zip(self.columns).for_each(|(profile, column)| profile.measure(column, rows.clone()));
    }

    /// Whether the rows fit with no room to spare.
    fn squeeze(&mut self, rows: usize) -> bool {
        if rows == 1 && self.bytes(1, 1) > PAGE_SIZE {
            for profile in self.profiles.iter_mut().filter(|profile| profile.encoding == Encoding::Plain) {
                profile.encoding = Encoding::Lone;
            }
        }
        self.bytes(rows, rows) <= PAGE_SIZE
    }

    /// What the first `rows` rows take on a page with `capacity` slots.
    fn bytes(&self, rows: usize, capacity: usize) -> usize {
        let areas = self.profiles.iter().map(|profile| profile.array_bytes(capacity) + profile.text_bytes(rows));
        self.areas_start() + areas.sum::<usize>() + 8 * self.inserters + ROW_HEADER * capacity
    }

    fn areas_start(&self) -> usize {
        DIRECTORY + DIRECTORY_ENTRY * (self.columns.len() + 1)
    }

    /// A fillfactor keeps room for new versions, which may not encode as well, so that room is counted unencoded.
    fn fits(&self, rows: usize, fillfactor: u8) -> bool {
        let plain = ROW_HEADER * rows + self.profiles.iter().map(|profile| profile.plain_bytes(rows)).sum::<usize>();
        let kept_free = plain * usize::from(100 - fillfactor) / usize::from(fillfactor);
        let bytes = self.bytes(rows, rows);
        bytes + kept_free.max(plain.saturating_sub(bytes).clamp(RESERVE[0], RESERVE[1])) <= PAGE_SIZE
    }

    /// Writes all but the row headers.
    fn write<'p>(&self, page: &'p mut Page, rows: Range<usize>) -> HeapPage<&'p mut Page> {
        let count = rows.len();
        let text: usize = self.profiles.iter().map(|profile| profile.text_bytes(count)).sum();
        let text_to_come = |capacity: usize| (text + text / 16) * (capacity - count) / count;
        let capacity =
            last_that(count..=MAX_SLOTS, |capacity| self.bytes(count, capacity) + text_to_come(capacity) <= PAGE_SIZE);
        let spare = PAGE_SIZE - self.bytes(count, capacity);
        let shares: usize = self.profiles.iter().map(|profile| profile.share(count)).sum();

        page.fill(0);
        let mut start = self.areas_start();
        for (index, (profile, column)) in self.profiles.iter().zip(self.columns).enumerate() {
            let growth = (spare * profile.share(count)).checked_div(shares).unwrap_or(0);
            let len = profile.array_bytes(capacity) + profile.text_bytes(count) + growth;
            let entry = &mut page[DIRECTORY + index * DIRECTORY_ENTRY..];
            (start as u16).write(entry, 0);
            entry[2] = profile.encoding.to_byte() | profile.flags;
            entry[3] = profile.entries(count).len() as u8;
            profile.write(&mut page[start..start + len], column, rows.clone(), capacity);
            start += len;
        }
        (start as u16).write(&mut page[DIRECTORY + self.columns.len() * DIRECTORY_ENTRY..], 0);

        let mut page = HeapPage(page);
        page.set_field(Field::Slots, count);
        page.set_field(Field::Capacity, capacity);
        page.set_field(Field::Columns, self.columns.len());
        page.set_field(Field::Inserters, self.inserters);
        page
    }
}

impl Profile {
    fn measure(&mut self, column: &StoredColumn<'_>, rows: Range<usize>) {
        let nulls = column.vector.nulls.as_ref().map_or(&[][..], |nulls| &nulls[rows.clone()]);
        let has_external = column.external.get(rows.clone()).is_some_and(|flags| flags.contains(&true));
        self.flags = if nulls.contains(&true) { HAS_NULLS } else { 0 } | if has_external { HAS_EXTERNAL } else { 0 };
        self.plain_width = column.vector.physical().width().unwrap_or(2);
        self.text_ends.clear();
        self.entries.clear();
        self.encoding = if !nulls.is_empty() && !nulls.contains(&false) {
            (self.flags, self.plain_width) = (0, 0);
            Encoding::Null
        } else if let Data::Bytes(strings) = &column.vector.data {
            self.measure_text(strings, rows, has_external)
        } else {
            let bytes = &column.fixed_bytes()[rows.start * self.plain_width..rows.end * self.plain_width];
            Encoding::Fixed(with_lane!(self.plain_width, T => {
                // A value needs as many bits as its magnitude does, and one for the sign.
                let magnitudes = T::each(bytes).fold(0, |all, value| all | (value ^ (value >> (T::BITS - 1))));
                width_of(magnitudes.wide())
            }))
        };
    }

    fn measure_text(&mut self, strings: &Strings, rows: Range<usize>, has_external: bool) -> Encoding {
        let mut total = 0;
        self.text_ends.extend(strings.views()[rows.clone()].iter().map(|view| {
            total += view.len() as u32;
            total
        }));
        let pays = |dictionary: u32| rows.len() + (dictionary as usize) < (2 * rows.len() + total as usize) * 3 / 4;
        if !has_external && self.make_dictionary(strings, rows.clone()).is_some_and(pays) {
            return Encoding::Dictionary;
        }
        self.entries.clear();
        Encoding::Plain
    }

    /// Returns its size, unless the values hardly repeat.
    fn make_dictionary(&mut self, strings: &Strings, rows: Range<usize>) -> Option<u32> {
        const BUCKETS: usize = 1024;
        const EMPTY: u8 = MAX_DICTIONARY as u8;
        let mut buckets = [EMPTY; BUCKETS];
        let mut size = 0;
        self.codes.clear();
        for (index, row) in rows.clone().enumerate() {
            let view = strings.views()[row];
            let [head, inline] = view.words();
            let tail = if view.is_inline() { inline } else { u64::read(&strings.get(row)[view.len() - 8..], 0) };
            let mut bucket = ((head.rotate_left(29) ^ tail).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize;
            let is_other =
                |code: u8| !strings.equals(row, strings, rows.start + self.entries[code as usize].0 as usize);
            while buckets[bucket] != EMPTY && is_other(buckets[bucket]) {
                bucket = (bucket + 1) % BUCKETS;
            }
            if buckets[bucket] == EMPTY {
                if self.entries.len() == MAX_DICTIONARY || self.entries.len() > 24 + index / 2 {
                    return None;
                }
                buckets[bucket] = self.entries.len() as u8;
                size += view.len() as u32 + 2;
                self.entries.push((index as u32, size));
            }
            self.codes.push(buckets[bucket]);
        }
        Some(size)
    }

    fn entries(&self, rows: usize) -> &[(u32, u32)] {
        &self.entries[..self.entries.partition_point(|&(first, _)| (first as usize) < rows)]
    }

    fn array_bytes(&self, capacity: usize) -> usize {
        self.encoding.array_bytes(self.flags.count_ones() as usize, capacity)
    }

    fn text_bytes(&self, rows: usize) -> usize {
        match self.encoding {
            Encoding::Plain | Encoding::Lone => self.text_ends[rows - 1] as usize,
            Encoding::Dictionary => self.entries(rows).last().map_or(0, |&(_, size)| size as usize),
            _ => 0,
        }
    }

    fn plain_bytes(&self, rows: usize) -> usize {
        self.plain_width * rows + self.text_ends.get(rows - 1).map_or(0, |&end| end as usize)
    }

    /// Its claim on the page's spare bytes.
    fn share(&self, rows: usize) -> usize {
        if matches!(self.encoding, Encoding::Plain | Encoding::Dictionary) { self.text_bytes(rows) + rows } else { 0 }
    }

    fn write(&self, mut area: &mut [u8], column: &StoredColumn<'_>, rows: Range<usize>, capacity: usize) {
        let nulls = column.vector.nulls.as_deref().unwrap_or_default();
        for (flag, flags) in [(HAS_NULLS, nulls), (HAS_EXTERNAL, &column.external[..])] {
            if self.flags & flag != 0 {
                let bitmap = area.split_off_mut(..capacity.div_ceil(8)).expect("the area has room for its bitmaps");
                for (byte, flags) in bitmap.iter_mut().zip(flags[rows.clone()].chunks(8)) {
                    *byte = flags.iter().rev().fold(0, |byte, &flag| byte << 1 | u8::from(flag));
                }
            }
        }
        match self.encoding {
            Encoding::Absent | Encoding::Null => {}
            Encoding::Fixed(width) => {
                let values = &column.fixed_bytes()[rows.start * self.plain_width..rows.end * self.plain_width];
                with_lane!(self.plain_width, From => with_lane!(width, To => {
                    To::write_all(area, From::each(values).map(|value| To::cut(value.wide())));
                }));
            }
            Encoding::Plain => {
                let (strings, mut end) = (column.vector.strings(), 2 * (capacity + 1));
                (end as u16).write(area, 0);
                for (slot, value) in rows.map(|row| strings.get(row)).enumerate() {
                    area[end..][..value.len()].copy_from_slice(value);
                    end += value.len();
                    (end as u16).write(area, slot + 1);
                }
            }
            Encoding::Lone => area.copy_from_slice(column.vector.strings().get(rows.start)),
            Encoding::Dictionary => {
                area[..rows.len()].copy_from_slice(&self.codes[..rows.len()]);
                let (strings, mut end, mut offset_at) = (column.vector.strings(), capacity, area.len() - 2);
                (end as u16).write(&mut area[offset_at..], 0);
                for value in self.entries(rows.len()).iter().map(|&(first, _)| strings.get(rows.start + first as usize))
                {
                    area[end..][..value.len()].copy_from_slice(value);
                    (end, offset_at) = (end + value.len(), offset_at - 2);
                    (end as u16).write(&mut area[offset_at..], 0);
                }
            }
        }
    }
}

/// The largest number in the range that passes `test`, which passes the first and never passes after failing.
fn last_that(range: std::ops::RangeInclusive<usize>, test: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = range.into_inner();
    while low < high {
        let middle = (low + high).div_ceil(2);
        if test(middle) { low = middle } else { high = middle - 1 }
    }
    low
}
