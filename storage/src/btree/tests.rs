use std::collections::BTreeSet;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::sync::Arc;

use fastrand::Rng;
use runtime::disk::FakeDisk;
use types::order::SortKeys;
use types::{Result, SqlState};

use super::{BTree, MAX_KEY_BYTES};
use crate::index::{Direction, IndexAm, IndexScanOptions, UniqueCheck, Verdict};
use crate::{Config, FileId, PAGE_SIZE, Persistence, Prefetcher, Storage, Tid};

type Entry = (Vec<u8>, Tid);
type Bounds = (Bound<Vec<u8>>, Bound<Vec<u8>>);

const TINY_POOL: usize = 64 * PAGE_SIZE;
const LARGE_POOL: usize = 4096 * PAGE_SIZE;

fn create(storage: &Storage) -> (FileId, BTree) {
    let txn = storage.begin();
    let file = storage.create_file(&txn, Persistence::Permanent).unwrap();
    txn.commit(true).unwrap();
    (file, BTree::new(storage.relation(file, 0).unwrap()))
}

fn numbered(number: u64, padding: usize) -> Entry {
    let mut key = (number as u32).to_be_bytes().to_vec();
    key.resize(4 + padding, b'.');
    (key, Tid::from_u64(number))
}

fn insert(tree: &BTree, entries: &[Entry], unique: Option<&mut dyn UniqueCheck>) -> Option<usize> {
    let tids: Vec<Tid> = entries.iter().map(|entry| entry.1).collect();
    tree.insert(&Prefetcher::new(), &keys_of(entries), &tids, unique).unwrap()
}

fn keys_of(entries: &[Entry]) -> SortKeys {
    let mut keys = SortKeys::default();
    entries.iter().for_each(|entry| keys.push(&entry.0));
    keys
}

fn build<'a>(tree: &BTree, entries: impl IntoIterator<Item = &'a Entry>, fillfactor: u8) {
    let mut build = tree.begin_build(fillfactor).unwrap();
    entries.into_iter().for_each(|(key, tid)| _ = build.push(key, *tid).unwrap());
    build.finish().unwrap();
}

fn read(tree: &BTree, ranges: &[Bounds], direction: Direction, wanted: usize) -> Vec<(u32, Entry)> {
    let mut scan = tree.begin_scan(&Prefetcher::new(), IndexScanOptions { keys: true, ..Default::default() });
    scan.rescan(direction);
    for (low, high) in ranges {
        scan.add_range(low.as_ref().map(Vec::as_slice), high.as_ref().map(Vec::as_slice));
    }
    let mut found = Vec::new();
    loop {
        let batch = scan.next(wanted).unwrap();
        found.extend((0..batch.tids.len()).map(|at| (batch.ranges[at], (batch.keys.get(at).to_vec(), batch.tids[at]))));
        if batch.tids.len() < wanted {
            return found;
        }
    }
}

fn contents(tree: &BTree, direction: Direction) -> Vec<Entry> {
    read(tree, &[(Unbounded, Unbounded)], direction, 500).into_iter().map(|found| found.1).collect()
}

fn within(key: &Vec<u8>, (low, high): &Bounds) -> bool {
    let above = match low {
        Included(bound) => key >= bound,
        Excluded(bound) => key > bound && !key.starts_with(bound),
        Unbounded => true,
    };
    let below = match high {
        Included(bound) => key < bound || key.starts_with(bound),
        Excluded(bound) => key < bound,
        Unbounded => true,
    };
    above && below
}

/// Each shape stresses something else: dense keys, duplicates, tied heads, or the longest keys and fences.
fn random_key(rng: &mut Rng, shape: u64) -> Vec<u8> {
    match shape % 4 {
        0 => rng.u32(..100_000).to_be_bytes().to_vec(),
        1 => vec![rng.u8(..3) * 127; 2],
        2 => (0..rng.usize(..14)).map(|_| [0, 1, 255][rng.usize(..3)]).chain([2]).collect(),
        _ => {
            let mut key = vec![rng.u8(..4); [20, 900, MAX_KEY_BYTES - 2][rng.usize(..3)]];
            key.extend([rng.u8(4..6), rng.u8(..)]);
            key
        }
    }
}

fn check_scans(tree: &BTree, model: &BTreeSet<Entry>, rng: &mut Rng, shape: u64) {
    let bound = |rng: &mut Rng| {
        let mut prefix = random_key(rng, shape);
        prefix.truncate(prefix.len().saturating_sub(rng.usize(..2)));
        [Included(prefix.clone()), Excluded(prefix), Unbounded][rng.usize(..5) / 2].clone()
    };
    let mut ranges: Vec<Bounds> = (0..2).map(|_| (bound(rng), bound(rng))).collect();
    ranges.extend(
        model.iter().step_by(model.len() / 3 + 1).map(|(key, _)| (Included(key.clone()), Included(key.clone()))),
    );
    ranges.push((Unbounded, Unbounded));
    rng.shuffle(&mut ranges);
    let mut expected = Vec::new();
    for (number, range) in ranges.iter().enumerate() {
        expected
            .extend(model.iter().filter(|entry| within(&entry.0, range)).map(|entry| (number as u32, entry.clone())));
    }
    assert!(read(tree, &ranges, Direction::Forward, rng.usize(1..700)) == expected);
    expected.reverse();
    assert!(read(tree, &ranges, Direction::Backward, rng.usize(1..700)) == expected);
}

fn change_at_random(tree: &BTree, model: &mut BTreeSet<Entry>, rng: &mut Rng, shape: u64) {
    for _ in 0..4 {
        let count = rng.usize(1..if shape % 4 == 3 { 150 } else { 1500 });
        let entries: Vec<Entry> =
            (0..count).map(|_| (random_key(rng, shape), Tid::from_u64(rng.u64(..1 << 48)))).collect();
        assert_eq!(insert(tree, &entries, None), None);
        model.extend(entries);
    }
    if rng.bool() {
        let keep_one_in = [2, 7, 1000][rng.usize(..3)];
        let is_dead = |tid: Tid| !tid.to_u64().is_multiple_of(keep_one_in);
        let before = model.len();
        model.retain(|entry| !is_dead(entry.1));
        let swept = tree.sweep(&Prefetcher::new(), &is_dead).unwrap();
        assert_eq!((swept.removed as usize, swept.remaining as usize), (before - model.len(), model.len()));
    }
}

#[test]
fn random_changes_match_a_model_in_both_directions() {
    for seed in 0..8 {
        let mut rng = Rng::with_seed(seed);
        let storage = Storage::in_memory(if seed < 4 { TINY_POOL } else { LARGE_POOL });
        let (_, tree) = create(&storage);
        let mut model = BTreeSet::new();
        if seed >= 4 {
            model.extend(
                (0..if seed == 7 { 600 } else { 6000 }).map(|tid| (random_key(&mut rng, seed), Tid::from_u64(tid))),
            );
            build(&tree, &model, [100, 90, 10, 100][seed as usize % 4]);
        }
        for _ in 0..4 {
            check_scans(&tree, &model, &mut rng, seed);
            change_at_random(&tree, &mut model, &mut rng, seed);
        }
        check_scans(&tree, &model, &mut rng, seed);
    }
}

#[test]
fn changes_survive_a_crash() {
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let disk = FakeDisk::new(seed);
        let open = |disk: &Arc<FakeDisk>| Storage::open(Config::on_fake_disk(disk.clone(), TINY_POOL)).unwrap();
        let storage = open(&disk);
        let (file, tree) = create(&storage);
        let mut model: BTreeSet<Entry> = (0..300).map(|tid| (random_key(&mut rng, seed), Tid::from_u64(tid))).collect();
        build(&tree, &model, 90);
        change_at_random(&tree, &mut model, &mut rng, seed);
        storage.checkpoint().unwrap();
        (0..2).for_each(|_| change_at_random(&tree, &mut model, &mut rng, seed));
        // Any commit makes the log before it durable.
        create(&storage);
        let disk = disk.after_power_loss();
        drop((tree, storage));

        let storage = open(&disk);
        let tree = BTree::new(storage.relation(file, 0).unwrap());
        check_scans(&tree, &model, &mut rng, seed);
        change_at_random(&tree, &mut model, &mut rng, seed);
        check_scans(&tree, &model, &mut rng, seed);
    }
}

/// Rows from `FIRST_LIVE` on are alive.
struct LiveFrom;

const FIRST_LIVE: u64 = 1 << 20;

impl UniqueCheck for LiveFrom {
    fn unique_bytes(&self, _row: usize, key: &[u8]) -> Option<usize> {
        (key != b"null").then_some(key.len())
    }

    fn judge(&mut self, _row: usize, existing: Tid) -> Result<Verdict> {
        Ok(if existing.to_u64() >= FIRST_LIVE { Verdict::Taken } else { Verdict::Free })
    }
}

#[test]
fn the_first_duplicate_in_row_order_is_refused() {
    let storage = Storage::in_memory(LARGE_POOL);
    let (_, tree) = create(&storage);
    let rows = |keys: &[&str], first: u64| -> Vec<Entry> {
        keys.iter().zip(first..).map(|(key, tid)| (key.as_bytes().to_vec(), Tid::from_u64(tid))).collect()
    };
    assert_eq!(insert(&tree, &rows(&["m", "m"], 0), Some(&mut LiveFrom)), None);
    assert_eq!(
        insert(&tree, &rows(&["z", "null", "null", "m", "a", "z", "a"], FIRST_LIVE), Some(&mut LiveFrom)),
        Some(5)
    );
    let probes = keys_of(&rows(&["z", "b", "null", "a"], 0));
    assert_eq!(tree.probe(&Prefetcher::new(), &probes, &mut LiveFrom).unwrap(), [0, 3]);
}

#[test]
fn one_of_many_writers_wins_each_unique_key() {
    let storage = Storage::in_memory(LARGE_POOL);
    let (_, tree) = create(&storage);
    // The dead versions of key 0 fill several leaves.
    insert(&tree, &(0..6000).map(|tid| (numbered(0, 200).0, Tid::from_u64(tid))).collect::<Vec<_>>(), None);
    let wins: usize = std::thread::scope(|scope| {
        let tree = &tree;
        let write = move |writer: u64| {
            let entry = |key| (numbered(key, 200).0, Tid::from_u64(FIRST_LIVE * writer + key));
            (0..1500).filter(|&key| insert(tree, &[entry(key * 7 % 1500)], Some(&mut LiveFrom)).is_none()).count()
        };
        let writers: Vec<_> = (1..5).map(|writer| scope.spawn(move || write(writer))).collect();
        writers.into_iter().map(|writer| writer.join().unwrap()).sum()
    });
    assert_eq!(wins, 1500);
    assert_eq!(contents(&tree, Direction::Forward).len(), 7500);
}

#[test]
fn scans_miss_nothing_beside_splits_and_merges() {
    let storage = Storage::in_memory(TINY_POOL);
    let (_, tree) = create(&storage);
    let is_lasting = |tid: Tid| tid.to_u64().is_multiple_of(50);
    let lasting: Vec<Entry> = (0..3000).step_by(50).map(|number| numbered(number, 400)).collect();
    insert(&tree, &lasting, None);
    std::thread::scope(|scope| {
        let tree = &tree;
        let write = move |seed| {
            let mut rng = Rng::with_seed(seed);
            for _ in 0..8 {
                insert(tree, &(0..600).map(|_| numbered(rng.u64(..3000), 400)).collect::<Vec<_>>(), None);
                tree.sweep(&Prefetcher::new(), &|tid| !is_lasting(tid)).unwrap();
            }
        };
        let writers = [1, 2].map(|seed| scope.spawn(move || write(seed)));
        while !writers.iter().all(|writer| writer.is_finished()) {
            let mut backward = contents(tree, Direction::Backward);
            backward.reverse();
            for mut found in [contents(tree, Direction::Forward), backward] {
                assert!(found.is_sorted_by(|a, b| a < b));
                found.retain(|entry| is_lasting(entry.1));
                assert!(found == lasting);
            }
        }
    });
}

#[test]
fn a_queue_reuses_its_leaves_and_leaves_them_full() {
    let storage = Storage::in_memory(LARGE_POOL);
    let (_, tree) = create(&storage);
    for round in 0..10 {
        insert(
            &tree,
            &(round * 2000..(round + 1) * 2000).map(|number| numbered(number, 100)).collect::<Vec<_>>(),
            None,
        );
        tree.sweep(&Prefetcher::new(), &|_| true).unwrap();
    }
    // One round's entries take 112 bytes each, which is 14 pages.
    assert!(tree.relation.page_count() <= 17, "{} pages", tree.relation.page_count());
}

#[test]
fn a_scan_turns_round_anywhere() {
    let storage = Storage::in_memory(LARGE_POOL);
    let (_, tree) = create(&storage);
    build(&tree, &(0..600).map(|number| numbered(number, 500)).collect::<Vec<_>>(), 90);
    let mut scan = tree.begin_scan(&Prefetcher::new(), IndexScanOptions::default());
    scan.rescan(Direction::Forward);
    for (low, high) in [(400_u32, 450_u32), (7, 7), (0, 60)] {
        scan.add_range(Included(&low.to_be_bytes()), Excluded(&high.to_be_bytes()));
    }
    let expected: Vec<Tid> = (400..450).chain(0..60).map(Tid::from_u64).collect();
    let (mut rng, mut at) = (Rng::with_seed(1), 0);
    for _ in 0..200 {
        let wanted = rng.usize(1..50);
        let end = expected.len().min(at + wanted);
        assert_eq!(scan.next(wanted).unwrap().tids, expected[at..end]);
        scan.reverse();
        let wanted = rng.usize(1..50);
        at = end.saturating_sub(wanted);
        assert!(scan.next(wanted).unwrap().tids.iter().eq(expected[at..end].iter().rev()));
        scan.reverse();
    }
}

#[test]
fn sorted_probes_share_descents_and_cold_ones_share_waits() {
    let storage = Storage::in_memory(LARGE_POOL);
    let (file, tree) = create(&storage);
    build(&tree, &(0..10_000).map(|number| numbered(number, 100)).collect::<Vec<_>>(), 90);
    storage.evict_file(file).unwrap();
    let mut scan = tree.begin_scan(&Prefetcher::new(), IndexScanOptions::default());
    scan.rescan(Direction::Forward);
    for key in (0..10_000_u32).step_by(10).map(u32::to_be_bytes) {
        scan.add_range(Included(&key), Included(&key));
    }
    assert_eq!(scan.next(2000).unwrap().ranges, (0..1000).collect::<Vec<_>>());
    let (stats, pages) = (scan.stats(), u64::from(tree.relation.page_count()));
    assert!(stats.searches <= pages, "{stats:?}");
    assert!(stats.io.reads_issued < pages / 4, "{stats:?}");
}

#[test]
fn a_key_past_the_limit_is_refused() {
    let storage = Storage::in_memory(TINY_POOL);
    let (_, tree) = create(&storage);
    let error = tree.check_key(&[7; MAX_KEY_BYTES + 1], "wide").unwrap_err();
    assert_eq!(error.state, SqlState::PROGRAM_LIMIT_EXCEEDED);
    assert_eq!(error.message, "index row size 2705 exceeds btree version 4 maximum 2704 for index \"wide\"");
}
