//! The statements of `tests/sql`, with words changed. Each is run and rolled back.

use std::fs;

use harness::message::{self, frame};
use harness::script;

use super::{Session, mutate};

/// How many of a script's statements are mutated in one round, and how often each.
const STATEMENTS: usize = 150;
const MUTANTS: usize = 4;

pub fn scripts() -> Vec<Vec<String>> {
    let directory = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/sql")).unwrap();
    let mut paths = Vec::from_iter(directory.map(|entry| entry.unwrap().path()));
    paths.sort();
    paths.iter().map(|path| script::statements(&fs::read_to_string(path).unwrap())).collect()
}

pub fn mutate_script(session: &mut Session<'_>, scripts: &[Vec<String>]) {
    let statements = session.random.choice(scripts).unwrap();
    session.query("CREATE SCHEMA scratch");
    for statement in statements {
        let is_chosen = session.random.usize(..statements.len()) < STATEMENTS;
        for round in (0..MUTANTS).filter(|_| is_chosen) {
            let donor = session.random.choice(statements).unwrap();
            let mutate = if round == 0 { mutate::text } else { mutate::words };
            let mutant = mutate(&mut session.random, statement, donor);
            run_and_roll_back(session, &mutant);
        }
        // These make what the later statements name.
        if ["CREATE", "INSERT", "ALTER TABLE", "DROP"].iter().any(|start| statement.starts_with(start)) {
            session.query(statement);
        }
    }
    session.query("DISCARD ALL");
    session.query("DROP OWNED BY fuzzer CASCADE");
    session.server.connect().run("GRANT CREATE ON DATABASE postgres TO fuzzer");
}

fn run_and_roll_back(session: &mut Session<'_>, sql: &str) {
    // The CopyDone ends a COPY FROM STDIN, and is ignored after anything else.
    let request = [message::run("BEGIN", &[]), message::run(sql, &[]), frame(b'c', b""), message::sync()];
    session.attempt(&request.concat(), sql.as_bytes());
    session.client.run("ROLLBACK");
}
