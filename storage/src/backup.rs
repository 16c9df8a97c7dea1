//! Copying a data directory while its server runs, and making a new directory from the copy.
//!
//! A backup needs nothing of the server but that it keeps its log, which a file lock asks for. It takes the last
//! checkpoint, the pages that the checkpoint counts, and then the log from there on. Each page is as it was at some
//! moment in between, so the copy is like a directory after a crash, and restoring it is recovery.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use runtime::disk::{AlignedBuffer, BLOCK, Disk, File};
use serde::{Deserialize, Serialize};
use types::format::{Format, to_text};
use types::{Error, Result, Type, bail, error};

use crate::control::{self, Control};
use crate::ids::PageId;
use crate::log::{self, Cursor, LogIdentity, Record, Segments};
use crate::pool::{self, checksum};
use crate::recovery::Analysis;
use crate::storage::{io_error, lock_directory};
use crate::{Config, FileId, Lsn, PAGE_SIZE, PageNo, Persistence, Storage};

/// It is written last, so a backup that has it is complete.
const MANIFEST: &str = "backup_manifest";
const PAGES_AT_ONCE: PageNo = 256;
/// A page that is read while the server writes it may come out torn, but not again and again.
const READ_ATTEMPTS: u32 = 5;

#[derive(Serialize, Deserialize)]
struct Manifest {
    control: Control,
    /// Recovery must get at least this far.
    end: Cursor,
    finished: i64,
}

/// Is told how many bytes are done, and how many there are.
pub type Progress<'a> = dyn FnMut(u64, u64) + 'a;

#[derive(Clone, Copy, Debug)]
pub struct BackupSummary {
    pub bytes: u64,
    /// The earliest time that it can be restored to.
    pub finished: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Restore {
    pub backup: PathBuf,
    /// Where to find the log that follows the backup.
    pub archives: Vec<PathBuf>,
    /// A timestamp. Without one, all of the log is used.
    pub until: Option<i64>,
}

/// Copies the data directory of `config` into an empty directory.
pub fn back_up(config: &Config, target: &Path, progress: &mut Progress<'_>) -> Result<BackupSummary> {
    let (disk, source) = (&config.disk, &config.directory);
    let read_control = || {
        Control::read(&**disk, source)?
            .ok_or_else(|| error!(UNDEFINED_FILE, "\"{}\" is not a Forerun data directory", source.display()))
    };
    let segments = Segments::new(config, read_control()?.log);
    let _log_is_kept = segments.keep()?;
    prepare_target(&**disk, target)?;
    let control = Control { clean: false, ..read_control()? };
    let copied = copy_pages(&**disk, &control, source, Some(target), progress)?;

    // The log is read twice if need be, since it may grow between finding its end and looking past that.
    let mut end = segments.read_records(control.redo, Lsn::MAX, |_| Ok(()))?;
    if let Err(error) = segments.require_end_at(end.position) {
        let before = std::mem::replace(&mut end, segments.read_records(control.redo, Lsn::MAX, |_| Ok(()))?);
        if before.position == end.position {
            return Err(error);
        }
    }
    let finished = types::datetime::now();
    if copied.newest > end.position || read_control()?.redo.position > end.position && has_restarted(&segments, end)? {
        bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "the server restarted during the backup, which must be taken again");
    }
    let size = segments.size();
    for number in control.redo.position.0 / size..end.position.0.div_ceil(size) {
        let bytes = (end.position.0 - number * size).min(size).next_multiple_of(BLOCK as u64);
        segments.copy(number, bytes, &target.join(log::DIRECTORY))?;
    }
    let manifest = Manifest { control, end, finished };
    copied.require_needed(&analyse(disk, &manifest, target, &[], end.position)?, source)?;
    control::write(&manifest, &**disk, target, MANIFEST)?;
    Ok(BackupSummary { bytes: copied.bytes + end.position.0 - manifest.control.redo.position.0, finished })
}

/// Asked when a checkpoint lies past `end`: the log of a server that is still the same leads up to it.
fn has_restarted(segments: &Segments, end: Cursor) -> Result<bool> {
    Ok(segments.read_records(end, Lsn::MAX, |_| Ok(()))?.position == end.position)
}

pub fn is_backup(directory: &Path) -> bool {
    directory.join(MANIFEST).is_file()
}

/// Reads all of a backup, and fails unless every page and log record that a restore needs is whole.
pub fn verify_backup(disk: &Arc<dyn Disk>, backup: &Path, progress: &mut Progress<'_>) -> Result<BackupSummary> {
    let manifest = read_manifest(&**disk, backup)?;
    let analysis = analyse(disk, &manifest, backup, &[], manifest.end.position)?;
    let read = copy_pages(&**disk, &analysis.control, backup, None, progress)?;
    read.require_needed(&analysis, backup)?;
    let log_bytes = manifest.end.position.0 - manifest.control.redo.position.0;
    Ok(BackupSummary { bytes: read.bytes + log_bytes, finished: manifest.finished })
}

/// Makes the data directory of `config`, which must be empty. Returns the time of the last write that it has.
pub fn restore(config: &Config, restore: &Restore, progress: &mut Progress<'_>) -> Result<i64> {
    let (disk, Restore { backup, archives, until }) = (&config.disk, restore);
    let manifest = read_manifest(&**disk, backup)?;
    let (end, reached) = find_end(&gather(disk, &manifest, backup, archives), &manifest, *until)?;
    let mut analysis = analyse(disk, &manifest, backup, archives, end)?;
    prepare_target(&**disk, &config.directory)?;
    let lock = lock_directory(config)?;
    let copied = copy_pages(&**disk, &analysis.control, backup, Some(&config.directory), progress)?;
    copied.require_needed(&analysis, backup)?;
    // A history of its own, whose segments cannot replace those of the old one in an archive.
    analysis.next_log = LogIdentity::random(analysis.next_log.segment_bytes);
    Storage::recover(config, analysis, lock)?.shutdown()?;
    Ok(reached)
}

/// Where the log is to be cut, and the time there.
fn find_end(segments: &Segments, manifest: &Manifest, until: Option<i64>) -> Result<(Lsn, i64)> {
    let show = |time: i64| to_text(Type::TIMESTAMPTZ, &time.into(), &Format::default()).unwrap_or_default();
    if until.is_some_and(|until| until < manifest.finished) {
        let finished = show(manifest.finished);
        bail!(INVALID_PARAMETER_VALUE, "the backup ended at {finished}, and cannot be restored to an earlier time");
    }
    let (mut reached, mut is_passed) = ((manifest.end.position, manifest.finished), false);
    let end = segments.read_records(manifest.end, Lsn::MAX, |batch| {
        for (lsn, record) in batch {
            let Record::Mark(mark) = record else { continue };
            is_passed |= until.is_some_and(|until| mark.time > until);
            if !is_passed {
                reached = (lsn, mark.time.max(reached.1));
            }
        }
        Ok(())
    })?;
    if is_passed {
        return Ok(reached);
    }
    segments.require_end_at(end.position)?;
    match until {
        Some(_) => Err(error!(INVALID_PARAMETER_VALUE, "the log ends at {}, before the chosen time", show(reached.1))
            .hint("Name the directory that has the rest, or give no time to restore all that there is.")),
        None => Ok((end.position, reached.1)),
    }
}

fn read_manifest(disk: &dyn Disk, backup: &Path) -> Result<Manifest> {
    control::read(disk, backup, MANIFEST)?
        .ok_or_else(|| error!(UNDEFINED_FILE, "\"{}\" is not a complete Forerun backup", backup.display()))
}

fn gather(disk: &Arc<dyn Disk>, manifest: &Manifest, backup: &Path, archives: &[PathBuf]) -> Segments {
    let directories = [backup.join(log::DIRECTORY)].into_iter().chain(archives.iter().cloned());
    Segments::gathered(disk.clone(), directories.collect(), manifest.control.log)
}

fn analyse(
    disk: &Arc<dyn Disk>,
    manifest: &Manifest,
    backup: &Path,
    archives: &[PathBuf],
    end: Lsn,
) -> Result<Analysis> {
    let analysis = Analysis::of(manifest.control.clone(), gather(disk, manifest, backup, archives), end)?;
    match analysis.end.position {
        reached if reached < end => Err(gather(disk, manifest, backup, archives).damaged(reached)),
        _ => Ok(analysis),
    }
}

fn prepare_target(disk: &dyn Disk, target: &Path) -> Result<()> {
    disk.create_directory(target).map_err(io_error("create", target))?;
    if disk.list(target).map_err(io_error("list", target))?.iter().any(|name| name != "lost+found") {
        bail!(DUPLICATE_FILE, "directory \"{}\" is not empty", target.display());
    }
    let subdirectories = [pool::DIRECTORY, log::DIRECTORY].map(|name| target.join(name));
    subdirectories.iter().try_for_each(|path| disk.create_directory(path).map_err(io_error("create", path)))
}

#[derive(Default)]
struct Copied {
    bytes: u64,
    /// The last change on any page.
    newest: Lsn,
    /// The first page of each fork that could not be read. That is no fault if the log drops or truncates it.
    unreadable: Vec<PageId>,
}

impl Copied {
    fn require_needed(&self, analysis: &Analysis, directory: &Path) -> Result<()> {
        let files = &analysis.control.files.files;
        let is_needed =
            |id: &&PageId| files.get(&id.file).is_some_and(|file| id.page < file.pages[usize::from(id.fork)]);
        let damaged = |id: &PageId| pool::damaged_page(&pool::path_of(directory, id.file, id.fork), id.page);
        self.unreadable.iter().find(is_needed).map(damaged).map_or(Ok(()), Err)
    }
}

/// Reads and checks the pages that `control` counts, and writes them under `target` if there is one.
fn copy_pages(
    disk: &dyn Disk,
    control: &Control,
    source: &Path,
    target: Option<&Path>,
    progress: &mut Progress<'_>,
) -> Result<Copied> {
    let files = control.files.files.iter().filter(|(_, file)| file.persistence == Persistence::Permanent);
    let forks = files.flat_map(|(&id, file)| (0..).zip(file.pages).map(move |(fork, pages)| (id, fork, pages)));
    let forks: Vec<(FileId, u8, PageNo)> = forks.filter(|&(.., pages)| pages > 0).collect();
    let total = forks.iter().map(|&(.., pages)| pool::offset_of(pages)).sum();
    let (mut copied, mut buffer) = (Copied::default(), AlignedBuffer::zeroed(PAGES_AT_ONCE as usize * PAGE_SIZE));
    for (file, fork, pages) in forks {
        let (from, to) = (pool::path_of(source, file, fork), target.map(|target| pool::path_of(target, file, fork)));
        let input = match disk.open_to_read(&from) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                copied.unreadable.push(PageId { file, fork, page: 0 });
                continue;
            }
            opened => opened.map_err(io_error("open", &from))?,
        };
        let create = |path| Result::<_, Error>::Ok((disk.create(path).map_err(io_error("create", path))?, path));
        let output = to.as_deref().map(create).transpose()?;
        for first in (0..pages).step_by(PAGES_AT_ONCE as usize) {
            let bytes = &mut buffer[..(pages - first).min(PAGES_AT_ONCE) as usize * PAGE_SIZE];
            let whole =
                read_whole(&*input, PageId { file, fork, page: first }, bytes).map_err(io_error("read", &from))?;
            let (whole, rest) = bytes.split_at(whole * PAGE_SIZE);
            copied.newest = whole.as_chunks().0.iter().map(checksum::lsn).fold(copied.newest, Lsn::max);
            if let Some((output, path)) = &output {
                output.write_at(pool::offset_of(first), whole).map_err(io_error("write", path))?;
            }
            copied.bytes += whole.len() as u64;
            progress(copied.bytes, total);
            if !rest.is_empty() {
                copied.unreadable.push(PageId { file, fork, page: first + (whole.len() / PAGE_SIZE) as PageNo });
                break;
            }
        }
        output.map_or(Ok(()), |(output, path)| output.sync().map_err(io_error("sync", path)))?;
    }
    if let Some(directory) = target.map(|target| target.join(pool::DIRECTORY)) {
        disk.sync_directory(&directory).map_err(io_error("sync", &directory))?;
    }
    Ok(copied)
}

/// Returns how many pages from `first` on are whole.
fn read_whole(file: &dyn File, first: PageId, bytes: &mut [u8]) -> std::io::Result<usize> {
    let read = |page: PageNo, into: &mut [u8]| match file.read_at(pool::offset_of(page), into) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            into.fill(0);
            Ok(())
        }
        read => read,
    };
    read(first.page, bytes)?;
    for (index, page) in bytes.as_chunks_mut().0.iter_mut().enumerate() {
        let id = PageId { page: first.page + index as PageNo, ..first };
        let mut attempts = 0..READ_ATTEMPTS;
        while !checksum::is_intact(page, id) {
            let Some(attempt) = attempts.next() else { return Ok(index) };
            std::thread::sleep(Duration::from_millis(10) * attempt * attempt);
            read(id.page, page)?;
        }
    }
    Ok(bytes.len() / PAGE_SIZE)
}
