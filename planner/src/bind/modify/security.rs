//! What policies and security barriers ask of a statement that changes rows.

use catalog::Privileges;
use expr::{Expr, Op};
use types::format::{Format, parse_text};
use types::{Oid, Result, Type};

use super::destination::Destination;
use crate::bind::Command;
use crate::bind::access::Demand;
use crate::bind::binder::Binder;
use crate::bind::policy::Stage;
use crate::plan::{ConflictAction, Guard, MergeAction, MergeClause, OnConflict};

/// The check runs only where the condition holds.
fn with_check(condition: Option<Expr>, check: Expr) -> Expr {
    match condition {
        Some(condition) => Expr::new(Op::Case, vec![condition, check, Expr::boolean(false)], Type::BOOL),
        None => check,
    }
}

impl Destination {
    pub fn reads(&self, demands: &[Demand]) -> bool {
        self.demands.last().copied().flatten().is_some_and(|demand| demands[demand].reads())
    }
}

impl Binder<'_> {
    pub fn demand_of_destination(&mut self, destination: &Destination, privileges: Privileges) {
        destination.demands.iter().flatten().for_each(|demand| self.demands[*demand].add(privileges));
    }

    /// SELECT if the statement reads the rows that it changes, which is known only when all of it has been bound.
    fn reading(&self, destination: &Destination) -> Privileges {
        Privileges::SELECT.when(destination.reads(&self.demands))
    }

    pub fn policed_destination(&mut self, destination: &Destination) -> Result<Option<Oid>> {
        self.policed_role(&destination.row, destination.demands[0])
    }

    /// Hides the rows that policies and barrier views keep from the statement. Gives the conditions that do so.
    pub fn guard_destination(&mut self, destination: &Destination, command: Command) -> Result<Vec<Expr>> {
        let reading = self.reading(destination);
        let commands = match command {
            Command::Update => Privileges::UPDATE | reading,
            Command::Delete => Privileges::DELETE | reading,
            Command::Merge => Privileges::SELECT,
            Command::Insert | Command::Select => return Ok(Vec::new()),
        };
        let policies = self.policy_filter(&destination.row, destination.demands[0], commands)?;
        let guarded = destination.views.iter().rposition(|view| view.is_barrier).map_or(0, |last| last + 1);
        let views = destination.views[..guarded].iter().map(|view| view.conditions.clone());
        self.level_mut().ranges[destination.range].guards = [policies.clone()].into_iter().chain(views).collect();
        Ok(policies)
    }

    /// For the rows that are about to be written.
    pub fn guard_new_rows(&mut self, destination: &Destination, command: Command) -> Result<Option<Box<Guard>>> {
        if command == Command::Delete || destination.step.diverts() {
            return Ok(None);
        }
        let Some(role) = self.policed_destination(destination)? else { return Ok(None) };
        let (table, reading) = (&destination.row.table, self.reading(destination));
        let (new, nowhere) = (self.stored_row(table), parse_text(Type::TID, "(4294967295,0)", &Format::default())?);
        let mut check = |happens: bool, commands: [Privileges; 2]| -> Result<Expr> {
            let commands = commands.map(|each| each.when(happens));
            let mut check = self.policy_check(&new, role, commands, Stage::Written, "new")?;
            // The row has no place or version yet.
            check.substitute(&|id| match new.offset(id).filter(|offset| *offset >= table.columns.len())? {
                _ if id == new.table_oid() => Some(Expr::constant(table.oid, Type::OID)),
                _ if id == new.ctid() => Some(Expr::constant(nowhere.clone(), Type::TID)),
                _ => Some(Expr::null(self.query.type_of(id))),
            });
            Ok(check)
        };
        let reads_inserted = reading.when(command == Command::Insert || destination.returns);
        Ok(Some(Box::new(Guard {
            inserted: check(command != Command::Update, [Privileges::INSERT, reads_inserted])?,
            updated: check(command != Command::Insert || destination.upserts, [Privileges::UPDATE, reading])?,
            row: (0..table.columns.len()).map(|position| new.user(position)).collect(),
        })))
    }

    /// ON CONFLICT fails on a row that it may not change.
    pub fn guard_conflict(&mut self, destination: &Destination, on_conflict: Option<&mut OnConflict>) -> Result<()> {
        if let Some(OnConflict { action: ConflictAction::Update { condition, .. }, .. }) = on_conflict
            && let Some(role) = self.policed_destination(destination)?
        {
            let commands = [Privileges::UPDATE, self.reading(destination)];
            let check = self.policy_check(&destination.row, role, commands, Stage::Found, "new")?;
            *condition = Some(with_check(condition.take(), check));
        }
        Ok(())
    }

    /// MERGE fails on a row that it can see but may not change.
    pub fn guard_merge(&mut self, destination: &Destination, clauses: &mut [MergeClause]) -> Result<()> {
        let role = self.policed_destination(destination)?;
        for clause in clauses {
            let command = match clause.action {
                MergeAction::Insert(_) => Privileges::INSERT,
                MergeAction::Update(_) => Privileges::UPDATE,
                MergeAction::Delete => Privileges::DELETE,
                MergeAction::Nothing => Privileges::SELECT,
            };
            self.demand_of_destination(destination, command);
            if let Some(role) = role.filter(|_| command.meets(Privileges::UPDATE | Privileges::DELETE)) {
                let check = self.policy_check(&destination.row, role, [command], Stage::Found, "target")?;
                clause.condition = Some(with_check(clause.condition.take(), check));
            }
        }
        Ok(())
    }
}
