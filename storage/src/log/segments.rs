//! The log's files: segments of one size, named by timeline and number.

use std::any::Any;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use hashbrown::HashSet;
use parking_lot::Mutex;
use runtime::disk::{AlignedBuffer, BLOCK, Disk, File};
use serde::{Deserialize, Serialize};
use types::{Result, bail};

use crate::Config;
use crate::storage::io_error;

pub(crate) const DIRECTORY: &str = "pg_wal";

/// A write to blocks that were never written also syncs the file system's journal. So a small write to a new
/// segment carries this many zeros after it, and the next few hundred commits find their blocks written.
const ZEROS_AHEAD: usize = 256 << 10;

const COPY_BYTES: u64 = 4 << 20;
/// Whoever holds a lock on this file, beside the log's directory, keeps segments from being recycled.
const KEEP_LOCK: &str = "backup.lock";

/// Fixed when a data directory is made or restored.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct LogIdentity {
    /// Random, so that no two histories have segments of the same name.
    pub timeline: u32,
    pub segment_bytes: u64,
    pub salt: u64,
}

impl LogIdentity {
    pub fn random(segment_bytes: u64) -> Self {
        Self { timeline: fastrand::u32(1..), segment_bytes, salt: fastrand::u64(..) }
    }
}

pub(crate) struct Segments {
    disk: Arc<dyn Disk>,
    directory: PathBuf,
    /// If not empty, the segments are copies, to be read from any of these.
    gathered: Vec<PathBuf>,
    identity: LogIdentity,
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

    pub fn new(config: &Config, identity: LogIdentity) -> Self {
        Self {
            directory: config.directory.join(DIRECTORY),
            ..Self::gathered(config.disk.clone(), Vec::new(), identity)
        }
    }

    /// The copies in a backup and in archives. Where several have a segment, the longest counts.
    pub fn gathered(disk: Arc<dyn Disk>, gathered: Vec<PathBuf>, identity: LogIdentity) -> Self {
        let (directory, ready, adding, recycled) = Default::default();
        Self { disk, directory, gathered, identity, size: identity.segment_bytes, ready, adding, recycled }
    }

    pub fn is_gathered(&self) -> bool {
        !self.gathered.is_empty()
    }

    fn directories(&self) -> &[PathBuf] {
        if self.is_gathered() { &self.gathered } else { std::slice::from_ref(&self.directory) }
    }

    pub fn identity(&self) -> LogIdentity {
        self.identity
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn ready(&self) -> u64 {
        self.ready.load(Acquire)
    }

    pub fn name(&self, number: u64) -> String {
        format!("{:08X}{number:016X}", self.identity.timeline)
    }

    fn path(&self, number: u64) -> PathBuf {
        self.directory.join(self.name(number))
    }

    pub fn numbers(&self) -> Result<Vec<u64>> {
        let timeline = format!("{:08X}", self.identity.timeline);
        let number = |name: &String| u64::from_str_radix(name.strip_prefix(&timeline)?, 16).ok();
        let mut numbers = Vec::new();
        for directory in self.directories() {
            numbers.extend(self.disk.list(directory).map_err(io_error("list", directory))?.iter().filter_map(number));
        }
        numbers.sort_unstable();
        numbers.dedup();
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
        let Some(_no_backup) = self.try_keep()? else { return Ok(()) };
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

    fn try_keep(&self) -> Result<Option<Box<dyn Any + Send + Sync>>> {
        let path = self.directory.with_file_name(KEEP_LOCK);
        match self.disk.lock(&path) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            locked => locked.map(Some).map_err(io_error("lock", &path)),
        }
    }

    /// No process recycles a segment until the result is dropped.
    pub fn keep(&self) -> Result<Box<dyn Any + Send + Sync>> {
        // A server holds the lock only while it renames.
        for _ in 0..100 {
            match self.try_keep()? {
                Some(lock) => return Ok(lock),
                None => std::thread::sleep(Duration::from_millis(50)),
            }
        }
        bail!(OBJECT_IN_USE, "another backup of this data directory is in progress")
    }

    /// Reads within one segment. Returns false if it does not exist. What a short copy lacks is zeros.
    pub fn read(&self, position: u64, into: &mut [u8]) -> Result<bool> {
        let mut longest: Option<(u64, Arc<dyn File>, PathBuf)> = None;
        for path in self.directories().iter().map(|directory| directory.join(self.name(position / self.size))) {
            match self.disk.open_to_read(&path).and_then(|file| Ok((file.size()?, file))) {
                Ok((size, file)) if longest.as_ref().is_none_or(|(most, ..)| size >= *most) => {
                    longest = Some((size, file, path));
                }
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(io_error("open", &path)(error)),
                _ => {}
            }
        }
        let Some((size, file, path)) = longest else { return Ok(false) };
        if !self.is_gathered() {
            // A killed server may have left writes that are readable but not durable, and redo will build on them.
            file.sync().map_err(io_error("sync", &path))?;
        }
        let offset = position % self.size;
        let present = (size.saturating_sub(offset) as usize / BLOCK * BLOCK).min(into.len());
        let (present, absent) = into.split_at_mut(present);
        absent.fill(0);
        if !present.is_empty() {
            file.read_at(offset, present).map_err(io_error("read", &path))?;
        }
        Ok(true)
    }

    /// Durably copies the first `bytes` of a segment, in place of any earlier copy. One that was never made is skipped.
    pub fn copy(&self, number: u64, bytes: u64, directory: &Path) -> Result<()> {
        let path = directory.join(self.name(number));
        let (draft, mut buffer) = (path.with_extension("new"), AlignedBuffer::zeroed(bytes.min(COPY_BYTES) as usize));
        self.disk.create_directory(directory).map_err(io_error("create", directory))?;
        let file = self.disk.create(&draft).map_err(io_error("create", &draft))?;
        for offset in (0..bytes).step_by(COPY_BYTES as usize) {
            let part = &mut buffer[..COPY_BYTES.min(bytes - offset) as usize];
            if !self.read(number * self.size + offset, part)? {
                return self.disk.remove(&draft).map_err(io_error("remove", &draft));
            }
            file.write_at(offset, part).map_err(io_error("write", &draft))?;
        }
        let publish = || {
            file.sync()?;
            self.disk.rename(&draft, &path)?;
            self.disk.sync_directory(directory)
        };
        publish().map_err(io_error("write", &path))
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
