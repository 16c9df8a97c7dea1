//! COPY FROM on damaged files, which arrive in two messages that part anywhere.

use harness::message::{frame, query};

use super::{Session, mutate};

const OPTIONS: &[&str] = &[
    "FORMAT text",
    "FORMAT text, HEADER, DELIMITER '|', NULL '', ENCODING 'SJIS'",
    "FORMAT csv",
    "FORMAT csv, HEADER, QUOTE '''', ESCAPE '\\', NULL 'a'",
    "FORMAT binary",
];
const ROWS: &str = r#"VALUES (1, E'a,"b"\\\r\n\t''表|', date '2024-02-29', '{a,NULL}'::text[], 1.50),
    (NULL, '', NULL, '{}', 'NaN'), (-7, '\.', 'infinity', NULL, NULL)"#;

pub fn files(session: &mut Session<'_>) {
    session.client.run("CREATE TEMP TABLE loaded (i int, t varchar(20), d date, a text[], n numeric(6, 2))");
    for options in OPTIONS {
        session.client.begin(&format!("COPY ({ROWS}) TO STDOUT ({options})"));
        let chunks = session.client.replies().into_iter().filter(|reply| reply.kind == 'd');
        let file = Vec::from_iter(chunks.flat_map(|reply| reply.body));
        assert!(load(session, options, &file), "{options}");
        for round in 0..60 {
            let lenient = if round % 2 == 0 || options.ends_with("binary") { "" } else { ", ON_ERROR ignore" };
            let mutant = mutate::bytes(&mut session.random, &file);
            load(session, &format!("{options}{lenient}"), &mutant);
        }
    }
    session.query("SELECT loaded::text FROM loaded ORDER BY loaded");
    session.query("DROP TABLE loaded");
}

fn load(session: &mut Session<'_>, options: &str, file: &[u8]) -> bool {
    let (first, second) = file.split_at(session.random.usize(..=file.len()));
    let sql = format!("COPY loaded FROM STDIN ({options})");
    let request = [query(&sql), frame(b'd', first), frame(b'd', second), frame(b'c', b"")];
    session.attempt(&request.concat(), &[sql.as_bytes(), b": ", file].concat()).is_some()
}
