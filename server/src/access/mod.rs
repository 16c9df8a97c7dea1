//! Who may connect from where, and how they prove it: `pg_hba.conf` and `pg_ident.conf`.

mod lines;
mod rule;

use std::io::ErrorKind;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use engine::{AccessRule, Settings};
use lines::{Field, Word, single};
use regex::Regex;
pub use rule::{ClientCertificate, Method, Rule};
use types::{Result, error};

pub const RULES_FILE: &str = "pg_hba.conf";
const MAPS_FILE: &str = "pg_ident.conf";

/// A client that wants in.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub user: &'a str,
    pub database: &'a str,
    /// The client's and the server's, unless it came over a Unix socket.
    pub addresses: Option<[IpAddr; 2]>,
    pub is_encrypted: bool,
    /// Whether the user belongs to the role of this name.
    pub is_member: &'a dyn Fn(&str) -> bool,
}

pub struct Access {
    rules: Vec<Rule>,
    mappings: Vec<Mapping>,
    /// None for the built-in rules.
    pub file: Option<PathBuf>,
}

/// A line of `pg_ident.conf`.
struct Mapping {
    map: String,
    outside: (Word, Option<Regex>),
    role: (Word, Option<Regex>),
}

/// What applies where there is no file.
pub fn built_in_rules(method: &str) -> String {
    format!("local all all {method} owner=trust\nhost all all all {method}\n")
}

impl Access {
    pub fn load(settings: &Settings, default_method: &str) -> Result<Self> {
        let (file, text) = read(settings, &settings.operations.hba_file, RULES_FILE)?;
        let (rules, file) = match text {
            Some(text) => (parse(&text, &file, Self::rule)?, Some(file)),
            None => (parse(&built_in_rules(default_method), &file, Self::rule)?, None),
        };
        if rules.is_empty() {
            return Err(error!(CONFIG_FILE_ERROR, "{RULES_FILE} has no entries, so nobody could connect"));
        }
        let (maps_file, text) = read(settings, &settings.operations.ident_file, MAPS_FILE)?;
        Ok(Self { rules, mappings: parse(&text.unwrap_or_default(), &maps_file, Mapping::parse)?, file })
    }

    fn rule(line: u32, fields: Vec<Field>) -> Result<Rule> {
        let mut rule = Rule::parse(fields)?;
        rule.shown.line = line;
        Ok(rule)
    }

    pub fn shown(&self) -> Vec<AccessRule> {
        let file = self.file.as_ref().map(|file| file.display().to_string());
        self.rules.iter().map(|rule| AccessRule { file: file.clone(), ..rule.shown.clone() }).collect()
    }

    /// The first rule that matches decides.
    pub fn find(&self, attempt: &Attempt<'_>) -> Result<&Rule> {
        let opening = match self.rules.iter().find(|rule| rule.matches(attempt)) {
            Some(rule) if rule.method != Method::Reject => return Ok(rule),
            Some(_) => "pg_hba.conf rejects connection",
            None => "no pg_hba.conf entry",
        };
        let Attempt { user, database, addresses, is_encrypted, .. } = attempt;
        let host = addresses.map_or("[local]".into(), |[client, _]| client.to_string());
        let encryption = if *is_encrypted { "SSL encryption" } else { "no encryption" };
        Err(error!(
            INVALID_AUTHORIZATION_SPECIFICATION,
            "{opening} for host \"{host}\", user \"{user}\", database \"{database}\", {encryption}"
        ))
    }

    /// Whether the operating system's user, or a certificate's subject, may log in as the attempt's user.
    pub fn admits(&self, rule: &Rule, outside: &str, attempt: &Attempt<'_>) -> bool {
        match &rule.map {
            Some(map) => self.mappings.iter().any(|mapping| mapping.map == *map && mapping.admits(outside, attempt)),
            None => outside == attempt.user,
        }
    }
}

impl Mapping {
    fn parse(_: u32, fields: Vec<Field>) -> Result<Self> {
        let fields = &mut fields.into_iter();
        let map = single(fields, "map name")?.text;
        let mut name = |what| single(fields, what).and_then(|word| word.pattern().map(|pattern| (word, pattern)));
        Ok(Self { map, outside: name("system user name")?, role: name("role name")? })
    }

    fn admits(&self, outside: &str, attempt: &Attempt<'_>) -> bool {
        let captured = match &self.outside {
            (_, Some(pattern)) => pattern.captures(outside).map(|groups| groups.get(1).map(|group| group.as_str())),
            (word, None) => (word.text == outside).then_some(None),
        };
        captured.is_some_and(|captured| match (&self.role, captured) {
            ((_, Some(pattern)), _) => pattern.is_match(attempt.user),
            ((word, _), _) if word.is("all") => true,
            ((word, _), _) if !word.is_quoted && word.text.starts_with('+') => (attempt.is_member)(&word.text[1..]),
            ((word, _), Some(captured)) => word.text.replacen("\\1", captured, 1) == attempt.user,
            ((word, _), None) => word.text == attempt.user,
        })
    }
}

/// A file that a setting names must exist, and the usual one need not.
fn read(settings: &Settings, named: &str, usual: &str) -> Result<(PathBuf, Option<String>)> {
    let file = Path::new(&*settings.data_directory).join(if named.is_empty() { usual } else { named });
    match std::fs::read_to_string(&file) {
        Ok(text) => Ok((file, Some(text))),
        Err(cause) if cause.kind() == ErrorKind::NotFound && named.is_empty() => Ok((file, None)),
        Err(cause) => Err(error!(CONFIG_FILE_ERROR, "could not read {file:?}: {cause}")),
    }
}

fn parse<T>(text: &str, file: &Path, entry: fn(u32, Vec<Field>) -> Result<T>) -> Result<Vec<T>> {
    let parse_line = |(number, line): (u32, String)| {
        let parsed =
            lines::fields(&line).and_then(|fields| (!fields.is_empty()).then(|| entry(number, fields)).transpose());
        parsed.map_err(|error| error.context(format_args!("line {number} of configuration file {file:?}"))).transpose()
    };
    lines::lines(text).into_iter().filter_map(parse_line).collect()
}
