//! Expressions without operators: literals, columns, rows, arrays, `CASE` and subqueries.

use types::Result;

use super::{Parser, syntax};
use crate::ast::{CaseBranch, Expr, ExprKind, Indirection, Literal, TypeName};
use crate::identifier::qualify;
use crate::lexer::Kind;
use crate::{MAX_DEPTH, too_deep};

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Result<Expr> {
        let at = self.at();
        let literal = match self.kind() {
            Kind::Integer(value) => {
                self.advance();
                Literal::Integer(value)
            }
            Kind::Numeric => Literal::Numeric(self.take()),
            Kind::String => Literal::String(self.take()),
            Kind::BitString => Literal::BitString(self.take()),
            Kind::Parameter(number) => {
                self.advance();
                return self.with_indirection(Expr { kind: ExprKind::Parameter(number), at });
            }
            Kind::Open(_) => return self.in_parentheses(),
            Kind::Identifier => return self.named(),
            Kind::Keyword(_) => return self.keyword_expression(),
            _ => return Err(self.unexpected()),
        };
        Ok(Expr { kind: ExprKind::Literal(literal), at })
    }

    pub(super) fn string_literal(&mut self) -> Result<Expr> {
        Ok(Expr { at: self.at(), kind: ExprKind::Literal(Literal::String(self.string()?)) })
    }

    fn keyword_expression(&mut self) -> Result<Expr> {
        let at = self.at();
        let kind = if self.eat("null") {
            ExprKind::Literal(Literal::Null)
        } else if let Some(value) = self.eat_one_of(&[("true", true), ("false", false)]) {
            ExprKind::Literal(Literal::Boolean(value))
        } else if self.eat("case") {
            self.case()?
        } else if self.eat("array") {
            if self.peek() == "[" { self.array()?.kind } else { ExprKind::ArraySubquery(self.subquery()?) }
        } else if self.peek_at(1) == "(" && self.eat("exists") {
            ExprKind::Exists(self.subquery()?)
        } else if self.peek_at(1) == "(" && self.eat("grouping") {
            ExprKind::Grouping(self.parenthesized_list(Self::expr)?)
        } else if self.eat_all(&["row", "("]) {
            let fields = if self.peek() == ")" { Vec::new() } else { self.list(Self::expr)? };
            self.expect(")")?;
            return self.row(fields, true, at);
        } else if self.sees_special_literal() {
            return self.special_literal();
        } else {
            return self.special_call()?.map_or_else(|| self.named(), Ok);
        };
        Ok(Expr { kind, at })
    }

    fn row(&mut self, fields: Vec<Expr>, explicit: bool, at: usize) -> Result<Expr> {
        if self.peek() == "overlaps" {
            return self.overlaps(fields, at);
        }
        Ok(Expr { kind: ExprKind::Row { fields, explicit }, at })
    }

    fn in_parentheses(&mut self) -> Result<Expr> {
        let at = self.at();
        if self.sees_subquery() {
            let kind = ExprKind::Subquery(self.subquery()?);
            return self.with_indirection(Expr { kind, at });
        }
        let mut fields = self.parenthesized_list(Self::expr)?;
        if fields.len() == 1 { self.with_indirection(fields.remove(0)) } else { self.row(fields, false, at) }
    }

    fn array(&mut self) -> Result<Expr> {
        let at = self.at();
        self.expect("[")?;
        let elements = match self.peek() {
            "]" => Vec::new(),
            "[" => self.list(|parser| parser.nested(Self::array))?,
            _ => self.list(Self::expr)?,
        };
        self.expect("]")?;
        Ok(Expr { kind: ExprKind::Array(elements), at })
    }

    fn case(&mut self) -> Result<ExprKind> {
        let operand = if self.peek() == "when" { None } else { Some(Box::new(self.expr()?)) };
        let mut branches = Vec::new();
        while branches.is_empty() || self.peek() == "when" {
            let at = self.at();
            self.expect("when")?;
            let when = self.expr()?;
            self.expect("then")?;
            branches.push(CaseBranch { when, then: self.expr()?, at });
        }
        let otherwise = self.after("else", Self::expr)?.map(Box::new);
        self.expect("end")?;
        Ok(ExprKind::Case { operand, branches, otherwise })
    }

    /// A column, a call, or a literal after the name of its type.
    fn named(&mut self) -> Result<Expr> {
        let at = self.at();
        let (may_be_column, may_be_function) = (self.is_name(0), self.is_function_name(0));
        if !may_be_column && !may_be_function {
            return Err(self.unexpected());
        }
        let mut parts = vec![self.take()];
        while may_be_column && self.eat(".") {
            if self.eat("*") {
                self.refuse_path_after_star()?;
                return Ok(Expr { kind: ExprKind::Star(parts), at });
            }
            parts.push(self.label()?);
        }
        let is_applied = self.peek() == "(" || self.kind() == Kind::String;
        if !is_applied || (parts.len() == 1 && !may_be_function) {
            if !may_be_column {
                return Err(self.unexpected());
            }
            return self.with_indirection(Expr { kind: ExprKind::Column(parts), at });
        }
        let name = qualify(parts, at).map_err(|error| error.at(at))?;
        let mut target = TypeName { name, modifiers: Vec::new(), is_array: false };
        if self.peek() == "(" {
            if self.past_parentheses(0).is_none_or(|after| self.token(after).kind != Kind::String) {
                return self.call(target.name);
            }
            target.modifiers = self.parenthesized_list(Self::expr)?;
        }
        Ok(Expr { kind: ExprKind::Cast { operand: Box::new(self.string_literal()?), target: Box::new(target) }, at })
    }

    fn refuse_path_after_star(&self) -> Result<()> {
        match self.peek() {
            "." | "[" => Err(syntax(format!("improper use of \"*\" at or near \"{}\"", self.peek()), self.at())),
            _ => Ok(()),
        }
    }

    fn with_indirection(&mut self, base: Expr) -> Result<Expr> {
        let path = self.indirection()?;
        if path.is_empty() {
            return Ok(base);
        }
        Ok(Expr { at: base.at, kind: ExprKind::Indirection { base: Box::new(base), path } })
    }

    pub(super) fn indirection(&mut self) -> Result<Vec<Indirection>> {
        let mut path = Vec::new();
        loop {
            if self.eat_all(&[".", "*"]) {
                self.refuse_path_after_star()?;
                path.push(Indirection::AllFields);
            } else if self.eat(".") {
                path.push(Indirection::Field(self.label()?));
            } else if self.eat("[") {
                path.push(self.subscript()?);
                self.expect("]")?;
            } else {
                return Ok(path);
            }
            // Each step wraps the ones before it once they are bound.
            if path.len() > MAX_DEPTH {
                return Err(too_deep(self.at()));
            }
        }
    }

    fn subscript(&mut self) -> Result<Indirection> {
        let lower = if self.peek() == ":" { None } else { Some(self.expr()?) };
        match (self.eat(":"), lower) {
            (false, Some(index)) => Ok(Indirection::Subscript(index)),
            (_, lower) => {
                Ok(Indirection::Slice { lower, upper: if self.peek() == "]" { None } else { Some(self.expr()?) } })
            }
        }
    }
}
