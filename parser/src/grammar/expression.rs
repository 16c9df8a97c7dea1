//! Operators, by precedence climbing.

use types::Result;

use super::call::system_call;
use super::{Parser, syntax};
use crate::ast::{Expr, ExprKind, IsTest, Literal, Operator, Quantifier};
use crate::lexer::Kind;

/// Loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Is,
    Comparison,
    /// `BETWEEN`, `IN`, `LIKE` and their like.
    Predicate,
    OtherOperator,
    Additive,
    Multiplicative,
    Power,
    AtTimeZone,
    Collate,
    Sign,
    Cast,
}

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Full,
    /// Symbolic operators only, for places where a keyword such as `AND`, `IN` or `NOT` ends the expression.
    Restricted,
}

fn operator(operator: Operator, left: Option<Expr>, right: Expr) -> ExprKind {
    ExprKind::Operator { operator, left: left.map(Box::new), right: Box::new(right) }
}

fn negated_if(negated: bool, kind: ExprKind, at: usize) -> ExprKind {
    if negated { ExprKind::Not(Box::new(Expr { kind, at })) } else { kind }
}

/// A sign is part of a number, so that the most negative integer has the type of its neighbours.
fn negate(operand: Expr) -> ExprKind {
    let digits = match &operand.kind {
        ExprKind::Literal(Literal::Integer(value)) => value.to_string(),
        ExprKind::Literal(Literal::Numeric(digits)) => digits.clone(),
        _ => return operator(Operator::new("-"), None, operand),
    };
    let digits = digits.strip_prefix('-').map_or_else(|| format!("-{digits}"), str::to_owned);
    ExprKind::Literal(digits.parse().map_or(Literal::Numeric(digits), Literal::Integer))
}

impl Parser<'_> {
    pub fn expr(&mut self) -> Result<Expr> {
        self.tighter_than(Precedence::Lowest, Syntax::Full)
    }

    pub(super) fn restricted_expr(&mut self) -> Result<Expr> {
        self.tighter_than(Precedence::Lowest, Syntax::Restricted)
    }

    /// Reads an expression whose infix operators all bind more tightly than `floor`.
    fn tighter_than(&mut self, floor: Precedence, syntax: Syntax) -> Result<Expr> {
        self.nested(|parser| {
            let mut left = parser.prefixed(syntax)?;
            while let Some(precedence) = parser.infix_precedence(syntax).filter(|&precedence| precedence > floor) {
                left = parser.infix(left, precedence, syntax)?;
            }
            Ok(left)
        })
    }

    /// The right side of an operator. Comparisons do not chain: `a = b = c` is an error.
    fn right_operand(&mut self, precedence: Precedence, syntax: Syntax) -> Result<Expr> {
        let right = self.tighter_than(precedence, syntax)?;
        let chains = !matches!(precedence, Precedence::Is | Precedence::Comparison | Precedence::Predicate);
        if !chains && self.infix_precedence(syntax) == Some(precedence) {
            return Err(self.unexpected());
        }
        Ok(right)
    }

    fn prefixed(&mut self, syntax: Syntax) -> Result<Expr> {
        let at = self.at();
        let kind = if syntax == Syntax::Full && self.eat("not") {
            ExprKind::Not(Box::new(self.tighter_than(Precedence::Not, syntax)?))
        } else if self.eat("-") {
            negate(self.tighter_than(Precedence::Sign, syntax)?)
        } else if self.eat("+") {
            operator(Operator::new("+"), None, self.tighter_than(Precedence::Sign, syntax)?)
        } else if self.infix_precedence(Syntax::Restricted) == Some(Precedence::OtherOperator) {
            operator(self.operator()?, None, self.tighter_than(Precedence::OtherOperator, syntax)?)
        } else if syntax == Syntax::Full && self.eat("default") {
            ExprKind::Default
        } else {
            return self.primary();
        };
        Ok(Expr { kind, at })
    }

    fn infix_precedence(&self, syntax: Syntax) -> Option<Precedence> {
        let key = self.peek();
        match self.kind() {
            Kind::Operator => {
                return Some(match key {
                    "=" | "<" | ">" | "<=" | ">=" | "<>" => Precedence::Comparison,
                    "+" | "-" => Precedence::Additive,
                    "*" | "/" | "%" => Precedence::Multiplicative,
                    "^" => Precedence::Power,
                    _ => Precedence::OtherOperator,
                });
            }
            Kind::Keyword(keyword) if keyword.bare_label && self.depth == self.label_depth && self.ends_column(1) => {
                return None;
            }
            Kind::Keyword(_) => {}
            _ => return (key == "::").then_some(Precedence::Cast),
        }
        let next = self.peek_at(1);
        Some(match key {
            "operator" if next == "(" => Precedence::OtherOperator,
            "is" if next == "distinct" || (next == "not" && self.peek_at(2) == "distinct") => Precedence::Is,
            _ if syntax == Syntax::Restricted => return None,
            "or" => Precedence::Or,
            "and" => Precedence::And,
            "is" | "isnull" | "notnull" => Precedence::Is,
            "between" | "in" | "like" | "ilike" => Precedence::Predicate,
            "similar" if next == "to" => Precedence::Predicate,
            "not" if matches!(next, "between" | "in" | "like" | "ilike" | "similar") => Precedence::Predicate,
            "at" if matches!(next, "time" | "local") => Precedence::AtTimeZone,
            "collate" => Precedence::Collate,
            _ => return None,
        })
    }

    fn infix(&mut self, left: Expr, precedence: Precedence, syntax: Syntax) -> Result<Expr> {
        let at = self.at();
        let kind = match precedence {
            Precedence::Or | Precedence::And => return self.connective(left, precedence),
            Precedence::Is => self.is_test(left, syntax)?,
            Precedence::Predicate => self.predicate(left)?,
            Precedence::AtTimeZone => self.at_time_zone(left)?,
            Precedence::Collate => {
                self.advance();
                ExprKind::Collate { operand: Box::new(left), collation: Box::new(self.qualified_name()?) }
            }
            Precedence::Cast => {
                self.advance();
                ExprKind::Cast { operand: Box::new(left), target: Box::new(self.type_name()?) }
            }
            _ => {
                let symbol = self.operator()?;
                match self.quantifier(syntax) {
                    Some(quantifier) => self.quantified(left, symbol, quantifier)?,
                    None => operator(symbol, Some(left), self.right_operand(precedence, syntax)?),
                }
            }
        };
        self.deepen()?;
        Ok(Expr { kind, at })
    }

    fn connective(&mut self, mut left: Expr, precedence: Precedence) -> Result<Expr> {
        let at = self.at();
        self.advance();
        let right = self.tighter_than(precedence, Syntax::Full)?;
        if let (ExprKind::And(terms), Precedence::And) | (ExprKind::Or(terms), Precedence::Or) =
            (&mut left.kind, precedence)
        {
            terms.push(right);
            return Ok(left);
        }
        self.deepen()?;
        let connect = if precedence == Precedence::And { ExprKind::And } else { ExprKind::Or };
        Ok(Expr { kind: connect(vec![left, right]), at })
    }

    /// A symbol, or `OPERATOR(schema.symbol)`.
    pub(super) fn operator(&mut self) -> Result<Operator> {
        if !self.eat("operator") {
            return self.operator_symbol();
        }
        self.parenthesized(|parser| {
            let mut schema = None;
            if parser.is_name(0) {
                schema = Some(parser.name()?);
                parser.expect(".")?;
            }
            Ok(Operator { schema, ..parser.operator_symbol()? })
        })
    }

    fn operator_symbol(&mut self) -> Result<Operator> {
        if self.kind() != Kind::Operator {
            return Err(self.unexpected());
        }
        let symbol = Operator::new(self.peek());
        self.advance();
        Ok(symbol)
    }

    fn quantifier(&mut self, syntax: Syntax) -> Option<Quantifier> {
        match syntax {
            Syntax::Restricted => None,
            Syntax::Full => {
                self.eat_one_of(&[("any", Quantifier::Any), ("some", Quantifier::Any), ("all", Quantifier::All)])
            }
        }
    }

    fn quantified(&mut self, left: Expr, operator: Operator, quantifier: Quantifier) -> Result<ExprKind> {
        let left = Box::new(left);
        Ok(if self.sees_subquery() {
            ExprKind::QuantifiedSubquery { left, operator, quantifier, query: self.subquery()? }
        } else {
            ExprKind::QuantifiedArray { left, operator, quantifier, array: Box::new(self.parenthesized(Self::expr)?) }
        })
    }

    fn at_time_zone(&mut self, value: Expr) -> Result<ExprKind> {
        let at = self.at();
        if self.eat_all(&["at", "local"]) {
            return Ok(system_call("timezone", vec![value], at).kind);
        }
        self.expect_all(&["at", "time", "zone"])?;
        let zone = self.tighter_than(Precedence::AtTimeZone, Syntax::Full)?;
        Ok(system_call("timezone", vec![zone, value], at).kind)
    }

    fn is_test(&mut self, operand: Expr, syntax: Syntax) -> Result<ExprKind> {
        let at = self.at();
        let operand = Box::new(operand);
        if let Some(negated) = self.eat_one_of(&[("isnull", false), ("notnull", true)]) {
            return Ok(ExprKind::Is { operand, test: IsTest::Null, negated });
        }
        self.advance();
        let negated = self.eat("not");
        let tests =
            [("null", IsTest::Null), ("true", IsTest::True), ("false", IsTest::False), ("unknown", IsTest::Unknown)];
        if let Some(test) = self.eat_one_of(&tests) {
            return Ok(ExprKind::Is { operand, test, negated });
        }
        if self.eat_phrase(&["distinct", "from"])? {
            let right = Box::new(self.right_operand(Precedence::Is, syntax)?);
            return Ok(ExprKind::IsDistinctFrom { left: operand, right, negated });
        }
        if self.eat("json") {
            return Ok(negated_if(negated, self.is_json(*operand)?, at));
        }
        if self.peek() == "document" {
            return Err(self.unsupported("IS DOCUMENT"));
        }
        let mut arguments = vec![*operand];
        arguments.extend(self.normal_form());
        self.expect("normalized")?;
        Ok(negated_if(negated, system_call("is_normalized", arguments, at).kind, at))
    }

    fn predicate(&mut self, operand: Expr) -> Result<ExprKind> {
        let at = self.at();
        let negated = self.eat("not");
        if self.eat("between") {
            let symmetric = self.eat_one_of(&[("symmetric", true), ("asymmetric", false)]).unwrap_or(false);
            let low = Box::new(self.restricted_expr()?);
            self.expect("and")?;
            let high = Box::new(self.right_operand(Precedence::Predicate, Syntax::Full)?);
            return Ok(ExprKind::Between { operand: Box::new(operand), low, high, negated, symmetric });
        }
        if self.eat("in") {
            if self.sees_subquery() {
                return Ok(negated_if(negated, self.quantified(operand, Operator::new("="), Quantifier::Any)?, at));
            }
            let list = self.parenthesized_list(Self::expr)?;
            return Ok(ExprKind::InList { operand: Box::new(operand), list, negated });
        }
        let similar = self.eat_phrase(&["similar", "to"])?;
        let symbol = if similar { "~" } else { self.expect_one_of(&[("like", "~~"), ("ilike", "~~*")])? };
        let symbol = Operator::new(format!("{}{symbol}", if negated { "!" } else { "" }));
        if !similar && let Some(quantifier) = self.quantifier(Syntax::Full) {
            return self.quantified(operand, symbol, quantifier);
        }
        let pattern = self.right_operand(Precedence::Predicate, Syntax::Full)?;
        let escape = self.after("escape", |parser| parser.right_operand(Precedence::Predicate, Syntax::Full))?;
        let pattern = match (similar, escape) {
            (false, None) => pattern,
            (false, Some(escape)) => system_call("like_escape", vec![pattern, escape], at),
            (true, escape) => system_call("similar_to_escape", [pattern].into_iter().chain(escape).collect(), at),
        };
        Ok(operator(symbol, Some(operand), pattern))
    }

    /// `(a, b) OVERLAPS (c, d)`, once the first row has been read.
    pub(super) fn overlaps(&mut self, mut bounds: Vec<Expr>, left_at: usize) -> Result<Expr> {
        let at = self.at();
        self.advance();
        let right_at = self.at();
        self.eat("row");
        let right = self.parenthesized_list(Self::expr)?;
        for (side, row, at) in [("left", &bounds, left_at), ("right", &right, right_at)] {
            if row.len() != 2 {
                return Err(syntax(format!("wrong number of parameters on {side} side of OVERLAPS expression"), at));
            }
        }
        bounds.extend(right);
        Ok(system_call("overlaps", bounds, at))
    }
}
