//! Reading the leaves that a scan or a batch of inserts will want, before it gets to them.
//!
//! Nothing happens until a page is missed. Then the upcoming spans descend together, level by level, with all of a
//! level's misses in flight at once. That repeats when half of the leaves are used, until none of them is missing.

use types::Result;

use super::ROOT;
use super::node::{Node, Point, Position};
use super::sieve::{Sieve, Skip};
use crate::index::Direction;
use crate::{PageNo, PageStream, Relation};

pub const MAX_WINDOW: usize = 256;

/// The entries between two gaps.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub low: Point<'a>,
    pub high: Point<'a>,
}

pub trait Upcoming {
    /// What is left of the current span, and then the spans that are sure to be wanted after it.
    fn span(&self, ahead: usize) -> Option<Span<'_>>;

    fn direction(&self) -> Direction {
        Direction::Forward
    }

    fn sieve(&self, _ahead: usize) -> Option<&Sieve> {
        None
    }

    /// Of each span.
    fn most_leaves(&self) -> usize {
        usize::MAX
    }
}

impl Upcoming for Span<'_> {
    fn span(&self, ahead: usize) -> Option<Span<'_>> {
        (ahead == 0).then_some(*self)
    }
}

#[derive(Default)]
pub struct LookAhead {
    /// Leaves to visit before the next run, or 0 to wait for a miss.
    countdown: usize,
    /// Runs in a row that found a miss. The leaves read within one span double with each, as its reader may stop early.
    runs: u32,
}

impl LookAhead {
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.countdown == 0
    }

    /// Counts a visit to a leaf.
    #[inline]
    pub fn is_due(&mut self) -> bool {
        let due = self.countdown == 1;
        self.countdown = self.countdown.saturating_sub(1);
        due
    }

    #[cold]
    pub fn run(&mut self, relation: &Relation, stream: &mut PageStream, upcoming: &dyn Upcoming) -> Result<()> {
        if !stream.reads_ahead() {
            return Ok(());
        }
        stream.load(&[ROOT])?;
        let window = MAX_WINDOW.min(relation.pool_pages() / 8).max(1);
        let leaves_per_span = window.min(1 << self.runs.saturating_sub(1)).min(upcoming.most_leaves());
        let mut visits: Vec<(usize, PageNo)> =
            (0..window).map_while(|ahead| upcoming.span(ahead).map(|_| (ahead, ROOT))).collect();
        let mut level = Node::new(&relation.pin(ROOT)?.read()).level();
        let (mut missed, mut pages) = (false, Vec::new());
        while level > 0 {
            let per_span =
                if level == 1 || upcoming.sieve(0).is_some() { leaves_per_span } else { leaves_per_span.min(2) };
            visits = children(relation, upcoming, &visits, level, per_span, window)?;
            pages = visits.iter().map(|&(_, page)| page).collect();
            pages.dedup();
            let missing: Vec<PageNo> = pages.iter().copied().filter(|&page| !relation.is_cached(page)).collect();
            missed |= !missing.is_empty();
            stream.load(&missing)?;
            level -= 1;
        }
        (self.countdown, self.runs) =
            if missed { (pages.len().div_ceil(2), (self.runs + 1).min(MAX_WINDOW.ilog2() + 1)) } else { (0, 0) };
        Ok(())
    }
}

/// For each visit of a span to a page of `level`, the children that the span meets, in the order of the scan.
fn children(
    relation: &Relation,
    upcoming: &dyn Upcoming,
    visits: &[(usize, PageNo)],
    level: u8,
    per_span: usize,
    window: usize,
) -> Result<Vec<(usize, PageNo)>> {
    let mut found = Vec::new();
    for visits in visits.chunk_by(|a, b| a.0 == b.0) {
        let ahead = visits[0].0;
        let Some(span) = upcoming.span(ahead).filter(|span| span.low < span.high) else { continue };
        let limit = window.min(found.len() + per_span);
        for &(_, number) in visits {
            if found.len() == limit {
                break;
            }
            let guard = relation.pin(number)?.read();
            let node = Node::new(&guard);
            if node.level() != level {
                continue;
            }
            let (first, last) = (node.seek(span.low.after()), node.seek(span.high));
            let backward = upcoming.direction() == Direction::Backward;
            let entries = std::iter::successors(Some(if backward { last } else { first }), |&at| match backward {
                _ if at == if backward { first } else { last } => None,
                true => node.previous(at),
                false => Some(node.next(at)),
            });
            let room = limit - found.len();
            let sieve = upcoming.sieve(ahead);
            let entries = entries.filter(|&at| sieve.is_none_or(|sieve| may_hold_match(&node, at, sieve)));
            found.extend(entries.take(room).map(|at| (ahead, node.child_before(at))));
        }
    }
    Ok(found)
}

/// Of the child whose span ends at this entry.
fn may_hold_match(node: &Node<'_>, at: Position, sieve: &Sieve) -> bool {
    let (mut low, mut high) = (Vec::new(), Vec::new());
    match node.previous(at) {
        Some(before) => node.append_key(before.slot, &mut low),
        None => low.extend_from_slice(node.low().key),
    }
    match node.right() {
        _ if at != node.end() => node.append_key(at.slot, &mut high),
        Some((fence, _)) => high.extend_from_slice(fence.key),
        None => return true,
    }
    sieve.skip_from(&mut low, Direction::Forward) != Skip::Everything && low <= high
}
