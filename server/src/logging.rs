//! The server's log, on standard error, as text or as one JSON object a line.

use std::io::{IsTerminal, stderr};
use std::sync::OnceLock;

use engine::Settings;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Registry, fmt, reload};
use types::Severity;

static LEVEL: OnceLock<reload::Handle<LevelFilter, Registry>> = OnceLock::new();

pub fn start(settings: &Settings) {
    let (filter, handle) = reload::Layer::new(level(settings));
    LEVEL.get_or_init(|| handle);
    let as_json = settings.operations.logs_json;
    let text =
        (!as_json).then(|| fmt::layer().with_writer(stderr).with_target(false).with_ansi(stderr().is_terminal()));
    let json = as_json.then(|| fmt::layer().with_writer(stderr).with_target(false).json().flatten_event(true));
    tracing_subscriber::registry().with(filter).with(text).with(json).init();
}

pub fn follow(settings: &Settings) {
    _ = LEVEL.get().map(|handle| handle.reload(level(settings)));
}

fn level(settings: &Settings) -> LevelFilter {
    match settings.log_min_messages {
        Severity::Debug => LevelFilter::DEBUG,
        Severity::Fatal => LevelFilter::WARN,
        _ => LevelFilter::INFO,
    }
}
