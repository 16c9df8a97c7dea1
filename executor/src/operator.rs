//! The interface between the nodes of a running plan.

use std::sync::Arc;

use storage::am::JoinFilter;
use types::{Batch, CompareOp, Result, Type, Value};

use crate::Context;

pub(crate) type BoxedOperator = Box<dyn Operator>;

/// Returns its plan node's `output` columns, in that order.
pub(crate) trait Operator: Send {
    /// Starts, or starts again with the context's present variables. It reads no rows.
    fn open(&mut self, cx: &mut Context) -> Result<()>;

    /// Never an empty batch, and `None` again after the end. `wanted` is how many rows the caller can surely use: an operator may return more, but not
    /// at the price of a side effect.
    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>>;

    /// Lets go of snapshots and memory. It may come at any time, and `open` may follow.
    fn close(&mut self);

    /// Hands the remaining rows to `parts` open operators, which return them in no order and must all be drained.
    /// `None` if order matters here or there is too little to share.
    fn split(&mut self, _cx: &mut Context, _parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        Ok(None)
    }

    /// Says that until the next `open` only about this many rows will be read, which bounds reading ahead.
    fn expect(&mut self, _rows: usize) {}

    /// Says that until the next `open` the caller will drop rows whose output `column` fails the filter.
    fn narrow(&mut self, _column: usize, _filter: &RuntimeFilter) {}
}

/// What a join or a sort has learned of the rows that it can use.
#[derive(Clone)]
pub(crate) enum RuntimeFilter {
    Keys(Arc<JoinFilter>),
    /// Each bound is at least as tight as the one before.
    Bound {
        op: CompareOp,
        value: Value,
        ty: Type,
        keeps_nulls: bool,
    },
}
