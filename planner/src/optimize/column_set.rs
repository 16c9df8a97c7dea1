//! A set of a query's columns.

use expr::{ColumnId, Expr};
use smallvec::SmallVec;

#[derive(Clone, Debug, Default)]
pub(super) struct ColumnSet(SmallVec<[u64; 4]>);

impl ColumnSet {
    pub fn of(columns: &[ColumnId]) -> Self {
        columns.iter().copied().collect()
    }

    /// Whether it is new.
    pub fn insert(&mut self, id: ColumnId) -> bool {
        let (word, new) = (id.0 as usize / 64, !self.contains(id));
        if word >= self.0.len() {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (id.0 % 64);
        new
    }

    pub fn contains(&self, id: ColumnId) -> bool {
        self.0.get(id.0 as usize / 64).is_some_and(|word| word >> (id.0 % 64) & 1 == 1)
    }

    /// Whether the expression uses any of these columns.
    pub fn meets(&self, expr: &Expr) -> bool {
        expr.columns().any(|id| self.contains(id))
    }

    /// Whether the expression uses no other columns.
    pub fn covers(&self, expr: &Expr) -> bool {
        expr.columns().all(|id| self.contains(id))
    }
}

impl Extend<ColumnId> for ColumnSet {
    fn extend<I: IntoIterator<Item = ColumnId>>(&mut self, columns: I) {
        for id in columns {
            self.insert(id);
        }
    }
}

impl FromIterator<ColumnId> for ColumnSet {
    fn from_iter<I: IntoIterator<Item = ColumnId>>(columns: I) -> Self {
        let mut set = Self::default();
        set.extend(columns);
        set
    }
}
