//! `GRANT` and `REVOKE` on objects.

use catalog::{
    Acl, AclItem, AclKind, Address, DatabaseInfo, Grants, Held, Object, ObjectKey, PUBLIC, Privileges, Relation,
};
use catalog::{RoutineKind, Securable};
use parser::ast::{DefaultKind, GrantTarget, PrivilegeChange, QualifiedName, RoleName, RoutineNoun};
use storage::LockMode;
use types::{Oid, Result, SqlState, bail, error};

use super::role;
use crate::Context;
use crate::ddl::lookup;
use crate::ddl::routine::{self, Found, Language};
use crate::transaction::warning;

/// Stands for the schema in the locks on lists.
const LISTS: Oid = Oid(1214);

pub(super) fn grantees(cx: &mut Context, names: &[RoleName]) -> Result<Vec<Oid>> {
    let grantee = |name: &RoleName| match name {
        RoleName::Named(name) if name == "public" => Ok(PUBLIC),
        _ => lookup::role(cx, name).and_then(|oid| role::keep(cx, oid).map(|()| oid)),
    };
    names.iter().map(grantee).collect()
}

/// One that an object called `noun` can have.
pub(super) fn privilege_named(name: &str, possible: Privileges, noun: &str) -> Result<Privileges> {
    let privilege =
        Privileges::named(name).ok_or_else(|| error!(SYNTAX_ERROR, "unrecognized privilege type \"{name}\""))?;
    if !possible.contains(privilege) {
        let name = if privilege == Privileges::TEMPORARY { "TEMP".into() } else { name.to_uppercase() };
        bail!(INVALID_GRANT_OPERATION, "invalid privilege type {name} for {noun}");
    }
    Ok(privilege)
}

pub(super) fn routine_noun(noun: RoutineNoun) -> &'static str {
    match noun {
        RoutineNoun::Procedure => "procedure",
        RoutineNoun::Routine => "routine",
        RoutineNoun::Function | RoutineNoun::Aggregate => "function",
    }
}

/// What the statement may name, and what its messages call its objects.
fn vocabulary(target: &GrantTarget) -> (Privileges, &'static str) {
    let (kind, noun) = match target {
        GrantTarget::Tables(_) | GrantTarget::AllIn { kind: DefaultKind::Tables, .. } => {
            return (AclKind::Table.privileges() | Privileges::USAGE, "relation");
        }
        GrantTarget::Routines(noun, _) | GrantTarget::AllIn { kind: DefaultKind::Routines(noun), .. } => {
            (AclKind::Routine, routine_noun(*noun))
        }
        GrantTarget::Sequences(_) | GrantTarget::AllIn { .. } => (AclKind::Sequence, "sequence"),
        GrantTarget::Schemas(_) => (AclKind::Schema, "schema"),
        GrantTarget::Databases(_) => (AclKind::Database, "database"),
        GrantTarget::Languages(_) => (AclKind::Language, "language"),
        GrantTarget::LargeObjects(_) => (AclKind::LargeObject, "large object"),
        GrantTarget::Types { are_domains, .. } => (AclKind::Type, if *are_domains { "domain" } else { "type" }),
    };
    (kind.privileges(), noun)
}

pub(super) fn execute(cx: &mut Context, change: &PrivilegeChange, target: &GrantTarget) -> Result<()> {
    if change.grantor.as_ref().map_or(Ok(false), |name| lookup::role(cx, name).map(|role| role != cx.user()))? {
        bail!(FEATURE_NOT_SUPPORTED, "grantor must be current user");
    }
    let subjects = subjects(cx, target)?;
    let grantees = grantees(cx, &change.grantees)?;
    let (possible, noun) = vocabulary(target);
    let (mut named, mut all, mut of_columns) = (Privileges::NONE, false, Vec::new());
    for privilege in &change.privileges {
        match &privilege.name {
            _ if !privilege.columns.is_empty() && noun != "relation" => {
                bail!(INVALID_GRANT_OPERATION, "column privileges are only valid for relations")
            }
            name if !privilege.columns.is_empty() => {
                let possible = AclKind::Column.privileges();
                let wanted = name.as_ref().map_or(Ok(possible), |name| privilege_named(name, possible, "column"))?;
                of_columns.extend(privilege.columns.iter().map(|column| (column, wanted)));
            }
            Some(name) => named = named | privilege_named(name, possible, noun)?,
            None => all = true,
        }
    }

    let request = Request { change, grantees: &grantees };
    for subject in subjects {
        let subject = lock(cx, subject)?;
        if subject.kind == AclKind::Table && named.contains(Privileges::USAGE) {
            bail!(INVALID_GRANT_OPERATION, "invalid privilege type USAGE for table");
        }
        if !subject.kind.privileges().contains(named) {
            let message = format!("sequence \"{}\" only supports USAGE, SELECT, and UPDATE privileges", subject.name);
            cx.notice(warning(SqlState::INVALID_GRANT_OPERATION, message));
        }
        let wanted = subject.kind.privileges() & if all { Privileges::ALL } else { named };
        if !wanted.is_empty() {
            request.apply(cx, &subject, &Acl::default(), wanted, Some(&format!("\"{}\"", subject.name)), all)?;
        }
        let Some(relation) = cx.catalog().relation(subject.on.object()) else { continue };
        // Revoking from a table revokes from each of its columns too.
        let implied = (wanted & AclKind::Column.privileges()).when(!change.grants);
        request.apply_to_columns(cx, &subject, &relation, &of_columns, implied)?;
    }
    Ok(())
}

struct Request<'a> {
    change: &'a PrivilegeChange,
    grantees: &'a [Oid],
}

impl Request<'_> {
    fn apply_to_columns(
        &self,
        cx: &mut Context,
        table: &Securable,
        relation: &Relation,
        named: &[(&String, Privileges)],
        implied: Privileges,
    ) -> Result<()> {
        let live = || relation.columns().iter().enumerate().filter(|(_, column)| !column.dropped);
        if let Some((name, _)) = named.iter().find(|(name, _)| live().all(|(_, column)| column.name != **name)) {
            return Err(lookup::undefined_column(relation.name(), name));
        }
        for (position, column) in live() {
            let own = named.iter().filter(|(name, _)| **name == column.name);
            let own = own.fold(Privileges::NONE, |all, (_, each)| all | *each);
            let subject = cx.catalog().column_securable(table, position);
            if !own.is_empty() || !implied.is_empty() && subject.acl.is_some() {
                let label = format!("column \"{}\" of relation \"{}\"", column.name, table.name);
                let (wanted, label) = (own | implied, Some(&*label).filter(|_| !own.is_empty()));
                self.apply(
                    cx,
                    &subject,
                    &table.effective_acl(),
                    wanted,
                    label,
                    wanted == AclKind::Column.privileges(),
                )?;
            }
        }
        Ok(())
    }

    /// What is held in `enclosing` counts too. `label` is for the warnings, if there are to be any.
    fn apply(
        &self,
        cx: &mut Context,
        subject: &Securable,
        enclosing: &Acl,
        wanted: Privileges,
        label: Option<&str>,
        all: bool,
    ) -> Result<()> {
        let (database, user, mut acl) = (cx.catalog(), cx.user(), subject.effective_acl());
        let both = Acl([&enclosing.0[..], &acl.0].concat());
        let (grantor, allowed) = both.best_grantor(&database, user, subject.owner, wanted);
        let roles = database.roles_reached(user, catalog::Link::Inherit);
        if allowed.is_empty() && database.held(user, subject) | both.held_by(&roles, subject.owner) == Held::default() {
            return Err(subject.denied());
        }
        if let Some(label) = label.filter(|_| allowed.is_empty() || !all && allowed != wanted) {
            let amount = if allowed.is_empty() { "no" } else { "not all" };
            let (state, verb) = match self.change.grants {
                true => ("01007", "were granted"),
                false => ("01006", "could be revoked"),
            };
            cx.notice(warning(
                SqlState::from_code(state).unwrap_or(SqlState::WARNING),
                format!("{amount} privileges {verb} for {label}"),
            ));
        }
        role::keep(cx, grantor)?;
        edit(&database, &mut acl, subject.owner, grantor, self.grantees, allowed, self.change)?;
        store(cx, subject, acl)
    }
}

pub(super) fn edit(
    database: &catalog::Database,
    acl: &mut Acl,
    owner: Oid,
    grantor: Oid,
    grantees: &[Oid],
    privileges: Privileges,
    change: &PrivilegeChange,
) -> Result<()> {
    grantees.iter().try_for_each(|&grantee| {
        let item = |privileges, options| AclItem { grantee, grantor, held: Held { privileges, options } };
        match change.grants {
            true => acl.grant(database, owner, item(privileges, privileges.when(change.option))),
            false => acl.revoke(database, owner, item(privileges.when(!change.option), privileges), change.cascade),
        }
    })
}

/// Keeps others from changing its list or its owner, and gives it as it then is. Queries go on.
pub(super) fn lock(cx: &mut Context, mut subject: Securable) -> Result<Securable> {
    let oid = subject.on.object();
    if subject.kind == AclKind::Database {
        let found = cx.lock_database(&subject.name, LockMode::ShareUpdateExclusive)?.map(|it| it.info.securable());
        return found.ok_or_else(|| error!(INVALID_CATALOG_NAME, "database \"{}\" does not exist", subject.name));
    }
    match cx.catalog().object(oid) {
        Some(Object::Table(_) | Object::View(_) | Object::Sequence(_) | Object::Type(_)) => {
            cx.lock_relation(oid, LockMode::AccessShare)?
        }
        _ => cx.lock_object(oid, LockMode::AccessShare)?,
    }
    cx.lock_name(LISTS, &if subject.key.is_empty() { oid.to_string() } else { subject.key.clone() })?;
    let database = cx.catalog();
    if let Some(grants) = database.function_grants(&subject.key) {
        (subject.on, subject.acl) = (grants.on, Some(grants.acl.clone()));
    } else if subject.key.is_empty() {
        match database.object(oid).and_then(Object::owner) {
            None if oid >= Oid::FIRST_USER => bail!(UNDEFINED_OBJECT, "object {oid} was concurrently dropped"),
            owner => (subject.owner, subject.acl) = (owner.unwrap_or(subject.owner), database.acl_of(subject.on)),
        }
    }
    Ok(subject)
}

pub(crate) fn store(cx: &mut Context, subject: &Securable, acl: Acl) -> Result<()> {
    let (database, oid) = (cx.catalog(), subject.on.object());
    if let Some(found) = cx.cluster_catalog().database(oid).filter(|_| subject.kind == AclKind::Database) {
        let info = DatabaseInfo { acl: Some(acl), ..DatabaseInfo::clone(&found.info) };
        return cx.change(ObjectKey::shared(oid), Some(info.into()));
    }
    let old = database.grants_on(subject.on).map(|grants| grants.oid);
    if subject.kind == AclKind::Column && acl.0.is_empty() {
        return old.map_or(Ok(()), |old| cx.remove(old));
    }
    let temporary = database.object(oid).is_some_and(|subject| !subject.is_durable());
    let oid = old.map_or_else(|| cx.new_oid(), Ok)?;
    // A built-in function has no lasting address, so its list stands for it.
    let on = if subject.key.is_empty() { subject.on } else { Address::Object(oid) };
    cx.put(Grants { oid, name: subject.key.clone(), on, acl, temporary })
}

fn subjects(cx: &mut Context, target: &GrantTarget) -> Result<Vec<Securable>> {
    let database = cx.catalog();
    let stored =
        |oid| database.securable(oid).ok_or_else(|| error!(UNDEFINED_OBJECT, "object {oid} has no privileges"));
    let relation = |cx: &Context, name: &QualifiedName, is_sequence: bool| match cx
        .find_relation(name)?
        .ok_or_else(|| lookup::undefined_relation(cx, name))?
    {
        Relation::Index(index) => bail!(WRONG_OBJECT_TYPE, "\"{}\" is an index", index.name),
        found if found.noun() == "composite type" => {
            bail!(WRONG_OBJECT_TYPE, "\"{}\" is a composite type", found.name())
        }
        found if is_sequence && found.noun() != "sequence" => {
            bail!(WRONG_OBJECT_TYPE, "\"{}\" is not a sequence", found.name())
        }
        found => stored(found.oid()),
    };
    match target {
        GrantTarget::Tables(names) => names.iter().map(|name| relation(cx, name, false)).collect(),
        GrantTarget::Sequences(names) => names.iter().map(|name| relation(cx, name, true)).collect(),
        GrantTarget::Schemas(names) => {
            names.iter().map(|name| stored(cx.search_path().existing_schema(&database, name)?.oid)).collect()
        }
        GrantTarget::Databases(names) => {
            let find = |name: &String| cx.cluster_catalog().database_named(name).map(|found| found.info.securable());
            let missing = |name| error!(INVALID_CATALOG_NAME, "database \"{name}\" does not exist");
            names.iter().map(|name| find(name).ok_or_else(|| missing(name))).collect()
        }
        GrantTarget::LargeObjects(oids) => {
            oids.iter().map(|&oid| crate::large_object::securable(cx, Oid(oid), true)).collect()
        }
        GrantTarget::Languages(names) => names.iter().map(|name| language(cx, name)).collect(),
        GrantTarget::Types { names, are_domains } => names.iter().map(|name| of_type(cx, name, *are_domains)).collect(),
        GrantTarget::Routines(_, names) => {
            let find = |name| match routine::find(cx, name)? {
                Found::Defined(oid) => stored(oid),
                Found::BuiltIn(_, Some(function)) => Ok(database.function_securable(function)),
                Found::BuiltIn(what, None) => bail!(WRONG_OBJECT_TYPE, "{what} is not a function"),
            };
            names.iter().map(find).collect()
        }
        GrantTarget::AllIn { kind, schemas } => {
            let schemas = schemas.iter().map(|name| Ok(cx.search_path().require_schema(&database, name)?.oid));
            let schemas: Vec<_> = schemas.collect::<Result<_>>()?;
            if matches!(kind, DefaultKind::Routines(_)) && schemas.contains(&catalog::oids::PG_CATALOG) {
                return Err(types::Error::unsupported("a privilege on all built-in functions at once"));
            }
            let inside = database.objects().filter(|it| it.namespace().is_some_and(|schema| schemas.contains(&schema)));
            inside.filter(|object| is_among(object, *kind)).map(|object| stored(object.oid())).collect()
        }
    }
}

fn is_among(object: &Object, kind: DefaultKind) -> bool {
    match (object, kind) {
        (Object::Table(_) | Object::View(_), DefaultKind::Tables) => object.noun() != "type",
        (Object::Sequence(_), DefaultKind::Sequences) => true,
        (Object::Routine(routine), DefaultKind::Routines(noun)) => {
            noun == RoutineNoun::Routine || (noun == RoutineNoun::Procedure) == (routine.kind == RoutineKind::Procedure)
        }
        _ => false,
    }
}

fn language(cx: &Context, name: &str) -> Result<Securable> {
    let language = Language::named(name)?;
    if !language.is_trusted() {
        return Err(error!(WRONG_OBJECT_TYPE, "language \"{name}\" is not trusted")
            .detail("Only superusers can use untrusted languages."));
    }
    Ok(language.securable(&cx.catalog()))
}

fn of_type(cx: &mut Context, name: &parser::ast::TypeName, is_domain: bool) -> Result<Securable> {
    let (ty, database) = (routine::resolve_type(cx, name)?, cx.catalog());
    let definer = ty.definer().and_then(|oid| database.object(oid));
    let is_a_domain =
        matches!(definer, Some(Object::Type(defined)) if defined.domain().is_some() && defined.oid == ty.catalog_oid());
    if ty.element().is_some() && !is_a_domain {
        return Err(error!(INVALID_GRANT_OPERATION, "cannot set privileges of array types")
            .hint("Set the privileges of the element type instead."));
    }
    if ty.is_multirange() && !is_a_domain {
        return Err(error!(INVALID_GRANT_OPERATION, "cannot set privileges of multirange types")
            .hint("Set the privileges of the range type instead."));
    }
    if is_domain && !is_a_domain {
        bail!(WRONG_OBJECT_TYPE, "\"{name}\" is not a domain");
    }
    let found = database.type_securable(ty).filter(|_| definer.is_none_or(|it| it.noun() == "type"));
    found.ok_or_else(|| types::Error::unsupported("a privilege on a table's row type"))
}
