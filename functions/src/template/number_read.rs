//! Reads a number by a template.

use types::numeric::Numeric;
use types::{Result, Type, error};

use super::number::{NumberTemplate, Piece, SignStyle};
use super::roman;

struct Reader<'a> {
    template: &'a NumberTemplate,
    has_signs: bool,
    rest: &'a str,
    sign: Option<char>,
    digits: String,
    /// The digits read since the point, if there was one.
    decimals: Option<usize>,
}

impl NumberTemplate {
    pub fn read(&self, text: &str) -> Result<Numeric> {
        if self.scientific {
            return Err(error!(FEATURE_NOT_SUPPORTED, "\"EEEE\" not supported for input"));
        }
        let (digits, has_signs) = (String::with_capacity(24), self.has(&[Piece::Minus, Piece::Plus, Piece::Sign]));
        let mut reader = Reader { template: self, has_signs, rest: text, sign: None, digits, decimals: None };
        for &piece in &self.pieces {
            match piece {
                _ if reader.rest.is_empty() => break,
                Piece::Nine | Piece::Zero | Piece::Point => reader.place(piece),
                Piece::Comma if !self.fill => _ = reader.take(","),
                Piece::Currency => reader.skip_text(1),
                Piece::Minus => reader.sign("-"),
                Piece::Plus => reader.sign("+"),
                Piece::Sign => reader.sign("+-"),
                Piece::Roman { .. } => reader.roman()?,
                Piece::Ordinal { .. } if self.fraction_digits.is_none() && !self.is_roman() => reader.skip_text(2),
                Piece::Comma | Piece::Ordinal { .. } => {}
                Piece::Text(_) => reader.skip(),
            }
        }
        if reader.sign.is_some() || reader.digits.is_empty() {
            reader.digits.insert(0, reader.sign.unwrap_or(' '));
        }
        let value = Numeric::parse(reader.digits.trim_end_matches('.'))?;
        let (shift, decimals) = (self.shift.unwrap_or(0), reader.decimals.unwrap_or(0));
        let precision = if self.is_roman() { 4 } else { self.whole_digits + shift + decimals };
        let value =
            if precision <= 1000 { value.fit(Type::numeric(precision as i32, decimals as i32))? } else { value };
        match self.shift {
            Some(_) => value.times(&Numeric::from(10).power(&(-(shift as i64)).into())?),
            None => Ok(value),
        }
    }
}

impl Reader<'_> {
    fn skip(&mut self) {
        self.rest = self.rest.strip_prefix(|_| true).unwrap_or_default();
    }

    fn take(&mut self, any_of: &str) -> Option<char> {
        self.rest
            .chars()
            .next()
            .filter(|&next| any_of.bytes().any(|byte| char::from(byte) == next))
            .inspect(|_| self.skip())
    }

    /// Passes over characters that are no part of a number.
    fn skip_text(&mut self, count: usize) {
        for _ in 0..count {
            self.rest = self.rest.strip_prefix(|next| !"0123456789.,+-".contains(next)).unwrap_or(self.rest);
        }
    }

    fn sign(&mut self, signs: &str) {
        match self.take(signs) {
            None => self.skip_text(1),
            sign => self.sign = sign,
        }
    }

    /// A place takes one character, whatever it is, and any sign that stands beside it.
    fn place(&mut self, piece: Piece) {
        let template = self.template;
        let started = |reader: &Self| reader.digits.bytes().any(|byte| byte.is_ascii_digit());
        self.take(" ");
        if self.sign.is_none() && piece != Piece::Point && !started(self) {
            let signs = if template.sign == SignStyle::Brackets { "+-<" } else { "+-" };
            self.sign = self.take(signs).map(|sign| if sign == '+' { '+' } else { '-' });
        }
        let next = self.rest.chars().next();
        self.skip();
        let kept = match next {
            Some('0'..='9') if self.decimals.is_some() && self.decimals == template.fraction_digits => return,
            Some('0'..='9') => {
                self.decimals = self.decimals.map(|count| count + 1);
                true
            }
            Some('.') if template.fraction_digits.is_some() && self.decimals.is_none() => {
                self.decimals.replace(0).is_none()
            }
            _ => false,
        };
        self.digits.extend(next.filter(|_| kept));
        if self.sign.is_none() && started(self) {
            self.sign = match template.sign {
                SignStyle::Anchored(_) if kept => self.take("+-"),
                _ if self.has_signs => next.filter(|&next| "+-".contains(next)),
                _ => None,
            };
        }
    }

    /// Only the usual spelling of each number is accepted.
    fn roman(&mut self) -> Result<()> {
        let worth = |letter: u8| Some([1, 5, 10, 50, 100, 500, 1000][b"IVXLCDM".iter().position(|&it| it == letter)?]);
        let text = self.rest.trim_start();
        let letters: Vec<i64> = text.bytes().take(15).map_while(|letter| worth(letter.to_ascii_uppercase())).collect();
        let signed = |(place, &own): (usize, &i64)| if letters.get(place + 1) > Some(&own) { -own } else { own };
        let value = letters.iter().enumerate().map(signed).sum::<i64>();
        let numeral;
        (numeral, self.rest) = text.split_at(letters.len());
        let valid = (1..4000).contains(&value) && roman(value).eq_ignore_ascii_case(numeral);
        self.digits = valid
            .then(|| value.to_string())
            .ok_or_else(|| error!(INVALID_TEXT_REPRESENTATION, "invalid Roman numeral"))?;
        Ok(())
    }
}
