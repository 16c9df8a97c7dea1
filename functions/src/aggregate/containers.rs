//! Aggregates that make JSON and ranges.

use types::json::Kind;
use types::named::*;
use types::range::{self, RangeType};
use types::{Result, Type, bail};

use super::fold::{State, States, by_row};
use crate::json::encode::{Encoder, Sink, Spacing, check_unique, null_key};
use crate::json::name;
use crate::kernel::{Operands, Row};
use crate::range::intersection;
use crate::{Call, Groups, Registry};

pub(super) fn register(registry: &mut Registry) {
    for ty in [JSON, JSONB] {
        for (suffix, strict) in [("", false), ("_strict", true)] {
            registry.aggregate(name(ty, &format!("agg{suffix}")), [ANYELEMENT], ty).stable().fold(
                move |states, groups, call| Parts::update(states, groups, call, ty, strict),
                |parts, ty| parts.finish(ty, Kind::Array, false),
            );
            for (infix, unique) in [("", false), ("_unique", true)] {
                registry.aggregate(name(ty, &format!("object_agg{infix}{suffix}")), [ANY; 2], ty).stable().fold(
                    move |states, groups, call| Parts::update(states, groups, call, ty, strict),
                    move |parts, ty| parts.finish(ty, Kind::Object, unique),
                );
            }
        }
    }
    for ty in [ANYRANGE, ANYMULTIRANGE] {
        registry.aggregate("range_agg", [ty], ANYMULTIRANGE).fold(by_row(Ranges::<false>::add), Ranges::finish);
        registry.aggregate("range_intersect_agg", [ty], ty).fold(by_row(Ranges::<true>::add), Ranges::finish);
    }
}

/// Elements, or keys and values in turn, each after its 32-bit length. A value that is left out is empty.
#[derive(Clone, Default)]
struct Parts {
    bytes: Vec<u8>,
    /// The elements are rows or arrays, which `json` puts on lines of their own.
    is_structured: bool,
}

impl Parts {
    fn push(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let start = self.bytes.len() + 4;
        self.bytes.resize(start, 0);
        write(&mut self.bytes)?;
        let len = (self.bytes.len() - start) as u32;
        self.bytes[start - 4..start].copy_from_slice(&len.to_le_bytes());
        types::character::check_size(self.bytes.len())
    }

    fn update(states: &mut States<Self>, groups: Groups<'_>, call: &Call<'_>, ty: Type, strict: bool) -> Result<()> {
        let (format, last) = (call.environment.format(), call.args.len() - 1);
        let (mut encoder, operands, value_type) = (Encoder::new(&format), Operands::new(call), call.arg_types[last]);
        let mut add = |parts: &mut Self, row: &mut Row<'_>| {
            if last == 1 {
                let (keys, at) = row.slot();
                match keys.is_null(at) {
                    true if ty == JSONB => bail!(INVALID_PARAMETER_VALUE, "field name must not be null"),
                    true => return Err(null_key()),
                    false => parts
                        .push(|out| encoder.key(call.arg_types[0], keys, at).map(|key| out.extend_from_slice(key)))?,
                }
            }
            let (values, at) = row.slot();
            parts.is_structured = last == 0 && (value_type.is_row() || value_type.element().is_some());
            parts.push(|out| match strict && values.is_null(at) {
                true => Ok(()),
                false => encoder.value(value_type, values, at, &mut Sink::new(ty, Spacing::TIGHT, out)),
            })
        };
        (0..call.len).try_for_each(|row| states.change(groups.of(row), |parts| add(parts, &mut operands.row(row))))
    }

    fn finish(&self, ty: Type, kind: Kind, unique: bool) -> Result<Option<Vec<u8>>> {
        if self.bytes.is_empty() {
            return Ok(None);
        }
        let mut rest = &self.bytes[..];
        let mut next = || {
            let len = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            rest.split_off(..len as usize)
        };
        let (mut out, mut seen, mut is_first) = (Vec::with_capacity(self.bytes.len()), hashbrown::HashSet::new(), true);
        let mut sink = Sink::new(
            ty,
            Spacing { padding: if kind == Kind::Object { " " } else { "" }, ..Spacing::SPACED },
            &mut out,
        );
        sink.begin(kind);
        let is_large = self.bytes.len() > runtime::memory::LARGE_BLOCK;
        while let Some(part) = next() {
            if is_large {
                runtime::check_interrupt()?;
            }
            let (key, value) =
                if kind == Kind::Object { (Some(part), next().unwrap_or_default()) } else { (None, part) };
            key.filter(|_| unique).map_or(Ok(()), |key| check_unique(ty, &mut seen, key))?;
            if value.is_empty() {
                continue;
            }
            key.into_iter().for_each(|key| sink.key(key));
            match !std::mem::take(&mut is_first) && self.is_structured && ty == JSON && value != b"null" {
                true => sink.finished(&[b"\n ", value].concat()),
                false => sink.finished(value),
            }
        }
        sink.end(kind)?;
        drop(sink);
        Ok(Some(out))
    }
}

impl State for Parts {
    fn merge(&mut self, later: &Self) -> Result<()> {
        self.is_structured |= later.is_structured;
        self.bytes.extend_from_slice(&later.bytes);
        types::character::check_size(self.bytes.len())
    }

    fn heap(&self) -> usize {
        self.bytes.capacity()
    }
}

/// The spans that all the rows have in common, or else those of any row, not yet joined.
#[derive(Clone, Default)]
struct Ranges<const COMMON: bool>(Option<(RangeType, Vec<u8>)>);

impl<const COMMON: bool> Ranges<COMMON> {
    fn add(&mut self, row: &mut Row<'_>) -> Option<Result<()>> {
        let ty = self.0.as_ref().map_or_else(|| RangeType::of(row.next_type()), |(ty, _)| *ty);
        Some(self.include(ty, row.take::<&[u8]>()?))
    }

    fn include(&mut self, ty: RangeType, added: &[u8]) -> Result<()> {
        match &mut self.0 {
            None => self.0 = Some((ty, added.to_vec())),
            Some((_, spans)) if COMMON => {
                range::encode(&intersection(ty, &range::decode(&std::mem::take(spans)), &range::decode(added)), spans);
            }
            Some((_, spans)) => spans.extend_from_slice(added),
        }
        types::character::check_size(self.heap() / 2)
    }

    fn finish(&self, _: Type) -> Option<Vec<u8>> {
        let ((ty, spans), mut out) = (self.0.as_ref()?, Vec::new());
        range::encode(&ty.union(range::decode(spans)), &mut out);
        Some(out)
    }
}

impl<const COMMON: bool> State for Ranges<COMMON> {
    fn merge(&mut self, later: &Self) -> Result<()> {
        later.0.as_ref().map_or(Ok(()), |(ty, spans)| self.include(*ty, spans))
    }

    fn heap(&self) -> usize {
        self.0.as_ref().map_or(0, |(_, spans)| spans.capacity())
    }
}
