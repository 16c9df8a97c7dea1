//! The Rust types that a function may return.

use types::array::Array;
use types::interval::Interval;
use types::numeric::{DECIMAL_NAN, Numeric, Small};
use types::{Data, Native, Oid, Physical, Result, Strings, Value, Vector, character};

pub trait Output: Sized {
    fn push(self, out: &mut Vector) -> Result<()>;

    fn into_value(self, form: Physical) -> Result<Value> {
        let mut out = Vector::with_capacity(form, 1);
        self.push(&mut out).map(|()| out.value(0))
    }
}

#[inline(always)]
fn mark_present(out: &mut Vector) {
    if let Some(nulls) = &mut out.nulls {
        nulls.push(false);
    }
}

#[inline(always)]
fn strings(out: &mut Vector) -> &mut Strings {
    mark_present(out);
    let Data::Bytes(strings) = &mut out.data else { panic!("the result's type is not held as bytes") };
    strings
}

macro_rules! natives {
    ($($native:ty),*) => {$(
        impl Output for $native {
            #[inline(always)]
            fn push(self, out: &mut Vector) -> Result<()> {
                mark_present(out);
                Self::vec(&mut out.data).push(self);
                Ok(())
            }

            #[inline(always)]
            fn into_value(self, _: Physical) -> Result<Value> {
                Ok(self.into())
            }
        }
    )*};
}

natives!(bool, i16, i32, i64, i128, f32, f64);

macro_rules! through {
    ($($ty:ty = |$value:pat_param| $convert:expr;)*) => {$(
        impl Output for $ty {
            #[inline]
            fn push(self, out: &mut Vector) -> Result<()> {
                let $value = self;
                Output::push($convert, out)
            }

            #[inline]
            fn into_value(self, form: Physical) -> Result<Value> {
                let $value = self;
                Output::into_value($convert, form)
            }
        }
    )*};
}

through! {
    () = |()| "";
    Oid = |oid| i64::from(oid.0);
    Interval = |interval| interval.to_bits();
    &str = |text| text.as_bytes();
    String = |text| text.as_bytes();
    Vec<u8> = |bytes| bytes.as_slice();
}

impl Output for &[u8] {
    #[inline]
    fn push(self, out: &mut Vector) -> Result<()> {
        character::check_size(self.len())?;
        strings(out).push(self);
        Ok(())
    }

    #[inline]
    fn into_value(self, _: Physical) -> Result<Value> {
        character::check_size(self.len()).map(|()| self.into())
    }
}

impl Output for Value {
    fn into_value(self, _: Physical) -> Result<Value> {
        Ok(self)
    }

    fn push(self, out: &mut Vector) -> Result<()> {
        match self {
            Self::Decimal(DECIMAL_NAN, _) => return Numeric::NaN.push(out),
            Self::Decimal(units, scale) => return Small { units: units.into(), scale: scale.into() }.push(out),
            value => out.push(&value),
        }
        Ok(())
    }
}

/// The vector stays in the `Decimal` form for as long as its values allow.
impl Output for Numeric {
    fn into_value(self, _: Physical) -> Result<Value> {
        Ok(self.to_value())
    }

    fn push(self, out: &mut Vector) -> Result<()> {
        match out.data {
            Data::Bytes(_) if !out.is_empty() => strings(out).writer().push_with(|bytes| self.encode(bytes)),
            _ => out.push(&self.to_value()),
        }
        Ok(())
    }
}

impl Output for Small {
    #[inline]
    fn push(self, out: &mut Vector) -> Result<()> {
        match (&out.data, i64::try_from(self.units)) {
            (Data::Decimal(_, scale), Ok(units)) if units != DECIMAL_NAN && self.scale == u16::from(*scale) => {
                units.push(out)
            }
            _ => Numeric::from(self).push(out),
        }
    }
}

impl Output for Array {
    fn push(self, out: &mut Vector) -> Result<()> {
        character::check_size(self.values.memory())?;
        strings(out).writer().push_with(|bytes| self.encode(bytes));
        Ok(())
    }
}

impl<T: Output> Output for Option<T> {
    #[inline(always)]
    fn into_value(self, form: Physical) -> Result<Value> {
        self.map_or(Ok(Value::Null), |value| value.into_value(form))
    }

    #[inline(always)]
    fn push(self, out: &mut Vector) -> Result<()> {
        match self {
            Some(value) => return value.push(out),
            None => out.push_null(),
        }
        Ok(())
    }
}

impl<T: Output> Output for Result<T> {
    #[inline(always)]
    fn into_value(self, form: Physical) -> Result<Value> {
        self?.into_value(form)
    }

    #[inline(always)]
    fn push(self, out: &mut Vector) -> Result<()> {
        self?.push(out)
    }
}
