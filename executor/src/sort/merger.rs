//! Merging sorted runs, on all cores.
//!
//! The runs are cut at common keys. The rows between two cuts fit the processor's cache and share the first bits of
//! their keys, so sorting them afresh is quicker than a tournament, and each such range is a task of its own.

use std::collections::VecDeque;
use std::sync::Arc;

use runtime::Pipeline;
use types::{BATCH_ROWS, Batch, Result};

use super::sorter::{Block, Run};
use super::{Ordering, Sorter};
use crate::rows::RowBuffer;
use crate::spool::{Keeper, SpillFile, Stored};

/// A range ends this many blocks, so that cutting every run costs little for each row.
const BLOCKS_IN_RANGE: usize = 32;
/// More runs than this are first merged into longer ones, which bounds the blocks in memory.
const MOST_RUNS: usize = 256;
/// For each worker, so that ranges of different sizes even out.
const RANGES_AHEAD: usize = 3;

/// Returns the rows of several sorters in key order. The earlier sorter and run win a tie.
pub(crate) struct Merger {
    ordering: Arc<Ordering>,
    runs: Vec<Run>,
    ready: VecDeque<Batch>,
    workers: usize,
    /// Only a merge of several runs has one.
    sorting: Option<Pipeline<Range, Vec<Batch>>>,
    _memory: Vec<Keeper>,
}

/// The rows between two cuts: for each run that has any, in order.
type Range = Vec<Vec<Stored>>;

impl Merger {
    /// There is at least one sorter.
    pub fn new(sorters: Vec<Sorter>, workers: usize) -> Result<Self> {
        let (ordering, block_rows) = (sorters[0].ordering.clone(), sorters[0].block_rows);
        let mut merger = Self::of_runs(ordering, Vec::new(), workers);
        for mut sorter in sorters {
            sorter.end_run()?;
            merger.runs.extend(sorter.runs);
            merger._memory.push(sorter.keeper);
        }
        let mut next = 0;
        while merger.runs.len() > MOST_RUNS {
            let count = (merger.runs.len() - MOST_RUNS + 1).min(MOST_RUNS);
            next = if next + count <= merger.runs.len() { next } else { 0 };
            let some = merger.runs.drain(next..next + count).collect();
            merger.runs.insert(next, Self::of_runs(merger.ordering.clone(), some, workers).into_run(block_rows)?);
            next += 1;
        }
        Ok(merger)
    }

    fn of_runs(ordering: Arc<Ordering>, runs: Vec<Run>, workers: usize) -> Self {
        Self { ordering, runs, ready: VecDeque::new(), workers, sorting: None, _memory: Vec::new() }
    }

    fn into_run(mut self, block_rows: usize) -> Result<Run> {
        let (mut run, mut file) = (Run::new(), SpillFile::default());
        while let Some(batch) = self.next()? {
            for start in (0..batch.len).step_by(block_rows) {
                let rows = batch.slice(start..batch.len.min(start + block_rows));
                let keys = self.ordering.keys(&rows.gather(&[0, rows.len as u32 - 1]));
                run.push_back(Block {
                    rows: file.write(&rows)?,
                    first_key: keys.get(0).into(),
                    last_key: keys.get(1).into(),
                });
            }
        }
        Ok(run)
    }

    pub fn next(&mut self) -> Result<Option<Batch>> {
        runtime::check_interrupt()?;
        if self.sorting.is_none() && self.runs.len() <= 1 {
            return self.runs.first_mut().and_then(Run::pop_front).map(|block| block.rows.read()).transpose();
        }
        if self.ready.is_empty() {
            let sorting = self.sorting.take().unwrap_or_else(|| {
                let ordering = self.ordering.clone();
                Pipeline::new(self.workers, move |range| sort_range(&ordering, range))
            });
            while !self.runs.is_empty() && sorting.pending() < self.workers * RANGES_AHEAD {
                sorting.push(self.cut()?);
            }
            self.ready.extend(self.sorting.insert(sorting).pop()?.into_iter().flatten());
        }
        Ok(self.ready.pop_front())
    }

    /// Takes the rows up to the end of one block.
    fn cut(&mut self) -> Result<Range> {
        let ends = self.runs.iter().enumerate().flat_map(|(number, run)| {
            run.iter().take(BLOCKS_IN_RANGE).enumerate().map(move |(place, block)| (&block.last_key, number, place))
        });
        let mut ends: Vec<_> = ends.collect();
        let chosen = ends.len().min(BLOCKS_IN_RANGE) - 1;
        let (bound, its_run, its_place) = *ends.select_nth_unstable(chosen).1;
        let bound = bound.clone();

        let mut range = Range::new();
        for (number, run) in self.runs.iter_mut().enumerate() {
            let is_early = |key: &[u8]| (key, number) < (&*bound, its_run);
            let whole =
                if number == its_run { its_place + 1 } else { run.partition_point(|block| is_early(&block.last_key)) };
            let mut taken: Vec<_> = run.drain(..whole).map(|block| block.rows).collect();
            if let Some(block) = run.front_mut().filter(|block| is_early(&block.first_key)) {
                let rows = block.rows.read()?;
                let count = self.ordering.partition_point(&rows, is_early);
                taken.extend((count > 0).then(|| Stored::Memory(rows.slice(0..count))));
                block.rows = Stored::Memory(rows.slice(count..rows.len));
            }
            range.extend((!taken.is_empty()).then_some(taken));
        }
        self.runs.retain(|run| !run.is_empty());
        Ok(range)
    }
}

fn sort_range(ordering: &Ordering, range: Range) -> Result<Vec<Batch>> {
    if let [only] = &range[..] {
        return only.iter().map(Stored::read).collect();
    }
    let mut rows = RowBuffer::with_capacity(range.iter().flatten().map(Stored::len).sum());
    for stored in range.into_iter().flatten() {
        runtime::check_interrupt()?;
        rows.append(&stored.read()?);
    }
    let rows = rows.take();
    Ok(ordering.keys(&rows).sorted_rows().chunks(BATCH_ROWS).map(|chunk| rows.gather(chunk)).collect())
}
