//! Keys for points and bounding boxes in the plane.
//!
//! A key is the box's size class, the place of its low corner on a Z-order curve, and then its four coordinates. A
//! search covers its region with a few squares of the curve, and tests the coordinates in the keys that it finds.

use std::sync::Arc;

use super::intervals::{longest_of, size_class};
use super::{KeyRange, Search};

/// Steps to a unit. Coordinates beyond 5e11 share the outermost step.
const GRID: f64 = (1u64 << 24) as f64;
/// More than the tolerance of the geometric operators.
const TOLERANCE: f64 = 2e-6;
const FIRST_RADIUS: f64 = 1.0 / 16384.0;
const LAST_RING: u32 = 52;

/// Sides may be infinite.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub low: [f64; 2],
    pub high: [f64; 2],
}

/// What a class stores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shapes {
    Points,
    Boxes,
}

impl Bounds {
    pub fn point(x: f64, y: f64) -> Self {
        Self { low: [x, y], high: [x, y] }
    }

    fn widened(self, by: f64) -> Self {
        Self { low: self.low.map(|low| low - by), high: self.high.map(|high| high + by) }
    }
}

fn step(coordinate: f64) -> u64 {
    ((coordinate * GRID).floor() as i64 ^ i64::MIN) as u64
}

fn z_order([x, y]: [u64; 2]) -> u128 {
    let spread = |value: u64| {
        [32, 16, 8, 4, 2, 1]
            .into_iter()
            .fold(u128::from(value), |bits, shift| (bits | bits << shift) & (u128::MAX / ((1 << shift) + 1)))
    };
    spread(x) << 1 | spread(y)
}

pub fn key(bounds: Bounds) -> Vec<u8> {
    let (low, high) = (bounds.low.map(step), bounds.high.map(step));
    let class = size_class(high[0].saturating_sub(low[0]).max(high[1].saturating_sub(low[1])));
    let mut key = vec![class];
    key.extend(z_order(low).to_be_bytes());
    key.extend(low.into_iter().chain(high).take(if class == 0 { 2 } else { 4 }).flat_map(u64::to_be_bytes));
    key
}

/// The shapes whose bounds meet the region.
pub fn overlapping(shapes: Shapes, region: Bounds) -> Search {
    if region.low.iter().chain(&region.high).any(|side| side.is_nan()) {
        return Search::All;
    }
    let region = region.widened(TOLERANCE);
    let (low, high) = (region.low.map(step), region.high.map(step));
    let mut ranges = Vec::new();
    for class in 0..=if shapes == Shapes::Points { 0 } else { size_class(u64::MAX) } {
        let low = low.map(|low| low.saturating_sub(longest_of(class)));
        let side = high[0].saturating_sub(low[0]).max(high[1].saturating_sub(low[1]));
        let shift = side.checked_ilog2().unwrap_or(0);
        let place = |place: u128| [&[class][..], &place.to_be_bytes()].concat();
        for x in low[0] >> shift..=high[0] >> shift {
            for y in low[1] >> shift..=high[1] >> shift {
                let first = z_order([x << shift, y << shift]);
                ranges.push(KeyRange::Between(place(first), place(first | ((1 << (2 * shift)) - 1))));
            }
        }
    }
    let meets = move |key: &[u8]| {
        let (corners, _) = key[17..].as_chunks();
        let at = |place: usize| u64::from_be_bytes(corners[place % corners.len()]);
        (0..2).all(|axis| at(axis) <= high[axis] && at(axis + 2) >= low[axis])
    };
    Search::Keys(ranges, Some(Arc::new(meets)))
}

/// A [`super::MakeRing`] for the distance from something with these bounds.
pub fn ring(shapes: Shapes, center: Bounds, step: u32) -> Option<(f64, Search)> {
    let radius = FIRST_RADIUS * f64::from(step).exp2();
    (step <= LAST_RING).then(|| (radius, overlapping(shapes, center.widened(radius * 1.001))))
}
