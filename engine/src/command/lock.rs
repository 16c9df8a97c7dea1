//! LOCK TABLE.

use catalog::Privileges;
use catalog::Relation;
use parser::ast::{Lock, QualifiedName, TableLockMode};
use storage::LockMode;
use types::{Error, Result, bail, error};

use crate::Context;

impl Context<'_> {
    pub(super) fn lock_tables(&mut self, lock: &Lock) -> Result<()> {
        self.require_block("LOCK TABLE")?;
        let mode = match lock.mode {
            TableLockMode::AccessShare => LockMode::AccessShare,
            TableLockMode::RowShare => LockMode::RowShare,
            TableLockMode::RowExclusive => LockMode::RowExclusive,
            TableLockMode::ShareUpdateExclusive => LockMode::ShareUpdateExclusive,
            TableLockMode::Share => LockMode::Share,
            TableLockMode::ShareRowExclusive => LockMode::ShareRowExclusive,
            TableLockMode::Exclusive => LockMode::Exclusive,
            TableLockMode::AccessExclusive => LockMode::AccessExclusive,
        };
        for name in &lock.tables {
            self.find_relation(name)?
                .into_iter()
                .try_for_each(|relation| self.require(relation.oid(), sufficient(mode)))?;
            if let Some(relation) = self.find_relation(name)?.filter(|_| lock.no_wait) {
                self.lock_or_fail(&relation, mode, true)?;
            }
            match self.lock_named(name, mode)?.ok_or_else(|| self.no_such_relation(name))? {
                relation @ (Relation::Table(_) | Relation::View(_)) => {
                    self.lock_sources(&relation, mode, lock.no_wait, name.only)?
                }
                other => {
                    let plural = if matches!(other, Relation::Index(_)) { "indexes" } else { "sequences" };
                    return Err(error!(WRONG_OBJECT_TYPE, "cannot lock relation \"{}\"", other.name())
                        .detail(format!("This operation is not supported for {plural}.")));
                }
            }
        }
        Ok(())
    }

    fn lock_or_fail(&mut self, relation: &Relation, mode: LockMode, no_wait: bool) -> Result<()> {
        if !no_wait {
            return self.lock_relation(relation.oid(), mode);
        }
        if !self.try_lock_relation(relation.oid(), mode)? {
            bail!(LOCK_NOT_AVAILABLE, "could not obtain lock on relation \"{}\"", relation.name());
        }
        Ok(())
    }

    /// Locking a view locks all that it reads, and locking a table its descendants.
    fn lock_sources(&mut self, relation: &Relation, mode: LockMode, no_wait: bool, only: bool) -> Result<()> {
        let (mut pending, mut seen) = (vec![relation.clone()], hashbrown::HashSet::new());
        while let Some(relation) = pending.pop() {
            let database = self.catalog();
            for child in database.children(relation.oid()).filter(|child| !only && seen.insert(child.oid)) {
                self.lock_or_fail(&Relation::Table(child.clone()), mode, no_wait)?;
                pending.push(Relation::Table(child.clone()));
            }
            let Relation::View(view) = relation else { continue };
            let role = if view.has_option("security_invoker") { self.user() } else { view.owner };
            for dependency in catalog::Object::View(view).dependencies() {
                if let Some(source @ (Relation::Table(_) | Relation::View(_))) =
                    self.catalog().relation(dependency.on.object())
                    && seen.insert(source.oid())
                {
                    self.catalog().require_on(role, source.oid(), sufficient(mode))?;
                    self.lock_or_fail(&source, mode, no_wait)?;
                    pending.push(source);
                }
            }
        }
        Ok(())
    }

    pub(super) fn no_such_relation(&self, name: &QualifiedName) -> Error {
        let missing_schema =
            name.schema.as_ref().and_then(|schema| self.search_path().require_schema(&self.catalog(), schema).err());
        missing_schema.unwrap_or_else(|| error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist"))
    }
}

/// Any of these privileges allows the lock.
fn sufficient(mode: LockMode) -> Privileges {
    let is_weak = matches!(mode, LockMode::AccessShare | LockMode::RowShare | LockMode::RowExclusive);
    Privileges::UPDATE
        | Privileges::DELETE
        | Privileges::TRUNCATE
        | Privileges::MAINTAIN
        | Privileges::INSERT.when(is_weak)
        | Privileges::SELECT.when(mode == LockMode::AccessShare)
}
