//! How numerics are held in vectors and keys.

use std::borrow::Cow;
use std::io::Write;

use dashu_int::ops::{DivRem, UnsignedAbs};
use dashu_int::{IBig, Sign};

use super::{Numeric, Small};
use crate::{Data, Result, Strings, StringsWriter, Value, Vector, error};

/// NaN among scaled integers. As in PostgreSQL, it equals itself and sorts last.
pub const DECIMAL_NAN: i64 = i64::MAX;

pub(super) const FINITE: u8 = 0;
const NAN: u8 = 1;
const INFINITY: u8 = 2;
const NEGATIVE_INFINITY: u8 = 3;

impl Numeric {
    pub fn from_decimal(units: i64, scale: u8) -> Self {
        if units == DECIMAL_NAN { Self::NaN } else { Self::Finite { units: units.into(), scale: scale.into() } }
    }

    /// From a vector in either form. The row is not NULL.
    pub fn at(vector: &Vector, row: usize) -> Self {
        match &vector.data {
            Data::Decimal(units, scale) => Self::from_decimal(units[row], *scale),
            data => Self::decode(data.strings().get(row)),
        }
    }

    pub fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Decimal(units, scale) => Some(Self::from_decimal(*units, *scale)),
            _ => value.as_bytes().map(Self::decode),
        }
    }

    /// As a `Decimal` where it fits, so that kernels keep to their fast paths.
    pub fn to_value(&self) -> Value {
        if let Self::Finite { scale: scale @ ..=18, .. } = *self
            && let Some(units) = self.exact_units(scale as u8)
        {
            return Value::Decimal(units, scale as u8);
        }
        let mut bytes = Vec::new();
        self.encode(&mut bytes);
        bytes.into()
    }

    /// The value at `wanted` scale, if a `Decimal` holds it exactly.
    pub fn exact_units(&self, wanted: u8) -> Option<i64> {
        let Self::Finite { units, scale } = self else {
            return (*self == Self::NaN).then_some(DECIMAL_NAN);
        };
        let wanted = u16::from(wanted);
        if wanted == *scale {
            return i64::try_from(units).ok().filter(|&units| units != DECIMAL_NAN);
        }
        let factor = IBig::from(10).pow(scale.abs_diff(wanted).into());
        let (units, rest) = if wanted >= *scale { (units * factor, IBig::ZERO) } else { units.div_rem(factor) };
        i64::try_from(units).ok().filter(|&units| rest.is_zero() && units != DECIMAL_NAN)
    }

    /// A kind byte; for a finite value then the scale and the units in two's complement, both little-endian.
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::NaN => out.push(NAN),
            Self::Infinity => out.push(INFINITY),
            Self::NegativeInfinity => out.push(NEGATIVE_INFINITY),
            Self::Finite { units, scale } => match i128::try_from(units) {
                Ok(units) => Small { units, scale: *scale }.encode(out),
                Err(_) => {
                    out.push(FINITE);
                    out.extend(scale.to_le_bytes());
                    out.extend_from_slice(&units.to_le_bytes());
                }
            },
        }
    }

    /// The empty slot of a NULL reads as NaN.
    pub fn decode(bytes: &[u8]) -> Self {
        match bytes {
            [FINITE, low, high, units @ ..] => {
                Self::Finite { units: IBig::from_le_bytes(units), scale: u16::from_le_bytes([*low, *high]) }
            }
            [INFINITY] => Self::Infinity,
            [NEGATIVE_INFINITY] => Self::NegativeInfinity,
            _ => Self::NaN,
        }
    }

    /// Bytes that sort as the values do, whatever their scales: a class, an exponent, then the significant digits.
    pub(crate) fn write_comparable(&self, out: &mut Vec<u8>) {
        let (units, scale) = match self {
            Self::NegativeInfinity => return out.push(2),
            Self::Finite { units, .. } if units.is_zero() => return out.push(4),
            Self::Finite { units, scale } => (units, *scale),
            Self::Infinity => return out.push(6),
            Self::NaN => return out.push(7),
        };
        let negative = units.sign() == Sign::Negative;
        out.push(if negative { 3 } else { 5 });
        let start = out.len();
        out.extend([0; 3]);
        match i128::try_from(units) {
            Ok(small) => out.extend_from_slice(itoa::Buffer::new().format(small.unsigned_abs()).as_bytes()),
            Err(_) => write!(out, "{}", units.unsigned_abs()).expect("a Vec takes any write"),
        }
        let exponent = (out.len() - start - 3) as i32 - i32::from(scale) + 0x80_8080;
        out[start..start + 3].copy_from_slice(&exponent.to_be_bytes()[1..]);
        while out.last() == Some(&b'0') {
            out.pop();
        }
        if negative {
            out.push(0);
            out[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
    }
}

pub fn to_general(vector: &Vector) -> Cow<'_, Vector> {
    let Data::Decimal(units, scale) = &vector.data else {
        return Cow::Borrowed(vector);
    };
    let mut strings = Strings::with_capacity(units.len());
    let mut writer = strings.writer();
    for &units in units {
        writer.push_with(|out| Numeric::from_decimal(units, *scale).encode(out));
    }
    Cow::Owned(Vector { data: Data::Bytes(strings), nulls: vector.nulls.clone() })
}

/// For values that their type has already rounded to `scale`.
pub fn to_decimal(vector: &Vector, scale: u8) -> Result<Vector> {
    let units = (0..vector.len()).map(|row| match vector.is_null(row) {
        true => Ok(0),
        false => Numeric::at(vector, row)
            .exact_units(scale)
            .ok_or_else(|| error!(NUMERIC_VALUE_OUT_OF_RANGE, "numeric field overflow")),
    });
    Ok(Vector { data: Data::Decimal(units.collect::<Result<_>>()?, scale), nulls: vector.nulls.clone() })
}

/// Bytes that are equal exactly when the numerics are, and short for a short number.
pub fn trimmed_forms(vector: &Vector) -> Vector {
    let mut strings = Strings::with_capacity(vector.len());
    let mut writer = strings.writer();
    match &vector.data {
        Data::Decimal(units, 0) if !vector.has_nulls() && !units.contains(&DECIMAL_NAN) => {
            units.iter().for_each(|&units| writer.push(&short_form(units, 0)));
        }
        _ => (0..vector.len()).for_each(|row| push_trimmed(vector, row, &mut writer)),
    }
    Vector { data: Data::Bytes(strings), nulls: vector.nulls.clone() }
}

#[inline(always)]
fn push_trimmed(vector: &Vector, row: usize, writer: &mut StringsWriter<'_>) {
    if vector.is_null(row) {
        return writer.push(&[]);
    }
    let narrow = |small: Small| Some((i64::try_from(small.units).ok()?, small.scale));
    if let Some((mut units, mut scale)) = Small::at(vector, row).and_then(narrow) {
        while scale > 0 && units % 10 == 0 {
            (units, scale) = (units / 10, scale - 1);
        }
        return writer.push(&short_form(units, scale));
    }
    let value = Numeric::at(vector, row).trimmed();
    match value.parts().and_then(|(units, scale)| Some((i64::try_from(units).ok()?, scale))) {
        Some((units, scale)) => writer.push(&short_form(units, scale)),
        None => writer.push_with(|out| value.encode(out)),
    }
}

/// It fits in a string's view, and starts as no encoded numeric does.
#[inline(always)]
fn short_form(units: i64, scale: u16) -> [u8; 12] {
    let mut form = [u8::MAX; 12];
    form[2..4].copy_from_slice(&scale.to_le_bytes());
    form[4..].copy_from_slice(&units.to_le_bytes());
    form
}
