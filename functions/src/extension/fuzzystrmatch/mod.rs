//! `fuzzystrmatch`: edit distance, and codes for how words sound.

use rphonetic::{DoubleMetaphone, Encoder, Metaphone};
use types::named::*;
use types::{Result, bail};

use crate::Registry;

const MAX_CHARACTERS: usize = 255;

pub(super) fn register(registry: &mut Registry) {
    for name in ["soundex", "text_soundex"] {
        registry.scalar(name, [TEXT], TEXT).rows(soundex);
    }
    registry.scalar("difference", [TEXT, TEXT], INT4).rows(|a: &[u8], b: &[u8]| {
        let (a, b) = (soundex(a), soundex(b));
        (0..4).filter(|&place| a.get(place) == b.get(place)).count() as i32
    });
    // A limit only allows a rough answer beyond it.
    for (name, counts) in [("levenshtein", [2, 5]), ("levenshtein_less_equal", [3, 6])] {
        for count in counts {
            let args = &[TEXT, TEXT, INT4, INT4, INT4, INT4][..count];
            registry.scalar(name, args, INT4).rows(|a: &str, b: &str, numbers: Vec<i32>| {
                let (distance, limit) =
                    (levenshtein(a, b, numbers.first_chunk().copied().unwrap_or([1; 3]))?, numbers.last());
                let limit = limit.filter(|&&limit| numbers.len() % 3 == 1 && limit >= 0);
                types::Result::Ok(limit.map_or(distance, |limit| distance.min(limit.saturating_add(1))))
            });
        }
    }
    registry.scalar("metaphone", [TEXT, INT4], TEXT).rows(|text: &str, limit: i32| match limit {
        _ if text.len() > MAX_CHARACTERS => {
            bail!(INVALID_PARAMETER_VALUE, "argument exceeds the maximum length of {MAX_CHARACTERS} bytes")
        }
        256.. => bail!(INVALID_PARAMETER_VALUE, "output exceeds the maximum length of {MAX_CHARACTERS} bytes"),
        ..=0 => bail!(ZERO_LENGTH_CHARACTER_STRING, "output cannot be empty string"),
        _ => Ok(Metaphone::new(Some(limit as usize)).encode(&english_letters(text))),
    });
    registry
        .scalar("dmetaphone", [TEXT], TEXT)
        .rows(|text: &str| DoubleMetaphone::new(Some(4)).encode(&english_letters(text)));
    registry
        .scalar("dmetaphone_alt", [TEXT], TEXT)
        .rows(|text: &str| DoubleMetaphone::new(Some(4)).encode_alternate(&english_letters(text)));
}

/// Any other character parts words.
fn english_letters(text: &str) -> String {
    text.replace(|character: char| !character.is_ascii_alphabetic(), " ").trim().into()
}

fn soundex(text: &[u8]) -> Vec<u8> {
    let code = |byte: u8| {
        b"01230120022455012623010202".get(usize::from(byte.to_ascii_uppercase().wrapping_sub(b'A'))).copied()
    };
    let Some(start) = text.iter().position(u8::is_ascii_alphabetic) else { return Vec::new() };
    let digits = text[start..]
        .windows(2)
        .filter_map(|pair| code(pair[1]).filter(|&own| own != b'0' && Some(own) != code(pair[0])));
    [text[start].to_ascii_uppercase()].into_iter().chain(digits).chain([b'0'; 3]).take(4).collect()
}

fn levenshtein(source: &str, target: &str, [insertion, deletion, substitution]: [i32; 3]) -> Result<i32> {
    if [source, target].iter().any(|text| text.chars().nth(MAX_CHARACTERS).is_some()) {
        bail!(INVALID_PARAMETER_VALUE, "levenshtein argument exceeds maximum length of {MAX_CHARACTERS} characters");
    }
    let mut costs = Vec::from_iter((0..=source.chars().count() as i32).map(|count| count.saturating_mul(deletion)));
    for wanted in target.chars() {
        let mut diagonal = costs[0];
        costs[0] = diagonal.saturating_add(insertion);
        for (place, own) in source.chars().enumerate() {
            let kept = diagonal.saturating_add(if own == wanted { 0 } else { substitution });
            diagonal = costs[place + 1];
            costs[place + 1] = kept.min(diagonal.saturating_add(insertion)).min(costs[place].saturating_add(deletion));
        }
    }
    Ok(costs[costs.len() - 1])
}
