//! The names of types and collations.

use parser::ast;
use types::{Category, Error, Oid, Result, Type, bail, error};

use super::Host;
use super::binder::{At, reject};

/// PostgreSQL has these, so to say that they do not exist would mislead.
const MISSING_TYPES: &[&str] = &[
    "bit",
    "box",
    "cidr",
    "circle",
    "cstring",
    "datemultirange",
    "daterange",
    "inet",
    "int4multirange",
    "int4range",
    "int8multirange",
    "int8range",
    "jsonb",
    "jsonpath",
    "line",
    "lseg",
    "macaddr",
    "macaddr8",
    "money",
    "nummultirange",
    "numrange",
    "path",
    "pg_lsn",
    "pg_snapshot",
    "point",
    "polygon",
    "refcursor",
    "timetz",
    "tsmultirange",
    "tsquery",
    "tsrange",
    "tstzmultirange",
    "tstzrange",
    "tsvector",
    "txid_snapshot",
    "varbit",
    "xml",
];

/// All of these order text by its bytes.
const COLLATIONS: [(&str, Oid); 4] =
    [("default", Oid(100)), ("C", Oid(950)), ("POSIX", Oid(951)), ("ucs_basic", Oid(962))];

/// With its modifier.
pub fn resolve_type(host: &dyn Host, written: &ast::TypeName) -> Result<Type> {
    let ast::QualifiedName { schema, name, at, .. } = &written.name;
    let built_in = schema.as_deref().is_none_or(|schema| schema == "pg_catalog");
    let Some(ty) = Type::from_name(name).filter(|_| built_in) else {
        return Err(missing_type(host, written, built_in).at(*at));
    };
    let ty = if written.is_array && ty.info().category != Category::Array { ty.array() } else { Some(ty) };
    let Some(ty) = ty else { reject!(*at, UNDEFINED_OBJECT, "type \"{written}\" does not exist") };
    if written.modifiers.is_empty() {
        return Ok(ty);
    }
    let modifiers: Vec<_> = written.modifiers.iter().map(modifier).collect::<Result<_>>().at(*at)?;
    ty.with_modifiers(&modifiers).at(*at)
}

fn missing_type(host: &dyn Host, written: &ast::TypeName, built_in: bool) -> Error {
    let (database, path, name) = (host.database(), host.search_path(), &written.name);
    if let Some(Err(error)) = name.schema.as_ref().map(|schema| path.require_schema(&database, schema)) {
        error
    } else if built_in && MISSING_TYPES.contains(&name.name.as_str()) {
        Error::unsupported(format_args!("type {}", name.name))
    } else if path.find_relation(&database, name.schema.as_deref(), &name.name).is_some() {
        Error::unsupported(format_args!("the row type of \"{name}\""))
    } else {
        error!(UNDEFINED_OBJECT, "type \"{written}\" does not exist")
    }
}

fn modifier(written: &ast::Expr) -> Result<i32> {
    let text = match &written.kind {
        ast::ExprKind::Literal(ast::Literal::Integer(number)) => &number.to_string(),
        ast::ExprKind::Literal(ast::Literal::Numeric(text) | ast::Literal::String(text)) => text,
        ast::ExprKind::Column(names) if names.len() == 1 => &names[0],
        _ => bail!(SYNTAX_ERROR, "type modifiers must be simple constants or identifiers"),
    };
    let value = types::format::parse_text(Type::INT4, text, &types::format::Format::default())?;
    Ok(value.as_i64().unwrap_or_default() as i32)
}

/// Checks that values of `ty` can have the collation.
pub fn resolve_collation(name: &ast::QualifiedName, ty: Type) -> Result<Oid> {
    if ty != Type::UNKNOWN && ty.element().unwrap_or(ty).info().category != Category::String {
        reject!(name.at, DATATYPE_MISMATCH, "collations are not supported by type {ty}");
    }
    let built_in = name.schema.as_deref().is_none_or(|schema| schema == "pg_catalog");
    match COLLATIONS.iter().find(|(known, _)| built_in && *known == name.name) {
        Some((_, oid)) => Ok(*oid),
        None => reject!(name.at, UNDEFINED_OBJECT, "collation \"{name}\" for encoding \"UTF8\" does not exist"),
    }
}
