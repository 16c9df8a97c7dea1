//! What policies and security barriers ask of a statement that changes rows.

use catalog::{Privileges, TriggerEvent, TriggerTiming};
use expr::{Expr, Op};
use types::{CompareOp, Oid, Result, Type};

use super::destination::Destination;
use crate::bind::Command;
use crate::bind::access::Demand;
use crate::bind::binder::Binder;
use crate::bind::policy::Stage;
use crate::bind::range::StoredRow;
use crate::plan::{ConflictAction, MergeAction, MergeClause, OnConflict, Plan};

fn choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::new(Op::Case, vec![condition, then, otherwise], Type::BOOL)
}

/// The check runs only where the condition holds.
fn with_check(condition: Option<Expr>, check: Expr) -> Expr {
    match condition {
        Some(condition) => choose(condition, check, Expr::boolean(false)),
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

    /// For the row as it was written.
    pub fn written_row_check(
        &mut self,
        destination: &Destination,
        new: &StoredRow,
        command: Command,
    ) -> Result<Option<Expr>> {
        let Some(role) = self.policed_destination(destination)?.filter(|_| command != Command::Delete) else {
            return Ok(None);
        };
        let reading = self.reading(destination);
        let mut check = |command, reading| self.policy_check(new, role, [command, reading], Stage::Written, "new");
        let check = match command {
            Command::Insert if destination.upserts => {
                let (inserted, updated) = (check(Privileges::INSERT, reading)?, check(Privileges::UPDATE, reading)?);
                choose(Expr::predicate(Op::IsNull, vec![self.column(destination.row.ctid())]), inserted, updated)
            }
            Command::Insert => check(Privileges::INSERT, reading)?,
            Command::Merge => {
                let inserted = check(Privileges::INSERT, reading.when(destination.returns))?;
                let updated = check(Privileges::UPDATE, reading)?;
                let action = self.level().merge_action.map_or(Expr::null(Type::TEXT), |id| self.column(id));
                let did = |name| Expr::compare(CompareOp::Eq, action.clone(), Expr::constant(name, Type::TEXT));
                choose(did("INSERT"), inserted, choose(did("UPDATE"), updated, Expr::boolean(true)))
            }
            _ => check(Privileges::UPDATE, reading)?,
        };
        self.mark_used(&check);
        Ok(Some(check))
    }

    /// Checks the rows that an INSERT proposes before a constraint can tell anything about those that are hidden, and
    /// checks the rows with which they conflict.
    pub fn guard_insert(
        &mut self,
        destination: &Destination,
        input: Plan,
        values: &mut [Expr],
        on_conflict: Option<&mut OnConflict>,
    ) -> Result<Plan> {
        let Some(role) = self.policed_destination(destination)? else { return Ok(input) };
        let (table, reading) = (&destination.row.table, self.reading(destination));
        if let Some(OnConflict { action: ConflictAction::Update { condition, .. }, .. }) = on_conflict {
            let check =
                self.policy_check(&destination.row, role, [Privileges::UPDATE, reading], Stage::Found, "new")?;
            *condition = Some(with_check(condition.take(), check));
        }
        // A trigger may yet change the row.
        let members = destination.row.family.iter().flat_map(|family| family.descendants()).chain([table]);
        if members.flat_map(|it| &it.triggers).any(|it| it.is_for(TriggerTiming::Before, TriggerEvent::Insert, true)) {
            return Ok(input);
        }

        let proposed = self.stored_row(table);
        let check = self.policy_check(&proposed, role, [Privileges::INSERT, reading], Stage::Written, "new")?;
        let is_known = |offset: usize| table.columns.get(offset).is_some_and(|column| column.generated.is_none());
        if !check.columns().filter_map(|id| proposed.offset(id)).all(is_known) {
            return Ok(input);
        }
        let named = values.iter_mut().enumerate().map(|(position, value)| {
            let id = proposed.user(position);
            (id, std::mem::replace(value, self.column(id)))
        });
        Ok(input.project(named.collect()).filter(vec![check]))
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
