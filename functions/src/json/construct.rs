//! Making JSON of SQL values, and of other JSON.

use types::array::Array;
use types::json::{Event, Jsonb, Kind, Reader, Step, unescape};
use types::named::*;
use types::{Result, Vector, bail, error};

use super::encode::{Encoder, Sink, Spacing, check_unique, null_key};
use super::name;
use crate::kernel::{Row, write_rows};
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("to_json", [ANYELEMENT], JSON).stable().strict_batch(to_json);
    registry.scalar("to_jsonb", [ANYELEMENT], JSONB).stable().strict_batch(to_json);
    for count in [1, 2] {
        registry.scalar("row_to_json", &[RECORD, BOOL][..count], JSON).stable().strict_batch(to_json);
        registry.scalar("array_to_json", &[ANYARRAY, BOOL][..count], JSON).stable().strict_batch(to_json);
    }
    for ty in [JSON, JSONB] {
        for (function, kind) in [("build_array", Kind::Array), ("build_object", Kind::Object)] {
            let body = move |call: &Call<'_>| build(call, 0, kind, Rules::default());
            registry.scalar(name(ty, function), [], ty).stable().batch(body);
            registry.scalar(name(ty, function), [ANY], ty).variadic().stable().batch(body);
        }
        registry.scalar(name(ty, "object"), [TEXT_ARRAY], ty).writes(object_of_pairs);
        registry.scalar(name(ty, "object"), [TEXT_ARRAY; 2], ty).writes(object_of_arrays);
        registry
            .scalar(name(ty, "strip_nulls"), [ty, BOOL], ty)
            .names(["target", "strip_in_arrays"])
            .defaults([false.into()])
            .writes(strip_nulls);
    }
    registry.scalar("jsonb_pretty", [JSONB], TEXT).writes(|value: &[u8], out: &mut Vec<u8>| {
        Jsonb(value).write_pretty(out);
        Ok(())
    });
}

pub(super) fn to_json(call: &Call<'_>) -> Result<Vector> {
    let format = call.environment.format();
    let mut encoder = Encoder::new(&format);
    write_rows(call, |row, out| {
        let (values, at) = Some(row.slot()).filter(|(values, at)| !values.is_null(*at))?;
        let spacing = if row.take_or::<bool>(false)? { Spacing::LINES } else { Spacing::TIGHT };
        Some(encoder.value(call.arg_types[0], values, at, &mut Sink::new(call.returns, spacing, out)))
    })
}

#[derive(Clone, Copy, Default)]
pub(super) struct Rules {
    pub absent_on_null: bool,
    pub unique_keys: bool,
}

/// An array or an object of the arguments, from the one at `first` on.
pub(super) fn build(call: &Call<'_>, first: usize, kind: Kind, rules: Rules) -> Result<Vector> {
    let (ty, format) = (call.returns, call.environment.format());
    if kind == Kind::Object && (call.args.len() - first) % 2 == 1 {
        return Err(error!(INVALID_PARAMETER_VALUE, "argument list must have even number of elements")
            .hint(format!("The arguments of {ty}_build_object() must consist of alternating keys and values.")));
    }
    let mut encoder = Encoder::new(&format);
    let mut container = |row: &mut Row<'_>, sink: &mut Sink<'_>| {
        let (mut seen, mut position) = (hashbrown::HashSet::new(), 1);
        (0..first).for_each(|_| _ = row.slot());
        sink.begin(kind);
        while row.has_more() {
            let key = (kind == Kind::Object).then(|| (row.next_type(), row.slot()));
            let (value_type, (values, at)) = (row.next_type(), row.slot());
            let is_absent = rules.absent_on_null && values.is_null(at);
            match key {
                Some((_, (keys, at))) if keys.is_null(at) && ty.is(JSONB) => {
                    bail!(INVALID_PARAMETER_VALUE, "argument {position}: key must not be null")
                }
                Some((_, (keys, at))) if keys.is_null(at) => return Err(null_key()),
                Some((key_type, (keys, at))) => {
                    let key = encoder.key(key_type, keys, at)?;
                    if rules.unique_keys {
                        check_unique(ty, &mut seen, key)?;
                    }
                    (!is_absent).then(|| sink.key(key));
                }
                None => {}
            }
            if !is_absent {
                encoder.value(value_type, values, at, sink)?;
            }
            position += 2;
        }
        sink.end(kind)
    };
    write_rows(call, |row, out| Some(container(row, &mut Sink::new(ty, Spacing::SPACED, out))))
}

/// Each pair is a key's place in `keys` and its value's in `values`.
fn object(
    call: &Call<'_>,
    [keys, values]: [&Vector; 2],
    pairs: impl Iterator<Item = (usize, usize)>,
    out: &mut Vec<u8>,
) -> Result<()> {
    let mut sink = Sink::new(call.returns, Spacing::SPACED, out);
    sink.begin(Kind::Object);
    for (key, value) in pairs {
        if keys.is_null(key) {
            return Err(null_key());
        }
        sink.key(keys.strings().get(key));
        if values.is_null(value) { sink.jsonb(Jsonb::NULL) } else { sink.string(values.strings().get(value)) }
    }
    sink.end(Kind::Object)
}

fn object_of_pairs(call: &Call<'_>, pairs: Array, out: &mut Vec<u8>) -> Result<()> {
    match pairs.dimensions[..] {
        [only] if only.len % 2 == 1 => bail!(ARRAY_SUBSCRIPT_ERROR, "array must have even number of elements"),
        [_, columns] if columns.len != 2 => bail!(ARRAY_SUBSCRIPT_ERROR, "array must have two columns"),
        [_, _, _, ..] => bail!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts"),
        _ => object(call, [&pairs.values; 2], (0..pairs.values.len()).step_by(2).map(|key| (key, key + 1)), out),
    }
}

fn object_of_arrays(call: &Call<'_>, keys: Array, values: Array, out: &mut Vec<u8>) -> Result<()> {
    if keys.dimensions.len() > 1 || keys.dimensions.len() != values.dimensions.len() {
        bail!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
    }
    if keys.values.len() != values.values.len() {
        bail!(ARRAY_SUBSCRIPT_ERROR, "mismatched array dimensions");
    }
    object(call, [&keys.values, &values.values], (0..keys.values.len()).zip(0..), out)
}

fn strip_nulls(call: &Call<'_>, value: &[u8], in_arrays: bool, out: &mut Vec<u8>) -> Result<()> {
    let mut sink = Sink::new(call.returns, Spacing::TIGHT, out);
    // A key waits until its value is known to stay.
    let (mut key, mut is_inside) = (None::<std::borrow::Cow<'_, [u8]>>, false);
    let mut keeps = |key: &mut Option<std::borrow::Cow<'_, [u8]>>, is_null: bool, sink: &mut Sink<'_>| {
        let stays = !(is_null && (key.is_some() || in_arrays && is_inside));
        key.take().filter(|_| stays).into_iter().for_each(|key| sink.key(&key));
        is_inside = true;
        stays
    };
    if call.returns.is(JSONB) {
        for step in Jsonb(value).walk() {
            match step {
                Step::Key(name) => key = Some(name.into()),
                Step::End(kind) => sink.end(kind)?,
                Step::Begin(container) if keeps(&mut key, false, &mut sink) => sink.begin(container.kind()),
                Step::Scalar(scalar) if keeps(&mut key, scalar == Jsonb::NULL, &mut sink) => sink.jsonb(scalar),
                _ => {}
            }
        }
        return Ok(());
    }
    let mut reader = Reader::new(value);
    while let Some(event) = reader.next_event()? {
        match event {
            Event::Key(name) => key = Some(unescape(name)?),
            Event::End(kind) => sink.end(kind)?,
            Event::Begin(kind) | Event::Scalar(kind, _) if !keeps(&mut key, kind == Kind::Null, &mut sink) => {}
            Event::Begin(kind) => sink.begin(kind),
            Event::Scalar(Kind::String, raw) => sink.string(&unescape(raw)?),
            Event::Scalar(_, text) => sink.finished(text),
        }
    }
    Ok(())
}
