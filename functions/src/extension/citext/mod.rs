//! `citext`: text that compares, and is searched, without regard to case.

use types::character::{to_lower, trim_padding};
use types::named::*;
use types::{Result, Type};

use crate::CastContext::{Assignment, Implicit};
use crate::Registry;
use crate::kernel::spread;
use crate::regex::{Dialect, Options, Regex};
use crate::text::{like, pattern};

pub(super) fn register(registry: &mut Registry) {
    // These are no mere relabellings, or an index of one type would seem to serve the other.
    for other in [TEXT, VARCHAR] {
        registry.conversion(CITEXT, other, Implicit).infallible().strict_batch(|call| Ok(spread(call, 0).into_owned()));
        registry
            .conversion(other, CITEXT, Assignment)
            .infallible()
            .strict_batch(|call| Ok(spread(call, 0).into_owned()));
    }
    registry.conversion(BPCHAR, CITEXT, Assignment).infallible().rows(|text: &[u8]| trim_padding(text).to_vec());
    for right in [CITEXT, TEXT] {
        let args: [Type; 2] = [CITEXT, right];
        for (symbol, name) in
            [("~~", "citext_like"), ("~~*", "citext_ilike"), ("!~~", "citext_nlike"), ("!~~*", "citext_nilike")]
        {
            registry
                .operator(symbol, name, args, BOOL)
                .strict_batch(move |call| like::like(call, symbol.starts_with('!'), true));
        }
        for (symbol, name) in
            [("~", "citext_regexeq"), ("~*", "citext_icregexeq"), ("!~", "citext_regexne"), ("!~*", "citext_icregexne")]
        {
            registry
                .operator(symbol, name, args, BOOL)
                .strict_batch(move |call| pattern::test(call, symbol.starts_with('!'), true));
        }
    }
    pattern::register_searches(registry, CITEXT, "i");
    registry.scalar("strpos", [CITEXT; 2], INT4).rows(|text: &str, sought: &str| {
        let [text, sought] = [text, sought].map(|it| String::from_iter(it.chars().map(to_lower)));
        text.find(&sought).map_or(0, |at| text[..at].chars().count() as i32 + 1)
    });
    registry.scalar("replace", [CITEXT; 3], TEXT).rows(|text: &str, old: &str, new: &str| {
        let pieces = split(text, old)?;
        types::character::check_size(pieces.len() * new.len()).map(|()| pieces.join(new))
    });
    registry.scalar("split_part", [CITEXT, CITEXT, INT4], TEXT).rows(|text: &str, delimiter: &str, position: i32| {
        split(text, delimiter)
            .map(|pieces| Some(pieces.get(usize::try_from(position).ok()?.checked_sub(1)?)?.to_string()))
    });
    registry.scalar("translate", [CITEXT, CITEXT, TEXT], TEXT).rows(|text: &str, from: &str, to: &str| {
        let place = |character| from.chars().position(|it| to_lower(it) == to_lower(character));
        String::from_iter(
            text.chars().filter_map(|character| place(character).map_or(Some(character), |at| to.chars().nth(at))),
        )
    });
    crate::aggregate::extremes(registry, CITEXT);
}

fn split<'a>(text: &'a str, delimiter: &str) -> Result<Vec<&'a str>> {
    let regex =
        Regex::cached(delimiter, Options { dialect: Dialect::Literal, ignore_case: true, ..Options::default() })?;
    let (mut pieces, mut start) = (Vec::new(), 0);
    for groups in regex.matches(text, 0, false).take_while(|_| !delimiter.is_empty()) {
        let found = groups?.swap_remove(0).unwrap_or_default();
        pieces.push(&text[std::mem::replace(&mut start, found.end)..found.start]);
    }
    pieces.push(&text[start..]);
    Ok(pieces)
}
