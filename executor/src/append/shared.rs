//! An Append on several cores. All workers read each large input together, and then take the small ones in turn.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use types::{Batch, Error, Result};

use crate::Context;
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};

/// An operator that a worker can borrow. It has one user at a time, and is taken out while that one runs it.
#[derive(Clone)]
pub(super) struct Input(Arc<Mutex<Option<BoxedOperator>>>);

impl Input {
    pub fn new(operator: BoxedOperator) -> Self {
        Self(Arc::new(Mutex::new(Some(operator))))
    }

    pub fn with<T>(&self, action: impl FnOnce(&mut dyn Operator) -> Result<T>) -> Result<T> {
        let mut operator = self.0.lock().take().ok_or_else(|| Error::internal("an input is in use"))?;
        let result = action(&mut *operator);
        *self.0.lock() = Some(operator);
        result
    }

    /// For an action that never waits.
    pub fn tell(&self, action: impl FnOnce(&mut dyn Operator)) {
        if let Some(operator) = &mut *self.0.lock() {
            action(&mut **operator);
        }
    }
}

/// Keeps a filter for inputs that are yet to start. A bound replaces the one before it.
pub(super) fn remember(filters: &mut Vec<(usize, RuntimeFilter)>, column: usize, filter: &RuntimeFilter) {
    let is_bound = |filter: &RuntimeFilter| matches!(filter, RuntimeFilter::Bound { .. });
    filters.retain(|(other, earlier)| !(*other == column && is_bound(earlier) && is_bound(filter)));
    filters.push((column, filter.clone()));
}

struct Part {
    current: Option<Input>,
    own: VecDeque<Input>,
    whole: Arc<Mutex<VecDeque<Input>>>,
    filters: Vec<(usize, RuntimeFilter)>,
}

/// The inputs are open.
pub(super) fn split<'a>(
    inputs: impl Iterator<Item = &'a Input>,
    parts: usize,
    cx: &mut Context,
) -> Result<Vec<BoxedOperator>> {
    let (mut own, mut whole) = (vec![VecDeque::new(); parts], VecDeque::new());
    for input in inputs {
        match input.with(|input| input.split(cx, parts))? {
            Some(pieces) => {
                pieces.into_iter().enumerate().for_each(|(at, piece)| own[at % parts].push_back(Input::new(piece)))
            }
            None => whole.push_back(input.clone()),
        }
    }
    let whole = Arc::new(Mutex::new(whole));
    let part =
        |own| -> BoxedOperator { Box::new(Part { current: None, own, whole: whole.clone(), filters: Vec::new() }) };
    Ok(own.into_iter().map(part).collect())
}

impl Operator for Part {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        Err(Error::internal("a part of a split input runs once"))
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        loop {
            if let Some(current) = &self.current
                && let Some(batch) = current.with(|input| input.next(cx, wanted))?
            {
                return Ok(Some(batch));
            }
            runtime::check_interrupt()?;
            self.current = self.own.pop_front().or_else(|| self.whole.lock().pop_front());
            let Some(current) = &self.current else { return Ok(None) };
            current.tell(|input| self.filters.iter().for_each(|(column, filter)| input.narrow(*column, filter)));
        }
    }

    fn close(&mut self) {
        self.current = None;
        self.own.clear();
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        remember(&mut self.filters, column, filter);
        self.current.iter().for_each(|current| current.tell(|input| input.narrow(column, filter)));
    }
}
