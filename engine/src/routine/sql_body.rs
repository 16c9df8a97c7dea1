//! Routines written in SQL.

use std::cell::RefCell;
use std::rc::Rc;

use catalog::{Routine, RoutineBody, RoutineKind, ViewQuery};
use functions::{RoutineForm, RoutineUse};
use parser::ast::{ParsedStatement, Statement};
use planner::bind::{self, Expect, Variables};
use plpgsql::{Host, Plan, PlanKind, Request, Row, Shape, Sink};
use types::format::Format;
use types::{Batch, Error, Result, Type, Value, Vector, bail};

use super::host::Session;
use crate::prepared::is_query;

pub(super) struct SqlBody {
    used: &'static RoutineUse,
    is_procedure: bool,
    variables: Rc<Variables>,
    steps: Vec<Step>,
}

struct Step {
    sql: Rc<str>,
    parsed: ParsedStatement,
    frozen: Option<ViewQuery>,
    /// Made when the step is first reached, since an earlier one may create what it uses.
    plan: RefCell<Option<Rc<Plan>>>,
}

impl SqlBody {
    pub fn new(routine: &Routine, used: &'static RoutineUse) -> Result<Self> {
        let texts = match &routine.body {
            RoutineBody::Sql(sql) => vec![(sql, None)],
            RoutineBody::Standard { statements, .. } => {
                statements.iter().map(|(query, _)| (&query.sql, Some(query))).collect()
            }
            _ => return Err(Error::internal(format!("{} cannot be called in this way", routine.name))),
        };
        let mut steps = Vec::new();
        for (sql, frozen) in texts {
            let (statements, sql) =
                (parser::parse(sql).map_err(|error| error.inside(sql, 0))?, Rc::<str>::from(sql.as_str()));
            let step = |parsed| Step { sql: sql.clone(), parsed, frozen: frozen.cloned(), plan: RefCell::default() };
            steps.extend(statements.into_iter().map(step));
        }
        Ok(Self {
            used,
            is_procedure: routine.kind == RoutineKind::Procedure,
            variables: bind::routine_variables(routine),
            steps,
        })
    }

    /// The place of the statement whose rows are the result.
    fn final_step(&self) -> Result<Option<usize>> {
        match self.steps.last() {
            _ if self.used.returns == Type::VOID => Ok(None),
            Some(step) if is_query(&step.parsed.statement) => Ok(Some(self.steps.len() - 1)),
            _ => Err(bind::no_final_rows(self.used.returns)),
        }
    }

    fn plan(&self, session: &mut Session<'_, '_>, step: &Step, is_final: bool) -> Result<Rc<Plan>> {
        let kept = step.plan.borrow().clone();
        if let Some(plan) = kept
            && session.revalidate(&plan)?
        {
            return Ok(plan);
        }
        let request = Request {
            sql: &step.sql,
            statement: &step.parsed,
            parameters: self.used.args.clone(),
            variables: self.variables.clone(),
            expect: if is_final { Expect::Result(self.used, self.is_procedure) } else { Expect::Rows },
            for_cursor: false,
            is_dynamic: false,
        };
        let plan = Rc::new(session.prepare_frozen(request, step.frozen.as_ref())?);
        if matches!(&plan.kind, PlanKind::Call(outputs) if !outputs.is_empty()) {
            bail!(FEATURE_NOT_SUPPORTED, "calling procedures with output arguments is not supported in SQL functions");
        }
        step.plan.replace(Some(plan.clone()));
        Ok(plan)
    }

    pub fn validate(&self, session: &mut Session<'_, '_>) -> Result<()> {
        let last = self.final_step();
        for (place, step) in self.steps.iter().enumerate() {
            if is_query(&step.parsed.statement) || matches!(step.parsed.statement, Statement::Call(_)) {
                self.plan(session, step, last == Ok(Some(place)))?;
            }
        }
        last.map(drop)
    }

    pub fn call(
        &self,
        session: &mut Session<'_, '_>,
        mut arguments: Vec<Value>,
        sink: &mut Sink<'_>,
    ) -> Result<Vec<Value>> {
        let name = &self.used.name;
        let last =
            self.final_step().map_err(|error| error.context(format_args!("SQL function \"{name}\" during startup")))?;
        let mut result = Vec::new();
        for (place, step) in self.steps.iter().enumerate() {
            let mut run = || {
                if let Statement::Transaction(_) = step.parsed.statement {
                    bail!(
                        FEATURE_NOT_SUPPORTED,
                        "{} is not allowed in an SQL function",
                        super::host::tag_of(&step.parsed)
                    );
                }
                let plan = self.plan(session, step, last == Some(place))?;
                if last != Some(place) {
                    return session.run(&plan, arguments.clone(), usize::MAX, &mut |_| Ok(())).map(drop);
                }
                result = self.run_final(session, &plan, std::mem::take(&mut arguments), sink)?;
                Ok(())
            };
            run().map_err(|error| {
                error.inside(&step.sql, 0).context(format_args!("SQL function \"{name}\" statement {}", place + 1))
            })?;
        }
        Ok(result)
    }

    fn run_final(
        &self,
        session: &mut Session<'_, '_>,
        plan: &Plan,
        arguments: Vec<Value>,
        sink: &mut Sink<'_>,
    ) -> Result<Vec<Value>> {
        let fields =
            self.used.record_fields().filter(|_| plan.columns.as_ref().is_some_and(|columns| columns.len() == 1));
        let is_set = self.used.form == RoutineForm::Set;
        if let (PlanKind::Expression(program, _), None, false) = (&plan.kind, fields, is_set) {
            return Ok(vec![session.evaluate(program, &arguments)?]);
        }
        let (environment, mut first) = (session.environment(), None);
        session.run(plan, arguments, if is_set { usize::MAX } else { 1 }, &mut |batch| {
            let batch = match fields {
                Some(fields) => self.conform(&batch.columns[0], fields.into(), &environment.format())?,
                None => batch,
            };
            if is_set {
                return sink(batch);
            }
            first.get_or_insert_with(|| batch.row(0));
            Ok(())
        })?;
        if self.is_procedure && first.is_none() {
            return Err(Error::internal("procedure returned null record"));
        }
        Ok(first.unwrap_or_default())
    }

    /// Checks records against the fields that the caller expects, and gives them as it expects them.
    fn conform(&self, records: &Vector, fields: Shape, format: &Format<'_>) -> Result<Batch> {
        let is_spread = self.is_procedure || self.used.is_spread();
        let types: Vec<_> = if is_spread { fields.iter().map(|(_, ty)| *ty).collect() } else { vec![Type::RECORD] };
        let mut columns: Vec<_> = types.iter().map(|ty| Vector::new(ty.physical())).collect();
        for row in 0..records.len() {
            if records.is_null(row) {
                columns.iter_mut().for_each(Vector::push_null);
                continue;
            }
            let record = Row::decode(records.strings().get(row), format);
            let values = record.conform(&fields, "function return row and query-specified return row do not match")?;
            let values =
                if is_spread { values } else { vec![Row::new(Type::RECORD, fields.clone(), values).encode(format)?] };
            columns.iter_mut().zip(&values).for_each(|(column, value)| column.push(value));
        }
        Ok(Batch::from_vectors(columns, records.len()))
    }
}
