//! Merging two sorted sides.

use std::sync::Arc;

use expr::Program;
use types::order::{KeyColumn, SortKeys};
use types::{BATCH_ROWS, Batch, Column, Result, SortOrder};

use super::{Matcher, Pairs, Spec};
use crate::build::evaluate_all;
use crate::operator::BoxedOperator;
use crate::rows::RowBuffer;
use crate::{Budget, Context};

const FIRST_ROWS: usize = 16;

struct Merge {
    spec: Arc<Spec>,
    right: BoxedOperator,
    right_ended: bool,
    /// The right rows in hand. Those from `group` on are not below the current left key.
    window: Batch,
    window_keys: SortKeys,
    group: usize,
    budget: Budget,
    left_values: Vec<Column>,
    left_keys: SortKeys,
    row: usize,
    /// How many of the group's rows the current left row has been paired with.
    paired: usize,
    /// How many right rows to ask for next. It starts small, since the left side may soon end.
    asking: usize,
}

pub(super) fn matcher(spec: &Arc<Spec>, right: BoxedOperator) -> Box<dyn Matcher> {
    let (window, window_keys, budget, left_values, left_keys) = Default::default();
    let spec = spec.clone();
    Box::new(Merge {
        spec,
        right,
        right_ended: false,
        window,
        window_keys,
        group: 0,
        budget,
        left_values,
        left_keys,
        row: 0,
        paired: 0,
        asking: FIRST_ROWS,
    })
}

impl Merge {
    fn keys(&self, programs: &[Program], batch: &Batch, cx: &mut Context) -> Result<(Vec<Column>, SortKeys)> {
        let values = evaluate_all(programs, batch, cx)?;
        let columns = self.spec.key_types.iter().zip(&values).map(|(&ty, vector)| KeyColumn {
            ty,
            order: SortOrder::ASCENDING,
            vector,
        });
        let keys = SortKeys::encode(&columns.collect::<Vec<_>>(), batch.len);
        Ok((values, keys))
    }

    /// Drops the rows that are behind, and reads at least as many as remain, so that a large group is copied few times.
    fn slide(&mut self, cx: &mut Context) -> Result<()> {
        let mut rows = RowBuffer::default();
        rows.append_range(&self.window, self.group..self.window.len);
        let goal = 2 * rows.len() + 1;
        while rows.len() < goal && !self.right_ended {
            runtime::check_interrupt()?;
            self.asking = (2 * self.asking).min(BATCH_ROWS);
            match self.right.next(cx, self.asking)? {
                Some(batch) => rows.append(&batch),
                None => self.right_ended = true,
            }
            self.budget.require(rows.memory())?;
        }
        (self.window, self.group) = (rows.take(), 0);
        self.window_keys = self.keys(&self.spec.right_keys, &self.window, cx)?.1;
        Ok(())
    }
}

impl Matcher for Merge {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        (self.window, self.group, self.right_ended) = (Batch::default(), 0, false);
        self.asking = FIRST_ROWS;
        self.right.open(cx)
    }

    fn start(&mut self, left: &Batch, cx: &mut Context) -> Result<()> {
        (self.left_values, self.left_keys) = self.keys(&self.spec.left_keys, left, cx)?;
        (self.row, self.paired) = (0, 0);
        Ok(())
    }

    fn next(&mut self, left: &Batch, settled: &[bool], _: usize, cx: &mut Context) -> Result<Pairs> {
        let mut pairs = Pairs::default();
        while self.row < left.len && pairs.left.len() < BATCH_ROWS {
            let key = self.left_keys.get(self.row);
            while self.group < self.window.len && self.window_keys.get(self.group) < key {
                self.group += 1;
            }
            let next = self.group + self.paired;
            if next == self.window.len && !self.right_ended {
                if !pairs.left.is_empty() {
                    break;
                }
                self.slide(cx)?;
                continue;
            }
            let is_settled = settled.get(self.row) == Some(&true) || (self.paired > 0 && self.spec.needs_one_pair());
            if is_settled
                || next == self.window.len
                || self.window_keys.get(next) != key
                || self.spec.is_null_key(&self.left_values, self.row)
            {
                (self.row, self.paired) = (self.row + 1, 0);
                continue;
            }
            pairs.left.push(self.row as u32);
            pairs.right.push(next as u32);
            self.paired += 1;
        }
        Ok(Pairs { rows: self.window.clone(), complete: self.row, ..pairs })
    }

    fn close(&mut self) {
        (self.window, self.window_keys, self.budget) = Default::default();
        self.right.close();
    }
}
