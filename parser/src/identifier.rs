//! Identifiers outside statements: quoting them, and reading them from strings.

use std::borrow::Cow;

use types::{Result, bail, error};

use crate::ast::QualifiedName;
use crate::keywords::{self, KeywordClass};

pub const MAX_IDENTIFIER_BYTES: usize = 63;

pub fn truncate_identifier(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_IDENTIFIER_BYTES)]
}

/// Adds quotes only where the name would not read back as itself.
pub fn quote_identifier(name: &str) -> Cow<'_, str> {
    let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
        && keywords::lookup(name).is_none_or(|keyword| keyword.class == KeywordClass::Unreserved);
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")).into() }
}

/// Reads a list such as `search_path`, folding what is not quoted. `None` if it is malformed.
pub fn split_identifiers(text: &str, separator: char) -> Option<Vec<String>> {
    let mut names = Vec::new();
    let mut rest = text.trim_ascii();
    while !rest.is_empty() {
        if !names.is_empty() {
            rest = rest.strip_prefix(separator)?.trim_ascii_start();
        }
        let mut name = String::new();
        if rest.starts_with('"') {
            while let Some(inside) = rest.strip_prefix('"') {
                let (piece, after) = inside.split_once('"')?;
                name.push_str(piece);
                if after.starts_with('"') {
                    name.push('"');
                }
                rest = after;
            }
        } else {
            let end = rest.find(|c: char| c == separator || c.is_ascii_whitespace()).unwrap_or(rest.len());
            if end == 0 {
                return None;
            }
            name = rest[..end].to_ascii_lowercase();
            rest = &rest[end..];
        }
        name.truncate(truncate_identifier(&name).len());
        names.push(name);
        rest = rest.trim_ascii_start();
    }
    Some(names)
}

/// Reads a name as `regclass` does: keywords need no quotes.
pub fn parse_qualified_name(text: &str) -> Result<QualifiedName> {
    match split_identifiers(text, '.') {
        Some(parts) if !parts.is_empty() => qualify(parts, 0),
        _ => bail!(INVALID_NAME, "invalid name syntax"),
    }
}

pub(crate) fn qualify(mut parts: Vec<String>, at: usize) -> Result<QualifiedName> {
    if parts.len() > 3 {
        return Err(error!(SYNTAX_ERROR, "improper qualified name (too many dotted names): {}", parts.join(".")));
    }
    let name = parts.pop().unwrap_or_default();
    let schema = parts.pop();
    Ok(QualifiedName { database: parts.pop(), schema, name, only: false, at })
}
