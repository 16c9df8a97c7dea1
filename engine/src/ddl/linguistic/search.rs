//! The definitions of text search configurations and dictionaries.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use catalog::{LinguisticClass, LinguisticKind};
use functions::Environment as _;
use functions::search::{Definition, DictionaryDefinition, Template, TokenKind};
use parser::ast::{LinguisticChange, LinguisticOption, QualifiedName};
use storage::LockMode;
use types::format::parse_text;
use types::{Oid, Result, Type, bail, error};

use super::{open, value};
use crate::Context;
use crate::ddl::skip_or_fail;

pub(super) fn configuration(cx: &mut Context, options: &[LinguisticOption]) -> Result<Definition> {
    if let Some(other) = options.iter().find(|option| !["parser", "copy"].contains(&option.name.as_str())) {
        bail!(SYNTAX_ERROR, "text search configuration parameter \"{}\" not recognized", other.name);
    }
    let [option] = options else { bail!(SYNTAX_ERROR, "cannot specify both PARSER and COPY options") };
    match (option.name.as_str(), value(option)?) {
        ("parser", name) if name.name == "default" => Ok(Definition::Configuration(Default::default())),
        ("parser", name) => bail!(UNDEFINED_OBJECT, "text search parser \"{name}\" does not exist"),
        (_, name) => match &open(cx, LinguisticClass::Configuration, name, LockMode::AccessShare)?.kind {
            LinguisticKind::Search(definition) => Ok(definition.clone()),
            LinguisticKind::Collation(_) => unreachable!("a configuration was asked for"),
        },
    }
}

pub(super) fn dictionary(cx: &mut Context, options: &[LinguisticOption]) -> Result<Definition> {
    let (templates, options): (Vec<_>, Vec<_>) = options.iter().cloned().partition(|option| option.name == "template");
    let name =
        value(templates.last().ok_or_else(|| error!(INVALID_OBJECT_DEFINITION, "text search template is required"))?)?;
    let exists = |template: Template| cx.catalog().schema_of(template.extension()).is_some();
    match Template::ALL.iter().find(|(template, known, _)| *known == name.name && exists(*template)) {
        Some(&(template, ..)) => with_options(cx, template, Vec::new(), None, &options),
        None => bail!(UNDEFINED_OBJECT, "text search template \"{name}\" does not exist"),
    }
}

/// An option without a value removes the one of that name.
fn with_options(
    cx: &mut Context,
    template: Template,
    mut all: Vec<(String, String)>,
    mut inner: Option<Oid>,
    options: &[LinguisticOption],
) -> Result<Definition> {
    for option in options {
        all.retain(|(name, _)| *name != option.name);
        all.extend(option.value.as_ref().map(|value| (option.name.clone(), value.to_string())));
        if template == Template::Thesaurus && option.name == "dictionary" {
            let named =
                |name: &QualifiedName| parse_text(Type::REGDICTIONARY, &name.to_string(), &cx.environment().format());
            inner =
                option.value.as_ref().map(named).transpose()?.and_then(|oid| oid.as_i64()).map(|oid| Oid(oid as u32));
        }
    }
    let inner = inner.map(|oid| subdictionary(cx, oid).map(|definition| (oid, definition))).transpose()?;
    let folder = Path::new(&*cx.settings().data_directory).join("tsearch_data");
    DictionaryDefinition::new(template, all, inner, |name| runtime::blocking(|| read(&folder.join(name))))
        .map(Definition::Dictionary)
}

fn subdictionary(cx: &mut Context, oid: Oid) -> Result<Arc<DictionaryDefinition>> {
    cx.lock_object(oid, LockMode::AccessShare)?;
    match cx.catalog().linguistic(oid).as_ref().map(|found| &found.kind) {
        Some(LinguisticKind::Search(Definition::Dictionary(inner))) if inner.template != Template::Thesaurus => {
            Ok(inner.clone())
        }
        Some(_) => bail!(INVALID_PARAMETER_VALUE, "a thesaurus cannot be the subdictionary of another"),
        None => bail!(UNDEFINED_OBJECT, "text search dictionary with OID {oid} does not exist"),
    }
}

fn read(path: &Path) -> Result<Option<String>> {
    let name = path.file_name().unwrap_or_default().display();
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').into())),
        Err(fault) if fault.kind() == ErrorKind::NotFound => Ok(None),
        Err(fault) if fault.kind() == ErrorKind::InvalidData => {
            bail!(CHARACTER_NOT_IN_REPERTOIRE, "text search file \"{name}\" is not in UTF-8")
        }
        Err(fault) => bail!(CONFIG_FILE_ERROR, "could not read text search file \"{name}\": {fault}"),
    }
}

fn token_numbers(names: &[String]) -> Result<std::collections::BTreeMap<i32, &String>> {
    let number =
        |name| TokenKind::ALL.iter().find(|(_, alias, _)| alias == name).map(|(kind, ..)| (kind.number(), name));
    names
        .iter()
        .map(|name| number(name).ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "token type \"{name}\" does not exist")))
        .collect()
}

fn dictionary_oid(cx: &mut Context, name: &QualifiedName) -> Result<Oid> {
    open(cx, LinguisticClass::Dictionary, name, LockMode::AccessShare).map(|found| found.oid)
}

pub(super) fn change(cx: &mut Context, definition: &mut Definition, change: &LinguisticChange) -> Result<()> {
    match (&mut *definition, change) {
        (Definition::Dictionary(old), LinguisticChange::Options(options)) => {
            let inner = old.subdictionary.as_ref().map(|(oid, _)| *oid);
            *definition = with_options(cx, old.template, old.options.clone(), inner, options)?;
        }
        (Definition::Configuration(mappings), LinguisticChange::Map { tokens, dictionaries, overrides }) => {
            let tokens = token_numbers(tokens)?;
            let dictionaries = dictionaries.iter().map(|name| dictionary_oid(cx, name)).collect::<Result<Vec<_>>>()?;
            for (number, name) in tokens {
                if mappings.insert(number, dictionaries.clone()).is_some() && !overrides {
                    bail!(UNIQUE_VIOLATION, "mapping for token type \"{name}\" already exists");
                }
            }
        }
        (Definition::Configuration(mappings), LinguisticChange::Replace { tokens, old, new }) => {
            let (tokens, old, new) = (token_numbers(tokens)?, dictionary_oid(cx, old)?, dictionary_oid(cx, new)?);
            let chosen = mappings.iter_mut().filter(|(number, _)| tokens.is_empty() || tokens.contains_key(number));
            chosen.flat_map(|(_, dictionaries)| dictionaries).filter(|oid| **oid == old).for_each(|oid| *oid = new);
        }
        (Definition::Configuration(mappings), LinguisticChange::Unmap { tokens, if_exists }) => {
            for (_, name) in token_numbers(tokens)?.into_iter().filter(|(number, _)| mappings.remove(number).is_none())
            {
                skip_or_fail(
                    cx,
                    *if_exists,
                    error!(UNDEFINED_OBJECT, "mapping for token type \"{name}\" does not exist"),
                )?;
            }
        }
        _ => unreachable!("the grammar gives each class its own changes"),
    }
    Ok(())
}
