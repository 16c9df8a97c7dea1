//! The `forerun` program: configuration, sockets, TLS, authentication and the wire protocol.

mod allocator;
mod arguments;
mod authentication;
mod config_file;
mod conversation;
mod listener;
mod startup;
mod tls;
mod wire;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use engine::Cluster;
use pgwire::tokio::TlsAcceptor;
use runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;
use types::{Result, Severity};

use crate::arguments::Arguments;
use crate::authentication::Authenticator;
use crate::listener::Listeners;
use crate::tls::Tls;

/// What every connection shares.
struct Server {
    cluster: Arc<Cluster>,
    authenticator: Authenticator,
    tls: Option<TlsAcceptor>,
}

fn main() -> ExitCode {
    let Err(error) = run(&Arguments::parse()) else { return ExitCode::SUCCESS };
    eprintln!("forerun: {error}");
    for line in [&error.detail, &error.hint, &error.context].into_iter().flatten() {
        eprintln!("  {line}");
    }
    ExitCode::FAILURE
}

fn run(arguments: &Arguments) -> Result<()> {
    let mut configuration = arguments.configuration()?;
    start_logging(configuration.settings().log_min_messages);
    prepare_process();
    allocator::keep_large_blocks();
    let acceptor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    // From here on a signal waits its turn, so it never cuts start-up short.
    let (listeners, mut interrupt, mut terminate) = acceptor.block_on(async {
        let listeners = Listeners::bind(configuration.settings())?;
        Result::<_>::Ok((listeners, signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    })?;
    configuration.set("port", &listeners.port().to_string(), engine::Source::CommandLine)?;
    let tls = Tls::load(&mut configuration)?;

    let settings = configuration.settings();
    let workers = Runtime::start(settings.worker_threads, settings.io_method)?;
    let cluster = Cluster::open(configuration, &workers)?;
    let served = Authenticator::new(arguments.auth_method, cluster.settings(), tls.as_ref()).map(|authenticator| {
        announce(&cluster, &listeners, &authenticator);
        let server = Server { cluster: cluster.clone(), authenticator, tls: tls.map(|tls| tls.acceptor) };
        let stop = async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        };
        acceptor.block_on(listeners.serve(Arc::new(server), &workers, stop));
    });
    cluster.close()?;
    tracing::info!("shut down cleanly");
    served
}

fn start_logging(least: Severity) {
    let level = match least {
        Severity::Debug => LevelFilter::DEBUG,
        Severity::Fatal => LevelFilter::WARN,
        _ => LevelFilter::INFO,
    };
    let stderr = std::io::stderr;
    let format = tracing_subscriber::fmt().with_writer(stderr).with_ansi(stderr().is_terminal());
    format.with_target(false).with_max_level(level).init();
}

/// Keeps new files private, and allows as many descriptors as the system does.
fn prepare_process() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the calls touch only `limit`.
    unsafe {
        libc::umask(0o077);
        // A file that may not grow is then an error that a statement can report.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        // PostgreSQL's administrators send it to reload the configuration, and do not expect the server to die.
        libc::signal(libc::SIGHUP, libc::SIG_IGN);
        if libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit) == 0 {
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit);
        }
    }
}

fn announce(cluster: &Cluster, listeners: &Listeners, authenticator: &Authenticator) {
    let settings = cluster.settings();
    tracing::info!(
        data = &*settings.data_directory,
        workers = settings.worker_threads,
        io_method = %settings.io_method,
        tls = settings.ssl,
        "Forerun {} is ready for connections",
        env!("CARGO_PKG_VERSION"),
    );
    let port = listeners.port();
    if let Some(directory) = listeners.socket_directory() {
        tracing::info!("connect with: psql -h {} -p {port} -U postgres", directory.display());
    }
    if let Some(address) = listeners.tcp_address() {
        tracing::info!("over TCP:     psql -h {address} -p {port} -U postgres   ({})", authenticator.advice());
    }
}
