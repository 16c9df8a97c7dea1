//! The built-in functions' reference page, and the encodings of a client's text and files.

use std::{env, fs};

use harness::message;

use crate::launch;
use crate::samples::create_extensions;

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
fn a_refused_file_gets_its_line_and_a_likely_cause() {
    let server = launch().start();
    let mut client = server.connect();
    client.run("CREATE TABLE people (id int, name text, born date)");
    let cases: [(&str, &[u8], &str, &str); 6] = [
        ("FORMAT csv", b"1;Ann, B;1990-03-25\n", "line 1, column id", "DELIMITER ';'"),
        ("FORMAT text", b"1,Ann,1990-03-25\n", "line 1, column id", "FORMAT csv"),
        ("FORMAT csv", b"1,Ann,\n2,Jos\xe9,\n", "line 2", "ENCODING 'WIN1252'"),
        ("FORMAT csv", b"\xff\xfe1\0,\0,\0\n\0", "line 1", "UTF-16"),
        ("FORMAT csv, ENCODING 'WIN1252'", b"1,Ann,\n2,\x81,\n", "line 2", "another encoding"),
        ("FORMAT csv", b"1,Ann,25/03/1990\n", "line 1, column born", "DateStyle"),
    ];
    for (options, file, place, cause) in cases {
        client.exchange(&[message::query(&format!("COPY people FROM STDIN ({options})"))]);
        client.send(&[message::frame(b'd', file), message::frame(b'c', b"")].concat()).unwrap();
        let error = client.replies().remove(0);
        assert!(error.field('W').unwrap().contains(place), "{:?}", error.field('W'));
        assert!(error.field('H').is_some_and(|hint| hint.contains(cause)), "{cause}: {:?}", error.field('H'));
    }
}

/// `UPDATE=1` rewrites the page.
#[test]
fn the_reference_lists_every_function() {
    const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/functions.md");
    const HEAD: &str = "# Functions

Generated from `pg_proc` by `UPDATE=1 cargo test --test suite the_reference`. Each does what PostgreSQL's function of
that name does. A star marks one that needs `CREATE EXTENSION`.
";
    let server = launch().start();
    let mut client = server.connect();
    create_extensions(&mut client);
    let page = format!("{HEAD}\n{}\n", client.run(include_str!("functions.sql")));
    if env::var_os("UPDATE").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    assert!(fs::read_to_string(PAGE).unwrap() == page, "docs/functions.md is out of date: run this test with UPDATE=1");
}
