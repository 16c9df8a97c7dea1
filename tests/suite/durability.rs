use std::sync::atomic::{AtomicUsize, Ordering};

use harness::Client;

use crate::launch;

#[test]
fn a_restart_keeps_databases_objects_sequences_and_statistics() {
    let mut server = launch().set("autovacuum=off").start();
    let mut client = server.connect();
    client.run("CREATE TABLE t (id serial PRIMARY KEY, v text DEFAULT 'x'); CREATE VIEW n AS SELECT count(*) FROM t");
    client.run("INSERT INTO t (v) SELECT i % 3 FROM generate_series(1, 3000) i; ANALYZE t");
    client.run("CREATE TABLE gone (); CREATE TEMP TABLE brief ()");
    client.run("DROP TABLE gone");
    client.run("CREATE DATABASE copy TEMPLATE postgres");
    client.run("CREATE DATABASE dropped");
    client.run("DROP DATABASE dropped");
    client.run("DELETE FROM t WHERE id > 2990");
    server.restart(&[]);

    let mut client = server.connect();
    assert_eq!(client.run("SELECT datname FROM pg_database ORDER BY 1"), "copy\npostgres\ntemplate0\ntemplate1");
    assert_eq!(client.run("SELECT to_regclass('gone'), to_regclass('brief')"), "NULL|NULL");
    assert_eq!(client.run("SELECT n_distinct FROM pg_stats WHERE tablename = 't' AND attname = 'v'"), "3");
    assert_eq!(client.run("TABLE n; INSERT INTO t DEFAULT VALUES RETURNING id > 3000, v"), "2990\nt|x");
    let mut copy = server.connect_with(&[("database", "copy")]).unwrap();
    assert_eq!(copy.run("TABLE n; SELECT v FROM t WHERE id = 2999"), "3000\n2");
    assert_eq!(copy.fail("INSERT INTO t VALUES (7)"), "23505");
}

/// Moves money and records each move, until the server dies. Gives the moves that were acknowledged.
fn transfer(mut client: Client, first_id: u64, total: &AtomicUsize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(first_id);
    let committed = (first_id..).take_while(|id| {
        let (from, to) = (random.u32(0..10), random.u32(10..20));
        let result = client.try_rows(&format!(
            "BEGIN; UPDATE accounts SET balance = balance - 1 WHERE id = {from};
             UPDATE accounts SET balance = balance + 1 WHERE id = {to};
             INSERT INTO moves VALUES ({id}, repeat('x', {})); COMMIT",
            random.u32(0..3000)
        ));
        total.fetch_add(if result.is_ok() { 1 } else { 1 << 20 }, Ordering::Relaxed);
        result.inspect_err(|failure| assert_eq!(failure.state, "08006", "{failure:?}")).is_ok()
    });
    committed.collect()
}

#[test]
fn acknowledged_commits_survive_kill_9_and_no_transaction_is_half_done() {
    let mut server = launch().set("shared_buffers=1MB").set("checkpoint_timeout=1s").start();
    server.connect().run(
        "CREATE TABLE accounts (id int PRIMARY KEY, balance int); CREATE TABLE moves (id int8 PRIMARY KEY, filler text);
         INSERT INTO accounts SELECT generate_series(0, 19), 0",
    );
    let mut acknowledged = Vec::new();
    for round in 0..4 {
        let mut unfinished = server.connect();
        unfinished.run("BEGIN; CREATE TABLE never (); INSERT INTO moves VALUES (-1)");
        let total = &AtomicUsize::new(0);
        std::thread::scope(|scope| {
            let writers = [1, 2, 3, 4].map(|writer| {
                let client = server.connect();
                scope.spawn(move || transfer(client, (round * 4 + writer) << 32, total))
            });
            while total.load(Ordering::Relaxed) < 150 + 70 * round as usize {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            server.signal(libc::SIGKILL);
            acknowledged.extend(writers.into_iter().flat_map(|writer| writer.join().unwrap()));
        });
        server.resume(&[]);

        let mut client = server.connect();
        let kept: Vec<u64> = client.run("SELECT id FROM moves").lines().map(|id| id.parse().unwrap()).collect();
        assert!(acknowledged.iter().all(|id| kept.contains(id)), "an acknowledged commit was lost");
        let balances = client.run("SELECT sum(balance), sum(balance) FILTER (WHERE id >= 10) FROM accounts");
        assert_eq!(balances, format!("0|{}", kept.len()));
        assert_eq!(
            client.run("SET enable_seqscan = off; SELECT count(*) FROM moves WHERE id > -9"),
            kept.len().to_string()
        );
        assert_eq!(client.fail("TABLE never"), "42P01");
    }
}

#[test]
fn the_background_task_samples_tables_and_frees_their_dead_rows() {
    let server = launch().start();
    let mut client = server.connect();
    let fill = "INSERT INTO t SELECT i, repeat('x', 100) FROM generate_series(1, 20000) i";
    client.run(&format!("CREATE TABLE t (i int PRIMARY KEY, filler text); {fill}"));
    let state = "SELECT relallvisible = relpages, (SELECT count(*) FROM pg_stats WHERE tablename = 't') FROM pg_class WHERE relname = 't'";
    client.wait_for(state, "t|2");
    let size: u64 = client.run("SELECT pg_relation_size('t')").parse().unwrap();
    client.run("DELETE FROM t");
    client.wait_for("SELECT relallvisible = relpages FROM pg_class WHERE relname = 't'", "t");
    client.run(&format!("INSERT INTO t VALUES (0); {}", fill.replace("20000", "100")));
    assert_eq!(client.run("SELECT pg_relation_size('t'), count(*) FROM t"), format!("{size}|101"));
}
