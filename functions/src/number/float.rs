//! Float arithmetic and mathematical functions. A result that leaves the range of floats is an error.

use types::named::*;
use types::numeric::division_by_zero;
use types::{Error, Result, bail, error};

use super::numeric::width_bucket_by;
use super::{float_overflow, float_underflow};
use crate::Registry;

// The C library's, as in PostgreSQL. Rust's own lose digits, or overflow on large arguments.
unsafe extern "C" {
    safe fn asinh(x: f64) -> f64;
    safe fn acosh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
    // Under its plain name, the linker would take Rust's own.
    #[cfg_attr(target_env = "gnu", link_name = "cbrtf64")]
    safe fn cbrt(x: f64) -> f64;
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
    safe fn lgamma_r(x: f64, sign: &mut i32) -> f64;
}

fn range_error(result: f64) -> Error {
    if result == 0.0 { float_underflow() } else { float_overflow() }
}

macro_rules! arithmetic {
    ($registry:ident, $name:literal, $ty:ident, $native:ty) => {
        let overflows = |result: $native, a: $native, b: $native| result.is_infinite() & a.is_finite() & b.is_finite();
        $registry
            .operator("+", concat!($name, "pl"), [$ty, $ty], $ty)
            .checked2(move |a: $native, b: $native| (a + b, overflows(a + b, a, b)), |_, _| float_overflow());
        $registry
            .operator("-", concat!($name, "mi"), [$ty, $ty], $ty)
            .checked2(move |a: $native, b: $native| (a - b, overflows(a - b, a, b)), |_, _| float_overflow());
        $registry.operator("*", concat!($name, "mul"), [$ty, $ty], $ty).checked2(
            move |a: $native, b: $native| (a * b, overflows(a * b, a, b) | (a * b == 0.0) & (a != 0.0) & (b != 0.0)),
            |a, b| range_error((a * b).into()),
        );
        $registry.operator("/", concat!($name, "div"), [$ty, $ty], $ty).checked2(
            move |a: $native, b: $native| {
                let underflows = (a / b == 0.0) & (a != 0.0) & b.is_finite();
                (a / b, (b == 0.0) & !a.is_nan() | overflows(a / b, a, b) | underflows)
            },
            |a, b| if b == 0.0 { division_by_zero() } else { range_error((a / b).into()) },
        );
        $registry.operator("-", concat!($name, "um"), [$ty], $ty).map(|a: $native| -a);
        $registry.operator("+", concat!($name, "up"), [$ty], $ty).map(|a: $native| a);
        $registry.operator("@", concat!($name, "abs"), [$ty], $ty).map(<$native>::abs);
        $registry.scalar("abs", [$ty], $ty).map(<$native>::abs);
    };
}

type Partial = fn(f64) -> Result<f64>;

pub(super) fn register(registry: &mut Registry) {
    arithmetic!(registry, "float4", FLOAT4, f32);
    arithmetic!(registry, "float8", FLOAT8, f64);

    registry.scalar("round", [FLOAT8], FLOAT8).map(f64::round_ties_even);
    registry.scalar("trunc", [FLOAT8], FLOAT8).map(f64::trunc);
    registry.scalar("floor", [FLOAT8], FLOAT8).map(f64::floor);
    registry.scalar("ceil", [FLOAT8], FLOAT8).map(f64::ceil);
    registry.scalar("ceiling", [FLOAT8], FLOAT8).map(f64::ceil);
    registry.scalar("sign", [FLOAT8], FLOAT8).map(|x: f64| f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)));
    registry.scalar("pi", [], FLOAT8).infallible().rows(|| std::f64::consts::PI);

    let partial: [(&str, Partial); 32] = [
        ("sqrt", square_root),
        ("cbrt", |x| Ok(cbrt(x))),
        ("exp", |x| in_range(x.exp(), x.is_finite())),
        ("ln", |x| logarithm(x, f64::ln)),
        ("log", |x| logarithm(x, f64::log10)),
        ("log10", |x| logarithm(x, f64::log10)),
        ("degrees", |x| in_range(x / RADIANS_PER_DEGREE, x.is_finite() && x != 0.0)),
        ("radians", |x| in_range(x * RADIANS_PER_DEGREE, x.is_finite() && x != 0.0)),
        ("sin", |x| within_domain(x, x.sin())),
        ("cos", |x| within_domain(x, x.cos())),
        ("tan", |x| within_domain(x, x.tan())),
        ("cot", |x| within_domain(x, 1.0 / x.tan())),
        ("asin", |x| within_domain(x, x.asin())),
        ("acos", |x| within_domain(x, x.acos())),
        ("atan", |x| Ok(x.atan())),
        ("sind", |x| within_domain(x, sine_of_degrees(x))),
        ("cosd", |x| within_domain(x, cosine_of_degrees(x))),
        ("tand", |x| within_domain(x, sine_of_degrees(x) / cosine_of_degrees(x) + 0.0)),
        ("cotd", |x| within_domain(x, cosine_of_degrees(x) / sine_of_degrees(x) + 0.0)),
        ("asind", |x| within_domain(x, arcsine_in_degrees(x))),
        ("acosd", |x| within_domain(x, 90.0 - arcsine_in_degrees(x))),
        ("atand", |x| Ok(x.atan() / 1f64.atan() * 45.0)),
        ("erf", |x| Ok(erf(x))),
        ("erfc", |x| Ok(erfc(x))),
        ("gamma", |x| {
            if tgamma(x).is_nan() && !x.is_nan() { Err(float_overflow()) } else { in_range(tgamma(x), x.is_finite()) }
        }),
        ("lgamma", |x| in_range(lgamma_r(x, &mut 0), x.is_finite() && x != 1.0 && x != 2.0)),
        ("sinh", |x| Ok(x.sinh())),
        ("cosh", |x| Ok(x.cosh())),
        ("tanh", |x| Ok(x.tanh())),
        ("asinh", |x| Ok(asinh(x))),
        ("acosh", |x| within_domain(x, acosh(x))),
        ("atanh", |x| within_domain(x, atanh(x))),
    ];
    for (name, body) in partial {
        registry.scalar(name, [FLOAT8], FLOAT8).partial(body);
    }
    registry.operator("|/", "dsqrt", [FLOAT8], FLOAT8).rows(square_root);
    registry.operator("||/", "dcbrt", [FLOAT8], FLOAT8).map(|x: f64| cbrt(x));
    registry.operator("^", "dpow", [FLOAT8, FLOAT8], FLOAT8).rows(power);
    registry.scalar("power", [FLOAT8, FLOAT8], FLOAT8).rows(power);
    registry.scalar("pow", [FLOAT8, FLOAT8], FLOAT8).rows(power);
    registry.scalar("atan2", [FLOAT8, FLOAT8], FLOAT8).map2(f64::atan2);
    registry.scalar("atan2d", [FLOAT8, FLOAT8], FLOAT8).map2(|y: f64, x: f64| y.atan2(x) / 1f64.atan() * 45.0);
    registry.scalar("width_bucket", [FLOAT8, FLOAT8, FLOAT8, INT4], INT4).rows(width_bucket);
}

const RADIANS_PER_DEGREE: f64 = std::f64::consts::PI / 180.0;

/// `ordinary` says that the exact result is neither zero nor infinite.
fn in_range(result: f64, ordinary: bool) -> Result<f64> {
    if ordinary && (result == 0.0 || result.is_infinite()) { Err(range_error(result)) } else { Ok(result) }
}

fn within_domain(argument: f64, result: f64) -> Result<f64> {
    if result.is_nan() && !argument.is_nan() {
        bail!(NUMERIC_VALUE_OUT_OF_RANGE, "input is out of range");
    }
    Ok(result)
}

fn square_root(x: f64) -> Result<f64> {
    if x < 0.0 {
        bail!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "cannot take square root of a negative number");
    }
    Ok(x.sqrt())
}

fn logarithm(x: f64, log: fn(f64) -> f64) -> Result<f64> {
    match x {
        0.0 => bail!(INVALID_ARGUMENT_FOR_LOGARITHM, "cannot take logarithm of zero"),
        ..0.0 => bail!(INVALID_ARGUMENT_FOR_LOGARITHM, "cannot take logarithm of a negative number"),
        _ => Ok(log(x)),
    }
}

fn power(base: f64, exponent: f64) -> Result<f64> {
    let undefined = |why| Err(error!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "{why}"));
    if base == 0.0 && exponent < 0.0 {
        return undefined("zero raised to a negative power is undefined");
    }
    if base < 0.0 && !exponent.is_nan() && exponent.floor() != exponent {
        return undefined("a negative number raised to a non-integer power yields a complex result");
    }
    in_range(base.powf(exponent), base.is_finite() && exponent.is_finite() && base != 0.0)
}

/// For 0 to 90 degrees. Dividing by values that were rounded alike makes 30 and 90 degrees exact.
fn first_quadrant_sine(degrees: f64) -> f64 {
    let radians = |degrees: f64| degrees * RADIANS_PER_DEGREE;
    if degrees <= 30.0 {
        radians(degrees).sin() / radians(30.0).sin() / 2.0
    } else {
        1.0 - (1.0 - radians(90.0 - degrees).cos()) / (1.0 - radians(60.0).cos()) / 2.0
    }
}

fn sine_of_degrees(degrees: f64) -> f64 {
    let turn = degrees.abs() % 360.0;
    let half = if turn > 180.0 { 360.0 - turn } else { turn };
    let sine = first_quadrant_sine(if half > 90.0 { 180.0 - half } else { half });
    if degrees.is_sign_negative() != (turn > 180.0) { -sine } else { sine }
}

fn cosine_of_degrees(degrees: f64) -> f64 {
    let turn = degrees.abs() % 360.0;
    sine_of_degrees(90.0 - turn.min(360.0 - turn))
}

fn arcsine_in_degrees(x: f64) -> f64 {
    let size = x.abs();
    let degrees =
        if size <= 0.5 { size.asin() / 0.5f64.asin() * 30.0 } else { 90.0 - size.acos() / 0.5f64.acos() * 60.0 };
    degrees.copysign(x)
}

fn width_bucket(value: f64, first: f64, last: f64, count: i32) -> Result<i32> {
    let (has_nan, is_bounded) =
        (value.is_nan() || first.is_nan() || last.is_nan(), first.is_finite() && last.is_finite());
    let compare = |a: &f64, b: &f64| types::order::float_rank(*a).cmp(&types::order::float_rank(*b));
    width_bucket_by([&value, &first, &last], count, (has_nan, is_bounded), compare, || {
        let halve = if (last - first).is_infinite() { 0.5 } else { 1.0 };
        let part = (value * halve - first * halve) / (last * halve - first * halve);
        Ok(((f64::from(count) * part) as i32).min(count - 1))
    })
}
