//! The settings that a server starts with.

use runtime::IoMethod;
use types::Result;

use super::{Settings, Source, check_permission, table};

pub struct Configuration(Settings);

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
        Self(settings)
    }
}

impl Configuration {
    pub fn set(&mut self, name: &str, value: &str, source: Source) -> Result<()> {
        check_permission(name, source)?;
        self.0.put(name, value, source)
    }

    /// Whether a file or a flag gave it a value.
    pub fn is_set(&self, name: &str) -> bool {
        self.0.source(name) != Source::Default
    }

    pub fn settings(&self) -> &Settings {
        &self.0
    }

    pub(crate) fn into_settings(self) -> Settings {
        self.0
    }
}
