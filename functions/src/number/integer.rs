//! Integer arithmetic and bit operations.

use types::named::*;
use types::numeric::division_by_zero;
use types::{Result, Type};

use super::out_of_range;
use crate::Registry;

/// `overflowing_add` and its kin compile to scalar code, so sums look at the signs and products are widened.
macro_rules! arithmetic {
    ($registry:ident, $name:literal, $ty:ident, $native:ty, $wide:ty) => {
        let overflow = |_: $native, _: $native| out_of_range($ty);
        $registry.operator("+", concat!($name, "pl"), [$ty, $ty], $ty).checked2(
            |a: $native, b: $native| {
                let sum = a.wrapping_add(b);
                (sum, (a ^ sum) & (b ^ sum) < 0)
            },
            overflow,
        );
        $registry.operator("-", concat!($name, "mi"), [$ty, $ty], $ty).checked2(
            |a: $native, b: $native| {
                let difference = a.wrapping_sub(b);
                (difference, (a ^ b) & (a ^ difference) < 0)
            },
            overflow,
        );
        $registry.operator("*", concat!($name, "mul"), [$ty, $ty], $ty).checked2(
            |a: $native, b: $native| {
                let product = <$wide>::from(a) * <$wide>::from(b);
                (product as $native, <$native>::try_from(product).is_err())
            },
            overflow,
        );
        $registry.operator("/", concat!($name, "div"), [$ty, $ty], $ty).alone(<$native>::checked_div).checked2(
            |a: $native, b: $native| (<$native>::quotient(a, b), (b == 0) | (b == -1) & (a == <$native>::MIN)),
            |_, b| if b == 0 { division_by_zero() } else { out_of_range($ty) },
        );
        let remainder = |a: $native, b: $native| (a.wrapping_sub(<$native>::quotient(a, b).wrapping_mul(b)), b == 0);
        $registry
            .operator("%", concat!($name, "mod"), [$ty, $ty], $ty)
            .alone(<$native>::checked_rem)
            .checked2(remainder, |_, _| division_by_zero());
        $registry.scalar("mod", [$ty, $ty], $ty).checked2(remainder, |_, _| division_by_zero());
        $registry
            .operator("-", concat!($name, "um"), [$ty], $ty)
            .checked(<$native>::overflowing_neg, |_| out_of_range($ty));
        $registry.operator("+", concat!($name, "up"), [$ty], $ty).map(|a: $native| a);
        $registry
            .operator("@", concat!($name, "abs"), [$ty], $ty)
            .checked(<$native>::overflowing_abs, |_| out_of_range($ty));
        $registry.scalar("abs", [$ty], $ty).checked(<$native>::overflowing_abs, |_| out_of_range($ty));
        $registry.operator("&", concat!($name, "and"), [$ty, $ty], $ty).map2(|a: $native, b: $native| a & b);
        $registry.operator("|", concat!($name, "or"), [$ty, $ty], $ty).map2(|a: $native, b: $native| a | b);
        $registry.operator("#", concat!($name, "xor"), [$ty, $ty], $ty).map2(|a: $native, b: $native| a ^ b);
        $registry.operator("~", concat!($name, "not"), [$ty], $ty).map(|a: $native| !a);
    };
}

/// Division that gives some value even where SQL fails.
trait Quotient {
    fn quotient(self, divisor: Self) -> Self;
}

impl Quotient for i16 {
    #[inline(always)]
    fn quotient(self, divisor: Self) -> Self {
        i32::from(self).quotient(divisor.into()) as Self
    }
}

impl Quotient for i32 {
    /// A double's quotient truncates to the exact answer, and doubles divide in SIMD.
    #[inline(always)]
    fn quotient(self, divisor: Self) -> Self {
        // Adding this leaves an integer in the low bits, without the saturation of `as`.
        const SHIFT: f64 = (3u64 << 51) as f64;
        ((f64::from(self) / f64::from(divisor)).trunc() + SHIFT).to_bits() as Self
    }
}

impl Quotient for i64 {
    #[inline(always)]
    fn quotient(self, divisor: Self) -> Self {
        self.checked_div(divisor).unwrap_or(self)
    }
}

pub(super) fn register(registry: &mut Registry) {
    arithmetic!(registry, "int2", INT2, i16, i32);
    arithmetic!(registry, "int4", INT4, i32, i64);
    arithmetic!(registry, "int8", INT8, i64, i128);

    registry
        .operator("<<", "int2shl", [INT2, INT4], INT2)
        .map2(|a: i16, by: i32| i32::from(a).wrapping_shl(by as u32) as i16);
    registry
        .operator(">>", "int2shr", [INT2, INT4], INT2)
        .map2(|a: i16, by: i32| i32::from(a).wrapping_shr(by as u32) as i16);
    registry.operator("<<", "int4shl", [INT4, INT4], INT4).map2(|a: i32, by: i32| a.wrapping_shl(by as u32));
    registry.operator(">>", "int4shr", [INT4, INT4], INT4).map2(|a: i32, by: i32| a.wrapping_shr(by as u32));
    registry.operator("<<", "int8shl", [INT8, INT4], INT8).map2(|a: i64, by: i32| a.wrapping_shl(by as u32));
    registry.operator(">>", "int8shr", [INT8, INT4], INT8).map2(|a: i64, by: i32| a.wrapping_shr(by as u32));

    registry.scalar("gcd", [INT4, INT4], INT4).rows(|a: i32, b: i32| narrow::<i32>(gcd(a.into(), b.into()), INT4));
    registry.scalar("gcd", [INT8, INT8], INT8).rows(|a: i64, b: i64| narrow::<i64>(gcd(a.into(), b.into()), INT8));
    registry.scalar("lcm", [INT4, INT4], INT4).rows(|a: i32, b: i32| narrow::<i32>(lcm(a.into(), b.into()), INT4));
    registry.scalar("lcm", [INT8, INT8], INT8).rows(|a: i64, b: i64| narrow::<i64>(lcm(a.into(), b.into()), INT8));

    registry.scalar("to_hex", [INT4], TEXT).rows(|value: i32| format!("{value:x}"));
    registry.scalar("to_hex", [INT8], TEXT).rows(|value: i64| format!("{value:x}"));
    registry.scalar("to_oct", [INT4], TEXT).rows(|value: i32| format!("{value:o}"));
    registry.scalar("to_oct", [INT8], TEXT).rows(|value: i64| format!("{value:o}"));
    registry.scalar("to_bin", [INT4], TEXT).rows(|value: i32| format!("{value:b}"));
    registry.scalar("to_bin", [INT8], TEXT).rows(|value: i64| format!("{value:b}"));
}

fn narrow<T: TryFrom<i128>>(value: i128, ty: Type) -> Result<T> {
    T::try_from(value).map_err(|_| out_of_range(ty))
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

fn lcm(a: i128, b: i128) -> i128 {
    (a * b).abs().checked_div(gcd(a, b)).unwrap_or(0)
}
