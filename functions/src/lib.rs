//! The registry of built-in functions, operators, casts and aggregates.

mod accumulator;
mod environment;
mod function;
mod registry;

pub use accumulator::{Accumulator, Groups};
pub use environment::Environment;
pub use function::{Body, Call, Function, FunctionRef, RowSource, Volatility, WindowFunction};
pub use registry::{Registry, registry};
