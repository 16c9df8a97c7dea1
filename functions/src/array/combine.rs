//! `||` and its functions.

use types::array::{Array, Dimension, element_count};
use types::named::*;
use types::{Result, Value, Vector, bail, error};

use super::element_of;
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    const ARRAY: types::Type = ANYCOMPATIBLEARRAY;
    registry
        .operator("||", "array_append", [ARRAY, ANYCOMPATIBLE], ARRAY)
        .rows(|call: &Call, array: Option<Array>, value: Option<Value>| add(call, array, value, false));
    registry
        .operator("||", "array_prepend", [ANYCOMPATIBLE, ARRAY], ARRAY)
        .rows(|call: &Call, value: Option<Value>, array: Option<Array>| add(call, array, value, true));
    registry.operator("||", "array_cat", [ARRAY, ARRAY], ARRAY).rows(
        |left: Option<Array>, right: Option<Array>| match (left, right) {
            (Some(left), Some(right)) => concatenate(left, right).map(Some),
            (left, right) => Ok(left.or(right)),
        },
    );
}

fn add(call: &Call<'_>, array: Option<Array>, value: Option<Value>, in_front: bool) -> Result<Array> {
    let Array { element, dimensions, mut values } = array.unwrap_or_else(|| Array::empty(element_of(call.returns)));
    if dimensions.len() > 1 {
        bail!(DATA_EXCEPTION, "argument must be empty or one-dimensional array");
    }
    let mut added = Vector::single(values.physical(), &value.unwrap_or_default());
    if in_front {
        std::mem::swap(&mut values, &mut added);
    }
    values.append(&added);
    let dimension = [Dimension { lower: dimensions.first().map_or(1, |it| it.lower), len: values.len() as i32 }];
    element_count(&dimension).map(|_| Array::shaped(element, &dimension, values))
}

fn concatenate(mut left: Array, right: Array) -> Result<Array> {
    let incompatible =
        |detail: &str| error!(ARRAY_SUBSCRIPT_ERROR, "cannot concatenate incompatible arrays").detail(detail);
    let (ours, theirs) = (left.dimensions.len(), right.dimensions.len());
    if ours == 0 || theirs == 0 {
        return Ok(if theirs == 0 { left } else { right });
    }
    if ours.abs_diff(theirs) > 1 {
        return Err(incompatible(&format!(
            "Arrays of {ours} and {theirs} dimensions are not compatible for concatenation."
        )));
    }
    let (outer, inner) = if ours >= theirs { (&left, &right) } else { (&right, &left) };
    let (added, items, noun) = match ours == theirs {
        true => (inner.dimensions[0].len, &inner.dimensions[1..], "element dimensions"),
        false => (1, &inner.dimensions[..], "dimensions"),
    };
    if outer.dimensions[1..] != *items {
        return Err(incompatible(&format!("Arrays with differing {noun} are not compatible for concatenation.")));
    }
    let mut dimensions = outer.dimensions.clone();
    dimensions[0].len += added;
    element_count(&dimensions)?;
    left.values.append(&right.values);
    Ok(Array { dimensions, ..left })
}
