//! `any_value`. The planner also uses it for group keys that other keys determine, so it keeps its values by column.

use std::any::Any;
use std::ops::Range;

use types::named::ANYELEMENT;
use types::{NO_ROW, Result, Type, Vector};

use crate::{Accumulator, Body, Call, Environment, Groups, Registry};

pub(super) fn register(registry: &mut Registry) {
    let start = |_: &[Type], returns: Type| -> Box<dyn Accumulator> {
        Box::new(First { values: Vector::new(returns.physical()), places: Vec::new() })
    };
    let body = Body::Aggregate { start: Box::new(start), ordered_set: false };
    registry.aggregate("any_value", [ANYELEMENT], ANYELEMENT).body(false, body);
}

/// Each group's first value that is not NULL.
struct First {
    values: Vector,
    /// By group, a row of `values` or [`NO_ROW`].
    places: Vec<u32>,
}

impl First {
    /// Takes the values that groups lack, from pairs of a group and a row of `source`.
    fn offer(&mut self, source: &Vector, offers: impl Iterator<Item = (u32, u32)>) {
        let mut taken = Vec::new();
        for (group, row) in offers {
            let place = &mut self.places[group as usize];
            if *place == NO_ROW && row != NO_ROW && !source.is_null(row as usize) {
                *place = (self.values.len() + taken.len()) as u32;
                taken.push(row);
            }
        }
        self.values.append_rows(source, &taken);
    }
}

impl Accumulator for First {
    fn resize(&mut self, groups: usize) {
        self.places.resize(groups, NO_ROW);
    }

    fn update(&mut self, groups: Groups<'_>, call: &Call<'_>) -> Result<()> {
        self.offer(call.args[0], (0..call.len).map(|row| (groups.of(row), row as u32)));
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, from: &[u32], into: &[u32]) -> Result<()> {
        let other: &Self = (other as &dyn Any).downcast_ref().expect("an accumulator of the same function");
        self.offer(&other.values, into.iter().zip(from).map(|(&into, &from)| (into, other.places[from as usize])));
        Ok(())
    }

    fn prepend(&mut self, from: &[u32], into: &[u32]) -> Result<()> {
        for (&from, &into) in from.iter().zip(into) {
            if self.places[from as usize] != NO_ROW {
                self.places[into as usize] = self.places[from as usize];
            }
        }
        Ok(())
    }

    fn finish(&self, groups: Range<usize>, _: &dyn Environment) -> Result<Vector> {
        let places = &self.places[groups];
        Ok(if places.contains(&NO_ROW) { self.values.gather_or_null(places) } else { self.values.gather(places) })
    }

    fn memory(&self) -> usize {
        self.values.memory() + 4 * self.places.len()
    }
}
