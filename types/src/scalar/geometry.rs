//! The geometric types, each stored in its binary form.

use super::{Scalar, bad_binary, sent};
use crate::format::{Format, Message, float, invalid_syntax};
use crate::order::float_rank;
use crate::{Result, SqlState, Type, Value, Vector, bail};

/// Coordinates that differ by no more than this count as equal.
pub const TOLERANCE: f64 = 1e-6;

pub fn near(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= TOLERANCE
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Segment(pub Point, pub Point);

/// The points where `a x + b y + c` is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Line {
    pub a: f64,
    pub b: f64,
    pub c: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rectangle {
    pub high: Point,
    pub low: Point,
}

/// It has at least one point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    pub points: Vec<Point>,
    pub closed: bool,
}

/// It has at least one point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polygon(pub Vec<Point>);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Circle {
    pub center: Point,
    pub radius: f64,
}

impl Point {
    /// NaN equals itself, but then the other coordinates must be exactly equal.
    pub fn is_near(self, other: Self) -> bool {
        match [self.x, self.y, other.x, other.y].iter().any(|it| it.is_nan()) {
            true => float_rank(self.x) == float_rank(other.x) && float_rank(self.y) == float_rank(other.y),
            false => near(self.x, other.x) && near(self.y, other.y),
        }
    }
}

impl Segment {
    pub fn slope(self) -> f64 {
        match (near(self.0.x, self.1.x), near(self.0.y, self.1.y)) {
            (true, _) => f64::INFINITY,
            (_, true) => 0.0,
            _ => (self.0.y - self.1.y) / (self.0.x - self.1.x),
        }
    }
}

impl Line {
    pub fn with_slope(point: Point, slope: f64) -> Self {
        match slope {
            0.0 => Self { a: 0.0, b: -1.0, c: point.y },
            _ if slope.is_infinite() => Self { a: -1.0, b: 0.0, c: point.x },
            _ => Self { a: slope, b: -1.0, c: point.y - slope * point.x + 0.0 },
        }
    }

    pub fn through(first: Point, second: Point, state: SqlState) -> Result<Self> {
        if first.is_near(second) {
            return Err(crate::Error::new(state, "invalid line specification: must be two distinct points"));
        }
        Ok(Self::with_slope(first, Segment(first, second).slope()))
    }

    fn checked(a: f64, b: f64, c: f64, state: SqlState) -> Result<Self> {
        if near(a, 0.0) && near(b, 0.0) {
            return Err(crate::Error::new(state, "invalid line specification: A and B cannot both be zero"));
        }
        Ok(Self { a, b, c })
    }
}

impl Rectangle {
    /// From any two opposite corners.
    pub fn new(first: Point, second: Point) -> Self {
        let ordered = |a: f64, b: f64| if float_rank(a) < float_rank(b) { (b, a) } else { (a, b) };
        let (x, y) = (ordered(first.x, second.x), ordered(first.y, second.y));
        Self { high: Point { x: x.0, y: y.0 }, low: Point { x: x.1, y: y.1 } }
    }
}

struct Reader<'a> {
    ty: Type,
    text: &'a str,
    rest: &'a str,
}

impl Reader<'_> {
    fn eat(&mut self, wanted: char) -> bool {
        self.rest.trim_start().strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    fn require(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(invalid_syntax(self.ty, self.text)) }
    }

    fn expect(&mut self, wanted: char) -> Result<()> {
        let found = self.eat(wanted);
        self.require(found)
    }

    fn number(&mut self) -> Result<f64> {
        let digits;
        (digits, self.rest) = self.rest.split_at(self.rest.find([',', ')', ']', '>', '}']).unwrap_or(self.rest.len()));
        float::parse(digits).map_err(|error| match error.state {
            SqlState::INVALID_TEXT_REPRESENTATION => invalid_syntax(self.ty, self.text),
            _ => error,
        })
    }

    fn point(&mut self) -> Result<Point> {
        let enclosed = self.eat('(');
        let point = Point { x: self.number()?, y: self.expect(',').and_then(|()| self.number())? };
        if enclosed { self.expect(')').map(|()| point) } else { Ok(point) }
    }

    /// Whether a parenthesis comes next that encloses more than one point.
    fn opens_list(&mut self) -> bool {
        let inner = self.rest.trim_start().strip_prefix('(');
        let lone = |inner: &str| !inner.contains('(') && inner.trim_end().ends_with(')');
        inner.is_some_and(|inner| inner.trim_start().starts_with('(') || lone(inner)) && self.eat('(')
    }

    /// With whether they are in square brackets.
    fn points(&mut self, may_be_open: bool) -> Result<(Vec<Point>, bool)> {
        let open = may_be_open && self.eat('[');
        let closer = if open { Some(']') } else { self.opens_list().then_some(')') };
        let mut points = vec![self.point()?];
        let is_pair = !self.ty.is(Type::PATH) && !self.ty.is(Type::POLYGON);
        while self.eat(',') || is_pair && self.rest.trim_start().starts_with('(') {
            points.push(self.point()?);
        }
        closer.map_or(Ok(()), |closer| self.expect(closer)).map(|()| (points, open))
    }

    fn pair(&mut self, may_be_open: bool) -> Result<(Point, Point)> {
        let (points, _) = self.points(may_be_open)?;
        self.require(points.len() == 2).map(|()| (points[0], points[1]))
    }

    fn line(&mut self) -> Result<Line> {
        let state = SqlState::INVALID_TEXT_REPRESENTATION;
        if !self.eat('{') {
            return self.pair(true).and_then(|(first, second)| Line::through(first, second, state));
        }
        let mut term = |end| self.number().and_then(|value| self.expect(end).map(|()| value));
        let (a, b, c) = (term(',')?, term(',')?, term('}')?);
        self.require(self.rest.trim_start().is_empty())?;
        Line::checked(a, b, c, state)
    }

    fn circle(&mut self) -> Result<Circle> {
        let doubled = self.rest.trim_start().strip_prefix('(').is_some_and(|inner| inner.trim_start().starts_with('('));
        let enclosed = self.eat('<') || doubled && self.eat('(');
        let center = self.point()?;
        self.eat(',');
        let radius = self.number()?;
        let ends = !enclosed || self.eat('>') || self.eat(')');
        self.require(ends && (radius >= 0.0 || radius.is_nan())).map(|()| Circle { center, radius })
    }
}

fn write_numbers(numbers: &[f64], digits: i32, out: &mut Vec<u8>) {
    for (position, &number) in numbers.iter().enumerate() {
        out.extend((position > 0).then_some(b','));
        float::write(number, digits, out);
    }
}

fn write_points(brackets: &[u8], points: &[Point], digits: i32, out: &mut Vec<u8>) {
    out.extend(brackets.first());
    for (position, point) in points.iter().enumerate() {
        out.extend_from_slice(if position > 0 { b",(" } else { b"(" });
        write_numbers(&[point.x, point.y], digits, out);
        out.push(b')');
    }
    out.extend(brackets.get(1));
}

fn send_points(points: &[Point], out: &mut Vec<u8>) {
    out.extend(points.iter().flat_map(|point| [point.x, point.y]).flat_map(f64::to_be_bytes));
}

fn send_counted(points: &[Point], out: &mut Vec<u8>) {
    out.extend((points.len() as u32).to_be_bytes());
    send_points(points, out);
}

fn number(message: &mut Message<'_>) -> Result<f64> {
    message.take().map(f64::from_be_bytes)
}

fn point(message: &mut Message<'_>) -> Result<Point> {
    Ok(Point { x: number(message)?, y: number(message)? })
}

fn counted(name: &str, message: &mut Message<'_>) -> Result<Vec<Point>> {
    match message.integer()? {
        ..=0 => Err(bad_binary(format!("invalid number of points in external \"{name}\" value"))),
        count => (0..count).map(|_| point(message)).collect(),
    }
}

fn check_radius(circle: Circle) -> Result<Circle> {
    if circle.radius < 0.0 {
        bail!(INVALID_BINARY_REPRESENTATION, "invalid radius in external \"circle\" value");
    }
    Ok(circle)
}

macro_rules! shapes {
    ($($shape:ident $ty:ident {
        parse: |$reader:ident| $parse:expr,
        write: |$it:ident, $digits:ident, $out:ident| $write:expr,
        send: $send:expr,
        receive: |$message:ident| $receive:expr,
        $(check: $check:expr,)?
    })*) => {$(
        impl $shape {
            /// Functions can make shapes that input would refuse.
            pub fn decode(bytes: &[u8]) -> Self {
                Self::read(&mut Message(bytes)).unwrap_or_default()
            }

            fn read($message: &mut Message<'_>) -> Result<Self> {
                $receive
            }
        }

        impl Scalar for $shape {
            fn at(vector: &Vector, row: usize) -> Self {
                Self::decode(vector.strings().get(row))
            }

            fn to_value(&self) -> Value {
                sent(self, Type::$ty)
            }

            fn parse(ty: Type, text: &str, _: &Format<'_>) -> Result<Self> {
                let mut $reader = Reader { ty, text, rest: text };
                let shape = $parse?;
                $reader.require($reader.rest.trim_start().is_empty()).map(|()| shape)
            }

            fn write_text(&self, _: Type, format: &Format<'_>, $out: &mut Vec<u8>) {
                let ($it, $digits) = (self, format.settings.extra_float_digits);
                $write
            }

            fn receive(_: Type, message: &mut Message<'_>) -> Result<Self> {
                Self::read(message)$(.and_then($check))?
            }

            fn send(&self, _: Type, $out: &mut Vec<u8>) {
                let $it = self;
                $send
            }
        }
    )*};
}

shapes! {
    Point POINT {
        parse: |reader| reader.point(),
        write: |it, digits, out| write_points(b"", &[*it], digits, out),
        send: send_points(&[*it], out),
        receive: |message| point(message),
    }
    Segment LSEG {
        parse: |reader| reader.pair(true).map(|(first, second)| Self(first, second)),
        write: |it, digits, out| write_points(b"[]", &[it.0, it.1], digits, out),
        send: send_points(&[it.0, it.1], out),
        receive: |message| Ok(Self(point(message)?, point(message)?)),
    }
    Line LINE {
        parse: |reader| reader.line(),
        write: |it, digits, out| {
            out.push(b'{');
            write_numbers(&[it.a, it.b, it.c], digits, out);
            out.push(b'}');
        },
        send: out.extend([it.a, it.b, it.c].into_iter().flat_map(f64::to_be_bytes)),
        receive: |message| Ok(Self { a: number(message)?, b: number(message)?, c: number(message)? }),
        check: |line| Self::checked(line.a, line.b, line.c, SqlState::INVALID_BINARY_REPRESENTATION),
    }
    Rectangle BOX {
        parse: |reader| reader.pair(false).map(|(first, second)| Self::new(first, second)),
        write: |it, digits, out| write_points(b"", &[it.high, it.low], digits, out),
        send: send_points(&[it.high, it.low], out),
        receive: |message| Ok(Self::new(point(message)?, point(message)?)),
    }
    Path PATH {
        parse: |reader| reader.points(true).map(|(points, open)| Self { points, closed: !open }),
        write: |it, digits, out| write_points(if it.closed { b"()" } else { b"[]" }, &it.points, digits, out),
        send: {
            out.push(it.closed.into());
            send_counted(&it.points, out);
        },
        receive: |message| Ok(Self { closed: message.take()? != [0], points: counted("path", message)? }),
    }
    Polygon POLYGON {
        parse: |reader| reader.points(false).map(|(points, _)| Self(points)),
        write: |it, digits, out| write_points(b"()", &it.0, digits, out),
        send: send_counted(&it.0, out),
        receive: |message| counted("polygon", message).map(Self),
    }
    Circle CIRCLE {
        parse: |reader| reader.circle(),
        write: |it, digits, out| {
            write_points(b"<,", &[it.center], digits, out);
            write_numbers(&[it.radius], digits, out);
            out.push(b'>');
        },
        send: out.extend([it.center.x, it.center.y, it.radius].into_iter().flat_map(f64::to_be_bytes)),
        receive: |message| Ok(Self { center: point(message)?, radius: number(message)? }),
        check: check_radius,
    }
}
