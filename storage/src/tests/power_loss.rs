//! Seeded workloads on raw pages, cut short by power loss and checked against a model.

use std::collections::BTreeMap;
use std::sync::Arc;

use runtime::disk::{FakeDisk, Faults};
use types::{Result, SqlState, bail};

use super::{TINY_POOL, numbered_pages, set_word, word};
use crate::*;

const PAGES: PageNo = 96;
/// Entries are spread over the page, so that a torn write shows.
const STRIDE: usize = 67;
const WORDS: usize = 2039;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Acknowledged,
    RolledBack,
    Unknown,
}

#[derive(Default)]
struct Model {
    /// Each write puts its id on two pages, in one record.
    writes: BTreeMap<WriteId, Outcome>,
    /// Who created each file, and who may have dropped it.
    files: BTreeMap<FileId, (WriteId, Option<WriteId>)>,
    counted: i64,
}

fn config(disk: &Arc<FakeDisk>) -> Config {
    Config { max_wal_bytes: 2 << 20, ..Config::on_fake_disk(disk.clone(), TINY_POOL) }
}

fn write_pair(relation: &Relation, id: WriteId, random: &mut fastrand::Rng) -> Result<()> {
    let first = random.u32(..PAGES - 1);
    relation.prepare_change()?;
    let pins = [relation.pin(first)?, relation.pin(random.u32(first + 1..PAGES))?];
    let [mut a, mut b] = pins.map(PinnedPage::write);
    let add = |page: &mut Page| {
        let count = word(page, 0) + 1;
        [set_word(page, 0, count), set_word(page, count as usize * STRIDE % WORDS, id.0)]
    };
    let (ranges, _) = (add(&mut a), add(&mut b));
    log_pages(id, &mut [(&mut a, Change::Bytes(&ranges)), (&mut b, Change::Image)]);
    Ok(())
}

fn run_transaction(storage: &Storage, disk: &FakeDisk, model: &mut Model, random: &mut fastrand::Rng) -> Result<()> {
    let relation = storage.relation(FileId::SYSTEM, 0)?;
    let txn = storage.begin();
    let mut kept = Vec::new();
    for _ in 0..random.usize(1..4) {
        let savepoint = random.bool().then(|| txn.savepoint());
        let id = txn.write_id();
        model.writes.insert(id, Outcome::RolledBack);
        write_pair(&relation, id, random)?;
        if random.u8(..6) == 0 {
            let file = storage.create_file(&txn, Persistence::Permanent)?;
            model.files.insert(file, (id, None));
            (0..5).try_for_each(|_| storage.relation(file, 1)?.append(id, &[file.0 as u8; PAGE_SIZE]).map(drop))?;
        }
        if let Some(file) = storage.files().into_iter().filter(|&file| file != FileId::SYSTEM).min()
            && random.u8(..8) == 0
            && model.files[&file].1.is_none_or(|dropper| txn.status(dropper) == WriteStatus::Aborted)
        {
            storage.drop_file(&txn, file)?;
            model.files.entry(file).and_modify(|(_, dropper)| *dropper = Some(id));
        }
        if random.u8(..40) == 0 {
            storage.checkpoint()?;
        }
        match savepoint {
            Some(savepoint) if random.bool() => txn.rollback_to(savepoint),
            _ => kept.push(id),
        }
        txn.next_command();
    }
    let counted = storage.counter(FileId::SYSTEM)?.advance(&txn, |state| Ok(state.value + 1))?;
    if random.u8(..5) > 0 {
        let synchronous = random.u8(..4) > 0;
        txn.commit(synchronous)?;
        let acknowledged = synchronous && !disk.has_lost_power();
        let outcome = if acknowledged { Outcome::Acknowledged } else { Outcome::Unknown };
        model.writes.extend(kept.into_iter().map(|id| (id, outcome)));
        if acknowledged {
            model.counted = counted;
        }
    }
    Ok(())
}

/// Compares the recovered storage with the model, and forgets what did not survive, whose ids may be given out again.
fn check(storage: &Storage, model: &mut Model) -> Result<()> {
    let snapshot = storage.begin().snapshot();
    let relation = storage.relation(FileId::SYSTEM, 0)?;
    let mut copies = BTreeMap::<_, usize>::new();
    for number in 0..PAGES {
        let page = relation.pin(number)?.read();
        for entry in 1..=word(&page, 0) as usize {
            *copies.entry(WriteId(word(&page, entry * STRIDE % WORDS))).or_default() += 1;
        }
    }
    let survived = |id| copies.contains_key(&id) && snapshot.sees(id);
    for (&id, &outcome) in &model.writes {
        let is_whole = copies.get(&id).is_none_or(|&count| count == 2);
        if !is_whole || outcome == if survived(id) { Outcome::RolledBack } else { Outcome::Acknowledged } {
            bail!(DATA_CORRUPTED, "{id:?} was {outcome:?} and is on {:?} pages", copies.get(&id));
        }
    }
    model.writes.retain(|id, _| copies.contains_key(id));
    for (&id, outcome) in &mut model.writes {
        *outcome = if survived(id) { Outcome::Acknowledged } else { Outcome::RolledBack };
    }
    model.files.retain(|_, (creator, dropper)| survived(*creator) && !dropper.take().is_some_and(survived));
    let mut files = storage.files();
    files.sort_unstable();
    if !files[1..].iter().eq(model.files.keys()) {
        bail!(DATA_CORRUPTED, "files {files:?} are not {:?}", model.files);
    }
    for &file in model.files.keys() {
        for page in 0..5 {
            assert_eq!(storage.relation(file, 1)?.pin(page)?.read()[PAGE_SIZE - 1], file.0 as u8);
        }
    }
    if storage.counter(FileId::SYSTEM)?.get().value < model.counted {
        bail!(DATA_CORRUPTED, "the counter went back");
    }
    Ok(())
}

fn simulate(seed: u64, faults: &Faults) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut disk, mut model) = (FakeDisk::new(seed), Model::default());
    let storage = Storage::open(config(&disk))?;
    (0..PAGES).try_for_each(|_| storage.relation(FileId::SYSTEM, 0)?.extend().map(drop))?;
    storage.shutdown()?;
    drop(storage);
    for _ in 0..3 {
        if random.bool() {
            disk.schedule_power_loss(random.u64(..30));
            drop(Storage::open(config(&disk))?);
            disk = disk.after_power_loss();
        }
        let storage = Storage::open(config(&disk))?;
        check(&storage, &mut model)?;
        disk.set_faults(faults.clone());
        disk.schedule_power_loss(random.u64(..400));
        while !disk.has_lost_power() {
            run_transaction(&storage, &disk, &mut model, &mut random)?;
        }
        disk = disk.after_power_loss();
    }
    check(&*Storage::open(config(&disk))?, &mut model)
}

#[test]
fn acknowledged_commits_survive_and_others_are_all_or_nothing() {
    for seed in 0..super::seeds(16) {
        simulate(seed, &Faults::default()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}

#[test]
fn the_simulation_notices_each_missing_sync() {
    for files in ["pg_wal", "double_write", "base", "control"] {
        let faults = Faults { skip_syncs_of: Some(files), ..Faults::default() };
        assert!((0..64).any(|seed| simulate(seed, &faults).is_err()), "{files}");
    }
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
