//! The arithmetic of `money`.

use types::named::*;
use types::numeric::{Numeric, division_by_zero};
use types::{Result, Type};

use crate::CastContext::Assignment;
use crate::Registry;
use crate::number::out_of_range;

fn cents(amount: i128) -> Result<i64> {
    amount.try_into().map_err(|_| out_of_range(MONEY))
}

fn rounded(amount: f64) -> Result<i64> {
    if amount.is_nan() { Err(out_of_range(MONEY)) } else { cents(amount.round_ties_even() as i128) }
}

fn nonzero<T: Default + PartialEq>(divisor: T) -> Result<T> {
    if divisor == T::default() { Err(division_by_zero()) } else { Ok(divisor) }
}

macro_rules! scaling {
    ($registry:ident, $name:literal, $ty:ident, $native:ty, $wide:ty, $finish:ident) => {
        let times = |amount: i64, factor: $native| $finish(amount as $wide * <$wide>::from(factor));
        $registry.operator("*", concat!("cash_mul_", $name), [MONEY, $ty], MONEY).rows(times);
        $registry
            .operator("*", concat!($name, "_mul_cash"), [$ty, MONEY], MONEY)
            .rows(move |factor: $native, amount: i64| times(amount, factor));
        $registry
            .operator("/", concat!("cash_div_", $name), [MONEY, $ty], MONEY)
            .rows(|amount: i64, divisor: $native| $finish(amount as $wide / <$wide>::from(nonzero(divisor)?)));
    };
}

pub(super) fn register(registry: &mut Registry) {
    const TWO: [Type; 2] = [MONEY, MONEY];
    registry.operator("+", "cash_pl", TWO, MONEY).checked2(i64::overflowing_add, |_, _| out_of_range(MONEY));
    registry.operator("-", "cash_mi", TWO, MONEY).checked2(i64::overflowing_sub, |_, _| out_of_range(MONEY));
    registry.operator("/", "cash_div_cash", TWO, FLOAT8).rows(|a: i64, b: i64| nonzero(b).map(|b| a as f64 / b as f64));
    scaling!(registry, "int2", INT2, i16, i128, cents);
    scaling!(registry, "int4", INT4, i32, i128, cents);
    scaling!(registry, "int8", INT8, i64, i128, cents);
    scaling!(registry, "flt4", FLOAT4, f32, f64, rounded);
    scaling!(registry, "flt8", FLOAT8, f64, f64, rounded);
    registry.scalar("cashlarger", TWO, MONEY).map2(i64::max);
    registry.scalar("cashsmaller", TWO, MONEY).map2(i64::min);
    registry.scalar("cash_words", [MONEY], TEXT).rows(in_words);

    registry.conversion(INT4, MONEY, Assignment).stable().map(|dollars: i32| i64::from(dollars) * 100);
    let from_bigint = registry.conversion(INT8, MONEY, Assignment).stable();
    from_bigint.checked(|dollars: i64| dollars.overflowing_mul(100), |_| out_of_range(INT8));
    let from_numeric = registry.conversion(NUMERIC, MONEY, Assignment).stable();
    from_numeric.rows(|dollars: Numeric| dollars.times(&100.into())?.to_integer::<i64>(INT8));
    registry.conversion(MONEY, NUMERIC, Assignment).stable().rows(|cents: i64| Numeric::new(cents, 2));
}

fn below_thousand(number: u64) -> String {
    const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
        sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety";
    let word = |place: u64| SMALL.split(' ').nth(place as usize).unwrap_or_default();
    match (number / 100, number % 100) {
        (0, rest @ ..=20) => word(rest).into(),
        (0, rest) if rest % 10 == 0 => word(18 + rest / 10).into(),
        (0, rest) => format!("{} {}", word(18 + rest / 10), word(rest % 10)),
        (hundreds, 0) => format!("{} hundred", word(hundreds)),
        (hundreds, rest) => {
            format!("{} hundred {}{}", word(hundreds), if rest < 20 { "and " } else { "" }, below_thousand(rest))
        }
    }
}

fn in_words(amount: i64) -> String {
    let (dollars, cents) = (amount.unsigned_abs() / 100, amount.unsigned_abs() % 100);
    let mut text = String::from(if amount < 0 { "minus " } else { "" });
    for (power, name) in (0..6).rev().zip([" quadrillion ", " trillion ", " billion ", " million ", " thousand ", ""]) {
        let group = dollars / 1000u64.pow(power) % 1000;
        if group > 0 || dollars == 0 && power == 0 {
            text += &(below_thousand(group) + name);
        }
    }
    let plural = |count| if count == 1 { "" } else { "s" };
    text += &format!(" dollar{} and {} cent{}", plural(dollars), below_thousand(cents), plural(cents));
    text[..1].make_ascii_uppercase();
    text
}
