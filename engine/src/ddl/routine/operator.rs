//! `CREATE OPERATOR`, and changing an operator's attributes.

use catalog::{Operator, RoutineKind};
use parser::ast::{self, Attribute};
use types::{Result, Type, bail};

use super::attributes::Attributes;
use super::find::{candidates, keep, type_list};
use super::parameters::invalid;
use super::place_for;
use crate::Context;

const CHANGEABLE: [&str; 6] = ["restrict", "join", "commutator", "negator", "hashes", "merges"];
const KNOWN: &str =
    "leftarg rightarg function procedure commutator negator restrict join hashes merges sort1 sort2 ltcmp gtcmp";

pub(super) fn create(cx: &mut Context, name: &ast::Operator, list: &[Attribute]) -> Result<()> {
    let schema = place_for(cx, name.schema.as_deref(), &name.symbol)?;
    let attributes = Attributes::new(cx, list, "operator", KNOWN);
    let (left, right) = (attributes.ty(cx, "leftarg")?, attributes.ty(cx, "rightarg")?);
    let function = attributes.name("function")?.or(attributes.name("procedure")?);
    let function = function.ok_or_else(|| invalid("operator function must be specified"))?;
    let operands: Vec<_> = match (left, right) {
        (None, None) => return Err(invalid("operator argument types must be specified")),
        (_, None) => {
            return Err(invalid("operator right argument type must be specified")
                .detail("Postfix operators are not supported."));
        }
        _ => left.into_iter().chain(right).collect(),
    };
    let found =
        candidates(cx, &function)?.into_iter().find(|it| it.inputs == operands && it.kind == RoutineKind::Function);
    let Some(found) = found else {
        bail!(UNDEFINED_FUNCTION, "function {function}({}) does not exist", type_list(&operands, ", "))
    };
    let mut operator = Operator {
        oid: cx.new_oid()?,
        name: name.symbol.clone(),
        schema: schema.oid,
        owner: cx.user(),
        temporary: schema.temporary,
        operands,
        returns: found.returns,
        function: keep(cx, found.callee)?,
        commutator: None,
        negator: None,
        restrict: None,
        join: None,
        hashes: false,
        merges: ["sort", "sort2", "ltcmp", "gtcmp"].iter().any(|name| attributes.has(name)),
    };
    describe(&mut operator, &attributes)?;
    if has_rival(cx, &operator) {
        bail!(DUPLICATE_FUNCTION, "operator {} already exists", operator.name);
    }
    cx.put(operator)
}

pub(super) fn has_rival(cx: &Context, operator: &Operator) -> bool {
    cx.catalog()
        .operators_named(&operator.name)
        .any(|other| other.schema == operator.schema && other.operands == operator.operands)
}

pub(super) fn change(operator: &mut Operator, list: &[Attribute]) -> Result<()> {
    match list.iter().map(|each| each.name.as_str()).find(|name| !CHANGEABLE.contains(name)) {
        Some(name @ ("leftarg" | "rightarg" | "function" | "procedure")) => {
            bail!(SYNTAX_ERROR, "operator attribute \"{name}\" cannot be changed")
        }
        Some(name) => bail!(SYNTAX_ERROR, "operator attribute \"{name}\" not recognized"),
        None => describe(operator, &Attributes(list)),
    }
}

fn describe(operator: &mut Operator, attributes: &Attributes<'_>) -> Result<()> {
    let already_set =
        |name: &str| invalid(format!("operator attribute \"{name}\" cannot be changed if it has already been set"));
    let Operator { commutator, negator, restrict, join, hashes, merges, .. } = operator;
    for (name, field, is_fixed) in [
        ("commutator", commutator, true),
        ("negator", negator, true),
        ("restrict", restrict, false),
        ("join", join, false),
    ] {
        match attributes.text(name)? {
            Some(new) if is_fixed && field.as_ref().is_some_and(|old| *old != new) => return Err(already_set(name)),
            Some(new) => *field = Some(new).filter(|new| new != "none"),
            None => {}
        }
    }
    for (name, field) in [("hashes", hashes), ("merges", merges)].into_iter().filter(|(name, _)| attributes.has(name)) {
        if std::mem::replace(field, attributes.flag(name)?) && !*field {
            return Err(already_set(name));
        }
    }
    let (is_binary, is_boolean) = (operator.operands.len() == 2, operator.returns == Type::BOOL);
    for (is_given, needs_binary, needs_boolean, ability) in [
        (operator.commutator.is_some(), true, false, "have commutators"),
        (operator.negator.is_some(), false, true, "have negators"),
        (operator.restrict.is_some(), false, true, "have restriction selectivity"),
        (operator.join.is_some(), true, true, "have join selectivity"),
        (operator.merges, true, true, "merge join"),
        (operator.hashes, true, true, "hash"),
    ] {
        if is_given && (needs_binary && !is_binary || needs_boolean && !is_boolean) {
            let kind = if needs_binary && !is_binary { "binary" } else { "boolean" };
            return Err(invalid(format!("only {kind} operators can {ability}")));
        }
    }
    if operator.negator.as_ref() == Some(&operator.name) {
        return Err(invalid("operator cannot be its own negator"));
    }
    Ok(())
}
