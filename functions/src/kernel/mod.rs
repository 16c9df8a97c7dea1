//! The loops that run a function over a batch.
//!
//! [`rows`] calls it for each row whose arguments are not NULL, and suits anything. [`dense`] runs it on every slot
//! with no branch, which suits arithmetic.

mod argument;
mod dense;
mod output;
mod recent;
mod rows;

pub(crate) use argument::Operands;
pub use argument::{Argument, Given, Row};
pub use dense::{apply, apply2, checked, checked2, magnitude_bits, map, spread, with_nulls};
pub use output::Output;
pub(crate) use recent::Recent;
pub use rows::{Memo, RowFunction, RowWriter, arguments, map_rows, write_rows};
