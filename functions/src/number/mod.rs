//! Integers, floats and numerics.

mod conversion;
mod decimal;
mod float;
mod integer;
mod numeric;

pub(crate) use decimal::fit as fit_numeric;
use types::{Error, Type, error};

use crate::Registry;

pub(crate) fn register(registry: &mut Registry) {
    integer::register(registry);
    float::register(registry);
    numeric::register(registry);
    conversion::register(registry);
}

#[cold]
pub(crate) fn out_of_range(ty: Type) -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "{ty} out of range")
}

#[cold]
pub(crate) fn float_overflow() -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow")
}

#[cold]
pub(crate) fn float_underflow() -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: underflow")
}
