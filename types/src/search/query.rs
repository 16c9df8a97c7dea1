//! A search, as a list in postfix order, so that nothing recurses however deep it is. It is stored in its binary form.

use super::{QuerySyntax, parse_query, receive_lexeme, write_lexeme};
use crate::format::{Format, Message};
use crate::scalar::{Scalar, bad_binary, sent};
use crate::{Result, Type, Value, Vector, bail};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Term {
    pub lexeme: String,
    /// A bit for each weight that matches, or zero for all.
    pub weights: u8,
    pub prefix: bool,
}

impl Term {
    pub fn allows(&self, weight: u8) -> bool {
        self.weights == 0 || self.weights >> weight & 1 == 1
    }

    /// What PostgreSQL orders terms by, which shows in the results of rewriting.
    fn rank(&self) -> u32 {
        super::legacy_crc(self.lexeme.as_bytes()) ^ i32::MAX as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    /// The right operand comes this many places after the left.
    Phrase(u16),
}

impl Operator {
    pub fn phrase(distance: i64) -> Result<Self> {
        if !(0..=1 << 14).contains(&distance) {
            bail!(
                INVALID_PARAMETER_VALUE,
                "distance in phrase operator must be an integer value between zero and 16384 inclusive"
            );
        }
        Ok(Self::Phrase(distance as u16))
    }

    pub(super) fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Phrase(_) => 3,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Term(Term),
    Not,
    Join(Operator),
}

impl Item {
    /// Bytes that sort as PostgreSQL sorts the nodes of queries.
    pub fn write_comparable(&self, out: &mut Vec<u8>) {
        match self {
            Self::Join(Operator::Phrase(distance)) => out.extend([0].into_iter().chain((!distance).to_be_bytes())),
            Self::Join(Operator::Or) => out.push(1),
            Self::Join(Operator::And) => out.push(2),
            Self::Not => out.push(3),
            Self::Term(term) => {
                out.extend([4].into_iter().chain(term.rank().to_be_bytes()).chain(term.lexeme.bytes()).chain([0]))
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TsQuery(pub Vec<Item>);

impl TsQuery {
    pub fn decode(stored: &[u8]) -> Self {
        Self::receive(Type::TSQUERY, &mut Message(stored)).unwrap_or_default()
    }

    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.0.iter().filter_map(|item| if let Item::Term(term) = item { Some(term) } else { None })
    }

    /// Computes from the leaves up. None for the empty query.
    #[inline]
    pub fn fold<'a, T>(
        &'a self,
        mut term: impl FnMut(&'a Term) -> T,
        mut not: impl FnMut(T) -> T,
        mut join: impl FnMut(Operator, T, T) -> T,
    ) -> Option<T> {
        let mut stack = smallvec::SmallVec::<[T; 8]>::new();
        for item in &self.0 {
            let value = match item {
                Item::Term(it) => term(it),
                Item::Not => not(stack.pop()?),
                Item::Join(operator) => {
                    stack.pop().zip(stack.pop()).map(|(right, left)| join(*operator, left, right))?
                }
            };
            stack.push(value);
        }
        stack.pop().filter(|_| stack.is_empty())
    }

    /// An empty operand drops out.
    #[must_use]
    pub fn joined(mut self, operator: Operator, other: Self) -> Self {
        let join = (!self.0.is_empty() && !other.0.is_empty()).then_some(Item::Join(operator));
        self.0.extend(other.0.into_iter().chain(join));
        self
    }

    #[must_use]
    pub fn negated(mut self) -> Self {
        self.0.extend((!self.0.is_empty()).then_some(Item::Not));
        self
    }

    pub fn check_size(self) -> Result<Self> {
        if self.0.len() + self.terms().map(|term| term.lexeme.len()).sum::<usize>() > super::MAX_TOTAL_BYTES {
            bail!(PROGRAM_LIMIT_EXCEEDED, "tsquery is too large");
        }
        Ok(self)
    }

    pub(crate) fn write_comparable(&self, out: &mut Vec<u8>) {
        let bytes = self.terms().map(|term| term.lexeme.len() + 1).sum();
        out.extend([self.0.len(), bytes].into_iter().flat_map(|size| (size as u32).to_be_bytes()));
        self.0.iter().rev().for_each(|item| item.write_comparable(out));
    }
}

impl Scalar for TsQuery {
    fn at(vector: &Vector, row: usize) -> Self {
        Self::decode(vector.strings().get(row))
    }

    fn to_value(&self) -> Value {
        sent(self, Type::TSQUERY)
    }

    fn parse(_: Type, text: &str, _: &Format<'_>) -> Result<Self> {
        parse_query(text, QuerySyntax::Operators, |term| Ok(Self(vec![Item::Term(term)])))
    }

    fn write_text(&self, _: Type, _: &Format<'_>, out: &mut Vec<u8>) {
        const ATOM: u8 = 4;
        // What goes before each item, and after it. An operand's text starts at its first term.
        let mut pieces: Vec<(Vec<u8>, Vec<u8>)> = Vec::new();
        let mut operands: Vec<(usize, u8)> = Vec::new();
        let before =
            |pieces: &mut Vec<(Vec<u8>, Vec<u8>)>, start: usize, text: &str| pieces[start].0.extend(text.bytes().rev());
        let enclose = |pieces: &mut Vec<(Vec<u8>, Vec<u8>)>, start: usize, end: usize| {
            before(pieces, start, "( ");
            pieces[end - 1].1.extend_from_slice(b" )");
        };
        for item in &self.0 {
            let end = pieces.len();
            match (item, &operands[..]) {
                (Item::Term(term), _) => {
                    let mut text = Vec::new();
                    write_lexeme(term.lexeme.as_bytes(), &mut text);
                    text.extend(
                        (term.prefix || term.weights != 0)
                            .then_some(b':')
                            .into_iter()
                            .chain(term.prefix.then_some(b'*')),
                    );
                    text.extend(
                        (0..4).rev().filter(|weight| term.weights >> weight & 1 == 1).map(|weight| b'D' - weight),
                    );
                    pieces.push((Vec::new(), text));
                    operands.push((end, ATOM));
                }
                (Item::Not, &[.., (start, precedence)]) => {
                    if precedence < ATOM {
                        enclose(&mut pieces, start, end);
                    }
                    before(&mut pieces, start, "!");
                    operands.splice(operands.len() - 1.., [(start, ATOM)]);
                }
                (Item::Join(operator), &[.., (start, left), (middle, right)]) => {
                    let own = operator.precedence();
                    if left < own {
                        enclose(&mut pieces, start, middle);
                    }
                    if right < own || right == own && matches!(operator, Operator::Phrase(_)) {
                        enclose(&mut pieces, middle, end);
                    }
                    let symbol = match operator {
                        Operator::And => " & ",
                        Operator::Or => " | ",
                        Operator::Phrase(1) => " <-> ",
                        Operator::Phrase(distance) => &format!(" <{distance}> "),
                    };
                    before(&mut pieces, middle, symbol);
                    operands.splice(operands.len() - 2.., [(start, own)]);
                }
                _ => unreachable!("every operator has its operands"),
            }
        }
        out.extend(pieces.into_iter().flat_map(|(reversed, text)| reversed.into_iter().rev().chain(text)));
    }

    fn receive(_: Type, message: &mut Message<'_>) -> Result<Self> {
        let (count, mut items) = (message.integer()?, Vec::new());
        for _ in 0..count {
            items.push(match message.take()? {
                [1, weights @ ..16] => {
                    Item::Term(Term { weights, prefix: message.take()? != [0], lexeme: receive_lexeme(message)? })
                }
                [2, 1] => Item::Not,
                [2, 2] => Item::Join(Operator::And),
                [2, 3] => Item::Join(Operator::Or),
                [2, 4] => Item::Join(Operator::Phrase(u16::from_be_bytes(message.take()?))),
                _ => return Err(bad_binary("invalid tsquery: unrecognized node")),
            });
        }
        items.reverse();
        let query = Self(items);
        match query.fold(|_| (), |()| (), |_, (), ()| ()) {
            None if count != 0 => Err(bad_binary("malformed tsquery: operand not found")),
            _ => Ok(query),
        }
    }

    fn send(&self, _: Type, out: &mut Vec<u8>) {
        out.extend((self.0.len() as u32).to_be_bytes());
        for item in self.0.iter().rev() {
            match item {
                Item::Term(term) => {
                    out.extend([1, term.weights, term.prefix.into()].into_iter().chain(term.lexeme.bytes()).chain([0]))
                }
                Item::Not => out.extend([2, 1]),
                Item::Join(Operator::And) => out.extend([2, 2]),
                Item::Join(Operator::Or) => out.extend([2, 3]),
                Item::Join(Operator::Phrase(distance)) => out.extend([[2, 4], distance.to_be_bytes()].as_flattened()),
            }
        }
    }
}
