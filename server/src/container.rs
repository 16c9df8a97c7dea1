//! The command line of PostgreSQL's Docker image.
//!
//! There the program is also known as `postgres` and as `docker-entrypoint.sh`. Under either name it listens as that
//! image does, and under the second it gives way to any other command.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;

use types::{Result, error};

const DEFAULTS: [&str; 4] = ["-h", "*", "-k", "/var/run/postgresql"];

/// The words as `forerun` takes them. It does not return if they name another program that can be run.
pub fn translate(mut words: Vec<OsString>) -> Result<Vec<OsString>> {
    let is = |word: Option<&OsString>, name: &str| word.is_some_and(|word| Path::new(word).ends_with(name));
    if is(words.first(), "docker-entrypoint.sh") {
        match words.get(1) {
            program if is(program, "postgres") || is(program, "forerun") => drop(words.remove(0)),
            Some(program) if !program.as_encoded_bytes().starts_with(b"-") => {
                let cause = std::process::Command::new(program).args(&words[2..]).exec();
                return Err(error!(UNDEFINED_FILE, "could not run {program:?}: {cause}"));
            }
            _ => {}
        }
    } else if !is(words.first(), "postgres") {
        return Ok(words);
    }
    words.splice(1..1, DEFAULTS.map(OsString::from));
    Ok(words)
}
