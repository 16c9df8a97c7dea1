//! From values to their text and binary forms.

use super::{ByteaOutput, Format, bytea, containers, float, identifier, uuid_to_bytes, write_integer};
use crate::array::{self, Array};
use crate::interval::Interval;
use crate::numeric::{self, Numeric};
use crate::scalar::Codec;
use crate::{Data, Physical, Type, Value, Vector, datetime, oid};

/// Writes the values of one type in one form.
#[derive(Clone, Copy)]
pub struct Writer {
    ty: Type,
    write: containers::Write,
}

/// A writer's function, from a closure over the value itself.
macro_rules! each {
    (|$value:ident: &[u8], $format:pat_param, $out:ident| $body:expr) => {
        |_, vector, row, $format, $out| {
            let $value = vector.strings().get(row);
            $body
        }
    };
    (|$value:ident: $native:ty, $format:pat_param, $out:ident| $body:expr) => {
        |_, vector, row, $format, $out| {
            let $value = vector.values::<$native>()[row];
            $body
        }
    };
}

impl Writer {
    pub fn text(ty: Type) -> Self {
        Self {
            ty: ty.base(),
            write: match ty.oid() {
                oid::BOOL => each!(|value: bool, _, out| out.push(if value { b't' } else { b'f' })),
                oid::CHAR => each!(|value: i16, _, out| identifier::write_char(value, out)),
                oid::INT2 => each!(|value: i16, _, out| write_integer(value, out)),
                oid::INT4 => each!(|value: i32, _, out| write_integer(value, out)),
                oid::INT8 | oid::OID | oid::XID | oid::CID => each!(|value: i64, _, out| write_integer(value, out)),
                oid::XID8 => each!(|value: i64, _, out| write_integer(value as u64, out)),
                oid::FLOAT4 => each!(|it: f32, format, out| float::write(it, format.settings.extra_float_digits, out)),
                oid::FLOAT8 => each!(|it: f64, format, out| float::write(it, format.settings.extra_float_digits, out)),
                oid::NUMERIC => |_, vector, row, _, out| match &vector.data {
                    Data::Decimal(units, scale) => numeric::write_decimal(units[row], *scale, out),
                    _ => Numeric::at(vector, row).write_text(out),
                },
                oid::TID => each!(|value: i64, _, out| identifier::write_tid(value, out)),
                oid::UUID => each!(|value: i128, _, out| identifier::write_uuid(value, out)),
                oid::DATE => {
                    each!(|date: i32, format, out| datetime::write_date(date, format.settings.date_style, out))
                }
                oid::TIME => each!(|time: i64, _, out| datetime::write_time(time as u64, out)),
                oid::TIMESTAMP => {
                    each!(|micros: i64, format, out| datetime::write_timestamp(
                        micros,
                        None,
                        format.settings.date_style,
                        out
                    ))
                }
                oid::TIMESTAMPTZ => each!(|micros: i64, format, out| {
                    datetime::write_timestamp(micros, Some(&format.settings.time_zone), format.settings.date_style, out)
                }),
                oid::INTERVAL => {
                    each!(|bits: i128, format, out| Interval::from_bits(bits).write(format.settings.interval_style, out))
                }
                oid::BYTEA => each!(|bytes: &[u8], format, out| match format.settings.bytea_output {
                    ByteaOutput::Escape => bytea::write_escaped(bytes, |byte| matches!(byte, b' '..=b'~'), out),
                    ByteaOutput::Hex => {
                        out.extend_from_slice(b"\\x");
                        bytea::write_hex(bytes, out);
                    }
                }),
                _ if let Some(codec) = Codec::find(ty) => codec.write_text,
                _ if containers::is_container(ty) => containers::writer(ty, false),
                oid::INT2VECTOR | oid::OIDVECTOR => {
                    each!(|bytes: &[u8], format, out| array::text::write_spaced(&Array::decode(bytes), format, out))
                }
                _ if is_array(ty) => {
                    each!(|bytes: &[u8], format, out| array::text::write(&Array::decode(bytes), format, out))
                }
                _ if ty.physical() == Physical::Bytes => each!(|bytes: &[u8], _, out| out.extend_from_slice(bytes)),
                _ => |ty, vector, row, format, out| identifier::write_reference(ty, vector.values()[row], format, out),
            },
        }
    }

    pub fn binary(ty: Type) -> Self {
        Self {
            ty,
            write: match ty.oid() {
                oid::BOOL => each!(|value: bool, _, out| out.push(value.into())),
                oid::CHAR => each!(|value: i16, _, out| out.push(value as u8)),
                oid::INT2 => each!(|value: i16, _, out| out.extend(value.to_be_bytes())),
                oid::INT4 | oid::DATE => each!(|value: i32, _, out| out.extend(value.to_be_bytes())),
                oid::INT8 | oid::XID8 | oid::TIME | oid::TIMESTAMP | oid::TIMESTAMPTZ => {
                    each!(|value: i64, _, out| out.extend(value.to_be_bytes()))
                }
                oid::FLOAT4 => each!(|value: f32, _, out| out.extend(value.to_be_bytes())),
                oid::FLOAT8 => each!(|value: f64, _, out| out.extend(value.to_be_bytes())),
                oid::NUMERIC => |_, vector, row, _, out| Numeric::at(vector, row).write_binary(out),
                oid::TID => each!(
                    |value: i64, _, out| out.extend_from_slice(&(value + identifier::FIRST_ROW).to_be_bytes()[2..])
                ),
                oid::UUID => each!(|value: i128, _, out| out.extend(uuid_to_bytes(value))),
                oid::INTERVAL => each!(|bits: i128, _, out| {
                    let interval = Interval::from_bits(bits);
                    out.extend(interval.micros.to_be_bytes());
                    out.extend(interval.days.to_be_bytes());
                    out.extend(interval.months.to_be_bytes());
                }),
                _ if let Some(codec) = Codec::find(ty) => codec.send,
                _ if containers::is_container(ty) => containers::writer(ty, true),
                _ if is_array(ty) => |ty, vector, row, format, out| {
                    let array = Array::decode(vector.strings().get(row));
                    array::binary::write(&array, ty.element().unwrap_or(array.element), format, out);
                },
                _ if ty.physical() == Physical::Bytes => each!(|bytes: &[u8], _, out| out.extend_from_slice(bytes)),
                _ => each!(|value: i64, _, out| out.extend((value as u32).to_be_bytes())),
            },
        }
    }

    /// The row is not NULL.
    #[inline]
    pub fn write(&self, vector: &Vector, row: usize, format: &Format<'_>, out: &mut Vec<u8>) {
        (self.write)(self.ty, vector, row, format, out);
    }
}

fn is_array(ty: Type) -> bool {
    ty.element().is_some() || ty.is(Type::ANYARRAY)
}

/// After its 32-bit length, which is -1 for NULL.
pub(crate) fn write_counted(writer: Writer, vector: &Vector, row: usize, format: &Format<'_>, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend((-1i32).to_be_bytes());
    if !vector.is_null(row) {
        writer.write(vector, row, format, out);
        let len = (out.len() - start - 4) as i32;
        out[start..start + 4].copy_from_slice(&len.to_be_bytes());
    }
}

/// None for NULL.
pub fn to_text(ty: Type, value: &Value, format: &Format<'_>) -> Option<String> {
    let mut text = Vec::new();
    Writer::text(ty).write(&Vector::single(value.physical()?, value), 0, format, &mut text);
    Some(String::from_utf8_lossy(&text).into_owned())
}
