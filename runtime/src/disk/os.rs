//! The operating system's files.

use std::any::Any;
use std::ffi::CString;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use super::{Disk, File, IoMethod, Read, Write, finish_read, ring};
use crate::waiting::BLOCKING_THREADS;

pub struct OsDisk {
    method: IoMethod,
}

impl OsDisk {
    pub fn new(method: IoMethod) -> Arc<Self> {
        Arc::new(Self { method })
    }

    fn open_file(&self, path: &Path, write: bool, create: bool) -> io::Result<Arc<dyn File>> {
        let mut options = fs::OpenOptions::new();
        options.read(true).write(write).create(create).truncate(create).mode(0o600);
        let file = match options.clone().custom_flags(libc::O_DIRECT).open(path) {
            // The file system has no direct I/O.
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => options.open(path),
            opened => opened,
        }?;
        Ok(Arc::new(OsFile { file, method: self.method }))
    }
}

impl Disk for OsDisk {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        self.open_file(path, true, false)
    }

    fn open_to_read(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        self.open_file(path, false, false)
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        self.open_file(path, true, true)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn exchange(&self, from: &Path, to: &Path) -> io::Result<()> {
        let [old, new] = [from, to].map(|path| CString::new(path.as_os_str().as_encoded_bytes()));
        let (old, new, here) = (old?, new?, libc::AT_FDCWD);
        // SAFETY: the kernel only reads the two strings, and only during the call.
        match unsafe {
            libc::syscall(libc::SYS_renameat2, here, old.as_ptr(), here, new.as_ptr(), libc::RENAME_EXCHANGE)
        } {
            0 => Ok(()),
            _ => self.rename(from, to),
        }
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(directory)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn create_directory(&self, directory: &Path) -> io::Result<()> {
        let directory = std::path::absolute(directory)?;
        let missing: Vec<_> = directory.ancestors().take_while(|path| !path.exists()).collect();
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&directory)?;
        missing.iter().filter_map(|path| path.parent()).try_for_each(|parent| self.sync_directory(parent))
    }

    fn sync_directory(&self, directory: &Path) -> io::Result<()> {
        fs::File::open(directory)?.sync_all()
    }

    fn lock(&self, path: &Path) -> io::Result<Box<dyn Any + Send + Sync>> {
        let file = fs::OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        file.try_lock()?;
        Ok(Box::new(file))
    }

    fn write_many(&self, writes: &[Write<'_>]) -> io::Result<()> {
        match self.method {
            IoMethod::IoUring if writes.len() > 1 => ring::write_many(writes),
            _ => writes.iter().try_for_each(Write::perform),
        }
    }
}

struct OsFile {
    file: fs::File,
    method: IoMethod,
}

impl OsFile {
    fn read_now(&self, read: Box<dyn Read>) {
        let buffers = read.buffers();
        // SAFETY: `Read` promises that the buffers are ours to write.
        let outcome =
            unsafe { libc::preadv(self.file.as_raw_fd(), buffers.as_ptr(), buffers.len() as i32, read.offset() as _) };
        finish_read(self, read, outcome);
    }
}

impl File for OsFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn allocate(&self, size: u64) -> io::Result<()> {
        let old = self.size()?;
        if size <= old {
            return Ok(());
        }
        // SAFETY: the call takes no pointers.
        if unsafe { libc::fallocate(self.file.as_raw_fd(), 0, old as _, (size - old) as _) } == 0 {
            return Ok(());
        }
        match io::Error::last_os_error() {
            error if error.raw_os_error() == Some(libc::EOPNOTSUPP) => self.file.set_len(size),
            error if error.kind() == io::ErrorKind::Interrupted => self.allocate(size),
            error => {
                // A failed call keeps what it got, which would leave the disk full.
                _ = self.file.set_len(old);
                Err(error)
            }
        }
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(into, offset)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, offset)
    }

    fn write_durably(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let buffer = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        // SAFETY: the kernel only reads the buffer, and only during the call.
        let written = unsafe { libc::pwritev2(self.file.as_raw_fd(), &buffer, 1, offset as _, libc::RWF_DSYNC) };
        if written < 0 {
            let error = io::Error::last_os_error();
            if !matches!(error.raw_os_error(), Some(libc::EINTR | libc::ENOSYS | libc::EOPNOTSUPP)) {
                return Err(error);
            }
        }
        if written == bytes.len() as isize { Ok(()) } else { self.write_at(offset, bytes).and_then(|()| self.sync()) }
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    fn start_read(self: Arc<Self>, read: Box<dyn Read>) {
        match self.method {
            IoMethod::Sync => self.read_now(read),
            IoMethod::IoUring if ring::has_room() => {
                let descriptor = self.file.as_raw_fd();
                ring::start_read(self, descriptor, read);
            }
            _ => drop(BLOCKING_THREADS.spawn_blocking(move || self.read_now(read))),
        }
    }

    fn descriptor(&self) -> Option<RawFd> {
        Some(self.file.as_raw_fd())
    }
}
