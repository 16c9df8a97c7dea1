//! Variance, correlation and linear regression.

use types::Result;
use types::named::*;
use types::numeric::{Numeric, Small};

use super::fold::{State, by_row, by_value};
use super::moments::{Moments, Pairs};
use crate::Registry;
use crate::kernel::Row;

type Statistic = fn(&Pairs) -> Option<f64>;

pub(super) fn register(registry: &mut Registry) {
    for (name, sample, root) in [
        ("var_pop", false, false),
        ("var_samp", true, false),
        ("variance", true, false),
        ("stddev_pop", false, true),
        ("stddev_samp", true, true),
        ("stddev", true, true),
    ] {
        let result = move |moments: &Moments, _| {
            let variance = moments.squares / Some(moments.count - f64::from(sample)).filter(|&count| count > 0.0)?;
            Some(moments.check().map(|()| if root { variance.sqrt() } else { variance }))
        };
        registry.aggregate(name, [FLOAT4], FLOAT8).fold(by_value(Moments::add::<f32>), result);
        registry.aggregate(name, [FLOAT8], FLOAT8).fold(by_value(Moments::add::<f64>), result);
        for ty in [INT2, INT4, INT8, NUMERIC] {
            let result = move |sums: &ExactSums, _| (sums.count > sample.into()).then(|| sums.variance(sample, root));
            registry.aggregate(name, [ty], NUMERIC).fold(by_row(ExactSums::add), result);
        }
    }
    let statistics: [(&str, Statistic); 11] = [
        ("regr_avgx", |pairs| Some(pairs.x.sum / pairs.x.count)),
        ("regr_avgy", |pairs| Some(pairs.y.sum / pairs.y.count)),
        ("regr_sxx", |pairs| Some(pairs.x.squares)),
        ("regr_syy", |pairs| Some(pairs.y.squares)),
        ("regr_sxy", |pairs| Some(pairs.products)),
        ("covar_pop", |pairs| Some(pairs.products / pairs.x.count)),
        ("covar_samp", |pairs| Some(pairs.products / nonzero(pairs.x.count - 1.0)?)),
        ("corr", |pairs| Some(pairs.products / (nonzero(pairs.x.squares)? * nonzero(pairs.y.squares)?).sqrt())),
        ("regr_r2", |Pairs { x, y, products }| {
            nonzero(x.squares).map(|xx| nonzero(y.squares).map_or(1.0, |yy| products * products / (xx * yy)))
        }),
        ("regr_slope", |pairs| Some(pairs.products / nonzero(pairs.x.squares)?)),
        ("regr_intercept", |Pairs { x, y, products }| Some((y.sum - x.sum * products / nonzero(x.squares)?) / x.count)),
    ];
    for (name, statistic) in statistics {
        registry.aggregate(name, [FLOAT8, FLOAT8], FLOAT8).fold(by_row(Pairs::add), move |pairs, _| {
            pairs.check().map(|()| nonzero(pairs.x.count).and_then(|_| statistic(pairs)))
        });
    }
    registry.aggregate("regr_count", [FLOAT8, FLOAT8], INT8).fold(by_row(Pairs::add), |pairs, _| pairs.x.count as i64);
}

fn nonzero(value: f64) -> Option<f64> {
    (value != 0.0).then_some(value)
}

/// The sum of values and that of their squares.
#[derive(Clone)]
struct ExactSums {
    count: i64,
    large: [Numeric; 2],
    /// What has not been added to `large` yet.
    small: [Small; 2],
}

impl Default for ExactSums {
    fn default() -> Self {
        Self { count: 0, large: [Numeric::ZERO; 2], small: [Small { units: 0, scale: 0 }; 2] }
    }
}

impl ExactSums {
    fn add(&mut self, row: &mut Row<'_>) -> Option<Result<()>> {
        let (is_integer, (values, at)) = (row.next_type().is_integer(), row.slot());
        let small = match is_integer {
            _ if values.is_null(at) => return None,
            true => values.value(at).as_i64().map(|units| Small { units: units.into(), scale: 0 }),
            false => Small::at(values, at),
        };
        self.count += 1;
        match small.and_then(|value| Some([self.small[0].plus(value)?, self.small[1].plus(value.times(value)?)?])) {
            Some(sums) => self.small = sums,
            None => {
                let value = small.map_or_else(|| Numeric::at(values, at), Numeric::from);
                *self = Self { count: self.count, large: self.totals(), ..Self::default() };
                self.include([value.clone(), value.times_unbounded(&value)]);
            }
        }
        Some(Ok(()))
    }

    fn totals(&self) -> [Numeric; 2] {
        [0, 1].map(|place| self.large[place].plus_unbounded(&self.small[place].into()))
    }

    fn include(&mut self, sums: [Numeric; 2]) {
        self.large = [0, 1].map(|place| self.large[place].plus_unbounded(&sums[place]));
    }

    fn variance(&self, sample: bool, root: bool) -> Result<Numeric> {
        let (count, [sum, squares]) = (Numeric::from(self.count), self.totals());
        let spread = count.times_unbounded(&squares).plus_unbounded(&sum.times_unbounded(&sum).negated());
        if spread.signum() <= 0 {
            return Ok(Numeric::ZERO);
        }
        let variance = spread.divided_by(&count.times(&(self.count - i64::from(sample)).into())?)?;
        Ok(match variance.scale() {
            Some(scale) if root => variance.square_root_at(scale),
            _ => variance,
        })
    }
}

impl State for ExactSums {
    fn merge(&mut self, later: &Self) -> Result<()> {
        self.count += later.count;
        self.include(later.totals());
        Ok(())
    }
}
