//! `min` and `max`.

use std::cmp::Ordering;

use multiversion::multiversion;
use types::named::*;
use types::numeric::Numeric;
use types::order::{comparable, compares_as_stored, is_collated_text};
use types::{Data, Native, Result, Type, Value, Vector, bail};

use super::fold::{State, States};
use crate::kernel::Output;
use crate::{Call, Groups, Registry};

pub(super) fn register(registry: &mut Registry) {
    extreme::<false>(registry, "min");
    extreme::<true>(registry, "max");
    for ty in [FLOAT4, FLOAT8, NUMERIC, INTERVAL, TIMETZ, XID8, INET, TEXT, BPCHAR, BYTEA, ANYARRAY, ANYENUM, RECORD] {
        extremes(registry, ty);
    }
}

pub(crate) fn extremes(registry: &mut Registry, ty: Type) {
    registry.aggregate("min", [ty], ty).fold(Best::<false>::update, |best, _| best.value.clone());
    registry.aggregate("max", [ty], ty).fold(Best::<true>::update, |best, _| best.value.clone());
}

fn extreme<const MAX: bool>(registry: &mut Registry, name: &'static str) {
    integers::<i16, MAX>(registry, name, &[INT2]);
    integers::<i32, MAX>(registry, name, &[INT4, DATE]);
    integers::<i64, MAX>(registry, name, &[INT8, OID, TID, MONEY, PG_LSN, TIME, TIMESTAMP, TIMESTAMPTZ]);
}

fn integers<T: Native + Ord + Output, const MAX: bool>(registry: &mut Registry, name: &'static str, types: &[Type]) {
    for &ty in types {
        registry.aggregate(name, [ty], ty).fold(Integer::<T, MAX>::update, |best, _| best.0);
    }
}

#[derive(Clone, Default)]
struct Integer<T, const MAX: bool>(Option<T>);

/// For values without NULLs, of which there is at least one.
#[multiversion(targets("x86_64+avx2"))]
fn best_of<T: Copy + Ord, const MAX: bool>(values: &[T]) -> T {
    let mut best = values[0];
    for &value in values {
        best = if MAX { best.max(value) } else { best.min(value) };
    }
    best
}

impl<T: Native + Ord, const MAX: bool> Integer<T, MAX> {
    fn update(states: &mut States<Self>, groups: Groups<'_>, call: &Call<'_>) -> Result<()> {
        match (groups, call.args[0]) {
            (Groups::All(group), values) if values.nulls.is_none() && call.len > 0 => {
                states.each[group as usize].add(best_of::<T, MAX>(values.values()));
            }
            (_, values) => states.add_values(groups, values, Self::add),
        }
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, value: T) {
        let best = self.0.unwrap_or(value);
        self.0 = Some(if MAX { best.max(value) } else { best.min(value) });
    }
}

impl<T: Native + Ord, const MAX: bool> State for Integer<T, MAX> {
    fn merge(&mut self, later: &Self) -> Result<()> {
        later.0.into_iter().for_each(|value| self.add(value));
        Ok(())
    }
}

#[derive(Clone, Default)]
struct Best<const MAX: bool> {
    value: Value,
    /// What the value is compared by.
    key: Value,
}

impl<const MAX: bool> Best<MAX> {
    /// Among equal values that look different, the last wins.
    #[inline(always)]
    fn loses_to(&self, keys: &Vector, row: usize, on_tie: bool) -> bool {
        let ordering = match (&keys.data, &self.key) {
            (_, Value::Null) => return true,
            (Data::Decimal(units, scale), Value::Decimal(key, own)) if scale == own => units[row].cmp(key),
            (Data::I64(keys), Value::I64(key)) => keys[row].cmp(key),
            (Data::I128(keys), Value::I128(key)) => keys[row].cmp(key),
            (Data::Bytes(keys), Value::Bytes(key)) => keys.get(row).cmp(key),
            _ => unreachable!("the keys of one type have one form"),
        };
        ordering == if MAX { Ordering::Greater } else { Ordering::Less } || on_tie && ordering.is_eq()
    }

    fn update(states: &mut States<Self>, groups: Groups<'_>, call: &Call<'_>) -> Result<()> {
        let (ty, values) = (call.arg_types[0], call.args[0]);
        if !types::order::is_comparable(ty) {
            bail!(
                UNDEFINED_FUNCTION,
                "could not identify a comparison function for type {}",
                ty.element().unwrap_or(ty)
            );
        }
        // Scaled integers are their own keys, so only the best of them needs its general key.
        if let (Groups::All(group), Data::Decimal(units, scale)) = (groups, &values.data) {
            let present = (0..call.len).filter(|&row| !values.is_null(row)).map(|row| units[row]);
            let best = match &values.nulls {
                None if call.len > 0 => Some(best_of::<i64, MAX>(units)),
                _ if MAX => present.max(),
                _ => present.min(),
            };
            let Some(best) = best else { return Ok(()) };
            let value = Numeric::from_decimal(best, *scale).to_value();
            let key = comparable(ty, &Vector::single(ty.physical(), &value)).value(0);
            return states.change(group, |state| state.merge(&Self { value, key }));
        }
        // Of collated texts, too, only the best needs its key.
        if let (Groups::All(group), true) = (groups, is_collated_text(ty)) {
            let (texts, wins) = (values.strings(), if MAX { Ordering::Greater } else { Ordering::Less });
            let better =
                |best, row| if ty.collation().compare(texts.get(best), texts.get(row)) == wins { best } else { row };
            let Some(best) = (0..call.len).filter(|&row| !values.is_null(row)).reduce(better) else { return Ok(()) };
            let key = comparable(ty, &values.slice(best..best + 1)).value(0);
            return states.change(group, |state| state.merge(&Self { value: values.value(best), key }));
        }
        let (keys, as_stored) = (comparable(ty, values), compares_as_stored(ty));
        for row in (0..call.len).filter(|&row| !values.is_null(row)) {
            let group = groups.of(row);
            if states.each[group as usize].loses_to(&keys, row, !as_stored && !ty.is(BPCHAR)) {
                let key = keys.value(row);
                let value = if as_stored { key.clone() } else { values.value(row) };
                states.change(group, |state| *state = Self { value, key });
            }
        }
        Ok(())
    }
}

impl<const MAX: bool> State for Best<MAX> {
    fn merge(&mut self, later: &Self) -> Result<()> {
        if later.key.physical().is_some_and(|form| self.loses_to(&Vector::single(form, &later.key), 0, true)) {
            self.clone_from(later);
        }
        Ok(())
    }

    fn heap(&self) -> usize {
        2 * self.value.as_bytes().map_or(0, <[u8]>::len)
    }
}
