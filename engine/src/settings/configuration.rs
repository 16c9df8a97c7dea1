//! The settings that a server starts with, and taking up new ones while it runs.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use runtime::IoMethod;
use types::{Error, Result, SqlState};

use super::file::Assignment;
use super::{Scope, Settings, Source, check_permission, file, table};

pub const AUTO_CONFIG_FILE: &str = "postgresql.auto.conf";
const USUAL_FILES: [&str; 2] = ["forerun.conf", "postgresql.conf"];

/// Where the settings come from, so that they can be read again.
#[derive(Clone)]
pub struct Sources {
    pub data_directory: PathBuf,
    pub flags: Vec<(String, String)>,
}

/// The first superuser.
#[derive(Clone)]
pub struct Founder {
    pub name: String,
    pub verifier: Option<String>,
}

pub struct Configuration {
    settings: Settings,
    /// Used only if the data directory is new.
    pub founder: Option<Founder>,
    pub discard_damaged_log: bool,
    /// In place of the machine's, for simulations.
    pub disk: Option<std::sync::Arc<dyn runtime::disk::Disk>>,
}

impl Sources {
    /// Flags override what `ALTER SYSTEM` wrote, which overrides the file, which overrides the defaults.
    pub fn load(&self) -> Result<Configuration> {
        let mut configuration = Configuration::default();
        let main = self.main_file();
        self.read(&mut |each| configuration.set(&each.name, &each.value, Source::File))?;
        if let Some(main) = main {
            configuration.set("config_file", &main.to_string_lossy(), Source::CommandLine)?;
        }
        self.flags.iter().try_for_each(|(name, value)| configuration.set(name, value, Source::CommandLine))?;
        Ok(configuration)
    }

    fn main_file(&self) -> Option<PathBuf> {
        let named = self.flags.iter().rev().find(|(name, _)| name == "config_file").map(|(_, file)| file.into());
        named.or_else(|| USUAL_FILES.map(|name| self.data_directory.join(name)).into_iter().find(|file| file.exists()))
    }

    fn read(&self, visit: &mut dyn FnMut(Assignment) -> Result<()>) -> Result<()> {
        let auto = Some(self.data_directory.join(AUTO_CONFIG_FILE)).filter(|file| file.exists());
        self.main_file().into_iter().chain(auto).try_for_each(|path| file::read(&path, visit))
    }

    /// What the files say now, each line with what is wrong with it, and then what stopped the reading.
    pub(crate) fn review(&self) -> (Vec<(Assignment, Option<Error>)>, Option<Error>) {
        let (mut trial, mut lines) = (Settings::new(), Vec::new());
        let read = self.read(&mut |each| {
            let fault = trial.configure(&each.name, &each.value, Source::File).err();
            lines.push((each, fault));
            Ok(())
        });
        (lines, read.err())
    }
}

/// Some defaults follow the machine.
impl Default for Configuration {
    fn default() -> Self {
        let megabytes = runtime::memory::machine_bytes() >> 20;
        let share = |divisor: usize, most: usize| format!("{}MB", (megabytes / divisor).clamp(4, most));
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(table::MOST_WORKERS);
        let mut settings = Settings::new();
        for (name, value) in [
            ("shared_buffers", share(2, 1 << 23)),
            ("query_memory_limit", share(4, 1 << 20)),
            ("work_mem", share(32, 1024)),
            ("maintenance_work_mem", share(16, 2048)),
            ("worker_threads", cores.to_string()),
            ("io_method", IoMethod::best().to_string()),
        ] {
            settings.put(name, &value, Source::Default).expect("every default is valid");
        }
        Self { settings, founder: None, discard_damaged_log: false, disk: None }
    }
}

impl Configuration {
    pub fn set(&mut self, name: &str, value: &str, source: Source) -> Result<()> {
        self.settings.configure(name, value, source)
    }

    /// Whether a file or a flag gave it a value.
    pub fn is_set(&self, name: &str) -> bool {
        self.settings.source(name) != Source::Default
    }

    /// The names of those that were given a value which changes nothing.
    pub fn without_effect(&self) -> Vec<&'static str> {
        let unused = table::all()
            .map(|(_, definition)| definition)
            .filter(|definition| definition.description == table::NO_EFFECT);
        unused.map(|definition| definition.name).filter(|name| self.is_set(name)).collect()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn into_settings(self) -> Settings {
        self.settings
    }
}

impl Settings {
    /// Sets a value as a file or a flag does. A misspelt name gets the nearest as a hint.
    pub(crate) fn configure(&mut self, name: &str, value: &str, source: Source) -> Result<()> {
        check_permission(name, source)?;
        self.put(name, value, source).map_err(|error| {
            let distance = |known: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &known.to_lowercase());
            let names =
                table::all().map(|(_, definition)| definition.name).filter(|known| known.len() * 2 > name.len());
            match names.min_by_key(|known| distance(known)) {
                Some(nearest)
                    if error.state == SqlState::UNDEFINED_OBJECT && distance(nearest) <= nearest.len() / 2 =>
                {
                    error.hint(format!("Perhaps you meant \"{nearest}\"."))
                }
                _ => error,
            }
        })
    }

    fn differences(&self, other: &Self) -> BTreeSet<Arc<str>> {
        let entry = |settings: &Self, name: &str| {
            (settings.get(name).ok().map(|(_, text)| text.to_owned()), settings.source(name))
        };
        let names = self.assigned.keys().chain(other.assigned.keys());
        names.filter(|name| entry(self, name) != entry(other, name)).cloned().collect()
    }

    /// These with the values of `new`, and the names of those that only a restart can change.
    pub(crate) fn reloaded(&self, new: &Self) -> (Self, Vec<Arc<str>>) {
        let (mut settings, mut pending) = (self.clone(), Vec::new());
        for name in self.differences(new) {
            if table::find(&name).is_none_or(|definition| definition.scope != Scope::ServerStart) {
                _ = settings.copy_from(new, &name);
            } else if self.get(&name).ok() != new.get(&name).ok() {
                pending.push(name);
            }
        }
        (settings, pending)
    }

    /// Takes over what changed in the server's settings, unless a role or the client chose a value.
    pub(super) fn follow(&mut self, old: &Self, new: &Self) {
        for name in old.differences(new) {
            if self.source(&name) <= Source::CommandLine {
                _ = self.copy_from(new, &name);
            }
        }
    }
}
