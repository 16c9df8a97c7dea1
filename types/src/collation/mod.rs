//! Collations. A string's [`Type`] carries its collation, so whatever compares by type also follows the collation.

mod ascii;

use std::cmp::Ordering;
use std::fmt;
use std::sync::{Mutex, OnceLock, PoisonError};

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, MaxVariable, Strength};
use icu_collator::{Collator, CollatorBorrowed};
use icu_locale_core::Locale;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::ascii::AsciiKeys;
use crate::vector::take_array;
use crate::{Oid, Result, bail, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Provider {
    Builtin = b'b',
    Icu = b'i',
    /// The C library's locale names, which ICU serves too.
    Libc = b'c',
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    pub provider: Provider,
    pub locale: String,
    /// Strings are equal only if their bytes are.
    pub deterministic: bool,
}

/// Which characters have a case, and whether one may become several.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Casing {
    Ascii,
    Simple,
    Full,
    /// With the dotted and the dotless i as different letters.
    Turkic,
}

struct Entry {
    oid: Oid,
    name: String,
    rules: Rules,
    casing: Casing,
    /// None for the order of the bytes.
    collator: Option<CollatorBorrowed<'static>>,
    ascii: OnceLock<Option<AsciiKeys>>,
}

const CAPACITY: usize = 4096;
static ENTRIES: [OnceLock<Box<Entry>>; CAPACITY] = [const { OnceLock::new() }; CAPACITY];

/// A place, from 1, among the collations that this process has met. The default is `C.UTF-8`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Collation(u16);

fn icu_collator(locale: &Locale) -> Option<CollatorBorrowed<'static>> {
    let keyword = |key: &str| Some(locale.extensions.unicode.keywords.get(&key.parse().ok()?)?.to_string());
    let mut options = CollatorOptions::default();
    options.strength = match keyword("ks").as_deref() {
        None => None,
        Some("level1") => Some(Strength::Primary),
        Some("level2") => Some(Strength::Secondary),
        Some("level3") => Some(Strength::Tertiary),
        Some("level4") => Some(Strength::Quaternary),
        Some("identic") => Some(Strength::Identical),
        Some(_) => return None,
    };
    options.alternate_handling = keyword("ka").filter(|value| value == "shifted").map(|_| AlternateHandling::Shifted);
    options.case_level = keyword("kc").filter(|value| value != "false").map(|_| CaseLevel::On);
    options.max_variable = keyword("kv").map(|value| match value.as_str() {
        "space" => MaxVariable::Space,
        "symbol" => MaxVariable::Symbol,
        "currency" => MaxVariable::Currency,
        _ => MaxVariable::Punctuation,
    });
    Collator::try_new(locale.into(), options).ok()
}

impl Provider {
    pub fn named(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "builtin" => Ok(Self::Builtin),
            "icu" => Ok(Self::Icu),
            "libc" => Ok(Self::Libc),
            _ => bail!(INVALID_OBJECT_DEFINITION, "unrecognized collation provider: {name}"),
        }
    }
}

impl Rules {
    /// Refuses a locale that cannot be used, and gives one of ICU's its standard form.
    pub fn checked(mut self) -> Result<Self> {
        self.prepare()?;
        if self.provider == Provider::Icu {
            self.locale = self.language_tag()?.to_string();
        }
        Ok(self)
    }

    /// A BCP 47 tag, from one or from a name such as `de_DE.UTF-8` or `de@collation=phonebook`.
    fn language_tag(&self) -> Result<Locale> {
        const OLD_NAMES: &str = "collation:co colstrength:ks colalternate:ka colcaselevel:kc colcasefirst:kf colnumeric:kn \
            colbackwards:kb colreorder:kr primary:level1 secondary:level2 tertiary:level3 quaternary:level4 \
            identical:identic yes:true no:false phonebook:phonebk traditional:trad";
        let (name, keywords) = self.locale.split_once('@').unwrap_or((&self.locale, ""));
        let language =
            name.split('.').next().filter(|name| !["", "root", "C", "POSIX"].contains(name)).unwrap_or("und");
        let mut tag = language.replace('_', "-") + if keywords.is_empty() { "" } else { "-u" };
        for word in keywords.to_ascii_lowercase().split_terminator([';', '=']) {
            let renamed = OLD_NAMES.split(' ').find_map(|pair| pair.strip_prefix(word)?.strip_prefix(':'));
            tag.extend(["-", renamed.unwrap_or(word)]);
        }
        let locale: Locale =
            tag.parse().map_err(|_| error!(INVALID_PARAMETER_VALUE, "invalid locale name \"{}\"", self.locale))?;
        if let Some(key) = ["kb", "kr"]
            .iter()
            .find(|key| key.parse().is_ok_and(|key| locale.extensions.unicode.keywords.contains_key(&key)))
        {
            return Err(crate::Error::unsupported(format_args!("the collation setting \"{key}\"")));
        }
        Ok(locale)
    }

    fn prepare(&self) -> Result<(Casing, Option<CollatorBorrowed<'static>>)> {
        match (self.provider, self.locale.as_str()) {
            (Provider::Builtin | Provider::Libc, "C") | (Provider::Libc, "POSIX") => Ok((Casing::Ascii, None)),
            (Provider::Builtin | Provider::Libc, "C.UTF-8" | "C.UTF8") | (Provider::Libc, "C.utf8") => {
                Ok((Casing::Simple, None))
            }
            (Provider::Builtin, "PG_UNICODE_FAST") => Ok((Casing::Full, None)),
            (Provider::Builtin, locale) => {
                bail!(WRONG_OBJECT_TYPE, "invalid locale name \"{locale}\" for builtin provider")
            }
            (provider, name) => {
                let locale = self.language_tag()?;
                let casing = match locale.id.language.as_str() {
                    "tr" | "az" => Casing::Turkic,
                    _ if provider == Provider::Libc => Casing::Simple,
                    _ => Casing::Full,
                };
                let collator = icu_collator(&locale);
                Ok((
                    casing,
                    Some(collator.ok_or_else(|| {
                        error!(INVALID_PARAMETER_VALUE, "could not open collator for locale \"{name}\"")
                    })?),
                ))
            }
        }
    }
}

impl Collation {
    pub const DEFAULT: Self = Self(0);
    /// Of a value that was made from strings with different collations.
    pub const INDETERMINATE: Self = Self(u16::MAX);
    /// Whatever rules a database gives its default collation, this is its OID.
    pub const DEFAULT_OID: Oid = Oid(100);

    pub fn new(oid: Oid, name: &str, rules: &Rules) -> Result<Self> {
        static ADDING: Mutex<()> = Mutex::new(());
        let _one_at_a_time = ADDING.lock().unwrap_or_else(PoisonError::into_inner);
        let fits =
            |slot: &OnceLock<Box<Entry>>| slot.get().is_none_or(|entry| entry.oid == oid && entry.rules == *rules);
        let Some(place) = ENTRIES.iter().position(fits) else {
            bail!(PROGRAM_LIMIT_EXCEEDED, "cannot use more than {CAPACITY} collations without restarting the server");
        };
        if ENTRIES[place].get().is_none() {
            let (casing, collator) = rules.prepare()?;
            let entry =
                Entry { oid, name: name.into(), rules: rules.clone(), casing, collator, ascii: OnceLock::new() };
            ENTRIES[place].get_or_init(|| Box::new(entry));
        }
        Ok(Self(place as u16 + 1))
    }

    #[inline]
    fn entry(self) -> Option<&'static Entry> {
        ENTRIES.get(usize::from(self.0).checked_sub(1)?)?.get().map(|entry| &**entry)
    }

    pub fn oid(self) -> Oid {
        self.entry().map_or(Self::DEFAULT_OID, |entry| entry.oid)
    }

    pub fn rules(self) -> Option<&'static Rules> {
        self.entry().map(|entry| &entry.rules)
    }

    pub fn casing(self) -> Casing {
        self.entry().map_or(Casing::Simple, |entry| entry.casing)
    }

    pub fn is_deterministic(self) -> bool {
        self.rules().is_none_or(|rules| rules.deterministic)
    }

    #[inline]
    pub fn orders_by_bytes(self) -> bool {
        self.entry().is_none_or(|entry| entry.collator.is_none())
    }

    /// Bytes that are equal, and sort, as the text does under this collation.
    pub fn write_key(self, text: &[u8], out: &mut Vec<u8>) {
        if let Some(Entry { collator: Some(collator), ascii, .. }) = self.entry() {
            if !ascii.get_or_init(|| AsciiKeys::learn(collator)).as_ref().is_some_and(|table| table.write(text, out)) {
                out.extend_from_slice(&ascii::collator_key(collator, text));
            }
            out.push(0);
        }
        out.extend_from_slice(if self.is_deterministic() { text } else { b"" });
    }

    /// As their keys would compare. It stops at the first letter that differs, so it is sooner for one pair.
    pub fn compare(self, left: &[u8], right: &[u8]) -> Ordering {
        let by_collator = self.entry().and_then(|entry| Some(entry.collator.as_ref()?.compare_utf8(left, right)));
        let by_bytes = || if self.is_deterministic() { left.cmp(right) } else { Ordering::Equal };
        by_collator.unwrap_or(Ordering::Equal).then_with(by_bytes)
    }

    /// How many of a key's bytes stand for its letters, apart from their accents and case.
    pub fn primary_len(key: &[u8]) -> usize {
        ascii::primary_level(key).len()
    }

    /// A cheaper one under which the same strings are equal, if there is one.
    #[must_use]
    pub fn for_equality(self) -> Self {
        if self.is_deterministic() { Self::DEFAULT } else { self }
    }

    /// As rows store it beside a field: whole, so that they can be compared without the catalog.
    pub(crate) fn encode(self, out: &mut Vec<u8>) {
        let Entry { oid, rules, .. } = self.entry().expect("the default is not stored");
        out.extend([oid.0, rules.locale.len() as u32].map(u32::to_le_bytes).as_flattened());
        out.extend([rules.provider as u8, rules.deterministic.into()].iter().chain(rules.locale.as_bytes()));
    }

    pub(crate) fn decode(bytes: &mut &[u8]) -> Self {
        let [oid, len] = [(); 2].map(|()| u32::from_le_bytes(take_array(bytes)));
        let [provider, deterministic] = take_array(bytes);
        let locale = bytes.split_off(..len as usize).unwrap_or_default();
        let provider = if provider == Provider::Libc as u8 { Provider::Libc } else { Provider::Icu };
        let is_it = |Entry { oid: own, rules, .. }: &Entry| {
            (own.0, rules.provider, rules.deterministic.into(), rules.locale.as_bytes())
                == (oid, provider, deterministic, locale)
        };
        match ENTRIES.iter().map_while(OnceLock::get).position(|entry| is_it(entry)) {
            Some(place) => Self(place as u16 + 1),
            None => {
                let locale = String::from_utf8_lossy(locale).into_owned();
                let rules = Rules { provider, locale, deterministic: deterministic != 0 };
                Self::new(Oid(oid), &rules.locale, &rules).unwrap_or_default()
            }
        }
    }
}

/// The name that it had when it was first met. The catalog knows of any later one.
impl fmt::Display for Collation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.entry().map_or("default", |entry| &entry.name))
    }
}

impl fmt::Debug for Collation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Collation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.entry().map(|entry| (entry.oid, &entry.name, &entry.rules)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Collation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Option::<(Oid, String, Rules)>::deserialize(deserializer)?;
        stored.map_or(Ok(Self::DEFAULT), |(oid, name, rules)| {
            Self::new(oid, &name, &rules).map_err(serde::de::Error::custom)
        })
    }
}

/// Those that every database has. New ones go at the end, since their places give their OIDs.
pub fn built_ins() -> &'static [(Oid, String, Rules)] {
    const LOCALES: &str = "en_US en_GB de_DE fr_FR es_ES it_IT pt_BR pt_PT nl_NL sv_SE nb_NO da_DK fi_FI is_IS pl_PL cs_CZ \
        sk_SK sl_SI hr_HR hu_HU ro_RO bg_BG ru_RU uk_UA el_GR tr_TR et_EE lv_LV lt_LT he_IL ar_SA fa_IR hi_IN th_TH vi_VN \
        id_ID ja_JP ko_KR zh_CN zh_TW en_AU en_CA en_IN de_AT de_CH fr_CA fr_BE es_MX es_AR ca_ES";
    static ALL: OnceLock<Vec<(Oid, String, Rules)>> = OnceLock::new();
    ALL.get_or_init(|| {
        let mut all = Vec::<(Oid, String, Rules)>::new();
        let mut add = |oid: u32, name: &str, provider, locale: &str| {
            if all.iter().all(|(_, known, _)| known != name) {
                all.push((Oid(oid), name.into(), Rules { provider, locale: locale.into(), deterministic: true }));
            }
        };
        add(950, "C", Provider::Libc, "C");
        add(951, "POSIX", Provider::Libc, "POSIX");
        add(811, "pg_c_utf8", Provider::Builtin, "C.UTF-8");
        add(962, "ucs_basic", Provider::Builtin, "C");
        add(963, "unicode", Provider::Icu, "und");
        add(6411, "pg_unicode_fast", Provider::Builtin, "PG_UNICODE_FAST");
        add(15000, "C.utf8", Provider::Libc, "C.utf8");
        add(15001, "und-x-icu", Provider::Icu, "und");
        for (locale, oid) in LOCALES.split(' ').zip((15004..).step_by(4)) {
            let (tag, file) = (locale.replace('_', "-"), format!("{locale}.utf8"));
            add(oid, &format!("{}-x-icu", &tag[..2]), Provider::Icu, &tag[..2]);
            add(oid + 1, &format!("{tag}-x-icu"), Provider::Icu, &tag);
            add(oid + 2, locale, Provider::Libc, &file);
            add(oid + 3, &file, Provider::Libc, &file);
        }
        all
    })
}
