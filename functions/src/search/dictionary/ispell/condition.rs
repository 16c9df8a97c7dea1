//! What a stem must start or end with to take an affix.

use regex_automata::meta::Regex;
use types::{Result, error};

pub(super) enum Condition {
    /// From the end of the stem that takes the affix, inwards. A dictionary has thousands, nearly all of this kind.
    Characters {
        sets: Vec<Set>,
        at_end: bool,
    },
    Pattern(Box<Regex>),
}

pub(super) struct Set {
    characters: Box<str>,
    is_negated: bool,
}

fn sets(mut rest: &str) -> Option<Vec<Set>> {
    let mut sets = Vec::new();
    while let Some(first) = rest.chars().next() {
        let mut characters;
        (characters, rest) = rest.split_at(first.len_utf8());
        let mut is_negated = false;
        match first {
            '.' => (characters, is_negated) = ("", true),
            '[' => {
                (characters, rest) = rest.split_once(']')?;
                is_negated = characters.strip_prefix('^').map(|others| characters = others).is_some();
            }
            _ => {}
        }
        if !characters.chars().all(char::is_alphabetic) {
            return None;
        }
        sets.push(Set { characters: characters.into(), is_negated });
    }
    Some(sets)
}

impl Condition {
    pub fn parse(written: &str, at_end: bool) -> Result<Self> {
        if let Some(mut sets) = sets(if written == "." { "" } else { written }) {
            if at_end {
                sets.reverse();
            }
            return Ok(Self::Characters { sets, at_end });
        }
        let pattern = Regex::new(&if at_end { format!("{written}$") } else { format!("^{written}") });
        let invalid = |_| error!(INVALID_REGULAR_EXPRESSION, "invalid regular expression: \"{written}\"");
        pattern.map(|pattern| Self::Pattern(Box::new(pattern))).map_err(invalid)
    }

    pub fn holds(&self, stem: &str) -> bool {
        match self {
            Self::Pattern(pattern) => pattern.is_match(stem),
            Self::Characters { sets, at_end } => {
                let mut characters = stem.chars();
                sets.iter().all(|set| {
                    let next = if *at_end { characters.next_back() } else { characters.next() };
                    next.is_some_and(|next| set.characters.contains(next) != set.is_negated)
                })
            }
        }
    }
}
