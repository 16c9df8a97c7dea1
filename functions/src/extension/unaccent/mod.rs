//! `unaccent`: letters without their accents, and ligatures spelled out.

use std::sync::LazyLock;

use hashbrown::HashMap;
use types::named::*;
use types::{Oid, Result};

use crate::search::{Dictionary, Filter};
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    registry.filter_template = Some(|rules| rules.map_or(Box::new(unaccent), by_rules));
    registry.scalar("unaccent", [TEXT], TEXT).stable().rows(unaccent);
    registry.scalar("unaccent", [REGDICTIONARY, TEXT], TEXT).stable().rows(
        |call: &Call, oid: Oid, text: &str| -> Result<String> {
            Ok(Dictionary::find(oid, call.environment)?
                .lexemes(text)
                .and_then(|all| all.texts().last().map(String::from))
                .unwrap_or_else(|| text.into()))
        },
    );
}

/// Each line has what is replaced and then its replacement, if it has one, which may be in double quotes.
fn by_rules(file: &str) -> Filter {
    let rule = |line: &str| {
        let (source, target) = line.split_once(char::is_whitespace).map_or((line, ""), |(a, b)| (a, b.trim()));
        let quoted = target.strip_prefix('"').and_then(|target| target.strip_suffix('"'));
        (source.to_owned(), quoted.map_or_else(|| target.to_owned(), |inner| inner.replace("\"\"", "\"")))
    };
    let rules: HashMap<_, _> = file.lines().rev().map(str::trim).filter(|line| !line.is_empty()).map(rule).collect();
    let longest = rules.keys().map(String::len).max().unwrap_or(0);
    Box::new(move |mut rest| {
        let mut plain = String::new();
        while let Some(first) = rest.chars().next() {
            let found = (1..=longest).rev().find_map(|length| Some((length, rules.get(rest.get(..length)?)?.as_str())));
            let (length, text) = found.unwrap_or((first.len_utf8(), &rest[..first.len_utf8()]));
            plain += text;
            rest = &rest[length..];
        }
        plain
    })
}

fn unaccent(text: &str) -> String {
    static PLAIN_FORMS: LazyLock<HashMap<char, &str>> = LazyLock::new(|| {
        let lines = include_str!("plain_forms.txt").lines().filter_map(|line| line.split_once('\t'));
        lines.flat_map(|(plain, characters)| characters.chars().map(move |character| (character, plain))).collect()
    });
    if text.is_ascii() {
        return text.into();
    }
    text.char_indices().map(|(at, it)| PLAIN_FORMS.get(&it).copied().unwrap_or(&text[at..at + it.len_utf8()])).collect()
}
