//! The state that a running plan's operators share. Each worker has its own.

use std::sync::Arc;

use expr::{ColumnId, Host, Needs, SubqueryId};
use functions::Environment;
use types::{Batch, Column, Error, Result, Type, Vector, error};

use crate::Statement;
use crate::budget::Budget;
use crate::cte::Ctes;
use crate::subplan::Subplans;

#[derive(Default)]
pub(crate) struct Context {
    statement: Option<Arc<Statement>>,
    parameters: Vec<Column>,
    /// By [`ColumnId`]: the current values of enclosing queries' columns.
    variables: Vec<Option<Column>>,
    /// The rows that enclosing loops are working through, innermost last.
    pub outer_rows: Vec<crate::scan::OuterRows>,
    pub subplans: Subplans,
    pub ctes: Ctes,
    /// By its first column: the rows of each function in FROM that is called once for the statement.
    pub function_rows: Vec<(ColumnId, Box<dyn functions::RowSource>)>,
    /// For the command tag.
    pub rows_changed: u64,
    /// The commands in which the statement itself has ended rows, in order. Routines that it calls have others.
    pub writes: Vec<storage::WriteId>,
    /// A worker does not split its work further.
    is_worker: bool,
}

impl Context {
    pub fn new(subplans: Subplans, ctes: Ctes) -> Self {
        Self { subplans, ctes, ..Self::default() }
    }

    pub fn start(&mut self, statement: Arc<Statement>, parameter_types: &[Type]) {
        let values = parameter_types.iter().zip(&statement.parameters);
        self.parameters.clear();
        self.parameters.extend(values.map(|(ty, value)| Arc::new(Vector::single(ty.physical(), value))));
        self.statement = Some(statement);
        self.rows_changed = 0;
        self.writes.clear();
        self.function_rows.clear();
    }

    /// Runs data-modifying WITH clauses to their ends, and returns the main statement's count.
    pub fn complete_changes(&mut self) -> Result<u64> {
        Ctes::complete_changes(self)?;
        if let Some(statement) = &self.statement {
            statement.fire_after_events()?;
            statement.transaction().check_serializable()?;
        }
        Ok(self.rows_changed)
    }

    pub fn close(&mut self) {
        self.subplans.close();
        self.ctes.close();
        self.function_rows.clear();
        self.parameters.clear();
        self.variables.clear();
        self.statement = None;
    }

    pub fn statement(&self) -> &Arc<Statement> {
        self.statement.as_ref().expect("operators run only within a statement")
    }

    pub fn set_variable(&mut self, id: ColumnId, value: Column) {
        let index = id.0 as usize;
        if self.variables.len() <= index {
            self.variables.resize(index + 1, None);
        }
        self.variables[index] = Some(value);
    }

    /// Makes one row of a batch with this layout the current one.
    pub fn set_variables(&mut self, layout: &[ColumnId], batch: &Batch, row: usize) {
        for (&id, column) in layout.iter().zip(&batch.columns) {
            self.set_variable(id, Arc::new(column.slice(row..row + 1)));
        }
    }

    pub fn budget(&self) -> Budget {
        Budget::new(self.statement().limits.work_mem)
    }

    /// How many ways work may be split from here.
    pub fn workers(&self) -> usize {
        if self.is_worker { 1 } else { self.statement().limits.workers.min(runtime::workers()) }
    }

    /// Whether workers may run programs with these needs. Their subqueries are run now, to share the results.
    pub fn prepare_workers(&mut self, needs: &Needs) -> bool {
        !needs.is_volatile() && !needs.calls_routines && needs.subqueries.iter().all(|&id| Subplans::settle(self, id))
    }

    pub fn for_worker(&self) -> Self {
        Self {
            statement: self.statement.clone(),
            parameters: self.parameters.clone(),
            variables: self.variables.clone(),
            subplans: self.subplans.for_worker(),
            is_worker: true,
            ..Self::default()
        }
    }
}

impl Host for Context {
    fn environment(&self) -> &dyn Environment {
        &*self.statement().environment
    }

    fn parameter(&self, index: u32, _: Type) -> Result<Column> {
        let value = self.parameters.get(index as usize).cloned();
        value.ok_or_else(|| error!(UNDEFINED_PARAMETER, "there is no parameter ${}", index + 1))
    }

    fn variable(&self, id: ColumnId) -> Result<Column> {
        let value = self.variables.get(id.0 as usize).cloned().flatten();
        value.ok_or_else(|| Error::internal(format!("the plan uses {id:?}, which nothing produces")))
    }

    fn subquery(&mut self, id: SubqueryId, args: &[Column], len: usize) -> Result<Column> {
        Subplans::evaluate(self, id, args, len)
    }
}
