//! One line of `pg_hba.conf`.

use std::net::IpAddr;

use engine::AccessRule;
use if_addrs::IfAddr;
use ipnet::IpNet;
use regex::Regex;
use types::{Error, Result, bail, error};

use super::Attempt;
use super::lines::{Field, Word, single};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Trust,
    Reject,
    Scram,
    /// SCRAM, unless the role's password is an MD5 hash.
    Md5,
    Password,
    Peer,
    Certificate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClientCertificate {
    NotNeeded,
    Signed,
    /// Its common name must also be the user's.
    Named,
}

enum Address {
    Socket,
    All,
    SameHost,
    SameNetwork,
    Network(IpNet),
    /// In lower case. One that starts with a dot stands for all that end so.
    Host(String),
}

pub struct Rule {
    pub method: Method,
    pub certificate: ClientCertificate,
    pub map: Option<String>,
    /// The server's own operating-system user gets in over the socket without proof.
    pub trusts_owner: bool,
    /// As `pg_hba_file_rules` shows it.
    pub shown: AccessRule,
    encrypted: Option<bool>,
    address: Address,
    databases: Vec<(Word, Option<Regex>)>,
    users: Vec<(Word, Option<Regex>)>,
}

impl Rule {
    pub fn parse(fields: Vec<Field>) -> Result<Self> {
        let fields = &mut fields.into_iter();
        let kind = single(fields, "connection type")?.text;
        let encrypted = match kind.as_str() {
            "local" | "host" | "hostnogssenc" => None,
            "hostssl" => Some(true),
            "hostnossl" => Some(false),
            "hostgssenc" => return Err(Error::unsupported(&kind)),
            _ => bail!(CONFIG_FILE_ERROR, "invalid connection type \"{kind}\""),
        };
        let mut names = |what: &str| -> Result<Vec<_>> {
            let field =
                fields.next().ok_or_else(|| error!(CONFIG_FILE_ERROR, "end-of-line before {what} specification"))?;
            field.into_iter().map(|word| word.pattern().map(|pattern| (word, pattern))).collect()
        };
        let (databases, users) = (names("database")?, names("role")?);
        let address = if kind == "local" { Address::Socket } else { Address::parse(fields)? };
        let method_name = single(fields, "authentication method")?.text;
        let method = match (method_name.as_str(), &address) {
            ("trust", _) => Method::Trust,
            ("reject", _) => Method::Reject,
            ("scram-sha-256", _) => Method::Scram,
            ("md5", _) => Method::Md5,
            ("password", _) => Method::Password,
            ("peer" | "ident", Address::Socket) => Method::Peer,
            ("peer", _) => bail!(CONFIG_FILE_ERROR, "peer authentication is only supported on local sockets"),
            ("cert", _) if encrypted == Some(true) => Method::Certificate,
            ("cert", _) => bail!(CONFIG_FILE_ERROR, "cert authentication is only supported on hostssl connections"),
            ("ident" | "gss" | "sspi" | "ldap" | "radius" | "pam" | "bsd" | "oauth", _) => {
                return Err(Error::unsupported(format_args!("authentication method \"{method_name}\"")));
            }
            _ => bail!(CONFIG_FILE_ERROR, "invalid authentication method \"{method_name}\""),
        };
        let options: Vec<_> = fields.flatten().map(|word| word.text).collect();
        let texts = |names: &[(Word, _)]| names.iter().map(|(word, _)| word.text.clone()).collect();
        let (shown_address, netmask) = match &address {
            Address::Socket => (None, None),
            Address::All => (Some("all".into()), None),
            Address::SameHost => (Some("samehost".into()), None),
            Address::SameNetwork => (Some("samenet".into()), None),
            Address::Host(name) => (Some(name.clone()), None),
            Address::Network(network) => (Some(network.addr().to_string()), Some(network.netmask().to_string())),
        };
        let shown = AccessRule {
            kind,
            databases: texts(&databases),
            users: texts(&users),
            address: shown_address,
            netmask,
            method: method_name,
            options: options.clone(),
            ..AccessRule::default()
        };
        let certificate =
            if method == Method::Certificate { ClientCertificate::Named } else { ClientCertificate::NotNeeded };
        let mut rule =
            Self { method, certificate, map: None, trusts_owner: false, shown, encrypted, address, databases, users };
        options.iter().try_for_each(|option| rule.apply(option)).map(|()| rule)
    }

    fn apply(&mut self, option: &str) -> Result<()> {
        match option.split_once('=') {
            Some(("clientcert", _)) if self.encrypted != Some(true) => {
                bail!(CONFIG_FILE_ERROR, "clientcert can only be configured for \"hostssl\" rows")
            }
            Some(("clientcert", "verify-ca")) => self.certificate = self.certificate.max(ClientCertificate::Signed),
            Some(("clientcert", "verify-full")) => self.certificate = ClientCertificate::Named,
            Some(("clientname", "CN")) => {}
            Some(("map", name)) if matches!(self.method, Method::Peer | Method::Certificate) => {
                self.map = Some(name.into())
            }
            Some(("owner", "trust")) if matches!(self.address, Address::Socket) => self.trusts_owner = true,
            _ => bail!(CONFIG_FILE_ERROR, "authentication option \"{option}\" is not valid here"),
        }
        Ok(())
    }

    pub fn names_host(&self) -> bool {
        matches!(self.address, Address::Host(_))
    }

    pub fn matches(&self, attempt: &Attempt<'_>) -> bool {
        let Attempt { user, database, is_member, .. } = *attempt;
        let is_named = |(word, pattern): &(Word, Option<Regex>), name: &str| {
            word.is("all") || pattern.as_ref().map_or(word.text == name, |pattern| pattern.is_match(name))
        };
        let is_database = |entry: &(Word, _)| match &entry.0 {
            word if word.is("replication") => false,
            word if word.is("sameuser") => database == user,
            word if word.is("samerole") || word.is("samegroup") => is_member(database),
            _ => is_named(entry, database),
        };
        let is_user = |entry: &(Word, _)| match entry.0.text.strip_prefix('+') {
            Some(role) if !entry.0.is_quoted => is_member(role),
            _ => is_named(entry, user),
        };
        let is_from_here = match (&self.address, attempt.address) {
            (Address::Socket, address) => address.is_none(),
            (_, None) => false,
            (Address::All, _) => true,
            (Address::SameHost, Some(client)) => own_networks().any(|network| network.addr() == client),
            (Address::SameNetwork, Some(client)) => own_networks().any(|network| network.contains(&client)),
            (Address::Host(name), _) => {
                attempt.host_name.is_some_and(|own| own == name || name.starts_with('.') && own.ends_with(name))
            }
            (Address::Network(network), Some(client)) => network.contains(&client),
        };
        is_from_here
            && self.encrypted.is_none_or(|encrypted| encrypted == attempt.is_encrypted)
            && self.databases.iter().any(is_database)
            && self.users.iter().any(is_user)
    }
}

/// The addresses of this machine's interfaces, with their masks.
fn own_networks() -> impl Iterator<Item = IpNet> {
    if_addrs::get_if_addrs().unwrap_or_default().into_iter().filter_map(|interface| match interface.addr {
        IfAddr::V4(own) => IpNet::with_netmask(own.ip.into(), own.netmask.into()).ok(),
        IfAddr::V6(own) => IpNet::with_netmask(own.ip.into(), own.netmask.into()).ok(),
    })
}

impl Address {
    fn parse(fields: &mut impl Iterator<Item = Field>) -> Result<Self> {
        let word = single(fields, "IP address specification")?;
        let (text, bits) = word.text.split_once('/').map_or((&*word.text, None), |(text, bits)| (text, Some(bits)));
        let network = match (text.parse::<IpAddr>(), bits) {
            _ if word.is("all") => return Ok(Self::All),
            _ if word.is("samehost") => return Ok(Self::SameHost),
            _ if word.is("samenet") => return Ok(Self::SameNetwork),
            (Ok(address), Some(bits)) => bits.parse().ok().and_then(|bits| IpNet::new(address, bits).ok()),
            (Ok(address), None) => {
                let mask = single(fields, "netmask specification")?.text.parse::<IpAddr>().ok();
                let mask = mask.filter(|mask| mask.is_ipv4() == address.is_ipv4());
                mask.and_then(|mask| IpNet::with_netmask(address, mask).ok())
            }
            (Err(_), Some(_)) => None,
            (Err(_), None) => return Ok(Self::Host(text.to_ascii_lowercase())),
        };
        network.map(Self::Network).ok_or_else(|| error!(CONFIG_FILE_ERROR, "invalid address or mask \"{}\"", word.text))
    }
}
