//! An array's dimensions, and its elements as rows.

use types::array::{Array, ArrayView, Dimension, element_count};
use types::named::*;
use types::{Batch, Result, Value, Vector, bail, error};

use super::{element_of, one_column};
use crate::kernel::arguments;
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    type Measure = fn(Dimension) -> i32;
    let measures: [(_, Measure); 3] =
        [("array_lower", |it| it.lower), ("array_upper", Dimension::upper), ("array_length", |it| it.len)];
    for (name, measure) in measures {
        registry
            .scalar(name, [ANYARRAY, INT4], INT4)
            .infallible()
            .rows(move |array: &[u8], number: i32| dimension(array, number).map(measure));
    }
    registry
        .scalar("array_ndims", [ANYARRAY], INT4)
        .infallible()
        .rows(|array: &[u8]| Some(ArrayView::new(array).dimensions.len() as i32).filter(|&count| count > 0));
    registry.scalar("cardinality", [ANYARRAY], INT4).infallible().rows(|array: &[u8]| {
        ArrayView::new(array).dimensions.iter().map(|it| it.len).reduce(|count, len| count * len).unwrap_or(0)
    });
    registry.scalar("array_dims", [ANYARRAY], TEXT).rows(|array: &[u8]| {
        let dimensions = ArrayView::new(array).dimensions;
        let text: String = dimensions.iter().map(|it| format!("[{}:{}]", it.lower, it.upper())).collect();
        Some(text).filter(|text| !text.is_empty())
    });
    registry
        .set_returning("unnest", [ANYARRAY], ANYELEMENT)
        .table(|call| Ok(one_column(arguments(call, |row| row.take::<Array>()).values)));
    for args in [&[ANYARRAY, INT4][..], &[ANYARRAY, INT4, BOOL]] {
        registry.set_returning("generate_subscripts", args, INT4).table(subscripts);
    }
    for args in [&[ANYELEMENT, INT4_ARRAY][..], &[ANYELEMENT, INT4_ARRAY, INT4_ARRAY]] {
        registry.scalar("array_fill", args, ANYARRAY).rows(fill);
    }
}

fn dimension(array: &[u8], number: i32) -> Option<Dimension> {
    ArrayView::new(array).dimensions.get(usize::try_from(number).ok()?.checked_sub(1)?).copied()
}

fn subscripts(call: &Call<'_>) -> Result<Batch> {
    let (dimension, reversed) =
        arguments(call, |row| Some((dimension(row.take::<&[u8]>()?, row.take::<i32>()?), row.take_or::<bool>(false)?)));
    let mut subscripts: Vec<i32> = dimension.into_iter().flat_map(|it| it.lower..=it.upper()).collect();
    if reversed {
        subscripts.reverse();
    }
    Ok(one_column(subscripts.into()))
}

fn fill(call: &Call<'_>, value: Option<Value>, shape: Vec<Option<Array>>) -> Result<Array> {
    let wrong_number = |detail| error!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts").detail(detail);
    let numbers = |array: &Option<Array>| match array {
        None => bail!(NULL_VALUE_NOT_ALLOWED, "dimension array or low bound array cannot be null"),
        Some(array) if array.dimensions.len() > 1 => Err(wrong_number("Dimension array must be one dimensional.")),
        Some(array) if array.values.has_nulls() => bail!(NULL_VALUE_NOT_ALLOWED, "dimension values cannot be null"),
        Some(array) => Ok(array.values.values::<i32>().to_vec()),
    };
    let lens = numbers(&shape[0])?;
    let lowers = shape.get(1).map_or(Ok(vec![1; lens.len()]), numbers)?;
    if lowers.len() != lens.len() {
        return Err(wrong_number("Low bound array has different size than dimensions array."));
    }
    let dimensions: Vec<_> = lens.into_iter().zip(lowers).map(|(len, lower)| Dimension { lower, len }).collect();
    let (element, count) = (element_of(call.returns), element_count(&dimensions)?);
    let value = Vector::single(element.physical(), &value.unwrap_or_default());
    types::character::check_size(value.memory().saturating_mul(count))?;
    Ok(Array::shaped(element, &dimensions, value.repeat(0, count)))
}
