//! Reads an array's shape, or one element, without unpacking the rest.

use smallvec::SmallVec;

use super::{Array, Dimension};
use crate::order::{compares_as_stored, is_comparable};
use crate::vector::{Cells, take_array};
use crate::{Type, Vector};

pub struct ArrayView<'a> {
    pub element: Type,
    pub dimensions: SmallVec<[Dimension; 2]>,
    packed: &'a [u8],
}

impl<'a> ArrayView<'a> {
    #[inline]
    pub fn new(mut bytes: &'a [u8]) -> Self {
        let element = Type::decode(&mut bytes);
        let [count] = take_array(&mut bytes);
        let mut integer = || i32::from_le_bytes(take_array(&mut bytes));
        let dimensions = (0..count).map(|_| Dimension { lower: integer(), len: integer() }).collect();
        Self { element, dimensions, packed: bytes }
    }

    pub fn unpack(mut self) -> Array {
        Array { element: self.element, dimensions: self.dimensions, values: Vector::unpack(&mut self.packed) }
    }

    /// In storage order. Only if [`has_exact_cells`] are equal elements the same.
    #[inline]
    pub fn cells(&self) -> Cells<'a> {
        Cells::new(self.packed)
    }

    /// Appends the element at this place in storage order.
    pub fn push_element(&self, offset: usize, out: &mut Vector) {
        out.push_packed(self.packed, offset);
    }
}

/// The place in storage order of the element with these subscripts, if there is one.
pub fn offset_of(dimensions: &[Dimension], subscripts: &[i32]) -> Option<usize> {
    let fits = dimensions.len() == subscripts.len() && !dimensions.is_empty();
    dimensions.iter().zip(subscripts).try_fold(fits.then_some(0)?, |offset, (dimension, &subscript)| {
        let within = usize::try_from(i64::from(subscript) - i64::from(dimension.lower)).ok()?;
        (within < dimension.len as usize).then(|| offset * dimension.len as usize + within)
    })
}

/// Whether values of the type are equal exactly when their [`Cells`] are.
pub fn has_exact_cells(element: Type) -> bool {
    let element = element.with_collation(element.collation().for_equality());
    !element.is(Type::NUMERIC) && is_comparable(element) && compares_as_stored(element)
}
