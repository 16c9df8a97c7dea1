//! Rows written out in the query.

use std::sync::Arc;

use expr::{Expr, Program};
use types::{Batch, Physical, Result, Type, Value, Vector};

use crate::Context;
use crate::operator::{BoxedOperator, Operator};

enum Cell {
    Constant(Value),
    Computed(Program),
}

struct Values {
    forms: Vec<Physical>,
    rows: Vec<Vec<Cell>>,
    next_row: usize,
}

pub(crate) fn build(types: &[Type], rows: &[Vec<Expr>]) -> BoxedOperator {
    let cell = |expr: &Expr| match expr.as_constant() {
        Some(value) => Cell::Constant(value.clone()),
        None => Cell::Computed(Program::compile(expr, &[])),
    };
    let rows = rows.iter().map(|row| row.iter().map(cell).collect()).collect();
    Box::new(Values { forms: types.iter().map(|ty| ty.physical()).collect(), rows, next_row: 0 })
}

impl Operator for Values {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        self.next_row = 0;
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        let rows = &self.rows[self.next_row..self.rows.len().min(self.next_row + wanted)];
        self.next_row += rows.len();
        if rows.is_empty() {
            return Ok(None);
        }
        let mut columns: Vec<_> = self.forms.iter().map(|&form| Vector::with_capacity(form, rows.len())).collect();
        for row in rows {
            for (column, cell) in columns.iter_mut().zip(row) {
                match cell {
                    Cell::Constant(value) => column.push(value),
                    Cell::Computed(program) => column.append(&*program.evaluate(&Batch::unit(), cx)?),
                }
            }
        }
        Ok(Some(Batch::new(columns.into_iter().map(Arc::new).collect(), rows.len())))
    }

    fn close(&mut self) {}
}
