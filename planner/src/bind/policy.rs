//! Row-level security: the conditions that policies add to a statement.

use std::sync::Arc;

use catalog::{Policy, Privileges, View, ViewQuery};
use expr::{Expr, Op, Syntax};
use parser::ast::{self, FromItem, QueryBody};
use types::{Error, Oid, Result, Type, bail, error};

use super::binder::Binder;
use super::clause::Clause;
use super::from::named_relation;
use super::range::{NamedRelation, Range, RangeKind, StoredRow};
use super::scope::Visible;
use super::{Host, Parameters, RelationLock};

/// Which of a policy's conditions applies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Found,
    Written,
}

/// `sql` is `SELECT FROM table WHERE condition`.
pub fn define_policy(host: &dyn Host, sql: &str) -> Result<ViewQuery> {
    let mut binder = Binder::new(host, Parameters::NONE);
    binder.definition = Some(ViewQuery { sql: sql.into(), ..ViewQuery::default() });
    let query = super::view::parse_query(sql)?;
    let (written, condition) = parts(&query)?;
    binder.nested(|this| {
        let relation = this.open(written, RelationLock::AccessShare)?;
        let catalog::Relation::Table(table) = &relation else { return Err(Error::internal("a policy has no table")) };
        let mut range = this.table_range(table, written, None)?;
        range.relation = Some(named_relation(written, &relation));
        this.policy_condition(range, condition)
    })?;
    let mut definition = binder.definition.unwrap_or_default();
    definition.literals.sort_by_key(|literal| literal.at);
    Ok(definition)
}

fn parts(query: &ast::Query) -> Result<(&ast::TableRef, &ast::Expr)> {
    if let QueryBody::Select(select) = &query.body
        && let ([FromItem::Table { table, .. }], Some(condition)) = (&select.from[..], &select.filter)
    {
        return Ok((table, condition));
    }
    Err(Error::internal("a policy's text is not a condition"))
}

impl Binder<'_> {
    /// The role for which the policies of the row's table apply, if they do.
    pub fn policed_role(&mut self, row: &StoredRow, demand: Option<usize>) -> Result<Option<Oid>> {
        let (table, role) = (&row.table, demand.map(|demand| self.demands[demand].role));
        let role = role.filter(|role| {
            self.definition.is_none() && self.trace.is_none() && self.database.row_security_binds(table, *role)
        });
        let Some(role) = role else { return Ok(None) };
        if !self.host.search_path().row_security {
            let name = &table.name;
            let mut error = error!(
                INSUFFICIENT_PRIVILEGE,
                "query would be affected by row-level security policy for table \"{name}\""
            );
            if self.database.has_privileges_of(role, table.owner) {
                error = error
                    .hint("To disable the policy for the table's owner, use ALTER TABLE NO FORCE ROW LEVEL SECURITY.");
            }
            return Err(error);
        }
        Ok(Some(role))
    }

    fn policy_condition(&mut self, range: Range, condition: &ast::Expr) -> Result<Expr> {
        let range = self.add_range(range);
        self.level_mut().scope.push(Visible::whole(range));
        self.in_clause(Clause::Policy, |this| this.condition(condition, "POLICY"))
    }

    /// The condition's subqueries run in the name of `role`.
    fn stored_condition(&mut self, policy: &Policy, stored: &ViewQuery, row: &StoredRow, role: Oid) -> Result<Expr> {
        let table = &row.table;
        if self.views.iter().any(|outer| outer.oid == policy.oid) {
            bail!(INVALID_OBJECT_DEFINITION, "infinite recursion detected in policy for relation \"{}\"", table.name);
        }
        let text = Arc::new(View { oid: policy.oid, owner: role, query: stored.clone(), ..View::default() });
        self.in_view(&text, |this, query| {
            let (written, condition) = parts(query)?;
            let frozen = this.frozen_relation(written.name.at).map(|frozen| frozen.columns.clone());
            let mut columns = this.table_columns(row, frozen.as_deref());
            let is_dropped = |id| row.offset(id).and_then(|at| table.columns.get(at)).is_some_and(|it| it.dropped);
            columns.retain(|column| !column.value.as_column().is_some_and(is_dropped));
            let mut range = Range::new(Some(&written.name.name), RangeKind::Rows, columns);
            range.stored = Some(row.clone());
            range.relation =
                Some(NamedRelation { oid: table.oid, schema: table.schema, aliased: false, at: written.name.at });
            this.policy_condition(range, condition)
        })
    }

    /// First that of the permissive policies together, and then each of the others with its name.
    fn policy_conditions(
        &mut self,
        row: &StoredRow,
        role: Oid,
        command: Privileges,
        stage: Stage,
    ) -> Result<Vec<(Option<String>, Expr)>> {
        let (mut permitted, mut conditions) = (Vec::new(), Vec::new());
        for policy in self.database.policies_for(row.table.oid, role, command) {
            let check = policy.check.as_ref().filter(|_| stage == Stage::Written && command != Privileges::SELECT);
            let Some(stored) = check.or(policy.using.as_ref()) else { continue };
            let condition = self.stored_condition(&policy, stored, row, role)?;
            match policy.permissive {
                true => permitted.push(condition),
                false => conditions.push((Some(policy.name.clone()), condition)),
            }
        }
        if permitted.is_empty() {
            return Ok(vec![(None, Expr::boolean(false))]);
        }
        conditions.insert(0, (None, Expr::or(permitted)));
        Ok(conditions)
    }

    /// What a row must pass to be found by each of the commands.
    pub fn policy_filter(&mut self, row: &StoredRow, demand: Option<usize>, commands: Privileges) -> Result<Vec<Expr>> {
        let Some(role) = self.policed_role(row, demand)? else { return Ok(Vec::new()) };
        let mut filter = Vec::new();
        for (command, ..) in commands.each() {
            for (_, condition) in self.policy_conditions(row, role, command, Stage::Found)? {
                filter.extend(
                    condition.into_conjuncts().into_iter().filter(|new| !filter.contains(new)).collect::<Vec<_>>(),
                );
            }
        }
        Ok(filter)
    }

    /// An expression that is true if the row passes the policies of each command, and otherwise fails. `noun` is
    /// what the message calls the row.
    pub fn policy_check(
        &mut self,
        row: &StoredRow,
        role: Oid,
        commands: impl IntoIterator<Item = Privileges>,
        stage: Stage,
        noun: &str,
    ) -> Result<Expr> {
        let mut checks = Vec::new();
        for command in commands.into_iter().filter(|command| !command.is_empty()) {
            for (name, passes) in self.policy_conditions(row, role, command, stage)? {
                let name = name.map(|name| format!(" \"{name}\"")).unwrap_or_default();
                let part = if stage == Stage::Found { " (USING expression)" } else { "" };
                let message = format!(
                    "{noun} row violates row-level security policy{name}{part} for table \"{}\"",
                    row.table.name
                );
                let function = Op::Call(functions::registry().hidden("check_policy"), Syntax::Function);
                checks.push(Expr::predicate(function, vec![passes, Expr::constant(&*message, Type::TEXT)]));
            }
        }
        Ok(Expr::and(checks))
    }
}
