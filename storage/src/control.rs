//! The control file: the format version and all that the last checkpoint knew.

use std::io::ErrorKind;
use std::path::Path;

use runtime::disk::{AlignedBuffer, BLOCK, Disk};
use serde::{Deserialize, Serialize};
use types::{Result, bail, error};

use crate::files::SavedFiles;
use crate::log::Cursor;
use crate::storage::io_error;
use crate::txn::SavedStatuses;

const NAME: &str = "control";
const NEXT_NAME: &str = "control.next";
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

#[derive(Serialize, Deserialize)]
pub(crate) struct Control {
    pub timeline: u32,
    pub segment_bytes: u64,
    /// Where recovery starts.
    pub redo: Cursor,
    /// Written by a shutdown, so unlogged files are whole.
    pub clean: bool,
    pub statuses: SavedStatuses,
    pub files: SavedFiles,
}

impl Control {
    pub fn read(disk: &dyn Disk, directory: &Path) -> Result<Option<Self>> {
        let path = directory.join(NAME);
        let read = || {
            let file = disk.open(&path)?;
            let mut bytes = AlignedBuffer::zeroed(file.size()? as usize / BLOCK * BLOCK);
            file.read_at(0, &mut bytes).map(|()| bytes)
        };
        let bytes = match read() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(io_error("read", &path))?,
        };
        let damaged = || error!(DATA_CORRUPTED, "control file \"{}\" is damaged", path.display());
        let (header, rest) = bytes.split_at_checked(size_of::<Header>()).ok_or_else(damaged)?;
        let header: Header = bytemuck::pod_read_unaligned(header);
        if header.magic != MAGIC {
            return Err(damaged());
        }
        if header.version != FORMAT_VERSION {
            bail!(
                OBJECT_NOT_IN_PREREQUISITE_STATE,
                "data directory \"{}\" has format version {}, and this server reads version {FORMAT_VERSION}",
                directory.display(),
                header.version
            );
        }
        let body = rest.get(..header.length as usize).filter(|body| crc_fast::crc32_iscsi(body) == header.checksum);
        body.and_then(|body| postcard::from_bytes(body).ok()).map(Some).ok_or_else(damaged)
    }

    /// Replaces the file atomically and durably.
    pub fn write(&self, disk: &dyn Disk, directory: &Path) -> Result<()> {
        let body = postcard::to_stdvec(self).expect("plain data serialises");
        let checksum = crc_fast::crc32_iscsi(&body);
        let header = Header { magic: MAGIC, version: FORMAT_VERSION, checksum, length: body.len() as u64 };
        let mut bytes = AlignedBuffer::default();
        bytes.extend_from_slice(bytemuck::bytes_of(&header));
        bytes.extend_from_slice(&body);
        bytes.pad_to_block();
        let (path, next) = (directory.join(NAME), directory.join(NEXT_NAME));
        let replace = || {
            disk.open(&next).or_else(|_| disk.create(&next))?.write_durably(0, &bytes)?;
            disk.rename(&next, &path)?;
            disk.sync_directory(directory)
        };
        replace().map_err(io_error("write", &path))?;
        // Room is set aside for the next one, because checkpoints are what frees log space on a full disk.
        _ = disk.create(&next).and_then(|file| file.allocate(2 * bytes.len() as u64));
        Ok(())
    }
}
