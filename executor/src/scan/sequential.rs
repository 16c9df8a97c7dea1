//! Sequential scans, and TABLESAMPLE.

use std::sync::Arc;

use expr::Program;
use planner::plan::{self, SampleMethod};
use storage::am::{self, ScanKey};
use types::{Batch, Result, Value, bail};

use super::by_ctid::CtidBound;
use super::keys::KeyTemplate;
use super::matches::{Matches, Places};
use super::{Origin, ScanSpec};
use crate::Context;
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};

struct SequentialScan {
    spec: Arc<ScanSpec>,
    sample: Option<Sample>,
    ctid_bounds: Vec<CtidBound>,
    origin: Option<Origin>,
    scan: Option<Box<dyn am::Scan>>,
    /// Keys are computed when the first row is asked for, since that may run subqueries.
    started: bool,
    early_keys: Vec<ScanKey>,
}

struct Sample {
    method: SampleMethod,
    percent: Program,
    seed: Option<Program>,
    /// For BERNOULLI, the source of chance and each row's share of it.
    dice: Option<(fastrand::Rng, f64)>,
}

pub(super) fn build(spec: ScanSpec, scan: &plan::Scan, sample: Option<&plan::Sample>) -> BoxedOperator {
    let sample = sample.map(|sample| Sample {
        method: sample.method,
        percent: Program::compile(&sample.percent, &[]),
        seed: sample.seed.as_ref().map(|seed| Program::compile(seed, &[])),
        dice: None,
    });
    Box::new(SequentialScan {
        spec: Arc::new(spec),
        sample,
        ctid_bounds: scan.filter.iter().filter_map(|condition| CtidBound::of(condition, scan)).collect(),
        origin: None,
        scan: None,
        started: false,
        early_keys: Vec::new(),
    })
}

impl Sample {
    fn start(&mut self, scan: &mut dyn am::Scan, cx: &mut Context) -> Result<()> {
        let Value::F64(percent) = self.percent.evaluate_once(cx)? else {
            bail!(INVALID_TABLESAMPLE_ARGUMENT, "TABLESAMPLE parameter cannot be null");
        };
        if !(0.0..=100.0).contains(&percent) {
            bail!(INVALID_TABLESAMPLE_ARGUMENT, "sample percentage must be between 0 and 100");
        }
        let seed = match self.seed.as_ref().map(|seed| seed.evaluate_once(cx)).transpose()? {
            None => fastrand::u64(..),
            Some(Value::F64(seed)) => seed.to_bits(),
            Some(_) => bail!(INVALID_TABLESAMPLE_REPEAT, "TABLESAMPLE REPEATABLE parameter cannot be null"),
        };
        match self.method {
            SampleMethod::System => scan.set_sample(am::Sample { fraction: percent / 100.0, seed }),
            SampleMethod::Bernoulli => self.dice = Some((fastrand::Rng::with_seed(seed), percent / 100.0)),
        }
        Ok(())
    }
}

impl SequentialScan {
    fn start(&mut self, cx: &mut Context) -> Result<&mut dyn am::Scan> {
        if !self.started {
            let mut keys = KeyTemplate::evaluate_all(&self.spec.keys, &self.spec.table, cx)?;
            keys.append(&mut self.early_keys);
            cx.statement().snapshot.note_table_read(self.spec.table.oid);
            let origin = Origin::of(&self.spec, cx)?;
            let scan = match &mut self.scan {
                Some(scan) if self.origin.as_ref().is_some_and(|kept| kept.is(&origin)) => {
                    scan.rescan(&cx.statement().snapshot, &keys)?;
                    scan
                }
                slot => slot.insert(origin.table.begin_scan(self.spec.request(&keys, cx))?),
            };
            let mut wanted = Matches::ALL;
            for bound in &self.ctid_bounds {
                wanted = wanted.intersection(bound.pages(origin.table.size().pages as storage::PageNo, cx)?);
            }
            if let Places::Pages(pages) = wanted.places {
                scan.confine(pages.into());
            }
            self.origin = Some(origin);
            self.sample.iter_mut().try_for_each(|sample| sample.start(&mut **scan, cx))?;
            self.started = true;
        }
        Ok(&mut **self.scan.as_mut().expect("a started scan"))
    }
}

impl Operator for SequentialScan {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        self.started = false;
        self.early_keys.clear();
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        while let Some(batch) = self.start(cx)?.next(wanted)? {
            let Some((dice, share)) = self.sample.as_mut().and_then(|sample| sample.dice.as_mut()) else {
                return Ok(Some(batch));
            };
            let chosen: Vec<u32> = (0..batch.len as u32).filter(|_| dice.f64() < *share).collect();
            if !chosen.is_empty() {
                return Ok(Some(batch.gather(&chosen)));
            }
            runtime::check_interrupt()?;
        }
        Ok(None)
    }

    fn close(&mut self) {
        self.started = false;
        self.early_keys.clear();
        if self.spec.probe.is_on()
            && let Some(scan) = self.scan.take()
        {
            self.spec.record(|| scan.stats());
        }
        self.scan.iter_mut().for_each(|scan| scan.release());
    }

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        if self.sample.is_some() {
            return Ok(None);
        }
        let scans = self.start(cx)?.split(parts);
        let part = |scan| -> BoxedOperator {
            let spec = self.spec.clone();
            Box::new(Self {
                spec,
                sample: None,
                ctid_bounds: Vec::new(),
                origin: None,
                scan: Some(scan),
                started: true,
                early_keys: Vec::new(),
            })
        };
        Ok(scans.map(|scans| scans.into_iter().map(part).collect()))
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        let Some(key) = self.spec.runtime_key(column, filter).filter(|_| self.sample.is_none()) else { return };
        self.spec.probe.record(|node| node.runtime_filters += u64::from(matches!(filter, RuntimeFilter::Keys(_))));
        match (self.scan.as_mut().filter(|_| self.started), filter) {
            (None, _) => self.early_keys.push(key),
            (Some(scan), RuntimeFilter::Keys(_)) => scan.add_key(key),
            (Some(scan), RuntimeFilter::Bound { .. }) => scan.set_bound(key),
        }
    }
}

/// The parts of a split scan are dropped, never closed.
impl Drop for SequentialScan {
    fn drop(&mut self) {
        self.close();
    }
}
