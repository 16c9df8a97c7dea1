//! The binary form of `numeric`: a count, a weight, a sign and a scale, then digits in base 10,000. All take 16 bits.

use dashu_int::IBig;
use dashu_int::ops::{DivRemAssign, UnsignedAbs};
use smallvec::SmallVec;

use super::arithmetic::{Rounding, shift};
use super::{MAX_SCALE, Numeric};
use crate::format::Message;
use crate::{Result, bail};

const POSITIVE: u16 = 0;
const NEGATIVE: u16 = 0x4000;
const NAN: u16 = 0xc000;
const INFINITY: u16 = 0xd000;
const NEGATIVE_INFINITY: u16 = 0xf000;
const BASE: u16 = 10_000;

impl Numeric {
    pub(crate) fn write_binary(&self, out: &mut Vec<u8>) {
        // Least significant first.
        let mut digits = SmallVec::<[u16; 12]>::new();
        let (weight, sign, scale) = match self {
            Self::NaN => (0, NAN, 0),
            Self::Infinity => (0, INFINITY, 32),
            Self::NegativeInfinity => (0, NEGATIVE_INFINITY, 32),
            Self::Finite { units, scale } => {
                let fraction_digits = scale.div_ceil(4);
                let mut rest = shift(units, (fraction_digits * 4 - scale).into(), Rounding::Nearest).unsigned_abs();
                while !rest.is_zero() {
                    digits.push(rest.div_rem_assign(BASE));
                }
                let weight = if digits.is_empty() { 0 } else { digits.len() as i32 - i32::from(fraction_digits) - 1 };
                (weight, if self.signum() < 0 { NEGATIVE } else { POSITIVE }, *scale)
            }
        };
        let digits = &digits[digits.iter().take_while(|&&digit| digit == 0).count()..];
        let header = [digits.len() as u16, weight as u16, sign, scale];
        out.extend(header.iter().chain(digits.iter().rev()).flat_map(|word| word.to_be_bytes()));
    }

    /// The bytes that PostgreSQL stores it in, after the length: the digits, and a header that is short if it can be.
    pub fn size_in_postgres(&self) -> usize {
        let mut sent = Vec::new();
        self.write_binary(&mut sent);
        let word = |place: usize| i16::from_be_bytes([sent[2 * place], sent[2 * place + 1]]);
        let is_short = (-64..64).contains(&word(1)) && (0..64).contains(&word(3));
        sent.len() - if is_short { 6 } else { 4 }
    }

    pub(crate) fn read_binary(bytes: &[u8]) -> Result<Self> {
        let mut message = Message(bytes);
        let mut word = || message.take().map(u16::from_be_bytes);
        let (count, weight, sign, scale) = (word()?, word()? as i16, word()?, word()?);
        if i32::from(scale) > MAX_SCALE {
            bail!(INVALID_BINARY_REPRESENTATION, "invalid scale in external \"numeric\" value");
        }
        let mut units = IBig::ZERO;
        for _ in 0..count {
            let digit = word()?;
            if digit >= BASE {
                bail!(INVALID_BINARY_REPRESENTATION, "invalid digit in external \"numeric\" value");
            }
            units = units * BASE + digit;
        }
        message.finish()?;
        match sign {
            NAN => Ok(Self::NaN),
            INFINITY => Ok(Self::Infinity),
            NEGATIVE_INFINITY => Ok(Self::NegativeInfinity),
            POSITIVE | NEGATIVE => {
                let digits = (i32::from(weight) + 1 - i32::from(count)) * 4 + i32::from(scale);
                let units = shift(&units, digits, Rounding::TowardZero);
                Self::checked(if sign == NEGATIVE { -units } else { units }, scale.into())
            }
            _ => bail!(INVALID_BINARY_REPRESENTATION, "invalid sign in external \"numeric\" value"),
        }
    }
}
