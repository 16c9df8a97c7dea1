//! Whether a document satisfies a query.

use types::search::{Document, Item, Operator, Term, TsQuery};

/// Where a part of a phrase matches.
#[derive(Clone, Default)]
pub(super) struct Places {
    /// The last place of each match, in order.
    pub ends: Vec<i32>,
    /// It matches everywhere but at these places.
    pub negated: bool,
    /// From the first place of a match to the last.
    pub width: i32,
}

impl Places {
    pub fn any(&self) -> bool {
        self.negated || !self.ends.is_empty()
    }

    pub fn negate(self) -> Self {
        Self { negated: !self.negated, ..self }
    }

    pub fn join(operator: Operator, left: &Self, right: &Self) -> Self {
        let width_of = |side: &Self| if side.any() { side.width } else { 0 };
        let (width, right_shift) = match operator {
            Operator::Phrase(distance) => ((left.width + right.width + i32::from(distance)).min(1 << 20), 0),
            _ => (width_of(left).max(width_of(right)), (width_of(left) - width_of(right)).max(0)),
        };
        let shifts = [width - width_of(left), right_shift];
        let combine = |left: bool, right: bool| if operator == Operator::Or { left || right } else { left && right };
        let holds = |side: &Self, end: i32| side.ends.binary_search(&end).is_ok() != side.negated;
        let negated = combine(left.negated, right.negated);
        let shifted = |side: &'_ Self, shift: i32| Vec::from_iter(side.ends.iter().map(|end| end + shift));
        let mut ends = [shifted(left, shifts[0]), shifted(right, shifts[1])].concat();
        ends.retain(|&end| combine(holds(left, end - shifts[0]), holds(right, end - shifts[1])) != negated);
        ends.sort_unstable();
        ends.dedup();
        Self { ends, negated, width }
    }
}

pub(super) fn has_phrase(query: &TsQuery) -> bool {
    query.0.iter().any(|item| matches!(item, Item::Join(Operator::Phrase(_))))
}

/// `places` gives those of a term, in order, or None if it occurs but its places are not known.
pub(super) fn satisfies<'a>(query: &'a TsQuery, mut places: impl FnMut(&'a Term) -> Option<Vec<i32>>) -> bool {
    // Each part has an answer of its own, and its places in case it is inside a phrase.
    let found = query.fold(
        |term| {
            let places = places(term).map(|ends| Places { ends, ..Places::default() });
            (places.as_ref().is_none_or(Places::any), places)
        },
        |(holds, places)| (!holds, places.map(Places::negate)),
        |operator, left, right| {
            let places = match (&left.1, &right.1) {
                (Some(left), Some(right)) => Some(Places::join(operator, left, right)),
                (Some(known), None) | (None, Some(known)) if operator != Operator::Or && !known.any() => {
                    Some(Places::default())
                }
                _ => None,
            };
            let holds = match operator {
                Operator::And => left.0 && right.0,
                Operator::Or => left.0 || right.0,
                Operator::Phrase(_) => places.as_ref().is_some_and(Places::any),
            };
            (holds, places)
        },
    );
    found.is_some_and(|(holds, _)| holds)
}

/// For a query that has no phrase.
#[inline]
pub(super) fn satisfies_plain(query: &TsQuery, occurs: impl FnMut(&Term) -> bool) -> bool {
    let join = |operator, left, right| if operator == Operator::Or { left || right } else { left && right };
    query.fold(occurs, |holds| !holds, join) == Some(true)
}

pub(super) fn matches(document: Document<'_>, query: &TsQuery) -> bool {
    let entries =
        |term: &Term| document.find(term.lexeme.as_bytes(), term.prefix).map(|index| document.positions(index));
    if !has_phrase(query) {
        let occurs =
            |term: &Term| entries(term).any(|mut all| all.len() == 0 || all.any(|it| term.allows(it.weight())));
        return satisfies_plain(query, occurs);
    }
    satisfies(query, |term| {
        let mut places = Vec::new();
        for positions in entries(term) {
            let known = Some(positions).filter(|positions| positions.len() > 0)?;
            places.extend(known.filter(|it| term.allows(it.weight())).map(|it| i32::from(it.place())));
        }
        places.sort_unstable();
        Some(places)
    })
}
