//! `bit` and `bit varying`, stored as a 32-bit length and then the bits, first bit highest.

use smallvec::SmallVec;

use super::{Scalar, bad_binary, sent};
use crate::format::{Format, Message};
use crate::{Result, Type, Value, Vector, bail, error};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    len: usize,
    /// The bits past the end are zero.
    bytes: SmallVec<[u8; 16]>,
}

impl Bits {
    pub const MAX_LEN: usize = 83_886_080;

    /// Drops bits from the end, or adds zeros there, to make `len`.
    pub fn new(mut bytes: SmallVec<[u8; 16]>, len: usize) -> Self {
        bytes.resize(len.div_ceil(8), 0);
        if let Some(last) = bytes.last_mut() {
            *last &= 0xff << (len.wrapping_neg() % 8);
        }
        Self { len, bytes }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn get(&self, position: usize) -> bool {
        self.bytes[position / 8] << (position % 8) >= 0x80
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = bool> + Clone {
        (0..self.len).map(|position| self.get(position))
    }

    /// This many bits from `start` on, with zeros for those that lie outside.
    #[must_use]
    pub fn window(&self, start: i64, len: usize) -> Self {
        let byte = |at: i64| usize::try_from(at).ok().and_then(|at| self.bytes.get(at)).copied().unwrap_or(0);
        let (first, shift) = (start.div_euclid(8), start.rem_euclid(8));
        let shifted = |at| (u16::from_be_bytes([byte(at), byte(at + 1)]) << shift >> 8) as u8;
        Self::new((first..first + len.div_ceil(8) as i64).map(shifted).collect(), len)
    }

    pub fn append(&mut self, other: &Self) {
        let used = self.len % 8;
        let mut tail = other.window(-(used as i64), used + other.len).bytes.into_iter();
        if let Some(last) = self.bytes.last_mut().filter(|_| used > 0) {
            *last |= tail.next().unwrap_or(0);
        }
        self.bytes.extend(tail);
        self.len += other.len;
    }

    /// Only an explicit cast may change the length.
    pub fn fit(self, ty: Type, explicit: bool) -> Result<Self> {
        match usize::try_from(ty.typmod()) {
            Ok(len) if len < self.len || len > self.len && ty.is(Type::BIT) => match explicit {
                true => Ok(Self::new(self.bytes, len)),
                false if ty.is(Type::BIT) => {
                    bail!(STRING_DATA_LENGTH_MISMATCH, "bit string length {} does not match type bit({len})", self.len)
                }
                false => bail!(STRING_DATA_RIGHT_TRUNCATION, "bit string too long for type bit varying({len})"),
            },
            _ => Ok(self),
        }
    }
}

impl FromIterator<bool> for Bits {
    fn from_iter<I: IntoIterator<Item = bool>>(bits: I) -> Self {
        let mut all = Self::default();
        for bit in bits {
            all.bytes.resize(all.len / 8 + 1, 0);
            all.bytes[all.len / 8] |= u8::from(bit) << (7 - all.len % 8);
            all.len += 1;
        }
        all
    }
}

impl Scalar for Bits {
    fn at(vector: &Vector, row: usize) -> Self {
        Self::receive(Type::VARBIT, &mut Message(vector.strings().get(row))).unwrap_or_default()
    }

    fn to_value(&self) -> Value {
        sent(self, Type::VARBIT)
    }

    fn parse(ty: Type, text: &str, _: &Format<'_>) -> Result<Self> {
        let (digits, width, kind) = match text.strip_prefix(['x', 'X']) {
            Some(digits) => (digits, 4, "hexadecimal"),
            None => (text.strip_prefix(['b', 'B']).unwrap_or(text), 1, "binary"),
        };
        if let Some(bad) = digits.chars().find(|digit| !digit.is_digit(1 << width)) {
            return Err(error!(INVALID_TEXT_REPRESENTATION, "\"{bad}\" is not a valid {kind} digit"));
        }
        let values = digits.chars().filter_map(|digit| digit.to_digit(16));
        Self::from_iter(values.flat_map(|value| (0..width).rev().map(move |bit| value >> bit & 1 == 1))).fit(ty, false)
    }

    fn write_text(&self, _: Type, _: &Format<'_>, out: &mut Vec<u8>) {
        out.extend(self.iter().map(|bit| b'0' + u8::from(bit)));
    }

    fn receive(ty: Type, message: &mut Message<'_>) -> Result<Self> {
        let len =
            usize::try_from(message.integer()?).map_err(|_| bad_binary("invalid length in external bit string"))?;
        Self::new(message.bytes(len.div_ceil(8))?.into(), len).fit(ty, false)
    }

    fn send(&self, _: Type, out: &mut Vec<u8>) {
        out.extend((self.len as u32).to_be_bytes());
        out.extend_from_slice(&self.bytes);
    }
}
