//! Functions of dates, times, timestamps and intervals.

mod arithmetic;
mod comparison;
mod conversion;
mod field;
mod time_tz;
mod truncate;

pub(crate) use arithmetic::{difference, shift};

use crate::Registry;

pub(crate) fn register(registry: &mut Registry) {
    arithmetic::register(registry);
    comparison::register(registry);
    conversion::register(registry);
    field::register(registry);
    time_tz::register(registry);
    truncate::register(registry);
}
