//! A blocking client that hides nothing of the protocol.

use std::io::{self, BufReader, Read, Write};

use crate::message::{self, Reply};

pub trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

pub struct Client {
    stream: BufReader<Box<dyn Stream>>,
    /// The body of BackendKeyData: the pid, then the secret.
    pub key: Vec<u8>,
}

/// An error from the server, or 08006 if the connection is lost.
#[derive(Debug, PartialEq, Eq)]
pub struct Failure {
    pub state: String,
    pub message: String,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self { state: "08006".into(), message: error.to_string() }
    }
}

impl From<&Reply> for Failure {
    fn from(error: &Reply) -> Self {
        Self { state: error.text(), message: error.field('M').unwrap() }
    }
}

impl Client {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream: BufReader::new(stream), key: Vec::new() }
    }

    /// Knows no password: a server that asks for one gives 28000.
    pub fn log_in(stream: Box<dyn Stream>, parameters: &[(&str, &str)]) -> Result<Self, Failure> {
        let mut client = Self::new(stream);
        client.send(&message::startup(3 << 16, parameters))?;
        loop {
            let reply = client.receive()?;
            match reply.kind {
                'R' if reply.body != [0; 4] => return Err(Failure { state: "28000".into(), message: reply.text() }),
                'E' => return Err((&reply).into()),
                'K' => client.key = reply.body,
                'Z' => return Ok(client),
                _ => {}
            }
        }
    }

    pub fn pid(&self) -> u32 {
        u32::from_be_bytes(self.key[..4].try_into().unwrap())
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream.get_mut().write_all(bytes)?;
        self.stream.get_mut().flush()
    }

    pub fn receive(&mut self) -> io::Result<Reply> {
        let mut header = [0; 5];
        self.stream.read_exact(&mut header)?;
        let mut body = vec![0; u32::from_be_bytes(header[1..].try_into().unwrap()) as usize - 4];
        self.stream.read_exact(&mut body)?;
        Ok(Reply { kind: header[0].into(), body })
    }

    /// The replies up to ReadyForQuery, a request for COPY data, or the end of the connection.
    pub fn replies(&mut self) -> Vec<Reply> {
        let mut replies = Vec::new();
        while !matches!(replies.last(), Some(Reply { kind: 'Z' | 'G', .. })) {
            match self.receive() {
                Ok(reply) => replies.push(reply),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => panic!("no answer after {replies:?}"),
                Err(_) => break,
            }
        }
        replies
    }

    /// Sends the messages, and sums up the replies: `1, 2, D 7, C SELECT 1, Z I`.
    pub fn exchange(&mut self, messages: &[Vec<u8>]) -> String {
        self.send(&messages.concat()).unwrap();
        let summary = |reply: &Reply| format!("{} {}", reply.kind, reply.text()).trim_end().to_owned();
        self.replies().iter().map(summary).collect::<Vec<_>>().join(", ")
    }

    /// Sends a query without waiting for [`Self::outcome`].
    pub fn begin(&mut self, sql: &str) {
        self.send(&message::query(sql)).unwrap();
    }

    pub fn outcome(&mut self) -> Result<Vec<String>, Failure> {
        let replies = self.replies();
        match (replies.iter().find(|reply| reply.kind == 'E'), replies.last()) {
            (Some(error), _) => Err(error.into()),
            (None, Some(Reply { kind: 'Z', .. })) => {
                Ok(replies.iter().filter(|reply| reply.kind == 'D').map(Reply::row).collect())
            }
            _ => Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()),
        }
    }

    pub fn try_rows(&mut self, sql: &str) -> Result<Vec<String>, Failure> {
        self.send(&message::query(sql))?;
        self.outcome()
    }

    /// The rows, one to a line, with bars between their values.
    #[track_caller]
    pub fn run(&mut self, sql: &str) -> String {
        match self.try_rows(sql) {
            Ok(rows) => rows.join("\n"),
            Err(failure) => panic!("{sql}: {failure:?}"),
        }
    }

    /// The SQLSTATE of a query that must fail.
    #[track_caller]
    pub fn fail(&mut self, sql: &str) -> String {
        self.try_rows(sql).expect_err(sql).state
    }

    /// Asks again until the answer is the expected one.
    #[track_caller]
    pub fn wait_for(&mut self, sql: &str, expected: &str) {
        for _ in 0..6000 {
            if self.run(sql) == expected {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        assert_eq!(self.run(sql), expected, "{sql}");
    }
}
