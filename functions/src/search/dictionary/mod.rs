//! Dictionaries turn tokens into lexemes.

mod definition;
mod files;
mod ispell;
mod stemmer;
mod synonym;
mod thesaurus;

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashSet;
use types::character::to_lower;
use types::format::parse_bool;
use types::{Oid, Result, bail, error};

pub(super) use definition::find as find_definition;
pub use definition::{BuiltIn, Definition, DictionaryDefinition, Template, built_ins};

use super::lexemes::Lexemes;
use crate::Environment;
use ispell::Ispell;
use stemmer::Stemmer;
use synonym::Synonyms;
use thesaurus::Thesaurus;

/// Changes a token for the dictionaries that follow.
pub type Filter = Box<dyn Fn(&str) -> String + Send + Sync>;

/// Gets the text of a file of rules, or `None` for the usual ones.
pub type MakeFilter = fn(Option<&str>) -> Filter;

pub struct Dictionary {
    kind: Kind,
    stop_words: HashSet<Box<str>>,
}

enum Kind {
    Simple { accepts: bool },
    Snowball(Stemmer),
    Ispell(Ispell),
    Synonyms(Synonyms),
    Thesaurus(Thesaurus),
    Filter(Filter),
}

pub(super) enum Verdict {
    /// Its lexemes have been added. A stop word has none.
    Known,
    /// The next dictionary sees this instead.
    Changed(String),
    Unknown,
}

fn lowercase(text: &str) -> Cow<'_, str> {
    match text.is_ascii() {
        true if !text.bytes().any(|byte| byte.is_ascii_uppercase()) => text.into(),
        true => text.to_ascii_lowercase().into(),
        false => text.chars().map(to_lower).collect(),
    }
}

impl Dictionary {
    fn new(definition: &DictionaryDefinition) -> Result<Self> {
        let required = |name: &str| error!(INVALID_PARAMETER_VALUE, "missing {name} parameter");
        let file = |name: &str| definition.file(&name.to_ascii_lowercase())?.ok_or_else(|| required(name));
        let flag = |name: &str, default| {
            let value = definition.option(name).map_or(Some(default), parse_bool);
            value.ok_or_else(|| error!(SYNTAX_ERROR, "{name} requires a Boolean value"))
        };
        let kind = match definition.template {
            Template::Simple => Kind::Simple { accepts: flag("accept", true)? },
            Template::Snowball => {
                Kind::Snowball(Stemmer::named(definition.option("language").ok_or_else(|| required("Language"))?)?)
            }
            Template::Ispell => Kind::Ispell(Ispell::new(&file("AffFile")?, &file("DictFile")?)?),
            Template::Synonym => Kind::Synonyms(Synonyms::new(&file("Synonyms")?, flag("casesensitive", false)?)),
            Template::Thesaurus => {
                let rules = file("DictFile")?;
                let (_, inner) = definition.subdictionary.as_ref().ok_or_else(|| required("Dictionary"))?;
                Kind::Thesaurus(Thesaurus::new(&rules, inner.compiled()?)?)
            }
            Template::Unaccent => {
                let is_usual = definition.option("rules") == Some("unaccent") && !definition.has_files();
                let rules = if is_usual { None } else { Some(file("Rules")?) };
                let make = crate::registry().filter_template.expect("the extension is built in");
                Kind::Filter(make(rules.as_deref()))
            }
        };
        let stop_words = definition.file("stopwords")?.unwrap_or_default();
        let stop_words = stop_words.lines().filter_map(|line| line.split_whitespace().next());
        Ok(Self { kind, stop_words: stop_words.map(|word| lowercase(word).into()).collect() })
    }

    pub(crate) fn find(oid: Oid, environment: &dyn Environment) -> Result<Arc<Self>> {
        match definition::find(oid, environment) {
            Some(Definition::Dictionary(definition)) => definition.compiled(),
            _ => bail!(UNDEFINED_OBJECT, "text search dictionary with OID {oid} does not exist"),
        }
    }

    /// None if it does not know the token, and empty for a stop word.
    pub(crate) fn lexemes(&self, token: &str) -> Option<Lexemes> {
        let mut lexemes = Lexemes::default();
        match self.judge(token, &mut lexemes) {
            Verdict::Known => {}
            Verdict::Changed(text) => _ = lexemes.push(&text),
            Verdict::Unknown => return None,
        }
        Some(lexemes)
    }

    /// It may know a phrase of several tokens.
    pub(super) fn as_thesaurus(&self) -> Option<&Thesaurus> {
        if let Kind::Thesaurus(thesaurus) = &self.kind { Some(thesaurus) } else { None }
    }

    #[inline]
    pub(super) fn judge(&self, token: &str, out: &mut Lexemes) -> Verdict {
        let is_stop_word = |word: &str| word.is_empty() || self.stop_words.contains(word);
        let is_known = match &self.kind {
            Kind::Simple { accepts } => {
                let word = lowercase(token);
                is_stop_word(&word) || accepts.then(|| out.push(&word)).is_some()
            }
            Kind::Snowball(stemmer) => {
                let word = lowercase(token);
                if !is_stop_word(&word) {
                    stemmer.stem(&word, |stem| _ = out.push(stem));
                }
                true
            }
            Kind::Ispell(ispell) => {
                let readings = ispell.readings(&lowercase(token));
                for (variant, parts) in readings.iter().enumerate() {
                    parts.iter().filter(|part| !is_stop_word(part)).for_each(|part| out.push(part).variant = variant);
                }
                !readings.is_empty()
            }
            Kind::Synonyms(synonyms) => synonyms.replace(token, out),
            Kind::Thesaurus(thesaurus) => thesaurus.replace(token, std::iter::empty(), out).is_some(),
            Kind::Filter(filter) => {
                return Some(filter(token))
                    .filter(|changed| changed != token)
                    .map_or(Verdict::Unknown, Verdict::Changed);
            }
        };
        if is_known { Verdict::Known } else { Verdict::Unknown }
    }
}
