//! Power loss with real threads: concurrent writers, vacuum, and the background work.

use std::sync::Arc;

use runtime::disk::FakeDisk;
use types::Result;

use super::table::{IndexedTable, Rows};
use super::{TINY_POOL, seeds};
use crate::Config;

/// A client's ids are those that leave its number when divided by this.
const CLIENTS: i64 = 3;

fn open(disk: &Arc<FakeDisk>) -> Result<(IndexedTable, Vec<Rows>)> {
    let config = Config { max_wal_bytes: 2 << 20, ..Config::on_fake_disk(disk.clone(), TINY_POOL) };
    let (table, mut clients) = (IndexedTable::open(config, 40)?, vec![Rows::new(); CLIENTS as usize]);
    for (id, version) in table.rows(&table.storage.begin().snapshot())? {
        clients[(id % CLIENTS) as usize].insert(id, version);
    }
    Ok((table, clients))
}

/// Returns the states that may survive: the last one acknowledged, and those committed since.
fn run_client(table: &IndexedTable, disk: &FakeDisk, client: i64, rows: Rows, seed: u64) -> Result<Vec<Rows>> {
    let (mut random, mut last_id) = (fastrand::Rng::with_seed(seed), rows.keys().last().copied().unwrap_or(client));
    let mut states = vec![rows];
    while !disk.has_lost_power() {
        let (txn, mut rows) = (table.storage.begin(), states[states.len() - 1].clone());
        for _ in 0..random.usize(1..6) {
            let new_id = || {
                last_id += CLIENTS;
                last_id
            };
            table.change(&txn, &mut rows, 800, new_id, &mut random)?;
        }
        if random.u8(..5) > 0 {
            let synchronous = random.bool();
            txn.commit(synchronous)?;
            if synchronous && !disk.has_lost_power() {
                states.clear();
            }
            states.push(rows);
        }
        if client == 0 && random.u8(..8) == 0 {
            table.vacuum(1 << 20)?;
        }
    }
    Ok(states)
}

fn simulate(seed: u64) -> Result<()> {
    let (mut random, mut disk) = (fastrand::Rng::with_seed(seed), FakeDisk::new(seed));
    let (mut table, mut contents) = open(&disk)?;
    for _ in 0..4 {
        disk.schedule_power_loss(random.u64(..300));
        let possible = std::thread::scope(|threads| {
            let start = |(client, rows)| {
                let (table, disk, seed) = (&table, &disk, random.u64(..));
                threads.spawn(move || run_client(table, disk, client, rows, seed))
            };
            let clients: Vec<_> = (0..).zip(contents).map(start).collect();
            clients.into_iter().map(|client| client.join().unwrap()).collect::<Result<Vec<_>>>()
        })?;
        disk = disk.after_power_loss();
        (table, contents) = open(&disk)?;
        assert!(contents.iter().zip(&possible).all(|(rows, states)| states.contains(rows)), "seed {seed}");
    }
    Ok(())
}

#[test]
fn table_and_index_agree_on_whole_transactions_after_power_loss() {
    for seed in 0..seeds(4) {
        simulate(seed).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}
