//! Function calls, their windows, and the functions that have a syntax of their own.

use types::{Result, error};

use super::{Parser, syntax};
use crate::ast::{
    Argument, Expr, ExprKind, Frame, FrameBound, FrameExclusion, FrameUnit, FunctionCall, Identifier, Literal, Over,
    QualifiedName, SqlValue, TypeName, Window,
};
use crate::lexer::Kind;

fn call_expr(call: FunctionCall) -> Expr {
    Expr { at: call.name.at, kind: ExprKind::Function(Box::new(call)) }
}

pub(super) fn system_call(name: &str, arguments: Vec<Expr>, at: usize) -> Expr {
    call_expr(FunctionCall::new(QualifiedName::system(name, at), arguments))
}

impl Parser<'_> {
    /// Reads what follows a function's name.
    pub(super) fn call(&mut self, name: QualifiedName) -> Result<Expr> {
        let mut call = self.application(name)?;
        self.aggregate_clauses(&mut call)?;
        Ok(call_expr(call))
    }

    fn application(&mut self, name: QualifiedName) -> Result<FunctionCall> {
        let mut call = FunctionCall::new(name, Vec::new());
        self.expect("(")?;
        call.star = self.eat("*");
        if !call.star && self.peek() != ")" {
            call.distinct = self.eat_one_of(&[("distinct", true), ("all", false)]).unwrap_or(false);
            loop {
                call.variadic = !call.distinct && self.eat("variadic");
                call.arguments.push(self.argument()?);
                if call.variadic || !self.eat(",") {
                    break;
                }
            }
            call.order_by = self.order_by()?;
        }
        self.expect(")")?;
        Ok(call)
    }

    fn sees_argument_name(&self) -> bool {
        matches!(self.peek_at(1), "=>" | ":=") && self.is_function_name(0)
    }

    fn argument(&mut self) -> Result<Argument> {
        let mut name = None;
        if self.sees_argument_name() {
            name = Some(Identifier { at: self.at(), name: self.take() });
            self.advance();
        }
        Ok(Argument { name, value: self.expr()? })
    }

    pub(super) fn aggregate_clauses(&mut self, call: &mut FunctionCall) -> Result<()> {
        let at = self.at();
        if self.eat_phrase(&["within", "group", "(", "order", "by"])? {
            let conflicts = [
                (!call.order_by.is_empty(), "multiple ORDER BY clauses"),
                (call.distinct, "DISTINCT"),
                (call.variadic, "VARIADIC"),
            ];
            if let Some((_, what)) = conflicts.iter().find(|(present, _)| *present) {
                return Err(syntax(format!("cannot use {what} with WITHIN GROUP"), at));
            }
            call.within_group = true;
            call.order_by = self.list(Self::sort_key)?;
            self.expect(")")?;
        }
        if self.eat_phrase(&["filter", "(", "where"])? {
            call.filter = Some(self.expr()?);
            self.expect(")")?;
        }
        call.over = self.after("over", |parser| match parser.peek() {
            "(" => Ok(Over::Window(Box::new(parser.window()?))),
            _ => parser.identifier().map(Over::Named),
        })?;
        Ok(())
    }

    pub(super) fn window(&mut self) -> Result<Window> {
        let at = self.at();
        self.parenthesized(|parser| {
            let has_base = parser.is_name(0) && !matches!(parser.peek(), "partition" | "range" | "rows" | "groups");
            Ok(Window {
                base: has_base.then(|| parser.take()),
                partition_by: parser.list_after(&["partition", "by"], Self::expr)?,
                order_by: parser.order_by()?,
                frame: parser.frame()?,
                at,
            })
        })
    }

    fn frame(&mut self) -> Result<Option<Frame>> {
        use FrameBound::*;
        let units = [("rows", FrameUnit::Rows), ("range", FrameUnit::Range), ("groups", FrameUnit::Groups)];
        let Some(unit) = self.eat_one_of(&units) else { return Ok(None) };
        let between = self.eat("between");
        let start_at = self.at();
        let start = self.frame_bound()?;
        let (end_at, end) = if between {
            self.expect("and")?;
            (self.at(), self.frame_bound()?)
        } else {
            (start_at, CurrentRow)
        };
        let problem = match (&start, &end) {
            (UnboundedFollowing, _) => Some(("start cannot be UNBOUNDED FOLLOWING", start_at)),
            (_, UnboundedPreceding) => Some(("end cannot be UNBOUNDED PRECEDING", end_at)),
            (Following(_), _) if !between => Some(("starting from following row cannot end with current row", end_at)),
            (CurrentRow, Preceding(_)) => Some(("starting from current row cannot have preceding rows", end_at)),
            (Following(_), Preceding(_) | CurrentRow) => {
                Some(("starting from following row cannot have preceding rows", end_at))
            }
            _ => None,
        };
        if let Some((problem, at)) = problem {
            return Err(error!(WINDOWING_ERROR, "frame {problem}").at(at));
        }
        let exclusion = if !self.eat("exclude") || self.eat_phrase(&["no", "others"])? {
            FrameExclusion::NoOthers
        } else if self.eat_phrase(&["current", "row"])? {
            FrameExclusion::CurrentRow
        } else {
            self.expect_one_of(&[("group", FrameExclusion::Group), ("ties", FrameExclusion::Ties)])?
        };
        Ok(Some(Frame { unit, start, end, exclusion }))
    }

    fn frame_bound(&mut self) -> Result<FrameBound> {
        if self.eat_all(&["unbounded", "preceding"]) {
            Ok(FrameBound::UnboundedPreceding)
        } else if self.eat_all(&["unbounded", "following"]) {
            Ok(FrameBound::UnboundedFollowing)
        } else if self.eat_all(&["current", "row"]) {
            Ok(FrameBound::CurrentRow)
        } else {
            let offset = self.expr()?;
            let preceding = self.expect_one_of(&[("preceding", true), ("following", false)])?;
            Ok(if preceding { FrameBound::Preceding(offset) } else { FrameBound::Following(offset) })
        }
    }

    /// Reads a call if one begins here, as `FROM` and index definitions allow without parentheses around it.
    pub(super) fn optional_call(&mut self) -> Result<Option<Expr>> {
        if let Some(call) = self.special_call()? {
            return Ok(Some(call));
        }
        let mut after_name = 1;
        while self.peek_at(after_name) == "." {
            after_name += 2;
        }
        if self.peek_at(after_name) != "(" || (after_name == 1 && !self.is_function_name(0)) {
            return Ok(None);
        }
        let name = self.function_name()?;
        Ok(Some(call_expr(self.application(name)?)))
    }

    pub(super) fn special_call(&mut self) -> Result<Option<Expr>> {
        let at = self.at();
        if let Some(value) = self.sql_value()? {
            return Ok(Some(Expr { kind: ExprKind::SqlValue(value), at }));
        }
        if self.eat("system_user") {
            return Ok(Some(system_call("system_user", Vec::new(), at)));
        }
        if self.eat_all(&["collation", "for"]) {
            return Ok(Some(system_call("pg_collation_for", vec![self.parenthesized(Self::expr)?], at)));
        }
        if self.peek_at(1) != "(" {
            return Ok(None);
        }
        let name = self.peek();
        let inside: fn(&mut Self, usize) -> Result<ExprKind> = match name {
            "cast" => |parser, _| parser.cast(),
            "coalesce" => |parser, _| parser.list(Self::expr).map(ExprKind::Coalesce),
            "greatest" => |parser, _| parser.list(Self::expr).map(ExprKind::Greatest),
            "least" => |parser, _| parser.list(Self::expr).map(ExprKind::Least),
            "nullif" => |parser, _| parser.null_if(),
            "merge_action" => |_, _| Ok(ExprKind::MergeAction),
            "extract" => Self::extract,
            "normalize" => Self::normalize,
            "overlay" => Self::overlay,
            "position" => Self::position,
            "substring" => Self::substring,
            "trim" => Self::trim,
            // Only the legacy function of that name takes a plain list of arguments.
            "json_object" if self.has_plain_arguments() => {
                |parser, at| Ok(system_call("json_object", parser.list(Self::expr)?, at).kind)
            }
            _ if name.starts_with("json") => return self.json_call(),
            _ if name == "treat" || (name.starts_with("xml") && name != "xml") => {
                return Err(self.unsupported(name.to_uppercase()));
            }
            _ => return Ok(None),
        };
        self.advance();
        Ok(Some(Expr { kind: self.parenthesized(|parser| inside(parser, at))?, at }))
    }

    fn has_plain_arguments(&self) -> bool {
        let mut ahead = 2;
        while self.peek_at(ahead) != ")" && self.token(ahead).kind != Kind::End {
            if matches!(self.peek_at(ahead), ":" | "value" | "returning") {
                return false;
            }
            ahead = self.past_parentheses(ahead).unwrap_or(ahead + 1);
        }
        ahead > 2
    }

    fn sql_value(&mut self) -> Result<Option<SqlValue>> {
        let with_precision = match self.peek() {
            "current_time" => SqlValue::CurrentTime,
            "current_timestamp" => SqlValue::CurrentTimestamp,
            "localtime" => SqlValue::LocalTime,
            "localtimestamp" => SqlValue::LocalTimestamp,
            "current_schema" if self.peek_at(1) == "(" => return Ok(None),
            _ => {
                return Ok(self.eat_one_of(&[
                    ("current_date", SqlValue::CurrentDate),
                    ("current_role", SqlValue::CurrentRole),
                    ("current_user", SqlValue::CurrentUser),
                    ("session_user", SqlValue::SessionUser),
                    ("user", SqlValue::User),
                    ("current_catalog", SqlValue::CurrentCatalog),
                    ("current_schema", SqlValue::CurrentSchema),
                ]));
            }
        };
        self.advance();
        Ok(Some(with_precision(self.precision()?)))
    }

    fn cast(&mut self) -> Result<ExprKind> {
        let operand = Box::new(self.expr()?);
        self.expect("as")?;
        Ok(ExprKind::Cast { operand, target: Box::new(self.type_name()?) })
    }

    fn null_if(&mut self) -> Result<ExprKind> {
        let value = Box::new(self.expr()?);
        self.expect(",")?;
        Ok(ExprKind::NullIf(value, Box::new(self.expr()?)))
    }

    fn extract(&mut self, at: usize) -> Result<ExprKind> {
        if !matches!(self.kind(), Kind::Identifier | Kind::String)
            && !matches!(self.peek(), "year" | "month" | "day" | "hour" | "minute" | "second")
        {
            return Err(self.unexpected());
        }
        let field = Expr { at: self.at(), kind: ExprKind::Literal(Literal::String(self.take())) };
        self.expect("from")?;
        Ok(system_call("extract", vec![field, self.expr()?], at).kind)
    }

    pub(super) fn normal_form(&mut self) -> Option<Expr> {
        matches!(self.peek(), "nfc" | "nfd" | "nfkc" | "nfkd")
            .then(|| Expr { at: self.at(), kind: ExprKind::Literal(Literal::String(self.take().to_uppercase())) })
    }

    fn normalize(&mut self, at: usize) -> Result<ExprKind> {
        let mut arguments = vec![self.expr()?];
        if self.eat(",") {
            arguments.push(self.normal_form().ok_or_else(|| self.unexpected())?);
        }
        Ok(system_call("normalize", arguments, at).kind)
    }

    fn position(&mut self, at: usize) -> Result<ExprKind> {
        let needle = self.restricted_expr()?;
        self.expect("in")?;
        Ok(system_call("position", vec![self.restricted_expr()?, needle], at).kind)
    }

    /// Reads a plain list of arguments, unless `keyword_form` takes over after the first.
    fn plain_or_keyword_form(
        &mut self,
        name: &str,
        at: usize,
        keyword_form: impl FnOnce(&mut Self) -> Result<Vec<Expr>>,
    ) -> Result<ExprKind> {
        let mut call = FunctionCall::new(QualifiedName::bare(name, at), Vec::new());
        if self.peek() != ")" {
            call.arguments = self.list(Self::argument)?;
        }
        if self.peek() != ")" && matches!(call.arguments[..], [Argument { name: None, .. }]) {
            call.name = QualifiedName::system(name, at);
            call.arguments.extend(keyword_form(self)?.into_iter().map(|value| Argument { name: None, value }));
        }
        Ok(call_expr(call).kind)
    }

    fn overlay(&mut self, at: usize) -> Result<ExprKind> {
        self.plain_or_keyword_form("overlay", at, |parser| {
            parser.expect("placing")?;
            let replacement = parser.expr()?;
            parser.expect("from")?;
            Ok([replacement, parser.expr()?].into_iter().chain(parser.after("for", Self::expr)?).collect())
        })
    }

    fn substring(&mut self, at: usize) -> Result<ExprKind> {
        self.plain_or_keyword_form("substring", at, |parser| {
            if let Some(pattern) = parser.after("similar", Self::expr)? {
                parser.expect("escape")?;
                return Ok(vec![pattern, parser.expr()?]);
            }
            if let Some(start) = parser.after("from", Self::expr)? {
                return Ok([start].into_iter().chain(parser.after("for", Self::expr)?).collect());
            }
            parser.expect("for")?;
            let length = parser.expr()?;
            Ok(match parser.after("from", Self::expr)? {
                Some(start) => vec![start, length],
                // The cast keeps a string from being taken as a pattern.
                None => {
                    let target = Box::new(TypeName::system("int4", at));
                    let length = Expr { at: length.at, kind: ExprKind::Cast { operand: Box::new(length), target } };
                    vec![Expr { kind: ExprKind::Literal(Literal::Integer(1)), at }, length]
                }
            })
        })
    }

    fn trim(&mut self, at: usize) -> Result<ExprKind> {
        let name = self.eat_one_of(&[("both", "btrim"), ("leading", "ltrim"), ("trailing", "rtrim")]);
        let mut arguments = if self.peek() == "from" { Vec::new() } else { self.list(Self::expr)? };
        if arguments.len() <= 1 && self.eat("from") {
            arguments.splice(0..0, self.list(Self::expr)?);
        }
        Ok(system_call(name.unwrap_or("btrim"), arguments, at).kind)
    }
}
