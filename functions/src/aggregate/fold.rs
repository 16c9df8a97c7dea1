//! An accumulator made of one [`State`] for each group.

use std::any::{Any, TypeId};
use std::ops::Range;

use runtime::prefetch_line;
use types::{Native, Result, Type, Vector};

use crate::kernel::{Operands, Output, Row};
use crate::{Accumulator, Body, Call, Declaration, Environment, Groups};

/// Up to this many groups, a batch is first added up in an array on the stack.
pub(super) const FEW_GROUPS: usize = 32;

/// States that take more than this are asked for some rows ahead.
const CACHED_BYTES: usize = 512 << 10;
const LOOK_AHEAD: usize = 24;
const LARGE_STATE: usize = 1 << 10;

/// What an aggregate remembers of one group. The default has seen no row.
pub(super) trait State: Clone + Default + Send + Sync + 'static {
    /// Adds rows that come after this state's own.
    fn merge(&mut self, later: &Self) -> Result<()>;

    /// Bytes held beyond the state's own size.
    fn heap(&self) -> usize {
        0
    }
}

/// A batch of large states takes too long, and too much memory, to go without looking for a cancel request.
#[inline(always)]
fn pause_for(state: &impl State) -> Result<()> {
    if state.heap() > LARGE_STATE { runtime::check_interrupt() } else { Ok(()) }
}

#[derive(Default)]
pub(super) struct States<S> {
    pub each: Vec<S>,
    heap: usize,
}

impl<S: State> States<S> {
    /// Changes one group's state, and keeps count of its memory.
    #[inline(always)]
    pub fn change<R>(&mut self, group: u32, change: impl FnOnce(&mut S) -> R) -> R {
        let state = &mut self.each[group as usize];
        let before = state.heap();
        let result = change(state);
        self.heap = self.heap.wrapping_add(state.heap()).wrapping_sub(before);
        result
    }

    /// Adds each value that is not NULL to its group. For states that hold no memory.
    #[inline(always)]
    pub fn add_values<T: Native>(&mut self, groups: Groups<'_>, vector: &Vector, add: impl Fn(&mut S, T)) {
        let (values, states) = (vector.values::<T>(), self.each.as_mut_slice());
        match (groups, &vector.nulls) {
            (Groups::All(group), None) => {
                let mut state = std::mem::take(&mut states[group as usize]);
                for &value in values {
                    add(&mut state, value);
                }
                states[group as usize] = state;
            }
            (Groups::Each(groups), None) => {
                let is_cached = size_of_val(states) < CACHED_BYTES;
                for row in 0..values.len() {
                    if let Some(&coming) = groups.get(row + LOOK_AHEAD).filter(|_| !is_cached) {
                        prefetch_line(states.as_ptr().wrapping_add(coming as usize));
                    }
                    add(&mut states[groups[row] as usize], values[row]);
                }
            }
            (_, Some(nulls)) => {
                for row in (0..values.len()).filter(|&row| !nulls[row]) {
                    add(&mut states[groups.of(row) as usize], values[row]);
                }
            }
        }
    }
}

impl Groups<'_> {
    #[inline(always)]
    pub(super) fn of(self, row: usize) -> u32 {
        match self {
            Self::All(group) => group,
            Self::Each(groups) => groups[row],
        }
    }
}

type Update<S> = dyn Fn(&mut States<S>, Groups<'_>, &Call<'_>) -> Result<()> + Send + Sync;
type Finish<S> = dyn Fn(&[S], Type) -> Result<Vector> + Send + Sync;

struct Fold<S: 'static> {
    states: States<S>,
    returns: Type,
    kind: Option<TypeId>,
    update: &'static Update<S>,
    finish: &'static Finish<S>,
}

impl<S: State> Accumulator for Fold<S> {
    fn resize(&mut self, groups: usize) {
        self.states.each.resize_with(groups, S::default);
    }

    fn update(&mut self, groups: Groups<'_>, call: &Call<'_>) -> Result<()> {
        (self.update)(&mut self.states, groups, call)
    }

    fn merge(&mut self, other: &dyn Accumulator, from: &[u32], into: &[u32]) -> Result<()> {
        let other: &Self = (other as &dyn Any).downcast_ref().expect("an accumulator of the same function");
        let mut pairs = from.iter().zip(into);
        pairs.try_for_each(|(&from, &into)| {
            let later = &other.states.each[from as usize];
            pause_for(later)?;
            self.states.change(into, |state| state.merge(later))
        })
    }

    fn prepend(&mut self, from: &[u32], into: &[u32]) -> Result<()> {
        from.iter().zip(into).try_for_each(|(&from, &into)| {
            let earlier = self.states.each[from as usize].clone();
            pause_for(&earlier)?;
            self.states.change(into, |state| {
                let later = std::mem::replace(state, earlier);
                state.merge(&later)
            })
        })
    }

    fn finish(&self, groups: Range<usize>, _: &dyn Environment) -> Result<Vector> {
        (self.finish)(&self.states.each[groups], self.returns)
    }

    fn kind(&self) -> Option<TypeId> {
        self.kind
    }

    fn finish_from(&self, keeper: &dyn Accumulator, groups: Range<usize>, _: &dyn Environment) -> Result<Vector> {
        let keeper: &Self = (keeper as &dyn Any).downcast_ref().expect("an accumulator of the same kind");
        (self.finish)(&keeper.states.each[groups], self.returns)
    }

    fn memory(&self) -> usize {
        self.states.each.capacity() * size_of::<S>() + self.states.heap
    }
}

/// An update that adds one row at a time. `add` gives `None` for a row that it skips.
pub(super) fn by_row<S: State>(
    add: impl Fn(&mut S, &mut Row<'_>) -> Option<Result<()>> + Send + Sync,
) -> impl Fn(&mut States<S>, Groups<'_>, &Call<'_>) -> Result<()> + Send + Sync {
    move |states, groups, call| {
        let operands = Operands::new(call);
        (0..call.len).try_for_each(|row| {
            states.change(groups.of(row), |state| add(state, &mut operands.row(row))).unwrap_or(Ok(()))
        })
    }
}

/// An update that cannot fail, from a function of each value.
pub(super) fn by_value<S: State, T: Native>(
    add: impl Fn(&mut S, T) + Send + Sync,
) -> impl Fn(&mut States<S>, Groups<'_>, &Call<'_>) -> Result<()> + Send + Sync {
    move |states, groups, call| {
        states.add_values(groups, call.args[0], &add);
        Ok(())
    }
}

impl Declaration<'_> {
    /// `finish` also gets the result's type.
    pub(super) fn fold<S: State, R: Output>(
        self,
        update: impl Fn(&mut States<S>, Groups<'_>, &Call<'_>) -> Result<()> + Send + Sync + 'static,
        finish: impl Fn(&S, Type) -> R + Send + Sync + 'static,
    ) {
        self.fold_as(false, update, finish);
    }

    pub(super) fn fold_as<S: State, R: Output>(
        self,
        ordered_set: bool,
        update: impl Fn(&mut States<S>, Groups<'_>, &Call<'_>) -> Result<()> + Send + Sync + 'static,
        finish: impl Fn(&S, Type) -> R + Send + Sync + 'static,
    ) {
        self.fold_whole(ordered_set, update, move |states, returns| each_result(states, returns, &finish));
    }

    /// `finish` gives the results of many groups at once.
    pub(super) fn fold_whole<S: State, U>(
        self,
        ordered_set: bool,
        update: U,
        finish: impl Fn(&[S], Type) -> Result<Vector> + Send + Sync + 'static,
    ) where
        U: Fn(&mut States<S>, Groups<'_>, &Call<'_>) -> Result<()> + Send + Sync + 'static,
    {
        // An update that captures nothing is known by its type.
        let kind = (size_of::<U>() == 0).then(TypeId::of::<U>);
        let (update, finish): (&Update<S>, &Finish<S>) = (Box::leak(Box::new(update)), Box::leak(Box::new(finish)));
        let start = move |_: &[Type], returns| -> Box<dyn Accumulator> {
            Box::new(Fold { states: States::default(), returns, kind, update, finish })
        };
        self.body(false, Body::Aggregate { start: Box::new(start), ordered_set });
    }
}

pub(super) fn each_result<S: State, R: Output>(
    states: &[S],
    returns: Type,
    finish: impl Fn(&S, Type) -> R,
) -> Result<Vector> {
    let mut out = Vector::with_capacity(returns.plain().physical(), states.len());
    states.iter().try_for_each(|state| pause_for(state).and_then(|()| finish(state, returns).push(&mut out)))?;
    Ok(out)
}
