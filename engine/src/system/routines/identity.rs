//! `pg_identify_object` and its kin, which name an object in a form that does not depend on the search path.

use catalog::{Address, Database, Object, Relation, RoutineKind, SearchPath, TableKind};
use functions::signature::*;
use functions::{Call, Registry};
use parser::quote_identifier;
use types::{Batch, Error, Oid, Result, Type, Value};

use super::{environment, objects, table};
use crate::system::rows::array;
use crate::type_catalog::type_name;

const IDENTITY: [(&str, Type); 4] = [("type", TEXT), ("schema", TEXT), ("name", TEXT), ("identity", TEXT)];
const ADDRESS: [(&str, Type); 3] = [("type", TEXT), ("object_names", TEXT_ARRAY), ("object_args", TEXT_ARRAY)];

pub(super) fn register(registry: &mut Registry) {
    registry.scalar("pg_identify_object", [OID, OID, INT4], RECORD).columns(IDENTITY).stable().record(identify);
    registry
        .scalar("pg_identify_object_as_address", [OID, OID, INT4], RECORD)
        .columns(ADDRESS)
        .stable()
        .record(address);
}

#[derive(Default)]
struct Identity {
    kind: String,
    schema: Option<String>,
    /// Only if it and the schema are enough to find the object.
    name: Option<String>,
    text: String,
    names: Vec<String>,
    args: Vec<String>,
}

impl Identity {
    fn named(kind: &str, schema: Option<String>, name: &str) -> Self {
        let names: Vec<_> = schema.iter().cloned().chain([name.into()]).collect();
        let text = names.iter().map(|name| quote_identifier(name)).collect::<Vec<_>>().join(".");
        Self { kind: kind.into(), schema, name: Some(name.into()), text, names, args: Vec::new() }
    }

    /// Of something that belongs to this relation.
    fn part(mut self, kind: &str, name: &str) -> Self {
        self.names.push(name.into());
        let text = format!("{} on {}", quote_identifier(name), self.text);
        Self { kind: kind.into(), schema: None, name: None, text, ..self }
    }

    fn with_arguments(self, args: Vec<String>) -> Self {
        Self { name: None, text: format!("{}({})", self.text, args.join(",")), args, ..self }
    }
}

/// The standard's names of types need no schema.
fn qualified_type(database: &Database, ty: Type) -> String {
    let (name, info) =
        (type_name(database, &SearchPath::new(["pg_catalog"]), ty.declared()), ty.element().unwrap_or(ty).info());
    let is_standard =
        info.display != info.name && info.name != "char" || ["numeric", "interval", "bit"].contains(&info.name);
    if ty.is_built_in() && !is_standard && !name.contains('.') { format!("pg_catalog.{name}") } else { name }
}

fn identity(database: &Database, address: Address) -> Option<Identity> {
    let schema = |oid| database.schema(oid).map(|schema| schema.name.clone());
    let of = |oid| identity(database, Address::Object(oid));
    let types = |types: &[Type]| types.iter().map(|ty| qualified_type(database, *ty)).collect::<Vec<_>>();
    let object = database.object(address.object())?;
    Some(match (address, object) {
        (Address::Column { relation, position }, _) => {
            let (mut whole, relation) = (of(relation)?, database.relation(relation)?);
            let name = &relation.columns()[position].name;
            whole.names.push(name.clone());
            Identity {
                kind: whole.kind + " column",
                text: format!("{}.{}", whole.text, quote_identifier(name)),
                ..whole
            }
        }
        (Address::Default { relation, position }, _) => {
            let column = identity(database, Address::Column { relation, position })?;
            Identity {
                kind: "default value".into(),
                schema: None,
                name: None,
                text: format!("for {}", column.text),
                ..column
            }
        }
        (Address::Constraint { table, oid }, _) => {
            let (owner, name) = (of(table)?, &database.constraint(oid)?.1.name);
            let schema = owner.schema.clone();
            match object {
                Object::Type(_) => {
                    let names = owner.names.clone();
                    Identity { schema, names, args: vec![name.clone()], ..owner.part("domain constraint", name) }
                }
                _ => Identity { schema, ..owner.part("table constraint", name) },
            }
        }
        (_, Object::Schema(it)) => Identity::named("schema", None, &it.name),
        (_, Object::Extension(it)) => Identity::named("extension", None, &it.name),
        (_, Object::Statistics(it)) => Identity::named("statistics object", schema(it.schema), &it.name),
        (_, Object::Linguistic(it)) => Identity::named(it.class().noun(), schema(it.schema), &it.name),
        (_, Object::Trigger(it)) => of(it.relation)?.part("trigger", &it.name),
        (_, Object::Rule(it)) => of(it.relation)?.part("rule", &it.name),
        (_, Object::Policy(it)) => of(it.table)?.part("policy", &it.name),
        (_, Object::Type(it)) => as_type(Identity::named("type", schema(it.schema), &it.name)),
        (_, Object::Routine(it)) => {
            let kind = match it.kind {
                RoutineKind::Aggregate => "aggregate",
                RoutineKind::Procedure => "procedure",
                _ => "function",
            };
            Identity::named(kind, schema(it.schema), &it.name).with_arguments(types(&it.input_types()))
        }
        (_, Object::Operator(it)) => {
            let named = Identity::named("operator", schema(it.schema), &it.name);
            let text = format!("{}.{}", quote_identifier(named.schema.as_deref()?), it.name);
            Identity { text, ..named }.with_arguments(types(&it.operands))
        }
        (_, Object::Cast(it)) => {
            let [source, target] = [it.source, it.target].map(|ty| qualified_type(database, ty));
            let text = format!("({source} AS {target})");
            Identity { kind: "cast".into(), text, names: vec![source], args: vec![target], ..Identity::default() }
        }
        _ => match object.as_relation()? {
            Relation::Table(it) if it.kind == TableKind::Composite => {
                as_type(Identity::named("type", schema(it.schema), &it.name))
            }
            relation => Identity::named(relation.noun(), schema(relation.schema()), relation.name()),
        },
    })
}

/// A type's address is its one qualified name.
fn as_type(named: Identity) -> Identity {
    Identity { names: vec![named.text.clone()], ..named }
}

fn identified(call: &Call) -> Result<Identity> {
    let [class, oid, column] = [0, 1, 2].map(|place| call.args[place].value(0).as_i64().unwrap_or(0));
    let database = environment(call)?.catalog();
    let address = objects::address(database, Oid(class as u32), Oid(oid as u32), column as i32);
    address.and_then(|address| identity(database, address)).ok_or_else(|| {
        Error::unsupported("identifying an object that is built in, is shared by all databases or does not exist")
    })
}

fn identify(call: &Call) -> Result<Batch> {
    let Identity { kind, schema, name, text, .. } = identified(call)?;
    let quoted = |name: Option<String>| Value::from(name.map(|name| quote_identifier(&name).into_owned()));
    Ok(table(IDENTITY, [[kind.into(), quoted(schema), quoted(name), text.into()]]))
}

fn address(call: &Call) -> Result<Batch> {
    let Identity { kind, names, args, .. } = identified(call)?;
    Ok(table(ADDRESS, [[kind.into(), array(TEXT_ARRAY, names), array(TEXT_ARRAY, args)]]))
}
