use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use types::{Result, SqlState, error};

use crate::disk::{AlignedBuffer, BLOCK, Disk, FakeDisk, OsDisk, Read};
use crate::interrupt::with_interrupt;
use crate::*;

fn spin_until(done: impl Fn() -> bool) -> Result<()> {
    while !done() {
        check_interrupt()?;
    }
    Ok(())
}

fn recurse() -> Result<usize> {
    check_stack()?;
    Ok(std::hint::black_box(recurse()?) + 1)
}

#[test]
fn endless_recursion_is_an_error_on_fibers_and_threads() {
    assert_eq!(recurse().unwrap_err().state, SqlState::STATEMENT_TOO_COMPLEX);
    let runtime = Runtime::start(1, IoMethod::Worker).unwrap();
    assert_eq!(runtime.run(recurse).unwrap_err().state, SqlState::STATEMENT_TOO_COMPLEX);
}

#[test]
fn deadlines_and_cancellation_end_loops_and_sleeps() {
    let check = || {
        let works: [fn() -> Result<()>; 2] = [|| spin_until(|| false), || sleep(Duration::MAX)];
        for work in works {
            let interrupt = Interrupt::new();
            interrupt.set_deadline(Some(Instant::now() + Duration::from_millis(5)));
            assert!(with_interrupt(&interrupt, work).unwrap_err().message.ends_with("statement timeout"));
            interrupt.reset();
            let remote = interrupt.clone();
            std::thread::spawn(move || remote.cancel());
            assert!(with_interrupt(&interrupt, work).unwrap_err().message.ends_with("user request"));
        }
    };
    check();
    Runtime::start(1, IoMethod::Worker).unwrap().run(check);
}

#[test]
fn parallel_tasks_nest_and_keep_their_order() {
    let runtime = Runtime::start(3, IoMethod::Worker).unwrap();
    let row_sum = |row: usize| Ok(parallel((0..10).collect(), |column: usize| Ok(row * column))?.iter().sum::<usize>());
    let sums = runtime.run(|| parallel((0..20).collect(), row_sum)).unwrap();
    assert_eq!(sums, (0..20).map(|row| row * 45).collect::<Vec<_>>());
}

#[test]
fn a_failed_task_stops_the_others() {
    let runtime = Runtime::start(3, IoMethod::Worker).unwrap();
    let started = AtomicUsize::new(0);
    let work = |task| {
        started.fetch_add(1, SeqCst);
        spin_until(|| started.load(SeqCst) == 3)?;
        match task {
            0 => spin_until(|| false),
            1 => sleep(Duration::MAX),
            _ => Err(error!(DIVISION_BY_ZERO, "division by zero")),
        }
    };
    assert_eq!(runtime.run(|| parallel(vec![0, 1, 2], work)).unwrap_err().state, SqlState::DIVISION_BY_ZERO);
    let panicked = runtime.run(|| parallel(vec![1, 0], |n: i32| Ok(1 / n)));
    assert_eq!(panicked.unwrap_err().state, SqlState::INTERNAL_ERROR);
}

struct OneBlock {
    buffer: AlignedBuffer,
    list: [libc::iovec; 1],
    done: mpsc::Sender<u8>,
}

// SAFETY: the pointer in the list is into the buffer, which the value owns.
unsafe impl Send for OneBlock {}

// SAFETY: nothing else touches the buffer, and the value is boxed.
unsafe impl Read for OneBlock {
    fn offset(&self) -> u64 {
        0
    }

    fn buffers(&self) -> &[libc::iovec] {
        &self.list
    }

    fn complete(self: Box<Self>, result: io::Result<()>) {
        result.unwrap();
        self.done.send(self.buffer[BLOCK - 1]).unwrap();
    }
}

#[test]
fn a_read_completes_beside_a_busy_query_under_each_method() {
    let directory = tempfile::tempdir().unwrap();
    for method in [IoMethod::best(), IoMethod::Worker, IoMethod::Sync] {
        let file = OsDisk::new(method).create(&directory.path().join("file")).unwrap();
        let mut block = AlignedBuffer::zeroed(BLOCK);
        block.fill(7);
        file.write_durably(0, &block).unwrap();
        let runtime = Runtime::start(1, method).unwrap();
        let finished = Arc::new(AtomicBool::new(false));
        let (done, result) = mpsc::channel();
        std::thread::scope(|threads| {
            threads.spawn(|| {
                runtime.run(|| {
                    let mut buffer = AlignedBuffer::zeroed(BLOCK);
                    let list = [libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: BLOCK }];
                    file.start_read(Box::new(OneBlock { buffer, list, done }));
                    spin_until(|| finished.load(SeqCst)).unwrap();
                });
            });
            let byte = result.recv_timeout(Duration::from_secs(30));
            finished.store(true, SeqCst);
            assert_eq!(byte, Ok(7), "{method}");
        });
    }
}

#[test]
fn power_loss_keeps_synced_writes_and_tears_others() {
    let mut torn = 0;
    for seed in 0..32 {
        let disk = FakeDisk::new(seed);
        let file = disk.create("/d/file".as_ref()).unwrap();
        disk.sync_directory("/d".as_ref()).unwrap();
        let mut bytes = AlignedBuffer::zeroed(2 * BLOCK);
        bytes.fill(1);
        file.write_durably(0, &bytes).unwrap();
        bytes.fill(2);
        file.write_at(BLOCK as u64, &bytes[..BLOCK]).unwrap();
        disk.after_power_loss().open("/d/file".as_ref()).unwrap().read_at(0, &mut bytes).unwrap();
        assert_eq!(bytes[..BLOCK], [1; BLOCK]);
        torn += usize::from(bytes[BLOCK..].contains(&1) && bytes[BLOCK..].contains(&2));
    }
    assert!(torn > 0);
}

#[test]
fn temporary_files_return_what_was_appended() {
    let file = TempFile::new().unwrap();
    assert_eq!((file.append(b"fore").unwrap(), file.append(b"run").unwrap()), (0, 4));
    let mut bytes = [0; 4];
    file.read_at(3, &mut bytes).unwrap();
    assert_eq!(&bytes, b"erun");
}

#[test]
fn a_pipeline_keeps_its_order_and_may_be_dropped_with_tasks_in_hand() {
    let runtime = Runtime::start(3, IoMethod::Worker).unwrap();
    let results = runtime.run(|| {
        let pipeline = Pipeline::new(3, |number: u64| {
            sleep(Duration::from_millis(number % 3))?;
            if number == 20 { Err(error!(DIVISION_BY_ZERO, "twenty")) } else { Ok(number * 2) }
        });
        (0..40).for_each(|number| pipeline.push(number));
        let results: Vec<_> = (0..22).map(|_| pipeline.pop().map_err(|error| error.state)).collect();
        assert_eq!(pipeline.pending(), 18);
        results
    });
    let expected = |number: u64| if number == 20 { Err(SqlState::DIVISION_BY_ZERO) } else { Ok(Some(number * 2)) };
    assert_eq!(results, (0..22).map(expected).collect::<Vec<_>>());
}
