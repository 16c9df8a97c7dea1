//! Who may connect from where, and how they prove it: `pg_hba.conf` and `pg_ident.conf`.

mod lines;
mod rule;

use std::io::ErrorKind;
use std::net::{IpAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};

use engine::{AccessRule, NameMapping, Settings};
use lines::{Entry, Word, single};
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
    /// None over a Unix socket.
    pub address: Option<IpAddr>,
    /// From [`Access::host_name`].
    pub host_name: Option<&'a str>,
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
    shown: NameMapping,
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

    fn rule(entry: Entry) -> Result<Rule> {
        let mut rule = Rule::parse(entry.fields)?;
        (rule.shown.file, rule.shown.line) = (Some(entry.file.display().to_string()), entry.line);
        Ok(rule)
    }

    pub fn shown(&self) -> (Vec<AccessRule>, Vec<NameMapping>) {
        let show = |Rule { shown, .. }: &Rule| AccessRule {
            file: self.file.as_ref().and(shown.file.clone()),
            ..shown.clone()
        };
        (self.rules.iter().map(show).collect(), self.mappings.iter().map(|each| each.shown.clone()).collect())
    }

    /// The client's name, if a rule needs it. Whoever owns an address can give it any name, so that must lead back to it.
    pub async fn host_name(&self, client: Option<IpAddr>) -> Option<String> {
        let client = client.filter(|_| self.rules.iter().any(Rule::names_host))?;
        let look_up = move || {
            let name = dns_lookup::lookup_addr(&client).ok()?;
            let leads_back = (name.as_str(), 0).to_socket_addrs().ok()?.any(|found| found.ip() == client);
            leads_back.then(|| name.to_ascii_lowercase())
        };
        tokio::task::spawn_blocking(look_up).await.ok()?
    }

    /// The first rule that matches decides.
    pub fn find(&self, attempt: &Attempt<'_>) -> Result<&Rule> {
        let opening = match self.rules.iter().find(|rule| rule.matches(attempt)) {
            Some(rule) if rule.method != Method::Reject => return Ok(rule),
            Some(_) => "pg_hba.conf rejects connection",
            None => "no pg_hba.conf entry",
        };
        let Attempt { user, database, address, is_encrypted, .. } = attempt;
        let host = address.map_or("[local]".into(), |client| client.to_string());
        let encryption = if *is_encrypted { "SSL encryption" } else { "no encryption" };
        Err(error!(
            INVALID_AUTHORIZATION_SPECIFICATION,
            "{opening} for host \"{host}\", user \"{user}\", database \"{database}\", {encryption}"
        ))
    }

    /// Whether the operating system's user, or a certificate's subject, may log in as the attempt's user.
    pub fn admits(&self, rule: &Rule, outside: &str, attempt: &Attempt<'_>) -> bool {
        match &rule.map {
            Some(map) => {
                self.mappings.iter().any(|mapping| mapping.shown.map == *map && mapping.admits(outside, attempt))
            }
            None => outside == attempt.user,
        }
    }
}

impl Mapping {
    fn parse(entry: Entry) -> Result<Self> {
        let fields = &mut entry.fields.into_iter();
        let map = single(fields, "map name")?.text;
        let mut name = |what| single(fields, what).and_then(|word| word.pattern().map(|pattern| (word, pattern)));
        let (outside, role) = (name("system user name")?, name("role name")?);
        let (file, line) = (entry.file.display().to_string(), entry.line);
        let shown = NameMapping { file, line, map, outside: outside.0.text.clone(), role: role.0.text.clone() };
        Ok(Self { shown, outside, role })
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
        Err(cause) => Err(lines::unreadable(&file, &cause)),
    }
}

fn parse<T>(text: &str, file: &Path, meaning: fn(Entry) -> Result<T>) -> Result<Vec<T>> {
    let parse_entry = |entry: Entry| {
        let (file, line) = (entry.file.clone(), entry.line);
        meaning(entry).map_err(|error| lines::locate(error, &file, line))
    };
    lines::entries(text, file)?.into_iter().map(parse_entry).collect()
}
