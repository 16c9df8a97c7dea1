//! Containment and existence in `jsonb`.

use types::Result;
use types::array::Array;
use types::json::{Jsonb, Kind};
use types::named::*;

use crate::Registry;

pub(super) fn register(registry: &mut Registry) {
    registry
        .operator("@>", "jsonb_contains", [JSONB; 2], BOOL)
        .rows(|outer: &[u8], inner: &[u8]| contains(outer, inner));
    registry
        .operator("<@", "jsonb_contained", [JSONB; 2], BOOL)
        .rows(|inner: &[u8], outer: &[u8]| contains(outer, inner));
    registry
        .operator("?", "jsonb_exists", [JSONB, TEXT], BOOL)
        .infallible()
        .rows(|value: &[u8], key: &[u8]| has(value, key));
    for (symbol, name, any) in [("?|", "jsonb_exists_any", true), ("?&", "jsonb_exists_all", false)] {
        registry
            .operator(symbol, name, [JSONB, TEXT_ARRAY], BOOL)
            .rows(move |value: &[u8], keys: Array| present(&keys).any(|key| has(value, key) == any) == any);
    }
}

pub(super) fn present(keys: &Array) -> impl Iterator<Item = &[u8]> {
    (0..keys.values.len()).filter(|&row| !keys.values.is_null(row)).map(|row| keys.values.strings().get(row))
}

/// As a key, an element or the whole value.
fn has(value: &[u8], key: &[u8]) -> bool {
    let value = Jsonb(value);
    value.member(key).is_some() || value.elements().chain([value]).any(|it| it.string() == Some(key))
}

/// At the top alone, an array also contains each of its scalars.
fn contains(outer: &[u8], inner: &[u8]) -> Result<bool> {
    let (outer, inner) = (Jsonb(outer), Jsonb(inner));
    if outer.kind() == Kind::Array && inner.kind().is_scalar() {
        has_element(outer, inner)
    } else {
        includes(outer, inner)
    }
}

fn has_element(array: Jsonb<'_>, wanted: Jsonb<'_>) -> Result<bool> {
    array.elements().map(|element| includes(element, wanted)).find(|found| found != &Ok(false)).unwrap_or(Ok(false))
}

fn includes(outer: Jsonb<'_>, inner: Jsonb<'_>) -> Result<bool> {
    if inner.kind().is_scalar() || outer.kind() != inner.kind() {
        return Ok(outer.equals(inner));
    }
    runtime::check_stack()?;
    let members = inner.members().map(|(key, wanted)| outer.member(key).map_or(Ok(false), |it| includes(it, wanted)));
    let elements = inner.elements().enumerate().map(|(position, wanted)| {
        if position % 128 == 127 {
            runtime::check_interrupt()?;
        }
        has_element(outer, wanted)
    });
    members.chain(elements).find(|found| found != &Ok(true)).unwrap_or(Ok(true))
}
