//! The states of the statistics over floats, and the functions by which `CREATE AGGREGATE` names their steps.
//!
//! Each formula rounds where PostgreSQL's does, so rows in the same order give the same last digit.

use types::array::Array;
use types::named::*;
use types::{Result, Vector, bail};

use super::fold::State;
use crate::Registry;
use crate::kernel::Row;
use crate::number::float_overflow;

pub(super) fn register(registry: &mut Registry) {
    const STATE: types::Type = FLOAT8_ARRAY;
    registry.scalar("float8_accum", [STATE, FLOAT8], STATE).rows(|state: Array, x: f64| {
        let mut moments = Moments::read(&state)?;
        moments.add(x);
        moments.to_array()
    });
    registry.scalar("float8_regr_accum", [STATE, FLOAT8, FLOAT8], STATE).rows(|state: Array, y: f64, x: f64| {
        let mut pairs = Pairs::read(&state)?;
        pairs.include(y, x);
        pairs.to_array()
    });
    registry.scalar("float8_combine", [STATE, STATE], STATE).rows(|a: Array, b: Array| {
        let mut moments = Moments::read(&a)?;
        moments.combine(&Moments::read(&b)?);
        moments.to_array()
    });
    registry.scalar("float8_regr_combine", [STATE, STATE], STATE).rows(|a: Array, b: Array| {
        let mut pairs = Pairs::read(&a)?;
        pairs.combine(&Pairs::read(&b)?);
        pairs.to_array()
    });
    registry
        .scalar("float8_avg", [STATE], FLOAT8)
        .rows(|state: Array| parts(&state).map(|[count, sum, _]| (count != 0.0).then(|| sum / count)));
}

fn parts<const N: usize>(state: &Array) -> Result<[f64; N]> {
    if state.dimensions.len() != 1 || state.values.len() != N || state.values.has_nulls() {
        bail!(INVALID_PARAMETER_VALUE, "expected {N}-element float8 array");
    }
    Ok(std::array::from_fn(|place| state.values.values()[place]))
}

/// Squared distances from the running mean, which lose far less than plain sums of squares.
#[derive(Clone, Default)]
pub(super) struct Moments {
    pub count: f64,
    pub sum: f64,
    pub squares: f64,
    /// Finite values have made a sum that is not.
    overflowed: bool,
}

impl Moments {
    fn new(count: f64, sum: f64, squares: f64) -> Self {
        Self { count, sum, squares, overflowed: false }
    }

    fn read(state: &Array) -> Result<Self> {
        parts(state).map(|[count, sum, squares]| Self::new(count, sum, squares))
    }

    fn to_array(&self) -> Result<Array> {
        self.check().map(|()| Array::list(FLOAT8, Vector::from(vec![self.count, self.sum, self.squares])))
    }

    /// The value's distance from the new mean, times the new count. `weigh` takes its square and the divisor for that.
    #[inline]
    fn include(&mut self, value: f64, weigh: impl Fn(f64, f64) -> f64) -> f64 {
        let was_finite = self.sum.is_finite();
        self.count += 1.0;
        self.sum += value;
        let distance = value * self.count - self.sum;
        if !value.is_finite() {
            self.squares = f64::NAN;
        } else if self.count > 1.0 {
            self.squares += weigh(distance * distance, self.count * (self.count - 1.0));
            self.overflowed |= was_finite & self.sum.is_infinite();
        }
        distance
    }

    #[inline]
    pub fn add<T: Into<f64>>(&mut self, value: T) {
        self.include(value.into(), |square, divisor| square / divisor);
    }

    /// What the distances between two states' means, in two variables, add to the sum of those variables' products.
    fn spread_between(variables: [[&Self; 2]; 2]) -> f64 {
        let [first, second] = variables[0].map(|state| state.count);
        if first == 0.0 || second == 0.0 {
            return 0.0;
        }
        let [x, y] = variables.map(|[a, b]| a.sum / first - b.sum / second);
        first * second * x * y / (first + second)
    }

    fn combine(&mut self, other: &Self) {
        self.squares = self.squares + other.squares + Self::spread_between([[self, other]; 2]);
        self.count += other.count;
        self.sum += other.sum;
        self.overflowed |= other.overflowed;
    }

    pub fn check(&self) -> Result<()> {
        if self.overflowed || self.squares.is_infinite() { Err(float_overflow()) } else { Ok(()) }
    }
}

impl State for Moments {
    fn merge(&mut self, later: &Self) -> Result<()> {
        // A running window merges one row at a time, and must round as adding that row does.
        if later.count == 1.0 {
            self.add(later.sum)
        } else {
            self.combine(later)
        }
        Ok(())
    }
}

#[derive(Clone, Default)]
pub(super) struct Pairs {
    pub x: Moments,
    pub y: Moments,
    pub products: f64,
}

impl Pairs {
    fn read(state: &Array) -> Result<Self> {
        let [count, x_sum, x_squares, y_sum, y_squares, products] = parts(state)?;
        Ok(Self { x: Moments::new(count, x_sum, x_squares), y: Moments::new(count, y_sum, y_squares), products })
    }

    fn to_array(&self) -> Result<Array> {
        let Self { x, y, products } = self;
        let parts = vec![x.count, x.sum, x.squares, y.sum, y.squares, *products];
        self.check().map(|()| Array::list(FLOAT8, Vector::from(parts)))
    }

    pub fn add(&mut self, row: &mut Row<'_>) -> Option<Result<()>> {
        self.include(row.take::<f64>()?, row.take::<f64>()?);
        Some(Ok(()))
    }

    #[inline]
    fn include(&mut self, y: f64, x: f64) {
        // PostgreSQL rounds so for pairs, and otherwise for single values.
        let weigh = |square: f64, divisor: f64| square * (1.0 / divisor);
        let product = self.x.include(x, weigh) * self.y.include(y, weigh);
        if !x.is_finite() || !y.is_finite() {
            self.products = f64::NAN;
        } else if self.x.count > 1.0 {
            self.products += weigh(product, self.x.count * (self.x.count - 1.0));
        }
    }

    fn combine(&mut self, other: &Self) {
        let spread = Moments::spread_between([[&self.x, &other.x], [&self.y, &other.y]]);
        self.products = self.products + other.products + spread;
        self.x.combine(&other.x);
        self.y.combine(&other.y);
    }

    pub fn check(&self) -> Result<()> {
        self.x.check().and(self.y.check())
    }
}

impl State for Pairs {
    fn merge(&mut self, later: &Self) -> Result<()> {
        if later.x.count == 1.0 {
            self.include(later.y.sum, later.x.sum)
        } else {
            self.combine(later)
        }
        Ok(())
    }
}
