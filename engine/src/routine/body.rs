//! Compiling routines' bodies, and keeping them.

use std::rc::Rc;

use catalog::{Callee, Routine, RoutineBody, RoutineKind};
use expr::Program;
use functions::RoutineUse;
use hashbrown::HashMap;
use planner::bind::{self, is_polymorphic};
use plpgsql::{Heading, Names, Returns, Shape, Sink};
use types::{Error, Oid, Result, Type, Value, bail};

use super::host::Session;
use super::sql_body::SqlBody;
use crate::Context;
use crate::system::routine_signature;

/// For one version of the catalog.
#[derive(Default)]
pub(super) struct Cache {
    version: u64,
    /// By the address of the use, which is never freed.
    calls: HashMap<usize, Rc<Compiled>>,
    /// By function, relation and the names of the transition tables.
    pub triggers: HashMap<(Oid, Oid, Vec<String>), Rc<plpgsql::Function>>,
    pub conversions: HashMap<(Type, Type), Program>,
    pub fields: HashMap<Type, Shape>,
}

pub(super) enum Compiled {
    Sql(SqlBody),
    Plpgsql(Box<plpgsql::Function>),
}

impl Compiled {
    /// Gives the result's value, or a procedure's outputs. The rows of a set go to `sink`.
    pub fn call(&self, session: &mut Session<'_, '_>, arguments: &[Value], sink: &mut Sink<'_>) -> Result<Vec<Value>> {
        match self {
            Self::Sql(body) => body.call(session, arguments.to_vec(), sink),
            Self::Plpgsql(function) => plpgsql::call(session, function, arguments, sink),
        }
    }

    pub fn call_scalar(&self, session: &mut Session<'_, '_>, routine: &Routine, arguments: &[Value]) -> Result<Value> {
        runtime::check_interrupt()?;
        if routine.strict && arguments.iter().any(Value::is_null) {
            return Ok(Value::Null);
        }
        Ok(self.call(session, arguments, &mut |_| Ok(()))?.into_iter().next().unwrap_or_default())
    }
}

impl Session<'_, '_> {
    #[inline]
    pub fn cache(&mut self) -> &mut Cache {
        let (version, cache) = (self.cx.connection.view.database.version(), &mut self.cx.connection.nesting.cache);
        if cache.version != version {
            *cache = Cache { version, ..Cache::default() };
        }
        cache
    }

    pub fn compiled(&mut self, routine: &Routine, used: &'static RoutineUse) -> Result<Rc<Compiled>> {
        let key = std::ptr::from_ref(used).addr();
        if let Some(compiled) = self.cache().calls.get(&key) {
            return Ok(compiled.clone());
        }
        let compiled = Rc::new(match &routine.body {
            RoutineBody::Plpgsql(_) if matches!(used.returns, Type::TRIGGER | Type::EVENT_TRIGGER) => {
                bail!(FEATURE_NOT_SUPPORTED, "trigger functions can only be called as triggers")
            }
            RoutineBody::Plpgsql(source) => {
                let heading = self.heading(routine, used)?;
                Compiled::Plpgsql(Box::new(
                    plpgsql::compile(self, &heading, source).map_err(|error| error.inside(source, 0))?,
                ))
            }
            _ => Compiled::Sql(SqlBody::new(routine, used)?),
        });
        self.cache().calls.insert(key, compiled.clone());
        Ok(compiled)
    }

    pub fn heading<'r>(&mut self, routine: &'r Routine, used: &RoutineUse) -> Result<Heading<'r>> {
        let (mut inputs, mut outputs) = (used.args.iter().copied(), used.columns.iter().map(|(_, ty)| *ty));
        let parameter = |parameter: &'r catalog::Parameter| {
            let (is_input, is_output) = (parameter.mode.is_input(), parameter.mode.is_output());
            let (input, output) =
                (is_input.then(|| inputs.next()).flatten(), is_output.then(|| outputs.next()).flatten());
            let ty = if is_polymorphic(parameter.ty) { input.or(output).unwrap_or(used.returns) } else { parameter.ty };
            plpgsql::Parameter { name: parameter.name.as_deref(), ty, is_input, is_output }
        };
        let (is_procedure, ty) = (routine.kind == RoutineKind::Procedure, used.returns);
        let fields = if ty.is_composite() { Some(self.fields_of(ty)?) } else { used.record_fields().map(Shape::from) };
        let is_spread = used.is_spread() || is_procedure && fields.is_some();
        Ok(Heading {
            name: &routine.name,
            title: routine_signature(&self.cx.catalog(), &self.cx.search_path(), routine),
            oid: routine.oid,
            parameters: routine.parameters.iter().map(parameter).collect(),
            returns: Returns { ty, is_set: routine.returns_set, fields, is_spread },
            collation: used.collation(),
            is_procedure,
            is_polymorphic: is_polymorphic(routine.returns) && routine.columns().is_empty(),
            tables: Vec::new(),
            is_new: false,
        })
    }
}

/// Checks the body of a routine that has just been created. An error's position is a byte of that body.
pub(crate) fn validate(cx: &mut Context<'_>, routine: &Routine) -> Result<()> {
    let sample = |ty: Type| match ty {
        Type::ANYARRAY | Type::ANYCOMPATIBLEARRAY => Type::INT4_ARRAY,
        Type::ANYRANGE | Type::ANYCOMPATIBLERANGE => Type::INT4RANGE,
        Type::ANYMULTIRANGE | Type::ANYCOMPATIBLEMULTIRANGE => Type::INT4MULTIRANGE,
        // No enum is at hand, and an unknown argument fits any parameter.
        Type::ANYENUM => Type::UNKNOWN,
        _ if is_polymorphic(ty) => Type::INT4,
        _ => ty,
    };
    let (declared, database) = (routine.input_types(), cx.catalog());
    let args: Vec<_> = declared.iter().copied().map(sample).collect();
    let used = bind::callee_for(&database, Callee::Routine(routine.oid), &args)
        .ok()
        .and_then(|(function, _)| function.routine);
    cx.in_routine(routine, false, |session| match (&routine.body, used) {
        (RoutineBody::Plpgsql(source), Some(used)) => {
            let heading = Heading { is_new: true, ..session.heading(routine, used)? };
            plpgsql::compile(session, &heading, source).map(drop)
        }
        (RoutineBody::Sql(sql), used) => parser::parse(sql)
            .and_then(|_| {
                used.filter(|_| args == declared).map_or(Ok(()), |used| SqlBody::new(routine, used)?.validate(session))
            })
            .map_err(|error: Error| match error.position {
                Some(_) => error,
                None => error.context(format_args!("SQL function \"{}\"", routine.name)),
            }),
        _ => Ok(()),
    })
}
