//! How well a document fits a query: by how often its terms occur, or by how closely together.

use std::sync::LazyLock;

use smallvec::SmallVec;
use types::array::Array;
use types::named::*;
use types::search::{Document, Item, Operator, Position, Term, TsQuery};
use types::{Result, Vector, bail};

use super::matching::{has_phrase, satisfies, satisfies_plain};
use crate::kernel::{Memo, map_rows};
use crate::{Call, Registry};

/// For D, C, B and A.
type Weights = [f32; 4];
const DEFAULT_WEIGHTS: Weights = [0.1, 0.2, 0.4, 1.0];

type Ranking = fn(&Weights, Document<'_>, &Query, i32) -> Result<f32>;

/// What is worked out once for all documents.
struct Query {
    whole: TsQuery,
    /// In order, each lexeme once.
    terms: Vec<Term>,
    has_phrase: bool,
}

impl Query {
    fn new(whole: TsQuery) -> Self {
        let mut terms = Vec::from_iter(whole.terms().cloned());
        terms.sort_by(|a, b| a.lexeme.cmp(&b.lexeme));
        terms.dedup_by(|a, b| a.lexeme == b.lexeme);
        Self { terms, has_phrase: has_phrase(&whole), whole }
    }
}

pub(super) fn register(registry: &mut Registry) {
    const ARGS: [types::Type; 4] = [FLOAT4_ARRAY, TSVECTOR, TSQUERY, INT4];
    for (name, ranking) in [("ts_rank", by_frequency as Ranking), ("ts_rank_cd", by_density)] {
        for args in [0..3, 0..4, 1..3, 1..4] {
            registry.scalar(name, &ARGS[args], FLOAT4).strict_batch(move |call| rank(call, ranking));
        }
    }
}

fn rank(call: &Call<'_>, ranking: Ranking) -> Result<Vector> {
    let mut decoded = Memo::default();
    map_rows(call, |row| {
        let weights = if row.next_type().is(TSVECTOR) { Ok(DEFAULT_WEIGHTS) } else { weights(row.take::<Array>()?) };
        let (document, query, method) =
            (Document::new(row.take::<&[u8]>()?), row.take::<&[u8]>()?, row.take_or::<i32>(0)?);
        Some(decoded.get(query, || Ok(Query::new(TsQuery::decode(query)))).and_then(|query| {
            let weights = weights?;
            if document.is_empty() || query.terms.is_empty() {
                Ok(0.0)
            } else {
                ranking(&weights, document, query, method)
            }
        }))
    })
}

fn weights(array: Array) -> Result<Weights> {
    match array.values.values::<f32>().first_chunk::<4>() {
        _ if array.dimensions.len() != 1 => bail!(ARRAY_SUBSCRIPT_ERROR, "array of weight must be one-dimensional"),
        None => bail!(ARRAY_SUBSCRIPT_ERROR, "array of weight is too short"),
        _ if array.values.has_nulls() => bail!(NULL_VALUE_NOT_ALLOWED, "array of weight must not contain nulls"),
        Some(given) if given.iter().any(|&weight| weight > 1.0) => {
            bail!(INVALID_PARAMETER_VALUE, "weight out of range")
        }
        Some(given) => Ok(std::array::from_fn(|at| if given[at] >= 0.0 { given[at] } else { DEFAULT_WEIGHTS[at] })),
    }
}

/// The divisors that the bits of `method` ask for.
fn divisors(document: Document<'_>, method: i32, log: fn(f64) -> f64, spacing: f64) -> impl Iterator<Item = f64> {
    let words = move || (0..document.len()).map(|index| document.positions(index).len().max(1)).sum::<usize>() as f64;
    let distinct = document.len() as f64;
    (0..5).filter(move |bit| method >> bit & 1 == 1).map(move |bit| match bit {
        0 => log(words() + 1.0),
        1 => words(),
        2 => spacing,
        3 => distinct,
        _ => (distinct + 1.0).log2(),
    })
}

const BELOW_ONE: i32 = 32;

fn by_frequency(weights: &Weights, document: Document<'_>, query: &Query, method: i32) -> Result<f32> {
    let terms = &query.terms;
    let together =
        matches!(query.whole.0.last(), Some(Item::Join(Operator::And | Operator::Phrase(_)))) && terms.len() > 1;
    let rank = if together { of_pairs(weights, document, terms)? } else { of_each(weights, document, terms) };
    let rank =
        divisors(document, method, f64::log2, 1.0).fold(rank, |rank, divisor| (f64::from(rank) / divisor) as f32);
    Ok(if method & BELOW_ONE == 0 { rank } else { rank / (rank + 1.0) })
}

/// Later occurrences of a term count for less, by the squares. The heaviest counts in full.
fn of_each(weights: &Weights, document: Document<'_>, terms: &[Term]) -> f32 {
    const SUM_OF_INVERSE_SQUARES: f64 = 1.644_934_066_85;
    let mut rank = 0f32;
    for index in terms.iter().flat_map(|term| document.find(term.lexeme.as_bytes(), term.prefix)) {
        let positions = document.positions(index);
        let unplaced = (positions.len() == 0).then_some(weights[0]);
        let (mut sum, mut heaviest) = (0f32, (-1f32, 1f32));
        for (weight, count) in positions.map(|it| weights[usize::from(it.weight())]).chain(unplaced).zip(1..) {
            let square = (count * count) as f32;
            sum += weight / square;
            heaviest = if weight > heaviest.0 { (weight, square) } else { heaviest };
        }
        rank =
            (f64::from(rank) + f64::from(heaviest.0 + sum - heaviest.0 / heaviest.1) / SUM_OF_INVERSE_SQUARES) as f32;
    }
    rank / terms.len() as f32
}

/// Each pair of occurrences of different terms counts, the more the nearer they are.
fn of_pairs(weights: &Weights, document: Document<'_>, terms: &[Term]) -> Result<f32> {
    static NEARNESS: LazyLock<[f32; 100]> = LazyLock::new(|| {
        std::array::from_fn(|below| (1.0 / (1.005 + 0.05 * ((below + 1) as f64 / 1.5 - 2.0).exp())) as f32)
    });
    let nearness = |distance: u16| NEARNESS.get(usize::from(distance).wrapping_sub(1)).copied().unwrap_or(1e-30);
    let occurrences = |index: usize| {
        let positions = document.positions(index);
        let unplaced = (positions.len() == 0).then_some(None);
        positions.map(Some).chain(unplaced)
    };
    let (mut earlier, mut rank) = (SmallVec::<[usize; 8]>::new(), None);
    for term in terms {
        let entries = document.find(term.lexeme.as_bytes(), term.prefix);
        for (index, &other) in entries.clone().flat_map(|index| earlier.iter().map(move |other| (index, other))) {
            if terms.len() > 8 || entries.len() > 1 {
                runtime::check_interrupt()?;
            }
            for (a, b) in occurrences(index).flat_map(|a| occurrences(other).map(move |b| (a, b))) {
                let [(a_place, a_weight), (b_place, b_weight)] = [a, b].map(|it| {
                    it.map_or((Position::MAX, weights[0]), |it| (it.place(), weights[usize::from(it.weight())]))
                });
                if a_place != b_place || a.is_none() || b.is_none() {
                    let share = f64::from(a_weight * b_weight * nearness(a_place.abs_diff(b_place))).sqrt() as f32;
                    let either = |rank: f32| (1.0 - (1.0 - f64::from(rank)) * (1.0 - f64::from(share))) as f32;
                    rank = Some(rank.map_or(share, either));
                }
            }
        }
        earlier.extend(entries.last());
    }
    Ok(rank.unwrap_or(1e-20))
}

/// Sums over the covers: the shortest stretches of the document that satisfy the query.
fn by_density(weights: &Weights, document: Document<'_>, query: &Query, method: i32) -> Result<f32> {
    let entries = query.whole.terms().map(|term| document.find(term.lexeme.as_bytes(), term.prefix));
    let (entries, mut hits) = (SmallVec::<[_; 8]>::from_iter(entries), SmallVec::<[_; 16]>::new());
    for (term, entries) in query.whole.terms().zip(&entries) {
        for index in entries.clone() {
            let allowed = document.positions(index).filter(|it| term.allows(it.weight()));
            hits.extend(allowed.map(|it| (i32::from(it.place()), it.weight(), index)));
        }
    }
    hits.sort_unstable();
    hits.dedup();
    let covers = |hits: &[(i32, u8, usize)]| {
        // The terms are asked for in order.
        let mut entries = entries.iter();
        let mut places = |term: &Term| {
            let (own, allowed) = (entries.next().cloned().unwrap_or_default(), [0, 1, 2, 3].map(|it| term.allows(it)));
            hits.iter()
                .filter(move |(_, weight, index)| own.contains(index) && allowed[usize::from(*weight)])
                .map(|hit| hit.0)
        };
        match query.has_phrase {
            true => satisfies(&query.whole, |term| Some(places(term).collect())),
            false => satisfies_plain(&query.whole, |term| places(term).next().is_some()),
        }
    };
    let (mut rank, mut start, mut middles) = (0.0, 0, SmallVec::<[f64; 8]>::new());
    while let Some(last) =
        (start..hits.len()).find(|&last| runtime::check_interrupt().is_err() || covers(&hits[start..=last]))
    {
        runtime::check_interrupt()?;
        start = (start..=last).rev().find(|&first| covers(&hits[first..=last])).unwrap_or(start);
        let (cover, steps) = (&hits[start..=last], (last - start) as i32);
        let lightness: f64 = cover.iter().map(|hit| 1.0 / f64::from(weights[usize::from(hit.1)])).sum();
        let others = Some(hits[last].0 - hits[start].0 - steps).filter(|&others| others >= 0).unwrap_or(steps / 2);
        rank += cover.len() as f64 / lightness / f64::from(1 + others);
        middles.push(f64::from(hits[start].0 + hits[last].0) / 2.0);
        start += 1;
    }
    let closeness: f64 =
        middles.windows(2).filter(|pair| pair[1] > pair[0]).map(|pair| 1.0 / (pair[1] - pair[0])).sum();
    let spacing = if closeness > 0.0 { middles.len() as f64 / closeness } else { 1.0 };
    let rank = divisors(document, method, f64::ln, spacing).fold(rank, |rank, divisor| rank / divisor);
    Ok(if method & BELOW_ONE == 0 { rank } else { rank / (rank + 1.0) } as f32)
}
