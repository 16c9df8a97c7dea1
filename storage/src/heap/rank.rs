//! Values as 64-bit integers in their SQL order, which is what summaries hold and range tests compare.

use types::order::{compares_as_stored, float_rank};
use types::{Physical, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranking {
    Integer,
    F32,
    F64,
    /// The first eight bytes, so values that differ may tie.
    Prefix,
}

impl Ranking {
    pub fn of(ty: Type) -> Option<Self> {
        match ty.physical() {
            Physical::F32 => Some(Self::F32),
            Physical::F64 => Some(Self::F64),
            Physical::I128 => None,
            Physical::Bytes => compares_as_stored(ty).then_some(Self::Prefix),
            _ => compares_as_stored(ty).then_some(Self::Integer),
        }
    }

    /// Of a value in a fixed-width column.
    #[inline(always)]
    pub fn of_stored(self, stored: i64) -> i64 {
        match self {
            Self::F32 => float_rank(f32::from_bits(stored as u32).into()),
            Self::F64 => float_rank(f64::from_bits(stored as u64)),
            Self::Integer | Self::Prefix => stored,
        }
    }
}

pub fn rank_of_value(value: &Value) -> Option<i64> {
    match *value {
        Value::Bool(value) => Some(value.into()),
        Value::Decimal(units, _) => Some(units),
        Value::F32(value) => Some(float_rank(value.into())),
        Value::F64(value) => Some(float_rank(value)),
        _ => value.as_i64(),
    }
}

/// A value shorter than eight bytes is padded with `padding`.
#[inline]
pub fn rank_of_prefix(value: &[u8], padding: u8) -> i64 {
    let prefix =
        value.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *value.get(at).unwrap_or(&padding)));
    i64::from_be_bytes(prefix) ^ i64::MIN
}
