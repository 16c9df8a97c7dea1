//! VALUES as a query.

use parser::ast;
use types::{Result, bail};

use super::{MAX_RESULT_COLUMNS, Output, Rows};
use crate::bind::binder::{Binder, Operand, reject};
use crate::bind::clause::Clause;
use crate::plan::{Node, Plan};

impl Binder<'_> {
    pub fn values(&mut self, written: &[Vec<ast::Expr>]) -> Result<Rows> {
        self.refuse_locks("cannot be applied to VALUES", false)?;
        let mut columns: Vec<Vec<Operand>> = Vec::new();
        for (number, row) in written.iter().enumerate() {
            let values = self.in_clause(Clause::Values, |this| this.expanded_list(row))?;
            if number == 0 {
                columns.resize_with(values.len(), || Vec::with_capacity(written.len()));
            } else if values.len() != columns.len() {
                reject!(row[0].start(), SYNTAX_ERROR, "VALUES lists must all be the same length");
            }
            columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        }
        if columns.len() > MAX_RESULT_COLUMNS {
            bail!(TOO_MANY_COLUMNS, "target lists can have at most {MAX_RESULT_COLUMNS} entries");
        }
        let mut rows: Vec<_> = written.iter().map(|_| Vec::with_capacity(columns.len())).collect();
        let mut outputs = Vec::with_capacity(columns.len());
        for (column, number) in columns.into_iter().zip(1..) {
            let at = column[0].at;
            let places: Vec<_> =
                if self.trace.is_some() { column.iter().map(|value| value.at).collect() } else { Vec::new() };
            let (mut values, ty) = self.unified(column, "VALUES")?;
            let ty = self.with_common_collation(ty, &mut values)?;
            if let Some(trace) = self.tracing() {
                trace.literals.extend(places.into_iter().zip(values.iter().cloned()));
            }
            let output = Output::new(format!("column{number}"), self.new_column(ty), ty, at);
            self.copy_shape(&values[0], output.id);
            self.name_column(output.id, Some("*VALUES*"), &output.name);
            rows.iter_mut().zip(values).for_each(|(row, value)| row.push(value));
            outputs.push(output);
        }
        let plan = Plan::new(Node::Values { columns: outputs.iter().map(|output| output.id).collect(), rows });
        Ok(Rows::new(plan, outputs))
    }
}
