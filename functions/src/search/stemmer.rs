//! Snowball's stemmers, as near as can be to the release that PostgreSQL 18 has.

use std::borrow::Cow;

pub(super) enum Stemmer {
    /// Snowball 3 stems many English words otherwise, such as "psychologist" and "university".
    English(rust_stemmers::Stemmer),
    Other(frostem::Stemmer),
}

impl Stemmer {
    pub fn named(language: &str) -> Option<Self> {
        match language {
            "english" => Some(Self::English(rust_stemmers::Stemmer::create(rust_stemmers::Algorithm::English))),
            // Snowball 3 gave the name to another algorithm.
            "dutch" => Self::named("dutch_porter"),
            _ => frostem::Stemmer::try_from_name(language).ok().map(Self::Other),
        }
    }

    pub fn stem<'a>(&self, word: &'a str) -> Cow<'a, str> {
        match self {
            Self::English(stemmer) => stemmer.stem(word),
            Self::Other(stemmer) => stemmer.stem(word),
        }
    }
}
