//! Dates and times in paths.

use std::cmp::Ordering;
use std::sync::{Arc, LazyLock};

use types::datetime::{self, TimeTz};
use types::format::{Format, FormatSettings, TimeZone};
use types::json::Jsonb;
use types::jsonpath::Method;
use types::named::*;
use types::{Error, Result, Severity, SqlState, Type, Value, Vector, error};

use super::methods::small_argument;
use super::{Flow, Run, Stop};
use crate::json::encode::{Encoder, add_offset_minutes};
use crate::template::TimeTemplate;
use crate::{CastContext, convert};

const MAX_PRECISION: i32 = 6;

/// What a string may look like when no template is given.
static ISO_FORMS: LazyLock<Vec<TimeTemplate>> = LazyLock::new(|| {
    let times = ["HH24:MI:SS.USTZ", "HH24:MI:SSTZ", "HH24:MI:SS.US", "HH24:MI:SS"];
    let forms =
        ["", "yyyy-mm-dd ", "yyyy-mm-dd\"T\""].into_iter().flat_map(|date| times.map(|time| format!("{date}{time}")));
    let template = |form: String| TimeTemplate::new(&form, true).expect("the form is valid");
    ["yyyy-mm-dd".into()].into_iter().chain(forms).map(template).collect()
});

#[derive(Clone, Copy)]
pub struct Moment {
    pub ty: Type,
    /// The value, whichever integer its type is held as.
    bits: i128,
    /// The seconds east of Greenwich at which a `timestamptz` is shown.
    offset: i32,
}

impl Moment {
    /// None for any other type, and for NULL.
    pub fn new(ty: Type, value: &Value, zone: &TimeZone) -> Option<Self> {
        let ty = Some(ty.plain()).filter(|ty| [DATE, TIME, TIMETZ, TIMESTAMP, TIMESTAMPTZ].contains(ty))?;
        let bits = if let Value::I128(bits) = value { *bits } else { value.as_i64()?.into() };
        let is_instant = ty == TIMESTAMPTZ && datetime::is_finite(bits as i64);
        Some(Self { ty, bits, offset: if is_instant { zone.offset_at(bits as i64) } else { 0 } })
    }

    pub fn to_vector(self) -> Vector {
        match self.ty {
            DATE => vec![self.bits as i32].into(),
            TIMETZ => vec![self.bits].into(),
            _ => vec![self.bits as i64].into(),
        }
    }

    /// In the form of ISO 8601.
    pub fn text(self) -> Vec<u8> {
        let settings = FormatSettings { time_zone: TimeZone::fixed(self.offset), ..FormatSettings::default() };
        let format = Format { settings: Arc::new(settings), ..Format::default() };
        let mut text = Encoder::new(&format).scalar_text(self.ty, &self.to_vector(), 0).to_vec();
        if self.ty == TIMETZ {
            add_offset_minutes(&mut text);
        }
        text
    }

    fn is_time(self) -> bool {
        self.ty == TIME || self.ty == TIMETZ
    }

    fn has_zone(self) -> bool {
        self.ty == TIMETZ || self.ty == TIMESTAMPTZ
    }
}

fn read(template: &TimeTemplate, text: &str, zone: &TimeZone) -> Result<Moment> {
    let reading = template.read(text, zone)?;
    let offset = reading.offset.unwrap_or(0);
    let (ty, bits) = match (template.has_date(), template.has_time(), template.has_zone()) {
        (true, true, true) => (TIMESTAMPTZ, reading.instant(zone)?.into()),
        (true, true, false) => {
            (TIMESTAMP, datetime::checked_timestamp(datetime::join(reading.days, reading.time))?.into())
        }
        (true, false, false) => (DATE, datetime::checked_date(reading.days)?.into()),
        (false, true, true) => (TIMETZ, TimeTz { time: reading.time, offset }.to_bits()),
        (false, true, false) => (TIME, reading.time.into()),
        (true, false, true) => return Err(error!(INVALID_DATETIME_FORMAT, "datetime format is zoned but not timed")),
        (false, false, _) => return Err(error!(INVALID_DATETIME_FORMAT, "datetime format is not dated and not timed")),
    };
    Ok(Moment { ty, bits, offset })
}

impl Run<'_> {
    fn zone(&self) -> TimeZone {
        self.environment.format().settings.time_zone.clone()
    }

    fn require_zone(&self, from: Type, to: Type) -> Result<()> {
        if self.use_zone {
            return Ok(());
        }
        let (from, to) = (from.info().name, to.info().name);
        Err(error!(FEATURE_NOT_SUPPORTED, "cannot convert value from {from} to {to} without time zone usage")
            .hint("Use *_tz() function for time zone support."))
    }

    fn cast(&self, moment: Moment, to: Type) -> Result<Moment> {
        let converted = convert(moment.to_vector(), moment.ty, to, CastContext::Explicit, self.environment)?;
        let converted = converted.and_then(|values| Moment::new(to, &values.value(0), &self.zone()));
        let converted = converted.ok_or_else(|| Error::internal(format!("no cast from {} to {to}", moment.ty)))?;
        Ok(if moment.ty.is(to) { Moment { offset: moment.offset, ..converted } } else { converted })
    }

    pub(super) fn moment(&self, method: Method, argument: Option<&Vec<u8>>, text: &str) -> Flow<Moment> {
        if let Some(template) = argument.and_then(|argument| Jsonb(argument).string()) {
            return read(&TimeTemplate::new(&String::from_utf8_lossy(template), true)?, text, &self.zone())
                .map_err(Stop::Unfit);
        }
        let precision = argument.map(|argument| small_argument(method, "time precision", argument)).transpose()?;
        let unrecognized = || {
            let error = error!(
                INVALID_ARGUMENT_FOR_SQL_JSON_DATETIME_FUNCTION,
                "{} format is not recognized: \"{text}\"",
                method.name()
            );
            let hint = "Use a datetime template argument to specify the input data format.";
            Stop::Unfit(if method == Method::DateTime { error.hint(hint) } else { error })
        };
        let zone = self.zone();
        let moment = ISO_FORMS.iter().find_map(|form| read(form, text, &zone).ok()).ok_or_else(unrecognized)?;
        let (to, name) = match (method, moment.ty) {
            (Method::DateTime, _) => return Ok(moment),
            (Method::Time, DATE) | (Method::TimeTz, DATE | TIMESTAMP) => return Err(unrecognized()),
            (Method::Time, _) => (TIME, "TIME"),
            (Method::TimeTz, _) => (TIMETZ, "TIME"),
            _ if moment.is_time() => return Err(unrecognized()),
            (Method::Date, _) => (DATE, ""),
            (Method::Timestamp, _) => (TIMESTAMP, "TIMESTAMP"),
            _ => (TIMESTAMPTZ, "TIMESTAMP"),
        };
        let is_zoned = Moment { ty: to, ..moment }.has_zone();
        if moment.has_zone() != is_zoned {
            self.require_zone(moment.ty, to)?;
        }
        if let Some(digits) = precision.filter(|&digits| digits > MAX_PRECISION) {
            let zone = if is_zoned { " WITH TIME ZONE" } else { "" };
            let message = format!("{name}({digits}){zone} precision reduced to maximum allowed, {MAX_PRECISION}");
            self.environment.notice(Error::new(SqlState::INVALID_PARAMETER_VALUE, message).severity(Severity::Warning));
        }
        Ok(self.cast(moment, to.with_typmod(precision.map_or(-1, |digits| digits.min(MAX_PRECISION))))?)
    }

    /// None if one is a time of day and the other is not.
    pub(super) fn compare_moments(&self, left: Moment, right: Moment) -> Result<Option<Ordering>> {
        if left.is_time() != right.is_time() {
            return Ok(None);
        }
        let zoned = [left, right].into_iter().find(|moment| moment.has_zone()).map(|moment| moment.ty);
        // A date may lie past the last timestamp, so these are wider than any type.
        let place = |moment: Moment| -> Result<i128> {
            let local = match moment.ty {
                DATE if datetime::is_finite_date(moment.bits as i32) => datetime::join(moment.bits as i64, 0),
                DATE => moment.bits.signum() << 100,
                TIMESTAMP | TIMESTAMPTZ if !datetime::is_finite(moment.bits as i64) => moment.bits.signum() << 100,
                _ => moment.bits,
            };
            let Some(zoned) = zoned.filter(|_| !moment.has_zone()) else { return Ok(local) };
            self.require_zone(moment.ty, zoned)?;
            if moment.is_time() {
                Ok(self.cast(moment, zoned)?.bits)
            } else {
                Ok(self.zone().instant_of(local).map_or(local, i128::from))
            }
        };
        let (left, right) = (place(left)?, place(right)?);
        Ok(Some(match zoned {
            Some(TIMETZ) => types::order::compare_values(TIMETZ, &left.into(), &right.into()),
            _ => left.cmp(&right),
        }))
    }
}
