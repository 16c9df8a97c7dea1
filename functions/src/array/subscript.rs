//! Reading and assigning elements and slices.

use smallvec::SmallVec;
use types::array::{Array, ArrayView, Dimension, element_count, offset_of};
use types::named::*;
use types::{Error, NO_ROW, Result, Value, Vector, bail, error};

use super::element_of;
use crate::kernel::Operands;
use crate::{Call, Registry};

/// The bounds that stand for those left out of a slice.
pub const OPEN_LOWER: i32 = i32::MIN;
pub const OPEN_UPPER: i32 = i32::MAX;

type Dimensions = SmallVec<[Dimension; 2]>;

pub(super) fn register(registry: &mut Registry) {
    registry
        .scalar("array_element", [ANYARRAY, INT4], ANYELEMENT)
        .variadic()
        .hidden()
        .infallible()
        .strict_batch(element);
    registry.scalar("array_slice", [ANYARRAY, INT4], ANYARRAY).variadic().hidden().rows(slice);
    registry.scalar("array_assign_element", [ANYARRAY, ANY, INT4], ANYARRAY).variadic().hidden().rows(assign_element);
    registry.scalar("array_assign_slice", [ANYARRAY, ANY, INT4], ANYARRAY).variadic().hidden().rows(assign_slice);
}

fn element(call: &Call<'_>) -> Result<Vector> {
    let (operands, mut out) = (Operands::new(call), Vector::with_capacity(call.returns.physical(), call.len));
    for row in 0..call.len {
        let mut row = operands.row(row);
        let found = row.take::<&[u8]>().map(ArrayView::new).and_then(|array| {
            let subscripts = (1..call.args.len()).map(|_| row.take::<i32>()).collect::<Option<SmallVec<[_; 2]>>>()?;
            Some((offset_of(&array.dimensions, &subscripts)?, array))
        });
        match found {
            Some((offset, array)) => array.push_element(offset, &mut out),
            None => out.push_null(),
        }
    }
    Ok(out)
}

/// The places in storage order of the elements of `part`, which lies within `whole`.
fn offsets(whole: &[Dimension], part: &[Dimension]) -> Vec<u32> {
    whole.iter().zip(part).fold(vec![0], |outer, (whole, part)| {
        let first = part.lower.abs_diff(whole.lower);
        let inner = |offset: u32| (first..first + part.len as u32).map(move |at| offset * whole.len as u32 + at);
        outer.into_iter().flat_map(inner).collect()
    })
}

/// For each of the array's dimensions, the bounds that were given.
fn bound_pairs(bounds: &[i32]) -> impl Iterator<Item = (i32, i32)> {
    bounds.chunks_exact(2).map(|pair| (pair[0], pair[1])).chain(std::iter::repeat((OPEN_LOWER, OPEN_UPPER)))
}

fn slice(array: Array, bounds: Vec<i32>) -> Array {
    let clip = |(whole, (lower, upper)): (&Dimension, (i32, i32))| {
        let (lower, upper) = (lower.max(whole.lower), upper.min(whole.upper()));
        (lower <= upper).then(|| Dimension { lower, len: upper - lower + 1 })
    };
    let part: Option<Dimensions> = array.dimensions.iter().zip(bound_pairs(&bounds)).map(clip).collect();
    let Some(mut part) = part.filter(|part| part.len() >= bounds.len() / 2) else { return Array::empty(array.element) };
    let values = array.values.gather(&offsets(&array.dimensions, &part));
    part.iter_mut().for_each(|dimension| dimension.lower = 1);
    Array::shaped(array.element, &part, values)
}

fn present(subscripts: Vec<Option<i32>>) -> Result<Vec<i32>> {
    let null = || error!(NULL_VALUE_NOT_ALLOWED, "array subscript in assignment must not be null");
    subscripts.into_iter().collect::<Option<_>>().ok_or_else(null)
}

fn wrong_number() -> Error {
    error!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts")
}

/// Puts the first of `values` in `part`. Only an array of one dimension grows to make room.
fn replace(mut array: Array, part: &[Dimension], values: &Vector) -> Result<Array> {
    let count = element_count(part)?;
    let dimensions: Dimensions = match (&array.dimensions[..], part) {
        ([], _) => part.into(),
        ([old], [new]) => [Dimension::between(old.lower.min(new.lower), old.upper().max(new.upper()))?][..].into(),
        (old, _) if old.iter().zip(part).all(|(old, new)| old.lower <= new.lower && new.upper() <= old.upper()) => {
            old.into()
        }
        _ => bail!(ARRAY_SUBSCRIPT_ERROR, "array subscript out of range"),
    };
    let mut rows = vec![NO_ROW; element_count(&dimensions)?];
    if values.len() < count {
        bail!(ARRAY_SUBSCRIPT_ERROR, "source array too small");
    }
    let kept = array.values.len() as u32;
    if let Some(old) = array.dimensions.first() {
        let start = old.lower.abs_diff(dimensions[0].lower) as usize;
        rows[start..].iter_mut().zip(0..kept).for_each(|(row, old)| *row = old);
    }
    offsets(&dimensions, part).into_iter().zip(kept..).for_each(|(offset, new)| rows[offset as usize] = new);
    array.values.append_range(values, 0..count);
    Ok(Array::shaped(array.element, &dimensions, array.values.gather_or_null(&rows)))
}

fn assign_element(call: &Call, array: Option<Array>, value: Option<Value>, at: Vec<Option<i32>>) -> Result<Array> {
    let (array, subscripts) = (array.unwrap_or_else(|| Array::empty(element_of(call.returns))), present(at)?);
    if !array.dimensions.is_empty() && array.dimensions.len() != subscripts.len() {
        return Err(wrong_number());
    }
    let part: Dimensions = subscripts.into_iter().map(|lower| Dimension { lower, len: 1 }).collect();
    let value = Vector::single(array.values.physical(), &value.unwrap_or_default());
    replace(array, &part, &value)
}

fn assign_slice(call: &Call, array: Option<Array>, new: Option<Array>, at: Vec<Option<i32>>) -> Result<Array> {
    let (array, bounds) = (array.unwrap_or_else(|| Array::empty(element_of(call.returns))), present(at)?);
    let Some(new) = new else { return Ok(array) };
    let count = if array.dimensions.is_empty() { bounds.len() / 2 } else { array.dimensions.len() };
    if count < bounds.len() / 2 {
        return Err(wrong_number());
    }
    let resolve = |(position, (lower, upper)): (usize, (i32, i32))| {
        let (lower, upper) = match array.dimensions.get(position) {
            Some(old) => (
                if lower == OPEN_LOWER { old.lower } else { lower },
                if upper == OPEN_UPPER { old.upper() } else { upper },
            ),
            None if lower == OPEN_LOWER || upper == OPEN_UPPER => {
                let why =
                    "When assigning to a slice of an empty array value, slice boundaries must be fully specified.";
                return Err(
                    error!(ARRAY_SUBSCRIPT_ERROR, "array slice subscript must provide both boundaries").detail(why)
                );
            }
            None => (lower, upper),
        };
        if upper < lower {
            bail!(ARRAY_SUBSCRIPT_ERROR, "upper bound cannot be less than lower bound");
        }
        Dimension::between(lower, upper)
    };
    let part: Dimensions = bound_pairs(&bounds).take(count).enumerate().map(resolve).collect::<Result<_>>()?;
    replace(array, &part, &new.values)
}
