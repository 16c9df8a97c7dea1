//! Opens the data directories in `tests/stored`, which earlier versions wrote.
//!
//! `STORE=NAME cargo test stored` first adds one in the present format. One that has been released is never replaced.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use harness::script::{replay, replay_in};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stored");
const DATABASE: &str = "stored";

fn script(name: &str) -> String {
    fs::read_to_string(Path::new(FOLDER).join(name)).unwrap()
}

fn tar(action: &[&str], archive: &Path, data: &Path, members: &[&str]) {
    let status = Command::new("tar").args(action).arg(archive).arg("-C").arg(data).args(members).status();
    assert!(status.unwrap().success());
}

/// The server is killed, so that opening the directory also replays its log.
fn store(name: &str) {
    let mut server = crate::launch().set("autovacuum=off").start();
    let output = replay(&server, DATABASE, &script("contents.sql"));
    assert!(!output.contains("--> ERROR"), "{output}");
    server.signal(libc::SIGKILL);
    let archive = Path::new(FOLDER).join(format!("{name}.tar.gz"));
    tar(&["--owner=0", "--group=0", "--numeric-owner", "-czf"], &archive, &server.launch().data(), &["."]);
}

#[test]
fn stored_directories_open_whole() {
    env::var("STORE").into_iter().for_each(|name| store(&name));
    let files = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
    let archives: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "gz")).collect();
    assert!(!archives.is_empty());
    for archive in archives {
        let launch = crate::launch();
        fs::create_dir_all(launch.data()).unwrap();
        tar(&["--no-same-owner", "-xzf"], &archive, &launch.data(), &[]);
        let (mut server, checks) = (launch.start(), script("checks.sql"));
        assert_eq!(replay_in(&server, DATABASE, &checks), checks, "{}", archive.display());
        server.signal(libc::SIGINT);
        server.launch().tool(&["check"]).unwrap();
    }
}
