//! Values of varying length, as 16-byte views.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

/// A length, and then either the whole value padded with zeros, or its first four bytes and its place in the heap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct View([u64; 2]);

const _: () = assert!(cfg!(target_endian = "little"), "views and pages are laid out little-endian");

impl View {
    pub const INLINE: usize = 12;

    /// `bytes` may run on past the value, which saves a copy of variable length.
    #[inline(always)]
    fn inline(bytes: &[u8], len: usize) -> Self {
        let wide = if let Some(chunk) = bytes.first_chunk::<16>() {
            u128::from_le_bytes(*chunk) & ((1u128 << (8 * len)) - 1)
        } else {
            let mut padded = [0; 16];
            padded[..len].copy_from_slice(&bytes[..len]);
            u128::from_le_bytes(padded)
        };
        let wide = wide << 32 | len as u128;
        Self([wide as u64, (wide >> 64) as u64])
    }

    #[inline(always)]
    fn indirect(bytes: &[u8], len: usize, offset: usize) -> Self {
        let prefix = u32::from_le_bytes(*bytes.first_chunk().expect("longer than an inline value"));
        Self([u64::from(prefix) << 32 | len as u64, offset as u64])
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.0[0] as u32 as usize
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn is_inline(self) -> bool {
        self.len() <= Self::INLINE
    }

    /// The length with the prefix, and the rest. Two inline values are equal exactly when their words are.
    #[inline(always)]
    pub fn words(self) -> [u64; 2] {
        self.0
    }

    #[inline(always)]
    fn ordered_prefix(self) -> u32 {
        ((self.0[0] >> 32) as u32).swap_bytes()
    }
}

/// Long values live in one heap, which the vectors gathered from this one share.
#[derive(Clone, Debug, Default)]
pub struct Strings {
    views: Vec<View>,
    heap: Option<Arc<Vec<u8>>>,
    /// The heap came from another vector, and may hold much that these views do not use.
    borrowed: bool,
}

impl Strings {
    pub fn with_capacity(rows: usize) -> Self {
        Self { views: Vec::with_capacity(rows), ..Self::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.views.len()
    }

    pub fn is_empty(&self) -> bool {
        self.views.is_empty()
    }

    #[inline]
    pub fn views(&self) -> &[View] {
        &self.views
    }

    /// Whether every value is known to be inline.
    #[inline]
    pub fn all_inline(&self) -> bool {
        self.heap.as_ref().is_none_or(|heap| heap.is_empty())
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> &[u8] {
        let view = &self.views[row];
        if view.is_inline() {
            return &bytemuck::bytes_of(view)[4..4 + view.len()];
        }
        let heap = self.heap.as_deref().expect("a long value has a heap");
        &heap[view.0[1] as usize..][..view.len()]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        (0..self.len()).map(|row| self.get(row))
    }

    #[inline(always)]
    pub fn equals(&self, row: usize, other: &Self, other_row: usize) -> bool {
        let (left, right) = (self.views[row], other.views[other_row]);
        left.0[0] == right.0[0]
            && if left.is_inline() { left.0[1] == right.0[1] } else { same_long(self.get(row), other.get(other_row)) }
    }

    #[inline(always)]
    pub fn compare(&self, row: usize, other: &Self, other_row: usize) -> Ordering {
        let by_prefix = self.views[row].ordered_prefix().cmp(&other.views[other_row].ordered_prefix());
        by_prefix.then_with(|| self.get(row).cmp(other.get(other_row)))
    }

    /// For one value. A loop is faster with [`Self::writer`].
    #[inline]
    pub fn push(&mut self, value: &[u8]) {
        if value.len() <= View::INLINE {
            self.views.push(View::inline(value, value.len()));
        } else {
            self.writer().push(value);
        }
    }

    pub fn writer(&mut self) -> StringsWriter<'_> {
        if self.borrowed || self.heap.as_mut().is_some_and(|heap| Arc::get_mut(heap).is_none()) {
            *self = self.iter().collect();
        }
        let heap = Arc::get_mut(self.heap.get_or_insert_default()).expect("the heap was just made private");
        StringsWriter { views: &mut self.views, heap }
    }

    pub(super) fn with_views(&self, views: Vec<View>) -> Self {
        let heap = self.heap.as_ref().filter(|heap| !heap.is_empty()).cloned();
        Self { views, borrowed: heap.is_some(), heap }
    }

    pub(super) fn extend_from(&mut self, source: &Self, rows: impl ExactSizeIterator<Item = usize>) {
        if source.all_inline() {
            return self.views.extend(rows.map(|row| source.views[row]));
        }
        let mut writer = self.writer();
        writer.views.reserve(rows.len());
        for row in rows {
            match source.views[row] {
                view if view.is_inline() => writer.views.push(view),
                _ => writer.push(source.get(row)),
            }
        }
    }

    pub(super) fn resize(&mut self, len: usize) {
        self.views.resize(len, View::default());
    }

    /// What a private copy would take.
    pub fn memory(&self) -> usize {
        let long = if self.borrowed {
            self.views.iter().filter(|view| !view.is_inline()).map(|view| view.len()).sum()
        } else {
            self.heap.as_ref().map_or(0, |heap| heap.len())
        };
        size_of_val(&*self.views) + long
    }
}

/// For two values of one length, too long to be inline. Most are short enough to spare a call.
#[inline(always)]
fn same_long(left: &[u8], right: &[u8]) -> bool {
    fn ends<const N: usize>(value: &[u8]) -> (Option<&[u8; N]>, Option<&[u8; N]>) {
        (value.first_chunk(), value.last_chunk())
    }
    match left.len() {
        ..=16 => ends::<8>(left) == ends(right),
        17..=32 => ends::<16>(left) == ends(right),
        _ => left == right,
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Strings {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values = values.into_iter();
        let mut strings = Self::with_capacity(values.size_hint().0);
        let mut writer = strings.writer();
        values.for_each(|value| writer.push(value.as_ref()));
        strings
    }
}

pub struct StringsWriter<'a> {
    views: &'a mut Vec<View>,
    heap: &'a mut Vec<u8>,
}

impl StringsWriter<'_> {
    #[inline(always)]
    pub fn push(&mut self, value: &[u8]) {
        self.push_within(value, 0..value.len());
    }

    /// Faster than [`Self::push`] for short values, since it may read on past them within `buffer`.
    #[inline(always)]
    pub fn push_within(&mut self, buffer: &[u8], range: Range<usize>) {
        let (rest, len) = (&buffer[range.start..], range.end - range.start);
        if len <= View::INLINE {
            self.views.push(View::inline(rest, len));
        } else {
            self.views.push(View::indirect(rest, len, self.heap.len()));
            self.heap.extend_from_slice(&rest[..len]);
        }
    }

    /// Adds values that all lie within `span` of `buffer`, with at most one copy for the lot.
    #[inline]
    pub fn extend_packed(&mut self, buffer: &[u8], span: Range<usize>, values: impl Iterator<Item = Range<usize>>) {
        let base = self.heap.len().wrapping_sub(span.start);
        let mut any_long = false;
        self.views.extend(values.map(|range| {
            let (rest, len) = (&buffer[range.start..], range.end - range.start);
            if len <= View::INLINE {
                return View::inline(rest, len);
            }
            any_long = true;
            View::indirect(rest, len, base.wrapping_add(range.start))
        }));
        if any_long {
            self.heap.extend_from_slice(&buffer[span]);
        }
    }

    /// Adds the entry that each code numbers. The entries, 256 at most, all lie within `span` of `buffer`.
    #[inline]
    pub fn extend_coded(
        &mut self,
        buffer: &[u8],
        span: Range<usize>,
        entries: impl Iterator<Item = Range<usize>>,
        codes: &[u8],
    ) {
        let start = self.views.len();
        self.extend_packed(buffer, span, entries);
        let mut entries = smallvec::SmallVec::<[View; 256]>::new();
        entries.extend_from_slice(&self.views[start..]);
        self.views.truncate(start);
        self.views.reserve(codes.len());
        let (entries, room) = (entries.as_slice(), &mut self.views.spare_capacity_mut()[..codes.len()]);
        for row in 0..codes.len() {
            room[row].write(entries[usize::from(codes[row])]);
        }
        // SAFETY: that many views past the end were just written.
        unsafe { self.views.set_len(start + codes.len()) };
    }

    /// Adds the value that `write` appends to the buffer. It must leave the earlier bytes alone.
    #[inline]
    pub fn push_with<R>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> R) -> R {
        let start = self.heap.len();
        let result = write(self.heap);
        let value = &self.heap[start..];
        if value.len() <= View::INLINE {
            self.views.push(View::inline(value, value.len()));
            self.heap.truncate(start);
        } else {
            self.views.push(View::indirect(value, value.len(), start));
        }
        result
    }
}
