//! The privileges that a statement needs.
//!
//! A bound statement is for one role and one version of the catalog, so they are checked once, here. A refusal is kept
//! with the query and raised when it is planned: a role may prepare what it may not run.

use catalog::{Privileges, Relation};
use expr::{Expr, Op, Test};
use functions::FunctionRef;
use types::{Oid, Result, bail};

use super::binder::Binder;
use super::range::Range;
use crate::plan::Plan;

/// What one mention of a relation asks of a role.
pub struct Demand {
    relation: Relation,
    pub role: Oid,
    privileges: Privileges,
    /// With the privilege for which each is used.
    columns: Vec<(Privileges, usize)>,
}

/// A demand, and a position in its relation. System columns come after all others.
pub type DemandedColumn = (usize, usize);

impl Demand {
    pub fn reads(&self) -> bool {
        self.privileges.contains(Privileges::SELECT)
    }

    pub fn add(&mut self, privileges: Privileges) {
        self.privileges = self.privileges | privileges;
    }

    pub fn forget_reads(&mut self) {
        self.privileges = self.privileges - Privileges::SELECT;
    }
}

impl Range {
    /// Makes every use of its columns count towards the demand.
    pub fn watch_columns(&mut self, relation: &Relation, demand: Option<usize>) {
        let Some(demand) = demand else { return };
        let all = relation.columns();
        let mut positions = (0..all.len()).filter(|position| !all[*position].dropped);
        for column in &mut self.columns {
            let position = if column.hidden { None } else { positions.next() };
            column.demanded = Some((demand, position.unwrap_or(all.len())));
        }
    }
}

impl Binder<'_> {
    /// A view reads in its owner's name, unless it asks for its user's.
    pub fn acting_role(&self) -> Oid {
        let view = self.views.last().filter(|view| view.owner != Oid::INVALID && !view.has_option("security_invoker"));
        view.map_or(self.host.search_path().user, |view| view.owner)
    }

    /// None if the role may do anything. What is asked of a view is always noted: its table's demand follows it.
    pub fn demand(&mut self, relation: &Relation, privileges: Privileges) -> Option<usize> {
        let role = Some(self.acting_role())
            .filter(|role| matches!(relation, Relation::View(_)) || !self.database.roles.is_superuser(*role))?;
        self.demands.push(Demand { relation: relation.clone(), role, privileges, columns: Vec::new() });
        Some(self.demands.len() - 1)
    }

    pub fn demand_column(&mut self, (demand, position): DemandedColumn, privilege: Privileges) {
        let demand = &mut self.demands[demand];
        demand.add(privilege);
        if !demand.columns.contains(&(privilege, position)) {
            demand.columns.push((privilege, position));
        }
    }

    pub fn note_read(&mut self, column: Option<DemandedColumn>) {
        column.into_iter().for_each(|demanded| self.demand_column(demanded, Privileges::SELECT));
    }

    /// A function is always called in the name of the statement's user.
    pub fn demand_execution(&mut self, function: FunctionRef) {
        if self.query.denied.is_none() {
            self.query.denied = self.database.require_execute(self.host.search_path().user, function).err();
        }
    }

    /// Built-in operators and casts may become scan keys or join keys, which the evaluator never sees.
    pub fn check_built_ins<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<()> {
        let (database, user) = (&self.database, self.host.search_path().user);
        if !database.has_function_grants() {
            return Ok(());
        }
        exprs.into_iter().flat_map(Expr::nodes).try_for_each(|node| match node.op {
            Op::Call(function, _) | Op::Quantified { test: Test::Call(function), .. } => {
                database.require_execute(user, function)
            }
            Op::Compare(op) | Op::Quantified { test: Test::Compare(op), .. } => {
                database.require_comparison(user, node.args[0].ty, op)
            }
            _ => Ok(()),
        })
    }

    pub fn check_demands(&self, root: &Plan) -> Result<()> {
        for Demand { relation, role, privileges, columns } in &self.demands {
            if let Relation::View(view) = relation
                && view.oid >= Oid::FIRST_USER
                && self.host.search_path().refuses_views
            {
                bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "access to non-system view \"{}\" is restricted", view.name);
            }
            for (privilege, ..) in privileges.each() {
                let used = columns.iter().filter(|(each, _)| *each == privilege).map(|(_, position)| *position);
                self.database.require_on_columns(*role, relation, privilege, &used.collect::<Vec<_>>())?;
            }
        }
        let plans = self.query.subqueries.iter().map(|subquery| &subquery.plan).chain([root]);
        self.check_built_ins(plans.flat_map(Plan::expressions))
    }
}
