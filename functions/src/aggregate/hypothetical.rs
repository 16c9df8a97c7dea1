//! Where an imagined row would rank among a group's rows, which arrive sorted.
//!
//! A call's arguments are the imagined row, then the sort keys, and last their directions in the form of
//! [`directions_text`].

use std::borrow::Cow;

use types::named::*;
use types::order::{KeyColumn, SortKeys};
use types::{Result, SortOrder, Vector};

use super::fold::{State, States};
use crate::{Call, Groups, Registry};

pub(super) fn register(registry: &mut Registry) {
    registry.aggregate("rank", [ANY], INT8).variadic().fold_as(true, add, |place, _| place.before + 1);
    registry.aggregate("dense_rank", [ANY], INT8).variadic().fold_as(true, add, |place, _| place.distinct_before + 1);
    let share = |part: i64, whole: i64| if whole == 0 { 0.0 } else { part as f64 / whole as f64 };
    let percent_rank = move |place: &Place, _| share(place.before, place.all);
    let cume_dist = move |place: &Place, _| share(place.before + place.peers + 1, place.all + 1);
    registry.aggregate("percent_rank", [ANY], FLOAT8).variadic().fold_as(true, add, percent_rank);
    registry.aggregate("cume_dist", [ANY], FLOAT8).variadic().fold_as(true, add, cume_dist);
}

pub fn directions_text(orders: impl Iterator<Item = SortOrder>) -> String {
    orders.map(|order| char::from(b'0' + u8::from(order.descending) + 2 * u8::from(order.nulls_first))).collect()
}

#[derive(Clone, Default)]
struct Place {
    before: i64,
    distinct_before: i64,
    peers: i64,
    all: i64,
    /// The key of the last row that came before.
    last: Vec<u8>,
}

impl State for Place {
    fn merge(&mut self, _: &Self) -> Result<()> {
        Err(types::Error::internal("a sorted aggregate has one state for each group"))
    }

    fn heap(&self) -> usize {
        self.last.capacity()
    }
}

fn add(states: &mut States<Place>, groups: Groups<'_>, call: &Call<'_>) -> Result<()> {
    if call.len == 0 {
        return Ok(());
    }
    let width = call.args.len() / 2;
    let whole = |arg: &&'_ Vector| (arg.len() < call.len).then(|| arg.gather(&vec![0; call.len]));
    let vectors: Vec<_> = call.args.iter().map(|arg| whole(arg).map_or(Cow::Borrowed(*arg), Cow::Owned)).collect();
    let encode = |first: usize| {
        let column = |(at, direction): (usize, &u8)| {
            let order = SortOrder { descending: direction & 1 != 0, nulls_first: direction & 2 != 0 };
            // With its modifier, a key would be encoded unlike the value that it is compared with.
            KeyColumn { ty: call.arg_types[width + at - first].with_typmod(-1), order, vector: &vectors[at] }
        };
        SortKeys::encode(&(first..).zip(vectors[2 * width].strings().get(0)).map(column).collect::<Vec<_>>(), call.len)
    };
    let (imagined, keys) = (encode(0), encode(width));
    for row in 0..call.len {
        let key = keys.get(row);
        states.change(groups.of(row), |place| {
            place.all += 1;
            place.peers += i64::from(key == imagined.get(row));
            if key < imagined.get(row) {
                place.before += 1;
                if place.last != key {
                    place.distinct_before += 1;
                    key.clone_into(&mut place.last);
                }
            }
        });
    }
    Ok(())
}
