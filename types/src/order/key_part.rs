//! Reading one column back out of sort keys.

use std::borrow::Cow;

use super::{SortKeys, comparable, compares_as_stored};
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
        match self.form.width() {
            _ if marker != SortKeys::VALUES_START => Some(1),
            Some(width) => (width <= value.len()).then_some(1 + width),
            None => memchr::memchr(self.flip(), value).map(|end| end + 2),
        }
    }

    /// Takes the column off the front of each of these whole keys.
    pub fn skip(self, keys: &mut [&[u8]]) {
        keys.iter_mut().for_each(|key| *key = &key[self.length(key).unwrap_or(key.len())..]);
    }

    /// The values at the front of these whole keys.
    pub fn read(self, keys: &[&[u8]]) -> Vector {
        let is_null = |key: &&[u8]| key[0] != SortKeys::VALUES_START;
        let data = match self.form {
            Physical::Bool => self.fixed(keys, |[byte]| byte != 0),
            Physical::I16 => self.fixed(keys, |bytes| i16::from_be_bytes(bytes) ^ i16::MIN),
            Physical::I32 => self.fixed(keys, |bytes| i32::from_be_bytes(bytes) ^ i32::MIN),
            Physical::I64 | Physical::Decimal(_) => self.fixed(keys, |bytes| i64::from_be_bytes(bytes) ^ i64::MIN),
            Physical::I128 => self.fixed(keys, |bytes| i128::from_be_bytes(bytes) ^ i128::MIN),
            Physical::F32 => self.fixed(keys, |bytes| f32::from_bits(u32::from_be_bytes(bytes) ^ (1 << 31))),
            Physical::F64 => self.fixed(keys, |bytes| f64::from_bits(u64::from_be_bytes(bytes) ^ (1 << 63))),
            Physical::Bytes => self.strings(keys),
        };
        let data = match (data, self.form) {
            (Data::I64(units), Physical::Decimal(scale)) => Data::Decimal(units, scale),
            (data, _) => data,
        };
        Vector { data, nulls: keys.iter().any(is_null).then(|| keys.iter().map(is_null).collect()) }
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
