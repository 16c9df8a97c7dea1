//! The buffer pool and the B-tree under a model checker, which decides where threads take turns.

use std::collections::BTreeSet;
use std::ops::Bound::Unbounded;
use std::sync::Arc;

use runtime::disk::FakeDisk;
use types::Result;
use types::order::SortKeys;

use super::scheduled::{explore, maybe_switch, unscheduled};
use super::{numbered_pages, seeds, set_word, word};
use crate::btree::BTree;
use crate::index::{Direction, IndexAm, IndexScanOptions, UniqueCheck, Verdict};
use crate::*;

fn open(disk: &Arc<FakeDisk>) -> Arc<Storage> {
    Storage::open(Config { threads: false, ..Config::on_fake_disk(disk.clone(), 0) }).unwrap()
}

fn together<R: Send>(threads: &[&(dyn Fn() -> R + Sync)]) -> Vec<R> {
    let results = parking_lot::Mutex::new(Vec::new());
    shuttle::thread::scope(|scope| {
        for thread in threads {
            scope.spawn(|| {
                let result = thread();
                results.lock().push(result);
            });
        }
    });
    results.into_inner()
}

#[test]
fn pages_keep_every_change_while_they_are_moved_evicted_read_and_checkpointed() {
    const PAGES: PageNo = 8;
    const CHANGED: [PageNo; 4] = [0, 5, 0, 2];
    explore(seeds(100), || {
        let disk = FakeDisk::new(0);
        let (storage, relation, held) = unscheduled(|| {
            let storage = open(&disk);
            let relation = numbered_pages(&storage, Persistence::Permanent, PAGES);
            storage.evict_file(relation.file()).unwrap();
            // Enough frames are left for all the pins at once, but not for all the pages.
            let held: Vec<_> = (7..storage.pool_pages()).map(|_| relation.spare_frame().unwrap()).collect();
            (storage, relation, held)
        });
        let write = || {
            for number in CHANGED {
                let (spare, pinned) = (relation.spare_frame().unwrap(), relation.pin(number).unwrap());
                let mut page = pinned.write();
                page.unshare_with(spare);
                let count = word(&page, 1) + 1;
                maybe_switch();
                let changed = set_word(&mut page, 1, count);
                page.log(WriteId::NONE, Change::Bytes(&[changed]));
            }
        };
        let read = || {
            let mut stream = PageStream::new(relation.clone(), Prefetcher::new(), Access::Random);
            stream.push_range(0..PAGES);
            while let Some(pinned) = stream.next_page().unwrap() {
                let page = pinned.read();
                let (expected, pinned) = ([page.number().into(), word(&page, 1)], page.unlatch());
                let copy = pinned.clone();
                drop(pinned);
                maybe_switch();
                // SAFETY: the pin keeps the frame, and writers move to another.
                assert_eq!([0, 1].map(|index| word(unsafe { &*copy.as_ptr().cast() }, index)), expected);
            }
        };
        together(&[&write, &write, &read, &|| storage.checkpoint().unwrap()]);
        unscheduled(|| {
            let counts = |storage: &Storage| -> Vec<_> {
                let relation = storage.relation(relation.file(), 0).unwrap();
                (0..PAGES).map(|number| word(&relation.pin(number).unwrap().read(), 1)).collect()
            };
            assert_eq!(counts(&storage), [4, 0, 2, 0, 0, 2, 0, 0]);
            storage.shared.log.write_through(storage.log_end());
            assert_eq!(counts(&open(&disk.after_power_loss())), counts(&storage));
            storage.evict_file(relation.file()).unwrap();
            drop(held);
            let frames: Vec<_> = std::iter::from_fn(|| relation.try_spare_frame()).collect();
            assert_eq!(frames.len(), storage.pool_pages());
            drop((frames, storage));
        });
    });
}

/// So long that a page holds about five.
fn key_of(number: u64) -> Vec<u8> {
    [&[0; 600][..], &number.to_be_bytes(), &[1; 2000]].concat()
}

fn add(tree: &BTree, number: u64, tid: u64, unique: Option<&mut dyn UniqueCheck>) -> bool {
    let mut keys = SortKeys::default();
    keys.push(&key_of(number));
    tree.insert(&Prefetcher::new(), &keys, &[Tid::from_u64(tid)], unique).unwrap().is_none()
}

fn tids(tree: &BTree, direction: Direction) -> Vec<u64> {
    let (mut scan, mut found) = (tree.begin_scan(&Prefetcher::new(), IndexScanOptions::default()), Vec::new());
    scan.rescan(direction);
    scan.add_range(Unbounded, Unbounded);
    while let tids @ [_, ..] = &scan.next(3).unwrap().tids[..] {
        found.extend(tids.iter().map(|tid| tid.to_u64()));
    }
    found
}

fn tree_of(entries: impl Iterator<Item = (u64, u64)>) -> (Arc<Storage>, BTree) {
    unscheduled(|| {
        let storage = open(&FakeDisk::new(0));
        let tree = BTree::new(storage.relation(FileId::SYSTEM, 0).unwrap());
        entries.for_each(|(number, tid)| _ = add(&tree, number, tid, None));
        (storage, tree)
    })
}

#[test]
fn scans_miss_nothing_while_pages_split_merge_and_are_reused() {
    explore(seeds(60), || {
        let first = || (0..30).map(|number| number * 10);
        let (storage, tree) = tree_of(first().map(|number| (number, number)));
        let is_dead = |tid: u64| (40..180).contains(&tid) && tid.is_multiple_of(10);
        let added = [[201, 202, 203, 204, 205, 206, 61], [301, 302, 303, 304, 305, 207, 62]];
        let insert = |numbers: [u64; 7]| numbers.into_iter().for_each(|number| _ = add(&tree, number, number, None));
        let sweep = || assert_eq!(tree.sweep(&Prefetcher::new(), &|tid| is_dead(tid.to_u64())).unwrap().removed, 14);
        let scan = |direction| {
            let mut found = tids(&tree, direction);
            if direction == Direction::Backward {
                found.reverse();
            }
            assert!(found.is_sorted_by(|a, b| a < b), "{found:?}");
            assert!(first().all(|tid| is_dead(tid) || found.contains(&tid)), "{found:?}");
        };
        let (forward, backward) = (|| scan(Direction::Forward), || scan(Direction::Backward));
        together(&[&|| insert(added[0]), &|| insert(added[1]), &sweep, &forward, &backward]);
        unscheduled(|| {
            let expected: BTreeSet<_> = first().filter(|&tid| !is_dead(tid)).chain(added.concat()).collect();
            assert_eq!(tids(&tree, Direction::Forward), Vec::from_iter(expected));
            tree.verify().unwrap();
            drop(storage);
        });
    });
}

const LIVE: u64 = 1 << 20;

struct LiveFrom;

impl UniqueCheck for LiveFrom {
    fn unique_bytes(&self, _: usize, key: &[u8]) -> Option<usize> {
        Some(key.len())
    }

    fn judge(&mut self, _: usize, existing: Tid) -> Result<Verdict> {
        Ok(if existing.to_u64() >= LIVE { Verdict::Taken } else { Verdict::Free })
    }
}

#[test]
fn one_inserter_of_a_unique_key_wins_though_its_dead_entries_span_leaves() {
    explore(seeds(40), || {
        let (storage, tree) = tree_of((0..2500).map(|tid| (5, tid)).chain((6..12).map(|number| (number, 0))));
        let claim = |tid| add(&tree, 5, LIVE + tid, Some(&mut LiveFrom));
        let sweep = || tree.sweep(&Prefetcher::new(), &|tid| (1..LIVE).contains(&tid.to_u64())).is_err();
        let won = together(&[&|| claim(1), &|| claim(2), &|| claim(3), &sweep]);
        assert_eq!(won.into_iter().filter(|&won| won).count(), 1);
        unscheduled(|| {
            assert_eq!(tids(&tree, Direction::Forward).into_iter().filter(|&tid| tid >= LIVE).count(), 1);
            tree.verify().unwrap();
            drop(storage);
        });
    });
}
