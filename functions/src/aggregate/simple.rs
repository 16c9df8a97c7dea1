//! `count`, and the aggregates over booleans and bits.

use types::named::*;
use types::{Native, Result, Type};

use super::fold::{FEW_GROUPS, State, States, by_value};
use crate::{Call, Groups, Registry};

pub(super) fn register(registry: &mut Registry) {
    registry.aggregate("count", [], INT8).fold(count, |count, _| count.0);
    registry.aggregate("count", [ANY], INT8).fold(count, |count, _| count.0);

    for (name, every) in [("bool_and", true), ("every", true), ("bool_or", false)] {
        let result = move |bits: &Bits, _| bits.seen.then_some(if every { bits.all } else { bits.any } != 0);
        registry.aggregate(name, [BOOL], BOOL).fold(by_value(Bits::add::<bool>), result);
    }
    bit_aggregates(registry, INT2, |bits| bits as i16);
    bit_aggregates(registry, INT4, |bits| bits as i32);
    bit_aggregates(registry, INT8, |bits| bits);
}

#[derive(Clone, Default)]
struct Count(i64);

impl State for Count {
    fn merge(&mut self, later: &Self) -> Result<()> {
        self.0 += later.0;
        Ok(())
    }
}

fn count(states: &mut States<Count>, groups: Groups<'_>, call: &Call<'_>) -> Result<()> {
    let counts = states.each.as_mut_slice();
    match (groups, call.args.first().and_then(|argument| argument.nulls.as_ref())) {
        (Groups::All(group), nulls) => {
            let skipped: u32 = nulls.map_or(0, |nulls| nulls.iter().map(|&null| u32::from(null)).sum());
            counts[group as usize].0 += call.len as i64 - i64::from(skipped);
        }
        (Groups::Each(groups), None) if counts.len() <= FEW_GROUPS && groups.len() > 8 * FEW_GROUPS => {
            // Neighbouring rows often share a group, and would wait for each other's stores in one lane.
            let (mut lanes, (quads, rest)) = ([[0u32; FEW_GROUPS]; 4], groups.as_chunks::<4>());
            for quad in quads {
                lanes.iter_mut().zip(quad).for_each(|(lane, &group)| lane[group as usize % FEW_GROUPS] += 1);
            }
            rest.iter().for_each(|&group| counts[group as usize].0 += 1);
            lanes
                .iter()
                .for_each(|lane| counts.iter_mut().zip(lane).for_each(|(count, &more)| count.0 += i64::from(more)));
        }
        (Groups::Each(groups), None) => groups.iter().for_each(|&group| counts[group as usize].0 += 1),
        (Groups::Each(groups), Some(nulls)) => {
            groups.iter().zip(nulls).for_each(|(&group, &null)| counts[group as usize].0 += i64::from(!null));
        }
    }
    Ok(())
}

/// The bits that were set in all values, in any, and in an odd number.
#[derive(Clone)]
struct Bits {
    all: i64,
    any: i64,
    odd: i64,
    seen: bool,
}

impl Default for Bits {
    fn default() -> Self {
        Self { all: -1, any: 0, odd: 0, seen: false }
    }
}

impl Bits {
    #[inline(always)]
    fn add<T: Into<i64>>(&mut self, value: T) {
        let value = value.into();
        *self = Self { all: self.all & value, any: self.any | value, odd: self.odd ^ value, seen: true };
    }
}

impl State for Bits {
    fn merge(&mut self, later: &Self) -> Result<()> {
        let (all, any, odd) = (self.all & later.all, self.any | later.any, self.odd ^ later.odd);
        *self = Self { all, any, odd, seen: self.seen | later.seen };
        Ok(())
    }
}

fn bit_aggregates<T: Native + Into<i64> + crate::kernel::Output>(
    registry: &mut Registry,
    ty: Type,
    narrow: fn(i64) -> T,
) {
    for (position, name) in ["bit_and", "bit_or", "bit_xor"].into_iter().enumerate() {
        let result = move |bits: &Bits, _| bits.seen.then(|| narrow([bits.all, bits.any, bits.odd][position]));
        registry.aggregate(name, [ty], ty).fold(by_value(Bits::add::<T>), result);
    }
}
