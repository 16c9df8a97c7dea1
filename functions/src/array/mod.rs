//! Functions and operators on arrays.

mod combine;
mod rearrange;
mod search;
mod shape;
mod subscript;
mod text;
mod variadic;

use types::array::Array;
use types::{Batch, Result, Type, Vector, bail, order};

use crate::Registry;
pub use subscript::{OPEN_LOWER, OPEN_UPPER};

pub(crate) fn register(registry: &mut Registry) {
    crate::index::arrays::register(registry);
    shape::register(registry);
    subscript::register(registry);
    combine::register(registry);
    search::register(registry);
    rearrange::register(registry);
    text::register(registry);
    variadic::register(registry);
}

pub(crate) fn one_column(values: Vector) -> Batch {
    let len = values.len();
    Batch::from_vectors([values], len)
}

fn element_of(array: Type) -> Type {
    array.element().expect("the type is an array")
}

fn require_equality(element: Type) -> Result<()> {
    if !order::is_comparable(element) {
        bail!(UNDEFINED_FUNCTION, "could not identify an equality operator for type {element}");
    }
    Ok(())
}

fn require_ordering(element: Type) -> Result<()> {
    if !order::is_comparable(element) || matches!(element, Type::XID | Type::CID | Type::ACLITEM) {
        bail!(UNDEFINED_FUNCTION, "could not identify a comparison function for type {element}");
    }
    Ok(())
}

/// The elements at these places, in the array's shape but for the length of its first dimension.
fn with_rows(array: &Array, rows: &[u32], lower: i32, len: usize) -> Array {
    let mut dimensions = array.dimensions.clone();
    dimensions.iter_mut().take(1).for_each(|first| (first.lower, first.len) = (lower, len as i32));
    Array::shaped(array.element, &dimensions, array.values.gather(rows))
}
