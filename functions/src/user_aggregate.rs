//! Aggregates that users define, from a transition function and a final function.

use std::ops::Range;

use types::format::parse_text;
use types::{Error, Result, Type, Value, Vector, bail};

use crate::{Accumulator, Body, Call, Environment, Fold, FunctionRef, Groups};

/// Its states cannot be merged, so the executor gives it each group's rows in one place.
pub(crate) struct Folding {
    fold: &'static Fold,
    arg_types: Vec<Type>,
    returns: Type,
    groups: Vec<Group>,
    bytes: usize,
}

#[derive(Clone, Default)]
struct Group {
    /// None until a row has changed it.
    state: Option<Value>,
    /// How many rows are in it.
    rows: usize,
    direct: Vec<Value>,
}

impl Folding {
    pub fn new(fold: &'static Fold, arg_types: &[Type], returns: Type) -> Self {
        Self { fold, arg_types: arg_types.to_vec(), returns, groups: Vec::new(), bytes: 0 }
    }

    fn initial(&self, environment: &dyn Environment) -> Result<Value> {
        let Fold { initial, state, .. } = self.fold;
        initial.as_ref().map_or(Ok(Value::Null), |text| parse_text(*state, text, &environment.format()))
    }
}

fn apply(
    function: FunctionRef,
    args: &[Value],
    types: &[Type],
    returns: Type,
    environment: &dyn Environment,
) -> Result<Value> {
    let Body::Scalar(kernel) = &function.body else { return Err(Error::internal("an aggregate's part is not scalar")) };
    let vectors: Vec<_> = args.iter().zip(types).map(|(value, ty)| Vector::single(ty.physical(), value)).collect();
    let args: Vec<_> = vectors.iter().collect();
    Ok(kernel(&Call { args: &args, arg_types: types, returns, len: 1, environment })?.value(0))
}

fn heap_bytes(value: Option<&Value>) -> usize {
    value.and_then(Value::as_bytes).map_or(0, <[u8]>::len)
}

fn unmergeable() -> Result<()> {
    Err(Error::internal("the states of a user-defined aggregate cannot be merged"))
}

impl Accumulator for Folding {
    fn resize(&mut self, groups: usize) {
        self.groups.resize(groups, Group::default());
    }

    fn update(&mut self, groups: Groups<'_>, call: &Call<'_>) -> Result<()> {
        let (fold, initial) = (self.fold, self.initial(call.environment)?);
        let (direct, aggregated) = call.args.split_at(fold.direct.unwrap_or(0));
        let types: Vec<_> = [fold.state].into_iter().chain(self.arg_types[direct.len()..].iter().copied()).collect();
        for row in 0..call.len {
            runtime::check_interrupt()?;
            let group = match groups {
                Groups::All(group) => &mut self.groups[group as usize],
                Groups::Each(groups) => &mut self.groups[groups[row] as usize],
            };
            group.direct = direct.iter().map(|arg| arg.value(row)).collect();
            let state = group.state.as_ref().unwrap_or(&initial).clone();
            let mut args: Vec<_> = [state].into_iter().chain(aggregated.iter().map(|arg| arg.value(row))).collect();
            let next = match () {
                () if fold.is_strict && args[1..].iter().any(Value::is_null) => continue,
                // Without an initial state, the first value is the state.
                () if fold.is_strict && group.state.is_none() && initial.is_null() => args.swap_remove(1),
                () => apply(fold.transition, &args, &types, fold.state, call.environment)?,
            };
            if fold.inverse.is_some() && next.is_null() {
                bail!(NULL_VALUE_NOT_ALLOWED, "moving-aggregate transition function must not return null");
            }
            self.bytes = self.bytes + heap_bytes(Some(&next)) - heap_bytes(group.state.as_ref());
            (group.state, group.rows) = (Some(next), group.rows + 1);
        }
        Ok(())
    }

    fn retract(&mut self, call: &Call<'_>) -> Result<bool> {
        let (fold, group) = (self.fold, &mut self.groups[0]);
        let Some(inverse) = fold.inverse else { return Ok(false) };
        let types = [&[fold.state], &self.arg_types[..]].concat();
        for row in (0..call.len).filter(|&row| !fold.is_strict || call.args.iter().all(|arg| !arg.is_null(row))) {
            runtime::check_interrupt()?;
            let args: Vec<_> =
                group.state.take().into_iter().chain(call.args.iter().map(|arg| arg.value(row))).collect();
            group.rows -= 1;
            if group.rows > 0 {
                match apply(inverse, &args, &types, fold.state, call.environment)? {
                    Value::Null => return Ok(false),
                    state => group.state = Some(state),
                }
            }
        }
        self.bytes = heap_bytes(group.state.as_ref());
        Ok(true)
    }

    fn merge(&mut self, _: &dyn Accumulator, _: &[u32], _: &[u32]) -> Result<()> {
        unmergeable()
    }

    fn prepend(&mut self, _: &[u32], _: &[u32]) -> Result<()> {
        unmergeable()
    }

    fn finish(&self, groups: Range<usize>, environment: &dyn Environment) -> Result<Vector> {
        let (fold, initial) = (self.fold, self.initial(environment)?);
        let passed = if fold.finish_extra { self.arg_types.len() } else { fold.direct.unwrap_or(0) };
        let types: Vec<_> = [fold.state].into_iter().chain(self.arg_types[..passed].iter().copied()).collect();
        let mut results = Vector::with_capacity(self.returns.physical(), groups.len());
        for group in &self.groups[groups] {
            let mut args = vec![group.state.as_ref().unwrap_or(&initial).clone()];
            args.extend_from_slice(&group.direct);
            args.resize(types.len(), Value::Null);
            results.push(&match fold.finish {
                Some(finish) => apply(finish, &args, &types, self.returns, environment)?,
                None => args.swap_remove(0),
            });
        }
        Ok(results)
    }

    fn memory(&self) -> usize {
        self.bytes + self.groups.capacity() * size_of::<Group>()
    }
}
