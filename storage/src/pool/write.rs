//! Writing pages out, and repairing those that a crash tore.
//!
//! A batch is copied under its latches, and goes to disk in this order: the log that describes it, a copy in the
//! double-write area, the pages in place. A region of the area is used again only after the data files have been
//! synced. Pages added since the last checkpoint began need no copy, because recovery rebuilds them from zeros.
//!
//! A write that fails may leave a page torn. Nothing else is written until it has been repeated with success, so the
//! page's copy stays in the area.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use hashbrown::HashMap;
use runtime::disk::{AlignedBuffer, File, Write};
use types::{Result, bail};

use super::data_file::offset_of;
use super::slot::{DIRTY, WRITING};
use super::{PAGE_SIZE, Page, Pool, Relation, checksum};
use crate::background::stop_server;
use crate::ids::PageId;
use crate::log::shutting_down;
use crate::storage::io_error;
use crate::{Config, FileId, Lsn, PageNo, Persistence};

/// A region of the double-write area is one page of ids and this many copies.
pub(crate) const WRITE_BATCH: usize = 127;
const REGION_BYTES: usize = (1 + WRITE_BATCH) * PAGE_SIZE;
const REGIONS: usize = 8;
const MAX_UNSYNCED_FILES: usize = 128;

pub(super) struct Writer {
    area: Arc<dyn File>,
    area_path: PathBuf,
    regions_used: usize,
    staging: AlignedBuffer,
    /// The staged pages, if they could not be written in place.
    unfinished: Vec<(Arc<Relation>, PageNo)>,
    unsynced: BTreeMap<(FileId, u8), Arc<dyn File>>,
    failed_writes: u64,
}

type Target<'a> = (&'a Arc<Relation>, PageNo);

impl Writer {
    pub fn open(config: &Config) -> Result<Self> {
        let area_path = config.directory.join("double_write");
        let open = || {
            let area = config.disk.open(&area_path).or_else(|_| config.disk.create(&area_path))?;
            area.allocate((REGIONS * REGION_BYTES) as u64)?;
            area.sync()?;
            config.disk.sync_directory(&config.directory).map(|()| area)
        };
        let area = open().map_err(io_error("open", &area_path))?;
        let (staging, unfinished, unsynced) = Default::default();
        Ok(Self { area, area_path, regions_used: 0, staging, unfinished, unsynced, failed_writes: 0 })
    }

    pub fn forget(&mut self, relation: &Relation) {
        self.unsynced.remove(&(relation.file(), relation.fork()));
    }

    /// For when nothing more will be written.
    pub fn give_up(&mut self) {
        self.unfinished.clear();
    }

    fn finish_failed_write(&mut self, pool: &Pool) -> Result<()> {
        let pages = std::mem::take(&mut self.unfinished);
        self.write_in_place(pool, &pages.iter().map(|(relation, page)| (relation, *page)).collect::<Vec<_>>())
    }

    fn sync_files(&mut self, pool: &Pool) {
        pool.totals.syncs.fetch_add(self.unsynced.len() as u64, SeqCst);
        for ((file, fork), handle) in std::mem::take(&mut self.unsynced) {
            // After a failed sync the kernel may have dropped the pages and report success next time.
            if let Err(error) = handle.sync() {
                stop_server(format_args!("could not sync data file {}.{fork}: {error}", file.0));
            }
        }
        self.regions_used = 0;
    }

    /// Writes the staged pages, of which the first `protected` go through the double-write area.
    fn write_staged(&mut self, pool: &Pool, pages: &[Target<'_>], protected: usize) -> Result<()> {
        if self.unsynced.len() > MAX_UNSYNCED_FILES || (protected > 0 && self.regions_used == REGIONS) {
            self.sync_files(pool);
        }
        if protected > 0 {
            let ids = &mut self.staging[..PAGE_SIZE];
            ids.fill(0);
            for (id, (relation, page)) in ids.as_chunks_mut().0.iter_mut().zip(&pages[..protected]) {
                *id = relation.page_id(*page).to_bytes();
            }
            let (offset, bytes) = (self.regions_used * REGION_BYTES, &self.staging[..(1 + protected) * PAGE_SIZE]);
            self.area.write_durably(offset as u64, bytes).map_err(io_error("write", &self.area_path))?;
            self.regions_used += 1;
        }
        self.write_in_place(pool, pages)
    }

    fn write_in_place(&mut self, pool: &Pool, pages: &[Target<'_>]) -> Result<()> {
        self.try_write_in_place(pool, pages).inspect_err(|_| {
            self.unfinished = pages.iter().map(|&(relation, page)| (relation.clone(), page)).collect();
        })
    }

    fn try_write_in_place(&mut self, pool: &Pool, pages: &[Target<'_>]) -> Result<()> {
        let mut writes = Vec::new();
        let mut staged = 0;
        for run in pages.chunk_by(|(left, before), (right, page)| Arc::ptr_eq(left, right) && before + 1 == *page) {
            let (relation, first) = run[0];
            let bytes = &self.staging[staged_bytes(staged..staged + run.len())];
            staged += run.len();
            match relation.data_file() {
                Ok(file) => {
                    if relation.persistence() != Persistence::Temporary {
                        self.unsynced.insert((relation.file(), relation.fork()), file.clone());
                    }
                    writes.push(Write { file, offset: offset_of(first), bytes });
                }
                Err(_) if relation.is_dropped() => {}
                Err(error) => return Err(error),
            }
        }
        pool.totals.writes.fetch_add(writes.len() as u64, SeqCst);
        pool.totals.pages_written.fetch_add(pages.len() as u64, SeqCst);
        pool.directory.disk.write_many(&writes).map_err(io_error("write to", &pool.directory.path))
    }
}

fn staged_bytes(pages: Range<usize>) -> Range<usize> {
    (1 + pages.start) * PAGE_SIZE..(1 + pages.end) * PAGE_SIZE
}

fn needs_copy((relation, page): &Target<'_>) -> bool {
    relation.persistence() == Persistence::Permanent && *page < relation.checkpointed_pages.load(SeqCst)
}

impl Pool {
    /// Writes those of at most [`WRITE_BATCH`] pages that are dirty. It blocks the thread.
    pub fn write(&self, batch: &[Target<'_>]) -> Result<()> {
        let mut writer = self.writer.lock();
        writer.finish_failed_write(self)?;
        let claimed = batch.iter().copied().filter(|(relation, page)| {
            let slot = relation.slot(*page);
            !relation.is_dropped()
                && slot.update(|state| (state.has(DIRTY) && !state.has(WRITING)).then(|| state.with(WRITING))).is_ok()
        });
        let (mut pages, unprotected): (Vec<_>, Vec<_>) = claimed.partition(needs_copy);
        let protected = pages.len();
        pages.extend(unprotected);

        writer.staging.truncate(0);
        let copies = writer.staging.grow((1 + pages.len()) * PAGE_SIZE).as_chunks_mut().0;
        let mut newest = Lsn(0);
        for (copy, &(relation, page)) in copies[1..].iter_mut().zip(&pages) {
            self.copy_and_mark_clean(relation, page, copy);
            checksum::seal(copy, relation.page_id(page));
            if relation.persistence() == Persistence::Permanent {
                newest = newest.max(checksum::lsn(copy));
            }
        }
        self.log.write_through(newest);
        let result = if self.log.durable() < newest {
            Err(shutting_down())
        } else {
            writer.write_staged(self, &pages, protected)
        };
        writer.failed_writes += u64::from(result.is_err());
        for (relation, page) in pages {
            let slot = relation.slot(page);
            if result.is_err() {
                let _latch = slot.latch.read();
                relation.dirty.fetch_add(u32::from(!slot.set(DIRTY).has(DIRTY)), SeqCst);
            }
            slot.clear(WRITING);
        }
        result
    }

    fn copy_and_mark_clean(&self, relation: &Relation, page: PageNo, copy: &mut Page) {
        let slot = relation.slot(page);
        let _latch = slot.latch.read();
        let frame = slot.clear(DIRTY).frame();
        // SAFETY: a page that is being written is not evicted, and the latch keeps writers and swaps out.
        copy.copy_from_slice(unsafe { self.memory.page(frame).as_ref() });
        relation.dirty.fetch_sub(1, SeqCst);
    }

    pub fn failed_writes(&self) -> u64 {
        self.writer.lock().failed_writes
    }

    /// Makes every page written so far durable. A write that failed since the count was `failed_before` may have
    /// hidden a dirty page from the caller, so it fails this too.
    pub fn sync(&self, failed_before: u64) -> Result<()> {
        let mut writer = self.writer.lock();
        if writer.failed_writes != failed_before {
            bail!(IO_ERROR, "some dirty pages could not be written");
        }
        writer.finish_failed_write(self)?;
        writer.sync_files(self);
        drop(writer);
        self.directory.disk.sync_directory(&self.directory.path).map_err(io_error("sync", &self.directory.path))
    }

    /// Replaces each damaged page that has a copy made since the checkpoint at `redo`. Older copies lack changes
    /// that are no longer in the log.
    pub fn repair_torn_pages(&self, relations: &[Arc<Relation>], redo: Lsn) -> Result<()> {
        let relations: HashMap<_, _> = relations.iter().map(|fork| ((fork.file(), fork.fork()), fork)).collect();
        let writer = &mut *self.writer.lock();
        let (mut region, mut stored) = (AlignedBuffer::zeroed(REGION_BYTES), AlignedBuffer::zeroed(PAGE_SIZE));
        for offset in (0..REGIONS).map(|region| (region * REGION_BYTES) as u64) {
            writer.area.read_at(offset, &mut region[..PAGE_SIZE]).map_err(io_error("read", &writer.area_path))?;
            if region[..PAGE_SIZE] == [0; PAGE_SIZE] {
                continue;
            }
            writer.area.read_at(offset, &mut region).map_err(io_error("read", &writer.area_path))?;
            let (ids, copies) = region.split_at(PAGE_SIZE);
            for (id, copy) in ids.as_chunks().0.iter().map(|id| PageId::from_bytes(*id)).zip(copies.as_chunks().0) {
                let Some(&relation) = relations.get(&(id.file, id.fork)) else { continue };
                if !needs_copy(&(relation, id.page)) || checksum::lsn(copy) <= redo || !checksum::is_intact(copy, id) {
                    continue;
                }
                let (file, path) = (relation.data_file()?, relation.path());
                file.read_at(offset_of(id.page), &mut stored).map_err(io_error("read", &path))?;
                if !checksum::is_intact(&stored.as_chunks().0[0], id) {
                    tracing::info!("repairing torn block {} of \"{}\"", id.page, path.display());
                    file.write_at(offset_of(id.page), copy).map_err(io_error("write", &path))?;
                }
                // A killed server may have left the page whole but not durable, and redo would skip it.
                writer.unsynced.insert((id.file, id.fork), file);
            }
            writer.sync_files(self);
        }
        Ok(())
    }
}
