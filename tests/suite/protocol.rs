use std::io::{Read, Write};

use harness::Client;
use harness::message::{bind, describe, execute, frame, packet, parse, query, run, startup, sync};

use crate::launch;

#[test]
fn a_query_string_is_one_transaction_and_errors_point_at_characters() {
    let server = launch().start();
    let mut client = server.connect();
    assert_eq!(
        client.exchange(&[query("SELECT 1 AS a; SELECT 'é'")]),
        "T a:23, D 1, C SELECT 1, T ?column?:25, D é, C SELECT 1, Z I"
    );
    assert_eq!(client.exchange(&[query("-- ping")]), "I, Z I");
    assert_eq!(client.exchange(&[run(";", &[]), sync()]), "1, 2, I, Z I");
    assert_eq!(client.fail("CREATE TABLE t (i int); SELECT 1 / 0"), "22012");
    client.begin("SELECT 'ééé' FROM t");
    let error = client.replies().remove(0);
    assert_eq!((error.text(), error.field('P')), ("42P01".into(), Some("19".into())));
}

#[test]
fn a_pipeline_is_one_transaction_and_an_error_skips_to_its_sync() {
    let server = launch().start();
    let mut client = server.connect();
    client.run("CREATE TABLE t (i int PRIMARY KEY)");
    let insert = |value| run("INSERT INTO t VALUES ($1)", &[value]);
    let replies = client.exchange(&[insert("1"), insert("1"), insert("2"), sync(), insert("3"), sync()]);
    assert_eq!(replies, "1, 2, C INSERT 0 1, 1, 2, E 23505, Z I");
    assert_eq!(client.exchange(&[]), "1, 2, C INSERT 0 1, Z I");
    assert_eq!(client.run("TABLE t"), "3");

    client.send(&[run("SELECT 7", &[]), frame(b'H', &[])].concat()).unwrap();
    assert_eq!([(); 4].map(|()| client.receive().unwrap().kind), ['1', '2', 'D', 'C']);
}

#[test]
fn a_pipeline_that_is_written_whole_before_any_reading_does_not_deadlock() {
    let server = launch().start();
    let mut client = server.connect();
    let (value, count) = ("x".repeat(4000), 5000);
    let one = [bind("", "echo", &[&value]), execute("", 0)].concat();
    client.send(&[parse("echo", "SELECT $1::text"), one.repeat(count), sync()].concat()).unwrap();
    assert_eq!(client.outcome().unwrap(), vec![value; count]);
}

#[test]
fn suspended_portals_keep_their_snapshots_and_share_names_with_sql() {
    let server = launch().start();
    let mut client = server.connect();
    client.run("CREATE TABLE t AS SELECT generate_series(1, 5) AS i");
    client.run("BEGIN");
    let opened = client.exchange(&[parse("all", "SELECT i FROM t"), bind("p", "all", &[]), execute("p", 2), sync()]);
    assert_eq!(opened, "1, 2, D 1, D 2, s, Z T");
    let updated = [parse("", "UPDATE t SET i = -i RETURNING i"), bind("", "", &[]), execute("", 1), sync()];
    assert_eq!(client.exchange(&updated), "1, 2, D -1, s, Z T");
    assert_eq!(client.run("MOVE 1 IN p; SELECT sum(i) FROM t"), "-15");
    assert_eq!(client.exchange(&[execute("p", 0), sync()]), "D 4, D 5, C SELECT 2, Z T");

    let declared =
        [run("DECLARE c CURSOR FOR SELECT $1::int8 AS n", &["9"]), describe('P', "c"), execute("c", 0), sync()];
    assert_eq!(client.exchange(&declared), "1, 2, C DECLARE CURSOR, T n:20, D 9, C SELECT 1, Z T");
    client.run("COMMIT; DEALLOCATE \"all\"");
    assert_eq!(client.exchange(&[execute("p", 0), sync()]), "E 34000, Z I");
    assert_eq!(client.exchange(&[bind("", "all", &[]), sync()]), "E 26000, Z I");
}

#[test]
fn prepared_statements_follow_the_schema() {
    let server = launch().start();
    let (mut client, mut other) = (server.connect(), server.connect());
    other.run("CREATE TABLE t (i int, v varchar(5)); INSERT INTO t VALUES (1, 'old')");
    let described = client.exchange(&[parse("s", "SELECT * FROM t WHERE i = $1 LIMIT $2"), describe('S', "s"), sync()]);
    assert_eq!(described, "1, t 23|20, T i:23|v:1043, Z I");
    let call = [bind("", "s", &["1", "1"]), execute("", 0), sync()];
    assert_eq!(client.exchange(&call), "2, D 1|old, C SELECT 1, Z I");
    other.run("DROP TABLE t; CREATE TABLE t (i int, v varchar(5)); INSERT INTO t VALUES (1, 'new')");
    assert_eq!(client.exchange(&call), "2, D 1|new, C SELECT 1, Z I");
    other.run("ALTER TABLE t ADD COLUMN extra int");
    client.send(&call.concat()).unwrap();
    let error = client.replies().remove(0);
    assert_eq!((error.text(), error.field('R')), ("0A000".into(), Some("RevalidateCachedQuery".into())));
}

#[test]
fn one_text_means_what_each_connection_says_it_does() {
    let server = launch().start();
    let (mut first, mut second) = (server.connect(), server.connect());
    first.run("CREATE SCHEMA s; CREATE TABLE t AS SELECT 'public' AS v; CREATE TABLE s.t AS SELECT 's' AS v");
    second.run("SET search_path = s; SET TimeZone = 'Asia/Tokyo'");
    for _ in 0..4 {
        assert_eq!([&mut first, &mut second].map(|client| client.run("TABLE t")), ["public", "s"]);
        let epoch = "SELECT extract(epoch FROM timestamptz '1970-01-02')::int";
        assert_eq!([&mut first, &mut second].map(|client| client.run(epoch)), ["86400", "54000"]);
    }
    first.run("CREATE TEMP TABLE t AS SELECT 'temporary' AS v");
    assert_eq!([&mut first, &mut server.connect()].map(|client| client.run("TABLE t")), ["temporary", "public"]);
    drop(first);
    second.wait_for("SELECT count(*) FROM pg_class WHERE relname = 't'", "2");
}

#[tokio::test]
async fn a_driver_exchanges_binary_values() {
    let server = launch().start();
    let address = format!("host=127.0.0.1 port={} user=postgres", server.port);
    let (client, connection) = tokio_postgres::connect(&address, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    let sql = "SELECT $1::int2 + 1, $2::float8 * 2, $3::text || '!', $4::bytea, $5::int4[] || 3, $6::bool";
    let row =
        client.query_one(sql, &[&7i16, &1.25f64, &"é", &&[0u8, 255][..], &vec![1, 2], &None::<bool>]).await.unwrap();
    assert_eq!((row.get(0), row.get(1), row.get(2)), (8i32, 2.5f64, "é!"));
    assert_eq!((row.get(3), row.get(4), row.get(5)), (vec![0u8, 255], vec![1i32, 2, 3], None::<bool>));
}

#[test]
fn copy_data_may_split_a_character_and_copy_fail_undoes_it() {
    let server = launch().start();
    let mut client = server.connect();
    client.run("CREATE TABLE t (v text)");
    assert_eq!(client.exchange(&[query("COPY t FROM STDIN")]), "G");
    assert_eq!(client.exchange(&[frame(b'd', b"\xc3"), frame(b'd', b"\xa9\n"), frame(b'c', b"")]), "C COPY 1, Z I");
    assert_eq!(client.exchange(&[run("COPY t FROM STDIN", &[]), sync()]), "1, 2, G");
    assert_eq!(client.exchange(&[frame(b'd', b"lost\n"), frame(b'f', b"no\0"), sync()]), "E 57014, Z I");
    assert_eq!(client.exchange(&[query("COPY t TO STDOUT")]), "H, d é, c, C COPY 1, Z I");
}

#[test]
fn only_the_right_secret_cancels_a_statement() {
    let server = launch().start();
    let (mut sleeper, mut watcher) = (server.connect(), server.connect());
    let cancel = |key: &[u8]| {
        let mut socket = server.socket();
        socket.write_all(&packet(80_877_102, key)).unwrap();
        assert_eq!(socket.read(&mut [0]).unwrap(), 0);
    };
    let state = format!("SELECT state FROM pg_stat_activity WHERE pid = {}", sleeper.pid());
    cancel(&sleeper.key);
    sleeper.begin("SELECT pg_sleep(600)");
    watcher.wait_for(&state, "active");
    cancel(&[&sleeper.key[..7], &[!sleeper.key[7]]].concat());
    assert_eq!(watcher.run(&state), "active");
    cancel(&sleeper.key);
    assert_eq!(sleeper.outcome().unwrap_err().state, "57014");

    sleeper.run("SET statement_timeout = '20ms'");
    assert_eq!(sleeper.fail("SELECT count(*) FROM generate_series(1, 1e15::int8)"), "57014");
    watcher.run(&format!("SELECT pg_terminate_backend({})", sleeper.pid()));
    assert_eq!(sleeper.exchange(&[]), "E 57P01");
}

#[test]
fn changed_settings_and_notifications_reach_the_client() {
    let server = launch().start();
    let mut client =
        server.connect_with(&[("application_name", "first"), ("options", "-c work_mem=5MB --a.b=c\\ d")]).unwrap();
    assert_eq!(client.run("SHOW work_mem; SHOW a.b"), "5MB\nc d");
    assert_eq!(
        client.exchange(&[query("BEGIN; SET TimeZone = 'Europe/Paris'")]),
        "C BEGIN, C SET, S TimeZone=Europe/Paris, Z T"
    );
    assert_eq!(client.exchange(&[query("ROLLBACK")]), "C ROLLBACK, S TimeZone=UTC, Z I");
    client.run("SET application_name = second; LISTEN news");
    assert_eq!(client.exchange(&[query("RESET ALL")]), "C RESET, S application_name=first, Z I");
    let mut sender = server.connect();
    sender.run("BEGIN; NOTIFY news, 'undone'; ROLLBACK; NOTIFY other; NOTIFY news, 'kept'");
    assert_eq!(client.receive().unwrap().text(), "news=kept");
    client.run("SET idle_in_transaction_session_timeout = 10; BEGIN");
    assert_eq!(client.exchange(&[]), "E 25P03");
}

#[test]
fn bad_messages_are_refused_and_harm_nobody_else() {
    let server = launch().start();
    let mut client = server.connect();
    let echo = || parse("", "SELECT $1::text");
    for (messages, expected) in [
        (vec![frame(b'Q', b"SELECT 1")], "E 08P01, Z I"),
        (vec![frame(b'Q', b"SELECT '\xff'\0")], "E 22021, Z I"),
        (vec![frame(b'P', b"\0SELECT 1\0\x01\x00"), sync()], "E 08P01, Z I"),
        (vec![frame(b'E', b"\0\0\0\0\0more"), sync()], "E 08P01, Z I"),
        (vec![describe('?', ""), sync()], "E 08P01, Z I"),
        (vec![parse("", "SELECT 1; SELECT 2"), sync()], "E 42601, Z I"),
        (vec![echo(), bind("", "", &[]), sync()], "1, E 08P01, Z I"),
        (vec![echo(), bind("", "", &["a\0b"]), sync()], "1, E 22021, Z I"),
        (vec![echo(), frame(b'B', b"\0\0\0\0\0\x01\xff\xff\xff\xfe\0\0"), sync()], "1, E 08P01, Z I"),
        (vec![frame(b'F', &[0; 10])], "E 42883, Z I"),
    ] {
        assert_eq!(client.exchange(&messages), expected);
    }
    for lost_framing in [frame(b'?', b""), b"Q\0\0\0\0".to_vec(), b"Q\x7f\xff\xff\xff".to_vec()] {
        assert_eq!(server.connect().exchange(&[lost_framing]), "E 08P01");
    }
    let greet = |bytes: Vec<u8>| Client::new(Box::new(server.socket())).exchange(&[bytes]);
    assert_eq!(greet(b"GET / HTTP/1.1\r\n\r\n".to_vec()), "E 08P01");
    assert_eq!(greet(startup(2 << 16, &[])), "E 0A000");
    assert!(greet(startup(3 << 16 | 9, &[])).starts_with("v, R, S"));
    assert_eq!(client.run("SELECT 'still here'"), "still here");
}

#[test]
fn texts_that_differ_in_their_literals_keep_their_own_values_and_errors() {
    let server = launch().start();
    let mut client = server.connect();
    client.run("CREATE TABLE t (id int8 PRIMARY KEY, small int2, code char(3), price numeric(5, 2), day date)");
    for id in 1..=9 {
        client.run(&format!("INSERT INTO t VALUES ({id}, -{id}, 'c{id}', {id}.005, '2024-02-0{id}')"));
        client.run(&format!("UPDATE t SET small = small + -{id} WHERE id = {id}"));
        let row = format!("{id}|-{}|c{id} |{id}.01|2024-02-0{id}", 2 * id);
        assert_eq!(client.run(&format!("SELECT * FROM t WHERE id = {id}")), row);
        assert_eq!(client.run(&format!("SELECT * FROM t WHERE code = 'c{id}' AND small < 70000")), row);
    }
    assert_eq!(client.fail("INSERT INTO t VALUES (10, 40000, 'c', 1.0, '2024-02-01')"), "22003");
    assert_eq!(client.fail("INSERT INTO t VALUES (10, 1, 'long', 1.0, '2024-02-01')"), "22001");
    client.begin("INSERT INTO t VALUES (10, 1, 'c', 1.0, '2024-02-30')");
    let error = client.replies().remove(0);
    assert_eq!((error.text(), error.field('P')), ("22008".into(), Some("40".into())));
}
