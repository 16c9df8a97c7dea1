//! One page of the tree: its layout, searching it and adding to it.
//!
//! After the header come the two fences' keys, the prefix that all the page's keys share, and a body for each distinct
//! key, packed in key order. Slots grow down from the end of the page. A slot holds the first four bytes of its key
//! past the prefix, so most searches never touch a body. A body holds the rest of the key and then its values: TIDs on
//! a leaf, and pairs of TID and child on an inner page.

use std::cmp::Ordering;
use std::ops::Range;

use super::{MAX_KEY_BYTES, ROOT};
use crate::{PAGE_HEADER, PAGE_SIZE, Page, PageNo};

const IN_USE: usize = PAGE_HEADER;
const LEVEL: usize = PAGE_HEADER + 1;
const SLOT_COUNT: usize = PAGE_HEADER + 2;
const LOW_LENGTH: usize = PAGE_HEADER + 4;
const HIGH_LENGTH: usize = PAGE_HEADER + 6;
const PREFIX_LENGTH: usize = PAGE_HEADER + 8;
const RIGHT: usize = PAGE_HEADER + 10;
const FIRST_CHILD: usize = PAGE_HEADER + 14;
const LOW_TID: usize = PAGE_HEADER + 18;
const HIGH_TID: usize = PAGE_HEADER + 24;
const FENCES: usize = PAGE_HEADER + 30;

const SLOT_BYTES: usize = 8;
const HEAD_BYTES: usize = 4;
const TID_BYTES: usize = 6;

/// A place in the order of entries. As a bound, it is the gap just before the entry with this key and TID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point<'a> {
    pub key: &'a [u8],
    pub tid: u64,
}

impl<'a> Point<'a> {
    pub const MIN: Point<'static> = Point { key: &[], tid: 0 };
    pub const MAX: Point<'static> = Point { key: &[u8::MAX; MAX_KEY_BYTES + 1], tid: 0 };

    pub fn before(key: &'a [u8]) -> Self {
        Self { key, tid: 0 }
    }

    /// The gap just after this entry. The page that covers that gap is the one where the entry belongs.
    pub fn after(self) -> Self {
        Self { key: self.key, tid: self.tid + 1 }
    }
}

#[derive(Clone, Debug, Default)]
pub struct OwnedPoint {
    pub key: Vec<u8>,
    pub tid: u64,
}

impl OwnedPoint {
    pub fn get(&self) -> Point<'_> {
        Point { key: &self.key, tid: self.tid }
    }

    pub fn set(&mut self, point: Point<'_>) {
        self.key.clear();
        self.key.extend_from_slice(point.key);
        self.tid = point.tid;
    }
}

impl From<Point<'_>> for OwnedPoint {
    fn from(point: Point<'_>) -> Self {
        Self { key: point.key.to_vec(), tid: point.tid }
    }
}

/// All that a page says apart from its entries.
#[derive(Clone, Copy)]
pub struct Header<'a> {
    pub level: u8,
    pub low: Point<'a>,
    /// The high fence and the right sibling, which the last page of a level lacks.
    pub right: Option<(Point<'a>, PageNo)>,
    /// The child for what lies below an inner page's first entry.
    pub first_child: PageNo,
}

impl Header<'_> {
    pub fn bytes(&self) -> usize {
        FENCES + self.low.key.len() + self.right.map_or(0, |(high, _)| high.key.len())
    }
}

pub fn value_bytes(level: u8) -> usize {
    if level == 0 { TID_BYTES } else { TID_BYTES + size_of::<PageNo>() }
}

/// What a distinct key takes, given its length past the page's prefix.
pub fn key_bytes(suffix: usize) -> usize {
    SLOT_BYTES + suffix.saturating_sub(HEAD_BYTES)
}

/// An entry of a page, or the end. `index` is always below the slot's number of values, and 0 at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub slot: usize,
    pub index: usize,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    page: &'a Page,
    slots: usize,
    /// Where the prefix and the first body start.
    prefix_at: usize,
    bodies_at: usize,
}

/// The values of one key.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    /// From the first value to the end of the page.
    bytes: &'a [u8],
    width: usize,
    pub len: usize,
}

impl Values<'_> {
    #[inline]
    pub fn tid(&self, index: usize) -> u64 {
        read_tid(self.bytes, index * self.width)
    }

    #[inline]
    pub fn child(&self, index: usize) -> PageNo {
        PageNo::from_le_bytes(read(self.bytes, index * self.width + TID_BYTES))
    }
}

impl<'a> Node<'a> {
    #[inline]
    pub fn new(page: &'a Page) -> Self {
        let prefix_at = FENCES + read_u16(page, LOW_LENGTH) + read_u16(page, HIGH_LENGTH);
        Self {
            page,
            slots: read_u16(page, SLOT_COUNT),
            prefix_at,
            bodies_at: prefix_at + read_u16(page, PREFIX_LENGTH),
        }
    }

    /// A page of zeros is free, unless it is the root, which is then an empty leaf.
    #[inline]
    pub fn is_free(&self, number: PageNo) -> bool {
        self.page[IN_USE] == 0 && number != ROOT
    }

    #[inline]
    pub fn level(&self) -> u8 {
        self.page[LEVEL]
    }

    #[inline]
    pub fn low(&self) -> Point<'a> {
        Point { key: &self.page[FENCES..][..read_u16(self.page, LOW_LENGTH)], tid: read_tid(self.page, LOW_TID) }
    }

    #[inline]
    pub fn right(&self) -> Option<(Point<'a>, PageNo)> {
        let right = PageNo::from_le_bytes(read(self.page, RIGHT));
        let key = &self.page[FENCES + read_u16(self.page, LOW_LENGTH)..self.prefix_at];
        (right != ROOT).then(|| (Point { key, tid: read_tid(self.page, HIGH_TID) }, right))
    }

    pub fn header(&self) -> Header<'a> {
        Header { level: self.level(), low: self.low(), right: self.right(), first_child: self.first_child() }
    }

    fn first_child(&self) -> PageNo {
        PageNo::from_le_bytes(read(self.page, FIRST_CHILD))
    }

    /// Whether the gap is not past the high fence.
    #[inline]
    pub fn reaches(&self, gap: Point<'_>) -> bool {
        self.right().is_none_or(|(high, _)| gap <= high)
    }

    /// Whether an entry just before the gap belongs on this page.
    #[inline]
    pub fn covers(&self, gap: Point<'_>) -> bool {
        self.reaches(gap) && self.low() < gap
    }

    #[inline]
    fn prefix(&self) -> &'a [u8] {
        &self.page[self.prefix_at..self.bodies_at]
    }

    #[inline]
    pub fn end(&self) -> Position {
        Position { slot: self.slots, index: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.slots == 0
    }

    pub fn used_bytes(&self) -> usize {
        self.body_start(self.slots) + self.slots * SLOT_BYTES
    }

    #[inline]
    fn head(&self, slot: usize) -> u32 {
        u32::from_le_bytes(read(self.page, slot_at(slot)))
    }

    #[inline]
    fn body_end(&self, slot: usize) -> usize {
        read_u16(self.page, slot_at(slot) + HEAD_BYTES)
    }

    #[inline]
    fn body_start(&self, slot: usize) -> usize {
        if slot == 0 { self.bodies_at } else { self.body_end(slot - 1) }
    }

    #[inline]
    fn suffix_length(&self, slot: usize) -> usize {
        read_u16(self.page, slot_at(slot) + HEAD_BYTES + 2)
    }

    #[inline]
    fn tail(&self, slot: usize) -> Range<usize> {
        let start = self.body_start(slot);
        start..start + self.suffix_length(slot).saturating_sub(HEAD_BYTES)
    }

    #[inline]
    pub fn values(&self, slot: usize) -> Values<'a> {
        let start = self.tail(slot).end;
        let bytes = self.body_end(slot) - start;
        // Spelled out so that both divisions are by constants.
        let len = if self.level() == 0 { bytes / value_bytes(0) } else { bytes / value_bytes(1) };
        Values { bytes: &self.page[start..], width: value_bytes(self.level()), len }
    }

    pub fn values_of(&self, key: &[u8]) -> Option<Values<'a>> {
        self.find_key(key, 0).ok().map(|slot| self.values(slot))
    }

    /// Of a key that belongs here, the first TID that belongs on a later page.
    pub fn tids_end(&self, key: &[u8]) -> u64 {
        self.right().filter(|(high, _)| high.key == key).map_or(u64::MAX, |(high, _)| high.tid)
    }

    pub fn append_key(&self, slot: usize, out: &mut Vec<u8>) {
        out.extend_from_slice(self.prefix());
        let length = out.len() + self.suffix_length(slot);
        out.extend_from_slice(&self.head(slot).to_be_bytes());
        out.extend_from_slice(&self.page[self.tail(slot)]);
        out.truncate(length);
    }

    #[inline]
    pub fn next(&self, at: Position) -> Position {
        if at.index + 1 < self.values(at.slot).len {
            Position { slot: at.slot, index: at.index + 1 }
        } else {
            Position { slot: at.slot + 1, index: 0 }
        }
    }

    #[inline]
    pub fn previous(&self, at: Position) -> Option<Position> {
        if at.index > 0 {
            return Some(Position { slot: at.slot, index: at.index - 1 });
        }
        let slot = at.slot.checked_sub(1)?;
        Some(Position { slot, index: self.values(slot).len - 1 })
    }

    /// How many entries come before this one.
    pub fn ordinal(&self, at: Position) -> usize {
        (0..at.slot).map(|slot| self.values(slot).len).sum::<usize>() + at.index
    }

    /// The child whose span ends at this entry.
    #[inline]
    pub fn child_before(&self, at: Position) -> PageNo {
        self.previous(at).map_or_else(|| self.first_child(), |at| self.values(at.slot).child(at.index))
    }

    /// The first entry past the gap.
    #[inline]
    pub fn seek(&self, gap: Point<'_>) -> Position {
        self.seek_from(gap, 0)
    }

    /// Like [`Self::seek`], when the answer is known not to lie before slot `from`.
    #[inline]
    pub fn seek_from(&self, gap: Point<'_>, from: usize) -> Position {
        match self.find_key(gap.key, from) {
            Ok(slot) if gap.tid > 0 => {
                let values = self.values(slot);
                let index = first_false(0..values.len, |index| values.tid(index) < gap.tid);
                if index < values.len { Position { slot, index } } else { Position { slot: slot + 1, index: 0 } }
            }
            Ok(slot) | Err(slot) => Position { slot, index: 0 },
        }
    }

    /// The key's slot, or else the slot where it would go.
    fn find_key(&self, key: &[u8], from: usize) -> Result<usize, usize> {
        let prefix = self.prefix();
        let shared = common_prefix(key, prefix);
        if shared < prefix.len() {
            return Err(if key.get(shared) < prefix.get(shared) { 0 } else { self.slots });
        }
        let suffix = &key[shared..];
        let head = head_of(suffix);
        let is_near = from > 0 && (from + 2 >= self.slots || self.head(from + 2) >= head);
        let first = self.first_head(head, from..if is_near { self.slots.min(from + 2) } else { self.slots });

        // Gallop over the slots with the same head, and then bisect them.
        let tail = suffix.get(HEAD_BYTES..).unwrap_or_default();
        let (mut low, mut high, mut stride) = (first, self.slots, Some(0));
        while low < high {
            let slot = stride.map_or(low + (high - low) / 2, |stride: usize| (low + stride).min(high - 1));
            let order = self.head(slot).cmp(&head).then_with(|| match self.suffix_length(slot) {
                length if length.min(suffix.len()) <= HEAD_BYTES => length.cmp(&suffix.len()),
                _ => self.page[self.tail(slot)].cmp(tail),
            });
            match order {
                Ordering::Equal => return Ok(slot),
                Ordering::Less => (low, stride) = (slot + 1, stride.map(|stride| stride * 4 + 1)),
                Ordering::Greater => (high, stride) = (slot, None),
            }
        }
        Err(low)
    }

    /// The first of these slots whose head is not below `head`. Each round's loads are independent, so their cache
    /// misses overlap, where those of a bisection would follow one another.
    #[inline]
    fn first_head(&self, head: u32, mut slots: Range<usize>) -> usize {
        const WAYS: usize = 8;
        while slots.len() >= WAYS {
            let step = slots.len() / WAYS;
            let below = (1..WAYS).map(|way| usize::from(self.head(slots.start + way * step - 1) < head)).sum::<usize>();
            slots.start += below * step;
            slots.end = if below == WAYS - 1 { slots.end } else { slots.start + step - 1 };
        }
        slots.start + slots.map(|slot| usize::from(self.head(slot) < head)).sum::<usize>()
    }
}

pub enum Placed {
    /// In this slot.
    At(usize),
    Full,
    /// The key does not start with the page's prefix, so the page must be written anew.
    OutsidePrefix,
}

/// Adds an entry that does not belong before slot `from`. An entry that is there already is left as it is.
pub fn place(page: &mut Page, entry: Point<'_>, child: PageNo, from: usize) -> Placed {
    let node = Node::new(page);
    let prefix = node.prefix();
    if node.is_empty() || common_prefix(entry.key, prefix) < prefix.len() {
        return Placed::OutsidePrefix;
    }
    let (slots, width, suffix) = (node.slots, value_bytes(node.level()), &entry.key[prefix.len()..]);
    let found = node.find_key(entry.key, from);
    let (slot, at, tail) = match found {
        Ok(slot) => {
            let values = node.values(slot);
            let index = match values.tid(values.len - 1) < entry.tid {
                true => values.len,
                false => first_false(0..values.len, |index| values.tid(index) < entry.tid),
            };
            if index < values.len && values.tid(index) == entry.tid {
                return Placed::At(slot);
            }
            (slot, node.tail(slot).end + index * width, &[][..])
        }
        Err(slot) => (slot, node.body_start(slot), suffix.get(HEAD_BYTES..).unwrap_or_default()),
    };
    let growth = tail.len() + width;
    if node.used_bytes() + growth + if found.is_err() { SLOT_BYTES } else { 0 } > PAGE_SIZE {
        return Placed::Full;
    }

    let later = open_gap(page, slot, at, growth);
    page[at..at + tail.len()].copy_from_slice(tail);
    write_value(&mut page[at + tail.len()..at + growth], entry.tid, child);
    if found.is_err() {
        page.copy_within(later.clone(), later.start - SLOT_BYTES);
        write_slot(page, slot, suffix, at + growth);
        write_u16(page, SLOT_COUNT, slots + 1);
    }
    Placed::At(slot)
}

/// Adds ascending TIDs behind those of a leaf's slot. The caller has made sure that they fit and belong there.
pub fn append_tids(page: &mut Page, slot: usize, tids: &[u64]) {
    let (at, growth) = (Node::new(page).body_end(slot), tids.len() * TID_BYTES);
    open_gap(page, slot, at, growth);
    for (value, &tid) in page[at..at + growth].chunks_exact_mut(TID_BYTES).zip(tids) {
        write_value(value, tid, ROOT);
    }
}

/// Moves the bodies from `at` on, and the ends of the slots from `slot` on. Returns where those slots lie.
#[inline]
fn open_gap(page: &mut Page, slot: usize, at: usize, growth: usize) -> Range<usize> {
    let node = Node::new(page);
    let (slots, bodies_end) = (node.slots, node.body_start(node.slots));
    page.copy_within(at..bodies_end, at + growth);
    let later = PAGE_SIZE - slots * SLOT_BYTES..PAGE_SIZE - slot * SLOT_BYTES;
    for moved in page[later.clone()].as_chunks_mut::<SLOT_BYTES>().0 {
        *moved = (u64::from_le_bytes(*moved) + ((growth as u64) << (8 * HEAD_BYTES))).to_le_bytes();
    }
    later
}

/// Writes a page from its start. The caller has made sure that everything fits.
pub struct NodeWriter<'a> {
    page: &'a mut Page,
    prefix: usize,
    width: usize,
    slots: usize,
    end: usize,
}

impl<'a> NodeWriter<'a> {
    pub fn new(page: &'a mut Page, header: &Header<'_>, prefix: &[u8]) -> Self {
        let (high, right) = header.right.unwrap_or((Point::MIN, ROOT));
        page[PAGE_HEADER..].fill(0);
        page[IN_USE] = 1;
        page[LEVEL] = header.level;
        page[RIGHT..][..4].copy_from_slice(&right.to_le_bytes());
        page[FIRST_CHILD..][..4].copy_from_slice(&header.first_child.to_le_bytes());
        write_value(&mut page[LOW_TID..][..TID_BYTES], header.low.tid, ROOT);
        write_value(&mut page[HIGH_TID..][..TID_BYTES], high.tid, ROOT);
        let mut end = FENCES;
        for (length_at, bytes) in [(LOW_LENGTH, header.low.key), (HIGH_LENGTH, high.key), (PREFIX_LENGTH, prefix)] {
            write_u16(page, length_at, bytes.len());
            page[end..][..bytes.len()].copy_from_slice(bytes);
            end += bytes.len();
        }
        Self { page, prefix: prefix.len(), width: value_bytes(header.level), slots: 0, end }
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], values: impl Iterator<Item = (u64, PageNo)>) {
        let suffix = &key[self.prefix..];
        if suffix.len() > HEAD_BYTES {
            let tail = &suffix[HEAD_BYTES..];
            self.page[self.end..][..tail.len()].copy_from_slice(tail);
            self.end += tail.len();
        }
        for (tid, child) in values {
            write_value(&mut self.page[self.end..][..self.width], tid, child);
            self.end += self.width;
        }
        debug_assert!(self.end <= slot_at(self.slots));
        write_slot(self.page, self.slots, suffix, self.end);
        self.slots += 1;
        write_u16(self.page, SLOT_COUNT, self.slots);
    }
}

#[inline]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0).take_while(|(a, b)| a == b).count() * 8;
    words + a[words..].iter().zip(&b[words..]).take_while(|(a, b)| a == b).count()
}

/// Turns a prefix into the least key above all that start with it, and returns its length, if there is such a key.
pub fn step_past(prefix: &mut [u8]) -> Option<usize> {
    let last = prefix.iter().rposition(|&byte| byte != u8::MAX)?;
    prefix[last] += 1;
    Some(last + 1)
}

#[inline]
pub fn first_false(mut range: Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    while !range.is_empty() {
        let middle = range.start + range.len() / 2;
        if holds(middle) { range.start = middle + 1 } else { range.end = middle }
    }
    range.start
}

/// The first four bytes as a number that sorts as they do, padded with zeros.
#[inline]
fn head_of(suffix: &[u8]) -> u32 {
    u32::from_be_bytes(match *suffix {
        [] => [0; 4],
        [a] => [a, 0, 0, 0],
        [a, b] => [a, b, 0, 0],
        [a, b, c] => [a, b, c, 0],
        [a, b, c, d, ..] => [a, b, c, d],
    })
}

#[inline]
fn slot_at(slot: usize) -> usize {
    PAGE_SIZE - (slot + 1) * SLOT_BYTES
}

#[inline]
fn write_slot(page: &mut Page, slot: usize, suffix: &[u8], body_end: usize) {
    let word = u64::from(head_of(suffix)) | (body_end as u64) << 32 | (suffix.len() as u64) << 48;
    page[slot_at(slot)..][..SLOT_BYTES].copy_from_slice(&word.to_le_bytes());
}

#[inline]
fn write_value(value: &mut [u8], tid: u64, child: PageNo) {
    value[..TID_BYTES].copy_from_slice(&tid.to_le_bytes()[..TID_BYTES]);
    if value.len() > TID_BYTES {
        value[TID_BYTES..].copy_from_slice(&child.to_le_bytes());
    }
}

#[inline]
fn read<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes[at..at + N].try_into().expect("the slice has N bytes")
}

#[inline]
fn read_u16(page: &Page, at: usize) -> usize {
    u16::from_le_bytes(read(page, at)).into()
}

/// Reads eight bytes, which is safe because slots follow every TID.
#[inline]
fn read_tid(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(read(bytes, at)) & (u64::MAX >> 16)
}

#[inline]
fn write_u16(page: &mut Page, at: usize, value: usize) {
    page[at..at + 2].copy_from_slice(&(value as u16).to_le_bytes());
}
