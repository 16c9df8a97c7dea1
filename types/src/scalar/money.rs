//! `money`: a count of cents, spelled as in the C locale.

use super::{Scalar, put};
use crate::format::{Format, Message, invalid_syntax};
use crate::{Result, Type, Value, Vector, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Money(pub i64);

impl Scalar for Money {
    fn at(vector: &Vector, row: usize) -> Self {
        Self(vector.values()[row])
    }

    fn to_value(&self) -> Value {
        self.0.into()
    }

    fn parse(ty: Type, text: &str, _: &Format<'_>) -> Result<Self> {
        fn past_symbol(text: &str) -> &str {
            text.trim_start().strip_prefix('$').unwrap_or(text).trim_start()
        }
        let signed = past_symbol(text);
        let body = past_symbol(signed.strip_prefix(['-', '(', '+']).unwrap_or(signed));
        let (mut cents, mut decimals, mut end) = (0i128, None, body.len());
        for (at, character) in body.char_indices() {
            match (character, decimals) {
                ('0'..='9', None | Some(..2)) => {
                    cents = (cents * 10 + i128::from(character as u8 - b'0')).min(1 << 100);
                    decimals = decimals.map(|count| count + 1);
                }
                ('.', None) => decimals = Some(0),
                (',', _) => {}
                _ => {
                    end = at;
                    break;
                }
            }
        }
        let rounds_up = matches!(body.as_bytes().get(end), Some(b'5'..=b'9'));
        let trailer = body[end..].trim_start_matches(|character: char| character.is_ascii_digit());
        if !trailer.chars().all(|character| character.is_whitespace() || ")+-$".contains(character)) {
            return Err(invalid_syntax(ty, text));
        }
        let size = cents * 10i128.pow(2 - decimals.unwrap_or(0)) + i128::from(rounds_up);
        let cents = i64::try_from(if signed.starts_with(['-', '(']) || trailer.contains('-') { -size } else { size });
        cents
            .map(Self)
            .map_err(|_| error!(NUMERIC_VALUE_OUT_OF_RANGE, "value \"{text}\" is out of range for type money"))
    }

    fn write_text(&self, _: Type, _: &Format<'_>, out: &mut Vec<u8>) {
        put(if self.0 < 0 { "-$" } else { "$" }, out);
        let dollars = (self.0.unsigned_abs() / 100).to_string();
        for (place, digit) in dollars.bytes().enumerate() {
            out.extend((place > 0 && (dollars.len() - place).is_multiple_of(3)).then_some(b','));
            out.push(digit);
        }
        put(format_args!(".{:02}", self.0.unsigned_abs() % 100), out);
    }

    fn receive(_: Type, message: &mut Message<'_>) -> Result<Self> {
        message.take().map(i64::from_be_bytes).map(Self)
    }

    fn send(&self, _: Type, out: &mut Vec<u8>) {
        out.extend(self.0.to_be_bytes());
    }
}
