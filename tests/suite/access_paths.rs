//! Every way to reach a table's rows gives the same ones, and reads cold pages many at a time.

use fastrand::Rng;
use harness::Client;

use crate::launch;

const BY_TABLE: &str = "SET enable_seqscan = on; SET enable_indexscan = off; SET enable_bitmapscan = off";
const BY_INDEX: &str = "SET enable_seqscan = off; SET enable_indexscan = on; SET enable_bitmapscan = off";
const BY_BITMAP: &str = "SET enable_seqscan = off; SET enable_indexscan = off; SET enable_bitmapscan = on";

fn value(random: &mut Rng, column: &str) -> String {
    match column {
        "a" => random.i32(-1..8).to_string(),
        "b" => format!("'{}'", random.choice(["", "k", "k1", "k12", "k3", "k33", "k7", "l"]).unwrap()),
        _ => format!("{}{}", random.i32(-5..305), random.choice(["", "", ".5", ".5::float8"]).unwrap()),
    }
}

fn condition(random: &mut Rng) -> String {
    let column = random.choice(["a", "b", "c"]).unwrap();
    let operator = random.choice(["=", "<", "<=", ">", ">="]).unwrap();
    let [x, y, z] = [(); 3].map(|()| value(random, column));
    match random.u8(..9) {
        0 => format!("{column} IN ({x}, {y}, {z})"),
        1 => format!("{column} IS {} NULL", random.choice(["", "NOT"]).unwrap()),
        2 => format!("{column} BETWEEN {x} AND {y}"),
        3 => format!("(a, b, c) {operator} ({}, {}, {})", value(random, "a"), value(random, "b"), value(random, "c")),
        4 => format!("({column} = {x} OR {})", condition(random)),
        5 => format!("{column} IS {} DISTINCT FROM {x}", random.choice(["", "NOT"]).unwrap()),
        _ => format!("{column} {operator} {x}"),
    }
}

#[test]
fn skip_index_only_and_bitmap_scans_agree_with_sequential_ones() {
    let server = launch().set("autovacuum=off").start();
    let mut client = server.connect();
    client.run(
        "CREATE TABLE t (id int, a int2, b text, c int, price float8);
         INSERT INTO t SELECT i, nullif(i % 8, 7), 'k' || nullif(i * 31 % 40, 39), nullif(i * 7919 % 301, 300), -i / 4.0
         FROM generate_series(1, 12000) i",
    );
    let mut plans = String::new();
    for (seed, order) in (0..).zip(["a, b, c", "a DESC, b DESC, c DESC", "b NULLS FIRST, c DESC NULLS LAST, a"]) {
        let mut random = Rng::with_seed(seed);
        client.run(&format!(
            "DROP INDEX IF EXISTS wide, narrow; CREATE INDEX narrow ON t (c);
             CREATE INDEX wide ON t ({order}, id) INCLUDE (price) WITH (fillfactor = 10)"
        ));
        client.run("VACUUM ANALYZE t");
        client.run(&format!("UPDATE t SET c = c + 1 WHERE id % 1500 = {seed}; DELETE FROM t WHERE id % 2900 = {seed}"));
        let flip = |key: &str| match (key.contains("DESC"), key.contains("NULLS")) {
            (true, true) => format!("{} NULLS FIRST", &key[..1]),
            (true, false) => key[..1].to_owned(),
            (false, true) => format!("{} DESC NULLS LAST", &key[..1]),
            (false, false) => format!("{key} DESC"),
        };
        let orders = [format!("{order}, id"), order.split(", ").chain(["id"]).map(flip).collect::<Vec<_>>().join(", ")];
        for _ in 0..40 {
            let conditions: Vec<_> = (0..random.usize(1..4)).map(|_| condition(&mut random)).collect();
            let rows = format!("FROM t WHERE {}", conditions.join(" AND "));
            let sql = match random.bool() {
                true => format!("SELECT count(*), sum(id), sum(price), max(b) {rows}"),
                false => format!("SELECT * {rows} ORDER BY {} LIMIT 150", random.choice(&orders).unwrap()),
            };
            let expected = client.run(&format!("{BY_TABLE}; {sql}"));
            let memory = random.choice(["64kB", "4MB"]).unwrap();
            client.run(&format!("SET enable_indexonlyscan = {}; SET work_mem = '{memory}'", random.bool()));
            for method in [BY_INDEX, BY_BITMAP] {
                assert_eq!(client.run(&format!("{method}; {sql}")), expected, "{order}: {method}; {sql}");
                plans += &client.run(&format!("EXPLAIN {sql}"));
            }
        }
    }
    for node in ["Index Only Scan Backward", "Index Scan using", "BitmapOr", "Index Cond: (c", "ROW("] {
        assert!(plans.contains(node), "no plan had {node}");
    }
}

/// A figure of `EXPLAIN (IO)`, summed over the plan.
fn total(plan: &str, figure: &str) -> u32 {
    let figures = plan.lines().filter(|line| line.contains("I/O:")).flat_map(str::split_whitespace);
    figures.filter_map(|each| each.strip_prefix(figure)?.strip_prefix('=')?.parse::<u32>().ok()).sum()
}

fn explain_cold(client: &mut Client, sql: &str) -> String {
    client.run("SELECT pg_buffercache_evict_all()");
    client.run(&format!("EXPLAIN (ANALYZE, IO, COSTS OFF, TIMING OFF) {sql}"))
}

#[test]
fn cold_pages_are_read_in_batches_on_every_path() {
    // A read that ends at once keeps the counts from depending on the disk.
    let server = launch().set("autovacuum=off").set("io_method=sync").start();
    let mut client = server.connect();
    client.run(
        "CREATE EXTENSION pg_buffercache;
         CREATE TABLE t (id int, kind int, key int, filler text) WITH (fillfactor = 10);
         INSERT INTO t SELECT i, i % 50, i * 7919 % 20000, repeat(md5(i::text), 4) FROM generate_series(1, 20000) i;
         CREATE INDEX ON t (key) WITH (fillfactor = 10); CREATE INDEX ON t (id) WITH (fillfactor = 10);
         CREATE TABLE s (LIKE t); INSERT INTO s TABLE t; CREATE INDEX ON s (kind, key, filler) WITH (fillfactor = 20);
         CREATE TABLE few AS SELECT i * 61 AS n FROM generate_series(1, 300) i",
    );
    client.run("VACUUM ANALYZE");
    client.run("SET enable_hashjoin = off; SET enable_mergejoin = off; SET max_parallel_workers_per_gather = 0");
    let cases = [
        (BY_INDEX, "SELECT max(filler) FROM few JOIN t ON key = n"),
        (BY_INDEX, "SELECT max(u.filler) FROM few LEFT JOIN t ON t.key = n LEFT JOIN t u ON u.key = t.id"),
        (BY_INDEX, "SELECT count(*) FROM few WHERE EXISTS (SELECT FROM t WHERE key >= n AND filler > '1')"),
        (BY_INDEX, "SELECT count(*) FROM few WHERE NOT EXISTS (SELECT FROM t WHERE key = n AND filler > '8')"),
        (BY_INDEX, "SELECT max(filler) FROM few, LATERAL (SELECT * FROM t WHERE key <= n ORDER BY key DESC LIMIT 2) l"),
        (BY_INDEX, "SELECT max((SELECT filler FROM t WHERE key > n ORDER BY key LIMIT 1)) FROM few"),
        (BY_INDEX, "SELECT max(filler) FROM t WHERE key = ANY (ARRAY(SELECT n FROM few))"),
        (BY_INDEX, "SELECT max(filler) FROM s WHERE key BETWEEN 100 AND 150"),
        (BY_BITMAP, "SELECT max(filler) FROM t WHERE key < 300 OR id > 19000"),
        (BY_INDEX, "UPDATE t SET kind = 0 WHERE key < 300"),
    ];
    for (method, sql) in cases {
        client.run(method);
        let plan = explain_cold(&mut client, sql);
        let (reads, batches) = (total(&plan, "reads"), total(&plan, "batches"));
        assert!(reads > 40 && batches * 4 < reads, "{sql}\n{plan}");
    }

    let plan = explain_cold(&mut client, "SELECT filler FROM t ORDER BY key LIMIT 1");
    assert_eq!((total(&plan, "reads"), total(&plan, "unused")), (3, 0), "{plan}");
    let plan = explain_cold(&mut client, "SELECT filler FROM t WHERE id < 5000 ORDER BY id DESC");
    assert!(total(&plan, "backward") > 400 && total(&plan, "reads") < 100, "{plan}");
}

#[test]
fn a_scan_drops_the_entries_of_dead_rows_but_none_that_a_snapshot_needs() {
    let server = launch().set("autovacuum=off").start();
    let (mut client, mut old) = (server.connect(), server.connect());
    client
        .run("CREATE TABLE jobs (id int PRIMARY KEY, tries int); INSERT INTO jobs SELECT generate_series(1, 20000), 0");
    let entries_passed = |client: &mut Client, sql: &str| {
        let read = "SELECT idx_tup_read FROM pg_stat_user_indexes";
        let before: u32 = client.run(read).parse().unwrap();
        client.run(sql);
        client.run(read).parse::<u32>().unwrap() - before
    };
    client.run(BY_INDEX);
    old.run(&format!("{BY_INDEX}; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM jobs LIMIT 1"));
    client.run("UPDATE jobs SET tries = 1 WHERE id % 3 = 0; DELETE FROM jobs WHERE id <= 9000");
    client
        .run("BEGIN; INSERT INTO jobs SELECT generate_series(-3000, 0), 0; DELETE FROM jobs WHERE id < 9500; ROLLBACK");

    let head = "SELECT id, tries FROM jobs ORDER BY id LIMIT 1";
    assert_eq!(client.run(head), "9001|0");
    assert!(entries_passed(&mut client, head) > 9000);
    assert_eq!(old.run("SELECT count(*), sum(tries) FROM jobs WHERE id < 30000"), "20000|0");

    old.run("COMMIT");
    assert_eq!(client.run(head), "9001|0");
    assert!(entries_passed(&mut client, head) < 100);
    client.run("VACUUM jobs");
    client.run("INSERT INTO jobs SELECT generate_series(1, 9000), 0");
    assert_eq!(client.run("SELECT count(*), sum(tries) FROM jobs WHERE id < 30000"), "20000|3666");
}

#[test]
fn a_key_that_comes_and_goes_leaves_few_entries_and_stays_unique() {
    let server = launch().set("autovacuum=off").set("synchronous_commit=off").start();
    let mut client = server.connect();
    client.run("CREATE TABLE leases (name text PRIMARY KEY)");
    client.run(BY_TABLE);
    client.run(
        "DO $$ BEGIN FOR n IN 1..3000 LOOP DELETE FROM leases; INSERT INTO leases VALUES ('leader'); COMMIT; END LOOP; END $$",
    );
    assert_eq!(client.fail("INSERT INTO leases VALUES ('leader')"), "23505");
    client.run(BY_INDEX);
    let read = "SELECT idx_tup_read FROM pg_stat_user_indexes";
    let before: u32 = client.run(read).parse().unwrap();
    assert_eq!(client.run("SELECT count(*) FROM leases WHERE name = 'leader'"), "1");
    assert!(client.run(read).parse::<u32>().unwrap() - before < 100);
}
