//! The command line, and the configuration that it leads to.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use engine::Sources;
use types::{Result, error};

use crate::container;

const ENVIRONMENT_HELP: &str = "Environment, read at the first start (each also as NAME_FILE):
  POSTGRES_USER      The superuser [default: postgres]
  POSTGRES_PASSWORD  Its password. Without it, a random one is kept in DIR/password
  POSTGRES_DB        A database to create [default: the superuser's name]";

/// A database server for PostgreSQL clients.
#[derive(Parser)]
#[command(name = "forerun", version, disable_help_flag = true, args_override_self = true, after_help = ENVIRONMENT_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Where the data is kept. A missing or empty directory is initialised
    #[arg(short = 'D', long, value_name = "DIR", env = "PGDATA", default_value = "forerun-data", global = true)]
    pub data_directory: PathBuf,

    /// The TCP port, which also names the Unix socket; 0 picks a free one [default: 5432]
    #[arg(short, long)]
    port: Option<u16>,

    /// Addresses to listen on, separated by commas; '*' for all, '' for none [default: localhost]
    #[arg(short, long, value_name = "ADDRESS")]
    host: Option<String>,

    /// Directories for the Unix socket, separated by commas; '' for none [default: /tmp]
    #[arg(short = 'k', long, value_name = "DIR")]
    socket_directory: Option<String>,

    /// Sets max_connections
    #[arg(short = 'N', value_name = "COUNT")]
    connections: Option<String>,

    /// Sets shared_buffers
    #[arg(short = 'B', value_name = "SIZE")]
    buffers: Option<String>,

    /// Sets a configuration parameter. May be repeated
    #[arg(short = 'c', long = "set", value_name = "NAME=VALUE", global = true)]
    settings: Vec<String>,

    /// The configuration file [default: DIR/forerun.conf or DIR/postgresql.conf, if it exists]
    #[arg(long, value_name = "FILE", global = true)]
    config_file: Option<PathBuf>,

    /// How clients prove who they are, if there is no pg_hba.conf
    #[arg(long, env = "POSTGRES_HOST_AUTH_METHOD", value_name = "METHOD", default_value = "scram-sha-256")]
    #[arg(value_parser = ["scram-sha-256", "md5", "password", "trust"])]
    pub auth_method: String,

    /// SQL files and shell scripts to run at the first start
    #[arg(long, value_name = "DIR", default_value = "/docker-entrypoint-initdb.d")]
    pub init_directory: PathBuf,

    /// Starts although the log is damaged, which loses the commits after the damage
    #[arg(long)]
    pub discard_damaged_log: bool,

    /// Prints this help
    #[arg(long, action = ArgAction::Help, global = true)]
    help: Option<bool>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Copies the data directory, while its server runs or not, and verifies the copy
    Backup {
        /// A missing or empty directory
        target: PathBuf,
    },
    /// Makes the data directory, which must be missing or empty, from a backup
    Restore {
        backup: PathBuf,
        /// A directory with the log since the backup: an archive_directory, or a pg_wal. May be repeated
        #[arg(long = "archive", value_name = "DIR")]
        archives: Vec<PathBuf>,
        /// Leaves out what was committed after this time, which is UTC unless it names a zone
        #[arg(long, value_name = "TIME")]
        until: Option<String>,
    },
    /// Verifies a backup, or the data directory of a stopped server: checksums, and indexes against tables
    Check,
}

impl Arguments {
    /// As with PostgreSQL, `--name=value` is another way to write `-c name=value`.
    pub fn read() -> Result<Self> {
        let command = Self::command();
        let flags = command.get_arguments().chain(command.get_subcommands().flat_map(clap::Command::get_arguments));
        let flags: Vec<_> = flags.filter_map(clap::Arg::get_long).collect();
        let as_setting = |word: OsString| match word.to_str().and_then(|word| word.strip_prefix("--")?.split_once('='))
        {
            Some((name, value)) if !flags.contains(&name) => format!("--set={name}={value}").into(),
            _ => word,
        };
        Ok(Self::parse_from(container::translate(std::env::args_os().collect())?.into_iter().map(as_setting)))
    }

    pub fn sources(&self) -> Result<Sources> {
        let flags = [
            ("port", self.port.map(|port| port.to_string())),
            ("listen_addresses", self.host.clone()),
            ("unix_socket_directories", self.socket_directory.clone()),
            ("max_connections", self.connections.clone()),
            ("shared_buffers", self.buffers.clone()),
            ("config_file", self.config_file.as_deref().map(absolute).transpose()?),
        ];
        let mut flags: Vec<_> = flags.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
        for setting in &self.settings {
            let (name, value) =
                setting.split_once('=').ok_or_else(|| error!(SYNTAX_ERROR, "-c {setting} requires a value"))?;
            flags.push((name.replace('-', "_"), value.into()));
        }
        let data_directory = absolute(&self.data_directory)?;
        flags.push(("data_directory".into(), data_directory.clone()));
        Ok(Sources { data_directory: data_directory.into(), flags })
    }
}

fn absolute(path: &Path) -> Result<String> {
    let path = std::path::absolute(path)?.into_os_string();
    path.into_string().map_err(|path| error!(INVALID_PARAMETER_VALUE, "the path {path:?} is not valid UTF-8"))
}
