//! Sorting the entries of a search index, each key once with a list of its rows.
//!
//! A run's record is a key, the first TID of a stretch of its list, the distance of each TID from that one, and the
//! key's length. So a merge meets a key's stretches in the order of their starts.

use std::sync::Arc;

use catalog::Index;
use runtime::memory::Reservation;
use storage::Tid;
use storage::index::IndexBuild;
use types::Result;

use super::index_keys::Keys;
use super::runs::{self, Run, RunWriter};
use crate::search_keys::Inverter;

/// Beyond these, the inverter's tables no longer fit in the processor's caches.
const MOST_DISTINCT_KEYS: usize = 1 << 17;
const MOST_INVERTED_BYTES: usize = 32 << 20;
const LONGEST_STRETCH: usize = 4096;
const TID_BYTES: usize = 6;

pub struct PostingSorter {
    index: Arc<Index>,
    inverter: Inverter,
    /// Of the inverter's rows.
    tids: Vec<u64>,
    limit: usize,
    memory: Reservation,
    writer: RunWriter,
    runs: Vec<Run>,
}

impl PostingSorter {
    pub fn new(index: &Arc<Index>, budget: usize) -> Self {
        Self {
            index: index.clone(),
            inverter: Inverter::default(),
            tids: Vec::new(),
            limit: (budget / 2).min(MOST_INVERTED_BYTES),
            memory: Reservation::new(),
            writer: RunWriter::new(budget / 2),
            runs: Vec::new(),
        }
    }

    /// `check` refuses a key that is too large.
    pub fn add(&mut self, keys: &Keys, tid: impl Fn(usize) -> Tid, check: &dyn Fn(&[u8]) -> Result<()>) -> Result<()> {
        self.inverter.add_rows(&self.index, keys.values(), keys.evaluated())?;
        self.tids.extend((0..keys.evaluated()).map(|number| tid(keys.row(number)).to_u64()));
        let bytes = self.inverter.memory() + size_of_val(&*self.tids);
        let is_full = bytes > self.limit || self.inverter.distinct_keys() > MOST_DISTINCT_KEYS;
        if is_full || !self.memory.try_grow(bytes.saturating_sub(self.memory.bytes())) {
            self.make_run(check)?;
        }
        Ok(())
    }

    fn make_run(&mut self, check: &dyn Fn(&[u8]) -> Result<()>) -> Result<()> {
        let Self { inverter, tids, writer, .. } = self;
        let (is_in_order, mut list) = (tids.is_sorted(), Vec::new());
        inverter.drain(|key, rows| {
            check(key)?;
            list.clear();
            list.extend(rows.iter().map(|&row| tids[row as usize]));
            if !is_in_order {
                list.sort();
            }
            let mut rest = &list[..];
            while let Some(&first) = rest.first() {
                let near = &rest[..rest.len().min(LONGEST_STRETCH)];
                let stretch;
                (stretch, rest) = rest.split_at(near.partition_point(|tid| tid - first <= u32::MAX.into()));
                writer.push(key.len() + TID_BYTES + 4 * (stretch.len() - 1) + 2, |out| {
                    out.extend_from_slice(key);
                    out.extend_from_slice(&first.to_be_bytes()[8 - TID_BYTES..]);
                    out.extend(stretch[1..].iter().flat_map(|tid| ((tid - first) as u32).to_le_bytes()));
                    out.extend_from_slice(&(key.len() as u16).to_le_bytes());
                })?;
            }
            Ok(())
        })?;
        tids.clear();
        self.runs.extend(self.writer.finish_run()?);
        Ok(())
    }

    pub fn finish(mut self, check: &dyn Fn(&[u8]) -> Result<()>) -> Result<Vec<Run>> {
        self.make_run(check)?;
        Ok(self.runs)
    }
}

pub fn merge(runs: Vec<Run>, workers: usize, build: &mut dyn IndexBuild) -> Result<()> {
    // The workers' stretches overlap, so TIDs wait until a stretch starts beyond them.
    let (mut current, mut waiting, mut most_waiting) = (Vec::new(), Vec::<u64>::new(), 0);
    runs::merge(runs, workers, |record| {
        let (rest, length) = record.split_last_chunk().expect("a record ends with a length");
        let (key, rest) = rest.split_at(u16::from_le_bytes(*length).into());
        let (first, distances) = rest.split_at(TID_BYTES);
        let first = first.iter().fold(0, |tid, &byte| tid << 8 | u64::from(byte));
        let is_new = key != current;
        if is_new || waiting.len() >= most_waiting {
            waiting.sort();
            let settled = if is_new { waiting.len() } else { waiting.partition_point(|&tid| tid < first) };
            build.push_all(&current, &waiting[..settled])?;
            waiting.drain(..settled);
            most_waiting = LONGEST_STRETCH.max(2 * waiting.len());
            key.clone_into(&mut current);
        }
        waiting.push(first);
        waiting.extend(distances.as_chunks().0.iter().map(|&bytes| first + u64::from(u32::from_le_bytes(bytes))));
        Ok(())
    })?;
    waiting.sort();
    build.push_all(&current, &waiting)
}
