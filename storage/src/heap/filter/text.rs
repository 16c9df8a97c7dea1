//! Kernels for text columns. With a dictionary, each distinct value is tested once and the rows by their codes.

use std::cmp::Reverse;
use std::sync::Arc;

use multiversion::multiversion;
use smallvec::SmallVec;
use types::like::Pattern;
use types::order::{Members, ValueSet, compares_as_stored, trim_padding};
use types::{CompareOp, Type, oid};

use super::Verdict;
use super::integer::{SHORT_LIST, in_list};
use crate::am::ScanKey;
use crate::heap::lane::Lane;
use crate::heap::mask::{Mask, bits, pack_each};
use crate::heap::page::{Column, Encoding};
use crate::heap::rank::rank_of_prefix;

#[derive(Clone)]
pub struct TextTest {
    kind: Kind,
    negated: bool,
    /// Trailing spaces do not count, except to LIKE.
    padded: bool,
}

#[derive(Clone)]
enum Kind {
    /// Never `<>`, which is a negated `=`.
    Compare(CompareOp, Arc<[u8]>),
    List(Arc<[Box<[u8]>]>),
    Set(Arc<ValueSet>),
    /// With probes for its longest literals.
    Like(Arc<Pattern>, SmallVec<[Probe; 2]>),
}

/// Four of a literal's bytes, each with its distance from the first. Text seldom has them all and not the literal.
type Probe = [(u8, u8); 4];

fn probe(literal: &[u8]) -> Probe {
    let last = literal.len().min(32) - 1;
    [0, last / 3, (2 * last).div_ceil(3), last].map(|at| (literal[at], at as u8))
}

impl TextTest {
    pub fn new(key: &ScanKey, ty: Type) -> Option<Self> {
        let padded = ty.oid() == oid::BPCHAR;
        let collation = match key {
            ScanKey::Compare { op: CompareOp::Eq | CompareOp::Ne, .. } => ty.collation().for_equality(),
            _ => ty.collation(),
        };
        let (kind, negated) = match key {
            ScanKey::Like { pattern, negated, .. } => {
                let mut literals: Vec<_> = pattern.required_literals().collect();
                literals.sort_by_key(|literal| Reverse(literal.len()));
                (Kind::Like(pattern.clone(), literals.into_iter().take(2).map(probe).collect()), *negated)
            }
            _ if !compares_as_stored(if padded { Type::TEXT } else { ty }.with_collation(collation)) => return None,
            ScanKey::Compare { op, value, .. } => {
                let (value, negated) = (value.as_bytes()?, *op == CompareOp::Ne);
                let value = if padded { trim_padding(value) } else { value };
                (Kind::Compare(if negated { CompareOp::Eq } else { *op }, value.into()), negated)
            }
            ScanKey::In { set, negated, .. } => match set.members() {
                Members::Bytes(few) if few.len() <= SHORT_LIST => (Kind::List(few.iter().cloned().collect()), *negated),
                _ => (Kind::Set(set.clone()), *negated),
            },
            _ => return None,
        };
        Some(Self { kind, negated, padded })
    }

    pub fn cost(&self) -> f32 {
        if matches!(self.kind, Kind::Like(..)) { 20.0 } else { 5.0 }
    }

    /// For values whose prefixes rank from `min` to `max`.
    pub fn judge(&self, min: i64, max: i64) -> Verdict {
        let (low, high) = match &self.kind {
            _ if self.padded => return Verdict::Some,
            Kind::Compare(op, value) => match (op, rank_of_prefix(value, 0)) {
                (CompareOp::Lt | CompareOp::Le, rank) => (i64::MIN, rank),
                (CompareOp::Gt | CompareOp::Ge, rank) => (rank, i64::MAX),
                (_, rank) => (rank, rank),
            },
            Kind::Like(pattern, _) => (rank_of_prefix(pattern.prefix(), 0), rank_of_prefix(pattern.prefix(), u8::MAX)),
            Kind::List(_) | Kind::Set(_) => return Verdict::Some,
        };
        let verdict = if high < min || max < low { Verdict::None } else { Verdict::Some };
        if self.negated { !verdict } else { verdict }
    }

    /// Before negation.
    #[inline]
    fn matches(&self, value: &[u8]) -> bool {
        let trimmed = || if self.padded { trim_padding(value) } else { value };
        match &self.kind {
            Kind::Compare(CompareOp::Eq, wanted) => trimmed() == &**wanted,
            Kind::Compare(op, bound) => op.holds(trimmed().cmp(bound)),
            Kind::List(members) => members.iter().any(|member| **member == *trimmed()),
            Kind::Set(set) => matches!(set.members(), Members::Bytes(table) if table.contains(trimmed())),
            Kind::Like(pattern, _) => pattern.matches(value),
        }
    }

    pub fn apply(&self, column: &Column<'_>, mask: &mut Mask) {
        let mut matched = *mask;
        if column.encoding == Encoding::Dictionary && mask.count() > column.entries {
            self.retain_coded(column, &mut matched);
        } else if column.encoding != Encoding::Plain || !self.narrow_plain(column, &mut matched) {
            matched.retain(|slot| self.matches(column.text(slot)));
        }
        if self.negated { mask.remove(&matched) } else { *mask = matched }
    }

    fn retain_coded(&self, column: &Column<'_>, mask: &mut Mask) {
        // The codes that match gather at the front, and the others at the back.
        let (mut codes, mut matching, mut others) = ([0; 256], 0, column.entries);
        for code in 0..column.entries {
            let matches = self.matches(&column.bytes[column.entry(code)]);
            (codes[matching], codes[others - 1]) = (code as u8, code as u8);
            (matching, others) = (matching + usize::from(matches), others - usize::from(!matches));
        }
        let (matching, others) = codes[..column.entries].split_at(matching);
        if matching.len().min(others.len()) <= SHORT_LIST {
            let negated = others.len() < matching.len();
            return in_list(column.bytes, if negated { others } else { matching }, negated, mask);
        }
        let mut matches = [false; 256];
        matching.iter().for_each(|&code| matches[usize::from(code)] = true);
        mask.retain_lookups(column.bytes, |code: u8| matches[usize::from(code)]);
    }

    /// Removes rows that cannot match. True if those that remain all do.
    fn narrow_plain(&self, column: &Column<'_>, mask: &mut Mask) -> bool {
        match &self.kind {
            Kind::Compare(CompareOp::Eq, value) if self.padded => retain_prefixed(column, value, false, mask),
            Kind::Compare(CompareOp::Eq, value) => {
                retain_prefixed(column, value, true, mask);
                return value.len() <= 8;
            }
            Kind::Like(pattern, _) if !pattern.prefix().is_empty() => {
                retain_prefixed(column, pattern.prefix(), false, mask)
            }
            Kind::Like(_, probes) => probes.iter().for_each(|&probe| retain_probed(column, probe, mask)),
            _ => {}
        }
        false
    }
}

/// Keeps the values that agree with `prefix` on up to eight bytes, and are as long, or exactly as long if `whole`.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn retain_prefixed(column: &Column<'_>, prefix: &[u8], whole: bool, mask: &mut Mask) {
    let Ok(len) = u16::try_from(prefix.len()) else { return mask.clear() };
    let (offsets, longest) = (column.bytes, if whole { len } else { u16::MAX });
    mask.retain_pairs(offsets, &offsets[2..], |start: u16, end: u16| {
        (len <= end.wrapping_sub(start)) & (end.wrapping_sub(start) <= longest)
    });
    let head = &prefix[..prefix.len().min(8)];
    let wanted = head.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let significant = ((1u128 << (8 * head.len())) - 1) as u64;
    mask.retain_lookups(offsets, |start: u16| match offsets.get(usize::from(start)..usize::from(start) + 8) {
        Some(bytes) => u64::read(bytes, 0) & significant == wanted,
        None => offsets.get(start.into()..).is_some_and(|rest| rest.starts_with(head)),
    });
}

/// Searches the column's text as one string, which is far faster than a search for each row. A hit may straddle rows.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn retain_probed(column: &Column<'_>, probe: Probe, mask: &mut Mask) {
    const WINDOW: usize = 64 + 32;
    let Some(span) = mask.span().filter(|span| mask.count() * 32 > span.len()) else { return };
    let (mut slot, mut start, end) = (span.start, column.offset(span.start), column.offset(span.end));
    let (mut missed, mut padded) = (*mask, [0; WINDOW]);
    while start < end {
        let rest = &column.bytes[start..];
        let window = match rest.first_chunk::<WINDOW>() {
            Some(window) => window,
            None => {
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        let has = |lane: usize, (byte, distance): (u8, u8)| window[lane + usize::from(distance % 32)] == byte;
        let hits =
            pack_each(|lane| has(lane, probe[0]) & has(lane, probe[1]) & has(lane, probe[2]) & has(lane, probe[3]));
        for hit in bits(hits) {
            if start + hit < end {
                while column.offset(slot + 1) <= start + hit {
                    slot += 1;
                }
                missed.delete(slot);
            }
        }
        start += 64;
    }
    mask.remove(&missed);
}
