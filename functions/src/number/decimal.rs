//! Numeric arithmetic on whole vectors.
//!
//! Each operation tries the narrowest form first. `Decimal` operands whose sizes rule out overflow take a plain 64-bit
//! loop; NaN is the largest integer, so that one test excludes it too. Otherwise each row is tried in 128 bits, and
//! last in arbitrary precision.

use std::borrow::Cow;

use types::numeric::{DECIMAL_NAN, Numeric, POWERS_OF_TEN, Rounding, Small};
use types::{Data, Physical, Result, Vector};

use crate::Call;
use crate::kernel::{apply, apply2, magnitude_bits, map_rows, with_nulls, write_rows};

const MAX_SCALE: u8 = 18;

/// The 64-bit units of an operand, and how many bits they need.
struct Units<'a> {
    values: Cow<'a, [i64]>,
    scale: u8,
    bits: u32,
}

impl<'a> Units<'a> {
    fn of(vector: &'a Vector) -> Option<Self> {
        let (values, scale) = match &vector.data {
            Data::Decimal(values, scale) => (Cow::Borrowed(values.as_slice()), *scale),
            _ if vector.len() == 1 => {
                let small = Small::at(vector, 0).filter(|small| small.scale <= MAX_SCALE.into())?;
                (Cow::Owned(vec![small.units.try_into().ok()?]), small.scale as u8)
            }
            _ => return None,
        };
        let bits = magnitude_bits(&values);
        (bits < 62).then_some(Self { values, scale, bits })
    }

    /// At a scale that is no smaller.
    fn rescaled(self, scale: u8) -> Option<Self> {
        if scale == self.scale {
            return Some(self);
        }
        let factor = POWERS_OF_TEN[usize::from(scale - self.scale)] as i64;
        let bits = Some(self.bits + factor.ilog2() + 1).filter(|&bits| bits < 62)?;
        Some(Self { values: apply(&self.values, move |units| (units * factor, false)).0.into(), scale, bits })
    }

    fn rounded(self, scale: u8, rounding: Rounding) -> Option<Vec<i64>> {
        if scale >= self.scale {
            return self.rescaled(scale).map(|units| units.values.into_owned());
        }
        let step = POWERS_OF_TEN[usize::from(self.scale - scale)] as i64;
        let round = |units: i64| match rounding {
            Rounding::Nearest => (units + units.signum() * (step / 2)) / step,
            Rounding::TowardZero => units / step,
            Rounding::Floor => units.div_euclid(step),
            Rounding::Ceiling => -(-units).div_euclid(step),
        };
        Some(self.values.iter().map(|&units| round(units)).collect())
    }
}

fn aligned(call: &Call<'_>, combine: impl Fn(i64, i64) -> i64) -> Option<Vector> {
    let (left, right) = (Units::of(call.args[0])?, Units::of(call.args[1])?);
    let scale = left.scale.max(right.scale);
    let (units, _) =
        apply2(&left.rescaled(scale)?.values, &right.rescaled(scale)?.values, |a, b| (combine(a, b), false));
    Some(with_nulls(call, Data::Decimal(units, scale)))
}

fn product(call: &Call<'_>) -> Option<Vector> {
    let (left, right) = (Units::of(call.args[0])?, Units::of(call.args[1])?);
    let scale = Some(left.scale + right.scale).filter(|&scale| scale <= MAX_SCALE && left.bits + right.bits <= 62)?;
    let (units, _) = match left.bits.max(right.bits) {
        // AVX2 has one instruction for this, and needs six for a full product.
        ..=31 => apply2(&left.values, &right.values, |a, b| (i64::from(a as i32) * i64::from(b as i32), false)),
        _ => apply2(&left.values, &right.values, |a, b| (a * b, false)),
    };
    Some(with_nulls(call, Data::Decimal(units, scale)))
}

fn each_row(
    call: &Call<'_>,
    small: impl Fn(Small, Small) -> Option<Small>,
    large: fn(&Numeric, &Numeric) -> Result<Numeric>,
) -> Result<Vector> {
    write_rows(call, |row, out| {
        let ((left, i), (right, j)) = (row.slot(), row.slot());
        if left.is_null(i) || right.is_null(j) {
            return None;
        }
        if let Some(result) = Small::at(left, i).zip(Small::at(right, j)).and_then(|(a, b)| small(a, b)) {
            result.encode(out);
            return Some(Ok(()));
        }
        Some(large(&Numeric::at(left, i), &Numeric::at(right, j)).map(|result| result.encode(out)))
    })
}

pub(super) fn add(call: &Call<'_>) -> Result<Vector> {
    aligned(call, |a, b| a + b).map_or_else(|| each_row(call, Small::plus, Numeric::plus), Ok)
}

pub(super) fn subtract(call: &Call<'_>) -> Result<Vector> {
    aligned(call, |a, b| a - b).map_or_else(|| each_row(call, Small::minus, Numeric::minus), Ok)
}

pub(super) fn multiply(call: &Call<'_>) -> Result<Vector> {
    product(call).map_or_else(|| each_row(call, Small::times, Numeric::times), Ok)
}

pub(super) fn divide(call: &Call<'_>) -> Result<Vector> {
    each_row(call, Small::divided_by, Numeric::divided_by)
}

pub(super) fn remainder(call: &Call<'_>) -> Result<Vector> {
    let safe = Units::of(call.args[1]).is_some_and(|divisors| !divisors.values.contains(&0));
    safe.then(|| aligned(call, |a, b| a % b))
        .flatten()
        .map_or_else(|| each_row(call, |_, _| None, Numeric::remainder), Ok)
}

/// A function that keeps the scale and does not grow the size.
pub(super) fn unary(call: &Call<'_>, narrow: impl Fn(i64) -> i64, wide: fn(&Numeric) -> Numeric) -> Result<Vector> {
    match Units::of(call.args[0]) {
        Some(units) => {
            Ok(with_nulls(call, Data::Decimal(apply(&units.values, |it| (narrow(it), false)).0, units.scale)))
        }
        None => map_rows(call, |row| Some(wide(&row.take::<Numeric>()?))),
    }
}

/// To the number of digits in the second argument, or to an integer.
pub(super) fn round(call: &Call<'_>, rounding: Rounding) -> Result<Vector> {
    let scale = match call.args.get(1).map(|digits| digits.values::<i32>()) {
        None => Some(0),
        Some(&[digits]) => u8::try_from(digits).ok().filter(|&scale| scale <= MAX_SCALE),
        Some(_) => None,
    };
    match scale.and_then(|scale| Some(Data::Decimal(Units::of(call.args[0])?.rounded(scale, rounding)?, scale))) {
        Some(data) => Ok(with_nulls(call, data)),
        None => map_rows(call, |row| {
            let ((values, at), digits) = (row.slot(), row.take_or::<i32>(0)?);
            let small =
                || Small::at(values, at).filter(|_| rounding == Rounding::Nearest)?.rounded(digits.try_into().ok()?);
            let any = || Numeric::at(values, at).round(digits, rounding).map(|rounded| rounded.to_value());
            (!values.is_null(at)).then(|| small().map_or_else(any, |small| Ok(small.to_value())))
        }),
    }
}

/// To the modifier of the result's type, and in its stored form.
pub(crate) fn fit(call: &Call<'_>) -> Result<Vector> {
    let ty = call.returns;
    let (Physical::Decimal(scale), Some((precision, _))) = (ty.physical(), ty.precision_and_scale()) else {
        return map_rows(call, |row| Some(row.take::<Numeric>()?.fit(ty)));
    };
    let limit = POWERS_OF_TEN[precision as usize] as u64;
    let source = call.args[0];
    let rounded = Units::of(source).and_then(|units| units.rounded(scale, Rounding::Nearest));
    let units = match rounded.filter(|units| units.iter().all(|units| units.unsigned_abs() < limit)) {
        Some(units) => units,
        None => {
            let small = |row| {
                let units = Small::at(source, row)?.rounded(scale.into())?.units;
                (units.unsigned_abs() < limit.into()).then_some(units as i64)
            };
            let any = |row| Ok(Numeric::at(source, row).fit(ty)?.exact_units(scale).unwrap_or(DECIMAL_NAN));
            let each = |row| if source.is_null(row) { Ok(0) } else { small(row).map_or_else(|| any(row), Ok) };
            (0..source.len()).map(each).collect::<Result<_>>()?
        }
    };
    Ok(with_nulls(call, Data::Decimal(units, scale)))
}

pub(super) fn from_integers(call: &Call<'_>, integers: Vec<i64>) -> Result<Vector> {
    if integers.contains(&DECIMAL_NAN) {
        return map_rows(call, |row| Some(Numeric::from(row.take::<i64>()?)));
    }
    Ok(with_nulls(call, Data::Decimal(integers, 0)))
}

/// The nearest doubles, where they can be had by one exact division.
pub(super) fn to_floats(call: &Call<'_>) -> Option<Vector> {
    let units = Units::of(call.args[0]).filter(|units| units.bits <= f64::MANTISSA_DIGITS)?;
    let divisor = POWERS_OF_TEN[usize::from(units.scale)] as f64;
    Some(with_nulls(call, Data::F64(apply(&units.values, move |units| (units as f64 / divisor, false)).0)))
}
