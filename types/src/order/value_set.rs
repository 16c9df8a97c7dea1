//! The right side of IN, prepared once for testing many rows.

use std::borrow::Cow;

use hashbrown::HashSet;

use super::{Bitmap, comparable};
use crate::{Data, Type, Vector};

#[derive(Debug)]
pub struct ValueSet {
    ty: Type,
    has_null: bool,
    is_empty: bool,
    members: Members,
}

/// In their comparable form.
#[derive(Debug)]
pub enum Members {
    Dense { sorted: Vec<i64>, bitmap: Bitmap },
    Sparse { sorted: Vec<i64>, table: HashSet<i64> },
    Wide(HashSet<i128>),
    Bytes(HashSet<Box<[u8]>>),
}

impl ValueSet {
    /// `ty` is the column's type, which every value fits. NULLs and repeats are allowed.
    pub fn new(ty: Type, values: &Vector) -> Self {
        let present: Vec<u32> = (0..values.len() as u32).filter(|&row| !values.is_null(row as usize)).collect();
        let vector = if present.is_empty() { Vector::new(ty.physical()) } else { values.gather(&present) };
        let members = match &comparable(ty, &vector).data {
            Data::Bytes(strings) => Members::Bytes(strings.iter().map(Box::from).collect()),
            Data::I128(values) => Members::Wide(values.iter().copied().collect()),
            integers => {
                let mut sorted = widened(integers).expect("comparable vectors hold no floats").into_owned();
                sorted.sort_unstable();
                sorted.dedup();
                let (min, max) = (sorted.first().map_or(0, |&min| min), sorted.last().map_or(0, |&max| max));
                match Bitmap::new(min, max, sorted.len(), sorted.iter().copied()) {
                    Some(bitmap) => Members::Dense { sorted, bitmap },
                    None => Members::Sparse { table: sorted.iter().copied().collect(), sorted },
                }
            }
        };
        Self { ty, has_null: present.len() < values.len(), is_empty: values.is_empty(), members }
    }

    /// Whether it has neither a value nor a NULL.
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    pub fn has_null(&self) -> bool {
        self.has_null
    }

    /// Whether each value is a member. The answer for a NULL means nothing.
    pub fn contains_each(&self, vector: &Vector) -> Vec<bool> {
        let vector = comparable(self.ty, vector);
        let integers = || widened(&vector.data).expect("a set of integers is for a column of integers");
        match &self.members {
            Members::Dense { bitmap, .. } => integers().iter().map(|&value| bitmap.contains(value)).collect(),
            Members::Sparse { table, .. } => integers().iter().map(|value| table.contains(value)).collect(),
            Members::Wide(table) => vector.values::<i128>().iter().map(|value| table.contains(value)).collect(),
            Members::Bytes(table) => vector.strings().iter().map(|value| table.contains(value)).collect(),
        }
    }

    pub fn members(&self) -> &Members {
        &self.members
    }

    /// In order. Empty unless the members are integers of up to 64 bits.
    pub fn integers(&self) -> &[i64] {
        match &self.members {
            Members::Dense { sorted, .. } | Members::Sparse { sorted, .. } => sorted,
            Members::Wide(_) | Members::Bytes(_) => &[],
        }
    }
}

/// The values of any vector of integers of up to 64 bits.
pub fn widened(data: &Data) -> Option<Cow<'_, [i64]>> {
    Some(match data {
        Data::Bool(values) => values.iter().map(|&value| i64::from(value)).collect(),
        Data::I16(values) => values.iter().map(|&value| i64::from(value)).collect(),
        Data::I32(values) => values.iter().map(|&value| i64::from(value)).collect(),
        Data::I64(values) | Data::Decimal(values, _) => Cow::Borrowed(values),
        _ => return None,
    })
}
