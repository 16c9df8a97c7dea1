//! `CREATE VIEW`.

use catalog::{Address, Column, Database, Relation, View};
use parser::ast::{self, ObjectKind};
use planner::bind;
use storage::LockMode;
use types::{Error, Oid, Result, bail, error};

use super::{column, lookup, options};
use crate::Context;

pub(super) fn create(cx: &mut Context, create: &ast::CreateView) -> Result<()> {
    if create.persistence == ast::Persistence::Unlogged {
        bail!(SYNTAX_ERROR, "views cannot be unlogged because they do not have storage");
    }
    let (query, results) = define(cx, &create.sql, create.sql_at)?;
    if create.columns.len() > results.len() {
        bail!(SYNTAX_ERROR, "CREATE VIEW specifies more column names than columns");
    }
    let mut columns = Vec::new();
    for (position, result) in results.iter().enumerate() {
        let column = Column::new(create.columns.get(position).unwrap_or(&result.name), result.ty);
        column::check_addition(&columns, &column)?;
        columns.push(column);
    }
    let name = create.name.name.clone();
    let database = cx.catalog();
    let mut persistence = create.persistence;
    let mut used = query.relations.iter().filter_map(|used| database.relation(used.oid));
    if persistence == ast::Persistence::Permanent && used.any(|relation| relation.is_temporary()) {
        persistence = ast::Persistence::Temporary;
        cx.notice(Error::notice(format!("view \"{name}\" will be a temporary view")));
    }
    let lookup::Place { schema, persistence } = lookup::place_for(cx, &create.name, persistence)?;
    let options = options::parse(ObjectKind::View, &create.options)?;
    let mut view = View {
        triggers: Vec::new(),
        oid: Oid::INVALID,
        name,
        schema,
        owner: cx.user(),
        persistence,
        options,
        columns,
        query,
    };
    match replaced(cx, create, schema)? {
        Some(Relation::View(old)) => take_place_of(&cx.catalog(), &mut view, &old)?,
        Some(other) => return Err(lookup::wrong_kind(&other, ObjectKind::View)),
        None => {
            lookup::claim_name(cx, schema, &view.name, false)?;
            view.oid = cx.new_oid()?;
        }
    }
    cx.put(view)
}

/// `start` is the place of `sql` in the statement.
pub(super) fn define(
    cx: &mut Context,
    sql: &str,
    start: Option<usize>,
) -> Result<(catalog::ViewQuery, Vec<crate::ResultColumn>)> {
    cx.with_host(|host| bind::define_view(host, sql)).map_err(|mut error| {
        error.position = error.position.zip(start).map(|(position, start)| start + position);
        error
    })
}

/// `ALTER COLUMN … SET DEFAULT`, or `DROP DEFAULT`.
pub(super) fn set_default(cx: &mut Context, view: &View, name: &str, value: Option<&ast::Expr>) -> Result<()> {
    let mut view = view.clone();
    let Some(column) = view.columns.iter_mut().find(|column| column.name == name) else {
        return Err(lookup::undefined_column(&view.name, name));
    };
    let target = Some((name, column.ty));
    let bind = |value| cx.with_host(|host| bind::bind_expression(host, value, None, bind::Purpose::Default, target));
    column.default = value.map(bind).transpose()?;
    let oid = view.oid;
    cx.put(view)?;
    super::table_edit::lock_references(cx, oid)
}

/// The relation that `OR REPLACE` finds, locked.
fn replaced(cx: &mut Context, create: &ast::CreateView, schema: Oid) -> Result<Option<Relation>> {
    if !create.or_replace || lookup::is_name_free(cx, schema, &create.name.name)? {
        return Ok(None);
    }
    let schema = cx.catalog().schema(schema).map(|schema| schema.name.clone());
    lookup::find_for_change(cx, &ast::QualifiedName { schema, ..create.name.clone() }, LockMode::AccessExclusive)
}

fn take_place_of(database: &Database, view: &mut View, old: &View) -> Result<()> {
    if view.columns.len() < old.columns.len() {
        bail!(INVALID_TABLE_DEFINITION, "cannot drop columns from view");
    }
    for (new, old) in view.columns.iter_mut().zip(&old.columns) {
        if new.name != old.name {
            return Err(error!(
                INVALID_TABLE_DEFINITION,
                "cannot change name of view column \"{}\" to \"{}\"", old.name, new.name
            )
            .hint("Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead."));
        }
        if new.ty != old.ty {
            let (name, from, to) = (&old.name, old.ty.sql_name(), new.ty.sql_name());
            bail!(INVALID_TABLE_DEFINITION, "cannot change data type of view column \"{name}\" from {from} to {to}");
        }
        new.default.clone_from(&old.default);
    }
    (view.oid, view.owner) = (old.oid, old.owner);
    let mut users = vec![view.oid];
    let mut next = 0;
    while let Some(&user) = users.get(next) {
        if view.query.relations.iter().any(|used| used.oid == user) {
            bail!(INVALID_OBJECT_DEFINITION, "infinite recursion detected in rules for relation \"{}\"", view.name);
        }
        for dependent in database.dependents(Address::Object(user)).iter().map(|each| each.dependent.object()) {
            if database.view(dependent).is_some() && !users.contains(&dependent) {
                users.push(dependent);
            }
        }
        next += 1;
    }
    Ok(())
}
