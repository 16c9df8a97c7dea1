//! From text to values.

use super::{Format, bytea, containers, fill, fill_bytes, float, identifier, integer, json};
use super::{invalid_syntax, push_fitted, refuse_input, single_value};
use crate::interval::Interval;
use crate::numeric::{self, Numeric};
use crate::scalar::Codec;
use crate::{Physical, Result, StringsWriter, Type, Value, Vector, array, character, datetime, oid};

/// Appends a value for each field to `out`, which has `ty`'s physical form. `None` is NULL.
///
/// The modifier applies as on assignment. After an error, `out` holds the values before the bad one.
pub fn read_text_column(ty: Type, fields: &[Option<&str>], format: &Format<'_>, out: &mut Vector) -> Result<()> {
    match ty.oid() {
        _ if ty.domain().is_some() => {
            containers::read_domain(ty, format, out, |out| read_text_column(ty.base(), fields, format, out))
        }
        oid::BOOL => fill(fields, out, |text| integer::parse_bool(text).ok_or_else(|| invalid_syntax(ty, text))),
        oid::INT2 => fill(fields, out, |text| integer::parse::<i16>(ty, text)),
        oid::INT4 => fill(fields, out, |text| integer::parse::<i32>(ty, text)),
        oid::INT8 => fill(fields, out, |text| integer::parse::<i64>(ty, text)),
        oid::OID | oid::XID | oid::CID => fill(fields, out, |text| integer::parse_unsigned(ty, text)),
        oid::XID8 => fill(fields, out, |text| integer::parse_wrapping(ty, text)),
        oid::FLOAT4 => fill(fields, out, float::parse::<f32>),
        oid::FLOAT8 => fill(fields, out, float::parse::<f64>),
        oid::NUMERIC => {
            match (ty.physical(), ty.precision_and_scale()) {
                (Physical::Decimal(scale), Some((precision, _))) => fill(fields, out, |text| {
                    match numeric::parse_decimal(text.as_bytes(), precision as usize, scale.into()) {
                        Some(units) => Ok(units),
                        None => fit_decimal(Numeric::parse(text)?, ty, scale),
                    }
                }),
                _ => fill_bytes(fields, out, |text, writer| push_numeric(Numeric::parse(text)?, ty, writer)),
            }
        }
        oid::CHAR => fill(fields, out, |text| Ok(identifier::parse_char(text.as_bytes()))),
        oid::TID => fill(fields, out, identifier::parse_tid),
        oid::UUID => fill(fields, out, identifier::parse_uuid),
        oid::DATE => fill(fields, out, |text| datetime::parse_date(text, format)),
        oid::TIME => fill(fields, out, |text| Ok(datetime::fit(datetime::parse_time(text, format)?, ty))),
        oid::TIMESTAMP | oid::TIMESTAMPTZ => {
            fill(fields, out, |text| Ok(datetime::fit(datetime::parse_timestamp(ty, text, format)?, ty)))
        }
        oid::INTERVAL => {
            fill(fields, out, |text| Ok(Interval::parse(text, ty, format.settings.interval_style)?.to_bits()))
        }
        oid::BYTEA => fill_bytes(fields, out, |text, writer| writer.push_with(|out| bytea::parse(text, out))),
        oid::VARCHAR | oid::BPCHAR if let Some(limit) = ty.max_characters() => {
            fill_bytes(fields, out, |text, writer| push_fitted(text.as_bytes(), ty, limit, false, writer))
        }
        oid::TEXT | oid::CITEXT | oid::VARCHAR | oid::BPCHAR | oid::UNKNOWN | oid::REFCURSOR | oid::CSTRING => {
            copy(fields, out, Ok)
        }
        // It is kept as it is written, once its roles have been found.
        oid::ACLITEM => {
            copy(fields, out, |text| format.names.map_or(Ok(text), |names| names.oid_of(ty, text).map(|_| text)))
        }
        oid::NAME => copy(fields, out, |text| Ok(character::clip_name(text))),
        oid::JSON => copy(fields, out, |text| json::validate(text).map(|()| text)),
        oid::VOID => copy(fields, out, |_| Ok("")),
        _ if let Some(codec) = Codec::find(ty) => codec.read_text(ty, fields, format, out),
        _ if containers::is_container(ty) => containers::read_text(ty, fields, format, out),
        _ if ty.is_object_reference() => fill(fields, out, |text| identifier::parse_reference(ty, text, format)),
        _ => fill_bytes(fields, out, |text, writer| {
            let element = ty.element().ok_or_else(|| refuse_input(ty))?;
            let array = match ty.oid() {
                oid::INT2VECTOR | oid::OIDVECTOR => array::text::parse_spaced(element, text, format)?,
                _ => array::text::parse(element, text, format)?,
            };
            writer.push_with(|out| array.encode(out));
            Ok(())
        }),
    }
}

pub fn read_text(ty: Type, text: &str, format: &Format<'_>, out: &mut Vector) -> Result<()> {
    read_text_column(ty, &[Some(text)], format, out)
}

pub fn parse_text(ty: Type, text: &str, format: &Format<'_>) -> Result<Value> {
    single_value(ty, |out| read_text(ty, text, format, out))
}

fn copy<'a>(fields: &[Option<&'a str>], out: &mut Vector, keep: impl Fn(&'a str) -> Result<&'a str>) -> Result<()> {
    fill_bytes(fields, out, |text, writer| keep(text).map(|kept| writer.push(kept.as_bytes())))
}

pub(super) fn fit_decimal(value: Numeric, ty: Type, scale: u8) -> Result<i64> {
    Ok(value.fit(ty)?.exact_units(scale).expect("at most 18 digits"))
}

pub(super) fn push_numeric(value: Numeric, ty: Type, writer: &mut StringsWriter<'_>) -> Result<()> {
    value.fit(ty).map(|value| writer.push_with(|out| value.encode(out)))
}
