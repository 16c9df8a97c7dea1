//! `numeric`: exact decimal numbers.
//!
//! A vector holds them in one of two forms. `Decimal` is 64-bit counts of units at one scale, which is also each value's
//! display scale; kernels stay in it for as long as results fit. `Bytes` is the general form, one [`Numeric`] each.

mod forms;

use dashu_int::IBig;

pub use forms::{DECIMAL_NAN, to_decimal, to_general};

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
