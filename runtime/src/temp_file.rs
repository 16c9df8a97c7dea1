//! Nameless files for operators that spill.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use types::{Error, Result};

use crate::status::{Count, count};

static DIRECTORY: Mutex<Option<PathBuf>> = Mutex::new(None);

/// It has no name, so it vanishes when dropped and after a crash. It goes through the kernel's cache, and is not
/// buffered further: append large blocks.
#[derive(Debug)]
pub struct TempFile {
    /// Present until the drop.
    file: Option<File>,
    len: AtomicU64,
}

impl TempFile {
    /// Chooses where files are made. While that directory does not exist, the system's is used.
    pub fn set_directory(directory: PathBuf) {
        *DIRECTORY.lock() = Some(directory);
    }

    pub fn new() -> Result<Self> {
        let directory = DIRECTORY.lock().clone().filter(|path| path.is_dir()).unwrap_or_else(std::env::temp_dir);
        let file = tempfile::tempfile_in(directory).map_err(|error| failed("create", error))?;
        count(Count::TempFiles, 1);
        Ok(Self { file: Some(file), len: AtomicU64::new(0) })
    }

    fn file(&self) -> &File {
        self.file.as_ref().expect("only the drop takes it")
    }

    /// Returns the offset at which the bytes start.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.len.fetch_add(bytes.len() as u64, Relaxed);
        self.file().write_all_at(bytes, offset).map_err(|error| failed("write to", error))?;
        count(Count::TempBytes, bytes.len());
        Ok(offset)
    }

    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        self.file().read_exact_at(into, offset).map_err(|error| failed("read from", error))
    }

    pub fn len(&self) -> u64 {
        self.len.load(Relaxed)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// The kernel takes a while to free a large file, and a cancelled query should not wait for that.
impl Drop for TempFile {
    fn drop(&mut self) {
        let file = self.file.take();
        crate::waiting::BLOCKING_THREADS.spawn_blocking(move || drop(file));
    }
}

fn failed(action: &str, error: io::Error) -> Error {
    io::Error::new(error.kind(), format!("could not {action} temporary file: {error}")).into()
}
