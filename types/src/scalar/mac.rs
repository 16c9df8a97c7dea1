//! `macaddr` and `macaddr8`.

use super::{Scalar, put};
use crate::format::{Format, Message, invalid_syntax, trim_space};
use crate::{Result, Type, Value, Vector, bail};

/// 48 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mac(pub u64);

/// Stored with its top bit flipped, so that signed order is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mac8(pub u64);

impl From<Mac> for Mac8 {
    fn from(Mac(short): Mac) -> Self {
        Self(short >> 24 << 40 | 0xfffe << 24 | short & 0xff_ffff)
    }
}

fn hexadecimal(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

fn write_octets(octets: &[u8], out: &mut Vec<u8>) {
    put(Vec::from_iter(octets.iter().map(|octet| format!("{octet:02x}"))).join(":"), out);
}

impl Scalar for Mac {
    fn at(vector: &Vector, row: usize) -> Self {
        Self(vector.values::<i64>()[row] as u64)
    }

    fn to_value(&self) -> Value {
        (self.0 as i64).into()
    }

    fn parse(ty: Type, text: &str, _: &Format<'_>) -> Result<Self> {
        let separator = text.chars().find(|character| ":-.".contains(*character)).unwrap_or(':');
        let groups = Vec::from_iter(trim_space(text).split(separator));
        let values: Option<Vec<u64>> = groups.iter().map(|group| hexadecimal(group)).collect();
        let even = groups.iter().all(|group| group.len() * groups.len() == 12);
        let values = match (groups.len(), separator, values) {
            (6, ':' | '-', Some(octets)) if octets.iter().any(|&octet| octet > 0xff) => {
                bail!(NUMERIC_VALUE_OUT_OF_RANGE, "invalid octet value in \"macaddr\" value: \"{text}\"")
            }
            (6, ':' | '-', Some(octets)) => octets,
            (1 | 2, ':' | '-', Some(values)) | (3, '.' | '-', Some(values)) if even => values,
            _ => return Err(invalid_syntax(ty, text)),
        };
        Ok(Self(values.iter().fold(0, |sum, value| sum << (48 / values.len()) | value)))
    }

    fn write_text(&self, _: Type, _: &Format<'_>, out: &mut Vec<u8>) {
        write_octets(&self.0.to_be_bytes()[2..], out);
    }

    fn receive(_: Type, message: &mut Message<'_>) -> Result<Self> {
        Ok(Self(message.take::<6>()?.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte))))
    }

    fn send(&self, _: Type, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0.to_be_bytes()[2..]);
    }
}

impl Scalar for Mac8 {
    fn at(vector: &Vector, row: usize) -> Self {
        Self((vector.values::<i64>()[row] ^ i64::MIN) as u64)
    }

    fn to_value(&self) -> Value {
        (self.0 as i64 ^ i64::MIN).into()
    }

    fn parse(ty: Type, text: &str, _: &Format<'_>) -> Result<Self> {
        let separator = text.chars().find(|character| ":-.".contains(*character)).unwrap_or(':');
        let groups = Vec::from_iter(trim_space(text).split_terminator(separator));
        let (digits, paired) = (groups.concat(), groups.iter().all(|group| !group.is_empty() && group.len() % 2 == 0));
        match (digits.len(), hexadecimal(&digits).filter(|_| paired)) {
            (12, Some(short)) => Ok(Mac(short).into()),
            (16, Some(value)) => Ok(Self(value)),
            _ => Err(invalid_syntax(ty, text)),
        }
    }

    fn write_text(&self, _: Type, _: &Format<'_>, out: &mut Vec<u8>) {
        write_octets(&self.0.to_be_bytes(), out);
    }

    fn receive(ty: Type, message: &mut Message<'_>) -> Result<Self> {
        match message.0.len() {
            6 => Mac::receive(ty, message).map(Self::from),
            _ => message.take().map(u64::from_be_bytes).map(Self),
        }
    }

    fn send(&self, _: Type, out: &mut Vec<u8>) {
        out.extend(self.0.to_be_bytes());
    }
}
