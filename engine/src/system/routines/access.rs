//! Functions that ask what a role may do.

use catalog::{AclItem, AclKind, Database, Held, Link, PUBLIC, Privileges, Relation, Securable};
use functions::signature::*;
use functions::{Call, Registry};
use types::array::Array;
use types::{Batch, Oid, Physical, Result, Type, Value, Vector, bail, error};

use super::{each_row, environment, table};
use crate::Environment;
use crate::ddl::{Language, undefined_column};
use crate::system::{acl_text, names};

const EXPLODED: [(&str, Type); 4] =
    [("grantor", OID), ("grantee", OID), ("privilege_type", TEXT), ("is_grantable", BOOL)];

/// It is given the role, the arguments that name the object, and the privileges. None if the object is gone.
type Inquiry = fn(&Environment, Oid, &[Value], &str) -> Result<Option<bool>>;

pub(super) fn register(registry: &mut Registry) {
    let (named, role) = (&[&[TEXT][..], &[OID]][..], &[&[NAME][..], &[OID]][..]);
    let column = &[&[TEXT, TEXT][..], &[TEXT, INT2], &[OID, TEXT], &[OID, INT2]][..];
    let inquiries: [(&str, &[&[Type]], Inquiry); 13] = [
        ("has_table_privilege", named, |it, role, what, wanted| {
            ask(it, role, of_table(it, &what[0])?, AclKind::Table, wanted)
        }),
        ("has_sequence_privilege", named, sequence),
        ("has_any_column_privilege", named, columns),
        ("has_column_privilege", column, columns),
        ("has_schema_privilege", named, |it, role, what, wanted| {
            ask(it, role, of_schema(it, &what[0])?, AclKind::Schema, wanted)
        }),
        ("has_database_privilege", named, |it, role, what, wanted| {
            ask(it, role, of_database(it, &what[0])?, AclKind::Database, wanted)
        }),
        ("has_function_privilege", named, |it, role, what, wanted| {
            ask(it, role, of_function(it, &what[0])?, AclKind::Routine, wanted)
        }),
        ("has_language_privilege", named, |it, role, what, wanted| {
            ask(it, role, of_language(it, &what[0])?, AclKind::Language, wanted)
        }),
        ("has_type_privilege", named, |it, role, what, wanted| {
            ask(it, role, of_type(it, &what[0])?, AclKind::Type, wanted)
        }),
        ("has_tablespace_privilege", named, |it, role, _, _| Ok(Some(it.catalog().roles.is_superuser(role)))),
        ("has_largeobject_privilege", &named[1..], |it, role, what, wanted| {
            ask(it, role, of_large_object(it, &what[0])?, AclKind::LargeObject, wanted)
        }),
        ("has_parameter_privilege", &named[..1], parameter),
        ("pg_has_role", role, membership),
    ];
    for (name, forms, inquiry) in inquiries {
        for (role, object) in
            [&[][..], &[NAME], &[OID]].into_iter().flat_map(|role| forms.iter().map(move |it| (role, *it)))
        {
            let names_role = !role.is_empty();
            let body = move |call: &Call| inquire(call, names_role, inquiry);
            registry.scalar(name, [role, object, &[TEXT]].concat(), BOOL).stable().batch(body);
        }
    }
    registry.scalar("row_security_active", [OID], BOOL).stable().rows(row_security);
    registry
        .scalar("row_security_active", [TEXT], BOOL)
        .stable()
        .rows(|call: &Call, name: &str| row_security(call, names::find_relation(environment(call)?, name)?.oid()));
    registry.scalar("pg_get_acl", [OID, OID, INT4], Type::ACLITEM_ARRAY).stable().batch(stored_list);
    registry.scalar("acldefault", [CHAR, OID], Type::ACLITEM_ARRAY).stable().batch(default_list);
    registry.scalar("makeaclitem", [OID, OID, TEXT, BOOL], Type::ACLITEM).stable().rows(make_item);
    registry.set_returning("aclexplode", [Type::ACLITEM_ARRAY], RECORD).columns(EXPLODED).stable().table(explode);
}

fn number(value: &Value) -> Oid {
    Oid(value.as_i64().unwrap_or_default() as u32)
}

fn role(environment: &Environment, given: &Value) -> Result<Oid> {
    given.as_str().map_or(Ok(number(given)), |name| names::find_role(environment, name))
}

fn inquire(call: &Call, names_role: bool, inquiry: Inquiry) -> Result<Vector> {
    let environment = environment(call)?;
    each_row(call, Physical::Bool, |args| {
        let asker = match args[0].as_str() {
            _ if !names_role => environment.user(),
            Some("public") => PUBLIC,
            _ => role(environment, &args[0])?,
        };
        let (wanted, object) = args[usize::from(names_role)..].split_last().expect("the privileges come last");
        Ok(inquiry(environment, asker, object, wanted.as_str().unwrap_or_default())?.map_or(Value::Null, Value::from))
    })
}

fn unrecognized(name: &str) -> types::Error {
    error!(INVALID_PARAMETER_VALUE, "unrecognized privilege type: \"{}\"", name.trim())
}

fn parse_wanted(list: &str, possible: Privileges) -> Result<Held> {
    list.split(',').try_fold(Held::default(), |all, written| {
        let name = written.trim().to_ascii_uppercase();
        let option = name.strip_suffix(" WITH GRANT OPTION");
        let named = Privileges::named(option.unwrap_or(&name)).filter(|each| possible.contains(*each));
        let named = named.ok_or_else(|| unrecognized(written))?;
        Ok(all | Held { privileges: named.when(option.is_none()), options: named.when(option.is_some()) })
    })
}

fn has_any(database: &Database, role: Oid, subject: &Securable, wanted: Held) -> bool {
    let held = database.held(role, subject);
    held.privileges.meets(wanted.privileges) || held.options.meets(wanted.options)
}

fn ask(
    environment: &Environment,
    role: Oid,
    subject: Option<Securable>,
    kind: AclKind,
    wanted: &str,
) -> Result<Option<bool>> {
    let wanted = parse_wanted(wanted, kind.privileges())?;
    Ok(subject.map(|subject| has_any(environment.catalog(), role, &subject, wanted)))
}

fn relation(environment: &Environment, given: &Value) -> Result<Option<Relation>> {
    match given.as_str() {
        Some(name) => names::find_relation(environment, name).map(Some),
        None => Ok(environment.catalog().relation(number(given))),
    }
}

fn of_table(environment: &Environment, given: &Value) -> Result<Option<Securable>> {
    Ok(relation(environment, given)?.and_then(|relation| environment.catalog().securable(relation.oid())))
}

fn sequence(environment: &Environment, role: Oid, what: &[Value], wanted: &str) -> Result<Option<bool>> {
    parse_wanted(wanted, AclKind::Sequence.privileges())?;
    match of_table(environment, &what[0])? {
        Some(other) if other.kind != AclKind::Sequence => {
            bail!(WRONG_OBJECT_TYPE, "\"{}\" is not a sequence", other.name)
        }
        subject => ask(environment, role, subject, AclKind::Sequence, wanted),
    }
}

/// The one that is named, or else any.
fn columns(environment: &Environment, role: Oid, what: &[Value], wanted: &str) -> Result<Option<bool>> {
    let (database, wanted) = (environment.catalog(), parse_wanted(wanted, AclKind::Column.privileges())?);
    let Some((relation, whole)) = relation(environment, &what[0])?.zip(of_table(environment, &what[0])?) else {
        return Ok(None);
    };
    let is_meant = |position: usize, name: &str| match what.get(1) {
        Some(given) => given.as_str().map_or(given.as_i64() == Some(position as i64 + 1), |given| given == name),
        None => true,
    };
    let all = relation.columns().iter().enumerate();
    let meant: Vec<_> = all.filter(|(position, column)| is_meant(*position, &column.name)).collect();
    match (what.get(1), &meant[..]) {
        (Some(_), [(_, column)]) if column.dropped => return Ok(None),
        (Some(given), []) => match given.as_str() {
            Some("ctid" | "xmin" | "xmax" | "cmin" | "cmax" | "tableoid") => {}
            Some(name) => return Err(undefined_column(relation.name(), name)),
            None if given.as_i64().is_some_and(|number| (-6..0).contains(&number)) => {}
            None => return Ok(None),
        },
        _ => {}
    }
    let parts = meant.into_iter().map(|(position, _)| database.column_securable(&whole, position));
    Ok(Some(parts.chain([whole.clone()]).any(|subject| has_any(database, role, &subject, wanted))))
}

fn of_schema(environment: &Environment, given: &Value) -> Result<Option<Securable>> {
    let database = environment.catalog();
    let named = given.as_str().map(|name| environment.search_path().existing_schema(database, name)).transpose()?;
    Ok(named.or(database.schema(number(given))).and_then(|schema| database.securable(schema.oid)))
}

fn of_database(environment: &Environment, given: &Value) -> Result<Option<Securable>> {
    let catalog = environment.cluster_catalog();
    let find = |name| {
        catalog.database_named(name).ok_or_else(|| error!(INVALID_CATALOG_NAME, "database \"{name}\" does not exist"))
    };
    Ok(given.as_str().map(find).transpose()?.or(catalog.database(number(given))).map(|found| found.info.securable()))
}

fn looked_up(environment: &Environment, given: &Value, ty: Type) -> Result<Oid> {
    given.as_str().map_or(Ok(number(given)), |name| names::oid_of(environment, ty, name))
}

fn of_function(environment: &Environment, given: &Value) -> Result<Option<Securable>> {
    let (database, oid) = (environment.catalog(), looked_up(environment, given, REGPROCEDURE)?);
    Ok(database
        .routine(oid)
        .map_or_else(|| Some(database.function_securable(names::function(oid)?)), |_| database.securable(oid)))
}

fn of_type(environment: &Environment, given: &Value) -> Result<Option<Securable>> {
    let database = environment.catalog();
    Ok(database.type_by_oid(looked_up(environment, given, REGTYPE)?).and_then(|ty| database.type_securable(ty)))
}

fn of_large_object(environment: &Environment, given: &Value) -> Result<Option<Securable>> {
    let (database, snapshot) = (environment.catalog(), environment.transaction.snapshot());
    let found = crate::large_object::owners(&environment.cluster.storage, database, &snapshot, Some(number(given)))?;
    Ok(found.first().map(|&(oid, owner)| crate::large_object::securable_of(database, oid, owner)))
}

fn of_language(environment: &Environment, given: &Value) -> Result<Option<Securable>> {
    let numbered = Language::ALL.iter().map(|(_, each)| *each).find(|each| each.oid() == number(given));
    Ok(given
        .as_str()
        .map(Language::named)
        .transpose()?
        .or(numbered)
        .map(|language| language.securable(environment.catalog())))
}

fn parameter(environment: &Environment, role: Oid, what: &[Value], wanted: &str) -> Result<Option<bool>> {
    let wanted = parse_wanted(wanted, catalog::ParameterGrants::privileges())?;
    let held = environment.catalog().held_on_parameter(role, what[0].as_str().unwrap_or_default());
    Ok(Some(held.privileges.meets(wanted.privileges) || held.options.meets(wanted.options)))
}

fn membership(environment: &Environment, member: Oid, what: &[Value], wanted: &str) -> Result<Option<bool>> {
    let (database, group, mut has_any) = (environment.catalog(), role(environment, &what[0])?, false);
    for written in wanted.split(',') {
        let name = written.trim().to_ascii_uppercase();
        let option = name.strip_suffix(" WITH GRANT OPTION").or(name.strip_suffix(" WITH ADMIN OPTION"));
        let link = match option.unwrap_or(&name) {
            "MEMBER" => Link::Any,
            "USAGE" => Link::Inherit,
            "SET" => Link::Set,
            _ => return Err(unrecognized(written)),
        };
        has_any |= if option.is_some() {
            database.is_administrator(member, group)
        } else {
            database.reaches(member, group, link)
        };
    }
    Ok(Some(has_any))
}

fn row_security(call: &Call, table: Oid) -> Result<bool> {
    let environment = environment(call)?;
    let database = environment.catalog();
    Ok(database.table(table).is_some_and(|table| database.row_security_binds(table, environment.user())))
}

fn stored_list(call: &Call) -> Result<Vector> {
    let database = environment(call)?.catalog();
    each_row(call, Physical::Bytes, |args| {
        let (relation, column) = (number(&args[1]), number(&args[2]).0.checked_sub(1));
        let on = column.map_or(catalog::Address::Object(relation), |at| catalog::Address::Column {
            relation,
            position: at as usize,
        });
        Ok(database.acl_of(on).map_or(Value::Null, |acl| acl_text::to_value(&database.roles, &acl)))
    })
}

fn default_list(call: &Call) -> Result<Vector> {
    let roles = &environment(call)?.catalog().roles;
    each_row(call, Physical::Bytes, |args| {
        let (letter, owner) = (char::from(number(&args[0]).0 as u8), number(&args[1]));
        let own =
            |privileges| catalog::Acl(vec![AclItem { grantee: owner, grantor: owner, held: Held::plain(privileges) }]);
        let acl = match (AclKind::ALL.iter().find(|(_, each)| *each == letter), letter) {
            (Some((kind, _)), _) => kind.default_acl(owner),
            (_, 't') => own(Privileges::CREATE),

            (_, 'F' | 'S') => own(Privileges::USAGE),
            (_, 'p') => own(Privileges::SET | Privileges::ALTER_SYSTEM),
            _ => bail!(INVALID_PARAMETER_VALUE, "unrecognized object type abbreviation: {letter}"),
        };
        Ok(acl_text::to_value(roles, &acl))
    })
}

fn make_item(call: &Call, grantee: Oid, grantor: Oid, list: &str, grantable: bool) -> Result<String> {
    let privileges = parse_wanted(list, Privileges::ALL)?.privileges;
    let item = AclItem { grantee, grantor, held: Held { privileges, options: privileges.when(grantable) } };
    Ok(acl_text::to_text(&environment(call)?.catalog().roles, &item))
}

fn explode(call: &Call) -> Result<Batch> {
    let (roles, list, mut rows) = (&environment(call)?.catalog().roles, call.args[0].value(0), Vec::new());
    let items = list.as_bytes().map(Array::decode).map(|array| array.values);
    for text in items.iter().flat_map(|items| (0..items.len()).map(|at| items.value(at))) {
        let text =
            text.as_str().ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "ACL arrays must not contain null values"))?;
        let AclItem { grantee, grantor, held } = acl_text::parse(roles, text)?;
        let row = |(each, _, name): (_, _, &str)| {
            [grantor.into(), grantee.into(), name.into(), held.options.meets(each).into()]
        };
        rows.extend(held.privileges.each().map(row));
    }
    Ok(table(EXPLODED, rows))
}
