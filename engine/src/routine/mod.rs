//! Running the routines that users define.
//!
//! A routine's statements run on its caller's connection, through the same planner and executor as any others. Each
//! connection keeps its routines compiled, with their plans, until the catalog changes.

mod body;
mod call;
mod frame;
mod host;
mod internal;
mod loan;
mod sql_body;
mod trigger;

use std::sync::Arc;

use catalog::RoutineBody;
use executor::{Budget, Spool};
use functions::{Body, Call, Registry, RoutineUse, RowSource};
use types::{Batch, Error, Result, Type, Value, Vector};

pub(crate) use self::body::validate;
pub(crate) use self::frame::Nesting;
pub(crate) use self::loan::{as_query, is_used_by_caller, with_context, with_lender};
pub(crate) use self::trigger::{call_trigger, find_trigger_function, is_self_contained};
use crate::Environment;

pub(crate) fn register(registry: &mut Registry) {
    registry
        .set_returning("transition_table", [Type::TEXT], Type::RECORD)
        .stable()
        .hidden()
        .source(trigger::transition_table);
}

fn arguments_at(call: &Call<'_>, row: usize) -> smallvec::SmallVec<[Value; 4]> {
    call.args.iter().map(|arg| arg.value(if arg.len() == 1 { 0 } else { row })).collect()
}

/// One call for each row.
pub(crate) fn call_routine(environment: &Environment, used: &'static RoutineUse, call: &Call<'_>) -> Result<Vector> {
    with_context(environment, |cx| {
        let routine = cx.routine(used.oid)?;
        if let RoutineBody::Internal(function) = routine.body {
            let Body::Scalar(kernel) = &function.body else { return Err(Error::internal("not a scalar function")) };
            return kernel(call);
        }
        cx.in_routine(&routine, false, |session| {
            let body = session.compiled(&routine, used)?;
            if let body::Compiled::Plpgsql(function) = &*body {
                return plpgsql::call_each(session, function, call, routine.strict);
            }
            let mut results = Vector::with_capacity(used.returns.physical(), call.len);
            for row in 0..call.len {
                results.push(&body.call_scalar(session, &routine, &arguments_at(call, row))?);
            }
            Ok(results)
        })
    })
}

/// The routine runs to its end before its first row is read.
pub(crate) fn call_set_routine(
    environment: &Environment,
    used: &'static RoutineUse,
    call: &Call<'_>,
) -> Result<Box<dyn RowSource>> {
    with_context(environment, |cx| {
        let (routine, arguments) = (cx.routine(used.oid)?, arguments_at(call, 0));
        if let RoutineBody::Internal(function) = routine.body {
            let Body::SetReturning(start) = &function.body else { return Err(Error::internal("not a set function")) };
            return start(call);
        }
        let mut spool = Spool::new(Budget::new(cx.settings().work_mem));
        if !(routine.strict && arguments.iter().any(Value::is_null)) {
            let keep = &mut |batch| spool.push(batch);
            cx.in_routine(&routine, false, |session| {
                session.compiled(&routine, used)?.call(session, &arguments, keep)
            })?;
        }
        Ok(Box::new(Spooled { spool: Arc::new(spool), columns: None, next: 0, at_hand: None }))
    })
}

struct Spooled {
    spool: Arc<Spool>,
    /// Those to give, unless that is all of them.
    columns: Option<Vec<usize>>,
    next: u64,
    /// A batch that has rows left, and the number of its first.
    at_hand: Option<(Batch, u64)>,
}

impl RowSource for Spooled {
    fn next(&mut self, wanted: usize) -> Result<Option<Batch>> {
        if self.at_hand.as_ref().is_none_or(|(batch, first)| first + batch.len as u64 == self.next) {
            self.at_hand = self.spool.batch_at(self.next)?;
        }
        let Some((batch, first)) = &self.at_hand else { return Ok(None) };
        let start = (self.next - first) as usize;
        let rows = batch.slice(start..batch.len.min(start.saturating_add(wanted)));
        self.next += rows.len as u64;
        Ok(Some(match &self.columns {
            Some(columns) => rows.project(columns),
            None => rows,
        }))
    }

    fn remaining(&self) -> Option<u64> {
        Some(self.spool.rows() - self.next)
    }

    fn again(&self) -> Option<Box<dyn RowSource>> {
        Some(Box::new(Self { spool: self.spool.clone(), columns: self.columns.clone(), next: 0, at_hand: None }))
    }
}
