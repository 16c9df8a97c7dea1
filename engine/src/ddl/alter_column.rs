//! Adding, dropping and changing the columns of an existing table.

use catalog::{Address, ConstraintKind, Generated, Identity, Index, IndexKey, Sequence, Table};
use expr::{ColumnId, Expr, Op, Syntax};
use functions::Volatility;
use parser::ast::{self, ColumnChange, SequenceOption};
use parser::quote_identifier;
use planner::bind::{self, Purpose};
use types::{Error, Result, SqlState, Type, bail, error};

use super::rewrite::{self, Requirement};
use super::table_edit::TableEdit;
use super::{column, constraint, dependents, lookup, sequence, skip_or_fail};
use crate::Context;
use crate::tables::open_heap;

pub(super) fn add(
    cx: &mut Context,
    edit: &mut TableEdit,
    definition: &ast::ColumnDefinition,
    if_not_exists: bool,
) -> Result<()> {
    if let Some(position) = edit.table.column_position(&definition.name.name) {
        return skip_or_fail(
            cx,
            if_not_exists,
            column_error(edit, position, SqlState::DUPLICATE_COLUMN, "already exists"),
        );
    }
    add_with(cx, edit, |cx, edit| {
        let position = column::declare(cx, edit, definition)?;
        column::define(cx, edit, position, definition).map(|()| position)
    })?;
    constraint::add_all(cx, edit, &definition.constraints.iter().collect::<Vec<_>>())
}

/// Gives the existing rows a value in the column that `append` adds.
pub(super) fn add_with(
    cx: &mut Context,
    edit: &mut TableEdit,
    append: impl FnOnce(&mut Context, &mut TableEdit) -> Result<usize>,
) -> Result<()> {
    if edit.new_values.is_empty() {
        open_heap(cx.storage(), &edit.table)?.prepare_new_column(cx.storage(), cx.transaction())?;
    }
    let position = append(cx, edit)?;
    column::check_generated(&edit.table)?;
    let added = &edit.table.columns[position];
    let mut value = bind::column_default(&cx.catalog(), added)?;
    if added.generated == Some(Generated::Stored) {
        value.substitute(&|id| value_after_edit(edit, id.0 as usize));
        edit.new_values.insert(position, value);
    } else if value.volatility() == Volatility::Volatile {
        edit.new_values.insert(position, value);
    } else if added.generated.is_none() {
        // One value serves every existing row, so none is rewritten.
        edit.table.columns[position].missing = rewrite::constant_value(cx, &value, added.ty)?;
    }
    Ok(())
}

/// What a column will hold, in terms of the stored row, if that differs from what it holds.
fn value_after_edit(edit: &TableEdit, position: usize) -> Option<Expr> {
    let column = edit.table.columns.get(position)?;
    let is_new = edit.stored.as_ref().is_some_and(|stored| position >= stored.columns.len());
    edit.new_values
        .get(&position)
        .cloned()
        .or_else(|| is_new.then(|| Expr::constant(column.missing.clone(), column.ty)))
}

pub(super) fn drop(cx: &mut Context, edit: &mut TableEdit, name: &str, if_exists: bool, cascade: bool) -> Result<()> {
    match edit.table.column_position(name) {
        Some(position) => edit.drop(cx, Address::Column { relation: edit.table.oid, position }, cascade),
        None if column::is_system_column(name) => bail!(FEATURE_NOT_SUPPORTED, "cannot drop system column \"{name}\""),
        None => skip_or_fail(cx, if_exists, lookup::undefined_column(&edit.table.name, name)),
    }
}

fn column_error(edit: &TableEdit, position: usize, state: SqlState, problem: &str) -> Error {
    let table = &edit.table;
    Error::new(state, format!("column \"{}\" of relation \"{}\" {problem}", table.columns[position].name, table.name))
}

pub(super) fn change(cx: &mut Context, edit: &mut TableEdit, name: &str, change: &ColumnChange) -> Result<()> {
    if column::is_system_column(name) {
        bail!(FEATURE_NOT_SUPPORTED, "cannot alter system column \"{name}\"");
    }
    let position = edit.column_position(name)?;
    let column = &edit.table.columns[position];
    let refuse = |problem| column_error(edit, position, SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, problem);
    match (change, column.identity) {
        (ColumnChange::SetDefault(_) | ColumnChange::DropDefault, Some(_)) => {
            Err(column_error(edit, position, SqlState::SYNTAX_ERROR, "is an identity column"))
        }
        (ColumnChange::SetDefault(_) | ColumnChange::DropDefault, _) if column.generated.is_some() => {
            Err(column_error(edit, position, SqlState::SYNTAX_ERROR, "is a generated column"))
        }
        (ColumnChange::SetDefault(value), _) => column::set_default(cx, edit, position, value),
        (ColumnChange::DropDefault, _) => {
            edit.table.columns[position].default = None;
            Ok(())
        }
        (ColumnChange::SetNotNull, _) if column.not_null => Ok(()),
        (ColumnChange::SetNotNull, _) => constraint::add_not_null(cx, edit, None, position),
        (ColumnChange::DropNotNull, _) => drop_not_null(cx, edit, position),
        (ColumnChange::Tune(_), _)
            if column.generated == Some(Generated::Virtual)
                && matches!(change, ColumnChange::Tune(ast::ColumnTuning::Statistics(_))) =>
        {
            bail!(FEATURE_NOT_SUPPORTED, "cannot alter statistics on virtual generated column \"{name}\"")
        }
        (ColumnChange::Tune(change), _) => super::tuning::tune_column(cx, &mut edit.table.columns[position], change),
        (ColumnChange::SetExpression(_) | ColumnChange::DropExpression { .. }, _) if column.generated.is_none() => {
            skip_or_fail(
                cx,
                matches!(change, ColumnChange::DropExpression { if_exists: true }),
                refuse("is not a generated column"),
            )
        }
        (ColumnChange::SetExpression(value), _) => set_expression(cx, edit, position, value),
        (ColumnChange::DropExpression { .. }, _) if column.generated == Some(Generated::Virtual) => {
            bail!(FEATURE_NOT_SUPPORTED, "ALTER TABLE / DROP EXPRESSION is not supported for virtual generated columns")
        }
        (ColumnChange::DropExpression { .. }, _) => {
            let column = &mut edit.table.columns[position];
            (column.generated, column.default) = (None, None);
            Ok(())
        }
        (ColumnChange::SetType { type_name, collation, using }, _) => {
            set_type(cx, edit, position, type_name, collation.as_ref(), using.as_ref())
        }
        (ColumnChange::AddIdentity { .. }, None) if !column.ty.is_integer() => column::check_identity_type(column.ty),
        (ColumnChange::AddIdentity { .. }, Some(_)) => Err(refuse("is already an identity column")),
        (ColumnChange::AddIdentity { .. }, None)
            if let Some(own) = edit.table.not_null_constraint(position).filter(|own| !own.validated) =>
        {
            let (name, table) = (&own.name, &edit.table.name);
            bail!(
                OBJECT_NOT_IN_PREREQUISITE_STATE,
                "incompatible NOT VALID constraint \"{name}\" on relation \"{table}\""
            )
        }
        (ColumnChange::AddIdentity { .. }, None) if !column.not_null => {
            Err(refuse("must be declared NOT NULL before identity can be added"))
        }
        (ColumnChange::AddIdentity { .. }, None) if column.default.is_some() => {
            Err(refuse("already has a default value"))
        }
        (ColumnChange::AddIdentity { always, options }, None) => {
            column::add_identity(cx, edit, position, *always, options)
        }
        (ColumnChange::ChangeIdentity { .. }, None) => Err(refuse("is not an identity column")),
        (ColumnChange::ChangeIdentity { always, options }, Some(old)) => {
            if options.iter().any(|option| matches!(option, SequenceOption::As(_) | SequenceOption::Name(_))) {
                bail!(SYNTAX_ERROR, "sequence option not supported here");
            }
            edit.table.columns[position].identity = Some(Identity { always: always.unwrap_or(old.always), ..old });
            sequence::change(cx, old.sequence, options)
        }
        (ColumnChange::DropIdentity { if_exists }, None) => {
            skip_or_fail(cx, *if_exists, refuse("is not an identity column"))
        }
        (ColumnChange::DropIdentity { .. }, Some(identity)) => {
            edit.table.columns[position].identity = None;
            if let Some(sequence) = cx.catalog().sequence(identity.sequence) {
                cx.put(Sequence { owned_by: None, ..Sequence::clone(sequence) })?;
            }
            edit.drop(cx, Address::Object(identity.sequence), false)
        }
    }
}

fn set_expression(cx: &mut Context, edit: &mut TableEdit, position: usize, value: &ast::Expr) -> Result<()> {
    let mut value = edit.bind_value(cx, value, Purpose::Generated, position)?;
    edit.table.columns[position].default = Some(value.clone());
    column::check_generated(&edit.table)?;
    if edit.table.columns[position].generated == Some(Generated::Stored) {
        value.substitute(&|id| value_after_edit(edit, id.0 as usize));
        edit.new_values.insert(position, value);
    }
    if edit.table.columns[position].not_null {
        edit.requirements.push(Requirement::NotNull(position));
    }
    for constraint in edit.table.constraints.iter().filter(|constraint| constraint.validated) {
        if let ConstraintKind::Check(condition) = &constraint.kind
            && condition.columns().any(|id| id.0 as usize == position)
        {
            edit.requirements.push(Requirement::Check { name: constraint.name.clone(), condition: condition.clone() });
        }
    }
    Ok(())
}

pub(super) fn drop_not_null(cx: &mut Context, edit: &mut TableEdit, position: usize) -> Result<()> {
    let column = &edit.table.columns[position];
    if column.identity.is_some() {
        return Err(column_error(edit, position, SqlState::SYNTAX_ERROR, "is an identity column"));
    }
    let mut primary_key = edit.table.primary_index().into_iter().flat_map(|index| &index.keys);
    if primary_key.any(|key| key.column() == Some(position)) {
        bail!(INVALID_TABLE_DEFINITION, "column \"{}\" is in a primary key", column.name);
    }
    if let catalog::ReplicaIdentity::Index(index) = edit.table.replica_identity
        && edit.table.index(index).is_some_and(|index| index.keys.iter().any(|key| key.column() == Some(position)))
    {
        bail!(INVALID_TABLE_DEFINITION, "column \"{}\" is in index used as replica identity", column.name);
    }
    match edit.table.not_null_constraint(position) {
        Some(constraint) => edit.drop(cx, Address::Constraint { table: edit.table.oid, oid: constraint.oid }, false),
        None => Ok(()),
    }
}

fn set_type(
    cx: &mut Context,
    edit: &mut TableEdit,
    position: usize,
    type_name: &ast::TypeName,
    collation: Option<&ast::QualifiedName>,
    using: Option<&ast::Expr>,
) -> Result<()> {
    let ty = cx.with_host(|host| bind::resolve_type(host, type_name))?;
    let (ty, collation) = column::collate(cx, collation, ty)?;
    edit.save(cx)?;
    let before = edit.table.clone();
    let old = &before.columns[position];
    column::check_type(&old.name, ty)?;
    if edit.new_values.contains_key(&position) {
        bail!(FEATURE_NOT_SUPPORTED, "cannot alter type of column \"{}\" twice", old.name);
    }
    if old.generated.is_some() && using.is_some() {
        return Err(error!(INVALID_COLUMN_DEFINITION, "cannot specify USING when altering type of generated column")
            .detail(format!("Column \"{}\" is a generated column.", old.name)));
    }
    refuse_users(cx, &before, position)?;
    let value = converted_value(cx, edit, position, ty, using)?;
    let mut source = &value;
    while matches!(source.op, Op::Call(_, syntax) | Op::Relabel(syntax) if syntax.is_cast())
        && holds_values_of(cx, source.ty, old.ty)
    {
        source = &source.args[0];
    }
    let is_column = |expr: &Expr| expr.as_column() == Some(ColumnId(position as u32));
    let keeps_order = (is_column(source) || using.is_none()) && holds_values_of(cx, ty, old.ty);
    let keeps_bytes = keeps_order || is_column(value.without_relabel()) && ty.physical() == old.ty.physical();
    if old.generated != Some(Generated::Virtual) && !keeps_bytes {
        edit.new_values.insert(position, value);
    }
    let is_stale = |index: &&std::sync::Arc<Index>| {
        let mut uses = index.expressions().filter(|expr| expr.columns().any(|id| id.0 as usize == position));
        uses.any(|expr| !keeps_order || !is_column(expr) && !ty.is(old.ty))
    };
    edit.stale_indexes.extend(before.indexes.iter().filter(is_stale).map(|index| index.oid));
    let column = &mut edit.table.columns[position];
    column.collation = collation;
    column.ty = ty;
    (column.tuning.storage, column.tuning.compression) = (None, None);
    if let Some(mut default) = column.default.take() {
        while let Op::Call(_, Syntax::ImplicitCast) | Op::Relabel(Syntax::ImplicitCast) = default.op {
            default = default.args.remove(0);
        }
        column.default = Some(bind::assignment_cast(default, ty).ok_or_else(|| {
            error!(DATATYPE_MISMATCH, "default for column \"{}\" cannot be cast automatically to type {ty}", old.name)
        })?);
    }
    if let Some(identity) = old.identity {
        column::check_identity_type(ty)?;
        sequence::change(cx, identity.sequence, &[SequenceOption::As(type_name.clone())])?;
    }
    if old.not_null && edit.new_values.contains_key(&position) {
        edit.requirements.push(Requirement::NotNull(position));
    }
    rebind_users(cx, edit, &before, position)
}

/// Whether every value of `old` is stored as it would be under `new`, as when a `varchar` is widened.
fn holds_values_of(cx: &Context, new: Type, old: Type) -> bool {
    if new == old || cx.catalog().domains(new).any(|domain| !domain.constraints.is_empty()) {
        return new == old;
    }
    let (new, mut old) = (new.base(), old.base());
    let is_moment = |ty: Type| ty.is(Type::TIMESTAMP) || ty.is(Type::TIMESTAMPTZ);
    let is_utc = |(_, zone): (_, &str)| ["UTC", "GMT", "Etc/UTC", "Etc/GMT"].contains(&zone);
    if is_moment(new) && is_moment(old) && cx.settings().get("timezone").is_ok_and(is_utc) {
        old = new.with_typmod(old.typmod());
    }
    let is_text = |ty: Type| ty.is(Type::TEXT) || ty.is(Type::VARCHAR);
    let room = |ty: Type| ty.max_characters().unwrap_or(usize::MAX);
    let is_wider = match (new.precision_and_scale(), old.precision_and_scale()) {
        (Some((precision, scale)), Some((old_precision, old_scale))) => {
            scale == old_scale && precision >= old_precision
        }
        _ if [Type::TIME, Type::TIMETZ, Type::TIMESTAMP, Type::TIMESTAMPTZ, Type::VARBIT].contains(&new.plain()) => {
            new.typmod().cast_unsigned() >= old.typmod().cast_unsigned()
        }
        _ => new.typmod() < 0,
    };
    let is_same = new == old || (new == old.with_typmod(new.typmod()) && is_wider && new.physical() == old.physical());
    is_same || (is_text(new) && is_text(old) && new.collation() == old.collation() && room(new) >= room(old))
}

fn refuse_users(cx: &Context, table: &Table, position: usize) -> Result<()> {
    let (database, name) = (cx.catalog(), &table.columns[position].name);
    for user in database.dependents(Address::Column { relation: table.oid, position }) {
        if let Address::Column { position, .. } = user.dependent {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter type of a column used by a generated column")
                .detail(format!(
                    "Column \"{name}\" is used by generated column \"{}\".",
                    table.columns[position].name
                )));
        }
        let user_oid = user.dependent.object();
        if database.trigger(user_oid).is_some() {
            let trigger = dependents::describe(&database, &cx.search_path(), user.dependent);
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter type of a column used in a trigger definition")
                .detail(format!("{trigger} depends on column \"{name}\"")));
        }
        if database.rule(user_oid).is_some() {
            let rule = dependents::describe(&database, &cx.search_path(), user.dependent);
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter type of a column used by a view or rule")
                .detail(format!("{rule} depends on column \"{name}\"")));
        }
        if database.view(user_oid).is_some()
            || database.table(user_oid).is_some_and(|user| user.materialization.is_some())
        {
            let view = dependents::describe(&database, &cx.search_path(), user.dependent);
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter type of a column used by a view or rule")
                .detail(format!("rule _RETURN on {view} depends on column \"{name}\"")));
        }
    }
    Ok(())
}

/// The column's new value, over the stored row.
fn converted_value(
    cx: &mut Context,
    edit: &TableEdit,
    position: usize,
    ty: Type,
    using: Option<&ast::Expr>,
) -> Result<Expr> {
    let column = &edit.table.columns[position];
    let name = &column.name;
    let Some(using) = using else {
        return bind::assignment_cast(Expr::column(ColumnId(position as u32), column.ty), ty).ok_or_else(|| {
            error!(DATATYPE_MISMATCH, "column \"{name}\" cannot be cast automatically to type {ty}").hint(format!(
                "You might need to specify \"USING {}::{}\".",
                quote_identifier(name),
                ty.sql_name()
            ))
        });
    };
    cx.with_host(|host| {
        bind::bind_expression(host, using, edit.stored.as_deref(), Purpose::Transform, Some((name, ty)))
    })
}

/// Binds again, from their text, the checks and index expressions that use a column whose type has changed.
fn rebind_users(cx: &mut Context, edit: &mut TableEdit, before: &Table, position: usize) -> Result<()> {
    let uses_column = |expr: &Expr| expr.columns().any(|id| id.0 as usize == position);
    let rebind = |cx: &mut Context, edit: &TableEdit, expr: &Expr, purpose| {
        let sql = planner::print::stored_expression(expr, Some(before), false, &*cx.environment())?;
        edit.bind(cx, &parser::parse_expression(&sql)?, purpose).map_err(|mut error| {
            error.position = None;
            error
        })
    };
    for (place, constraint) in before.constraints.iter().enumerate() {
        if let ConstraintKind::Check(old) = &constraint.kind
            && uses_column(old)
        {
            let (name, condition) = (constraint.name.clone(), rebind(cx, edit, old, Purpose::Check)?);
            edit.table.constraints[place].kind = ConstraintKind::Check(condition.clone());
            edit.requirements.retain(|each| !matches!(each, Requirement::Check { name: other, .. } if *other == name));
            if constraint.validated {
                edit.requirements.push(Requirement::Check { name, condition });
            }
        }
    }
    for old in before.all_indexes().filter(|index| index.expressions().any(uses_column)) {
        let mut index = Index::clone(old);
        for IndexKey { expr, .. } in &mut index.keys {
            *expr = rebind(cx, edit, expr, Purpose::IndexKey)?;
        }
        index.predicate =
            old.predicate.as_ref().map(|test| rebind(cx, edit, test, Purpose::IndexPredicate)).transpose()?;
        super::index_method::resolve(cx, &mut index)?;
        cx.put(index)?;
    }
    Ok(())
}
