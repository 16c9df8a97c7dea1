//! Taking values apart.

use std::borrow::Cow;

use types::array::Array;
use types::json::{JsonText, Jsonb, Kind};
use types::named::*;
use types::{Batch, Error, Result, Type, Vector, error};

use super::document::Document;
use super::name;
use crate::kernel::{Output, Row, arguments, write_rows};
use crate::{Call, Registry};

#[derive(Clone, Copy)]
enum Selector {
    Key,
    Index,
    /// In an array.
    Path,
    /// In the remaining arguments.
    Steps,
}

pub(super) fn register(registry: &mut Registry) {
    for ty in [JSON, JSONB] {
        for (returns, suffix, symbols) in [(ty, "", ["->", "#>"]), (TEXT, "_text", ["->>", "#>>"])] {
            let named = |base: &str| name(ty, &format!("{base}{suffix}"));
            for (symbol, function, operand, selector) in [
                (symbols[0], "object_field", TEXT, Selector::Key),
                (symbols[0], "array_element", INT4, Selector::Index),
                (symbols[1], "extract_path", TEXT_ARRAY, Selector::Path),
            ] {
                let function =
                    if operand == TEXT_ARRAY { name(ty, &format!("{function}{suffix}_op")) } else { named(function) };
                let declaration = registry.operator(symbol, function, [ty, operand], returns);
                if ty == JSONB { declaration.infallible() } else { declaration }
                    .strict_batch(move |call| extract(call, selector));
            }
            registry
                .scalar(named("extract_path"), [ty, TEXT], returns)
                .variadic()
                .strict_batch(|call| extract(call, Selector::Steps));
            let (each, elements) = (named("each"), named("array_elements"));
            registry
                .set_returning(each, [ty], RECORD)
                .columns([("key", TEXT), ("value", returns)])
                .table(move |call| members(call, each, returns));
            registry
                .set_returning(elements, [ty], returns)
                .columns([("value", returns)])
                .table(move |call| array_elements(call, elements, returns));
        }
        registry.set_returning(name(ty, "object_keys"), [ty], TEXT).table(keys);
        registry
            .scalar(name(ty, "array_length"), [ty], INT4)
            .rows(move |value: &[u8]| length(Document::open(ty, value)?));
    }
    registry.scalar("json_typeof", [JSON], TEXT).rows(|text: &[u8]| JsonText::new(text).kind().name());
    registry.scalar("jsonb_typeof", [JSONB], TEXT).infallible().rows(|value: &[u8]| Jsonb(value).kind().name());
    registry
        .scalar("jsonb_element", [JSONB, ANY], JSONB)
        .variadic()
        .hidden()
        .strict_batch(|call| extract(call, Selector::Steps));
}

/// A subscript of either type, as a step of a path.
pub(super) fn take_step<'a>(row: &mut Row<'a>) -> Option<Cow<'a, [u8]>> {
    match row.next_type().is(INT4) {
        true => row.take::<i32>().map(|index| index.to_string().into_bytes().into()),
        false => row.take::<&[u8]>().map(Cow::Borrowed),
    }
}

fn select<'a>(mut value: Document<'a>, selector: Selector, row: &mut Row<'_>) -> Option<Document<'a>> {
    match selector {
        Selector::Key => value.member(row.take::<&[u8]>()?),
        Selector::Index => match (value, row.take::<i32>()?) {
            // PostgreSQL stores a scalar as an array of one, and that shows here.
            (Document::Binary(scalar), 0 | -1) if scalar.kind().is_scalar() => Some(value),
            (_, index) => value.element(index),
        },
        Selector::Path => {
            let path = Some(row.take::<Array>()?.values).filter(|path| !path.has_nulls())?;
            path.strings().iter().try_fold(value, Document::child)
        }
        Selector::Steps => {
            while row.has_more() {
                value = value.child(&take_step(row)?)?;
            }
            Some(value)
        }
    }
}

fn extract(call: &Call<'_>, selector: Selector) -> Result<Vector> {
    let (ty, as_text) = (call.arg_types[0], call.returns.is(TEXT));
    write_rows(call, |row, out| {
        let whole = match Document::open(ty, row.take::<&[u8]>()?) {
            Ok(whole) => whole,
            Err(error) => return Some(Err(error)),
        };
        match select(whole, selector, row)? {
            Document::Binary(part) if as_text && part != Jsonb::NULL => part.write_unquoted(out),
            part if as_text => out.extend_from_slice(&part.unquoted()?),
            part => out.extend_from_slice(part.bytes()),
        }
        Some(Ok(()))
    })
}

fn refusal(message: impl Into<String>) -> Error {
    Error::new(types::SqlState::INVALID_PARAMETER_VALUE, message)
}

fn length(value: Document<'_>) -> Result<i32> {
    match (value.kind(), value) {
        (Kind::Array, Document::Binary(array)) => Ok(array.count() as i32),
        (Kind::Array, Document::Text(array)) => Ok(array.parts().count() as i32),
        (Kind::Object, _) => Err(refusal("cannot get array length of a non-array")),
        _ => Err(refusal("cannot get array length of a scalar")),
    }
}

fn with_document(call: &Call<'_>, read: impl FnOnce(Document<'_>) -> Result<Vec<Vector>>) -> Result<Batch> {
    let columns = arguments(call, |row| Some(Document::open(call.arg_types[0], row.take::<&[u8]>()?).and_then(read)))?;
    let len = columns[0].len();
    Ok(Batch::from_vectors(columns, len))
}

fn column<'a>(values: impl Iterator<Item = Document<'a>>, ty: Type) -> Result<Vector> {
    let mut column = Vector::new(ty.physical());
    for value in values {
        if ty == TEXT { value.unquoted().as_deref().push(&mut column) } else { value.bytes().push(&mut column) }?;
    }
    Ok(column)
}

fn key_column(members: &[(Cow<'_, [u8]>, Document<'_>)]) -> Vector {
    types::Strings::from_iter(members.iter().map(|(key, _)| key)).into()
}

fn keys(call: &Call<'_>) -> Result<Batch> {
    with_document(call, |value| match (value.kind(), call.arg_types[0].plain()) {
        (Kind::Object, _) => Ok(vec![key_column(&value.members())]),
        (Kind::Array, ty) => Err(refusal(format!("cannot call {ty}_object_keys on an array"))),
        (_, ty) => Err(refusal(format!("cannot call {ty}_object_keys on a scalar"))),
    })
}

fn members(call: &Call<'_>, function: &str, ty: Type) -> Result<Batch> {
    with_document(call, |value| match (value.kind(), value, value.members()) {
        (Kind::Object, _, members) => Ok(vec![key_column(&members), column(members.iter().map(|it| it.1), ty)?]),
        (_, Document::Binary(_), _) => Err(error!(INVALID_PARAMETER_VALUE, "cannot call {function} on a non-object")),
        (Kind::Array, ..) => Err(refusal("cannot deconstruct an array as an object")),
        _ => Err(refusal("cannot deconstruct a scalar")),
    })
}

fn array_elements(call: &Call<'_>, function: &str, ty: Type) -> Result<Batch> {
    with_document(call, |value| match (value.kind(), value) {
        (Kind::Array, _) => Ok(vec![column(value.elements().into_iter(), ty)?]),
        (Kind::Object, Document::Binary(_)) => Err(refusal("cannot extract elements from an object")),
        (_, Document::Binary(_)) => Err(refusal("cannot extract elements from a scalar")),
        (Kind::Object, _) => Err(refusal(format!("cannot call {function} on a non-array"))),
        _ => Err(refusal(format!("cannot call {function} on a scalar"))),
    })
}
