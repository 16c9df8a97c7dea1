//! The `forerun` program: the command line, sockets, TLS, authentication and the wire protocol.

mod access;
mod allocator;
mod arguments;
mod authentication;
mod container;
mod conversation;
mod first_start;
mod listener;
mod logging;
mod metrics;
mod recent_blocks;
mod server;
mod startup;
mod tls;
mod tools;
mod wire;

use std::process::ExitCode;

use crate::arguments::{Arguments, Command};
use crate::server::{Gate, Server};

fn main() -> ExitCode {
    let Err(error) = Arguments::read().and_then(|arguments| run(&arguments)) else { return ExitCode::SUCCESS };
    eprintln!("forerun: {error}");
    for line in [&error.detail, &error.hint, &error.context].into_iter().flatten() {
        eprintln!("  {line}");
    }
    ExitCode::FAILURE
}

fn run(arguments: &Arguments) -> types::Result<()> {
    prepare_process();
    allocator::keep_large_blocks();
    match &arguments.command {
        None => server::run(arguments),
        Some(Command::Backup { target }) => tools::back_up(arguments, target),
        Some(Command::Restore { backup, archives, until }) => {
            tools::restore(arguments, backup, archives, until.as_deref())
        }
        Some(Command::Check) => tools::check(arguments),
    }
}

/// Keeps new files private, and allows as many descriptors as the system does.
fn prepare_process() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the calls touch only `limit`.
    unsafe {
        libc::umask(0o077);
        // A file that may not grow is then an error that a statement can report.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        if libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit) == 0 {
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit);
        }
    }
}
