//! Reading a page's columns.

use std::ops::Range;

use super::{DIRECTORY, DIRECTORY_ENTRY, Field, HeapPage};
use crate::heap::lane::{Lane, with_lane};
use crate::heap::stored::Cell;
use crate::{PageNo, PinnedPage, ReadGuard};

pub(super) const HAS_NULLS: u8 = 0x40;
pub(super) const HAS_EXTERNAL: u8 = 0x80;
pub(super) const MAX_DICTIONARY: usize = 255;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    /// The page is older than the column.
    #[default]
    Absent,
    /// Every value is NULL.
    Null,
    /// Signed integers of this many bytes: the fewest that hold all on the page. A float is the integer of its bits.
    Fixed(u8),
    /// Offsets, and then the values end to end in slot order.
    Plain,
    /// A one-byte code for each slot, the distinct values, and their offsets backward from the area's end.
    Dictionary,
    /// Just the text of the page's only row, which would not fit with offsets for each of its many columns.
    Lone,
}

impl Encoding {
    pub(super) fn to_byte(self) -> u8 {
        match self {
            Self::Absent => 0,
            Self::Fixed(width) => width,
            Self::Null => 32,
            Self::Plain => 33,
            Self::Dictionary => 34,
            Self::Lone => 35,
        }
    }

    #[inline(always)]
    fn from_byte(byte: u8) -> Self {
        match byte & !(HAS_NULLS | HAS_EXTERNAL) {
            0 => Self::Absent,
            32 => Self::Null,
            33 => Self::Plain,
            34 => Self::Dictionary,
            35 => Self::Lone,
            width => Self::Fixed(width),
        }
    }

    /// The bytes that `slots` slots take before any text, with this many bitmaps.
    #[inline]
    pub(super) fn array_bytes(self, bitmaps: usize, slots: usize) -> usize {
        bitmaps * slots.div_ceil(8)
            + match self {
                Self::Absent | Self::Null | Self::Lone => 0,
                Self::Fixed(width) => usize::from(width) * slots,
                Self::Plain => 2 * (slots + 1),
                Self::Dictionary => slots + 2,
            }
    }
}

/// The directory and the column areas.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    bytes: &'a [u8],
    count: usize,
    capacity: usize,
}

impl<'a> Columns<'a> {
    #[inline(always)]
    pub(super) fn new(bytes: &'a [u8], count: usize, capacity: usize) -> Self {
        Self { bytes, count, capacity }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Column<'a> {
        if index >= self.count {
            return Column::default();
        }
        // An entry and the next one's start, where this area ends.
        let entry = &self.bytes[index * DIRECTORY_ENTRY..][..DIRECTORY_ENTRY + 2];
        let (start, end) = (usize::from(u16::read(entry, 0)), usize::from(u16::read(entry, 2)));
        let mut bytes = &self.bytes[start - DIRECTORY..];
        let (encoding, entries) = (Encoding::from_byte(entry[2]), entry[3].into());
        if entry[2] & (HAS_NULLS | HAS_EXTERNAL) == 0 {
            return Column { encoding, nulls: &[], external: &[], bytes, area: start..end, entries };
        }
        let mut bitmap = |flag| bytes.split_off(..if entry[2] & flag == 0 { 0 } else { self.capacity.div_ceil(8) });
        let (nulls, external) = (bitmap(HAS_NULLS).unwrap_or_default(), bitmap(HAS_EXTERNAL).unwrap_or_default());
        Column { encoding, nulls, external, bytes, area: start + nulls.len() + external.len()..end, entries }
    }

    /// Where on the page the header lies, with the directory as far as this column.
    pub fn head(&self, last_column: usize) -> Range<usize> {
        0..DIRECTORY + (last_column.min(self.count) + 2) * DIRECTORY_ENTRY
    }

    pub fn iter(self) -> impl Iterator<Item = Column<'a>> {
        (0..self.count).map(move |index| self.get(index))
    }
}

#[derive(Clone, Default)]
pub struct Column<'a> {
    pub encoding: Encoding,
    /// A bit for each slot, or empty.
    pub nulls: &'a [u8],
    /// A bit for each slot whose value points out of line, or empty.
    pub external: &'a [u8],
    /// The values, and then the later columns, so that a loop may read past the last value. Offsets are into this.
    pub bytes: &'a [u8],
    /// Where on the page the values lie. The bitmaps come just before.
    pub area: Range<usize>,
    /// In the dictionary.
    pub entries: usize,
}

impl<'a> Column<'a> {
    /// Where a plain column's value starts, and the one before it ends.
    #[inline(always)]
    pub fn offset(&self, slot: usize) -> usize {
        u16::read(self.bytes, slot).into()
    }

    #[inline(always)]
    pub fn plain(&self, slot: usize) -> Range<usize> {
        let offsets = &self.bytes[2 * slot..][..4];
        u16::read(offsets, 0).into()..u16::read(offsets, 1).into()
    }

    #[inline(always)]
    pub fn entry_offset(&self, code: usize) -> usize {
        u16::read(&self.bytes[self.area.len() - 2 * (code + 1)..], 0).into()
    }

    #[inline(always)]
    pub fn entry(&self, code: usize) -> Range<usize> {
        self.entry_offset(code)..self.entry_offset(code + 1)
    }

    /// Of a text column.
    #[inline(always)]
    pub fn text(&self, slot: usize) -> &'a [u8] {
        &self.bytes[match self.encoding {
            Encoding::Plain => self.plain(slot),
            Encoding::Dictionary => self.entry(self.bytes[slot].into()),
            _ => 0..self.area.len(),
        }]
    }

    /// NULL if the column is absent.
    pub fn cell(&self, slot: usize) -> Cell<'a> {
        match self.encoding {
            Encoding::Absent | Encoding::Null => Cell::Null,
            _ if is_flagged(self.nulls, slot) => Cell::Null,
            Encoding::Fixed(width) => Cell::Integer(with_lane!(width, T => T::read(self.bytes, slot).wide())),
            _ if is_flagged(self.external, slot) => Cell::External(self.text(slot)),
            _ => Cell::Bytes(self.text(slot)),
        }
    }

    pub(super) fn bitmaps(&self) -> usize {
        usize::from(!self.nulls.is_empty()) + usize::from(!self.external.is_empty())
    }

    /// Calls `visit` with a place on the page in each of the first cache lines that reading these slots will touch.
    #[inline]
    pub fn for_each_place(&self, slots: &[u16], mut visit: impl FnMut(usize)) {
        let width = match self.encoding {
            Encoding::Fixed(width) => usize::from(width),
            Encoding::Plain => 2,
            Encoding::Dictionary => {
                visit(self.area.end - 2);
                1
            }
            Encoding::Absent | Encoding::Null | Encoding::Lone => return,
        };
        slots.iter().for_each(|&slot| visit(self.area.start + usize::from(slot) * width));
    }

    /// Where on the page it lies, bitmaps included.
    #[inline]
    pub fn extent(&self) -> Range<usize> {
        self.area.start - self.nulls.len() - self.external.len()..self.area.end
    }
}

#[inline(always)]
fn is_flagged(bitmap: &[u8], slot: usize) -> bool {
    bitmap.get(slot / 8).is_some_and(|byte| byte >> (slot % 8) & 1 != 0)
}

/// A page's columns as they were under the latch, kept by a pin alone.
pub struct Unlatched {
    pin: PinnedPage,
    end: usize,
    count: usize,
    capacity: usize,
}

impl Unlatched {
    #[inline]
    pub fn new(guard: ReadGuard) -> Self {
        let page = HeapPage(&*guard);
        let (end, count, capacity) = (page.inserters_start(), page.field(Field::Columns), page.capacity());
        assert!((DIRECTORY..=crate::PAGE_SIZE).contains(&end), "heap page {} is malformed", guard.number());
        Self { pin: guard.unlatch(), end, count, capacity }
    }

    #[inline]
    pub fn number(&self) -> PageNo {
        self.pin.number()
    }

    /// Asks the processor for the cache line at this place on the page.
    #[inline(always)]
    pub fn prefetch(&self, place: usize) {
        runtime::prefetch_line(self.pin.as_ptr().wrapping_add(place));
    }

    #[inline(always)]
    pub fn columns(&self) -> Columns<'_> {
        // SAFETY: the range lies within the pinned frame, and writers change it only after `unshare`, which moves the
        // page to another frame while this pin lives.
        let bytes = unsafe { std::slice::from_raw_parts(self.pin.as_ptr().add(DIRECTORY), self.end - DIRECTORY) };
        Columns::new(bytes, self.count, self.capacity)
    }
}
