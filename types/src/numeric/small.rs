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
                let sign = -i128::from(*bytes.last()? >= 0x80);
                let units = bytes.iter().rev().fold(sign, |units, &byte| units << 8 | i128::from(byte));
                Some(Self { units, scale: u16::from_le_bytes([*low, *high]) })
            }
            _ => None,
        }
    }

    /// In the general form.
    #[inline]
    pub fn encode(self, out: &mut Vec<u8>) {
        let bits = 129 - (self.units ^ (self.units >> 127)).leading_zeros() as usize;
        let [low, high] = self.scale.to_le_bytes();
        let end = out.len() + 3 + bits.div_ceil(8);
        out.extend([FINITE, low, high]);
        out.extend(self.units.to_le_bytes());
        out.truncate(end);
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
