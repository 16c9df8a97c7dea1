//! The values of a vector, in each physical form.

use super::Strings;
use crate::Physical;

#[derive(Clone, Debug)]
pub enum Data {
    Bool(Vec<bool>),
    I16(Vec<i16>),
    I32(Vec<i32>),
    I64(Vec<i64>),
    I128(Vec<i128>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    /// With the scale of all its values.
    Decimal(Vec<i64>, u8),
    Bytes(Strings),
}

/// Runs the first arm on the `Vec` of any fixed-width [`Data`], or else the second on its [`Strings`].
#[macro_export]
macro_rules! match_data {
    ($data:expr, $values:ident => $fixed:expr, $strings:pat => $bytes:expr $(,)?) => {
        match $data {
            $crate::Data::Bool($values) => $fixed,
            $crate::Data::I16($values) => $fixed,
            $crate::Data::I32($values) => $fixed,
            $crate::Data::I64($values) | $crate::Data::Decimal($values, _) => $fixed,
            $crate::Data::I128($values) => $fixed,
            $crate::Data::F32($values) => $fixed,
            $crate::Data::F64($values) => $fixed,
            $crate::Data::Bytes($strings) => $bytes,
        }
    };
}

impl Data {
    pub fn with_capacity(physical: Physical, rows: usize) -> Self {
        match physical {
            Physical::Bool => Self::Bool(Vec::with_capacity(rows)),
            Physical::I16 => Self::I16(Vec::with_capacity(rows)),
            Physical::I32 => Self::I32(Vec::with_capacity(rows)),
            Physical::I64 => Self::I64(Vec::with_capacity(rows)),
            Physical::I128 => Self::I128(Vec::with_capacity(rows)),
            Physical::F32 => Self::F32(Vec::with_capacity(rows)),
            Physical::F64 => Self::F64(Vec::with_capacity(rows)),
            Physical::Decimal(scale) => Self::Decimal(Vec::with_capacity(rows), scale),
            Physical::Bytes => Self::Bytes(Strings::with_capacity(rows)),
        }
    }

    #[inline]
    pub fn physical(&self) -> Physical {
        match self {
            Self::Bool(_) => Physical::Bool,
            Self::I16(_) => Physical::I16,
            Self::I32(_) => Physical::I32,
            Self::I64(_) => Physical::I64,
            Self::I128(_) => Physical::I128,
            Self::F32(_) => Physical::F32,
            Self::F64(_) => Physical::F64,
            Self::Decimal(_, scale) => Physical::Decimal(*scale),
            Self::Bytes(_) => Physical::Bytes,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        match_data!(self, values => values.len(), strings => strings.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Truncates, or pads with zeros and empty strings.
    pub fn resize(&mut self, len: usize) {
        match_data!(self, values => values.resize(len, Default::default()), strings => strings.resize(len));
    }

    /// `source` has the same physical form.
    #[inline]
    pub(super) fn extend_from(&mut self, source: &Self, rows: impl ExactSizeIterator<Item = usize>) {
        fn extend<T: Native>(values: &mut Vec<T>, source: &Data, rows: impl Iterator<Item = usize>) {
            let source = T::slice(source);
            values.extend(rows.map(|row| source[row]));
        }
        match_data!(self, values => extend(values, source, rows), strings => strings.extend_from(source.strings(), rows));
    }

    #[inline]
    pub fn strings(&self) -> &Strings {
        match self {
            Self::Bytes(strings) => strings,
            other => wrong_form("Bytes", other),
        }
    }
}

#[cold]
fn wrong_form(wanted: &str, found: &Data) -> ! {
    panic!("wanted a vector of {wanted}, found {:?}", found.physical())
}

/// A Rust type that a fixed-width vector holds. `i64` also reads a `Decimal`'s units.
pub trait Native:
    Copy + Default + PartialOrd + Send + Sync + bytemuck::NoUninit + Into<crate::Value> + 'static
{
    /// Panics on another form.
    fn slice(data: &Data) -> &[Self];
    fn vec(data: &mut Data) -> &mut Vec<Self>;
    fn wrap(values: Vec<Self>) -> Data;
    /// Its bits, with an integer's sign extended. An `i128` does not fit.
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
}

macro_rules! natives {
    ($($native:ty => $variant:ident $(| $alias:ident)?, |$it:ident| $to_word:expr, $from_word:expr;)*) => {$(
        impl Native for $native {
            #[inline]
            fn slice(data: &Data) -> &[Self] {
                match data {
                    Data::$variant(values) $(| Data::$alias(values, _))? => values,
                    other => wrong_form(stringify!($variant), other),
                }
            }

            #[inline]
            fn vec(data: &mut Data) -> &mut Vec<Self> {
                match data {
                    Data::$variant(values) $(| Data::$alias(values, _))? => values,
                    other => wrong_form(stringify!($variant), other),
                }
            }

            fn wrap(values: Vec<Self>) -> Data {
                Data::$variant(values)
            }

            #[inline(always)]
            fn to_word(self) -> u64 {
                let $it = self;
                $to_word
            }

            #[inline(always)]
            fn from_word($it: u64) -> Self {
                $from_word
            }
        }
    )*};
}

natives! {
    bool => Bool, |it| it.into(), it != 0;
    i16 => I16, |it| it as u64, it as i16;
    i32 => I32, |it| it as u64, it as i32;
    i64 => I64 | Decimal, |it| it as u64, it as i64;
    i128 => I128, |it| it as u64, it.into();
    f32 => F32, |it| it.to_bits().into(), f32::from_bits(it as u32);
    f64 => F64, |it| it.to_bits(), f64::from_bits(it);
}
