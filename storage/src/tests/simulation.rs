//! The seeded simulation: the real storage engine on the fake disk, checked against a model after every kind of crash.
//!
//! All of it runs on one thread, background work too, so a seed always gives the same run. Clients take turns with
//! vacuum, the steps of checkpoints and the rest, while the disk is at times full or failing. Before some of its writes
//! the disk imagines a power loss or a killed process. Each such disk is recovered, which may crash in turn, and must
//! then hold exactly what some commit left: the last one acknowledged, or a later one.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use runtime::disk::{FakeDisk, Faults};
use types::{Result, SqlState, bail};

use super::table::{INDEX_FILE, IndexedTable, Rows};
use super::variable;
use crate::*;

/// A client's ids are those that leave its number when divided by this.
const CLIENTS: usize = 3;
const LIVES: usize = 3;
const FILE_PAGES: PageNo = 3;

/// What one client owns.
#[derive(Clone, Debug, Default, PartialEq)]
struct Holdings {
    rows: Rows,
    files: BTreeSet<FileId>,
}

type Contents = [Holdings; CLIENTS];

/// What a crash may leave.
struct Model {
    /// After the last acknowledged commit, and after each one since.
    states: Vec<Contents>,
    /// The counter's last value that a client has been told.
    counted: i64,
}

struct Client {
    txn: Arc<Transaction>,
    holdings: Holdings,
    savepoint: Option<(Savepoint, Holdings)>,
    counted: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Tally {
    crashes: u64,
    in_recovery: u64,
    errors: u64,
    disk_changes: u64,
}

struct Simulation {
    random: Rng,
    key_words: usize,
    max_wal_bytes: u64,
    skip_syncs_of: Option<&'static str>,
    last_id: i64,
    tally: Tally,
}

/// From one start of the storage to the crash that the simulation goes on from.
struct Life {
    clients: [Option<Client>; CLIENTS],
    reader: Option<(Snapshot, Rows)>,
    table: IndexedTable,
    disk: Arc<FakeDisk>,
    model: Model,
    /// Set by a synchronous commit, and applied once the crashes during it have been checked.
    acknowledged: Option<i64>,
    target_rows: usize,
    has_faults: bool,
}

fn all_rows(contents: &Contents) -> Rows {
    contents.iter().flat_map(|holdings| holdings.rows.clone()).collect()
}

impl Simulation {
    fn run(seed: u64, skip_syncs_of: Option<&'static str>) -> Result<Tally> {
        fastrand::seed(seed);
        let mut random = Rng::with_seed(seed);
        let (key_words, max_wal_bytes) = ([1, 8, 40, 250][random.usize(..4)], random.u64(1..=2) << 20);
        let mut this = Self { random, key_words, max_wal_bytes, skip_syncs_of, last_id: 0, tally: Tally::default() };
        let mut disk = FakeDisk::new(seed);
        let (mut table, mut model) = (this.open(&disk)?, Model { states: vec![Contents::default()], counted: 0 });
        for _ in 0..LIVES {
            let (clients, reader, acknowledged) = Default::default();
            let mut life =
                Life { clients, reader, table, disk, model, acknowledged, target_rows: 0, has_faults: false };
            disk = this.live(&mut life)?;
            let contents;
            (table, contents) = this.recover(&disk, &life.model, 0)?;
            model = Model { states: vec![contents], counted: life.model.counted };
        }
        Ok(this.tally)
    }

    fn open(&self, disk: &Arc<FakeDisk>) -> Result<IndexedTable> {
        let (max_wal_bytes, checkpoint_interval) = (self.max_wal_bytes, Duration::from_secs(1 << 30));
        let config = Config::on_fake_disk(disk.clone(), 0);
        IndexedTable::open(Config { max_wal_bytes, checkpoint_interval, threads: false, ..config }, self.key_words)
    }

    fn healthy(&self) -> Faults {
        Faults { skip_syncs_of: self.skip_syncs_of, ..Faults::default() }
    }

    /// Returns the disk that the end of this life leaves.
    fn live(&mut self, life: &mut Life) -> Result<Arc<FakeDisk>> {
        life.disk.set_faults(self.healthy());
        life.disk.imagine_crashes(0.08);
        for step in 0..self.random.usize(100..700) {
            if step % 200 == 0 {
                life.target_rows = [0, 30, 300, 300][self.random.usize(..4)].min(20_000 / self.key_words);
            }
            match self.step(life) {
                Err(error) if life.has_faults && [SqlState::DISK_FULL, SqlState::IO_ERROR].contains(&error.state) => {
                    self.tally.errors += 1;
                }
                outcome => outcome?,
            }
            self.check_crashes(&life.disk, &life.model, 0)?;
            if let Some(counted) = life.acknowledged.take() {
                life.model.states.drain(..life.model.states.len() - 1);
                life.model.counted = life.model.counted.max(counted);
            }
        }
        self.tally.disk_changes += life.disk.changes();
        if !life.has_faults && self.random.u8(..5) == 0 {
            life.clients = Default::default();
            life.table.storage.shutdown()?;
            self.check_crashes(&life.disk, &life.model, 0)?;
            life.model.states.drain(..life.model.states.len() - 1);
        }
        life.disk.imagine_crashes(0.0);
        Ok(if self.random.u8(..3) == 0 { life.disk.after_kill() } else { life.disk.after_power_loss() })
    }

    fn step(&mut self, life: &mut Life) -> Result<()> {
        let (table, storage) = (&life.table, &life.table.storage);
        let committed = life.model.states.last().unwrap();
        match self.random.u8(..100) {
            0..3 => table.vacuum([64, 1 << 20][self.random.usize(..2)])?,
            // In place of the table's lock.
            3..5 => {
                life.clients = Default::default();
                table.vacuum(1 << 20)?;
                table.heap.shrink()?;
            }
            5..12 => storage.checkpointer.step_now(self.random.usize(1..8))?,
            12..15 => _ = storage.evict_file([FileId::SYSTEM, INDEX_FILE][self.random.usize(..2)])?,
            15..19 => storage.shared.log.janitor.demand(),
            19..21 => storage.shared.log.writer.demand(),
            21 => match life.reader.take() {
                None => life.reader = Some((storage.begin().snapshot(), all_rows(committed))),
                Some((snapshot, rows)) if table.rows(&snapshot)? == rows => {}
                Some(_) => bail!(DATA_CORRUPTED, "an old snapshot's rows have changed"),
            },
            25 => {
                let before = storage.shared.statuses.ended_before();
                table.heap.clear_rollbacks(&Prefetcher::new())?;
                storage.forget_rollbacks(before);
            }
            22 if !life.has_faults => {
                let (full, error_share) = [(true, 0.0), (false, 0.05), (false, 0.4)][self.random.usize(..3)];
                life.disk.set_faults(Faults { full, error_share, ..self.healthy() });
                life.has_faults = true;
            }
            22..25 if life.has_faults => {
                life.disk.set_faults(self.healthy());
                life.has_faults = false;
                // Nothing may stay broken.
                storage.checkpoint()?;
            }
            _ => self.step_client(life)?,
        }
        Ok(())
    }

    fn step_client(&mut self, life: &mut Life) -> Result<()> {
        let (number, storage) = (self.random.usize(..CLIENTS), &life.table.storage);
        let mut committed = life.model.states.last().unwrap().clone();
        // It is put back only if it goes on: an error rolls it back.
        let mut client = life.clients[number].take().unwrap_or_else(|| Client {
            txn: storage.begin(),
            holdings: committed[number].clone(),
            savepoint: None,
            counted: 0,
        });
        let (txn, holdings) = (&client.txn, &mut client.holdings);
        match self.random.u8(..100) {
            0..4 => return Ok(()),
            4..30 => {
                let synchronous = self.random.u8(..3) > 0;
                let has_written = committed[number] != *holdings;
                txn.commit(synchronous).expect("a commit cannot fail");
                committed[number] = client.holdings;
                life.model.states.push(committed);
                life.acknowledged = (synchronous && has_written).then_some(client.counted);
                return Ok(());
            }
            30..35 => client.savepoint = Some((txn.savepoint(), holdings.clone())),
            35..40 => {
                if let Some((savepoint, saved)) = &client.savepoint {
                    txn.rollback_to(*savepoint);
                    holdings.clone_from(saved);
                }
            }
            40..43 => client.counted = storage.counter(INDEX_FILE)?.advance(txn, |state| Ok(state.value + 1))?,
            43..46 if holdings.files.is_empty() => {
                let file = storage.create_file(txn, Persistence::Permanent)?;
                for _ in 0..FILE_PAGES {
                    storage.relation(file, 0)?.append(txn.write_id(), &[number as u8; PAGE_SIZE])?;
                }
                holdings.files.insert(file);
            }
            43..48 if !holdings.files.is_empty() => storage.drop_file(txn, holdings.files.pop_first().unwrap())?,
            _ => {
                let new_id = || {
                    self.last_id += 1;
                    self.last_id * CLIENTS as i64 + number as i64
                };
                life.table.change(txn, &mut holdings.rows, life.target_rows, new_id, &mut self.random)?;
            }
        }
        life.clients[number] = Some(client);
        Ok(())
    }

    fn check_crashes(&mut self, disk: &FakeDisk, model: &Model, depth: usize) -> Result<()> {
        for crashed in disk.take_crashes() {
            self.tally.in_recovery += u64::from(depth > 0);
            let (_, contents) = self.recover(&crashed, model, depth)?;
            if self.random.u8(..8) == 0 {
                // What a recovery has shown to clients must stay.
                let shown = Model { states: vec![contents], counted: model.counted };
                self.recover(&crashed.after_power_loss(), &shown, 2)?;
            }
        }
        Ok(())
    }

    fn recover(&mut self, disk: &Arc<FakeDisk>, model: &Model, depth: usize) -> Result<(IndexedTable, Contents)> {
        self.tally.crashes += 1;
        disk.imagine_crashes(if depth < 2 { 0.015 } else { 0.0 });
        if self.random.u8(..10) == 0 {
            let (full, error_share) = [(true, 0.0), (false, 0.05)][self.random.usize(..2)];
            disk.set_faults(Faults { full, error_share, ..self.healthy() });
            self.tally.errors += u64::from(self.open(disk).is_err());
        }
        disk.set_faults(self.healthy());
        let table = self.open(disk)?;
        disk.imagine_crashes(0.0);
        self.check_crashes(disk, model, depth + 1)?;

        let (storage, mut contents) = (&table.storage, Contents::default());
        for (id, version) in table.rows(&storage.begin().snapshot())? {
            contents[id as usize % CLIENTS].rows.insert(id, version);
        }
        for file in storage.files().into_iter().filter(|&file| file > INDEX_FILE) {
            let relation = storage.relation(file, 0)?;
            let owners = (0..FILE_PAGES).map(|page| Ok(relation.pin(page)?.read()[PAGE_SIZE - 1]));
            for owner in owners.collect::<Result<BTreeSet<_>>>()? {
                contents[usize::from(owner)].files.insert(file);
            }
        }
        if !model.states.contains(&contents) {
            bail!(DATA_CORRUPTED, "the contents are those of none of the last {} commits", model.states.len());
        }
        if storage.counter(INDEX_FILE)?.get().value < model.counted {
            bail!(DATA_CORRUPTED, "the counter went back");
        }
        Ok((table, contents))
    }
}

/// `FORERUN_SEED` is the first seed. It goes on for `FORERUN_SECONDS`, or else for `FORERUN_SEEDS` seeds.
#[test]
fn every_crash_leaves_the_state_after_a_commit_no_older_than_the_last_acknowledged() {
    let (first, began, mut total) = (variable("FORERUN_SEED").unwrap_or(0), Instant::now(), Tally::default());
    let goes_on = |seed: &u64| match variable("FORERUN_SECONDS") {
        Some(seconds) => began.elapsed().as_secs() < seconds,
        None => seed - first < super::seeds(4),
    };
    let mut last = first;
    for seed in (first..).take_while(goes_on) {
        let tally = runtime::catch_panic(|| Simulation::run(seed, None))
            .unwrap_or_else(|error| panic!("FORERUN_SEED={seed} fails: {error}"));
        total.crashes += tally.crashes;
        total.in_recovery += tally.in_recovery;
        total.errors += tally.errors;
        last = seed;
    }
    let Tally { crashes, in_recovery, errors, .. } = total;
    println!("seeds {first} to {last}: {crashes} crash points, {in_recovery} of them in recovery; {errors} errors");
    assert!(crashes > 0);
}

#[test]
fn a_seed_always_gives_the_same_run() {
    assert_eq!(Simulation::run(100, None).unwrap(), Simulation::run(100, None).unwrap());
}

#[test]
fn the_simulation_fails_without_any_one_kind_of_sync() {
    for files in ["pg_wal", "double_write", "base", "control"] {
        assert!((0..16).any(|seed| Simulation::run(seed, Some(files)).is_err()), "{files}");
    }
}
