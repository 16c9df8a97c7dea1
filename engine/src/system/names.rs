//! Between OIDs and names, for `regclass` and its kin.

use catalog::{Database, Linguistic, LinguisticClass, Relation, SearchPath};
use functions::{FunctionRef, registry};
use parser::quote_identifier;
use types::format::TypeCatalog;
use types::{Error, Oid, Result, Type, bail, error, oid};

use super::callables;
use crate::Environment;
use crate::type_catalog::type_name;

/// Built-in functions and operators are numbered in the order in which they were registered.
const FIRST_FUNCTION: u32 = 7000;

/// Routines of PostgreSQL's that cannot be called, but by which clients recognise array types and access methods.
pub(super) const SUPPORT_ROUTINES: &[(u32, &str)] = &[
    (3, "heap_tableam_handler"),
    (330, "bthandler"),
    (1291, "suppress_redundant_updates_trigger"),
    (1644, "RI_FKey_check_ins"),
    (1645, "RI_FKey_check_upd"),
    (1646, "RI_FKey_cascade_del"),
    (1647, "RI_FKey_cascade_upd"),
    (1648, "RI_FKey_restrict_del"),
    (1649, "RI_FKey_restrict_upd"),
    (1650, "RI_FKey_setnull_del"),
    (1651, "RI_FKey_setnull_upd"),
    (1652, "RI_FKey_setdefault_del"),
    (1653, "RI_FKey_setdefault_upd"),
    (1654, "RI_FKey_noaction_del"),
    (1655, "RI_FKey_noaction_upd"),
    (3752, "tsvector_update_trigger"),
    (3753, "tsvector_update_trigger_column"),
    (750, "array_in"),
    (751, "array_out"),
    (2400, "array_recv"),
    (2401, "array_send"),
    (2290, "record_in"),
    (2291, "record_out"),
    (2402, "record_recv"),
    (2403, "record_send"),
    (2597, "domain_in"),
    (2598, "domain_recv"),
    (3506, "enum_in"),
    (3507, "enum_out"),
    (3532, "enum_recv"),
    (3533, "enum_send"),
    (3834, "range_in"),
    (3835, "range_out"),
    (3836, "range_recv"),
    (3837, "range_send"),
    (4231, "multirange_in"),
    (4232, "multirange_out"),
    (4233, "multirange_recv"),
    (4234, "multirange_send"),
    (6098, "jsonb_subscript_handler"),
    (6179, "array_subscript_handler"),
];

pub(super) fn numbered_functions() -> impl Iterator<Item = (Oid, FunctionRef)> {
    (FIRST_FUNCTION..).map(Oid).zip(registry().all().iter().copied()).filter(|(_, function)| !function.hidden)
}

pub(super) fn function_oid(function: FunctionRef) -> Oid {
    numbered_functions().find(|(_, each)| *each == function).map_or(Oid::INVALID, |(oid, _)| oid)
}

pub(crate) fn function(oid: Oid) -> Option<FunctionRef> {
    registry().all().get(oid.0.checked_sub(FIRST_FUNCTION)? as usize).copied().filter(|function| !function.hidden)
}

pub(crate) fn qualified_name(database: &Database, relation: &Relation) -> String {
    let schema = match database.schema(relation.schema()) {
        Some(schema) if !schema.temporary => &schema.name,
        _ => "pg_temp",
    };
    format!("{}.{}", quote_identifier(schema), quote_identifier(relation.name()))
}

/// Quoted, and qualified unless the search path finds it.
pub(crate) fn relation_name(database: &Database, path: &SearchPath, relation: &Relation) -> String {
    match database.schema(relation.schema()).filter(|_| !path.is_visible(database, relation)) {
        Some(schema) => format!("{}.{}", quote_identifier(&schema.name), quote_identifier(relation.name())),
        None => quote_identifier(relation.name()).into(),
    }
}

pub(crate) fn linguistic_name(database: &Database, path: &SearchPath, it: &Linguistic) -> String {
    match database.schema(it.schema).filter(|_| !path.is_linguistic_visible(database, it)) {
        Some(schema) => format!("{}.{}", quote_identifier(&schema.name), quote_identifier(&it.name)),
        None => quote_identifier(&it.name).into(),
    }
}

fn signature(name: &str, function: FunctionRef) -> String {
    format!("{name}({})", function.args.iter().map(Type::to_string).collect::<Vec<_>>().join(","))
}

pub(crate) fn name_of(environment: &Environment, ty: Type, object: Oid) -> Option<String> {
    let database = environment.catalog();
    let quoted = |name: &str| quote_identifier(name).into_owned();
    match ty.oid() {
        oid::REGCLASS => Some(relation_name(database, environment.search_path(), &database.relation(object)?)),
        _ if let Some(class) = LinguisticClass::referred_by(ty) => {
            let found = database.linguistic(object).filter(|it| it.class() == class)?;
            Some(linguistic_name(database, environment.search_path(), &found))
        }
        oid::REGNAMESPACE => Some(quoted(&database.schema(object)?.name)),
        oid::REGROLE => Some(quoted(&environment.cluster_catalog().role(object)?.name)),
        oid::REGTYPE => Some(type_name(database, environment.search_path(), database.type_by_oid(object)?)),
        oid::REGPROC if let Some(it) = database.routine(object) => {
            Some(callables::unique_routine_name(database, environment.search_path(), it))
        }
        oid::REGPROCEDURE if let Some(it) = database.routine(object) => {
            Some(callables::routine_signature(database, environment.search_path(), it))
        }
        oid::REGOPER if let Some(it) = database.operator(object) => {
            Some(callables::operator_name(database, environment.search_path(), it))
        }
        oid::REGOPERATOR if let Some(it) = database.operator(object) => {
            Some(callables::operator_signature(database, environment.search_path(), it))
        }
        oid::REGPROC => match SUPPORT_ROUTINES.iter().find(|(oid, _)| *oid == object.0) {
            Some((_, name)) => Some(quoted(name)),
            None => function(object).map(|function| quoted(function.name)),
        },
        oid::REGPROCEDURE => function(object).map(|function| signature(&quoted(function.name), function)),
        oid::REGOPER | oid::REGOPERATOR
            if let Some((_, operand, op)) = super::operator_classes::comparisons().find(|each| each.0 == object) =>
        {
            let symbol = op.symbol();
            Some(if ty.is(Type::REGOPER) {
                format!("pg_catalog.{symbol}")
            } else {
                format!("{symbol}({operand},{operand})")
            })
        }
        oid::REGOPER => registry().symbol_of(function(object)?).map(str::to_owned),
        oid::REGOPERATOR => {
            function(object).and_then(|function| Some(signature(registry().symbol_of(function)?, function)))
        }
        _ => None,
    }
}

pub(crate) fn oid_of(environment: &Environment, ty: Type, text: &str) -> Result<Oid> {
    let database = environment.catalog();
    let lone_name = || match parser::split_identifiers(text, '.') {
        Some(mut parts) if parts.len() == 1 => Ok(parts.remove(0)),
        _ => Err(error!(INVALID_NAME, "invalid name syntax")),
    };
    match ty.oid() {
        oid::REGCLASS => match find_relation(environment, text) {
            Err(error) if error.state == types::SqlState::INVALID_SCHEMA_NAME => {
                bail!(UNDEFINED_TABLE, "relation \"{}\" does not exist", parser::parse_qualified_name(text)?)
            }
            found => found.map(|relation| relation.oid()),
        },
        oid::REGNAMESPACE => Ok(environment.search_path().existing_schema(database, &lone_name()?)?.oid),
        oid::ACLITEM => super::acl_text::parse(&database.roles, text).map(|item| item.grantee),
        _ if let Some(class) = LinguisticClass::referred_by(ty) => {
            let name = parser::parse_qualified_name(text)?;
            Ok(environment.search_path().find_linguistic(database, class, name.schema.as_deref(), &name.name)?.oid)
        }
        oid::REGOPER | oid::REGOPERATOR => find_operator(environment, text, ty.is(Type::REGOPERATOR)),
        oid::REGROLE => find_role(environment, &lone_name()?),
        oid::REGTYPE => environment.type_named(text).map(Type::catalog_oid),
        oid::REGPROC => find_function(environment, text, text, |_| true),
        oid::REGPROCEDURE => {
            let malformed = || error!(INVALID_TEXT_REPRESENTATION, "expected a left parenthesis");
            let (name, arguments) =
                text.trim().strip_suffix(')').and_then(|rest| rest.split_once('(')).ok_or_else(malformed)?;
            let arguments = arguments.split(',').filter(|argument| !argument.trim().is_empty());
            let arguments =
                arguments.map(|text| environment.type_named(text).map(Type::declared)).collect::<Result<Vec<_>>>()?;
            find_function(environment, text, name, |inputs| inputs == arguments)
        }
        _ => Err(Error::unsupported(format!("looking up a {ty} by name"))),
    }
}

fn find_operator(environment: &Environment, text: &str, has_operands: bool) -> Result<Oid> {
    let (name, operands) = match text.trim().strip_suffix(')').and_then(|rest| rest.split_once('(')) {
        _ if !has_operands => (text, None),
        Some((name, operands)) => {
            let named = operands.split(',').filter(|operand| !operand.trim().eq_ignore_ascii_case("none"));
            (
                name,
                Some(named.map(|text| environment.type_named(text).map(Type::declared)).collect::<Result<Vec<_>>>()?),
            )
        }
        None => bail!(INVALID_TEXT_REPRESENTATION, "expected a left parenthesis"),
    };
    let (name, database, path) =
        (parser::parse_qualified_name(name)?, environment.catalog(), environment.search_path());
    let fits = |own: &[Type]| operands.as_ref().is_none_or(|operands| operands == own);
    let built_in =
        numbered_functions().filter(|(_, it)| registry().symbol_of(*it) == Some(&name.name) && fits(&it.args));
    let built_in =
        built_in.filter(|(_, it)| path.reaches(database, name.schema.as_deref(), registry().extension_of(*it)));
    let defined = database.operators_named(&name.name).filter(|it| match &name.schema {
        Some(schema) => path.schema(database, schema).is_some_and(|schema| schema.oid == it.schema),
        None => path.effective(database).any(|schema| schema == it.schema),
    });
    let mut found = built_in.map(|(oid, _)| oid).chain(defined.filter(|it| fits(&it.operands)).map(|it| it.oid));
    match (found.next(), found.next()) {
        (Some(oid), None) => Ok(oid),
        (Some(_), Some(_)) => bail!(AMBIGUOUS_FUNCTION, "more than one operator named {text}"),
        (None, _) => bail!(UNDEFINED_FUNCTION, "operator does not exist: {text}"),
    }
}

pub(super) fn find_relation(environment: &Environment, text: &str) -> Result<Relation> {
    let (name, database, path) =
        (parser::parse_qualified_name(text)?, environment.catalog(), environment.search_path());
    if name.database.as_ref().is_some_and(|named| *named != database.info.name) {
        bail!(FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: \"{name}\"");
    }
    if let Some(schema) = name.schema.as_deref().filter(|schema| *schema != "pg_temp") {
        path.require_schema(database, schema)?;
    }
    path.find_relation(database, name.schema.as_deref(), &name.name)
        .ok_or_else(|| error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist"))
}

pub(super) fn find_role(environment: &Environment, name: &str) -> Result<Oid> {
    let role = environment.cluster_catalog().role_named(name);
    role.map(|role| role.oid).ok_or_else(|| error!(UNDEFINED_OBJECT, "role \"{name}\" does not exist"))
}

fn is_in_pg_catalog(name: &parser::ast::QualifiedName) -> bool {
    name.schema.as_deref().is_none_or(|schema| schema == "pg_catalog")
}

fn find_function(environment: &Environment, text: &str, name: &str, fits: impl Fn(&[Type]) -> bool) -> Result<Oid> {
    let name = parser::parse_qualified_name(name)?;
    let support = SUPPORT_ROUTINES.iter().filter(|(_, routine)| *routine == name.name).map(|(oid, _)| Oid(*oid));
    let callable = numbered_functions().filter(|(_, function)| function.name == name.name && fits(&function.args));
    let (database, path) = (environment.catalog(), environment.search_path());
    path.check_usage(database, name.schema.as_deref())?;
    let defined = database.routines_named(&name.name).filter(|routine| match &name.schema {
        Some(schema) => path.schema(database, schema).is_some_and(|schema| schema.oid == routine.schema),
        None => callables::is_routine_visible(database, path, routine),
    });
    let defined = defined.filter(|routine| fits(&routine.input_types())).map(|routine| routine.oid);
    let callable =
        callable.filter(|(_, it)| path.reaches(database, name.schema.as_deref(), registry().extension_of(*it)));
    let mut found = support.filter(|_| is_in_pg_catalog(&name)).chain(callable.map(|(oid, _)| oid)).chain(defined);
    match (found.next(), found.next()) {
        (Some(oid), None) => Ok(oid),
        (Some(_), Some(_)) => bail!(AMBIGUOUS_FUNCTION, "more than one function named \"{text}\""),
        (None, _) => bail!(UNDEFINED_FUNCTION, "function \"{text}\" does not exist"),
    }
}
