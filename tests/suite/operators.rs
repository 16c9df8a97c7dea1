//! Joins, groups, sorts and windows against a model: in memory and spilled, on one core and on all.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use harness::Client;

use crate::launch;

/// Enough pages that scans split, and enough keys that a small `work_mem` overflows.
const ROWS: usize = 12_000;
const CONDITIONS: [&str; 3] = [
    "SET work_mem = '64kB'",
    "SET work_mem = '256MB'",
    "SET work_mem = '256MB'; SET max_parallel_workers_per_gather = 0",
];

#[derive(Clone, Copy)]
struct Row {
    id: i64,
    key: Option<i64>,
    value: i64,
}

/// `name` is the key again, as a string too long for a vector's inline form.
fn load(client: &mut Client, table: &str, seed: u64) -> Vec<Row> {
    let mut random = Rng::with_seed(seed);
    let mut row =
        |id| Row { id, key: Some(random.i64(-4000..4000)).filter(|key| key % 50 != 0), value: random.i64(0..100) };
    let rows: Vec<_> = (1..=ROWS as i64).map(&mut row).collect();
    let list = |value: &dyn Fn(&Row) -> Option<i64>| {
        rows.iter().map(|row| value(row).map_or("NULL".into(), |value| value.to_string())).collect::<Vec<_>>().join(",")
    };
    client.run(&format!(
        "CREATE TABLE {table} AS SELECT id, key, 'a rather long name ' || key AS name, value, repeat('.', 60) AS filler
         FROM unnest('{{{}}}'::int[], '{{{}}}'::int[]) WITH ORDINALITY AS u(key, value, id);
         CREATE INDEX ON {table} (key); CREATE INDEX ON {table} (name); ANALYZE {table}",
        list(&|row| row.key),
        list(&|row| Some(row.value)),
    ));
    rows
}

fn by_key(rows: &[Row]) -> BTreeMap<Option<i64>, Vec<Row>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    rows.iter().for_each(|row| groups.entry(row.key).or_default().push(*row));
    groups
}

/// A count and a checksum.
fn digest(values: impl IntoIterator<Item = i64>) -> String {
    let (count, sum) = values.into_iter().fold((0, 0), |(count, sum), value| (count + 1, sum + value));
    format!("{count}|{sum}")
}

#[test]
fn every_join_kind_and_method_matches_the_model() {
    let server = launch().start();
    let mut client = server.connect();
    let (left, right) = (load(&mut client, "l", 1), load(&mut client, "r", 2));
    let groups = by_key(&right);
    let partners =
        |row: Row| row.key.and(groups.get(&row.key)).into_iter().flatten().filter(move |other| row.value < other.value);
    let pairs: Vec<_> = left.iter().flat_map(|&row| partners(row).map(move |other| (row.id, other.id))).collect();
    let (left_matched, right_matched): (BTreeSet<_>, BTreeSet<_>) = pairs.iter().copied().unzip();
    let inner = || pairs.iter().map(|(left, right)| left * 3 + right);
    let left_only = || left.iter().filter(|row| !left_matched.contains(&row.id)).map(|row| row.id * 3);
    let right_only = || right.iter().map(|row| row.id).filter(|id| !right_matched.contains(id));

    for (conditions, key) in CONDITIONS.into_iter().flat_map(|conditions| [(conditions, "key"), (conditions, "name")]) {
        let on = format!("l.{key} = r.{key} AND l.value < r.value");
        let join = |kind| {
            format!("SELECT count(*), sum(coalesce(l.id * 3, 0) + coalesce(r.id, 0)) FROM l {kind} JOIN r ON {on}")
        };
        let exists =
            |not| format!("SELECT count(*), sum(l.id * 3) FROM l WHERE {not} EXISTS (SELECT FROM r WHERE {on})");
        let cases = [
            (join("INNER"), digest(inner())),
            (join("LEFT"), digest(inner().chain(left_only()))),
            (join("RIGHT"), digest(inner().chain(right_only()))),
            (join("FULL"), digest(inner().chain(left_only()).chain(right_only()))),
            (exists(""), digest(left_matched.iter().map(|id| id * 3))),
            (exists("NOT"), digest(left_only())),
            (exists("l.id < 0 OR NOT"), digest(left_only())),
        ];
        for method in ["hashjoin", "mergejoin", "nestloop"] {
            client.run("RESET ALL; SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_nestloop = off");
            client.run(&format!("{conditions}; SET enable_{method} = on"));
            for (sql, expected) in &cases {
                assert_eq!(&client.run(sql), expected, "{method}, {conditions}: {sql}");
            }
        }
    }
}

#[test]
fn groups_sorts_and_windows_match_the_model() {
    let server = launch().start();
    let mut client = server.connect();
    let rows = load(&mut client, "t", 3);
    let groups = by_key(&rows);
    let each_group = |result: &dyn Fn(&[Row]) -> i64| digest(groups.values().map(|rows| result(rows).pow(2)));
    let total = |rows: &[Row]| rows.iter().map(|row| row.value).sum::<i64>();
    let distinct = |rows: &[Row]| rows.iter().map(|row| row.value / 30).collect::<BTreeSet<_>>().len() as i64;
    let mut sorted = rows.clone();
    sorted.sort_by_key(|row| (row.key.is_some(), std::cmp::Reverse(row.key), row.id));
    let ids = |rows: &[Row]| rows.iter().map(|row| row.id.to_string()).collect::<Vec<_>>().join("\n");
    let moving = (0..ROWS).map(|at| total(&sorted[at.saturating_sub(7)..(at + 3).min(ROWS)]) * sorted[at].id);
    let running = groups.values().flat_map(|rows| (0..rows.len()).map(|at| total(&rows[..=at]) * rows[at].id));
    let totals: Vec<_> =
        sorted.iter().scan(0, |sum, row| Some(std::mem::replace(sum, *sum + row.value) + row.value)).collect();
    let peers = |row: &Row| {
        let start = sorted.partition_point(|other| {
            (other.key.is_some(), std::cmp::Reverse(other.key)) < (row.key.is_some(), std::cmp::Reverse(row.key))
        });
        start..start + groups[&row.key].len()
    };
    let grouped = |call, key| format!("SELECT count(*), sum(x * x) FROM (SELECT {call} AS x FROM t GROUP BY {key}) s");
    let windowed =
        |window| format!("SELECT count(*), sum(x * id) FROM (SELECT id, sum(value) OVER ({window}) AS x FROM t) s");
    let cases = [
        (grouped("sum(value)", "key"), each_group(&total)),
        (grouped("sum(value)", "name"), each_group(&total)),
        (grouped("count(DISTINCT value / 30) + 0 * count(DISTINCT id)", "name"), each_group(&distinct)),
        (grouped("(array_agg(value ORDER BY id DESC))[1]", "key"), each_group(&|rows| rows[rows.len() - 1].value)),
        ("SELECT id FROM t ORDER BY key + 0 DESC, id".into(), ids(&sorted)),
        ("SELECT id FROM t ORDER BY key + 0 DESC, id LIMIT 300".into(), ids(&sorted[..300])),
        (windowed("ORDER BY key DESC, id ROWS BETWEEN 7 PRECEDING AND 2 FOLLOWING"), digest(moving)),
        (
            windowed("ORDER BY key DESC, id ROWS UNBOUNDED PRECEDING"),
            digest(totals.iter().zip(&sorted).map(|(total, row)| total * row.id)),
        ),
        (windowed("ORDER BY key DESC"), digest(sorted.iter().map(|row| totals[peers(row).end - 1] * row.id))),
        (
            "SELECT count(*), sum(x * id) FROM (SELECT id, rank() OVER (ORDER BY key DESC) AS x FROM t) s".into(),
            digest(sorted.iter().map(|row| (peers(row).start as i64 + 1) * row.id)),
        ),
        (
            "SELECT count(*), sum(x * x) FROM (SELECT sum(value) AS x FROM t GROUP BY ROLLUP (key, id)) s".into(),
            digest(
                rows.chunks(1)
                    .chain(groups.values().map(Vec::as_slice))
                    .chain([&rows[..]])
                    .map(|rows| total(rows).pow(2)),
            ),
        ),
        (windowed("PARTITION BY name ORDER BY id"), digest(running)),
    ];
    for conditions in CONDITIONS {
        client.run(&format!("RESET ALL; {conditions}"));
        for (sql, expected) in &cases {
            assert!(&client.run(sql) == expected, "{conditions}: {sql}");
        }
    }
}

#[test]
fn a_query_past_the_servers_memory_fails_and_gives_it_back() {
    let server = launch().set("query_memory_limit=16MB").start();
    let mut client = server.connect();
    let sql = |rows| format!("SELECT cardinality(ARRAY(SELECT md5(n::text) FROM generate_series(1, {rows}) n))");
    assert_eq!(client.fail(&sql(1_000_000)), "53200");
    let rows = "(SELECT n, repeat(n::text, 200) AS s FROM generate_series(1, 100000) n) t";
    for too_large in [
        format!("SELECT length(string_agg(s, '')) FROM {rows}"),
        format!("SELECT length(string_agg(s, '' ORDER BY n)) FROM {rows}"),
        format!("SELECT cardinality(array_agg(s)) FROM {rows}"),
        format!("SELECT count(DISTINCT s), count(DISTINCT n) FROM {rows}"),
        format!("WITH RECURSIVE r AS (SELECT s FROM {rows} UNION SELECT s FROM r) SELECT count(*) FROM r"),
        format!(
            "SELECT max(length(all_before)) FROM (SELECT string_agg(s, '') OVER (ORDER BY n) all_before FROM {rows}) w"
        ),
        "SELECT count(repeat(n::text, 1000000)) FROM generate_series(1, 500) n".into(),
    ] {
        assert_eq!(client.fail(&too_large), "53200", "{too_large}");
    }
    assert_eq!(client.run(&sql(100_000)), "100000");
}
