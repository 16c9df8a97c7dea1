//! A domain's default and constraints.

use catalog::{Constraint, ConstraintKind, Domain, Table, UserType};
use expr::{ColumnId, Expr, Op, Syntax};
use parser::ast::{self, ConstraintKind as Written, TypeChange};
use planner::bind::{self, Purpose};
use storage::LockMode;
use types::{Category, Error, Result, SqlState, bail, error};

use super::usage;
use crate::Context;
use crate::ddl::rewrite::{self, Requirement};
use crate::ddl::{column, lookup, naming, skip_or_fail};

pub(super) fn define(
    cx: &mut Context,
    name: &str,
    written: &ast::TypeName,
    collation: Option<&ast::QualifiedName>,
    constraints: &[ast::Constraint],
) -> Result<Domain> {
    let base = super::resolve(cx, written)?;
    if matches!(base.element().unwrap_or(base).info().category, Category::Pseudo | Category::Unknown) {
        return Err(
            error!(DATATYPE_MISMATCH, "\"{written}\" is not a valid base type for a domain").at(written.name.at)
        );
    }
    let parent = cx.catalog().domains(base).next().cloned();
    let (base, collation) = match (collation, &parent) {
        (None, Some(parent)) => (base, parent.collation),
        _ => column::collate(cx, collation, base)?,
    };
    let mut domain = Domain { base, default: parent.and_then(|it| it.default), constraints: Vec::new(), collation };
    let (mut has_default, mut nullable) = (false, None);
    for constraint in constraints {
        let refuse = |state, message: &str| Err(Error::new(state, message).at(constraint.at));
        let impossible = |what| refuse(SqlState::SYNTAX_ERROR, &format!("{what} constraints not possible for domains"));
        match &constraint.kind {
            Written::Default(_) if has_default => {
                return refuse(SqlState::SYNTAX_ERROR, "multiple default expressions");
            }
            Written::Default(value) => (domain.default, has_default) = (bind_default(cx, name, &domain, value)?, true),
            Written::Null | Written::NotNull { .. } => {
                let allows_null = constraint.kind == Written::Null;
                match nullable.replace(allows_null) {
                    Some(false) if !allows_null => {
                        return refuse(SqlState::INVALID_OBJECT_DEFINITION, "redundant NOT NULL constraint definition");
                    }
                    Some(earlier) if earlier != allows_null => {
                        return refuse(SqlState::SYNTAX_ERROR, "conflicting NULL/NOT NULL constraints");
                    }
                    _ if allows_null => {}
                    _ => add(cx, name, &mut domain, constraint)?,
                }
            }
            Written::Check(_) => add(cx, name, &mut domain, constraint)?,
            Written::Key(key) => return impossible(if key.primary { "primary key" } else { "unique" }),
            Written::ForeignKey(_) => return impossible("foreign key"),
            _ => return refuse(SqlState::FEATURE_NOT_SUPPORTED, "specifying GENERATED not supported for domains"),
        }
    }
    Ok(domain)
}

fn bind_default(cx: &mut Context, name: &str, domain: &Domain, value: &ast::Expr) -> Result<Option<Expr>> {
    let target = Some((name, domain.base.base()));
    let value = cx.with_host(|host| bind::bind_expression(host, value, None, Purpose::Default, target))?;
    Ok(Some(value).filter(|value| !value.without_relabel().as_constant().is_some_and(types::Value::is_null)))
}

fn add(cx: &mut Context, domain_name: &str, domain: &mut Domain, written: &ast::Constraint) -> Result<()> {
    if written.attributes.no_inherit {
        let kind = if matches!(written.kind, Written::Check(_)) { "check" } else { "not-null" };
        let message = format!("{kind} constraints for domains cannot be marked NO INHERIT");
        return Err(Error::new(SqlState::INVALID_OBJECT_DEFINITION, message).at(written.at));
    }
    let kind = match &written.kind {
        Written::Check(condition) => {
            let table = domain.value_table();
            let bind =
                |host: &dyn bind::Host| bind::bind_expression(host, condition, Some(&table), Purpose::Check, None);
            ConstraintKind::Check(cx.with_host(bind)?)
        }
        _ => ConstraintKind::NotNull { column: 0 },
    };
    push(cx, domain_name, domain, written.name.as_deref(), kind, !written.attributes.not_valid)
}

fn push(
    cx: &mut Context,
    domain_name: &str,
    domain: &mut Domain,
    name: Option<&str>,
    kind: ConstraintKind,
    validated: bool,
) -> Result<()> {
    let label = if matches!(kind, ConstraintKind::Check(_)) { "check" } else { "not_null" };
    let is_free = |name: &String| domain.constraints.iter().all(|other| other.name != *name);
    let name = name.map(str::to_owned).or_else(|| naming::candidates(domain_name, &[""; 0], label).find(is_free));
    let name = name.unwrap_or_default();
    check_name_is_free(domain_name, domain, &name)?;
    domain.constraints.push(Constraint {
        oid: cx.new_oid()?,
        name,
        kind,
        validated,
        enforced: true,
        inherited: Default::default(),
        no_inherit: false,
        deferral: Default::default(),
    });
    Ok(())
}

fn check_name_is_free(domain_name: &str, domain: &Domain, name: &str) -> Result<()> {
    if domain.constraints.iter().any(|other| other.name == name) {
        bail!(DUPLICATE_OBJECT, "constraint \"{name}\" for domain \"{domain_name}\" already exists");
    }
    Ok(())
}

pub(super) fn alter(cx: &mut Context, old: &UserType, domain: &mut Domain, change: &TypeChange) -> Result<()> {
    let find = |domain: &Domain, name: &str| {
        let undefined = || error!(UNDEFINED_OBJECT, "constraint \"{name}\" of domain \"{}\" does not exist", old.name);
        domain.constraints.iter().position(|constraint| constraint.name == name).ok_or_else(undefined)
    };
    let (count, has_not_null) = (domain.constraints.len(), domain.not_null().is_some());
    match change {
        TypeChange::SetDefault(None) => domain.default = None,
        TypeChange::SetDefault(Some(value)) => domain.default = bind_default(cx, &old.name, domain, value)?,
        TypeChange::SetNotNull(false) => domain.constraints.retain(|it| matches!(it.kind, ConstraintKind::Check(_))),
        TypeChange::SetNotNull(true)
        | TypeChange::AddConstraint(ast::Constraint { kind: Written::NotNull { .. }, .. })
            if has_not_null => {}
        TypeChange::SetNotNull(true) => push(cx, &old.name, domain, None, ConstraintKind::NotNull { column: 0 }, true)?,
        TypeChange::AddConstraint(constraint) => add(cx, &old.name, domain, constraint)?,
        TypeChange::DropConstraint { name, if_exists } => match find(domain, name) {
            Ok(position) => drop(domain.constraints.remove(position)),
            Err(error) => skip_or_fail(cx, *if_exists, error)?,
        },
        TypeChange::RenameConstraint { name, new_name } => {
            let position = find(domain, name)?;
            check_name_is_free(&old.name, domain, new_name)?;
            domain.constraints[position].name.clone_from(new_name);
        }
        TypeChange::ValidateConstraint(name) => {
            let position = find(domain, name)?;
            validate(cx, old, &domain.constraints[position])?;
            domain.constraints[position].validated = true;
        }
        _ => return Err(Error::internal("a domain has no such change")),
    }
    domain.constraints.iter().skip(count).filter(|added| added.validated).try_for_each(|added| validate(cx, old, added))
}

/// Tests the values that tables hold. Writers wait, and then find the constraint in their catalog.
fn validate(cx: &mut Context, domain: &UserType, constraint: &Constraint) -> Result<()> {
    let ty = domain.ty();
    let columns = usage::stored_columns(cx, ty, LockMode::Share)?;
    let database = cx.catalog();
    for (table, position) in &columns {
        let column = table.columns[*position].ty;
        if column != ty && !database.domains(column).any(|outer| outer.base == ty) {
            return Err(usage::in_use(&format!("type \"{}\"", domain.name), table, *position, "it"));
        }
    }
    columns
        .iter()
        .try_for_each(|(table, position)| validate_column(cx, &*lookup::table(cx, table.oid)?, *position, constraint))
}

fn validate_column(cx: &mut Context, table: &Table, position: usize, constraint: &Constraint) -> Result<()> {
    let column = &table.columns[position];
    let (requirement, state, problem) = match &constraint.kind {
        ConstraintKind::Check(condition) => {
            let (mut condition, value) = (condition.clone(), Expr::column(ColumnId(position as u32), column.ty));
            condition.rewrite(&mut |node| {
                if node.as_column() == Some(ColumnId(0)) {
                    *node = Expr::new(Op::Relabel(Syntax::HiddenCast), vec![value.clone()], node.ty);
                }
            });
            let check = Requirement::Check { name: constraint.name.clone(), condition };
            (check, SqlState::CHECK_VIOLATION, "values that violate the new constraint")
        }
        _ => (Requirement::NotNull(position), SqlState::NOT_NULL_VIOLATION, "null values"),
    };
    rewrite::validate(cx, table, &[requirement]).map_err(|mut error| {
        if error.state == state && error.table.is_some() {
            error.message = format!("column \"{}\" of table \"{}\" contains {problem}", column.name, table.name);
        }
        error.column(&column.name)
    })
}
