//! Finding which of some TIDs have an entry with one key, without reading the key's other entries.

use types::Result;

use super::look_ahead::{MAX_WINDOW, Span, Upcoming};
use super::node::{Node, Point, Values, first_false};
use super::walk::{Start, Walker};
use crate::ReadGuard;

/// In stretches, so that one look ahead covers them all.
struct Wanted<'a> {
    key: &'a [u8],
    tids: &'a [u64],
}

impl Upcoming for Wanted<'_> {
    fn span(&self, ahead: usize) -> Option<Span<'_>> {
        let stretch = self.tids.chunks(self.tids.len().div_ceil(MAX_WINDOW)).nth(ahead)?;
        let point = |tid: &u64| Point { key: self.key, tid: *tid };
        Some(Span { low: point(stretch.first()?), high: point(stretch.last()?).after() })
    }
}

pub fn keep_present(walker: &mut Walker, key: &[u8], tids: &mut Vec<u64>) -> Result<()> {
    let (mut done, mut kept, mut start) = (0, 0, Start::Root);
    while done < tids.len() && walker.tree.has_root() {
        runtime::check_interrupt()?;
        let wanted = Wanted { key, tids: &tids[done..] };
        let leaf: ReadGuard = walker.leaf(Point { key, tid: tids[done] }.after(), start, &wanted)?;
        let node = Node::new(&leaf);
        let past = node.tids_end(key);
        let end = done + tids[done..].partition_point(|&tid| tid < past);
        if let Some(values) = node.values_of(key) {
            let found = move_present_first(&mut tids[done..end], values);
            tids.copy_within(done..done + found, kept);
            kept += found;
        }
        (done, start) = (end, Start::Parent);
    }
    tids.truncate(kept);
    Ok(())
}

/// Strides by the mean distance between two wanted TIDs, and bisects the last stride.
fn move_present_first(tids: &mut [u64], values: Values<'_>) -> usize {
    let (stride, mut at, mut found) = ((values.len / tids.len()).max(1), 0, 0);
    for next in 0..tids.len() {
        let tid = tids[next];
        while at + stride <= values.len && values.tid(at + stride - 1) < tid {
            at += stride;
        }
        at = first_false(at..values.len.min(at + stride - 1), |index| values.tid(index) < tid);
        tids[found] = tid;
        found += usize::from(at < values.len && values.tid(at) == tid);
    }
    found
}
