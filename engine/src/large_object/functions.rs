//! The `lo_` functions, and the descriptors that a transaction has open.

use std::fs::File;
use std::io::{self, Read, Write};

use catalog::Privileges;
use functions::signature::*;
use functions::{Call, Registry};
use storage::Snapshot;
use types::{Error, Oid, Result, bail, error};

use super::contents::{self, LARGEST};
use super::ownership::{self, securable};
use crate::routine::with_context;
use crate::{Context, Environment};

const WRITE: i32 = 0x20000;
const READ: i32 = 0x40000;
const FILE_BUFFER: usize = 1 << 20;

/// By their numbers.
pub(crate) type Descriptors = Vec<Option<Descriptor>>;

#[derive(Clone)]
pub(crate) struct Descriptor {
    oid: Oid,
    position: i64,
    /// One that only reads sees the object as it was when it was opened.
    snapshot: Option<Snapshot>,
}

/// Runs `work` on the caller's connection. `change` names the function if it changes anything.
fn on<R>(call: &Call<'_>, change: Option<&str>, work: impl FnOnce(&mut Context<'_>) -> Result<R>) -> Result<R> {
    with_context(call.environment_as::<Environment>()?, |cx| {
        change.map_or(Ok(()), |name| cx.require_writable(name))?;
        work(cx)
    })
}

pub(crate) fn register(registry: &mut Registry) {
    macro_rules! declare {
        ($name:literal $args:tt $returns:ident $change:expr, |$cx:ident $(, $argument:ident: $ty:ty)*| $body:expr) => {
            registry.scalar($name, $args, $returns).volatile().rows(|call: &Call $(, $argument: $ty)*| {
                on(call, $change.then_some(concat!($name, "()")), |$cx| $body)
            });
        };
    }
    declare!("lo_creat" [INT4] OID true, |cx, _mode: i32| ownership::create(cx, Oid::INVALID));
    declare!("lo_create" [OID] OID true, |cx, oid: Oid| ownership::create(cx, oid));
    declare!("lo_unlink" [OID] INT4 true, |cx, oid: Oid| unlink(cx, oid).map(|()| 1i32));
    declare!("lo_open" [OID, INT4] INT4 false, |cx, oid: Oid, mode: i32| open(cx, oid, mode));
    declare!("lo_close" [INT4] INT4 false, |cx, number: i32| descriptor(cx, number).map(|_| set(cx, number, None)).map(|()| 0i32));
    declare!("loread" [INT4, INT4] BYTEA false, |cx, number: i32, wanted: i32| read(cx, number, wanted));
    declare!("lowrite" [INT4, BYTEA] INT4 true, |cx, number: i32, bytes: &[u8]| write(cx, number, bytes));
    declare!("lo_lseek" [INT4, INT4, INT4] INT4 false, |cx, number: i32, by: i32, whence: i32| narrow("lo_lseek", number, seek(cx, number, by.into(), whence)?));
    declare!("lo_lseek64" [INT4, INT8, INT4] INT8 false, |cx, number: i32, by: i64, whence: i32| seek(cx, number, by, whence));
    declare!("lo_tell" [INT4] INT4 false, |cx, number: i32| narrow("lo_tell", number, descriptor(cx, number)?.position));
    declare!("lo_tell64" [INT4] INT8 false, |cx, number: i32| descriptor(cx, number).map(|it| it.position));
    declare!("lo_truncate" [INT4, INT4] INT4 true, |cx, number: i32, size: i32| truncate(cx, number, size.into()));
    declare!("lo_truncate64" [INT4, INT8] INT4 true, |cx, number: i32, size: i64| truncate(cx, number, size));
    declare!("lo_get" [OID] BYTEA false, |cx, oid: Oid| get(cx, oid, 0, LARGEST));
    declare!("lo_get" [OID, INT8, INT4] BYTEA false, |cx, oid: Oid, start: i64, wanted: i32| get(cx, oid, start, wanted.into()));
    declare!("lo_put" [OID, INT8, BYTEA] VOID true, |cx, oid: Oid, start: i64, bytes: &[u8]| put(cx, oid, start, bytes));
    declare!("lo_from_bytea" [OID, BYTEA] OID true, |cx, oid: Oid, bytes: &[u8]| {
        ownership::create(cx, oid).and_then(|oid| contents::write(cx, oid, 0, bytes).map(|()| oid))
    });
    declare!("lo_import" [TEXT] OID true, |cx, name: &str| import(cx, name, Oid::INVALID));
    declare!("lo_import" [TEXT, OID] OID true, |cx, name: &str, oid: Oid| import(cx, name, oid));
    declare!("lo_export" [OID, TEXT] INT4 false, |cx, oid: Oid, name: &str| export(cx, oid, name).map(|()| 1i32));
}

fn descriptor(cx: &Context, number: i32) -> Result<Descriptor> {
    let found = cx.connection.backend.local.lock().large_objects.get(number as usize).cloned().flatten();
    found.ok_or_else(|| error!(UNDEFINED_OBJECT, "invalid large-object descriptor: {number}"))
}

fn set(cx: &Context, number: i32, descriptor: Option<Descriptor>) {
    cx.connection.backend.local.lock().large_objects[number as usize] = descriptor;
}

/// Its object is locked.
fn writable(cx: &mut Context, number: i32) -> Result<Descriptor> {
    let descriptor = descriptor(cx, number)?;
    if descriptor.snapshot.is_some() {
        bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "large object descriptor {number} was not opened for writing");
    }
    securable(cx, descriptor.oid, true).map(|_| descriptor)
}

fn require(cx: &mut Context, oid: Oid, wanted: &[Privileges], lock: bool) -> Result<()> {
    let subject = securable(cx, oid, lock)?;
    wanted.iter().try_for_each(|&privilege| cx.catalog().require(cx.user(), &subject, privilege))
}

/// Gives the snapshot to read it under.
fn begin_reading(cx: &mut Context, oid: Oid) -> Result<Snapshot> {
    require(cx, oid, &[Privileges::SELECT], false).map(|()| cx.snapshot())
}

fn open(cx: &mut Context, oid: Oid, mode: i32) -> Result<i32> {
    let snapshot = if mode & WRITE != 0 {
        cx.require_writable("lo_open(INV_WRITE)")?;
        require(cx, oid, &[Privileges::SELECT, Privileges::UPDATE], false).map(|()| None)?
    } else if mode & READ != 0 {
        Some(begin_reading(cx, oid)?)
    } else {
        bail!(INVALID_PARAMETER_VALUE, "invalid flags for opening a large object: {mode}");
    };
    let open = &mut cx.connection.backend.local.lock().large_objects;
    let number = open.iter().position(Option::is_none).unwrap_or(open.len());
    open.resize(open.len().max(number + 1), None);
    open[number] = Some(Descriptor { oid, position: 0, snapshot });
    Ok(number as i32)
}

fn unlink(cx: &mut Context, oid: Oid) -> Result<()> {
    ownership::unlink(cx, oid)?;
    let open = &mut cx.connection.backend.local.lock().large_objects;
    open.iter_mut().for_each(|slot| drop(slot.take_if(|descriptor| descriptor.oid == oid)));
    Ok(())
}

fn read(cx: &mut Context, number: i32, wanted: i32) -> Result<Vec<u8>> {
    let it = descriptor(cx, number)?;
    let bytes = contents::read(cx, it.oid, it.position, wanted.into(), it.snapshot.as_ref())?;
    set(cx, number, Some(Descriptor { position: it.position + bytes.len() as i64, ..it }));
    Ok(bytes)
}

fn write(cx: &mut Context, number: i32, bytes: &[u8]) -> Result<i32> {
    let it = writable(cx, number)?;
    contents::write(cx, it.oid, it.position, bytes)?;
    set(cx, number, Some(Descriptor { position: it.position + bytes.len() as i64, ..it }));
    Ok(bytes.len() as i32)
}

fn truncate(cx: &mut Context, number: i32, size: i64) -> Result<i32> {
    let oid = writable(cx, number)?.oid;
    contents::truncate(cx, oid, size).map(|()| 0)
}

fn checked_position(position: i64) -> Result<i64> {
    if !(0..=LARGEST).contains(&position) {
        bail!(INVALID_PARAMETER_VALUE, "invalid large object seek target: {position}");
    }
    Ok(position)
}

fn seek(cx: &mut Context, number: i32, by: i64, whence: i32) -> Result<i64> {
    let it = descriptor(cx, number)?;
    let origin = match whence {
        0 => 0,
        1 => it.position,
        2 => contents::size(cx, it.oid, it.snapshot.as_ref())?,
        _ => bail!(INVALID_PARAMETER_VALUE, "invalid whence setting: {whence}"),
    };
    let position = checked_position(origin.saturating_add(by))?;
    set(cx, number, Some(Descriptor { position, ..it }));
    Ok(position)
}

fn narrow(function: &str, number: i32, position: i64) -> Result<i32> {
    i32::try_from(position).map_err(|_| {
        error!(NUMERIC_VALUE_OUT_OF_RANGE, "{function} result out of range for large-object descriptor {number}")
    })
}

fn get(cx: &mut Context, oid: Oid, start: i64, wanted: i64) -> Result<Vec<u8>> {
    if wanted < 0 {
        bail!(INVALID_PARAMETER_VALUE, "requested length cannot be negative");
    }
    let snapshot = begin_reading(cx, oid)?;
    contents::read(cx, oid, checked_position(start)?, wanted, Some(&snapshot))
}

fn put(cx: &mut Context, oid: Oid, start: i64, bytes: &[u8]) -> Result<()> {
    require(cx, oid, &[Privileges::SELECT, Privileges::UPDATE], true)?;
    contents::write(cx, oid, checked_position(start)?, bytes)
}

fn on_file<T: Send>(verb: &str, name: &str, work: impl FnOnce() -> io::Result<T> + Send) -> Result<T> {
    let explain =
        |cause: io::Error| io::Error::new(cause.kind(), format!("could not {verb} server file \"{name}\": {cause}"));
    runtime::blocking(work).map_err(|cause| Error::from(explain(cause)))
}

fn import(cx: &mut Context, name: &str, wanted: Oid) -> Result<Oid> {
    let path = cx.storage().directory().join(name);
    let (file, oid) = (on_file("open", name, || File::open(path))?, ownership::create(cx, wanted)?);
    for start in (0..).step_by(FILE_BUFFER) {
        let mut bytes = Vec::new();
        if on_file("read", name, || (&file).take(FILE_BUFFER as u64).read_to_end(&mut bytes))? == 0 {
            break;
        }
        contents::write(cx, oid, start, &bytes)?;
    }
    Ok(oid)
}

fn export(cx: &mut Context, oid: Oid, name: &str) -> Result<()> {
    let (snapshot, path) = (begin_reading(cx, oid)?, cx.storage().directory().join(name));
    let file = on_file("create", name, || File::create(path))?;
    for start in (0..contents::size(cx, oid, Some(&snapshot))?).step_by(FILE_BUFFER) {
        let bytes = contents::read(cx, oid, start, FILE_BUFFER as i64, Some(&snapshot))?;
        on_file("write", name, || (&file).write_all(&bytes))?;
    }
    Ok(())
}
