//! What cannot outlive what. Dependencies are read off the objects, so they cannot disagree with them.

use expr::{Expr, Op};
use types::{Oid, Type, Value};

use crate::routine::{Callee, CastMethod, Routine, RoutineBody};
use crate::{ConstraintKind, Object, Table, TypeKind, UserType};

/// An object, or a part of one that can be dropped alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum Address {
    Object(Oid),
    Column { relation: Oid, position: usize },
    Default { relation: Oid, position: usize },
    Constraint { table: Oid, oid: Oid },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DependencyKind {
    /// The dependent is dropped only with CASCADE.
    Normal,
    /// The dependent is dropped silently.
    Automatic,
    /// Like `Automatic`, and the dependent cannot be dropped alone.
    Internal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    pub dependent: Address,
    pub on: Address,
    pub kind: DependencyKind,
}

impl Address {
    /// The object that it is, or is part of.
    pub fn object(self) -> Oid {
        match self {
            Self::Object(oid)
            | Self::Column { relation: oid, .. }
            | Self::Default { relation: oid, .. }
            | Self::Constraint { table: oid, .. } => oid,
        }
    }
}

/// An object alone cannot tell the OID that an extension has in its database, so it depends on a fixed one.
pub(crate) fn extension_marker(name: &str) -> Option<Oid> {
    const FIRST_MARKER: u32 = 16200;
    (FIRST_MARKER..).zip(&functions::extension::ALL).find(|(_, it)| it.name == name).map(|(marker, _)| Oid(marker))
}

#[derive(Default)]
struct Dependencies(Vec<Dependency>);

impl Dependencies {
    fn add(&mut self, dependent: Address, on: Address, kind: DependencyKind) {
        self.0.push(Dependency { dependent, on, kind });
    }

    fn add_extension(&mut self, dependent: Address, name: Option<&str>) {
        if let Some(marker) = name.and_then(extension_marker) {
            self.add(dependent, Address::Object(marker), DependencyKind::Normal);
        }
    }

    /// A collation, configuration or dictionary.
    fn add_linguistic(&mut self, dependent: Address, oid: Oid) {
        self.add_extension(dependent, (oid == crate::linguistic::UNACCENT_DICTIONARY).then_some("unaccent"));
        if oid >= Oid::FIRST_USER {
            self.add(dependent, Address::Object(oid), DependencyKind::Normal);
        }
    }

    fn add_type(&mut self, dependent: Address, ty: Type) {
        self.add_extension(dependent, ty.extension());
        self.add_linguistic(dependent, ty.collation().oid());
        if let Some(definer) = ty.definer().filter(|&definer| definer != dependent.object()) {
            self.add(dependent, Address::Object(definer), DependencyKind::Normal);
        }
    }

    fn add_user_type(&mut self, defined: &UserType) {
        let (oid, this) = (defined.oid, Address::Object(defined.oid));
        self.add(this, Address::Object(defined.schema), DependencyKind::Normal);
        let domain = match &defined.kind {
            TypeKind::Enum(_) => return,
            TypeKind::Range(range) => return self.add_type(this, range.subtype),
            TypeKind::Domain(domain) => domain,
        };
        self.add_type(this, domain.base);
        domain.default.iter().for_each(|default| self.add_expression(this, default, oid, DependencyKind::Normal));
        for constraint in &domain.constraints {
            let part = Address::Constraint { table: oid, oid: constraint.oid };
            self.add(part, this, DependencyKind::Automatic);
            if let ConstraintKind::Check(check) = &constraint.kind {
                self.add_expression(part, check, oid, DependencyKind::Automatic);
            }
        }
        // `VALUE` is no column.
        self.0.retain(|each| !matches!(each.on, Address::Column { relation, .. } if relation == oid));
    }

    fn add_callee(&mut self, dependent: Address, callee: Callee) {
        if let Callee::Routine(oid) = callee {
            self.add(dependent, Address::Object(oid), DependencyKind::Normal);
        }
    }

    fn add_routine(&mut self, routine: &Routine) {
        let this = Address::Object(routine.oid);
        self.add(this, Address::Object(routine.schema), DependencyKind::Normal);
        self.add_type(this, routine.returns);
        for parameter in &routine.parameters {
            self.add_type(this, parameter.ty);
            parameter
                .default
                .iter()
                .for_each(|default| self.add_expression(this, default, routine.oid, DependencyKind::Normal));
        }
        match &routine.body {
            RoutineBody::Standard { statements, .. } => {
                statements.iter().for_each(|(query, _)| self.add_query(this, query))
            }
            RoutineBody::Aggregate(aggregate) => {
                aggregate.callees().for_each(|callee| self.add_callee(this, callee));
                aggregate.modes().for_each(|mode| self.add_type(this, mode.state));
            }
            _ => {}
        }
        self.0.retain(|each| each.on.object() != routine.oid);
    }

    fn add_constant(&mut self, dependent: Address, ty: Type, value: &Value) {
        if let Some(oid) = value.as_i64().filter(|_| crate::LinguisticClass::referred_by(ty).is_some()) {
            self.add_linguistic(dependent, Oid(oid as u32));
        }
        if let Some(oid) = value.as_i64().filter(|_| ty.is(Type::REGCLASS)) {
            self.add(dependent, Address::Object(Oid(oid as u32)), DependencyKind::Normal);
        }
    }

    fn add_expression(&mut self, dependent: Address, expr: &Expr, relation: Oid, on_columns: DependencyKind) {
        for id in expr.columns() {
            self.add(dependent, Address::Column { relation, position: id.0 as usize }, on_columns);
        }
        for node in expr.nodes() {
            node.routine().into_iter().for_each(|called| self.add_callee(dependent, Callee::Routine(called.oid)));
            if let Op::Call(function, _) = node.op {
                self.add_extension(dependent, functions::registry().extension_of(function));
            }
            if let Some(value) = node.as_constant() {
                self.add_constant(dependent, node.ty, value);
            }
            if node.as_column().is_none() && node.ty.relation() != Some(relation) {
                self.add_type(dependent, node.ty);
            }
            if let Op::Field(position) = node.op
                && let Some(relation) = node.args[0].ty.relation()
            {
                self.add(dependent, Address::Column { relation, position: position as usize }, DependencyKind::Normal);
            }
        }
    }

    fn add_lineage(&mut self, table: &Table) {
        let this = Address::Object(table.oid);
        let kind = if table.bound.is_some() { DependencyKind::Automatic } else { DependencyKind::Normal };
        table.parents.iter().for_each(|&parent| self.add(this, Address::Object(parent), kind));
        for class in table.partition_key.iter().flat_map(|key| &key.classes).flatten() {
            self.add(this, Address::Object(class.oid), DependencyKind::Normal);
        }
        for part in table.partition_key.iter().flat_map(|key| &key.parts) {
            self.add_expression(this, part, table.oid, DependencyKind::Normal);
        }
    }

    fn add_query(&mut self, this: Address, query: &crate::ViewQuery) {
        query.types.iter().for_each(|(_, ty)| self.add_type(this, *ty));
        query.extensions.iter().for_each(|name| self.add_extension(this, Some(name)));
        query.callables.iter().for_each(|(_, oid)| self.add(this, Address::Object(*oid), DependencyKind::Normal));
        for relation in query.relations.iter().chain(&query.row_types) {
            self.add(this, Address::Object(relation.oid), DependencyKind::Normal);
            for &position in &relation.used {
                self.add(this, Address::Column { relation: relation.oid, position }, DependencyKind::Normal);
            }
        }
        query.literals.iter().for_each(|literal| self.add_constant(this, literal.ty, &literal.value));
        for &(table, oid) in &query.constraints {
            self.add(this, Address::Constraint { table, oid }, DependencyKind::Normal);
        }
    }

    fn add_trigger(&mut self, trigger: &crate::Trigger) {
        let (this, relation) = (Address::Object(trigger.oid), trigger.relation);
        for owner in [relation].into_iter().chain(trigger.constraint.and_then(|constraint| constraint.other_table)) {
            self.add(this, Address::Object(owner), DependencyKind::Automatic);
        }
        trigger.parent.into_iter().for_each(|parent| self.add(this, Address::Object(parent), DependencyKind::Internal));
        if trigger.function >= Oid::FIRST_USER {
            self.add(this, Address::Object(trigger.function), DependencyKind::Normal);
        }
        trigger
            .used_columns()
            .for_each(|position| self.add(this, Address::Column { relation, position }, DependencyKind::Normal));
        if let Some(mut condition) = trigger.condition.clone() {
            condition.substitute(&|id| crate::TriggerColumn::of(id).map(|_| Expr::boolean(true)));
            self.add_expression(this, &condition, relation, DependencyKind::Normal);
        }
    }

    fn add_constraints(&mut self, table: &Table) {
        let guards = table.foreign_keys().filter(|(_, key)| !key.checks_child());
        let sources: std::collections::HashMap<_, _> =
            guards.filter_map(|(it, key)| Some((it.oid, key.derivation?.constraint))).collect();
        let relation = table.oid;
        if let Some(composite) = table.of_type {
            self.add(Address::Object(relation), Address::Object(composite), DependencyKind::Normal);
        }
        if let Some(materialization) = &table.materialization {
            self.add_query(Address::Object(relation), &materialization.query);
        }
        for constraint in &table.constraints {
            let this = Address::Constraint { table: relation, oid: constraint.oid };
            let on_column = |position| Address::Column { relation, position };
            match &constraint.kind {
                ConstraintKind::Check(check) => self.add_expression(this, check, relation, DependencyKind::Automatic),
                ConstraintKind::NotNull { column } => self.add(this, on_column(*column), DependencyKind::Automatic),
                ConstraintKind::ForeignKey(key) => {
                    key.columns.iter().for_each(|&it| self.add(this, on_column(it), DependencyKind::Automatic));
                    if let Some(source) = key.derivation {
                        self.add(
                            this,
                            Address::Constraint { table: source.table, oid: source.constraint },
                            DependencyKind::Internal,
                        );
                    }
                    // A referenced partition cannot go without the whole foreign key.
                    let guarded = |oid: &Oid| sources.get(oid).copied();
                    let declared =
                        std::iter::successors(Some(constraint.oid), guarded).last().unwrap_or(constraint.oid);
                    let declared = Address::Constraint { table: relation, oid: declared };
                    for &position in &key.parent_columns {
                        self.add(declared, Address::Column { relation: key.parent, position }, DependencyKind::Normal);
                    }
                    self.add(declared, Address::Object(key.index), DependencyKind::Normal);
                }
                ConstraintKind::PrimaryKey { index } | ConstraintKind::Unique { index } => {
                    self.add(Address::Object(*index), this, DependencyKind::Internal);
                    for position in table.index(*index).iter().flat_map(|index| index.columns()) {
                        self.add(this, on_column(position), DependencyKind::Automatic);
                    }
                }
            }
        }
    }
}

impl Object {
    /// Those that its definition makes, without repeats.
    pub fn dependencies(&self) -> Vec<Dependency> {
        use DependencyKind::{Automatic, Internal, Normal};
        let mut all = Dependencies::default();
        let this = Address::Object(self.oid());
        if let Some(relation) = self.as_relation().filter(|_| !matches!(self, Self::Index(_))) {
            all.add(this, Address::Object(relation.schema()), Normal);
            for (position, column) in relation.columns().iter().enumerate().filter(|(_, column)| !column.dropped) {
                let is_part = matches!(self, Self::Table(table) if table.materialization.is_none());
                all.add_type(
                    if is_part { Address::Column { relation: relation.oid(), position } } else { this },
                    column.ty,
                );
                let Some(default) = &column.default else { continue };
                let relation = relation.oid();
                let dependent = match column.generated {
                    Some(_) => Address::Column { relation, position },
                    None => Address::Default { relation, position },
                };
                all.add_expression(dependent, default, relation, Normal);
            }
        }
        match self {
            Self::Role(_) | Self::Database(_) | Self::Schema(_) => {}
            Self::Type(defined) => all.add_user_type(defined),
            Self::Routine(routine) => all.add_routine(routine),
            Self::Operator(operator) => {
                all.add(this, Address::Object(operator.schema), Normal);
                operator.operands.iter().for_each(|ty| all.add_type(this, *ty));
                all.add_callee(this, operator.function);
            }
            Self::Cast(cast) => {
                [cast.source, cast.target].into_iter().for_each(|ty| all.add_type(this, ty));
                if let CastMethod::Function(callee) = cast.method {
                    all.add_callee(this, callee);
                }
            }
            Self::Linguistic(it) => {
                all.add(this, Address::Object(it.schema), Normal);
                it.dictionaries().for_each(|dictionary| all.add_linguistic(this, dictionary));
            }
            Self::Extension(extension) => all.add(this, Address::Object(extension.schema), Normal),
            Self::Table(table) => {
                all.add_lineage(table);
                all.add_constraints(table);
            }
            Self::Index(index) => {
                all.add(this, Address::Object(index.table), Automatic);
                index.parent.into_iter().for_each(|parent| all.add(this, Address::Object(parent), Internal));
                for &position in &index.include {
                    all.add(this, Address::Column { relation: index.table, position }, Automatic);
                }
                index.expressions().for_each(|expr| all.add_expression(this, expr, index.table, Automatic));
            }
            Self::View(view) => all.add_query(this, &view.query),
            Self::HashClass(class) => {
                all.add(this, Address::Object(class.schema), Normal);
                all.add_expression(this, &class.hash, class.oid, Normal);
            }
            Self::Rule(rule) => {
                rule.condition.iter().chain(&rule.actions).for_each(|part| all.add_query(this, part));
                all.0.retain(|each| each.on != Address::Object(rule.relation));
                all.add(this, Address::Object(rule.relation), Automatic);
            }
            Self::Trigger(trigger) => all.add_trigger(trigger),
            Self::Grants(grants) if grants.on == this => {}
            Self::Grants(grants) => all.add(this, grants.on, Automatic),
            Self::DefaultGrants(defaults) => {
                defaults.schema.into_iter().for_each(|it| all.add(this, Address::Object(it), Automatic))
            }
            Self::Policy(policy) => {
                policy.using.iter().chain(&policy.check).for_each(|condition| all.add_query(this, condition));
                all.0.retain(|each| each.on != Address::Object(policy.table));
                all.add(this, Address::Object(policy.table), Automatic);
            }
            Self::Comment(comment) => all.add(this, comment.on, Automatic),
            Self::Statistics(hint) => {
                all.add(this, Address::Object(hint.schema), Normal);
                all.add(this, Address::Object(hint.table), Automatic);
                for &position in &hint.columns {
                    all.add(this, Address::Column { relation: hint.table, position }, Automatic);
                }
                hint.expressions.iter().for_each(|expr| all.add_expression(this, expr, hint.table, Automatic));
            }
            Self::Sequence(sequence) => {
                if let Some(owner) = sequence.owned_by {
                    let column = Address::Column { relation: owner.table, position: owner.column };
                    all.add(this, column, if owner.identity { Internal } else { Automatic });
                }
            }
        }
        all.0.sort_unstable();
        all.0.dedup();
        all.0
    }
}
