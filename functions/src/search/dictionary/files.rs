//! The stop-word lists that are compiled in.

use std::borrow::Cow;

pub(super) fn built_in(name: &str) -> Option<Cow<'static, str>> {
    let language = name.strip_suffix(".stop")?;
    let mut lists = include_str!("stop_words.txt").lines().filter(|line| !line.starts_with('#'));
    lists.find_map(|line| line.strip_prefix(language)?.strip_prefix(' ')).map(|words| words.replace(' ', "\n").into())
}
