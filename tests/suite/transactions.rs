//! What needs one connection to wait for another. The rest is in `sql/transactions.sql`.

use harness::Client;

use crate::launch;

/// Sends a statement, and returns once it waits for a lock.
fn block(waiter: &mut Client, watcher: &mut Client, sql: &str) {
    waiter.begin(sql);
    watcher.wait_for(&format!("SELECT cardinality(pg_blocking_pids({})) > 0", waiter.pid()), "t");
}

#[test]
fn a_waiting_update_follows_the_row_or_fails_by_its_isolation_level() {
    let server = launch().start();
    let (mut first, mut second) = (server.connect(), server.connect());
    first.run("CREATE TABLE t AS SELECT 1 AS n");
    for (level, expected) in
        [("READ COMMITTED", Ok(vec!["20".to_owned()])), ("REPEATABLE READ", Err("40001".to_owned()))]
    {
        first.run("BEGIN; UPDATE t SET n = n + 1");
        second.run(&format!("BEGIN ISOLATION LEVEL {level}"));
        block(&mut second, &mut first, "UPDATE t SET n = n * 10 RETURNING n");
        first.run("COMMIT");
        assert_eq!(second.outcome().map_err(|failure| failure.state), expected);
        second.run("COMMIT");
    }
    assert_eq!(first.run("TABLE t"), "21");
}

#[test]
fn a_query_that_waited_for_a_lock_sees_the_new_schema() {
    let server = launch().start();
    let (mut reader, mut writer) = (server.connect(), server.connect());
    writer.run("CREATE TABLE t AS SELECT 'old' AS v");
    for _ in 0..3 {
        assert_eq!(reader.run("TABLE t"), "old");
    }
    writer.run("BEGIN; DROP TABLE t; CREATE TABLE t AS SELECT 'new' AS v, 2 AS n");
    block(&mut reader, &mut writer, "TABLE t");
    writer.run("COMMIT");
    assert_eq!(reader.outcome().unwrap(), ["new|2"]);
}

#[test]
fn an_error_frees_locks_at_once_and_a_deadlock_fails_one_side() {
    let server = launch().set("deadlock_timeout=20ms").start();
    let (mut first, mut second) = (server.connect(), server.connect());
    first.run("CREATE TABLE a (); CREATE TABLE b ()");
    first.run("BEGIN; LOCK a");
    second.run("BEGIN; LOCK b");
    block(&mut first, &mut second, "LOCK b");
    second.begin("LOCK a");
    let mut states = [&mut first, &mut second].map(|client| client.outcome().err().map(|failure| failure.state));
    states.sort();
    assert_eq!(states, [None, Some("40P01".into())]);
}

#[test]
fn a_vanished_client_loses_its_transaction_and_its_advisory_locks() {
    let server = launch().start();
    let (mut gone, mut waiter) = (server.connect(), server.connect());
    gone.run("CREATE TABLE t AS SELECT 1 AS n; SELECT pg_advisory_lock(7)");
    gone.run("BEGIN; UPDATE t SET n = 100");
    assert_eq!(waiter.run("SELECT pg_try_advisory_lock(7), pg_try_advisory_lock(0, 7)"), "f|t");
    block(&mut waiter, &mut gone, "UPDATE t SET n = n + 1; SELECT n, pg_advisory_lock(7) FROM t");
    drop(gone);
    assert_eq!(waiter.outcome().unwrap(), ["2|"]);
}

#[test]
fn an_old_snapshot_does_not_use_an_index_that_lacks_its_rows() {
    let server = launch().set("enable_seqscan=off").start();
    let (mut old, mut new) = (server.connect(), server.connect());
    new.run("CREATE TABLE t AS SELECT generate_series(1, 100) AS i");
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    new.run("UPDATE t SET i = -i WHERE i = 5");
    new.run("CREATE INDEX ON t (i)");
    for _ in 0..3 {
        assert_eq!([&mut new, &mut old].map(|client| client.run("SELECT count(*) FROM t WHERE i = 5")), ["0", "1"]);
    }
}
