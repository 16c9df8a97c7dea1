//! `CREATE TYPE ... AS RANGE`.

use catalog::RangeDefinition;
use parser::ast::{self, ExprKind, Identifier, TypeName};
use planner::bind::{self, Purpose};
use types::{Category, Error, Oid, Result, Type, bail, character, error};

use crate::Context;
use crate::ddl::column;
use crate::system::operator_classes;

const OPTIONS: [&str; 6] =
    ["subtype", "subtype_opclass", "collation", "canonical", "subtype_diff", "multirange_type_name"];

pub(super) fn define(
    cx: &mut Context,
    schema: Oid,
    name: &str,
    given: &[(Identifier, TypeName)],
) -> Result<RangeDefinition> {
    let mut values = [None; OPTIONS.len()];
    for (Identifier { name, at }, value) in given {
        let Some(position) = OPTIONS.iter().position(|option| option == name) else {
            bail!(SYNTAX_ERROR, "type attribute \"{name}\" not recognized");
        };
        if values[position].replace(value).is_some() {
            return Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(*at));
        }
    }
    let [Some(written), class, collation, canonical, difference, multirange] = values else {
        bail!(SYNTAX_ERROR, "type attribute \"subtype\" is required");
    };
    let subtype = super::resolve(cx, written)?.declared();
    if matches!(subtype.info().category, Category::Pseudo | Category::Unknown) {
        bail!(DATATYPE_MISMATCH, "range subtype cannot be {subtype}");
    }
    if !bind::check_sortable(subtype) {
        bail!(UNDEFINED_OBJECT, "data type {subtype} has no default operator class for access method \"btree\"");
    }
    if class.is_some_and(|class| operator_classes::default_for(subtype).is_none_or(|it| it.name != class.name.name)) {
        return Err(Error::unsupported("a range with another order than its subtype's"));
    }
    if canonical.is_some() {
        return Err(Error::unsupported("a canonical function for a range"));
    }
    difference.into_iter().try_for_each(|function| check_difference(cx, &function.name, written))?;
    let multirange_name = match multirange {
        Some(TypeName { name, .. }) => {
            let (database, path) = (cx.catalog(), cx.search_path());
            let named = name.schema.as_ref().map(|it| path.require_schema(&database, it)).transpose()?;
            if named.is_some_and(|named| named.oid != schema) {
                return Err(Error::unsupported("a multirange in another schema than its range"));
            }
            name.name.clone()
        }
        None if name.contains("range") => character::clip_name(&name.replacen("range", "multirange", 1)).into(),
        None => format!("{}_multirange", &name[..name.floor_char_boundary(52)]),
    };
    if multirange_name == name {
        bail!(DUPLICATE_OBJECT, "type \"{name}\" already exists");
    }
    super::claim_name(cx, schema, &multirange_name)?;
    let (subtype, collation) = column::collate(cx, collation.map(|it| &it.name), subtype)?;
    Ok(RangeDefinition { subtype, multirange_name, collation })
}

/// The function only guides PostgreSQL's index splits, so it need not be kept. It must exist all the same.
fn check_difference(cx: &mut Context, function: &ast::QualifiedName, subtype: &TypeName) -> Result<()> {
    let expr = |kind| ast::Expr { kind, at: function.at };
    let operand = Box::new(expr(ExprKind::Literal(ast::Literal::Null)));
    let argument = expr(ExprKind::Cast { operand, target: subtype.clone().into() });
    let call = expr(ExprKind::Function(Box::new(ast::FunctionCall::new(function.clone(), vec![argument; 2]))));
    if !cx.with_host(|host| bind::bind_expression(host, &call, None, Purpose::Default, None))?.ty.is(Type::FLOAT8) {
        bail!(INVALID_OBJECT_DEFINITION, "range subtype diff function {function} must return type double precision");
    }
    Ok(())
}
