//! Scan keys run against pages.
//!
//! A scan's keys become a list of tests, each of which narrows a page's mask. The list keeps reordering itself so that
//! the tests that remove the most rows for their cost run first.

mod integer;
mod test;
mod text;

use types::Result;

pub use test::Verdict;

use self::test::Test;
use super::mask::Mask;
use super::page::Columns;
use super::store::Store;
use super::summary::Summary;
use crate::am::{ScanKey, TableColumn};

/// Rows that a test sees before its place in the order is reconsidered.
const TRIAL_ROWS: usize = 2048;
/// A join filter that passes more than this is not worth its cost.
const UNSELECTIVE: f32 = 0.85;
/// It is tried again after this many pages, since rows that lie together tend to be alike.
const REST_PAGES: u32 = 200;

/// The tests that a summary has shown every row of a page to pass.
#[derive(Clone, Copy, Default)]
pub struct Proven(u64);

#[derive(Clone, Default)]
pub struct Filter {
    steps: Vec<Step>,
    bits_given: u32,
}

#[derive(Clone)]
struct Step {
    test: Test,
    /// In [`Proven`]. Zero for a test that is always run.
    bit: u64,
    is_bound: bool,
    /// The cost of each row that it removes.
    price: f32,
    tested: usize,
    passed: usize,
    resting: u32,
}

impl Filter {
    pub fn reset(&mut self, keys: &[ScanKey], columns: &[TableColumn]) {
        self.steps.clear();
        self.bits_given = 0;
        if !keys.is_empty() {
            self.add(keys, columns, false);
        }
    }

    /// A bound takes the place of the last one.
    pub fn add(&mut self, keys: &[ScanKey], columns: &[TableColumn], is_bound: bool) {
        self.steps.retain(|step| !(is_bound && step.is_bound));
        for test in Test::conjuncts(keys, columns) {
            let bit = if is_bound { 0 } else { 1u64.checked_shl(self.bits_given).unwrap_or(0) };
            self.bits_given += u32::from(bit != 0);
            let price = test.cost() * 2.0;
            self.steps.push(Step { test, bit, is_bound, price, tested: 0, passed: 0, resting: 0 });
        }
        self.reorder();
    }

    fn reorder(&mut self) {
        self.steps.sort_by(|a, b| a.price.total_cmp(&b.price));
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Visits the columns of the tests that are still to be run, with whether more than NULL flags are read.
    pub fn for_each_column(&self, proven: Proven, visit: &mut impl FnMut(usize, bool)) {
        let steps = self.steps.iter().filter(|step| step.bit & proven.0 == 0 && step.resting == 0);
        steps.for_each(|step| step.test.for_each_column(visit));
    }

    /// What becomes of the rows that a summary covers.
    pub fn judge(&self, summary: &Summary) -> (Verdict, Proven) {
        let (mut verdict, mut proven) = (Verdict::All, Proven::default());
        for step in &self.steps {
            match step.test.judge(summary) {
                Verdict::None => return (Verdict::None, proven),
                Verdict::Some => verdict = Verdict::Some,
                Verdict::All => proven.0 |= step.bit,
            }
        }
        (verdict, proven)
    }

    /// Narrows `mask`, which holds `count` rows, and returns how many remain. It may wait, to read a large value.
    pub fn apply(
        &mut self,
        store: &Store,
        columns: Columns<'_>,
        mask: &mut Mask,
        mut count: usize,
        proven: Proven,
    ) -> Result<usize> {
        let mut repriced = false;
        for step in self.steps.iter_mut().filter(|step| step.bit & proven.0 == 0) {
            if count == 0 {
                break;
            } else if step.resting > 0 {
                step.resting -= 1;
                continue;
            }
            step.test.apply(store, columns, mask)?;
            step.tested += count;
            count = mask.count();
            step.passed += count;
            if step.tested >= TRIAL_ROWS {
                step.reprice();
                repriced = true;
            }
        }
        if repriced {
            self.reorder();
        }
        Ok(count)
    }
}

impl Step {
    fn reprice(&mut self) {
        let passing = self.passed as f32 / self.tested as f32;
        self.price = self.test.cost() / (1.001 - passing);
        (self.tested, self.passed) = (0, 0);
        if passing > UNSELECTIVE && self.test.is_optional() {
            self.resting = REST_PAGES;
        }
    }
}
