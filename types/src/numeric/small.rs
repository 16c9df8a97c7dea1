//! Arithmetic in 128 bits, for the values that fit. Every operation gives `None` when its result does not.

use dashu_int::IBig;

use super::arithmetic::{POWERS_OF_TEN, divide_rounding, quotient_scale};
use super::forms::FINITE;
use super::{DECIMAL_NAN, MAX_SCALE, Numeric};
use crate::{Data, Value, Vector};

/// A finite numeric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Small {
    pub units: i128,
    pub scale: u16,
}

impl Small {
    /// From a vector in either form.
    #[inline(always)]
    pub fn at(vector: &Vector, row: usize) -> Option<Self> {
        match &vector.data {
            Data::Decimal(units, scale) => Self::from_decimal(units[row], *scale),
            data => Self::decode(data.strings().get(row)),
        }
    }

    #[inline(always)]
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Decimal(units, scale) => Self::from_decimal(*units, *scale),
            _ => Self::decode(value.as_bytes()?),
        }
    }

    #[inline(always)]
    fn from_decimal(units: i64, scale: u8) -> Option<Self> {
        (units != DECIMAL_NAN).then(|| Self { units: units.into(), scale: scale.into() })
    }

    #[inline(always)]
    fn decode(stored: &[u8]) -> Option<Self> {
        match stored {
            [FINITE, low, high, bytes @ ..] if bytes.len() <= 16 => {
                let units = match (bytes.first_chunk(), bytes.last_chunk()) {
                    // The two words may overlap.
                    (Some(&first), Some(&last)) => {
                        i128::from(i64::from_le_bytes(last)) << (8 * (bytes.len() - 8))
                            | i128::from(u64::from_le_bytes(first))
                    }
                    _ => {
                        let sign = -i64::from(*bytes.last()? >= 0x80);
                        bytes.iter().rev().fold(sign, |units, &byte| units << 8 | i64::from(byte)).into()
                    }
                };
                Some(Self { units, scale: u16::from_le_bytes([*low, *high]) })
            }
            _ => None,
        }
    }

    /// In the general form.
    #[inline]
    pub fn encode(self, out: &mut Vec<u8>) {
        let (bytes, len) = self.encoded();
        let end = out.len() + len;
        out.extend(bytes);
        out.truncate(end);
    }

    /// With how many of the bytes count.
    #[inline(always)]
    fn encoded(self) -> ([u8; 19], usize) {
        let bits = 129 - (self.units ^ (self.units >> 127)).leading_zeros() as usize;
        let mut bytes = [FINITE; 19];
        bytes[1..3].copy_from_slice(&self.scale.to_le_bytes());
        bytes[3..].copy_from_slice(&self.units.to_le_bytes());
        (bytes, 3 + bits.div_ceil(8))
    }

    #[inline]
    pub fn to_value(self) -> Value {
        match i64::try_from(self.units) {
            Ok(units) if units != DECIMAL_NAN && self.scale <= 18 => Value::Decimal(units, self.scale as u8),
            _ => {
                let (bytes, len) = self.encoded();
                bytes[..len].into()
            }
        }
    }

    /// To the nearest.
    #[inline]
    pub fn rounded(self, scale: u16) -> Option<Self> {
        let units = match self.scale.checked_sub(scale) {
            Some(excess) => divide_rounding(self.units, *POWERS_OF_TEN.get(usize::from(excess))?),
            None => self.units_at(scale)?,
        };
        Some(Self { units, scale })
    }

    /// The units at a scale that is no smaller.
    #[inline]
    pub fn units_at(self, scale: u16) -> Option<i128> {
        match scale.checked_sub(self.scale)? {
            0 => Some(self.units),
            digits => self.units.checked_mul(*POWERS_OF_TEN.get(usize::from(digits))?),
        }
    }

    #[inline]
    pub fn plus(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Some(Self { units: self.units_at(scale)?.checked_add(other.units_at(scale)?)?, scale })
    }

    #[inline]
    pub fn minus(self, other: Self) -> Option<Self> {
        self.plus(Self { units: other.units.checked_neg()?, ..other })
    }

    #[inline]
    pub fn times(self, other: Self) -> Option<Self> {
        let scale = Some(self.scale + other.scale).filter(|&scale| i32::from(scale) <= MAX_SCALE)?;
        Some(Self { units: self.units.checked_mul(other.units)?, scale })
    }

    #[inline]
    pub fn divided_by(self, divisor: Self) -> Option<Self> {
        let scale = quotient_scale(self.leading_group()?, divisor.leading_group()?, self.scale.max(divisor.scale));
        let dividend = self.units_at(scale + divisor.scale).filter(|&units| units != i128::MIN)?;
        (divisor.units != 0).then(|| Self { units: divide_rounding(dividend, divisor.units), scale })
    }

    /// The place and the value of the first digit in base 10,000.
    #[inline]
    fn leading_group(self) -> Option<(i32, i32)> {
        let magnitude = u64::try_from(self.units.unsigned_abs()).ok()?;
        let Some(log) = magnitude.checked_ilog10() else { return Some((0, 0)) };
        let weight = (log as i32 - i32::from(self.scale)).div_euclid(4);
        let below = weight * 4 + i32::from(self.scale);
        let factor = POWERS_OF_TEN[below.unsigned_abs() as usize] as u64;
        Some((weight, if below >= 0 { magnitude / factor } else { magnitude * factor } as i32))
    }
}

impl From<Small> for Numeric {
    fn from(small: Small) -> Self {
        Self::Finite { units: IBig::from(small.units), scale: small.scale }
    }
}
