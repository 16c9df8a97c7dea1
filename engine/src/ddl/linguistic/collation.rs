//! The options of `CREATE COLLATION`.

use catalog::{LinguisticClass, LinguisticKind};
use parser::ast::LinguisticOption;
use types::collation::{Provider, Rules};
use types::format::parse_bool;
use types::{Error, Result, bail, error};

use super::{find, value};
use crate::Context;

const NAMES: [&str; 8] = ["from", "locale", "lc_collate", "lc_ctype", "provider", "deterministic", "rules", "version"];

pub(super) fn define(cx: &Context, options: &[LinguisticOption]) -> Result<Rules> {
    let mut given = [None; NAMES.len()];
    let conflict = || error!(SYNTAX_ERROR, "conflicting or redundant options");
    for option @ LinguisticOption { name, at, .. } in options {
        let Some(place) = NAMES.iter().position(|known| known == name) else {
            return Err(error!(SYNTAX_ERROR, "collation attribute \"{name}\" not recognized").at(*at));
        };
        if given[place].replace(option).is_some() {
            return Err(conflict().at(*at));
        }
    }
    let [from, locale, order, classes, provider, deterministic, rules, _version] = given;
    if locale.is_some() && order.or(classes).is_some() {
        return Err(conflict().detail("LOCALE cannot be specified together with LC_COLLATE or LC_CTYPE."));
    }
    if let Some(from) = from {
        return match &find(cx, LinguisticClass::Collation, value(from)?)?.kind {
            _ if options.len() > 1 => {
                Err(conflict().detail("FROM cannot be specified together with any other options."))
            }
            LinguisticKind::Collation(Some(rules)) => Ok(rules.clone()),
            _ => bail!(INVALID_OBJECT_DEFINITION, "collation \"default\" cannot be copied"),
        };
    }
    let text = |option: Option<&LinguisticOption>| {
        option.map(|option| value(option).map(|value| value.name.clone())).transpose()
    };
    let provider = text(provider)?.map_or(Ok(Provider::Libc), |name| Provider::named(&name))?;
    let required = |option, name: &str| {
        text(option)?.ok_or_else(|| error!(INVALID_OBJECT_DEFINITION, "parameter \"{name}\" must be specified"))
    };
    let locale = match provider {
        Provider::Libc if locale.is_none() => match (required(order, "lc_collate")?, required(classes, "lc_ctype")?) {
            (order, classes)
                if order == classes || [&order, &classes].iter().all(|it| ["C", "POSIX"].contains(&it.as_str())) =>
            {
                order
            }
            _ => return Err(Error::unsupported("a collation whose lc_collate and lc_ctype differ")),
        },
        _ => required(locale, "locale")?,
    };
    let deterministic =
        deterministic.and_then(|option| option.value.as_ref()).map_or(Some(true), |value| parse_bool(&value.name));
    match (deterministic, rules, provider) {
        (None, ..) => bail!(SYNTAX_ERROR, "deterministic requires a Boolean value"),
        (_, Some(_), Provider::Icu) => Err(Error::unsupported("a collation with its own rules")),
        (_, Some(_), _) => {
            bail!(INVALID_OBJECT_DEFINITION, "ICU rules cannot be specified unless locale provider is ICU")
        }
        (Some(false), _, Provider::Builtin | Provider::Libc) => {
            bail!(FEATURE_NOT_SUPPORTED, "nondeterministic collations not supported with this provider")
        }
        (Some(deterministic), ..) => Rules { provider, locale, deterministic }.checked(),
    }
}
