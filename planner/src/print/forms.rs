//! The expressions of a view whose bound values do not show how they were written: columns, calls and subqueries.

use expr::{ColumnId, Expr, Op, SubqueryId};
use parser::ast::{self, ExprKind, FrameBound, FrameExclusion, Quantifier};
use parser::quote_identifier;
use types::Result;

use super::layout::Indentation;
use super::query::{QueryPrinter, Results, joined, unprintable};
use super::{Binding, Printer, Scope};
use crate::bind::trace::Form;

impl Scope for QueryPrinter<'_> {
    fn column(&self, _: ColumnId, _: &Printer<'_>) -> Result<String> {
        Err(unprintable())
    }

    fn subquery(&self, _: SubqueryId, _: &[Expr], _: &Printer<'_>) -> Result<String> {
        Err(unprintable())
    }

    fn indentation(&self) -> Option<&Indentation> {
        Some(&self.indentation).filter(|it| !it.is_flat())
    }

    fn spelled(&self, expr: &Expr, printer: &Printer<'_>) -> Result<Option<String>> {
        if let Op::Parameter(index) = expr.op {
            return Ok(self.parameter(index));
        }
        let Some(form) = self.form(expr) else { return Ok(None) };
        Ok(Some(match form {
            Form::Column(column) => match self.column_name(column)? {
                (Some(range), name) if self.qualifies_columns() => {
                    format!("{}.{}", quote_identifier(&range), quote_identifier(&name))
                }
                (_, name) => quote_identifier(&name).into(),
            },
            Form::WholeRow(range) => {
                format!("{}.*", quote_identifier(&self.range(*range)?.printed.ok_or_else(unprintable)?))
            }
            Form::Written(written) => self.as_written(written, expr, printer)?,
        }))
    }
}

impl<'a> QueryPrinter<'a> {
    pub fn printer(&self) -> Printer<'_> {
        Printer { scope: self, environment: self.host.environment(), pretty: self.pretty }
    }

    /// The nearest form that has this value. A constant has none, since any number of them may be equal to it.
    pub fn form(&self, value: &Expr) -> Option<&'a Form> {
        let (forms, (start, end)) = (&self.trace.forms, self.near.get());
        let mut nearest_first = forms[start..end].iter().rev().chain(forms.iter().rev());
        nearest_first.find(|(other, _)| other == value && value.as_constant().is_none()).map(|(_, form)| form)
    }

    pub fn expression(&self, value: &Expr) -> Result<String> {
        self.printer().print(value)
    }

    pub fn with_value(&self, written: &ast::Expr, print: impl FnOnce(&Expr) -> Result<String>) -> Result<String> {
        let (value, forms) = self.trace.value(written).ok_or_else(unprintable)?;
        self.within(forms.clone(), || print(&self.typed(value, written.at)))
    }

    /// Without the casts that its place adds.
    pub fn written(&self, written: &ast::Expr) -> Result<String> {
        self.with_value(written, |value| self.expression(value))
    }

    pub fn sort_keys(&self, keys: &[ast::SortKey]) -> Result<String> {
        joined(keys, |key| self.sorted(key, self.with_value(&key.value, |value| self.key(value))?))
    }

    fn as_written(&self, written: &ast::Expr, value: &Expr, printer: &Printer<'_>) -> Result<String> {
        let subquery = |query| self.query(query, Results { names: &[], visible: false });
        Ok(match &written.kind {
            ExprKind::Function(call) => self.call(call, written.at, printer)?,
            ExprKind::Json(json) if let ast::JsonExpr::Construct { constructor, aggregate } = &**json => {
                self.json_constructor(constructor, aggregate.as_ref(), value.ty)?
            }
            ExprKind::Exists(query) => format!("(EXISTS ({}))", subquery(query)?),
            ExprKind::Subquery(query) => format!("({})", subquery(query)?),
            ExprKind::ArraySubquery(query) => format!("ARRAY({})", subquery(query)?),
            ExprKind::QuantifiedSubquery { left, operator, quantifier, query } => {
                let operands = if value.op == Op::Not { &value.args[0].args } else { &value.args };
                let left = match &left.kind {
                    ExprKind::Row { fields, .. } => {
                        format!("({})", printer.list(operands.get(..fields.len()).ok_or_else(unprintable)?)?)
                    }
                    _ => printer.operand(operands.first().ok_or_else(unprintable)?, Binding::Sum)?,
                };
                let test = match quantifier {
                    Quantifier::Any if operator.symbol == "=" => "IN".into(),
                    Quantifier::Any => format!("{} ANY", operator.symbol),
                    Quantifier::All => format!("{} ALL", operator.symbol),
                };
                format!("({left} {test} ({}))", subquery(query)?)
            }
            ExprKind::Grouping(keys) => format!("GROUPING({})", joined(keys, |key| self.written(key))?),
            ExprKind::Indirection { base, path } => {
                path.iter().try_fold(self.written(base)?, |sql, step| match step {
                    ast::Indirection::Field(name) => Ok(format!("({sql}).{}", quote_identifier(name))),
                    _ => Err(unprintable()),
                })?
            }
            ExprKind::Case { operand: Some(operand), .. } => {
                let case = if let Op::Let(_) = value.op { &value.args[1] } else { value };
                let mut arms = case.args.clone();
                for arm in arms.chunks_exact_mut(2) {
                    arm[0] = arm[0].args.get(1).ok_or_else(unprintable)?.clone();
                }
                printer.case(Some(&self.written(operand)?), &arms)?
            }
            _ => return Err(unprintable()),
        })
    }

    fn call(&self, call: &ast::FunctionCall, at: usize, printer: &Printer<'_>) -> Result<String> {
        let (function, args) = self.trace.calls.get(&at).ok_or_else(unprintable)?;
        let mut given = Vec::new();
        for (place, argument) in call.arguments.iter().enumerate() {
            given.push(match &argument.name {
                _ if call.variadic && place + 1 == call.arguments.len() => {
                    format!("VARIADIC {}", self.written(&argument.value)?)
                }
                Some(name) => {
                    let place =
                        function.arg_names.iter().position(|each| *each == name.name).ok_or_else(unprintable)?;
                    format!(
                        "{} => {}",
                        quote_identifier(&name.name),
                        printer.print(args.get(place).ok_or_else(unprintable)?)?
                    )
                }
                None if args.len() < call.arguments.len() => self.written(&argument.value)?,
                None => printer.print(&args[place])?,
            });
        }
        let is_standard_syntax = call.name.schema.as_deref() == Some("pg_catalog") && call.name.at == at;
        if let Some(sql) = is_standard_syntax
            .then(|| standard_syntax(function.name, &args[..given.len().min(args.len())], printer))
            .transpose()?
            .flatten()
        {
            return Ok(sql);
        }
        let mut inside = if call.star { "*".into() } else { given.join(", ") };
        if call.distinct {
            inside.insert_str(0, "DISTINCT ");
        }
        if !call.order_by.is_empty() {
            inside += if call.within_group { ") WITHIN GROUP (ORDER BY " } else { " ORDER BY " };
            inside += &self.sort_keys(&call.order_by)?;
        }
        Ok(format!("{}({inside}){}", printer.function_name(*function), self.filter_and_window(call)?))
    }

    pub fn filter_and_window(&self, call: &ast::FunctionCall) -> Result<String> {
        let mut sql = String::new();
        if let Some(filter) = &call.filter {
            sql += &format!(" FILTER (WHERE {})", self.written(filter)?);
        }
        match &call.over {
            Some(ast::Over::Named(name)) => sql += &format!(" OVER {}", quote_identifier(&name.name)),
            Some(ast::Over::Window(window)) => sql += &format!(" OVER {}", self.window(window)?),
            None => {}
        }
        Ok(sql)
    }

    pub fn window(&self, window: &ast::Window) -> Result<String> {
        let mut parts: Vec<String> = window.base.iter().map(|base| quote_identifier(base).into()).collect();
        if !window.partition_by.is_empty() {
            parts.push(format!(
                "PARTITION BY {}",
                joined(&window.partition_by, |key| self.with_value(key, |value| self.key(value)))?
            ));
        }
        if !window.order_by.is_empty() {
            parts.push(format!("ORDER BY {}", self.sort_keys(&window.order_by)?));
        }
        if let Some(frame) = &window.frame {
            let bound = |bound: &FrameBound| -> Result<String> {
                Ok(match bound {
                    FrameBound::UnboundedPreceding => "UNBOUNDED PRECEDING".into(),
                    FrameBound::Preceding(offset) => self.written(offset)? + " PRECEDING",
                    FrameBound::CurrentRow => "CURRENT ROW".into(),
                    FrameBound::Following(offset) => self.written(offset)? + " FOLLOWING",
                    FrameBound::UnboundedFollowing => "UNBOUNDED FOLLOWING".into(),
                })
            };
            let exclusion = match frame.exclusion {
                FrameExclusion::NoOthers => "",
                FrameExclusion::CurrentRow => " EXCLUDE CURRENT ROW",
                FrameExclusion::Group => " EXCLUDE GROUP",
                FrameExclusion::Ties => " EXCLUDE TIES",
            };
            let unit = format!("{:?}", frame.unit).to_uppercase();
            parts.push(format!("{unit} BETWEEN {} AND {}{exclusion}", bound(&frame.start)?, bound(&frame.end)?));
        }
        Ok(format!("({})", parts.join(" ")))
    }
}

/// The special syntax of SQL's that stands for a call, if there is any.
fn standard_syntax(name: &str, args: &[Expr], printer: &Printer<'_>) -> Result<Option<String>> {
    if !matches!(
        name,
        "extract" | "timezone" | "overlaps" | "position" | "btrim" | "ltrim" | "rtrim" | "substring" | "overlay"
    ) {
        return Ok(None);
    }
    let args = &args.iter().map(|arg| super::without_implicit_casts(arg).clone()).collect::<Vec<_>>();
    let given = &args.iter().map(|arg| printer.print(arg)).collect::<Result<Vec<_>>>()?[..];
    let atom = |place: usize| printer.operand(&args[place], Binding::Atom);
    let side = match name {
        "btrim" => "BOTH",
        "ltrim" => "LEADING",
        _ => "TRAILING",
    };
    let is_position = |place: usize| args[place].ty.is_integer();
    Ok(Some(match (name, given) {
        ("extract", _) => return printer.extract(args),
        ("timezone", [_, _]) => format!("({} AT TIME ZONE {})", atom(1)?, atom(0)?),
        ("timezone", [_]) => format!("({} AT LOCAL)", atom(0)?),
        ("overlaps", [a, b, c, d]) => format!("(({a}, {b}) OVERLAPS ({c}, {d}))"),
        ("position", [text, part]) => format!("POSITION(({part}) IN ({text}))"),
        ("btrim" | "ltrim" | "rtrim", [text]) => format!("TRIM({side} FROM {text})"),
        ("btrim" | "ltrim" | "rtrim", [text, characters]) => format!("TRIM({side} {characters} FROM {text})"),
        ("substring", [text, from]) if is_position(1) => format!("SUBSTRING({text} FROM {from})"),
        ("substring", [text, from, count]) if is_position(1) => format!("SUBSTRING({text} FROM {from} FOR {count})"),
        ("substring", [text, pattern, escape]) => format!("SUBSTRING({text} SIMILAR {pattern} ESCAPE {escape})"),
        ("overlay", [text, part, from]) => format!("OVERLAY({text} PLACING {part} FROM {from})"),
        ("overlay", [text, part, from, count]) => format!("OVERLAY({text} PLACING {part} FROM {from} FOR {count})"),
        _ => return Ok(None),
    }))
}
