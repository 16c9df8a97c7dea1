//! `CREATE FUNCTION` and `CREATE PROCEDURE`.

use std::sync::Arc;

use catalog::{Callee, Parameter, Routine, RoutineBody, RoutineKind, Schema};
use functions::{Body, Volatility, registry};
use parser::ast::{self, RoutineOption, SetValue, SettingChange, Statement};
use planner::bind::{self, Expect, Parameters, is_polymorphic};
use storage::LockMode;
use types::{Category, Error, Oid, Result, Type, bail, error};

use super::parameters::{invalid, resolve_parameters, result_type};
use super::{in_source, place_for};
use crate::prepared::is_query;
use crate::system::routine_signature;
use crate::{Context, routine};

/// Each is its OID.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Internal = 12,
    C = 13,
    Sql = 14,
    Plpgsql = 13_999,
}

impl Language {
    pub const ALL: [(&str, Self); 4] =
        [("internal", Self::Internal), ("c", Self::C), ("sql", Self::Sql), ("plpgsql", Self::Plpgsql)];

    pub fn of(body: &RoutineBody) -> Self {
        match body {
            RoutineBody::Sql(_) | RoutineBody::Standard { .. } => Self::Sql,
            RoutineBody::Plpgsql(_) => Self::Plpgsql,
            RoutineBody::Internal(_) | RoutineBody::Aggregate(_) => Self::Internal,
        }
    }

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, each)| *each == self).map_or("", |(name, _)| name)
    }

    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|(each, _)| *each == name).map(|(_, language)| *language);
        found.ok_or_else(|| error!(UNDEFINED_OBJECT, "language \"{name}\" does not exist"))
    }

    /// Only superusers may write in the others.
    pub fn is_trusted(self) -> bool {
        matches!(self, Self::Sql | Self::Plpgsql)
    }

    pub fn securable(self, database: &catalog::Database) -> catalog::Securable {
        let on = catalog::Address::Object(self.oid());
        database.securable_as(catalog::AclKind::Language, on, catalog::oids::SUPERUSER, "language", self.name())
    }

    pub fn oid(self) -> Oid {
        Oid(self as u32)
    }
}

/// One that the current user may write in.
pub(crate) fn find_language(cx: &Context, name: &str) -> Result<Language> {
    let (language, database) = (Language::named(name)?, cx.catalog());
    let subject = language.securable(&database);
    if language.is_trusted() && database.allows(cx.user(), &subject, catalog::Privileges::USAGE) || cx.is_superuser() {
        Ok(language)
    } else {
        Err(subject.denied())
    }
}

/// With the default for each option.
pub(super) fn new_routine(
    cx: &Context,
    name: &str,
    schema: &Schema,
    kind: RoutineKind,
    parameters: Vec<Parameter>,
    returns: Type,
) -> Routine {
    Routine {
        oid: Oid::INVALID,
        name: name.into(),
        schema: schema.oid,
        owner: cx.user(),
        temporary: schema.temporary,
        kind,
        parameters,
        returns,
        returns_set: false,
        volatility: Volatility::Volatile,
        strict: false,
        security_definer: false,
        leakproof: false,
        parallel: 'u',
        cost: 100.0,
        rows: 0.0,
        settings: Vec::new(),
        body: RoutineBody::Sql(String::new()),
    }
}

pub(super) fn create(cx: &mut Context, create: &ast::CreateRoutine) -> Result<()> {
    let schema = place_for(cx, create.name.schema.as_deref(), &create.name.name)?;
    let (mut language, mut sources, mut kind) = (None, None, RoutineKind::Function);
    for (option, _) in &create.options {
        match option {
            RoutineOption::Language(name) => language = Some(find_language(cx, name)?),
            RoutineOption::As(written) => sources = Some(written),
            RoutineOption::Window => kind = RoutineKind::Window,
            _ => {}
        }
    }
    let language =
        language.or(create.body.as_ref().map(|_| Language::Sql)).ok_or_else(|| invalid("no language specified"))?;
    let parameters = resolve_parameters(cx, &create.parameters, create.is_procedure)?;
    let returns = result_type(cx, create, &parameters)?;
    let kind = if create.is_procedure { RoutineKind::Procedure } else { kind };
    let mut routine = new_routine(cx, &create.name.name, &schema, kind, parameters, returns);
    (routine.returns_set, routine.rows) = (create.returns_set, if create.returns_set { 1000.0 } else { 0.0 });
    apply_options(cx, &mut routine, &create.options)?;
    let source = match (sources.map(Vec::as_slice), &create.body) {
        (None, None) => return Err(invalid("no function body specified")),
        (Some(_), Some(_)) => return Err(invalid("duplicate function body specified")),
        (None, Some(_)) if language != Language::Sql => {
            return Err(invalid("inline SQL function body only valid for language SQL"));
        }
        _ if language == Language::C => return Err(Error::unsupported("a function in C")),
        (Some([source]), None) => Some(source),
        (Some(_), None) => {
            return Err(invalid(format!("only one AS item needed for language \"{}\"", language.name())));
        }
        (None, Some(_)) => None,
    };
    let text = source.map(|source| source.text.clone()).unwrap_or_default();
    routine.body = match language {
        Language::Plpgsql => RoutineBody::Plpgsql(text),
        Language::Internal => internal_body(&routine, &text)?,
        _ => RoutineBody::Sql(text),
    };
    check_pseudo_types(&routine, language)?;
    let routine = store(cx, routine, create.or_replace)?;
    match (source, &create.body) {
        (Some(source), _) if cx.settings().get("check_function_bodies")?.1 == "on" => {
            routine::validate(cx, &routine).map_err(|error| in_source(error, source))
        }
        (_, Some(body)) => {
            let body = standard_body(cx, &routine, body)?;
            cx.put(Routine { body, ..Routine::clone(&routine) })
        }
        _ => Ok(()),
    }
}

pub(super) fn apply_options(cx: &mut Context, routine: &mut Routine, options: &[(RoutineOption, usize)]) -> Result<()> {
    let positive = |text: &str, what: &str| {
        text.parse()
            .ok()
            .filter(|number| *number > 0.0)
            .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "{what} must be positive"))
    };
    for (option, at) in options {
        match option {
            RoutineOption::As(_) | RoutineOption::Language(_) => {}
            RoutineOption::SecurityDefiner(on) => routine.security_definer = *on,
            RoutineOption::Set(change) => {
                cx.edit_settings(&mut routine.settings, change)?;
                let is_transactions = |name: &str| {
                    ["transaction_read_only", "transaction_isolation", "transaction_deferrable"].contains(&name)
                };
                if let Some((name, _)) = routine.settings.iter().find(|(name, _)| is_transactions(name)) {
                    bail!(FEATURE_NOT_SUPPORTED, "parameter \"{name}\" cannot be set locally in functions");
                }
            }
            _ if routine.kind == RoutineKind::Procedure => {
                return Err(invalid("invalid attribute in procedure definition").at(*at));
            }
            RoutineOption::Window => {}
            RoutineOption::Volatility("immutable") => routine.volatility = Volatility::Immutable,
            RoutineOption::Volatility("stable") => routine.volatility = Volatility::Stable,
            RoutineOption::Volatility(_) => routine.volatility = Volatility::Volatile,
            RoutineOption::Strict(on) => routine.strict = *on,
            RoutineOption::Leakproof(on) => routine.leakproof = *on,
            RoutineOption::Cost(text) => routine.cost = positive(text, "COST")?,
            RoutineOption::Rows(text) if routine.returns_set => routine.rows = positive(text, "ROWS")?,
            RoutineOption::Rows(_) => {
                bail!(INVALID_PARAMETER_VALUE, "ROWS is not applicable when function does not return a set")
            }
            RoutineOption::Parallel(word) => routine.parallel = parallel_safety(word)?,
        }
    }
    Ok(())
}

pub(super) fn parallel_safety(word: &str) -> Result<char> {
    match word {
        "safe" | "restricted" | "unsafe" => Ok(char::from(word.as_bytes()[0])),
        _ => bail!(SYNTAX_ERROR, "parameter \"parallel\" must be SAFE, RESTRICTED, or UNSAFE"),
    }
}

impl Context<'_> {
    /// Changes the list of settings that a routine, a role or a database brings with it.
    pub fn edit_settings(&mut self, list: &mut Vec<(String, String)>, change: &SettingChange) -> Result<()> {
        let SettingChange::Set { name, value } = change else {
            let (database, user) = (self.catalog(), self.user());
            list.retain(|(name, _)| crate::identity::require_settable(&database, user, name).is_err());
            return Ok(());
        };
        crate::identity::require_settable(&self.catalog(), self.user(), name)?;
        let text = self.setting_text(name, value)?;
        let name = self
            .connection
            .backend
            .local
            .lock()
            .settings
            .check(name, text.as_deref().filter(|_| *value != SetValue::FromCurrent))?;
        match (list.iter().position(|(each, _)| *each == name), text) {
            (Some(place), Some(text)) => list[place].1 = text,
            (Some(place), None) => drop(list.remove(place)),
            (None, text) => list.extend(text.map(|text| (name, text))),
        }
        Ok(())
    }
}

fn internal_body(routine: &Routine, name: &str) -> Result<RoutineBody> {
    let (named, inputs) = (registry().functions(name), routine.input_types());
    if named.is_empty() {
        bail!(UNDEFINED_FUNCTION, "there is no built-in function named \"{name}\"");
    }
    let fits = |function: &&functions::FunctionRef| {
        let is_of_form = match function.body {
            Body::Scalar(_) => !routine.returns_set,
            Body::SetReturning(_) => routine.returns_set && function.columns.len() < 2,
            _ => false,
        };
        is_of_form
            && function.returns.is(routine.returns)
            && function.args.iter().map(|ty| ty.oid()).eq(inputs.iter().map(|ty| ty.oid()))
    };
    let found = named.iter().find(fits).copied().map(RoutineBody::Internal);
    found.ok_or_else(|| Error::unsupported(format_args!("declaring built-in function \"{name}\" with other types")))
}

fn check_pseudo_types(routine: &Routine, language: Language) -> Result<()> {
    let is_refused = |ty: Type| ty.info().category == Category::Pseudo && !is_polymorphic(ty);
    let (returns, inputs) = (routine.returns, routine.input_types());
    let bad_result = is_refused(returns) && !matches!(returns, Type::RECORD | Type::VOID);
    let mut bad_inputs = inputs.iter().filter(|ty| is_refused(**ty));
    match language {
        Language::Sql if bad_result => Err(invalid(format!("SQL functions cannot return type {returns}"))),
        Language::Sql => bad_inputs
            .next()
            .map_or(Ok(()), |ty| Err(invalid(format!("SQL functions cannot have arguments of type {ty}")))),
        Language::Plpgsql if returns == Type::TRIGGER && !inputs.is_empty() => {
            Err(invalid("trigger functions cannot have declared arguments")
                .hint("The arguments of the trigger can be accessed through TG_NARGS and TG_ARGV instead."))
        }
        Language::Plpgsql if returns == Type::EVENT_TRIGGER && !inputs.is_empty() => {
            Err(invalid("event trigger functions cannot have declared arguments"))
        }
        Language::Plpgsql if bad_result && !matches!(returns, Type::TRIGGER | Type::EVENT_TRIGGER) => {
            bail!(FEATURE_NOT_SUPPORTED, "PL/pgSQL functions cannot return type {returns}")
        }
        Language::Plpgsql => bad_inputs
            .find(|ty| **ty != Type::RECORD)
            .map_or(Ok(()), |ty| bail!(FEATURE_NOT_SUPPORTED, "PL/pgSQL functions cannot accept type {ty}")),
        Language::Internal | Language::C => Ok(()),
    }
}

fn standard_body(cx: &mut Context, routine: &Routine, written: &ast::StandardBody) -> Result<RoutineBody> {
    let inputs = routine.input_types();
    if inputs.iter().any(|ty| is_polymorphic(*ty)) {
        return Err(invalid("SQL function with unquoted function body cannot have polymorphic arguments"));
    }
    let (function, _) = bind::callee_for(&cx.catalog(), Callee::Routine(routine.oid), &inputs)?;
    let result = function.routine.filter(|used| used.returns != Type::VOID);
    if result.is_some() && written.statements.is_empty() {
        return Err(bind::no_final_rows(routine.returns));
    }
    let types: Vec<_> = inputs.into_iter().map(Some).collect();
    let cx = &mut Context::new(cx.connection, cx.client);
    cx.variables = Some(bind::routine_variables(routine));
    let mut statements = Vec::new();
    for (place, (source, is_return)) in written.statements.iter().enumerate() {
        let statement = parser::parse(&source.text)?.remove(0).statement;
        if !is_query(&statement) {
            let tag =
                if let Statement::Definition(definition) = &statement { definition.tag() } else { "this statement" };
            bail!(FEATURE_NOT_SUPPORTED, "{tag} is not yet supported in unquoted SQL function body");
        }
        let result = result.filter(|_| place + 1 == written.statements.len());
        let expect = result.map_or(Expect::Rows, |used| Expect::Result(used, routine.kind == RoutineKind::Procedure));
        let parameters = Parameters { types: &types, open: false };
        let query = cx.with_host(|host| bind::define_body(host, &statement, &source.text, parameters, expect));
        statements.push((query.map_err(|error| in_source(error, source))?, *is_return));
    }
    Ok(RoutineBody::Standard { is_block: written.is_block, statements })
}

/// The routine in this schema with this name and these input types.
pub(super) fn rival(cx: &Context, routine: &Routine) -> Option<Arc<Routine>> {
    let (database, inputs) = (cx.catalog(), routine.input_types());
    database
        .routines_named(&routine.name)
        .find(|other| other.schema == routine.schema && other.input_types() == inputs)
        .cloned()
}

/// Adds the routine, or puts it in the place of the one that it replaces.
pub(super) fn store(cx: &mut Context, mut routine: Routine, or_replace: bool) -> Result<Arc<Routine>> {
    if let Some(old) = rival(cx, &routine).filter(|_| or_replace) {
        cx.lock_object(old.oid, LockMode::ShareUpdateExclusive)?;
    }
    match rival(cx, &routine) {
        Some(old) if or_replace => {
            check_replacement(cx, &old, &routine)?;
            (routine.oid, routine.owner) = (old.oid, old.owner);
        }
        Some(old) => bail!(DUPLICATE_FUNCTION, "function \"{}\" already exists with same argument types", old.name),
        None => routine.oid = cx.new_oid()?,
    }
    cx.put(routine.clone())?;
    Ok(Arc::new(routine))
}

/// Calls that have been stored must keep their meaning.
fn check_replacement(cx: &Context, old: &Routine, new: &Routine) -> Result<()> {
    let form = |routine: &Routine| (routine.kind, routine.aggregate().map(|it| (it.direct.is_some(), it.hypothetical)));
    if form(old) != form(new) {
        let what = match form(old) {
            (RoutineKind::Aggregate, _) if new.kind != old.kind => "an aggregate function",
            (_, Some((false, _))) => "an ordinary aggregate function",
            (_, Some((_, false))) => "an ordered-set aggregate",
            (_, Some(_)) => "a hypothetical-set aggregate",
            (RoutineKind::Procedure, _) => "a procedure",
            (RoutineKind::Window, _) => "a window function",
            _ => "a function",
        };
        return Err(
            error!(WRONG_OBJECT_TYPE, "cannot change routine kind").detail(format!("\"{}\" is {what}.", old.name))
        );
    }
    let signature = routine_signature(&cx.catalog(), &cx.search_path(), old);
    let refuse =
        |message: &str| invalid(message).hint(format!("Use DROP {} {signature} first.", old.noun().to_uppercase()));
    if (old.returns, old.returns_set) != (new.returns, new.returns_set) {
        return Err(refuse(match old.kind {
            RoutineKind::Procedure => "cannot change whether a procedure has output parameters",
            _ => "cannot change return type of existing function",
        }));
    }
    if old.returns == Type::RECORD && old.columns() != new.columns() {
        return Err(refuse("cannot change return type of existing function")
            .detail("Row type defined by OUT parameters is different."));
    }
    for (old, new) in old.inputs().zip(new.inputs()) {
        match (&old.name, &old.default, &new.default) {
            (Some(name), ..) if old.name != new.name => {
                return Err(refuse(&format!("cannot change name of input parameter \"{name}\"")));
            }
            (_, Some(_), None) => return Err(refuse("cannot remove parameter defaults from existing function")),
            (_, Some(old), Some(new)) if !old.ty.is(new.ty) => {
                return Err(refuse("cannot change data type of existing parameter default value"));
            }
            _ => {}
        }
    }
    Ok(())
}
