//! `forerun backup`, `restore` and `check`, and giving space back.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use harness::{Client, Server};

use crate::launch;

const SCHEMA: &str = "CREATE TABLE accounts (id int PRIMARY KEY, balance int, note text);
    INSERT INTO accounts SELECT n, 0, repeat(md5(n::text), 10) FROM generate_series(1, 3000) n;
    CREATE TABLE transfers (n serial PRIMARY KEY)";
/// Each transfer adds one to some balance.
const STATE: &str = "SELECT (SELECT count(*) FROM transfers), sum(balance), count(*) FROM accounts";

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn transfer(client: &mut Client) {
    let id = fastrand::u32(1..=3000);
    client.run(&format!(
        "UPDATE accounts SET balance = balance + 1, note = repeat(md5(note), 10) WHERE id = {id};
         INSERT INTO transfers DEFAULT VALUES; CREATE TABLE scratch AS SELECT * FROM accounts LIMIT 200; DROP TABLE scratch"
    ));
}

fn restored(arguments: &[&str]) -> String {
    let launch = launch();
    launch.tool(&[&["restore"], arguments].concat()).unwrap();
    launch.tool(&["check"]).unwrap();
    launch.start().connect().run(STATE)
}

#[test]
fn a_backup_under_load_restores_to_its_end_or_to_a_chosen_time() {
    let place = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (backup, archive) = (place.path().join("backup"), place.path().join("archive"));
    let launch = launch().set("max_wal_size=2MB").set("shared_buffers=1MB");
    let mut server = launch.set(&format!("archive_directory={}", text(&archive))).start();
    server.connect().run(SCHEMA);
    let (mut client, done) = (server.connect(), AtomicBool::new(false));
    (0..20).for_each(|_| transfer(&mut client));
    std::thread::scope(|threads| {
        threads.spawn(|| {
            while !done.load(Relaxed) {
                transfer(&mut client)
            }
        });
        let outcome = server.launch().tool(&["backup", text(&backup)]);
        done.store(true, Relaxed);
        outcome.unwrap();
    });
    let work = |server: &Server| {
        let mut client = server.connect();
        (0..30).for_each(|_| transfer(&mut client));
        (client.run(STATE), client.run("SELECT clock_timestamp()"))
    };
    let first = work(&server);
    work(&server);
    server.signal(libc::SIGKILL);
    server.resume(&[]);
    let (second, last) = (work(&server), work(&server));
    server.connect().run("SELECT pg_switch_wal()");

    let state = restored(&[text(&backup)]);
    let [transfers, balance, accounts] = state.split('|').collect::<Vec<_>>()[..] else { panic!("{state}") };
    assert!(transfers == balance && transfers.parse::<u32>().unwrap() >= 20 && accounts == "3000", "{state}");
    let with_archive = [text(&backup), "--archive", text(&archive)];
    for (state, time) in [first, second] {
        assert_eq!(restored(&[&with_archive[..], &["--until", &time]].concat()), state);
    }
    assert_eq!(restored(&with_archive), last.0);

    let refusal = |more: &[&str]| crate::launch().tool(&[&["restore"], &with_archive[..], more].concat()).unwrap_err();
    assert!(refusal(&["--until", "2001-01-01"]).contains("cannot be restored to an earlier time"));
    assert!(refusal(&["--until", "2999-01-01"]).contains("before the chosen time"));
    assert!(server.launch().tool(&["restore", text(&backup)]).unwrap_err().contains("is not empty"));
    let mut segments: Vec<_> = fs::read_dir(&archive).unwrap().map(|entry| entry.unwrap().path()).collect();
    segments.sort();
    fs::remove_file(&segments[segments.len() - 4]).unwrap();
    assert!(refusal(&[]).contains("the log is damaged or missing"));
    fs::File::options().write(true).open(backup.join("base/1.0")).unwrap().write_all_at(b"?", 5000).unwrap();
    assert!(crate::launch().tool(&["check", "-D", text(&backup)]).unwrap_err().contains("invalid page"));
}

#[test]
fn check_finds_damaged_pages_and_an_index_that_disagrees_with_its_table() {
    let mut server = launch().start();
    let mut client = server.connect();
    client.run(SCHEMA);
    client.run("CREATE INDEX ON accounts (lower(note)) WHERE id > 5; DELETE FROM accounts WHERE id % 7 = 0");
    let file =
        |client: &mut Client, name| client.run(&format!("SELECT relfilenode FROM pg_class WHERE relname = '{name}'"));
    let [table, index] =
        ["transfers", "accounts_pkey"].map(|name| server.file(format!("base/{}.0", file(&mut client, name))));
    client.run("INSERT INTO transfers DEFAULT VALUES; CHECKPOINT");
    let old_index = fs::read(&index).unwrap();
    client.run("INSERT INTO accounts VALUES (-1, 0, '')");
    assert!(server.launch().tool(&["check"]).unwrap_err().contains("another server"));
    server.signal(libc::SIGINT);
    assert!(server.launch().tool(&["check"]).unwrap().contains("checked 2 tables, 3 indexes"));

    // A write that the disk lost leaves a page with a good checksum.
    fs::write(&index, old_index).unwrap();
    fs::File::options().write(true).open(table).unwrap().write_all_at(b"?", 5000).unwrap();
    let said = server.launch().tool(&["check"]).unwrap_err();
    assert!(said.contains("index postgres.public.accounts_pkey: row (") && said.contains("found 2 faults"), "{said}");
    assert!(said.contains("table postgres.public.transfers: invalid page in block 0"), "{said}");
}

#[test]
fn space_comes_back_by_itself_once_a_long_snapshot_ends() {
    let mut server = launch().start();
    let (mut client, mut reader) = (server.connect(), server.connect());
    client.run("CREATE TABLE queue (id serial PRIMARY KEY, body text); INSERT INTO queue (body) VALUES ('stays')");
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM queue");
    client.run("INSERT INTO queue (body) SELECT repeat(md5(n::text), 10) FROM generate_series(1, 10000) n");
    client.run("DELETE FROM queue WHERE id > 1");
    client.run("VACUUM queue");
    assert_eq!(client.run("SELECT pg_relation_size('queue') > 3000000"), "t");
    reader.run("COMMIT");
    client.wait_for("SELECT pg_relation_size('queue')", "16384");
    client.run("INSERT INTO queue (body) SELECT md5(n::text) FROM generate_series(1, 1000) n");
    server.signal(libc::SIGKILL);
    server.resume(&[]);
    assert_eq!(server.connect().run("SELECT count(*), min(id) FROM queue"), "1001|1");
}
