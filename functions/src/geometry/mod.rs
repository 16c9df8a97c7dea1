//! The operators that relate two shapes.

mod construct;
mod index;
mod measure;

use types::Result;
use types::named::*;
use types::scalar::geometry::{Circle, Line, Path, Point, Polygon, Rectangle, Segment, near};

use crate::Registry;
use construct::{box_area, circle_area};
use measure::*;

pub(crate) fn register(registry: &mut Registry) {
    construct::register(registry);
    index::register(registry);
    positions(registry);
    sizes(registry);
    containment(registry);
    crossings(registry);
    distances(registry);
}

macro_rules! sql_type {
    (Point) => {
        POINT
    };
    (Segment) => {
        LSEG
    };
    (Line) => {
        LINE
    };
    (Rectangle) => {
        BOX
    };
    (Path) => {
        PATH
    };
    (Polygon) => {
        POLYGON
    };
    (Circle) => {
        CIRCLE
    };
}

/// Each line is an operator, perhaps its twin for the operands in the other order, and the body.
macro_rules! operators {
    ($registry:ident -> $returns:ident; $($symbol:literal $name:expr $(, $twin_symbol:literal $twin:expr)? =>
        |$a:ident: $left:ident, $b:ident: $right:ident| $body:expr;)*) => {$({
        let (body, types) = (|$a: $left, $b: $right| $body, [sql_type!($left), sql_type!($right)]);
        $registry.operator($symbol, $name, types, $returns).rows(body);
        operators!(@twin $registry, $returns, body, types, $left, $right $(, $twin_symbol, $twin)?);
    })*};
    (@twin $registry:ident, $returns:ident, $body:ident, $types:ident, $left:ident, $right:ident
        $(, $symbol:literal, $name:expr)?) => {
        $($registry.operator($symbol, $name, [$types[1], $types[0]], $returns).rows(move |b: $right, a: $left| $body(a, b));)?
    };
}

fn positions(registry: &mut Registry) {
    macro_rules! by_bounds {
        ($($prefix:literal $shape:ident),*) => {$(
            operators! { registry -> BOOL;
                "<<" concat!($prefix, "_left"), ">>" concat!($prefix, "_right") =>
                    |a: $shape, b: $shape| below(a.bounds().high.x, b.bounds().low.x);
                "<<|" concat!($prefix, "_below"), "|>>" concat!($prefix, "_above") =>
                    |a: $shape, b: $shape| below(a.bounds().high.y, b.bounds().low.y);
            }
        )*};
    }
    macro_rules! by_extent {
        ($($prefix:literal $shape:ident),*) => {$(
            operators! { registry -> BOOL;
                "&<" concat!($prefix, "_overleft") => |a: $shape, b: $shape| at_most(a.bounds().high.x, b.bounds().high.x);
                "&>" concat!($prefix, "_overright") => |a: $shape, b: $shape| at_most(b.bounds().low.x, a.bounds().low.x);
                "&<|" concat!($prefix, "_overbelow") => |a: $shape, b: $shape| at_most(a.bounds().high.y, b.bounds().high.y);
                "|&>" concat!($prefix, "_overabove") => |a: $shape, b: $shape| at_most(b.bounds().low.y, a.bounds().low.y);
            }
        )*};
    }
    by_bounds!("point" Point, "box" Rectangle, "poly" Polygon, "circle" Circle);
    by_extent!("box" Rectangle, "poly" Polygon, "circle" Circle);
    operators! { registry -> BOOL;
        "<^" "point_under", ">^" "point_over" => |a: Point, b: Point| below(a.y, b.y);
        "<^" "box_below_eq", ">^" "box_above_eq" => |a: Rectangle, b: Rectangle| at_most(a.high.y, b.low.y);
        "?-" "point_horiz" => |a: Point, b: Point| near(a.y, b.y);
        "?|" "point_vert" => |a: Point, b: Point| near(a.x, b.x);
        "?||" "lseg_parallel" => |a: Segment, b: Segment| near(a.slope(), b.slope());
        "?-|" "lseg_perp" => |a: Segment, b: Segment| near(a.slope(), perpendicular_slope(b));
        "?||" "line_parallel" => |a: Line, b: Line| lines_cross(a, b).is_none();
        "?-|" "line_perp" => |a: Line, b: Line| are_perpendicular(a, b);
    }
    registry.scalar("ishorizontal", [POINT, POINT], BOOL).rows(|a: Point, b: Point| near(a.y, b.y));
    registry.scalar("isvertical", [POINT, POINT], BOOL).rows(|a: Point, b: Point| near(a.x, b.x));
    registry.scalar("isparallel", [LSEG, LSEG], BOOL).rows(|a: Segment, b: Segment| near(a.slope(), b.slope()));
    registry
        .scalar("isperp", [LSEG, LSEG], BOOL)
        .rows(|a: Segment, b: Segment| near(a.slope(), perpendicular_slope(b)));
    registry.scalar("isparallel", [LINE, LINE], BOOL).rows(|a: Line, b: Line| lines_cross(a, b).is_none());
    registry.scalar("isperp", [LINE, LINE], BOOL).rows(are_perpendicular);
}

fn are_perpendicular(l: Line, m: Line) -> bool {
    let axis = [(l.a, m.b), (m.a, l.b), (l.b, m.a), (m.b, l.a)].into_iter().find(|&(own, _)| near(own, 0.0));
    axis.map_or(near(l.a * m.a / (l.b * m.b), -1.0), |(_, other)| near(other, 0.0))
}

fn lines_equal(l: Line, m: Line) -> bool {
    let terms = [(l.a, m.a), (l.b, m.b), (l.c, m.c)];
    if terms.iter().any(|(a, b)| a.is_nan() || b.is_nan()) {
        return terms.iter().all(|(a, b)| a == b || a.is_nan() && b.is_nan());
    }
    let ratio = terms.iter().find(|(_, other)| !near(*other, 0.0)).map_or(1.0, |(own, other)| own / other);
    terms.iter().all(|&(own, other)| near(own, ratio * other))
}

fn sizes(registry: &mut Registry) {
    macro_rules! by_size {
        ($($prefix:literal $shape:ident $size:expr),*) => {$(
            operators! { registry -> BOOL;
                "<" concat!($prefix, "_lt"), ">" concat!($prefix, "_gt") => |a: $shape, b: $shape| below($size(a), $size(b));
                "<=" concat!($prefix, "_le"), ">=" concat!($prefix, "_ge") => |a: $shape, b: $shape| at_most($size(a), $size(b));
            }
        )*};
    }
    fn count(path: Path) -> f64 {
        path.points.len() as f64
    }
    by_size!("box" Rectangle box_area, "circle" Circle circle_area, "lseg" Segment length, "path_n" Path count);
    operators! { registry -> BOOL;
        "=" "box_eq" => |a: Rectangle, b: Rectangle| near(box_area(a), box_area(b));
        "=" "circle_eq" => |a: Circle, b: Circle| near(circle_area(a), circle_area(b));
        "<>" "circle_ne" => |a: Circle, b: Circle| below(0.0, (circle_area(a) - circle_area(b)).abs());
        "=" "path_n_eq" => |a: Path, b: Path| a.points.len() == b.points.len();
        "=" "lseg_eq" => |a: Segment, b: Segment| a.0.is_near(b.0) && a.1.is_near(b.1);
        "<>" "lseg_ne" => |a: Segment, b: Segment| !a.0.is_near(b.0) || !a.1.is_near(b.1);
        "=" "line_eq" => |a: Line, b: Line| lines_equal(a, b);
        "~=" "point_eq" => |a: Point, b: Point| a.is_near(b);
        "<>" "point_ne" => |a: Point, b: Point| !a.is_near(b);
        "~=" "box_same" => |a: Rectangle, b: Rectangle| a.high.is_near(b.high) && a.low.is_near(b.low);
        "~=" "poly_same" => |a: Polygon, b: Polygon| polygons_equal(&a.0, &b.0);
        "~=" "circle_same" => |a: Circle, b: Circle| {
            (near(a.radius, b.radius) || a.radius.is_nan() && b.radius.is_nan()) && a.center.is_near(b.center)
        };
    }
}

fn containment(registry: &mut Registry) {
    operators! { registry -> BOOL;
        "<@" "on_pb", "@>" "box_contain_pt" => |a: Point, b: Rectangle| in_box(a, b);
        "<@" "on_ppath", "@>" "path_contain_pt" => |a: Point, b: Path| match b.closed {
            true => in_ring(a, &b.points),
            false => b.sides().into_iter().any(|side| on_segment(a, side)),
        };
        "<@" "pt_contained_poly", "@>" "poly_contain_pt" => |a: Point, b: Polygon| in_ring(a, &b.0);
        "<@" "pt_contained_circle", "@>" "circle_contain_pt" => |a: Point, b: Circle| distance(a, b.center) <= b.radius;
        "<@" "on_ps" => |a: Point, b: Segment| on_segment(a, b);
        "<@" "on_pl" => |a: Point, b: Line| on_line(a, b);
        "<@" "on_sb" => |a: Segment, b: Rectangle| in_box(a.0, b) && in_box(a.1, b);
        "<@" "on_sl" => |a: Segment, b: Line| on_line(a.0, b) && on_line(a.1, b);
        "@>" "box_contain", "<@" "box_contained" => |a: Rectangle, b: Rectangle| box_contains(a, b);
        "@>" "poly_contain", "<@" "poly_contained" => |a: Polygon, b: Polygon| polygon_contains(&a, &b);
        "@>" "circle_contain", "<@" "circle_contained" =>
            |a: Circle, b: Circle| at_most(distance(a.center, b.center), a.radius - b.radius);
    }
}

fn crossings(registry: &mut Registry) {
    operators! { registry -> BOOL;
        "&&" "box_overlap" => |a: Rectangle, b: Rectangle| boxes_overlap(a, b);
        "&&" "poly_overlap" => |a: Polygon, b: Polygon| polygons_overlap(&a, &b);
        "&&" "circle_overlap" => |a: Circle, b: Circle| at_most(distance(a.center, b.center), a.radius + b.radius);
        "?#" "box_meets" => |a: Rectangle, b: Rectangle| boxes_overlap(a, b);
        "?#" "lseg_intersect" => |a: Segment, b: Segment| segments_cross(a, b).is_some();
        "?#" "line_intersect" => |a: Line, b: Line| lines_cross(a, b).is_some();
        "?#" "inter_sl" => |a: Segment, b: Line| crosses_line(a, b).is_some();
        "?#" "inter_sb" => |a: Segment, b: Rectangle| box_meets_segment(b, a);
        "?#" "inter_lb" => |a: Line, b: Rectangle| b.sides().into_iter().any(|side| crosses_line(side, a).is_some());
        "?#" "path_inter" => |a: Path, b: Path| outlines_cross(&a, &b);
    }
    fn found((distance, point): Nearest) -> Option<Point> {
        (!distance.is_nan()).then_some(point)
    }
    operators! { registry -> POINT;
        "#" "lseg_interpt" => |a: Segment, b: Segment| segments_cross(a, b);
        "#" "line_interpt" => |a: Line, b: Line| lines_cross(a, b);
        "##" "close_pl" => |a: Point, b: Line| found(line_to_point(b, a));
        "##" "close_ps" => |a: Point, b: Segment| found(segment_to_point(b, a));
        "##" "close_pb" => |a: Point, b: Rectangle| found(box_to_point(b, a));
        "##" "close_sb" => |a: Segment, b: Rectangle| found(box_to_segment(b, a));
        "##" "close_lseg" => |a: Segment, b: Segment| found(segment_to_segment(b, a)).filter(|_| a.slope() != b.slope());
        "##" "close_ls" => |a: Line, b: Segment| {
            found(segment_to_line(b, a)).filter(|_| b.slope() != if near(a.b, 0.0) { f64::INFINITY } else { a.a / -a.b })
        };
    }
}

fn lines_distance(l: Line, m: Line) -> f64 {
    let usable = |&(a, b): &(f64, f64)| [a, b].iter().all(|term| !near(*term, 0.0) && !term.is_nan());
    let ratio = [(l.a, m.a), (l.b, m.b)].into_iter().find(usable).map_or(1.0, |(own, other)| own / other);
    if lines_cross(l, m).is_some() { 0.0 } else { (l.c - ratio * m.c).abs() / measure::hypotenuse(l.a, l.b) }
}

fn polygons_distance(a: &Polygon, b: &Polygon) -> Result<Option<f64>> {
    if polygons_overlap(a, b)? { Ok(Some(0.0)) } else { outlines_distance(a, b) }
}

fn distances(registry: &mut Registry) {
    operators! { registry -> FLOAT8;
        "<->" "point_distance" => |a: Point, b: Point| distance(a, b);
        "<->" "dist_pl", "<->" "dist_lp" => |a: Point, b: Line| line_to_point(b, a).0;
        "<->" "dist_ps", "<->" "dist_sp" => |a: Point, b: Segment| segment_to_point(b, a).0;
        "<->" "dist_pb", "<->" "dist_bp" => |a: Point, b: Rectangle| box_to_point(b, a).0;
        "<->" "dist_ppath", "<->" "dist_pathp" => |a: Point, b: Path| sides_to_point(&b, a);
        "<->" "dist_ppoly", "<->" "dist_polyp" => |a: Point, b: Polygon| polygon_to_point(&b, a);
        "<->" "dist_pc", "<->" "dist_cpoint" => |a: Point, b: Circle| gap(distance(a, b.center) - b.radius);
        "<->" "dist_sl", "<->" "dist_ls" => |a: Segment, b: Line| segment_to_line(a, b).0;
        "<->" "dist_sb", "<->" "dist_bs" => |a: Segment, b: Rectangle| box_to_segment(b, a).0;
        "<->" "dist_cpoly", "<->" "dist_polyc" => |a: Circle, b: Polygon| gap(polygon_to_point(&b, a.center) - a.radius);
        "<->" "lseg_distance" => |a: Segment, b: Segment| segment_to_segment(a, b).0;
        "<->" "line_distance" => |a: Line, b: Line| lines_distance(a, b);
        "<->" "box_distance" => |a: Rectangle, b: Rectangle| distance(middle(a.high, a.low), middle(b.high, b.low));
        "<->" "path_distance" => |a: Path, b: Path| outlines_distance(&a, &b);
        "<->" "poly_distance" => |a: Polygon, b: Polygon| polygons_distance(&a, &b);
        "<->" "circle_distance" => |a: Circle, b: Circle| gap(distance(a.center, b.center) - (a.radius + b.radius));
    }
}
