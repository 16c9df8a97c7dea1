//! A set of groups with their running states.

use std::ops::Range;
use std::sync::Arc;

use functions::{Accumulator, Call, Environment, Groups};
use types::{Batch, Column, NO_ROW, Result, Vector, positions_of};

use super::spec::{CallSpec, Spec};
use crate::hash::{KeyTable, PARTITIONS, Partitioner, partition_of};
use crate::rows::RowBuffer;
use crate::sort::{Merger, Sorter};
use crate::spool::Stored;
use crate::{Budget, Context};

/// A table takes at least this many groups before it spills, so that each pass makes headway.
const LEAST_GROUPS: usize = 1024;

/// Once its budget is used up it takes no new group, and their rows are put aside for a later pass.
pub(super) struct Grouper {
    spec: Arc<Spec>,
    table: KeyTable,
    keys: RowBuffer,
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
            waiting: call.ordering.as_ref().map(|_| Sorter::new(memory)),
        };
        Self {
            spec: spec.clone(),
            table: KeyTable::new(spec.layout.width()),
            keys: RowBuffer::default(),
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
        self.table.memory() + self.keys.memory() + self.calls.iter().map(of_call).sum::<usize>()
    }

    pub fn reserve(&mut self, groups: usize) {
        self.table.reserve(groups);
    }

    /// The group of each of these keys, made if need be.
    pub fn groups_of(&mut self, keys: &Batch) -> Vec<u32> {
        let (groups, new_rows) = self.table.insert(&self.spec.layout.pack(&keys.columns, keys.len));
        self.keys.append_rows(keys, &new_rows);
        self.calls.iter_mut().for_each(|call| call.accumulator.resize(self.keys.len()));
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
            let mut groups = self.table.find(&packed);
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
        for (state, call) in self.calls.iter_mut().zip(&self.spec.calls) {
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
            match (&mut state.waiting, &call.ordering) {
                (Some(sorter), Some(ordering)) => sorter.push(&rows, |keys| ordering.write_keys(&rows, keys))?,
                _ => accumulate_numbered(&mut *state.accumulator, call, &rows, environment)?,
            }
        }
        Ok(())
    }

    /// Ends the input. Returns the rows that were put aside, by partition, and the bytes that they take on disk.
    pub fn finish(&mut self, cx: &Context) -> Result<(Vec<Vec<Stored>>, u64)> {
        for (state, call) in self.calls.iter_mut().zip(&self.spec.calls) {
            state.seen = None;
            let mut sorted = Merger::new(state.waiting.take().into_iter().collect())?;
            while let Some(rows) = sorted.next()? {
                accumulate_numbered(&mut *state.accumulator, call, &rows, &*cx.statement().environment)?;
            }
        }
        let overflow = self.overflow.take().map(Partitioner::finish).transpose()?;
        Ok(overflow.map(|(partitions, keeper)| (partitions, keeper.spilled_bytes())).unwrap_or_default())
    }

    /// Lets go of what only finding groups needs.
    pub fn drop_table(&mut self) {
        self.table = KeyTable::new(self.spec.layout.width());
    }

    /// The groups in each partition.
    pub fn partition(&self) -> Result<Vec<Vec<u32>>> {
        let mut lists = vec![Vec::new(); PARTITIONS];
        for start in (0..self.len()).step_by(types::BATCH_ROWS) {
            runtime::check_interrupt()?;
            let keys = self.keys_in(start..self.len().min(start + types::BATCH_ROWS));
            for (group, hash) in (start as u32..).zip(self.spec.layout.pack(&keys.columns, keys.len).hashes) {
                lists[partition_of(hash, self.level)].push(group);
            }
        }
        Ok(lists)
    }

    pub fn absorb(&mut self, other: &Self, groups: &[u32]) -> Result<()> {
        for from in groups.chunks(types::BATCH_ROWS) {
            runtime::check_interrupt()?;
            let into = self
                .groups_of(&Batch::from_vectors(other.keys.columns().iter().map(|key| key.gather(from)), from.len()));
            for (ours, theirs) in self.calls.iter_mut().zip(&other.calls) {
                ours.accumulator.merge(&*theirs.accumulator, from, &into)?;
            }
        }
        self.budget.require(self.memory())
    }

    fn keys_in(&self, groups: Range<usize>) -> Batch {
        Batch::from_vectors(self.keys.columns().iter().map(|key| key.slice(groups.clone())), groups.len())
    }

    pub fn results(&self, groups: Range<usize>, cx: &Context) -> Result<Batch> {
        let mut batch = self.keys_in(groups.clone());
        for call in &self.calls {
            batch.columns.push(Arc::new(call.accumulator.finish(groups.clone(), &*cx.statement().environment)?));
        }
        Ok(batch)
    }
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
