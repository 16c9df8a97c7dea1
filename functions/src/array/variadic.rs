//! `f(…, VARIADIC array)` for a built-in, which takes its arguments one by one.

use types::array::Array;
use types::named::{ANY, TEXT};
use types::{Error, Result, Vector};

use crate::{Body, Call, Registry, registry};

pub(super) fn register(registry: &mut Registry) {
    // The function's name, its fixed arguments, and the array.
    registry.scalar("variadic_call", [TEXT, ANY], ANY).variadic().hidden().batch(spread);
    registry.scalar("stable_variadic_call", [TEXT, ANY], ANY).variadic().hidden().stable().batch(spread);
}

fn spread(call: &Call<'_>) -> Result<Vector> {
    let (name, last) = (call.args[0].value(0), call.args.len() - 1);
    let name = name.as_str().unwrap_or_default();
    let Some(Body::Scalar(body)) = registry().functions(name).iter().find(|it| it.variadic).map(|it| &it.body) else {
        return Err(Error::internal(format!("{name} is not variadic")));
    };
    let (element, mut out) = (super::element_of(call.arg_types[last]), Vector::new(call.returns.physical()));
    for row in 0..call.len {
        let one = |vector: &Vector, row: usize| vector.slice(row..row + 1);
        let mut args: Vec<_> = call.args[1..].iter().map(|it| one(it, row.min(it.len() - 1))).collect();
        match args.pop().filter(|array| !array.is_null(0)).map(|array| Array::decode(array.strings().get(0)).values) {
            Some(values) => args.extend((0..values.len()).map(|row| one(&values, row))),
            // Only this one takes a NULL for no arguments.
            None if name == "format" => {}
            None => {
                out.push_null();
                continue;
            }
        }
        let types = call.arg_types[1..last].iter().copied().chain(std::iter::repeat(element));
        let (arg_types, args): (Vec<_>, Vec<_>) = types.zip(&args).unzip();
        out.append(&body(&Call { args: &args, arg_types: &arg_types, len: 1, ..*call })?);
    }
    Ok(out)
}
