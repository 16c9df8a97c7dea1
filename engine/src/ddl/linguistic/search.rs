//! The definitions of text search configurations and dictionaries.

use catalog::{LinguisticClass, LinguisticKind};
use functions::search::{Definition, Dictionary, Template, TokenKind};
use parser::ast::{LinguisticChange, LinguisticOption, QualifiedName};
use storage::LockMode;
use types::{Error, Oid, Result, bail, error};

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

pub(super) fn dictionary(cx: &Context, options: &[LinguisticOption]) -> Result<Definition> {
    let (templates, options): (Vec<_>, Vec<_>) = options.iter().cloned().partition(|option| option.name == "template");
    let name =
        value(templates.last().ok_or_else(|| error!(INVALID_OBJECT_DEFINITION, "text search template is required"))?)?;
    let exists = |template: Template| cx.catalog().schema_of(template.extension()).is_some();
    match Template::ALL.iter().find(|(template, known, _)| *known == name.name && exists(*template)) {
        Some(&(template, ..)) => with_options(template, Vec::new(), &options),
        None if ["ispell", "synonym", "thesaurus"].contains(&name.name.as_str()) => {
            Err(Error::unsupported(format_args!("text search template \"{name}\"")))
        }
        None => bail!(UNDEFINED_OBJECT, "text search template \"{name}\" does not exist"),
    }
}

/// An option without a value removes the one of that name.
fn with_options(
    template: Template,
    mut all: Vec<(String, String)>,
    options: &[LinguisticOption],
) -> Result<Definition> {
    for option in options {
        all.retain(|(name, _)| *name != option.name);
        all.extend(option.value.as_ref().map(|value| (option.name.clone(), value.name.clone())));
    }
    Dictionary::new(template, &all).map(|_| Definition::Dictionary(template, all))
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
        (Definition::Dictionary(template, all), LinguisticChange::Options(options)) => {
            *definition = with_options(*template, all.clone(), options)?;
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
