//! Type modifiers, as they are written and shown.

use super::{TYPMOD_OFFSET, Type, oid};
use crate::interval::range;
use crate::numeric::MAX_PRECISION;
use crate::scalar::Bits;
use crate::{Result, bail};

const MAX_CHARACTERS: i32 = 10_485_760;
const MAX_SECOND_DIGITS: i32 = 6;
const UNSTATED_PRECISION: i32 = 0xffff;

impl Type {
    /// The type written with these arguments. Those of `interval` are a mask from [`range`] and maybe a precision.
    pub fn with_modifiers(self, args: &[i32]) -> Result<Self> {
        let base = self.element().filter(|element| element.array().is_some_and(|array| array.is(self))).unwrap_or(self);
        let typmod = match (base.oid, args) {
            (_, []) => return Ok(self.declared()),
            _ if !self.is_built_in() => bail!(SYNTAX_ERROR, "type modifier is not allowed for type \"{self}\""),
            (oid::VARCHAR | oid::BPCHAR, &[length]) => {
                let name = if base.oid == oid::VARCHAR { "varchar" } else { "char" };
                if length < 1 {
                    bail!(INVALID_PARAMETER_VALUE, "length for type {name} must be at least 1");
                }
                if length > MAX_CHARACTERS {
                    bail!(INVALID_PARAMETER_VALUE, "length for type {name} cannot exceed {MAX_CHARACTERS}");
                }
                length + TYPMOD_OFFSET
            }
            (oid::BIT | oid::VARBIT, &[length]) => match base.info().name {
                name if length < 1 => bail!(INVALID_PARAMETER_VALUE, "length for type {name} must be at least 1"),
                name if length as usize > Bits::MAX_LEN => {
                    bail!(INVALID_PARAMETER_VALUE, "length for type {name} cannot exceed {}", Bits::MAX_LEN)
                }
                _ => length,
            },
            (oid::TIMETZ, &[digits]) => second_digits("TIME", digits, " WITH TIME ZONE")?,
            (oid::NUMERIC, &[precision]) => numeric_typmod(precision, 0)?,
            (oid::NUMERIC, &[precision, scale]) => numeric_typmod(precision, scale)?,
            (oid::NUMERIC, _) => bail!(INVALID_PARAMETER_VALUE, "invalid NUMERIC type modifier"),
            (oid::TIME, &[digits]) => second_digits("TIME", digits, "")?,
            (oid::TIMESTAMP, &[digits]) => second_digits("TIMESTAMP", digits, "")?,
            (oid::TIMESTAMPTZ, &[digits]) => second_digits("TIMESTAMP", digits, " WITH TIME ZONE")?,
            (oid::INTERVAL, &[range::FULL]) => -1,
            (oid::INTERVAL, &[mask]) if range::name(mask).is_some() => mask << 16 | UNSTATED_PRECISION,
            (oid::INTERVAL, &[mask, digits]) if range::name(mask).is_some() => {
                mask << 16 | second_digits("INTERVAL", digits, "")?
            }
            (oid::INTERVAL, _) => bail!(INVALID_PARAMETER_VALUE, "invalid INTERVAL type modifier"),
            (
                oid::VARCHAR
                | oid::BPCHAR
                | oid::BIT
                | oid::VARBIT
                | oid::TIMETZ
                | oid::TIME
                | oid::TIMESTAMP
                | oid::TIMESTAMPTZ,
                _,
            ) => {
                bail!(INVALID_PARAMETER_VALUE, "invalid type modifier")
            }
            _ => bail!(SYNTAX_ERROR, "type modifier is not allowed for type \"{}\"", base.info().name),
        };
        Ok(self.with_typmod(typmod))
    }

    /// The digits kept after the second, by a time, timestamp or interval that limits them.
    pub fn second_digits(self) -> Option<u32> {
        let digits = if self.oid == oid::INTERVAL { self.typmod & 0xffff } else { self.typmod };
        (self.typmod >= 0 && digits <= MAX_SECOND_DIGITS).then_some(digits as u32)
    }

    /// The fields of an interval, as a mask from [`range`].
    pub fn interval_range(self) -> i32 {
        if self.typmod < 0 { range::FULL } else { self.typmod >> 16 }
    }

    /// The name with its modifier, which reads back as the same type.
    pub fn sql_name(self) -> String {
        if !self.is_built_in() {
            return self.to_string();
        }
        if let Some(element) = self.element().filter(|element| element.array() == Some(self)) {
            return format!("{}[]", element.sql_name());
        }
        let digits = self.second_digits().map(|digits| format!("({digits})")).unwrap_or_default();
        match (self.oid, self.max_characters(), self.precision_and_scale()) {
            (_, Some(length), _) => format!("{self}({length})"),
            (_, _, Some((precision, scale))) => format!("{self}({precision},{scale})"),
            (oid::BIT | oid::VARBIT, ..) if self.typmod >= 0 => format!("{self}({})", self.typmod),
            (oid::BIT, ..) => "\"bit\"".into(),
            (oid::TIMETZ, ..) => format!("time{digits} with time zone"),
            (oid::BPCHAR, ..) => "bpchar".into(),
            (oid::TIME, ..) => format!("time{digits} without time zone"),
            (oid::TIMESTAMP, ..) => format!("timestamp{digits} without time zone"),
            (oid::TIMESTAMPTZ, ..) => format!("timestamp{digits} with time zone"),
            (oid::INTERVAL, ..) => format!("interval{}{digits}", range::name(self.interval_range()).unwrap_or("")),
            _ => self.to_string(),
        }
    }
}

fn numeric_typmod(precision: i32, scale: i32) -> Result<i32> {
    if !(1..=MAX_PRECISION).contains(&precision) {
        bail!(INVALID_PARAMETER_VALUE, "NUMERIC precision {precision} must be between 1 and {MAX_PRECISION}");
    }
    if !(-MAX_PRECISION..=MAX_PRECISION).contains(&scale) {
        bail!(INVALID_PARAMETER_VALUE, "NUMERIC scale {scale} must be between -{MAX_PRECISION} and {MAX_PRECISION}");
    }
    Ok(Type::numeric(precision, scale).typmod)
}

fn second_digits(name: &str, digits: i32, suffix: &str) -> Result<i32> {
    if digits < 0 {
        bail!(INVALID_PARAMETER_VALUE, "{name}({digits}){suffix} precision must not be negative");
    }
    Ok(digits.min(MAX_SECOND_DIGITS))
}
