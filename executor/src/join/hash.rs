//! Hash joins and nested loops: the joins that hold their right side.
//!
//! If that side outgrows its budget, both sides are divided by hash on disk, and each partition is a join of its own.
//!
//! A join that is run a second time on an unchanged right side keeps that side for its further runs.

use std::sync::Arc;

use expr::Program;
use parking_lot::Mutex;
use storage::am::JoinFilter;
use types::{Batch, Column, Result, Vector};

use super::Spec;
use super::held::{Held, HeldMatcher};
use super::pairing::Pairing;
use crate::build::evaluate_all;
use crate::hash::{PARTITIONS, Partitioner, integers};
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};
use crate::parallel::{Part, for_each_part};
use crate::rescan::{Dependence, Stamp};
use crate::spool::{Stored, StoredRows};
use crate::{Budget, Context};

/// Rows that are still too many after this many divisions share few keys, and no further one would help.
const MOST_LEVELS: u32 = 3;
/// For each held row: its chain, its share of the directory and its key.
const ROW_OVERHEAD: usize = 24;
/// From this many rows on, the columns are put together on all cores.
const MANY_ROWS: usize = 1 << 16;
/// A filter of more keys is too large for the cache to be worth asking.
const MOST_FILTER_KEYS: usize = 1 << 22;

pub(super) struct HashJoin {
    spec: Arc<Spec>,
    left: BoxedOperator,
    right: BoxedOperator,
    level: u32,
    state: State,
    dependence: Option<Dependence>,
    /// Of the present run, and whether the run before had the same.
    stamp: Option<Stamp>,
    repeats: bool,
    kept: Option<Built>,
}

/// The right side, with the filters that its keys give to columns of the left one.
#[derive(Clone)]
struct Built {
    held: Arc<Held>,
    filters: Vec<(usize, RuntimeFilter)>,
}

enum State {
    Unbuilt,
    Probing(Pairing),
    Divided(Partitions),
    Empty,
}

/// What one worker read of the right side. In `batches`, the keys follow the row's columns.
struct Collected {
    batches: Vec<Batch>,
    budget: Budget,
    memory: usize,
    overflow: Option<Partitioner>,
}

impl HashJoin {
    pub fn boxed(
        spec: Arc<Spec>,
        [left, right]: [BoxedOperator; 2],
        level: u32,
        dependence: Option<Dependence>,
    ) -> BoxedOperator {
        Box::new(Self {
            spec,
            left,
            right,
            level,
            state: State::Unbuilt,
            dependence,
            stamp: None,
            repeats: false,
            kept: None,
        })
    }

    fn collect(spec: &Spec, level: u32, mut part: Part<'_>) -> Result<Collected> {
        let budget = Budget::new(part.cx.budget().limit() * 2 / part.count);
        let mut collected = Collected { batches: Vec::new(), budget, memory: 0, overflow: None };
        while let Some(mut batch) = part.next()? {
            collected.memory += batch.memory() + ROW_OVERHEAD * batch.len;
            let computed = spec.right_keys.iter().filter(|key| key.as_input().is_none());
            let keys = computed.map(|key| key.evaluate(&batch, part.cx)).collect::<Result<Vec<_>>>()?;
            batch.columns.extend(keys);
            collected.batches.push(batch);
            if collected.overflow.is_none() && collected.budget.allows(collected.memory) {
                continue;
            }
            if spec.right_keys.is_empty() || level == MOST_LEVELS {
                collected.budget.require(collected.memory)?;
            } else {
                collected.spill(spec, level)?;
            }
        }
        Ok(collected)
    }

    fn build(&mut self, cx: &mut Context) -> Result<State> {
        if let Some(kept) = self.kept.clone() {
            kept.held.forget_matches();
            return Ok(self.probe(kept));
        }
        let (spec, level) = (&self.spec, self.level);
        let parts = for_each_part(&mut *self.right, cx, &spec.needs, |part| Self::collect(spec, level, part))?;
        if parts.iter().any(|part| part.overflow.is_some()) {
            return self.divide(parts, cx).map(State::Divided);
        }
        spec.probe.record_memory(parts.iter().map(|part| part.memory).sum());
        let (batches, budgets): (Vec<_>, _) = parts.into_iter().map(|part| (part.batches, part.budget)).unzip();
        let (rows, keys) = separate_keys(spec, concatenate(spec, batches.into_iter().flatten().collect())?);
        let mut filters = Vec::new();
        if !spec.kind.keeps_unmatched_left() && cx.statement().limits.push_down && rows.len <= MOST_FILTER_KEYS {
            let strict_keys =
                keys.iter().zip(&spec.left_keys).zip(&spec.nulls_match).filter(|(_, nulls_match)| !**nulls_match);
            for ((key, left_key), _) in strict_keys.filter(|_| rows.len > 0) {
                if let (Some(position), Some(values)) = (left_key.as_input(), integers(key)) {
                    filters.push((position, RuntimeFilter::Keys(Arc::new(JoinFilter::new(&values)))));
                }
            }
        }
        let built = Built { held: Arc::new(Held::new(spec, rows, &keys, budgets)?), filters };
        self.kept = self.repeats.then(|| built.clone());
        Ok(self.probe(built))
    }

    fn probe(&mut self, Built { held, filters }: Built) -> State {
        if held.is_empty() && !self.spec.kind.keeps_unmatched_left() {
            return State::Empty;
        }
        filters.iter().for_each(|(position, filter)| self.left.narrow(*position, filter));
        State::Probing(Pairing::new(self.spec.clone(), HeldMatcher::boxed(self.spec.clone(), held)))
    }

    fn divide(&mut self, right: Vec<Collected>, cx: &mut Context) -> Result<Partitions> {
        let (spec, level) = (&self.spec, self.level);
        let mut tasks: Vec<[Vec<Stored>; 2]> = vec![Default::default(); PARTITIONS];
        let mut add = |side: usize, partitioner: Partitioner| -> Result<()> {
            let (partitions, keeper) = partitioner.finish()?;
            spec.probe.record(|node| node.spilled_bytes += keeper.spilled_bytes());
            tasks.iter_mut().zip(partitions).for_each(|(task, rows)| task[side].extend(rows));
            Ok(())
        };
        for mut part in right {
            part.spill(spec, level)?;
            part.overflow.into_iter().try_for_each(|partitioner| add(1, partitioner))?;
        }
        let left = for_each_part(&mut *self.left, cx, &spec.needs, |mut part| {
            let mut partitioner = Partitioner::new(level, Budget::new(0));
            while let Some(batch) = part.next()? {
                let keys = spec.layout.pack(&evaluate_all(&spec.left_keys, &batch, part.cx)?, batch.len);
                partitioner.add(&batch, &keys.hashes, 0..batch.len as u32)?;
            }
            Ok(partitioner)
        })?;
        left.into_iter().try_for_each(|partitioner| add(0, partitioner))?;
        Ok(Partitions { spec: spec.clone(), level: level + 1, tasks: Arc::new(Mutex::new(tasks)), current: None })
    }

    fn prepare(&mut self, cx: &mut Context) -> Result<()> {
        if let State::Unbuilt = self.state {
            self.state = self.build(cx)?;
        }
        Ok(())
    }
}

impl Collected {
    fn spill(&mut self, spec: &Spec, level: u32) -> Result<()> {
        let partitioner = self.overflow.get_or_insert_with(|| Partitioner::new(level, Budget::new(0)));
        for batch in self.batches.drain(..) {
            runtime::check_interrupt()?;
            let (rows, keys) = separate_keys(spec, batch);
            partitioner.add(&rows, &spec.layout.pack(&keys, rows.len).hashes, 0..rows.len as u32)?;
        }
        self.budget.require(0)
    }
}

fn separate_keys(spec: &Spec, mut batch: Batch) -> (Batch, Vec<Column>) {
    let mut computed = batch.columns.split_off(spec.right_types.len()).into_iter();
    let key =
        |key: &Program| key.as_input().map(|position| batch.columns[position].clone()).or_else(|| computed.next());
    let keys = spec.right_keys.iter().filter_map(key).collect();
    (batch, keys)
}

fn concatenate(spec: &Spec, mut batches: Vec<Batch>) -> Result<Batch> {
    if batches.len() == 1 {
        return Ok(batches.remove(0));
    }
    let len = batches.iter().map(|batch| batch.len).sum();
    let computed = spec.right_keys.iter().filter(|key| key.as_input().is_none()).map(Program::ty);
    let mut pieces: Vec<_> = spec.right_types.iter().copied().chain(computed).map(|ty| (ty, Vec::new())).collect();
    for batch in batches {
        pieces.iter_mut().zip(batch.columns).for_each(|((_, pieces), column)| pieces.push(column));
    }
    let join = |(ty, pieces): (types::Type, Vec<Column>)| {
        let mut whole = Vector::with_capacity(pieces.first().map_or(ty.physical(), |first| first.physical()), len);
        for piece in pieces {
            runtime::check_interrupt()?;
            whole.append(&piece);
        }
        Ok(whole)
    };
    let columns =
        if len >= MANY_ROWS { runtime::parallel(pieces, join) } else { pieces.into_iter().map(join).collect() };
    Ok(Batch::from_vectors(columns?, len))
}

impl Operator for HashJoin {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.state = State::Unbuilt;
        let stamp = self.dependence.as_ref().map(|dependence| dependence.stamp(cx));
        self.repeats = stamp.is_some() && stamp == self.stamp;
        self.stamp = stamp;
        self.kept.take_if(|_| !self.repeats);
        if self.kept.is_none() {
            self.right.open(cx)?;
        }
        self.left.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        self.prepare(cx)?;
        match &mut self.state {
            State::Probing(pairing) => pairing.next(&mut *self.left, wanted, cx),
            State::Divided(partitions) => partitions.next(cx, wanted),
            State::Unbuilt | State::Empty => Ok(None),
        }
    }

    fn close(&mut self) {
        (self.state, self.stamp, self.kept) = (State::Unbuilt, None, None);
        self.left.close();
        self.right.close();
    }

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        if !cx.prepare_workers(&self.spec.needs) {
            return Ok(None);
        }
        self.prepare(cx)?;
        let parts = match &mut self.state {
            State::Probing(pairing) => pairing.split(&mut *self.left, parts, cx)?,
            State::Divided(partitions) => Some((0..parts).map(|_| partitions.share()).collect()),
            State::Unbuilt | State::Empty => None,
        };
        if parts.is_some() {
            // The table goes as soon as the parts do.
            self.state = State::Empty;
        }
        Ok(parts)
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        // A side that is to be kept must serve runs with other filters.
        let is_unbuilt = matches!(self.state, State::Unbuilt) && !self.repeats;
        if let Some(position) = self.spec.narrowable_left(column) {
            self.left.narrow(position, filter);
            // Right rows whose key fails could match only left rows that will be dropped.
            let keys = self
                .spec
                .left_keys
                .iter()
                .zip(&self.spec.right_keys)
                .filter(|(left, _)| left.as_input() == Some(position));
            for position in keys.filter_map(|(_, right)| right.as_input()).filter(|_| is_unbuilt) {
                self.right.narrow(position, filter);
            }
        } else if let Some(position) = self.spec.narrowable_right(column).filter(|_| is_unbuilt) {
            self.right.narrow(position, filter);
        }
    }
}

/// Joins one partition after another. Its copies share them out.
struct Partitions {
    spec: Arc<Spec>,
    level: u32,
    /// The left and the right rows of each.
    tasks: Arc<Mutex<Vec<[Vec<Stored>; 2]>>>,
    current: Option<BoxedOperator>,
}

impl Partitions {
    fn share(&mut self) -> BoxedOperator {
        Box::new(Self {
            spec: self.spec.clone(),
            level: self.level,
            tasks: self.tasks.clone(),
            current: self.current.take(),
        })
    }
}

impl Operator for Partitions {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        loop {
            if let Some(batch) = self.current.as_mut().map(|join| join.next(cx, wanted)).transpose()?.flatten() {
                return Ok(Some(batch));
            }
            self.current = None;
            let Some([left, right]) = self.tasks.lock().pop() else { return Ok(None) };
            let sides = [left, right].map(|rows| Box::new(StoredRows::new(rows)) as BoxedOperator);
            self.current = Some(HashJoin::boxed(self.spec.clone(), sides, self.level, None));
        }
    }

    fn close(&mut self) {}
}
