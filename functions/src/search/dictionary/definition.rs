//! Configurations and dictionaries as the catalog stores them, and those that are built in.

use std::any::Any;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use serde::{Deserialize, Serialize};
use types::{Oid, Result, bail, error};

use super::{Dictionary, files};
use crate::Environment;
use crate::search::TokenKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Template {
    Simple,
    Snowball,
    Unaccent,
    Synonym,
    Ispell,
    Thesaurus,
}

/// Each option that names a file, with the file's ending and what messages call it.
const FILES: [(&str, &str, &str); 5] = [
    ("stopwords", "stop", "stop-word"),
    ("synonyms", "syn", "synonym"),
    ("afffile", "affix", "affix"),
    ("dictfile", "dict", "dictionary"),
    ("rules", "rules", "unaccent"),
];

impl Template {
    pub const ALL: [(Self, &str, Oid); 6] = [
        (Self::Simple, "simple", Oid(3727)),
        (Self::Snowball, "snowball", Oid(13269)),
        (Self::Unaccent, "unaccent", Oid(16110)),
        (Self::Synonym, "synonym", Oid(3730)),
        (Self::Ispell, "ispell", Oid(3733)),
        (Self::Thesaurus, "thesaurus", Oid(3742)),
    ];

    pub fn extension(self) -> Option<&'static str> {
        (self == Self::Unaccent).then_some("unaccent")
    }

    fn check_option(self, name: &str) -> Result<()> {
        let (noun, known): (_, &[&str]) = match self {
            Self::Simple => ("simple dictionary", &["stopwords", "accept"]),
            Self::Snowball => ("Snowball", &["stopwords", "language"]),
            Self::Unaccent => ("Unaccent", &["rules"]),
            Self::Synonym => ("synonym", &["synonyms", "casesensitive"]),
            Self::Ispell => ("Ispell", &["stopwords", "dictfile", "afffile"]),
            Self::Thesaurus => ("Thesaurus", &["dictfile", "dictionary"]),
        };
        if !known.contains(&name) {
            bail!(INVALID_PARAMETER_VALUE, "unrecognized {noun} parameter: \"{name}\"");
        }
        Ok(())
    }

    /// The ending and the noun of the file that an option names, if it names one.
    fn file_of(self, option: &str) -> Option<(&'static str, &'static str)> {
        match (self, option) {
            (Self::Thesaurus, "dictfile") => Some(("ths", "thesaurus")),
            _ => FILES.iter().find(|file| file.0 == option).map(|file| (file.1, file.2)),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Definition {
    /// Each kind of token by its number, with its dictionaries in order.
    Configuration(BTreeMap<i32, Vec<Oid>>),
    Dictionary(Arc<DictionaryDefinition>),
}

/// It holds copies of all that it was made from, so its lexemes change only when it is altered.
#[derive(Serialize, Deserialize)]
pub struct DictionaryDefinition {
    pub template: Template,
    pub options: Vec<(String, String)>,
    /// A thesaurus has one.
    pub subdictionary: Option<(Oid, Arc<DictionaryDefinition>)>,
    /// By name, but for those that are compiled in.
    files: BTreeMap<String, String>,
    /// A [`Dictionary`], whose own type is too deep for the compiler to prove a catalog that holds it `Sync`.
    #[serde(skip)]
    compiled: OnceLock<Arc<dyn Any + Send + Sync>>,
}

impl std::fmt::Debug for DictionaryDefinition {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:?} {:?}", self.template, self.options)
    }
}

impl DictionaryDefinition {
    /// One that needs no files but those that are compiled in.
    pub fn built_in(template: Template, options: &[(&str, &str)]) -> Arc<Self> {
        let options = options.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Arc::new(Self { template, options, subdictionary: None, files: BTreeMap::new(), compiled: OnceLock::new() })
    }

    /// Fails unless it is sound. `read` gives the text of a file, if there is one of that name.
    pub fn new(
        template: Template,
        options: Vec<(String, String)>,
        subdictionary: Option<(Oid, Arc<Self>)>,
        read: impl Fn(&str) -> Result<Option<String>>,
    ) -> Result<Arc<Self>> {
        let mut files = BTreeMap::new();
        for (option, value) in &options {
            template.check_option(option)?;
            let Some((ending, _)) = template.file_of(option) else { continue };
            // So no name leads out of the folder.
            if !value.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_') {
                bail!(INVALID_PARAMETER_VALUE, "invalid text search configuration file name \"{value}\"");
            }
            let name = format!("{value}.{ending}");
            files.extend(read(&name)?.map(|text| (name, text)));
        }
        let definition = Self { template, options, subdictionary, files, compiled: OnceLock::new() };
        definition.compiled().map(|_| Arc::new(definition))
    }

    pub(super) fn compiled(&self) -> Result<Arc<Dictionary>> {
        let known = match self.compiled.get() {
            Some(known) => known,
            None => Dictionary::new(self).map(|dictionary| self.compiled.get_or_init(|| Arc::new(dictionary)))?,
        };
        Ok(known.clone().downcast().expect("it holds a dictionary"))
    }

    pub(super) fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// The text of the file that this option names, if it is given.
    pub(super) fn file(&self, option: &str) -> Result<Option<Cow<'_, str>>> {
        let Some((value, (ending, noun))) = self.option(option).zip(self.template.file_of(option)) else {
            return Ok(None);
        };
        let name = format!("{value}.{ending}");
        let text = self.files.get(&name).map(Cow::from).or_else(|| files::built_in(&name));
        text.map(Some).ok_or_else(|| {
            error!(CONFIG_FILE_ERROR, "could not open {noun} file \"{name}\": No such file or directory")
                .hint("Put it in the folder tsearch_data of the data directory.")
        })
    }
}

pub struct BuiltIn {
    pub oid: Oid,
    pub name: String,
    pub definition: Definition,
}

const LANGUAGES: &str = "arabic armenian basque catalan danish dutch english estonian finnish french german greek hindi \
    hungarian indonesian irish italian lithuanian nepali norwegian portuguese romanian russian serbian spanish swedish \
    tamil turkish yiddish";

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
            definition: Definition::Dictionary(DictionaryDefinition::built_in(Template::Simple, &[])),
        };
        let mut all = vec![configuration(3748, "simple", SIMPLE, SIMPLE), simple];
        for (language, oid) in LANGUAGES.split(' ').zip((13270..).step_by(2)) {
            let options = [("language", language), ("stopwords", language)];
            let options = &options[..1 + usize::from(files::built_in(&format!("{language}.stop")).is_some())];
            let definition = Definition::Dictionary(DictionaryDefinition::built_in(Template::Snowball, options));
            all.push(BuiltIn { oid: Oid(oid), name: format!("{language}_stem"), definition });
            let ascii = if matches!(language, "russian" | "hindi") { ENGLISH } else { Oid(oid) };
            all.push(configuration(oid + 1, language, ascii, Oid(oid)));
        }
        all
    });
    &ALL
}

pub(in crate::search) fn find(oid: Oid, environment: &dyn Environment) -> Option<Definition> {
    let built_in = built_ins().iter().find(|it| it.oid == oid);
    built_in.map(|it| it.definition.clone()).or_else(|| environment.search_definition(oid))
}
