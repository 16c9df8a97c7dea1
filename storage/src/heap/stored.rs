//! Columns in the form that pages hold, with large values as pointers, and copying them out of a page.

use std::borrow::Cow;
use std::ops::Range;

use multiversion::multiversion;
use smallvec::SmallVec;
use types::{Data, Error, Physical, Result, Strings, Value, Vector, match_data};

use super::lane::{Lane, with_lane};
use super::page::{Column, Encoding, MAX_SLOTS};

/// One stored value, of whatever type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell<'a> {
    Null,
    Integer(i128),
    Bytes(&'a [u8]),
    /// A pointer to a value that is out of line.
    External(&'a [u8]),
}

pub type Cells<'a> = SmallVec<[Cell<'a>; 16]>;

impl<'a> Cell<'a> {
    pub fn bytes(self) -> &'a [u8] {
        if let Self::Bytes(bytes) | Self::External(bytes) = self { bytes } else { &[] }
    }
}

/// Some of a page's slots.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    Runs(&'a [Range<usize>]),
    Slots(&'a [u16]),
}

impl Rows<'_> {
    /// Appends `value` of each slot.
    #[inline(always)]
    pub fn extend<T>(self, out: &mut Vec<T>, value: impl Fn(usize) -> T) {
        match self {
            Self::Runs(runs) => runs.iter().for_each(|run| out.extend(run.clone().map(&value))),
            Self::Slots(slots) => out.extend(slots.iter().map(|&slot| value(slot.into()))),
        }
    }
}

/// A NULL's value is zero or empty, so that it widens no encoding.
pub struct StoredColumn<'a> {
    pub vector: Cow<'a, Vector>,
    /// Which values are pointers. Empty if none is.
    pub external: Vec<bool>,
}

impl<'a> StoredColumn<'a> {
    pub fn with_capacity(physical: Physical, rows: usize) -> Self {
        Vector::with_capacity(physical, rows).into()
    }

    pub fn new(vector: &'a Vector, physical: Physical) -> Result<Self> {
        let Some(nulls) = vector.nulls.as_ref().filter(|_| vector.has_nulls()) else {
            return Ok(Self { vector: conformed(vector, physical)?, external: Vec::new() });
        };
        if !nulls.contains(&false) {
            return Ok(Vector::all_null(physical, vector.len()).into());
        }
        let mut vector = conformed(vector, physical)?.into_owned();
        match_data!(
            &mut vector.data,
            values => values.iter_mut().zip(nulls).filter(|(_, null)| **null).for_each(|(value, _)| *value = Default::default()),
            strings => if strings.views().iter().zip(nulls).any(|(view, &null)| null && !view.is_empty()) {
                *strings = strings.iter().zip(nulls).map(|(value, &null)| if null { &[] } else { value }).collect();
            },
        );
        Ok(vector.into())
    }

    /// Empty for text.
    pub fn fixed_bytes(&self) -> &[u8] {
        match_data!(&self.vector.data, values => bytemuck::cast_slice(values), _ => &[])
    }

    pub fn is_external(&self, row: usize) -> bool {
        self.external.get(row) == Some(&true)
    }

    #[inline]
    pub fn cell(&self, row: usize) -> Cell<'_> {
        match &self.vector.data {
            _ if self.vector.is_null(row) => Cell::Null,
            Data::Bytes(strings) if self.is_external(row) => Cell::External(strings.get(row)),
            Data::Bytes(strings) => Cell::Bytes(strings.get(row)),
            data => Cell::Integer(
                with_lane!(data.physical().width().unwrap_or(0), T => T::read(self.fixed_bytes(), row).wide()),
            ),
        }
    }

    pub fn gather(&self, rows: &[u32]) -> StoredColumn<'static> {
        let external = if self.external.is_empty() { &[] } else { rows };
        StoredColumn {
            vector: Cow::Owned(self.vector.gather(rows)),
            external: external.iter().map(|&row| self.external[row as usize]).collect(),
        }
    }

    pub fn push_from(&mut self, source: &StoredColumn<'_>, row: usize) {
        let len = self.vector.len();
        self.vector.to_mut().append_range(&source.vector, row..row + 1);
        if source.is_external(row) || !self.external.is_empty() {
            self.external.resize(len, false);
            self.external.push(source.is_external(row));
        }
    }

    /// Adds a value that takes as little room as one can among the others.
    pub fn push_filler(&mut self) {
        let vector = self.vector.to_mut();
        let (len, null) = (vector.len() + 1, vector.has_nulls());
        vector.data.resize(len);
        vector.nulls.iter_mut().for_each(|nulls| nulls.push(null));
        if !self.external.is_empty() {
            self.external.push(false);
        }
    }

    /// Appends `count` rows of a page's column.
    #[inline]
    pub fn append(&mut self, column: &Column<'_>, rows: Rows<'_>, count: usize, missing: &Value) {
        let vector = self.vector.to_mut();
        let (start, end) = (vector.len(), vector.len() + count);
        match (column.encoding, &mut vector.data) {
            (Encoding::Fixed(width), data) => append_fixed(data, column.bytes, width, rows),
            (Encoding::Plain, Data::Bytes(strings)) => append_plain(strings, column, rows),
            (Encoding::Dictionary, Data::Bytes(strings)) => append_coded(strings, column, rows, count),
            (Encoding::Lone, Data::Bytes(strings)) => (0..count).for_each(|_| strings.push(column.text(0))),
            (Encoding::Absent, _) if !missing.is_null() => {
                vector.append(&Vector::single(vector.physical(), missing).repeat(0, count));
            }
            (_, data) => {
                data.resize(end);
                let nulls = vector.nulls.get_or_insert_default();
                nulls.resize(start, false);
                nulls.resize(end, true);
            }
        }
        if !column.nulls.is_empty() {
            append_flags(vector.nulls.get_or_insert_default(), start, column.nulls, rows);
        } else if let Some(nulls) = &mut vector.nulls {
            nulls.resize(end, false);
        }
        if !column.external.is_empty() {
            append_flags(&mut self.external, start, column.external, rows);
        } else if !self.external.is_empty() {
            self.external.resize(end, false);
        }
    }
}

impl From<Vector> for StoredColumn<'_> {
    fn from(vector: Vector) -> Self {
        Self { vector: Cow::Owned(vector), external: Vec::new() }
    }
}

/// Checked here, because a page would take values of any form and fail only its readers.
fn conformed(vector: &Vector, physical: Physical) -> Result<Cow<'_, Vector>> {
    let is_numeric = |form| matches!(form, Physical::Decimal(_) | Physical::Bytes);
    if vector.physical() != physical && !(is_numeric(physical) && is_numeric(vector.physical())) {
        return Err(Error::internal(format!("a column of {physical:?} was given {:?}", vector.physical())));
    }
    vector.conform(physical)
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn append_fixed(data: &mut Data, bytes: &[u8], width: u8, rows: Rows<'_>) {
    #[inline(always)]
    fn widen<T>(out: &mut Vec<T>, bytes: &[u8], width: u8, rows: Rows<'_>, convert: impl Fn(i128) -> T) {
        with_lane!(width, Stored => match rows {
            Rows::Runs(runs) => {
                for run in runs {
                    let values = &bytes[run.start * Stored::WIDTH..run.end * Stored::WIDTH];
                    fill(out, Stored::each(values), |value| convert(value.wide()));
                }
            }
            Rows::Slots(slots) => fill(out, Stored::pick(bytes, slots), |value| convert(value.wide())),
        });
    }
    match data {
        Data::Bool(out) => widen(out, bytes, width, rows, |value| value != 0),
        Data::I16(out) => widen(out, bytes, width, rows, |value| value as i16),
        Data::I32(out) => widen(out, bytes, width, rows, |value| value as i32),
        Data::I64(out) | Data::Decimal(out, _) => widen(out, bytes, width, rows, |value| value as i64),
        Data::I128(out) => widen(out, bytes, width, rows, |value| value),
        Data::F32(out) => widen(out, bytes, width, rows, |value| f32::from_bits(value as u32)),
        Data::F64(out) => widen(out, bytes, width, rows, |value| f64::from_bits(value as u64)),
        Data::Bytes(_) => unreachable!("a text column is never stored as integers"),
    }
}

/// `Vec::extend`, with a loop that is sure to be compiled for the caller's instruction set.
#[inline(always)]
fn fill<S, T>(out: &mut Vec<T>, sources: impl ExactSizeIterator<Item = S>, convert: impl Fn(S) -> T) {
    out.reserve(sources.len());
    let mut written = 0;
    for (place, source) in out.spare_capacity_mut().iter_mut().zip(sources) {
        place.write(convert(source));
        written += 1;
    }
    // SAFETY: that many elements past the end were just written.
    unsafe { out.set_len(out.len() + written) };
}

fn append_plain(strings: &mut Strings, column: &Column<'_>, rows: Rows<'_>) {
    let mut writer = strings.writer();
    match rows {
        Rows::Runs(runs) => {
            for run in runs {
                let span = column.offset(run.start)..column.offset(run.end);
                writer.extend_packed(column.bytes, span, run.clone().map(|slot| column.plain(slot)));
            }
        }
        Rows::Slots(slots) => {
            slots.iter().for_each(|&slot| writer.push_within(column.bytes, column.plain(slot.into())))
        }
    }
}

fn append_coded(strings: &mut Strings, column: &Column<'_>, rows: Rows<'_>, count: usize) {
    let mut writer = strings.writer();
    let span = || column.entry_offset(0)..column.entry_offset(column.entries);
    let entries = || (0..column.entries).map(|code| column.entry(code));
    match rows {
        Rows::Runs(runs) => {
            let mut codes: SmallVec<[u8; MAX_SLOTS]> = SmallVec::new();
            runs.iter().for_each(|run| codes.extend_from_slice(&column.bytes[run.clone()]));
            writer.extend_coded(column.bytes, span(), entries(), &codes);
        }
        Rows::Slots(slots) if count > 2 * column.entries => {
            let mut codes: SmallVec<[u8; MAX_SLOTS]> = SmallVec::new();
            codes.extend(slots.iter().map(|&slot| column.bytes[usize::from(slot)]));
            writer.extend_coded(column.bytes, span(), entries(), &codes);
        }
        Rows::Slots(slots) => {
            for &slot in slots {
                writer.push_within(column.bytes, column.entry(column.bytes[usize::from(slot)].into()));
            }
        }
    }
}

fn append_flags(flags: &mut Vec<bool>, start: usize, bitmap: &[u8], rows: Rows<'_>) {
    flags.resize(start, false);
    rows.extend(flags, |slot| bitmap[slot / 8] >> (slot % 8) & 1 != 0);
}
