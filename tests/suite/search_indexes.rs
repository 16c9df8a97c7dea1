//! GIN, GiST, SP-GiST, hash and BRIN indexes find the rows that a sequential scan does, beside writers and after a
//! crash, and they read ahead.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use harness::Client;

use crate::launch;

/// A column with an index of its own.
struct Family {
    ty: &'static str,
    /// Follows from the number `n`.
    value: &'static str,
    /// What follows `USING`.
    index: &'static str,
    /// Conditions on the column `v`, or orders if they start with `ORDER`. `$1` is a random number below 9, `$2` one below
    /// 50 and `$3` one below 900.
    searches: &'static [&'static str],
}

const fn family(
    ty: &'static str,
    value: &'static str,
    index: &'static str,
    searches: &'static [&'static str],
) -> Family {
    Family { ty, value, index, searches }
}

const WORDS: &str = "'all w' || n % 9 || ' word' || n % 50 || CASE n % 3 WHEN 0 THEN ' Größe' ELSE ' x' END || n % 900";
const DOCUMENT: &str =
    "setweight(to_tsvector('simple', 'all w' || n % 9), 'A') || to_tsvector('simple', 'x' || n % 50)";
const QUERIES: &[&str] = &[
    "v @@ 'all & w$1 & x$2'",
    "v @@ 'x$2 | w$1 & !x1'",
    "v @@ 'x$1:* & all'",
    "v @@ 'w$1 <-> x$2'",
    "v @@ 'w$1:B | x$2:D'",
];
const JSON: &str = "jsonb_build_object('a', n % 9, 'b', ARRAY[n % 20, n % 31], 'k' || n % 6, true, 'all', 1)";
const PAIRS: &str = "hstore(ARRAY['a', 'k' || n % 6], ARRAY[(n % 50)::text, nullif('x', 'x')])";
const PAIR_SEARCHES: &[&str] = &["v @> 'a=>$2'", "v ? 'k$1'", "v ?| '{k$1,z}'", "v ?& '{k$1,a}'"];
const SPAN: &str = "int4range(nullif(n % 900, 0), n % 900 + (n % 11) * (n % 13))";
const SPAN_SEARCHES: &[&str] = &[
    "v && int4range($3, $3 + $2 + 1)",
    "v @> $3",
    "v <@ int4range($3, $3 + $2)",
    "v -|- int4range($3, 901)",
    "v << int4range($2, 60)",
    "v >> int4range(0, $3 + 1)",
];
const PLACE: &str = "point(n % 101 - 50, n % 37 / 3.0)";
const PLACE_SEARCHES: &[&str] =
    &["v <@ box(point(-$2, $1), point($1, 3))", "v << point(-$2, 0)", "ORDER v <-> point($2, 2.5)"];
const COMPARISONS: &[&str] = &["v = $2", "v BETWEEN $2 AND $2 + $1", "v > $3", "v IN ($1, $2)"];

const GIN: &[Family] = &[
    family(
        "int[]",
        "(ARRAY[1, n % 50, n % 400])[:n % 4]",
        "gin (v)",
        &["v @> ARRAY[1, $2]", "v <@ ARRAY[1, $2]", "v && ARRAY[$2, $3]", "v = ARRAY[1, $2]"],
    ),
    family(
        "text[] COLLATE folded",
        "ARRAY[CASE n % 2 WHEN 0 THEN 'Tag' ELSE 'tag' END || n % 9]",
        "gin (v)",
        &["v @> '{TAG$1}'", "'{TAG$1,x}' @> v", "v = '{taG$1}'"],
    ),
    family("jsonb", JSON, "gin (v)", &[r#"v @> '{"all": 1, "a": $1, "b": [$2]}'"#, "v ? 'k$1'", "v ?& '{all,k$1}'"]),
    family(
        "jsonb",
        JSON,
        "gin (v jsonb_path_ops)",
        &[r#"v @> '{"b": [$1, $2]}'"#, "v @? '$.b[*] ? (@ == $2)'", "v @@ '$.a == $1'"],
    ),
    family("tsvector", DOCUMENT, "gin (v)", QUERIES),
    family(
        "text",
        WORDS,
        "gin (v gin_trgm_ops)",
        &[
            "v LIKE '%all w%ord$2 %'",
            "v ILIKE '%GRÖße$1%'",
            "v ~ 'word$1|x$3 '",
            "v % 'w$1 word$2 x$3'",
            "'word$2' <% v",
            "v %>> 'x$3'",
        ],
    ),
    family("hstore", PAIRS, "gin (v)", PAIR_SEARCHES),
    family(
        "int2",
        "n % 1000",
        "gin (v, (ARRAY[id % 3, id % 7]))",
        &["v = $2", "v > $3 AND ARRAY[id % 3, id % 7] @> ARRAY[$1]"],
    ),
];

const GIST: &[Family] = &[
    family("int4range", SPAN, "gist (v)", SPAN_SEARCHES),
    family("int4range", SPAN, "gist ((id % 8), v)", &["id % 8 = $1 AND v @> $3", "v && '[$2,60)'"]),
    family(
        "int4multirange",
        "int4multirange(int4range(n % 50, n % 50 + 2), int4range(n % 900, n % 900 + 3))",
        "gist (v)",
        SPAN_SEARCHES,
    ),
    family(
        "letters",
        "letters('b' || n % 9, 'C' || n % 50)",
        "gist (v)",
        &["v @> 'B$1'::text", "v && letters('c$1', 'D')"],
    ),
    family("tsvector", DOCUMENT, "gist (v)", QUERIES),
    family(
        "text",
        WORDS,
        "gist (v gist_trgm_ops)",
        &["v LIKE '%ord$2 %'", "ORDER v <-> 'word$2 x$3'", "ORDER 'wor$2' <<-> v"],
    ),
    family("hstore", PAIRS, "gist (v)", PAIR_SEARCHES),
    family("point", PLACE, "gist (v)", PLACE_SEARCHES),
    family(
        "box",
        "box(point(n % 90, n % 7), point(n % 90 + n % 5, 9))",
        "gist (v)",
        &["v && box(point($2, $1), point($2, 0))"],
    ),
    family("int", "n % 1000", "gist (v)", &["v = $2", "v < $2", "ORDER v <-> $3 * 2"]),
    family("float8", "n % 997 / 7.0", "gist (v)", &["v > $2", "ORDER v <-> $2.25"]),
    family(
        "timestamp",
        "date '2020-01-01' + n % 700",
        "gist (v)",
        &["ORDER v <-> (timestamp '2020-01-01 03:00' + '$3 days')"],
    ),
];

const OTHERS: &[Family] = &[
    family("text", "'c' || n % 300", "hash (v)", &["v = 'c$2'", "v IN ('c$2', 'c$3')"]),
    family("numeric", "round(n % 300, n % 3)", "hash (v)", &["v = $2", "v = $1.0 OR v = $3"]),
    family("int8", "n / 2", "brin (v) WITH (pages_per_range = 1)", COMPARISONS),
    family("int", "n / 3", "brin (v int4_bloom_ops)", &["v = $3", "v IS NULL"]),
    family("point", PLACE, "spgist (v)", PLACE_SEARCHES),
    family("int4range", SPAN, "spgist (v)", SPAN_SEARCHES),
];

const EXTENSIONS: &str = "CREATE EXTENSION btree_gin; CREATE EXTENSION btree_gist; CREATE EXTENSION pg_trgm;
    CREATE EXTENSION hstore; CREATE EXTENSION pg_buffercache;
    CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    CREATE TYPE letters AS RANGE (subtype = text, collation = \"und-x-icu\")";

impl Family {
    fn insert(&self, table: usize, rows: &str) -> String {
        format!(
            "INSERT INTO t{table} SELECT n, CASE WHEN n % 17 > 0 THEN {} END FROM generate_series({rows}) n",
            self.value
        )
    }

    /// Half of the rows are there when the index is built.
    fn create(&self, table: usize, rows: usize, client: &mut Client) {
        client.run(&format!("CREATE TABLE t{table} (id int, v {})", self.ty));
        client.run(&self.insert(table, &format!("1, {rows} / 2")));
        client.run(&format!("CREATE INDEX by_v{table} ON t{table} USING {}", self.index));
        client.run(&self.insert(table, &format!("{rows} / 2 + 1, {rows}")));
    }

    fn change(&self, table: usize, client: &mut Client, random: &mut Rng) {
        let (first, shift) = (random.i32(1..1200), random.i32(0..3000));
        let some = format!("id BETWEEN {first} AND {first} + 30");
        client.run(&match random.u8(..5) {
            0 => format!("DELETE FROM t{table} WHERE {some}"),
            1 => format!("BEGIN; DELETE FROM t{table} WHERE {some}; {}; ROLLBACK", self.insert(table, "1, 20")),
            2 => format!("VACUUM t{table}"),
            3 => self.insert(table, &format!("{first}, {first} + 40")),
            _ => format!("UPDATE t{table} SET v = (SELECT {} FROM (SELECT id + {shift} n) s) WHERE {some}", self.value),
        });
    }
}

/// Returns whether the search found any rows.
fn compare(table: usize, search: &str, client: &mut Client, random: &mut Rng) -> bool {
    let mut number = |below: i32| random.i32(0..below).to_string();
    let search = search.replace("$1", &number(9)).replace("$2", &number(50)).replace("$3", &number(900));
    let sql = match search.strip_prefix("ORDER ") {
        Some(distance) => format!("SELECT {distance} FROM t{table} WHERE id % 3 > 0 ORDER BY 1 LIMIT 12"),
        None => format!("SELECT count(*), sum(id) FROM t{table} WHERE {search}"),
    };
    client.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off");
    let (plan, found) = (client.run(&format!("EXPLAIN {sql}")), client.run(&sql));
    assert!(plan.contains("by_v"), "{sql}\n{plan}");
    client.run("SET LOCAL enable_seqscan = on; SET LOCAL enable_sort = on");
    client.run("SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off");
    assert_eq!(found, client.run(&sql), "{sql}");
    client.run("COMMIT");
    !found.starts_with("0|")
}

/// Each search, until it has found some rows.
fn compare_all(table: usize, family: &Family, client: &mut Client, random: &mut Rng) {
    for search in family.searches {
        assert!((0..60).any(|_| compare(table, search, client, random)), "{search} never finds a row");
    }
}

fn agree_beside_a_writer_and_after_a_crash(families: &[Family]) {
    let mut server = launch().set("shared_buffers=4MB").start();
    let (mut client, mut writer, mut random) = (server.connect(), server.connect(), Rng::with_seed(1));
    client.run(EXTENSIONS);
    for (table, family) in families.iter().enumerate() {
        family.create(table, 1200, &mut client);
        let (done, mut own) = (AtomicBool::new(false), random.fork());
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let turns = (0..200).take_while(|&turn| turn < 10 || !done.load(Relaxed));
                turns.for_each(|_| family.change(table, &mut writer, &mut own));
            });
            (0..2).for_each(|_| compare_all(table, family, &mut client, &mut random));
            done.store(true, Relaxed);
        });
    }

    // The crash finds a transaction open, and committed entries that only the log has.
    writer.run("BEGIN");
    for (table, family) in families.iter().enumerate() {
        writer.run(&family.insert(table, "1, 100"));
        client.run(&family.insert(table, "2000, 2200"));
    }
    server.signal(libc::SIGKILL);
    server.resume(&[]);
    let mut client = server.connect();
    for (table, family) in families.iter().enumerate() {
        assert_eq!(client.run(&format!("SELECT count(*) FROM t{table} WHERE id >= 2000")), "201");
        compare_all(table, family, &mut client, &mut random);
    }
}

#[test]
fn gin_agrees_with_a_sequential_scan_beside_a_writer_and_after_a_crash() {
    agree_beside_a_writer_and_after_a_crash(GIN);
}

#[test]
fn gist_agrees_with_a_sequential_scan_beside_a_writer_and_after_a_crash() {
    agree_beside_a_writer_and_after_a_crash(GIST);
}

#[test]
fn hash_brin_and_spgist_agree_with_a_sequential_scan_beside_a_writer_and_after_a_crash() {
    agree_beside_a_writer_and_after_a_crash(OTHERS);
}

/// Its lists span many leaves, and are built from many runs of several workers.
#[test]
fn long_lists_are_built_appended_to_intersected_and_recovered_whole() {
    let mut server = launch().set("maintenance_work_mem=1MB").start();
    let mut client = server.connect();
    let lists = family(
        "int[]",
        "ARRAY[-1, -2 - n % 2, -10 - n % 9, n % 50, 100 + n % 900]",
        "gin (v)",
        &[
            "v @> ARRAY[-1]",
            "v @> ARRAY[-1, -2]",
            "v @> ARRAY[-1, -3, -10 - $1]",
            "v @> ARRAY[-2, $2]",
            "v @> ARRAY[-1, -10 - $1, 100 + $3]",
        ],
    );
    lists.create(0, 60_000, &mut client);
    server.signal(libc::SIGKILL);
    server.resume(&[]);
    compare_all(0, &lists, &mut server.connect(), &mut Rng::with_seed(1));
}

#[test]
fn each_method_keeps_several_reads_of_the_table_in_flight() {
    let server = launch().set("io_method=worker").set("autovacuum=off").start();
    let mut client = server.connect();
    client.run(EXTENSIONS);
    client.run(
        "CREATE TABLE t (tags int[], span int4range, code int, zone int, filler text) WITH (fillfactor = 10);
         INSERT INTO t SELECT ARRAY[k], int4range(k, k + 1), k, k, repeat('x', 1200)
         FROM (SELECT n % 3 k FROM generate_series(1, 600) n) s;
         CREATE INDEX ON t USING gin (tags); CREATE INDEX ON t USING gist (span); CREATE INDEX ON t USING hash (code);
         CREATE INDEX ON t USING brin (zone) WITH (pages_per_range = 1); ANALYZE t; SET enable_seqscan = off",
    );
    for condition in ["tags @> '{1}'", "span @> 1", "code = 1", "zone = 1"] {
        let mut figures = |window: usize| {
            client.run(&format!("SET effective_io_concurrency = {window}; SELECT pg_buffercache_evict_relation('t')"));
            let plan = client.run(&format!("EXPLAIN (ANALYZE, IO) SELECT max(filler) FROM t WHERE {condition}"));
            let line = plan.lines().find(|line| line.contains("Table I/O")).unwrap_or_else(|| panic!("{plan}"));
            let figure =
                |name: &str| line.split(' ').find_map(|word| word.strip_prefix(name)?.parse::<f64>().ok()).unwrap();
            (figure("wanted="), figure("depth=") * figure("pages/read="))
        };
        let ((wanted, ahead), (_, on_demand)) = (figures(64), figures(0));
        assert!(wanted > 100.0 && ahead > 2.0 && on_demand <= 1.0, "{condition}: {wanted} {ahead} {on_demand}");
    }
}

#[test]
fn a_dictionary_keeps_its_files_until_it_is_altered() {
    let mut server = launch().start();
    let (folder, mut client) = (server.launch().data().join("tsearch_data"), server.connect());
    std::fs::create_dir(&folder).unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.join(name), bytes).unwrap();
    write("cars.syn", "\u{feff}Auto car\r\nlorry truck*\r\n".as_bytes());
    write("latin.stop", b"caf\xe9\n");
    client.run("CREATE TEXT SEARCH DICTIONARY cars (template = synonym, synonyms = cars)");
    assert!(client.fail("CREATE TEXT SEARCH DICTIONARY d (template = simple, stopwords = latin)").contains("22021"));
    assert!(client.fail("CREATE TEXT SEARCH DICTIONARY d (template = simple, stopwords = '../x')").contains("22023"));

    write("cars.syn", b"auto vehicle\n");
    server.restart(&[]);
    let mut client = server.connect();
    assert_eq!(client.run("SELECT ts_lexize('cars', 'AUTO'), ts_lexize('cars', 'lorry')"), "{car}|{truck}");
    client.run("ALTER TEXT SEARCH DICTIONARY cars (dummy)");
    assert_eq!(client.run("SELECT ts_lexize('cars', 'AUTO'), ts_lexize('cars', 'lorry') IS NULL"), "{vehicle}|t");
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
