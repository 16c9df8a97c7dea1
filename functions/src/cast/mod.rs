//! Which casts there are, and where each may be used.

mod identifier;
mod modifier;

use types::array::Array;
use types::format::{Writer, input_is_stable, read_text_column};
use types::named::*;
use types::{Category, Result, Type, Vector};

use crate::kernel::{map_rows, spread, write_rows};
use crate::{Body, Call, Environment, FunctionRef, Registry, Volatility, registry};

/// Where a cast may be applied. Each allows what those before it do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum CastContext {
    Implicit,
    Assignment,
    Explicit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CastMethod {
    /// The value stays as it is.
    Relabel,
    Call(FunctionRef),
}

#[derive(Clone, Copy, Debug)]
pub struct Cast {
    pub source: Type,
    pub target: Type,
    pub context: CastContext,
    pub method: CastMethod,
}

pub(crate) fn register(registry: &mut Registry) {
    for (text, elements, stable) in
        [("text_cast", "array_cast", false), ("stable_text_cast", "stable_array_cast", true)]
    {
        registry.scalar(text, [ANY], ANY).hidden().stable_if(stable).strict_batch(through_text);
        registry.scalar(elements, [ANYARRAY], ANYARRAY).hidden().stable_if(stable).strict_batch(|call| {
            each_element(call, |from, to| crate::registry().cast(from, to).map(|cast| cast.method))
        });
    }
    registry.scalar("check_domain", [ANY], ANY).hidden().batch(check_domain);
    for range in Type::all().filter(|ty| ty.is_range()) {
        registry.relabel(range, range.multirange().unwrap_or(range), CastContext::Explicit);
    }
    registry.relabel(INT2VECTOR, INT2_ARRAY, CastContext::Implicit);
    registry.relabel(OIDVECTOR, OID_ARRAY, CastContext::Implicit);
    identifier::register(registry);
    modifier::register(registry);
}

impl Registry {
    /// Those that are declared one by one, as `pg_cast` lists them.
    pub fn casts(&self) -> impl Iterator<Item = Cast> {
        self.casts.values().copied()
    }

    /// Modifiers play no part.
    pub fn cast(&self, from: Type, to: Type) -> Option<Cast> {
        let (source, target) = (from.plain(), to.plain());
        let is_string = |ty: Type| ty.info().category == Category::String;
        let through_text = || {
            let stable =
                [source, target].into_iter().any(|ty| input_is_stable(ty) || ty.element().is_some() || ty.is_row());
            CastMethod::Call(self.hidden(if stable { "stable_text_cast" } else { "text_cast" }))
        };
        let (context, method) = match (
            self.casts.get(&(source.oid(), target.oid())),
            source.element(),
            target.element(),
        ) {
            _ if source == target => (CastContext::Implicit, CastMethod::Relabel),
            (Some(cast), ..) => return Some(*cast),
            _ if source == UNKNOWN && [TEXT, VARCHAR, BPCHAR].contains(&target) => {
                (CastContext::Implicit, CastMethod::Relabel)
            }
            _ if source == UNKNOWN => (CastContext::Implicit, through_text()),
            _ if source.is_composite() && target == RECORD => (CastContext::Implicit, CastMethod::Relabel),
            _ if source == RECORD && target.is_composite() => {
                (CastContext::Implicit, CastMethod::Call(self.hidden("record_cast")))
            }
            _ if source.is_range() && source.multirange() == Some(target) => {
                (CastContext::Explicit, CastMethod::Relabel)
            }
            (_, Some(from), Some(to)) if to.array() == Some(target) => {
                let cast = self.cast(from, to)?;
                let stable =
                    matches!(cast.method, CastMethod::Call(function) if function.volatility != Volatility::Immutable);
                (cast.context, CastMethod::Call(self.hidden(if stable { "stable_array_cast" } else { "array_cast" })))
            }
            _ if is_string(target) => (CastContext::Assignment, through_text()),
            _ if is_string(source) => (CastContext::Explicit, through_text()),
            _ => return None,
        };
        Some(Cast { source, target, context, method })
    }

    /// The function that applies the modifier of `to`, if it has one.
    pub fn modifier_cast(&self, to: Type, explicit: bool) -> Option<FunctionRef> {
        let is_modified = std::iter::successors(Some(to), |ty| ty.element()).any(|ty| ty.typmod() >= 0);
        is_modified.then(|| self.hidden(if explicit { "force_modifier" } else { "apply_modifier" }))
    }

    /// What to do to a value, in turn, and its type after each step. None if `context` does not allow the cast.
    pub fn cast_steps(&self, from: Type, to: Type, context: CastContext) -> Option<Vec<(CastMethod, Type)>> {
        let mut steps = Vec::new();
        if from == to {
            return Some(steps);
        }
        let cast = self.cast(from, to).filter(|cast| cast.context <= context)?;
        let modifier = self.modifier_cast(to, context == CastContext::Explicit).filter(|_| from.base() != to.base());
        if to.is(BIT) && from.is_integer() && to.domain().is_none() {
            // The length decides which of the integer's bits are kept.
            return Some(vec![(cast.method, to)]);
        }
        let checks_elements = !from.is(to) && to.element().is_some_and(|element| element.domain().is_some());
        if !from.is(to) || modifier.is_none() && to.domain().is_none() {
            steps.push((cast.method, if from.is(to) { to } else { to.plain() }));
        }
        steps.extend(modifier.map(|function| (CastMethod::Call(function), to.base())));
        let check = || CastMethod::Call(self.hidden("check_domain"));
        steps.extend(checks_elements.then(|| (check(), to.base())));
        steps.extend(to.domain().map(|_| (check(), to)));
        Some(steps)
    }
}

/// Casts values whose type is known only now. None if `context` does not allow it.
pub fn convert(
    mut values: Vector,
    mut from: Type,
    to: Type,
    context: CastContext,
    environment: &dyn Environment,
) -> Result<Option<Vector>> {
    let Some(steps) = registry().cast_steps(from, to, context) else { return Ok(None) };
    for (method, returns) in steps {
        if let CastMethod::Call(function) = method {
            let Body::Scalar(body) = &function.body else { unreachable!("a cast is a scalar function") };
            values = body(&Call { args: &[&values], arg_types: &[from], returns, len: values.len(), environment })?;
        }
        from = returns;
    }
    Ok(Some(values))
}

/// The result's type is a domain, or else an array of one.
fn check_domain(call: &Call<'_>) -> Result<Vector> {
    let (catalog, values) = (call.environment.format().catalog()?, spread(call, 0));
    match call.returns.element().filter(|_| call.returns.domain().is_none()) {
        None => catalog.check_domain(call.returns, &values)?,
        Some(element) => {
            let mut elements = Vector::new(element.physical());
            for row in (0..values.len()).filter(|&row| !values.is_null(row)) {
                elements.append(&Array::decode(values.strings().get(row)).values);
            }
            catalog.check_domain(element, &elements)?;
        }
    }
    Ok(values.into_owned())
}

pub(crate) fn printed(call: &Call<'_>) -> Result<Vector> {
    let writer = Writer::text(call.arg_types[0]);
    write_rows(call, |row, out| {
        let (vector, at) = row.slot();
        (!vector.is_null(at)).then(|| writer.write(vector, at, row.format(), out)).map(Ok)
    })
}

fn through_text(call: &Call<'_>) -> Result<Vector> {
    let (texts, target) = (printed(call)?, call.returns.plain());
    if [TEXT, VARCHAR, BPCHAR].contains(&target) {
        return Ok(texts);
    }
    let text = |row| (!texts.is_null(row)).then(|| str::from_utf8(texts.strings().get(row)).expect("text is UTF-8"));
    let fields: Vec<_> = (0..call.len).map(text).collect();
    let mut out = Vector::with_capacity(target.physical(), call.len);
    read_text_column(target, &fields, &call.environment.format(), &mut out)?;
    Ok(out)
}

pub(crate) fn each_element(call: &Call<'_>, method: fn(Type, Type) -> Option<CastMethod>) -> Result<Vector> {
    let element = call.returns.element().expect("the target is an array").plain();
    map_rows(call, |row| {
        let array = row.take::<Array>()?;
        let values = match method(array.element, element).expect("the elements can be cast") {
            CastMethod::Relabel => Ok(array.values),
            CastMethod::Call(function) => {
                let Body::Scalar(body) = &function.body else { unreachable!("a cast is a scalar function") };
                let (args, len) = (&[&array.values], array.values.len());
                let cast = Call { args, arg_types: &[array.element], returns: element, len, ..*call };
                call.environment.require_execute(function).and_then(|()| body(&cast))
            }
        };
        Some(values.map(|values| Array::shaped(element, &array.dimensions, values)))
    })
}
