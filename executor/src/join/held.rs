//! A join's right side in memory, chained by key.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use multiversion::multiversion;
use planner::plan::JoinKind;
use types::{BATCH_ROWS, Batch, Column, NO_ROW, Result};

use super::{Matcher, Pairs, Spec};
use crate::build::evaluate_all;
use crate::hash::{PackedKeys, integers};
use crate::{Budget, Context};

/// Rows chained between two looks for a cancel.
const STRIDE: usize = 1 << 16;

pub(super) struct Held {
    rows: Batch,
    directory: Directory,
    /// The first row of each chain, and each row's successor. With no successors, no two rows share a key.
    heads: Vec<u32>,
    successors: Vec<u32>,
    matched: Vec<AtomicBool>,
    /// The matchers that may yet mark a row.
    users: AtomicUsize,
    _budgets: Vec<Budget>,
}

/// How a key finds its chain.
enum Directory {
    /// One integer key from a narrow range. Each block has a bit for each of 32 keys, and the number of keys before it,
    /// so a key's rank is its chain. Nothing is hashed or compared, and clustered probes stay in the cache.
    Ranked { least: i64, blocks: Vec<[u32; 2]> },
    /// With no keys there is one chain, and this is a nested loop.
    Hashed { keys: PackedKeys, shift: u32 },
}

impl Held {
    pub fn new(spec: &Spec, rows: Batch, keys: &[Column], budgets: Vec<Budget>) -> Result<Self> {
        let (directory, chains, chain_of) = match Self::rank(spec, keys) {
            Some(ranked) => ranked,
            None => {
                let mut keys = spec.layout.pack(keys, rows.len);
                let bits = (2 * rows.len).max(2).next_power_of_two().trailing_zeros();
                let chain_of =
                    std::mem::take(&mut keys.hashes).into_iter().map(|hash| (hash >> (64 - bits)) as u32).collect();
                (Directory::Hashed { keys, shift: 64 - bits }, 1 << bits, chain_of)
            }
        };
        let (mut heads, mut successors) = (vec![NO_ROW; chains], vec![NO_ROW; rows.len]);
        let has_nulls = keys.iter().any(|key| key.nulls.is_some());
        // Last to first, so that each chain is in the rows' order.
        for row in (0..rows.len).rev().filter(|&row| !(has_nulls && spec.is_null_key(keys, row))) {
            if row % STRIDE == 0 {
                runtime::check_interrupt()?;
            }
            successors[row] = std::mem::replace(&mut heads[chain_of[row] as usize], row as u32);
        }
        if successors.iter().all(|&row| row == NO_ROW) {
            successors = Vec::new();
        }
        let matched =
            (0..if spec.kind.tracks_right() { rows.len } else { 0 }).map(|_| AtomicBool::new(false)).collect();
        Ok(Self { rows, directory, heads, successors, matched, users: AtomicUsize::new(0), _budgets: budgets })
    }

    fn rank(spec: &Spec, keys: &[Column]) -> Option<(Directory, usize, Vec<u32>)> {
        let ([key], [false]) = (keys, &spec.nulls_match[..]) else { return None };
        let values = integers(key)?;
        let present = || values.iter().enumerate().filter(|(row, _)| !key.is_null(*row)).map(|(_, &value)| value);
        let (least, most) =
            present().fold((i64::MAX, i64::MIN), |(least, most), value| (least.min(value), most.max(value)));
        let span = usize::try_from(most.checked_sub(least)?).ok().filter(|&span| span / 256 < values.len() + 16)?;
        let mut blocks = vec![[0u32; 2]; span / 32 + 1];
        present().map(|value| (value - least) as usize).for_each(|offset| blocks[offset / 32][0] |= 1 << (offset % 32));
        let distinct = count_ranks(&mut blocks);
        let chain_of = ranks(least, &blocks, &values);
        Some((Directory::Ranked { least, blocks }, distinct, chain_of))
    }

    /// For another run of the join.
    pub fn forget_matches(&self) {
        self.matched.iter().for_each(|flag| flag.store(false, Relaxed));
    }

    pub fn is_empty(&self) -> bool {
        self.rows.len == 0
    }
}

#[multiversion(targets("x86_64+avx2+popcnt"))]
fn count_ranks(blocks: &mut [[u32; 2]]) -> usize {
    let mut before = 0;
    for [bits, rank] in blocks {
        *rank = before;
        before += bits.count_ones();
    }
    before as usize
}

/// [`NO_ROW`] for a key that is absent.
#[multiversion(targets("x86_64+avx2+bmi2+popcnt"))]
fn ranks(least: i64, blocks: &[[u32; 2]], keys: &[i64]) -> Vec<u32> {
    let mut ranks = vec![0; keys.len()];
    for (rank, key) in ranks.iter_mut().zip(keys) {
        let offset = key.wrapping_sub(least) as usize;
        let [bits, before] = blocks.get(offset / 32).copied().unwrap_or_default();
        let bit = 1u32 << (offset % 32);
        *rank = (before + (bits & (bit - 1)).count_ones()) | u32::from(bits & bit != 0).wrapping_sub(1);
    }
    ranks
}

pub(super) struct HeldMatcher {
    spec: Arc<Spec>,
    held: Arc<Held>,
    keys: PackedKeys,
    /// The left rows whose chains are not used up, each with its next right row.
    waiting: Vec<(u32, u32)>,
    next_waiting: usize,
    is_user: bool,
    /// The next right row to consider, if this matcher was the last to finish.
    owed_from: Option<usize>,
}

impl HeldMatcher {
    pub fn boxed(spec: Arc<Spec>, held: Arc<Held>) -> Box<dyn Matcher> {
        held.users.fetch_add(1, Relaxed);
        Box::new(Self {
            spec,
            held,
            keys: PackedKeys::default(),
            waiting: Vec::new(),
            next_waiting: 0,
            is_user: true,
            owed_from: None,
        })
    }

    /// Returns whether it was the last user.
    fn leave(&mut self) -> bool {
        std::mem::take(&mut self.is_user) && self.held.users.fetch_sub(1, AcqRel) == 1
    }

    #[inline(always)]
    fn walk(
        &mut self,
        settled: &[bool],
        most: usize,
        pairs: &mut Pairs,
        is_equal: impl Fn(&PackedKeys, usize, usize) -> bool,
    ) {
        let (one_pair, successors) = (self.spec.needs_one_pair(), &self.held.successors);
        while let Some((left, right)) = self.waiting.get_mut(self.next_waiting) {
            while *right != NO_ROW && settled.get(*left as usize) != Some(&true) {
                if pairs.left.len() >= most {
                    return;
                }
                let row = std::mem::replace(right, successors.get(*right as usize).copied().unwrap_or(NO_ROW));
                if is_equal(&self.keys, *left as usize, row as usize) {
                    pairs.left.push(*left);
                    pairs.right.push(row);
                    if one_pair {
                        break;
                    }
                }
            }
            self.next_waiting += 1;
        }
    }
}

impl Matcher for HeldMatcher {
    fn start(&mut self, left: &Batch, cx: &mut Context) -> Result<()> {
        let keys = evaluate_all(&self.spec.left_keys, left, cx)?;
        let mut chains = match &self.held.directory {
            Directory::Ranked { least, blocks } => {
                ranks(*least, blocks, &integers(&keys[0]).expect("keys of one type"))
            }
            Directory::Hashed { shift, .. } => {
                self.keys = self.spec.layout.pack(&keys, left.len);
                self.keys.hashes.iter().map(|hash| (hash >> shift) as u32).collect()
            }
        };
        if keys.iter().any(|key| key.nulls.is_some()) {
            (0..left.len).filter(|&row| self.spec.is_null_key(&keys, row)).for_each(|row| chains[row] = NO_ROW);
        }
        // No branch depends on the data, so the cache misses of many rows overlap.
        let (heads, mut count) = (&self.held.heads, 0);
        self.waiting.resize(left.len + 1, (0, 0));
        for (row, chain) in (0..).zip(chains) {
            let head = heads[(chain as usize).min(heads.len() - 1)] | u32::from(chain != NO_ROW).wrapping_sub(1);
            self.waiting[count] = (row, head);
            count += usize::from(head != NO_ROW);
        }
        self.waiting.truncate(if self.spec.never_matches { 0 } else { count });
        self.next_waiting = 0;
        Ok(())
    }

    fn next(&mut self, left: &Batch, settled: &[bool], _: usize, _: &mut Context) -> Result<Pairs> {
        let held = self.held.clone();
        let most = self.waiting.len().max(BATCH_ROWS);
        let (left_rows, right_rows) = (Vec::with_capacity(self.waiting.len()), Vec::with_capacity(self.waiting.len()));
        let mut pairs = Pairs { left: left_rows, right: right_rows, rows: held.rows.clone(), complete: left.len };
        match &held.directory {
            Directory::Ranked { .. } if held.successors.is_empty() || self.spec.needs_one_pair() => {
                pairs.left.extend(self.waiting.iter().map(|pair| pair.0));
                pairs.right.extend(self.waiting.iter().map(|pair| pair.1));
                return Ok(pairs);
            }
            Directory::Ranked { .. } => self.walk(settled, most, &mut pairs, |_, _, _| true),
            Directory::Hashed { keys, .. } if keys.width == 1 => {
                self.walk(settled, most, &mut pairs, |ours, left, right| ours.words[left] == keys.words[right]);
            }
            Directory::Hashed { keys, .. } => self.walk(settled, most, &mut pairs, |ours, left, right| {
                ours.row(left).iter().eq(keys.row(right))
                    && (!ours.has_long_strings
                        || ours.same_strings(left, keys.strings.iter().map(|each| &**each), right))
            }),
        }
        pairs.complete = self.waiting.get(self.next_waiting).map_or(left.len, |pair| pair.0 as usize);
        Ok(pairs)
    }

    fn remaining(&mut self) -> Option<(Batch, Vec<u32>)> {
        if self.leave() {
            self.owed_from = Some(0);
        }
        let (next, matched) = (self.owed_from.as_mut()?, &self.held.matched);
        let wanted = self.spec.kind == JoinKind::RightSemi;
        let owed = (*next..matched.len()).filter(|&row| matched[row].load(Relaxed) == wanted);
        let rows: Vec<u32> = owed.take(BATCH_ROWS).map(|row| row as u32).collect();
        *next = rows.last().map_or(matched.len(), |&last| last as usize + 1);
        (!rows.is_empty()).then(|| (self.held.rows.clone(), rows))
    }

    fn mark(&self, rows: &[u32]) {
        // Looking first keeps a much-matched row's cache line from moving between cores.
        let flags = rows.iter().map(|&row| &self.held.matched[row as usize]);
        flags.filter(|flag| !flag.load(Relaxed)).for_each(|flag| flag.store(true, Relaxed));
    }

    fn share(&mut self, _: &mut Context) -> Result<Option<Box<dyn Matcher>>> {
        Ok(Some(Self::boxed(self.spec.clone(), self.held.clone())))
    }

    fn close(&mut self) {
        self.leave();
    }
}

impl Drop for HeldMatcher {
    fn drop(&mut self) {
        self.leave();
    }
}
