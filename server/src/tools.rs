//! The commands that work on a data directory without serving it: `backup`, `restore` and `check`.

use std::fs;
use std::path::{Path, PathBuf};

use engine::{Cluster, Source};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use runtime::{IoMethod, Runtime};
use storage::backup::{self, BackupSummary, Progress, Restore};
use storage::{Config, Storage};
use types::format::{Format, parse_text, to_text};
use types::{Result, Type, bail};

use crate::arguments::Arguments;
use crate::first_start::Directory;
use crate::logging;

pub fn back_up(arguments: &Arguments, target: &Path) -> Result<()> {
    let config = Config::new(&arguments.data_directory, IoMethod::Sync);
    with_bar("copying", |progress| backup::back_up(&config, target, progress))?;
    copy_configuration(&config.directory, target)?;
    verify(target)
}

pub fn restore(arguments: &Arguments, source: &Path, archives: &[PathBuf], until: Option<&str>) -> Result<()> {
    let until = until.map(|text| parse_text(Type::TIMESTAMPTZ, text, &Format::default())).transpose()?;
    let restore =
        Restore { backup: source.into(), archives: archives.into(), until: until.and_then(|time| time.as_i64()) };
    let config = Config::new(&arguments.data_directory, IoMethod::Worker);
    let reached = with_bar("restoring", |progress| backup::restore(&config, &restore, progress))?;
    copy_configuration(source, &config.directory)?;
    println!("restored {} as it was at {}", config.directory.display(), show(reached));
    Ok(())
}

pub fn check(arguments: &Arguments) -> Result<()> {
    let directory = &arguments.data_directory;
    if backup::is_backup(directory) {
        return verify(directory);
    }
    if !Storage::has_data(directory) {
        bail!(UNDEFINED_FILE, "{directory:?} is not a Forerun data directory or backup");
    }
    let mut configuration = arguments.sources()?.load()?;
    configuration.set("autovacuum", "off", Source::CommandLine)?;
    let claimed = Directory::claim(directory)?;
    if claimed.is_new {
        bail!(UNDEFINED_FILE, "{directory:?} has no data, because its first start did not finish");
    }
    let settings = configuration.settings();
    logging::start(settings);
    let workers = Runtime::start(settings.worker_threads, settings.io_method)?;
    let cluster = Cluster::open(configuration, &workers)?;
    let checked = workers.run(|| cluster.check(&mut |subject, fault| println!("{subject}: {}", fault.message)));
    cluster.close()?;
    let engine::Checked { tables, indexes, pages, faults } = checked?;
    println!("checked {tables} tables, {indexes} indexes and {pages} pages");
    if faults > 0 {
        bail!(DATA_CORRUPTED, "found {faults} {}", if faults == 1 { "fault" } else { "faults" });
    }
    Ok(())
}

fn verify(directory: &Path) -> Result<()> {
    let disk = Config::new(directory, IoMethod::Sync).disk;
    let BackupSummary { bytes, finished } =
        with_bar("verifying", |progress| backup::verify_backup(&disk, directory, progress))?;
    println!("{} is a whole backup of {}, as of {}", directory.display(), HumanBytes(bytes), show(finished));
    Ok(())
}

/// The bar shows only on a terminal.
fn with_bar<R>(action: &'static str, work: impl FnOnce(&mut Progress<'_>) -> Result<R>) -> Result<R> {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left").expect("it is valid");
    let bar = ProgressBar::no_length().with_style(style).with_message(action);
    let result = work(&mut |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    });
    bar.finish_and_clear();
    result
}

/// Without its access rules, a restored server would let in clients that the original refused.
fn copy_configuration(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from)? {
        let (path, target) = entry.map(|entry| (entry.path(), to.join(entry.file_name())))?;
        let is_wanted =
            |kind: &std::ffi::OsStr| ["conf", "crt", "crl", "key", "pem"].iter().any(|wanted| kind == *wanted);
        if path.ends_with("conf.d") && path.is_dir() {
            fs::create_dir(&target)?;
            copy_configuration(&path, &target)?;
        } else if path.extension().is_some_and(is_wanted) && path.is_file() {
            fs::copy(&path, &target)?;
            fs::File::open(&target)?.sync_all()?;
        }
    }
    Ok(fs::File::open(to)?.sync_all()?)
}

fn show(time: i64) -> String {
    to_text(Type::TIMESTAMPTZ, &time.into(), &Format::default()).unwrap_or_default()
}
