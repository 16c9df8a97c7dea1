//! What knows about human languages: collations, and text search's configurations and dictionaries.

use std::sync::{Arc, LazyLock};

use functions::search::{self, Definition, DictionaryDefinition, Template};
use serde::{Deserialize, Serialize};
use types::collation::{self, Collation, Rules};
use types::{Oid, Result, Type, bail, error};

use crate::{Database, SearchPath, oids};

/// Each has its own names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinguisticClass {
    Collation,
    Configuration,
    Dictionary,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LinguisticKind {
    /// None for `default`, which is the database's.
    Collation(Option<Rules>),
    Search(Definition),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Linguistic {
    pub oid: Oid,
    pub name: String,
    pub schema: Oid,
    pub owner: Oid,
    pub kind: LinguisticKind,
}

impl LinguisticClass {
    pub fn noun(self) -> &'static str {
        ["collation", "text search configuration", "text search dictionary"][self as usize]
    }

    /// The OID of the system table that lists them.
    pub fn table(self) -> Oid {
        Oid([3456, 3602, 3600][self as usize])
    }

    /// The class that `regcollation`, `regconfig` or `regdictionary` refers to.
    pub fn referred_by(ty: Type) -> Option<Self> {
        match ty.plain() {
            Type::REGCOLLATION => Some(Self::Collation),
            Type::REGCONFIG => Some(Self::Configuration),
            Type::REGDICTIONARY => Some(Self::Dictionary),
            _ => None,
        }
    }
}

impl Linguistic {
    pub fn class(&self) -> LinguisticClass {
        match self.kind {
            LinguisticKind::Collation(_) => LinguisticClass::Collation,
            LinguisticKind::Search(Definition::Configuration(_)) => LinguisticClass::Configuration,
            LinguisticKind::Search(Definition::Dictionary(..)) => LinguisticClass::Dictionary,
        }
    }

    /// The one that it comes with.
    pub fn extension(&self) -> Option<&str> {
        (self.oid == UNACCENT_DICTIONARY).then_some(&self.name)
    }

    /// The dictionaries that a configuration or a thesaurus uses.
    pub fn dictionaries(&self) -> impl Iterator<Item = Oid> {
        let (mappings, inner) = match &self.kind {
            LinguisticKind::Search(Definition::Configuration(all)) => (Some(all), None),
            LinguisticKind::Search(Definition::Dictionary(own)) => (None, own.subdictionary.as_ref().map(|it| it.0)),
            LinguisticKind::Collation(_) => (None, None),
        };
        mappings.into_iter().flat_map(|all| all.values().flatten().copied()).chain(inner)
    }
}

static BUILT_IN: LazyLock<Vec<Arc<Linguistic>>> = LazyLock::new(|| {
    let default = (Collation::DEFAULT_OID, "default", LinguisticKind::Collation(None));
    let collations = collation::built_ins()
        .iter()
        .map(|(oid, name, rules)| (*oid, &**name, LinguisticKind::Collation(Some(rules.clone()))));
    let searches =
        search::built_ins().iter().map(|it| (it.oid, &*it.name, LinguisticKind::Search(it.definition.clone())));
    let all = [default].into_iter().chain(collations).chain(searches);
    all.map(|(oid, name, kind)| {
        Linguistic { oid, name: name.into(), schema: oids::PG_CATALOG, owner: oids::SUPERUSER, kind }.into()
    })
    .collect()
});

/// The dictionary that comes with the extension of that name.
pub const UNACCENT_DICTIONARY: Oid = Oid(16111);

static UNACCENT: LazyLock<Definition> = LazyLock::new(|| {
    Definition::Dictionary(DictionaryDefinition::built_in(Template::Unaccent, &[("rules", "unaccent")]))
});

impl Database {
    /// The built-in ones too.
    pub fn linguistics(&self) -> impl Iterator<Item = Arc<Linguistic>> {
        BUILT_IN.iter().cloned().chain(self.own_linguistics())
    }

    fn own_linguistics(&self) -> impl Iterator<Item = Arc<Linguistic>> {
        let unaccent = self.extension_named("unaccent").map(|extension| Linguistic {
            oid: UNACCENT_DICTIONARY,
            name: extension.name.clone(),
            schema: extension.schema,
            owner: extension.owner,
            kind: LinguisticKind::Search(UNACCENT.clone()),
        });
        unaccent.map(Arc::new).into_iter().chain(self.defined_linguistics().cloned())
    }

    fn linguistic_where(&self, test: impl Fn(&Linguistic) -> bool) -> Option<Arc<Linguistic>> {
        BUILT_IN.iter().find(|it| test(it)).cloned().or_else(|| self.own_linguistics().find(|it| test(it)))
    }

    pub fn linguistic(&self, oid: Oid) -> Option<Arc<Linguistic>> {
        self.linguistic_where(|it| it.oid == oid)
    }

    pub fn linguistic_named(&self, class: LinguisticClass, schema: Oid, name: &str) -> Option<Arc<Linguistic>> {
        self.linguistic_where(|it| it.schema == schema && it.name == name && it.class() == class)
    }

    /// Where the functions and types of an extension are, if the database has it. Those of no extension are built in.
    pub fn schema_of(&self, extension: Option<&str>) -> Option<Oid> {
        extension.map_or(Some(oids::PG_CATALOG), |name| self.extension_named(name).map(|it| it.schema))
    }
}

impl SearchPath {
    pub fn find_linguistic(
        &self,
        database: &Database,
        class: LinguisticClass,
        schema: Option<&str>,
        name: &str,
    ) -> Result<Arc<Linguistic>> {
        let found = match schema {
            Some(schema) => database.linguistic_named(class, self.require_schema(database, schema)?.oid, name),
            None => self.effective(database).find_map(|schema| database.linguistic_named(class, schema, name)),
        };
        found.ok_or_else(|| {
            let encoding = if class == LinguisticClass::Collation { " for encoding \"UTF8\"" } else { "" };
            let schema = schema.map(|schema| format!("{schema}.")).unwrap_or_default();
            error!(UNDEFINED_OBJECT, "{} \"{schema}{name}\"{encoding} does not exist", class.noun())
        })
    }

    /// Whether its name alone finds it.
    pub fn is_linguistic_visible(&self, database: &Database, it: &Linguistic) -> bool {
        self.find_linguistic(database, it.class(), None, &it.name).is_ok_and(|found| found.oid == it.oid)
    }

    /// `ty` with the named collation.
    pub fn collated(&self, database: &Database, ty: Type, schema: Option<&str>, name: &str) -> Result<Type> {
        if !ty.is_collatable() {
            bail!(DATATYPE_MISMATCH, "collations are not supported by type {ty}");
        }
        let found = self.find_linguistic(database, LinguisticClass::Collation, schema, name)?;
        Ok(ty.with_collation(match &found.kind {
            LinguisticKind::Collation(Some(rules)) => Collation::new(found.oid, &found.name, rules)?,
            _ => database.info.collation,
        }))
    }

    /// Whether a name with this qualifier reaches something built in, which may belong to an extension.
    pub fn reaches(&self, database: &Database, qualifier: Option<&str>, extension: Option<&str>) -> bool {
        database.schema_of(extension).is_some_and(|home| match qualifier {
            Some(name) => self.schema(database, name).is_some_and(|schema| schema.oid == home),
            None => extension.is_none() || self.effective(database).any(|schema| schema == home),
        })
    }
}
