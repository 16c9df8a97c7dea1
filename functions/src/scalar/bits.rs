//! The operators and functions of bit strings.

use types::named::*;
use types::scalar::Bits;
use types::{Result, bail, error};

use crate::CastContext::{Explicit, Implicit};
use crate::number::out_of_range;
use crate::{Call, Registry};

pub(super) fn register(registry: &mut Registry) {
    registry.relabel(BIT, VARBIT, Implicit);
    registry.relabel(VARBIT, BIT, Implicit);
    registry.conversion(INT4, BIT, Explicit).rows(|call: &Call, value: i32| from_integer(call, value.into()));
    registry.conversion(INT8, BIT, Explicit).rows(from_integer);
    registry.conversion(BIT, INT4, Explicit).rows(|bits: Bits| to_integer(&bits, INT4, 32).map(|value| value as i32));
    registry.conversion(BIT, INT8, Explicit).rows(|bits: Bits| to_integer(&bits, INT8, 64));

    for operator @ (symbol, name, ..) in BITWISE {
        registry.operator(symbol, name, [BIT, BIT], BIT).rows(move |a: Bits, b: Bits| combined(&a, &b, operator));
    }
    registry
        .operator("~", "bitnot", [BIT], BIT)
        .rows(|bits: Bits| Bits::new(bits.bytes().iter().map(|byte| !byte).collect(), bits.len()));
    registry
        .operator("<<", "bitshiftleft", [BIT, INT4], BIT)
        .rows(|bits: Bits, by: i32| bits.window(by.into(), bits.len()));
    registry
        .operator(">>", "bitshiftright", [BIT, INT4], BIT)
        .rows(|bits: Bits, by: i32| bits.window(-i64::from(by), bits.len()));
    registry.operator("||", "bitcat", [VARBIT, VARBIT], VARBIT).rows(|a: Bits, b: Bits| joined(&[&a, &b]));

    for name in ["length", "bit_length"] {
        registry.scalar(name, [BIT], INT4).rows(|bits: Bits| bits.len() as i32);
    }
    registry.scalar("octet_length", [BIT], INT4).rows(|bits: Bits| bits.bytes().len() as i32);
    registry
        .scalar("bit_count", [BIT], INT8)
        .rows(|bits: Bits| bits.bytes().iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>());
    registry.scalar("substring", [BIT, INT4], BIT).rows(|bits: Bits, start: i32| part(&bits, start, None));
    registry
        .scalar("substring", [BIT, INT4, INT4], BIT)
        .rows(|bits: Bits, start: i32, len: i32| part(&bits, start, Some(len)));
    registry.scalar("overlay", [BIT, BIT, INT4, INT4], BIT).rows(overlay);
    registry.scalar("overlay", [BIT, BIT, INT4], BIT).rows(|bits: Bits, new: Bits, start: i32| {
        let len = new.len() as i32;
        overlay(bits, new, start, len)
    });
    registry.scalar("position", [BIT, BIT], INT4).rows(|bits: Bits, sought: Bits| {
        let [bits, sought] = [bits, sought].map(|bits| Vec::from_iter(bits.iter().map(u8::from)));
        memchr::memmem::find(&bits, &sought).filter(|_| !bits.is_empty()).map_or(0, |at| at as i32 + 1)
    });
    registry
        .scalar("get_bit", [BIT, INT4], INT4)
        .rows(|bits: Bits, at: i32| index(&bits, at).map(|at| i32::from(bits.get(at))));
    registry.scalar("set_bit", [BIT, INT4, INT4], BIT).rows(|bits: Bits, at: i32, new: i32| {
        let at = index(&bits, at)?;
        if !matches!(new, 0 | 1) {
            bail!(INVALID_PARAMETER_VALUE, "new bit must be 0 or 1");
        }
        Ok(Bits::from_iter(bits.iter().enumerate().map(|(place, bit)| if place == at { new == 1 } else { bit })))
    });
}

/// The lowest bits, as many as the result's modifier says.
fn from_integer(call: &Call<'_>, value: i64) -> Bits {
    (0..call.returns.typmod().max(1)).rev().map(|bit| value >> bit.min(63) & 1 == 1).collect()
}

fn to_integer(bits: &Bits, ty: types::Type, width: usize) -> Result<i64> {
    if bits.len() > width {
        return Err(out_of_range(ty));
    }
    Ok(bits.iter().fold(0, |sum, bit| sum << 1 | i64::from(bit)))
}

fn joined(parts: &[&Bits]) -> Result<Bits> {
    const LIMIT: usize = i32::MAX as usize - 7;
    if parts.iter().map(|part| part.len()).sum::<usize>() > LIMIT {
        bail!(PROGRAM_LIMIT_EXCEEDED, "bit string length exceeds the maximum allowed ({LIMIT})");
    }
    let mut whole = Bits::default();
    parts.iter().for_each(|part| whole.append(part));
    Ok(whole)
}

fn part(bits: &Bits, start: i32, len: Option<i32>) -> Result<Bits> {
    let end = match len {
        Some(..0) => bail!(SUBSTRING_ERROR, "negative substring length not allowed"),
        Some(len) => (i64::from(start) + i64::from(len) - 1).clamp(0, bits.len() as i64) as usize,
        None => bits.len(),
    };
    let skipped = start.max(1) as usize - 1;
    Ok(bits.window(skipped as i64, end.saturating_sub(skipped)))
}

fn overlay(bits: Bits, new: Bits, start: i32, len: i32) -> Result<Bits> {
    let before = part(&bits, 1, Some(start.saturating_sub(1)))?;
    joined(&[&before, &new, &part(&bits, start.checked_add(len).ok_or_else(|| out_of_range(INT4))?, None)?])
}

fn index(bits: &Bits, at: i32) -> Result<usize> {
    let valid = usize::try_from(at).ok().filter(|&at| at < bits.len());
    valid.ok_or_else(|| {
        error!(ARRAY_SUBSCRIPT_ERROR, "bit index {at} out of valid range (0..{})", bits.len() as i64 - 1)
    })
}

/// The symbol, the function's name, the verb for messages, and what it does to a byte.
type Bitwise = (&'static str, &'static str, &'static str, fn(u8, u8) -> u8);

pub(crate) const BITWISE: [Bitwise; 3] =
    [("&", "bitand", "AND", |a, b| a & b), ("|", "bitor", "OR", |a, b| a | b), ("#", "bitxor", "XOR", |a, b| a ^ b)];

pub(crate) fn combined(a: &Bits, b: &Bits, (_, _, verb, combine): Bitwise) -> Result<Bits> {
    if a.len() != b.len() {
        bail!(STRING_DATA_LENGTH_MISMATCH, "cannot {verb} bit strings of different sizes");
    }
    Ok(Bits::new(a.bytes().iter().zip(b.bytes()).map(|(&a, &b)| combine(a, b)).collect(), a.len()))
}
