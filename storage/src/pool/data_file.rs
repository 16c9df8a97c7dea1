//! The operating system's file behind each relation.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use hashbrown::HashSet;
use runtime::disk::{Disk, File};
use types::Result;

use super::{PAGE_SIZE, Pool, Relation};
use crate::storage::io_error;
use crate::sync::Mutex;
use crate::{Config, FileId, PageNo, files};

pub(crate) const DIRECTORY: &str = "base";

/// Well under the usual limit of 1,024 descriptors, which connections need too.
const MAX_OPEN: usize = 256;
const GROWTH_PAGES: std::ops::RangeInclusive<PageNo> = 4..=4096;

pub(super) struct DataDirectory {
    pub disk: Arc<dyn Disk>,
    pub path: PathBuf,
    open: Mutex<VecDeque<Weak<Relation>>>,
}

impl DataDirectory {
    pub fn new(config: &Config) -> Self {
        Self { disk: config.disk.clone(), path: config.directory.join(DIRECTORY), open: Mutex::default() }
    }
}

fn file_name(file: FileId, fork: u8) -> String {
    format!("{}.{fork}", file.0)
}

/// Of a fork, in a data directory or a backup.
pub(crate) fn path_of(directory: &Path, file: FileId, fork: u8) -> PathBuf {
    directory.join(DIRECTORY).join(file_name(file, fork))
}

pub(crate) fn offset_of(page: PageNo) -> u64 {
    u64::from(page) * PAGE_SIZE as u64
}

impl Relation {
    fn file_name(&self) -> String {
        file_name(self.file(), self.fork())
    }

    pub(super) fn path(&self) -> PathBuf {
        self.pool.directory.path.join(self.file_name())
    }

    /// Opens the file if need be, and closes the one that has been open longest.
    pub(super) fn data_file(&self) -> Result<Arc<dyn File>> {
        let mut handle = self.handle.lock();
        if let Some(file) = &*handle {
            return Ok(file.clone());
        }
        if self.is_dropped() {
            return Err(files::missing(self.file()));
        }
        let (directory, path) = (&self.pool.directory, self.path());
        let opened = if self.page_count() == 0 { directory.disk.create(&path) } else { directory.disk.open(&path) };
        let file = handle.insert(opened.map_err(io_error("open", &path))?).clone();
        drop(handle);
        let mut open = directory.open.lock();
        open.push_back(self.this.clone());
        let oldest = if open.len() > MAX_OPEN { open.pop_front() } else { None };
        drop(open);
        if let Some(oldest) = oldest.as_ref().and_then(Weak::upgrade) {
            *oldest.handle.lock() = None;
        }
        Ok(file)
    }

    /// Reserves disk space for the page after the first `pages`, and some more. Returns how many pages now fit.
    pub(super) fn grow_file(&self, pages: PageNo) -> Result<PageNo> {
        let file = self.data_file()?;
        let grow = |step: PageNo| {
            let target = pages.saturating_add(step);
            file.allocate(offset_of(target)).map(|()| target)
        };
        let step = (pages / 4).clamp(*GROWTH_PAGES.start(), *GROWTH_PAGES.end());
        grow(step).or_else(|_| grow(1)).map_err(io_error("extend", &self.path()))
    }

    pub(super) fn remove_file(&self) -> Result<()> {
        *self.handle.lock() = None;
        let path = self.path();
        match self.pool.directory.disk.remove(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(io_error("remove", &path)),
        }
    }
}

impl Pool {
    /// Removes the data files that are not among `relations`, which are those with checkpointed pages.
    pub fn remove_orphans(&self, relations: &[Arc<Relation>]) -> Result<()> {
        let DataDirectory { disk, path, .. } = &self.directory;
        let wanted: HashSet<_> = relations.iter().map(|relation| relation.file_name()).collect();
        for name in disk.list(path).map_err(io_error("list", path))? {
            let is_ours = name
                .split_once('.')
                .is_some_and(|(file, fork)| file.parse::<u64>().is_ok() && fork.parse::<u8>().is_ok());
            if is_ours && !wanted.contains(&name) {
                let orphan = path.join(name);
                disk.remove(&orphan).map_err(io_error("remove", &orphan))?;
            }
        }
        Ok(())
    }
}
