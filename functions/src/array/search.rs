//! Looking for elements.

use types::array::{Array, ArrayView, has_exact_cells, same_cell};
use types::named::*;
use types::order::{KeyColumn, SortKeys, compare, compare_rows, equatable};
use types::{CompareOp, Result, SortOrder, Value, Vector, bail};

use super::{require_equality, require_ordering, with_rows};
use crate::kernel::{Row, map_rows};
use crate::{Call, Registry};

/// Up to this many pairs of elements are compared directly, and more through a hash table.
const FEW_PAIRS: usize = 256;

pub(super) fn register(registry: &mut Registry) {
    const ARRAY: types::Type = ANYCOMPATIBLEARRAY;
    registry.operator("@>", "arraycontains", [ANYARRAY; 2], BOOL).strict_batch(|call| relate(call, 1, false));
    registry.operator("<@", "arraycontained", [ANYARRAY; 2], BOOL).strict_batch(|call| relate(call, 0, false));
    registry.operator("&&", "arrayoverlap", [ANYARRAY; 2], BOOL).strict_batch(|call| relate(call, 0, true));
    for args in [&[ARRAY, ANYCOMPATIBLE][..], &[ARRAY, ANYCOMPATIBLE, INT4]] {
        registry.scalar("array_position", args, INT4).batch(|call| {
            let is_exact = call.arg_types[0].element().is_some_and(has_exact_cells);
            map_rows(call, |row| position(call, row, is_exact))
        });
    }
    registry.scalar("array_positions", [ARRAY, ANYCOMPATIBLE], INT4_ARRAY).rows(
        |call: &Call, array: Option<Array>, value: Option<Value>| {
            array.map(|array| positions(call, &array, value).map(|found| Array::list(INT4, found.into())))
        },
    );
    registry
        .scalar("array_remove", [ARRAY, ANYCOMPATIBLE], ARRAY)
        .rows(|call: &Call, array: Option<Array>, value: Option<Value>| array.map(|array| remove(call, &array, value)));
    registry.scalar("array_replace", [ARRAY, ANYCOMPATIBLE, ANYCOMPATIBLE], ARRAY).rows(
        |call: &Call, array: Option<Array>, old: Option<Value>, new: Option<Value>| {
            array.map(|array| replace(call, array, old, new))
        },
    );
    registry.scalar("width_bucket", [ANYCOMPATIBLE, ARRAY], INT4).rows(bucket);
}

/// With the call's collation, which its first argument has.
fn element(call: &Call, array: &Array) -> types::Type {
    array.element.with_collation(call.arg_types[0].collation())
}

/// Whether one operand, the first or the second, has any element in the other, or else all of them.
fn relate(call: &Call<'_>, items_at: usize, any: bool) -> Result<Vector> {
    let is_exact = call.arg_types[0].element().is_some_and(has_exact_cells);
    map_rows(call, |row| {
        let both = [row.take::<&[u8]>()?, row.take::<&[u8]>()?];
        let (items, array) = (ArrayView::new(both[items_at]), ArrayView::new(both[1 - items_at]));
        let (mut wanted, held) = (items.cells(), array.cells());
        if is_exact && wanted.len() * held.len() <= FEW_PAIRS {
            let is_held = |item: &[u8]| held.clone().flatten().any(|cell| same_cell(cell, item));
            return Some(Ok(wanted.any(|item| item.is_some_and(is_held) == any) == any));
        }
        Some(any_element(call, &items.unpack(), &array.unpack(), any).map(|found| found == any))
    })
}

/// Whether any element of `items` is in `array`, or with `present` false whether any is not. NULL is in none.
fn any_element(call: &Call, items: &Array, array: &Array, present: bool) -> Result<bool> {
    require_equality(array.element)?;
    let (mut rows, ty) = (0..items.values.len(), element(call, array));
    if items.values.len() * array.values.len() <= FEW_PAIRS {
        let (items, array) = (equatable(ty, &items.values), equatable(ty, &array.values));
        let is_in = |row| (0..array.len()).any(|other| compare_rows(&items, row, &array, other).is_eq());
        return Ok(rows.any(|row| (!items.is_null(row) && is_in(row)) == present));
    }
    let keys =
        |vector: &Vector| SortKeys::encode(&[KeyColumn { ty, order: SortOrder::ASCENDING, vector }], vector.len());
    let (wanted, held) = (keys(&items.values), keys(&array.values));
    let held: hashbrown::HashSet<_> = held.iter().collect();
    Ok(rows.any(|row| (!items.values.is_null(row) && held.contains(wanted.get(row))) == present))
}

/// Which elements are not distinct from the value.
fn matches(call: &Call, array: &Array, value: Option<Value>) -> Result<Vec<bool>> {
    require_equality(array.element)?;
    let rows = 0..array.values.len();
    let Some(value) = value.filter(|_| !rows.is_empty()) else {
        return Ok(rows.map(|row| array.values.is_null(row)).collect());
    };
    let equal =
        compare(element(call, array), CompareOp::Eq, &array.values, &Vector::single(array.values.physical(), &value));
    Ok(rows.map(|row| equal[row] && !array.values.is_null(row)).collect())
}

fn positions(call: &Call, array: &Array, value: Option<Value>) -> Result<Vec<i32>> {
    if array.dimensions.len() > 1 {
        bail!(FEATURE_NOT_SUPPORTED, "searching for elements in multidimensional arrays is not supported");
    }
    let subscripts = array.dimensions.first().map_or(1, |dimension| dimension.lower)..;
    Ok(matches(call, array, value)?.into_iter().zip(subscripts).filter_map(|(found, at)| found.then_some(at)).collect())
}

fn position(call: &Call, row: &mut Row<'_>, is_exact: bool) -> Option<Result<Option<i32>>> {
    let (array, (values, at)) = (ArrayView::new(row.take::<&[u8]>()?), row.slot());
    let start = row.take_or::<i32>(i32::MIN);
    if let (true, [dimension], Some(sought), Some(start)) = (is_exact, &array.dimensions[..], values.cell(at), start) {
        let is_it =
            |(cell, at): &(Option<&[u8]>, i32)| *at >= start && cell.is_some_and(|cell| same_cell(cell, sought));
        return Some(Ok(array.cells().zip(dimension.lower..).find(is_it).map(|(_, at)| at)));
    }
    let (array, value) = (Some(array.unpack()).filter(|array| !array.values.is_empty())?, values.value(at));
    Some(positions(call, &array, Some(value).filter(|value| !value.is_null())).and_then(|found| {
        let Some(start) = start else { bail!(NULL_VALUE_NOT_ALLOWED, "initial position must not be null") };
        Ok(found.into_iter().find(|&at| at >= start))
    }))
}

fn remove(call: &Call, array: &Array, value: Option<Value>) -> Result<Array> {
    if array.dimensions.len() > 1 {
        bail!(FEATURE_NOT_SUPPORTED, "removing elements from multidimensional arrays is not supported");
    }
    let kept: Vec<u32> = matches(call, array, value)?.into_iter().zip(0..).filter(|it| !it.0).map(|it| it.1).collect();
    Ok(with_rows(array, &kept, array.dimensions.first().map_or(1, |it| it.lower), kept.len()))
}

fn replace(call: &Call, mut array: Array, old: Option<Value>, new: Option<Value>) -> Result<Array> {
    let last = array.values.len() as u32;
    let rows = matches(call, &array, old)?.into_iter().zip(0..).map(|(found, row)| if found { last } else { row });
    let rows: Vec<u32> = rows.collect();
    array.values.push(&new.unwrap_or_default());
    Ok(Array { values: array.values.gather(&rows), ..array })
}

fn bucket(call: &Call, value: Value, thresholds: Array) -> Result<i32> {
    if thresholds.dimensions.len() > 1 {
        bail!(ARRAY_SUBSCRIPT_ERROR, "thresholds must be one-dimensional array");
    }
    if thresholds.values.has_nulls() {
        bail!(NULL_VALUE_NOT_ALLOWED, "thresholds array must not contain NULLs");
    }
    require_ordering(thresholds.element)?;
    if thresholds.values.is_empty() {
        return Ok(0);
    }
    let value = Vector::single(thresholds.values.physical(), &value);
    Ok(compare(element(call, &thresholds), CompareOp::Le, &thresholds.values, &value).partition_point(|&below| below)
        as i32)
}
