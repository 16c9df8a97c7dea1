//! The text forms of the small types that identify things: `uuid`, `tid`, `"char"`, and `regclass` with its kin.

use super::{Format, bytea, integer, invalid_syntax, trim_space, write_integer};
use crate::{Error, Oid, Result, Type, error, oid};

pub fn uuid_from_bytes(bytes: [u8; 16]) -> i128 {
    i128::from_be_bytes(bytes) ^ i128::MIN
}

pub fn uuid_to_bytes(uuid: i128) -> [u8; 16] {
    (uuid ^ i128::MIN).to_be_bytes()
}

/// A hyphen may follow any four digits, and braces may enclose the whole.
pub(super) fn parse_uuid(text: &str) -> Result<i128> {
    let mut rest = text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(text).as_bytes();
    let mut value = 0u128;
    for position in 0..32 {
        if position % 4 == 0 && position > 0 {
            rest = rest.strip_prefix(b"-").unwrap_or(rest);
        }
        let digit = rest.split_off_first().and_then(|&byte| char::from(byte).to_digit(16));
        value = value << 4 | u128::from(digit.ok_or_else(|| invalid_syntax(Type::UUID, text))?);
    }
    if rest.is_empty() { Ok(uuid_from_bytes(value.to_be_bytes())) } else { Err(invalid_syntax(Type::UUID, text)) }
}

pub(super) fn write_uuid(uuid: i128, out: &mut Vec<u8>) {
    let bytes = uuid_to_bytes(uuid);
    for group in [0..4, 4..6, 6..8, 8..10, 10..16] {
        if group.start > 0 {
            out.push(b'-');
        }
        bytea::write_hex(&bytes[group], out);
    }
}

/// Clients count a page's rows from 1, and a held `tid` counts them from 0.
pub(super) const FIRST_ROW: i64 = 1;

pub(super) fn parse_tid(text: &str) -> Result<i64> {
    let parts = || {
        let (page, slot) = trim_space(text).strip_prefix('(')?.strip_suffix(')')?.split_once(',')?;
        Some(
            integer::to_unsigned(page.trim_start().parse().ok()?)? << 16
                | i64::from(trim_space(slot).parse::<u16>().ok()?),
        )
    };
    parts().map(|tid| tid - FIRST_ROW).ok_or_else(|| invalid_syntax(Type::TID, text))
}

pub(super) fn write_tid(tid: i64, out: &mut Vec<u8>) {
    let tid = tid + FIRST_ROW;
    out.push(b'(');
    write_integer(tid >> 16, out);
    out.push(b',');
    write_integer(tid & 0xffff, out);
    out.push(b')');
}

pub fn parse_char(text: &[u8]) -> i16 {
    match *text {
        [b'\\', a @ b'0'..=b'7', b @ b'0'..=b'7', c @ b'0'..=b'7'] => ((a & 3) << 6 | (b & 7) << 3 | c & 7).into(),
        _ => text.first().map_or(0, |&byte| byte.into()),
    }
}

pub(super) fn write_char(value: i16, out: &mut Vec<u8>) {
    match value as u8 {
        0 => {}
        byte @ ..0x80 => out.push(byte),
        byte => bytea::write_octal(byte, out),
    }
}

/// An operator may be named `-`, so the operator types spell "none" as 0.
fn none_is_dash(ty: Type) -> bool {
    !matches!(ty.oid(), oid::REGOPER | oid::REGOPERATOR)
}

pub(super) fn parse_reference(ty: Type, text: &str, format: &Format<'_>) -> Result<i64> {
    if text == "-" && none_is_dash(ty) {
        return Ok(0);
    }
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return integer::parse_unsigned(Type::OID, text);
    }
    let object = match format.names {
        Some(names) => names.oid_of(ty, text)?,
        None if ty.is(Type::REGTYPE) => Type::all()
            .find(|ty| ty.info().name == text || ty.info().display == text)
            .ok_or_else(|| error!(UNDEFINED_OBJECT, "type \"{text}\" does not exist"))?
            .oid(),
        None => return Err(Error::unsupported(format_args!("looking up a {ty} here"))),
    };
    Ok(object.0.into())
}

pub(super) fn write_reference(ty: Type, value: i64, format: &Format<'_>, out: &mut Vec<u8>) {
    let object = Oid(value as u32);
    if object == Oid::INVALID {
        return out.push(if none_is_dash(ty) { b'-' } else { b'0' });
    }
    let built_in = Type::from_oid(object).filter(|_| ty.is(Type::REGTYPE)).map(|ty| ty.to_string());
    match built_in.or_else(|| format.names?.name_of(ty, object)) {
        Some(name) => out.extend_from_slice(name.as_bytes()),
        None => write_integer(object.0, out),
    }
}
