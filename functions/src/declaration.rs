//! Declares one function: its signature, any properties, and last its body.

use std::sync::Arc;

use types::record::{RecordWriter, join_names};
use types::{Batch, Error, Native, Result, Type, Value, Vector};

use crate::function::OnValues;
use crate::function::OnWords;
use crate::kernel::{self, RowFunction, RowWriter};
use crate::row_source::Table;
use crate::{Body, Call, Cast, CastContext, CastMethod, Function, Registry, RowSource, Volatility};

/// A function is immutable unless it says otherwise.
#[must_use = "a function is registered when it gets its body"]
pub struct Declaration<'a> {
    registry: &'a mut Registry,
    name: &'static str,
    symbol: Option<&'static str>,
    args: Vec<Type>,
    variadic: bool,
    arg_names: Vec<&'static str>,
    defaults: Vec<Value>,
    hidden: bool,
    returns: Type,
    columns: Vec<(&'static str, Type)>,
    volatility: Volatility,
    infallible: bool,
    cast: Option<CastContext>,
    on_words: Option<OnWords>,
    on_values: Option<OnValues>,
}

impl<'a> Declaration<'a> {
    pub(crate) fn new(registry: &'a mut Registry, name: &'static str, args: &[Type], returns: Type) -> Self {
        Self {
            registry,
            name,
            symbol: None,
            args: args.to_vec(),
            variadic: false,
            arg_names: Vec::new(),
            defaults: Vec::new(),
            hidden: false,
            returns,
            columns: Vec::new(),
            volatility: Volatility::Immutable,
            infallible: false,
            cast: None,
            on_words: None,
            on_values: None,
        }
    }

    pub fn stable(self) -> Self {
        self.stable_if(true)
    }

    pub fn stable_if(self, stable: bool) -> Self {
        if stable { Self { volatility: Volatility::Stable, ..self } } else { self }
    }

    pub fn volatile(self) -> Self {
        Self { volatility: Volatility::Volatile, ..self }
    }

    pub fn variadic(self) -> Self {
        Self { variadic: true, ..self }
    }

    pub fn hidden(self) -> Self {
        Self { hidden: true, ..self }
    }

    pub fn infallible(self) -> Self {
        Self { infallible: true, ..self }
    }

    pub fn names(self, names: impl AsRef<[&'static str]>) -> Self {
        Self { arg_names: names.as_ref().to_vec(), ..self }
    }

    pub fn defaults(self, values: impl Into<Vec<Value>>) -> Self {
        Self { defaults: values.into(), ..self }
    }

    pub fn columns(self, columns: impl Into<Vec<(&'static str, Type)>>) -> Self {
        Self { columns: columns.into(), ..self }
    }

    pub(crate) fn symbol(self, symbol: &'static str) -> Self {
        Self { symbol: Some(symbol), ..self }
    }

    pub(crate) fn cast(self, context: CastContext) -> Self {
        Self { cast: Some(context), ..self }
    }

    pub(crate) fn body(self, strict: bool, body: Body) {
        let function = self.registry.add(Function {
            name: self.name,
            symbol: self.symbol,
            args: self.args,
            variadic: self.variadic,
            arg_names: self.arg_names,
            defaults: self.defaults,
            hidden: self.hidden,
            returns: self.returns,
            columns: self.columns,
            volatility: self.volatility,
            strict,
            infallible: self.infallible,
            body,
            on_words: self.on_words,
            on_values: self.on_values,
            routine: None,
        });
        if let Some(context) = self.cast {
            let method = CastMethod::Call(function);
            self.registry.add_cast(Cast { source: function.args[0], target: function.returns, context, method });
        }
    }

    fn with_words<F: Send + Sync + 'static>(
        self,
        body: F,
        apply: impl Fn(&F, u64, u64) -> Option<u64> + Send + Sync + 'static,
    ) -> (Self, Arc<F>) {
        let body = Arc::new(body);
        let shared = body.clone();
        let on_words = self.on_words.unwrap_or_else(|| Box::new(move |a, b| apply(&shared, a, b)));
        (Self { on_words: Some(on_words), ..self }, body)
    }

    /// For a body that is slow unless it is vectorized: how to make one call, giving None to leave it to that body.
    pub fn alone<A: Native>(self, body: impl Fn(A, A) -> Option<A> + Send + Sync + 'static) -> Self {
        Self { on_words: Some(Box::new(move |a, b| body(A::from_word(a), A::from_word(b)).map(A::to_word))), ..self }
    }

    /// For a body that takes whole vectors: how to make one call.
    pub fn single<Signature, F: RowFunction<Signature>>(self, body: F) -> Self {
        Self { on_values: Some(Box::new(move |call, out| body.run_once(call, out))), ..self }
    }

    /// The body sees whole vectors, NULLs and all.
    pub fn batch(self, body: impl Fn(&Call<'_>) -> Result<Vector> + Send + Sync + 'static) {
        self.body(false, Body::Scalar(Box::new(body)));
    }

    /// Like [`Self::batch`], for a body that gives NULL wherever an argument is NULL.
    pub fn strict_batch(self, body: impl Fn(&Call<'_>) -> Result<Vector> + Send + Sync + 'static) {
        self.body(true, Body::Scalar(Box::new(body)));
    }

    /// The body takes one row's [`kernel::Argument`]s and returns its [`kernel::Output`].
    pub fn rows<Signature, F: RowFunction<Signature>>(mut self, body: F) {
        let body = Arc::new(body);
        if F::BY_VALUE {
            let body = body.clone();
            self.on_values = Some(Box::new(move |call, out| body.run_once(call, out)));
        }
        self.body(F::STRICT, Body::Scalar(Box::new(move |call| body.run(call))));
    }

    /// Like [`Self::rows`], for a function of one float that is not defined everywhere.
    pub fn partial(self, body: fn(f64) -> Result<f64>) {
        self.with_words(body, |body, x, _| body(f64::from_word(x)).ok().map(f64::to_word)).0.rows(body);
    }

    /// Like [`Self::rows`], for a body that appends its result's bytes to its last parameter.
    pub fn writes<Signature, F: RowWriter<Signature>>(self, body: F) {
        self.writes_or(|_| None, body);
    }

    /// Like [`Self::writes`], with a faster way for some batches.
    pub fn writes_or<Signature, F: RowWriter<Signature>>(
        mut self,
        whole: impl Fn(&Call<'_>) -> Option<Vector> + Send + Sync + 'static,
        body: F,
    ) {
        let body = Arc::new(body);
        if F::BY_VALUE {
            let body = body.clone();
            self.on_values = Some(Box::new(move |call, out| body.run_once(call, out)));
        }
        self.body(F::STRICT, Body::Scalar(Box::new(move |call| whole(call).map_or_else(|| body.run(call), Ok))));
    }

    /// For a cheap body that cannot fail. It also runs on whatever lies in the slot of a NULL, so the loop vectorizes.
    pub fn map<A: Native, R: Native>(self, body: impl Fn(A) -> R + Send + Sync + 'static) {
        let (this, body) = self.with_words(body, |body, a, _| Some(body(A::from_word(a)).to_word()));
        this.infallible().strict_batch(move |call| Ok(kernel::map(call, &*body)));
    }

    pub fn map2<A: Native, B: Native, R: Native>(self, body: impl Fn(A, B) -> R + Send + Sync + 'static) {
        self.infallible().checked2(move |a, b| (body(a, b), false), |_, _| unreachable!("no row fails"));
    }

    /// Like [`Self::map`], for a body that also says whether it failed. That is looked at once for the batch.
    pub fn checked<A: Native, R: Native>(
        self,
        body: impl Fn(A) -> (R, bool) + Send + Sync + 'static,
        error: impl Fn(A) -> Error + Send + Sync + 'static,
    ) {
        let (this, body) = self.with_words(body, |body, a, _| unless_failed(body(A::from_word(a))));
        this.strict_batch(move |call| kernel::checked(call, &*body, &error));
    }

    pub fn checked2<A: Native, B: Native, R: Native>(
        self,
        body: impl Fn(A, B) -> (R, bool) + Send + Sync + 'static,
        error: impl Fn(A, B) -> Error + Send + Sync + 'static,
    ) {
        let (this, body) = self.with_words(body, |body, a, b| unless_failed(body(A::from_word(a), B::from_word(b))));
        this.strict_batch(move |call| kernel::checked2(call, &*body, &error));
    }

    /// For a function with several OUT parameters. The body takes one row's arguments, and gives one row.
    pub fn record(self, body: impl Fn(&Call<'_>) -> Result<Batch> + Send + Sync + 'static) {
        let (names, columns) = (join_names(self.columns.iter().map(|(name, _)| *name)), self.columns.clone());
        let for_row = move |call: &Call<'_>, row: usize| {
            let args: Vec<_> = call.args.iter().map(|arg| arg.repeat(row.min(arg.len() - 1), 1)).collect();
            if args.iter().any(|arg| arg.is_null(0)) {
                return Ok(Value::Null);
            }
            let (fields, mut bytes) = (body(&Call { args: &Vec::from_iter(&args), len: 1, ..*call })?, Vec::new());
            let mut writer = RecordWriter::with_names(Type::RECORD, &names, &mut bytes);
            for ((_, ty), field) in columns.iter().zip(&fields.columns) {
                writer.push(*ty, field, 0)?;
            }
            Ok(bytes.into())
        };
        self.strict_batch(move |call| {
            let records = (0..call.len).map(|row| for_row(call, row)).collect::<Result<Vec<Value>>>()?;
            Ok(Vector::from_values(Type::RECORD.physical(), &records))
        });
    }

    /// A set-returning body that makes its rows as they are wanted. A NULL argument gives no rows.
    pub fn source(self, body: impl Fn(&Call<'_>) -> Result<Box<dyn RowSource>> + Send + Sync + 'static) {
        let strict = move |call: &Call<'_>| match call.args.iter().any(|argument| argument.is_null(0)) {
            true => Ok(Table::boxed(Batch::default())),
            false => body(call),
        };
        self.body(true, Body::SetReturning(Box::new(strict)));
    }

    /// Like [`Self::source`], for a body that makes all its rows at once.
    pub fn table(self, body: impl Fn(&Call<'_>) -> Result<Batch> + Send + Sync + 'static) {
        self.source(move |call| body(call).map(Table::boxed));
    }
}

#[inline(always)]
fn unless_failed<R: Native>((result, failed): (R, bool)) -> Option<u64> {
    (!failed).then(|| result.to_word())
}
