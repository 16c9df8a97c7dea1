//! Filtering and projection.

use std::sync::Arc;

use expr::{ColumnId, Expr, Needs, Predicate, Program};
use types::{BATCH_ROWS, Batch, Error, Result};

use crate::Context;
use crate::build::compile_all;
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};
use crate::profile::Probe;
use crate::surplus::Surplus;

struct Spec {
    predicate: Predicate,
    outputs: Vec<Program>,
    needs: Needs,
    probe: Probe,
}

pub(crate) struct Transform {
    input: BoxedOperator,
    spec: Arc<Spec>,
    surplus: Surplus,
    /// Met on a row beyond those that were wanted. It is raised only if the caller comes back for more.
    failure: Option<Error>,
}

impl Transform {
    /// `input` itself, if there is nothing to do.
    pub fn over(
        input: BoxedOperator,
        layout: &[ColumnId],
        conditions: &[Expr],
        outputs: Vec<Expr>,
        probe: &Probe,
    ) -> BoxedOperator {
        if conditions.is_empty() && outputs.iter().map(Expr::as_column).eq(layout.iter().copied().map(Some)) {
            return input;
        }
        let (predicate, outputs) = (Predicate::compile(conditions, layout), compile_all(&outputs, layout));
        let needs = Needs::of(predicate.conditions.iter().chain(&outputs));
        Self::boxed(input, Arc::new(Spec { predicate, outputs, needs, probe: probe.clone() }))
    }

    fn boxed(input: BoxedOperator, spec: Arc<Spec>) -> BoxedOperator {
        Box::new(Self { input, spec, surplus: Surplus::default(), failure: None })
    }

    fn apply(&self, batch: &Batch, cx: &mut Context) -> Result<Batch> {
        let rows = self.spec.predicate.select(batch, cx)?;
        let len = rows.as_ref().map_or(batch.len, Vec::len);
        let mut columns = Vec::with_capacity(self.spec.outputs.len());
        for output in &self.spec.outputs {
            columns.push(output.evaluate_rows(batch, rows.as_deref(), cx)?);
        }
        self.spec.probe.record(|node| node.rows_filtered += (batch.len - len) as u64);
        Ok(Batch::new(columns, len))
    }

    /// The result for the rows before the first that fails, whose error is kept for later.
    fn apply_until_failure(&mut self, batch: &Batch, cx: &mut Context, mut failure: Error) -> Result<Batch> {
        let (mut good, mut bad, mut result) = (0, batch.len, Batch::default());
        while bad - good > 1 {
            runtime::check_interrupt()?;
            let middle = (good + bad) / 2;
            match self.apply(&batch.slice(0..middle), cx) {
                Ok(batch) => (good, result) = (middle, batch),
                Err(error) => (bad, failure) = (middle, error),
            }
        }
        self.failure = Some(failure);
        Ok(result)
    }
}

impl Operator for Transform {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        (self.surplus, self.failure) = (Surplus::default(), None);
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        let needs = &self.spec.needs;
        let volatile = needs.is_volatile() || needs.subqueries.iter().any(|&id| cx.subplans.is_volatile(id));
        let costly = needs.calls_routines || !needs.subqueries.is_empty();
        // Two volatile calls, such as nextval and currval, must see each other row by row.
        let exact = if needs.volatile_calls > 1 { 1 } else { wanted };
        let mut asking = wanted;
        loop {
            if let Some(failure) = self.failure.take() {
                return Err(failure);
            }
            if self.surplus.is_empty() {
                let Some(batch) = self.input.next(cx, asking)? else { return Ok(None) };
                self.surplus.put(batch);
            }
            let most = if volatile {
                exact
            } else if costly {
                asking
            } else {
                usize::MAX
            };
            let batch = self.surplus.take(most).expect("the surplus has rows");
            let result = match self.apply(&batch, cx) {
                Err(failure) if !volatile && !self.spec.needs.calls_routines => {
                    self.apply_until_failure(&batch, cx, failure)?
                }
                result => result?,
            };
            if result.len > 0 {
                return Ok(Some(result));
            }
            if !volatile {
                asking = (asking * 2).min(BATCH_ROWS);
            }
            runtime::check_interrupt()?;
        }
    }

    fn close(&mut self) {
        self.surplus = Surplus::default();
        self.input.close();
    }

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        if !self.surplus.is_empty() || self.failure.is_some() || !cx.prepare_workers(&self.spec.needs) {
            return Ok(None);
        }
        let parts = self.input.split(cx, parts)?;
        Ok(parts.map(|parts| parts.into_iter().map(|part| Self::boxed(part, self.spec.clone())).collect()))
    }

    fn expect(&mut self, rows: usize) {
        self.input.expect(rows);
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        if let Some(position) = self.spec.outputs[column].as_input().filter(|_| !self.spec.needs.is_volatile()) {
            self.input.narrow(position, filter);
        }
    }
}
