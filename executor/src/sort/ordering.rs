//! The order of a sort, and sorting one batch by it.

use smallvec::SmallVec;
use types::order::{KeyColumn, SortKeys};
use types::{Batch, SortOrder, Type};

/// The columns of a batch to sort by.
pub(crate) struct Ordering(pub Vec<(usize, Type, SortOrder)>);

impl Ordering {
    pub fn write_keys(&self, batch: &Batch, keys: &mut SortKeys) {
        let column = |&(position, ty, order): &(usize, Type, SortOrder)| KeyColumn {
            ty,
            order,
            vector: &batch.columns[position],
        };
        keys.extend(&self.0.iter().map(column).collect::<SmallVec<[_; 4]>>(), batch.len);
    }

    pub fn keys(&self, batch: &Batch) -> SortKeys {
        let mut keys = SortKeys::default();
        self.write_keys(batch, &mut keys);
        keys
    }

    /// The number of a sorted batch's first rows whose keys are `early`.
    pub fn partition_point(&self, batch: &Batch, early: impl Fn(&[u8]) -> bool) -> usize {
        let (mut low, mut high) = (0, batch.len);
        let mut keys = SortKeys::default();
        while low < high {
            let middle = (low + high) / 2;
            let values: SmallVec<[_; 4]> =
                self.0.iter().map(|&(position, ..)| batch.columns[position].slice(middle..middle + 1)).collect();
            let columns = self.0.iter().zip(&values).map(|(&(_, ty, order), vector)| KeyColumn { ty, order, vector });
            keys.clear();
            keys.extend(&columns.collect::<SmallVec<[_; 4]>>(), 1);
            if early(keys.get(0)) { low = middle + 1 } else { high = middle }
        }
        low
    }
}
