//! The Rust types that a function may take.

use smallvec::SmallVec;
use types::array::Array;
use types::collation::Collation;
use types::format::Format;
use types::interval::Interval;
use types::numeric::Numeric;
use types::{Oid, Type, Value, Vector};

use crate::Call;

/// What the rows of one call share.
pub(crate) struct Operands<'a> {
    call: &'a Call<'a>,
    /// Each with a mask for row numbers, which is zero for a constant.
    vectors: SmallVec<[(&'a Vector, usize); 4]>,
    format: Format<'a>,
}

impl<'a> Operands<'a> {
    pub fn new(call: &'a Call<'a>) -> Self {
        let vectors = call.args.iter().map(|&vector| (vector, if vector.len() == 1 { 0 } else { usize::MAX }));
        Self { call, vectors: vectors.collect(), format: call.environment.format() }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> Row<'_> {
        Row { call: self.call, vectors: &self.vectors, format: &self.format, row, next: 0 }
    }
}

/// One row's arguments, to be taken in order.
pub struct Row<'a> {
    call: &'a Call<'a>,
    vectors: &'a [(&'a Vector, usize)],
    format: &'a Format<'a>,
    row: usize,
    next: usize,
}

impl<'a> Row<'a> {
    /// None for NULL.
    #[inline(always)]
    pub fn take<A: Argument>(&mut self) -> Option<A::Item<'a>> {
        A::take(self)
    }

    /// Like [`Self::take`], with a value for an argument that this overload lacks.
    #[inline(always)]
    pub fn take_or<A: Argument>(&mut self, absent: A::Item<'a>) -> Option<A::Item<'a>> {
        if self.has_more() { A::take(self) } else { Some(absent) }
    }

    #[inline(always)]
    pub fn has_more(&self) -> bool {
        self.next < self.vectors.len()
    }

    /// The next argument where it lies, NULL or not.
    #[inline(always)]
    pub fn slot(&mut self) -> (&'a Vector, usize) {
        let (vector, mask) = self.vectors[self.next];
        self.next += 1;
        (vector, self.row & mask)
    }

    /// The type of the next argument.
    pub fn next_type(&self) -> Type {
        self.call.arg_types[self.next]
    }

    pub fn format(&self) -> &'a Format<'a> {
        self.format
    }

    #[inline(always)]
    fn present(&mut self) -> Option<(&'a Vector, usize)> {
        Some(self.slot()).filter(|&(vector, row)| !vector.is_null(row))
    }
}

/// The arguments of one call as plain values, to be taken in order.
pub struct Given<'a> {
    pub(super) values: std::slice::Iter<'a, &'a Value>,
    pub(super) types: &'a [Type],
    /// Only if an argument needs it.
    pub(super) format: Option<&'a Format<'a>>,
}

impl<'a> Given<'a> {
    #[inline(always)]
    pub fn present(&mut self) -> Option<&'a Value> {
        self.values.next().copied().filter(|value| !value.is_null())
    }
}

/// A parameter of a function. `Option` of one also accepts NULL. `&Call`, `&Format` and the call's `Collation` take no
/// SQL argument.
pub trait Argument {
    /// The same type, borrowing from a row.
    type Item<'a>;
    const STRICT: bool = true;
    /// Whether it has [`Self::given`].
    const BY_VALUE: bool = false;
    const NEEDS_FORMAT: bool = false;

    fn given<'a>(_: &mut Given<'a>) -> Option<Self::Item<'a>> {
        unreachable!("it is read only from vectors")
    }

    fn take<'a>(row: &mut Row<'a>) -> Option<Self::Item<'a>>;
}

macro_rules! arguments {
    ($($ty:ty $(as $item:ty)? = |$vector:ident, $row:ident| $read:expr, |$value:ident| $plain:expr;)*) => {$(
        impl Argument for $ty {
            type Item<'a> = arguments!(@item $ty $(, $item)?);
            const BY_VALUE: bool = true;

            #[inline(always)]
            fn given<'a>(given: &mut Given<'a>) -> Option<Self::Item<'a>> {
                given.present().map(|$value| $plain.expect("a value has its type's form"))
            }

            #[inline(always)]
            fn take<'a>(row: &mut Row<'a>) -> Option<Self::Item<'a>> {
                row.present().map(|($vector, $row)| $read)
            }
        }
    )*};
    (@item $ty:ty) => { $ty };
    (@item $ty:ty, $item:ty) => { $item };
}

arguments! {
    bool = |vector, row| vector.values()[row], |value| value.as_bool();
    i16 = |vector, row| vector.values()[row], |value| value.as_i64().map(|it| it as i16);
    i32 = |vector, row| vector.values()[row], |value| value.as_i64().map(|it| it as i32);
    i64 = |vector, row| vector.values()[row], |value| value.as_i64();
    i128 = |vector, row| vector.values()[row], |value| wide(value);
    f32 = |vector, row| vector.values()[row], |value| if let Value::F32(it) = *value { Some(it) } else { None };
    f64 = |vector, row| vector.values()[row], |value| if let Value::F64(it) = *value { Some(it) } else { None };
    Oid = |vector, row| Oid(vector.values::<i64>()[row] as u32), |value| value.as_i64().map(|it| Oid(it as u32));
    Interval = |vector, row| Interval::from_bits(vector.values()[row]), |value| wide(value).map(Interval::from_bits);
    Numeric = |vector, row| Numeric::at(vector, row), |value| Numeric::from_value(value);
    Array = |vector, row| Array::decode(vector.strings().get(row)), |value| value.as_bytes().map(Array::decode);
    Value = |vector, row| vector.value(row), |value| Some(value.clone());
    &[u8] as &'a [u8] = |vector, row| vector.strings().get(row), |value| value.as_bytes();
    &str as &'a str =
        |vector, row| str::from_utf8(vector.strings().get(row)).expect("text is UTF-8"), |value| value.as_str();
}

fn wide(value: &Value) -> Option<i128> {
    if let Value::I128(bits) = *value { Some(bits) } else { None }
}

impl<A: Argument> Argument for Option<A> {
    type Item<'a> = Option<A::Item<'a>>;
    const STRICT: bool = false;
    const BY_VALUE: bool = A::BY_VALUE;

    #[inline(always)]
    fn given<'a>(given: &mut Given<'a>) -> Option<Self::Item<'a>> {
        Some(A::given(given))
    }

    #[inline(always)]
    fn take<'a>(row: &mut Row<'a>) -> Option<Self::Item<'a>> {
        Some(A::take(row))
    }
}

/// All the arguments that are left.
impl<A: Argument> Argument for Vec<A> {
    type Item<'a> = Vec<A::Item<'a>>;
    const STRICT: bool = A::STRICT;

    fn take<'a>(row: &mut Row<'a>) -> Option<Self::Item<'a>> {
        std::iter::from_fn(|| row.has_more().then(|| A::take(row))).collect()
    }
}

impl Argument for &Call<'_> {
    type Item<'a> = &'a Call<'a>;

    #[inline(always)]
    fn take<'a>(row: &mut Row<'a>) -> Option<Self::Item<'a>> {
        Some(row.call)
    }
}

impl Argument for &Format<'_> {
    type Item<'a> = &'a Format<'a>;
    const NEEDS_FORMAT: bool = true;
    const BY_VALUE: bool = true;

    #[inline(always)]
    fn given<'a>(given: &mut Given<'a>) -> Option<Self::Item<'a>> {
        given.format
    }

    #[inline(always)]
    fn take<'a>(row: &mut Row<'a>) -> Option<Self::Item<'a>> {
        Some(row.format())
    }
}

/// The first argument has it.
impl Argument for Collation {
    type Item<'a> = Self;
    const BY_VALUE: bool = true;

    #[inline(always)]
    fn given<'a>(given: &mut Given<'a>) -> Option<Self::Item<'a>> {
        Some(given.types[0].collation())
    }

    #[inline(always)]
    fn take<'a>(row: &mut Row<'a>) -> Option<Self::Item<'a>> {
        Some(row.call.arg_types[0].collation())
    }
}
