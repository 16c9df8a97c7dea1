//! Changes the case of letters, as far as the text's collation knows them.

use types::character::{to_lower, to_upper, write_mapped};
use types::collation::{Casing, Collation, Provider};
use types::named::*;
use types::{Result, Vector};

use crate::kernel::write_rows;
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("lower", [TEXT], TEXT).infallible().writes(write_lower);
    registry.scalar("upper", [TEXT], TEXT).infallible().writes(
        |collation: Collation, text: &[u8], out: &mut Vec<u8>| {
            recase(collation, text, u8::to_ascii_uppercase, to_upper, upper, out)
        },
    );
    registry.scalar("casefold", [TEXT], TEXT).infallible().writes(
        |collation: Collation, text: &[u8], out: &mut Vec<u8>| {
            recase(collation, text, u8::to_ascii_lowercase, fold_simply, fold, out)
        },
    );
    registry.scalar("initcap", [TEXT], TEXT).infallible().strict_batch(capitalize);
}

#[inline]
fn write_lower(collation: Collation, text: &[u8], out: &mut Vec<u8>) -> Result<()> {
    recase(collation, text, u8::to_ascii_lowercase, to_lower, lower, out)
}

/// One of the call's arguments in lower case.
pub(super) fn lowered(call: &Call<'_>, position: usize) -> Result<Vector> {
    let (collation, texts) = (call.arg_types[0].collation(), call.args[position]);
    let alone = Call { args: &[texts], len: if position == 0 { call.len } else { texts.len() }, ..*call };
    write_rows(&alone, |row, out| Some(write_lower(collation, row.take::<&[u8]>()?, out)))
}

#[inline]
fn recase(
    collation: Collation,
    text: &[u8],
    ascii: impl Fn(&u8) -> u8,
    simple: impl Fn(char) -> char,
    full: fn(&str, Casing) -> String,
    out: &mut Vec<u8>,
) -> Result<()> {
    let whole = || str::from_utf8(text).expect("text is UTF-8");
    match collation.casing() {
        Casing::Ascii => out.extend(text.iter().map(ascii)),
        Casing::Simple | Casing::Full if text.is_ascii() => out.extend(text.iter().map(ascii)),
        Casing::Simple => write_mapped(whole(), &simple, out),
        casing => out.extend_from_slice(full(whole(), casing).as_bytes()),
    }
    Ok(())
}

fn lower(text: &str, casing: Casing) -> String {
    if casing == Casing::Turkic {
        text.replace('I', "ı").replace('İ', "i").to_lowercase()
    } else {
        text.to_lowercase()
    }
}

fn upper(text: &str, casing: Casing) -> String {
    if casing == Casing::Turkic { text.replace('i', "İ").to_uppercase() } else { text.to_uppercase() }
}

/// Going through the upper case joins letters such as the two small sigmas.
fn fold_simply(character: char) -> char {
    if matches!(character, 'ı' | 'İ') { character } else { to_lower(to_upper(to_lower(character))) }
}

fn fold(text: &str, casing: Casing) -> String {
    let mut folded = String::with_capacity(text.len());
    for character in lower(text, casing).chars() {
        match character {
            'ı' => folded.push(character),
            _ => folded.extend(character.to_uppercase().flat_map(char::to_lowercase)),
        }
    }
    folded
}

fn capitalize(call: &Call<'_>) -> Result<Vector> {
    let collation = call.arg_types[0].collation();
    let (casing, is_icu) = (collation.casing(), collation.rules().is_some_and(|rules| rules.provider == Provider::Icu));
    write_rows(call, |row, out| {
        let (text, mut in_word) = (row.take::<&str>()?, false);
        let simple = |character: char| {
            let is_letter = character.is_ascii_alphanumeric() || casing == Casing::Simple && character.is_alphabetic();
            match std::mem::replace(&mut in_word, is_letter) {
                _ if casing == Casing::Ascii && !character.is_ascii() => character,
                true => to_lower(character),
                false => to_upper(character),
            }
        };
        match casing {
            Casing::Ascii | Casing::Simple => write_mapped(text, simple, out),
            _ => words(text, is_icu).for_each(|word| out.extend_from_slice(in_title_case(word, casing).as_bytes())),
        }
        Some(Ok(()))
    })
}

/// Each word with the character after it. For ICU, a word goes on over `_`, and over `'` and `.` between letters.
fn words(text: &str, is_icu: bool) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let ends_word = |&(at, character): &(usize, char)| {
            let (before, after) = (&rest[..at], &rest[at + character.len_utf8()..]);
            let is_between = || before.ends_with(char::is_alphabetic) && after.starts_with(char::is_alphabetic);
            let joins = character == '_' && at > 0 || "'’.".contains(character) && is_between();
            !(character.is_alphanumeric() || is_icu && joins)
        };
        let end = rest.char_indices().find(ends_word).map_or(rest.len(), |(at, last)| at + last.len_utf8());
        let word;
        (word, rest) = rest.split_at(end);
        Some(word).filter(|word| !word.is_empty())
    })
}

fn in_title_case(word: &str, casing: Casing) -> String {
    let first = &word[..word.ceil_char_boundary(1)];
    let capital = match first.chars().next() {
        Some(greek @ ('ᾀ'..='ᾯ' | 'ᾳ' | 'ᾼ' | 'ῃ' | 'ῌ' | 'ῳ' | 'ῼ')) => to_upper(greek).into(),
        _ => upper(first, casing),
    };
    let (initial, tail) = capital.split_at(capital.ceil_char_boundary(1));
    // Four letters stand for pairs, and have a form with only the first in upper case.
    let title = ["Ǆǅ", "Ǉǈ", "Ǌǋ", "Ǳǲ"].iter().find_map(|forms| forms.strip_prefix(initial)).unwrap_or(initial);
    [title, &tail.to_lowercase(), &lower(word, casing)[lower(first, casing).len()..]].concat()
}
