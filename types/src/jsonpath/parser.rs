//! From a path's text to its tree.

use super::lexer::{Lexer, Token, error_near};
use super::{Accessor, COMPARISON, Expr, LAST_LEVEL, Method, Operator, Path};
use crate::format::TypeCatalog;
use crate::json::{Builder, Jsonb};
use crate::numeric::Numeric;
use crate::{CompareOp, Error, Result, Type, bail, error};

/// Trees are read, printed and dropped by recursion, within the stack that is kept in reserve. An operator adds one to
/// the depth, and brackets add more, because they take more frames to read.
const MAX_DEPTH: usize = 1000;
const BRACKET_DEPTH: usize = 10;

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    depth: usize,
    in_filter: bool,
    in_subscript: bool,
    /// It is reported only if the syntax is right.
    misplaced: Option<&'static str>,
    catalog: Option<&'a dyn TypeCatalog>,
}

fn scalar(build: impl FnOnce(&mut Builder<'_>)) -> Vec<u8> {
    let mut bytes = Vec::new();
    build(&mut Builder::new(&mut bytes));
    bytes
}

fn number(value: &Numeric) -> Vec<u8> {
    scalar(|builder| builder.number(value))
}

fn string(text: &str) -> Vec<u8> {
    scalar(|builder| builder.string(text.as_bytes()))
}

impl Path {
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_checked(text, None)
    }

    /// With a catalog, the regular expressions in it are checked too.
    pub(crate) fn parse_checked(text: &str, catalog: Option<&dyn TypeCatalog>) -> Result<Self> {
        let lexer = Lexer::new(text);
        let mut parser = Parser {
            lexer,
            token: Token::End,
            depth: 0,
            in_filter: false,
            in_subscript: false,
            misplaced: None,
            catalog,
        };
        parser.advance()?;
        if parser.token == Token::End {
            return Err(crate::format::invalid_syntax(Type::JSONPATH, text));
        }
        let strict = !parser.eat("lax")? && parser.eat("strict")?;
        let expr = parser.binary(0)?;
        parser.require(parser.token == Token::End)?;
        parser.misplaced.map_or(Ok(Self { strict, expr }), |problem| Err(error!(SYNTAX_ERROR, "{problem}")))
    }
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>> {
        Ok(std::mem::replace(&mut self.token, self.lexer.next_token()?))
    }

    fn unexpected(&self) -> Error {
        error_near("syntax error", self.lexer.near)
    }

    fn require(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.unexpected()) }
    }

    /// A mark or a keyword.
    fn sees(&self, wanted: &str) -> bool {
        match &self.token {
            Token::Mark(mark) => *mark == wanted,
            Token::Word(word) => word.eq_ignore_ascii_case(wanted),
            _ => false,
        }
    }

    fn eat(&mut self, wanted: &str) -> Result<bool> {
        if self.sees(wanted) { self.advance().map(|_| true) } else { Ok(false) }
    }

    fn expect(&mut self, wanted: &str) -> Result<()> {
        self.eat(wanted).and_then(|found| self.require(found))
    }

    fn deepen(&mut self, by: usize) -> Result<()> {
        self.depth += by;
        if self.depth > MAX_DEPTH {
            bail!(STATEMENT_TOO_COMPLEX, "jsonpath is nested too deeply");
        }
        Ok(())
    }

    /// One that must, or must not, be a predicate.
    fn operand(&mut self, precedence: u8, is_predicate: bool) -> Result<Expr> {
        let expr = self.binary(precedence)?;
        self.require(expr.is_predicate() == is_predicate).map(|()| expr)
    }

    fn parenthesized(&mut self, is_predicate: bool) -> Result<Expr> {
        self.expect("(")?;
        let expr = self.operand(0, is_predicate)?;
        self.expect(")").map(|()| expr)
    }

    fn next_operator(&self) -> Option<Operator> {
        use Operator::*;
        match self.token {
            Token::Mark("==") => Some(Compare(CompareOp::Eq)),
            Token::Mark("!=") => Some(Compare(CompareOp::Ne)),
            Token::Mark(mark) => (CompareOp::from_symbol(mark).filter(|_| mark != "=").map(Compare)).or([
                Or, And, Add, Subtract, Multiply, Divide, Modulo,
            ]
            .into_iter()
            .find(|it| it.symbol() == mark)),
            _ => (self.sees("starts") || self.sees("like_regex")).then_some(StartsWith),
        }
    }

    fn binary(&mut self, least: u8) -> Result<Expr> {
        let depth = self.depth;
        self.deepen(BRACKET_DEPTH)?;
        let mut left = self.unary()?;
        while let Some(operator) = self.next_operator().filter(|operator| operator.precedence() >= least) {
            let joins_predicates = operator.precedence() < COMPARISON;
            self.require(left.is_predicate() == joins_predicates)?;
            self.deepen(1)?;
            if self.eat("like_regex")? {
                left = self.like_regex(left)?;
                continue;
            }
            self.advance()?;
            let right = match operator {
                Operator::StartsWith => {
                    self.expect("with")?;
                    self.require(matches!(self.token, Token::String(_) | Token::Variable(_)))?;
                    self.primary()?
                }
                _ => self.operand(operator.precedence() + 1, joins_predicates)?,
            };
            left = Expr::Binary(operator, Box::new(left), Box::new(right));
        }
        self.depth = depth;
        Ok(left)
    }

    fn string(&mut self) -> Result<String> {
        let Token::String(text) = self.token.clone() else { return Err(self.unexpected()) };
        self.advance().map(|_| text)
    }

    fn like_regex(&mut self, operand: Expr) -> Result<Expr> {
        let (pattern, written) = (self.string()?, if self.eat("flag")? { self.string()? } else { String::new() });
        if let Some(unknown) = written.chars().find(|flag| !"ismxq".contains(*flag)) {
            return Err(error!(SYNTAX_ERROR, "invalid input syntax for type jsonpath")
                .detail(format!("Unrecognized flag character \"{unknown}\" in LIKE_REGEX predicate.")));
        }
        if written.contains('x') && !written.contains('q') {
            bail!(FEATURE_NOT_SUPPORTED, "XQuery \"x\" flag (expanded regular expressions) is not implemented");
        }
        let flags: String = "ismxq".chars().filter(|flag| written.contains(*flag)).collect();
        self.catalog.map_or(Ok(()), |catalog| catalog.check_path_pattern(&pattern, &flags))?;
        Ok(Expr::LikeRegex { operand: Box::new(operand), pattern, flags })
    }

    fn unary(&mut self) -> Result<Expr> {
        if self.eat("!")? {
            let operand = if self.sees("exists") { self.unary()? } else { self.parenthesized(true)? };
            return Ok(Expr::Not(Box::new(operand)));
        }
        if self.eat("exists")? {
            return Ok(Expr::Exists(Box::new(self.parenthesized(false)?)));
        }
        if self.sees("+") || self.sees("-") {
            let negative = self.advance()? == Token::Mark("-");
            let operand = self.operand(super::SIGN, false)?;
            return Ok(match if let Expr::Literal(value) = &operand { Jsonb(value).number() } else { None } {
                Some(value) => Expr::Literal(number(&if negative { value.negated() } else { value })),
                None => Expr::Sign { negative, operand: Box::new(operand) },
            });
        }
        let (start, mut accessors) = match self.primary()? {
            Expr::Chain(start, accessors) => (*start, accessors),
            start => (start, Vec::new()),
        };
        if start.is_predicate() && accessors.is_empty() && self.eat("is")? {
            return self.expect("unknown").map(|()| Expr::IsUnknown(Box::new(start)));
        }
        while let Some(accessor) = self.accessor()? {
            accessors.push(accessor);
        }
        Ok(if accessors.is_empty() { start } else { Expr::Chain(Box::new(start), accessors) })
    }

    fn primary(&mut self) -> Result<Expr> {
        let expr = match &self.token {
            Token::Mark("(") => {
                self.advance()?;
                let inner = self.binary(0)?;
                return self.expect(")").map(|()| inner);
            }
            Token::Mark("$") => Expr::Root,
            Token::Mark("@") => Expr::Current,
            Token::Variable(name) => Expr::Variable(name.clone()),
            Token::String(text) => Expr::Literal(string(text)),
            Token::Number(value, _) => Expr::Literal(number(value)),
            Token::Word(word) if word == "null" => Expr::Literal(Jsonb::NULL.0.into()),
            Token::Word(word) if word == "true" || word == "false" => {
                Expr::Literal(Jsonb::boolean(word == "true").0.into())
            }
            _ if self.sees("last") => Expr::Last,
            _ => return Err(self.unexpected()),
        };
        self.misplaced = self.misplaced.or(match expr {
            Expr::Current if !self.in_filter => Some("@ is not allowed in root expressions"),
            Expr::Last if !self.in_subscript => Some("LAST is allowed only in array subscripts"),
            _ => None,
        });
        self.advance().map(|_| expr)
    }

    fn accessor(&mut self) -> Result<Option<Accessor>> {
        Ok(Some(if self.eat("?")? {
            let outer = std::mem::replace(&mut self.in_filter, true);
            let condition = self.parenthesized(true)?;
            self.in_filter = outer;
            Accessor::Filter(condition)
        } else if self.eat("[")? {
            let accessor = if self.eat("*")? { Accessor::AllElements } else { self.subscripts()? };
            self.expect("]").map(|()| accessor)?
        } else if self.eat(".")? {
            self.after_dot()?
        } else {
            return Ok(None);
        }))
    }

    fn subscripts(&mut self) -> Result<Accessor> {
        let (outer, mut subscripts) = (std::mem::replace(&mut self.in_subscript, true), Vec::new());
        while subscripts.is_empty() || self.eat(",")? {
            subscripts
                .push((self.operand(0, false)?, if self.eat("to")? { Some(self.operand(0, false)?) } else { None }));
        }
        self.in_subscript = outer;
        Ok(Accessor::Elements(subscripts))
    }

    fn after_dot(&mut self) -> Result<Accessor> {
        if self.eat("*")? {
            return Ok(Accessor::AllMembers);
        }
        if self.eat("**")? {
            if !self.eat("{")? {
                return Ok(Accessor::Descendants(0, LAST_LEVEL));
            }
            let first = self.level()?;
            let last = if self.eat("to")? { self.level()? } else { first };
            return self.expect("}").map(|()| Accessor::Descendants(first, last));
        }
        let method = Method::ALL.iter().find(|method| self.sees(method.name()));
        let (Token::Word(name) | Token::String(name)) = self.token.clone() else { return Err(self.unexpected()) };
        self.advance()?;
        match method {
            Some(&method) if self.eat("(")? => Ok(Accessor::Method(method, self.arguments(method)?)),
            _ => Ok(Accessor::Member(name)),
        }
    }

    fn integer(&mut self) -> Result<Numeric> {
        let Token::Number(value, true) = self.token.clone() else { return Err(self.unexpected()) };
        self.advance().map(|_| value)
    }

    fn level(&mut self) -> Result<u32> {
        if self.eat("last")? { Ok(LAST_LEVEL) } else { Ok(self.integer()?.to_integer::<i32>(Type::INT4)? as u32) }
    }

    fn arguments(&mut self, method: Method) -> Result<Vec<Vec<u8>>> {
        let mut arguments = Vec::new();
        match method {
            _ if self.sees(")") => {}
            Method::DateTime => arguments.push(string(&self.string()?)),
            Method::Time | Method::TimeTz | Method::Timestamp | Method::TimestampTz => {
                arguments.push(number(&self.integer()?))
            }
            Method::Decimal => {
                while arguments.is_empty() || self.eat(",")? {
                    let negative = !self.eat("+")? && self.eat("-")?;
                    arguments
                        .push(number(&self.integer().map(|value| if negative { value.negated() } else { value })?));
                }
                if arguments.len() > 2 {
                    return Err(error!(SYNTAX_ERROR, "invalid input syntax for type jsonpath")
                        .detail(".decimal() can only have an optional precision[,scale]."));
                }
            }
            _ => {}
        }
        self.expect(")").map(|()| arguments)
    }
}
