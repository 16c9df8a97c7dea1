//! Functions that reorder or drop the items of an array's first dimension.

use types::array::Array;
use types::named::*;
use types::order::{KeyColumn, SortKeys};
use types::{Result, SortOrder, Strings, Vector, bail};

use super::{require_ordering, with_rows};
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("array_reverse", [ANYARRAY], ANYARRAY).rows(|array: Array| {
        let items: Vec<_> = (0..item_count(&array)).rev().collect();
        with_items(&array, &items, None)
    });
    registry.scalar("trim_array", [ANYARRAY, INT4], ANYARRAY).rows(trim);
    registry
        .scalar("array_shuffle", [ANYARRAY], ANYARRAY)
        .volatile()
        .rows(|call: &Call, array: Array| with_items(&array, &shuffled(call, &array), None));
    registry.scalar("array_sample", [ANYARRAY, INT4], ANYARRAY).volatile().rows(sample);
    for count in 1..=3 {
        registry
            .scalar("array_sort", &[ANYARRAY, BOOL, BOOL][..count], ANYARRAY)
            .names(&["array", "descending", "nulls_first"][..count])
            .rows(sort);
    }
}

fn item_count(array: &Array) -> u32 {
    array.dimensions.first().map_or(0, |first| first.len as u32)
}

/// Without `lower`, the lower bound stays.
fn with_items(array: &Array, items: &[u32], lower: Option<i32>) -> Array {
    let width = array.values.len() as u32 / item_count(array).max(1);
    let rows: Vec<u32> = items.iter().flat_map(|item| item * width..(item + 1) * width).collect();
    with_rows(array, &rows, lower.or(array.dimensions.first().map(|it| it.lower)).unwrap_or(1), items.len())
}

fn trim(array: Array, count: i32) -> Result<Array> {
    let len = item_count(&array);
    let Some(kept) = u32::try_from(count).ok().and_then(|count| len.checked_sub(count)) else {
        bail!(ARRAY_SUBSCRIPT_ERROR, "number of elements to trim must be between 0 and {len}");
    };
    let mut trimmed = with_items(&array, &Vec::from_iter(0..kept), None);
    trimmed.dimensions.iter_mut().for_each(|dimension| dimension.lower = 1);
    Ok(trimmed)
}

fn shuffled(call: &Call<'_>, array: &Array) -> Vec<u32> {
    let mut items = Vec::from_iter(0..item_count(array));
    fastrand::Rng::with_seed(call.environment.random().with(|generator| generator.up_to(u64::MAX))).shuffle(&mut items);
    items
}

fn sample(call: &Call<'_>, array: Array, count: i32) -> Result<Array> {
    match shuffled(call, &array).get(..count as usize) {
        Some(items) => Ok(with_items(&array, items, Some(1))),
        None => bail!(INVALID_PARAMETER_VALUE, "sample size must be between 0 and {}", item_count(&array)),
    }
}

fn sort(call: &Call<'_>, array: Array, options: Vec<bool>) -> Result<Array> {
    let count = item_count(&array) as usize;
    if count < 2 {
        return Ok(array);
    }
    require_ordering(array.element)?;
    let descending = options.first().copied().unwrap_or(false);
    let order = SortOrder { descending, nulls_first: options.get(1).copied().unwrap_or(descending) };
    let ty = super::element_of(call.arg_types[0]).plain().with_collation(call.arg_types[0].collation());
    let width = array.values.len() / count;
    let keys = if array.dimensions.len() == 1 {
        SortKeys::encode(&[KeyColumn { ty, order, vector: &array.values }], count)
    } else {
        let all =
            SortKeys::encode(&[KeyColumn { ty, order: SortOrder::ASCENDING, vector: &array.values }], count * width);
        let item =
            |item: usize| (item * width..(item + 1) * width).flat_map(|row| all.get(row)).copied().collect::<Vec<_>>();
        let items = Vector::from(Strings::from_iter((0..count).map(item)));
        SortKeys::encode(&[KeyColumn { ty: BYTEA, order, vector: &items }], count)
    };
    Ok(with_items(&array, &keys.sorted_rows(), None))
}
