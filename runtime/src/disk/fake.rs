//! A disk in memory that can lose power, fail and be slow, as its seed decides.
//!
//! Power loss does not stop the disk. It yields a second disk with what might have survived, so a test can open
//! that while the first server winds down undisturbed. One run can so give many crashes, each at a place of its own.

use std::any::Any;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::{BLOCK, Disk, File, Read, read_each};
use crate::waiting::BLOCKING_THREADS;

/// The unit that a write cannot be torn within.
const SECTOR: usize = 512;

type Block = Arc<[u8; BLOCK]>;

#[derive(Clone, Debug, Default)]
pub struct Faults {
    pub read_latency: Duration,
    /// Reads that are started end only with [`FakeDisk::release_reads`], which makes that a clock.
    pub hold_reads: bool,
    pub fail_reads: bool,
    /// Files cannot grow.
    pub full: bool,
    /// The share of calls that fail with EIO, a write after it has changed some of its sectors. Syncs and the log's
    /// writes are spared, because their failure ends the process.
    pub error_share: f32,
    pub fail_syncs: bool,
    /// Syncs do nothing for files whose path contains this. It shows that a test would notice one missing.
    pub skip_syncs_of: Option<&'static str>,
}

#[derive(Clone, Default)]
struct Content {
    size: u64,
    blocks: BTreeMap<u64, Block>,
}

#[derive(Clone, Default)]
struct Inode {
    current: Content,
    durable: Content,
    unsynced: Vec<(u64, Block)>,
}

#[derive(Default)]
struct State {
    random: u64,
    faults: Faults,
    names: BTreeMap<PathBuf, Arc<Mutex<Inode>>>,
    durable_names: BTreeMap<PathBuf, Arc<Mutex<Inode>>>,
    /// Each entry is one atomic change of names.
    unsynced_names: Vec<Vec<NameChange>>,
    locks: BTreeMap<PathBuf, Weak<()>>,
    changes: u64,
    crash_share: f32,
    crashes: Vec<Arc<FakeDisk>>,
    changes_until_power_loss: Option<u64>,
    survivor: Option<Arc<FakeDisk>>,
    held_reads: Vec<Box<dyn FnOnce() + Send>>,
}

type NameChange = (PathBuf, Option<Arc<Mutex<Inode>>>);

fn apply(names: &mut BTreeMap<PathBuf, Arc<Mutex<Inode>>>, changes: &[NameChange]) {
    for (path, inode) in changes {
        match inode {
            Some(inode) => names.insert(path.clone(), inode.clone()),
            None => names.remove(path),
        };
    }
}

impl State {
    fn random(&mut self) -> fastrand::Rng {
        let mut random = fastrand::Rng::with_seed(self.random);
        self.random = random.u64(..);
        random.fork()
    }

    fn fail_by_chance(&mut self) -> io::Result<()> {
        if self.random().f32() < self.faults.error_share {
            Err(io::Error::from_raw_os_error(libc::EIO))
        } else {
            Ok(())
        }
    }

    fn count_change(&mut self) {
        self.changes += 1;
        let mut random = self.random();
        if random.f32() < self.crash_share {
            let crash = if random.u8(..4) == 0 { self.outlive_process() } else { self.survive() };
            self.crashes.push(crash);
        }
        match self.changes_until_power_loss {
            Some(0) => (self.changes_until_power_loss, self.survivor) = (None, Some(self.survive())),
            Some(left) => self.changes_until_power_loss = Some(left - 1),
            None => {}
        }
    }

    fn change_names(&mut self, changes: Vec<NameChange>) -> io::Result<()> {
        self.count_change();
        self.fail_by_chance()?;
        apply(&mut self.names, &changes);
        self.unsynced_names.push(changes);
        Ok(())
    }

    fn find(&self, path: &Path) -> io::Result<Arc<Mutex<Inode>>> {
        self.names.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    /// What a killed process leaves: all can be read, and what was not durable is still at risk.
    fn outlive_process(&mut self) -> Arc<FakeDisk> {
        let mut copies = BTreeMap::new();
        let mut copy = |inode: &Arc<Mutex<Inode>>| {
            Arc::clone(copies.entry(Arc::as_ptr(inode)).or_insert_with(|| Arc::new(Mutex::new(inode.lock().clone()))))
        };
        let [names, durable_names] = [&self.names, &self.durable_names]
            .map(|names| names.iter().map(|(path, inode)| (path.clone(), copy(inode))).collect());
        let mut unsynced_names = self.unsynced_names.clone();
        unsynced_names.iter_mut().flatten().for_each(|(_, inode)| *inode = inode.as_ref().map(&mut copy));
        let state = State { random: self.random().u64(..), names, durable_names, unsynced_names, ..State::default() };
        Arc::new(FakeDisk(Arc::new(Mutex::new(state))))
    }

    fn survive(&mut self) -> Arc<FakeDisk> {
        let mut random = self.random();
        let mut names = self.durable_names.clone();
        for changes in self.unsynced_names.iter().filter(|_| random.bool()) {
            apply(&mut names, changes);
        }
        for inode in names.values_mut() {
            let content = inode.lock().survive(&mut random);
            *inode = Arc::new(Mutex::new(Inode { current: content.clone(), durable: content, unsynced: Vec::new() }));
        }
        let state = State { random: random.u64(..), durable_names: names.clone(), names, ..State::default() };
        Arc::new(FakeDisk(Arc::new(Mutex::new(state))))
    }
}

impl Inode {
    fn survive(&self, random: &mut fastrand::Rng) -> Content {
        let mut content = self.durable.clone();
        if random.bool() {
            content.size = self.current.size;
        }
        let mut writes: Vec<_> = self.unsynced.iter().filter(|(at, _)| *at < content.size).collect();
        random.shuffle(&mut writes);
        let kept_share = [0.0, 0.5, 0.95, 1.0][random.usize(..4)];
        for (at, written) in writes {
            let block = Arc::make_mut(content.blocks.entry(*at).or_insert_with(|| Arc::new([0; BLOCK])));
            for (old, new) in block.chunks_mut(SECTOR).zip(written.chunks(SECTOR)) {
                if random.f32() < kept_share {
                    old.copy_from_slice(new);
                }
            }
        }
        content
    }
}

pub struct FakeDisk(Arc<Mutex<State>>);

impl FakeDisk {
    pub fn new(seed: u64) -> Arc<Self> {
        Arc::new(Self(Arc::new(Mutex::new(State { random: seed, ..State::default() }))))
    }

    pub fn set_faults(&self, faults: Faults) {
        self.0.lock().faults = faults;
    }

    /// Makes the power fail after this many more writes, syncs and changes of names.
    pub fn schedule_power_loss(&self, changes: u64) {
        self.0.lock().changes_until_power_loss = Some(changes);
    }

    /// From now on, a power loss or a killed process is imagined before this share of the changes.
    pub fn imagine_crashes(&self, share: f32) {
        self.0.lock().crash_share = share;
    }

    /// What those crashes would have left, since the last call.
    pub fn take_crashes(&self) -> Vec<Arc<Self>> {
        std::mem::take(&mut self.0.lock().crashes)
    }

    /// How many writes, syncs and changes of names there have been.
    pub fn changes(&self) -> u64 {
        self.0.lock().changes
    }

    pub fn after_kill(&self) -> Arc<Self> {
        self.0.lock().outlive_process()
    }

    /// Returns how many there were.
    pub fn release_reads(&self) -> usize {
        let held = std::mem::take(&mut self.0.lock().held_reads);
        held.into_iter().map(|finish| finish()).count()
    }

    pub fn has_lost_power(&self) -> bool {
        self.0.lock().survivor.is_some()
    }

    /// What survived the scheduled power loss, or else what survives one now.
    pub fn after_power_loss(&self) -> Arc<Self> {
        let mut state = self.0.lock();
        state.changes_until_power_loss = None;
        state.survivor.take().unwrap_or_else(|| state.survive())
    }

    fn file(&self, path: &Path, inode: Arc<Mutex<Inode>>) -> Arc<dyn File> {
        Arc::new(FakeFile { disk: self.0.clone(), path: path.into(), inode })
    }
}

impl Disk for FakeDisk {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        Ok(self.file(path, self.0.lock().find(path)?))
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        let inode = Arc::<Mutex<Inode>>::default();
        self.0.lock().change_names(vec![(path.into(), Some(inode.clone()))])?;
        Ok(self.file(path, inode))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut state = self.0.lock();
        state.find(path)?;
        state.change_names(vec![(path.into(), None)])
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.0.lock();
        let inode = state.find(from)?;
        state.change_names(vec![(from.into(), None), (to.into(), Some(inode))])
    }

    fn exchange(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.0.lock();
        let (inode, replaced) = (state.find(from)?, state.find(to).ok());
        state.change_names(vec![(from.into(), replaced), (to.into(), Some(inode))])
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<String>> {
        let state = self.0.lock();
        let inside = state.names.keys().filter(|path| path.parent() == Some(directory));
        Ok(inside.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect())
    }

    fn create_directory(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn sync_directory(&self, directory: &Path) -> io::Result<()> {
        let state = &mut *self.0.lock();
        state.count_change();
        state.fail_by_chance()?;
        for changes in state.unsynced_names.extract_if(.., |changes| changes[0].0.parent() == Some(directory)) {
            apply(&mut state.durable_names, &changes);
        }
        Ok(())
    }

    fn lock(&self, path: &Path) -> io::Result<Box<dyn Any + Send + Sync>> {
        let mut state = self.0.lock();
        if state.locks.get(path).is_some_and(|lock| lock.strong_count() > 0) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let held = Arc::new(());
        state.locks.insert(path.into(), Arc::downgrade(&held));
        Ok(Box::new(held))
    }
}

/// The disk's lock is always taken before the inode's.
struct FakeFile {
    disk: Arc<Mutex<State>>,
    path: PathBuf,
    inode: Arc<Mutex<Inode>>,
}

impl FakeFile {
    fn grow(&self, disk: &State, size: u64) -> io::Result<()> {
        let content = &mut self.inode.lock().current;
        if size > content.size && disk.faults.full {
            return Err(io::ErrorKind::StorageFull.into());
        }
        content.size = content.size.max(size);
        Ok(())
    }

    /// Makes durable the blocks that `chosen` picks by their offset.
    fn sync_blocks(&self, chosen: impl Fn(u64) -> bool) -> io::Result<()> {
        let mut disk = self.disk.lock();
        disk.count_change();
        if disk.faults.fail_syncs {
            return Err(io::Error::from_raw_os_error(libc::EIO));
        }
        if disk.faults.skip_syncs_of.is_none_or(|part| !self.path.to_string_lossy().contains(part)) {
            let inode = &mut *self.inode.lock();
            inode.durable.size = inode.current.size;
            inode.durable.blocks.extend(inode.unsynced.extract_if(.., |(at, _)| chosen(*at)));
        }
        Ok(())
    }
}

fn assert_aligned(offset: u64, bytes: &[u8]) {
    let parts = [offset as usize, bytes.len(), bytes.as_ptr().addr()];
    assert!(parts.iter().all(|part| part.is_multiple_of(BLOCK)), "direct I/O must be aligned");
}

impl File for FakeFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.inode.lock().current.size)
    }

    fn allocate(&self, size: u64) -> io::Result<()> {
        let mut disk = self.disk.lock();
        disk.fail_by_chance()?;
        self.grow(&disk, size)
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        let mut disk = self.disk.lock();
        disk.count_change();
        disk.fail_by_chance()?;
        let Inode { current, durable, unsynced } = &mut *self.inode.lock();
        unsynced.retain(|(at, _)| *at < size);
        for content in [Some(current), disk.random().bool().then_some(durable)].into_iter().flatten() {
            content.size = content.size.min(size);
            content.blocks.retain(|at, _| *at < size);
        }
        Ok(())
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        assert_aligned(offset, into);
        if self.disk.lock().faults.fail_reads {
            return Err(io::Error::from_raw_os_error(libc::EIO));
        }
        self.disk.lock().fail_by_chance()?;
        let content = &self.inode.lock().current;
        if offset + into.len() as u64 > content.size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        for (at, into) in (offset..).step_by(BLOCK).zip(into.chunks_mut(BLOCK)) {
            into.copy_from_slice(content.blocks.get(&at).map_or(&[0; BLOCK], |block| &**block));
        }
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        assert_aligned(offset, bytes);
        let mut disk = self.disk.lock();
        disk.count_change();
        self.grow(&disk, offset + bytes.len() as u64)?;
        let is_log = self.path.parent().is_some_and(|directory| directory.ends_with("pg_wal"));
        let (outcome, mut random) = (if is_log { Ok(()) } else { disk.fail_by_chance() }, disk.random());
        let mut inode = self.inode.lock();
        for (at, block) in (offset..).step_by(BLOCK).zip(bytes.as_chunks().0) {
            if outcome.is_ok() || random.bool() {
                let block = Arc::new(*block);
                inode.current.blocks.insert(at, block.clone());
                inode.unsynced.push((at, block));
            }
        }
        outcome
    }

    fn write_durably(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_at(offset, bytes)?;
        self.sync_blocks(|at| (offset..offset + bytes.len() as u64).contains(&at))
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_blocks(|_| true)
    }

    fn start_read(self: Arc<Self>, read: Box<dyn Read>) {
        let disk = self.disk.clone();
        let Faults { read_latency: latency, hold_reads, .. } = disk.lock().faults;
        let finish = move || {
            std::thread::sleep(latency);
            let result = read_each(&*self, &*read);
            read.complete(result);
        };
        match () {
            () if hold_reads => disk.lock().held_reads.push(Box::new(finish)),
            () if latency.is_zero() => finish(),
            () => drop(BLOCKING_THREADS.spawn_blocking(finish)),
        }
    }
}
