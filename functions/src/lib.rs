//! The registry of built-in functions, operators, casts and aggregates.
//!
//! A built-in is a plain function over Rust values, and one line that declares it. The handling of NULLs and
//! constants and the loop over a batch are in [`kernel`].

mod accumulator;
mod aggregate;
mod aggregate_parts;
mod aliases;
pub mod array;
mod cast;
mod datetime;
mod declaration;
mod enumeration;
mod environment;
pub mod extension;
mod function;
mod generator;
mod geometry;
mod hash;
pub mod index;
pub mod json;
mod kernel;
mod number;
mod random;
mod range;
pub mod record;
mod regex;
mod registry;
mod routine;
mod row_source;
mod scalar;
mod sealed;
pub mod search;
mod series;
mod single;
mod support;
mod system;
mod template;
mod text;
mod user_aggregate;
mod view_check;

pub use accumulator::{Accumulator, Groups};
pub use aggregate::directions_text;
pub use cast::{Cast, CastContext, CastMethod, convert};
pub use declaration::Declaration;
pub use environment::Environment;
pub use function::{
    Body, Call, Function, FunctionRef, OnValues, OnWords, OneCall, RowSource, Volatility, WindowFunction,
};
pub use generator::Random;
pub use registry::{Registry, install, registry};
pub use routine::{Fold, RoutineForm, RoutineUse};
pub use row_source::Table as ReadyRows;
pub use sealed::Sealed;
pub use single::{Shortcut, boxed as as_shortcut, shortcut};
pub use types::named as signature;

fn register_builtins(registry: &mut Registry) {
    view_check::register(registry);
    cast::register(registry);
    number::register(registry);
    text::register(registry);
    datetime::register(registry);
    template::register(registry);
    aggregate::register(registry);
    array::register(registry);
    enumeration::register(registry);
    json::register(registry);
    range::register(registry);
    record::register(registry);
    series::register(registry);
    aggregate_parts::register(registry);
    random::register(registry);
    system::register(registry);
    scalar::register(registry);
    geometry::register(registry);
    search::register(registry);
    support::register(registry);
    hash::register(registry);
    aliases::register(registry);
    extension::register(registry);
}
