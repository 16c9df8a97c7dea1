use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::launch;

#[test]
fn every_system_relation_can_be_read() {
    let server = launch().start();
    let mut client = server.connect();
    client.run(
        "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name varchar(9) CHECK (name <> ''));
         CREATE VIEW v AS TABLE t; CREATE EXTENSION pg_buffercache",
    );
    let relations = client.run("SELECT oid::regclass FROM pg_class WHERE oid < 16384 AND relkind IN ('r', 'v')");
    assert!(relations.lines().count() > 130);
    let read = |relation: &str| {
        client.try_rows(&format!("TABLE {relation}")).err().map(|failure| format!("{relation}: {failure:?}"))
    };
    assert_eq!(relations.lines().filter_map(read).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_concurrent_build_waits_for_earlier_writers_and_holds_up_no_later_one() {
    let server = launch().start();
    let [mut builder, mut early, mut late] = [(); 3].map(|()| server.connect());
    builder.run("CREATE TABLE t (k int); INSERT INTO t VALUES (1)");
    early.run("BEGIN; UPDATE t SET k = 2");
    builder.begin("CREATE UNIQUE INDEX CONCURRENTLY i ON t (k)");
    late.wait_for(&format!("SELECT pg_blocking_pids({})", builder.pid()), &format!("{{{}}}", early.pid()));
    late.run("INSERT INTO t VALUES (3)");
    early.run("COMMIT");
    builder.outcome().unwrap();
    assert_eq!(late.run("SET enable_seqscan = off; SELECT k FROM t WHERE k > 0 ORDER BY k"), "2\n3");
    assert_eq!(late.fail("INSERT INTO t VALUES (2)"), "23505");
}

#[test]
fn indexes_built_and_rebuilt_beside_writers_have_every_row_once() {
    let server = launch().start();
    let mut client = server.connect();
    client.run("CREATE TABLE t (id int PRIMARY KEY, k int, note int); INSERT INTO t SELECT i, i, 0 FROM generate_series(1, 3000) i");
    let stop = &AtomicBool::new(false);
    let outcome = std::thread::scope(|scope| {
        for seed in 0..2 {
            let (mut writer, mut random) = (server.connect(), fastrand::Rng::with_seed(seed));
            scope.spawn(move || {
                while !stop.load(Relaxed) {
                    let id = random.u32(1..=3000);
                    writer.run(&match random.u8(0..4) {
                        0 => format!("UPDATE t SET k = k + 3000 WHERE id = {id}"),
                        1 => format!("UPDATE t SET note = note + 1 WHERE id = {id}"),
                        2 => format!("DELETE FROM t WHERE id = {id}"),
                        _ => format!("INSERT INTO t VALUES ({id}, {id}, 0) ON CONFLICT DO NOTHING"),
                    });
                }
            });
        }
        let round = [
            "CREATE UNIQUE INDEX CONCURRENTLY i ON t (k)",
            "REINDEX TABLE CONCURRENTLY t",
            "DROP INDEX CONCURRENTLY i",
        ];
        let outcome = round.iter().cycle().take(8).try_for_each(|statement| {
            client.try_rows(statement)?;
            client.try_rows("BEGIN ISOLATION LEVEL REPEATABLE READ")?;
            let mut totals = |scans| {
                client.try_rows(&format!(
                    "SET enable_seqscan = {scans}; SELECT count(*), sum(k + note) FROM t WHERE {}",
                    if scans { "true" } else { "k > 0" }
                ))
            };
            let (by_index, by_table) = (totals(false)?, totals(true)?);
            stop.fetch_or(by_index != by_table, Relaxed);
            assert_eq!(by_index, by_table, "after {statement}");
            client.try_rows("COMMIT").map(drop)
        });
        stop.store(true, Relaxed);
        outcome
    });
    outcome.unwrap();
}

/// Each migration adds a column, rewrites the table, and replaces an index, a view and a comment.
fn migration(version: usize) -> String {
    format!(
        "BEGIN; DROP VIEW v; DROP INDEX i{}; ALTER TABLE t ADD c{version} int DEFAULT {version}, ALTER n TYPE int8 USING n + 1;
         CREATE UNIQUE INDEX i{version} ON t (id, n); CREATE VIEW v AS SELECT c{version} AS newest, n FROM t;
         COMMENT ON TABLE t IS '{version}'; COMMIT",
        version - 1
    )
}

#[test]
fn a_crash_during_a_migration_leaves_the_schema_before_it_or_after_it() {
    let mut server = launch().set("shared_buffers=1MB").set("checkpoint_timeout=1s").start();
    server.connect().run(
        "CREATE TABLE t AS SELECT i AS id, 0::int8 AS n, 0 AS c0 FROM generate_series(1, 2000) i;
         CREATE INDEX i0 ON t (id); CREATE VIEW v AS SELECT c0 AS newest, n FROM t; COMMENT ON TABLE t IS '0'",
    );
    let (mut random, mut version) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..5 {
        let (mut client, acknowledged) = (server.connect(), &AtomicUsize::new(version));
        std::thread::scope(|scope| {
            let migrating = scope.spawn(move || {
                while client.try_rows(&migration(acknowledged.load(Relaxed) + 1)).is_ok() {
                    acknowledged.fetch_add(1, Relaxed);
                }
            });
            while acknowledged.load(Relaxed) == version && !migrating.is_finished() {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            std::thread::sleep(std::time::Duration::from_micros(random.u64(0..60_000)));
            server.signal(libc::SIGKILL);
        });
        server.resume(&[]);
        let (mut client, before) = (server.connect(), version);
        version = client.run("SELECT obj_description('t'::regclass)").parse().unwrap();
        assert!(version > before && (0..=1).contains(&(version - acknowledged.load(Relaxed))));
        let relations = client.run("SELECT relname, relnatts FROM pg_class WHERE oid >= 16384 ORDER BY 1");
        assert_eq!(relations, format!("i{version}|2\nt|{}\nv|2", version + 3));
        assert_eq!(client.run("SELECT newest, n, count(*) FROM v GROUP BY 1, 2"), format!("{version}|{version}|2000"));
        assert_eq!(client.fail(&format!("INSERT INTO t VALUES (2000, {version})")), "23505");
    }
}
