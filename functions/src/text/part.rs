//! Measures, searches and takes parts of text and of `bytea`.

use types::character::{self, trim_padding};
use types::collation::Collation;
use types::named::*;
use types::{Data, Result, Strings, Type, Vector, bail};

use super::search::{each_match, each_piece};
use crate::kernel::{apply, with_nulls};
use crate::number::out_of_range;
use crate::{Call, Registry};

/// What positions count.
#[derive(Clone, Copy)]
enum Step {
    Character,
    Byte,
}

impl Step {
    #[inline]
    fn count(self, bytes: &[u8]) -> i64 {
        (if matches!(self, Self::Byte) { bytes.len() } else { character::count(bytes) }) as i64
    }

    #[inline]
    fn split(self, bytes: &[u8], steps: i64) -> (&[u8], &[u8]) {
        let steps = steps.max(0) as usize;
        bytes.split_at(if matches!(self, Self::Byte) {
            steps.min(bytes.len())
        } else {
            character::offset(bytes, steps)
        })
    }

    #[inline]
    fn substring(self, bytes: &[u8], start: i32, len: Option<i32>) -> Result<&[u8]> {
        let skipped = i64::from(start) - 1;
        let rest = self.split(bytes, skipped).1;
        match len {
            None => Ok(rest),
            Some(..0) => bail!(SUBSTRING_ERROR, "negative substring length not allowed"),
            Some(len) => Ok(self.split(rest, i64::from(len) + skipped.min(0)).0),
        }
    }

    #[inline]
    fn position(self, collation: Collation, bytes: &[u8], sought: &[u8]) -> Result<i32> {
        let mut position = sought.is_empty().into();
        each_match(collation, bytes, sought, |found| {
            position = self.count(&bytes[..found.start]) as i32 + 1;
            Ok(false)
        })
        .map(|()| position)
    }

    fn overlay(self, bytes: &[u8], new: &[u8], start: i32, len: i32) -> Result<Vec<u8>> {
        let before = self.substring(bytes, 1, Some(start.saturating_sub(1)))?;
        let after = self.substring(bytes, start.checked_add(len).ok_or_else(|| out_of_range(INT4))?, None)?;
        Ok([before, new, after].concat())
    }
}

pub(super) fn register(registry: &mut Registry) {
    for name in ["length", "char_length", "character_length"] {
        registry.scalar(name, [TEXT], INT4).infallible().rows(|text: &[u8]| character::count(text) as i32);
        registry
            .scalar(name, [BPCHAR], INT4)
            .infallible()
            .rows(|text: &[u8]| character::count(trim_padding(text)) as i32);
    }
    for (name, ty) in [("octet_length", TEXT), ("octet_length", BPCHAR), ("octet_length", BYTEA), ("length", BYTEA)] {
        registry.scalar(name, [ty], INT4).infallible().strict_batch(|call| {
            Ok(with_nulls(call, Data::I32(apply(call.args[0].strings().views(), |view| (view.len() as i32, false)).0)))
        });
    }
    sequence_functions(registry, TEXT, Step::Character);
    sequence_functions(registry, BYTEA, Step::Byte);
    registry
        .scalar("strpos", [TEXT, TEXT], INT4)
        .rows(|collation: Collation, text: &[u8], sought: &[u8]| Step::Character.position(collation, text, sought));
    registry
        .operator("^@", "starts_with", [TEXT, TEXT], BOOL)
        .infallible()
        .rows(|text: &[u8], start: &[u8]| text.starts_with(start));
    registry.scalar("left", [TEXT, INT4], TEXT).writes(|text: &[u8], count: i32, out: &mut Vec<u8>| {
        let kept = i64::from(count) + if count < 0 { Step::Character.count(text) } else { 0 };
        put(Step::Character.split(text, kept).0, out)
    });
    registry.scalar("right", [TEXT, INT4], TEXT).writes(|text: &[u8], count: i32, out: &mut Vec<u8>| {
        let skipped = if count < 0 { 0 } else { Step::Character.count(text) } - i64::from(count);
        put(Step::Character.split(text, skipped).1, out)
    });
    registry.scalar("split_part", [TEXT, TEXT, INT4], TEXT).writes(split_part);
    for (name, start, end) in [("btrim", true, true), ("ltrim", true, false), ("rtrim", false, true)] {
        let trim = move |text: &str, set: &str, out: &mut Vec<u8>| {
            let text = if start { text.trim_start_matches(|it| set.contains(it)) } else { text };
            put(if end { text.trim_end_matches(|it| set.contains(it)) } else { text }.as_bytes(), out)
        };
        registry.scalar(name, [TEXT, TEXT], TEXT).writes(trim);
        registry.scalar(name, [TEXT], TEXT).writes(move |text: &str, out: &mut Vec<u8>| trim(text, " ", out));
        registry.scalar(name, [BYTEA, BYTEA], BYTEA).writes(move |bytes: &[u8], set: &[u8], out: &mut Vec<u8>| {
            let bytes = &bytes[bytes.iter().take_while(|byte| start && set.contains(byte)).count()..];
            put(&bytes[..bytes.len() - bytes.iter().rev().take_while(|byte| end && set.contains(byte)).count()], out)
        });
    }
}

fn sequence_functions(registry: &mut Registry, ty: Type, step: Step) {
    for name in ["substring", "substr"] {
        registry
            .scalar(name, [ty, INT4], ty)
            .writes(move |text: &[u8], start: i32, out: &mut Vec<u8>| put(step.substring(text, start, None)?, out));
        let part = move |text: &[u8], start: i32, len: i32, out: &mut Vec<u8>| {
            put(step.substring(text, start, Some(len))?, out)
        };
        registry.scalar(name, [ty, INT4, INT4], ty).writes_or(move |call| fixed_substring(call, step), part);
    }
    registry
        .scalar("bit_length", [ty], INT4)
        .rows(|bytes: &[u8]| i32::try_from(bytes.len() * 8).map_err(|_| out_of_range(INT4)));
    registry
        .scalar("position", [ty, ty], INT4)
        .rows(move |collation: Collation, bytes: &[u8], sought: &[u8]| step.position(collation, bytes, sought));
    let overlay = move |bytes: &[u8], new: &[u8], start: i32, len: i32| step.overlay(bytes, new, start, len);
    registry.scalar("overlay", [ty, ty, INT4, INT4], ty).rows(overlay);
    let same_length = move |bytes: &[u8], new: &[u8], start: i32| overlay(bytes, new, start, step.count(new) as i32);
    registry.scalar("overlay", [ty, ty, INT4], ty).rows(same_length);
}

#[inline]
pub(super) fn put(bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
    out.extend_from_slice(bytes);
    Ok(())
}

/// Where every row has the same start and length.
fn fixed_substring(call: &Call<'_>, step: Step) -> Option<Vector> {
    let [texts, start, len] = call.args else { return None };
    let (&[start], &[len]) = (start.values::<i32>(), len.values::<i32>()) else { return None };
    let mut parts = Strings::with_capacity(texts.len());
    let mut writer = parts.writer();
    for text in texts.strings().iter() {
        writer.push(step.substring(text, start, Some(len)).ok()?);
    }
    Some(with_nulls(call, Data::Bytes(parts)))
}

fn split_part(collation: Collation, text: &[u8], delimiter: &[u8], position: i32, out: &mut Vec<u8>) -> Result<()> {
    if position == 0 {
        bail!(INVALID_PARAMETER_VALUE, "field position must not be zero");
    }
    let mut pieces = smallvec::SmallVec::<[&[u8]; 8]>::new();
    each_piece(collation, text, delimiter, |piece| {
        pieces.push(piece);
        pieces.len() as i32 != position
    })?;
    let skipped = position.unsigned_abs() as usize - 1;
    let part = if position > 0 { pieces.get(skipped) } else { pieces.iter().nth_back(skipped) };
    put(part.copied().unwrap_or_default(), out)
}
