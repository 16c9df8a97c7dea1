//! Reading one column back out of sort keys in their compact form.

use std::borrow::Cow;

use super::{SortKeys, comparable, compares_as_stored, short_integer};
use crate::{Data, Native, Physical, Type, Vector};

/// How one column lies in a key.
#[derive(Clone, Copy, Debug)]
pub struct KeyPart {
    form: Physical,
    descending: bool,
    is_reversible: bool,
}

impl KeyPart {
    pub fn new(ty: Type, descending: bool) -> Self {
        let form = comparable(ty, &Vector::new(ty.physical())).physical();
        Self { form, descending, is_reversible: compares_as_stored(ty) && form == ty.physical() }
    }

    /// For a column that was encoded from [`Self::verbatim_values`].
    pub fn verbatim(ty: Type) -> Self {
        Self { form: ty.physical(), descending: false, is_reversible: true }
    }

    /// Values to encode as `bytea`, ascending, so that a key carries them unchanged whatever their type.
    pub fn verbatim_values(ty: Type, vector: &Vector) -> crate::Result<Cow<'_, Vector>> {
        let data = match &vector.data {
            Data::F32(values) => Data::I32(values.iter().map(|value| value.to_bits() as i32).collect()),
            Data::F64(values) => Data::I64(values.iter().map(|value| value.to_bits() as i64).collect()),
            _ => return vector.conform(ty.physical()),
        };
        Ok(Cow::Owned(Vector { data, nulls: vector.nulls.clone() }))
    }

    /// Whether [`Self::read`] gives back the very values. It cannot where equal values differ, as `1.0` and `1.00` do.
    pub fn is_reversible(self) -> bool {
        self.is_reversible
    }

    fn flip(self) -> u8 {
        if self.descending { u8::MAX } else { 0 }
    }

    /// Of the column that these bytes start with, unless they end before it does.
    #[inline]
    pub fn length(self, bytes: &[u8]) -> Option<usize> {
        let (&marker, value) = bytes.split_first()?;
        let width = match self.form {
            Physical::Bool | Physical::I128 | Physical::Bytes if marker != SortKeys::VALUES_START => 0,
            Physical::Bool => 1,
            Physical::I128 => size_of::<i128>(),
            Physical::Bytes => memchr::memchr(self.flip(), value)? + 1,
            _ => short_integer::bytes_after(marker),
        };
        (width <= value.len()).then_some(1 + width)
    }

    /// Takes the column off the front of each of these whole keys.
    pub fn skip(self, keys: &mut [&[u8]]) {
        keys.iter_mut().for_each(|key| *key = &key[self.length(key).unwrap_or(key.len())..]);
    }

    /// The values at the front of these whole keys.
    pub fn read(self, keys: &[&[u8]]) -> Vector {
        let is_null = |key: &&[u8]| !(SortKeys::VALUES_START..SortKeys::VALUES_END).contains(&key[0]);
        let data = match self.form {
            Physical::Bool => self.fixed(keys, |[byte]| byte != 0),
            Physical::I16 => self.integers(keys, |value| value as i16),
            Physical::I32 => self.integers(keys, |value| value as i32),
            Physical::I64 | Physical::Decimal(_) => self.integers(keys, |value| value),
            Physical::I128 => self.fixed(keys, |bytes| i128::from_be_bytes(bytes) ^ i128::MIN),
            Physical::F32 => self.integers(keys, |value| f32::from_bits(value as u32)),
            Physical::F64 => self.integers(keys, |value| f64::from_bits(value as u64)),
            Physical::Bytes => self.strings(keys),
        };
        let data = match (data, self.form) {
            (Data::I64(units), Physical::Decimal(scale)) => Data::Decimal(units, scale),
            (data, _) => data,
        };
        Vector { data, nulls: keys.iter().any(is_null).then(|| keys.iter().map(is_null).collect()) }
    }

    fn integers<T: Native>(self, keys: &[&[u8]], convert: impl Fn(i64) -> T) -> Data {
        let flip = -i64::from(self.descending);
        let value = |key: &&[u8]| short_integer::read(key).map_or_else(T::default, |value| convert(value ^ flip));
        T::wrap(keys.iter().map(value).collect())
    }

    fn fixed<const N: usize, T: Native>(self, keys: &[&[u8]], convert: impl Fn([u8; N]) -> T) -> Data {
        let flip = self.flip();
        let value = |key: &&[u8]| match key[1..].first_chunk::<N>() {
            Some(bytes) if key[0] == SortKeys::VALUES_START => convert(bytes.map(|byte| byte ^ flip)),
            _ => T::default(),
        };
        T::wrap(keys.iter().map(value).collect())
    }

    fn strings(self, keys: &[&[u8]]) -> Data {
        let mut strings = crate::Strings::with_capacity(keys.len());
        let mut writer = strings.writer();
        for key in keys {
            let written = key.get(1..self.length(key).unwrap_or(1) - 1).unwrap_or_default();
            if !self.descending && !written.contains(&1) {
                writer.push(written);
                continue;
            }
            writer.push_with(|out| {
                let mut bytes = written.iter().map(|byte| byte ^ self.flip());
                while let Some(byte) = bytes.next() {
                    out.push(if byte == 1 { bytes.next().map_or(0, |escaped| escaped - 1) } else { byte });
                }
            });
        }
        Data::Bytes(strings)
    }
}
