//! LIKE patterns.
//!
//! The `%` signs cut a pattern into segments. The first is tied to the start of the text and the last to its end; each
//! of the others is taken at its earliest match, so nothing is ever tried again.

use memchr::memmem::Finder;

use crate::character::{starts_character, to_lower};
use crate::{Result, bail};

const SHORT_TEXT: usize = 32;

#[derive(Clone, Debug)]
pub struct Pattern {
    first: Segment,
    /// Each with a searcher for its leading literal.
    middle: Vec<(Segment, Finder<'static>)>,
    /// None if there is no `%`.
    last: Option<Segment>,
    ignore_case: bool,
}

/// A literal, and then any number of times a `_` and another literal.
#[derive(Clone, Debug, Default)]
struct Segment {
    head: Vec<u8>,
    tail: Vec<Vec<u8>>,
}

impl Pattern {
    /// The escape character is the backslash.
    pub fn new(pattern: &str, ignore_case: bool) -> Result<Self> {
        let mut segments = Vec::new();
        let mut current = Segment::default();
        let mut characters = pattern.chars();
        while let Some(mut character) = characters.next() {
            match character {
                '%' => segments.push(std::mem::take(&mut current)),
                '_' => current.tail.push(Vec::new()),
                _ => {
                    if character == '\\' {
                        let Some(escaped) = characters.next() else {
                            bail!(INVALID_ESCAPE_SEQUENCE, "LIKE pattern must not end with escape character");
                        };
                        character = escaped;
                    }
                    let character = if ignore_case { to_lower(character) } else { character };
                    let literal = current.tail.last_mut().unwrap_or(&mut current.head);
                    literal.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                }
            }
        }
        let mut segments = segments.into_iter();
        let (first, last) = match segments.next() {
            Some(first) => (first, Some(current)),
            None => (current, None),
        };
        let middle = segments.filter(|segment| !segment.head.is_empty() || !segment.tail.is_empty()).map(|segment| {
            let finder = Finder::new(&segment.head).into_owned();
            (segment, finder)
        });
        Ok(Self { first, middle: middle.collect(), last, ignore_case })
    }

    #[inline]
    pub fn matches(&self, text: &[u8]) -> bool {
        if self.ignore_case { self.matches_exactly(&fold_case(text)) } else { self.matches_exactly(text) }
    }

    #[inline]
    fn matches_exactly(&self, text: &[u8]) -> bool {
        let Some(rest) = self.first.strip_from_start(text) else { return false };
        let Some(last) = &self.last else { return rest.is_empty() };
        let Some(rest) = last.strip_from_end(rest) else { return false };
        self.middle.iter().try_fold(rest, |rest, (segment, finder)| segment.strip_earliest(finder, rest)).is_some()
    }

    /// Runs of bytes that every match contains.
    pub fn required_literals(&self) -> impl Iterator<Item = &[u8]> {
        let segments =
            [&self.first].into_iter().chain(self.middle.iter().map(|(segment, _)| segment)).chain(&self.last);
        let literals = segments.flat_map(|segment| [&segment.head].into_iter().chain(&segment.tail));
        literals.map(Vec::as_slice).filter(|literal| !self.ignore_case && !literal.is_empty())
    }

    /// What every match starts with.
    pub fn prefix(&self) -> &[u8] {
        if self.ignore_case { &[] } else { &self.first.head }
    }

    /// Whether [`Self::prefix`] is the only match.
    pub fn is_exact(&self) -> bool {
        !self.ignore_case && self.last.is_none() && self.first.tail.is_empty()
    }
}

impl Segment {
    #[inline]
    fn strip_from_start<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        self.strip_tail(if self.head.is_empty() { text } else { text.strip_prefix(&*self.head)? })
    }

    #[inline]
    fn strip_tail<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        self.tail.iter().try_fold(text, |text, literal| skip_character(text)?.strip_prefix(&**literal))
    }

    #[inline]
    fn strip_from_end<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        for literal in self.tail.iter().rev() {
            text = if literal.is_empty() { text } else { text.strip_suffix(&**literal)? };
            text = &text[..text.iter().rposition(|&byte| starts_character(byte))?];
        }
        if self.head.is_empty() { Some(text) } else { text.strip_suffix(&*self.head) }
    }

    #[inline]
    fn strip_earliest<'a>(&self, finder: &Finder<'_>, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            // On a short text, the searcher's set-up costs more than it saves.
            let start = match self.head.split_first() {
                Some((first, others)) if text.len() < SHORT_TEXT => (0..text.len())
                    .find(|&at| text[at] == *first && text[at + 1..].iter().take(others.len()).eq(others)),
                _ => finder.find(text),
            };
            text = &text[start?..];
            match self.strip_tail(&text[self.head.len()..]) {
                Some(rest) => return Some(rest),
                None => text = skip_character(text)?,
            }
        }
    }
}

fn skip_character(text: &[u8]) -> Option<&[u8]> {
    let rest = text.get(1..)?;
    Some(&rest[rest.iter().position(|&byte| starts_character(byte)).unwrap_or(rest.len())..])
}

fn fold_case(text: &[u8]) -> Vec<u8> {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    String::from_utf8_lossy(text).chars().map(to_lower).collect::<String>().into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_definition(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['%', rest @ ..] => (0..=text.len()).any(|skip| by_definition(rest, &text[skip..])),
            [first, rest @ ..] => {
                text.first().is_some_and(|c| *first == '_' || c == first) && by_definition(rest, &text[1..])
            }
        }
    }

    #[test]
    fn patterns_match_as_the_definition_says() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut pick =
            |from: &[char]| -> Vec<char> { (0..random.usize(..7)).map(|_| from[random.usize(..from.len())]).collect() };
        for _ in 0..20_000 {
            let (pattern, text) = (pick(&['a', 'é', '%', '_']), pick(&['a', 'é', 'b']));
            let (pattern_text, text_text) = (String::from_iter(&pattern), String::from_iter(&text));
            let compiled = Pattern::new(&pattern_text, false).unwrap();
            let matches = compiled.matches(text_text.as_bytes());
            assert_eq!(matches, by_definition(&pattern, &text), "{text_text} LIKE {pattern_text}");
            for literal in compiled.required_literals().filter(|_| matches) {
                assert!(memchr::memmem::find(text_text.as_bytes(), literal).is_some());
            }
            assert_eq!(
                Pattern::new(&pattern_text, true).unwrap().matches(text_text.to_uppercase().as_bytes()),
                matches
            );
        }
    }
}
