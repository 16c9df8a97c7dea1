//! Replaces phrases. Their words are compared as another dictionary normalizes them.

use std::sync::Arc;

use hashbrown::HashMap;
use types::{Result, bail, error};

use super::{Dictionary, Lexemes};

/// Stands for every stop word. No lexeme is empty.
const STOP_WORD: &str = "";

pub(in crate::search) struct Thesaurus {
    inner: Arc<Dictionary>,
    rules: Vec<Rule>,
    /// By each lexeme of their first word.
    starting_with: HashMap<Box<str>, Vec<usize>>,
}

struct Rule {
    /// The lexemes of each word.
    phrase: Vec<Vec<Box<str>>>,
    substitute: Lexemes,
}

impl Rule {
    /// A word matches if all the parts of one of its readings do.
    fn has_at(&self, place: usize, word: &Lexemes) -> bool {
        let has = |text: &str| self.phrase.get(place).is_some_and(|own| own.iter().any(|own| **own == *text));
        let mut readings = word.list.chunk_by(|a, b| a.variant == b.variant);
        readings.any(|parts| parts.iter().all(|part| has(word.text(part))))
    }

    fn parse(line: &str, number: usize, inner: &Dictionary) -> Result<Self> {
        let (phrase, substitute) = line.split_once(':').unwrap_or((line, ""));
        if phrase.trim().is_empty() {
            bail!(CONFIG_FILE_ERROR, "unexpected delimiter");
        } else if substitute.trim().is_empty() {
            bail!(CONFIG_FILE_ERROR, "unexpected end of line");
        }
        let normalized = |role: &str, word: &str| match inner.lexemes(word) {
            Some(lexemes) if !lexemes.list.is_empty() => Ok(lexemes),
            found => {
                let fault = if found.is_some() { "is a stop word" } else { "isn't recognized by subdictionary" };
                Err(error!(CONFIG_FILE_ERROR, "thesaurus {role} word \"{word}\" {fault} (rule {number})"))
            }
        };
        let mut rule = Self { phrase: Vec::new(), substitute: Lexemes::default() };
        for word in phrase.split_whitespace() {
            rule.phrase.push(match word {
                "?" => vec![STOP_WORD.into()],
                _ => normalized("sample", word)?.texts().map(Box::from).collect(),
            });
        }
        for (place, word) in substitute.split_whitespace().enumerate() {
            match word.strip_prefix('*') {
                Some("") => bail!(CONFIG_FILE_ERROR, "unexpected end of line or lexeme"),
                Some(verbatim) => rule.substitute.push(verbatim).place = place,
                None => {
                    rule.substitute.append(&normalized("substitute", word.strip_prefix('\\').unwrap_or(word))?, place)
                }
            }
        }
        Ok(rule)
    }
}

impl Thesaurus {
    /// Each line is `words : words`. A `?` is any stop word, and a substitute after `*` is taken as it is.
    pub(super) fn new(file: &str, inner: Arc<Dictionary>) -> Result<Self> {
        let (mut rules, mut starting_with) = (Vec::new(), HashMap::<Box<str>, Vec<usize>>::new());
        for line in file.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let rule = Rule::parse(line, rules.len() + 1, &inner)?;
            rule.phrase[0].iter().for_each(|first| starting_with.entry(first.clone()).or_default().push(rules.len()));
            rules.push(rule);
        }
        Ok(Self { inner, rules, starting_with })
    }

    fn normalized(&self, token: &str) -> Lexemes {
        let Some(mut lexemes) = self.inner.lexemes(token) else { return Lexemes::default() };
        if lexemes.list.is_empty() {
            lexemes.push(STOP_WORD);
        }
        lexemes
    }

    /// Adds the substitute of the longest phrase that starts here, and returns how many of the further words it has.
    ///
    /// A further word is `None` if it is not for this dictionary. As in PostgreSQL, meeting one gives up the phrase.
    pub fn replace<'a>(
        &self,
        first: &str,
        mut further: impl Iterator<Item = Option<&'a str>>,
        out: &mut Lexemes,
    ) -> Option<usize> {
        let mut word = self.normalized(first);
        let mut open: Vec<usize> =
            word.texts().filter_map(|text| self.starting_with.get(text)).flatten().copied().collect();
        open.sort_unstable();
        let mut longest = None;
        for place in 0.. {
            open.retain(|&rule| self.rules[rule].has_at(place, &word));
            let is_whole = |rule: &&usize| self.rules[**rule].phrase.len() == place + 1;
            longest = open.iter().rfind(is_whole).map(|&rule| &self.rules[rule]).or(longest);
            if open.iter().all(|rule| is_whole(&rule)) {
                break;
            }
            let Some(next) = further.next() else { break };
            word = self.normalized(next?);
        }
        out.append(&longest?.substitute, 0);
        longest.map(|rule| rule.phrase.len() - 1)
    }
}
