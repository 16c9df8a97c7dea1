//! The binary form of a range is flags and then each bound after its length. A multirange counts its ranges.

use super::{Bound, RangeType, Span, Spans, decode, encode};
use crate::format::{Format, Message, Writer, parse_binary, write_counted};
use crate::{Result, Type, Value, Vector};

const EMPTY: u8 = 1;
const LOWER_INCLUSIVE: u8 = 2;
const UPPER_INCLUSIVE: u8 = 4;
const NO_LOWER: u8 = 8;
const NO_UPPER: u8 = 16;

fn write_span(subtype: Type, Span { lower, upper }: &Span, format: &Format<'_>, out: &mut Vec<u8>) {
    let flags = [
        (lower.inclusive, LOWER_INCLUSIVE),
        (upper.inclusive, UPPER_INCLUSIVE),
        (lower.value.is_null(), NO_LOWER),
        (upper.value.is_null(), NO_UPPER),
    ];
    out.push(flags.iter().filter(|(holds, _)| *holds).map(|(_, flag)| flag).sum());
    for value in [&lower.value, &upper.value].into_iter().filter(|value| !value.is_null()) {
        write_counted(Writer::binary(subtype), &Vector::single(subtype.physical(), value), 0, format, out);
    }
}

pub(crate) fn write(ty: Type, bytes: &[u8], format: &Format<'_>, out: &mut Vec<u8>) {
    let (subtype, spans) = (RangeType::of(ty).subtype, decode(bytes));
    if ty.is_range() {
        return match spans.first() {
            Some(span) => write_span(subtype, span, format, out),
            None => out.push(EMPTY),
        };
    }
    out.extend((spans.len() as i32).to_be_bytes());
    for span in &spans {
        let mut range = Vec::new();
        write_span(subtype, span, format, &mut range);
        out.extend((range.len() as i32).to_be_bytes());
        out.extend(range);
    }
}

fn read_range(ty: RangeType, bytes: &[u8], format: &Format<'_>) -> Result<Option<Span>> {
    let mut message = Message(bytes);
    let [flags] = message.take()?;
    if flags & EMPTY != 0 {
        return message.finish().map(|()| None);
    }
    let mut value = |absent: u8| match flags & absent {
        0 => message.integer().and_then(|len| parse_binary(ty.subtype, message.bytes(len as usize)?, format)),
        _ => Ok(Value::Null),
    };
    let lower = Bound::lower(value(NO_LOWER)?, flags & LOWER_INCLUSIVE != 0);
    let upper = Bound::upper(value(NO_UPPER)?, flags & UPPER_INCLUSIVE != 0);
    message.finish()?;
    ty.span(lower, upper)
}

pub(crate) fn read(ty: Type, bytes: &[u8], format: &Format<'_>, out: &mut Vec<u8>) -> Result<()> {
    let (range, mut message, mut spans) = (RangeType::of(ty), Message(bytes), Spans::new());
    if ty.is_range() {
        return read_range(range, bytes, format).map(|span| encode(&span, out));
    }
    for _ in 0..message.integer()? as u32 {
        let len = message.integer()?;
        spans.extend(read_range(range, message.bytes(len as usize)?, format)?);
    }
    encode(&range.union(spans), out);
    message.finish()
}
