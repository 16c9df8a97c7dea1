//! The dictionary files that are compiled in.
//!
//! The samples hold the words and rules of those that PostgreSQL 18 installs and that its manual's examples name
//! (PostgreSQL License, copyright the PostgreSQL Global Development Group).

use std::borrow::Cow;

macro_rules! samples {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("samples/", $name)))),*] };
}

const SAMPLES: [(&str, &str); 9] = samples! {
    "hunspell_sample.affix" "hunspell_sample_long.affix" "hunspell_sample_long.dict" "hunspell_sample_num.affix"
    "hunspell_sample_num.dict" "ispell_sample.affix" "ispell_sample.dict" "synonym_sample.syn" "thesaurus_sample.ths"
};

pub(super) fn built_in(name: &str) -> Option<Cow<'static, str>> {
    let Some(language) = name.strip_suffix(".stop") else {
        return SAMPLES.iter().find(|(known, _)| *known == name).map(|(_, text)| (*text).into());
    };
    let mut lists = include_str!("stop_words.txt").lines().filter(|line| !line.starts_with('#'));
    lists.find_map(|line| line.strip_prefix(language)?.strip_prefix(' ')).map(|words| words.replace(' ', "\n").into())
}
