//! Every built-in function and every type's input, on values that are likely to break them.
//!
//! `FUZZ_SECONDS=3600` keeps the two random tests going, and `SEED` chooses where they start.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{env, fs};

use fastrand::Rng;
use harness::{Client, message};

use crate::launch;

/// A type, and values of it between semicolons. Any other type is tried with NULL alone.
const SAMPLES: &[(&str, &str)] = &[
    ("boolean", "t;f"),
    ("smallint", "1;0;-1;32767;-32768"),
    ("integer", "1;0;-1;7;2147483647;-2147483648"),
    ("bigint", "1;0;-1;9223372036854775807;-9223372036854775808"),
    ("oid", "0;23;1259;4294967295"),
    ("real", "1.5;0;-1;3e38;NaN;-Infinity"),
    ("double precision", "1.5;0;-1;1e308;5e-324;NaN;Infinity;-Infinity"),
    ("numeric", "1.5;0;-1;1e300;1e-300;NaN;Infinity;-Infinity"),
    ("money", "1.50;0;92233720368547758.07;-92233720368547758.08"),
    ("text", "a b;;é😀;%;\\;(;day;UTC;YYYY-MM-DD HH24;S9G999D99;%1$*2$s"),
    ("character", "a ;;é"),
    ("name", "a;;UTF8;LATIN1"),
    ("bytea", "abc;;\\x00ff"),
    ("bit", "101;;11111111111111111111111111111111111111111111111111111111111111111"),
    ("bit varying", "101;"),
    ("date", "2024-02-29;4714-11-24 BC;5874897-12-31;infinity;-infinity"),
    ("time without time zone", "12:34:56.789;00:00;24:00"),
    ("time with time zone", "12:34:56+02;00:00+15:59;24:00-15:59"),
    ("timestamp without time zone", "2024-02-29 12:00;4714-11-24 BC;294276-12-31 23:59:59.999999;infinity;-infinity"),
    ("timestamp with time zone", "2024-02-29 12:00+01;4714-11-24 00:00+00 BC;294276-12-31 23:59:59+00;infinity"),
    (
        "interval",
        "1 mon 2 days 03:00;0;-1 us;2147483647 mons 2147483647 days;-2147483648 days;2562047788 hours;infinity",
    ),
    ("uuid", "01890a5d-ac96-774b-bcce-b302099a8057;ffffffff-ffff-ffff-ffff-ffffffffffff"),
    ("inet", "10.1.2.3/8;0.0.0.0/0;255.255.255.255;::ffff:1.2.3.4"),
    ("cidr", "10.0.0.0/8;::/0"),
    ("macaddr", "08:00:2b:01:02:03"),
    ("macaddr8", "08:00:2b:01:02:03:04:05"),
    ("pg_lsn", "0/0;FFFFFFFF/FFFFFFFF"),
    ("pg_snapshot", "10:20:12,15"),
    ("point", "(1,2);(0,0);(NaN,Infinity);(1e308,-1e308)"),
    ("line", "{1,-1,0};{0,1,NaN}"),
    ("lseg", "[(0,0),(1,1)];[(0,0),(0,0)]"),
    ("box", "(1,1),(0,0);(0,0),(0,0)"),
    ("path", "[(0,0),(1,1),(2,0)];((0,0))"),
    ("polygon", "((0,0),(1,1),(2,0));((0,0))"),
    ("circle", "<(0,0),1>;<(0,0),0>"),
    ("tsvector", "a:1A b:2,16383;;a b"),
    ("tsquery", "a & !b:*;;a <2> (b | c);!a"),
    ("regconfig", "english;simple"),
    ("citext", "Ab;"),
    ("hstore", "a=>1, b=>NULL;"),
    ("json", "{\"a\": [1, null]};[];1"),
    ("jsonb", "{\"a\": [1, null]};[];1"),
    ("text[]", "{a,b};{};{NULL};{{a,b},{c,d}}"),
    ("integer[]", "{1,2};{};{NULL};[-2147483648:-2147483648]={1}"),
];
const EXTENSIONS: &str = "citext fuzzystrmatch hstore pg_trgm pgcrypto unaccent uuid-ossp";
/// Volatile functions are left out: they sleep, lock and end connections.
const SIGNATURES: &str = "SELECT quote_ident(proname), array_to_string(proargtypes::oid[]::regtype[], ',') FROM pg_proc
    WHERE provolatile <> 'v' AND prokind IN ('f', 'a') ORDER BY 1, 2";

fn create_extensions(client: &mut Client) {
    EXTENSIONS.split(' ').for_each(|name| drop(client.run(&format!("CREATE EXTENSION \"{name}\""))));
}

fn seeded() -> (Rng, Instant) {
    let number = |name| env::var(name).map_or(0, |text| text.parse().unwrap());
    (Rng::with_seed(number("SEED")), Instant::now() + Duration::from_secs(number("FUZZ_SECONDS")))
}

/// NULL in round 0.
fn argument(ty: &str, round: usize, random: &mut Rng) -> String {
    let ty = match ty {
        "anyarray" | "anycompatiblearray" => "integer[]",
        "anyelement" | "anycompatible" | "anynonarray" | "\"any\"" => "integer",
        _ => ty,
    };
    let samples = SAMPLES.iter().find(|(name, _)| *name == ty).map(|(_, all)| all.split(';').collect::<Vec<_>>());
    let cast = if ["bit", "character"].contains(&ty) {
        ty.replace("character", "bpchar").replace("bit", "\"bit\"")
    } else {
        ty.into()
    };
    match samples.filter(|_| round > 0 && random.u8(..12) > 0) {
        Some(all) => format!("'{}'::{cast}", all[random.usize(..all.len())]),
        None if ty.starts_with("any") => "NULL".into(),
        None => format!("NULL::{cast}"),
    }
}

/// Notes an internal error, and stops at a lost connection.
fn attempt(client: &mut Client, sql: &str, faults: &mut BTreeMap<String, String>) -> Option<Vec<String>> {
    let outcome = client.try_rows(sql);
    if let Err(failure) = &outcome {
        assert_ne!(failure.state, "08006", "{sql}");
        faults.extend(failure.state.starts_with("XX").then(|| (sql.to_owned(), failure.message.clone())));
    }
    outcome.ok()
}

#[test]
fn no_function_panics() {
    let server = launch().start();
    let (mut client, (mut random, deadline), mut faults) = (server.connect(), seeded(), BTreeMap::new());
    create_extensions(&mut client);
    let signatures = client.run(SIGNATURES);
    client.run("SET statement_timeout = '200ms'");
    for round in (0..).take_while(|&round| round < 6 || Instant::now() < deadline) {
        for (name, types) in signatures.lines().filter_map(|line| line.split_once('|')) {
            let arguments: Vec<_> = types.split_terminator(',').map(|ty| argument(ty, round, &mut random)).collect();
            attempt(&mut client, &format!("SELECT {name}({}) LIMIT 3", arguments.join(", ")), &mut faults);
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn whatever_a_type_reads_it_prints_and_reads_again() {
    let server = launch().start();
    let (mut client, (mut random, deadline), mut faults) = (server.connect(), seeded(), BTreeMap::new());
    create_extensions(&mut client);
    for _ in (0..).take_while(|&round| round < 40 || Instant::now() < deadline) {
        for (ty, samples) in SAMPLES.iter().filter(|(ty, _)| !["character", "text", "name", "bit"].contains(ty)) {
            let alphabet: Vec<_> = samples.chars().chain("09-é".chars()).collect();
            let mut text: Vec<_> = random.choice(samples.split(';').collect::<Vec<_>>()).unwrap().chars().collect();
            for _ in 0..random.usize(..3) {
                let start = random.usize(..=text.len());
                let end = text.len().min(start + random.usize(..2));
                text.splice(start..end, random.choice(&alphabet).copied().filter(|_| random.bool()));
            }
            let value = format!("$v${}$v$::{ty}::text", String::from_iter(text));
            if let Some(printed) = attempt(&mut client, &format!("SELECT {value}"), &mut faults) {
                let again = client.try_rows(&format!("SELECT {value}::{ty}::text"));
                faults
                    .extend((again.as_ref() != Ok(&printed)).then(|| (value, format!("{printed:?}, then {again:?}"))));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn text_is_converted_for_the_client() {
    let server = launch().start();
    let mut client = server.connect_with(&[("client_encoding", "latin1")]).unwrap();
    client.send(&message::frame(b'Q', b"SELECT ascii('\xe9'), chr(252) AS \"\xe4\"\0")).unwrap();
    let replies = client.replies();
    assert!(replies[0].body.contains(&0xe4));
    assert_eq!(replies[1].body, b"\0\x02\0\0\0\x03233\0\0\0\x01\xfc");
    assert_eq!(client.fail("SELECT chr(8364)"), "22P05");

    client.run("CREATE TABLE words (word text)");
    client.exchange(&[message::query("COPY words FROM STDIN (ENCODING 'SJIS')")]);
    // The second byte of this character is a backslash's, and the message ends before it.
    client.exchange(&[message::frame(b'd', b"\x95"), message::frame(b'd', b"\x5c\n"), message::frame(b'c', b"")]);
    assert_eq!(server.connect().run("TABLE words"), "表");
}

#[test]
#[ignore = "rewrites docs/functions.md"]
fn write_the_reference() {
    let server = launch().start();
    let mut client = server.connect();
    create_extensions(&mut client);
    let rows = client.run(include_str!("functions.sql"));
    let head = "# Functions\n\nGenerated from `pg_proc` by `cargo test --test suite write_the_reference -- --ignored`. Each does what\nPostgreSQL's function of that name does. A star marks one that needs `CREATE EXTENSION`.\n";
    fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/functions.md"), format!("{head}\n{rows}\n")).unwrap();
}
