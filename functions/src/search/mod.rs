//! Full-text search. This file has the operators of `tsvector` and `tsquery`, and their operator classes.

mod analysis;
mod analyzer;
mod dictionary;
mod headline;
mod json;
mod lexemes;
mod matching;
mod rank;
mod rewrite;
mod tokens;

use types::array::Array;
use types::format::{Format, parse_text, to_text};
use types::named::*;
use types::search::{Document, DocumentWriter, Item, Operator, Position, TsQuery, TsVector, weight_of};
use types::{Result, Type, Value, Vector, bail, error};

pub use analysis::{DEFAULT_PARSER, configured};
pub use analyzer::Analyzer;
pub use dictionary::{BuiltIn, Definition, Dictionary, DictionaryDefinition, Filter, MakeFilter, Template, built_ins};
pub use rewrite::rewrite_all;
pub use tokens::TokenKind;

use crate::index::{Datum, IndexMethod, Keys, Search};
use crate::kernel::{Memo, arguments, map_rows};
use crate::{Call, Registry};
use analysis::{table, texts};

pub(crate) fn register(registry: &mut Registry) {
    analysis::register(registry);
    json::register(registry);
    rank::register(registry);
    documents(registry);
    queries(registry);
    for (ty, input, output) in [(TSVECTOR, "tsvectorin", "tsvectorout"), (TSQUERY, "tsqueryin", "tsqueryout")] {
        registry.scalar(input, [CSTRING], ty).rows(move |format: &Format, text: &str| parse_text(ty, text, format));
        registry.scalar(output, [ty], CSTRING).rows(move |format: &Format, value: Value| to_text(ty, &value, format));
    }
    for (symbol, name, args) in [
        ("@@", "ts_match_vq", [TSVECTOR, TSQUERY]),
        ("@@", "ts_match_qv", [TSQUERY, TSVECTOR]),
        ("@@@", "ts_match_vq_old", [TSVECTOR, TSQUERY]),
        ("@@@", "ts_match_qv_old", [TSQUERY, TSVECTOR]),
    ] {
        registry
            .operator(symbol, name, args, BOOL)
            .infallible()
            .strict_batch(move |call| test(call, args[0] == TSQUERY));
    }
    for method in [IndexMethod::Gin, IndexMethod::Gist] {
        let class = registry.operator_class(method, "tsvector_ops", TSVECTOR, document_keys).by_default();
        for symbol in ["@@", "@@@"] {
            class.operator(symbol, search).commuted(symbol, search);
        }
    }
    let containing =
        |query: Datum<'_>| Ok(Search::all_of(TsQuery::decode(query.bytes()).terms().map(|term| term.lexeme.as_str())));
    let class = registry.operator_class(IndexMethod::Gist, "tsquery_ops", TSQUERY, query_keys).by_default();
    class.operator("@>", containing).commuted("<@", containing);
}

fn test(call: &Call<'_>, query_first: bool) -> Result<Vector> {
    let mut decoded = Memo::default();
    map_rows(call, |row| {
        let (first, second) = (row.take::<&[u8]>()?, row.take::<&[u8]>()?);
        let (document, query) = if query_first { (second, first) } else { (first, second) };
        Some(
            decoded
                .get(query, || Ok(TsQuery::decode(query)))
                .map(|query| matching::matches(Document::new(document), query)),
        )
    })
}

fn document_keys(value: Datum<'_>, keys: &mut dyn Keys) -> Result<()> {
    let document = Document::new(value.bytes());
    (0..document.len()).for_each(|index| keys.add(document.lexeme(index)));
    Ok(())
}

fn query_keys(value: Datum<'_>, keys: &mut dyn Keys) -> Result<()> {
    TsQuery::decode(value.bytes()).terms().for_each(|term| keys.add(term.lexeme.as_bytes()));
    Ok(())
}

fn search(value: Datum<'_>) -> Result<Search> {
    /// A deeper part of a query rules nothing out.
    const MAX_DEPTH: usize = 50;
    let query = TsQuery::decode(value.bytes());
    let found = query.fold(
        |term| (if term.prefix { Search::prefix(term.lexeme.as_str()) } else { Search::key(term.lexeme.as_str()) }, 0),
        |_| (Search::All, 0),
        |operator, left, right| match (operator == Operator::Or, left.0, left.1.max(right.1 + 1)) {
            (_, _, MAX_DEPTH..) => (Search::All, MAX_DEPTH),
            (true, Search::Or(mut parts), depth) | (false, Search::And(mut parts), depth) => {
                parts.push(right.0);
                (if operator == Operator::Or { Search::Or(parts) } else { Search::And(parts) }, depth)
            }
            (any, left, depth) => (if any { Search::Or } else { Search::And }(vec![left, right.0]), depth + 1),
        },
    );
    let plain = |item: &Item| match item {
        Item::Term(term) => term.weights == 0,
        _ => matches!(item, Item::Join(Operator::And | Operator::Or)),
    };
    Ok(match found {
        Some((search, ..MAX_DEPTH)) if query.0.iter().all(plain) => search.exact(),
        found => found.map_or(Search::NOTHING, |(search, _)| search),
    })
}

fn weight(letter: i16) -> Result<u8> {
    let letter = char::from(letter as u8);
    weight_of(letter).ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "unrecognized weight: \"{letter}\""))
}

/// NULLs are left out.
fn lexemes(array: &Array) -> hashbrown::HashSet<&[u8]> {
    (0..array.values.len())
        .filter(|&row| !array.values.is_null(row))
        .map(|row| array.values.strings().get(row))
        .collect()
}

fn weighted(stored: &[u8], letter: i16, chosen: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>> {
    let (document, weight) = (Document::new(stored), weight(letter)?);
    let mut writer = DocumentWriter::for_lexemes(document.len());
    for index in 0..document.len() {
        let is_chosen = chosen(document.lexeme(index));
        let weighted = |it: Position| if is_chosen { Position::new(it.place().into(), weight) } else { it };
        writer.push(document.lexeme(index), document.positions(index).map(weighted));
    }
    writer.finish()
}

fn concatenated(first: &[u8], second: &[u8]) -> Result<Vec<u8>> {
    let (first, second) = (Document::new(first), Document::new(second));
    let last = (0..first.len()).flat_map(|index| first.positions(index)).map(Position::place).max().unwrap_or(0);
    let shifted = |it: Position| Position::new((it.place() + last).into(), it.weight());
    let mut writer = DocumentWriter::for_lexemes(first.len() + second.len());
    let (mut firsts, mut seconds) = ((0..first.len()).peekable(), (0..second.len()).peekable());
    loop {
        let next = [firsts.peek().map(|&at| first.lexeme(at)), seconds.peek().map(|&at| second.lexeme(at))];
        let Some(lexeme) = next.into_iter().flatten().min() else { return writer.finish() };
        let own = firsts.next_if(|&at| first.lexeme(at) == lexeme).into_iter().flat_map(|at| first.positions(at));
        let later = seconds.next_if(|&at| second.lexeme(at) == lexeme).into_iter().flat_map(|at| second.positions(at));
        writer.push(lexeme, own.chain(later.map(shifted)));
    }
}

fn documents(registry: &mut Registry) {
    registry.scalar("length", [TSVECTOR], INT4).rows(|stored: &[u8]| Document::new(stored).len() as i32);
    registry
        .scalar("strip", [TSVECTOR], TSVECTOR)
        .rows(|it: TsVector| TsVector(it.0.into_iter().map(|(lexeme, _)| (lexeme, vec![])).collect()));
    registry
        .scalar("setweight", [TSVECTOR, CHAR], TSVECTOR)
        .rows(|it: &[u8], letter: i16| weighted(it, letter, |_| true));
    registry.scalar("setweight", [TSVECTOR, CHAR, TEXT_ARRAY], TSVECTOR).rows(
        |it: &[u8], letter: i16, chosen: Array| {
            let chosen = lexemes(&chosen);
            weighted(it, letter, |lexeme| chosen.contains(lexeme))
        },
    );
    registry.operator("||", "tsvector_concat", [TSVECTOR, TSVECTOR], TSVECTOR).rows(concatenated);
    registry.scalar("ts_delete", [TSVECTOR, TEXT], TSVECTOR).rows(|mut it: TsVector, unwanted: &str| {
        it.0.retain(|(lexeme, _)| lexeme != unwanted);
        it
    });
    registry.scalar("ts_delete", [TSVECTOR, TEXT_ARRAY], TSVECTOR).rows(|mut it: TsVector, unwanted: Array| {
        let unwanted = lexemes(&unwanted);
        it.0.retain(|(lexeme, _)| !unwanted.contains(lexeme.as_bytes()));
        it
    });
    registry.scalar("ts_filter", [TSVECTOR, CHAR_ARRAY], TSVECTOR).rows(|mut it: TsVector, letters: Array| {
        if letters.values.has_nulls() {
            bail!(NULL_VALUE_NOT_ALLOWED, "weight array may not contain nulls");
        }
        let weights = letters.values.values().iter().map(|&letter| weight(letter)).collect::<Result<Vec<_>>>()?;
        it.0.iter_mut().for_each(|(_, positions)| positions.retain(|position| weights.contains(&position.weight())));
        it.0.retain(|(_, positions)| !positions.is_empty());
        Ok(it)
    });
    registry
        .scalar("tsvector_to_array", [TSVECTOR], TEXT_ARRAY)
        .rows(|it: TsVector| texts(it.0.iter().map(|(lexeme, _)| lexeme)));
    registry.scalar("array_to_tsvector", [TEXT_ARRAY], TSVECTOR).rows(|array: Array| match lexemes(&array) {
        _ if array.values.has_nulls() => bail!(NULL_VALUE_NOT_ALLOWED, "lexeme array may not contain nulls"),
        all if all.contains(&b""[..]) => {
            bail!(ZERO_LENGTH_CHARACTER_STRING, "lexeme array may not contain empty strings")
        }
        all => TsVector::new(all.into_iter().map(|lexeme| (String::from_utf8_lossy(lexeme).into(), vec![])).collect()),
    });
    const ENTRIES: [(&str, Type); 3] = [("lexeme", TEXT), ("positions", INT2_ARRAY), ("weights", TEXT_ARRAY)];
    registry.set_returning("unnest", [TSVECTOR], RECORD).columns(ENTRIES).table(|call| {
        let rows = arguments(call, |row| row.take::<TsVector>()).0.into_iter().map(|(lexeme, positions)| {
            let places = Array::list(INT2, Vec::from_iter(positions.iter().map(|it| it.place() as i16)).into());
            let weights = texts(positions.iter().map(|it| it.letter().to_string()));
            let known = |array: Array| Value::from((!positions.is_empty()).then(|| array.to_value()));
            [lexeme.into(), known(places), known(weights)]
        });
        Ok(table(ENTRIES, rows))
    });
}

fn queries(registry: &mut Registry) {
    const TWO: [Type; 2] = [TSQUERY, TSQUERY];
    for (symbol, name, operator) in [
        ("&&", "tsquery_and", Operator::And),
        ("||", "tsquery_or", Operator::Or),
        ("<->", "tsquery_phrase", Operator::Phrase(1)),
    ] {
        registry
            .operator(symbol, name, TWO, TSQUERY)
            .rows(move |a: TsQuery, b: TsQuery| a.joined(operator, b).check_size());
    }
    registry
        .scalar("tsquery_phrase", [TSQUERY, TSQUERY, INT4], TSQUERY)
        .rows(|a: TsQuery, b: TsQuery, distance: i32| a.joined(Operator::phrase(distance.into())?, b).check_size());
    registry.operator("!!", "tsquery_not", [TSQUERY], TSQUERY).rows(TsQuery::negated);
    let contains = |a: TsQuery, b: TsQuery| {
        let own = hashbrown::HashSet::<&str>::from_iter(a.terms().map(|term| term.lexeme.as_str()));
        b.terms().all(|term| own.contains(term.lexeme.as_str()))
    };
    registry.operator("@>", "tsq_mcontains", TWO, BOOL).rows(contains);
    registry.operator("<@", "tsq_mcontained", TWO, BOOL).rows(move |a: TsQuery, b: TsQuery| contains(b, a));
    registry.scalar("numnode", [TSQUERY], INT4).rows(|it: TsQuery| it.0.len() as i32);
    registry.scalar("querytree", [TSQUERY], TEXT).rows(|it: TsQuery| {
        let indexed = it.fold(
            |term| TsQuery(vec![Item::Term(term.clone())]),
            |_| TsQuery::default(),
            |operator, a, b| {
                if operator == Operator::Or && (a.0.is_empty() || b.0.is_empty()) {
                    TsQuery::default()
                } else {
                    a.joined(operator, b)
                }
            },
        );
        indexed
            .map(|it| if it.0.is_empty() { "T".into() } else { types::scalar::Scalar::to_text(&it, TSQUERY) })
            .unwrap_or_default()
    });
    registry
        .scalar("ts_rewrite", [TSQUERY; 3], TSQUERY)
        .rows(|query: TsQuery, target: TsQuery, substitute: TsQuery| rewrite::rewrite(query, &target, &substitute));
}
