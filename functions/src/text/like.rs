//! LIKE and ILIKE.

use types::like::Pattern;
use types::named::*;
use types::{Data, Result, Vector, bail, error};

use super::case::lowered;
use super::search::{collation_of, is_loosely_like};
use crate::kernel::{Memo, map_rows, with_nulls};
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    for (ty, names) in [
        (TEXT, ["textlike", "textnlike", "texticlike", "texticnlike"]),
        (BPCHAR, ["bpcharlike", "bpcharnlike", "bpchariclike", "bpcharicnlike"]),
        (NAME, ["namelike", "namenlike", "nameiclike", "nameicnlike"]),
    ] {
        for (symbol, name) in ["~~", "!~~", "~~*", "!~~*"].into_iter().zip(names) {
            let (negated, ignore_case) = (symbol.starts_with('!'), symbol.ends_with('*'));
            registry
                .operator(symbol, name, [ty, TEXT], BOOL)
                .strict_batch(move |call| like(call, negated, ignore_case));
        }
    }
    for (symbol, name, negated) in [("~~", "bytealike", false), ("!~~", "byteanlike", true)] {
        registry.operator(symbol, name, [BYTEA, BYTEA], BOOL).rows(move |bytes: &[u8], pattern: &[u8]| {
            Pattern::new(&byte_characters(pattern), false)
                .map(|pattern| pattern.matches(byte_characters(bytes).as_bytes()) != negated)
        });
    }
    registry.scalar("like_escape", [TEXT, TEXT], TEXT).rows(with_backslashes);
    registry.scalar("like_escape", [BYTEA, BYTEA], BYTEA).rows(|pattern: &[u8], escape: &[u8]| {
        let pattern = with_backslashes(&byte_characters(pattern), &byte_characters(escape));
        pattern.map(|pattern| Vec::from_iter(pattern.chars().map(|character| character as u8)))
    });
}

/// One character for each byte.
fn byte_characters(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

pub(crate) fn like(call: &Call<'_>, negated: bool, ignore_case: bool) -> Result<Vector> {
    if ignore_case {
        let (texts, patterns) = (lowered(call, 0)?, lowered(call, 1)?);
        return like(&Call { args: &[&texts, &patterns], ..*call }, negated, false);
    }
    if !collation_of(call).is_deterministic() {
        return map_rows(call, |row| {
            Some(is_loosely_like(collation_of(call), row.take::<&[u8]>()?, row.take::<&str>()?).map(|is| is != negated))
        });
    }
    if call.args[1].len() == 1
        && let Some(Ok(pattern)) = call.args[1].value(0).as_str().map(|pattern| Pattern::new(pattern, false))
    {
        let matches = call.args[0].strings().iter().map(|text| pattern.matches(text) != negated);
        return Ok(with_nulls(call, Data::Bool(matches.collect())));
    }
    let mut compiled = Memo::default();
    map_rows(call, |row| {
        let (text, pattern) = (row.take::<&[u8]>()?, row.take::<&str>()?);
        Some(compiled.get(pattern, || Pattern::new(pattern, false)).map(|pattern| pattern.matches(text) != negated))
    })
}

/// The one character of an ESCAPE clause, which may also be empty.
pub(super) fn escape_character(escape: &str) -> Result<Option<char>> {
    if escape.chars().count() > 1 {
        return Err(error!(INVALID_ESCAPE_SEQUENCE, "invalid escape string")
            .hint("Escape string must be empty or one character."));
    }
    Ok(escape.chars().next())
}

/// The same pattern, with the backslash as its escape character.
fn with_backslashes(pattern: &str, escape: &str) -> Result<String> {
    let escape = escape_character(escape)?;
    let (mut result, mut characters) = (String::new(), pattern.chars());
    while let Some(mut character) = characters.next() {
        if Some(character) == escape {
            let Some(escaped) = characters.next() else {
                bail!(INVALID_ESCAPE_SEQUENCE, "LIKE pattern must not end with escape character");
            };
            result.push('\\');
            character = escaped;
        } else if character == '\\' {
            result.push('\\');
        }
        result.push(character);
    }
    Ok(result)
}
