//! Roots, logarithms and powers.
//!
//! Each first estimates the size of its result, from which PostgreSQL's rules give the scale. The work is then done in
//! binary fixed point, with enough spare bits that the last digit rounds correctly.

use std::f64::consts::{LN_2, LN_10, LOG2_10};
use std::sync::LazyLock;

use dashu_int::IBig;
use dashu_int::ops::{BitTest, SquareRoot, UnsignedAbs};

use super::arithmetic::{
    MIN_SIGNIFICANT_DIGITS, digit_count, divide_integers, leading_group, overflow, power_of_ten, shift,
};
use super::{MAX_PRECISION, MAX_WHOLE_DIGITS, Numeric, Rounding, division_by_zero};
use crate::{Result, bail};

/// The largest power of e that may be asked for.
const MAX_EXPONENT: f64 = 6000.0;

/// The scale of a result of about 10^`weight`.
fn result_scale(weight: i32, least: u16) -> u16 {
    (MIN_SIGNIFICANT_DIGITS - weight).max(least.into()).min(MAX_PRECISION) as u16
}

fn bit_len(integer: &IBig) -> i64 {
    integer.unsigned_abs().bit_len() as i64
}

fn times_power_of_two(integer: IBig, exponent: i64) -> IBig {
    if exponent >= 0 { integer << exponent as usize } else { integer >> exponent.unsigned_abs() as usize }
}

/// The rough common logarithm of a value's size.
fn rough_log10(units: &IBig, scale: u16) -> f64 {
    let dropped = (digit_count(units) - 17).max(0);
    shift(units, -dropped, Rounding::TowardZero).to_f64().value().abs().log10() + f64::from(dropped - i32::from(scale))
}

/// About the power of ten of a positive value's natural logarithm.
fn logarithm_weight(units: &IBig, scale: u16) -> i32 {
    let one = power_of_ten(scale.into());
    let distance = units - &one;
    match IBig::from((&distance).unsigned_abs()) * 10 <= one {
        true if distance.is_zero() => 0,
        true => digit_count(&distance) - i32::from(scale) - 1,
        false => (rough_log10(units, scale) * LN_10).abs().log10() as i32,
    }
}

/// Numbers with this many bits after the point.
#[derive(Clone, Copy)]
struct Fixed(usize);

impl Fixed {
    fn with_digits(digits: i32) -> Self {
        let bits = (f64::from(digits.max(0)) * LOG2_10) as usize;
        Self(bits + bits.isqrt() + 72)
    }

    fn one(self) -> IBig {
        IBig::ONE << self.0
    }

    /// How often to halve an argument before summing its series.
    fn reductions(self) -> usize {
        self.0.isqrt() / 3
    }

    /// Of a value near 1, as twice the inverse hyperbolic tangent of (x - 1) / (x + 1).
    fn ln_near_one(self, mut x: IBig) -> IBig {
        let roots = self.reductions() / 2;
        for _ in 0..roots {
            x = (x << self.0).unsigned_abs().sqrt().into();
        }
        let negative = x < self.one();
        let mut term = IBig::from(((&x - self.one()) << self.0).unsigned_abs()) / (x + self.one());
        let (square, mut sum, mut odd) = ((&term * &term) >> self.0, IBig::ZERO, 1u32);
        while !term.is_zero() {
            sum += &term / odd;
            (term, odd) = ((term * &square) >> self.0, odd + 2);
        }
        (if negative { -sum } else { sum }) << (roots + 1)
    }

    fn ln_two(self) -> IBig {
        const KEPT: Fixed = Fixed(4096);
        static KNOWN: LazyLock<IBig> = LazyLock::new(|| KEPT.ln_near_one(KEPT.one() << 1));
        if self.0 + 64 < KEPT.0 { &*KNOWN >> (KEPT.0 - self.0) } else { self.ln_near_one(self.one() << 1) }
    }

    fn ln(self, units: &IBig, scale: u16) -> IBig {
        let divisor = power_of_ten(scale.into());
        let twos = bit_len(units) - bit_len(&divisor);
        let near_one = times_power_of_two(units.clone(), self.0 as i64 - twos) / divisor;
        self.ln_near_one(near_one) + self.ln_two() * twos
    }

    fn exp(self, exponent: IBig, scale: u16) -> IBig {
        let ln_two = self.ln_two();
        let twos = divide_integers(exponent.clone(), &ln_two, Rounding::Floor);
        let small = (exponent - &twos * ln_two) >> self.reductions();
        let (mut sum, mut term, mut count) = (IBig::ZERO, self.one(), 1u32);
        while !term.is_zero() {
            sum += &term;
            (term, count) = (((term * &small) >> self.0) / count, count + 1);
        }
        for _ in 0..self.reductions() {
            sum = (&sum * &sum) >> self.0;
        }
        let twos = i64::try_from(twos).expect("the exponent was checked");
        (times_power_of_two(sum * power_of_ten(scale.into()), twos + 1 - self.0 as i64) + IBig::ONE) >> 1usize
    }
}

fn quotient_at(dividend: IBig, divisor: &IBig, scale: u16) -> Result<Numeric> {
    Numeric::checked(divide_integers(dividend * power_of_ten(scale.into()), divisor, Rounding::Nearest), scale.into())
}

impl Numeric {
    pub fn sqrt(&self) -> Result<Self> {
        if self.signum() < 0 {
            bail!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "cannot take square root of a negative number");
        }
        let scale = self.parts().map(|(units, scale)| result_scale(leading_group(units, scale).0 * 2 + 1, scale));
        Ok(self.square_root_at(scale.unwrap_or(0)))
    }

    pub fn exp(&self) -> Result<Self> {
        let Some((units, own)) = self.parts() else {
            return Ok(if self.signum() < 0 { Self::ZERO } else { self.clone() });
        };
        let rough = self.to_f64();
        let weight = (rough.clamp(-MAX_EXPONENT, MAX_EXPONENT) / LN_10) as i32;
        let scale = result_scale(weight, own);
        match rough {
            MAX_EXPONENT.. => Err(overflow()),
            _ if rough <= -MAX_EXPONENT => Ok(Self::new(0, scale)),
            _ => {
                let fixed = Fixed::with_digits(weight + i32::from(scale));
                Ok(Self::new(fixed.exp((units << fixed.0) / power_of_ten(own.into()), scale), scale))
            }
        }
    }

    fn check_logarithm(&self) -> Result<()> {
        match self.signum() {
            0 => bail!(INVALID_ARGUMENT_FOR_LOGARITHM, "cannot take logarithm of zero"),
            ..0 => bail!(INVALID_ARGUMENT_FOR_LOGARITHM, "cannot take logarithm of a negative number"),
            _ => Ok(()),
        }
    }

    pub fn ln(&self) -> Result<Self> {
        self.check_logarithm()?;
        let Some((units, own)) = self.parts() else { return Ok(self.clone()) };
        let scale = result_scale(logarithm_weight(units, own), own);
        let fixed = Fixed::with_digits(scale.into());
        quotient_at(fixed.ln(units, own), &fixed.one(), scale)
    }

    pub fn log(&self, base: &Self) -> Result<Self> {
        if self.is_nan() || base.is_nan() {
            return Ok(Self::NaN);
        }
        base.check_logarithm().and(self.check_logarithm())?;
        let (value, base) = match (self.parts(), base.parts()) {
            (Some(value), Some(base)) => (value, base),
            (Some(_), None) => return Ok(Self::ZERO),
            (None, Some(_)) => return Ok(Self::Infinity),
            (None, None) => return Ok(Self::NaN),
        };
        if *base.0 == power_of_ten(base.1.into()) {
            return Err(division_by_zero());
        }
        let (top, bottom) = (logarithm_weight(value.0, value.1), logarithm_weight(base.0, base.1));
        let scale = result_scale(top - bottom, value.1.max(base.1));
        let fixed = Fixed::with_digits(i32::from(scale) + (top - bottom).max(0) - bottom.min(0));
        quotient_at(fixed.ln(value.0, value.1), &fixed.ln(base.0, base.1), scale)
    }

    pub fn power(&self, exponent: &Self) -> Result<Self> {
        if self.is_nan() || exponent.is_nan() {
            return Ok(if self.compare(&Self::ONE).is_eq() || exponent.is_zero() { Self::ONE } else { Self::NaN });
        }
        if self.is_zero() && exponent.signum() < 0 {
            bail!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "zero raised to a negative power is undefined");
        }
        if self.signum() < 0 && !exponent.is_integer() && !exponent.is_infinite() {
            bail!(
                INVALID_ARGUMENT_FOR_POWER_FUNCTION,
                "a negative number raised to a non-integer power yields a complex result"
            );
        }
        let odd = exponent.is_integer() && !exponent.remainder(&2.into())?.is_zero();
        let base = self.abs();
        let size = match base.parts().zip(exponent.parts()) {
            Some((parts, power)) => {
                let whole = exponent.is_integer().then(|| shift(power.0, -i32::from(power.1), Rounding::Nearest));
                finite_power(parts, power, whole.and_then(|whole| i32::try_from(whole).ok()))?
            }
            None => match base.compare(&Self::ONE) as i32 * exponent.signum() {
                0 => Self::ONE,
                1.. => Self::Infinity,
                _ => Self::ZERO,
            },
        };
        Ok(if odd && self.signum() < 0 { size.negated() } else { size })
    }
}

/// Of a base that is not negative. `whole` is the exponent, if it is a small integer.
fn finite_power((units, own): (&IBig, u16), (power, power_scale): (&IBig, u16), whole: Option<i32>) -> Result<Numeric> {
    let least = own.max(power_scale);
    if units.is_zero() {
        let scale = result_scale(0, if whole.is_some() { least } else { 0 });
        return Ok(Numeric::new(if power.is_zero() { power_of_ten(scale.into()) } else { IBig::ZERO }, scale));
    }
    let power_digits = (digit_count(power) - i32::from(power_scale)).max(0);
    let logarithm = |fixed: Fixed| fixed.ln(units, own) * power / power_of_ten(power_scale.into());
    let (weight, limits) = match whole {
        Some(whole) => {
            (f64::from(whole) * rough_log10(units, own), -f64::from(MAX_PRECISION + 1)..MAX_WHOLE_DIGITS.into())
        }
        None => {
            // Digits beyond these could only confirm an overflow.
            let fixed = Fixed::with_digits(power_digits.min(i32::from(own) + 8));
            let rough = (logarithm(fixed) >> (fixed.0 - 40)).to_f64().value() * (-40.0 * LN_2).exp();
            let limit = (MAX_EXPONENT + 20.0) / LN_10;
            (rough / LN_10, -limit..limit)
        }
    };
    if weight > limits.end {
        return Err(overflow());
    }
    if weight < limits.start {
        return Ok(Numeric::new(0, MAX_PRECISION as u16));
    }
    let scale = result_scale(weight as i32, least);
    let digits = weight as i32 + i32::from(scale);
    let exact_bits = |whole: i32| bit_len(units).max(4 * i64::from(own)) * i64::from(whole.unsigned_abs());
    if let Some(whole) = whole.filter(|&whole| exact_bits(whole) <= 16 * i64::from(digits.max(512))) {
        let count = whole.unsigned_abs() as usize;
        let (top, bottom) = (units.pow(count), power_of_ten(usize::from(own) * count));
        return if whole < 0 { quotient_at(bottom, &top, scale) } else { quotient_at(top, &bottom, scale) };
    }
    let fixed = Fixed::with_digits(digits.max(0) + power_digits.min(i32::from(own) + 12));
    Numeric::checked(fixed.exp(logarithm(fixed), scale), scale.into())
}
