//! Reads intervals: `1 year 2 mons ago`, `1-2 3 4:05:06` and `P1Y2M3DT4H5M6S`.

use super::{Interval, MICROS_PER_DAY, Unit, range};
use crate::datetime::is_keyword;
use crate::datetime::tokens::{Clock, Fault, Kind, Parsed, fraction, leading_number, tokenize};
use crate::format::{IntervalStyle, split_sign};
use crate::{Result, Type, error};

impl Interval {
    /// The modifier of `ty` says what a number without a unit means, and is applied.
    pub fn parse(text: &str, ty: Type, style: IntervalStyle) -> Result<Self> {
        let lower = text.to_ascii_lowercase();
        let (negative, word) = split_sign(lower.trim());
        if word.trim_start() == "infinity" {
            return Ok(Self::infinity(negative));
        }
        let sum = match read_words(&lower, ty.interval_range(), style) {
            Err(Fault::Syntax) => read_iso(text),
            other => other,
        };
        let sum = sum.map_err(|fault| match fault {
            Fault::FieldRange => error!(INTERVAL_FIELD_OVERFLOW, "interval field value out of range: \"{text}\""),
            other => other.into_error("interval", text),
        })?;
        let months = i128::from(sum.years) * 12 + i128::from(sum.months);
        let parts = Self { months: 0, days: sum.days, micros: sum.micros };
        Self { months: Self::checked(months, 0, 0)?.months, ..parts }.fit(ty)
    }
}

#[derive(Default)]
struct Sum {
    years: i32,
    months: i32,
    days: i32,
    micros: i64,
}

fn add<T: Copy + Into<i128> + TryFrom<i128>>(field: &mut T, amount: i128) -> Parsed<()> {
    *field = T::try_from(amount).and_then(|_| T::try_from((*field).into() + amount)).map_err(|_| Fault::FieldRange)?;
    Ok(())
}

impl Sum {
    /// A fraction spills into the smaller units.
    fn add(&mut self, whole: i128, fraction: f64, unit: Unit) -> Parsed<()> {
        let days_in_unit = match (unit, unit.micros(), unit.months()) {
            (Unit::Quarter, ..) => return Err(Fault::Syntax),
            (Unit::Day, ..) => add(&mut self.days, whole).map(|()| 1.0)?,
            (Unit::Month, ..) => add(&mut self.months, whole).map(|()| 30.0)?,
            (_, Some(micros), _) => {
                add(&mut self.micros, whole * i128::from(micros))?;
                return self.add_micros(fraction * micros as f64);
            }
            (_, _, Some(months)) => {
                add(&mut self.years, whole * i128::from(months / 12))?;
                return add(&mut self.months, (fraction * f64::from(months)).round_ties_even() as i128);
            }
            _ => add(&mut self.days, whole * 7).map(|()| 7.0)?,
        };
        let days = fraction * days_in_unit;
        add(&mut self.days, days as i128)?;
        self.add_micros(days.fract() * MICROS_PER_DAY as f64)
    }

    fn add_micros(&mut self, micros: f64) -> Parsed<()> {
        add(&mut self.micros, micros as i128 + micros.fract().round_ties_even() as i128)
    }

    fn negated(self) -> Option<Self> {
        Some(Self {
            years: self.years.checked_neg()?,
            months: self.months.checked_neg()?,
            days: self.days.checked_neg()?,
            micros: self.micros.checked_neg()?,
        })
    }
}

/// Goes from right to left, since a unit follows its number.
fn read_words(text: &str, mask: i32, style: IntervalStyle) -> Parsed<Sum> {
    let bit = |unit: Unit| 1u32 << unit as u32;
    let all_seconds = bit(Unit::Second) | bit(Unit::Millisecond) | bit(Unit::Microsecond);
    let mut tokens = tokenize(text, is_keyword)?;
    let ago = tokens.last().is_some_and(|token| token.text == "ago");
    tokens.truncate(tokens.len() - usize::from(ago));
    // In the standard's style, a lone leading sign covers every field.
    let signs = tokens.iter().filter(|token| matches!(token.kind, Kind::Signed { .. })).count();
    let leading_minus = tokens.first().is_some_and(|token| token.kind == Kind::Signed { negative: true });
    let all_negative = style == IntervalStyle::SqlStandard && leading_minus && signs == 1;

    let (mut sum, mut seen) = (Sum::default(), 0);
    let mut unit = (!ago).then(|| range::smallest_unit(mask));
    let mut awaits_number = false;
    for token in tokens.iter().rev() {
        let sign = if all_negative || token.kind == (Kind::Signed { negative: true }) { -1 } else { 1 };
        let fields = match token.kind {
            Kind::Word if !awaits_number => {
                (unit, awaits_number) = (Some(Unit::parse(token.text).ok_or(Fault::Syntax)?), true);
                continue;
            }
            Kind::Word | Kind::SignedWord { .. } => return Err(Fault::Syntax),
            _ if token.text.contains(':') => {
                let clock = Clock::parse(token.text, mask == range::MINUTE | range::SECOND);
                let total = clock
                    .and_then(Clock::total)
                    .map_err(|fault| if token.kind == Kind::Clock { fault } else { Fault::Syntax });
                add(&mut sum.micros, sign * i128::from(total?))?;
                unit = Some(Unit::Day);
                all_seconds | bit(Unit::Minute) | bit(Unit::Hour)
            }
            _ => {
                let (whole, rest) = leading_number::<u64>(token.text)?;
                let (mut whole, mut part) = (i128::from(whole), 0.0);
                if i64::try_from(sign * whole).is_err() {
                    return Err(Fault::FieldRange);
                }
                if let Some(months) = rest.strip_prefix('-') {
                    whole = match leading_number::<u32>(months)? {
                        (12.., _) => return Err(Fault::FieldRange),
                        (months, "") => whole * 12 + i128::from(months),
                        _ => return Err(Fault::Syntax),
                    };
                    unit = Some(Unit::Month);
                } else {
                    part = fraction(rest)?;
                }
                let own = unit.ok_or(Fault::Syntax)?;
                sum.add(sign * whole, sign as f64 * part, own)?;
                if own == Unit::Hour {
                    unit = Some(Unit::Day);
                }
                if own == Unit::Second && part != 0.0 { all_seconds } else { bit(own) }
            }
        };
        if seen & fields != 0 {
            return Err(Fault::Syntax);
        }
        (seen, awaits_number) = (seen | fields, false);
    }
    match ago {
        _ if seen == 0 || awaits_number => Err(Fault::Syntax),
        true => sum.negated().ok_or(Fault::FieldRange),
        false => Ok(sum),
    }
}

fn read_iso(text: &str) -> Parsed<Sum> {
    let body = text.strip_prefix('P').filter(|body| !body.is_empty()).ok_or(Fault::Syntax)?;
    let (date, time) = body.split_once('T').unwrap_or((body, ""));
    let mut sum = Sum::default();
    let date_units = [('Y', Unit::Year), ('M', Unit::Month), ('D', Unit::Day), ('W', Unit::Week)];
    read_iso_part(date, &date_units, '-', 8, &mut sum)?;
    read_iso_part(time, &[('H', Unit::Hour), ('M', Unit::Minute), ('S', Unit::Second)], ':', 6, &mut sum)?;
    Ok(sum)
}

/// `1Y2M3D`, `0001-02-03` or `00010203`, and the same for the time.
fn read_iso_part(mut text: &str, units: &[(char, Unit)], separator: char, run_len: usize, sum: &mut Sum) -> Parsed<()> {
    let lettered = text.ends_with(|last: char| last.is_ascii_alphabetic());
    let mut position = 0;
    while !text.is_empty() {
        let (value, digits, rest) = iso_number(text)?;
        let whole = value as i128;
        let mut characters = rest.chars();
        let next = characters.next();
        text = characters.as_str();
        if lettered {
            let unit = units.iter().find(|&&(letter, _)| Some(letter) == next).ok_or(Fault::Syntax)?;
            sum.add(whole, value.fract(), unit.1)?;
        } else if position == 0 && next.is_none() && digits == run_len {
            sum.add(whole / 10_000, 0.0, units[0].1)?;
            sum.add(whole / 100 % 100, 0.0, units[1].1)?;
            sum.add(whole % 100, if units[2].1 == Unit::Day { value.fract() } else { 0.0 }, units[2].1)?;
        } else if position < 3 && (next.is_none() || next == Some(separator) && !text.is_empty()) {
            sum.add(whole, value.fract(), units[position].1)?;
        } else {
            return Err(Fault::Syntax);
        }
        position += 1;
    }
    Ok(())
}

/// The number at the start, the count of its digits before any point, and the rest.
fn iso_number(text: &str) -> Parsed<(f64, usize, &str)> {
    let bytes = text.as_bytes();
    let in_number = |&(position, byte): &(usize, &u8)| match byte {
        b'-' | b'+' => position == 0 && *byte == b'-' || position > 0 && bytes[position - 1] | 0x20 == b'e',
        _ => matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E'),
    };
    let (number, rest) = text.split_at(bytes.iter().enumerate().take_while(in_number).count());
    let value: f64 = number.parse().map_err(|_| Fault::Syntax)?;
    let digits = number.trim_start_matches('-').bytes().take_while(u8::is_ascii_digit).count();
    if value.abs() > 1e15 { Err(Fault::FieldRange) } else { Ok((value, digits, rest)) }
}
