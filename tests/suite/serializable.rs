//! SERIALIZABLE under seeded interleavings, and snapshots that connections share.

use harness::Client;

use crate::launch;

const KEYS: usize = 5;

#[derive(Clone, Debug)]
enum Step {
    /// The keys in a range, and the values that were found. Zero stands for no row.
    Read(usize, usize, Vec<u32>),
    Write(usize, u32),
}

/// Whether the transactions, in some order, give what each of them read and what is there at the end.
fn has_serial_order(state: &[u32], transactions: &[Vec<Step>], end: &[u32]) -> bool {
    let goes_first = |first: usize| {
        let (mut state, mut rest) = (state.to_vec(), transactions.to_vec());
        rest.remove(first).into_iter().all(|step| match step {
            Step::Read(low, high, values) => state[low..=high] == values,
            Step::Write(key, value) => {
                state[key] = value;
                true
            }
        }) && has_serial_order(&state, &rest, end)
    };
    if transactions.is_empty() { state == end } else { (0..transactions.len()).any(goes_first) }
}

fn read(client: &mut Client, low: usize, high: usize) -> Option<Vec<u32>> {
    let mut values = vec![0; high + 1 - low];
    for row in client.try_rows(&format!("SELECT k, v FROM t WHERE k BETWEEN {low} AND {high}")).ok()? {
        let (key, value) = row.split_once('|').unwrap();
        values[key.parse::<usize>().unwrap() - low] = value.parse().unwrap();
    }
    Some(values)
}

#[test]
fn committed_transactions_always_have_a_serial_order() {
    let server = launch().set("synchronous_commit=off").start();
    let mut clients: Vec<_> = (0..3).map(|_| server.connect()).collect();
    clients[0].run("CREATE TABLE t (k int PRIMARY KEY, v int)");
    clients[0].run("SET enable_seqscan = off");
    clients[1].run("SET enable_indexscan = off; SET enable_bitmapscan = off");
    let (mut random, mut next_value, mut commits, mut failures) = (fastrand::Rng::with_seed(4), 0, 0, 0);
    for _ in 0..150 {
        let start = read(&mut clients[0], 0, KEYS - 1).unwrap();
        clients.iter_mut().for_each(|client| drop(client.run("BEGIN ISOLATION LEVEL SERIALIZABLE")));
        let (mut running, mut committed) = (vec![Some(Vec::new()); clients.len()], Vec::new());
        while running.iter().any(Option::is_some) {
            let (number, key) = (random.usize(..clients.len()), random.usize(..KEYS));
            // One thread drives them all, so none may wait.
            let is_locked =
                running.iter().flatten().flatten().any(|step| matches!(step, Step::Write(it, _) if *it == key));
            let (client, Some(steps)) = (&mut clients[number], &mut running[number]) else { continue };
            next_value += 1;
            let step = match random.u8(..10) {
                0 | 1 => {
                    committed.extend(client.try_rows("COMMIT").is_ok().then(|| steps.clone()));
                    running[number] = None;
                    continue;
                }
                2..=4 if !is_locked => {
                    let sql = format!(
                        "INSERT INTO t VALUES ({key}, {next_value}) ON CONFLICT (k) DO UPDATE SET v = excluded.v"
                    );
                    client.try_rows(&sql).ok().map(|_| Step::Write(key, next_value))
                }
                5 if !is_locked => {
                    client.try_rows(&format!("DELETE FROM t WHERE k = {key}")).ok().map(|_| Step::Write(key, 0))
                }
                _ => {
                    let high = (key + random.usize(..2)).min(KEYS - 1);
                    read(client, key, high).map(|values| Step::Read(key, high, values))
                }
            };
            match step {
                Some(step) => steps.push(step),
                None => running[number] = client.try_rows("ROLLBACK").ok().and(None),
            }
        }
        let end = read(&mut clients[0], 0, KEYS - 1).unwrap();
        assert!(has_serial_order(&start, &committed, &end), "{start:?} {committed:?} {end:?}");
        (commits, failures) = (commits + committed.len(), failures + clients.len() - committed.len());
    }
    assert!(failures > 20 && commits > 2 * failures, "{commits} commits and {failures} failures");
}

#[test]
fn a_conflict_is_found_after_its_transaction_has_been_summarized() {
    let server = launch().set("synchronous_commit=off").set("default_transaction_isolation=serializable").start();
    let (mut old, mut busy) = (server.connect(), server.connect());
    old.run("CREATE TABLE a (n int); CREATE TABLE b (n int)");
    old.run("BEGIN; SELECT 1");
    busy.run("INSERT INTO b SELECT count(*) FROM a");
    busy.run(&"BEGIN; SELECT 1; COMMIT;".repeat(8300));
    assert_eq!(old.fail("INSERT INTO a SELECT count(*) FROM b; COMMIT"), "40001");
}

#[test]
fn an_imported_snapshot_outlives_its_source() {
    let server = launch().start();
    let (mut source, mut reader, mut writer) = (server.connect(), server.connect(), server.connect());
    writer.run("CREATE TABLE t AS SELECT 1 AS n");
    source.run("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (10)");
    writer.run("UPDATE t SET n = 2");
    let name = source.run("SELECT pg_export_snapshot()");
    let import = format!("BEGIN ISOLATION LEVEL SERIALIZABLE; SET TRANSACTION SNAPSHOT '{name}'");
    reader.run(&import);
    source.run("COMMIT");
    writer.run("VACUUM t");
    assert_eq!(reader.run("TABLE t"), "1");
    assert_eq!(writer.fail(&import), "42704");
}
