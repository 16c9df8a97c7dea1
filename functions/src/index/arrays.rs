//! The GIN class for arrays: a key for each element.

use types::array::Array;
use types::collation::Collation;
use types::order::{KeyColumn, SortKeys};
use types::{Result, SortOrder, Type};

use super::{Datum, IndexMethod, Search};
use crate::Registry;

/// No element's key is this short.
const EMPTY: &[u8] = &[];

pub(crate) fn register(registry: &mut Registry) {
    registry
        .operator_class(IndexMethod::Gin, "array_ops", Type::ANYARRAY, |value, keys| {
            let elements = Elements::of(value);
            elements.present().chain(elements.0.is_empty().then_some(EMPTY)).for_each(|key| keys.add(key));
            Ok(())
        })
        .by_default()
        .operator("@>", containing)
        .commuted("<@", containing)
        .operator("<@", within)
        .commuted("@>", within)
        .operator("&&", overlapping)
        .commuted("&&", overlapping)
        .operator("=", equal)
        .commuted("=", equal);
}

struct Elements(SortKeys);

impl Elements {
    fn of(value: Datum<'_>) -> Self {
        let Array { element, values, .. } = Array::decode(value.bytes());
        let collation = Some(value.ty.collation()).filter(|collation| !collation.is_deterministic());
        let ty = element.with_collation(collation.unwrap_or(Collation::DEFAULT));
        let column = KeyColumn { ty, order: SortOrder::ASCENDING, vector: &values };
        Self(SortKeys::encode(&[column], values.len()))
    }

    /// Those that are not NULL.
    fn present(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().filter(|key| key[0] == SortKeys::VALUES_START).map(|key| &key[1..])
    }
}

fn containing(operand: Datum<'_>) -> Result<Search> {
    let elements = Elements::of(operand);
    let has_null = elements.present().count() < elements.0.len();
    Ok(if has_null { Search::NOTHING } else { Search::all_of(elements.present()) }.exact())
}

fn within(operand: Datum<'_>) -> Result<Search> {
    Ok(Search::any_of(Elements::of(operand).present().chain([EMPTY])))
}

fn overlapping(operand: Datum<'_>) -> Result<Search> {
    Ok(Search::any_of(Elements::of(operand).present()).exact())
}

fn equal(operand: Datum<'_>) -> Result<Search> {
    let elements = Elements::of(operand);
    Ok(if elements.0.is_empty() { Search::key(EMPTY) } else { Search::all_of(elements.present()) })
}
