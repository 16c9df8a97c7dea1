//! A routine's parameters and its result.

use catalog::{Parameter, ParameterMode};
use parser::ast::{self, ParameterType};
use planner::bind::{self, is_polymorphic, variadic_element};
use types::{Error, Result, SqlState, Type, bail, error};

use crate::Context;
use crate::ddl::lookup;

const MAX_PARAMETERS: usize = 100;

/// Without a modifier, which a routine does not enforce.
pub(super) fn resolve_parameter_type(cx: &mut Context, written: &ParameterType) -> Result<Type> {
    let (table, column) = match written {
        ParameterType::Named(name) => return super::find::resolve_type(cx, name).map_err(without_position),
        ParameterType::OfColumn { table, column } => (table, column),
    };
    let relation = cx.find_relation(table)?.ok_or_else(|| lookup::undefined_relation(cx, table))?;
    let found = relation.columns().iter().find(|each| !each.dropped && each.name == *column);
    let ty = found.ok_or_else(|| lookup::undefined_column(&table.name, column))?.ty.declared();
    cx.notice(Error::notice(format!("type reference {table}.{column}%TYPE converted to {ty}")));
    Ok(ty)
}

fn without_position(mut error: Error) -> Error {
    error.position = None;
    error
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(SqlState::INVALID_FUNCTION_DEFINITION, message)
}

pub(super) fn resolve_parameters(
    cx: &mut Context,
    written: &[ast::Parameter],
    is_procedure: bool,
) -> Result<Vec<Parameter>> {
    let mut parameters: Vec<Parameter> = Vec::new();
    for each in written {
        let mode = match each.mode {
            None | Some(ast::ParameterMode::In) => ParameterMode::In,
            Some(ast::ParameterMode::Out) => ParameterMode::Out,
            Some(ast::ParameterMode::InOut) => ParameterMode::InOut,
            Some(ast::ParameterMode::Variadic) => ParameterMode::Variadic,
            Some(ast::ParameterMode::Table) => ParameterMode::Table,
        };
        let ty = resolve_parameter_type(cx, &each.ty).map_err(|mut error| {
            if error.state == SqlState::UNDEFINED_OBJECT && mode != ParameterMode::Table {
                error.message.retain(|character| character != '"');
            }
            error
        })?;
        let clashes = |other: &Parameter| {
            each.name.is_some()
                && other.name == each.name
                && (other.mode.is_input() && mode.is_input() || other.mode.is_output() && mode.is_output())
        };
        let follows = |test: fn(&Parameter) -> bool| parameters.iter().any(test);
        let (after_variadic, after_default) =
            (follows(|it| it.mode == ParameterMode::Variadic), follows(|it| it.default.is_some()));
        let problem = match () {
            () if after_variadic && mode.is_input() => "VARIADIC parameter must be the last input parameter".into(),
            () if after_variadic && is_procedure => "VARIADIC parameter must be the last parameter".into(),
            () if mode == ParameterMode::Variadic && variadic_element(ty).is_none() => {
                "VARIADIC parameter must be an array".into()
            }
            () if parameters.iter().any(clashes) => {
                format!("parameter name \"{}\" used more than once", each.name.as_deref().unwrap_or_default())
            }
            () if each.default.is_some() && !mode.is_input() => "only input parameters can have default values".into(),
            () if each.default.is_some() || !after_default => String::new(),
            () if mode.is_input() => "input parameters after one with a default value must also have defaults".into(),
            () if is_procedure => "procedure OUT parameters cannot appear after one with a default value".into(),
            () => String::new(),
        };
        if !problem.is_empty() {
            return Err(invalid(problem).at(each.at));
        }
        let default =
            each.default.as_ref().map(|default| cx.with_host(|host| bind::bind_parameter_default(host, default, ty)));
        parameters.push(Parameter { name: each.name.clone(), mode, ty, default: default.transpose()? });
    }
    if parameters.iter().filter(|parameter| parameter.mode.is_input()).count() > MAX_PARAMETERS {
        bail!(TOO_MANY_ARGUMENTS, "functions cannot have more than {MAX_PARAMETERS} arguments");
    }
    Ok(parameters)
}

pub(super) fn result_type(cx: &mut Context, create: &ast::CreateRoutine, parameters: &[Parameter]) -> Result<Type> {
    let outputs: Vec<_> = parameters.iter().filter(|parameter| parameter.mode.is_output()).collect();
    let required = match outputs[..] {
        [] => create.is_procedure.then_some(Type::VOID),
        [only] if !create.is_procedure => Some(only.ty),
        _ => Some(Type::RECORD),
    };
    let returns =
        match (create.returns.as_ref().map(|written| resolve_parameter_type(cx, written)).transpose()?, required) {
            (Some(written), Some(required)) if written != required => {
                return Err(invalid(format!("function result type must be {required} because of OUT parameters")));
            }
            (written, required) => {
                written.or(required).ok_or_else(|| invalid("function result type must be specified"))?
            }
        };
    let inputs: Vec<_> =
        parameters.iter().filter(|parameter| parameter.mode.is_input()).map(|parameter| parameter.ty).collect();
    for ty in outputs.iter().map(|parameter| parameter.ty).chain([returns]) {
        check_determined(ty, &inputs, "result")?;
    }
    Ok(returns)
}

/// A polymorphic type must follow from those of the inputs.
pub(super) fn check_determined(ty: Type, inputs: &[Type], role: &str) -> Result<()> {
    use types::named::*;
    let sources: &[Type] = match ty {
        ANYRANGE | ANYMULTIRANGE => &[ANYRANGE, ANYMULTIRANGE],
        ANYCOMPATIBLERANGE | ANYCOMPATIBLEMULTIRANGE => &[ANYCOMPATIBLERANGE, ANYCOMPATIBLEMULTIRANGE],
        ANYELEMENT | ANYARRAY | ANYNONARRAY | ANYENUM => {
            &[ANYELEMENT, ANYARRAY, ANYNONARRAY, ANYENUM, ANYRANGE, ANYMULTIRANGE]
        }
        _ if is_polymorphic(ty) => {
            &[ANYCOMPATIBLE, ANYCOMPATIBLEARRAY, ANYCOMPATIBLENONARRAY, ANYCOMPATIBLERANGE, ANYCOMPATIBLEMULTIRANGE]
        }
        _ => return Ok(()),
    };
    if inputs.iter().any(|input| sources.contains(input)) {
        return Ok(());
    }
    let (first, last) = (super::find::type_list(&sources[..sources.len() - 1], ", "), sources[sources.len() - 1]);
    let comma = if sources.len() > 2 { "," } else { "" };
    Err(error!(INVALID_FUNCTION_DEFINITION, "cannot determine {role} data type")
        .detail(format!("A result of type {ty} requires at least one input of type {first}{comma} or {last}.")))
}
