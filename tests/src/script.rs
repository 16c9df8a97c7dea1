//! SQL scripts that hold their own expected output.
//!
//! A statement ends with a line that ends in a semicolon outside `$$`. Its output follows in lines that start with
//! `-->`: rows with bars between their values, or else the command tag, and any notices and errors. The data of
//! `COPY FROM STDIN` comes between the two, and ends with `\.`. The line `-- connection NAME` switches connections.

use std::collections::HashMap;

use crate::message::{Reply, frame};
use crate::{Client, Server};

const OUTPUT: &str = "-->";

fn is_complete(statement: &str) -> bool {
    statement.trim_end().ends_with(';') && statement.matches("$$").count().is_multiple_of(2)
}

/// A script's statements, without the data of its COPYs.
pub fn statements(script: &str) -> Vec<String> {
    let (mut all, mut statement) = (Vec::new(), String::new());
    for line in script.lines().filter(|line| !line.is_empty() && !line.starts_with("--")) {
        statement.extend([line, "\n"]);
        if line == "\\." {
            statement.clear();
        } else if is_complete(&statement) {
            all.push(std::mem::take(&mut statement));
        }
    }
    all
}

/// The script with the output that the server gives now, run in a new database.
pub fn replay(server: &Server, database: &str, script: &str) -> String {
    server.connect().run(&format!("CREATE DATABASE \"{database}\""));
    replay_in(server, database, script)
}

pub fn replay_in(server: &Server, database: &str, script: &str) -> String {
    let mut clients = HashMap::new();
    let (mut result, mut statement, mut connection) = (String::new(), String::new(), "main");
    let mut lines = script.lines().filter(|line| !line.starts_with(OUTPUT));
    while let Some(line) = lines.next() {
        result.extend([line, "\n"]);
        if statement.is_empty() && (line.is_empty() || line.starts_with("--")) {
            connection = line.strip_prefix("-- connection ").unwrap_or(connection);
            continue;
        }
        statement.extend([line, "\n"]);
        if !is_complete(&statement) {
            continue;
        }
        let client: &mut Client =
            clients.entry(connection).or_insert_with(|| server.connect_with(&[("database", database)]).unwrap());
        client.begin(std::mem::take(&mut statement).trim_end());
        let mut replies = client.replies();
        if replies.last().is_some_and(|reply| reply.kind == 'G') {
            for data in lines.by_ref().take_while(|&line| line != "\\.") {
                result.extend([data, "\n"]);
                client.send(&frame(b'd', format!("{data}\n").as_bytes())).unwrap();
            }
            result += "\\.\n";
            client.send(&frame(b'c', &[])).unwrap();
            replies.extend(client.replies());
        }
        for output in print(&replies).iter().flat_map(|text| text.split('\n')) {
            result.extend([format!("{OUTPUT} {output}").trim_end(), "\n"]);
        }
    }
    assert!(statement.is_empty(), "the script's last statement has no semicolon");
    result
}

fn print(replies: &[Reply]) -> Vec<String> {
    let (mut lines, mut has_rows) = (Vec::new(), false);
    for reply in replies {
        match reply.kind {
            'T' => {
                has_rows = true;
                let names: Vec<_> = reply.columns().into_iter().map(|(name, _)| name).collect();
                lines.push(format!("[{}]", names.join("|")));
            }
            'C' if std::mem::take(&mut has_rows) => {}
            'D' | 'd' | 'C' => lines.push(reply.text()),
            'E' | 'N' => {
                let field = |code| reply.field(code).unwrap_or_default();
                // Whether the columns were described before an error is a matter of timing.
                lines.pop_if(|line| reply.kind == 'E' && has_rows && line.starts_with('['));
                lines.push(format!("{} {}: {}", field('V'), field('C'), field('M')));
                lines.extend(reply.field('D').map(|detail| format!("DETAIL: {detail}")));
            }
            _ => {}
        }
    }
    lines
}
