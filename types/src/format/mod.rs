//! The text and binary forms in which values reach and leave the server.

mod binary_input;
pub mod bytea;
mod containers;
pub mod float;
mod identifier;
mod integer;
mod json;
mod output;
mod settings;
mod text_input;

use std::sync::Arc;

pub use binary_input::Message;
pub use binary_input::{parse_binary, read_binary, read_binary_column};
pub use containers::TypeCatalog;
pub use identifier::{parse_char, uuid_from_bytes, uuid_to_bytes};
pub use integer::{parse_bool, write_padded};
pub(crate) use integer::{split_radix, split_sign, write_integer};
pub(crate) use output::write_counted;
pub use output::{Writer, to_text};
pub use settings::{ByteaOutput, DateOrder, DateOutput, DateStyle, FormatSettings, IntervalStyle};
pub use text_input::{parse_text, read_text, read_text_column};

pub use crate::datetime::TimeZone;
use crate::{Error, Native, Oid, Result, StringsWriter, Type, Vector, character, error, oid};

/// All that the form of a value may depend on.
#[derive(Clone, Default)]
pub struct Format<'a> {
    pub settings: Arc<FormatSettings>,
    /// The start of the transaction, which is what `'now'` means.
    pub now: i64,
    pub names: Option<&'a dyn ObjectNames>,
}

/// The catalog, as `regclass` and its kin see it.
pub trait ObjectNames: TypeCatalog {
    /// Quoted and qualified as needed.
    fn name_of(&self, ty: Type, object: Oid) -> Option<String>;
    fn oid_of(&self, ty: Type, name: &str) -> Result<Oid>;
}

/// Whether the value that a text stands for can depend on the [`Format`].
pub fn input_is_stable(ty: Type) -> bool {
    matches!(ty.oid(), oid::DATE | oid::TIME | oid::TIMETZ | oid::TIMESTAMP | oid::TIMESTAMPTZ | oid::INTERVAL)
        || ty.is_object_reference()
        || ty.is_enum()
        || ty.is_composite()
        || ty.element().or(ty.subtype()).is_some_and(input_is_stable)
}

/// Text is UTF-8 without NUL.
pub fn check_utf8(bytes: &[u8]) -> Result<&str> {
    let text = str::from_utf8(bytes);
    let valid = text.map_or_else(|error| error.valid_up_to(), str::len);
    let bad = match (memchr::memchr(0, &bytes[..valid]), text) {
        (None, Ok(text)) => return Ok(text),
        (nul, _) => &bytes[nul.unwrap_or(valid)..],
    };
    let announced = match bad[0].leading_ones() {
        len @ 2..=4 => len as usize,
        _ => 1,
    };
    let shown: Vec<String> = bad.iter().take(announced).map(|byte| format!("{byte:#04x}")).collect();
    Err(error!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"UTF8\": {}", shown.join(" ")))
}

#[cold]
pub(crate) fn invalid_syntax(ty: Type, text: &str) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type {ty}: \"{text}\"")
}

#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

pub(crate) fn trim_space(text: &str) -> &str {
    text.trim_matches(|character| u8::try_from(character).is_ok_and(is_space))
}

/// Appends what `read` makes of each field, up to the first error.
#[inline(always)]
fn fill<F: Copy, T: Native>(fields: &[Option<F>], out: &mut Vector, read: impl Fn(F) -> Result<T>) -> Result<()> {
    let start = out.len();
    let values = T::vec(&mut out.data);
    values.reserve(fields.len());
    let result = fields.iter().try_for_each(|field| {
        values.push(field.map_or(Ok(T::default()), &read)?);
        Ok(())
    });
    mark_nulls(fields, start, out);
    result
}

/// Like [`fill`] for values of varying length. `read` pushes one value.
#[inline(always)]
fn fill_bytes<F: Copy>(
    fields: &[Option<F>],
    out: &mut Vector,
    read: impl Fn(F, &mut StringsWriter<'_>) -> Result<()>,
) -> Result<()> {
    let start = out.len();
    let crate::Data::Bytes(strings) = &mut out.data else { panic!("the vector has its type's physical form") };
    let mut writer = strings.writer();
    let mut done = 0;
    let result = fields.iter().try_for_each(|field| {
        match *field {
            Some(field) => read(field, &mut writer)?,
            None => writer.push(&[]),
        }
        done += 1;
        Ok(())
    });
    out.data.resize(start + done);
    mark_nulls(fields, start, out);
    result
}

fn mark_nulls<F>(fields: &[Option<F>], start: usize, out: &mut Vector) {
    let fields = &fields[..out.len() - start];
    if out.nulls.is_some() || fields.iter().any(Option::is_none) {
        out.nulls.get_or_insert_with(|| vec![false; start]).extend(fields.iter().map(Option::is_none));
    }
}

/// Pushes `text` as a `varchar(limit)` or a `char(limit)`.
#[inline(always)]
pub fn push_fitted(text: &[u8], ty: Type, limit: usize, explicit: bool, writer: &mut StringsWriter<'_>) -> Result<()> {
    match character::fit(text, ty, limit, explicit)? {
        (kept, 0) => writer.push(kept),
        (kept, padding) => writer.push_with(|out| {
            out.extend_from_slice(kept);
            out.resize(out.len() + padding, b' ');
        }),
    }
    Ok(())
}

/// The value that `read` appends to an empty vector.
fn single_value(ty: Type, read: impl FnOnce(&mut Vector) -> Result<()>) -> Result<crate::Value> {
    let mut vector = Vector::with_capacity(ty.physical(), 1);
    read(&mut vector)?;
    Ok(if ty == Type::NUMERIC { crate::numeric::Numeric::at(&vector, 0).to_value() } else { vector.value(0) })
}

fn refuse_input(ty: Type) -> Error {
    match ty.oid() {
        oid::RECORD => error!(FEATURE_NOT_SUPPORTED, "input of anonymous composite types is not implemented"),
        _ => error!(FEATURE_NOT_SUPPORTED, "cannot accept a value of type {}", ty.info().name),
    }
}
