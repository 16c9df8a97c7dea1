//! The command line, and the configuration that it leads to.

use std::path::{Path, PathBuf};

use clap::{ArgAction, Parser};
use engine::{Configuration, Source};
use types::{Result, error};

use crate::authentication::AuthMethod;
use crate::config_file;

const ENVIRONMENT_HELP: &str = "Environment:
  POSTGRES_PASSWORD  The password of the user postgres. Without it, a random one is kept in DIR/password";

/// A database server for PostgreSQL clients.
#[derive(Parser)]
#[command(name = "forerun", version, disable_help_flag = true, after_help = ENVIRONMENT_HELP)]
pub struct Arguments {
    /// Where the data is kept. A missing or empty directory is initialised
    #[arg(short = 'D', long, value_name = "DIR", default_value = "forerun-data")]
    data_directory: PathBuf,

    /// The TCP port, which also names the Unix socket; 0 picks a free one [default: 5432]
    #[arg(short, long)]
    port: Option<u16>,

    /// Addresses to listen on, separated by commas; '*' for all, '' for none [default: localhost]
    #[arg(short, long, value_name = "ADDRESS")]
    host: Option<String>,

    /// Directories for the Unix socket, separated by commas; '' for none [default: /tmp]
    #[arg(short = 'k', long, value_name = "DIR")]
    socket_directory: Option<String>,

    /// Sets a configuration parameter. May be repeated
    #[arg(short = 'c', long = "set", value_name = "NAME=VALUE")]
    settings: Vec<String>,

    /// The configuration file [default: DIR/forerun.conf, if it exists]
    #[arg(long, value_name = "FILE")]
    config_file: Option<PathBuf>,

    /// How clients prove who they are
    #[arg(long, env = "POSTGRES_HOST_AUTH_METHOD", value_name = "METHOD", default_value = "scram-sha-256")]
    pub auth_method: AuthMethod,

    /// Prints this help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,
}

impl Arguments {
    /// Flags override the file, which overrides the defaults.
    pub fn configuration(&self) -> Result<Configuration> {
        let mut configuration = Configuration::default();
        let usual_file = Some(self.data_directory.join(engine::CONFIG_FILE)).filter(|file| file.exists());
        if let Some(file) = self.config_file.as_ref().or(usual_file.as_ref()) {
            config_file::load(file, &mut configuration)?;
            configuration.set("config_file", &absolute(file)?, Source::CommandLine)?;
        }
        for setting in &self.settings {
            let (name, value) =
                setting.split_once('=').ok_or_else(|| error!(SYNTAX_ERROR, "-c {setting} requires a value"))?;
            configuration.set(&name.replace('-', "_"), value, Source::CommandLine)?;
        }
        let flags = [
            ("data_directory", Some(absolute(&self.data_directory)?)),
            ("port", self.port.map(|port| port.to_string())),
            ("listen_addresses", self.host.clone()),
            ("unix_socket_directories", self.socket_directory.clone()),
        ];
        for (name, value) in flags {
            if let Some(value) = value {
                configuration.set(name, &value, Source::CommandLine)?;
            }
        }
        Ok(configuration)
    }
}

fn absolute(path: &Path) -> Result<String> {
    let path = std::path::absolute(path)?.into_os_string();
    path.into_string().map_err(|path| error!(INVALID_PARAMETER_VALUE, "the path {path:?} is not valid UTF-8"))
}
