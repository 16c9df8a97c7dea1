//! Dictionaries turn tokens into lexemes, and a configuration says which dictionaries see each kind of token.

use std::sync::{Arc, LazyLock};

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use types::character::to_lower;
use types::format::parse_bool;
use types::search::MAX_LEXEME_BYTES;
use types::{Error, Oid, Result, bail, error};

use super::stemmer::Stemmer;
use super::tokens::{TokenKind, Tokens};
use crate::Environment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Template {
    Simple,
    Snowball,
    Unaccent,
}

impl Template {
    pub const ALL: [(Self, &str, Oid); 3] = [
        (Self::Simple, "simple", Oid(3727)),
        (Self::Snowball, "snowball", Oid(13269)),
        (Self::Unaccent, "unaccent", Oid(16110)),
    ];

    pub fn extension(self) -> Option<&'static str> {
        (self == Self::Unaccent).then_some("unaccent")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Definition {
    /// Each kind of token by its number, with its dictionaries in order.
    Configuration(std::collections::BTreeMap<i32, Vec<Oid>>),
    Dictionary(Template, Vec<(String, String)>),
}

pub struct BuiltIn {
    pub oid: Oid,
    pub name: String,
    pub definition: Definition,
}

const LANGUAGES: &str = "arabic armenian basque catalan danish dutch english estonian finnish french german greek hindi \
    hungarian indonesian irish italian lithuanian nepali norwegian portuguese romanian russian serbian spanish swedish \
    tamil turkish yiddish";

fn stop_words(name: &str) -> Option<&'static HashSet<&'static str>> {
    static LISTS: LazyLock<HashMap<&str, HashSet<&str>>> = LazyLock::new(|| {
        let lists = include_str!("stop_words.txt").lines().filter(|line| !line.starts_with('#'));
        lists.filter_map(|line| line.split_once(' ')).map(|(name, words)| (name, words.split(' ').collect())).collect()
    });
    LISTS.get(name)
}

/// In the order of their OIDs.
pub fn built_ins() -> &'static [BuiltIn] {
    use TokenKind::*;
    const SIMPLE: Oid = Oid(3765);
    const ENGLISH: Oid = Oid(13282);
    fn configuration(oid: u32, name: &str, ascii: Oid, other: Oid) -> BuiltIn {
        let mappings = TokenKind::ALL.iter().filter_map(|&(kind, ..)| match kind {
            Blank | Tag | Protocol | Entity => None,
            AsciiWord | AsciiPart | AsciiCompound => Some((kind.number(), vec![ascii])),
            Word | Part | Compound => Some((kind.number(), vec![other])),
            _ => Some((kind.number(), vec![SIMPLE])),
        });
        BuiltIn { oid: Oid(oid), name: name.into(), definition: Definition::Configuration(mappings.collect()) }
    }
    static ALL: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| {
        let simple = BuiltIn {
            oid: SIMPLE,
            name: "simple".into(),
            definition: Definition::Dictionary(Template::Simple, vec![]),
        };
        let mut all = vec![configuration(3748, "simple", SIMPLE, SIMPLE), simple];
        for (language, oid) in LANGUAGES.split(' ').zip((13270..).step_by(2)) {
            let names = ["language"].into_iter().chain(stop_words(language).map(|_| "stopwords"));
            let definition =
                Definition::Dictionary(Template::Snowball, names.map(|name| (name.into(), language.into())).collect());
            all.push(BuiltIn { oid: Oid(oid), name: format!("{language}_stem"), definition });
            let ascii = if matches!(language, "russian" | "hindi") { ENGLISH } else { Oid(oid) };
            all.push(configuration(oid + 1, language, ascii, Oid(oid)));
        }
        all
    });
    &ALL
}

fn definition(oid: Oid, environment: &dyn Environment) -> Option<Definition> {
    let built_in = built_ins().iter().find(|it| it.oid == oid);
    built_in.map(|it| it.definition.clone()).or_else(|| environment.search_definition(oid))
}

pub struct Dictionary {
    template: Template,
    stemmer: Option<Stemmer>,
    stop_words: Option<&'static HashSet<&'static str>>,
    accepts: bool,
}

enum Verdict {
    /// None for a stop word.
    Known(Option<String>),
    /// The next dictionary sees this instead.
    Changed(String),
    Unknown,
}

impl Dictionary {
    pub fn new(template: Template, options: &[(String, String)]) -> Result<Self> {
        let mut dictionary = Self { template, stemmer: None, stop_words: None, accepts: true };
        for (name, value) in options {
            match (template, name.as_str()) {
                (Template::Simple | Template::Snowball, "stopwords") => {
                    let missing = || {
                        error!(
                            CONFIG_FILE_ERROR,
                            "could not open stop-word file \"{value}.stop\": No such file or directory"
                        )
                    };
                    dictionary.stop_words = Some(stop_words(value).ok_or_else(missing)?);
                }
                (Template::Simple, "accept") => {
                    dictionary.accepts =
                        parse_bool(value).ok_or_else(|| error!(SYNTAX_ERROR, "accept requires a Boolean value"))?;
                }
                (Template::Snowball, "language") => {
                    dictionary.stemmer = Some(Stemmer::named(&value.to_ascii_lowercase()).ok_or_else(|| {
                        error!(
                            UNDEFINED_OBJECT,
                            "no Snowball stemmer available for language \"{value}\" and encoding \"UTF8\""
                        )
                    })?);
                }
                (Template::Unaccent, "rules") if value == "unaccent" => {}
                (Template::Unaccent, "rules") => return Err(Error::unsupported("a file of unaccent rules")),
                _ => {
                    let kind = ["simple dictionary", "Snowball", "Unaccent"][template as usize];
                    bail!(INVALID_PARAMETER_VALUE, "unrecognized {kind} parameter: \"{name}\"")
                }
            }
        }
        if template == Template::Snowball && dictionary.stemmer.is_none() {
            bail!(INVALID_PARAMETER_VALUE, "missing Language parameter");
        }
        Ok(dictionary)
    }

    pub(crate) fn find(oid: Oid, environment: &dyn Environment) -> Result<Self> {
        match definition(oid, environment) {
            Some(Definition::Dictionary(template, options)) => Self::new(template, &options),
            _ => bail!(UNDEFINED_OBJECT, "text search dictionary with OID {oid} does not exist"),
        }
    }

    /// None if it does not know the token, and empty for a stop word.
    pub(crate) fn lexemes(&self, token: &str) -> Option<Vec<String>> {
        match self.judge(token) {
            Verdict::Known(lexeme) => Some(Vec::from_iter(lexeme)),
            Verdict::Changed(lexeme) => Some(vec![lexeme]),
            Verdict::Unknown => None,
        }
    }

    fn judge(&self, token: &str) -> Verdict {
        /// Longer words are surely no words, and would take a stemmer long.
        const MAX_STEMMED_BYTES: usize = 1000;
        if self.template == Template::Unaccent {
            return Some(crate::extension::unaccent(token))
                .filter(|plain| plain != token)
                .map_or(Verdict::Unknown, Verdict::Changed);
        }
        let word = if token.is_ascii() { token.to_ascii_lowercase() } else { token.chars().map(to_lower).collect() };
        match &self.stemmer {
            _ if word.is_empty() || self.stop_words.is_some_and(|words| words.contains(word.as_str())) => {
                Verdict::Known(None)
            }
            Some(stemmer) if word.len() <= MAX_STEMMED_BYTES => Verdict::Known(Some(stemmer.stem(&word).into_owned())),
            _ if self.accepts => Verdict::Known(Some(word)),
            _ => Verdict::Unknown,
        }
    }
}

/// A configuration, ready for use.
pub struct Analyzer {
    dictionaries: [Vec<(Oid, Arc<Dictionary>)>; TokenKind::ALL.len()],
}

impl Analyzer {
    pub fn find(oid: Oid, environment: &dyn Environment) -> Result<Arc<Self>> {
        static BUILT_IN: [std::sync::OnceLock<Arc<Analyzer>>; 64] = [const { std::sync::OnceLock::new() }; 64];
        let slot = built_ins().iter().position(|it| it.oid == oid).map(|place| &BUILT_IN[place]);
        if let Some(known) = slot.and_then(|slot| slot.get()) {
            return Ok(known.clone());
        }
        let Some(Definition::Configuration(mappings)) = definition(oid, environment) else {
            bail!(UNDEFINED_OBJECT, "text search configuration with OID {oid} does not exist");
        };
        let (mut analyzer, mut loaded) = (Self { dictionaries: Default::default() }, HashMap::new());
        for (kind, oid) in mappings.iter().flat_map(|(kind, oids)| oids.iter().map(|oid| (*kind as usize - 1, *oid))) {
            if !loaded.contains_key(&oid) {
                loaded.insert(oid, Arc::new(Dictionary::find(oid, environment)?));
            }
            analyzer.dictionaries[kind].push((oid, loaded[&oid].clone()));
        }
        let analyzer = Arc::new(analyzer);
        Ok(slot.map_or(&analyzer, |slot| slot.get_or_init(|| analyzer.clone())).clone())
    }

    pub(super) fn dictionaries(&self, kind: TokenKind) -> impl Iterator<Item = Oid> {
        self.dictionaries[kind as usize].iter().map(|(oid, _)| *oid)
    }

    /// The first dictionary that knows the token, and its lexeme unless it is a stop word.
    pub(super) fn look_up(&self, kind: TokenKind, token: &str) -> Option<(Oid, Option<String>)> {
        let mut changed = None;
        for (oid, dictionary) in &self.dictionaries[kind as usize] {
            match dictionary.judge(changed.as_deref().unwrap_or(token)) {
                Verdict::Known(lexeme) => return Some((*oid, lexeme)),
                Verdict::Changed(token) => changed = Some(token),
                Verdict::Unknown => {}
            }
        }
        None
    }

    /// Gives each token with its place and any lexeme. A token that some dictionary knows takes up a place.
    pub fn each_token<'a>(
        &self,
        text: &'a str,
        mut visit: impl FnMut(TokenKind, &'a str, usize, Option<String>),
    ) -> Result<()> {
        let mut place = 0;
        for (count, (kind, token)) in Tokens::new(text).enumerate() {
            if count % 256 == 255 {
                runtime::check_interrupt()?;
            }
            let known = if token.len() > MAX_LEXEME_BYTES { None } else { self.look_up(kind, token) };
            place += usize::from(known.is_some());
            visit(kind, token, place, known.and_then(|(_, lexeme)| lexeme).filter(|lexeme| !lexeme.is_empty()));
        }
        Ok(())
    }
}
