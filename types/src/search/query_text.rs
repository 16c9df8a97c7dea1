//! Reads the text of a query.

use super::{Item, MAX_LEXEME_BYTES, Operator, Term, TsQuery, syntax_error, take_lexeme, weight_of};
use crate::{Result, bail};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QuerySyntax {
    Operators,
    /// As typed into a search box, where nothing is an error.
    Web,
}

enum Pending {
    Group,
    Not,
    Join(Operator),
}

/// An operand that has been read. Stop words leave no items, but in a phrase they still take up places.
#[derive(Clone, Copy, Default)]
struct Operand {
    present: bool,
    gap_before: u16,
    gap_after: u16,
}

#[derive(Default)]
struct Builder {
    items: Vec<Item>,
    operands: Vec<Operand>,
    pending: Vec<Pending>,
}

impl Builder {
    /// Applies the waiting operators that bind at least this tightly.
    fn reduce(&mut self, precedence: u8) {
        let binds = |pending: &mut Pending| match pending {
            Pending::Group => false,
            Pending::Not => true,
            Pending::Join(operator) => operator.precedence() >= precedence,
        };
        while let Some(pending) = self.pending.pop_if(binds) {
            let right = self.operands.pop().unwrap_or_default();
            let operand = match pending {
                Pending::Join(operator) => self.join(operator, right),
                _ => {
                    self.items.extend(right.present.then_some(Item::Not));
                    right
                }
            };
            self.operands.push(operand);
        }
    }

    fn join(&mut self, operator: Operator, right: Operand) -> Operand {
        let left = self.operands.pop().unwrap_or_default();
        let Operator::Phrase(distance) = operator else {
            return match (left.present, right.present) {
                (true, true) => {
                    self.items.push(Item::Join(operator));
                    Operand { present: true, ..Operand::default() }
                }
                (false, false) if left.gap_before > right.gap_before => left,
                (true, false) => left,
                (false, _) => right,
            };
        };
        let between = left.gap_after.saturating_add(distance).saturating_add(right.gap_before);
        self.items.extend((left.present && right.present).then_some(Item::Join(Operator::Phrase(between))));
        Operand {
            present: left.present || right.present,
            gap_before: if left.present { left.gap_before } else { between },
            gap_after: if right.present { right.gap_after } else { between },
        }
    }
}

fn is_operator(character: char) -> bool {
    "!&|()<".contains(character)
}

fn eat(rest: &mut &str, wanted: char) -> bool {
    rest.strip_prefix(wanted).map(|after| *rest = after).is_some()
}

fn take_term(rest: &mut &str, text: &str) -> Result<Term> {
    if rest.is_empty() {
        bail!(SYNTAX_ERROR, "no operand in tsquery: \"{text}\"");
    }
    let lexeme = if rest.starts_with(':') { None } else { take_lexeme(rest, text, is_operator)? };
    let mut term = Term { lexeme: lexeme.ok_or_else(|| syntax_error("tsquery", text))?, ..Term::default() };
    if eat(rest, ':') {
        let flags;
        (flags, *rest) =
            rest.split_at(rest.find(|flag| flag != '*' && weight_of(flag).is_none()).unwrap_or(rest.len()));
        term.prefix = flags.contains('*');
        term.weights = flags.chars().filter_map(weight_of).fold(0, |weights, weight| weights | 1 << weight);
    }
    Ok(term)
}

fn take_operator(rest: &mut &str) -> Result<Option<Operator>> {
    if eat(rest, '&') {
        return Ok(Some(Operator::And));
    }
    if eat(rest, '|') {
        return Ok(Some(Operator::Or));
    }
    let Some((distance, after)) = rest.strip_prefix('<').and_then(|inner| inner.split_once('>')) else {
        return Ok(None);
    };
    *rest = after;
    match distance {
        "-" => Ok(Some(Operator::Phrase(1))),
        _ if distance.is_empty() || !distance.bytes().all(|byte| byte.is_ascii_digit()) => Ok(None),
        _ => Operator::phrase(distance.parse().unwrap_or(i64::MAX)).map(Some),
    }
}

fn take_web_term(rest: &mut &str) -> Term {
    let lexeme;
    if eat(rest, '"') {
        (lexeme, *rest) = rest.split_once('"').unwrap_or((rest, ""));
    } else {
        let ends =
            |&(at, next): &(usize, char)| at > 0 && (next.is_whitespace() || is_operator(next) || "\":".contains(next));
        (lexeme, *rest) = rest.split_at(rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at));
    }
    Term { lexeme: lexeme.into(), ..Term::default() }
}

/// `or` is an operator only as a word of its own with something after it.
fn take_web_operator(rest: &mut &str) -> Operator {
    let after = rest.split_at_checked(2).filter(|(word, _)| word.eq_ignore_ascii_case("or")).map(|(_, after)| after);
    let apart = |after: &&str| {
        let more = after.strip_prefix(|next: char| !next.is_alphanumeric() && !"-_".contains(next));
        more.is_some_and(|more| !more.trim_start().is_empty())
    };
    after.filter(apart).map(|after| *rest = after).map_or(Operator::And, |()| Operator::Or)
}

/// `normalize` turns what is written as one term into a query, which is empty for a stop word.
pub fn parse_query(
    text: &str,
    syntax: QuerySyntax,
    mut normalize: impl FnMut(Term) -> Result<TsQuery>,
) -> Result<TsQuery> {
    let web = syntax == QuerySyntax::Web;
    let skip = |rest: &mut &str| {
        *rest = rest.trim_start_matches(|next: char| next.is_whitespace() || web && is_operator(next))
    };
    let (mut rest, mut builder) = (text, Builder::default());
    skip(&mut rest);
    while !rest.is_empty() || !builder.pending.is_empty() {
        skip(&mut rest);
        if eat(&mut rest, if web { '-' } else { '!' }) {
            builder.pending.push(Pending::Not);
            continue;
        }
        if eat(&mut rest, '(') {
            builder.pending.push(Pending::Group);
            continue;
        }
        let operand = normalize(if web { take_web_term(&mut rest) } else { take_term(&mut rest, text)? })?;
        if operand.terms().any(|term| term.lexeme.len() > MAX_LEXEME_BYTES) {
            bail!(PROGRAM_LIMIT_EXCEEDED, "word is too long in tsquery: \"{text}\"");
        }
        builder.operands.push(Operand { present: !operand.0.is_empty(), ..Operand::default() });
        builder.items.extend(operand.0);
        skip(&mut rest);
        while eat(&mut rest, ')') {
            builder.reduce(0);
            builder.pending.pop().ok_or_else(|| syntax_error("tsquery", text))?;
            skip(&mut rest);
        }
        if rest.is_empty() {
            builder.reduce(0);
            break;
        }
        let operator = if web { Some(take_web_operator(&mut rest)) } else { take_operator(&mut rest)? };
        let operator = operator.ok_or_else(|| syntax_error("tsquery", text))?;
        builder.reduce(operator.precedence());
        builder.pending.push(Pending::Join(operator));
    }
    if builder.pending.is_empty() { TsQuery(builder.items).check_size() } else { Err(syntax_error("tsquery", text)) }
}
