//! Finding types by OID and by name.

use std::sync::Arc;

use imbl::HashMap;
use types::record::RowType;
use types::{Oid, Type};

use crate::{Database, Domain, NamedType, Object, SearchPath, oids};

/// As in `pg_type`.
const MAX_NAME_BYTES: usize = 63;

/// By schema. Holding a name also keeps it known to messages.
#[derive(Clone, Debug, Default)]
pub(crate) struct TypeNames(HashMap<Oid, HashMap<Arc<str>, Type>>);

impl TypeNames {
    pub fn remember(&mut self, object: &Object) {
        for NamedType { ty, name, schema, .. } in object.types() {
            self.0.entry(schema).or_default().insert(ty.publish_name(name), ty);
        }
    }

    pub fn forget(&mut self, object: &Object) {
        for NamedType { ty, name, schema, .. } in object.types() {
            // Another type may have taken the name already.
            let Some(names) = self.0.get_mut(&schema).filter(|names| names.get(name) == Some(&ty)) else { continue };
            names.remove(name);
            if names.is_empty() {
                self.0.remove(&schema);
            }
        }
    }
}

impl Database {
    /// Built-in types too.
    pub fn type_by_oid(&self, oid: Oid) -> Option<Type> {
        if oid < Oid::FIRST_USER {
            return Type::from_oid(oid).filter(|ty| self.schema_of(ty.extension()).is_some());
        }
        let ty = self.named_type(oid)?.ty;
        if ty.catalog_oid() == oid { Some(ty) } else { ty.array() }
    }

    /// The type with this OID, or for an array's its element. None for a built-in type.
    pub fn named_type(&self, oid: Oid) -> Option<NamedType<'_>> {
        let object = self.object(oid.type_definer()).filter(|_| oid >= Oid::FIRST_USER)?;
        object.types().find(|each| each.ty.catalog_oid().0 == oid.0 & !1)
    }

    /// Arrays give way to other types, so their names are not taken.
    pub fn type_named(&self, schema: Oid, name: &str) -> Option<Type> {
        let has_built_ins = schema == oids::PG_CATALOG || self.extensions().any(|it| it.schema == schema);
        let built_in = has_built_ins.then(|| Type::from_name(name)).flatten();
        let built_in = built_in.filter(|ty| self.schema_of(ty.extension()) == Some(schema));
        built_in.or_else(|| self.type_names.0.get(&schema)?.get(name).copied())
    }

    /// The element's name after as many underscores as make it differ from other types'.
    pub fn array_type_name(&self, element: NamedType<'_>) -> String {
        let is_taken = |name: &str| self.type_named(element.schema, name).is_some();
        // `_a` may itself be a type's name, and then its array and that of `a` would both be `__a`.
        let is_promised = |name: &str| name[1..] != *element.name && is_taken(&name[1..]);
        let mut name = format!("_{}", element.name);
        while name.len() < MAX_NAME_BYTES && (is_taken(&name) || is_promised(&name)) {
            name.insert(0, '_');
        }
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        name
    }

    fn array_named(&self, schema: Oid, name: &str) -> Option<Type> {
        let underscores = name.bytes().take_while(|&byte| byte == b'_').count();
        let elements = (1..=underscores).filter_map(|skipped| self.type_named(schema, &name[skipped..]));
        let mut elements = elements.filter_map(|element| self.named_type(element.catalog_oid()));
        elements.find(|element| self.array_type_name(*element) == name)?.ty.array()
    }

    /// The attributes of a composite, or of the one that a domain is over.
    pub fn row_type(&self, ty: Type) -> Option<&dyn RowType> {
        match self.object(ty.relation()?)? {
            Object::Table(table) => Some(&**table),
            Object::View(view) => Some(&**view),
            _ => None,
        }
    }

    /// A domain and those that it is over, outermost first.
    pub fn domains(&self, ty: Type) -> impl Iterator<Item = &Domain> {
        let definition = |ty: Type| self.user_type(ty.domain()?)?.domain();
        std::iter::successors(definition(ty), move |domain| definition(domain.base))
    }

    /// The types whose values lie directly inside one of `ty`.
    pub fn type_parts(&self, ty: Type) -> Vec<Type> {
        match (self.domains(ty).next(), self.row_type(ty)) {
            (Some(domain), _) => vec![domain.base],
            (None, Some(row)) => (0..row.width()).filter_map(|position| Some(row.attribute(position)?.1)).collect(),
            (None, None) => ty.element().or(ty.subtype()).into_iter().collect(),
        }
    }

    /// Whether `ty`, or any type inside it, passes the test.
    pub fn type_contains(&self, ty: Type, test: impl Fn(Type) -> bool) -> bool {
        let (mut pending, mut seen) = (vec![ty], std::collections::HashSet::new());
        while let Some(ty) = pending.pop() {
            if test(ty) {
                return true;
            }
            if seen.insert(ty) {
                pending.extend(self.type_parts(ty));
            }
        }
        false
    }
}

impl SearchPath {
    pub fn find_type(&self, database: &Database, schema: Option<&str>, name: &str) -> Option<Type> {
        let in_schema = |schema| database.type_named(schema, name).or_else(|| database.array_named(schema, name));
        match schema {
            Some("pg_catalog") => in_schema(oids::PG_CATALOG),
            Some(schema) => in_schema(self.schema(database, schema)?.oid),
            None => self.effective(database).find_map(in_schema),
        }
    }

    /// Whether its name alone finds it.
    pub fn is_type_visible(&self, database: &Database, named: NamedType<'_>) -> bool {
        self.find_type(database, None, named.name) == Some(named.ty)
    }
}
