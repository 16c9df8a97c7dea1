//! LIMIT and OFFSET, and DISTINCT ON: keeping some of an ordered input's rows.

use expr::{ColumnId, Expr, Program};
use planner::plan::Plan;
use types::{BATCH_ROWS, Batch, Result, bail, positions_of};

use crate::Context;
use crate::build::Builder;
use crate::operator::{BoxedOperator, Operator};
use crate::sort::KeyChanges;

struct Limit {
    input: BoxedOperator,
    count: Option<Program>,
    offset: Option<Program>,
    /// For WITH TIES.
    ties: Option<KeyChanges>,
    /// The rows to skip and to return. `None` until the first is asked for.
    left: Option<(usize, usize)>,
    ties_remain: bool,
}

pub(crate) fn build(
    builder: &mut Builder<'_>,
    input: &Plan,
    count: Option<&Expr>,
    offset: Option<&Expr>,
    ties: &[ColumnId],
) -> Result<BoxedOperator> {
    let compile = |expr| Program::compile(expr, &[]);
    Ok(Box::new(Limit {
        ties: (!ties.is_empty()).then(|| KeyChanges::new(builder, ties, &input.output)).transpose()?,
        input: builder.build(input)?,
        count: count.map(compile),
        offset: offset.map(compile),
        left: None,
        ties_remain: false,
    }))
}

impl Limit {
    fn evaluate(&mut self, cx: &mut Context) -> Result<(usize, usize)> {
        let mut number = |program: &Option<Program>| -> Result<Option<i64>> {
            Ok(program.as_ref().map(|program| program.evaluate_once(cx)).transpose()?.and_then(|value| value.as_i64()))
        };
        let Ok(offset) = usize::try_from(number(&self.offset)?.unwrap_or(0)) else {
            bail!(INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE, "OFFSET must not be negative");
        };
        let Ok(count) = number(&self.count)?.map_or(Ok(usize::MAX), usize::try_from) else {
            bail!(INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "LIMIT must not be negative");
        };
        self.ties_remain = self.ties.is_some() && count > 0;
        if count < usize::MAX {
            self.input.expect(offset.saturating_add(count));
        }
        Ok((offset, count))
    }
}

impl Operator for Limit {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.left = None;
        self.ties.iter_mut().for_each(KeyChanges::reset);
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        let (mut skip, take) = self.left.map_or_else(|| self.evaluate(cx), Ok)?;
        while take > 0 || self.ties_remain {
            let asking = skip.saturating_add(take.min(wanted)).clamp(1, BATCH_ROWS);
            let Some(batch) = self.input.next(cx, asking)? else { break };
            let start = skip.min(batch.len);
            let mut end = start + take.min(batch.len - start);
            skip -= start;
            self.left = Some((skip, take - (end - start)));
            if let Some(ties) = &mut self.ties {
                let tied = ties.of(&batch)[end..].iter().take_while(|&&changed| !changed).count();
                end += tied;
                self.ties_remain = end == batch.len;
            }
            if end > start {
                return Ok(Some(batch.slice(start..end)));
            }
            runtime::check_interrupt()?;
        }
        (self.left, self.ties_remain) = (Some((0, 0)), false);
        Ok(None)
    }

    fn close(&mut self) {
        self.input.close();
    }
}

struct Unique {
    input: BoxedOperator,
    changes: KeyChanges,
}

pub(crate) fn build_unique(builder: &mut Builder<'_>, input: &Plan, keys: &[ColumnId]) -> Result<BoxedOperator> {
    Ok(Box::new(Unique { changes: KeyChanges::new(builder, keys, &input.output)?, input: builder.build(input)? }))
}

impl Operator for Unique {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.changes.reset();
        self.input.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        while let Some(batch) = self.input.next(cx, wanted)? {
            let firsts = positions_of(&self.changes.of(&batch), true);
            if !firsts.is_empty() {
                return Ok(Some(batch.gather(&firsts)));
            }
            runtime::check_interrupt()?;
        }
        Ok(None)
    }

    fn close(&mut self) {
        self.input.close();
    }
}
