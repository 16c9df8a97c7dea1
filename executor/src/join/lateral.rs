//! Running the right side again for each left row.

use expr::ColumnId;
use planner::plan;
use types::{Batch, Result};

use super::{Matcher, Pairs, Spec};
use crate::Context;
use crate::operator::BoxedOperator;
use crate::rows::RowBuffer;

struct Lateral {
    right: BoxedOperator,
    layout: Vec<ColumnId>,
    /// The positions in `layout` of the columns that the right side uses.
    used: Vec<usize>,
    one_pair: bool,
    row: usize,
    is_open: bool,
}

pub(super) fn matcher(spec: &Spec, right: BoxedOperator, join: &plan::Join) -> Box<dyn Matcher> {
    let mentioned: hashbrown::HashSet<_> = join.right.expressions().flat_map(expr::Expr::columns).collect();
    let (used, layout) = join.left.output.iter().copied().enumerate().filter(|(_, id)| mentioned.contains(id)).unzip();
    Box::new(Lateral { right, layout, used, one_pair: spec.needs_one_pair(), row: 0, is_open: false })
}

impl Lateral {
    fn run_rows(&mut self, variables: &Batch, settled: &[bool], wanted: usize, cx: &mut Context) -> Result<Pairs> {
        let (mut rows, mut pairs) = (RowBuffer::default(), Pairs::default());
        while self.row < variables.len && rows.len() < wanted {
            runtime::check_interrupt()?;
            cx.at_outer_row(self.row);
            if !self.is_open {
                cx.set_variables(&self.layout, variables, self.row);
                self.right.open(cx)?;
                if self.one_pair {
                    self.right.expect(1);
                }
            }
            let batch = match settled.get(self.row) {
                Some(true) => None,
                _ => self.right.next(cx, if self.one_pair { 1 } else { wanted })?,
            };
            batch.iter().for_each(|batch| rows.append(batch));
            pairs.left.resize(rows.len(), self.row as u32);
            self.is_open = batch.is_some() && !self.one_pair;
            self.row += usize::from(!self.is_open);
        }
        Ok(Pairs { right: (0..rows.len() as u32).collect(), rows: rows.take(), complete: self.row, ..pairs })
    }
}

impl Matcher for Lateral {
    fn start(&mut self, _: &Batch, _: &mut Context) -> Result<()> {
        (self.row, self.is_open) = (0, false);
        Ok(())
    }

    fn next(&mut self, left: &Batch, settled: &[bool], wanted: usize, cx: &mut Context) -> Result<Pairs> {
        let variables = left.project(&self.used);
        cx.with_outer_rows(self.layout.clone(), variables.clone(), |cx| self.run_rows(&variables, settled, wanted, cx))
    }

    fn close(&mut self) {
        self.right.close();
    }
}
