//! The log's files: segments of one size, named by timeline and number.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use hashbrown::HashSet;
use parking_lot::Mutex;
use runtime::disk::{AlignedBuffer, Disk, File};
use types::Result;

use crate::Config;
use crate::storage::io_error;

pub(crate) const DIRECTORY: &str = "pg_wal";

/// A write to blocks that were never written also syncs the file system's journal. So a small write to a new
/// segment carries this many zeros after it, and the next few hundred commits find their blocks written.
const ZEROS_AHEAD: usize = 256 << 10;

pub(crate) struct Segments {
    disk: Arc<dyn Disk>,
    directory: PathBuf,
    timeline: u32,
    size: u64,
    /// Segments exist durably up to this position.
    ready: AtomicU64,
    /// Held while `ready` is moved.
    adding: Mutex<()>,
    recycled: Mutex<HashSet<u64>>,
}

impl Segments {
    pub fn size_for(max_wal_bytes: u64) -> u64 {
        (max_wal_bytes / 16).next_power_of_two().clamp(256 << 10, 16 << 20)
    }

    pub fn new(config: &Config, timeline: u32, size: u64) -> Self {
        let (disk, directory) = (config.disk.clone(), config.directory.join(DIRECTORY));
        Self { disk, directory, timeline, size, ready: 0.into(), adding: Mutex::default(), recycled: Mutex::default() }
    }

    pub fn timeline(&self) -> u32 {
        self.timeline
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn ready(&self) -> u64 {
        self.ready.load(Acquire)
    }

    fn path(&self, number: u64) -> PathBuf {
        self.directory.join(format!("{:08X}{number:016X}", self.timeline))
    }

    fn numbers(&self) -> Result<Vec<u64>> {
        let names = self.disk.list(&self.directory).map_err(io_error("list", &self.directory))?;
        let timeline = format!("{:08X}", self.timeline);
        let number = |name: &String| u64::from_str_radix(name.strip_prefix(&timeline)?, 16).ok();
        let mut numbers: Vec<_> = names.iter().filter_map(number).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    fn remove(&self, number: u64) -> Result<()> {
        let path = self.path(number);
        self.disk.remove(&path).map_err(io_error("remove", &path))
    }

    fn sync_directory(&self) -> Result<()> {
        self.disk.sync_directory(&self.directory).map_err(io_error("sync", &self.directory))
    }

    /// Takes over the segments that follow `start` without a gap.
    pub fn resume_at(&self, start: u64) -> Result<()> {
        let mut next = start / self.size;
        for number in self.numbers()? {
            if number == next {
                next += 1;
            } else if number > next {
                self.remove(number)?;
            }
        }
        self.sync_directory()?;
        self.ready.store(next * self.size, Release);
        Ok(())
    }

    pub fn prepare_through(&self, position: u64) -> Result<()> {
        while self.ready() < position {
            let _adding = self.adding.lock();
            let ready = self.ready();
            if ready < position {
                let (draft, path) = (self.directory.join("next"), self.path(ready / self.size));
                let create = || {
                    let file = self.disk.create(&draft)?;
                    file.allocate(self.size)?;
                    file.sync()?;
                    self.disk.rename(&draft, &path)
                };
                create().map_err(io_error("create", &path))?;
                self.sync_directory()?;
                self.ready.store(ready + self.size, Release);
            }
        }
        Ok(())
    }

    /// Renames the segments that end before `unneeded` for use up to `wanted`, and removes the rest of them.
    pub fn recycle(&self, unneeded: u64, wanted: u64) -> Result<()> {
        let mut old = self.numbers()?.into_iter().take_while(|&number| number < unneeded / self.size);
        let adding = self.adding.lock();
        let mut ready = self.ready();
        while ready < wanted
            && let Some(number) = old.next()
        {
            let path = self.path(ready / self.size);
            self.disk.rename(&self.path(number), &path).map_err(io_error("create", &path))?;
            self.recycled.lock().insert(ready / self.size);
            ready += self.size;
        }
        self.sync_directory()?;
        self.ready.store(ready, Release);
        drop(adding);
        old.try_for_each(|number| self.remove(number))
    }

    /// Fails if the segment that was written up to `position` is gone, which would look like the end of the log.
    pub fn require_written(&self, position: u64) -> Result<()> {
        if position.is_multiple_of(self.size) {
            return Ok(());
        }
        let path = self.path(position / self.size);
        self.disk.open(&path).map(drop).map_err(io_error("open the log segment", &path))
    }

    /// Reads within one segment. Returns false if it does not exist.
    pub fn read(&self, position: u64, into: &mut [u8]) -> Result<bool> {
        let path = self.path(position / self.size);
        let read = |file: Arc<dyn File>| {
            // A killed server may have left writes that are readable but not durable, and redo will build on them.
            file.sync()?;
            file.read_at(position % self.size, into)
        };
        match self.disk.open(&path).and_then(read) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            result => result.map(|()| true).map_err(io_error("read", &path)),
        }
    }
}

#[derive(Default)]
pub(super) struct SegmentWriter {
    open: Option<(u64, Arc<dyn File>)>,
    /// The open segment's blocks have been written before, up to this position.
    written: u64,
}

impl SegmentWriter {
    /// Durably writes `bytes`, which it pads, from a block boundary.
    pub fn write(&mut self, segments: &Segments, start: u64, bytes: &mut AlignedBuffer) -> Result<()> {
        bytes.pad_to_block();
        let end = start + bytes.len() as u64;
        if end > self.written && bytes.len() < ZEROS_AHEAD {
            bytes.grow(ZEROS_AHEAD.min((end.next_multiple_of(segments.size) - end) as usize)).fill(0);
        }
        let (mut position, mut rest) = (start, &bytes[..]);
        while !rest.is_empty() {
            let (number, offset) = (position / segments.size, position % segments.size);
            let (part, after) = rest.split_at(rest.len().min((segments.size - offset) as usize));
            let written = self.segment(segments, number)?.write_durably(offset, part);
            written.map_err(|error| io_error("write", &segments.path(number))(error))?;
            (position, rest) = (position + part.len() as u64, after);
        }
        self.written = self.written.max(position);
        Ok(())
    }

    fn segment(&mut self, segments: &Segments, number: u64) -> Result<&dyn File> {
        if self.open.as_ref().is_none_or(|(open, _)| *open != number) {
            let (path, end) = (segments.path(number), (number + 1) * segments.size);
            segments.prepare_through(end)?;
            self.open = Some((number, segments.disk.open(&path).map_err(io_error("open", &path))?));
            if segments.recycled.lock().remove(&number) {
                self.written = end;
            }
        }
        Ok(&*self.open.as_ref().expect("it was opened above").1)
    }
}
