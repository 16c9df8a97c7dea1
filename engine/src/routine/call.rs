//! `CALL` and `DO`.

use expr::{Program, Standalone};
use functions::RoutineUse;
use parser::ast;
use planner::bind::{self, BoundCall, Parameters};
use planner::plan::ResultColumn;
use plpgsql::{Heading, Returns};
use types::{Batch, Error, Oid, Result, Type, Value, Vector, bail};

use super::frame::Frame;
use crate::command::Sink;
use crate::prepared::Columns;
use crate::{Context, ddl};

/// A call whose procedure has been chosen.
pub(super) struct ReadyCall {
    used: &'static RoutineUse,
    arguments: Vec<Program>,
}

impl ReadyCall {
    pub fn columns(&self) -> Option<Columns> {
        let column = |(name, ty): &(String, Type)| ResultColumn { name: name.clone(), ty: *ty, origin: None };
        Some(self.used.record_fields()?.iter().map(column).collect())
    }
}

impl Context<'_> {
    /// With the statement's parameter that was written for each output.
    pub(super) fn ready_call(
        &mut self,
        call: &ast::FunctionCall,
        parameters: Parameters<'_>,
    ) -> Result<(ReadyCall, Vec<Option<u32>>)> {
        let (BoundCall { function, arguments, targets }, _) =
            self.with_host(|host| bind::bind_call(host, call, parameters))?;
        let used = function.routine.ok_or_else(|| Error::internal("a procedure is built in"))?;
        Ok((
            ReadyCall { used, arguments: arguments.iter().map(|argument| Program::compile(argument, &[])).collect() },
            targets,
        ))
    }

    /// Gives the row of outputs, if the procedure has any.
    pub(super) fn run_call(&mut self, call: &ReadyCall, parameters: &[Value]) -> Result<Option<Batch>> {
        let (is_in_control, environment) = (self.can_pass_control(), self.environment());
        let host = &mut Standalone { environment: &*environment, parameters };
        let arguments = self
            .lend(|| call.arguments.iter().map(|argument| argument.evaluate_once(host)).collect::<Result<Vec<_>>>())?;
        drop(environment);
        let routine = self.routine(call.used.oid)?;
        let outputs = self.in_routine(&routine, is_in_control, |session| {
            // Only PL/pgSQL can end a transaction, or let its callees do so.
            session.frame().is_in_control &= matches!(routine.body, catalog::RoutineBody::Plpgsql(_));
            session.compiled(&routine, call.used)?.call(session, &arguments, &mut |_| Ok(()))
        })?;
        let column = |((_, ty), value): (&(String, Type), &Value)| Vector::single(ty.physical(), value);
        Ok(call.used.record_fields().map(|fields| Batch::from_vectors(fields.iter().zip(&outputs).map(column), 1)))
    }

    /// `types` are those of the statement's parameters.
    pub fn call_columns(&mut self, call: &ast::FunctionCall, types: &[Option<Type>]) -> Result<Option<Columns>> {
        Ok(self.ready_call(call, Parameters { types, open: true })?.0.columns())
    }

    pub fn call(&mut self, call: &ast::FunctionCall, sink: &mut Sink) -> Result<()> {
        let (types, values) = self.arguments.clone();
        let (ready, _) = self.ready_call(call, Parameters { types: &types, open: false })?;
        self.run_call(&ready, &values)?.map_or(Ok(()), |outputs| sink(self, outputs))
    }

    pub fn do_block(&mut self, block: &ast::DoBlock) -> Result<()> {
        let language = block.language.as_deref().unwrap_or("plpgsql");
        if ddl::find_language(self, language)? != ddl::Language::Plpgsql {
            bail!(FEATURE_NOT_SUPPORTED, "language \"{language}\" does not support inline code execution");
        }
        let heading = Heading {
            name: "inline_code_block",
            title: "inline_code_block".into(),
            oid: Oid::INVALID,
            parameters: Vec::new(),
            collation: Default::default(),
            returns: Returns { ty: Type::VOID, is_set: false, fields: None, is_spread: false },
            is_procedure: false,
            is_polymorphic: false,
            tables: Vec::new(),
            is_new: false,
        };
        self.begin_querying();
        let frame = Frame { is_in_control: self.can_pass_control(), ..Frame::default() };
        Context::new(self.connection, self.client).in_frame(frame, |session| {
            let function = plpgsql::compile(session, &heading, &block.code.text)
                .map_err(|error| ddl::in_source(error, &block.code))?;
            plpgsql::call(session, &function, &[], &mut |_| Ok(())).map(drop)
        })
    }
}
