//! Where the keys of a sorted input change.

use expr::ColumnId;
use types::order::compare;
use types::{Batch, CompareOp, Result, Type, Vector};

use crate::build::{Builder, positions};

#[derive(Clone)]
pub(crate) struct KeyChanges {
    positions: Vec<usize>,
    types: Vec<Type>,
    /// The keys of the last row seen.
    last: Option<Vec<Vector>>,
}

impl KeyChanges {
    pub fn new(builder: &Builder<'_>, keys: &[ColumnId], layout: &[ColumnId]) -> Result<Self> {
        Ok(Self { positions: positions(keys, layout)?, types: builder.types(keys), last: None })
    }

    pub fn reset(&mut self) {
        self.last = None;
    }

    /// For each row, whether its keys differ from those of the row before. NULLs are alike.
    pub fn of(&mut self, batch: &Batch) -> Vec<bool> {
        let mut changed = vec![false; batch.len];
        changed[0] = self.last.is_none();
        let mut last = Vec::with_capacity(self.positions.len());
        for (index, (&position, &ty)) in self.positions.iter().zip(&self.types).enumerate() {
            let keys = &batch.columns[position];
            let mut before = self.last.as_ref().map_or_else(|| keys.slice(0..1), |last| last[index].clone());
            before.append_range(keys, 0..batch.len - 1);
            let mut differs = compare(ty, CompareOp::Ne, keys, &before);
            if keys.nulls.is_some() || before.nulls.is_some() {
                for (row, differs) in differs.iter_mut().enumerate() {
                    let nulls = (keys.is_null(row), before.is_null(row));
                    *differs = if nulls.0 || nulls.1 { nulls.0 != nulls.1 } else { *differs };
                }
            }
            changed.iter_mut().zip(differs).for_each(|(changed, differs)| *changed |= differs);
            last.push(keys.slice(batch.len - 1..batch.len));
        }
        self.last = Some(last);
        changed
    }
}
