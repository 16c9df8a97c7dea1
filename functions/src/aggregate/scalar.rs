//! Aggregates over `money` and bit strings.

use types::named::*;
use types::scalar::{Bits, Scalar};
use types::{Result, Value};

use super::fold::{State, States, by_value};
use crate::number::out_of_range;
use crate::scalar::bits::{BITWISE, combined};
use crate::{Call, Groups, Registry};

pub(super) fn register(registry: &mut Registry) {
    let add = |total: &mut Cents, amount: i64| total.0 = Some(total.0.unwrap_or(0) + i128::from(amount));
    let finish = |total: &Cents, _| total.0.map(|total| i64::try_from(total).map_err(|_| out_of_range(MONEY)));
    registry.aggregate("sum", [MONEY], MONEY).fold(by_value(add), finish);
    registry.aggregate("bit_and", [BIT], BIT).fold(Combined::<0>::update, Combined::result);
    registry.aggregate("bit_or", [BIT], BIT).fold(Combined::<1>::update, Combined::result);
    registry.aggregate("bit_xor", [BIT], BIT).fold(Combined::<2>::update, Combined::result);
}

#[derive(Clone, Default)]
struct Cents(Option<i128>);

impl State for Cents {
    fn merge(&mut self, later: &Self) -> Result<()> {
        self.0 = self.0.into_iter().chain(later.0).reduce(|a, b| a + b);
        Ok(())
    }
}

/// By the operator at this place in [`BITWISE`].
#[derive(Clone, Default)]
struct Combined<const OPERATOR: usize>(Option<Bits>);

impl<const OPERATOR: usize> Combined<OPERATOR> {
    fn update(states: &mut States<Self>, groups: Groups<'_>, call: &Call<'_>) -> Result<()> {
        let mut present = (0..call.len).filter(|&row| !call.args[0].is_null(row));
        present.try_for_each(|row| {
            states.change(groups.of(row), |state| state.merge(&Self(Some(Bits::at(call.args[0], row)))))
        })
    }

    fn result(&self, _: types::Type) -> Value {
        self.0.as_ref().map(Bits::to_value).into()
    }
}

impl<const OPERATOR: usize> State for Combined<OPERATOR> {
    fn merge(&mut self, later: &Self) -> Result<()> {
        self.0 = match (&self.0, &later.0) {
            (Some(a), Some(b)) => Some(combined(a, b, BITWISE[OPERATOR])?),
            (a, b) => a.as_ref().or(b.as_ref()).cloned(),
        };
        Ok(())
    }
}
