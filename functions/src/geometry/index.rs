//! Operator classes for the shapes, which index their bounding boxes.

use types::named::*;
use types::scalar::geometry::{Circle, Point, Polygon, Rectangle};
use types::{Result, oid};

use super::measure::Shape;
use crate::Registry;
use crate::index::plane::{self, Bounds, Shapes};
use crate::index::{Datum, IndexMethod, Keys, MakeSearch, Search};

pub(super) fn register(registry: &mut Registry) {
    for (method, name, ty, is_default) in [
        (IndexMethod::Gist, "point_ops", POINT, true),
        (IndexMethod::Gist, "box_ops", BOX, true),
        (IndexMethod::Gist, "poly_ops", POLYGON, true),
        (IndexMethod::Gist, "circle_ops", CIRCLE, true),
        (IndexMethod::SpGist, "quad_point_ops", POINT, true),
        (IndexMethod::SpGist, "kd_point_ops", POINT, false),
        (IndexMethod::SpGist, "box_ops", BOX, true),
        (IndexMethod::SpGist, "poly_ops", POLYGON, true),
    ] {
        let class = registry.operator_class(method, name, ty, keys);
        class.is_default = is_default;
        let [meeting, left, right, under, over] = if ty == POINT { searches::<true>() } else { searches::<false>() };
        for symbol in ["&&", "@>", "<@", "~="] {
            class.operator(symbol, meeting).commuted(symbol, meeting);
        }
        for (symbol, own, commuted) in
            [("<<", left, right), (">>", right, left), ("<<|", under, over), ("|>>", over, under)]
        {
            class.operator(symbol, own).commuted(symbol, commuted);
        }
        class.operator("&<", left).operator("&>", right).operator("&<|", under).operator("|&>", over);
        let ring = if ty == POINT { ring::<true> } else { ring::<false> };
        class.distance("<->", false, ring).distance("<->", true, ring);
    }
}

/// The whole plane, for an operand of any other type.
fn bounds(value: Datum<'_>) -> Bounds {
    let Rectangle { high, low } = match value.ty.oid() {
        oid::POINT => Point::decode(value.bytes()).bounds(),
        oid::BOX => Rectangle::decode(value.bytes()),
        oid::POLYGON => Polygon::decode(value.bytes()).bounds(),
        oid::CIRCLE => Circle::decode(value.bytes()).bounds(),
        _ => return EVERYWHERE,
    };
    Bounds { low: [low.x, low.y], high: [high.x, high.y] }
}

const EVERYWHERE: Bounds = Bounds { low: [f64::NEG_INFINITY; 2], high: [f64::INFINITY; 2] };

fn keys(value: Datum<'_>, keys: &mut dyn Keys) -> Result<()> {
    keys.add(&plane::key(bounds(value)));
    Ok(())
}

fn shapes(points: bool) -> Shapes {
    if points { Shapes::Points } else { Shapes::Boxes }
}

fn searches<const POINTS: bool>() -> [MakeSearch; 5] {
    fn half(points: bool, value: Datum<'_>, axis: usize, lower: bool) -> Result<Search> {
        let (mut region, limit) = (EVERYWHERE, bounds(value));
        if lower {
            region.high[axis] = limit.high[axis]
        } else {
            region.low[axis] = limit.low[axis]
        }
        Ok(plane::overlapping(shapes(points), region))
    }
    [
        |value| Ok(plane::overlapping(shapes(POINTS), bounds(value))),
        |value| half(POINTS, value, 0, true),
        |value| half(POINTS, value, 0, false),
        |value| half(POINTS, value, 1, true),
        |value| half(POINTS, value, 1, false),
    ]
}

fn ring<const POINTS: bool>(value: Datum<'_>, step: u32) -> Result<Option<(f64, Search)>> {
    Ok(plane::ring(shapes(POINTS), bounds(value), step))
}
