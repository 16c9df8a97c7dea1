//! One value, for constants and parameters. Rows travel in vectors.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Physical;

/// `==` and `Hash` compare representations, so `1.0` differs from `1.00`. SQL's equality is in [`crate::order`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    I16(i16),
    I32(i32),
    I64(i64),
    I128(i128),
    F32(f32),
    F64(f64),
    Decimal(i64, u8),
    Bytes(Arc<[u8]>),
}

impl Value {
    /// Sets a NULL. With no old value to drop, the new one is written here and not copied, which would stall.
    #[inline(always)]
    pub fn fill(&mut self, value: Self) {
        debug_assert!(self.is_null());
        std::mem::forget(std::mem::replace(self, value));
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn physical(&self) -> Option<Physical> {
        Some(match self {
            Self::Null => return None,
            Self::Bool(_) => Physical::Bool,
            Self::I16(_) => Physical::I16,
            Self::I32(_) => Physical::I32,
            Self::I64(_) => Physical::I64,
            Self::I128(_) => Physical::I128,
            Self::F32(_) => Physical::F32,
            Self::F64(_) => Physical::F64,
            Self::Decimal(_, scale) => Physical::Decimal(*scale),
            Self::Bytes(_) => Physical::Bytes,
        })
    }

    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// Any integer of up to 64 bits.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Self::I16(value) => Some(value.into()),
            Self::I32(value) => Some(value.into()),
            Self::I64(value) => Some(value),
            _ => None,
        }
    }

    #[inline]
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    /// An empty slice would not do for `None`: its pointer dangles, and `memcmp` takes over 100 ns on such a one.
    fn identity(&self) -> (Option<Physical>, i128, Option<&[u8]>) {
        let bits = match *self {
            Self::Null | Self::Bytes(_) => 0,
            Self::Bool(value) => value.into(),
            Self::I16(value) => value.into(),
            Self::I32(value) => value.into(),
            Self::I64(value) | Self::Decimal(value, _) => value.into(),
            Self::I128(value) => value,
            Self::F32(value) => value.to_bits().into(),
            Self::F64(value) => value.to_bits().into(),
        };
        (self.physical(), bits, self.as_bytes())
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

macro_rules! conversions {
    ($($native:ty => $variant:ident),*) => {$(
        impl From<$native> for Value {
            #[inline]
            fn from(value: $native) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(bool => Bool, i16 => I16, i32 => I32, i64 => I64, i128 => I128, f32 => F32, f64 => F64);
conversions!(&[u8] => Bytes, Vec<u8> => Bytes);

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<crate::Oid> for Value {
    fn from(oid: crate::Oid) -> Self {
        Self::I64(oid.0.into())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
