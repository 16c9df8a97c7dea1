//! One database's objects, and the ways to find them.

use std::sync::Arc;

use imbl::{HashMap, OrdMap, OrdSet};
use types::Oid;

use crate::dependency::extension_marker;
use crate::family::Families;
use crate::foreign_key::Reference;
use crate::routine::{Cast, Operator, Routine};
use crate::type_lookup::TypeNames;
use crate::{
    Address, Comment, DatabaseInfo, Dependency, Extension, Index, Object, Relation, Schema, Sequence, StatisticsHint,
    Table, View,
};

#[derive(Clone, Debug)]
pub struct Database {
    pub info: Arc<DatabaseInfo>,
    /// The whole cluster's.
    pub roles: crate::Roles,
    pub(crate) version: u64,
    objects: OrdMap<Oid, Object>,
    schema_names: HashMap<String, Oid>,
    /// By schema.
    relation_names: OrdMap<Oid, HashMap<String, Oid>>,
    /// Pairs of an object and one whose definition depends on it.
    mentions: OrdSet<(Oid, Oid)>,
    /// Pairs of a table and one of its children.
    inheritance: OrdSet<(Oid, Oid)>,
    pub(crate) families: Families,
    extensions: OrdSet<Oid>,
    linguistics: OrdMap<Oid, Arc<crate::Linguistic>>,
    pub(crate) type_names: TypeNames,
    comments: OrdMap<Address, Oid>,
    grants: OrdMap<Address, Oid>,
    /// The lists of built-in functions.
    function_grants: OrdSet<Oid>,
    default_grants: OrdSet<Oid>,
    statistics: OrdSet<Oid>,
    /// The routines, operators and casts that have each name.
    overloads: HashMap<String, OrdSet<Oid>>,
    pub(crate) casts: usize,
    /// The table or domain of each constraint.
    constraints: OrdMap<Oid, Oid>,
    /// Pairs of a constraint's name and its table or domain.
    constraint_names: OrdSet<(String, Oid)>,
}

macro_rules! getters {
    ($($name:ident: $kind:ident),*) => {$(
        pub fn $name(&self, oid: Oid) -> Option<&Arc<$kind>> {
            if let Object::$kind(found) = self.objects.get(&oid)? { Some(found) } else { None }
        }
    )*};
}

impl Database {
    pub(crate) fn empty(info: Arc<DatabaseInfo>) -> Self {
        Self {
            info,
            version: 0,
            objects: OrdMap::new(),
            schema_names: HashMap::new(),
            relation_names: OrdMap::new(),
            mentions: OrdSet::new(),
            inheritance: OrdSet::new(),
            families: Families::default(),
            extensions: OrdSet::new(),
            linguistics: OrdMap::new(),
            type_names: TypeNames::default(),
            comments: OrdMap::new(),
            roles: crate::Roles::default(),
            grants: OrdMap::new(),
            function_grants: OrdSet::new(),
            default_grants: OrdSet::new(),
            statistics: OrdSet::new(),
            overloads: HashMap::new(),
            casts: 0,
            constraints: OrdMap::new(),
            constraint_names: OrdSet::new(),
        }
    }

    pub fn oid(&self) -> Oid {
        self.info.oid
    }

    /// Two values with one version have the same contents, whether or not they are committed.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// In the order of their OIDs, the built-in ones included.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.objects.values()
    }

    pub fn objects_within(&self, oids: std::ops::RangeInclusive<Oid>) -> impl Iterator<Item = &Object> {
        (!oids.is_empty()).then(|| self.objects.range(oids)).into_iter().flatten().map(|(_, object)| object)
    }

    pub fn object(&self, oid: Oid) -> Option<&Object> {
        self.objects.get(&oid)
    }

    pub fn rule(&self, oid: Oid) -> Option<&Arc<crate::Rule>> {
        if let Object::Rule(found) = self.objects.get(&oid)? { Some(found) } else { None }
    }

    /// A relation's, in the order of their names.
    pub fn rules(&self, relation: Oid) -> Vec<Arc<crate::Rule>> {
        let rules = self.mentioning(relation).filter_map(|object| match object {
            Object::Rule(rule) if rule.relation == relation => Some(rule.clone()),
            _ => None,
        });
        let mut rules: Vec<_> = rules.collect();
        rules.sort_by(|a, b| a.name.cmp(&b.name));
        rules
    }

    pub fn trigger(&self, oid: Oid) -> Option<&Arc<crate::Trigger>> {
        if let Object::Trigger(found) = self.objects.get(&oid)? { Some(found) } else { None }
    }

    pub fn statistics(&self, oid: Oid) -> Option<&Arc<StatisticsHint>> {
        if let Object::Statistics(found) = self.objects.get(&oid)? { Some(found) } else { None }
    }

    getters!(comment: Comment, schema: Schema, extension: Extension, table: Table, index: Index, view: View, sequence: Sequence);

    getters!(routine: Routine, operator: Operator, cast: Cast);

    pub(crate) fn overloads(&self, name: &str) -> impl Iterator<Item = Oid> + use<'_> {
        self.overloads.get(name).into_iter().flatten().copied()
    }

    pub fn user_type(&self, oid: Oid) -> Option<&Arc<crate::UserType>> {
        if let Object::Type(found) = self.objects.get(&oid)? { Some(found) } else { None }
    }

    pub fn relation(&self, oid: Oid) -> Option<Relation> {
        self.objects.get(&oid)?.as_relation()
    }

    pub fn relations(&self) -> impl Iterator<Item = Relation> {
        self.objects.values().filter_map(Object::as_relation)
    }

    pub fn relation_named(&self, schema: Oid, name: &str) -> Option<Relation> {
        self.relation(*self.relation_names.get(&schema)?.get(name)?)
    }

    /// In no order.
    pub fn relations_in(&self, schema: Oid) -> impl Iterator<Item = Relation> {
        self.relation_names.get(&schema).into_iter().flat_map(HashMap::values).filter_map(|oid| self.relation(*oid))
    }

    /// In no order.
    pub fn schemas(&self) -> impl Iterator<Item = &Arc<Schema>> {
        self.schema_names.values().filter_map(|oid| self.schema(*oid))
    }

    pub fn schema_named(&self, name: &str) -> Option<&Arc<Schema>> {
        self.schema(*self.schema_names.get(name)?)
    }

    pub fn extensions(&self) -> impl Iterator<Item = &Arc<Extension>> {
        self.extensions.iter().filter_map(|oid| self.extension(*oid))
    }

    pub fn extension_named(&self, name: &str) -> Option<&Arc<Extension>> {
        self.extensions().find(|extension| extension.name == name)
    }

    pub(crate) fn defined_linguistics(&self) -> impl Iterator<Item = &Arc<crate::Linguistic>> {
        self.linguistics.values()
    }

    /// The extension that a dependency on one of its functions or types names.
    pub fn extension_marked(&self, marker: Oid) -> Option<&Arc<Extension>> {
        self.extensions().find(|extension| extension_marker(&extension.name) == Some(marker))
    }

    /// A table's partitions or heirs, in the order of their OIDs.
    pub fn children(&self, table: Oid) -> impl Iterator<Item = &Arc<Table>> {
        self.inheritance.range((table, Oid(0))..=(table, Oid(u32::MAX))).filter_map(|(_, child)| self.table(*child))
    }

    pub fn grants(&self, oid: Oid) -> Option<&Arc<crate::Grants>> {
        if let Object::Grants(found) = self.objects.get(&oid)? { Some(found) } else { None }
    }

    pub fn grants_on(&self, subject: Address) -> Option<&Arc<crate::Grants>> {
        self.grants(*self.grants.get(&subject)?)
    }

    /// Those of the built-in function with this key.
    pub fn function_grants(&self, key: &str) -> Option<&Arc<crate::Grants>> {
        self.all_function_grants().find(|grants| grants.name == key)
    }

    pub fn all_function_grants(&self) -> impl Iterator<Item = &Arc<crate::Grants>> {
        self.function_grants.iter().filter_map(|oid| self.grants(*oid))
    }

    /// Whether anything has been granted or revoked on a built-in function.
    #[inline]
    pub fn has_function_grants(&self) -> bool {
        !self.function_grants.is_empty()
    }

    pub fn all_default_grants(&self) -> impl Iterator<Item = &crate::DefaultGrants> {
        let all = self.default_grants.iter().filter_map(|oid| self.object(*oid));
        all.filter_map(|object| if let Object::DefaultGrants(found) = object { Some(&**found) } else { None })
    }

    pub fn comments(&self) -> impl Iterator<Item = &Arc<Comment>> {
        self.comments.values().filter_map(|oid| self.comment(*oid))
    }

    pub fn comment_on(&self, subject: Address) -> Option<&Arc<Comment>> {
        self.comment(*self.comments.get(&subject)?)
    }

    pub fn statistics_hints(&self) -> impl Iterator<Item = &Arc<StatisticsHint>> {
        self.statistics.iter().filter_map(|oid| self.statistics(*oid))
    }

    pub fn statistics_named(&self, schema: Oid, name: &str) -> Option<&Arc<StatisticsHint>> {
        self.statistics_hints().find(|hint| hint.schema == schema && hint.name == name)
    }

    /// With its table or domain.
    pub fn constraint(&self, oid: Oid) -> Option<(&Object, &crate::Constraint)> {
        let owner = self.object(*self.constraints.get(&oid)?)?;
        Some((owner, owner.constraints().iter().find(|constraint| constraint.oid == oid)?))
    }

    /// The schema's tables and domains that have a constraint of this name.
    pub fn constraint_owners(&self, schema: Oid, name: &str) -> impl Iterator<Item = Oid> {
        let named = self.constraint_names.range((name.to_owned(), Oid(0))..=(name.to_owned(), Oid(u32::MAX)));
        let is_there = move |owner: &Oid| {
            self.table(*owner).map(|it| it.schema).or(self.user_type(*owner).map(|it| it.schema)) == Some(schema)
        };
        named.map(|(_, owner)| *owner).filter(is_there)
    }

    /// What depends directly on `target`. For a whole object, that includes what depends on its parts.
    pub fn dependents(&self, target: Address) -> Vec<Dependency> {
        let whole = target == Address::Object(target.object());
        let mut found: Vec<_> = self.mentioning(target.object()).flat_map(Object::dependencies).collect();
        found.retain(|each| if whole { each.on.object() == target.object() } else { each.on == target });
        if let Some(marker) = self.extension(target.object()).and_then(|extension| extension_marker(&extension.name)) {
            found.extend(
                self.dependents(Address::Object(marker)).into_iter().map(|each| Dependency { on: target, ..each }),
            );
        }
        found
    }

    /// The object itself, and those that depend on it.
    pub(crate) fn mentioning(&self, oid: Oid) -> impl Iterator<Item = &Object> {
        let others = self.mentions.range((oid, Oid(0))..=(oid, Oid(u32::MAX))).map(|(_, other)| other);
        self.object(oid).into_iter().chain(others.filter_map(|other| self.object(*other)))
    }

    /// Adds, replaces or removes an object. Changes may come in any order.
    pub(crate) fn set(&mut self, oid: Oid, new: Option<Object>) {
        self.families = Families::default();
        let old = self.objects.remove(&oid);
        if let Some(old) = &old {
            self.forget(old);
        }
        if let Some(new) = &new {
            self.remember(new);
            self.objects.insert(oid, new.clone());
        }
        self.list_references(old.as_ref(), new.as_ref());
        match new.as_ref().or(old.as_ref()) {
            Some(Object::Table(_) | Object::View(_)) => self.list_triggers(oid),
            Some(Object::Trigger(trigger)) => self.list_triggers(trigger.relation),
            _ => {}
        }
        match new.as_ref().or(old.as_ref()) {
            Some(Object::Table(table)) => self.list_indexes(table.oid),
            Some(Object::Index(index)) => self.list_indexes(index.table),
            _ => {}
        }
    }

    fn remember(&mut self, object: &Object) {
        let oid = object.oid();
        self.mentions.extend(mentions(object));
        self.type_names.remember(object);
        self.constraints.extend(object.constraints().iter().map(|each| (each.oid, oid)));
        self.constraint_names.extend(object.constraints().iter().map(|each| (each.name.clone(), oid)));
        match object {
            Object::Type(_) => return,
            Object::Routine(_) | Object::Operator(_) | Object::Cast(_) => {
                self.casts += usize::from(matches!(object, Object::Cast(_)));
                self.overloads.entry(object.name().into()).or_default().insert(oid);
                return;
            }
            Object::Trigger(_) | Object::Rule(_) | Object::HashClass(_) => return,
            Object::Linguistic(it) => return drop(self.linguistics.insert(oid, it.clone())),
            Object::Policy(_) => return,
            Object::Grants(grants) => {
                self.grants.insert(grants.on, oid);
                if !grants.name.is_empty() {
                    self.function_grants.insert(oid);
                }
                return;
            }
            Object::DefaultGrants(_) => {
                self.default_grants.insert(oid);
                return;
            }
            Object::Comment(comment) => {
                self.comments.insert(comment.on, oid);
                return;
            }
            Object::Statistics(_) => {
                self.statistics.insert(oid);
                return;
            }
            _ => {}
        }
        self.inheritance.extend(inheritance(object));
        if let Some(relation) = object.as_relation() {
            self.relation_names.entry(relation.schema()).or_default().insert(relation.name().into(), oid);
        } else if let Object::Schema(schema) = object {
            self.schema_names.insert(schema.name.clone(), oid);
        } else {
            self.extensions.insert(oid);
        }
    }

    fn forget(&mut self, object: &Object) {
        // Another object may have taken the name already.
        let release = |names: &mut HashMap<String, Oid>| {
            if names.get(object.name()) == Some(&object.oid()) {
                names.remove(object.name());
            }
        };
        for pair in inheritance(object) {
            self.inheritance.remove(&pair);
        }
        self.type_names.forget(object);
        for mention in mentions(object) {
            self.mentions.remove(&mention);
        }
        match object {
            Object::Comment(comment) if self.comments.get(&comment.on) == Some(&comment.oid) => {
                _ = self.comments.remove(&comment.on)
            }
            Object::Routine(_) | Object::Operator(_) | Object::Cast(_) => {
                self.casts -= usize::from(matches!(object, Object::Cast(_)));
                let others = self.overloads.remove(object.name()).unwrap_or_default().without(&object.oid());
                self.overloads.extend((!others.is_empty()).then(|| (object.name().to_owned(), others)));
            }
            Object::Linguistic(it) => _ = self.linguistics.remove(&it.oid),
            Object::Grants(grants) if self.grants.get(&grants.on) == Some(&grants.oid) => {
                self.grants.remove(&grants.on);
                self.function_grants.remove(&grants.oid);
            }
            Object::DefaultGrants(defaults) => _ = self.default_grants.remove(&defaults.oid),
            Object::Statistics(hint) => _ = self.statistics.remove(&hint.oid),
            _ => {
                for constraint in object.constraints() {
                    self.constraints.remove(&constraint.oid);
                    self.constraint_names.remove(&(constraint.name.clone(), object.oid()));
                }
            }
        }
        if let Some(relation) = object.as_relation() {
            let Some(names) = self.relation_names.get_mut(&relation.schema()) else { return };
            release(names);
            if names.is_empty() {
                self.relation_names.remove(&relation.schema());
            }
        } else if let Object::Schema(_) = object {
            release(&mut self.schema_names);
        } else {
            self.extensions.remove(&object.oid());
        }
    }

    /// Keeps [`Table::referenced_by`] true when one object replaces another.
    fn list_references(&mut self, old: Option<&Object>, new: Option<&Object>) {
        let [old, new] = [old, new].map(|object| if let Object::Table(table) = object? { Some(table) } else { None });
        let keys_of = |table: &Arc<Table>| {
            let child = table.oid;
            let keys = table.foreign_keys().map(|(it, key)| (key.parent, Reference { child, constraint: it.clone() }));
            keys.collect::<Vec<_>>()
        };
        let mut added = new.map(keys_of).unwrap_or_default();
        if let Some(table) = new {
            let known = old.map(|old| old.referenced_by.clone()).unwrap_or_default();
            if !(known.is_empty() && table.referenced_by.is_empty()) {
                self.change_references(table.oid, |references| *references = known);
            }
            // Its children may have come before it.
            let others = self.mentioning(table.oid).filter(|_| old.is_none()).filter_map(|it| self.table(it.oid()));
            added.extend(others.flat_map(keys_of).filter(|(parent, _)| *parent == table.oid));
        }
        for (constraint, key) in old.into_iter().flat_map(|table| table.foreign_keys()) {
            self.change_references(key.parent, |references| drop(references.remove(&constraint.oid)));
        }
        for (parent, reference) in added {
            self.change_references(parent, |references| drop(references.insert(reference.constraint.oid, reference)));
        }
    }

    fn change_references(&mut self, table: Oid, change: impl FnOnce(&mut OrdMap<Oid, Reference>)) {
        if let Some(Object::Table(table)) = self.objects.get_mut(&table) {
            change(&mut Arc::make_mut(table).referenced_by);
        }
    }

    fn list_triggers(&mut self, relation: Oid) {
        let triggers = self.mentioning(relation).filter_map(|object| match object {
            Object::Trigger(trigger) if trigger.relation == relation => Some(trigger.clone()),
            _ => None,
        });
        let mut triggers: Vec<_> = triggers.collect();
        triggers.sort_by(|a, b| a.name.cmp(&b.name));
        if triggers.is_empty() && self.relation(relation).is_none_or(|relation| relation.triggers().is_empty()) {
            return;
        }
        match self.objects.get_mut(&relation) {
            Some(Object::Table(table)) => Arc::make_mut(table).triggers = triggers,
            Some(Object::View(view)) => Arc::make_mut(view).triggers = triggers,
            _ => {}
        }
    }

    fn list_indexes(&mut self, table: Oid) {
        let indexes = self.mentioning(table).filter_map(|object| match object {
            Object::Index(index) if index.table == table => Some(index.clone()),
            _ => None,
        });
        let indexes: Vec<_> = indexes.collect();
        if let Some(Object::Table(table)) = self.objects.get_mut(&table)
            && !(indexes.is_empty() && table.all_indexes().next().is_none())
        {
            let table = Arc::make_mut(table);
            (table.indexes, table.invalid_indexes) = indexes.into_iter().partition(|index| index.is_valid());
        }
    }
}

fn inheritance(object: &Object) -> impl Iterator<Item = (Oid, Oid)> {
    let parents = if let Object::Table(table) = object { &table.parents[..] } else { &[] };
    parents.iter().map(|&parent| (parent, object.oid()))
}

fn mentions(object: &Object) -> impl Iterator<Item = (Oid, Oid)> {
    let oid = object.oid();
    object.dependencies().into_iter().map(move |each| (each.on.object(), oid)).filter(|(on, oid)| on != oid)
}
