//! A table's definition while one statement builds or changes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use catalog::{Address, DependencyKind, Object, Table};
use expr::Expr;
use parser::ast;
use planner::bind::{self, Purpose};
use storage::LockMode;
use types::{Oid, Result, bail};

use super::rewrite::{self, Requirement};
use super::{drop, foreign_key, index, lookup, proof};
use crate::Context;

/// Work on the rows is put off until [`Self::finish`], so that a statement reads its table once however many changes
/// it makes, and each change sees the rows as they were.
pub(super) struct TableEdit {
    pub table: Table,
    /// The definition that the existing rows have. `None` for a new table.
    pub stored: Option<Arc<Table>>,
    /// The columns whose values must be computed, from the stored row.
    pub new_values: BTreeMap<usize, Expr>,
    /// What the existing rows have yet to be tested for.
    pub requirements: Vec<Requirement>,
    pub unbuilt_indexes: Vec<Oid>,
    /// Those whose keys change though the rows do not.
    pub stale_indexes: Vec<Oid>,
    /// Those that the statement gives to constraints which it has yet to add.
    pub reserved_names: Vec<String>,
}

impl TableEdit {
    pub fn create(table: Table) -> Self {
        Self {
            table,
            stored: None,
            new_values: BTreeMap::new(),
            requirements: vec![],
            unbuilt_indexes: vec![],
            stale_indexes: vec![],
            reserved_names: vec![],
        }
    }

    pub fn change(table: Arc<Table>) -> Self {
        Self { stored: Some(table.clone()), ..Self::create(Table::clone(&table)) }
    }

    pub fn column_position(&self, name: &str) -> Result<usize> {
        lookup::column_position(&self.table, name)
    }

    /// Binds an expression over the table's columns, whose value is to be stored in the column at `position`.
    pub fn bind_value(&self, cx: &mut Context, value: &ast::Expr, purpose: Purpose, position: usize) -> Result<Expr> {
        let column = &self.table.columns[position];
        let table = (!matches!(purpose, Purpose::Default)).then_some(&self.table);
        cx.with_host(|host| bind::bind_expression(host, value, table, purpose, Some((&column.name, column.ty))))
    }

    pub fn bind(&self, cx: &mut Context, value: &ast::Expr, purpose: Purpose) -> Result<Expr> {
        cx.with_host(|host| bind::bind_expression(host, value, Some(&self.table), purpose, None))
    }

    /// Makes the catalog agree with the edit so far.
    pub fn save(&mut self, cx: &mut Context) -> Result<()> {
        cx.put(self.table.clone())?;
        self.reload(cx)
    }

    pub fn reload(&mut self, cx: &Context) -> Result<()> {
        self.table = Table::clone(&*lookup::table(cx, self.table.oid)?);
        Ok(())
    }

    /// Drops a part of the table, with what depends on it.
    pub fn drop(&mut self, cx: &mut Context, part: Address, cascade: bool) -> Result<()> {
        self.save(cx)?;
        drop::drop_all(cx, &[part], cascade)?;
        self.reload(cx)
    }

    pub fn finish(mut self, cx: &mut Context) -> Result<Arc<Table>> {
        self.save(cx)?;
        lock_references(cx, self.table.oid)?;
        match &self.stored {
            Some(stored) if !self.new_values.is_empty() || stored.persistence != self.table.persistence => {
                rewrite::rewrite(cx, stored, self.table.clone(), &self.new_values, &self.requirements, None)?;
            }
            stored => {
                if let Some(stored) = stored {
                    self.requirements.retain(|requirement| match *requirement {
                        Requirement::NotNull(position) if is_as_stored(stored, &self.table, position) => {
                            !proof::proves(stored, &proof::has_value(stored, position))
                        }
                        _ => true,
                    });
                    rewrite::validate(cx, &self.table, &self.requirements)?;
                }
                for stale in self.table.indexes.iter().filter(|index| self.stale_indexes.contains(&index.oid)) {
                    index::rebuild(cx, stale)?;
                }
                for &oid in &self.unbuilt_indexes {
                    index::build(cx, self.table.oid, oid)?;
                }
            }
        }
        if let Some(stored) = &self.stored {
            foreign_key::validate_changed(cx, stored, &self.new_values.keys().copied().collect::<Vec<_>>())?;
        }
        foreign_key::derive(cx, self.table.oid)?;
        lookup::table(cx, self.table.oid)
    }
}

fn is_as_stored(stored: &Table, table: &Table, position: usize) -> bool {
    position < stored.columns.len() && table.columns[position].generated.is_none()
}

/// Keeps the relations that an object's expressions name, such as a default's sequence, from being dropped before
/// other transactions can see the dependency.
pub(super) fn lock_references(cx: &mut Context, oid: Oid) -> Result<()> {
    let database = cx.catalog();
    for dependency in database.object(oid).map(Object::dependencies).unwrap_or_default() {
        let Some(relation) = database.relation(dependency.on.object()) else { continue };
        if dependency.kind == DependencyKind::Normal && relation.oid() != oid {
            cx.lock_relation(relation.oid(), LockMode::AccessShare)?;
            if cx.catalog().object(relation.oid()).is_none() {
                bail!(UNDEFINED_TABLE, "relation \"{}\" does not exist", relation.name());
            }
        }
    }
    Ok(())
}
