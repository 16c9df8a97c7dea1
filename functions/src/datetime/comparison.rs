//! What comparisons between dates, timestamps and instants need.

use types::Type;
use types::datetime::{TIMESTAMP_RANGE, is_finite};
use types::format::Format;
use types::interval::MICROS_PER_DAY;
use types::named::*;

use super::conversion::date_to_timestamp;
use crate::cast::each_element;
use crate::{CastMethod, FunctionRef, Registry, Volatility};

impl Registry {
    /// What stands for the cast in a comparison, which does not fail where the cast would be out of range.
    pub fn comparison_cast(&self, from: Type, to: Type) -> Option<FunctionRef> {
        let name = match (from.plain(), to.plain()) {
            (DATE, TIMESTAMP) => "date_as_timestamp",
            (DATE, TIMESTAMPTZ) => "date_as_instant",
            (TIMESTAMP, TIMESTAMPTZ) => "timestamp_as_instant",
            _ => match self.comparison_cast(from.element()?, to.element()?)?.volatility {
                Volatility::Immutable => "array_as_timestamps",
                _ => "array_as_instants",
            },
        };
        Some(self.hidden(name))
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("date_as_timestamp", [DATE], TIMESTAMP).hidden().map(widen_date);
    let instant = |local: i64, format: &Format| {
        let beyond = if local < 0 { TIMESTAMP_RANGE.start - 1 } else { TIMESTAMP_RANGE.end };
        format.settings.time_zone.to_instant(local).unwrap_or(beyond)
    };
    registry.scalar("timestamp_as_instant", [TIMESTAMP], TIMESTAMPTZ).hidden().stable().infallible().rows(instant);
    registry.scalar("date_as_instant", [DATE], TIMESTAMPTZ).hidden().stable().infallible().rows(
        move |date: i32, format: &Format| match widen_date(date) {
            beyond @ TIMESTAMP_END => beyond,
            local => instant(local, format),
        },
    );
    for (name, stable) in [("array_as_timestamps", false), ("array_as_instants", true)] {
        registry.scalar(name, [ANYARRAY], ANYARRAY).hidden().stable_if(stable).strict_batch(|call| {
            each_element(call, |from, to| crate::registry().comparison_cast(from, to).map(CastMethod::Call))
        });
    }

    // Clocks jump, so the local times before an instant are no exact range. These bound it.
    for (name, pick) in [("earliest_local_time", i64::min as fn(i64, i64) -> i64), ("latest_local_time", i64::max)] {
        registry.scalar(name, [TIMESTAMPTZ], TIMESTAMP).hidden().stable().infallible().rows(
            move |at: i64, format: &Format| {
                if !is_finite(at) {
                    return at;
                }
                let local = |shift: i64| format.settings.time_zone.clock_at(at + shift) - shift;
                [local(-MICROS_PER_DAY), local(MICROS_PER_DAY)].into_iter().fold(local(0), pick)
            },
        );
    }
}

const TIMESTAMP_END: i64 = TIMESTAMP_RANGE.end;

/// A date that is too late for a timestamp comes after them all, and before infinity.
fn widen_date(date: i32) -> i64 {
    date_to_timestamp(date).unwrap_or(TIMESTAMP_END)
}
