//! MERGE.

use expr::Expr;
use parser::ast::{self, MergeMatch};
use types::{Result, Type, bail};

use super::destination::Destination;
use super::insert::InsertColumns;
use crate::bind::Command;
use crate::bind::binder::Binder;
use crate::bind::clause::Clause;
use crate::bind::from::{join_plans, range_name};
use crate::bind::scope::Visible;
use crate::bind::select::Rows;
use crate::plan::{Action, JoinKind, MergeAction, MergeClause, MergeWhen};

impl Binder<'_> {
    pub fn merge(&mut self, written: &ast::Merge) -> Result<Rows> {
        check_reachable(written)?;
        let events = written.clauses.iter().filter_map(|clause| match clause.action {
            ast::MergeAction::Insert { .. } => Some(catalog::TriggerEvent::Insert),
            ast::MergeAction::Update(_) => Some(catalog::TriggerEvent::Update),
            ast::MergeAction::Delete => Some(catalog::TriggerEvent::Delete),
            ast::MergeAction::Nothing => None,
        });
        let mut destination = self.destination_for(&written.table, Command::Merge, &events.collect::<Vec<_>>())?;
        destination.returns = written.returning.is_some();
        let (source, source_names) = self.source(&written.source)?;
        let target_name = [Visible::whole(destination.range)];
        if self.level().check_distinct_names(&source_names, &target_name).is_err() {
            let name = range_name(&written.table);
            return Err(types::error!(DUPLICATE_ALIAS, "name \"{name}\" specified more than once")
                .detail("The name is used both as MERGE target table and data source."));
        }
        let both = [&source_names[..], &target_name].concat();
        self.level_mut().scope.clone_from(&both);
        let conditions = self.conditions(Clause::JoinCondition, "JOIN/ON", Some(&written.on))?;

        let has = |when| written.clauses.iter().any(|clause| clause.when == when);
        let kind = match (has(MergeMatch::NotMatchedByTarget), has(MergeMatch::NotMatchedBySource)) {
            (false, false) => JoinKind::Inner,
            (true, false) => JoinKind::Left,
            (false, true) => JoinKind::Right,
            (true, true) => JoinKind::Full,
        };
        if kind.tracks_right() {
            self.make_nullable(destination.range + 1..self.level().ranges.len());
        }
        let mut clauses = Vec::new();
        for clause in &written.clauses {
            let (when, names) = match clause.when {
                MergeMatch::Matched => (MergeWhen::Matched, &both[..]),
                MergeMatch::NotMatchedByTarget => (MergeWhen::NotMatchedByTarget, &source_names[..]),
                MergeMatch::NotMatchedBySource => (MergeWhen::NotMatchedBySource, &target_name[..]),
            };
            self.level_mut().scope = names.to_vec();
            let condition = clause
                .condition
                .as_ref()
                .map(|it| self.in_clause(Clause::MergeWhen, |this| this.condition(it, "WHEN")));
            let condition = condition.transpose()?;
            clauses.push(MergeClause {
                when,
                condition,
                action: self.merge_clause_action(&destination, &clause.action)?,
            });
        }

        self.guard_merge(&destination, &mut clauses)?;
        let (has_source, action_name) = (self.new_column(Type::BOOL), self.new_column(Type::TEXT));
        let level = self.level_mut();
        (level.scope, level.merge_action) = (both, Some(action_name));
        let returning = self.returning(&destination, written.returning.as_ref(), Command::Merge)?;
        self.use_whole_row(&destination.row);
        let visible = destination.conditions();
        let policies = self.guard_destination(&destination, Command::Merge)?;
        let target = self.target(&destination, [&policies[..], &visible, &conditions].concat());
        let source = self.lower(source)?.project(vec![(has_source, Expr::boolean(true))]);
        let table = self.lower(destination.source())?.filter(visible);
        let input = join_plans(kind, false, source, table, conditions);
        Ok(self.modify(input, target, Action::Merge { clauses, has_source, action_name }, returning))
    }

    fn merge_clause_action(&mut self, destination: &Destination, written: &ast::MergeAction) -> Result<MergeAction> {
        Ok(match written {
            ast::MergeAction::Nothing => MergeAction::Nothing,
            ast::MergeAction::Delete => MergeAction::Delete,
            ast::MergeAction::Update(assignments) => MergeAction::Update(self.assignments(destination, assignments)?),
            ast::MergeAction::Insert { columns, overriding, values } => {
                let mut columns = InsertColumns::new(destination, columns, *overriding);
                let given =
                    self.in_clause(Clause::Values, |this| this.given_values(values.as_deref().unwrap_or_default()))?;
                let given = self.inserted_row(&mut columns, given)?;
                MergeAction::Insert(self.complete_row(&columns, given)?)
            }
        })
    }
}

fn check_reachable(written: &ast::Merge) -> Result<()> {
    if written.with.as_ref().is_some_and(|with| with.recursive) {
        bail!(SYNTAX_ERROR, "WITH RECURSIVE is not supported for MERGE statement");
    }
    let mut exhausted = Vec::new();
    for clause in &written.clauses {
        if exhausted.contains(&clause.when) {
            bail!(SYNTAX_ERROR, "unreachable WHEN clause specified after unconditional WHEN clause");
        }
        exhausted.extend(clause.condition.is_none().then_some(clause.when));
    }
    Ok(())
}
