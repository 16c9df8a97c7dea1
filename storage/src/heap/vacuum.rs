//! Vacuum: frees the slots of dead rows, and marks and summarizes the pages that all snapshots agree on.
//!
//! It visits only unmarked pages. Those left with dead slots are visited again once the indexes have been swept, since
//! a slot must not be reused while an entry points to it. Empty pages at the end go back to the file system.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use runtime::status::{Count, count};
use types::Result;

use super::Heap;
use super::page::{HeapPage, Pruning, State};
use super::store::Store;
use super::summary::{RUN_PAGES, Summary, existing_pages, page_bit, pages_of};
use super::writer::log_pruning;
use crate::am::{TidSet, Vacuum, VacuumReport};
use crate::{Access, Fate, Horizon, PageNo, PageStream, PinnedPage, Prefetcher, Tid, WriteId};

impl Heap {
    /// How many pages [`Self::shrink`] would give back.
    pub fn surplus_pages(&self) -> Result<u64> {
        self.stores().map(|store| Ok(u64::from(store.relation.page_count() - store.needed_pages()?))).sum()
    }

    /// Cuts off the pages at the end that vacuum found empty. The table must be locked against all other use.
    pub fn shrink(&self) -> Result<()> {
        self.stores().try_for_each(Store::shrink)
    }

    /// Takes every write id that has been rolled back off the pages. The caller keeps out [`Self::shrink`].
    pub fn clear_rollbacks(&self, prefetcher: &Arc<Prefetcher>) -> Result<()> {
        for store in self.stores() {
            let (relation, horizon) = (&store.relation, store.relation.horizon());
            let mut pages = PageStream::new(relation.clone(), prefetcher.clone(), Access::Sequential);
            (0..relation.page_count())
                .filter(|&page| !store.state().all_visible.contains(page))
                .for_each(|page| pages.push(page));
            while !pages.is_empty() {
                runtime::check_interrupt()?;
                relation.prepare_change()?;
                let mut page = HeapPage(pages.next_page()?.expect("a page is queued").write());
                let pruned = page.prune(&horizon, Pruning::Versions);
                log_pruning(&mut page.0, &pruned);
            }
        }
        Ok(())
    }

    fn stores(&self) -> impl Iterator<Item = &Store> {
        [&*self.0].into_iter().chain(self.0.chunks.as_deref())
    }
}

impl Store {
    /// A marked page without rows has no slot that an index points to.
    fn needed_pages(&self) -> Result<PageNo> {
        let pages = self.relation.page_count();
        for run in (0..pages.div_ceil(RUN_PAGES)).rev() {
            let summary = self.map.read(run)?;
            let is_needed =
                |&page: &PageNo| summary.marked & page_bit(page) == 0 || summary.row_count(page_bit(page)) > 0;
            if let Some(last) = pages_of(run, existing_pages(run, pages)).filter(is_needed).last() {
                return Ok(last + 1);
            }
        }
        Ok(0)
    }

    fn shrink(&self) -> Result<()> {
        let (state, keep, pages) = (self.state(), self.needed_pages()?, self.relation.page_count());
        if keep == pages {
            return Ok(());
        }
        self.map.forget_from(keep, pages)?;
        for page in keep..pages {
            state.all_visible.remove(page);
            state.settled.remove(page);
        }
        state.roomy.lock().retain(|&page| page < keep);
        self.relation.truncate(keep).map(drop)
    }

    pub fn needs_vacuum(&self) -> bool {
        let (state, pages) = (self.state(), self.relation.page_count());
        let activity = &state.activity;
        let changes = activity.changes.load(Relaxed);
        let is_quiet = activity.changes_when_asked.swap(changes, Relaxed) == changes;
        let many_rows = 1000 + activity.live.load(Relaxed).max(0) / 10;
        let is_unmarked = pages.saturating_sub(state.all_visible.count()) > pages / 50;
        // Marks on a table that is busy with updates would be cleared as fast as they were set.
        let would_mark = is_unmarked && (is_quiet || activity.inserted_since_vacuum.load(Relaxed) > many_rows);
        let awaited = WriteId(activity.awaited.load(Relaxed));
        let is_settled = || matches!(self.relation.horizon().fate(awaited), Fate::Settled | Fate::Aborted);
        let chunks_need_it = self.chunks.as_ref().is_some_and(|chunks| chunks.needs_vacuum());
        chunks_need_it || activity.dead.load(Relaxed) > many_rows || would_mark && is_settled()
    }

    pub fn vacuum(&self, vacuum: Vacuum<'_>) -> Result<VacuumReport> {
        if let Some(chunks) = &self.chunks {
            chunks.vacuum(Vacuum { sweep_indexes: &mut |_| Ok(()), ..vacuum })?;
        }
        let (activity, pages) = (&self.state().activity, self.relation.page_count());
        let (live, dead) = (activity.live.load(Relaxed), activity.dead.load(Relaxed));
        activity.inserted_since_vacuum.store(0, Relaxed);
        let mut pass = Pass {
            store: self,
            stream: PageStream::new(self.relation.clone(), vacuum.prefetcher.clone(), Access::Sequential),
            horizon: self.relation.horizon(),
            run: 0,
            visited: 0,
            found: Summary::empty(),
            dead: TidSet::default(),
            live: 0,
            report: VacuumReport::default(),
        };

        let mut unmarked = Vec::new();
        self.map.cover(pages.div_ceil(RUN_PAGES))?;
        for run in 0..pages.div_ceil(RUN_PAGES) {
            let (summary, existing) = (self.map.read(run)?, existing_pages(run, pages));
            pass.live += summary.row_count(existing);
            unmarked.extend(pages_of(run, existing & !summary.marked));
        }
        count(Count::Pages, pages as usize - unmarked.len());
        let mut rest = &unmarked[..];
        while !rest.is_empty() {
            rest = &rest[pass.prune_pages(rest, vacuum.memory_bytes)?..];
            if !pass.dead.is_empty() {
                (vacuum.sweep_indexes)(&pass.dead)?;
                count(Count::Sweeps, 1);
                pass.free_slots()?;
            }
        }
        // As differences, which keeps what writers counted meanwhile.
        activity.live.fetch_add(pass.live as i64 - live, Relaxed);
        activity.dead.fetch_sub(dead, Relaxed);
        Ok(pass.report)
    }
}

struct Pass<'a> {
    store: &'a Store,
    stream: PageStream,
    horizon: Horizon,
    /// The run in hand, with the pages seen of it and what was found on them.
    run: u32,
    visited: u32,
    found: Summary,
    dead: TidSet,
    live: usize,
    report: VacuumReport,
}

impl Pass<'_> {
    /// Stops once the dead TIDs take more than `memory_bytes`, and returns how many pages it got through.
    fn prune_pages(&mut self, pages: &[PageNo], memory_bytes: usize) -> Result<usize> {
        let (mut queued, mut done) = (0, 0);
        while self.dead.memory() <= memory_bytes {
            let more = &pages[queued..pages.len().min(queued + self.stream.wanted().max(1))];
            more.iter().for_each(|&page| self.stream.push(page));
            queued += more.len();
            let Some(pin) = self.next_page()? else { break };
            self.visit(pin, None);
            done += 1;
        }
        self.stream.clear();
        self.publish()?;
        Ok(done)
    }

    fn free_slots(&mut self) -> Result<()> {
        let dead = std::mem::take(&mut self.dead);
        dead.pages().for_each(|page| self.stream.push(page));
        while let Some(pin) = self.next_page()? {
            self.visit(pin, Some(&dead));
        }
        self.publish()
    }

    /// Does whatever may wait before the next page is pinned.
    fn next_page(&mut self) -> Result<Option<PinnedPage>> {
        let Some(page) = self.stream.peek(0) else { return Ok(None) };
        if page / RUN_PAGES != self.run {
            self.publish()?;
            self.run = page / RUN_PAGES;
        }
        runtime::check_interrupt()?;
        self.store.relation.prepare_change()?;
        self.stream.next_page()
    }

    /// `swept` is given on a page's second visit.
    fn visit(&mut self, pin: PinnedPage, swept: Option<&TidSet>) {
        let (state, number, mut page) = (self.store.state(), pin.number(), HeapPage(pin.write()));
        let pruned = page.prune(&self.horizon, Pruning::Versions);
        log_pruning(&mut page.0, &pruned);
        if let Some(swept) = swept {
            let freed =
                page.free_slots((0..page.slots()).filter(|&slot| swept.contains(Tid::new(number, slot as u16))));
            log_pruning(&mut page.0, &freed);
            self.report.slots_freed += freed.reclaimed as u64;
        }
        let dead = page.slots_where(|state| state == State::DEAD);
        if swept.is_none() {
            self.report.pages_visited += 1;
            self.report.rows_kept += page.ended_count() as u64;
            self.live += page.row_count() - page.ended_count();
            dead.iter().for_each(|slot| self.dead.push(Tid::new(number, slot as u16)));
        }

        count(if swept.is_none() { Count::Pages } else { Count::PagesFreed }, 1);
        self.visited |= page_bit(number);
        // A page comes back into use only with a good share free, or inserts would keep undoing its mark.
        if self.store.is_within_fillfactor(page.taken_slots() + page.capacity() / 8, page.capacity())
            || page.slots() == 0
        {
            self.found.roomy |= page_bit(number);
            state.roomy.lock().insert(number);
        }
        match pruned.unsettled {
            Some(writer) => state.activity.awaited.store(writer.0, Relaxed),
            None if dead.is_empty() => {
                state.all_visible.insert(number);
                self.found.add_page(number, &page.rows(), page.columns(), &self.store.columns);
            }
            None => {}
        }
    }

    fn publish(&mut self) -> Result<()> {
        if self.visited != 0 {
            let unchanged = || self.store.state().all_visible.run(self.run);
            self.store.map.publish(self.run, &self.found, self.visited, unchanged)?;
            (self.visited, self.found) = (0, Summary::empty());
        }
        Ok(())
    }
}
