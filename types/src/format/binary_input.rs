//! From the protocol's binary forms to values. All numbers in them are big-endian.

use super::containers;
use super::text_input::{fit_decimal, push_numeric};
use super::{Format, check_utf8, fill, fill_bytes, read_text_column, refuse_input, single_value, uuid_from_bytes};
use crate::interval::{Interval, MICROS_PER_DAY};
use crate::numeric::Numeric;
use crate::scalar::Codec;
use crate::{Physical, Result, Type, Value, Vector, array, bail, datetime, error, oid};

/// What is left of one value's bytes.
pub struct Message<'a>(pub &'a [u8]);

impl<'a> Message<'a> {
    #[inline]
    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| error!(PROTOCOL_VIOLATION, "insufficient data left in message"))
    }

    #[inline]
    pub fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.bytes(N)?.try_into().expect("N bytes were taken"))
    }

    pub fn integer(&mut self) -> Result<i32> {
        self.take().map(i32::from_be_bytes)
    }

    /// A value after its length, which is -1 for NULL.
    pub fn counted(&mut self) -> Result<Option<&'a [u8]>> {
        match self.integer()? {
            -1 => Ok(None),
            len => self.bytes(len as usize).map(Some),
        }
    }

    #[inline]
    pub fn finish(self) -> Result<()> {
        if !self.0.is_empty() {
            bail!(INVALID_BINARY_REPRESENTATION, "incorrect binary data format");
        }
        Ok(())
    }
}

#[inline]
fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    let mut message = Message(bytes);
    let value = message.take()?;
    message.finish().map(|()| value)
}

/// Like [`read_text_column`], for the binary form.
pub fn read_binary_column(ty: Type, fields: &[Option<&[u8]>], format: &Format<'_>, out: &mut Vector) -> Result<()> {
    match ty.oid() {
        _ if ty.domain().is_some() => {
            containers::read_domain(ty, format, out, |out| read_binary_column(ty.base(), fields, format, out))
        }
        oid::BOOL => fill(fields, out, |bytes| exactly(bytes).map(|[byte]| byte != 0)),
        oid::CHAR => fill(fields, out, |bytes| exactly(bytes).map(|[byte]| i16::from(byte))),
        oid::INT2 => fill(fields, out, |bytes| exactly(bytes).map(i16::from_be_bytes)),
        oid::INT4 => fill(fields, out, |bytes| exactly(bytes).map(i32::from_be_bytes)),
        oid::INT8 | oid::XID8 => fill(fields, out, |bytes| exactly(bytes).map(i64::from_be_bytes)),
        oid::FLOAT4 => fill(fields, out, |bytes| exactly(bytes).map(f32::from_be_bytes)),
        oid::FLOAT8 => fill(fields, out, |bytes| exactly(bytes).map(f64::from_be_bytes)),
        oid::UUID => fill(fields, out, |bytes| exactly(bytes).map(uuid_from_bytes)),
        oid::TID => fill(fields, out, |bytes| {
            Ok(exactly::<6>(bytes)?.iter().fold(0i64, |tid, &byte| tid << 8 | i64::from(byte))
                - super::identifier::FIRST_ROW)
        }),
        oid::NUMERIC => match ty.physical() {
            Physical::Decimal(scale) => fill(fields, out, |bytes| fit_decimal(Numeric::read_binary(bytes)?, ty, scale)),
            _ => fill_bytes(fields, out, |bytes, writer| push_numeric(Numeric::read_binary(bytes)?, ty, writer)),
        },
        oid::DATE => fill(fields, out, |bytes| match i32::from_be_bytes(exactly(bytes)?) {
            date if datetime::is_finite_date(date) => datetime::checked_date(date.into()),
            infinite => Ok(infinite),
        }),
        oid::TIME => fill(fields, out, |bytes| match i64::from_be_bytes(exactly(bytes)?) {
            time @ 0..=MICROS_PER_DAY => Ok(datetime::fit(time, ty)),
            _ => bail!(DATETIME_FIELD_OVERFLOW, "time out of range"),
        }),
        oid::TIMESTAMP | oid::TIMESTAMPTZ => fill(fields, out, |bytes| match i64::from_be_bytes(exactly(bytes)?) {
            micros if datetime::is_finite(micros) => Ok(datetime::fit(datetime::checked_timestamp(micros.into())?, ty)),
            infinite => Ok(infinite),
        }),
        oid::INTERVAL => fill(fields, out, |bytes| {
            let bits = i128::from_be_bytes(exactly(bytes)?);
            Ok(Interval { micros: (bits >> 64) as i64, days: (bits >> 32) as i32, months: bits as i32 }
                .fit(ty)?
                .to_bits())
        }),
        oid::BYTEA => fill_bytes(fields, out, |bytes, writer| {
            writer.push(bytes);
            Ok(())
        }),
        oid::TEXT
        | oid::CITEXT
        | oid::VARCHAR
        | oid::BPCHAR
        | oid::UNKNOWN
        | oid::REFCURSOR
        | oid::CSTRING
        | oid::NAME
        | oid::JSON
        | oid::ACLITEM
        | oid::VOID => {
            let mut texts = Vec::with_capacity(fields.len());
            let checked =
                fields.iter().try_for_each(|field| field.map(check_utf8).transpose().map(|text| texts.push(text)));
            read_text_column(ty, &texts, format, out).and(checked)
        }
        _ if let Some(codec) = Codec::find(ty) => codec.read_binary(ty, fields, out),
        _ if containers::is_container(ty) => containers::read_binary(ty, fields, format, out),
        _ if ty.physical() == Physical::I64 => {
            fill(fields, out, |bytes| exactly(bytes).map(|bytes| i64::from(u32::from_be_bytes(bytes))))
        }
        _ => fill_bytes(fields, out, |bytes, writer| {
            let array = array::binary::read(ty.element().ok_or_else(|| refuse_input(ty))?, bytes, format)?;
            writer.push_with(|out| array.encode(out));
            Ok(())
        }),
    }
}

pub fn read_binary(ty: Type, bytes: &[u8], format: &Format<'_>, out: &mut Vector) -> Result<()> {
    read_binary_column(ty, &[Some(bytes)], format, out)
}

pub fn parse_binary(ty: Type, bytes: &[u8], format: &Format<'_>) -> Result<Value> {
    single_value(ty, |out| read_binary(ty, bytes, format, out))
}
