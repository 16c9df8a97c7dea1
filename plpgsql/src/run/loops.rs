//! Loops.

use std::ops::ControlFlow::{self, Break, Continue};

use parser::ast::FetchDirection;
use types::array::Array;
use types::{BATCH_ROWS, Result, Type, Value, bail, error};

use super::variable::Slot;
use super::{Flow, Frame};
use crate::CursorKind;
use crate::host::Place;
use crate::tree::{Construct, Loop, Open, Query, Sql, Statement, Target, VariableId};

/// A loop that ends early has not read much further than it went.
const FIRST_FETCH: usize = 10;
/// Looking for a cancel request costs as much as a short body.
const TURNS_BETWEEN_CHECKS: usize = 16;

#[derive(Clone, Copy)]
struct Body<'a> {
    place: Place,
    construct: Construct,
    statements: &'a [Statement],
}

/// How a loop ended, and whether it went round at all.
type Ending = Result<(Flow, bool)>;

impl<'a> Frame<'a> {
    pub(super) fn run_loop(
        &mut self,
        place: Place,
        construct: Construct,
        kind: &'a Loop,
        statements: &'a [Statement],
    ) -> Result<Flow> {
        let body = Body { place, construct, statements };
        let (flow, found) = match kind {
            Loop::Forever => return self.repeat(None, body),
            Loop::While(condition) => return self.repeat(Some(condition), body),
            Loop::Count { counter, reverse, bounds, step } => {
                self.count(*counter, *reverse, bounds, step.as_ref(), body)?
            }
            Loop::Query { targets, query } => self.each_row(targets, query, body)?,
            Loop::Cursor { record, open } => self.each_cursor_row(*record, open, body)?,
            Loop::Elements { targets, slice, array } => self.each_element(targets, *slice, array, body)?,
        };
        self.set_found(found);
        Ok(flow)
    }

    /// Runs the body once. A break has where to go after the loop.
    #[inline]
    fn turn(&mut self, body: Body<'a>) -> Result<ControlFlow<Flow>> {
        self.turns += 1;
        if self.turns.is_multiple_of(TURNS_BETWEEN_CHECKS) {
            runtime::check_interrupt()?;
        }
        let flow = self.statements(body.statements)?;
        self.location.place.set(body.place);
        Ok(match flow {
            Flow::Next => Continue(()),
            Flow::Continue(construct) if construct == body.construct => Continue(()),
            Flow::Exit(construct) if construct == body.construct => Break(Flow::Next),
            flow => Break(flow),
        })
    }

    fn repeat(&mut self, condition: Option<&Sql>, body: Body<'a>) -> Result<Flow> {
        while condition.map_or(Ok(true), |condition| self.holds(condition))? {
            if let Break(flow) = self.turn(body)? {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    fn count(
        &mut self,
        counter: VariableId,
        reverse: bool,
        bounds: &[Sql; 2],
        step: Option<&Sql>,
        body: Body<'a>,
    ) -> Ending {
        let mut integer = |sql: &Sql, what: &str| {
            let value = self.value_as(sql, Type::INT4)?.as_i64();
            value.ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "{what} of FOR loop cannot be null"))
        };
        let (first, last) = (integer(&bounds[0], "lower bound")?, integer(&bounds[1], "upper bound")?);
        let step = step.map_or(Ok(1), |step| integer(step, "BY value"))?;
        if step <= 0 {
            bail!(INVALID_PARAMETER_VALUE, "BY value of FOR loop must be greater than zero");
        }
        let mut next = first;
        while if reverse { next >= last } else { next <= last } {
            self.slots[counter].set(Value::I32(next as i32));
            if let Break(flow) = self.turn(body)? {
                return Ok((flow, true));
            }
            next += if reverse { -step } else { step };
        }
        Ok((Flow::Next, next != first))
    }

    fn each_row(&mut self, targets: &[Target], query: &Query, body: Body<'a>) -> Ending {
        let statement = self.query(query, false)?;
        let cursor = self.open_cursor(None, statement, CursorKind { scroll: Some(false), is_pinned: true })?;
        let ending = self.drain(&cursor, targets, true, body);
        self.host.close_cursor(&cursor);
        ending
    }

    fn each_cursor_row(&mut self, record: VariableId, open: &Open, body: Body<'a>) -> Ending {
        let before = self.slots[open.cursor].clone();
        let cursor = self.open(open, true)?;
        // The body may change the row that the cursor is on, so nothing is read ahead.
        let ending = self.drain(&cursor, &[Target::whole(record)], false, body);
        self.host.close_cursor(&cursor);
        if matches!(before, Slot::Scalar(Value::Null)) {
            self.slots[open.cursor] = before;
        }
        ending
    }

    fn drain(&mut self, cursor: &str, targets: &[Target], reads_ahead: bool, body: Body<'a>) -> Ending {
        let columns = self.columns_of(cursor)?;
        let (mut wanted, mut found, mut batches) = (if reads_ahead { FIRST_FETCH } else { 1 }, false, Vec::new());
        loop {
            let rows = self.host.fetch(cursor, FetchDirection::Forward(wanted as i64), &mut |batch| {
                batches.push(batch);
                Ok(())
            })?;
            if rows == 0 && !found {
                self.assign_row(targets, &columns, None)?;
            }
            found |= rows > 0;
            for batch in batches.drain(..) {
                for row in 0..batch.len {
                    self.assign_row(targets, &columns, Some(batch.row(row)))?;
                    if let Break(flow) = self.turn(body)? {
                        return Ok((flow, true));
                    }
                }
            }
            if rows < wanted as u64 {
                return Ok((Flow::Next, found));
            }
            wanted = if reads_ahead { (wanted * 2).min(BATCH_ROWS) } else { 1 };
        }
    }

    fn each_element(&mut self, targets: &[Target], slice: usize, array: &Sql, body: Body<'a>) -> Ending {
        let (value, ty) = self.typed_value(array)?;
        let Some(bytes) = value.as_bytes().or((!value.is_null()).then_some(&[])) else {
            bail!(NULL_VALUE_NOT_ALLOWED, "FOREACH expression must not be null");
        };
        let Some(element) = ty.element() else {
            bail!(DATATYPE_MISMATCH, "FOREACH expression must yield an array, not type {ty}")
        };
        let Array { dimensions, values, .. } = Array::decode(bytes);
        let Some(outer) = dimensions.len().checked_sub(slice) else {
            bail!(ARRAY_SUBSCRIPT_ERROR, "slice dimension ({slice}) is out of the valid range 0..{}", dimensions.len());
        };
        match (slice > 0, targets.len() == 1 && self.type_of(&targets[0])?.element().is_some()) {
            (true, false) => bail!(DATATYPE_MISMATCH, "FOREACH ... SLICE loop variable must be of an array type"),
            (false, true) => bail!(DATATYPE_MISMATCH, "FOREACH loop variable must not be of an array type"),
            _ => {}
        }
        let size = dimensions[outer..].iter().map(|dimension| dimension.len as usize).product();
        for start in (0..values.len()).step_by(size) {
            let (value, ty) = match slice {
                0 => (values.value(start), element),
                _ => (
                    Array::shaped(element, &dimensions[outer..], values.slice(start..start + size)).to_value(),
                    ty.base(),
                ),
            };
            match targets {
                [target] => self.assign(target, value, Some(ty))?,
                _ if !ty.is_row() => bail!(DATATYPE_MISMATCH, "cannot assign non-composite value to a row variable"),
                _ => {
                    let row = self.take_apart(&value, ty)?;
                    self.assign_row(targets, &row.shape.unwrap_or_default(), row.fields)?;
                }
            }
            if let Break(flow) = self.turn(body)? {
                return Ok((flow, true));
            }
        }
        Ok((Flow::Next, !values.is_empty()))
    }
}
