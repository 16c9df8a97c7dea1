//! Replaces one word by another.

use hashbrown::HashMap;

use super::{Lexemes, lowercase};

pub(super) struct Synonyms {
    /// With whether the replacement is a prefix.
    words: HashMap<Box<str>, (Box<str>, bool)>,
    is_case_sensitive: bool,
}

impl Synonyms {
    /// Each line has a word and its replacement, which may end with `*`.
    pub fn new(file: &str, is_case_sensitive: bool) -> Self {
        let folded = |word: &str| if is_case_sensitive { word.into() } else { lowercase(word).into() };
        let pair = |line: &str| {
            let mut words = line.split_whitespace();
            let (word, replacement) = (words.next()?, words.next()?);
            let stem = replacement.strip_suffix('*');
            Some((folded(word), (folded(stem.unwrap_or(replacement)), stem.is_some())))
        };
        Self { words: file.lines().rev().filter_map(pair).collect(), is_case_sensitive }
    }

    pub fn replace(&self, token: &str, out: &mut Lexemes) -> bool {
        let word = if self.is_case_sensitive { token.into() } else { lowercase(token) };
        self.words.get(&*word).map(|(replacement, is_prefix)| out.push(replacement).prefix = *is_prefix).is_some()
    }
}
