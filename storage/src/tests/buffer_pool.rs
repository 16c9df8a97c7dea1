use std::cell::Cell;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use runtime::disk::{FakeDisk, Faults};
use runtime::{IoMethod, Runtime};
use types::{Result, SqlState};

use super::{TINY_POOL, numbered_pages, set_word, word};
use crate::*;

/// Feeds the stream only as much as it wants, and checks each page.
fn scan(relation: &Arc<Relation>, access: Access, pages: impl IntoIterator<Item = PageNo>) -> Result<IoStats> {
    let mut stream = PageStream::new(relation.clone(), Prefetcher::new(), access);
    let mut pages = pages.into_iter();
    loop {
        pages.by_ref().take(stream.wanted()).for_each(|page| stream.push(page));
        let Some(expected) = stream.peek(0) else { break };
        assert_eq!(word(&stream.next_page()?.unwrap().read(), 0), u64::from(expected));
    }
    assert_eq!(pages.next(), None);
    Ok(stream.stats())
}

fn shuffled(count: PageNo, seed: u64) -> Vec<PageNo> {
    let mut pages: Vec<_> = (0..count).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut pages);
    pages
}

#[test]
fn reads_merge_in_either_direction_and_count_alike_under_each_method() {
    const PAGES: PageNo = 1000;
    for method in [IoMethod::best(), IoMethod::Worker, IoMethod::Sync] {
        let directory = tempfile::tempdir().unwrap();
        let storage = Storage::open(Config { pool_bytes: 64 << 20, ..Config::new(directory.path(), method) }).unwrap();
        let relation = numbered_pages(&storage, Persistence::Permanent, PAGES);
        let cold = |access, pages: Vec<PageNo>| {
            assert_eq!(storage.evict_file(relation.file()).unwrap().evicted, PAGES.into());
            let stats = scan(&relation, access, pages.clone()).unwrap();
            let expected = (PAGES.into(), (pages.len() - PAGES as usize) as u64, 0);
            assert_eq!((stats.pages_read, stats.hits, stats.unused), expected, "{method}");
            stats
        };
        Runtime::start(1, method).unwrap().run(|| {
            assert_eq!(cold(Access::OnDemand, (0..PAGES).collect()).reads_issued, PAGES.into());
            assert!(cold(Access::Sequential, (0..PAGES).collect()).mean_read_pages() > 3.0);
            cold(Access::Random, (0..PAGES).rev().collect());
            cold(Access::Random, [shuffled(PAGES, 1), shuffled(PAGES, 2)].concat());
            assert_eq!(
                scan(&relation, Access::Random, 0..PAGES),
                Ok(IoStats { hits: PAGES.into(), forward_steps: (PAGES - 1).into(), runs: 1, ..IoStats::default() })
            );
        });
    }
}

#[test]
fn the_window_grows_on_a_slow_disk_and_wastes_little_on_an_early_stop() {
    let disk = FakeDisk::new(0);
    let storage = Storage::open(Config::on_fake_disk(disk.clone(), 64 << 20)).unwrap();
    let relation = numbered_pages(&storage, Persistence::Permanent, 2000);
    disk.set_faults(Faults { read_latency: Duration::from_millis(10), ..Faults::default() });
    let cold = |pages: Vec<PageNo>| {
        storage.evict_file(relation.file()).unwrap();
        scan(&relation, Access::Random, pages).unwrap()
    };
    assert!(cold(shuffled(2000, 1)).mean_depth() > 16.0);
    assert!(cold((0..2000).rev().collect()).mean_read_pages() > 6.0);
    let mut random = fastrand::Rng::with_seed(3);
    let jittered = (0..7900).map(|step| step / 4 + random.u32(..3)).collect();
    assert!(cold(jittered).mean_read_pages() > 6.0);

    storage.evict_file(relation.file()).unwrap();
    let mut stream = PageStream::new(relation.clone(), Prefetcher::new(), Access::Random);
    shuffled(2000, 2).into_iter().for_each(|page| stream.push(page));
    (0..10).for_each(|_| drop(stream.next_page().unwrap()));
    assert_eq!(stream.stats().pages_read, 10);
    assert!(stream.stats().unused <= 14);
}

#[test]
fn a_slow_disk_is_waited_for_fifty_times_less_often_and_by_each_scan_alike() {
    const PAGES: PageNo = 4000;
    let disk = FakeDisk::new(0);
    let storage = Storage::open(Config::on_fake_disk(disk.clone(), 256 << 20)).unwrap();
    let relation = numbered_pages(&storage, Persistence::Permanent, PAGES);
    // On one thread the clock ticks only when both scans are waiting. Returns the tick at which each of them ended.
    let ticks = |access, first: &[PageNo], second: &[PageNo]| {
        disk.set_faults(Faults::default());
        storage.evict_file(relation.file()).unwrap();
        disk.set_faults(Faults { hold_reads: true, ..Faults::default() });
        let (clock, running, interrupt) = (Cell::new(0), Cell::new(2), runtime::Interrupt::new());
        let timed = |pages: &[PageNo]| {
            scan(&relation, access, pages.to_vec()).unwrap();
            running.set(running.get() - 1);
            clock.get()
        };
        let ticking = async {
            while running.get() > 0 {
                clock.set(clock.get() + usize::from(disk.release_reads() > 0));
                tokio::task::yield_now().await;
            }
        };
        let scans = (runtime::on_fiber(&interrupt, || timed(first)), runtime::on_fiber(&interrupt, || timed(second)));
        let thread = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let (first, second, ()) = thread.block_on(async { tokio::join!(biased; scans.0, scans.1, ticking) });
        (first, second)
    };
    // Every other page, so that no reads merge.
    let scattered: Vec<_> = shuffled(PAGES / 2, 1).into_iter().map(|page| 2 * page).collect();
    assert_eq!(ticks(Access::OnDemand, &scattered, &[]), (scattered.len(), 0));
    let (prefetching, _) = ticks(Access::Random, &scattered, &[]);
    assert!(prefetching * 50 <= scattered.len(), "{prefetching}");
    let (first, second) = ticks(Access::Random, &scattered[..1000], &scattered[1000..]);
    assert!(first.abs_diff(second) <= 2, "{first} {second}");
}

#[test]
fn scans_and_writers_share_a_tiny_pool() {
    let storage = Storage::in_memory(TINY_POOL);
    let relation = numbered_pages(&storage, Persistence::Permanent, 300);
    let work = |seed: u64| {
        scan(&relation, Access::Sequential, 0..300)?;
        for number in shuffled(300, seed) {
            relation.prepare_change()?;
            let (spare, pinned) = (relation.spare_frame()?, relation.pin(number % 100)?);
            let _reader = pinned.clone();
            let mut page = pinned.write();
            page.unshare_with(spare);
            let count = word(&page, 1) + 1;
            let changed = set_word(&mut page, 1, count);
            page.log(WriteId::NONE, Change::Bytes(&[changed]));
        }
        scan(&relation, Access::Random, shuffled(300, seed))
    };
    Runtime::start(4, IoMethod::Worker).unwrap().run(|| runtime::parallel((0..8).collect(), work)).unwrap();
    assert!((0..100).all(|number| word(&relation.pin(number).unwrap().read(), 1) == 24));
    storage.evict_file(relation.file()).unwrap();
    let frames: Vec<_> = std::iter::from_fn(|| relation.try_spare_frame()).collect();
    assert_eq!(frames.len(), storage.pool_pages());
}

#[test]
fn a_pinned_reader_keeps_its_bytes_while_the_page_moves() {
    let storage = Storage::in_memory(TINY_POOL);
    let relation = numbered_pages(&storage, Persistence::Permanent, 1);
    let reader = relation.pin(0).unwrap().read().unlatch();
    let mut page = relation.pin(0).unwrap().write();
    assert!(page.unshare());
    set_word(&mut page, 0, 7);
    page.log(WriteId::NONE, Change::Image);
    assert_ne!(page.unlatch().as_ptr(), reader.as_ptr());
    // SAFETY: the pin keeps the old frame, which nobody writes any more.
    assert_eq!(word(unsafe { &*reader.as_ptr().cast() }, 0), 0);
    assert_eq!(storage.evict_file(relation.file()).unwrap().skipped, 1);
    assert_eq!(word(&reader.read(), 0), 7);
}

#[test]
fn a_large_scan_leaves_other_pages_cached() {
    let storage = Storage::in_memory(8 * TINY_POOL);
    let (small, large) =
        (numbered_pages(&storage, Persistence::Permanent, 100), numbered_pages(&storage, Persistence::Permanent, 2000));
    storage.evict_file(large.file()).unwrap();
    scan(&small, Access::Random, 0..100).unwrap();
    scan(&large, Access::Sequential, 0..2000).unwrap();
    assert_eq!(small.cached_pages(), 100);
}

#[test]
fn a_failed_read_is_reported_and_can_be_retried() {
    let disk = FakeDisk::new(0);
    let storage = Storage::open(Config::on_fake_disk(disk.clone(), TINY_POOL)).unwrap();
    let relation = numbered_pages(&storage, Persistence::Permanent, 200);
    disk.set_faults(Faults { fail_reads: true, ..Faults::default() });
    assert_eq!(scan(&relation, Access::Sequential, 0..200).unwrap_err().state, SqlState::IO_ERROR);
    disk.set_faults(Faults::default());
    scan(&relation, Access::Sequential, 0..200).unwrap();
}

#[test]
fn damaged_and_zeroed_pages_are_errors() {
    let directory = tempfile::tempdir().unwrap();
    let config = Config { pool_bytes: TINY_POOL, ..Config::new(directory.path(), IoMethod::Sync) };
    let storage = Storage::open(config).unwrap();
    let relation = numbered_pages(&storage, Persistence::Permanent, 3);
    storage.evict_file(relation.file()).unwrap();
    let path = directory.path().join(format!("base/{}.0", relation.file().0));
    let file = std::fs::OpenOptions::new().write(true).open(path).unwrap();
    file.write_all_at(&[1], 9000).unwrap();
    file.write_all_at(&[0; PAGE_SIZE], PAGE_SIZE as u64).unwrap();
    let states = [0, 1, 2, 3].map(|page| relation.pin(page).err().map(|error| error.state));
    let corrupted = Some(SqlState::DATA_CORRUPTED);
    assert_eq!(states, [corrupted, corrupted, None, corrupted]);
}
