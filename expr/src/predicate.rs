//! Conditions that choose rows.

use types::{Batch, Result};

use crate::evaluate::Evaluator;
use crate::{ColumnId, Expr, Host, Program};

/// Each condition is tested only on the rows that passed those before it.
#[derive(Clone, Default)]
pub struct Predicate {
    pub conditions: Vec<Program>,
}

impl Predicate {
    pub fn compile<'a>(conditions: impl IntoIterator<Item = &'a Expr>, layout: &[ColumnId]) -> Self {
        Self { conditions: conditions.into_iter().map(|condition| Program::compile(condition, layout)).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty()
    }

    /// The rows for which every condition is true, or `None` if that is all of them.
    pub fn select(&self, batch: &Batch, host: &mut dyn Host) -> Result<Option<Vec<u32>>> {
        if batch.len == 0 {
            return Ok(None);
        }
        Evaluator { batch, host }.select_all(self.conditions.iter().map(Program::root), None)
    }
}
