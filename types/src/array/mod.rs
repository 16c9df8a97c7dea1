//! Array values.

pub(crate) mod binary;
pub(crate) mod text;
mod view;

use smallvec::SmallVec;

pub use crate::vector::{Cells, same_cell};
use crate::{Result, Type, Value, Vector, bail};
pub use view::{ArrayView, has_exact_cells, offset_of};

pub const MAX_DIMENSIONS: usize = 6;
pub const MAX_ELEMENTS: usize = 134_217_727;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub lower: i32,
    pub len: i32,
}

impl Dimension {
    pub fn upper(self) -> i32 {
        self.lower.wrapping_add(self.len - 1)
    }

    pub fn between(lower: i32, upper: i32) -> Result<Self> {
        match i32::try_from(i64::from(upper) - i64::from(lower) + 1) {
            Ok(len) => Ok(Self { lower, len }),
            Err(_) => Err(too_many_elements()),
        }
    }
}

pub fn too_many_elements() -> crate::Error {
    crate::error!(PROGRAM_LIMIT_EXCEEDED, "array size exceeds the maximum allowed ({MAX_ELEMENTS})")
}

/// The number of elements in an array of this shape, if there can be one.
pub fn element_count(dimensions: &[Dimension]) -> Result<usize> {
    if dimensions.len() > MAX_DIMENSIONS {
        let count = dimensions.len();
        bail!(
            PROGRAM_LIMIT_EXCEEDED,
            "number of array dimensions ({count}) exceeds the maximum allowed ({MAX_DIMENSIONS})"
        );
    }
    let count = dimensions.iter().try_fold(usize::from(!dimensions.is_empty()), |count, dimension| {
        count.checked_mul(usize::try_from(dimension.len).ok()?).filter(|&count| count <= MAX_ELEMENTS)
    });
    let count = count.ok_or_else(too_many_elements)?;
    if let Some(dimension) = dimensions.iter().find(|dimension| dimension.lower.checked_add(dimension.len).is_none()) {
        bail!(PROGRAM_LIMIT_EXCEEDED, "array lower bound is too large: {}", dimension.lower);
    }
    Ok(count)
}

/// Stored as the element's type, the number of dimensions, each dimension, and the packed elements.
#[derive(Clone, Debug)]
pub struct Array {
    /// Without a modifier.
    pub element: Type,
    /// None for an empty array.
    pub dimensions: SmallVec<[Dimension; 2]>,
    /// The last subscript varies fastest.
    pub values: Vector,
}

impl Array {
    /// One dimension, counted from 1.
    pub fn list(element: Type, values: Vector) -> Self {
        let dimension = Dimension { lower: 1, len: values.len() as i32 };
        Self {
            element: element.plain(),
            dimensions: Some(dimension).filter(|d| d.len > 0).into_iter().collect(),
            values,
        }
    }

    /// An array with no values has no dimensions, whatever these say.
    pub fn shaped(element: Type, dimensions: &[Dimension], values: Vector) -> Self {
        let dimensions = if values.is_empty() { &[] } else { dimensions };
        Self { element: element.plain(), dimensions: dimensions.into(), values }
    }

    /// Arrays of one shape, as one array with a further dimension in front. A NULL counts as an empty array.
    pub fn stack(element: Type, arrays: &Vector) -> Result<Self> {
        let mut whole = Self::empty(element);
        for row in 0..arrays.len() {
            let part = if arrays.is_null(row) { Self::empty(element) } else { Self::decode(arrays.strings().get(row)) };
            if row > 0 && part.dimensions != whole.dimensions {
                crate::bail!(
                    ARRAY_SUBSCRIPT_ERROR,
                    "multidimensional arrays must have array expressions with matching dimensions"
                );
            }
            whole.dimensions = part.dimensions;
            whole.values.append(&part.values);
        }
        if !whole.dimensions.is_empty() {
            whole.dimensions.insert(0, Dimension { lower: 1, len: arrays.len() as i32 });
        }
        element_count(&whole.dimensions).map(|_| whole)
    }

    pub fn empty(element: Type) -> Self {
        Self::list(element, Vector::new(element.physical()))
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        self.element.encode(out);
        out.push(self.dimensions.len() as u8);
        for dimension in &self.dimensions {
            out.extend(dimension.lower.to_le_bytes());
            out.extend(dimension.len.to_le_bytes());
        }
        self.values.pack(out);
    }

    pub fn decode(bytes: &[u8]) -> Self {
        ArrayView::new(bytes).unpack()
    }

    pub fn to_value(&self) -> Value {
        let mut bytes = Vec::new();
        self.encode(&mut bytes);
        bytes.into()
    }
}
