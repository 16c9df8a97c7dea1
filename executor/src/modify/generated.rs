//! Stored generated columns.

use catalog::{Generated, Table};
use expr::Program;
use types::{Batch, Result};

use super::{host, row_layout};
use crate::Statement;

/// Each column's position, and its expression over the whole row.
pub(super) struct GeneratedColumns(Vec<(usize, Program)>);

impl GeneratedColumns {
    pub fn all(table: &Table) -> Self {
        Self::chosen(table, |_| true)
    }

    pub fn depending_on(table: &Table, assigned: &[usize]) -> Self {
        Self::chosen(table, |expr| expr.columns().any(|id| assigned.contains(&(id.0 as usize))))
    }

    fn chosen(table: &Table, wanted: impl Fn(&expr::Expr) -> bool) -> Self {
        let stored = table.live_columns().filter(|(_, column)| column.generated == Some(Generated::Stored));
        let definitions = stored.filter_map(|(position, column)| Some((position, column.default.as_ref()?)));
        let compile = |(position, expr)| (position, Program::compile(expr, &row_layout(table)));
        Self(definitions.filter(|(_, expr)| wanted(expr)).map(compile).collect())
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|(position, _)| *position)
    }

    pub fn fill(&self, statement: &Statement, mut rows: Batch) -> Result<Batch> {
        for (position, value) in &self.0 {
            rows.columns[*position] = value.evaluate(&rows, &mut host(statement))?;
        }
        Ok(rows)
    }
}
