//! Seeded properties of JSON, arrays, rows and ranges.

use std::collections::BTreeMap;

use fastrand::Rng;
use harness::Client;

use crate::launch;

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// Full of what the text forms must quote.
fn awkward_text(random: &mut Rng) -> String {
    let pieces = ["a", "é", " ", "\"", "\\", ",", "(", ")", "{", "}", "[", "]", "NULL", "'", "\t", "😀"];
    (0..random.usize(..5)).map(|_| pick(random, &pieces)).collect()
}

/// As it might be written, and as `jsonb` prints it.
fn document(random: &mut Rng, depth: u32) -> (String, String) {
    let string = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\t', "\\t"));
    let count = if depth == 3 && random.u8(..8) == 0 { 300 } else { random.usize(..5) };
    match random.u8(..if depth == 0 { 4 } else { 8 }) {
        0 => [("1e2", "100"), ("-0", "0"), ("1.50", "1.50"), ("25E-1", "2.5"), ("-1e20", "-100000000000000000000")]
            .map(|(written, printed)| (written.to_owned(), printed.to_owned()))[random.usize(..5)]
        .clone(),
        1 => [random.i64(..).to_string()].map(|text| (text.clone(), text))[0].clone(),
        2 => [pick(random, &["null", "true", "false"])].map(|text| (text.to_owned(), text.to_owned()))[0].clone(),
        3 => [string(&awkward_text(random))].map(|text| (text.replace('é', "\\u00e9"), text))[0].clone(),
        4 | 5 => {
            let (written, printed): (Vec<_>, Vec<_>) = (0..count).map(|_| document(random, depth - 1)).unzip();
            (format!("[ {}]", written.join(" ,")), format!("[{}]", printed.join(", ")))
        }
        _ => {
            let (mut written, mut kept) = (Vec::new(), BTreeMap::new());
            for _ in 0..count {
                let (key, (value, printed)) = (awkward_text(random), document(random, depth - 1));
                written.push(format!("{}:{value}", string(&key)));
                kept.insert((key.len(), key.clone()), format!("{}: {printed}", string(&key)));
            }
            (format!("{{{} }}", written.join(",")), format!("{{{}}}", Vec::from_iter(kept.into_values()).join(", ")))
        }
    }
}

fn path(random: &mut Rng, depth: u32, start: &str) -> String {
    if depth == 0 {
        return pick(random, &[start, "1.5", "-2", "\"a\\n\"", "$x", "null"]).into();
    }
    let inner = path(random, depth - 1, start);
    let condition = |random: &mut Rng| {
        let (left, right) = (path(random, depth - 1, "@"), path(random, depth - 1, "@"));
        match random.u8(..4) {
            0 => format!("exists({left}) || !({right} == 1) && ({left} < 2) is unknown"),
            1 => format!("{left} like_regex \"a\" flag \"i\""),
            2 => format!("(exists({left})).type() starts with \"b\""),
            _ => format!("{left} >= {right}"),
        }
    };
    match random.u8(..5) {
        0 => format!("({inner}) {} ({})", pick(random, &["+", "-", "*", "/", "%"]), path(random, depth - 1, start)),
        1 => format!("-({inner})"),
        2 => format!("({inner}) ? ({})", condition(random)),
        _ => format!(
            "({inner}){}",
            pick(random, &[".a", "[*]", ".*", ".**{1 to 2}", "[0, 1 to last]", ".size()", ".keyvalue()"])
        ),
    }
}

/// Copies a table through a file in each format, and compares the texts of the rows.
fn assert_copies_alike(client: &mut Client, file: &std::path::Path, table: &str) {
    for format in ["text", "binary"] {
        let file = literal(&file.to_string_lossy());
        client.run(&format!("CREATE TABLE copied (LIKE {table}); COPY {table} TO {file} (FORMAT {format})"));
        client.run(&format!("COPY copied FROM {file} (FORMAT {format})"));
        let [original, copy] =
            [table, "copied"].map(|name| client.run(&format!("SELECT t::text FROM {name} t ORDER BY 1")));
        assert_eq!(original, copy, "{format}");
        client.run("DROP TABLE copied");
    }
}

#[test]
fn jsonb_keeps_the_meaning_of_its_text_and_finds_every_key() {
    let server = launch().start();
    let (mut client, mut random) = (server.connect(), Rng::with_seed(1));
    client.run("CREATE TABLE docs (j json, b jsonb, p jsonpath)");
    for _ in 0..150 {
        let ((written, printed), path) = (document(&mut random, 3), literal(&path(&mut random, 3, "$")));
        let written = literal(&written);
        assert_eq!(client.run(&format!("INSERT INTO docs VALUES ({written}, {written}, {path}) RETURNING b")), printed);
    }
    let broken = "SELECT count(*) FROM docs WHERE NOT (j::jsonb = b AND b @> b AND jsonb_pretty(b)::jsonb = b
        AND p::text::jsonpath::text = p::text AND jsonb_typeof(b) = json_typeof(j))";
    assert_eq!(client.run(broken), "0");
    let lost = "SELECT count(*) > 100, bool_and(b -> key = value AND (j -> key)::jsonb = value AND NOT b - key ? key)
        FROM docs, jsonb_each(CASE WHEN jsonb_typeof(b) = 'object' THEN b END)";
    assert_eq!(client.run(lost), "t|t");
    let silent = "SELECT count(jsonb_path_query_array(b, p, '{\"x\": [1]}', true)) FROM docs";
    assert_eq!(client.run(silent), "150");
    assert_copies_alike(&mut client, &server.file("docs.copy"), "docs");
}

#[test]
fn nested_containers_survive_their_text_and_binary_forms_and_a_restart() {
    let mut server = launch().start();
    let (mut client, mut random) = (server.connect(), Rng::with_seed(2));
    client.run(
        "CREATE TYPE tone AS ENUM ('low', 'a \"b\"', ''); CREATE TYPE words AS RANGE (subtype = text);
         CREATE DOMAIN short AS text CHECK (length(VALUE) < 50);
         CREATE TYPE part AS (t short, ts short[], n numeric, tone tone, w words, ws words_multirange);
         CREATE TABLE wholes (p part, ps part[])",
    );
    for _ in 0..100 {
        let mut text = || if random.u8(..6) == 0 { "NULL".into() } else { literal(&awkward_text(&mut random)) };
        let (a, b, c) = (text(), text(), text());
        let range = format!("words(least({a}, {b}), greatest({a}, {b}), '(]')");
        let tone = format!("(enum_range(NULL::tone))[{}]", random.u8(..4));
        let part = format!(
            "({a}, ARRAY[[{b}, {c}]], {}.5, {tone}, {range}, words_multirange({range}, words({c}, NULL)))::part",
            random.i64(..)
        );
        client.run(&format!("INSERT INTO wholes VALUES ({part}, array_fill({part}, '{{2,1}}', '{{-1,3}}'))"));
    }
    let before = client.run("TABLE wholes ORDER BY p");
    server.restart(&[]);
    let mut client = server.connect();
    assert_eq!(client.run("TABLE wholes ORDER BY p"), before);
    assert_eq!(
        client.run("SELECT bool_and(p::text::part = p AND ps::text::part[] = ps AND ps[0][3] = p) FROM wholes"),
        "t"
    );
    assert_eq!(client.fail("SELECT repeat('x', 50)::short"), "23514");
    assert_copies_alike(&mut client, &server.file("wholes.copy"), "wholes");
}

#[test]
fn multiranges_behave_as_sets_of_points() {
    let server = launch().start();
    let (mut client, mut random) = (server.connect(), Rng::with_seed(3));
    // Bit 2n stands for the number n, and bit 2n + 1 for all those between it and the next.
    let mut multirange = || {
        let (mut ranges, mut points) = (Vec::new(), 0u32);
        for _ in 0..random.u8(..4) {
            let low = random.u32(..22);
            let high = low + random.u32(..8);
            points |= (2 << high) - (1 << low);
            ranges.push(format!(
                "{}{},{}{}",
                ["[", "("][low as usize % 2],
                low / 2,
                high.div_ceil(2),
                ["]", ")"][high as usize % 2]
            ));
        }
        (format!("'{{{}}}'::nummultirange", ranges.join(",")), points)
    };
    for _ in 0..200 {
        let ((a, in_a), (b, in_b)) = (multirange(), multirange());
        let points = |set: String| {
            format!("(SELECT coalesce(sum(1 << i), 0) FROM generate_series(0, 29) i WHERE {set} @> i / 2.0)")
        };
        let sets = ["+", "*", "-"].map(|operator| points(format!("({a} {operator} {b})"))).join(", ");
        let tests = [in_a & in_b != 0, in_a & in_b == in_b, in_a == in_b].map(|holds| if holds { "t" } else { "f" });
        assert_eq!(
            client.run(&format!("SELECT {sets}, {a} && {b}, {a} @> {b}, {a} = {b}")),
            format!("{}|{}|{}|{}", in_a | in_b, in_a & in_b, in_a & !in_b, tests.join("|")),
            "{a} and {b}"
        );
    }
}

#[test]
fn damaged_text_is_refused_as_bad_input() {
    let server = launch().start();
    let (mut client, mut random) = (server.connect(), Rng::with_seed(4));
    client.run("CREATE TYPE pair AS (a text[], b int4range)");
    for round in 0..1500 {
        let (ty, text) = match round % 5 {
            0 => ("jsonb", document(&mut random, 2).0),
            1 => ("jsonpath", path(&mut random, 2, "$")),
            2 => ("pair[]", r#"[0:0]={"(\"{a,é}\",\"[1,2)\")"}"#.into()),
            3 => ("pair", r#"("{a,""é""}","[1,2)")"#.into()),
            _ => ("nummultirange", r#"{[1,"2"), empty, (,0]}"#.into()),
        };
        let mut text: Vec<char> = text.chars().collect();
        let place = random.usize(..=text.len());
        let added = awkward_text(&mut random) + pick(&mut random, &["", "\\u", "\\ud83d", "0x", "1e", "."]);
        text.splice(place..(place + random.usize(..4)).min(text.len()), added.chars());
        let sql = format!("SELECT {}::{ty}::text::{ty}", literal(&String::from_iter(text)));
        if let Err(failure) = client.try_rows(&sql) {
            assert!(failure.state.starts_with("22") || failure.state == "42601", "{sql}: {failure:?}");
        }
    }
}

#[test]
fn deep_nesting_is_an_error_and_not_a_crash() {
    let server = launch().start();
    let mut client = server.connect();
    assert_eq!(client.run("SELECT length((repeat('[', 8000) || repeat(']', 8000))::jsonb::text)"), "16000");
    for sql in [
        "SELECT repeat('[', 1000000)::jsonb",
        "SELECT repeat('(', 1000000)::jsonpath",
        "SELECT ('1' || repeat('+1', 1000000))::jsonpath",
        "SELECT jsonb_path_query('1', ('$' || repeat('[*]', 1000000))::jsonpath)",
        "WITH RECURSIVE t(r) AS (SELECT ROW(1) UNION ALL SELECT ROW(ARRAY[r]) FROM t) SELECT max(r) FROM t",
    ] {
        assert_eq!(client.fail(sql), "54001", "{sql}");
    }
}
