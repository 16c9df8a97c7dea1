//! Type names, with SQL's special spellings.

use types::{Result, error};

use super::Parser;
use crate::ast::{Expr, ExprKind, Literal, TypeName};
use crate::lexer::Kind;

/// An interval's fields, largest first, with their bits in its type modifier.
const INTERVAL_FIELDS: [(&str, i32); 6] =
    [("year", 1 << 2), ("month", 1 << 1), ("day", 1 << 3), ("hour", 1 << 10), ("minute", 1 << 11), ("second", 1 << 12)];
const ALL_INTERVAL_FIELDS: i32 = 0x7FFF;

fn modifier(value: i32, at: usize) -> Expr {
    Expr { kind: ExprKind::Literal(Literal::Integer(value.into())), at }
}

impl Parser<'_> {
    pub fn type_name(&mut self) -> Result<TypeName> {
        if self.peek() == "setof" {
            return Err(self.unsupported("SETOF"));
        }
        let mut type_name = match self.special_type(true)? {
            Some(type_name) => type_name,
            None => TypeName {
                name: self.function_name()?,
                modifiers: self.optional_parenthesized_list(Self::expr)?,
                is_array: false,
            },
        };
        type_name.is_array = self.eat("array");
        // PostgreSQL enforces neither the number of dimensions nor their sizes.
        while self.eat("[") {
            if self.peek() != "]" {
                self.small_integer()?;
            }
            self.expect("]")?;
            type_name.is_array = true;
        }
        Ok(type_name)
    }

    /// Whether a literal such as `timestamp(3) '…'` begins here, and not a column that is named like a type.
    pub(super) fn sees_special_literal(&self) -> bool {
        let goes_on = match (self.peek(), self.peek_at(1)) {
            ("double", next) => return next == "precision",
            ("national", next) => return matches!(next, "char" | "character"),
            ("int" | "integer" | "smallint" | "bigint" | "real" | "boolean" | "json", _) => false,
            ("float" | "decimal" | "dec" | "numeric" | "varchar" | "interval", next) => next == "(",
            ("bit" | "char" | "character" | "nchar", next) => matches!(next, "(" | "varying"),
            ("time" | "timestamp", "with" | "without") => self.peek_at(2) == "time",
            ("time" | "timestamp", next) => next == "(",
            _ => return false,
        };
        goes_on || self.token(1).kind == Kind::String
    }

    pub(super) fn special_literal(&mut self) -> Result<Expr> {
        let mut target = self.special_type(false)?.ok_or_else(|| self.unexpected())?;
        let text = self.string_literal()?;
        if target.name.name == "interval" && target.modifiers.is_empty() {
            target.modifiers = self.interval_fields()?;
        }
        Ok(Expr { at: target.name.at, kind: ExprKind::Cast { operand: Box::new(text), target: Box::new(target) } })
    }

    /// `is_declaration` is false before a literal, where `char` has no length and an interval's fields come later.
    fn special_type(&mut self, is_declaration: bool) -> Result<Option<TypeName>> {
        let at = self.at();
        let mut modifiers = Vec::new();
        let first = self.peek();
        let mut name = match first {
            "int" | "integer" => "int4",
            "smallint" => "int2",
            "bigint" => "int8",
            "real" => "float4",
            "boolean" => "bool",
            "float" => "float8",
            "double" if self.peek_at(1) == "precision" => "float8",
            "decimal" | "dec" | "numeric" => "numeric",
            "char" | "character" | "nchar" | "national" => "bpchar",
            "json" | "bit" | "varchar" | "time" | "timestamp" | "interval" => first,
            _ => return Ok(None),
        };
        self.advance();
        match first {
            "double" => self.advance(),
            "national" => self.expect_one_of(&[("char", ()), ("character", ())])?,
            "float" => name = self.float_type()?,
            _ => {}
        }
        match name {
            "numeric" => modifiers = self.optional_parenthesized_list(Self::expr)?,
            "bit" | "bpchar" | "varchar" => {
                let varying = name == "varchar" || self.eat("varying");
                modifiers = match name {
                    "bit" => self.optional_parenthesized_list(Self::expr)?,
                    _ => self.precision()?.map(|length| modifier(length, at)).into_iter().collect(),
                };
                if varying {
                    name = if name == "bit" { "varbit" } else { "varchar" };
                } else if modifiers.is_empty() && is_declaration {
                    modifiers.push(modifier(1, at));
                }
            }
            "time" | "timestamp" => {
                modifiers.extend(self.precision()?.map(|digits| modifier(digits, at)));
                if self.peek_at(1) == "time" {
                    if self.eat_phrase(&["with", "time", "zone"])? {
                        name = if name == "time" { "timetz" } else { "timestamptz" };
                    } else {
                        self.eat_phrase(&["without", "time", "zone"])?;
                    }
                }
            }
            "interval" => match self.precision()? {
                Some(digits) => modifiers = vec![modifier(ALL_INTERVAL_FIELDS, at), modifier(digits, at)],
                None if is_declaration => modifiers = self.interval_fields()?,
                None => {}
            },
            _ => {}
        }
        Ok(Some(TypeName { modifiers, ..TypeName::system(name, at) }))
    }

    pub(super) fn precision(&mut self) -> Result<Option<i32>> {
        if self.peek() == "(" { self.parenthesized(Self::small_integer).map(Some) } else { Ok(None) }
    }

    fn float_type(&mut self) -> Result<&'static str> {
        let at = self.token(1).start;
        let bound = match self.precision()? {
            Some(1..=24) => return Ok("float4"),
            Some(25..=53) | None => return Ok("float8"),
            Some(0) => "at least 1 bit",
            Some(_) => "less than 54 bits",
        };
        Err(error!(INVALID_PARAMETER_VALUE, "precision for type float must be {bound}").at(at))
    }

    pub(super) fn interval_fields(&mut self) -> Result<Vec<Expr>> {
        let at = self.at();
        let field = |key| INTERVAL_FIELDS.iter().position(|(name, _)| *name == key);
        let Some(first) = field(self.peek()) else { return Ok(Vec::new()) };
        self.advance();
        // A range stays within years and months, or within days and the time of day.
        let smallest = if first < 2 { 1 } else { 5 };
        let mut last = first;
        if first < smallest && self.eat("to") {
            last =
                field(self.peek()).filter(|&last| first < last && last <= smallest).ok_or_else(|| self.unexpected())?;
            self.advance();
        }
        let mut modifiers = vec![modifier(INTERVAL_FIELDS[first..=last].iter().map(|(_, bit)| bit).sum(), at)];
        if INTERVAL_FIELDS[last].0 == "second" {
            modifiers.extend(self.precision()?.map(|digits| modifier(digits, at)));
        }
        Ok(modifiers)
    }
}
