//! Further names for functions, and the names under which casts apply their modifiers.

use types::named::*;
use types::{Result, Type, Value, Vector, bail};

use crate::kernel::map_rows;
use crate::{Body, Call, CastContext, Registry, Volatility, convert};

const ALIASES: [(&str, &str, &[Type]); 18] = [
    ("dexp", "exp", &[FLOAT8]),
    ("dlog1", "ln", &[FLOAT8]),
    ("dlog10", "log10", &[FLOAT8]),
    ("dround", "round", &[FLOAT8]),
    ("dtrunc", "trunc", &[FLOAT8]),
    ("numeric_div_trunc", "div", &[NUMERIC; 2]),
    ("numeric_exp", "exp", &[NUMERIC]),
    ("numeric_ln", "ln", &[NUMERIC]),
    ("numeric_log", "log", &[NUMERIC; 2]),
    ("numeric_sqrt", "sqrt", &[NUMERIC]),
    ("textlen", "length", &[TEXT]),
    ("like", "textlike", &[TEXT; 2]),
    ("like", "namelike", &[NAME, TEXT]),
    ("like", "bytealike", &[BYTEA; 2]),
    ("notlike", "textnlike", &[TEXT; 2]),
    ("notlike", "namenlike", &[NAME, TEXT]),
    ("notlike", "byteanlike", &[BYTEA; 2]),
    ("getpgusername", "session_user", &[]),
];

pub(crate) fn register(registry: &mut Registry) {
    for (name, original, args) in ALIASES {
        forward(registry, name, args, original, args);
    }
    for (source, target) in [(INT4, BIT), (INT8, BIT), (NUMERIC, NUMERIC), (TIME, TIME), (TIMETZ, TIMETZ)] {
        registry.scalar(target.info().name, [source, INT4], target).strict_batch(with_modifier);
    }
    for ty in [TIMESTAMP, TIMESTAMPTZ] {
        registry.scalar(ty.info().name, [ty, INT4], ty).strict_batch(with_modifier);
    }
    for ty in [BPCHAR, VARCHAR, BIT, VARBIT] {
        registry.scalar(ty.info().name, [ty, INT4, BOOL], ty).strict_batch(with_modifier);
    }
}

/// Declares `name` as a call of another function, to whose types it casts its own arguments.
pub(crate) fn forward(registry: &mut Registry, name: &'static str, args: &[Type], to: &str, its_args: &[Type]) {
    let original = registry.by_signature(to, its_args).expect("the original is declared first").get();
    let Body::Scalar(body) = &original.body else { unreachable!("only scalar functions have aliases") };
    let is_stable = original.volatility != Volatility::Immutable;
    registry.scalar(name, args, original.returns).stable_if(is_stable).strict_batch(move |call| {
        let types = Vec::from_iter(
            call.arg_types.iter().zip(&original.args).map(|(own, its)| if own.is(*its) { *own } else { *its }),
        );
        let cast = |place: usize| cast(call, call.args[place].clone(), call.arg_types[place], types[place], true);
        let values = (0..types.len()).map(cast).collect::<Result<Vec<_>>>()?;
        body(&Call { args: &Vec::from_iter(&values), arg_types: &types, ..*call })
    });
}

fn cast(call: &Call<'_>, values: Vector, from: Type, to: Type, is_explicit: bool) -> Result<Vector> {
    let context = if is_explicit { CastContext::Explicit } else { CastContext::Assignment };
    Ok(convert(values, from, to, context, call.environment)?.expect("the cast is built in"))
}

/// The second argument is the modifier as `pg_attribute` has it, and any third says whether the cast is explicit.
fn with_modifier(call: &Call<'_>) -> Result<Vector> {
    let (from, to) = (call.arg_types[0].plain(), call.returns.plain());
    map_rows(call, |row| {
        let (value, typmod, is_explicit) = (row.take::<Value>()?, row.take::<i32>()?, row.take_or::<bool>(true)?);
        let values = Vector::single(from.physical(), &value);
        Some(modified(to, typmod).and_then(|to| Ok(cast(call, values, from, to, is_explicit)?.value(0))))
    })
}

fn modified(ty: Type, typmod: i32) -> Result<Type> {
    let unchecked = ty.with_typmod(typmod);
    let modifiers = match (unchecked.precision_and_scale(), unchecked.max_characters()) {
        (Some((precision, scale)), _) => vec![precision, scale],
        (_, Some(length)) => vec![length as i32],
        _ if typmod < 0 || [NUMERIC, BPCHAR, VARCHAR].contains(&ty) => return Ok(ty),
        _ => vec![typmod],
    };
    match ty.with_modifiers(&modifiers)? {
        checked if checked == unchecked => Ok(checked),
        _ => bail!(INVALID_PARAMETER_VALUE, "invalid type modifier {typmod} for type {ty}"),
    }
}
