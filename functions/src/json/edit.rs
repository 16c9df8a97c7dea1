//! Changing `jsonb`. What does not change is copied as it stands.

use std::borrow::Cow;

use types::array::Array;
use types::json::{Builder, Jsonb, Kind};
use types::named::*;
use types::{Result, Vector, bail, error};

use super::access::take_step;
use super::contain::present;
use super::document::parse_index;
use crate::kernel::write_rows;
use crate::{Call, Registry};

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Delete,
    Replace,
    /// Adds the last step if it is missing.
    Set,
    InsertBefore,
    InsertAfter,
    /// Adds every step that is missing, and pads arrays with nulls.
    Assign,
}

struct Edit<'a> {
    path: Vec<Option<Cow<'a, [u8]>>>,
    action: Action,
    new: Jsonb<'a>,
}

pub(super) fn register(registry: &mut Registry) {
    registry.operator("||", "jsonb_concat", [JSONB; 2], JSONB).writes(concatenate);
    registry
        .operator("-", "jsonb_delete", [JSONB, TEXT], JSONB)
        .writes(|value: &[u8], key: &[u8], out: &mut Vec<u8>| without_keys(Jsonb(value), &|it| it == key, out));
    registry.operator("-", "jsonb_delete", [JSONB, TEXT_ARRAY], JSONB).writes(
        |value: &[u8], keys: Array, out: &mut Vec<u8>| {
            require_list(&keys)?;
            let keys: hashbrown::HashSet<_> = present(&keys).collect();
            without_keys(Jsonb(value), &|it| keys.contains(it), out)
        },
    );
    registry.operator("-", "jsonb_delete", [JSONB, INT4], JSONB).writes(without_element);
    registry
        .operator("#-", "jsonb_delete_path", [JSONB, TEXT_ARRAY], JSONB)
        .writes(|value: &[u8], path: Array, out: &mut Vec<u8>| at_path(value, &path, Action::Delete, &[], out));
    for (name, flag, default, actions) in [
        ("jsonb_set", "create_if_missing", true, [Action::Replace, Action::Set]),
        ("jsonb_insert", "insert_after", false, [Action::InsertBefore, Action::InsertAfter]),
    ] {
        registry
            .scalar(name, [JSONB, TEXT_ARRAY, JSONB, BOOL], JSONB)
            .names(["jsonb_in", "path", "replacement", flag])
            .defaults([default.into()])
            .writes(move |value: &[u8], path: Array, new: &[u8], flag: bool, out: &mut Vec<u8>| {
                at_path(value, &path, actions[usize::from(flag)], new, out)
            });
    }
    registry
        .scalar("jsonb_set_lax", [JSONB, TEXT_ARRAY, JSONB, BOOL, TEXT], JSONB)
        .names(["jsonb_in", "path", "replacement", "create_if_missing", "null_value_treatment"])
        .defaults([true.into(), "use_json_null".into()])
        .batch(set_lax);
    registry.scalar("jsonb_assign", [JSONB, JSONB, ANY], JSONB).variadic().hidden().batch(assign);
}

/// Unless both are objects, what is not an array counts as an array of one.
fn concatenate(left: &[u8], right: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let (both, mut builder) = ([Jsonb(left), Jsonb(right)], Builder::new(out));
    if both.iter().all(|it| it.kind() == Kind::Object) {
        return builder.object(both.into_iter().flat_map(Jsonb::members));
    }
    builder.array(both.into_iter().flat_map(|it| it.elements().chain((it.kind() != Kind::Array).then_some(it))))
}

fn without_keys(value: Jsonb<'_>, goes: &dyn Fn(&[u8]) -> bool, out: &mut Vec<u8>) -> Result<()> {
    match value.kind() {
        Kind::Object => Builder::new(out).object(value.members().filter(|(key, _)| !goes(key))),
        Kind::Array => Builder::new(out).array(value.elements().filter(|it| !it.string().is_some_and(goes))),
        _ => bail!(INVALID_PARAMETER_VALUE, "cannot delete from scalar"),
    }
}

fn without_element(value: &[u8], index: i32, out: &mut Vec<u8>) -> Result<()> {
    let value = Jsonb(value);
    let index = i64::from(index) + if index < 0 { value.count() as i64 } else { 0 };
    match value.kind() {
        Kind::Array => Builder::new(out).array(value.elements().zip(0..).filter(|it| it.1 != index).map(|it| it.0)),
        Kind::Object => bail!(INVALID_PARAMETER_VALUE, "cannot delete from object using integer index"),
        _ => bail!(INVALID_PARAMETER_VALUE, "cannot delete from scalar"),
    }
}

fn require_list(array: &Array) -> Result<()> {
    if array.dimensions.len() > 1 {
        bail!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
    }
    Ok(())
}

fn at_path(value: &[u8], path: &Array, action: Action, new: &[u8], out: &mut Vec<u8>) -> Result<()> {
    require_list(path)?;
    let (value, mut builder, steps) = (Jsonb(value), Builder::new(out), &path.values);
    if value.kind().is_scalar() {
        bail!(
            INVALID_PARAMETER_VALUE,
            "cannot {} path in scalar",
            if action == Action::Delete { "delete" } else { "set" }
        );
    }
    if steps.is_empty() || value.count() == 0 && matches!(action, Action::Delete | Action::Replace) {
        builder.value(value);
        return Ok(());
    }
    let path = (0..steps.len()).map(|row| (!steps.is_null(row)).then(|| steps.strings().get(row).into())).collect();
    Edit { path, action, new: Jsonb(new) }.apply(value, 0, &mut builder)
}

fn set_lax(call: &Call<'_>) -> Result<Vector> {
    write_rows(call, |row, out| {
        let (value, path, new) = (row.take::<&[u8]>()?, row.take::<Array>()?, row.take::<&[u8]>());
        let set = if row.take::<bool>()? { Action::Set } else { Action::Replace };
        Some(match (new, row.take::<&str>()) {
            (Some(new), Some(_)) => at_path(value, &path, set, new, out),
            (None, Some("use_json_null")) => at_path(value, &path, set, Jsonb::NULL.0, out),
            (None, Some("delete_key")) => at_path(value, &path, Action::Delete, &[], out),
            (None, Some("return_target")) => {
                out.extend_from_slice(value);
                Ok(())
            }
            (None, Some("raise_exception")) => Err(error!(NULL_VALUE_NOT_ALLOWED, "JSON value must not be null")
                .detail("Exception was raised because null_value_treatment is \"raise_exception\".")
                .hint("To avoid, either change the null_value_treatment argument or ensure that an SQL NULL is not passed.")),
            _ => Err(error!(
                INVALID_PARAMETER_VALUE,
                "null_value_treatment must be \"delete_key\", \"return_target\", \"use_json_null\", or \"raise_exception\""
            )),
        })
    })
}

/// A NULL becomes what its first subscript needs.
fn assign(call: &Call<'_>) -> Result<Vector> {
    let empty = if call.arg_types[2].is(INT4) { Jsonb::EMPTY_ARRAY } else { Jsonb::EMPTY_OBJECT };
    write_rows(call, |row, out| {
        let (value, new) = (row.take::<&[u8]>().map_or(empty, Jsonb), row.take::<&[u8]>().map_or(Jsonb::NULL, Jsonb));
        let path: Vec<_> = (2..call.args.len()).map(|_| take_step(row)).collect();
        Some(match path.contains(&None) {
            true => Err(error!(NULL_VALUE_NOT_ALLOWED, "jsonb subscript in assignment must not be null")),
            false => Edit { path, action: Action::Assign, new }.apply(value, 0, &mut Builder::new(out)),
        })
    })
}

impl Edit<'_> {
    fn apply(&self, value: Jsonb<'_>, level: usize, builder: &mut Builder<'_>) -> Result<()> {
        runtime::check_stack()?;
        let Some(step) = &self.path[level] else {
            bail!(NULL_VALUE_NOT_ALLOWED, "path element at position {} is null", level + 1);
        };
        let kind = value.kind();
        if kind.is_scalar() && self.action == Action::Assign {
            return Err(error!(INVALID_PARAMETER_VALUE, "cannot replace existing key")
                .detail("The path assumes key is a composite object, but it is a scalar value."));
        }
        if kind.is_scalar() {
            builder.value(value);
            return Ok(());
        }
        builder.begin();
        if kind == Kind::Object {
            self.in_object(value, step, level, builder)
        } else {
            self.in_array(value, step, level, builder)
        }?;
        builder.end(kind)
    }

    fn is_last(&self, level: usize) -> bool {
        level + 1 == self.path.len()
    }

    /// Whether a missing step at this level is added.
    fn creates(&self, level: usize) -> bool {
        self.action == Action::Assign || self.is_last(level) && !matches!(self.action, Action::Delete | Action::Replace)
    }

    /// What a step at this level leads to, once it has been added.
    fn create(&self, level: usize, builder: &mut Builder<'_>) -> Result<()> {
        match self.path.get(level + 1).map(|next| next.as_deref().and_then(parse_index)) {
            None => builder.value(self.new),
            Some(Some(_)) => self.apply(Jsonb::EMPTY_ARRAY, level + 1, builder)?,
            Some(None) => self.apply(Jsonb::EMPTY_OBJECT, level + 1, builder)?,
        }
        Ok(())
    }

    fn out_of_range(&self, level: usize) -> Result<()> {
        let step = String::from_utf8_lossy(self.path[level].as_deref().unwrap_or_default());
        bail!(INVALID_PARAMETER_VALUE, "path element at position {} is out of range: {step}", level + 1)
    }

    fn in_object(&self, object: Jsonb<'_>, step: &[u8], level: usize, builder: &mut Builder<'_>) -> Result<()> {
        for (key, value) in object.members() {
            if key == step && self.is_last(level) && self.action == Action::Delete {
                continue;
            }
            builder.key(key);
            match self.action {
                _ if key != step => builder.value(value),
                _ if !self.is_last(level) => self.apply(value, level + 1, builder)?,
                Action::InsertBefore | Action::InsertAfter => {
                    return Err(error!(INVALID_PARAMETER_VALUE, "cannot replace existing key")
                        .hint("Try using the function jsonb_set to replace key value."));
                }
                _ => builder.value(self.new),
            }
        }
        if self.creates(level) && object.member(step).is_none() {
            builder.key(step);
            self.create(level, builder)?;
        }
        Ok(())
    }

    fn in_array(&self, array: Jsonb<'_>, step: &[u8], level: usize, builder: &mut Builder<'_>) -> Result<()> {
        let Some(index) = parse_index(step).map(i64::from) else {
            let step = String::from_utf8_lossy(step);
            bail!(INVALID_TEXT_REPRESENTATION, "path element at position {} is not an integer: \"{step}\"", level + 1);
        };
        let count = array.count() as i64;
        let index = if index < 0 { index + count } else { index };
        if index < 0 && self.creates(level) {
            if self.action == Action::Assign { self.out_of_range(level) } else { self.create(level, builder) }?;
        }
        for (element, position) in array.elements().zip(0..) {
            match self.action {
                _ if position != index => builder.value(element),
                _ if !self.is_last(level) => self.apply(element, level + 1, builder)?,
                Action::Delete => {}
                Action::InsertBefore => [self.new, element].into_iter().for_each(|it| builder.value(it)),
                Action::InsertAfter => [element, self.new].into_iter().for_each(|it| builder.value(it)),
                _ => builder.value(self.new),
            }
        }
        if index >= count && self.creates(level) {
            if self.action == Action::Assign {
                types::character::check_size(16 * index as usize)?;
                (count..index).for_each(|_| builder.value(Jsonb::NULL));
            }
            self.create(level, builder)?;
        }
        Ok(())
    }
}
