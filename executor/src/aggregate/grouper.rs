//! A set of groups with their running states.

use std::ops::Range;
use std::sync::Arc;

use functions::{Accumulator, Call, Environment, Groups};
use types::{Batch, Column, NO_ROW, Result, Vector, positions_of};

use super::groups::{GroupKeys, batches};
use super::spec::{CallSpec, Spec};
use crate::hash::{KeyTable, PARTITIONS, Partitioner, partition_of};
use crate::sort::{Merger, Sorter};
use crate::spool::Stored;
use crate::{Budget, Context};

/// A table takes at least this many groups before it spills, so that each pass makes headway.
const LEAST_GROUPS: usize = 1024;

/// Once its budget is used up it takes no new group, and their rows are put aside for a later pass.
pub(super) struct Grouper {
    spec: Arc<Spec>,
    keys: GroupKeys,
    /// The groups whose states went to another grouper. Empty if none did.
    given_up: Vec<bool>,
    calls: Vec<CallState>,
    budget: Budget,
    level: u32,
    overflow: Option<Partitioner>,
}

struct CallState {
    accumulator: Box<dyn Accumulator>,
    seen: Option<KeyTable>,
    /// The rows of an ordered call wait here until all are known.
    waiting: Option<Sorter>,
}

impl Grouper {
    pub fn new(spec: &Arc<Spec>, memory: usize, level: u32) -> Self {
        let state = |call: &CallSpec| CallState {
            accumulator: call.start(),
            seen: call.distinct.as_ref().map(|layout| KeyTable::new(layout.width())),
            waiting: call.ordering.as_ref().map(|ordering| Sorter::new(ordering.clone(), memory)),
        };
        Self {
            spec: spec.clone(),
            keys: GroupKeys::new(&spec.key_types, &spec.layout),
            given_up: Vec::new(),
            calls: spec.calls.iter().map(state).collect(),
            budget: Budget::new(memory),
            level,
            overflow: None,
        }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn memory(&self) -> usize {
        let of_call = |call: &CallState| call.accumulator.memory() + call.seen.as_ref().map_or(0, KeyTable::memory);
        self.keys.memory() + self.calls.iter().map(of_call).sum::<usize>()
    }

    /// Whether further groups would be put aside.
    pub fn is_full(&self) -> bool {
        self.overflow.is_some()
    }

    pub fn expect_partition(&mut self, groups: usize) {
        self.keys.expect_scattered(groups);
    }

    /// The group of each of these keys, made if need be.
    pub fn groups_of(&mut self, keys: &Batch) -> Vec<u32> {
        let (groups, count) = (self.keys.insert(&self.spec.layout, keys), self.keys.len());
        keepers(&mut self.calls, &self.spec).for_each(|(state, _)| state.accumulator.resize(count));
        groups
    }

    pub fn add(&mut self, prepared: &Batch, cx: &Context) -> Result<()> {
        let environment = &*cx.statement().environment;
        let keys = Batch::new(prepared.columns[..self.spec.key_types.len()].to_vec(), prepared.len);
        if keys.columns.is_empty() {
            if self.len() == 0 {
                self.groups_of(&Batch::unit());
            }
            self.update(prepared, Groups::All(0), environment)?;
        } else if let Some(overflow) = &mut self.overflow {
            let packed = self.spec.layout.pack(&keys.columns, keys.len);
            let mut groups = self.keys.find(&self.spec.layout, &keys);
            let (known, unknown): (Vec<u32>, Vec<u32>) =
                (0..keys.len as u32).partition(|&row| groups[row as usize] != NO_ROW);
            overflow.add(prepared, &packed.hashes, unknown.into_iter())?;
            groups.retain(|&group| group != NO_ROW);
            self.update(&prepared.gather(&known), Groups::Each(&groups), environment)?;
        } else {
            let groups = self.groups_of(&keys);
            self.update(prepared, Groups::Each(&groups), environment)?;
        }
        let memory = self.memory();
        if !self.budget.allows(memory) {
            if self.overflow.is_none() && self.len() >= LEAST_GROUPS {
                self.overflow = Some(Partitioner::new(self.level, Budget::new(0)));
            }
            self.budget.require(memory)?;
        }
        Ok(())
    }

    fn update(&mut self, prepared: &Batch, groups: Groups<'_>, environment: &dyn Environment) -> Result<()> {
        for (state, call) in keepers(&mut self.calls, &self.spec) {
            let (columns, flags) = (&prepared.columns[call.columns.clone()], call.flags(prepared));
            if flags.is_none() && state.seen.is_none() && state.waiting.is_none() {
                accumulate(&mut *state.accumulator, call, groups, columns, prepared.len, environment)?;
                continue;
            }
            let numbers: Vec<i32> = match groups {
                Groups::All(group) => vec![group as i32; prepared.len],
                Groups::Each(groups) => bytemuck::cast_slice(groups).to_vec(),
            };
            let mut rows = Batch::new([&[Arc::new(Vector::from(numbers))], columns].concat(), prepared.len);
            if let Some(flags) = flags {
                rows = rows.gather(&positions_of(flags, true));
            }
            if let (Some(seen), Some(layout)) = (&mut state.seen, &call.distinct) {
                rows = rows.gather(&seen.insert(&layout.pack(&rows.columns, rows.len)).1);
            }
            match &mut state.waiting {
                Some(sorter) => sorter.push(&rows)?,
                None => accumulate_numbered(&mut *state.accumulator, call, &rows, environment)?,
            }
        }
        Ok(())
    }

    /// Ends the input. Returns the rows that were put aside, by partition, and the bytes that they take on disk.
    pub fn finish(&mut self, cx: &Context) -> Result<(Vec<Vec<Stored>>, u64)> {
        for (state, call) in self.calls.iter_mut().zip(&self.spec.calls) {
            state.seen = None;
            let Some(sorter) = state.waiting.take() else { continue };
            let mut sorted = Merger::new(vec![sorter], cx.workers())?;
            while let Some(rows) = sorted.next()? {
                accumulate_numbered(&mut *state.accumulator, call, &rows, &*cx.statement().environment)?;
                self.budget.require(self.keys.memory() + state.accumulator.memory())?;
            }
        }
        let overflow = self.overflow.take().map(Partitioner::finish).transpose()?;
        Ok(overflow.map(|(partitions, keeper)| (partitions, keeper.spilled_bytes())).unwrap_or_default())
    }

    /// Lets go of what only finding groups needs.
    pub fn drop_table(&mut self) {
        self.keys.drop_tables();
    }

    /// The groups in each partition.
    pub fn partition(&self) -> Result<Vec<Vec<u32>>> {
        let mut lists = vec![Vec::new(); PARTITIONS];
        for groups in batches(self.len()) {
            runtime::check_interrupt()?;
            let keys = self.keys.get(groups.clone());
            for (group, hash) in groups.zip(self.spec.layout.pack(&keys.columns, keys.len).hashes) {
                lists[partition_of(hash, self.level)].push(group as u32);
            }
        }
        Ok(lists)
    }

    pub fn absorb(&mut self, other: &Self, groups: &[u32]) -> Result<()> {
        for from in groups.chunks(types::BATCH_ROWS) {
            runtime::check_interrupt()?;
            let into = self.groups_of(&other.keys.gather(from));
            self.merge(other, from, &into)?;
        }
        self.budget.require(self.memory())
    }

    /// Adds each of `finest`'s groups, which have every key, to its group in each grouping set.
    pub fn roll_up(&mut self, finest: &Self) -> Result<()> {
        for groups in batches(finest.len()) {
            let from: Vec<u32> = groups.clone().map(|group| group as u32).collect();
            finest.spec.for_each_set(&finest.keys.get(groups), |keys| {
                let into = self.groups_of(keys);
                self.merge(finest, &from, &into)
            })?;
            self.budget.require(self.memory())?;
        }
        Ok(())
    }

    /// Takes over the states of the groups that both have, so that each key is left in one of them. Nothing else moves.
    pub fn take_common_groups(&mut self, other: &mut Self) -> Result<()> {
        other.given_up.resize(other.len(), false);
        let find = |groups: Range<usize>| {
            runtime::check_interrupt()?;
            let found = self.keys.find(&self.spec.layout, &other.keys.get(groups.clone()));
            let common = groups.zip(found).filter(|&(theirs, ours)| ours != NO_ROW && !other.given_up[theirs]);
            Ok(common.map(|(theirs, ours)| (theirs as u32, ours)).unzip())
        };
        let common: Vec<(Vec<u32>, Vec<u32>)> = runtime::parallel(batches(other.len()).collect(), find)?;
        for (from, into) in common {
            runtime::check_interrupt()?;
            self.merge(other, &from, &into)?;
            from.into_iter().for_each(|group| other.given_up[group as usize] = true);
        }
        self.budget.require(self.memory())
    }

    fn merge(&mut self, other: &Self, from: &[u32], into: &[u32]) -> Result<()> {
        let pairs = self.calls.iter_mut().zip(&other.calls).zip(&self.spec.calls);
        let mut kept = pairs.filter(|(_, call)| call.keeper.is_none());
        kept.try_for_each(|((ours, theirs), _)| ours.accumulator.merge(&*theirs.accumulator, from, into))
    }

    /// It may have no rows.
    pub fn results(&self, groups: Range<usize>, cx: &Context) -> Result<Batch> {
        let given_up = self.given_up.get(groups.clone()).filter(|flags| flags.contains(&true));
        let kept = given_up.map(|flags| positions_of(flags, false));
        if kept.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Batch::default());
        }
        let (mut batch, environment) = (self.keys.get(groups.clone()), &*cx.statement().environment);
        for (state, call) in self.calls.iter().zip(&self.spec.calls) {
            let keeper = &*call.keeper.map_or(state, |keeper| &self.calls[keeper]).accumulator;
            batch.columns.push(Arc::new(state.accumulator.finish_from(keeper, groups.clone(), environment)?));
        }
        Ok(kept.map(|kept| batch.gather(&kept)).unwrap_or(batch))
    }
}

/// The calls that keep states of their own.
fn keepers<'a>(states: &'a mut [CallState], spec: &'a Spec) -> impl Iterator<Item = (&'a mut CallState, &'a CallSpec)> {
    states.iter_mut().zip(&spec.calls).filter(|(_, call)| call.keeper.is_none())
}

/// For rows whose first column is the group's number.
fn accumulate_numbered(
    accumulator: &mut dyn Accumulator,
    call: &CallSpec,
    rows: &Batch,
    environment: &dyn Environment,
) -> Result<()> {
    let groups = Groups::Each(bytemuck::cast_slice(rows.columns[0].values::<i32>()));
    accumulate(accumulator, call, groups, &rows.columns[1..], rows.len, environment)
}

fn accumulate(
    accumulator: &mut dyn Accumulator,
    call: &CallSpec,
    groups: Groups<'_>,
    columns: &[Column],
    len: usize,
    environment: &dyn Environment,
) -> Result<()> {
    if len == 0 {
        return Ok(());
    }
    let args: smallvec::SmallVec<[&Vector; 2]> = columns[..call.arg_types.len()].iter().map(|arg| &**arg).collect();
    accumulator
        .update(groups, &Call { args: &args, arg_types: &call.arg_types, returns: call.returns, len, environment })
}
