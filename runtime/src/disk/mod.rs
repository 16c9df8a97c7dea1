//! The one interface through which durable data reaches a disk, real or fake.
//!
//! Files use direct I/O where they can, so buffers, offsets and lengths are multiples of [`BLOCK`].

mod buffer;
mod fake;
mod os;
pub(crate) mod ring;

use std::any::Any;
use std::os::fd::RawFd;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, io};

pub use buffer::AlignedBuffer;
pub use fake::{FakeDisk, Faults};
pub use os::OsDisk;
pub use ring::submit_reads;
use types::{Error, error};

pub const BLOCK: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IoMethod {
    IoUring,
    /// Reads run on a pool of threads.
    Worker,
    /// Reads block the thread that asks for them.
    Sync,
}

impl IoMethod {
    /// io_uring where the kernel and the container allow it.
    pub fn best() -> Self {
        if ring::is_allowed() { Self::IoUring } else { Self::Worker }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::IoUring => "io_uring",
            Self::Worker => "worker",
            Self::Sync => "sync",
        }
    }
}

impl fmt::Display for IoMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for IoMethod {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let methods = [Self::IoUring, Self::Worker, Self::Sync];
        methods.into_iter().find(|method| method.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"io_method\": \"{name}\"")
                .hint("Available values: sync, worker, io_uring.")
        })
    }
}

/// A file system. A new, renamed or removed name is durable only after [`sync_directory`](Self::sync_directory).
pub trait Disk: Send + Sync {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>>;
    /// Like [`open`](Self::open), for a file that may be read-only.
    fn open_to_read(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        self.open(path)
    }
    /// Makes an empty file, in place of any that has this name.
    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Like [`rename`](Self::rename), but where it can, it gives `from` the file that it replaces, so that no disk space
    /// is let go.
    fn exchange(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn list(&self, directory: &Path) -> io::Result<Vec<String>>;
    /// Makes a directory and its parents, durably, unless they exist.
    fn create_directory(&self, directory: &Path) -> io::Result<()>;
    fn sync_directory(&self, directory: &Path) -> io::Result<()>;
    /// Keeps other processes out until the result is dropped. Fails with `WouldBlock` if one is in.
    fn lock(&self, path: &Path) -> io::Result<Box<dyn Any + Send + Sync>>;

    /// Performs the writes in any order, perhaps at once.
    fn write_many(&self, writes: &[Write<'_>]) -> io::Result<()> {
        writes.iter().try_for_each(Write::perform)
    }
}

pub struct Write<'a> {
    pub file: Arc<dyn File>,
    pub offset: u64,
    pub bytes: &'a [u8],
}

impl Write<'_> {
    fn perform(&self) -> io::Result<()> {
        self.file.write_at(self.offset, self.bytes)
    }
}

/// All calls but [`start_read`](Self::start_read) block the thread.
pub trait File: Send + Sync {
    fn size(&self) -> io::Result<u64>;
    /// Grows the file to at least `size` bytes, so that writes below that do not run out of space.
    fn allocate(&self, size: u64) -> io::Result<()>;
    fn truncate(&self, size: u64) -> io::Result<()>;
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    /// A write that is durable when it returns.
    fn write_durably(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
    /// Queues a read, which completes whether or not anybody waits for it. Follow a batch with [`submit_reads`].
    fn start_read(self: Arc<Self>, read: Box<dyn Read>);

    fn descriptor(&self) -> Option<RawFd> {
        None
    }
}

/// A vectored read in flight.
///
/// # Safety
/// The buffers must be writable and untouched by others until `complete` is called, and their list must not move.
pub unsafe trait Read: Send {
    fn offset(&self) -> u64;
    fn buffers(&self) -> &[libc::iovec];
    /// Called once, on any thread. It must not wait.
    fn complete(self: Box<Self>, result: io::Result<()>);
}

/// Fills the buffers one by one.
fn read_each(file: &dyn File, read: &dyn Read) -> io::Result<()> {
    let mut offset = read.offset();
    for buffer in read.buffers() {
        // SAFETY: `Read` promises that the buffer is ours to write.
        file.read_at(offset, unsafe { std::slice::from_raw_parts_mut(buffer.iov_base.cast(), buffer.iov_len) })?;
        offset += buffer.iov_len as u64;
    }
    Ok(())
}

/// Completes a read for which one system call returned `outcome`. After a short or interrupted call, plain reads
/// either finish the job or name the fault.
fn finish_read(file: &dyn File, read: Box<dyn Read>, outcome: isize) {
    let wanted: usize = read.buffers().iter().map(|buffer| buffer.iov_len).sum();
    let result = if outcome == wanted as isize { Ok(()) } else { read_each(file, &*read) };
    read.complete(result);
}
