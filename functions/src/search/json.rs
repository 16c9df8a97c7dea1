//! Text search over the scalars and keys of `json` and `jsonb`.

use std::borrow::Cow;

use types::json::{Event, Jsonb, Kind, Reader, unescape};
use types::named::*;
use types::search::TsQuery;
use types::{Result, Type, bail, error};

use super::headline::{Options, headline};
use super::{Analyzer, configured};
use crate::Registry;
use crate::json::encode::{Sink, Spacing};

pub(super) fn register(registry: &mut Registry) {
    for ty in [JSON, JSONB] {
        configured(registry, "to_tsvector", &[ty], TSVECTOR, move |_, analyzer, row| {
            Some(document(analyzer, &as_text(ty, row.take::<&[u8]>()?), &[Part::String]))
        });
        let name = crate::json::name(ty, "to_tsvector");
        configured(registry, name, &[ty, JSONB], TSVECTOR, move |_, analyzer, row| {
            let (json, filter) = (row.take::<&[u8]>()?, row.take::<&[u8]>()?);
            Some(chosen_parts(Jsonb(filter)).and_then(|parts| document(analyzer, &as_text(ty, json), &parts)))
        });
        for args in [&[ty, TSQUERY][..], &[ty, TSQUERY, TEXT]] {
            configured(registry, "ts_headline", args, ty, move |_, analyzer, row| {
                let (json, query, options) = (row.take::<&[u8]>()?, row.take::<TsQuery>()?, row.take_or::<&str>("")?);
                Some(Options::parse(options).and_then(|options| {
                    with_strings_replaced(ty, json, |text| headline(analyzer, text, &query, &options))
                }))
            });
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Key,
    String,
    Number,
    Boolean,
}

fn chosen_parts(filter: Jsonb<'_>) -> Result<Vec<Part>> {
    const HINT: &str = r#"Possible values are: "string", "numeric", "boolean", "key", and "all"."#;
    let flags = match filter.kind() {
        Kind::Object => bail!(INVALID_PARAMETER_VALUE, "wrong flag type, only arrays and scalars are allowed"),
        Kind::Array => filter.elements().collect(),
        _ => vec![filter],
    };
    let mut parts = Vec::new();
    for flag in flags {
        let not_string = || error!(INVALID_PARAMETER_VALUE, "flag array element is not a string").hint(HINT);
        let flag = String::from_utf8_lossy(flag.string().ok_or_else(not_string)?);
        match flag.to_ascii_lowercase().as_str() {
            "all" => parts.extend([Part::Key, Part::String, Part::Number, Part::Boolean]),
            "key" => parts.push(Part::Key),
            "string" => parts.push(Part::String),
            "numeric" => parts.push(Part::Number),
            "boolean" => parts.push(Part::Boolean),
            _ => return Err(error!(INVALID_PARAMETER_VALUE, "wrong flag in flag array: \"{flag}\"").hint(HINT)),
        }
    }
    Ok(parts)
}

/// Analysing the words costs far more than printing and reading the JSON.
fn as_text(ty: Type, json: &[u8]) -> Cow<'_, [u8]> {
    if ty.is(JSON) {
        return json.into();
    }
    let mut text = Vec::new();
    Jsonb(json).write_text(&mut text);
    text.into()
}

fn document(analyzer: &Analyzer, json: &[u8], chosen: &[Part]) -> Result<Vec<u8>> {
    let (mut reader, mut texts) = (Reader::new(json), Vec::new());
    while let Some(event) = reader.next_event()? {
        let (part, raw) = match event {
            Event::Key(raw) => (Part::Key, raw),
            Event::Scalar(Kind::String, raw) => (Part::String, raw),
            Event::Scalar(Kind::Number, raw) => (Part::Number, raw),
            Event::Scalar(Kind::Boolean, raw) => (Part::Boolean, raw),
            _ => continue,
        };
        if chosen.contains(&part) {
            texts.push(String::from_utf8_lossy(&unescape(raw)?).into_owned());
        }
    }
    analyzer.document(&texts)
}

fn with_strings_replaced(ty: Type, json: &[u8], replace: impl Fn(&str) -> Result<String>) -> Result<Vec<u8>> {
    let (text, mut out) = (as_text(ty, json), Vec::new());
    let (mut reader, mut sink) = (Reader::new(&text), Sink::new(ty, Spacing::TIGHT, &mut out));
    while let Some(event) = reader.next_event()? {
        match event {
            Event::Begin(kind) => sink.begin(kind),
            Event::End(kind) => sink.end(kind)?,
            Event::Key(raw) => sink.key(&unescape(raw)?),
            Event::Scalar(Kind::String, raw) => {
                sink.string(replace(&String::from_utf8_lossy(&unescape(raw)?))?.as_bytes());
            }
            Event::Scalar(kind, text) => sink.json(text, kind == Kind::Number)?,
        }
    }
    drop(sink);
    Ok(out)
}
