//! Making a new data directory ready, by the conventions of PostgreSQL's Docker image.
//!
//! A marker file is there from before the first byte of data until the last script has run. A start that finds it
//! throws the data away and begins again, so a directory is never half made.

use std::env::{self, VarError};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use engine::password::Scram;
use engine::{Founder, replace_file};
use storage::Storage;
use types::{Error, Result, bail, error};

use crate::access;
use crate::authentication::random;

const MARKER: &str = "initialising";
const RULES_HEADING: &str = "# Written at the first start. The first rule that matches a client decides.\n";
pub const PASSWORD_FILE: &str = "password";

/// Keeps other servers out of a data directory, even before it has any data.
pub struct Directory {
    path: PathBuf,
    handle: File,
    pub is_new: bool,
}

impl Directory {
    pub fn claim(path: &Path) -> Result<Self> {
        refuse_foreign(path)?;
        let unusable = |cause| error!(CONFIG_FILE_ERROR, "could not use the data directory {path:?}: {cause}");
        runtime::disk::Disk::create_directory(&*runtime::disk::OsDisk::new(runtime::IoMethod::Sync), path)
            .map_err(unusable)?;
        let handle = File::open(path).map_err(unusable)?;
        if let Err(fs::TryLockError::WouldBlock) = handle.try_lock() {
            bail!(LOCK_FILE_EXISTS, "another server is using the data directory \"{}\"", path.display());
        }
        let was_interrupted = path.join(MARKER).exists();
        if was_interrupted {
            eprintln!("forerun: the first start did not finish, and is done again");
            Storage::erase(path)?;
            remove_if_present(&path.join(engine::AUTO_CONFIG_FILE))?;
            if fs::read_to_string(path.join(access::RULES_FILE)).is_ok_and(|rules| rules.starts_with(RULES_HEADING)) {
                fs::remove_file(path.join(access::RULES_FILE))?;
            }
        }
        Ok(Self { is_new: was_interrupted || !Storage::has_data(path), path: path.into(), handle })
    }
}

pub struct FirstStart<'a> {
    directory: &'a Directory,
    pub founder: Founder,
    pub database: String,
    password: Option<String>,
    scripts: Vec<PathBuf>,
}

impl<'a> FirstStart<'a> {
    pub fn begin(directory: &'a Directory, method: &str, scripts: &Path) -> Result<Self> {
        let user = variable("POSTGRES_USER")?.unwrap_or_else(|| "postgres".into());
        let database = variable("POSTGRES_DB")?.unwrap_or_else(|| user.clone());
        let mut password = variable("POSTGRES_PASSWORD")?;
        let mut scripts: Vec<_> = match fs::read_dir(scripts) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            entries => (entries.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()))
                .map_err(|cause| error!(CONFIG_FILE_ERROR, "could not list {scripts:?}: {cause}"))?,
        };
        scripts.sort();
        let path = &directory.path;
        replace_file(&path.join(MARKER), "While this file is here, a start discards this directory's data.\n")?;
        if password.is_none() && method != "trust" {
            let file = path.join(PASSWORD_FILE);
            if !file.exists() {
                replace_file(&file, &(BASE64_URL_SAFE_NO_PAD.encode(random::<18>()?) + "\n"))?;
            }
            password = Some(first_line(&file)?);
        }
        // Shell scripts expect to find the file, and append to it.
        if scripts.iter().any(|script| script.extension().is_some_and(|kind| kind == "sh"))
            && !path.join(access::RULES_FILE).exists()
        {
            replace_file(
                &path.join(access::RULES_FILE),
                &format!("{RULES_HEADING}{}", access::built_in_rules(method)),
            )?;
        }
        for name in ["POSTGRES_INITDB_ARGS", "POSTGRES_INITDB_WALDIR"] {
            if variable(name)?.is_some() {
                tracing::warn!("{name} is not used: the first databases are UTF-8 and C.UTF-8, and have checksums");
            }
        }
        let scram = password.as_deref().map(|password| Scram::new(password, Scram::USUAL_ITERATIONS)).transpose()?;
        let founder = Founder { name: user, verifier: scram.map(|scram| scram.text()) };
        Ok(Self { directory, founder, database, password, scripts })
    }

    pub fn has_scripts(&self) -> bool {
        !self.scripts.is_empty()
    }

    /// Runs them in the order of their names, against the server's socket in `socket_directory`.
    pub async fn run_scripts(&self, socket_directory: &Path, port: u16) -> Result<()> {
        const PSQL: &str = "psql -X -v ON_ERROR_STOP=1 --no-password";
        for script in &self.scripts {
            let line = match script.to_string_lossy().as_ref() {
                name if name.ends_with(".sql") => format!("exec {PSQL} -f \"$0\""),
                name if name.ends_with(".sql.gz") => format!("gzip -dc \"$0\" | {PSQL}"),
                name if name.ends_with(".sql.xz") => format!("xz -dc \"$0\" | {PSQL}"),
                name if name.ends_with(".sql.zst") => format!("zstd -dc \"$0\" | {PSQL}"),
                name if name.ends_with(".sh") => "if [ -x \"$0\" ]; then exec \"$0\"; else . \"$0\"; fi".into(),
                name => {
                    tracing::warn!("ignoring {name}, which is no SQL file or shell script");
                    continue;
                }
            };
            tracing::info!("running {}", script.display());
            let mut command = Command::new("bash");
            command.args(["-eo", "pipefail", "-c", &line]).arg(script).stdin(Stdio::null()).process_group(0);
            command.env("PGHOST", socket_directory).env("PGPORT", port.to_string()).env_remove("PGHOSTADDR");
            command.env("PGDATA", &self.directory.path);
            command.envs(self.password.iter().flat_map(|it| [("PGPASSWORD", it), ("POSTGRES_PASSWORD", it)]));
            command.envs(["PGUSER", "POSTGRES_USER"].map(|name| (name, &self.founder.name)));
            command.envs(["PGDATABASE", "POSTGRES_DB"].map(|name| (name, &self.database)));
            let failed = |cause: String| {
                error!(CONFIG_FILE_ERROR, "{} failed: {cause}", script.display()).hint("The next start begins again.")
            };
            let status = tokio::process::Command::from(command).kill_on_drop(true).status().await;
            let status = status.map_err(|cause| failed(format!("could not run bash: {cause}")))?;
            if !status.success() {
                return Err(failed(status.to_string()));
            }
        }
        Ok(())
    }

    /// Call it once the data is durable.
    pub fn finish(self) -> Result<()> {
        fs::remove_file(self.directory.path.join(MARKER))?;
        Ok(self.directory.handle.sync_all()?)
    }
}

/// The variable, or the first line of the file that `NAME_FILE` names. Empty counts as not set.
pub fn variable(name: &str) -> Result<Option<String>> {
    let read = |name: &str| match env::var(name) {
        Err(VarError::NotUnicode(_)) => Err(error!(CONFIG_FILE_ERROR, "{name} is not valid UTF-8")),
        value => Ok(value.ok().filter(|value| !value.is_empty())),
    };
    match (read(name)?, read(&format!("{name}_FILE"))?) {
        (Some(_), Some(_)) => bail!(CONFIG_FILE_ERROR, "both {name} and {name}_FILE are set, and only one may be"),
        (None, Some(file)) => first_line(file.as_ref()).map(Some),
        (value, None) => Ok(value),
    }
}

fn first_line(file: &Path) -> Result<String> {
    let text =
        fs::read_to_string(file).map_err(|cause| error!(CONFIG_FILE_ERROR, "could not read {file:?}: {cause}"))?;
    let line = text.trim_start_matches('\u{feff}').lines().next().filter(|line| !line.is_empty());
    line.map(str::to_owned).ok_or_else(|| error!(CONFIG_FILE_ERROR, "the first line of {file:?} is empty"))
}

fn remove_if_present(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause.into()),
        _ => Ok(()),
    }
}

/// A mistyped path must not scatter our files among someone else's.
fn refuse_foreign(directory: &Path) -> Result<()> {
    let refusal = |what: &str| error!(INVALID_PARAMETER_VALUE, "{directory:?} {what}");
    if Storage::has_used(directory) || directory.join(MARKER).exists() {
        return Ok(());
    }
    // The image keeps its data in VOLUME/18/docker, and PostgreSQL's other images in VOLUME, VOLUME/data or VOLUME/N/docker.
    let volume = directory.parent().and_then(Path::parent).filter(|_| directory.ends_with("18/docker"));
    let beside = volume.into_iter().flat_map(|volume| {
        let children = fs::read_dir(volume).into_iter().flatten().flatten().map(|entry| entry.path());
        children.flat_map(|child| [child.join("docker"), child]).chain([volume.to_owned()])
    });
    if let Some(found) = [directory.to_owned()].into_iter().chain(beside).find(|path| path.join("PG_VERSION").exists())
    {
        return Err(postgresql_data(&found));
    }
    if storage::backup::is_backup(directory) {
        return Err(
            refusal("is a backup, not a data directory").hint("Make a data directory from it with forerun restore.")
        );
    }
    let is_expected = |name: &str| {
        [PASSWORD_FILE, "lost+found", "conf.d"].contains(&name)
            || name.starts_with('.')
            || [".conf", ".crt", ".crl", ".key", ".pem"].iter().any(|ending| name.ends_with(ending))
    };
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    match entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).find(|name| !is_expected(name)) {
        Some(name) => Err(refusal("is not empty, and is not a Forerun data directory")
            .detail(format!("It contains {name:?}."))
            .hint("Give -D a missing or empty directory.")),
        None => Ok(()),
    }
}

fn postgresql_data(directory: &Path) -> Error {
    error!(INVALID_PARAMETER_VALUE, "{directory:?} is a PostgreSQL data directory, whose files Forerun cannot read")
        .detail("Nothing in it was changed.")
        .hint("To migrate, start Forerun on an empty directory or volume, and run: pg_dumpall -h OLD | psql -h NEW")
}
