//! Runs the scripts in `tests/sql`. `SCRIPT=word` picks those with the word in their names, and `UPDATE=1` rewrites
//! their expected output.

use std::{env, fs};

use harness::script::replay;

#[test]
fn scripts_give_their_expected_output() {
    let directory = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/sql")).unwrap();
    let mut paths: Vec<_> = directory.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.file_name().unwrap().to_str().unwrap().contains(&env::var("SCRIPT").unwrap_or_default()));
    paths.sort();
    assert!(!paths.is_empty());
    let server = crate::launch().set("autovacuum=off").start();
    let dictionaries = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/dictionaries");
    std::os::unix::fs::symlink(dictionaries, server.launch().data().join("tsearch_data")).unwrap();
    let mut differences = Vec::new();
    for path in paths {
        let (name, expected) = (path.file_stem().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        let actual = replay(&server, name, &expected);
        if env::var_os("UPDATE").is_some() {
            fs::write(&path, actual).unwrap();
        } else if !actual.lines().eq(expected.lines()) {
            let same = actual.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
            let around = |text: &str| text.lines().skip(same.saturating_sub(3)).take(8).collect::<Vec<_>>().join("\n");
            differences.push(format!(
                "{name}.sql:{}\nexpected:\n{}\ngot:\n{}",
                same + 1,
                around(&expected),
                around(&actual)
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}
