//! The operators and functions that take a regular expression, and SIMILAR TO.

use std::ops::Range;
use std::sync::Arc;

use types::array::Array;
use types::named::*;
use types::{Batch, Data, Physical, Result, Type, Value, Vector, bail, character, error};

use super::like::escape_character;
use super::part::put;
use crate::kernel::{self, Row, arguments, map_rows, with_nulls, write_rows};
use crate::regex::{Classes, Groups, Options, Regex};
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    for (ty, names) in [
        (TEXT, ["textregexeq", "textregexne", "texticregexeq", "texticregexne"]),
        (BPCHAR, ["bpcharregexeq", "bpcharregexne", "bpcharicregexeq", "bpcharicregexne"]),
        (NAME, ["nameregexeq", "nameregexne", "nameicregexeq", "nameicregexne"]),
    ] {
        for (symbol, name) in ["~", "!~", "~*", "!~*"].into_iter().zip(names) {
            let (negated, ignore_case) = (symbol.starts_with('!'), symbol.ends_with('*'));
            registry
                .operator(symbol, name, [ty, TEXT], BOOL)
                .strict_batch(move |call| test(call, negated, ignore_case));
        }
    }
    registry.scalar("similar_to_escape", [TEXT], TEXT).rows(|pattern: &str| similar_to_regex(pattern, "\\"));
    registry.scalar("similar_to_escape", [TEXT, TEXT], TEXT).rows(similar_to_regex);
    registry
        .scalar("similar_escape", [TEXT, TEXT], TEXT)
        .rows(|pattern: &str, escape: Option<&str>| similar_to_regex(pattern, escape.unwrap_or("\\")));
    registry.scalar("substring", [TEXT, TEXT], TEXT).rows(first_group);
    registry.scalar("substring", [TEXT, TEXT, TEXT], TEXT).rows(
        |call: &Call, text: &str, pattern: &str, escape: &str| {
            first_group(call, text, &similar_to_regex(pattern, escape)?)
        },
    );
    register_searches(registry, TEXT, "");
}

const START: (&str, Type) = ("start", INT4);
const NTH: (&str, Type) = ("N", INT4);
const FLAGS: (&str, Type) = ("flags", TEXT);
const GROUP: (&str, Type) = ("subexpr", INT4);
const REPLACEMENT: (&str, Type) = ("replacement", TEXT);

/// The `regexp_` functions, for a string type whose searches start with these flags.
pub(crate) fn register_searches(registry: &mut Registry, ty: Type, flags: &'static str) {
    type Parameters = &'static [(&'static str, Type)];
    let forms = |parameters: Parameters, required: usize| {
        (required..=parameters.len()).map(move |count| -> (Vec<&str>, Vec<Type>) {
            [("string", ty), ("pattern", ty)].iter().chain(&parameters[..count]).copied().unzip()
        })
    };
    macro_rules! scalar {
        ($name:literal, $parameters:expr, $returns:expr, $body:expr) => {
            for (names, args) in forms($parameters, 0) {
                registry.scalar($name, args, $returns).names(names).strict_batch(move |call| {
                    let mut search = Search::new(call, $name, $parameters, flags);
                    map_rows(call, |row| Some(search.read(row)?.and_then(|it| $body(&it))))
                });
            }
        };
    }
    scalar!("regexp_like", &[FLAGS], BOOL, |it: &Request| it.regex.is_match(it.text.as_bytes()));
    scalar!("regexp_match", &[FLAGS], TEXT_ARRAY, first_match);
    scalar!("regexp_count", &[START, FLAGS], INT4, count);
    scalar!("regexp_instr", &[START, NTH, ("endoption", INT4), FLAGS, GROUP], INT4, position);
    scalar!("regexp_substr", &[START, NTH, FLAGS, GROUP], TEXT, substring);
    scalar!("regexp_split_to_array", &[FLAGS], TEXT_ARRAY, |it| split(it).map(|parts| Array::list(TEXT, parts)));
    for (parameters, required) in [(&[REPLACEMENT, FLAGS] as Parameters, 1), (&[REPLACEMENT, START, NTH, FLAGS], 2)] {
        for (names, args) in forms(parameters, required) {
            registry.scalar("regexp_replace", args, TEXT).names(names).strict_batch(move |call| {
                let mut search = Search::new(call, "regexp_replace", parameters, flags);
                write_rows(call, |row, out| Some(search.read(row)?.and_then(|it| replace(&it, out))))
            });
        }
    }
    type Rows = fn(&Request<'_>) -> Result<Vector>;
    for (name, returns, rows) in
        [("regexp_matches", TEXT_ARRAY, all_matches as Rows), ("regexp_split_to_table", TEXT, split)]
    {
        for (names, args) in forms(&[FLAGS], 0) {
            registry.set_returning(name, args, returns).names(names).table(move |call| {
                let rows = arguments(call, |row| {
                    Some(Search::new(call, name, &[FLAGS], flags).read(row)?.and_then(|it| rows(&it)))
                })?;
                let len = rows.len();
                Ok(Batch::from_vectors([rows], len))
            });
        }
    }
}

fn options_for(call: &Call<'_>) -> Options {
    Options { classes: Classes::of(call.arg_types[0].collation()), ..Options::default() }
}

pub(crate) fn test(call: &Call<'_>, negated: bool, ignore_case: bool) -> Result<Vector> {
    let options = Options { ignore_case, ..options_for(call) };
    if call.args[1].len() == 1
        && let Some(Ok(regex)) = call.args[1].value(0).as_str().map(|pattern| Regex::cached(pattern, options))
    {
        let matches = call.args[0].strings().iter().map(|text| Ok(regex.is_match(text)? != negated));
        return Ok(with_nulls(call, Data::Bool(matches.collect::<Result<_>>()?)));
    }
    map_rows(call, |row| {
        let (text, pattern) = (row.take::<&[u8]>()?, row.take::<&str>()?);
        Some(Regex::cached(pattern, options).and_then(|regex| Ok(regex.is_match(text)? != negated)))
    })
}

/// Reads the arguments of one of the `regexp_` functions.
struct Search {
    name: &'static str,
    parameters: &'static [(&'static str, Type)],
    first_flags: &'static str,
    options: Options,
}

struct Request<'a> {
    text: &'a str,
    regex: Arc<Regex>,
    replacement: &'a str,
    /// The byte to search from. None if that is past the end.
    from: Option<usize>,
    /// The match that is wanted, from 1, or 0 for all.
    nth: usize,
    wants_end: bool,
    group: usize,
}

impl Search {
    fn new(
        call: &Call<'_>,
        name: &'static str,
        parameters: &'static [(&'static str, Type)],
        first_flags: &'static str,
    ) -> Self {
        Self { name, parameters, first_flags, options: options_for(call) }
    }

    fn read<'a>(&mut self, row: &mut Row<'a>) -> Option<Result<Request<'a>>> {
        let (text, pattern) = (row.take::<&str>()?, row.take::<&str>()?);
        let (mut flags, mut replacement, mut numbers) = ("", "", smallvec::SmallVec::<[_; 4]>::new());
        for &(name, _) in self.parameters {
            match name {
                _ if !row.has_more() => break,
                "flags" => flags = row.take::<&str>()?,
                "replacement" => replacement = row.take::<&str>()?,
                _ => numbers.push((name, row.take::<i32>()?)),
            }
        }
        let number = |name: &str, valid: Range<i64>| match numbers.iter().find(|(given, _)| *given == name) {
            Some(&(_, value)) if !valid.contains(&value.into()) => {
                bail!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{}\": {value}", name.to_lowercase())
            }
            given => Ok(given.map(|&(_, value)| value as usize)),
        };
        let request = || {
            let skipped = number("start", 1..i64::MAX)?.unwrap_or(1) - 1;
            let nth = number("N", i64::from(self.name != "regexp_replace")..i64::MAX)?;
            let (wants_end, group) = (number("endoption", 0..2)? == Some(1), number("subexpr", 0..i64::MAX)?);
            let (options, global) = self.options(flags)?;
            Ok(Request {
                text,
                regex: Regex::cached(pattern, options)?,
                replacement,
                from: (skipped == 0 || skipped <= character::count(text.as_bytes()))
                    .then(|| character::offset(text.as_bytes(), skipped)),
                nth: nth.unwrap_or(usize::from(!global)),
                wants_end,
                group: group.unwrap_or(0),
            })
        };
        Some(request())
    }

    fn options(&self, flags: &str) -> Result<(Options, bool)> {
        let (mut options, name) = (self.options, self.name);
        if let Some(bad) = self.first_flags.chars().chain(flags.chars()).find(|&flag| flag != 'g' && !options.set(flag))
        {
            let error = error!(INVALID_PARAMETER_VALUE, "invalid regular expression option: \"{bad}\"");
            return Err(match bad.is_ascii_digit() && name == "regexp_replace" {
                true => error.hint(
                    "If you meant to use regexp_replace() with a start parameter, cast the fourth argument to integer \
                     explicitly.",
                ),
                false => error,
            });
        }
        let global = flags.contains('g');
        if global && !matches!(name, "regexp_replace" | "regexp_matches") {
            let error = error!(INVALID_PARAMETER_VALUE, "{name}() does not support the \"global\" option");
            return Err(if name == "regexp_match" {
                error.hint("Use the regexp_matches function instead.")
            } else {
                error
            });
        }
        Ok((options, global))
    }
}

impl Request<'_> {
    fn all(&self, with_groups: bool) -> impl Iterator<Item = Result<Groups>> {
        self.from.into_iter().flat_map(move |from| self.regex.matches(self.text, from, with_groups))
    }

    fn chosen(&self, with_groups: bool) -> impl Iterator<Item = Result<Groups>> {
        let wanted = self.all(with_groups).take(if self.nth == 0 { usize::MAX } else { self.nth }).zip(1..);
        wanted.filter(|(found, number)| found.is_err() || *number >= self.nth).map(|(found, _)| found)
    }

    fn chosen_group(&self) -> Result<Option<Range<usize>>> {
        let group = if self.regex.group_count() == 0 { self.group.saturating_sub(1) } else { self.group };
        Ok(self.chosen(group > 0).next().transpose()?.and_then(|groups| groups.get(group)?.clone()))
    }

    /// The groups, or the whole match if the pattern has none.
    fn array(&self, groups: &Groups) -> Array {
        let mut values = Vector::new(Physical::Bytes);
        for group in &groups[usize::from(groups.len() > 1)..] {
            values.push(&Value::from(group.clone().map(|span| &self.text[span])));
        }
        Array::list(TEXT, values)
    }
}

fn whole(groups: &Groups) -> Range<usize> {
    groups[0].clone().expect("a match has its span")
}

fn first_match(request: &Request<'_>) -> Result<Option<Array>> {
    Ok(request.all(true).next().transpose()?.map(|groups| request.array(&groups)))
}

fn all_matches(request: &Request<'_>) -> Result<Vector> {
    let mut rows = Vector::new(Physical::Bytes);
    request.chosen(true).try_for_each(|groups| kernel::Output::push(request.array(&groups?), &mut rows))?;
    Ok(rows)
}

fn count(request: &Request<'_>) -> Result<i32> {
    request.all(false).map(|found| found.map(|_| 1)).sum()
}

fn position(request: &Request<'_>) -> Result<i32> {
    let at = request.chosen_group()?.map(|span| if request.wants_end { span.end } else { span.start });
    Ok(at.map_or(0, |at| character::count(&request.text.as_bytes()[..at]) as i32 + 1))
}

fn substring(request: &Request<'_>) -> Result<Option<String>> {
    Ok(request.chosen_group()?.map(|span| request.text[span].into()))
}

fn first_group(call: &Call<'_>, text: &str, pattern: &str) -> Result<Option<String>> {
    let found = Regex::cached(pattern, options_for(call))?.find(text, 0, true)?;
    Ok(found.and_then(|groups| Some(text[groups[usize::from(groups.len() > 1)].clone()?].into())))
}

/// An empty match does not cut at either end of the text, nor right after another match.
fn split(request: &Request<'_>) -> Result<Vector> {
    let (text, mut parts, mut start) = (request.text, Vector::new(Physical::Bytes), 0);
    for groups in request.all(false) {
        let cut = whole(&groups?);
        if cut.start < text.len() && cut.end > start {
            kernel::Output::push(&text[start..cut.start], &mut parts)?;
            start = cut.end;
        }
    }
    kernel::Output::push(&text[start..], &mut parts).map(|()| parts)
}

fn replace(request: &Request<'_>, out: &mut Vec<u8>) -> Result<()> {
    let (text, start, mut copied) = (request.text.as_bytes(), out.len(), 0);
    for groups in request.chosen(request.replacement.contains('\\')) {
        let groups = groups?;
        out.extend_from_slice(&text[copied..whole(&groups).start]);
        let mut rest = request.replacement.as_bytes();
        while !rest.is_empty() {
            let group = |number: u8| groups.get(usize::from(number)).cloned().flatten().map_or(&[][..], |it| &text[it]);
            let (piece, len) = match *rest {
                [b'\\', digit @ b'1'..=b'9', ..] => (group(digit - b'0'), 2),
                [b'\\', b'&', ..] => (group(0), 2),
                [b'\\', b'\\', ..] => (&rest[..1], 2),
                _ => (&rest[..1], 1),
            };
            put(piece, out).and(character::check_size(out.len() - start))?;
            rest = &rest[len..];
        }
        copied = whole(&groups).end;
    }
    put(&text[copied..], out)
}

/// The part between two escaped double quotes becomes the only group.
fn similar_to_regex(pattern: &str, escape: &str) -> Result<String> {
    let escape = escape_character(escape)?;
    let (mut regex, mut characters) = (String::from("^(?:"), pattern.chars());
    // A `]` that comes first in a bracket, or right after its `^`, is a member.
    let (mut quotes, mut depth, mut members, mut negated) = (0, 0, 0, false);
    while let Some(character) = characters.next() {
        match character {
            _ if Some(character) == escape => match (characters.next(), quotes) {
                (Some('"'), 0 | 1) if depth == 0 => {
                    regex.push_str(if quotes == 0 { "){1,1}?(" } else { "){1,1}(?:" });
                    quotes += 1;
                }
                (Some('"'), _) if depth == 0 => bail!(
                    INVALID_USE_OF_ESCAPE_CHARACTER,
                    "SQL regular expression may not contain more than two escape-double-quote separators"
                ),
                (escaped, _) => {
                    regex.extend(escaped.into_iter().flat_map(|escaped| ['\\', escaped]));
                    members += 1;
                }
            },
            _ if depth > 0 => {
                regex.extend((character == '\\').then_some('\\').into_iter().chain([character]));
                match character {
                    ']' if members > 0 => depth -= 1,
                    '[' => (depth, members) = (depth + 1, 1),
                    '^' if members == 0 && !negated => negated = true,
                    _ => members += 1,
                }
            }
            '[' => {
                regex.push('[');
                (depth, members, negated) = (1, 0, false);
            }
            '%' => regex.push_str(".*"),
            '_' => regex.push('.'),
            '(' => regex.push_str("(?:"),
            '\\' | '.' | '^' | '$' => regex.extend(['\\', character]),
            _ => regex.push(character),
        }
    }
    Ok(regex + ")$")
}
