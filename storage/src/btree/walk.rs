//! Finding the page that covers a gap.

use std::ops::Deref;
use std::sync::Arc;

use types::{Result, error};

use super::look_ahead::{LookAhead, Upcoming};
use super::node::{Node, Point};
use super::{BTree, ROOT};
use crate::{Access, Page, PageNo, PageStream, PinnedPage, Prefetcher, ReadGuard, WriteGuard};

/// Only damage makes a search start again this often.
const MAX_RESTARTS: u32 = 100_000;

pub trait Latch: Deref<Target = Page> + Sized {
    const EXCLUSIVE: bool;

    fn take(page: PinnedPage) -> Self;

    /// From a shared latch, or else the pin.
    fn keep(guard: ReadGuard) -> Result<Self, PinnedPage>;
}

impl Latch for ReadGuard {
    const EXCLUSIVE: bool = false;

    fn take(page: PinnedPage) -> Self {
        page.read()
    }

    fn keep(guard: ReadGuard) -> Result<Self, PinnedPage> {
        Ok(guard)
    }
}

impl Latch for WriteGuard {
    const EXCLUSIVE: bool = true;

    fn take(page: PinnedPage) -> Self {
        page.write()
    }

    fn keep(guard: ReadGuard) -> Result<Self, PinnedPage> {
        Err(guard.unlatch())
    }
}

/// Where a search begins. Any page will do, since a wrong one only sends the search to the root.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Root,
    /// The parent of the leaf that was found last.
    Parent,
    Page(PageNo),
}

pub struct Walker {
    pub tree: BTree,
    pub stream: PageStream,
    /// Absent when pages are read only on demand.
    pub look_ahead: Option<LookAhead>,
    parent: PageNo,
}

enum Step {
    Found,
    Down(PageNo),
    Right(PageNo),
    Lost,
}

impl Walker {
    pub fn new(tree: &BTree, prefetcher: &Arc<Prefetcher>, access: Access) -> Self {
        let look_ahead = (!matches!(access, Access::OnDemand)).then(LookAhead::default);
        let stream = PageStream::new(tree.relation.clone(), prefetcher.clone(), access);
        Self { tree: tree.clone(), stream, look_ahead, parent: ROOT }
    }

    /// Latches the leaf that covers the gap, reading ahead for what `upcoming` says comes after it.
    #[inline]
    pub fn leaf<L: Latch>(&mut self, gap: Point<'_>, start: Start, upcoming: &dyn Upcoming) -> Result<L> {
        if let Some(look_ahead) = &mut self.look_ahead
            && look_ahead.is_due()
        {
            look_ahead.run(&self.tree.relation, &mut self.stream, upcoming)?;
        }
        Ok(self.find(gap, 0, start, Some(upcoming))?.expect("every tree has leaves"))
    }

    /// Pins the page of this level that covers the gap, if the tree is that tall.
    pub fn pin_at(&mut self, gap: Point<'_>, level: u8) -> Result<Option<PinnedPage>> {
        Ok(self.find(gap, level, Start::Root, None)?.map(ReadGuard::unlatch))
    }

    fn find<L: Latch>(
        &mut self,
        gap: Point<'_>,
        level: u8,
        start: Start,
        upcoming: Option<&dyn Upcoming>,
    ) -> Result<Option<L>> {
        let mut number = match start {
            Start::Root => ROOT,
            Start::Parent => self.parent,
            Start::Page(number) => number,
        };
        // After a hint, the gap may be far to the right.
        let mut may_move_right = false;
        let mut expect_goal = matches!(start, Start::Page(_));
        let mut restarts = 0;
        loop {
            let mut page = self.pin(number, upcoming)?;
            let mut step = Step::Found;
            if !(expect_goal && L::EXCLUSIVE) {
                let guard = page.read();
                let node = Node::new(&guard);
                if number == ROOT && node.level() < level {
                    return Ok(None);
                }
                step = next_step(&node, number, gap, level);
                expect_goal = node.level() == level + 1;
                if node.level() == 1 {
                    self.parent = number;
                }
                page = match step {
                    Step::Found => match L::keep(guard) {
                        Ok(guard) => return Ok(Some(guard)),
                        Err(page) => page,
                    },
                    _ => guard.unlatch(),
                };
            }
            if let Step::Found = step {
                let guard = L::take(page);
                step = next_step(&Node::new(&guard), number, gap, level);
                if let Step::Found = step {
                    return Ok(Some(guard));
                }
            }
            (number, may_move_right) = match step {
                Step::Down(child) => (child, true),
                Step::Right(sibling) if may_move_right => (sibling, false),
                _ if restarts == MAX_RESTARTS => {
                    return Err(error!(INDEX_CORRUPTED, "index page {number} is not where its parent says it is"));
                }
                _ => {
                    restarts += 1;
                    expect_goal = false;
                    (ROOT, false)
                }
            };
        }
    }

    #[inline]
    fn pin(&mut self, number: PageNo, upcoming: Option<&dyn Upcoming>) -> Result<PinnedPage> {
        if let (Some(look_ahead), Some(upcoming)) = (&mut self.look_ahead, upcoming)
            && look_ahead.is_idle()
            && !self.tree.relation.is_cached(number)
        {
            look_ahead.run(&self.tree.relation, &mut self.stream, upcoming)?;
        }
        self.stream.pin(number)
    }
}

#[inline]
fn next_step(node: &Node<'_>, number: PageNo, gap: Point<'_>, level: u8) -> Step {
    if number != ROOT {
        if node.is_free(number) || node.level() < level || gap <= node.low() {
            return Step::Lost;
        }
        if let Some((high, sibling)) = node.right()
            && gap > high
        {
            return Step::Right(sibling);
        }
    }
    if node.level() == level { Step::Found } else { Step::Down(node.child_before(node.seek(gap))) }
}
