//! GIN, GiST, hash and BRIN indexes find the rows that a sequential scan does, beside writers and after a crash.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use harness::Client;

use crate::launch;

const INDEXES: [(&str, &str); 7] = [
    ("by_tags", "gin (tags)"),
    ("by_document", "gin (document)"),
    ("by_kind", "gin (kind, (ARRAY[id % 3, id % 7]))"),
    ("by_span", "gist (room, span)"),
    ("by_place", "gist (place)"),
    ("by_code", "hash (code)"),
    ("by_time", "brin (time) WITH (pages_per_range = 2)"),
];

/// A row's values all follow from the number `n`.
const VALUES: &str = "CASE WHEN n % 17 > 0 THEN (ARRAY[n % 5, n % 50, n % 400])[:n % 4] END,
    jsonb_build_object('a', n % 9, 'b', ARRAY[n % 20, n % 31], 'k' || n % 6, true), nullif(n % 12, 0), n % 8,
    int4range(nullif(n % 900, 0), n % 900 + (n % 11) * (n % 13)), point(n % 101 - 50, n % 37 / 3.0),
    nullif('c' || n % 300, 'c7'), nullif(n / 10, 33)";

fn insert(rows: &str) -> String {
    format!("INSERT INTO t SELECT n, {VALUES} FROM generate_series({rows}) n")
}

/// And the index that it should use.
fn condition(random: &mut Rng) -> (String, &'static str) {
    let (few, some, many) = (random.i32(0..9), random.i32(0..50), random.i32(0..900));
    let pick = |random: &mut Rng, operators: &[&'static str]| *random.choice(operators).unwrap();
    match random.u8(..11) {
        0 => (format!("tags {} ARRAY[{few}, {some}]", pick(random, &["@>", "<@", "&&", "="])), "by_tags"),
        1 => (format!("document @> '{{\"a\": {few}, \"b\": [{some}]}}'"), "by_document"),
        2 => (format!("document ? 'k{few}'"), "by_document"),
        3 => (format!("kind > {few} AND ARRAY[id % 3, id % 7] @> ARRAY[{few}]"), "by_kind"),
        4 => (
            format!("span {} int4range({many}, {many} + {some} + 1)", pick(random, &["&&", "@>", "<@", "-|-"])),
            "by_span",
        ),
        5 => (format!("room = {few} AND span @> {many}"), "by_span"),
        6 => (format!("place <@ box(point(-{some}, {few}), point({few}, 3))"), "by_place"),
        7 => (format!("code IN ('c{some}', 'c{many}')"), "by_code"),
        8 => (format!("time BETWEEN {some} AND {some} + {few}"), "by_time"),
        9 => ("time IS NULL".into(), "by_time"),
        _ => (format!("(code = 'c{some}' OR tags @> ARRAY[{many}])"), "by_code"),
    }
}

fn compare(client: &mut Client, random: &mut Rng) {
    let (condition, index) = condition(random);
    let nearest = format!("place <-> point({}, 2.5)", random.i32(-80..80));
    let queries = [
        (format!("SELECT count(*), sum(id) FROM t WHERE {condition}"), index),
        (format!("SELECT {nearest} FROM t WHERE id % 3 > 0 ORDER BY {nearest} LIMIT 12"), "by_place"),
    ];
    for (sql, index) in queries.into_iter().take(if random.u8(..5) == 0 { 2 } else { 1 }) {
        client
            .run("BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off");
        let (plan, found) = (client.run(&format!("EXPLAIN {sql}")), client.run(&sql));
        assert!(plan.contains(index), "{sql}\n{plan}");
        client.run("SET LOCAL enable_seqscan = on; SET LOCAL enable_sort = on");
        client.run("SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off");
        assert_eq!(found, client.run(&sql), "{sql}");
        client.run("COMMIT");
    }
}

fn change(client: &mut Client, random: &mut Rng) {
    let (first, shift) = (random.i32(1..3000), random.i32(0..3000));
    let some = format!("id BETWEEN {first} AND {first} + 30");
    client.run(&match random.u8(..5) {
        0 => format!("DELETE FROM t WHERE {some}"),
        1 => format!("BEGIN; DELETE FROM t WHERE {some}; {}; ROLLBACK", insert("1, 20")),
        2 => "VACUUM t".into(),
        3 => insert(&format!("{first}, {first} + 40")),
        _ => format!(
            "UPDATE t SET (tags, document, kind, room, span, place, code, time) = (SELECT {VALUES} FROM (SELECT id + {shift} n) s)
             WHERE {some}"
        ),
    });
}

#[test]
fn each_method_agrees_with_a_sequential_scan_beside_a_writer_and_after_a_crash() {
    let mut server = launch().set("shared_buffers=4MB").start();
    let mut client = server.connect();
    client.run(
        "CREATE EXTENSION btree_gin; CREATE EXTENSION btree_gist;
         CREATE TABLE t (id int, tags int[], document jsonb, kind int2, room int, span int4range, place point, code text, time int8)",
    );
    client.run(&insert("1, 1500"));
    INDEXES.iter().for_each(|(name, keys)| drop(client.run(&format!("CREATE INDEX {name} ON t USING {keys}"))));
    client.run(&insert("1501, 3000"));

    let (done, mut writer) = (AtomicBool::new(false), server.connect());
    std::thread::scope(|threads| {
        threads.spawn(|| {
            let mut random = Rng::with_seed(1);
            (0..150).take_while(|_| !done.load(Relaxed)).for_each(|_| change(&mut writer, &mut random));
        });
        let mut random = Rng::with_seed(2);
        (0..90).for_each(|_| compare(&mut client, &mut random));
        done.store(true, Relaxed);
    });

    writer.run(&format!("BEGIN; {}", insert("1, 200")));
    client.run(&insert("4000, 4100"));
    server.signal(libc::SIGKILL);
    server.resume(&[]);
    let (mut client, mut random) = (server.connect(), Rng::with_seed(3));
    (0..50).for_each(|_| compare(&mut client, &mut random));
}

#[test]
fn a_conflicting_writer_is_waited_for_and_a_neighbour_is_not() {
    let server = launch().start();
    let (mut first, mut second, mut watcher) = (server.connect(), server.connect(), server.connect());
    first.run("CREATE EXTENSION btree_gist; CREATE TABLE t (room int, span int4range, EXCLUDE USING gist (room WITH =, span WITH &&))");
    for (room, ending, expected) in [(1, "COMMIT", Some("23P01")), (2, "ROLLBACK", None)] {
        first.run(&format!("BEGIN; INSERT INTO t VALUES ({room}, '[10,20)')"));
        second.run(&format!("INSERT INTO t VALUES ({room}, '[20,30)')"));
        second.begin(&format!("INSERT INTO t VALUES ({room}, '[5,11)')"));
        watcher.wait_for(&format!("SELECT cardinality(pg_blocking_pids({}))", second.pid()), "1");
        first.run(ending);
        assert_eq!(second.outcome().err().map(|failure| failure.state).as_deref(), expected);
    }
}
