//! `string_agg` and `array_agg`.

use types::array::{Array, Dimension, element_count};
use types::character::check_size;
use types::named::*;
use types::{Result, Type, Vector, bail};

use super::fold::{State, by_row};
use crate::Registry;
use crate::kernel::Row;

pub(super) fn register(registry: &mut Registry) {
    for ty in [TEXT, BYTEA] {
        registry
            .aggregate("string_agg", [ty, ty], ty)
            .fold(by_row(Joined::add), |joined, _| joined.start.map(|start| joined.bytes[start..].to_vec()));
    }
    let add = |values: &mut Values, row: &mut Row<'_>| {
        let (vector, at) = row.slot();
        values.push(vector, at);
        Some(Ok(()))
    };
    registry
        .aggregate("array_agg", [ANYNONARRAY], ANYARRAY)
        .fold(by_row(add), |values, returns| values.0.clone().map(|values| Array::list(element_of(returns), values)));
    registry
        .aggregate("array_agg", [ANYARRAY], ANYARRAY)
        .fold(by_row(add), |values, returns| values.0.as_ref().map(|arrays| stack(arrays, element_of(returns))));
}

fn element_of(array: Type) -> Type {
    array.element().expect("the result is an array")
}

/// Every value follows its delimiter, so that states can be joined. The result starts after the first.
#[derive(Clone, Default)]
struct Joined {
    bytes: Vec<u8>,
    start: Option<usize>,
}

impl Joined {
    fn add(&mut self, row: &mut Row<'_>) -> Option<Result<()>> {
        let (value, delimiter) = (row.take::<&[u8]>()?, row.take::<&[u8]>().unwrap_or_default());
        self.start.get_or_insert(delimiter.len());
        self.bytes.extend_from_slice(delimiter);
        self.bytes.extend_from_slice(value);
        Some(check_size(self.bytes.len()))
    }
}

impl State for Joined {
    fn merge(&mut self, later: &Self) -> Result<()> {
        self.start = self.start.or(later.start);
        self.bytes.extend_from_slice(&later.bytes);
        check_size(self.bytes.len())
    }

    fn heap(&self) -> usize {
        self.bytes.capacity()
    }
}

/// A group's values, in order.
#[derive(Clone, Default)]
pub(super) struct Values(pub Option<Vector>);

impl Values {
    pub fn push(&mut self, vector: &Vector, row: usize) {
        self.0.get_or_insert_with(|| Vector::new(vector.physical())).append_range(vector, row..row + 1);
    }
}

impl State for Values {
    fn merge(&mut self, later: &Self) -> Result<()> {
        if let Some(later) = &later.0 {
            self.0.get_or_insert_with(|| Vector::new(later.physical())).append(later);
        }
        Ok(())
    }

    fn heap(&self) -> usize {
        self.0.as_ref().map_or(0, Vector::memory)
    }
}

/// Arrays of one shape, as one with a further dimension.
fn stack(arrays: &Vector, element: Type) -> Result<Array> {
    let mut dimensions = vec![Dimension { lower: 1, len: arrays.len() as i32 }];
    let mut values = Vector::new(element.physical());
    for row in 0..arrays.len() {
        if arrays.is_null(row) {
            bail!(NULL_VALUE_NOT_ALLOWED, "cannot accumulate null arrays");
        }
        let array = Array::decode(arrays.strings().get(row));
        if row == 0 && array.dimensions.is_empty() {
            bail!(ARRAY_SUBSCRIPT_ERROR, "cannot accumulate empty arrays");
        } else if row == 0 {
            dimensions.extend(array.dimensions);
            element_count(&dimensions)?;
        } else if dimensions[1..] != *array.dimensions {
            bail!(ARRAY_SUBSCRIPT_ERROR, "cannot accumulate arrays of different dimensionality");
        }
        values.append(&array.values);
    }
    Ok(Array::shaped(element, &dimensions, values))
}
