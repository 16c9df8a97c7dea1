//! The type `aclitem`, whose values are held as their text: `grantee=privileges/grantor`.

use catalog::{Acl, AclItem, Held, PUBLIC, Privileges, Roles, oids};
use types::{Oid, Result, Type, Value, bail, error};

use super::rows::array;

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub(super) fn to_text(roles: &Roles, item: &AclItem) -> String {
    let name = |role| match roles.name_of(role) {
        _ if role == PUBLIC => String::new(),
        name if name.chars().all(is_plain) => name,
        name => format!("\"{}\"", name.replace('"', "\"\"")),
    };
    let letters = item
        .held
        .privileges
        .each()
        .flat_map(|(each, letter, _)| [Some(letter), item.held.options.meets(each).then_some('*')]);
    format!("{}={}/{}", name(item.grantee), letters.flatten().collect::<String>(), name(item.grantor))
}

pub(super) fn to_value(roles: &Roles, acl: &Acl) -> Value {
    array(Type::ACLITEM_ARRAY, acl.0.iter().map(|item| to_text(roles, item)))
}

/// The name at the start of the text, and the rest.
fn split_name(text: &str) -> (String, &str) {
    let (mut name, mut rest, mut in_quotes) = (String::new(), text.trim_start(), false);
    while let Some(next) =
        rest.chars().next().filter(|&next| in_quotes || next == '"' || is_plain(next) || !next.is_ascii())
    {
        rest = &rest[next.len_utf8()..];
        match rest.strip_prefix('"') {
            Some(after) if next == '"' && in_quotes => (name, rest) = (name + "\"", after),
            _ if next == '"' => in_quotes = !in_quotes,
            _ => name.push(next),
        }
    }
    (name, rest.trim_start())
}

pub(super) fn parse(roles: &Roles, text: &str) -> Result<AclItem> {
    let role = |name: &str| match roles.named(name) {
        Some(role) => Ok(role.oid),
        None => name.parse().map(Oid).map_err(|_| error!(UNDEFINED_OBJECT, "role \"{name}\" does not exist")),
    };
    let (grantee, rest) = split_name(text);
    let Some(rest) = rest.strip_prefix('=') else { bail!(INVALID_TEXT_REPRESENTATION, "missing \"=\" sign") };
    let (letters, grantor) =
        rest.split_once('/').map_or((rest, None), |(letters, rest)| (letters, Some(split_name(rest))));
    let (mut held, mut last) = (Held::default(), Privileges::NONE);
    for letter in letters.trim_end().chars() {
        match Privileges::EACH.iter().find(|(_, each, _)| *each == letter) {
            Some((privilege, ..)) => (last, held.privileges) = (*privilege, held.privileges | *privilege),
            None if letter == '*' => held.options = held.options | last,
            None => bail!(INVALID_TEXT_REPRESENTATION, "invalid mode character: must be one of \"arwdDxtXUCTcsAm\""),
        }
    }
    let grantee = if grantee.is_empty() { PUBLIC } else { role(&grantee)? };
    let grantor = match grantor {
        Some((name, _)) if name.is_empty() => bail!(INVALID_TEXT_REPRESENTATION, "a name must follow the \"/\" sign"),
        Some((name, "")) => role(&name)?,
        Some(_) => bail!(INVALID_TEXT_REPRESENTATION, "extra garbage at the end of the ACL specification"),
        None => oids::SUPERUSER,
    };
    Ok(AclItem { grantee, grantor, held })
}
