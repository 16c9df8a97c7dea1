//! Constraints that wait for the end of the transaction.

use std::sync::Arc;

use catalog::{Address, Database, Deferral, DependencyKind, Relation};
use executor::modify::{DeferredEvents, Session, TriggerCall, TriggerRows, fire_deferred_events};
use parking_lot::Mutex;
use parser::ast::QualifiedName;
use storage::LockMode;
use types::{Oid, Result, bail};

use crate::{Context, Environment};

impl Session for Environment {
    fn lock_table(&self, table: Oid, mode: LockMode) -> Result<Arc<Database>> {
        self.lock_relation(table, mode)
    }

    fn call_trigger(&self, call: &TriggerCall<'_>, rows: &mut dyn TriggerRows) -> Result<()> {
        crate::trigger::call(self, call, rows)
    }

    fn is_self_contained(&self, call: &TriggerCall<'_>) -> bool {
        crate::trigger::is_self_contained(self, call)
    }

    fn role(&self) -> Oid {
        self.user()
    }

    fn environment_of(&self, role: Oid) -> Arc<dyn functions::Environment> {
        let path = Arc::new(catalog::SearchPath { user: role, ..self.search_path().clone() });
        Arc::<Self>::new_cyclic(|this| Self { path, this: this.clone(), ..self.clone() })
    }

    fn is_replica(&self) -> bool {
        self.settings.is_replica
    }

    fn deferred_events(&self) -> &Mutex<DeferredEvents> {
        &self.connection.deferred_events
    }
}

impl Context<'_> {
    /// Runs `all` that wait, or else those that have become immediate.
    pub fn fire_deferred(&mut self, all: bool) -> Result<()> {
        if self.connection.backend.deferred_events.lock().is_empty() {
            return Ok(());
        }
        self.next_command();
        let statement = self.statement()?;
        self.lend(|| fire_deferred_events(&statement, all))
    }

    /// No names stand for all.
    pub fn set_constraints(&mut self, names: &[QualifiedName], deferred: bool) -> Result<()> {
        self.warn_outside_block("SET CONSTRAINTS");
        let mut constraints = if names.is_empty() { vec![None] } else { Vec::new() };
        for name in names {
            constraints.extend(self.deferrable_constraints(name, deferred)?.into_iter().map(Some));
        }
        for constraint in constraints {
            self.connection.backend.deferred_events.lock().set_mode(self.transaction(), constraint, deferred);
        }
        if deferred { Ok(()) } else { self.fire_deferred(false) }
    }

    /// All of that name in the first schema that has any.
    fn deferrable_constraints(&self, name: &QualifiedName, deferred: bool) -> Result<Vec<Oid>> {
        let (database, path) = (self.catalog(), self.search_path());
        if name.database.as_ref().is_some_and(|named| *named != database.info.name) {
            bail!(FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: \"{name}\"");
        }
        let schemas: Vec<_> = match &name.schema {
            Some(schema) => vec![path.require_schema(&database, schema)?.oid],
            None => path.effective(&database).collect(),
        };
        for schema in schemas {
            let found = database.relations_in(schema).filter_map(|relation| constraint_named(&relation, &name.name));
            let found: Vec<_> = found.collect();
            if deferred && found.iter().any(|(_, deferral)| !deferral.is_deferrable()) {
                bail!(WRONG_OBJECT_TYPE, "constraint \"{}\" is not deferrable", name.name);
            }
            if !found.is_empty() {
                return Ok(with_derived(&database, found.into_iter().map(|(address, _)| address).collect()));
            }
        }
        bail!(UNDEFINED_OBJECT, "constraint \"{}\" does not exist", name.name)
    }

    /// Waiting checks know rows by their places, and tables by their definitions.
    pub fn require_no_pending_events(&self, table: &catalog::Table, command: &str) -> Result<()> {
        if self.connection.backend.deferred_events.lock().involve(self.transaction(), table.oid) {
            bail!(OBJECT_IN_USE, "cannot {command} \"{}\" because it has pending trigger events", table.name);
        }
        Ok(())
    }
}

/// A constraint, or a constraint trigger.
fn constraint_named(relation: &Relation, name: &str) -> Option<(Address, Deferral)> {
    let Relation::Table(table) = relation else { return None };
    let trigger = || {
        let trigger = table.triggers.iter().find(|trigger| trigger.name == name)?;
        Some((Address::Object(trigger.oid), trigger.constraint?.deferral))
    };
    let constraint =
        table.constraint(name).map(|it| (Address::Constraint { table: table.oid, oid: it.oid }, it.deferral));
    constraint.or_else(trigger)
}

/// The OIDs of these constraints, and of those that stand for them in partitions.
fn with_derived(database: &Database, mut pending: Vec<Address>) -> Vec<Oid> {
    let mut all = Vec::new();
    while let Some(address) = pending.pop() {
        all.extend(match address {
            Address::Constraint { oid, .. } => Some(oid),
            _ => match database.index(address.object()) {
                Some(index) => {
                    let mut constraints = database.table(index.table).into_iter().flat_map(|table| &table.constraints);
                    constraints.find(|it| it.index() == Some(index.oid)).map(|it| it.oid)
                }
                None => database.trigger(address.object()).and_then(|trigger| Some(trigger.constraint?.oid)),
            },
        });
        let parts = database.dependents(address).into_iter().filter(|it| it.kind == DependencyKind::Internal);
        pending.extend(parts.map(|it| it.dependent));
    }
    all
}
