//! Rows as bytes that sort as the rows do. Sorts and B-trees use them.
//!
//! Each column is a marker byte (NULL first, a value, or NULL last) and then the value. An integer is big-endian with
//! its sign bit flipped. In a string, 0 and 1 become `1 1` and `1 2`, and 0 ends it. A descending value is inverted.
//! No column's bytes are a prefix of another value's, so the key of the first columns is a prefix of the whole key.
//!
//! In the compact form, which B-trees store, an integer of up to 64 bits is a [`short_integer`] instead.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::key_sort::sort_rows;
use super::{SortOrder, comparable, short_integer};
use crate::{Data, Type, Vector};

const NULL_FIRST: u8 = 0;
const PRESENT: u8 = 1;
const NULL_LAST: u8 = 254;

#[derive(Clone, Copy)]
pub struct KeyColumn<'a> {
    pub ty: Type,
    pub order: SortOrder,
    pub vector: &'a Vector,
}

/// One key for each row.
#[derive(Clone, Debug, Default)]
pub struct SortKeys {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl SortKeys {
    /// Sorts after every NULL-first key of a column and before every value.
    pub const VALUES_START: u8 = PRESENT;
    /// Sorts after every value of a column and not after a NULL-last key.
    pub const VALUES_END: u8 = NULL_LAST;

    pub fn encode(columns: &[KeyColumn<'_>], rows: usize) -> Self {
        let mut keys = Self::default();
        keys.extend(columns, rows);
        keys
    }

    pub fn encode_compact(columns: &[KeyColumn<'_>], rows: usize) -> Self {
        let mut keys = Self::default();
        keys.extend_compact(columns, rows);
        keys
    }

    pub fn extend_compact(&mut self, columns: &[KeyColumn<'_>], rows: usize) {
        self.extend_by_rows(&comparable_columns(columns), rows, write_compact);
    }

    pub fn extend(&mut self, columns: &[KeyColumn<'_>], rows: usize) {
        let columns = comparable_columns(columns);
        let width = |(vector, _): &(Cow<'_, Vector>, _)| vector.physical().width().filter(|_| !vector.has_nulls());
        if let Some(stride) = columns.iter().map(|column| Some(1 + width(column)?)).sum::<Option<usize>>() {
            let mut at = self.bytes.len();
            self.ends.extend((1..rows + 1).map(|row| at + row * stride));
            self.bytes.resize(at + rows * stride, PRESENT);
            for (vector, order) in columns.iter().filter(|_| rows > 0) {
                at += 1 + write_column(vector, *order, &mut self.bytes[at + 1..], stride);
            }
            return;
        }
        self.extend_by_rows(&columns, rows, write_ordered);
    }

    #[inline(always)]
    fn extend_by_rows(
        &mut self,
        columns: &[(Cow<'_, Vector>, SortOrder)],
        rows: usize,
        write: impl Fn(&Vector, usize, SortOrder, &mut Vec<u8>),
    ) {
        self.ends.reserve(rows);
        self.bytes.reserve(8 + 4 * rows * columns.len());
        for row in 0..rows {
            for (vector, order) in columns {
                write(vector, row, *order, &mut self.bytes);
            }
            self.ends.push(self.bytes.len());
        }
    }

    pub fn push(&mut self, key: &[u8]) {
        self.bytes.extend_from_slice(key);
        self.ends.push(self.bytes.len());
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        &self.bytes[if row == 0 { 0 } else { self.ends[row - 1] }..self.ends[row]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len()).map(|row| self.get(row))
    }

    pub fn memory(&self) -> usize {
        self.bytes.len() + size_of_val(&*self.ends)
    }

    /// The rows in key order. Equal keys keep their order.
    pub fn sorted_rows(&self) -> Vec<u32> {
        sort_rows(self)
    }

    /// Eight bytes of a key from `depth` on, as a number. Zeros pad a key that ends sooner.
    #[inline(always)]
    pub(super) fn word(&self, row: usize, depth: usize) -> u64 {
        let (start, end) = (if row == 0 { 0 } else { self.ends[row - 1] } + depth, self.ends[row]);
        let len = end.saturating_sub(start).min(8);
        match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(&bytes) => u64::from_be_bytes(bytes) & !(u64::MAX >> (4 * len) >> (4 * len)),
            None => (0..len).fold(0, |word, at| word | u64::from(self.bytes[start + at]) << (56 - 8 * at)),
        }
    }
}

fn comparable_columns<'a>(columns: &[KeyColumn<'a>]) -> SmallVec<[(Cow<'a, Vector>, SortOrder); 4]> {
    columns.iter().map(|column| (comparable(column.ty, column.vector), column.order)).collect()
}

#[inline(always)]
fn write_compact(vector: &Vector, row: usize, order: SortOrder, out: &mut Vec<u8>) {
    let value = match &vector.data {
        _ if vector.is_null(row) => return write_ordered(vector, row, order, out),
        Data::I16(values) => values[row].into(),
        Data::I32(values) => values[row].into(),
        Data::I64(values) | Data::Decimal(values, _) => values[row],
        _ => return write_ordered(vector, row, order, out),
    };
    short_integer::write(value ^ -i64::from(order.descending), out);
}

/// Writes a fixed-width column without NULLs into keys that are `stride` apart, and returns its width.
fn write_column(vector: &Vector, order: SortOrder, keys: &mut [u8], stride: usize) -> usize {
    #[inline(always)]
    fn write<T: Copy, const N: usize>(
        values: &[T],
        keys: &mut [u8],
        stride: usize,
        bytes: impl Fn(T) -> [u8; N],
    ) -> usize {
        keys.chunks_mut(stride).zip(values).for_each(|(key, &value)| key[..N].copy_from_slice(&bytes(value)));
        N
    }
    let flip = -i8::from(order.descending);
    match &vector.data {
        Data::Bool(values) => write(values, keys, stride, |value| (i8::from(value) ^ flip).to_be_bytes()),
        Data::I16(values) => write(values, keys, stride, |value| (value ^ i16::MIN ^ i16::from(flip)).to_be_bytes()),
        Data::I32(values) => write(values, keys, stride, |value| (value ^ i32::MIN ^ i32::from(flip)).to_be_bytes()),
        Data::I64(values) | Data::Decimal(values, _) => {
            write(values, keys, stride, |value| (value ^ i64::MIN ^ i64::from(flip)).to_be_bytes())
        }
        Data::I128(values) => write(values, keys, stride, |value| (value ^ i128::MIN ^ i128::from(flip)).to_be_bytes()),
        Data::F32(_) | Data::F64(_) | Data::Bytes(_) => unreachable!("the column holds integers"),
    }
}

/// One value of a comparable vector, ascending with NULL last.
pub(super) fn write_value(vector: &Vector, row: usize, out: &mut Vec<u8>) {
    write_ordered(vector, row, SortOrder::ASCENDING, out);
}

#[inline(always)]
fn write_ordered(vector: &Vector, row: usize, order: SortOrder, out: &mut Vec<u8>) {
    if vector.is_null(row) {
        return out.push(if order.nulls_first { NULL_FIRST } else { NULL_LAST });
    }
    out.push(PRESENT);
    let start = out.len();
    match &vector.data {
        Data::Bool(values) => out.push(values[row].into()),
        Data::I16(values) => out.extend_from_slice(&(values[row] ^ i16::MIN).to_be_bytes()),
        Data::I32(values) => out.extend_from_slice(&(values[row] ^ i32::MIN).to_be_bytes()),
        Data::I64(values) | Data::Decimal(values, _) => out.extend_from_slice(&(values[row] ^ i64::MIN).to_be_bytes()),
        Data::I128(values) => out.extend_from_slice(&(values[row] ^ i128::MIN).to_be_bytes()),
        Data::F32(_) | Data::F64(_) => unreachable!("comparable vectors hold no floats"),
        Data::Bytes(strings) => write_escaped(strings.get(row), out),
    }
    if order.descending {
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

fn write_escaped(mut value: &[u8], out: &mut Vec<u8>) {
    while let Some(special) = memchr::memchr2(0, 1, value) {
        out.extend_from_slice(&value[..special]);
        out.extend([1, value[special] + 1]);
        value = &value[special + 1..];
    }
    out.extend_from_slice(value);
    out.push(0);
}
