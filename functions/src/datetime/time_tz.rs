//! The functions of `time with time zone`.

use types::datetime::*;
use types::format::Format;
use types::interval::Interval;
use types::named::*;

use super::arithmetic::shift_time;
use super::conversion::{date_to_timestamp, fixed_zone};
use crate::CastContext::{Assignment, Implicit};
use crate::Registry;

pub(super) fn register(registry: &mut Registry) {
    registry
        .scalar("since_utc_midnight", [TIMETZ], INTERVAL)
        .hidden()
        .map(|time: i128| Interval { micros: TimeTz::from_bits(time).in_utc(), ..Interval::default() }.to_bits());
    let of_instant = |at: i64, format: &Format| {
        let zone = &format.settings.time_zone;
        is_finite(at).then(|| TimeTz { time: split(zone.clock_at(at)).1, offset: zone.offset_at(at) })
    };
    registry.scalar("current_time", [], TIMETZ).stable().rows(move |format: &Format| of_instant(format.now, format));
    registry.conversion(TIMESTAMPTZ, TIMETZ, Assignment).stable().rows(of_instant);
    registry.conversion(TIMETZ, TIME, Assignment).infallible().rows(|it: TimeTz| it.time);
    registry.conversion(TIME, TIMETZ, Implicit).stable().rows(|time: i64, format: &Format| TimeTz::today(time, format));

    let shifted = |it: TimeTz, span, sign| shift_time(it.time, span, sign).map(|time| TimeTz { time, ..it });
    let plus = move |it: TimeTz, span: Interval| shifted(it, span, 1);
    registry.operator("+", "timetz_pl_interval", [TIMETZ, INTERVAL], TIMETZ).rows(plus);
    registry
        .operator("+", "interval_pl_timetz", [INTERVAL, TIMETZ], TIMETZ)
        .rows(move |span: Interval, it: TimeTz| plus(it, span));
    registry
        .operator("-", "timetz_mi_interval", [TIMETZ, INTERVAL], TIMETZ)
        .rows(move |it: TimeTz, span: Interval| shifted(it, span, -1));

    let on_date = |date: i32, it: TimeTz| match date_to_timestamp(date)? {
        midnight if is_finite(midnight) => checked_timestamp(i128::from(midnight) + i128::from(it.in_utc())),
        infinite => Ok(infinite),
    };
    registry.operator("+", "datetimetz_pl", [DATE, TIMETZ], TIMESTAMPTZ).rows(on_date);
    registry
        .operator("+", "timetzdate_pl", [TIMETZ, DATE], TIMESTAMPTZ)
        .rows(move |it: TimeTz, date: i32| on_date(date, it));
    registry.scalar("timestamptz", [DATE, TIMETZ], TIMESTAMPTZ).rows(on_date);
    for (name, ty) in [("timestamp", TIMESTAMP), ("timestamptz", TIMESTAMPTZ)] {
        registry.scalar(name, [DATE, TIME], ty).stable_if(ty == TIMESTAMPTZ).rows(
            move |date: i32, time: i64, format: &Format| {
                let local = on_date(date, TimeTz { time, offset: 0 })?;
                if ty == TIMESTAMP { Ok(local) } else { format.settings.time_zone.to_instant(local) }
            },
        );
    }

    let in_zone = |zone: &TimeZone, it: TimeTz, now: i64| {
        let offset = zone.offset_at(now);
        TimeTz { time: split(it.in_utc() + i64::from(offset) * MICROS_PER_SECOND).1, offset }
    };
    registry
        .scalar("timezone", [TIMETZ], TIMETZ)
        .stable()
        .rows(move |it: TimeTz, format: &Format| in_zone(&format.settings.time_zone, it, format.now));
    registry.scalar("timezone", [TEXT, TIMETZ], TIMETZ).stable().rows(
        move |name: &str, it: TimeTz, format: &Format| TimeZone::find(name).map(|zone| in_zone(&zone, it, format.now)),
    );
    registry
        .scalar("timezone", [INTERVAL, TIMETZ], TIMETZ)
        .rows(move |offset: Interval, it: TimeTz| fixed_zone(offset).map(|zone| in_zone(&zone, it, 0)));
    registry.scalar("overlaps", [TIMETZ; 4], BOOL).rows(|ends: Vec<Option<TimeTz>>| {
        let utc = |place: usize| ends[place].map(|it| (it.in_utc(), -it.offset));
        super::arithmetic::overlaps((utc(0), utc(1)), (utc(2), utc(3)))
    });
}
