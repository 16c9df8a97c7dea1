//! The less common types. Each is a Rust type that knows its stored, text and binary forms.

mod bits;
pub mod geometry;
mod hstore;
mod mac;
mod money;
mod network;
mod position;

pub use bits::Bits;
pub use hstore::Hstore;
pub use mac::{Mac, Mac8};
pub use money::Money;
pub use network::Inet;
pub use position::{Lsn, Snapshot};

use crate::datetime::TimeTz;
use crate::format::{Format, Message};
use crate::{Result, Type, Value, Vector, oid};

pub trait Scalar: Sized {
    /// The row is not NULL.
    fn at(vector: &Vector, row: usize) -> Self;
    fn to_value(&self) -> Value;
    /// The modifier of `ty` applies, as on assignment.
    fn parse(ty: Type, text: &str, format: &Format<'_>) -> Result<Self>;
    fn write_text(&self, ty: Type, format: &Format<'_>, out: &mut Vec<u8>);
    fn receive(ty: Type, message: &mut Message<'_>) -> Result<Self>;
    fn send(&self, ty: Type, out: &mut Vec<u8>);

    fn to_text(&self, ty: Type) -> String {
        let mut text = Vec::new();
        self.write_text(ty, &Format::default(), &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }
}

type Write = fn(Type, &Vector, usize, &Format<'_>, &mut Vec<u8>);

/// The forms of one [`Scalar`], for code that knows it only by its SQL type.
pub(crate) struct Codec {
    parse: fn(Type, &str, &Format<'_>) -> Result<Value>,
    receive: fn(Type, &[u8]) -> Result<Value>,
    pub write_text: Write,
    pub send: Write,
}

impl Codec {
    fn of<T: Scalar>() -> Self {
        Self {
            parse: |ty, text, format| T::parse(ty, text, format).map(|value| value.to_value()),
            receive: |ty, bytes| {
                let mut message = Message(bytes);
                let value = T::receive(ty, &mut message)?;
                message.finish().map(|()| value.to_value())
            },
            write_text: |ty, vector, row, format, out| T::at(vector, row).write_text(ty, format, out),
            send: |ty, vector, row, _, out| T::at(vector, row).send(ty, out),
        }
    }

    pub fn find(ty: Type) -> Option<Self> {
        Some(match ty.oid() {
            oid::MONEY => Self::of::<Money>(),
            oid::BIT | oid::VARBIT => Self::of::<Bits>(),
            oid::INET | oid::CIDR => Self::of::<Inet>(),
            oid::MACADDR => Self::of::<Mac>(),
            oid::MACADDR8 => Self::of::<Mac8>(),
            oid::PG_LSN => Self::of::<Lsn>(),
            oid::PG_SNAPSHOT | oid::TXID_SNAPSHOT => Self::of::<Snapshot>(),
            oid::TIMETZ => Self::of::<TimeTz>(),
            oid::TSVECTOR => Self::of::<crate::search::TsVector>(),
            oid::TSQUERY => Self::of::<crate::search::TsQuery>(),
            oid::HSTORE => Self::of::<Hstore>(),
            oid::POINT => Self::of::<geometry::Point>(),
            oid::LSEG => Self::of::<geometry::Segment>(),
            oid::LINE => Self::of::<geometry::Line>(),
            oid::BOX => Self::of::<geometry::Rectangle>(),
            oid::PATH => Self::of::<geometry::Path>(),
            oid::POLYGON => Self::of::<geometry::Polygon>(),
            oid::CIRCLE => Self::of::<geometry::Circle>(),
            _ => return None,
        })
    }

    pub fn read_text(&self, ty: Type, fields: &[Option<&str>], format: &Format<'_>, out: &mut Vector) -> Result<()> {
        fill(fields, out, |text| (self.parse)(ty, text, format))
    }

    pub fn read_binary(&self, ty: Type, fields: &[Option<&[u8]>], out: &mut Vector) -> Result<()> {
        fill(fields, out, |bytes| (self.receive)(ty, bytes))
    }
}

fn fill<F: Copy>(fields: &[Option<F>], out: &mut Vector, read: impl Fn(F) -> Result<Value>) -> Result<()> {
    fields.iter().try_for_each(|field| field.map_or(Ok(Value::Null), &read).map(|value| out.push(&value)))
}

/// For a type that is stored in its binary form.
pub(crate) fn sent<T: Scalar>(value: &T, ty: Type) -> Value {
    let mut bytes = Vec::new();
    value.send(ty, &mut bytes);
    bytes.into()
}

pub(crate) fn put(text: impl std::fmt::Display, out: &mut Vec<u8>) {
    use std::io::Write;
    write!(out, "{text}").expect("a Vec takes any write");
}

pub(crate) fn bad_binary(message: impl Into<String>) -> crate::Error {
    crate::Error::new(crate::SqlState::INVALID_BINARY_REPRESENTATION, message)
}
