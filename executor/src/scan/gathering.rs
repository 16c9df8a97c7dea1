//! Reading several stretches of index entries into one set of rows.
//!
//! The parts of an AND are read side by side, a little of each at a time, until the shortest has ended. Its rows are
//! then looked up under each part that is a single key. Any other part that is far longer is abandoned, because testing
//! the few rows that are left costs less than reading it.

use storage::index::IndexScan;
use types::Result;

use super::matches::{Matches, Places};
use crate::profile::Probe;

/// How many index entries take as long to read as one row takes to fetch and test.
const ENTRIES_PER_ROW: usize = 48;
/// A key that this many of the rows all have, spread over many more, is taken to rule out too few.
const SAMPLE: usize = 32;
const FIRST_STEP: usize = 256;
const LONGEST_STEP: usize = 8192;

pub(crate) enum Gathering {
    Known(Matches),
    Entries(Box<Entries>),
    /// The parts that have not ended, and what the others came to.
    And(Vec<Gathering>, Option<Matches>),
    Or(Vec<Gathering>, Matches),
    AtLeast(Box<AtLeast>),
    /// Its rows must be tested.
    Lossy(Box<Gathering>),
}

pub(crate) type EntryFilter = Box<dyn FnMut(&[u8]) -> bool + Send>;

pub(crate) struct Entries {
    scan: Box<dyn IndexScan>,
    filter: Option<EntryFilter>,
    /// If the scan has just one.
    key: Option<Vec<u8>>,
    found: Matches,
    read: usize,
    meter: Meter,
}

pub(crate) struct AtLeast {
    parts: Vec<Gathering>,
    times: usize,
    rows: Vec<u64>,
    is_exact: bool,
}

#[derive(Clone, Copy)]
struct Step {
    /// To read of each stretch.
    entries: usize,
    /// Rows that a set may list.
    most: usize,
    /// The rows will be tested anyway.
    may_be_lossy: bool,
}

/// Where one index's work is counted.
#[derive(Clone, Default)]
pub(crate) struct Meter {
    pub probe: Probe,
    /// Among the scan's indexes.
    pub number: usize,
}

impl Meter {
    pub fn record(&self, scan: &dyn IndexScan, entries: usize) {
        self.probe.record(|node| {
            node.indexes.resize(node.indexes.len().max(self.number + 1), Default::default());
            node.indexes[self.number].add(scan.stats(), entries);
        });
    }
}

impl Entries {
    /// Takes out of `found` the rows that lack this one's key. False if it cannot.
    fn narrow(&mut self, found: &mut Matches, may_be_lossy: bool) -> Result<bool> {
        let (Some(key), Places::Rows(rows)) = (&self.key, &mut found.places) else { return Ok(false) };
        if (may_be_lossy || !found.is_exact) && rows.len() >= SAMPLE * SAMPLE {
            let mut sample = Vec::from_iter(rows.iter().copied().step_by(rows.len() / SAMPLE).take(SAMPLE));
            self.scan.keep_present(key, &mut sample)?;
            if sample.len() == SAMPLE {
                found.is_exact = false;
                return Ok(true);
            }
        }
        self.scan.keep_present(key, rows).map(|()| true)
    }
}

impl Drop for Entries {
    fn drop(&mut self) {
        self.meter.record(&*self.scan, self.read);
    }
}

impl Gathering {
    /// The scan has its ranges, and gives keys if there is a filter.
    pub fn entries(mut scan: Box<dyn IndexScan>, filter: Option<EntryFilter>, meter: Meter) -> Result<Self> {
        scan.foresee()?;
        Ok(Self::Entries(Box::new(Entries { scan, filter, key: None, found: Matches::NONE, read: 0, meter })))
    }

    /// Says that these entries are all those of one key.
    #[must_use]
    pub fn of_key(mut self, key: Vec<u8>) -> Self {
        if let Self::Entries(entries) = &mut self {
            entries.key = Some(key);
        }
        self
    }

    /// For a scan that gives one TID for each page.
    pub fn pages(mut scan: Box<dyn IndexScan>, meter: &Meter) -> Result<Self> {
        let (mut found, mut read) = (Matches::of_pages([]), 0);
        while let tids @ [_, ..] = &scan.next(LONGEST_STEP)?.tids[..] {
            found.add(tids.iter().map(|tid| tid.to_u64()), 0);
            read += tids.len();
        }
        meter.record(&*scan, read);
        Ok(Self::Known(found))
    }

    pub fn and(parts: Vec<Self>) -> Self {
        Self::And(parts, None)
    }

    pub fn or(parts: Vec<Self>) -> Self {
        Self::Or(parts, Matches::NONE)
    }

    pub fn at_least(times: usize, parts: Vec<Self>) -> Self {
        Self::AtLeast(Box::new(AtLeast { parts, times, rows: Vec::new(), is_exact: true }))
    }

    #[must_use]
    pub fn lossy(self) -> Self {
        Self::Lossy(Box::new(self))
    }

    /// A set that would list more than `most` rows keeps only their pages.
    pub fn finish(mut self, most: usize) -> Result<Matches> {
        let mut step = FIRST_STEP;
        loop {
            if let Some(matches) = self.advance(Step { entries: step, most, may_be_lossy: false })? {
                return Ok(matches);
            }
            step = (step * 2).min(LONGEST_STEP);
        }
    }

    /// About how many entries the parts that have not ended have read.
    fn effort(&self) -> usize {
        match self {
            Self::Known(_) => 0,
            Self::Entries(entries) => entries.read,
            Self::And(parts, _) => parts.iter().map(Self::effort).sum(),
            Self::Or(parts, found) => parts.iter().map(Self::effort).sum::<usize>() + found.count().unwrap_or(0),
            Self::AtLeast(counting) => counting.parts.iter().map(Self::effort).sum::<usize>() + counting.rows.len(),
            Self::Lossy(inner) => inner.effort(),
        }
    }

    /// Reads on. Returns the set once it is whole.
    fn advance(&mut self, step: Step) -> Result<Option<Matches>> {
        runtime::check_stack()?;
        let most = step.most;
        let take = |matches: &mut Matches| std::mem::replace(matches, Matches::NONE);
        Ok(match self {
            Self::Known(matches) => Some(take(matches)),
            Self::Lossy(inner) => inner
                .advance(Step { may_be_lossy: true, ..step })?
                .map(|matches| Matches { is_exact: false, ..matches }),
            Self::Entries(entries) => {
                runtime::check_interrupt()?;
                let Entries { scan, filter, found, read, .. } = &mut **entries;
                let batch = scan.next(step.entries)?;
                let rows = batch.tids.iter().map(|tid| tid.to_u64());
                match filter {
                    None => found.add(rows, most),
                    Some(filter) => {
                        found.add(rows.zip(batch.keys.iter()).filter(|(_, key)| filter(key)).map(|(row, _)| row), most);
                    }
                }
                *read += batch.tids.len();
                (batch.tids.len() < step.entries).then(|| take(found).settle())
            }
            Self::And(parts, found) => {
                advance_each(parts, step, |ended| {
                    *found = Some(match found.take() {
                        Some(earlier) => earlier.intersection(ended),
                        None => ended,
                    });
                })?;
                if let Some(found) = found.as_mut().filter(|found| found.count().is_some()) {
                    for mut part in std::mem::take(parts) {
                        let Self::Entries(entries) = &mut part else {
                            parts.push(part);
                            continue;
                        };
                        if !entries.narrow(found, step.may_be_lossy)? {
                            parts.push(part);
                        }
                    }
                    let (before, rows) = (parts.len(), found.count().unwrap_or(0));
                    parts.retain(|part| part.effort() < rows * ENTRIES_PER_ROW);
                    found.is_exact &= parts.len() == before;
                }
                parts.is_empty().then(|| found.take().unwrap_or(Matches::ALL))
            }
            Self::Or(parts, found) => {
                advance_each(parts, step, |ended| found.add_all(ended, most))?;
                parts.is_empty().then(|| take(found).settle())
            }
            Self::AtLeast(counting) => {
                let AtLeast { parts, times, rows, is_exact } = &mut **counting;
                advance_each(parts, step, |ended| match ended.places {
                    Places::Rows(more) if rows.len() < 4 * most => {
                        rows.extend(more);
                        *is_exact &= ended.is_exact;
                    }
                    // Any row may be in a part that is not counted.
                    _ => (*times, *is_exact) = (times.saturating_sub(1), false),
                })?;
                match *times {
                    0 => Some(Matches::ALL),
                    _ if !parts.is_empty() => None,
                    times => Some(Matches { is_exact: *is_exact, ..Matches::repeated(std::mem::take(rows), times) }),
                }
            }
        })
    }
}

fn advance_each(parts: &mut Vec<Gathering>, step: Step, mut ended: impl FnMut(Matches)) -> Result<()> {
    for mut part in std::mem::take(parts) {
        match part.advance(step)? {
            Some(matches) => ended(matches),
            None => parts.push(part),
        }
    }
    Ok(())
}
