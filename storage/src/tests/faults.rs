//! What happens at each kind of fault, one at a time.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::sync::Arc;

use runtime::disk::{AlignedBuffer, BLOCK, Disk, FakeDisk, Faults};
use types::SqlState;

use super::{TINY_POOL, numbered_pages, word};
use crate::log::LogIdentity;
use crate::*;

fn config(disk: &Arc<FakeDisk>) -> Config {
    Config { max_wal_bytes: 2 << 20, ..Config::on_fake_disk(disk.clone(), TINY_POOL) }
}

fn flip(disk: &FakeDisk, path: &Path, offset: usize) {
    let (file, mut block, start) = (disk.open(path).unwrap(), AlignedBuffer::zeroed(BLOCK), offset / BLOCK * BLOCK);
    file.read_at(start as u64, &mut block).unwrap();
    block[offset % BLOCK] ^= 2;
    file.write_durably(start as u64, &block).unwrap();
}

#[test]
fn a_damaged_or_missing_log_is_not_taken_for_its_end() {
    let disk = FakeDisk::new(4);
    let storage = Storage::open(config(&disk)).unwrap();
    let first = numbered_pages(&storage, Persistence::Permanent, 1).file();
    let damage = storage.log_end().0 + 20;
    (0..2).for_each(|_| drop(numbered_pages(&storage, Persistence::Permanent, 1)));
    let LogIdentity { timeline, segment_bytes, .. } = storage.shared.log.identity();
    let segment = format!("/fake/pg_wal/{timeline:08X}{:016X}", damage / segment_bytes);
    let (damaged, emptied) = (disk.after_power_loss(), disk.after_power_loss());
    flip(&damaged, segment.as_ref(), (damage % segment_bytes) as usize);
    emptied.remove(segment.as_ref()).unwrap();
    for disk in [&damaged, &emptied] {
        assert_eq!(Storage::open(config(disk)).err().unwrap().state, SqlState::DATA_CORRUPTED);
    }
    let salvaged = Storage::open(Config { discard_damaged_log: true, ..config(&damaged) }).unwrap();
    assert_eq!(salvaged.files(), [FileId::SYSTEM, first]);
    assert_eq!(Storage::open(config(&damaged.after_power_loss())).unwrap().files(), [FileId::SYSTEM, first]);
}

#[test]
fn an_unknown_format_version_is_refused_by_name() {
    let disk = FakeDisk::new(5);
    Storage::open(config(&disk)).unwrap().shutdown().unwrap();
    flip(&disk, "/fake/control".as_ref(), 8);
    let error = Storage::open(config(&disk)).err().unwrap();
    assert_eq!(error.message, "directory \"/fake\" has format version 3, and this server reads version 1");
}

#[test]
fn a_failed_sync_stops_the_process() {
    if std::env::var_os("FORERUN_FAIL_SYNCS").is_some() {
        let disk = FakeDisk::new(6);
        let storage = Storage::open(config(&disk)).unwrap();
        disk.set_faults(Faults { fail_syncs: true, ..Faults::default() });
        return drop(numbered_pages(&storage, Persistence::Permanent, 1));
    }
    let mut itself = std::process::Command::new(std::env::current_exe().unwrap());
    itself.arg("a_failed_sync_stops_the_process").env("FORERUN_FAIL_SYNCS", "1");
    assert_eq!(itself.output().unwrap().status.signal(), Some(libc::SIGABRT));
}

#[test]
fn on_a_full_disk_the_log_goes_on_in_the_segments_that_it_has() {
    let disk = FakeDisk::new(7);
    let storage = Storage::open(Config { max_wal_bytes: 4 << 20, ..config(&disk) }).unwrap();
    let relation = numbered_pages(&storage, Persistence::Permanent, 1);
    disk.set_faults(Faults { full: true, ..Faults::default() });
    for round in 0..300 {
        relation.prepare_change().unwrap();
        let mut page = relation.pin(0).unwrap().write();
        page[PAGE_HEADER..].fill(round as u8 | 1);
        page.log(WriteId::NONE, Change::Image);
    }
    assert!(storage.checkpoint_stats().done > 5);
}

#[test]
fn unlogged_files_outlast_a_shutdown_but_not_a_crash() {
    let disk = FakeDisk::new(1);
    let storage = Storage::open(config(&disk)).unwrap();
    let unlogged = numbered_pages(&storage, Persistence::Unlogged, 100).file();
    let temporary = numbered_pages(&storage, Persistence::Temporary, 100).file();
    storage.counter(unlogged).unwrap().advance(&storage.begin(), |state| Ok(state.value + 1)).unwrap();
    storage.shutdown().unwrap();
    let disk = disk.after_power_loss();
    let storage = Storage::open(config(&disk)).unwrap();
    assert_eq!(word(&storage.relation(unlogged, 0).unwrap().pin(99).unwrap().read(), 0), 99);
    assert_eq!(storage.counter(unlogged).unwrap().get().value, 1);
    assert_eq!(storage.file_bytes(temporary).unwrap_err().state, SqlState::UNDEFINED_FILE);
    assert_eq!(Storage::open(config(&disk.after_power_loss())).unwrap().file_bytes(unlogged), Ok(0));
}

#[test]
fn a_full_disk_fails_writes_and_loses_nothing() {
    let disk = FakeDisk::new(2);
    let storage = Storage::open(config(&disk)).unwrap();
    let relation = numbered_pages(&storage, Persistence::Permanent, 10);
    disk.set_faults(Faults { full: true, ..Faults::default() });
    let txn = storage.begin();
    let error = std::iter::repeat_with(|| relation.append(txn.write_id(), &[1; PAGE_SIZE])).find_map(Result::err);
    assert_eq!(error.unwrap().state, SqlState::DISK_FULL);
    txn.commit(true).unwrap();
    let recovered = Storage::open(config(&disk.after_power_loss())).unwrap();
    assert_eq!(recovered.relation(relation.file(), 0).unwrap().page_count(), relation.page_count());
}

#[test]
fn the_log_stays_within_its_limit() {
    let disk = FakeDisk::new(3);
    let config = config(&disk);
    let storage = Storage::open(config.clone()).unwrap();
    let relation = storage.relation(FileId::SYSTEM, 0).unwrap();
    for _ in 0..600 {
        relation.append(WriteId::NONE, &[1; PAGE_SIZE]).unwrap();
    }
    let segments = config.disk.list(&config.directory.join("pg_wal")).unwrap().len() as u64;
    assert!(segments * (256 << 10) <= config.max_wal_bytes + (512 << 10), "{segments} segments");
}

#[test]
fn a_second_server_is_kept_out() {
    let directory = tempfile::tempdir().unwrap();
    let config = Config { pool_bytes: TINY_POOL, ..Config::new(directory.path(), runtime::IoMethod::Sync) };
    let _first = Storage::open(config.clone()).unwrap();
    assert_eq!(Storage::open(config).err().unwrap().state, SqlState::LOCK_FILE_EXISTS);
}
