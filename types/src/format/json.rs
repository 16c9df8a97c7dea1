//! The forms of `json`, `jsonb` and `jsonpath`. The binary form of the last two is a version and then their text.

use super::{Format, Message, check_utf8};
use crate::json::{Builder, Jsonb};
use crate::jsonpath::Path;
use crate::{Result, Type, Vector, bail};

const VERSION: u8 = 1;

pub(super) fn validate(text: &str) -> Result<()> {
    crate::json::validate(text.as_bytes())
}

pub(super) fn parse(ty: Type, text: &str, format: &Format<'_>, out: &mut Vec<u8>) -> Result<()> {
    if ty.is(Type::JSONB) {
        Builder::new(out).parse(text.as_bytes())
    } else {
        Path::parse_checked(text, format.catalog().ok()).map(|path| path.write(out))
    }
}

pub(super) fn read(ty: Type, bytes: &[u8], format: &Format<'_>, out: &mut Vec<u8>) -> Result<()> {
    let mut message = Message(bytes);
    match message.take()? {
        [VERSION] => parse(ty, check_utf8(message.0)?, format, out),
        [other] => bail!(INVALID_BINARY_REPRESENTATION, "unsupported {ty} version number {other}"),
    }
}

pub(super) fn write_text(ty: Type, values: &Vector, row: usize, _: &Format<'_>, out: &mut Vec<u8>) {
    let bytes = values.strings().get(row);
    if ty.is(Type::JSONB) { Jsonb(bytes).write_text(out) } else { out.extend_from_slice(bytes) }
}

pub(super) fn write_binary(ty: Type, values: &Vector, row: usize, format: &Format<'_>, out: &mut Vec<u8>) {
    out.push(VERSION);
    write_text(ty, values, row, format, out);
}
