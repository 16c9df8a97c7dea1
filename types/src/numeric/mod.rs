//! `numeric`: exact decimal numbers.
//!
//! A vector holds them in one of two forms. `Decimal` is 64-bit counts of units at one scale, which is also each value's
//! display scale; kernels stay in it for as long as results fit. `Bytes` is the general form, one [`Numeric`] each.

mod arithmetic;
mod binary;
mod forms;
mod small;
mod text;
mod transcendental;
pub use small::Small;

use dashu_int::IBig;

pub use arithmetic::{POWERS_OF_TEN, Rounding, divide_rounding, division_by_zero};
pub use forms::{DECIMAL_NAN, to_decimal, to_general, trimmed_forms};
pub(crate) use text::parse_decimal;
pub use text::write_decimal;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Numeric {
    NegativeInfinity,
    /// `units` × 10^-`scale`, shown with `scale` digits after the point.
    Finite {
        units: IBig,
        scale: u16,
    },
    Infinity,
    NaN,
}

pub const MAX_SCALE: i32 = 16_383;
/// The most digits before the point.
pub const MAX_WHOLE_DIGITS: i32 = 131_072;
/// The most digits that a modifier may ask for, and that an inexact result has after the point.
pub const MAX_PRECISION: i32 = 1000;
