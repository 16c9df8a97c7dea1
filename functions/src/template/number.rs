//! The templates of numbers, and printing by them. Signs and separators are those of the C locale.

use types::named::INT8;
use types::numeric::{Numeric, Rounding};
use types::{Result, bail, error};

use super::{ordinal_suffix, roman, take_keyword, take_literal};

pub(super) enum Number {
    Exact(Numeric),
    /// With the digits that can be trusted.
    Float(f64, usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Piece {
    Nine,
    Zero,
    Point,
    Comma,
    Currency,
    Minus,
    Plus,
    Sign,
    Roman { upper: bool },
    Ordinal { upper: bool },
    Text(char),
}

/// How the sign is shown, where no piece shows it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum SignStyle {
    #[default]
    Plain,
    /// `S`, with the digits that come before it.
    Anchored(usize),
    Brackets,
}

#[derive(Default)]
pub(super) struct NumberTemplate {
    pub pieces: Vec<Piece>,
    pub whole_digits: usize,
    /// None without a point.
    pub fraction_digits: Option<usize>,
    /// The digits after `V`.
    pub shift: Option<usize>,
    pub sign: SignStyle,
    pub fill: bool,
    /// The first place that shows a leading zero, and the place after the last `0`.
    first_zero: Option<usize>,
    zeros_end: usize,
    pub scientific: bool,
    roman: bool,
    /// It has `MI` or `SG`.
    shows_minus: bool,
}

const KEYWORDS: [&str; 20] =
    ["9", "0", ",", ".", "B", "C", "D", "EEEE", "FM", "G", "L", "MI", "PL", "PR", "RN", "SG", "SP", "S", "TH", "V"];

impl NumberTemplate {
    pub fn new(mut rest: &str) -> Result<Self> {
        let (mut template, mut only_roman) = (Self::default(), true);
        while !rest.is_empty() {
            let mut keywords = KEYWORDS.into_iter();
            match keywords.find_map(|keyword| Some((keyword, take_keyword(&mut rest, keyword)? == keyword))) {
                Some((keyword, upper)) => {
                    only_roman &= !matches!(keyword, "0" | "." | "D" | "B" | "S" | "MI" | "PL" | "SG" | "PR" | "V");
                    template.add(keyword, upper)?;
                }
                None => take_literal(&mut rest, |character, _| template.pieces.push(Piece::Text(character))),
            }
        }
        if template.is_roman() && !only_roman {
            return Err(error!(SYNTAX_ERROR, "\"RN\" is incompatible with other formats")
                .detail("\"RN\" may only be used together with \"FM\"."));
        }
        Ok(template)
    }

    pub fn has(&self, pieces: &[Piece]) -> bool {
        self.pieces.iter().any(|piece| pieces.contains(piece))
    }

    pub fn is_roman(&self) -> bool {
        self.roman
    }

    fn check(&self, keyword: &str) -> Result<()> {
        let (anchored, brackets) = (matches!(self.sign, SignStyle::Anchored(_)), self.sign == SignStyle::Brackets);
        let signed = || self.has(&[Piece::Minus, Piece::Plus, Piece::Sign]);
        let fault = match keyword {
            "EEEE" if self.scientific => "cannot use \"EEEE\" twice",
            _ if self.scientific => "\"EEEE\" must be the last pattern used",
            "9" | "0" if brackets => &format!("\"{keyword}\" must be ahead of \"PR\""),
            "." | "D" if self.fraction_digits.is_some() => "multiple decimal points",
            "." | "D" if self.shift.is_some() => "cannot use \"V\" and decimal point together",
            "V" if self.fraction_digits.is_some() => "cannot use \"V\" and decimal point together",
            "S" if anchored => "cannot use \"S\" twice",
            "S" if brackets || signed() => "cannot use \"S\" and \"PL\"/\"MI\"/\"SG\"/\"PR\" together",
            "MI" | "PL" | "SG" if anchored => &format!("cannot use \"S\" and \"{keyword}\" together"),
            "PR" if anchored || signed() => "cannot use \"PR\" and \"S\"/\"PL\"/\"MI\"/\"SG\" together",
            "RN" if self.is_roman() => "cannot use \"RN\" twice",
            "EEEE" if self.fill || anchored || brackets || signed() || self.is_roman() || self.shift.is_some() => {
                return Err(error!(SYNTAX_ERROR, "\"EEEE\" is incompatible with other formats")
                    .detail("\"EEEE\" may only be used together with digit and decimal point patterns."));
            }
            _ => return Ok(()),
        };
        bail!(SYNTAX_ERROR, "{fault}")
    }

    fn add(&mut self, keyword: &str, upper: bool) -> Result<()> {
        self.check(keyword)?;
        match keyword {
            "9" => *self.shift.as_mut().or(self.fraction_digits.as_mut()).unwrap_or(&mut self.whole_digits) += 1,
            "0" => {
                if self.fraction_digits.is_none() {
                    self.first_zero.get_or_insert(self.whole_digits);
                }
                *self.fraction_digits.as_mut().unwrap_or(&mut self.whole_digits) += 1;
                self.zeros_end = self.whole_digits + self.fraction_digits.unwrap_or(0);
            }
            "." | "D" => self.fraction_digits = Some(0),
            "V" => self.shift = self.shift.or(Some(0)),
            "FM" => self.fill = true,
            "RN" => self.roman = true,
            "MI" | "SG" => self.shows_minus = true,
            "EEEE" => self.scientific = true,
            "PR" => self.sign = SignStyle::Brackets,
            "S" => self.sign = SignStyle::Anchored(self.fraction_digits.map_or(self.whole_digits, |_| usize::MAX)),
            _ => {}
        }
        self.pieces.push(match keyword {
            "9" => Piece::Nine,
            "0" => Piece::Zero,
            "." | "D" => Piece::Point,
            "," | "G" => Piece::Comma,
            "L" => Piece::Currency,
            "MI" => Piece::Minus,
            "PL" => Piece::Plus,
            "SG" => Piece::Sign,
            "RN" => Piece::Roman { upper },
            "TH" => Piece::Ordinal { upper },
            _ => return Ok(()),
        });
        Ok(())
    }

    pub fn print(&self, number: Number, out: &mut Vec<u8>) -> Result<()> {
        if self.scientific {
            return self.in_scientific(&number).map(|text| out.extend_from_slice(text.as_bytes()));
        }
        let (shift, wanted) = (self.shift.unwrap_or(0), self.fraction_digits.unwrap_or(0));
        let (text, decimals) = match &number {
            _ if self.is_roman() => (in_roman(&number), 0),
            Number::Exact(value) => {
                let shifted = if shift == 0 { value } else { &value.times(&Numeric::parse(&format!("1e{shift}"))?)? };
                let mut text = Vec::with_capacity(24);
                shifted.round(wanted.min(20_000) as i32, Rounding::Nearest)?.write_text(&mut text);
                (String::from_utf8(text).expect("digits are ASCII"), wanted)
            }
            &Number::Float(value, trusted) => {
                let value = value * 10f64.powi(shift.min(400) as i32);
                let value = if trusted == f32::DIGITS as usize { f64::from(value as f32) } else { value };
                let whole = if value.is_infinite() { "Infinity".len() } else { format!("{:.0}", value.abs()).len() };
                let decimals = wanted.min(trusted.saturating_sub(whole));
                (format!("{value:.decimals$}").replace("inf", "Infinity"), decimals)
            }
        };
        let (negative, digits) = (text.starts_with('-'), text.trim_start_matches('-'));
        let places = self.whole_digits + shift;
        let padding = places.checked_sub(digits.find('.').unwrap_or(digits.len()));
        let overflow =
            (padding.is_none() && !self.is_roman()).then(|| "#".repeat(places) + "." + &"#".repeat(decimals));
        let digits = overflow.as_deref().unwrap_or(digits).as_bytes();
        let is_counted = !self.roman && !negative && self.fraction_digits.is_none() && digits.first() != Some(&b'#');
        if is_counted
            && !digits.last().is_some_and(u8::is_ascii_digit)
            && self.has(&[true, false].map(|upper| Piece::Ordinal { upper }))
        {
            bail!(INVALID_TEXT_REPRESENTATION, "\"{}\" is not a number", digits.escape_ascii());
        }
        Layout { template: self, digits, negative, padding: padding.unwrap_or(0), places, decimals }.write(out);
        Ok(())
    }

    fn in_scientific(&self, number: &Number) -> Result<String> {
        let decimals = self.fraction_digits.unwrap_or(0).min(1000);
        let (mantissa, exponent) = match number {
            Number::Float(value, _) if value.is_finite() => {
                let text = format!("{value:.decimals$e}");
                let (mantissa, exponent) = text.split_once('e').expect("it has an exponent");
                (mantissa.to_owned(), exponent.parse().unwrap_or(0))
            }
            Number::Exact(value) if let Some((units, scale)) = value.parts() => {
                let digits = units.to_string().trim_start_matches('-').len();
                let kept = digits.min(decimals + 2);
                let leading = units / dashu_int::IBig::from(10).pow(digits - kept);
                let mantissa = Numeric::new(leading, kept as u16 - 1).round(decimals as i32, Rounding::Nearest)?;
                (mantissa.to_string(), if value.is_zero() { 0 } else { digits as i32 - 1 - i32::from(scale) })
            }
            _ => return Ok(format!(" {}.{}", "#".repeat(self.whole_digits), "#".repeat(decimals + 4))),
        };
        Ok(format!("{}{mantissa}e{exponent:+03}", if mantissa.starts_with('-') { "" } else { " " }))
    }
}

fn in_roman(number: &Number) -> String {
    let value = match number {
        Number::Exact(value) => value.to_integer(INT8).unwrap_or(0),
        Number::Float(value, _) => value.round_ties_even() as i64,
    };
    if (1..4000).contains(&value) { roman(value) } else { "#".repeat(15) }
}

/// A number's digits, set against a template's places.
struct Layout<'a> {
    template: &'a NumberTemplate,
    digits: &'a [u8],
    negative: bool,
    /// The places before the first digit.
    padding: usize,
    places: usize,
    decimals: usize,
}

impl Layout<'_> {
    /// The signs that go right before the first digit and right after the last place.
    fn signs(&self) -> (Option<u8>, Option<u8>) {
        let (template, sign) = (self.template, if self.negative { b'-' } else { b'+' });
        let blank = (!template.fill).then_some(b' ');
        match template.sign {
            _ if template.shows_minus => (None, None),
            SignStyle::Anchored(before) if before < self.places => (Some(sign), None),
            SignStyle::Anchored(_) => (None, Some(sign)),
            SignStyle::Brackets if self.negative => (Some(b'<'), Some(b'>')),
            SignStyle::Brackets => (blank, blank),
            SignStyle::Plain => (if self.negative { Some(b'-') } else { blank }, None),
        }
    }

    /// Where `FM` stops showing the fraction.
    fn last_shown(&self) -> Option<usize> {
        let template = self.template;
        let point = self.digits.iter().position(|&byte| byte == b'.').filter(|_| template.fill)?;
        let significant = self.digits.iter().rposition(|&byte| byte != b'0').unwrap_or(point);
        Some(significant.max(template.zeros_end.saturating_sub(self.padding).min(self.digits.len() - 1)))
    }

    fn write(&self, out: &mut Vec<u8>) {
        let (template, (mut opening, closing), last_shown) = (self.template, self.signs(), self.last_shown());
        let blank = (!template.fill).then_some(b' ');
        let no_fraction = last_shown.is_some_and(|last| self.digits[last] == b'.');
        let all_places = self.places + self.decimals + usize::from(template.fraction_digits.is_some());
        let (mut place, mut after_digit) = (0usize, false);
        for &piece in &template.pieces {
            match piece {
                Piece::Nine | Piece::Zero | Piece::Point if !template.is_roman() => {
                    let position = place.checked_sub(self.padding);
                    let zero_padded = template.first_zero.is_some_and(|first| first <= place);
                    // The 0 of 0.5 shows only where the template asks for zeros.
                    let lone_zero = position == Some(0)
                        && template.first_zero.is_none()
                        && self.digits[0] == b'0'
                        && self.decimals > 0;
                    if (position.is_some() || zero_padded) && (!lone_zero || no_fraction) {
                        out.extend(opening.take());
                    }
                    let shown = match position.map(|position| (position, self.digits.get(position))) {
                        None => zero_padded.then_some(b'0').or(blank),
                        Some((_, None)) if last_shown.is_none() || piece == Piece::Zero => return,
                        Some((position, _))
                            if last_shown.is_some_and(|last| position > last) && piece != Piece::Zero =>
                        {
                            None
                        }
                        _ if lone_zero => blank.or(no_fraction.then_some(b'0')),
                        Some((_, digit)) => digit.copied(),
                    };
                    out.extend(shown);
                    (place, after_digit) = (place + 1, !lone_zero && shown.is_some_and(|byte| !b" .".contains(&byte)));
                    out.extend(closing.filter(|_| place == all_places));
                }
                Piece::Nine | Piece::Zero | Piece::Point => {}
                Piece::Comma => out.extend(after_digit.then_some(b',').or(blank)),
                Piece::Currency => out.push(b' '),
                Piece::Minus => out.extend(self.negative.then_some(b'-').or(blank)),
                Piece::Plus => out.extend((!self.negative).then_some(b'+').or(blank)),
                Piece::Sign => out.push(if self.negative { b'-' } else { b'+' }),
                Piece::Roman { upper } => {
                    out.extend(std::iter::repeat_n(blank, 15 - self.digits.len()).flatten());
                    out.extend(self.digits.iter().map(|byte| if upper { *byte } else { byte.to_ascii_lowercase() }));
                }
                Piece::Ordinal { upper } => {
                    let whole =
                        template.fraction_digits.is_none() && self.digits.last().is_some_and(u8::is_ascii_digit);
                    out.extend_from_slice(if whole && !self.negative {
                        ordinal_suffix(self.digits, upper)
                    } else {
                        b""
                    });
                }
                Piece::Text(character) => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
    }
}
