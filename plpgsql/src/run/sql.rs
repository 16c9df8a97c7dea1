//! Preparing and running the SQL in a body.

use std::cell::Cell;
use std::rc::Rc;

use parser::ast::{self, ParsedStatement};
use planner::bind::{Expect, Variable, Variables};
use types::format::to_text;
use types::{Batch, Error, Physical, Result, Severity, Type, Value, bail, error};

use super::Frame;
use super::formula::{self, Formula};
use super::variable::{Slot, Source};
use crate::tree::{Into, Query, Sql, Target, VariableId};
use crate::{Check, Plan, PlanKind, Request, Shape, Sink};

/// The bytes of a dynamic statement whose plan is kept. A longer one is data, and seldom comes twice.
const LONGEST_KEPT: usize = 4096;

/// A piece of SQL, prepared for the variables as they were.
pub(crate) struct Ready {
    pub(super) plan: Plan,
    /// With its type, for an expression that needs no plan.
    pub(super) formula: Option<(Formula, Type)>,
    pub(super) is_self_contained: bool,
    /// The host's, when the formula was last found valid.
    epoch: Cell<u64>,
    /// For each parameter.
    sources: Vec<Source>,
    /// The rows that it may name, with the types and shapes that they had.
    rows: Vec<(VariableId, Type, Option<Shape>)>,
    pub(super) cast_to: Option<Type>,
    /// It is an assignment whose value just replaces the variable's.
    pub(super) replaces: Cell<bool>,
}

impl Ready {
    fn new(plan: Plan, sources: Vec<Source>) -> Result<Self> {
        let expr = if let PlanKind::Expression(_, expr) = &plan.kind { Some(expr) } else { None };
        let formula = expr.map(|expr| Formula::compile(expr, &sources).map(|it| (it, expr.ty))).transpose()?;
        let is_self_contained = expr.is_some_and(formula::is_self_contained);
        let (epoch, rows, cast_to, replaces) = Default::default();
        Ok(Self { plan, formula, is_self_contained, epoch, sources, rows, cast_to, replaces })
    }

    #[inline(always)]
    fn suits(&self, slots: &[Slot]) -> bool {
        let is_as_before = |(variable, ty, shape): &(VariableId, Type, Option<Shape>)| match &slots[*variable] {
            Slot::Row(row) => row.has_shape(*ty, shape),
            _ => false,
        };
        self.rows.iter().all(is_as_before)
    }
}

/// What an `EXECUTE` ran last, if it can run that again: the text, the arguments' types and the statement.
pub(crate) struct Executed(String, Vec<Type>, Rc<Ready>);

/// A statement with its arguments.
pub(super) struct Runnable<'s> {
    pub ready: Rc<Ready>,
    pub arguments: Vec<Value>,
    pub text: std::borrow::Cow<'s, str>,
    /// Those of a dynamic statement's arguments.
    types: Option<Vec<Type>>,
}

/// Says which statement failed, or where in it.
pub(super) fn in_statement(error: Error, text: &str) -> Error {
    match error.position {
        Some(_) => error.inside(text, 0),
        None => error.context(format_args!("SQL statement \"{text}\"")),
    }
}

fn in_sql(error: Error, sql: &Sql) -> Error {
    match error.position {
        _ if !sql.is_expression => in_statement(error, &sql.text),
        Some(_) => error.inside(sql.written(), Sql::SELECT.len()),
        None => error.context(format_args!("PL/pgSQL expression \"{}\"", sql.written())),
    }
}

impl<'a> Frame<'a> {
    #[inline]
    pub(super) fn ready(&mut self, sql: &Sql, expect: Expect<'_>, for_cursor: bool) -> Result<Rc<Ready>> {
        let cast_to = if let Expect::Value(ty) = expect { ty } else { None };
        let kept = sql.ready.borrow().clone().filter(|ready| ready.cast_to == cast_to && ready.suits(&self.slots));
        match kept {
            Some(ready) if ready.formula.is_some() && ready.epoch.get() == self.host.epoch() => Ok(ready),
            Some(ready) if self.host.revalidate(&ready.plan)? => {
                if ready.formula.is_some() {
                    ready.epoch.set(self.host.epoch());
                }
                Ok(ready)
            }
            _ => self.prepare(sql, expect, cast_to, for_cursor).map_err(|error| in_sql(error, sql)),
        }
    }

    /// The value of an expression that is always cast to one type, if words alone give it.
    #[inline(always)]
    pub(super) fn word(&mut self, sql: &Sql) -> Option<(u64, Physical)> {
        let kept = sql.ready.borrow();
        let ready = kept.as_deref()?;
        let Some((Formula::Word(word, physical, _), _)) = &ready.formula else { return None };
        if ready.epoch.get() != self.host.epoch() || !ready.suits(&self.slots) {
            return None;
        }
        Some((word.evaluate(&self.slots)?, *physical))
    }

    /// An expression that is always cast to one type, if it has a formula that is known to be valid.
    #[inline(always)]
    pub(super) fn settled(&mut self, sql: &Sql) -> Option<Rc<Ready>> {
        let kept = sql.ready.borrow();
        kept.as_ref().filter(|ready| ready.epoch.get() == self.host.epoch() && ready.suits(&self.slots)).cloned()
    }

    #[cold]
    fn prepare(&mut self, sql: &Sql, expect: Expect<'_>, cast_to: Option<Type>, for_cursor: bool) -> Result<Rc<Ready>> {
        let (mut sources, mut parameters, mut names) = (Vec::new(), Vec::new(), Vec::new());
        let mut rows: Vec<(VariableId, Type, Option<Shape>)> = Vec::new();
        for reference in &sql.references {
            let Target { variable, field } = &reference.target;
            let (found, fields) = match (&self.slots[*variable], field) {
                (Slot::Scalar(_) | Slot::List(_) | Slot::Text(_), _) => {
                    (Ok((None, self.function.variables[*variable].ty)), None)
                }
                (Slot::Row(row), None) => (Ok((None, row.ty)), row.shape.clone().filter(|_| row.ty == Type::RECORD)),
                (Slot::Row(_), Some(field)) => {
                    (self.find_field(*variable, field).map(|(place, ty)| (Some(place), ty)), None)
                }
            };
            if let Slot::Row(row) = &self.slots[*variable]
                && rows.iter().all(|(known, ..)| known != variable)
            {
                rows.push((*variable, row.ty, row.shape.clone()));
            }
            // Two names for one variable are one parameter, or GROUP BY could not match them.
            let parameter = found.map(|(place, ty)| {
                sources.iter().position(|source| *source == (*variable, place)).unwrap_or_else(|| {
                    sources.push((*variable, place));
                    parameters.push(ty);
                    sources.len() - 1
                }) as u32
            });
            names.push(Variable { path: reference.path.clone(), parameter, fields });
        }
        let variables =
            Rc::new(Variables { names, conflict: self.function.conflict, tables: self.function.tables.clone() });
        let (text, statement) = (&sql.text, &sql.parsed);
        let request = Request { sql: text, statement, parameters, variables, expect, for_cursor, is_dynamic: false };
        let ready = Rc::new(Ready { rows, cast_to, ..Ready::new(self.host.prepare(request)?, sources)? });
        sql.ready.replace(Some(ready.clone()));
        Ok(ready)
    }

    #[inline]
    fn gather(&mut self, ready: &Ready, arguments: &mut Vec<Value>) -> Result<()> {
        for &source in &ready.sources {
            arguments.push(self.read(source)?);
        }
        Ok(())
    }

    /// An expression's value and its type.
    #[inline]
    pub(super) fn evaluate(&mut self, sql: &Sql, expect: Expect<'_>) -> Result<(Value, Type)> {
        let ready = self.ready(sql, expect, false)?;
        self.evaluate_ready(sql, &ready)
    }

    #[inline]
    pub(super) fn evaluate_ready(&mut self, sql: &Sql, ready: &Ready) -> Result<(Value, Type)> {
        match &ready.formula {
            Some((formula, ty)) => Ok((self.compute(formula)?, *ty)),
            None => self.evaluate_query(sql, ready),
        }
    }

    fn evaluate_query(&mut self, sql: &Sql, ready: &Ready) -> Result<(Value, Type)> {
        let Some([(_, ty)]) = ready.plan.columns.as_deref() else {
            bail!(WRONG_OBJECT_TYPE, "query did not return data")
        };
        let (mut arguments, mut value) = (Vec::new(), Value::Null);
        self.gather(ready, &mut arguments)?;
        let keep = &mut |batch: Batch| {
            value = batch.columns[0].value(0);
            Ok(())
        };
        if self.host.run(&ready.plan, arguments, 2, keep).map_err(|error| in_sql(error, sql))? > 1 {
            return Err(error!(CARDINALITY_VIOLATION, "query returned more than one row")
                .context(format_args!("query: {}", sql.written())));
        }
        Ok((value, *ty))
    }

    pub(super) fn typed_value(&mut self, sql: &Sql) -> Result<(Value, Type)> {
        self.evaluate(sql, Expect::Value(None))
    }

    pub(super) fn value_as(&mut self, sql: &Sql, ty: Type) -> Result<Value> {
        self.evaluate(sql, Expect::Value(Some(ty))).map(|(value, _)| value)
    }

    #[inline]
    pub(super) fn holds(&mut self, condition: &Sql) -> Result<bool> {
        match self.word(condition) {
            Some((word, _)) => Ok(word != 0),
            None if let Some(ready) = self.settled(condition)
                && let Some((formula, _)) = &ready.formula =>
            {
                Ok(self.truth(formula)? == Some(true))
            }
            None => Ok(self.value_as(condition, Type::BOOL)?.as_bool() == Some(true)),
        }
    }

    /// As the value's type prints it.
    pub(super) fn text(&mut self, sql: &Sql) -> Result<Option<String>> {
        let (value, ty) = self.typed_value(sql)?;
        Ok(to_text(ty, &value, &self.host.environment().format()))
    }

    pub(super) fn runnable<'s>(&mut self, sql: &'s Sql, for_cursor: bool) -> Result<Runnable<'s>> {
        let ready = self.ready(sql, Expect::Rows, for_cursor)?;
        let mut arguments = Vec::with_capacity(ready.sources.len());
        self.gather(&ready, &mut arguments)?;
        Ok(Runnable { ready, arguments, text: sql.text.as_str().into(), types: None })
    }

    /// Of several statements in a dynamic text, all but the last are run here. None if the text has none.
    pub(super) fn query<'s>(&mut self, query: &'s Query, for_cursor: bool) -> Result<Option<Runnable<'s>>> {
        let (text, written, kept) = match query {
            Query::Static(sql) => return self.runnable(sql, for_cursor).map(Some),
            Query::Dynamic { text, arguments, last } => (self.text(text)?, arguments, last),
        };
        let text = text.ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "query string argument of EXECUTE is null"))?;
        let (arguments, types): (Vec<_>, Vec<_>) =
            written.iter().map(|sql| self.typed_value(sql)).collect::<Result<_>>()?;
        let same = kept.borrow().as_ref().filter(|it| it.0 == text && it.1 == types).map(|it| it.2.clone());
        if let Some(ready) = same
            && self.host.revalidate(&ready.plan)?
        {
            return Ok(Some(Runnable { ready, arguments, text: text.into(), types: Some(types) }));
        }
        let statements = parser::parse(&text).map_err(|error| in_statement(error, &text))?;
        let Some((last, earlier)) = statements.split_last() else { return Ok(None) };
        if for_cursor && !earlier.is_empty() {
            bail!(INVALID_CURSOR_DEFINITION, "cannot open multi-query plan as cursor");
        }
        let prepare = |frame: &mut Self, statement: &ParsedStatement| {
            let variables = Rc::new(Variables { tables: frame.function.tables.clone(), ..Variables::default() });
            let (parameters, expect) = (types.clone(), Expect::Rows);
            frame.host.prepare(Request {
                sql: &text,
                statement,
                parameters,
                variables,
                expect,
                for_cursor,
                is_dynamic: true,
            })
        };
        for statement in earlier {
            let done = prepare(self, statement)
                .and_then(|plan| self.host.run(&plan, arguments.clone(), usize::MAX, &mut |_| Ok(())));
            done.map_err(|error| in_statement(error, &text))?;
        }
        let plan = prepare(self, last).map_err(|error| in_statement(error, &text))?;
        let ready = Rc::new(Ready::new(plan, Vec::new())?);
        let is_worth_keeping = earlier.is_empty() && ready.plan.is_reusable && text.len() <= LONGEST_KEPT;
        kept.replace(is_worth_keeping.then(|| Executed(text.clone(), types.clone(), ready.clone())));
        Ok(Some(Runnable { ready, arguments, text: text.into(), types: Some(types) }))
    }

    fn run(&mut self, statement: &mut Runnable<'_>, most: usize, sink: &mut Sink<'_>) -> Result<u64> {
        let arguments = match self.function.print_strict_params {
            true => statement.arguments.clone(),
            false => std::mem::take(&mut statement.arguments),
        };
        self.host
            .run(&statement.ready.plan, arguments, most, sink)
            .map_err(|error| in_statement(error, &statement.text))
    }

    pub(super) fn perform(&mut self, sql: &Sql) -> Result<()> {
        let mut statement = self.runnable(sql, false)?;
        let rows = self.run(&mut statement, usize::MAX, &mut |_| Ok(()))?;
        self.count_rows(rows);
        Ok(())
    }

    pub(super) fn run_statement(&mut self, query: &Query, into: Option<&Into>) -> Result<()> {
        let is_static = matches!(query, Query::Static(_));
        if let Query::Static(Sql {
            parsed: ParsedStatement { statement: ast::Statement::Transaction(_), .. }, ..
        }) = query
        {
            bail!(FEATURE_NOT_SUPPORTED, "unsupported transaction command in PL/pgSQL");
        }
        let Some(mut statement) = self.query(query, false)? else { return Ok(()) };
        let ready = statement.ready.clone();
        let Plan { kind, columns, tag, .. } = &ready.plan;
        if *tag == "SELECT INTO" {
            return Err(error!(FEATURE_NOT_SUPPORTED, "EXECUTE of SELECT ... INTO is not implemented")
                .hint("You might want to use EXECUTE ... INTO or EXECUTE CREATE TABLE ... AS instead."));
        }
        let outputs = match kind {
            PlanKind::Call(written) if is_static => Some(self.call_targets(&ready, written)?),
            _ => None,
        };
        let is_change = is_static && matches!(kind, PlanKind::Change);
        let (mut first, most) = (None, if is_static && into.is_some() { 2 } else { usize::MAX });
        let lenient = into.is_some_and(|into| is_static && !into.strict && !is_change);
        let surplus = if lenient { self.host.severity_of(Check::TooManyRows) } else { Some(Severity::Error) };
        let rows = self.run(&mut statement, if surplus.is_none() { 1 } else { most }, &mut |batch| {
            first.get_or_insert_with(|| batch.row(0));
            Ok(())
        })?;
        self.row_count = rows;
        if is_static && matches!(kind, PlanKind::Query | PlanKind::Change) {
            self.set_found(rows > 0);
        }
        let (columns, into) = match (columns, into, outputs) {
            (Some(columns), _, Some(targets)) => {
                let values = first.into_iter().flatten().zip(columns.iter());
                return targets
                    .iter()
                    .zip(values)
                    .try_for_each(|(target, (value, (_, ty)))| self.assign(target, value, Some(*ty)));
            }
            (Some(columns), Some(into), _) => (columns, into),
            (None, Some(_), _) => bail!(SYNTAX_ERROR, "INTO used with a command that cannot return data"),
            (Some(_), None, _) if is_static => {
                let mut error = error!(SYNTAX_ERROR, "query has no destination for result data");
                let hint = "If you want to discard the results of a SELECT, use PERFORM instead.";
                error.hint = matches!(kind, PlanKind::Query).then(|| hint.into());
                return Err(error);
            }
            _ => return Ok(()),
        };
        if into.strict && first.is_none() {
            return Err(self.with_parameters(error!(NO_DATA_FOUND, "query returned no rows"), &statement));
        }
        if let Some(severity) = surplus.filter(|_| rows > 1 && (is_static || into.strict)) {
            let mut report = error!(TOO_MANY_ROWS, "query returned more than one row").severity(severity);
            report.hint = is_static.then(|| "Make sure the query returns a single row, or use LIMIT 1.".into());
            let report = self.with_parameters(report, &statement);
            self.host.report(report)?;
        }
        self.assign_row(&into.targets, columns, first)
    }

    /// The variables that take a procedure's output.
    fn call_targets(&self, ready: &Ready, written: &[Option<u32>]) -> Result<Vec<Target>> {
        let target = |(parameter, (name, _)): (&Option<u32>, &(String, Type))| {
            let Some((variable, place)) = parameter.map(|index| ready.sources[index as usize]) else {
                bail!(
                    SYNTAX_ERROR,
                    "procedure parameter \"{name}\" is an output parameter but corresponding argument is not writable"
                );
            };
            let declared = &self.function.variables[variable];
            if declared.is_constant {
                bail!(ERROR_IN_ASSIGNMENT, "variable \"{}\" is declared CONSTANT", declared.name);
            }
            Ok(Target { variable, field: place.and_then(|place| self.field_name(variable, place)) })
        };
        written.iter().zip(ready.plan.columns.iter().flat_map(|columns| columns.iter())).map(target).collect()
    }

    fn field_name(&self, variable: VariableId, place: usize) -> Option<String> {
        let Slot::Row(row) = &self.slots[variable] else { return None };
        Some(row.shape.as_ref()?[place].0.clone())
    }

    /// Adds what `print_strict_params` asks for.
    fn with_parameters(&mut self, error: Error, statement: &Runnable<'_>) -> Error {
        if !self.function.print_strict_params || statement.arguments.is_empty() {
            return error;
        }
        let environment = self.host.environment();
        let describe = |(index, value): (usize, &Value)| {
            let (name, ty) = match &statement.types {
                Some(types) => (format!("${}", index + 1), types[index]),
                None => {
                    let (variable, place) = statement.ready.sources[index];
                    let target = Target { variable, field: place.and_then(|place| self.field_name(variable, place)) };
                    let name = [Some(&self.function.variables[variable].name), target.field.as_ref()];
                    (name.into_iter().flatten().cloned().collect::<Vec<_>>().join("."), self.type_of(&target).ok()?)
                }
            };
            let text = to_text(ty, value, &environment.format()).map(|text| format!("'{}'", text.replace('\'', "''")));
            Some(format!("{name} = {}", text.as_deref().unwrap_or("NULL")))
        };
        let all: Vec<_> = statement.arguments.iter().enumerate().filter_map(describe).collect();
        error.detail(format!("parameters: {}", all.join(", ")))
    }
}
