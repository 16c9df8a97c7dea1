//! The SQL functions that read the catalog or look into storage.

mod annotations;

mod access;
mod buffers;
mod callables;
mod describe;
mod files;
mod identity;
mod indexes;
mod lookup;
mod objects;
mod partitions;
mod properties;
mod search;
mod server;
mod standard;
mod storage;

use functions::{Call, Registry};
pub(super) use properties::Inspector;
use types::{Batch, Physical, Result, Type, Value, Vector};

use crate::Environment;

pub(crate) fn register(registry: &mut Registry) {
    access::register(registry);
    annotations::register(registry);
    buffers::register(registry);
    describe::register(registry);
    callables::register(registry);
    files::register(registry);
    identity::register(registry);
    indexes::register(registry);
    lookup::register(registry);
    partitions::register(registry);
    objects::register(registry);
    properties::register(registry);
    server::register(registry);
    search::register(registry);
    standard::register(registry);
    storage::register(registry);
}

fn environment<'a>(call: &Call<'a>) -> Result<&'a Environment> {
    call.environment_as::<Environment>()
}

/// For strict functions whose arguments vary in number or type.
fn each_row(call: &Call, physical: Physical, compute: impl Fn(&[Value]) -> Result<Value>) -> Result<Vector> {
    let mut results = Vector::with_capacity(physical, call.len);
    for row in 0..call.len {
        let args: Vec<_> = call.args.iter().map(|arg| arg.value(row.min(arg.len() - 1))).collect();
        results.push(&if args.iter().any(Value::is_null) { Value::Null } else { compute(&args)? });
    }
    Ok(results)
}

/// The result of a set-returning function.
fn table<const N: usize>(columns: [(&str, Type); N], rows: impl IntoIterator<Item = [Value; N]>) -> Batch {
    let rows: Vec<_> = rows.into_iter().collect();
    let column = |place: usize| Vector::from_values(columns[place].1.physical(), rows.iter().map(|row| &row[place]));
    Batch::from_vectors((0..N).map(column), rows.len())
}
