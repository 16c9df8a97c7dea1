//! Pushdown, prefetching and the way that pages are read must change no answer.

use fastrand::Rng;
use harness::Client;

use crate::launch;

const ROWS: i64 = 40_000;

/// What the table holds, worked out without the server.
struct Row {
    id: i64,
    key: i64,
    small: Option<i64>,
    label: String,
}

type Test = Box<dyn Fn(&Row) -> bool>;

struct Condition {
    sql: String,
    holds: Test,
}

fn load(client: &mut Client) -> Vec<Row> {
    client.run(&format!(
        "CREATE EXTENSION pg_buffercache;
         CREATE TABLE t (id int8, key int, small int2, price numeric(9, 2), label text, filler text);
         INSERT INTO t SELECT i, i * 7919 % {ROWS}, nullif(i % 11, 0), i / 100.0, 'v' || i % 97, repeat(md5(i::text), 4)
         FROM generate_series(1, {ROWS}) i;
         CREATE INDEX ON t (key)"
    ));
    client.run("VACUUM ANALYZE t");
    client
        .run("DELETE FROM t WHERE id % 13 = 0 AND id < 9000; UPDATE t SET small = 99 WHERE id % 17 = 0 AND id > 33000");
    client.run("BEGIN; UPDATE t SET key = -1 WHERE id % 500 = 0; ROLLBACK");
    let row = |id: i64| Row {
        id,
        key: id * 7919 % ROWS,
        small: if id % 17 == 0 && id > 33_000 { Some(99) } else { Some(id % 11).filter(|&small| small != 0) },
        label: format!("v{}", id % 97),
    };
    (1..=ROWS).filter(|id| id % 13 != 0 || *id >= 9000).map(row).collect()
}

fn condition(random: &mut Rng) -> Condition {
    let (a, b) = (random.i64(0..ROWS), random.i64(1..12));
    let (sql, holds): (_, Test) = match random.u8(..8) {
        0 => (format!("id >= {a}"), Box::new(move |row| row.id >= a)),
        1 => (format!("price < {a} / 100.0"), Box::new(move |row| row.id < a)),
        2 => (format!("small <> {b}"), Box::new(move |row| row.small.is_some_and(|small| small != b))),
        3 => (format!("small NOT IN ({b}, 99)"), Box::new(move |row| row.small.is_some_and(|n| n != b && n != 99))),
        4 => (format!("(small IS NULL OR id = {a})"), Box::new(move |row| row.small.is_none() || row.id == a)),
        5 => (format!("label LIKE 'v{b}%'"), Box::new(move |row| row.label.starts_with(&format!("v{b}")))),
        6 => (format!("label > 'v{b}'"), Box::new(move |row| row.label > format!("v{b}"))),
        _ => {
            (format!("small = ANY ('{{{b},99,NULL}}')"), Box::new(move |row| [Some(b), Some(99)].contains(&row.small)))
        }
    };
    Condition { sql, holds }
}

fn check(client: &mut Client, rows: &[Row], seed: u64) {
    let mut random = Rng::with_seed(seed);
    for switch in ["on", "off"] {
        client.run(&format!("SET enable_quals_push_down = {switch}; SET enable_indexscan_prefetch = {switch}"));
        for _ in 0..4 {
            let (first, second) = (condition(&mut random), condition(&mut random));
            let ids: Vec<_> =
                rows.iter().filter(|row| (first.holds)(row) && (second.holds)(row)).map(|row| row.id).collect();
            let sql = format!("SELECT count(*), coalesce(sum(id), 0) FROM t WHERE {} AND {}", first.sql, second.sql);
            client.run("RESET enable_seqscan; RESET enable_sort; SELECT pg_buffercache_evict_relation('t')");
            assert_eq!(client.run(&sql), format!("{}|{}", ids.len(), ids.iter().sum::<i64>()), "{sql}");

            let (low, limit, descending) = (random.i64(0..ROWS), random.usize(1..1500), random.bool());
            let mut found: Vec<_> = rows.iter().filter(|row| row.key >= low && (first.holds)(row)).collect();
            found.sort_by_key(|row| if descending { -row.key } else { row.key });
            let expected: Vec<_> = found.iter().take(limit).map(|row| row.id.to_string()).collect();
            let order = if descending { "DESC" } else { "ASC" };
            let sql =
                format!("SELECT id FROM t WHERE key >= {low} AND {} ORDER BY key {order} LIMIT {limit}", first.sql);
            client.run("SET enable_seqscan = off; SET enable_sort = off; SELECT pg_buffercache_evict_relation('t')");
            client.run(&format!("SET effective_io_concurrency = {}", random.choice([0, 1, 16, 128, 1000]).unwrap()));
            assert!(client.run(&format!("EXPLAIN {sql}")).contains("Index Scan"), "{sql}");
            assert_eq!(client.run(&sql), expected.join("\n"), "{sql}");
        }
    }
}

#[test]
fn answers_match_a_model_under_every_way_of_reading_and_with_a_tiny_pool() {
    let mut server = launch().set("autovacuum=off").start();
    let mut client = server.connect();
    let rows = load(&mut client);
    // This is io_uring wherever the kernel allows it.
    let best = client.run("SHOW io_method");
    for (seed, pool) in [(0, "64MB"), (10, "1MB")] {
        for (seed, method) in (seed..).zip([best.as_str(), "worker", "sync"]) {
            server.restart(&[&format!("io_method={method}"), &format!("shared_buffers={pool}")]);
            check(&mut server.connect(), &rows, seed);
        }
    }
}
