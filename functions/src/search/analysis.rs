//! The functions that take a configuration: from text to documents, queries and headlines.

use std::sync::Arc;

use types::array::Array;
use types::format::parse_text;
use types::named::*;
use types::search::{Document, QuerySyntax, Term, TsQuery, parse_query};
use types::{Batch, Error, Oid, Physical, Result, Strings, Type, Value, Vector, bail};

use super::analyzer::Analyzer;
use super::dictionary::Dictionary;
use super::headline::{self, headline};
use super::lexemes::Lexemes;
use super::matching::matches;
use super::tokens::{TokenKind, Tokens};
use crate::kernel::{self, Memo, Row, arguments, map_rows};
use crate::{Call, Registry};

pub const DEFAULT_PARSER: Oid = Oid(3722);

pub(super) fn register(registry: &mut Registry) {
    configured(registry, "to_tsvector", &[TEXT], TSVECTOR, |_, analyzer, row| {
        Some(analyzer.document(&[row.take::<&str>()?]))
    });
    for name in ["to_tsquery", "plainto_tsquery", "phraseto_tsquery", "websearch_to_tsquery"] {
        configured(registry, name, &[TEXT], TSQUERY, move |call, analyzer, row| {
            let text = row.take::<&str>()?;
            let whole = Term { lexeme: text.into(), ..Term::default() };
            let in_order = |term: Term| analyzer.query(&term, true);
            let query = match name {
                "to_tsquery" => parse_query(text, QuerySyntax::Operators, in_order),
                "websearch_to_tsquery" => parse_query(text, QuerySyntax::Web, in_order),
                _ => analyzer.query(&whole, name == "phraseto_tsquery"),
            };
            if query.as_ref().is_ok_and(|query| query.0.is_empty()) {
                call.environment.notice(Error::notice(match text.trim() {
                    "" => format!("text-search query doesn't contain lexemes: \"{text}\""),
                    _ => "text-search query contains only stop words or doesn't contain lexemes, ignored".into(),
                }));
            }
            Some(query)
        });
    }
    for args in [&[TEXT, TSQUERY][..], &[TEXT, TSQUERY, TEXT]] {
        configured(registry, "ts_headline", args, TEXT, |_, analyzer, row| {
            let (text, query, options) = (row.take::<&str>()?, row.take::<TsQuery>()?, row.take_or::<&str>("")?);
            Some(headline::Options::parse(options).and_then(|options| headline(analyzer, text, &query, &options)))
        });
    }
    for (name, right) in [("ts_match_tt", TEXT), ("ts_match_tq", TSQUERY)] {
        registry.operator("@@", name, [TEXT, right], BOOL).stable().strict_batch(move |call| {
            with_analyzer(call, |analyzer, row| {
                let document = analyzer.document(&[row.take::<&str>()?]);
                let query = match right {
                    TEXT => analyzer.query(&Term { lexeme: row.take::<&str>()?.into(), ..Term::default() }, false),
                    _ => Ok(row.take::<TsQuery>()?),
                };
                Some(document.and_then(|it| Ok(matches(Document::new(&it), &query?))))
            })
        });
    }
    registry.scalar("get_current_ts_config", [], REGCONFIG).stable().rows(current_configuration);
    inspection(registry);
}

/// Declares a function both with and without a configuration as its first argument.
pub fn configured<R: kernel::Output>(
    registry: &mut Registry,
    name: &'static str,
    args: &[Type],
    returns: Type,
    body: impl Fn(&Call<'_>, &Analyzer, &mut Row<'_>) -> Option<Result<R>> + Copy + Send + Sync + 'static,
) {
    let batch = move |call: &Call<'_>| with_analyzer(call, |analyzer, row| body(call, analyzer, row));
    registry.scalar(name, args, returns).stable().strict_batch(batch);
    registry.scalar(name, [&[REGCONFIG], args].concat(), returns).strict_batch(batch);
}

fn current_configuration(call: &Call<'_>) -> Result<Oid> {
    let name = call.environment.setting("default_text_search_config").unwrap_or_default();
    Ok(Oid(parse_text(REGCONFIG, &name, &call.environment.format())?.as_i64().unwrap_or(0) as u32))
}

fn with_analyzer<R: kernel::Output>(
    call: &Call<'_>,
    body: impl Fn(&Analyzer, &mut Row<'_>) -> Option<Result<R>>,
) -> Result<Vector> {
    let mut known = Memo::<Arc<Analyzer>>::default();
    map_rows(call, |row| {
        let given = if row.next_type().is(REGCONFIG) { Some(row.take::<Oid>()?) } else { None };
        let find = || Analyzer::find(given.map_or_else(|| current_configuration(call), Ok)?, call.environment);
        known
            .get(given.unwrap_or_default().0.to_ne_bytes(), find)
            .map_or_else(|error| Some(Err(error)), |it| body(it, row))
    })
}

pub(super) fn table<const N: usize>(columns: [(&str, Type); N], rows: impl IntoIterator<Item = [Value; N]>) -> Batch {
    let (mut vectors, mut len) = (columns.map(|(_, ty)| Vector::new(ty.physical())), 0);
    for row in rows {
        vectors.iter_mut().zip(&row).for_each(|(vector, value)| vector.push(value));
        len += 1;
    }
    Batch::from_vectors(vectors, len)
}

pub(super) fn texts(texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Array {
    Array::list(TEXT, Strings::from_iter(texts).into())
}

fn check_parser(call: &Call<'_>) -> Result<()> {
    match call.args[0].value(0) {
        Value::I64(oid) if oid != i64::from(DEFAULT_PARSER.0) => {
            bail!(UNDEFINED_OBJECT, "text search parser with OID {oid} does not exist")
        }
        ref name
            if let Some(name) =
                name.as_str().filter(|name| name.strip_prefix("pg_catalog.").unwrap_or(name) != "default") =>
        {
            bail!(UNDEFINED_OBJECT, "text search parser \"{name}\" does not exist")
        }
        _ => Ok(()),
    }
}

fn inspection(registry: &mut Registry) {
    const KINDS: [(&str, Type); 3] = [("tokid", INT4), ("alias", TEXT), ("description", TEXT)];
    const TOKENS: [(&str, Type); 2] = [("tokid", INT4), ("token", TEXT)];
    for parser in [OID, TEXT] {
        registry.set_returning("ts_token_type", [parser], RECORD).columns(KINDS).table(|call| {
            let rows = TokenKind::ALL
                .map(|(kind, alias, description)| [kind.number().into(), alias.into(), description.into()]);
            check_parser(call).map(|()| table(KINDS, rows))
        });
        registry.set_returning("ts_parse", [parser, TEXT], RECORD).columns(TOKENS).table(|call| {
            let text = call.args[1].value(0);
            let rows = Tokens::new(text.as_str().unwrap_or_default())
                .map(|(kind, token)| [kind.number().into(), token.into()]);
            check_parser(call).map(|()| table(TOKENS, rows))
        });
    }
    registry.scalar("ts_lexize", [REGDICTIONARY, TEXT], TEXT_ARRAY).rows(|call: &Call, oid: Oid, token: &str| {
        Dictionary::find(oid, call.environment)
            .map(|dictionary| dictionary.lexemes(token).map(|all| texts(all.texts())))
    });
    for args in [&[TEXT][..], &[REGCONFIG, TEXT]] {
        registry.set_returning("ts_debug", args, RECORD).columns(STEPS).stable().table(debug);
    }
}

const STEPS: [(&str, Type); 6] = [
    ("alias", TEXT),
    ("description", TEXT),
    ("token", TEXT),
    ("dictionaries", REGDICTIONARY_ARRAY),
    ("dictionary", REGDICTIONARY),
    ("lexemes", TEXT_ARRAY),
];

fn debug(call: &Call<'_>) -> Result<Batch> {
    let (oid, text) = arguments(call, |row| {
        let oid = if call.args.len() == 2 { Ok(row.take::<Oid>()?) } else { current_configuration(call) };
        Some((oid, row.take::<&str>()?.to_owned()))
    });
    let analyzer = Analyzer::find(oid?, call.environment)?;
    let rows = Tokens::new(&text).map(|(kind, token)| {
        let ((_, alias, description), mut lexemes) = (TokenKind::ALL[kind as usize], Lexemes::default());
        let oid = analyzer.look_up(kind, token, &Tokens::new(""), &mut lexemes).map(|(oid, _)| oid);
        let all = Vec::from_iter(analyzer.dictionaries(kind).map(Value::from));
        let all = Array::list(REGDICTIONARY, Vector::from_values(Physical::I64, &all)).to_value();
        [
            alias.into(),
            description.into(),
            token.into(),
            all,
            oid.into(),
            oid.map(|_| texts(lexemes.texts()).to_value()).into(),
        ]
    });
    Ok(table(STEPS, rows))
}
