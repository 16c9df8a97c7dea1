//! Finds the base forms of a word with an Ispell or Hunspell dictionary, and the parts of a compound.

mod affix_file;
mod condition;

use std::collections::BTreeMap;

use hashbrown::HashMap;
use types::Result;

use super::lowercase;
use affix_file::{Affix, AffixFile, BEGIN, END, FORBID, Flag, MIDDLE, ONLY, Roles};

/// Bound the work on one word, whose splits can be exponentially many.
const LONGEST_WORD: usize = 256;
const MOST_READINGS: usize = 256;
/// The role of a word that is no part of a compound.
const ALONE: Roles = 0;

pub(super) struct Ispell {
    stems: HashMap<Box<str>, Stem>,
    /// By what they add to a stem.
    prefixes: HashMap<Box<str>, Vec<Affix>>,
    suffixes: HashMap<Box<str>, Vec<Affix>>,
    has_compounds: bool,
}

struct Stem {
    flags: Box<[Flag]>,
    roles: Roles,
}

/// The stems of a word's parts.
type Reading<'a> = Vec<&'a str>;

fn boundaries(word: &str) -> impl DoubleEndedIterator<Item = usize> {
    (0..=word.len()).filter(|&at| word.is_char_boundary(at))
}

impl Affix {
    /// Unless it says otherwise, an affix may stand only on the outside of a compound.
    fn suits(&self, role: Roles) -> bool {
        match role {
            ALONE => self.roles & ONLY == 0,
            _ => {
                self.roles & FORBID == 0 && (self.roles & role != 0 || role == if self.is_suffix { END } else { BEGIN })
            }
        }
    }
}

impl Ispell {
    /// Each line of `words` is a stem, with any flags after a slash.
    pub fn new(affixes: &str, words: &str) -> Result<Self> {
        let file = AffixFile::parse(affixes)?;
        let mut written = BTreeMap::<_, Vec<&str>>::new();
        for entry in words.lines().filter_map(|line| line.split_whitespace().next()) {
            let (word, flags) = entry.split_once('/').unwrap_or((entry, ""));
            written.entry(lowercase(word)).or_default().push(file.expand(flags)?);
        }
        let mut stems = HashMap::with_capacity(written.len());
        for (word, sets) in written {
            let (mut flags, mut stands_alone) = (Vec::new(), false);
            for set in sets {
                let own = file.flags(set)?;
                stands_alone |= file.roles(&own) & ONLY == 0;
                flags.extend(own);
            }
            let roles = file.roles(&flags) & if stands_alone { !ONLY } else { Roles::MAX };
            stems.insert(word.into(), Stem { flags: flags.into(), roles });
        }
        let mut ispell =
            Self { stems, prefixes: HashMap::new(), suffixes: HashMap::new(), has_compounds: file.has_compounds() };
        for affix in file.affixes {
            let all = if affix.is_suffix { &mut ispell.suffixes } else { &mut ispell.prefixes };
            all.entry(affix.added.clone()).or_default().push(affix);
        }
        Ok(ispell)
    }

    /// Empty if the word is not known.
    pub fn readings(&self, word: &str) -> Vec<Reading<'_>> {
        if word.len() > LONGEST_WORD {
            return Vec::new();
        }
        let mut readings: Vec<_> = self.base_forms(word, ALONE).into_iter().map(|stem| vec![stem]).collect();
        if self.has_compounds {
            readings.extend(self.splits(word, 0, &mut vec![None; word.len() + 1]));
        }
        readings
    }

    fn stem(&self, word: &str, flag: Option<Flag>, role: Roles) -> Option<&str> {
        let (text, stem) = self.stems.get_key_value(word)?;
        let suits = if role == ALONE { stem.roles & ONLY == 0 } else { stem.roles & role != 0 };
        (suits && flag.is_none_or(|flag| stem.flags.contains(&flag))).then_some(text)
    }

    /// The shortest first, each with what is left without it.
    fn prefixes_of(&self, word: &str, role: Roles) -> impl Iterator<Item = (&Affix, String)> {
        let found = boundaries(word).filter_map(|at| self.prefixes.get(&word[..at])).flatten();
        found
            .filter(move |affix| affix.suits(role))
            .map(|affix| (affix, [&affix.stripped, &word[affix.added.len()..]].concat()))
            .filter(|(affix, rest)| affix.condition.holds(rest))
    }

    fn suffixes_of(&self, word: &str, role: Roles) -> impl Iterator<Item = (&Affix, String)> {
        let found = boundaries(word).rev().filter_map(|at| self.suffixes.get(&word[at..])).flatten();
        found
            .filter(move |affix| affix.suits(role))
            .map(|affix| (affix, [&word[..word.len() - affix.added.len()], &affix.stripped].concat()))
            .filter(|(affix, rest)| affix.condition.holds(rest))
    }

    fn base_forms(&self, word: &str, role: Roles) -> Vec<&str> {
        let mut stems = Vec::from_iter(self.stem(word, None, role));
        stems.extend(
            self.prefixes_of(word, role).filter_map(|(prefix, rest)| self.stem(&rest, Some(prefix.flag), role)),
        );
        for (suffix, rest) in self.suffixes_of(word, role) {
            stems.extend(self.stem(&rest, Some(suffix.flag), role));
            let kept = word.len() - suffix.added.len();
            for (prefix, core) in self.prefixes_of(&rest, role) {
                // PostgreSQL asks nothing of the stem's flags if both affixes combine.
                let flag = (!(prefix.combines && suffix.combines)).then_some(prefix.flag);
                stems
                    .extend(self.stem(&core, flag, role).filter(|_| kept + prefix.stripped.len() > prefix.added.len()));
            }
        }
        stems.dedup();
        stems
    }

    /// The ways to read the word from `start` on as the rest of a compound. `known` keeps them for each start.
    fn splits<'a>(&'a self, word: &str, start: usize, known: &mut [Option<Vec<Reading<'a>>>]) -> Vec<Reading<'a>> {
        if let Some(known) = &known[start] {
            return known.clone();
        }
        let mut readings = Vec::new();
        for end in boundaries(word).filter(|&end| start < end && end < word.len()) {
            let part = &word[start..end];
            let is_linked = self.suffixes_of(part, MIDDLE).any(|(suffix, _)| !suffix.added.is_empty());
            let mut stems = if is_linked { self.base_forms(part, MIDDLE) } else { Vec::new() };
            if stems.is_empty() {
                stems.extend(self.stem(part, None, if start == 0 { BEGIN } else { MIDDLE }));
            }
            if !stems.is_empty() && readings.len() < MOST_READINGS {
                readings.extend(self.splits(word, end, known).iter().map(|rest| [&stems[..], rest].concat()));
            }
        }
        if start > 0 {
            readings.extend(self.base_forms(&word[start..], END).into_iter().map(|stem| vec![stem]));
        }
        readings.truncate(MOST_READINGS);
        known[start].insert(readings).clone()
    }
}
