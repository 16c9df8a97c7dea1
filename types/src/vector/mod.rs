//! A column of values.

mod data;
mod packed;
mod strings;

use std::borrow::Cow;
use std::ops::Range;

pub use data::{Data, Native};
pub(crate) use packed::take_array;
pub use packed::{Cells, same_cell};
pub use strings::{Strings, StringsWriter, View};

use crate::{Physical, Result, Value, match_data, numeric};

/// In a list of rows to gather, asks for a NULL.
pub const NO_ROW: u32 = u32::MAX;

/// A NULL's slot in `data` holds some value of the physical form, which need not be valid for the SQL type.
#[derive(Clone, Debug)]
pub struct Vector {
    pub data: Data,
    /// As long as `data`. It may be present though no value is NULL.
    pub nulls: Option<Vec<bool>>,
}

impl Vector {
    pub fn new(physical: Physical) -> Self {
        Self::with_capacity(physical, 0)
    }

    pub fn with_capacity(physical: Physical, rows: usize) -> Self {
        Data::with_capacity(physical, rows).into()
    }

    pub fn all_null(physical: Physical, len: usize) -> Self {
        let mut data = Data::with_capacity(physical, len);
        data.resize(len);
        Self { data, nulls: Some(vec![true; len]) }
    }

    /// `physical` is the form to use if the value is NULL.
    pub fn single(physical: Physical, value: &Value) -> Self {
        let mut vector = Self::with_capacity(value.physical().unwrap_or(physical), 1);
        vector.push(value);
        vector
    }

    pub fn from_values<'a>(physical: Physical, values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut vector = Self::new(physical);
        values.into_iter().for_each(|value| vector.push(value));
        vector
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.data.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn physical(&self) -> Physical {
        self.data.physical()
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls[row])
    }

    pub fn has_nulls(&self) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.contains(&true))
    }

    /// Panics on another form.
    #[inline]
    pub fn values<T: Native>(&self) -> &[T] {
        T::slice(&self.data)
    }

    /// Panics on another form.
    #[inline]
    pub fn strings(&self) -> &Strings {
        self.data.strings()
    }

    pub fn value(&self, row: usize) -> Value {
        match &self.data {
            _ if self.is_null(row) => Value::Null,
            Data::Decimal(units, scale) => Value::Decimal(units[row], *scale),
            data => match_data!(data, values => values[row].into(), strings => strings.get(row).into()),
        }
    }

    pub fn push_null(&mut self) {
        let len = self.len();
        self.data.resize(len + 1);
        self.nulls.get_or_insert_with(|| vec![false; len]).push(true);
    }

    pub fn push(&mut self, value: &Value) {
        match (&mut self.data, value) {
            (_, Value::Null) => return self.push_null(),
            (Data::Bool(values), Value::Bool(value)) => values.push(*value),
            (Data::I16(values), Value::I16(value)) => values.push(*value),
            (Data::I32(values), Value::I32(value)) => values.push(*value),
            (Data::I64(values), Value::I64(value)) => values.push(*value),
            (Data::I128(values), Value::I128(value)) => values.push(*value),
            (Data::F32(values), Value::F32(value)) => values.push(*value),
            (Data::F64(values), Value::F64(value)) => values.push(*value),
            (Data::Decimal(values, scale), Value::Decimal(value, its_scale)) if scale == its_scale => {
                values.push(*value);
            }
            (Data::Bytes(strings), Value::Bytes(value)) => strings.push(value),
            _ => return self.append(&Self::single(Physical::Bytes, value)),
        }
        if let Some(nulls) = &mut self.nulls {
            nulls.push(false);
        }
    }

    pub fn truncate(&mut self, len: usize) {
        self.data.resize(len.min(self.len()));
        if let Some(nulls) = &mut self.nulls {
            nulls.truncate(len);
        }
    }

    /// Copies, so that nothing of `source` stays alive.
    pub fn append(&mut self, source: &Self) {
        self.append_range(source, 0..source.len());
    }

    pub fn append_range(&mut self, source: &Self, rows: Range<usize>) {
        self.extend_from(source, rows);
    }

    pub fn append_rows(&mut self, source: &Self, rows: &[u32]) {
        self.extend_from(source, rows.iter().map(|&row| row as usize));
    }

    fn extend_from(&mut self, source: &Self, rows: impl ExactSizeIterator<Item = usize> + Clone) {
        let len = self.len();
        let mut source = Cow::Borrowed(source);
        if self.physical() != source.physical() {
            self.agree_on_form(&mut source);
        }
        match (&mut self.nulls, &source.nulls) {
            (None, None) => {}
            (Some(nulls), None) => nulls.resize(len + rows.len(), false),
            (nulls, Some(theirs)) => {
                nulls.get_or_insert_with(|| vec![false; len]).extend(rows.clone().map(|row| theirs[row]));
            }
        }
        self.data.extend_from(&source.data, rows);
    }

    /// Only numerics differ in form. The general form holds them all, but one side may have no value to convert.
    #[cold]
    fn agree_on_form(&mut self, source: &mut Cow<'_, Self>) {
        let no_values = |vector: &Self| (0..vector.len()).all(|row| vector.is_null(row));
        if no_values(source) {
            *source = Cow::Owned(Self::all_null(self.physical(), source.len()));
        } else if self.is_empty() {
            *self = Self::new(source.physical());
        } else if no_values(self) {
            *self = Self::all_null(source.physical(), self.len());
        } else {
            if let Cow::Owned(general) = numeric::to_general(self) {
                *self = general;
            }
            if let Cow::Owned(general) = numeric::to_general(source) {
                *source = Cow::Owned(general);
            }
        }
    }

    /// The same values in the form that their type stores. Only a numeric ever changes.
    pub fn conform(&self, physical: Physical) -> Result<Cow<'_, Self>> {
        match physical {
            _ if physical == self.physical() => Ok(Cow::Borrowed(self)),
            Physical::Decimal(scale) => numeric::to_decimal(self, scale).map(Cow::Owned),
            _ => Ok(numeric::to_general(self)),
        }
    }

    #[must_use]
    pub fn gather(&self, rows: &[u32]) -> Self {
        fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| values[row as usize]).collect()
        }
        let data = match_data!(
            &self.data,
            values => Native::wrap(pick(values, rows)),
            strings => Data::Bytes(strings.with_views(pick(strings.views(), rows))),
        );
        self.derived(data, self.nulls.as_ref().map(|nulls| pick(nulls, rows)))
    }

    /// Like [`Self::gather`], with NULL for each [`NO_ROW`].
    #[must_use]
    pub fn gather_or_null(&self, rows: &[u32]) -> Self {
        if self.is_empty() {
            return Self::all_null(self.physical(), rows.len());
        }
        let present: Vec<u32> = rows.iter().map(|&row| if row == NO_ROW { 0 } else { row }).collect();
        let mut vector = self.gather(&present);
        let nulls = vector.nulls.get_or_insert_with(|| vec![false; rows.len()]);
        nulls.iter_mut().zip(rows).for_each(|(null, &row)| *null |= row == NO_ROW);
        vector
    }

    #[must_use]
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let data = match_data!(
            &self.data,
            values => Native::wrap(values[rows.clone()].to_vec()),
            strings => Data::Bytes(strings.with_views(strings.views()[rows.clone()].to_vec())),
        );
        self.derived(data, self.nulls.as_ref().map(|nulls| nulls[rows].to_vec()))
    }

    /// One row's value, `count` times.
    #[must_use]
    pub fn repeat(&self, row: usize, count: usize) -> Self {
        let data = match_data!(
            &self.data,
            values => Native::wrap(vec![values[row]; count]),
            strings => Data::Bytes(strings.with_views(vec![strings.views()[row]; count])),
        );
        self.derived(data, self.is_null(row).then(|| vec![true; count]))
    }

    /// Restores the scale, which [`Native::wrap`] does not know.
    fn derived(&self, data: Data, nulls: Option<Vec<bool>>) -> Self {
        match (data, &self.data) {
            (Data::I64(units), Data::Decimal(_, scale)) => Self { data: Data::Decimal(units, *scale), nulls },
            (data, _) => Self { data, nulls },
        }
    }

    pub fn memory(&self) -> usize {
        let data = match_data!(&self.data, values => size_of_val(&**values), strings => strings.memory());
        data + self.nulls.as_ref().map_or(0, Vec::len)
    }
}

impl From<Data> for Vector {
    fn from(data: Data) -> Self {
        Self { data, nulls: None }
    }
}

impl From<Strings> for Vector {
    fn from(strings: Strings) -> Self {
        Data::Bytes(strings).into()
    }
}

impl<T: Native> From<Vec<T>> for Vector {
    fn from(values: Vec<T>) -> Self {
        T::wrap(values).into()
    }
}
