//! Changes the case of letters, as far as the text's collation knows them.

use types::character::{to_lower, to_upper};
use types::collation::Casing;
use types::named::*;
use types::{Result, Vector};

use crate::kernel::write_rows;
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    registry
        .scalar("lower", [TEXT], TEXT)
        .infallible()
        .strict_batch(|call| recase(call, u8::to_ascii_lowercase, lower));
    registry
        .scalar("upper", [TEXT], TEXT)
        .infallible()
        .strict_batch(|call| recase(call, u8::to_ascii_uppercase, upper));
    registry
        .scalar("casefold", [TEXT], TEXT)
        .infallible()
        .strict_batch(|call| recase(call, u8::to_ascii_lowercase, fold));
    registry
        .scalar("initcap", [TEXT], TEXT)
        .infallible()
        .rows(|call: &Call, text: &str| capitalized(text, call.arg_types[0].collation().casing()));
}

#[inline]
fn recase(call: &Call<'_>, ascii: impl Fn(&u8) -> u8, any: fn(&str, Casing) -> String) -> Result<Vector> {
    let casing = call.arg_types[0].collation().casing();
    write_rows(call, |row, out| {
        match row.take::<&[u8]>()? {
            text if casing == Casing::Ascii || text.is_ascii() && casing != Casing::Turkic => {
                out.extend(text.iter().map(&ascii))
            }
            text => out.extend_from_slice(any(&String::from_utf8_lossy(text), casing).as_bytes()),
        }
        Some(Ok(()))
    })
}

fn lower(text: &str, casing: Casing) -> String {
    match casing {
        Casing::Ascii => text.to_ascii_lowercase(),
        Casing::Simple => text.chars().map(to_lower).collect(),
        Casing::Full => text.to_lowercase(),
        Casing::Turkic => text.replace('I', "ı").replace('İ', "i").to_lowercase(),
    }
}

fn upper(text: &str, casing: Casing) -> String {
    match casing {
        Casing::Ascii => text.to_ascii_uppercase(),
        Casing::Simple => text.chars().map(to_upper).collect(),
        Casing::Full => text.to_uppercase(),
        Casing::Turkic => text.replace('i', "İ").to_uppercase(),
    }
}

/// Going through the upper case joins letters such as the two small sigmas.
fn fold(text: &str, casing: Casing) -> String {
    let folded = |character: char| match character {
        'ı' | 'İ' if casing == Casing::Simple => character.into(),
        'ı' => character.into(),
        _ => lower(&upper(&lower(character.encode_utf8(&mut [0; 4]), casing), casing), casing),
    };
    text.chars().map(folded).collect::<Vec<String>>().concat()
}

fn capitalized(text: &str, casing: Casing) -> String {
    let in_word = |character: char| match casing {
        Casing::Ascii => character.is_ascii_alphanumeric(),
        Casing::Simple => character.is_alphabetic() || character.is_ascii_digit(),
        _ => character.is_alphanumeric(),
    };
    let mut result = String::with_capacity(text.len());
    for word in text.split_inclusive(|character| !in_word(character)) {
        let first = &word[..word.ceil_char_boundary(1)];
        let capital = upper(first, casing);
        let (initial, tail) = capital.split_at(capital.ceil_char_boundary(1));
        // Four letters stand for pairs, and have a form with only the first in upper case.
        let title = ["Ǆǅ", "Ǉǈ", "Ǌǋ", "Ǳǲ"].iter().find_map(|forms| forms.strip_prefix(initial));
        result += title.filter(|_| !matches!(casing, Casing::Ascii | Casing::Simple)).unwrap_or(initial);
        result.extend([&lower(tail, casing), &lower(word, casing)[lower(first, casing).len()..]]);
    }
    result
}
