//! The functions of the less common types.

pub(crate) mod bits;
mod money;
mod network;
mod position;

use types::datetime::TimeTz;
use types::scalar::geometry::{Circle, Line, Path, Point, Polygon, Rectangle, Segment};
use types::scalar::{Bits, Hstore, Inet, Lsn, Mac, Mac8, Scalar, Snapshot};
use types::search::{TsQuery, TsVector};
use types::{Result, Vector};

use crate::Registry;
use crate::kernel::{Argument, Output, Row};

pub(crate) fn register(registry: &mut Registry) {
    bits::register(registry);
    money::register(registry);
    network::register(registry);
    position::register(registry);
}

macro_rules! as_arguments_and_results {
    ($($ty:ty),*) => {$(
        impl Argument for $ty {
            type Item<'a> = Self;

            fn take<'a>(row: &mut Row<'a>) -> Option<Self::Item<'a>> {
                let (vector, at) = row.slot();
                (!vector.is_null(at)).then(|| Self::at(vector, at))
            }
        }

        impl Output for $ty {
            fn push(self, out: &mut Vector) -> Result<()> {
                self.to_value().push(out)
            }
        }
    )*};
}

as_arguments_and_results!(Bits, Hstore, Inet, Lsn, Mac, Mac8, Snapshot, TimeTz, TsQuery, TsVector);
as_arguments_and_results!(Circle, Line, Path, Point, Polygon, Rectangle, Segment);
