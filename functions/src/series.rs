//! `generate_series`.

use std::cmp::Ordering;

use types::format::TimeZone;
use types::interval::Interval;
use types::named::*;
use types::numeric::Numeric;
use types::{Batch, Native, Result, Type, Vector, bail};

use crate::datetime::shift;
use crate::kernel::{Output, arguments};
use crate::{Call, Registry, RowSource};

pub(crate) fn register(registry: &mut Registry) {
    for count in [2, 3] {
        registry
            .set_returning("generate_series", &[INT4; 3][..count], INT4)
            .source(|call| integers(call, |it| it as i32));
        registry.set_returning("generate_series", &[INT8; 3][..count], INT8).source(|call| integers(call, |it| it));
        registry.set_returning("generate_series", &[NUMERIC; 3][..count], NUMERIC).source(numerics);
    }
    registry.set_returning("generate_series", [TIMESTAMP, TIMESTAMP, INTERVAL], TIMESTAMP).source(timestamps);
    registry
        .set_returning("generate_series", [TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL], TIMESTAMPTZ)
        .stable()
        .source(timestamps);
    registry
        .set_returning("generate_series", [TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL, TEXT], TIMESTAMPTZ)
        .source(timestamps);
}

/// How a value past the end compares with the end.
fn direction(sign: i128) -> Result<Ordering> {
    if sign == 0 {
        bail!(INVALID_PARAMETER_VALUE, "step size cannot equal zero");
    }
    Ok(sign.cmp(&0))
}

struct Integers<F> {
    next: i64,
    step: i64,
    remaining: u64,
    narrow: F,
}

fn integers<T: Native>(call: &Call<'_>, narrow: impl Fn(i64) -> T + Send + 'static) -> Result<Box<dyn RowSource>> {
    let argument = |position| call.args.get(position).and_then(|it: &&Vector| it.value(0).as_i64()).unwrap_or(1);
    let (next, stop, step) = (argument(0), argument(1), argument(2));
    let steps =
        if next.cmp(&stop) == direction(step.into())? { None } else { Some(stop.abs_diff(next) / step.unsigned_abs()) };
    Ok(Box::new(Integers { next, step, remaining: steps.map_or(0, |steps| steps.saturating_add(1)), narrow }))
}

impl<T: Native, F: Fn(i64) -> T + Send> RowSource for Integers<F> {
    fn next(&mut self, wanted: usize) -> Result<Option<Batch>> {
        let len = self.remaining.min(wanted as u64) as usize;
        let (mut values, mut next, step) = (vec![T::default(); len], self.next, self.step);
        for value in &mut values {
            *value = (self.narrow)(next);
            next = next.wrapping_add(step);
        }
        (self.next, self.remaining) = (next, self.remaining - len as u64);
        Ok((len > 0).then(|| Batch::from_vectors([values.into()], len)))
    }

    fn remaining(&self) -> Option<u64> {
        Some(self.remaining)
    }
}

/// Each value is computed from the one before.
struct Successors<F> {
    ty: Type,
    next: F,
}

impl<T: Output, F: FnMut() -> Result<Option<T>> + Send> RowSource for Successors<F> {
    fn next(&mut self, wanted: usize) -> Result<Option<Batch>> {
        let mut values = Vector::new(self.ty.physical());
        while values.len() < wanted
            && let Some(value) = (self.next)()?
        {
            value.push(&mut values)?;
        }
        let len = values.len();
        Ok((len > 0).then(|| Batch::from_vectors([values], len)))
    }
}

fn numerics(call: &Call<'_>) -> Result<Box<dyn RowSource>> {
    let argument = |position: usize| {
        let value = call.args.get(position).map_or(Numeric::ONE, |vector| Numeric::at(vector, 0));
        if value.scale().is_none() {
            let name = ["start value", "stop value", "step size"][position];
            bail!(INVALID_PARAMETER_VALUE, "{name} cannot be {}", if value.is_nan() { "NaN" } else { "infinity" });
        }
        Ok(value)
    };
    let (mut current, stop, step) = (argument(0)?, argument(1)?, argument(2)?);
    let past = direction(step.signum().into())?;
    let next = move || {
        let following = current.plus_unbounded(&step);
        Ok((current.compare(&stop) != past).then(|| std::mem::replace(&mut current, following)))
    };
    Ok(Box::new(Successors { ty: NUMERIC, next }))
}

fn timestamps(call: &Call<'_>) -> Result<Box<dyn RowSource>> {
    let (mut current, stop, step, zone) = arguments(call, |row| {
        let (start, stop, step) = (row.take::<i64>()?, row.take::<i64>()?, row.take::<Interval>()?);
        let zone = match call.returns.is(TIMESTAMPTZ) {
            _ if row.has_more() => TimeZone::find(row.take::<&str>()?),
            true => Ok(row.format().settings.time_zone.clone()),
            false => Ok(TimeZone::default()),
        };
        Some((start, stop, step, zone))
    });
    let (past, zone) = (direction(step.span())?, zone?);
    if !step.is_finite() {
        bail!(INVALID_PARAMETER_VALUE, "step size cannot be infinite");
    }
    let next = move || {
        if current.cmp(&stop) == past {
            return Ok(None);
        }
        let following = shift(current, step, Some(&zone))?;
        Ok(Some(std::mem::replace(&mut current, following)))
    };
    Ok(Box::new(Successors { ty: call.returns, next }))
}
