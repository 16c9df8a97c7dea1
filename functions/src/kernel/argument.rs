//! The Rust types that a function may take.

use smallvec::SmallVec;
use types::array::Array;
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

/// A parameter of a function. `Option` of one also accepts NULL; `&Call` and `&Format` take no SQL argument.
pub trait Argument {
    /// The same type, borrowing from a row.
    type Item<'a>;
    const STRICT: bool = true;

    fn take<'a>(row: &mut Row<'a>) -> Option<Self::Item<'a>>;
}

macro_rules! arguments {
    ($($ty:ty $(as $item:ty)? = |$vector:ident, $row:ident| $read:expr;)*) => {$(
        impl Argument for $ty {
            type Item<'a> = arguments!(@item $ty $(, $item)?);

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
    bool = |vector, row| vector.values()[row];
    i16 = |vector, row| vector.values()[row];
    i32 = |vector, row| vector.values()[row];
    i64 = |vector, row| vector.values()[row];
    i128 = |vector, row| vector.values()[row];
    f32 = |vector, row| vector.values()[row];
    f64 = |vector, row| vector.values()[row];
    Oid = |vector, row| Oid(vector.values::<i64>()[row] as u32);
    Interval = |vector, row| Interval::from_bits(vector.values()[row]);
    Numeric = |vector, row| Numeric::at(vector, row);
    Array = |vector, row| Array::decode(vector.strings().get(row));
    Value = |vector, row| vector.value(row);
    &[u8] as &'a [u8] = |vector, row| vector.strings().get(row);
    &str as &'a str = |vector, row| str::from_utf8(vector.strings().get(row)).expect("text is UTF-8");
}

impl<A: Argument> Argument for Option<A> {
    type Item<'a> = Option<A::Item<'a>>;
    const STRICT: bool = false;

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

    #[inline(always)]
    fn take<'a>(row: &mut Row<'a>) -> Option<Self::Item<'a>> {
        Some(row.format())
    }
}
