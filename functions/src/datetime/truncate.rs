//! `date_trunc` and `date_bin`: the start of the period that holds a time.

use types::datetime::*;
use types::interval::{Interval, Unit};
use types::named::*;
use types::{Result, Type, Vector, bail};

use super::field::{Field, unrecognized, unsupported};
use crate::kernel::{Memo, map_rows};
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    for ty in [TIMESTAMP, TIMESTAMPTZ] {
        registry.scalar("date_trunc", [TEXT, ty], ty).stable_if(ty == TIMESTAMPTZ).strict_batch(timestamps);
        registry.scalar("date_bin", [INTERVAL, ty, ty], ty).rows(bin);
    }
    registry.scalar("date_trunc", [TEXT, TIMESTAMPTZ, TEXT], TIMESTAMPTZ).strict_batch(timestamps);
    registry.scalar("date_trunc", [TEXT, INTERVAL], INTERVAL).rows(interval);
}

fn parse_unit(name: &str, ty: Type) -> Result<Unit> {
    match Field::parse(name, ty)? {
        Field::Unit(unit) => Ok(unit),
        Field::Zone | Field::ZoneHour | Field::ZoneMinute => Err(unsupported(name, ty)),
        _ => Err(unrecognized(name, ty)),
    }
}

fn timestamps(call: &Call<'_>) -> Result<Vector> {
    let (ty, utc) = (call.returns.plain(), TimeZone::default());
    let (mut unit, mut named) = (Memo::default(), Memo::default());
    map_rows(call, |row| {
        let (name, at) = (row.take::<&str>()?, row.take::<i64>()?);
        let zone = match ty {
            _ if row.has_more() => row.take::<&str>().map(|zone| named.get(zone, || TimeZone::find(zone)))?,
            TIMESTAMPTZ => Ok(&row.format().settings.time_zone),
            _ => Ok(&utc),
        };
        Some(zone.and_then(|zone| timestamp(at, *unit.get(name, || parse_unit(name, ty))?, zone)))
    })
}

#[inline]
fn timestamp(at: i64, unit: Unit, zone: &TimeZone) -> Result<i64> {
    if !is_finite(at) {
        return Ok(at);
    }
    let (days, time) = split(zone.clock_at(at));
    if let Some(step) = unit.micros().filter(|_| unit < Unit::Day) {
        return checked_timestamp((at - time % step).into());
    }
    let civil = || Civil::from_days(days);
    let years =
        |size: i32, first: i32| Civil::new_year((civil().year - first).div_euclid(size) * size + first).to_days();
    let start = match unit {
        Unit::Week => days - i64::from(weekday(days - 1)),
        Unit::Month => days - i64::from(civil().day - 1),
        Unit::Quarter => Civil { month: (civil().month - 1) / 3 * 3 + 1, day: 1, ..civil() }.to_days(),
        Unit::Year => years(1, 0),
        Unit::Decade => years(10, 0),
        Unit::Century => years(100, 1),
        Unit::Millennium => years(1000, 1),
        _ => days,
    };
    zone.instant_of(join(start, 0))
}

fn interval(name: &str, span: Interval) -> Result<Interval> {
    let unit = parse_unit(name, INTERVAL)?;
    Ok(match (unit.months(), unit.micros()) {
        (None, None) => return Err(unsupported(name, INTERVAL).detail("Months usually have fractional weeks.")),
        _ if !span.is_finite() => span,
        (Some(step), _) => Interval { months: span.months / step * step, days: 0, micros: 0 },
        _ if unit == Unit::Day => Interval { micros: 0, ..span },
        (_, Some(step)) => Interval { micros: span.micros / step * step, ..span },
    })
}

fn bin(stride: Interval, at: i64, origin: i64) -> Result<i64> {
    let step = match i64::try_from(stride.span()) {
        _ if !is_finite(at) => return Ok(at),
        _ if !is_finite(origin) => return Err(out_of_range("origin")),
        _ if !stride.is_finite() => {
            bail!(DATETIME_FIELD_OVERFLOW, "timestamps cannot be binned into infinite intervals")
        }
        _ if stride.months != 0 => {
            bail!(FEATURE_NOT_SUPPORTED, "timestamps cannot be binned into intervals containing months or years")
        }
        Ok(..=0) => bail!(DATETIME_FIELD_OVERFLOW, "stride must be greater than zero"),
        step => step.map_err(|_| out_of_range("interval"))?,
    };
    let elapsed = at.checked_sub(origin).ok_or_else(|| out_of_range("interval"))?;
    checked_timestamp(i128::from(at) - i128::from(elapsed.rem_euclid(step)))
}
