//! Exact arithmetic, with PostgreSQL's rules for the scale of each result.

use std::borrow::Cow;
use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivRem, SquareRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{MAX_PRECISION, MAX_SCALE, MAX_WHOLE_DIGITS, Numeric};
use crate::{Error, Result, Type, bail, error};

pub const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// The least significant digits in an inexact result.
pub(super) const MIN_SIGNIFICANT_DIGITS: i32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// Halves go away from zero.
    Nearest,
    TowardZero,
    Floor,
    Ceiling,
}

#[cold]
pub fn division_by_zero() -> Error {
    error!(DIVISION_BY_ZERO, "division by zero")
}

pub(super) fn overflow() -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "value overflows numeric format")
}

pub(super) fn power_of_ten(exponent: usize) -> IBig {
    POWERS_OF_TEN.get(exponent).map_or_else(|| IBig::from(10).pow(exponent), |&power| power.into())
}

/// Zero has none.
pub(super) fn digit_count(units: &IBig) -> i32 {
    match i128::try_from(units) {
        Ok(small) => small.unsigned_abs().checked_ilog10().map_or(0, |log| log as i32 + 1),
        Err(_) => units.unsigned_abs().ilog(&UBig::from(10u8)) as i32 + 1,
    }
}

/// To the nearest integer, halves away from zero.
#[inline]
pub fn divide_rounding(dividend: i128, divisor: i128) -> i128 {
    let quotient = dividend / divisor;
    let rest = (dividend - quotient * divisor).unsigned_abs();
    if rest >= divisor.unsigned_abs() - rest { quotient + dividend.signum() * divisor.signum() } else { quotient }
}

pub(super) fn divide_integers(dividend: IBig, divisor: &IBig, rounding: Rounding) -> IBig {
    let negative = (dividend < IBig::ZERO) != (*divisor < IBig::ZERO);
    let (quotient, rest) = dividend.div_rem(divisor);
    let away = !rest.is_zero()
        && match rounding {
            Rounding::Nearest => rest.unsigned_abs() << 1 >= divisor.unsigned_abs(),
            Rounding::TowardZero => false,
            Rounding::Floor => negative,
            Rounding::Ceiling => !negative,
        };
    if away { quotient + if negative { -1 } else { 1 } } else { quotient }
}

/// Multiplies by 10^`digits`, which may be negative.
pub(super) fn shift(units: &IBig, digits: i32, rounding: Rounding) -> IBig {
    match digits {
        0 => units.clone(),
        1.. => units * power_of_ten(digits as usize),
        _ => divide_integers(units.clone(), &power_of_ten(digits.unsigned_abs() as usize), rounding),
    }
}

/// The place and the value of the first digit in base 10,000, in which PostgreSQL estimates the size of a result.
pub(super) fn leading_group(units: &IBig, scale: u16) -> (i32, i32) {
    if units.is_zero() {
        return (0, 0);
    }
    let weight = (digit_count(units) - i32::from(scale) - 1).div_euclid(4);
    let group = shift(units, -(weight * 4 + i32::from(scale)), Rounding::TowardZero);
    (weight, i32::try_from(group).expect("four digits").abs())
}

/// The scale of a quotient, from the leading groups of its operands and the larger of their scales.
pub(super) fn quotient_scale(top: (i32, i32), bottom: (i32, i32), scale: u16) -> u16 {
    let weight = top.0 - bottom.0 - i32::from(top.1 <= bottom.1);
    (MIN_SIGNIFICANT_DIGITS - weight * 4).max(scale.into()).min(MAX_PRECISION) as u16
}

/// Both values' units at the larger of their scales.
fn align<'a>(left: (&'a IBig, u16), right: (&'a IBig, u16)) -> (Cow<'a, IBig>, Cow<'a, IBig>, u16) {
    let scale = left.1.max(right.1);
    let raise = |(units, own): (&'a IBig, u16)| match scale - own {
        0 => Cow::Borrowed(units),
        digits => Cow::Owned(units * power_of_ten(digits.into())),
    };
    (raise(left), raise(right), scale)
}

impl Numeric {
    pub const ZERO: Self = Self::Finite { units: IBig::ZERO, scale: 0 };
    pub const ONE: Self = Self::Finite { units: IBig::ONE, scale: 0 };

    pub fn new(units: impl Into<IBig>, scale: u16) -> Self {
        Self::Finite { units: units.into(), scale }
    }

    /// Refuses a value with too many digits.
    pub(super) fn checked(units: IBig, scale: i32) -> Result<Self> {
        let may_be_large = (&units).unsigned_abs().bit_len() > 3 * MAX_WHOLE_DIGITS as usize;
        if scale > MAX_SCALE || may_be_large && digit_count(&units) - scale > MAX_WHOLE_DIGITS {
            return Err(overflow());
        }
        Ok(Self::Finite { units, scale: scale as u16 })
    }

    /// The units and the scale of a finite value.
    #[inline]
    pub fn parts(&self) -> Option<(&IBig, u16)> {
        if let Self::Finite { units, scale } = self { Some((units, *scale)) } else { None }
    }

    pub fn scale(&self) -> Option<u16> {
        self.parts().map(|(_, scale)| scale)
    }

    pub fn is_nan(&self) -> bool {
        matches!(self, Self::NaN)
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self, Self::Infinity | Self::NegativeInfinity)
    }

    pub fn is_zero(&self) -> bool {
        self.parts().is_some_and(|(units, _)| units.is_zero())
    }

    /// NaN counts as positive, as it does when sorting.
    pub fn signum(&self) -> i32 {
        match self {
            Self::NegativeInfinity => -1,
            Self::Finite { units, .. } => units.cmp(&IBig::ZERO) as i32,
            Self::Infinity | Self::NaN => 1,
        }
    }

    pub(super) fn infinity(sign: i32) -> Self {
        match sign {
            0 => Self::NaN,
            1.. => Self::Infinity,
            _ => Self::NegativeInfinity,
        }
    }

    /// SQL's order, in which scales do not count.
    pub fn compare(&self, other: &Self) -> Ordering {
        if let (Some(left), Some(right)) = (self.parts(), other.parts()) {
            let (left, right, _) = align(left, right);
            return left.cmp(&right);
        }
        let class = |value: &Self| if value.is_nan() { 2 } else { i32::from(value.is_infinite()) * value.signum() };
        class(self).cmp(&class(other))
    }

    #[must_use]
    pub fn negated(&self) -> Self {
        match self {
            Self::Finite { units, scale } => Self::new(-units, *scale),
            Self::NaN => Self::NaN,
            _ => Self::infinity(-self.signum()),
        }
    }

    #[must_use]
    pub fn abs(&self) -> Self {
        if self.signum() < 0 { self.negated() } else { self.clone() }
    }

    pub fn plus(&self, other: &Self) -> Result<Self> {
        match self.plus_unbounded(other) {
            Self::Finite { units, scale } => Self::checked(units, scale.into()),
            special => Ok(special),
        }
    }

    /// For a running sum, which may pass the limit on digits as long as it comes back.
    #[must_use]
    pub fn plus_unbounded(&self, other: &Self) -> Self {
        match (self.parts(), other.parts()) {
            (Some(left), Some(right)) => {
                let (left, right, scale) = align(left, right);
                Self::new(&*left + &*right, scale)
            }
            (Some(_), None) => other.clone(),
            (None, None) if self != other => Self::NaN,
            (None, _) => self.clone(),
        }
    }

    /// Of a value that is not negative.
    #[must_use]
    pub fn square_root_at(&self, scale: u16) -> Self {
        let Some((units, own)) = self.parts() else { return self.clone() };
        let square = shift(units, 2 * (i32::from(scale) + 1) - i32::from(own), Rounding::TowardZero);
        Self::new(shift(&square.unsigned_abs().sqrt().into(), -1, Rounding::Nearest), scale)
    }

    pub fn minus(&self, other: &Self) -> Result<Self> {
        self.plus(&other.negated())
    }

    /// For the steps of a variance, which may pass the limits on digits.
    #[must_use]
    pub fn times_unbounded(&self, other: &Self) -> Self {
        match (self.parts(), other.parts()) {
            (Some(left), Some(right)) => Self::new(left.0 * right.0, left.1 + right.1),
            _ => self.times(other).unwrap_or(Self::NaN),
        }
    }

    pub fn times(&self, other: &Self) -> Result<Self> {
        match (self.parts(), other.parts()) {
            (Some(left), Some(right)) => {
                let (units, scale) = (left.0 * right.0, i32::from(left.1) + i32::from(right.1));
                if scale > MAX_SCALE {
                    return Self::checked(shift(&units, MAX_SCALE - scale, Rounding::Nearest), MAX_SCALE);
                }
                Self::checked(units, scale)
            }
            _ if self.is_nan() || other.is_nan() => Ok(Self::NaN),
            _ => Ok(Self::infinity(self.signum() * other.signum())),
        }
    }

    pub fn divided_by(&self, divisor: &Self) -> Result<Self> {
        let scale = self.parts().zip(divisor.parts()).map_or(0, |(top, bottom)| {
            quotient_scale(leading_group(top.0, top.1), leading_group(bottom.0, bottom.1), top.1.max(bottom.1))
        });
        self.divided_at(divisor, scale, Rounding::Nearest)
    }

    /// The quotient, at `scale`.
    pub fn divided_at(&self, divisor: &Self, scale: u16, rounding: Rounding) -> Result<Self> {
        match (self.parts(), divisor.parts()) {
            _ if self.is_nan() || divisor.is_nan() => Ok(Self::NaN),
            _ if divisor.is_zero() => Err(division_by_zero()),
            (Some(top), Some(bottom)) => {
                let digits = i32::from(scale) + i32::from(bottom.1) - i32::from(top.1);
                let (top, bottom) =
                    (shift(top.0, digits.max(0), rounding), shift(bottom.0, (-digits).max(0), rounding));
                Self::checked(divide_integers(top, &bottom, rounding), scale.into())
            }
            (Some(_), None) => Ok(Self::ZERO),
            (None, Some(_)) => Ok(Self::infinity(self.signum() * divisor.signum())),
            (None, None) => Ok(Self::NaN),
        }
    }

    pub fn remainder(&self, divisor: &Self) -> Result<Self> {
        match (self.parts(), divisor.parts()) {
            _ if self.is_nan() || divisor.is_nan() => Ok(Self::NaN),
            _ if divisor.is_zero() => Err(division_by_zero()),
            (Some(top), Some(bottom)) => {
                let (top, bottom, scale) = align(top, bottom);
                Ok(Self::new(&*top % &*bottom, scale))
            }
            (Some(_), None) => Ok(self.clone()),
            (None, _) => Ok(Self::NaN),
        }
    }

    /// To `digits` after the point, or before it if that is negative.
    pub fn round(&self, digits: i32, rounding: Rounding) -> Result<Self> {
        let Some((units, scale)) = self.parts() else { return Ok(self.clone()) };
        let digits = digits.clamp(-MAX_WHOLE_DIGITS - 1, MAX_SCALE);
        let units = shift(units, digits - i32::from(scale), rounding);
        if digits >= 0 { Self::checked(units, digits) } else { Self::checked(shift(&units, -digits, rounding), 0) }
    }

    /// Without zeros at the end of the fraction.
    #[must_use]
    pub fn trimmed(&self) -> Self {
        let Some((units, mut scale)) = self.parts() else { return self.clone() };
        if let Ok(mut small) = i64::try_from(units) {
            while scale > 0 && small % 10 == 0 {
                (small, scale) = (small / 10, scale - 1);
            }
            return Self::new(small, scale);
        }
        let mut units = units.clone();
        while scale > 0 && &units % 10 == 0 {
            units /= 10;
            scale -= 1;
        }
        Self::Finite { units, scale }
    }

    pub fn is_integer(&self) -> bool {
        self.parts().is_some_and(|(units, scale)| (units % power_of_ten(scale.into())).is_zero())
    }

    /// Rounded to the modifier of `ty`, if it has one.
    pub fn fit(self, ty: Type) -> Result<Self> {
        let Some((precision, scale)) = ty.precision_and_scale() else { return Ok(self) };
        let refuse = |why: String| {
            Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "numeric field overflow")
                .detail(format!("A field with precision {precision}, scale {scale} {why}.")))
        };
        if self.is_infinite() {
            return refuse("cannot hold an infinite value".into());
        }
        let rounded = self.round(scale, Rounding::Nearest)?;
        match (rounded.parts(), precision - scale) {
            (Some((units, own)), whole) if !units.is_zero() && digit_count(units) - i32::from(own) > whole => {
                let limit = if whole == 0 { "1".into() } else { format!("10^{whole}") };
                refuse(format!("must round to an absolute value less than {limit}"))
            }
            _ => Ok(rounded),
        }
    }

    /// Rounded to a Rust integer, for a cast to `ty`.
    pub fn to_integer<T: TryFrom<IBig>>(&self, ty: Type) -> Result<T> {
        match self {
            Self::Finite { units, scale } => T::try_from(shift(units, -i32::from(*scale), Rounding::Nearest))
                .map_err(|_| error!(NUMERIC_VALUE_OUT_OF_RANGE, "{ty} out of range")),
            Self::NaN => bail!(FEATURE_NOT_SUPPORTED, "cannot convert NaN to {ty}"),
            _ => bail!(FEATURE_NOT_SUPPORTED, "cannot convert infinity to {ty}"),
        }
    }

    /// The nearest float, which may be infinite.
    pub fn to_f64(&self) -> f64 {
        if let Some((units, scale @ ..=22)) = self.parts()
            && let Ok(small) = i64::try_from(units)
            && small.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS
        {
            // Both operands are exact, so the quotient is rounded once.
            return small as f64 / POWERS_OF_TEN[usize::from(scale)] as f64;
        }
        self.to_string().parse().expect("a numeric reads as a float")
    }

    /// Keeps this many significant digits.
    pub fn from_float(value: f64, digits: usize) -> Self {
        Self::parse(&format!("{value:.*e}", digits - 1)).expect("a float reads as a numeric").trimmed()
    }
}

impl From<i64> for Numeric {
    fn from(value: i64) -> Self {
        Self::new(value, 0)
    }
}
