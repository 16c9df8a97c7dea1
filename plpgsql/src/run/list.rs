//! An array of one dimension taken apart, so that a loop can read, set and add elements without copying the rest.

use types::array::{Array, ArrayView, Dimension};
use types::{Type, Value, Vector, character};

/// An element takes eight times the room here that it may take packed.
const MAX_ITEMS: usize = 1 << 24;

#[derive(Clone)]
pub(super) struct List {
    element: Type,
    lower: i32,
    items: Vec<Value>,
    /// Of the elements of varying length.
    bytes: usize,
    /// Until the next change.
    packed: Option<Value>,
}

fn size(value: &Value) -> usize {
    value.as_bytes().map_or(0, <[u8]>::len)
}

impl List {
    /// None for NULL, and for an array with several dimensions or more than `most` elements.
    pub fn open(array: &Value, most: usize) -> Option<Self> {
        let view = ArrayView::new(array.as_bytes()?);
        let lower = match view.dimensions[..] {
            [] => 1,
            [only] if only.len as usize <= most.min(MAX_ITEMS) => only.lower,
            _ => return None,
        };
        let Array { element, values, .. } = view.unpack();
        let items: Vec<_> = (0..values.len()).map(|row| values.value(row)).collect();
        Some(Self { element, lower, bytes: items.iter().map(size).sum(), items, packed: Some(array.clone()) })
    }

    pub fn pack(&mut self) -> Value {
        let pack = || {
            let dimension = Dimension { lower: self.lower, len: self.items.len() as i32 };
            Array::shaped(self.element, &[dimension], Vector::from_values(self.element.physical(), &self.items))
                .to_value()
        };
        self.packed.get_or_insert_with(pack).clone()
    }

    /// None if it is empty.
    pub fn dimension(&self) -> Option<Dimension> {
        (!self.items.is_empty()).then_some(Dimension { lower: self.lower, len: self.items.len() as i32 })
    }

    #[inline]
    pub fn get(&self, subscript: i64) -> Option<&Value> {
        self.items.get(usize::try_from(subscript - i64::from(self.lower)).ok()?)
    }

    /// Sets an element or adds the next, which is also what no subscript means. False if this is neither.
    pub fn put(&mut self, subscript: Option<i64>, value: &Value) -> bool {
        let len = self.items.len();
        let place = subscript.map_or(Ok(len), |subscript| usize::try_from(subscript - i64::from(self.lower)));
        let has_room = len < MAX_ITEMS && self.lower.checked_add(len as i32 + 1).is_some();
        match place {
            _ if character::check_size(self.bytes + size(value)).is_err() => return false,
            Ok(place) if place < len => self.bytes -= size(&std::mem::replace(&mut self.items[place], value.clone())),
            Ok(place) if place == len && has_room => self.items.push(value.clone()),
            _ => return false,
        }
        self.bytes += size(value);
        self.packed = None;
        true
    }
}
