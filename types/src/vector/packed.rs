//! A vector as one run of bytes: inside arrays and records, and in spill files.
//!
//! The layout is a form byte, a scale byte, a 32-bit count, a byte that says whether NULL flags follow, those flags
//! (a byte each), and then the little-endian values. Values of varying length have a 32-bit length before each.

use super::{Data, Strings, Vector};
use crate::{Physical, match_data};

const FORMS: [Physical; 9] = [
    Physical::Bool,
    Physical::I16,
    Physical::I32,
    Physical::I64,
    Physical::I128,
    Physical::F32,
    Physical::F64,
    Physical::Decimal(0),
    Physical::Bytes,
];

impl Vector {
    pub fn pack(&self, out: &mut Vec<u8>) {
        let (form, scale) = match self.physical() {
            Physical::Decimal(scale) => (Physical::Decimal(0), scale),
            other => (other, 0),
        };
        let form = FORMS.iter().position(|&each| each == form).expect("every form is listed");
        out.extend([form as u8, scale]);
        out.extend((self.len() as u32).to_le_bytes());
        let nulls = self.nulls.as_ref().filter(|_| self.has_nulls());
        out.push(nulls.is_some().into());
        out.extend_from_slice(bytemuck::cast_slice(nulls.map_or(&[][..], Vec::as_slice)));
        match_data!(&self.data, values => out.extend_from_slice(bytemuck::cast_slice(values)), strings => {
            for (row, value) in strings.iter().enumerate() {
                let value = if self.is_null(row) { &[] } else { value };
                out.extend((value.len() as u32).to_le_bytes());
                out.extend_from_slice(value);
            }
        });
    }

    /// Reads what [`Self::pack`] wrote, and moves `bytes` past it.
    pub fn unpack(bytes: &mut &[u8]) -> Self {
        let [form, scale] = take_array(bytes);
        let len = u32::from_le_bytes(take_array(bytes)) as usize;
        let flags = |bytes: &[u8]| bytes.iter().map(|&byte| byte != 0).collect();
        let nulls = (take_array(bytes) == [1]).then(|| flags(take(bytes, len)));
        let physical = FORMS[usize::from(form)];
        let fixed = take(bytes, len * physical.width().unwrap_or(0));
        let data = match physical {
            Physical::Bool => Data::Bool(flags(fixed)),
            Physical::I16 => Data::I16(bytemuck::pod_collect_to_vec(fixed)),
            Physical::I32 => Data::I32(bytemuck::pod_collect_to_vec(fixed)),
            Physical::I64 => Data::I64(bytemuck::pod_collect_to_vec(fixed)),
            Physical::I128 => Data::I128(bytemuck::pod_collect_to_vec(fixed)),
            Physical::F32 => Data::F32(bytemuck::pod_collect_to_vec(fixed)),
            Physical::F64 => Data::F64(bytemuck::pod_collect_to_vec(fixed)),
            Physical::Decimal(_) => Data::Decimal(bytemuck::pod_collect_to_vec(fixed), scale),
            Physical::Bytes => {
                let mut strings = Strings::with_capacity(len);
                let mut writer = strings.writer();
                for _ in 0..len {
                    let size = u32::from_le_bytes(take_array(bytes)) as usize;
                    writer.push_within(bytes, 0..size);
                    take(bytes, size);
                }
                Data::Bytes(strings)
            }
        };
        Self { data, nulls }
    }

    /// A row's value as [`Cells`] would give it.
    #[inline]
    pub fn cell(&self, row: usize) -> Option<&[u8]> {
        let bytes =
            match_data!(&self.data, values => bytemuck::cast_slice(&values[row..=row]), strings => strings.get(row));
        Some(bytes).filter(|_| !self.is_null(row))
    }

    /// Appends one value of a packed vector.
    pub(crate) fn push_packed(&mut self, mut bytes: &[u8], row: usize) {
        let bytes = &mut bytes;
        let [form, scale] = take_array(bytes);
        let len = u32::from_le_bytes(take_array(bytes)) as usize;
        if take_array(bytes) == [1] && take(bytes, len)[row] != 0 {
            return self.push_null();
        }
        let physical = FORMS[usize::from(form)];
        take(bytes, row * physical.width().unwrap_or(0));
        self.push(&match physical {
            Physical::Bool => (bytes[0] != 0).into(),
            Physical::I16 => i16::from_le_bytes(take_array(bytes)).into(),
            Physical::I32 => i32::from_le_bytes(take_array(bytes)).into(),
            Physical::I64 => i64::from_le_bytes(take_array(bytes)).into(),
            Physical::I128 => i128::from_le_bytes(take_array(bytes)).into(),
            Physical::F32 => f32::from_le_bytes(take_array(bytes)).into(),
            Physical::F64 => f64::from_le_bytes(take_array(bytes)).into(),
            Physical::Decimal(_) => crate::Value::Decimal(i64::from_le_bytes(take_array(bytes)), scale),
            Physical::Bytes => {
                let mut next = || {
                    let size = u32::from_le_bytes(take_array(bytes)) as usize;
                    take(bytes, size)
                };
                (0..row).for_each(|_| _ = next());
                next().into()
            }
        });
    }
}

/// The bytes of each value of a packed vector, or None for a NULL.
#[derive(Clone)]
pub struct Cells<'a> {
    left: usize,
    width: Option<usize>,
    nulls: &'a [u8],
    values: &'a [u8],
}

impl<'a> Cells<'a> {
    #[inline]
    pub(crate) fn new(mut bytes: &'a [u8]) -> Self {
        let [form, _] = take_array(&mut bytes);
        let left = u32::from_le_bytes(take_array(&mut bytes)) as usize;
        let flags = if take_array(&mut bytes) == [1] { left } else { 0 };
        let (nulls, values) = bytes.split_at(flags);
        Self { left, width: FORMS[usize::from(form)].width(), nulls, values }
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Option<&'a [u8]>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let size = self.width.unwrap_or_else(|| u32::from_le_bytes(take_array(&mut self.values)) as usize);
        Some(Some(take(&mut self.values, size)).filter(|_| self.nulls.split_off_first() != Some(&1)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Cells<'_> {}

/// Whether two cells are equal. Most are too short to be worth a call of `memcmp`.
#[inline(always)]
pub fn same_cell(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len() && left.first() == right.first() && left == right
}

#[inline(always)]
fn take<'a>(bytes: &mut &'a [u8], count: usize) -> &'a [u8] {
    bytes.split_off(..count).expect("a packed vector is whole")
}

pub(crate) fn take_array<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
    take(bytes, N).try_into().expect("N bytes were taken")
}
