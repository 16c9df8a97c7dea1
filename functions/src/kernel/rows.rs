//! Loops that call a function for one row at a time.

use runtime::memory::LARGE_BLOCK;
use types::{Data, Result, Strings, Value, Vector, character};

use super::argument::Operands;
use super::{Argument, Given, Output, Row};
use crate::{Call, OneCall};

/// One row can take long, or much memory, so a batch is too long to go without looking for a cancel request.
#[inline(always)]
fn check_interrupt(row: usize) -> Result<()> {
    if row % 32 == 31 { runtime::check_interrupt() } else { Ok(()) }
}

/// `body` gives `None` for NULL.
#[inline]
pub fn map_rows<R: Output>(call: &Call<'_>, mut body: impl FnMut(&mut Row<'_>) -> Option<R>) -> Result<Vector> {
    let operands = Operands::new(call);
    let mut out = Vector::with_capacity(call.returns.plain().physical(), call.len);
    for row in 0..call.len {
        body(&mut operands.row(row)).push(&mut out)?;
        check_interrupt(row)?;
    }
    Ok(out)
}

/// Like [`map_rows`], for a body that appends its result's bytes. It must leave the earlier bytes alone.
#[inline]
pub fn write_rows(
    call: &Call<'_>,
    mut body: impl FnMut(&mut Row<'_>, &mut Vec<u8>) -> Option<Result<()>>,
) -> Result<Vector> {
    let operands = Operands::new(call);
    let (mut strings, mut nulls) = (Strings::with_capacity(call.len), None);
    let mut writer = strings.writer();
    for row in 0..call.len {
        let written = writer.push_with(|out| {
            let start = out.len();
            Some(body(&mut operands.row(row), out)?.and_then(|()| match out.len() - start {
                ..LARGE_BLOCK => Ok(()),
                size => character::check_size(size).and_then(|()| runtime::check_interrupt()),
            }))
        });
        match written {
            Some(result) => result?,
            None => nulls.get_or_insert_with(|| vec![false; call.len])[row] = true,
        }
        check_interrupt(row)?;
    }
    Ok(Vector { data: Data::Bytes(strings), nulls })
}

/// Reads the one row of a strict set-returning call.
pub fn arguments<R>(call: &Call<'_>, read: impl FnOnce(&mut Row<'_>) -> Option<R>) -> R {
    read(&mut Operands::new(call).row(0)).expect("no argument is NULL")
}

/// A function of [`Argument`]s that returns an [`Output`].
pub trait RowFunction<Signature>: Send + Sync + 'static {
    const STRICT: bool;
    const BY_VALUE: bool;
    fn run(&self, call: &Call<'_>) -> Result<Vector>;
    fn run_once(&self, call: &mut OneCall<'_>, out: &mut Value) -> Result<()>;
}

/// A function of [`Argument`]s and a buffer for its result.
pub trait RowWriter<Signature>: Send + Sync + 'static {
    const STRICT: bool;
    const BY_VALUE: bool;
    fn run(&self, call: &Call<'_>) -> Result<Vector>;
    fn run_once(&self, call: &mut OneCall<'_>, out: &mut Value) -> Result<()>;
}

// The first bound on `F` lets the compiler infer the parameters' types, and the second lets them borrow from a row.
macro_rules! arities {
    ($($module:ident($($argument:ident)*))*) => {$(
        impl<F, R: Output, $($argument: Argument),*> RowFunction<fn($($argument),*) -> R> for F
        where
            F: Fn($($argument),*) -> R + for<'a> Fn($($argument::Item<'a>),*) -> R + Send + Sync + 'static,
        {
            const STRICT: bool = true $(&& $argument::STRICT)*;
            const BY_VALUE: bool = true $(&& $argument::BY_VALUE)*;

            fn run(&self, call: &Call<'_>) -> Result<Vector> {
                map_rows(call, |_row| Some($module::invoke(self, $(_row.take::<$argument>()?),*)))
            }

            fn run_once(&self, call: &mut OneCall<'_>, out: &mut Value) -> Result<()> {
                let format = (false $(|| $argument::NEEDS_FORMAT)*).then(|| call.environment.format());
                let _given = &mut Given { values: call.args.iter(), types: call.arg_types, format: format.as_ref() };
                let result = &mut || Some($module::invoke(self, $($argument::given(_given)?),*));
                result().into_value(call.form).map(|value| out.fill(value))
            }
        }

        impl<F, $($argument: Argument),*> RowWriter<fn($($argument),*)> for F
        where
            F: Fn($($argument,)* &mut Vec<u8>) -> Result<()> + Send + Sync + 'static,
            F: for<'a> Fn($($argument::Item<'a>,)* &mut Vec<u8>) -> Result<()>,
        {
            const STRICT: bool = true $(&& $argument::STRICT)*;
            const BY_VALUE: bool = true $(&& $argument::BY_VALUE)*;

            fn run(&self, call: &Call<'_>) -> Result<Vector> {
                write_rows(call, |_row, out| Some($module::write(self, $(_row.take::<$argument>()?,)* out)))
            }

            fn run_once(&self, call: &mut OneCall<'_>, out: &mut Value) -> Result<()> {
                let format = (false $(|| $argument::NEEDS_FORMAT)*).then(|| call.environment.format());
                let _given = &mut Given { values: call.args.iter(), types: call.arg_types, format: format.as_ref() };
                call.scratch.clear();
                let written = &mut || Some($module::write(self, $($argument::given(_given)?,)* call.scratch));
                written().transpose()?.map(|()| &call.scratch[..]).into_value(call.form).map(|value| out.fill(value))
            }
        }

        /// They choose the second bound.
        #[allow(non_snake_case, clippy::too_many_arguments)]
        mod $module {
            use super::Result;

            #[inline(always)]
            pub fn invoke<R, $($argument),*>(body: impl Fn($($argument),*) -> R, $($argument: $argument),*) -> R {
                body($($argument),*)
            }

            #[inline(always)]
            pub fn write<$($argument),*>(
                body: impl Fn($($argument,)* &mut Vec<u8>) -> Result<()>,
                $($argument: $argument,)*
                out: &mut Vec<u8>,
            ) -> Result<()> {
                body($($argument,)* out)
            }
        }
    )*};
}

arities! {
    none() one(A) two(A B) three(A B C) four(A B C D) five(A B C D E) six(A B C D E G) seven(A B C D E G H)
    eight(A B C D E G H I)
}

/// What was last prepared from an argument, such as a compiled pattern. The argument is usually a constant.
pub struct Memo<T>(Option<(Vec<u8>, T)>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Memo<T> {
    #[inline]
    pub fn get(&mut self, key: impl AsRef<[u8]>, prepare: impl FnOnce() -> Result<T>) -> Result<&T> {
        let key = key.as_ref();
        if self.0.as_ref().is_none_or(|(known, _)| known != key) {
            self.0 = Some((key.to_vec(), prepare()?));
        }
        Ok(&self.0.as_ref().expect("it was just prepared").1)
    }
}
