//! Expressions as SQL, spelled as PostgreSQL spells them.

mod constant;

pub use constant::literal;

use catalog::Table;
use expr::{ColumnId, Expr, Op, SubqueryId, Syntax, Test};
use functions::{Environment, FunctionRef};
use parser::quote_identifier;
use types::{Error, Result, Value};

/// What an expression refers to outside itself.
pub trait Scope {
    fn column(&self, id: ColumnId, printer: &Printer<'_>) -> Result<String>;

    fn subquery(&self, id: SubqueryId, operands: &[Expr], printer: &Printer<'_>) -> Result<String>;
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
    let mut expr = expr;
    while matches!(cast_syntax(expr), Some(Syntax::ImplicitCast | Syntax::HiddenCast)) {
        expr = &expr.args[0];
    }
    Printer { scope: &TableScope(table), environment, pretty }.print(expr)
}

struct TableScope<'a>(Option<&'a Table>);

impl Scope for TableScope<'_> {
    fn column(&self, id: ColumnId, _: &Printer<'_>) -> Result<String> {
        let column = self.0.and_then(|table| table.columns.get(id.0 as usize));
        let column = column.ok_or_else(|| Error::unsupported("printing a column without its table"))?;
        Ok(quote_identifier(&column.name).into_owned())
    }

    fn subquery(&self, _: SubqueryId, _: &[Expr], _: &Printer<'_>) -> Result<String> {
        Err(Error::unsupported("printing a subquery outside its query"))
    }
}

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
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
        runtime::check_stack()?;
        let expr = visible(expr);
        let text = self.bare(expr)?;
        Ok(if self.pretty || binding(expr) == Binding::Atom { text } else { format!("({text})") })
    }

    pub fn list(&self, exprs: &[Expr]) -> Result<String> {
        Ok(exprs.iter().map(|expr| self.print(expr)).collect::<Result<Vec<_>>>()?.join(", "))
    }

    /// In parentheses unless it binds at least as tightly as `least`.
    fn operand(&self, expr: &Expr, least: Binding) -> Result<String> {
        let text = self.print(expr)?;
        Ok(if self.pretty && binding(visible(expr)) < least { format!("({text})") } else { text })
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
            Op::Relabel(_) => self.cast(expr)?,
            Op::Call(_, syntax) if syntax.is_cast() => self.cast(expr)?,
            Op::Call(function, syntax) if let Some(routine) = function.routine.filter(|_| !syntax.is_cast()) => {
                let name = self
                    .environment
                    .format()
                    .names
                    .and_then(|names| names.name_of(types::Type::REGPROCEDURE, routine.oid));
                let name = name
                    .as_deref()
                    .and_then(|signature| signature.rsplit_once('('))
                    .map_or(&*routine.name, |(name, _)| name);
                format!("{name}({})", self.list(&expr.args)?)
            }
            Op::Call(function, Syntax::Keyword) => function.name.to_uppercase(),
            Op::Call(function, Syntax::Operator) => self.operator(function.symbol.unwrap_or(function.name), expr)?,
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
            Op::Case => self.case(args)?,
            Op::Coalesce => return call("COALESCE"),
            Op::NullIf => return call("NULLIF"),
            Op::Greatest => return call("GREATEST"),
            Op::Least => return call("LEAST"),
            Op::Row => return call("ROW"),
            Op::Quantified { test, all } => {
                let symbol = match test {
                    Test::Compare(op) => op.symbol(),
                    Test::Call(function) => function.symbol.unwrap_or(function.name),
                };
                format!("{} {symbol} {} ({})", atom(0)?, if *all { "ALL" } else { "ANY" }, self.print(&args[1])?)
            }
            Op::Array if args.is_empty() => format!("ARRAY[]::{}", expr.ty.sql_name()),
            Op::Array => format!("ARRAY[{}]", self.list(args)?),
            Op::Field(position) => format!("({}).f{}", self.print(&args[0])?, position + 1),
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
        Ok(format!("{text}::{}", expr.ty.sql_name()))
    }

    fn function(&self, function: FunctionRef, args: &[Expr]) -> Result<String> {
        let subscripted = || {
            let array = self.print(&args[0])?;
            Ok::<_, Error>(if args[0].as_column().is_some() { array } else { format!("({array})") })
        };
        if let ("extract", [field, source]) = (function.name, args)
            && let Some(field) = field.as_constant().and_then(Value::as_str)
            && field.bytes().all(|byte| byte.is_ascii_alphabetic())
        {
            return Ok(format!("EXTRACT({field} FROM {})", self.print(source)?));
        }
        match (function.name, args) {
            ("array_element", [_, subscripts @ ..]) => {
                subscripts.iter().try_fold(subscripted()?, |text, each| Ok(format!("{text}[{}]", self.print(each)?)))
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
            (name, _) => Ok(format!("{}({})", quote_identifier(name), self.list(args)?)),
        }
    }

    fn case(&self, args: &[Expr]) -> Result<String> {
        let mut text = String::from("CASE");
        for arm in args.chunks(2) {
            text += &match arm {
                [condition, result] => format!(" WHEN {} THEN {}", self.print(condition)?, self.print(result)?),
                _ => format!(" ELSE {}", self.print(&arm[0])?),
            };
        }
        Ok(text + " END")
    }
}

/// The scope inside an [`Op::Let`].
struct Bound<'a> {
    id: ColumnId,
    text: String,
    outer: &'a dyn Scope,
}

impl Scope for Bound<'_> {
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

fn visible(expr: &Expr) -> &Expr {
    if cast_syntax(expr) == Some(Syntax::HiddenCast) { visible(&expr.args[0]) } else { expr }
}

fn binding(expr: &Expr) -> Binding {
    match &expr.op {
        Op::Or => Binding::Or,
        Op::And => Binding::And,
        Op::Not if !matches!(expr.args[0].op, Op::IsNull | Op::Is(_)) => Binding::Not,
        Op::Call(function, Syntax::Operator) => match (function.symbol, expr.args.len()) {
            (Some("+" | "-"), 2) => Binding::Sum,
            (Some("*" | "/" | "%"), 2) => Binding::Product,
            _ => Binding::Operator,
        },
        Op::Not | Op::Compare(_) | Op::IsNull | Op::Is(_) | Op::IsDistinct | Op::Quantified { .. } => Binding::Operator,
        _ => Binding::Atom,
    }
}
