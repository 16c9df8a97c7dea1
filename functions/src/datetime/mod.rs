//! Functions of dates, times, timestamps and intervals.

mod arithmetic;
mod conversion;
mod field;
mod truncate;

pub(crate) use arithmetic::shift;

use crate::Registry;

pub(crate) fn register(registry: &mut Registry) {
    arithmetic::register(registry);
    conversion::register(registry);
    field::register(registry);
    truncate::register(registry);
}
