//! Expressions as SQL, spelled as PostgreSQL spells them.

mod constant;
mod forms;
mod json;
mod json_forms;
mod layout;
mod names;
mod query;
mod sources;
mod statement;

pub use constant::literal;

use catalog::Table;
use expr::{ColumnId, Expr, Op, SubqueryId, Syntax, Test};
use functions::{Environment, FunctionRef};
use parser::quote_identifier;
use types::{Error, Result, Value};

use layout::{Indentation, STEP};
pub use query::policy_condition;
pub use query::view_definition;
pub use statement::{body_statement, rule_definition};

/// What an expression refers to outside itself.
pub trait Scope {
    fn column(&self, id: ColumnId, printer: &Printer<'_>) -> Result<String>;

    fn subquery(&self, id: SubqueryId, operands: &[Expr], printer: &Printer<'_>) -> Result<String>;

    /// `None` keeps everything on one line.
    fn indentation(&self) -> Option<&Indentation> {
        None
    }

    /// The text of an expression that the scope knows better, which needs no parentheses.
    fn spelled(&self, _expr: &Expr, _printer: &Printer<'_>) -> Result<Option<String>> {
        Ok(None)
    }
}

#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub scope: &'a dyn Scope,
    pub environment: &'a dyn Environment,
    /// Leaves out the parentheses that precedence makes needless.
    pub pretty: bool,
}

/// An expression that the catalog stores with a table: a default, a check, an index's key or its predicate.
pub fn stored_expression(
    expr: &Expr,
    table: Option<&Table>,
    pretty: bool,
    environment: &dyn Environment,
) -> Result<String> {
    let (bare, scope) = (without_implicit_casts(expr), &TableScope(table, Indentation::default()));
    Printer { scope, environment, pretty }
        .operand(bare, if bare == visible(expr) { Binding::Quantified } else { Binding::Atom })
        .map(|text| layout::finish(&text))
}

/// What follows a sort key.
pub fn order_suffix(order: types::SortOrder) -> &'static str {
    match (order.descending, order.nulls_first) {
        (false, false) => "",
        (false, true) => " NULLS FIRST",
        (true, true) => " DESC",
        (true, false) => " DESC NULLS LAST",
    }
}

struct TableScope<'a>(Option<&'a Table>, Indentation);

impl Scope for TableScope<'_> {
    fn indentation(&self) -> Option<&Indentation> {
        Some(&self.1)
    }
    fn column(&self, id: ColumnId, _: &Printer<'_>) -> Result<String> {
        let column = self.0.and_then(|table| table.columns.get(id.0 as usize));
        let column = column.ok_or_else(|| Error::unsupported("printing a column without its table"))?;
        // A domain's constraints are over a table that is not in the catalog.
        let is_domain_value = column.name == "value" && self.0.is_some_and(|table| table.name.is_empty());
        Ok(if is_domain_value { "VALUE".into() } else { quote_identifier(&column.name).into_owned() })
    }

    fn subquery(&self, _: SubqueryId, _: &[Expr], _: &Printer<'_>) -> Result<String> {
        Err(Error::unsupported("printing a subquery outside its query"))
    }
}

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Quantified,
    Or,
    And,
    Not,
    Operator,
    Sum,
    Product,
    Atom,
}

impl Printer<'_> {
    pub fn print(&self, expr: &Expr) -> Result<String> {
        self.operand(expr, Binding::Quantified)
    }

    pub fn type_name(&self, ty: types::Type) -> String {
        self.environment.format().type_name(ty)
    }

    /// With its dot, for an extension's function that the search path does not reach.
    fn qualifier(&self, function: FunctionRef) -> Option<String> {
        self.environment.extension_qualifier(functions::registry().extension_of(function)?)
    }

    fn function_name(&self, function: FunctionRef) -> String {
        let Some(routine) = function.routine else {
            return self.qualifier(function).unwrap_or_default() + &quote_identifier(function.name);
        };
        let signature =
            self.environment.format().names.and_then(|names| names.name_of(types::Type::REGPROCEDURE, routine.oid));
        // The list of types may have parentheses of its own, but only between quotes.
        let mut is_quoted = false;
        let ends_name = |character| {
            is_quoted ^= character == '"';
            character == '(' && !is_quoted
        };
        signature.as_deref().and_then(|signature| signature.split(ends_name).next()).unwrap_or(&routine.name).into()
    }

    pub fn list(&self, exprs: &[Expr]) -> Result<String> {
        Ok(exprs.iter().map(|expr| self.print(expr)).collect::<Result<Vec<_>>>()?.join(", "))
    }

    /// For a place where `t.*` would stand for its columns.
    fn value(&self, expr: &Expr) -> Result<String> {
        let text = self.print(expr)?;
        Ok(if text.ends_with(".*") { format!("{text}::{}", self.type_name(expr.ty)) } else { text })
    }

    fn values(&self, exprs: &[Expr]) -> Result<String> {
        Ok(exprs.iter().map(|expr| self.value(expr)).collect::<Result<Vec<_>>>()?.join(", "))
    }

    /// In parentheses unless it binds at least as tightly as `least`.
    fn operand(&self, expr: &Expr, least: Binding) -> Result<String> {
        runtime::check_stack()?;
        if let Some(text) = self.scope.spelled(expr, self)? {
            return Ok(text);
        }
        if cast_syntax(expr) == Some(Syntax::HiddenCast) {
            return self.operand(&expr.args[0], least);
        }
        let text = self.bare(expr)?;
        Ok(if binding(expr) < if self.pretty { least } else { Binding::Atom } { format!("({text})") } else { text })
    }

    fn bare(&self, expr: &Expr) -> Result<String> {
        let args = &expr.args[..];
        let atom = |position: usize| self.operand(&args[position], Binding::Atom);
        let call = |name: &str| Ok(format!("{name}({})", self.list(args)?));
        Ok(match &expr.op {
            Op::Const(value) => constant::labelled(value, expr.ty, self.environment),
            Op::Column(id) => self.scope.column(*id, self)?,
            Op::Parameter(number) => format!("${}", number + 1),
            Op::Subquery(id) => self.scope.subquery(*id, args, self)?,
            Op::Relabel(Syntax::Collate) | Op::Call(_, Syntax::Collate) => {
                let (names, collation) = (self.environment.format().names, expr.ty.collation());
                let name = names.and_then(|names| names.name_of(types::Type::REGCOLLATION, collation.oid()));
                format!("{} COLLATE {}", atom(0)?, name.unwrap_or_else(|| collation.to_string()))
            }
            Op::Relabel(Syntax::Keyword) => "tableoid".into(),
            Op::Relabel(_) => self.cast(expr)?,
            Op::Call(_, syntax) if syntax.is_cast() => self.cast(expr)?,

            Op::Call(function, Syntax::Keyword) => function.name.to_uppercase(),
            Op::Call(function, Syntax::Operator) if let Some(qualifier) = self.qualifier(*function) => {
                self.operator(&format!("OPERATOR({qualifier}{})", function.symbol.unwrap_or(function.name)), expr)?
            }
            Op::Call(function, Syntax::Operator) => self.operator(function.symbol.unwrap_or(function.name), expr)?,
            Op::Call(function, _) if function.hidden && matches!(function.name, "make_range" | "make_multirange") => {
                return call(&self.type_name(expr.ty));
            }
            Op::Call(function, _)
                if function.hidden
                    && let Some(sql) = self.json(function.name, expr)? =>
            {
                sql
            }
            Op::Call(function, _) => self.function(*function, args)?,
            Op::Compare(op) => self.operator(op.symbol(), expr)?,
            Op::And | Op::Or => {
                let operands = args.iter().map(|arg| self.operand(arg, binding(expr))).collect::<Result<Vec<_>>>()?;
                operands.join(if expr.op == Op::And { " AND " } else { " OR " })
            }
            Op::Not => match args[0].op {
                Op::IsNull | Op::Is(_) => self.test(&args[0], "NOT ")?,
                _ => format!("NOT {}", self.operand(&args[0], Binding::Not)?),
            },
            Op::IsNull | Op::Is(_) => self.test(expr, "")?,
            Op::IsDistinct => format!("{} IS DISTINCT FROM {}", atom(0)?, atom(1)?),
            Op::Case => self.case(None, args)?,
            Op::Coalesce => return call("COALESCE"),
            Op::NullIf => return call("NULLIF"),
            Op::Greatest => return call("GREATEST"),
            Op::Least => return call("LEAST"),
            Op::Row if expr.ty.is_composite() => {
                let fields =
                    args.iter().filter(|field| field.ty != types::record::DROPPED).cloned().collect::<Vec<_>>();
                format!("ROW({})::{}", self.values(&fields)?, self.type_name(expr.ty))
            }
            Op::Row => format!("ROW({})", self.values(args)?),
            Op::Quantified { test, all } => {
                let symbol = match test {
                    Test::Compare(op) => op.symbol(),
                    Test::Call(function) => function.symbol.unwrap_or(function.name),
                };
                let mut array = self.print(&args[1])?;
                // Without the cast it would read as the other kind of ANY.
                if matches!(visible(&args[1]).op, Op::Subquery(_)) && array.starts_with('(') {
                    array = format!("({array})::{}", self.type_name(args[1].ty));
                }
                format!("{} {symbol} {} ({array})", atom(0)?, if *all { "ALL" } else { "ANY" })
            }
            Op::Array if args.is_empty() => format!("ARRAY[]::{}", self.type_name(expr.ty)),
            Op::Array => format!("ARRAY[{}]", self.list(args)?),
            Op::Field(position) => {
                let format = self.environment.format();
                let row = format.catalog().and_then(|catalog| catalog.row_type(args[0].ty)).ok();
                let name =
                    row.and_then(|row| row.attribute(*position as usize)).map(|(name, _)| quote_identifier(name));
                format!("({}).{}", self.print(&args[0])?, name.unwrap_or_else(|| format!("f{}", position + 1).into()))
            }
            Op::Let(id) => {
                let scope = Bound { id: *id, text: atom(0)?, outer: self.scope };
                Printer { scope: &scope, ..*self }.operand(&args[1], Binding::Atom)?
            }
        })
    }

    fn test(&self, test: &Expr, negation: &str) -> Result<String> {
        let what = match test.op {
            Op::Is(true) => "TRUE",
            Op::Is(false) => "FALSE",
            _ => "NULL",
        };
        Ok(format!("{} IS {negation}{what}", self.operand(&test.args[0], Binding::Atom)?))
    }

    fn operator(&self, symbol: &str, expr: &Expr) -> Result<String> {
        let (left, right) = match binding(expr) {
            Binding::Sum => (Binding::Sum, Binding::Product),
            Binding::Product => (Binding::Product, Binding::Atom),
            _ => (Binding::Atom, Binding::Atom),
        };
        Ok(match &expr.args[..] {
            [first, second] => format!("{} {symbol} {}", self.operand(first, left)?, self.operand(second, right)?),
            args => format!("{symbol} {}", self.operand(&args[0], Binding::Atom)?),
        })
    }

    fn cast(&self, expr: &Expr) -> Result<String> {
        // A change of type and then of modifier is written as one cast.
        let mut operand = visible(&expr.args[0]);
        if cast_syntax(operand).is_some() && operand.ty == expr.ty.plain() && expr.ty.typmod() >= 0 {
            operand = visible(&operand.args[0]);
        }
        let text = match operand.as_constant() {
            Some(value) if operand.ty == expr.ty.plain() => constant::literal(value, operand.ty, self.environment).0,
            _ if self.pretty => self.operand(operand, Binding::Atom)?,
            _ => format!("({})", self.print(operand)?),
        };
        Ok(format!("{text}::{}", self.type_name(expr.ty)))
    }

    fn function(&self, function: FunctionRef, args: &[Expr]) -> Result<String> {
        let subscripted = || {
            let array = self.print(&args[0])?;
            Ok::<_, Error>(if args[0].as_column().is_some() { array } else { format!("({array})") })
        };
        if function.name == "extract"
            && let Some(text) = self.extract(args)?
        {
            return Ok(text);
        }
        match (function.name, args) {
            ("row_is_null", [row, negated]) => {
                let negation = if negated.as_constant() == Some(&Value::Bool(true)) { "NOT " } else { "" };
                Ok(format!("({} IS {negation}NULL)", self.operand(row, Binding::Atom)?))
            }
            (
                "array_element" | "jsonb_element" | "point_subscript" | "line_subscript" | "ends_subscript",
                [_, subscripts @ ..],
            ) => subscripts.iter().try_fold(subscripted()?, |text, each| Ok(format!("{text}[{}]", self.print(each)?))),
            ("variadic_call" | "stable_variadic_call", [name, fixed @ .., array]) => {
                let name = quote_identifier(name.as_constant().and_then(Value::as_str).unwrap_or_default());
                let comma = if fixed.is_empty() { "" } else { ", " };
                Ok(format!("{name}({}{comma}VARIADIC {})", self.list(fixed)?, self.print(array)?))
            }
            ("array_slice", [_, bounds @ ..]) => {
                let bound = |bound: &Expr| match bound.as_constant() {
                    Some(Value::I32(i32::MIN | i32::MAX)) => Ok(String::new()),
                    _ => self.print(bound),
                };
                bounds.chunks(2).try_fold(subscripted()?, |text, pair| {
                    Ok(format!("{text}[{}:{}]", bound(&pair[0])?, bound(&pair[1])?))
                })
            }
            _ => {
                // The binder passes a domain's value as it is, where PostgreSQL shows a cast to the base type.
                let shown = |(position, arg): (usize, &Expr)| {
                    let base = arg.ty.plain();
                    if arg.ty.domain().is_some()
                        && function.routine.is_none()
                        && function.args.get(position) == Some(&base)
                    {
                        return Expr::new(Op::Relabel(Syntax::ImplicitCast), vec![arg.clone()], base);
                    }
                    arg.clone()
                };
                let args: Vec<_> = args.iter().enumerate().map(shown).collect();
                Ok(format!("{}({})", self.function_name(function), self.list(&args)?))
            }
        }
    }

    fn case(&self, operand: Option<&str>, args: &[Expr]) -> Result<String> {
        let line = |keyword: &str, before, after| match self.scope.indentation() {
            Some(indentation) => indentation.line(keyword, before, after, 0),
            None if keyword == "CASE" => keyword.into(),
            None => format!(" {keyword}"),
        };
        let mut text = line("CASE", 0, STEP / 2) + &operand.map(|operand| format!(" {operand}")).unwrap_or_default();
        for arm in args.chunks(2) {
            text += &match arm {
                [condition, result] => {
                    format!("{} {} THEN {}", line("WHEN", 0, 0), self.print(condition)?, self.print(result)?)
                }
                _ => format!("{} {}", line("ELSE", 0, 0), self.print(&arm[0])?),
            };
        }
        Ok(text + &line("END", -STEP / 2, 0))
    }

    fn extract(&self, args: &[Expr]) -> Result<Option<String>> {
        let field = args.first().and_then(Expr::as_constant).and_then(Value::as_str);
        let field = field.filter(|field| args.len() == 2 && field.bytes().all(|byte| byte.is_ascii_alphabetic()));
        field.map(|field| Ok(format!("EXTRACT({field} FROM {})", self.print(&args[1])?))).transpose()
    }
}

/// The scope inside an [`Op::Let`].
struct Bound<'a> {
    id: ColumnId,
    text: String,
    outer: &'a dyn Scope,
}

impl Scope for Bound<'_> {
    fn indentation(&self) -> Option<&Indentation> {
        self.outer.indentation()
    }

    fn spelled(&self, expr: &Expr, printer: &Printer<'_>) -> Result<Option<String>> {
        self.outer.spelled(expr, printer)
    }
    fn column(&self, id: ColumnId, printer: &Printer<'_>) -> Result<String> {
        if id == self.id { Ok(self.text.clone()) } else { self.outer.column(id, printer) }
    }

    fn subquery(&self, id: SubqueryId, operands: &[Expr], printer: &Printer<'_>) -> Result<String> {
        self.outer.subquery(id, operands, printer)
    }
}

fn cast_syntax(expr: &Expr) -> Option<Syntax> {
    match expr.op {
        Op::Relabel(syntax) => Some(syntax),
        Op::Call(_, syntax) if syntax.is_cast() => Some(syntax),
        _ => None,
    }
}

fn without_implicit_casts(mut expr: &Expr) -> &Expr {
    while matches!(cast_syntax(expr), Some(Syntax::ImplicitCast | Syntax::HiddenCast)) {
        expr = &expr.args[0];
    }
    expr
}

fn visible(expr: &Expr) -> &Expr {
    if cast_syntax(expr) == Some(Syntax::HiddenCast) { visible(&expr.args[0]) } else { expr }
}

fn binding(expr: &Expr) -> Binding {
    match &expr.op {
        Op::Relabel(Syntax::Collate) | Op::Call(_, Syntax::Collate) => Binding::Operator,
        Op::Or => Binding::Or,
        Op::And => Binding::And,
        Op::Not if !matches!(expr.args[0].op, Op::IsNull | Op::Is(_)) => Binding::Not,
        Op::Call(function, Syntax::Operator) => match (function.symbol, expr.args.len()) {
            (Some("+" | "-"), 2) => Binding::Sum,
            (Some("*" | "/" | "%"), 2) => Binding::Product,
            _ => Binding::Operator,
        },
        Op::Not | Op::Compare(_) | Op::IsNull | Op::Is(_) | Op::IsDistinct => Binding::Operator,
        Op::Call(function, _) if function.hidden && function.name == "sql_is_json" => Binding::Operator,
        Op::Quantified { .. } => Binding::Quantified,
        _ => Binding::Atom,
    }
}
