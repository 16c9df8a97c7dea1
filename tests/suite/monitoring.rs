//! Statistics views, the log and the metrics.

use std::io::{Read, Write};

use crate::launch;

#[test]
fn activity_shows_what_each_connection_waits_for() {
    let server = launch().start();
    let [mut watcher, mut holder, mut waiter, mut sleeper] = [(); 4].map(|()| server.connect());
    holder.run("CREATE TABLE t AS SELECT 1 AS n");
    holder.run("BEGIN; UPDATE t SET n = 2");
    waiter.begin("UPDATE t SET n = 3");
    sleeper.begin("SELECT pg_sleep(600)");
    watcher.wait_for(
        "SELECT state, wait_event_type, wait_event FROM pg_stat_activity WHERE pid <> pg_backend_pid() ORDER BY pid",
        "idle in transaction|Client|ClientRead\nactive|Lock|transactionid\nactive|Timeout|PgSleep",
    );
    assert_eq!(watcher.run("SELECT count(*) FROM pg_stat_activity WHERE client_addr << '127.0.0.0/8'"), "4");
}

#[test]
fn tables_indexes_and_databases_count_what_is_done() {
    let server = launch().set("autovacuum=off").start();
    let mut client = server.connect();
    client.run("CREATE TABLE t (id int PRIMARY KEY, n int) WITH (fillfactor = 50)");
    client.run("INSERT INTO t SELECT n, n FROM generate_series(1, 5000) n");
    client.run("ANALYZE t");
    client.run("SELECT pg_stat_reset()");
    for sql in
        ["INSERT INTO t VALUES (0, 0)", "UPDATE t SET n = 0 WHERE id = 7", "DELETE FROM t WHERE n > 4990", "VACUUM t"]
    {
        client.run(sql);
    }
    client.fail("SELECT 1 / 0");
    let counts =
        "SELECT seq_scan, seq_tup_read, idx_scan, idx_tup_fetch, n_tup_ins, n_tup_upd, n_tup_hot_upd, n_tup_del,
                         n_live_tup, vacuum_count FROM pg_stat_user_tables";
    assert_eq!(client.run(counts), "1|5001|1|1|1|1|1|10|4991|1");
    assert_eq!(client.run("SELECT indexrelname, idx_scan, idx_tup_read FROM pg_stat_user_indexes"), "t_pkey|1|1");
    let database = "SELECT numbackends, xact_commit > 4, xact_rollback, tup_deleted, blks_hit > 0
                    FROM pg_stat_database WHERE datname = 'postgres'";
    assert_eq!(client.run(database), "1|t|1|10|t");
}

#[test]
fn statements_are_counted_without_their_constants() {
    let server = launch().start();
    let mut client = server.connect();
    client.run("SELECT 'not yet'");
    client.run("CREATE EXTENSION pg_stat_statements");
    (1..4).for_each(|count| _ = client.run(&format!("SELECT 'x{count}' FROM generate_series(1, {count});")));
    let counted = "SELECT query, calls, rows, total_exec_time > 0 FROM pg_stat_statements WHERE query LIKE 'SELECT $%'";
    assert_eq!(client.run(counted), "SELECT $1 FROM generate_series($2, $3)|3|6|t");
    client.run("SELECT pg_stat_statements_reset()");
    assert_eq!(client.run(counted), "");
}

#[test]
fn a_role_sees_only_its_own_statements_and_nobody_sees_a_password() {
    let server = launch().set("shared_preload_libraries=pg_stat_statements").start();
    let mut admin = server.connect();
    admin.run("CREATE ROLE ann LOGIN; CREATE ROLE ben LOGIN; CREATE ROLE watcher LOGIN IN ROLE pg_monitor");
    let log_in = |user| server.connect_with(&[("user", user), ("database", "postgres")]).unwrap();
    let mut ann = log_in("ann");
    ann.run("ALTER ROLE ann PASSWORD 'hunter2'");
    let seen = format!(
        "SELECT query, state FROM pg_stat_activity WHERE pid = {};
         SELECT query FROM pg_stat_statements WHERE userid = {}",
        ann.pid(),
        admin.run("SELECT 'ann'::regrole::oid")
    );
    let hidden = "<insufficient privilege>|NULL\n<insufficient privilege>";
    assert_eq!(log_in("ben").run(&seen), hidden);
    assert_eq!(log_in("watcher").run(&seen), "ALTER ROLE ann PASSWORD $1|idle\nALTER ROLE ann PASSWORD $1");
    assert_eq!(log_in("ben").fail(&format!("SELECT pg_terminate_backend({})", ann.pid())), "42501");
    admin.run("ALTER ROLE ann RENAME TO anne; ALTER ROLE ben RENAME TO ann");
    assert_eq!(log_in("ann").run(&seen), hidden, "taking a role's name gives nothing of that role's");
}

#[test]
fn long_commands_show_their_progress() {
    let server = launch().start();
    let (mut watcher, mut worker) = (server.connect(), server.connect());
    worker.run("CREATE TABLE t (n int)");
    worker.begin("COPY t FROM STDIN");
    watcher.wait_for("SELECT relid::regclass, command, type FROM pg_stat_progress_copy", "t|COPY FROM|PIPE");
    drop(worker);
    watcher.wait_for("SELECT count(*) FROM pg_stat_progress_copy", "0");

    let mut worker = server.connect();
    watcher.run(
        "INSERT INTO t VALUES (1); SELECT pg_advisory_lock(1);
         CREATE FUNCTION held(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_lock(1); RETURN 1; END'",
    );
    worker.begin("CREATE INDEX ON t (held(n))");
    watcher.wait_for("SELECT relid::regclass, command FROM pg_stat_progress_create_index", "t|CREATE INDEX");
    watcher.run("SELECT pg_advisory_unlock(1)");
    worker.outcome().unwrap();
}

#[test]
fn the_log_is_json_on_request_and_has_no_password() {
    let server = launch().set("log_destination=jsonlog").set("log_min_duration_statement=0").start();
    let mut client = server.connect();
    client.run("SELECT 'two\nlines'");
    client.fail("ALTER ROLE nobody PASSWORD 'hunter2'");
    client.fail("CREATE ROLE x PASSWORD 'hunter2");
    for mistyped in
        ["CREATE ROLE x PASSWORD \"hunter2\"", "ALTER USER x PASSWORD hunter2", "CREATE USER x PASWORD 'hunter2'"]
    {
        client.fail(mistyped);
    }
    client.run("DO $$ BEGIN CREATE ROLE y PASSWORD 'hunter2'; END $$");
    let log = server.launch().log();
    assert!(log.lines().all(|line| line.starts_with('{') && line.ends_with('}')), "{log}");
    assert!(log.contains(r#""statement":"SELECT 'two\nlines'""#) && !log.contains("hunter2"), "{log}");
}

#[test]
fn prometheus_gets_metrics_with_names_escaped() {
    let server = launch().set("metrics_address=127.0.0.1:0").start();
    server.connect().run("CREATE DATABASE \"a\"\"b\"");
    let log = server.launch().log();
    let address = log.split_once("http://").unwrap().1.split_once('/').unwrap().0;
    let get = |path: &str| {
        let (mut socket, mut page) = (std::net::TcpStream::connect(address).unwrap(), String::new());
        write!(socket, "GET {path} HTTP/1.1\r\nHost: x\r\n\r\n").unwrap();
        socket.read_to_string(&mut page).unwrap();
        page
    };
    let page = get("/metrics");
    assert!(
        page.starts_with("HTTP/1.1 200") && page.contains("\nforerun_commits_total{database=\"a\\\"b\"} 0\n"),
        "{page}"
    );
    assert!(get("/").starts_with("HTTP/1.1 404"));
}
