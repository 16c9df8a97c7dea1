//! `unaccent`: letters without their accents, and ligatures spelled out.

use std::sync::LazyLock;

use hashbrown::HashMap;
use types::named::*;
use types::{Oid, Result};

use crate::search::Dictionary;
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("unaccent", [TEXT], TEXT).stable().rows(unaccent);
    registry.scalar("unaccent", [REGDICTIONARY, TEXT], TEXT).stable().rows(
        |call: &Call, oid: Oid, text: &str| -> Result<String> {
            Ok(Dictionary::find(oid, call.environment)?
                .lexemes(text)
                .and_then(|mut all| all.pop())
                .unwrap_or_else(|| text.into()))
        },
    );
}

pub(crate) fn unaccent(text: &str) -> String {
    static PLAIN_FORMS: LazyLock<HashMap<char, &str>> = LazyLock::new(|| {
        let lines = include_str!("plain_forms.txt").lines().filter_map(|line| line.split_once('\t'));
        lines.flat_map(|(plain, characters)| characters.chars().map(move |character| (character, plain))).collect()
    });
    if text.is_ascii() {
        return text.into();
    }
    text.char_indices().map(|(at, it)| PLAIN_FORMS.get(&it).copied().unwrap_or(&text[at..at + it.len_utf8()])).collect()
}
