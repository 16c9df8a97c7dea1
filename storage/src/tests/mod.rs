mod buffer_pool;
mod faults;
mod interleavings;
pub(crate) mod scheduled;
mod simulation;
mod table;
mod threaded;
mod transactions;

use std::sync::Arc;

use crate::{PAGE_HEADER, PAGE_SIZE, Page, PageNo, Persistence, Relation, Storage};

const TINY_POOL: usize = 1 << 20;

fn word(page: &Page, index: usize) -> u64 {
    u64::from_le_bytes(page[PAGE_HEADER..].as_chunks().0[index])
}

/// Returns the bytes that it changed.
fn set_word(page: &mut Page, index: usize, value: u64) -> std::ops::Range<usize> {
    let bytes = PAGE_HEADER + 8 * index..PAGE_HEADER + 8 * index + 8;
    page[bytes.clone()].copy_from_slice(&value.to_le_bytes());
    bytes
}

/// A committed relation whose pages hold their own numbers.
fn numbered_pages(storage: &Storage, persistence: Persistence, count: PageNo) -> Arc<Relation> {
    let txn = storage.begin();
    let relation = storage.relation(storage.create_file(&txn, persistence).unwrap(), 0).unwrap();
    let mut page = [0; PAGE_SIZE];
    for number in 0..count {
        set_word(&mut page, 0, number.into());
        assert_eq!(relation.append(txn.write_id(), &page).unwrap(), number);
    }
    txn.commit(true).unwrap();
    relation
}

/// How many seeds a simulation tries. `FORERUN_SEEDS` asks for a longer run.
pub(crate) fn seeds(quick: u64) -> u64 {
    variable("FORERUN_SEEDS").unwrap_or(quick)
}

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}
