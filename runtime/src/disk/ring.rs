//! Reads through a worker's tokio-uring ring, and batches of writes through a ring of their own.
//!
//! tokio-uring submits only when its thread parks, so beside a busy query a read would stall for as long as that
//! query runs. [`submit_reads`] therefore enters the ring itself.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::os::fd::RawFd;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use io_uring::types::Fd;
use io_uring::{IoUring, cqueue, opcode, squeue};
use parking_lot::Mutex;
use tokio_uring::{OneshotOutputTransform, UnsubmittedOneshot};

use super::{File, Read, Write, finish_read};

const SUBMISSION_ENTRIES: u32 = 256;
const COMPLETION_ENTRIES: u32 = 4096;
const BATCH_DEPTH: usize = 64;

/// Held while a ring is opened or closed, so that a new descriptor can be told from the others.
static OPENING: Mutex<()> = Mutex::new(());

thread_local! {
    static RING: Cell<Option<RawFd>> = const { Cell::new(None) };
    static UNSUBMITTED: Cell<u32> = const { Cell::new(0) };
    static IN_FLIGHT: Cell<u32> = const { Cell::new(0) };
    static BATCH_RING: RefCell<Option<IoUring>> = RefCell::new(new_ring(BATCH_DEPTH as u32));
}

fn new_ring(entries: u32) -> Option<IoUring> {
    let _opening = OPENING.lock();
    IoUring::new(entries).ok()
}

pub(super) fn is_allowed() -> bool {
    new_ring(2).is_some() && open_rings().is_ok()
}

/// Each ring's descriptor, with the inode that tells it from an earlier ring under the same number.
fn open_rings() -> io::Result<HashSet<(RawFd, u64)>> {
    use std::os::unix::fs::MetadataExt;
    let ring = |entry: io::Result<fs::DirEntry>| {
        let path = entry.ok()?.path();
        (fs::read_link(&path).ok()?.as_os_str() == "anon_inode:[io_uring]").then_some(())?;
        Some((path.file_name()?.to_str()?.parse().ok()?, fs::metadata(&path).ok()?.ino()))
    };
    Ok(fs::read_dir("/proc/self/fd")?.filter_map(ring).collect())
}

/// Makes this thread's runtime. tokio-uring keeps the ring's descriptor private, so it is found by what is new.
pub(crate) fn start_runtime() -> io::Result<tokio_uring::Runtime> {
    let _opening = OPENING.lock();
    let before = open_rings()?;
    let create = |options: &io_uring::Builder| {
        tokio_uring::Runtime::new(tokio_uring::builder().entries(SUBMISSION_ENTRIES).uring_builder(options))
    };
    let runtime = create(tokio_uring::uring_builder().setup_cqsize(COMPLETION_ENTRIES))?;
    let ring = open_rings()?.difference(&before).next().map(|&(descriptor, _)| descriptor);
    RING.set(Some(ring.ok_or_else(|| io::Error::other("the ring's descriptor was not found"))?));
    Ok(runtime)
}

/// Waits for the reads in flight: dropping the runtime would free their buffers under the kernel.
pub(crate) async fn drain() {
    submit_reads();
    RING.set(None);
    while IN_FLIGHT.get() > 0 {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Hands the reads that this thread has queued to the kernel.
#[inline]
pub fn submit_reads() {
    if UNSUBMITTED.replace(0) > 0
        && let Some(ring) = RING.get()
    {
        // SAFETY: the call takes no pointers. If it fails, the runtime submits the entries when it next parks.
        unsafe { libc::syscall(libc::SYS_io_uring_enter, ring, SUBMISSION_ENTRIES, 0, 0, 0usize, 0usize) };
    }
}

pub(crate) fn is_in_use() -> bool {
    RING.get().is_some()
}

/// Whether this thread has a ring with room for another completion.
pub(super) fn has_room() -> bool {
    is_in_use() && IN_FLIGHT.get() < COMPLETION_ENTRIES
}

struct Finish;

impl OneshotOutputTransform for Finish {
    type Output = ();
    type StoredData = (Arc<dyn File>, Box<dyn Read>);

    fn transform_oneshot_output(self, (file, read): Self::StoredData, completion: cqueue::Entry) {
        IN_FLIGHT.set(IN_FLIGHT.get() - 1);
        finish_read(&*file, read, completion.result() as isize);
    }
}

pub(super) fn start_read(file: Arc<dyn File>, descriptor: RawFd, read: Box<dyn Read>) {
    let (descriptor, offset) = (Fd(descriptor), read.offset());
    let entry = match read.buffers() {
        [one] => opcode::Read::new(descriptor, one.iov_base.cast(), one.iov_len as u32).offset(offset).build(),
        many => opcode::Readv::new(descriptor, many.as_ptr(), many.len() as u32).offset(offset).build(),
    };
    IN_FLIGHT.set(IN_FLIGHT.get() + 1);
    UNSUBMITTED.set(UNSUBMITTED.get() + 1);
    tokio_uring::spawn(UnsubmittedOneshot::new((file, read), Finish, entry).submit());
}

/// Keeps many operations in flight from one thread, and gives each one's `user_data` and result to `completed`. If the
/// thread can have no ring, none of them runs.
///
/// # Safety
/// What the entries point to must be valid until this returns.
pub(crate) unsafe fn run_all(mut entries: impl Iterator<Item = squeue::Entry>, mut completed: impl FnMut(usize, i32)) {
    BATCH_RING.with_borrow_mut(|ring| {
        let Some(ring) = ring else { return };
        let mut in_flight = 0;
        loop {
            for entry in entries.by_ref().take(BATCH_DEPTH - in_flight) {
                // SAFETY: this loop sees every completion before it returns.
                unsafe { ring.submission().push(&entry) }.expect("the queue holds BATCH_DEPTH entries");
                in_flight += 1;
            }
            if in_flight == 0 {
                break;
            }
            // A failure here is a signal or a passing shortage, and the entries stay queued.
            _ = ring.submit_and_wait(in_flight.div_ceil(2));
            for completion in ring.completion() {
                completed(completion.user_data() as usize, completion.result());
                in_flight -= 1;
            }
        }
    });
}

/// Any that does not succeed at once is repeated as a plain write.
pub(super) fn write_many(writes: &[Write<'_>]) -> io::Result<()> {
    let mut done = vec![false; writes.len()];
    let entries = writes.iter().enumerate().filter_map(|(index, write)| {
        let entry = opcode::Write::new(Fd(write.file.descriptor()?), write.bytes.as_ptr(), write.bytes.len() as u32);
        Some(entry.offset(write.offset).build().user_data(index as u64))
    });
    // SAFETY: the files and bytes are borrowed.
    unsafe { run_all(entries, |index, result| done[index] = result as usize == writes[index].bytes.len()) };
    writes.iter().zip(done).filter(|(_, done)| !done).try_for_each(|(write, _)| write.perform())
}
