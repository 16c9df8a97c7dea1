//! The running state of one aggregate, for many groups at once.

use std::any::{Any, TypeId};
use std::ops::Range;

use types::{Result, Vector};

use crate::{Call, Environment};

/// Which group each input row belongs to.
#[derive(Clone, Copy)]
pub enum Groups<'a> {
    All(u32),
    Each(&'a [u32]),
}

pub trait Accumulator: Any + Send + Sync {
    /// Grows to this many groups. New groups have seen no row.
    fn resize(&mut self, groups: usize);

    /// Adds `call.len` rows, in order. Every argument is full length, and NULLs are the accumulator's to skip.
    fn update(&mut self, groups: Groups<'_>, call: &Call<'_>) -> Result<()>;

    /// For each `i`, adds the rows of `other`'s group `from[i]` after those of group `into[i]`.
    /// `other` was made by the same function for the same types.
    fn merge(&mut self, other: &dyn Accumulator, from: &[u32], into: &[u32]) -> Result<()>;

    /// For each `i` in turn, adds the rows of group `from[i]` before those of group `into[i]`.
    /// Window frames are put together this way.
    fn prepend(&mut self, from: &[u32], into: &[u32]) -> Result<()>;

    /// Takes these rows, its earliest, out of group 0. On false it cannot, and the state is spoiled.
    fn retract(&mut self, _call: &Call<'_>) -> Result<bool> {
        Ok(false)
    }

    /// The result for each of these groups. The states stay as they are.
    fn finish(&self, groups: Range<usize>, environment: &dyn Environment) -> Result<Vector>;

    /// Accumulators of one kind reach the same states on the same rows, as those of `sum` and `avg` do.
    fn kind(&self) -> Option<TypeId> {
        None
    }

    /// Like [`Self::finish`], on the states of `keeper`, which is this accumulator or one of its kind.
    fn finish_from(
        &self,
        keeper: &dyn Accumulator,
        groups: Range<usize>,
        environment: &dyn Environment,
    ) -> Result<Vector> {
        keeper.finish(groups, environment)
    }

    /// Bytes held. It is asked after every batch, so it must not walk the groups.
    fn memory(&self) -> usize;
}
