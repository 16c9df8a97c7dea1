//! Makes shapes: from their parts, from other shapes, and by moving, turning and scaling.

use std::f64::consts::{PI, SQRT_2, TAU};

use types::named::*;
use types::numeric::division_by_zero;
use types::scalar::geometry::{Circle, Line, Path, Point, Polygon, Rectangle, Segment, near};
use types::{Result, SqlState, bail};

use super::measure::{Shape, around, boxes_overlap, corners, distance, length, middle};
use crate::CastContext::{Assignment, Explicit};
use crate::Registry;
use crate::number::{float_overflow, float_underflow};

pub(super) fn register(registry: &mut Registry) {
    arithmetic(registry);
    casts(registry);
    properties(registry);
    registry.scalar("point", [FLOAT8, FLOAT8], POINT).rows(|x: f64, y: f64| Point { x, y });
    registry.scalar("lseg", [POINT, POINT], LSEG).rows(Segment);
    registry.scalar("box", [POINT, POINT], BOX).rows(Rectangle::new);
    registry
        .scalar("line", [POINT, POINT], LINE)
        .rows(|a: Point, b: Point| Line::through(a, b, SqlState::INVALID_PARAMETER_VALUE));
    registry.scalar("circle", [POINT, FLOAT8], CIRCLE).rows(|center: Point, radius: f64| Circle { center, radius });
    registry.scalar("polygon", [INT4, CIRCLE], POLYGON).rows(regular_polygon);
    registry
        .scalar("bound_box", [BOX, BOX], BOX)
        .rows(|a: Rectangle, b: Rectangle| around(&[a.high, a.low, b.high, b.low]));
    registry.operator("#", "box_intersect", [BOX, BOX], BOX).rows(|a: Rectangle, b: Rectangle| {
        boxes_overlap(a, b)
            .then(|| Rectangle { high: Rectangle::new(a.high, b.high).low, low: Rectangle::new(a.low, b.low).high })
    });
    registry.operator("+", "path_add", [PATH, PATH], PATH).rows(|a: Path, b: Path| {
        (!a.closed && !b.closed).then(|| Path { points: [a.points, b.points].concat(), closed: false })
    });
    for (name, closed) in [("pclose", true), ("popen", false)] {
        registry.scalar(name, [PATH], PATH).rows(move |path: Path| Path { closed, ..path });
    }
}

fn checked(result: f64, a: f64, b: f64) -> Result<f64> {
    if result.is_infinite() && a.is_finite() && b.is_finite() { Err(float_overflow()) } else { Ok(result) }
}

fn sum(a: f64, b: f64) -> Result<f64> {
    checked(a + b, a, b)
}

fn product(a: f64, b: f64) -> Result<f64> {
    if a * b == 0.0 && a != 0.0 && b != 0.0 { Err(float_underflow()) } else { checked(a * b, a, b) }
}

fn quotient(a: f64, b: f64) -> Result<f64> {
    if b == 0.0 && !a.is_nan() { Err(division_by_zero()) } else { checked(a / b, a, b) }
}

/// Points multiply and divide as complex numbers.
fn times(a: Point, b: Point) -> Result<Point> {
    Ok(Point { x: sum(product(a.x, b.x)?, -product(a.y, b.y)?)?, y: sum(product(a.x, b.y)?, product(a.y, b.x)?)? })
}

fn over(a: Point, b: Point) -> Result<Point> {
    let (norm, top) = (sum(product(b.x, b.x)?, product(b.y, b.y)?)?, times(a, Point { y: -b.y, ..b })?);
    Ok(Point { x: quotient(top.x, norm)?, y: quotient(top.y, norm)? })
}

fn arithmetic(registry: &mut Registry) {
    type Move = fn(Point, Point) -> Result<Point>;
    type Scale = fn(f64, f64) -> Result<f64>;
    let keep: Scale = |radius, _| Ok(radius);
    let all: [(&str, [&str; 4], Move, Scale); 4] = [
        (
            "+",
            ["point_add", "box_add", "path_add_pt", "circle_add_pt"],
            |a, b| Ok(Point { x: sum(a.x, b.x)?, y: sum(a.y, b.y)? }),
            keep,
        ),
        (
            "-",
            ["point_sub", "box_sub", "path_sub_pt", "circle_sub_pt"],
            |a, b| Ok(Point { x: sum(a.x, -b.x)?, y: sum(a.y, -b.y)? }),
            keep,
        ),
        ("*", ["point_mul", "box_mul", "path_mul_pt", "circle_mul_pt"], times, product),
        ("/", ["point_div", "box_div", "path_div_pt", "circle_div_pt"], over, quotient),
    ];
    for (symbol, [point, rectangle, path, circle], apply, scale) in all {
        registry.operator(symbol, point, [POINT, POINT], POINT).rows(apply);
        registry.operator(symbol, rectangle, [BOX, POINT], BOX).rows(move |it: Rectangle, by: Point| -> Result<_> {
            Ok(Rectangle::new(apply(it.high, by)?, apply(it.low, by)?))
        });
        registry.operator(symbol, path, [PATH, POINT], PATH).rows(move |it: Path, by: Point| -> Result<_> {
            Ok(Path { points: it.points.iter().map(|&point| apply(point, by)).collect::<Result<_>>()?, ..it })
        });
        registry.operator(symbol, circle, [CIRCLE, POINT], CIRCLE).rows(move |it: Circle, by: Point| -> Result<_> {
            Ok(Circle {
                center: apply(it.center, by)?,
                radius: scale(it.radius, super::measure::hypotenuse(by.x, by.y))?,
            })
        });
    }
}

fn regular_polygon(count: i32, circle: Circle) -> Result<Polygon> {
    if near(circle.radius, 0.0) {
        bail!(FEATURE_NOT_SUPPORTED, "cannot convert circle with radius zero to polygon");
    }
    if count < 2 {
        bail!(INVALID_PARAMETER_VALUE, "must request at least 2 points");
    }
    if types::character::check_size(count as usize * size_of::<Point>()).is_err() {
        bail!(PROGRAM_LIMIT_EXCEEDED, "too many points requested");
    }
    let corner = |place: i32| {
        let (sine, cosine) = (TAU / f64::from(count) * f64::from(place)).sin_cos();
        Point { x: circle.center.x - circle.radius * cosine, y: circle.center.y + circle.radius * sine }
    };
    Ok(Polygon((0..count).map(corner).collect()))
}

/// Its center is the mean of the corners, and its radius their mean distance.
fn mean_circle(Polygon(points): Polygon) -> Circle {
    let mean = |of: &dyn Fn(&Point) -> f64| points.iter().map(of).sum::<f64>() / points.len() as f64 + 0.0;
    let center = Point { x: mean(&|point| point.x), y: mean(&|point| point.y) };
    Circle { center, radius: mean(&|&point| distance(point, center)) }
}

fn casts(registry: &mut Registry) {
    macro_rules! centers {
        ($($name:literal $ty:ident $center:expr;)*) => {$(
            registry.operator("@@", $name, [$ty], POINT).rows($center);
            registry.conversion($ty, POINT, Explicit).rows($center);
        )*};
    }
    centers! {
        "lseg_center" LSEG |it: Segment| middle(it.0, it.1);
        "box_center" BOX |it: Rectangle| middle(it.high, it.low);
        "poly_center" POLYGON |it: Polygon| mean_circle(it).center;
        "circle_center" CIRCLE |it: Circle| it.center;
    }
    registry.scalar("center", [BOX], POINT).rows(|it: Rectangle| middle(it.high, it.low));
    registry.scalar("center", [CIRCLE], POINT).rows(|it: Circle| it.center);
    registry.conversion(POINT, BOX, Assignment).rows(|it: Point| it.bounds());
    registry.conversion(BOX, LSEG, Explicit).rows(|it: Rectangle| Segment(it.high, it.low));
    registry.scalar("diagonal", [BOX], LSEG).rows(|it: Rectangle| Segment(it.high, it.low));
    registry.conversion(BOX, POLYGON, Assignment).rows(|it: Rectangle| Polygon(corners(it).into()));
    registry.conversion(BOX, CIRCLE, Explicit).rows(|it: Rectangle| {
        let center = middle(it.high, it.low);
        Circle { center, radius: distance(center, it.high) }
    });
    registry.conversion(PATH, POLYGON, Assignment).rows(|it: Path| match it.closed {
        true => Ok(Polygon(it.points)),
        false => bail!(INVALID_PARAMETER_VALUE, "open path cannot be converted to polygon"),
    });
    registry.conversion(POLYGON, PATH, Assignment).rows(|it: Polygon| Path { points: it.0, closed: true });
    registry.conversion(POLYGON, BOX, Explicit).rows(|it: Polygon| it.bounds());
    registry.conversion(POLYGON, CIRCLE, Explicit).rows(mean_circle);
    registry.conversion(CIRCLE, BOX, Explicit).rows(|it: Circle| Circle { radius: it.radius / SQRT_2, ..it }.bounds());
    registry.conversion(CIRCLE, POLYGON, Explicit).rows(|it: Circle| regular_polygon(12, it));
}

pub(super) fn box_area(it: Rectangle) -> f64 {
    (it.high.x - it.low.x) * (it.high.y - it.low.y)
}

pub(super) fn circle_area(it: Circle) -> f64 {
    it.radius * it.radius * PI
}

fn properties(registry: &mut Registry) {
    registry.scalar("area", [BOX], FLOAT8).rows(box_area);
    registry.scalar("area", [CIRCLE], FLOAT8).rows(circle_area);
    registry.scalar("area", [PATH], FLOAT8).rows(|it: Path| {
        it.closed.then(|| it.sides().iter().map(|Segment(a, b)| a.x * b.y - a.y * b.x).sum::<f64>().abs() / 2.0)
    });
    registry.scalar("width", [BOX], FLOAT8).rows(|it: Rectangle| it.high.x - it.low.x);
    registry.scalar("height", [BOX], FLOAT8).rows(|it: Rectangle| it.high.y - it.low.y);
    registry.scalar("radius", [CIRCLE], FLOAT8).rows(|it: Circle| it.radius);
    registry.scalar("diameter", [CIRCLE], FLOAT8).rows(|it: Circle| it.radius * 2.0);
    registry.scalar("slope", [POINT, POINT], FLOAT8).rows(|a: Point, b: Point| Segment(a, b).slope());
    registry.scalar("isclosed", [PATH], BOOL).rows(|it: Path| it.closed);
    registry.scalar("isopen", [PATH], BOOL).rows(|it: Path| !it.closed);
    macro_rules! measures {
        ($($symbol:literal $operator:literal $name:literal $ty:ident $returns:ident $body:expr;)*) => {$(
            registry.operator($symbol, $operator, [$ty], $returns).rows($body);
            registry.scalar($name, [$ty], $returns).rows($body);
        )*};
    }
    measures! {
        "#" "path_npoints" "npoints" PATH INT4 |it: Path| it.points.len() as i32;
        "#" "poly_npoints" "npoints" POLYGON INT4 |it: Polygon| it.0.len() as i32;
        "@-@" "lseg_length" "length" LSEG FLOAT8 length;
        "@-@" "path_length" "length" PATH FLOAT8 |it: Path| it.sides().into_iter().map(length).sum::<f64>() + 0.0;
        "?-" "lseg_horizontal" "ishorizontal" LSEG BOOL |it: Segment| near(it.0.y, it.1.y);
        "?|" "lseg_vertical" "isvertical" LSEG BOOL |it: Segment| near(it.0.x, it.1.x);
        "?-" "line_horizontal" "ishorizontal" LINE BOOL |it: Line| near(it.a, 0.0);
        "?|" "line_vertical" "isvertical" LINE BOOL |it: Line| near(it.b, 0.0);
    }
    registry.scalar("assign_coordinate", [ANY, ANY, INT4], ANY).hidden().rows(assign_coordinate);
    // What `point[0]`, `lseg[0]` and their kin call.
    let subscript = |coordinates: &[f64], place: i32| coordinates.get(usize::try_from(place).ok()?).copied();
    registry
        .scalar("point_subscript", [POINT, INT4], FLOAT8)
        .hidden()
        .rows(move |it: Point, at: i32| subscript(&[it.x, it.y], at));
    registry
        .scalar("line_subscript", [LINE, INT4], FLOAT8)
        .hidden()
        .rows(move |it: Line, at: i32| subscript(&[it.a, it.b, it.c], at));
    registry
        .scalar("ends_subscript", [LSEG, INT4], POINT)
        .hidden()
        .rows(|it: Segment, at: i32| [it.0, it.1].get(usize::try_from(at).ok()?).copied());
}

/// A shape is held as its coordinates, and a part is one of them or a point. A NULL leaves the shape as it is.
fn assign_coordinate(shape: Option<&[u8]>, part: Option<types::Value>, at: Option<i32>) -> Result<Option<Vec<u8>>> {
    let Some(at) = at else { bail!(NULL_VALUE_NOT_ALLOWED, "array subscript in assignment must not be null") };
    let Some(mut shape) = shape.map(<[u8]>::to_vec) else { return Ok(None) };
    let part = match part {
        Some(types::Value::F64(coordinate)) => coordinate.to_be_bytes().to_vec(),
        Some(types::Value::Bytes(point)) => point.to_vec(),
        _ => return Ok(Some(shape)),
    };
    match shape.chunks_mut(part.len()).nth(at as usize) {
        Some(old) => old.copy_from_slice(&part),
        None => bail!(ARRAY_SUBSCRIPT_ERROR, "array subscript out of range"),
    }
    Ok(Some(shape))
}
