//! `extract` and `date_part`: one field of a date, time or interval.

use types::datetime::*;
use types::format::Format;
use types::interval::{Interval, MICROS_PER_DAY, Unit};
use types::named::*;
use types::numeric::{Numeric, Rounding, Small};
use types::{Data, Error, Result, Type, Value, Vector, error, oid};

use crate::kernel::{Memo, Output, apply, map_rows, with_nulls};
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    for ty in [DATE, TIME, TIMETZ, TIMESTAMP, TIMESTAMPTZ, INTERVAL] {
        let exact = move |name: &str, value: Value, format: &Format| {
            part_of(Source::of(&value, ty, format)?, Field::parse(name, ty)?, name, ty).map(Part::exact)
        };
        registry.scalar("extract", [TEXT, ty], NUMERIC).stable_if(ty == TIMESTAMPTZ).single(exact).strict_batch(
            move |call| match whole_batch(call) {
                Some(values) => Ok(with_nulls(call, Data::Decimal(values, 0))),
                None => each_row(call, ty, Part::exact),
            },
        );
        // This one takes a date as its midnight.
        let seen_as = if ty == DATE { TIMESTAMP } else { ty };
        registry.scalar("date_part", [TEXT, ty], FLOAT8).stable_if(ty == TIMESTAMPTZ).strict_batch(move |call| {
            match whole_batch(call) {
                Some(values) => Ok(with_nulls(call, Data::F64(apply(&values, |it| (it as f64, false)).0))),
                None => each_row(call, seen_as, Part::approximate),
            }
        });
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Unit(Unit),
    DayOfWeek,
    IsoDayOfWeek,
    DayOfYear,
    IsoYear,
    Julian,
    Epoch,
    Zone,
    ZoneHour,
    ZoneMinute,
    /// A word of date input, such as `now`.
    Reserved,
}

impl Field {
    pub fn parse(name: &str, ty: Type) -> Result<Self> {
        let name = name.to_ascii_lowercase();
        Ok(match name.get(..10).unwrap_or(&name) {
            "dow" => Self::DayOfWeek,
            "isodow" => Self::IsoDayOfWeek,
            "doy" => Self::DayOfYear,
            "isoyear" => Self::IsoYear,
            "j" | "jd" | "julian" => Self::Julian,
            "epoch" => Self::Epoch,
            "timezone" => Self::Zone,
            "timezone_h" => Self::ZoneHour,
            "timezone_m" => Self::ZoneMinute,
            "mm" => Self::Unit(Unit::Minute),
            "now" | "today" | "tomorrow" | "yesterday" | "infinity" | "-infinity" | "allballs" => Self::Reserved,
            word => Self::Unit(Unit::parse(word).ok_or_else(|| unrecognized(&name, ty))?),
        })
    }

    /// Whether it never falls as time goes on, so that it is infinite for an infinite value.
    fn always_grows(self, least: Unit) -> bool {
        match self {
            Self::Unit(unit) => unit >= Unit::Year || (least..=Unit::Day).contains(&unit),
            _ => matches!(self, Self::IsoYear | Self::Julian | Self::Epoch),
        }
    }
}

pub(super) fn unrecognized(name: &str, ty: Type) -> Error {
    error!(INVALID_PARAMETER_VALUE, "unit \"{}\" not recognized for type {ty}", name.to_ascii_lowercase())
}

pub(super) fn unsupported(name: &str, ty: Type) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "unit \"{}\" not supported for type {ty}", name.to_ascii_lowercase())
}

enum Part {
    Scaled(i128, u16),
    /// A Julian day, and the time within it.
    Day(i64, i64),
    Infinite {
        negative: bool,
    },
    Unknown,
}

impl Part {
    fn whole(value: impl Into<i128>) -> Self {
        Self::Scaled(value.into(), 0)
    }

    fn exact(self) -> Result<Option<Numeric>> {
        Ok(Some(match self {
            Self::Scaled(units, scale) => Small { units, scale }.into(),
            Self::Day(day, time) => Numeric::from(time).divided_by(&MICROS_PER_DAY.into())?.plus(&day.into())?,
            Self::Infinite { negative: true } => Numeric::NegativeInfinity,
            Self::Infinite { negative: false } => Numeric::Infinity,
            Self::Unknown => return Ok(None),
        }))
    }

    fn approximate(self) -> Result<Option<f64>> {
        Ok(match self {
            Self::Scaled(units, scale) => Some(units as f64 / 10f64.powi(scale.into())),
            Self::Day(day, time) => Some(day as f64 + time as f64 / MICROS_PER_DAY as f64),
            other => other.exact()?.map(|value| value.to_f64()),
        })
    }
}

/// The everyday fields of dates and of timestamps without a zone, if all of them are finite.
fn whole_batch(call: &Call<'_>) -> Option<Vec<i64>> {
    let name = Some(call.args[0]).filter(|names| names.len() == 1)?.value(0);
    let field = Field::parse(name.as_str()?, DATE).ok()?;
    let converted;
    let (days, infinite) = match call.arg_types[1].oid() {
        oid::DATE => (call.args[1].values::<i32>(), call.args[1].values().iter().any(|&date| !is_finite_date(date))),
        oid::TIMESTAMP => {
            converted = apply(call.args[1].values(), |at: i64| (split(at).0 as i32, !is_finite(at)));
            (&converted.0[..], converted.1)
        }
        _ => return None,
    };
    macro_rules! each {
        ($($field:expr),*) => {
            $(if field == $field && !infinite {
                return Some(apply(days, |days| (of_date($field, days.into()).unwrap_or(0), false)).0);
            })*
        };
    }
    each!(Field::Unit(Unit::Year), Field::Unit(Unit::Quarter), Field::Unit(Unit::Month), Field::Unit(Unit::Day));
    each!(Field::DayOfWeek);
    None
}

fn each_row<R: Output>(call: &Call<'_>, ty: Type, finish: fn(Part) -> R) -> Result<Vector> {
    let mut parsed = Memo::default();
    map_rows(call, |row| {
        let name = row.take::<&str>()?;
        let source = Source::of(&row.take::<Value>()?, ty, row.format());
        let field = parsed.get(name, || Field::parse(name, ty));
        Some(field.and_then(|&field| part_of(source?, field, name, ty)).map(finish))
    })
}

#[inline]
fn part_of(source: Source, field: Field, name: &str, ty: Type) -> Result<Part> {
    source.part(field).ok_or_else(|| match field {
        Field::Reserved if matches!(ty, TIME | TIMETZ | INTERVAL) => unrecognized(name, ty),
        _ => unsupported(name, ty),
    })
}

enum Source {
    Date(i32),
    /// With its offset, if it has one.
    Time(i64, Option<i32>),
    Timestamp(i64, Option<i32>),
    Interval(Interval),
}

impl Source {
    /// `ty` is what it is taken as, so a date may be a timestamp.
    #[inline]
    fn of(value: &Value, ty: Type, format: &Format<'_>) -> Result<Self> {
        Ok(match (ty, value) {
            (DATE, &Value::I32(date)) => Self::Date(date),
            (_, &Value::I32(date)) => Self::Timestamp(super::conversion::date_to_timestamp(date)?, None),
            (TIME, &Value::I64(time)) => Self::Time(time, None),
            (_, &Value::I64(at)) => {
                Self::Timestamp(at, (ty == TIMESTAMPTZ).then(|| format.settings.time_zone.offset_at(at)))
            }
            (TIMETZ, &Value::I128(bits)) => {
                let TimeTz { time, offset } = TimeTz::from_bits(bits);
                Self::Time(time, Some(offset))
            }
            (_, &Value::I128(bits)) => Self::Interval(Interval::from_bits(bits)),
            _ => unreachable!("a date or a time is an integer"),
        })
    }

    /// None if this type has no such field.
    fn part(self, field: Field) -> Option<Part> {
        let infinite =
            |negative, least| if field.always_grows(least) { Part::Infinite { negative } } else { Part::Unknown };
        let shift = |offset: Option<i32>| i64::from(offset.unwrap_or(0)) * MICROS_PER_SECOND;
        match (self, field) {
            (_, Field::Reserved) => None,
            (Self::Date(date), _) if !is_finite_date(date) => of_date(field, 0).map(|_| infinite(date < 0, Unit::Year)),
            (Self::Date(date), _) => of_date(field, date.into()).map(Part::whole),
            (Self::Time(time, offset), Field::Epoch) => Some(Part::Scaled((time - shift(offset)).into(), 6)),
            (Self::Time(time, offset), _) => of_time(field, time).or_else(|| of_offset(field, offset?)),
            (Self::Timestamp(at, _), _) if !is_finite(at) => Some(infinite(at < 0, Unit::Year)),
            (Self::Timestamp(at, _), Field::Epoch) => Some(epoch(at)),
            (Self::Timestamp(at, offset), _) => match split(at.saturating_add(shift(offset))) {
                (days, time) if field == Field::Julian => Some(Part::Day(days + JULIAN_EPOCH, time)),
                (days, time) => (of_time(field, time).or_else(|| of_date(field, days).map(Part::whole)))
                    .or_else(|| of_offset(field, offset?)),
            },
            (Self::Interval(span), _) if !span.is_finite() => {
                of_interval(field, Interval::default()).map(|_| infinite(span.micros < 0, Unit::Hour))
            }
            (Self::Interval(span), _) => of_interval(field, span),
        }
    }
}

fn epoch(at: i64) -> Part {
    let micros = i128::from(at) - i128::from(UNIX_EPOCH_MICROS);
    if i64::try_from(micros).is_ok() {
        return Part::Scaled(micros, 6);
    }
    // PostgreSQL divides numerics out here, which keeps fewer digits.
    let seconds =
        Numeric::new(micros, 0).divided_by(&MICROS_PER_SECOND.into()).and_then(|it| it.round(6, Rounding::Nearest));
    Part::Scaled(seconds.ok().and_then(|it| i128::try_from(it.parts()?.0).ok()).unwrap_or(micros), 6)
}

#[inline(always)]
fn of_date(field: Field, days: i64) -> Option<i64> {
    let civil = Civil::from_days(days);
    // There is no year 0, nor a century or a millennium 0.
    let counted = |year: i32, size: i32| if year > 0 { (year + size - 1) / size } else { -((size - year) / size) };
    Some(i64::from(match field {
        Field::Unit(Unit::Day) => civil.day,
        Field::Unit(Unit::Week) => iso_week(days).1,
        Field::Unit(Unit::Month) => civil.month,
        Field::Unit(Unit::Quarter) => (civil.month + 2) / 3,
        Field::Unit(Unit::Year) => counted(civil.year, 1),
        Field::Unit(Unit::Decade) => civil.year.div_euclid(10),
        Field::Unit(Unit::Century) => counted(civil.year, 100),
        Field::Unit(Unit::Millennium) => counted(civil.year, 1000),
        Field::DayOfWeek => weekday(days),
        Field::IsoDayOfWeek => weekday(days - 1) + 1,
        Field::DayOfYear => civil.day_of_year(),
        Field::IsoYear => counted(iso_week(days).0, 1),
        Field::Julian => return Some(days + JULIAN_EPOCH),
        Field::Epoch => return Some(days * 86_400 - UNIX_EPOCH_MICROS / MICROS_PER_SECOND),
        _ => return None,
    }))
}

fn of_time(field: Field, micros: i64) -> Option<Part> {
    let Field::Unit(unit) = field else { return None };
    let within_minute = i128::from(micros % MICROS_PER_MINUTE);
    Some(match unit {
        Unit::Microsecond => Part::Scaled(within_minute, 0),
        Unit::Millisecond => Part::Scaled(within_minute, 3),
        Unit::Second => Part::Scaled(within_minute, 6),
        Unit::Minute => Part::whole(micros / MICROS_PER_MINUTE % 60),
        Unit::Hour => Part::whole(micros / MICROS_PER_HOUR),
        _ => return None,
    })
}

fn of_offset(field: Field, offset: i32) -> Option<Part> {
    match field {
        Field::Zone => Some(Part::whole(offset)),
        Field::ZoneHour => Some(Part::whole(offset / 3600)),
        Field::ZoneMinute => Some(Part::whole(offset / 60 % 60)),
        _ => None,
    }
}

fn of_interval(field: Field, span: Interval) -> Option<Part> {
    Some(Part::whole(match field {
        Field::Epoch => {
            // A year has 365¼ days here, and a month 30.
            let (months, days, micros) = span.parts();
            let quarter_days = 1461 * (months / 12) + 120 * (months % 12) + 4 * days;
            return Some(Part::Scaled(quarter_days * i128::from(MICROS_PER_DAY / 4) + micros, 6));
        }
        Field::Unit(Unit::Day) => span.days,
        Field::Unit(Unit::Week) => span.days / 7,
        Field::Unit(Unit::Month) => span.months % 12,
        Field::Unit(Unit::Quarter) => span.months % 12 / 3 + if span.months < 0 { -1 } else { 1 },
        Field::Unit(unit) if unit >= Unit::Year => span.months / unit.months()?,
        _ => return of_time(field, span.micros),
    }))
}
