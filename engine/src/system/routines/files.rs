//! Functions that read the server's files. Only superusers may call them, until others are granted them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use catalog::predefined;
use functions::signature::*;
use functions::{Call, Registry};
use types::{Batch, Error, Result, Type, Value, bail};

use super::{environment, table};

const LARGEST_VALUE: u64 = (1 << 30) - 1;
/// Seconds from 1970 to 2000, where timestamps count from.
const EPOCH: i64 = 946_684_800;
const FACTS: [(&str, Type); 6] = [
    ("size", INT8),
    ("access", TIMESTAMPTZ),
    ("modification", TIMESTAMPTZ),
    ("change", TIMESTAMPTZ),
    ("creation", TIMESTAMPTZ),
    ("isdir", BOOL),
];
const LISTING: [(&str, Type); 3] = [("name", TEXT), ("size", INT8), ("modification", TIMESTAMPTZ)];

pub(super) fn register(registry: &mut Registry) {
    let forms: [&[Type]; 4] = [&[TEXT], &[TEXT, BOOL], &[TEXT, INT8, INT8], &[TEXT, INT8, INT8, BOOL]];
    for args in forms {
        registry.scalar("pg_read_file", args, TEXT).volatile().batch(read_each);
        registry.scalar("pg_read_binary_file", args, BYTEA).volatile().batch(read_each);
    }
    for args in &forms[..2] {
        registry.set_returning("pg_stat_file", *args, RECORD).columns(FACTS).volatile().table(describe);
    }
    for args in [&[TEXT][..], &[TEXT, BOOL, BOOL]] {
        registry.set_returning("pg_ls_dir", args, TEXT).volatile().table(list);
    }
    registry.set_returning("pg_ls_waldir", [], RECORD).columns(LISTING).volatile().table(list_log);
}

/// A relative path starts at the data directory, and only `pg_read_server_files` may go outside that.
fn resolve(call: &Call, name: &str) -> Result<PathBuf> {
    let environment = environment(call)?;
    let (directory, name) = (environment.cluster.storage.directory(), Path::new(name));
    let path = directory.join(name);
    let is_inside = path.starts_with(directory) && name.components().all(|part| part != Component::ParentDir);
    match is_inside || environment.has_privileges_of(predefined::READ_SERVER_FILES) {
        true => Ok(path),
        false if name.is_absolute() => bail!(INSUFFICIENT_PRIVILEGE, "absolute path not allowed"),
        false => bail!(INSUFFICIENT_PRIVILEGE, "path must be in or below the data directory"),
    }
}

/// None if the file is missing and may be.
fn attempt<T: Send>(
    call: &Call,
    (name, missing_ok): (&str, bool),
    action: &str,
    work: impl FnOnce(&Path) -> io::Result<T> + Send,
) -> Result<Option<T>> {
    let path = resolve(call, name)?;
    match runtime::blocking(|| work(&path)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound && missing_ok => Ok(None),
        Err(cause) => Err(Error::from(io::Error::new(cause.kind(), format!("could not {action} \"{name}\": {cause}")))),
        Ok(found) => Ok(Some(found)),
    }
}

fn read_each(call: &Call) -> Result<types::Vector> {
    super::each_row(call, call.returns.physical(), |args| {
        let missing_ok = args.last().and_then(Value::as_bool).unwrap_or(false);
        let (offset, length) = match args {
            [_, offset, length, ..] => (offset.as_i64().unwrap_or(0), length.as_i64().unwrap_or(0)),
            _ => (0, i64::MAX),
        };
        let Ok(length) = u64::try_from(length) else {
            bail!(INVALID_PARAMETER_VALUE, "requested length cannot be negative")
        };
        let read = |path: &Path| {
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            if offset != 0 {
                file.seek(u64::try_from(offset).map_or(SeekFrom::End(offset), SeekFrom::Start))?;
            }
            file.take(length.min(LARGEST_VALUE + 1)).read_to_end(&mut bytes).map(|_| bytes)
        };
        let name = args[0].as_str().unwrap_or_default();
        let Some(bytes) = attempt(call, (name, missing_ok), "read file", read)? else { return Ok(Value::Null) };
        if bytes.len() as u64 > LARGEST_VALUE {
            bail!(PROGRAM_LIMIT_EXCEEDED, "file length too large");
        }
        if call.returns == TEXT && (bytes.contains(&0) || str::from_utf8(&bytes).is_err()) {
            bail!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"UTF8\" in file \"{name}\"");
        }
        Ok(Value::Bytes(bytes.into()))
    })
}

fn is_true(call: &Call, position: usize) -> bool {
    call.args.get(position).is_some_and(|arg| arg.value(0) == Value::Bool(true))
}

fn timestamp(seconds: i64) -> Value {
    Value::I64((seconds - EPOCH) * 1_000_000)
}

fn describe(call: &Call) -> Result<Batch> {
    let name = call.args[0].value(0);
    let found =
        attempt(call, (name.as_str().unwrap_or_default(), is_true(call, 1)), "stat file", |path| fs::metadata(path))?;
    let row = |file: fs::Metadata| {
        let [access, modification, change] = [file.atime(), file.mtime(), file.ctime()].map(timestamp);
        [Value::I64(file.len() as i64), access, modification, change, Value::Null, file.is_dir().into()]
    };
    Ok(table(FACTS, [found.map_or([const { Value::Null }; 6], row)]))
}

fn entries(call: &Call, directory: (&str, bool)) -> Result<Vec<fs::DirEntry>> {
    Ok(attempt(call, directory, "open directory", |path| fs::read_dir(path)?.collect())?.unwrap_or_default())
}

fn name_of(entry: &fs::DirEntry) -> Value {
    entry.file_name().to_string_lossy().as_ref().into()
}

fn list(call: &Call) -> Result<Batch> {
    let name = call.args[0].value(0);
    let entries = entries(call, (name.as_str().unwrap_or_default(), is_true(call, 1)))?;
    let dots = [".", ".."].into_iter().filter(|_| is_true(call, 2) && !entries.is_empty()).map(Value::from);
    Ok(table([("pg_ls_dir", TEXT)], dots.chain(entries.iter().map(name_of)).map(|name| [name])))
}

/// A segment that is recycled meanwhile is left out.
fn list_log(call: &Call) -> Result<Batch> {
    let row = |entry: &fs::DirEntry| {
        entry.metadata().ok().map(|file| [name_of(entry), Value::I64(file.len() as i64), timestamp(file.mtime())])
    };
    Ok(table(LISTING, entries(call, ("pg_wal", false))?.iter().filter_map(row)))
}
