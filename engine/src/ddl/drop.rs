//! `DROP`, and the removal of objects and their parts.

use catalog::{Address, Column, ConstraintKind, Database, Object, Table, View};
use parser::ast::{self, ObjectKind, QualifiedName};
use storage::LockMode;
use types::{Error, Oid, Result, SqlState, bail};

use super::dependents::{self, Doomed};
use super::{lookup, skip_or_fail};
use crate::Context;

const MOST_REPORTED: usize = 100;

pub(super) fn drop_named(cx: &mut Context, drop: &ast::DropObjects) -> Result<()> {
    if drop.concurrently && super::concurrently::drop_index(cx, drop)? {
        return Ok(());
    }
    let mut targets = Vec::new();
    for name in &drop.names {
        match find(cx, drop.kind, name)? {
            Some(oid) => targets.push(Address::Object(oid)),
            None => skip_or_fail(cx, drop.if_exists, undefined(cx, drop.kind, name))?,
        }
    }
    drop_all(cx, &targets, drop.cascade)
}

fn find(cx: &mut Context, kind: ObjectKind, name: &QualifiedName) -> Result<Option<Oid>> {
    let database = cx.catalog();
    match kind {
        ObjectKind::Extension if name.name == "plpgsql" => bail!(
            DEPENDENT_OBJECTS_STILL_EXIST,
            "cannot drop extension plpgsql because it is required by the database system"
        ),
        ObjectKind::Extension => Ok(database.extension_named(&name.name).map(|extension| extension.oid)),
        ObjectKind::Statistics => Ok(super::statistics::find(cx, name).map(|hint| hint.oid)),
        ObjectKind::Schema => match database.schema_named(&name.name) {
            Some(schema) if schema.temporary || cx.cluster_catalog().is_built_in(schema.oid) => bail!(
                DEPENDENT_OBJECTS_STILL_EXIST,
                "cannot drop schema {} because it is required by the database system",
                schema.name
            ),
            schema => Ok(schema.map(|schema| schema.oid)),
        },
        _ => {
            let Some(relation) = lookup::find_with(cx, name, LockMode::AccessExclusive, lookup::Need::Drop)? else {
                return Ok(None);
            };
            let found = lookup::kind_of(&relation);
            if found != kind {
                let hint =
                    format!("Use DROP {} to remove {}.", relation.noun().to_uppercase(), lookup::with_article(found));
                return Err(lookup::wrong_kind(&relation, kind).hint(hint));
            }
            Ok(Some(relation.oid()))
        }
    }
}

fn undefined(cx: &Context, kind: ObjectKind, name: &QualifiedName) -> Error {
    let state = match kind {
        ObjectKind::Schema => SqlState::INVALID_SCHEMA_NAME,
        ObjectKind::Index | ObjectKind::Statistics | ObjectKind::Extension => SqlState::UNDEFINED_OBJECT,
        _ => SqlState::UNDEFINED_TABLE,
    };
    Some(lookup::undefined_relation(cx, name))
        .filter(|error| error.state == SqlState::INVALID_SCHEMA_NAME)
        .unwrap_or_else(|| Error::new(state, format!("{} \"{}\" does not exist", lookup::noun(kind), name.name)))
}

pub(super) fn drop_all(cx: &mut Context, targets: &[Address], cascade: bool) -> Result<()> {
    let database = cx.catalog();
    let mut named = targets.iter().filter_map(|target| database.object(target.object()));
    named.try_for_each(|object| super::access::require_droppable(cx, object))?;
    let doomed = dependents::collect(cx, targets)?;
    targets.iter().try_for_each(|&target| dependents::check_independent(cx, target))?;
    report(cx, targets, &doomed, cascade)?;
    for relation in
        doomed.iter().filter_map(|each| if let Address::Object(oid) = each.address { Some(oid) } else { None })
    {
        match cx.catalog().object(relation) {
            Some(Object::Table(_)) => cx.require_unused(relation, "DROP TABLE")?,
            Some(Object::Index(index)) => cx.require_unused(index.table, "DROP INDEX")?,
            _ => {}
        }
    }
    doomed.iter().try_for_each(|each| remove(cx, each.address))
}

pub(super) fn drop_silently(cx: &mut Context, targets: &[Address]) -> Result<()> {
    dependents::collect(cx, targets)?.iter().try_for_each(|each| remove(cx, each.address))
}

/// Lists what goes only with `CASCADE`: in a notice if that was given, and otherwise in an error.
fn report(cx: &mut Context, targets: &[Address], doomed: &[Doomed], cascade: bool) -> Result<()> {
    let database = cx.catalog();
    let describe = |address| dependents::describe(&database, &cx.search_path(), address);
    let others: Vec<_> = doomed.iter().filter_map(|each| Some((each.address, each.needs?))).collect();
    let line = |&(address, needs): &(Address, Address)| match cascade {
        true => format!("drop cascades to {}", describe(address)),
        false => format!("{} depends on {}", describe(address), describe(needs)),
    };
    let mut lines: Vec<_> = others.iter().take(MOST_REPORTED).map(line).collect();
    match others.len().saturating_sub(MOST_REPORTED) {
        0 => {}
        1 => lines.push("and 1 other object".into()),
        more => lines.push(format!("and {more} other objects")),
    }
    let lines = lines.join("\n");
    match (others.len(), cascade) {
        (0, _) => {}
        (1, true) => cx.notice(Error::notice(lines)),
        (count, true) => cx.notice(Error::notice(format!("drop cascades to {count} other objects")).detail(lines)),
        (_, false) => {
            let message = match targets {
                [only] => format!("cannot drop {} because other objects depend on it", describe(*only)),
                _ => "cannot drop desired object(s) because other objects depend on them".into(),
            };
            return Err(Error::new(SqlState::DEPENDENT_OBJECTS_STILL_EXIST, message)
                .detail(lines)
                .hint("Use DROP ... CASCADE to drop the dependent objects too."));
        }
    }
    Ok(())
}

pub(super) fn remove(cx: &mut Context, address: Address) -> Result<()> {
    let database = cx.catalog();
    if let Address::Object(oid) = address {
        if let Some(file) = database.relation(oid).and_then(|relation| relation.file()) {
            cx.storage().drop_file(cx.transaction(), storage::FileId(file))?;
        }
        // A partition's key goes with its index, when that goes with the parent's.
        if let Some(table) =
            database.index(oid).filter(|index| index.parent.is_some()).and_then(|index| database.table(index.table))
            && let Some(key) = table.constraints.iter().find(|key| key.index() == Some(oid))
        {
            remove(cx, Address::Constraint { table: table.oid, oid: key.oid })?;
        }
        return cx.remove(oid);
    }
    without_part(&database, address).map_or(Ok(()), |object| super::put_checked(cx, object))
}

fn without_part(database: &Database, part: Address) -> Option<Object> {
    if let (Address::Default { position, .. }, Some(view)) = (part, database.view(part.object())) {
        let mut view = View::clone(view);
        view.columns[position].default = None;
        return Some(view.into());
    }
    if let (Address::Constraint { oid, .. }, Some(domain)) = (part, database.user_type(part.object())) {
        let mut changed = catalog::UserType::clone(domain);
        if let catalog::TypeKind::Domain(domain) = &mut changed.kind {
            domain.constraints.retain(|constraint| constraint.oid != oid);
        }
        return Some(changed.into());
    }
    let mut table = Table::clone(database.table(part.object())?);
    match part {
        Address::Object(_) => return None,
        Address::Default { position, .. } => table.columns[position].default = None,
        Address::Column { position, .. } => {
            let name = format!("........pg.dropped.{}........", position + 1);
            table.columns[position] = Column { dropped: true, ..Column::new(name, table.columns[position].ty) };
        }
        Address::Constraint { oid, .. } => {
            let place = table.constraints.iter().position(|constraint| constraint.oid == oid)?;
            if let ConstraintKind::NotNull { column } = table.constraints.remove(place).kind {
                table.columns[column].not_null = false;
            }
        }
    }
    Some(table.into())
}
