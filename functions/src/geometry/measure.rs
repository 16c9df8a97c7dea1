//! Distances, crossings and containment in the plane. Comparisons allow for [`TOLERANCE`].

use types::order::float_rank;
use types::scalar::geometry::{Circle, Line, Path, Point, Polygon, Rectangle, Segment, TOLERANCE, near};

pub(super) fn below(a: f64, b: f64) -> bool {
    a + TOLERANCE < b
}

pub(super) fn at_most(a: f64, b: f64) -> bool {
    a <= b + TOLERANCE
}

/// NaN counts as the largest.
pub(super) fn least(distances: impl IntoIterator<Item = f64>) -> Option<f64> {
    distances.into_iter().min_by_key(|&distance| float_rank(distance))
}

pub(super) fn gap(distance: f64) -> f64 {
    if distance < 0.0 { 0.0 } else { distance }
}

/// It rounds as PostgreSQL's does, which the C library's does not.
pub(super) fn hypotenuse(x: f64, y: f64) -> f64 {
    let (longer, shorter) = (x.abs().max(y.abs()), x.abs().min(y.abs()));
    if shorter == 0.0 || !x.is_finite() || !y.is_finite() {
        return x.hypot(y);
    }
    longer * (1.0 + (shorter / longer) * (shorter / longer)).sqrt()
}

pub(super) fn distance(a: Point, b: Point) -> f64 {
    hypotenuse(a.x - b.x, a.y - b.y)
}

pub(super) fn length(segment: Segment) -> f64 {
    distance(segment.0, segment.1)
}

pub(super) fn middle(a: Point, b: Point) -> Point {
    Point { x: (a.x + b.x) / 2.0, y: (a.y + b.y) / 2.0 }
}

pub(super) trait Shape {
    fn bounds(&self) -> Rectangle;

    /// The sides, if they are straight.
    fn sides(&self) -> Vec<Segment> {
        Vec::new()
    }
}

fn chain(points: &[Point], closed: bool) -> Vec<Segment> {
    let closing = points.last().zip(points.first()).filter(|_| closed).map(|(&last, &first)| Segment(last, first));
    closing.into_iter().chain(points.windows(2).map(|pair| Segment(pair[0], pair[1]))).collect()
}

pub(super) fn around(points: &[Point]) -> Rectangle {
    let first = Rectangle { high: points[0], low: points[0] };
    points.iter().fold(first, |all, &point| Rectangle {
        high: Rectangle::new(all.high, point).high,
        low: Rectangle::new(all.low, point).low,
    })
}

pub(super) fn corners(Rectangle { high, low }: Rectangle) -> [Point; 4] {
    [low, Point { x: low.x, y: high.y }, high, Point { x: high.x, y: low.y }]
}

impl Shape for Point {
    fn bounds(&self) -> Rectangle {
        around(&[*self])
    }
}

impl Shape for Segment {
    fn bounds(&self) -> Rectangle {
        around(&[self.0, self.1])
    }

    fn sides(&self) -> Vec<Segment> {
        vec![*self]
    }
}

impl Shape for Rectangle {
    fn bounds(&self) -> Rectangle {
        *self
    }

    fn sides(&self) -> Vec<Segment> {
        let [first, left, opposite, right] = corners(*self);
        vec![Segment(first, left), Segment(opposite, left), Segment(first, right), Segment(opposite, right)]
    }
}

impl Shape for Path {
    fn bounds(&self) -> Rectangle {
        around(&self.points)
    }

    fn sides(&self) -> Vec<Segment> {
        chain(&self.points, self.closed)
    }
}

impl Shape for Polygon {
    fn bounds(&self) -> Rectangle {
        around(&self.0)
    }

    fn sides(&self) -> Vec<Segment> {
        chain(&self.0, true)
    }
}

impl Shape for Circle {
    fn bounds(&self) -> Rectangle {
        let corner = |by: f64| Point { x: self.center.x + by, y: self.center.y + by };
        Rectangle { high: corner(self.radius), low: corner(-self.radius) }
    }
}

pub(super) fn boxes_overlap(a: Rectangle, b: Rectangle) -> bool {
    at_most(a.low.x, b.high.x) && at_most(b.low.x, a.high.x) && at_most(a.low.y, b.high.y) && at_most(b.low.y, a.high.y)
}

pub(super) fn box_contains(a: Rectangle, b: Rectangle) -> bool {
    at_most(b.high.x, a.high.x) && at_most(a.low.x, b.low.x) && at_most(b.high.y, a.high.y) && at_most(a.low.y, b.low.y)
}

pub(super) fn in_box(point: Point, it: Rectangle) -> bool {
    (it.low.x..=it.high.x).contains(&point.x) && (it.low.y..=it.high.y).contains(&point.y)
}

pub(super) fn on_line(point: Point, line: Line) -> bool {
    near(line.a * point.x + line.b * point.y + line.c, 0.0)
}

pub(super) fn on_segment(point: Point, segment: Segment) -> bool {
    near(distance(point, segment.0) + distance(point, segment.1), length(segment))
}

pub(super) fn line_of(segment: Segment) -> Line {
    Line::with_slope(segment.0, segment.slope())
}

pub(super) fn perpendicular_slope(Segment(a, b): Segment) -> f64 {
    match (near(a.x, b.x), near(a.y, b.y)) {
        (true, _) => 0.0,
        (_, true) => f64::INFINITY,
        _ => (a.x - b.x) / (b.y - a.y),
    }
}

pub(super) fn lines_cross(first: Line, second: Line) -> Option<Point> {
    let (l, m) = if near(first.b, 0.0) { (second, first) } else { (first, second) };
    if near(l.b, 0.0) || near(m.a, l.a * (m.b / l.b)) {
        return None;
    }
    let x = (l.b * m.c - m.b * l.c) / (l.a * m.b - m.a * l.b);
    Some(Point { x: x + 0.0, y: -(l.a * x + l.c) / l.b + 0.0 })
}

pub(super) fn crosses_line(segment: Segment, line: Line) -> Option<Point> {
    let point = lines_cross(line_of(segment), line).filter(|&point| on_segment(point, segment))?;
    Some([segment.0, segment.1].into_iter().find(|end| end.is_near(point)).unwrap_or(point))
}

pub(super) fn segments_cross(a: Segment, b: Segment) -> Option<Point> {
    crosses_line(a, line_of(b)).filter(|&point| on_segment(point, b))
}

/// A distance, and the point of a shape that gives it.
pub(super) type Nearest = (f64, Point);

fn nearest_of(candidates: impl IntoIterator<Item = Nearest>) -> Nearest {
    candidates.into_iter().min_by_key(|&(distance, _)| float_rank(distance)).expect("there is a candidate")
}

pub(super) fn line_to_point(line: Line, point: Point) -> Nearest {
    let slope = match (near(line.a, 0.0), near(line.b, 0.0)) {
        (true, _) => f64::INFINITY,
        (_, true) => 0.0,
        _ => line.b / line.a,
    };
    lines_cross(Line::with_slope(point, slope), line).map_or((f64::NAN, point), |foot| (distance(foot, point), foot))
}

pub(super) fn segment_to_line(segment: Segment, line: Line) -> Nearest {
    let ends = [segment.0, segment.1].map(|end| (line_to_point(line, end).0, end));
    crosses_line(segment, line).map_or_else(|| nearest_of([ends[1], ends[0]]), |at| (0.0, at))
}

pub(super) fn segment_to_point(segment: Segment, point: Point) -> Nearest {
    let (_, foot) = segment_to_line(segment, Line::with_slope(point, perpendicular_slope(segment)));
    (distance(foot, point), foot)
}

pub(super) fn segment_to_segment(own: Segment, other: Segment) -> Nearest {
    let from_other = [other.0, other.1].map(|end| segment_to_point(own, end));
    let from_own = [own.0, own.1].map(|end| (segment_to_point(other, end).0, end));
    segments_cross(own, other).map_or_else(|| nearest_of(from_other.into_iter().chain(from_own)), |at| (0.0, at))
}

pub(super) fn box_to_point(it: Rectangle, point: Point) -> Nearest {
    if in_box(point, it) {
        (0.0, point)
    } else {
        nearest_of(it.sides().into_iter().map(|side| segment_to_point(side, point)))
    }
}

pub(super) fn box_meets_segment(it: Rectangle, segment: Segment) -> bool {
    let crosses = || it.sides().into_iter().any(|side| segments_cross(side, segment).is_some());
    boxes_overlap(segment.bounds(), it) && (in_box(segment.0, it) || in_box(segment.1, it) || crosses())
}

pub(super) fn box_to_segment(it: Rectangle, segment: Segment) -> Nearest {
    match box_meets_segment(it, segment) {
        true => (0.0, segment_to_point(segment, middle(it.high, it.low)).1),
        false => nearest_of(it.sides().into_iter().map(|side| segment_to_segment(side, segment))),
    }
}

/// The boundary counts as inside. Otherwise the sides must wind around the point.
pub(super) fn in_ring(point: Point, ring: &[Point]) -> bool {
    if point.x.is_nan() || point.y.is_nan() {
        return point.y.is_nan();
    }
    let mut turns = 0;
    for Segment(from, to) in chain(ring, true) {
        let (a, b) =
            (Point { x: from.x - point.x, y: from.y - point.y }, Point { x: to.x - point.x, y: to.y - point.y });
        let cross = a.x * b.y - a.y * b.x;
        if near(cross, 0.0) && box_contains(around(&[a, b]), Rectangle::default()) {
            return true;
        }
        if (a.y > 0.0) != (b.y > 0.0) && (cross > 0.0) == (b.y > 0.0) {
            turns += if b.y > 0.0 { 1 } else { -1 };
        }
    }
    turns != 0
}

pub(super) fn sides_to_point(shape: &impl Shape, point: Point) -> f64 {
    least(shape.sides().into_iter().map(|side| segment_to_point(side, point).0)).unwrap_or(0.0)
}

pub(super) fn polygon_to_point(polygon: &Polygon, point: Point) -> f64 {
    if in_ring(point, &polygon.0) { 0.0 } else { sides_to_point(polygon, point) }
}

/// Whether any side of one shape and any of the other pass the test.
pub(super) fn any_sides(
    a: &impl Shape,
    b: &impl Shape,
    mut test: impl FnMut(Segment, Segment) -> bool,
) -> types::Result<bool> {
    let others = b.sides();
    for side in a.sides() {
        runtime::check_interrupt()?;
        if others.iter().any(|&other| test(side, other)) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn outlines_cross(a: &impl Shape, b: &impl Shape) -> types::Result<bool> {
    Ok(boxes_overlap(a.bounds(), b.bounds()) && any_sides(a, b, |a, b| segments_cross(a, b).is_some())?)
}

pub(super) fn outlines_distance(a: &impl Shape, b: &impl Shape) -> types::Result<Option<f64>> {
    let mut best = None;
    any_sides(a, b, |a, b| {
        best = least(best.into_iter().chain([segment_to_segment(a, b).0]));
        false
    })?;
    Ok(best)
}

pub(super) fn polygons_overlap(a: &Polygon, b: &Polygon) -> types::Result<bool> {
    let nested = || in_ring(a.0[0], &b.0) || in_ring(b.0[0], &a.0);
    Ok(boxes_overlap(a.bounds(), b.bounds()) && (outlines_cross(a, b)? || nested()))
}

/// Each side of `inner` is cut where it meets the outline of `outer`, and every piece must lie within.
pub(super) fn polygon_contains(outer: &Polygon, inner: &Polygon) -> types::Result<bool> {
    if !box_contains(outer.bounds(), inner.bounds()) {
        return Ok(false);
    }
    let outline = outer.sides();
    for side in inner.sides() {
        let mut cuts = vec![side.0, side.1];
        cuts.extend(outline.iter().filter_map(|&other| segments_cross(side, other)));
        cuts.sort_by_key(|&cut| float_rank(distance(side.0, cut)));
        for point in cuts.windows(2).map(|pair| middle(pair[0], pair[1])).chain([side.0]) {
            runtime::check_interrupt()?;
            if !in_ring(point, &outer.0) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// The same corners, from any start and in either direction.
pub(super) fn polygons_equal(a: &[Point], b: &[Point]) -> bool {
    let len = a.len();
    let from = |start: usize, step: usize| (0..len).all(|at| a[at].is_near(b[(start + at * step) % len]));
    len == b.len() && (0..len).any(|start| from(start, 1) || from(start, len - 1))
}
