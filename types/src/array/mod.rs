//! Array values.

use smallvec::SmallVec;

use crate::vector::take_array;
use crate::{Oid, Type, Value, Vector};

pub const MAX_DIMENSIONS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub lower: i32,
    pub len: i32,
}

/// Stored as the element's OID, the number of dimensions, each dimension, and the packed elements.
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

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.element.oid().0.to_le_bytes());
        out.push(self.dimensions.len() as u8);
        for dimension in &self.dimensions {
            out.extend(dimension.lower.to_le_bytes());
            out.extend(dimension.len.to_le_bytes());
        }
        self.values.pack(out);
    }

    pub fn decode(mut bytes: &[u8]) -> Self {
        let bytes = &mut bytes;
        let element = Type::from_oid(Oid(u32::from_le_bytes(take_array(bytes)))).expect("a known element type");
        let [count] = take_array(bytes);
        let mut integer = || i32::from_le_bytes(take_array(bytes));
        let dimensions = (0..count).map(|_| Dimension { lower: integer(), len: integer() }).collect();
        Self { element, dimensions, values: Vector::unpack(bytes) }
    }

    pub fn to_value(&self) -> Value {
        let mut bytes = Vec::new();
        self.encode(&mut bytes);
        bytes.into()
    }
}
