//! `parse_ident`: a qualified name as an array of its parts.

use types::array::Array;
use types::named::*;
use types::{Result, Strings, error};

use crate::Registry;

pub(super) fn register(registry: &mut Registry) {
    registry
        .scalar("parse_ident", [TEXT, BOOL], TEXT_ARRAY)
        .names(["str", "strict"])
        .defaults([true.into()])
        .rows(parse);
}

/// Unless it is `strict`, what follows the last part is ignored.
fn parse(text: &str, strict: bool) -> Result<Array> {
    let invalid = || error!(INVALID_PARAMETER_VALUE, "string is not a valid identifier: \"{text}\"");
    let starts_name = |first: char| first.is_ascii_alphabetic() || first == '_' || !first.is_ascii();
    let (mut rest, mut parts) = (text, Vec::new());
    loop {
        rest = rest.trim_ascii_start();
        let mut part = String::new();
        if rest.starts_with(starts_name) {
            let len = rest
                .find(|next: char| !(starts_name(next) || next.is_ascii_digit() || next == '$'))
                .unwrap_or(rest.len());
            (part, rest) = (rest[..len].to_ascii_lowercase(), &rest[len..]);
        } else if rest.starts_with('"') {
            while let Some(inner) = rest.strip_prefix('"') {
                let piece;
                (piece, rest) =
                    inner.split_once('"').ok_or_else(|| invalid().detail("String has unclosed double quotes."))?;
                part.extend([piece, if rest.starts_with('"') { "\"" } else { "" }]);
            }
            if part.is_empty() {
                return Err(invalid().detail("Quoted identifier must not be empty."));
            }
        } else {
            let side = if rest.starts_with('.') { Some("before") } else { parts.last().map(|_| "after") };
            return Err(
                side.map_or_else(invalid, |side| invalid().detail(format!("No valid identifier {side} \".\".")))
            );
        }
        parts.push(part);
        rest = rest.trim_ascii_start();
        match rest.strip_prefix('.') {
            Some(after) => rest = after,
            None if strict && !rest.is_empty() => return Err(invalid()),
            None => return Ok(Array::list(TEXT, Strings::from_iter(parts).into())),
        }
    }
}
