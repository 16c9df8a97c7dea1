//! The operators and functions of `numeric`.

use std::cmp::Ordering;

use types::named::*;
use types::numeric::{Numeric, Rounding};
use types::{Result, bail};

use super::{decimal, out_of_range};
use crate::Registry;

pub(super) fn register(registry: &mut Registry) {
    const TWO: [types::Type; 2] = [NUMERIC, NUMERIC];
    registry.operator("+", "numeric_add", TWO, NUMERIC).strict_batch(decimal::add);
    registry.operator("-", "numeric_sub", TWO, NUMERIC).strict_batch(decimal::subtract);
    registry.operator("*", "numeric_mul", TWO, NUMERIC).strict_batch(decimal::multiply);
    registry.operator("/", "numeric_div", TWO, NUMERIC).strict_batch(decimal::divide);
    registry.operator("%", "numeric_mod", TWO, NUMERIC).strict_batch(decimal::remainder);
    registry.scalar("mod", TWO, NUMERIC).strict_batch(decimal::remainder);
    registry.scalar("div", TWO, NUMERIC).rows(|a: Numeric, b: Numeric| a.divided_at(&b, 0, Rounding::TowardZero));

    let negate = registry.operator("-", "numeric_uminus", [NUMERIC], NUMERIC).infallible();
    negate.strict_batch(|call| decimal::unary(call, |units| -units, Numeric::negated));
    let keep = registry.operator("+", "numeric_uplus", [NUMERIC], NUMERIC).infallible();
    keep.strict_batch(|call| decimal::unary(call, |units| units, Numeric::clone));
    let abs = |call: &crate::Call<'_>| decimal::unary(call, i64::abs, Numeric::abs);
    registry.operator("@", "numeric_abs", [NUMERIC], NUMERIC).infallible().strict_batch(abs);
    registry.scalar("abs", [NUMERIC], NUMERIC).infallible().strict_batch(abs);

    for (name, rounding, takes_digits) in [
        ("round", Rounding::Nearest, true),
        ("trunc", Rounding::TowardZero, true),
        ("floor", Rounding::Floor, false),
        ("ceil", Rounding::Ceiling, false),
        ("ceiling", Rounding::Ceiling, false),
    ] {
        registry.scalar(name, [NUMERIC], NUMERIC).strict_batch(move |call| decimal::round(call, rounding));
        if takes_digits {
            registry.scalar(name, [NUMERIC, INT4], NUMERIC).strict_batch(move |call| decimal::round(call, rounding));
        }
    }
    registry
        .scalar("sign", [NUMERIC], NUMERIC)
        .rows(|x: Numeric| if x.is_nan() { x } else { i64::from(x.signum()).into() });
    registry.scalar("scale", [NUMERIC], INT4).rows(|x: Numeric| x.scale().map(i32::from));
    registry.scalar("min_scale", [NUMERIC], INT4).rows(|x: Numeric| x.trimmed().scale().map(i32::from));
    registry.scalar("trim_scale", [NUMERIC], NUMERIC).rows(|x: Numeric| x.trimmed());
    registry.scalar("sqrt", [NUMERIC], NUMERIC).rows(|x: Numeric| x.sqrt());
    registry.scalar("exp", [NUMERIC], NUMERIC).rows(|x: Numeric| x.exp());
    registry.scalar("ln", [NUMERIC], NUMERIC).rows(|x: Numeric| x.ln());
    registry.scalar("log", TWO, NUMERIC).rows(|base: Numeric, x: Numeric| x.log(&base));
    for name in ["log", "log10"] {
        registry.scalar(name, [NUMERIC], NUMERIC).rows(|x: Numeric| x.log(&10.into()));
    }
    let power = |base: Numeric, exponent: Numeric| base.power(&exponent);
    registry.operator("^", "numeric_power", TWO, NUMERIC).rows(power);
    registry.scalar("power", TWO, NUMERIC).rows(power);
    registry.scalar("pow", TWO, NUMERIC).rows(power);
    registry.scalar("numeric_inc", [NUMERIC], NUMERIC).rows(|x: Numeric| x.plus(&Numeric::ONE));
    registry.scalar("gcd", TWO, NUMERIC).rows(gcd);
    registry.scalar("lcm", TWO, NUMERIC).rows(lcm);
    registry.scalar("factorial", [INT8], NUMERIC).rows(factorial);
    registry.scalar("width_bucket", [NUMERIC, NUMERIC, NUMERIC, INT4], INT4).rows(width_bucket);
}

fn gcd(mut a: Numeric, mut b: Numeric) -> Result<Numeric> {
    let Some((left, right)) = a.scale().zip(b.scale()) else { return Ok(Numeric::NaN) };
    while !b.is_zero() {
        runtime::check_interrupt()?;
        (b, a) = (a.remainder(&b)?, b);
    }
    a.abs().round(left.max(right).into(), Rounding::Nearest)
}

fn lcm(a: Numeric, b: Numeric) -> Result<Numeric> {
    let divisor = gcd(a.clone(), b.clone())?;
    match divisor.scale() {
        Some(scale) if !divisor.is_zero() => {
            a.divided_at(&divisor, 0, Rounding::TowardZero)?.times(&b)?.abs().round(scale.into(), Rounding::Nearest)
        }
        _ => Ok(divisor),
    }
}

fn factorial(n: i64) -> Result<Numeric> {
    /// The largest whose factorial a numeric holds.
    const LIMIT: i64 = 32_177;
    match n {
        ..0 => bail!(NUMERIC_VALUE_OUT_OF_RANGE, "factorial of a negative number is undefined"),
        0..=LIMIT => {
            let mut product = dashu_int::IBig::ONE;
            for factor in 2..=n {
                runtime::check_interrupt()?;
                product *= factor;
            }
            Ok(Numeric::new(product, 0))
        }
        _ => bail!(NUMERIC_VALUE_OUT_OF_RANGE, "value overflows numeric format"),
    }
}

fn width_bucket(value: Numeric, first: Numeric, last: Numeric, count: i32) -> Result<i32> {
    let facts = ([&value, &first, &last].into_iter().any(Numeric::is_nan), !first.is_infinite() && !last.is_infinite());
    width_bucket_by([&value, &first, &last], count, facts, Numeric::compare, || {
        let scaled = value.minus(&first)?.times(&i64::from(count).into())?;
        scaled.divided_at(&last.minus(&first)?, 0, Rounding::TowardZero)?.to_integer(INT4)
    })
}

/// `within` gives the bucket, from 0, of a value that lies between the bounds.
pub(super) fn width_bucket_by<T>(
    [value, first, last]: [&T; 3],
    count: i32,
    (has_nan, is_bounded): (bool, bool),
    compare: impl Fn(&T, &T) -> Ordering,
    within: impl FnOnce() -> Result<i32>,
) -> Result<i32> {
    let direction = compare(first, last);
    let fault = match direction {
        _ if count <= 0 => "count must be greater than zero",
        _ if has_nan => "operand, lower bound, and upper bound cannot be NaN",
        _ if !is_bounded => "lower and upper bounds must be finite",
        Ordering::Equal => "lower bound cannot equal upper bound",
        _ if compare(value, first) == direction => return Ok(0),
        _ if compare(value, last) != direction => return count.checked_add(1).ok_or_else(|| out_of_range(INT4)),
        _ => return Ok(within()? + 1),
    };
    bail!(INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION, "{fault}")
}
