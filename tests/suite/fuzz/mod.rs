//! A seeded mutation fuzzer for everything that parses a client's bytes, and for the built-in functions.
//!
//! A fault is an internal error, a lost connection, a server that stops answering, or a value that does not survive
//! its own output. `FUZZ_SECONDS=3600 SEED=7 cargo test --test suite fuzz -- --nocapture` keeps it going.

mod calls;
mod copy;
mod input;
mod mutate;
mod sql;

use std::collections::BTreeMap;
use std::env;
use std::time::{Duration, Instant};

use fastrand::Rng;
use harness::message::{self, Reply};
use harness::{Client, Failure, Server};

use crate::samples::create_types;

type Target<'a> = &'a dyn Fn(&mut Session<'_>);

/// A connection as a role that can reach no file, so that no mutant can harm the machine.
struct Session<'a> {
    server: &'a Server,
    client: Client,
    random: Rng,
    attempts: u64,
    /// The first input that gave each kind of fault.
    faults: BTreeMap<String, String>,
}

impl<'a> Session<'a> {
    fn new(server: &'a Server, seed: u64) -> Self {
        let mut owner = server.connect();
        create_types(&mut owner);
        owner.run("CREATE ROLE fuzzer LOGIN; GRANT CREATE ON DATABASE postgres TO fuzzer");
        Self {
            server,
            client: Self::connect(server),
            random: Rng::with_seed(seed),
            attempts: 0,
            faults: BTreeMap::new(),
        }
    }

    fn connect(server: &Server) -> Client {
        let parameters = [("user", "fuzzer"), ("statement_timeout", "500ms"), ("search_path", "scratch, public")];
        server.connect_with(&parameters).expect("the server is still up")
    }

    fn note(&mut self, fault: String, input: &[u8]) {
        self.faults.entry(fault).or_insert_with_key(|fault| {
            eprintln!("{fault}\n    {}", input.escape_ascii());
            input.escape_ascii().to_string()
        });
    }

    /// The replies, unless there is an error among them. `input` is what to show if that error is a fault.
    fn attempt(&mut self, request: &[u8], input: &[u8]) -> Option<Vec<Reply>> {
        self.attempts += 1;
        self.client.send(request).unwrap();
        let mut replies = self.client.replies();
        while replies.last().is_some_and(|reply| reply.kind == 'G') {
            replies = self.client.replies();
        }
        let failure = replies.iter().find(|reply| reply.kind == 'E').map(Failure::from);
        if replies.last().is_none_or(|reply| reply.kind != 'Z') {
            if failure.is_none_or(|failure| failure.state != "57P01") {
                self.note(format!("the connection was lost at attempt {}", self.attempts), input);
            }
            self.client = Self::connect(self.server);
            return None;
        }
        let Some(failure) = failure else { return Some(replies) };
        if failure.state.starts_with("XX")
            && !RAISED_BY_POSTGRES_TOO.iter().any(|known| failure.message.contains(known))
        {
            self.note(failure.message.replace(char::is_numeric, "#"), input);
        }
        None
    }

    /// The rows of one statement.
    fn query(&mut self, sql: &str) -> Option<Vec<String>> {
        let replies = self.attempt(&[message::run(sql, &[]), message::sync()].concat(), sql.as_bytes())?;
        Some(replies.iter().filter(|reply| reply.kind == 'D').map(Reply::row).collect())
    }
}

/// Refusals to which PostgreSQL gives the code of an internal error.
const RAISED_BY_POSTGRES_TOO: &[&str] = &["tsquery", "tsvector", "unrecognized weight"];

#[test]
fn no_input_breaks_a_parser_or_a_function() {
    let number = |name| env::var(name).map_or(0, |text| text.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(number("FUZZ_SECONDS"));
    let server = crate::launch().set("synchronous_commit=off").start();
    // Every refusal would be logged.
    server.connect().run("ALTER SYSTEM SET log_min_messages = fatal");
    server.connect().run("SELECT pg_reload_conf()");
    let mut session = Session::new(&server, number("SEED"));
    let (scripts, signatures) = (sql::scripts(), calls::signatures(&mut session));
    calls::with_nulls(&mut session, &signatures);
    let mut attempts = BTreeMap::<&str, u64>::new();
    let targets: [(&str, Target<'_>); 6] = [
        ("calls", &|session| calls::with_samples(session, &signatures)),
        ("patterns", &calls::with_patterns),
        ("text input", &input::text),
        ("binary input", &input::binary),
        ("COPY", &copy::files),
        ("SQL", &|session| (0..3).for_each(|_| sql::mutate_script(session, &scripts))),
    ];
    for _ in (0..).take_while(|&round| round == 0 || Instant::now() < deadline) {
        for (name, target) in targets {
            target(&mut session);
            *attempts.entry(name).or_default() += std::mem::take(&mut session.attempts);
        }
    }
    eprintln!("attempts: {attempts:?}");
    assert!(session.faults.is_empty(), "{:#?}", session.faults);
}
