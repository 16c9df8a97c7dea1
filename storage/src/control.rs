//! The control file: the format version and all that the last checkpoint knew.

use std::io::ErrorKind;
use std::path::Path;

use runtime::disk::{AlignedBuffer, BLOCK, Disk};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use types::{Result, bail, error};

use crate::Lsn;
use crate::files::SavedFiles;
use crate::log::{Cursor, LogIdentity};
use crate::storage::io_error;
use crate::txn::SavedStatuses;

const NAME: &str = "control";
const MAGIC: [u8; 8] = *b"Forerun\0";
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
    checksum: u32,
    length: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Control {
    pub log: LogIdentity,
    /// Where recovery starts.
    pub redo: Cursor,
    /// Segments existed up to here, so a log that breaks off earlier for want of one has lost it.
    pub segments_end: Lsn,
    /// Written by a shutdown, so unlogged files are whole.
    pub clean: bool,
    pub statuses: SavedStatuses,
    pub files: SavedFiles,
}

impl Control {
    pub fn read(disk: &dyn Disk, directory: &Path) -> Result<Option<Self>> {
        read(disk, directory, NAME)
    }

    pub fn write(&self, disk: &dyn Disk, directory: &Path) -> Result<()> {
        let bytes = write(self, disk, directory, NAME)?;
        // Room is set aside for the next one, because checkpoints are what frees log space on a full disk.
        let next = directory.join(NAME).with_extension("next");
        _ = disk.open(&next).or_else(|_| disk.create(&next)).and_then(|file| file.allocate(2 * bytes));
        Ok(())
    }
}

/// Reads a file that has the format version and a checksum before its body.
pub(crate) fn read<T: DeserializeOwned>(disk: &dyn Disk, directory: &Path, name: &str) -> Result<Option<T>> {
    let path = directory.join(name);
    let read = || {
        let file = disk.open_to_read(&path)?;
        let mut bytes = AlignedBuffer::zeroed(file.size()? as usize / BLOCK * BLOCK);
        file.read_at(0, &mut bytes).map(|()| bytes)
    };
    let bytes = match read() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.map_err(io_error("read", &path))?,
    };
    let damaged = || error!(DATA_CORRUPTED, "file \"{}\" is damaged", path.display());
    let (header, rest) = bytes.split_at_checked(size_of::<Header>()).ok_or_else(damaged)?;
    let header: Header = bytemuck::pod_read_unaligned(header);
    if header.magic != MAGIC {
        return Err(damaged());
    }
    if header.version != FORMAT_VERSION {
        bail!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "directory \"{}\" has format version {}, and this server reads version {FORMAT_VERSION}",
            directory.display(),
            header.version
        );
    }
    let body = rest.get(..header.length as usize).filter(|body| crc_fast::crc32_iscsi(body) == header.checksum);
    body.and_then(|body| postcard::from_bytes(body).ok()).map(Some).ok_or_else(damaged)
}

/// Replaces such a file atomically and durably. Returns its size.
pub(crate) fn write(body: &impl Serialize, disk: &dyn Disk, directory: &Path, name: &str) -> Result<u64> {
    let body = postcard::to_stdvec(body).expect("plain data serialises");
    let checksum = crc_fast::crc32_iscsi(&body);
    let header = Header { magic: MAGIC, version: FORMAT_VERSION, checksum, length: body.len() as u64 };
    let mut bytes = AlignedBuffer::default();
    bytes.extend_from_slice(bytemuck::bytes_of(&header));
    bytes.extend_from_slice(&body);
    bytes.pad_to_block();
    let path = directory.join(name);
    let next = path.with_extension("next");
    let replace = || {
        // Until the last exchange is durable, a power loss could give this file its old name back.
        disk.sync_directory(directory)?;
        disk.open(&next).or_else(|_| disk.create(&next))?.write_durably(0, &bytes)?;
        disk.exchange(&next, &path)?;
        disk.sync_directory(directory)
    };
    replace().map(|()| bytes.len() as u64).map_err(io_error("write", &path))
}
