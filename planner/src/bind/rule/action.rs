//! Binding a rule's condition and actions over the rows that a statement would change.

use std::sync::Arc;

use catalog::{FrozenRelation, Rule, Table, View, ViewQuery};
use expr::{ColumnId, Expr, Op, Syntax};
use parser::ast;
use types::{Error, Result, Type, bail, error};

use super::{Origin, Step};
use crate::bind::Command;
use crate::bind::binder::Binder;
use crate::bind::clause::Clause;
use crate::bind::expression::built_in;
use crate::bind::from::{Source, join_plans};
use crate::bind::modify::{Destination, Returning};
use crate::bind::range::NamedRelation;
use crate::bind::scope::{Reach, Visible};
use crate::bind::select::{Rows, Wants};
use crate::plan::{JoinKind, Plan};

pub(super) const VERSIONS: [(&str, usize); 2] = [("old", Rule::OLD_PLACE), ("new", Rule::NEW_PLACE)];

/// The values of OLD and of NEW, by position. One that the event lacks has none.
#[derive(Clone)]
pub(super) struct Versions {
    pub table: Arc<Table>,
    pub values: [Vec<Expr>; 2],
}

/// The rows that an action is joined to.
pub(super) struct Feed {
    pub plan: Plan,
    pub versions: Versions,
}

pub(super) fn version_name((name, at): (&str, usize)) -> ast::TableRef {
    let alias = Some(ast::Alias { name: name.into(), columns: Vec::new() });
    let name = ast::QualifiedName { database: None, schema: None, name: name.into(), only: true, at };
    ast::TableRef { name, only: true, alias }
}

pub(super) fn parse_action(sql: &str) -> Result<ast::Statement> {
    parser::parse(sql)?.pop().map(|parsed| parsed.statement).ok_or_else(|| Error::internal("a rule's action is empty"))
}

pub(super) fn uses(text: &ViewQuery, place: usize) -> bool {
    text.relations.iter().any(|frozen| frozen.at == place && !frozen.used.is_empty())
}

/// A whole row also has the columns that were added later.
fn needs(frozen: &FrozenRelation, position: usize) -> bool {
    let is_whole = || frozen.used.len() == frozen.columns.iter().flatten().count();
    frozen.used.contains(&position) || position >= frozen.columns.len() && is_whole()
}

impl Binder<'_> {
    /// `new` has a value for each position of the table, or none for a DELETE.
    fn versions(&mut self, destination: &Destination, command: Command, mut new: Vec<Expr>) -> Versions {
        let (row, mut old) = (&destination.row, Vec::new());
        if command != Command::Insert {
            self.use_whole_row(row);
            old.extend((0..row.table.columns.len()).map(|position| self.column(row.user(position))));
        }
        for (position, column) in row.table.live_columns().filter(|_| command != Command::Delete) {
            let Some(formula) = column.default.as_ref().filter(|_| column.generated.is_some()) else { continue };
            let mut value = self.instantiate(formula, Some(row));
            value.substitute(&|id| new.get(row.offset(id)?).cloned());
            new[position] = value;
        }
        Versions { table: row.table.clone(), values: [old, new] }
    }

    /// Brings OLD and NEW into scope. Gives the values of the columns that the current text uses.
    fn name_versions(&mut self, versions: &Versions, unqualified: bool) -> Result<Vec<(ColumnId, Expr)>> {
        let (table, mut columns) = (&versions.table, Vec::new());
        for ((name, at), values) in VERSIONS.into_iter().zip(&versions.values) {
            if unqualified && values.is_empty() {
                continue;
            }
            let written = version_name((name, at));
            let mut range = self.table_range(table, &written, None)?;
            range.columns.retain(|column| !column.hidden);
            range.relation = Some(NamedRelation { oid: table.oid, schema: table.schema, aliased: true, at });
            if let Some((row, frozen)) = range.stored.as_ref().zip(self.frozen_relation(at)) {
                let needed = values.iter().enumerate().filter(|(position, _)| needs(frozen, *position));
                columns.extend(needed.map(|(position, value)| (row.user(position), value.clone())));
            }
            let range = self.add_range(range);
            self.trace_table(&written, range);
            let reach = if unqualified { Reach::Anywhere } else { Reach::Lateral };
            self.level_mut().scope.push(Visible { columns: unqualified, reach, ..Visible::whole(range) });
        }
        Ok(columns)
    }

    /// Runs `bind` on a part of a rule, which sees nothing of the statement and acts for the relation's owner.
    pub(super) fn in_rule<T>(
        &mut self,
        table: &Table,
        text: &ViewQuery,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.views.push(Arc::new(View { owner: table.owner, query: text.clone(), ..View::default() }));
        let result = self.nested_in(None, None, bind);
        self.views.pop();
        result.map_err(|mut error| {
            error.position = None;
            error
        })
    }

    pub(super) fn rule_condition(&mut self, sql: &str, versions: &Versions) -> Result<Expr> {
        let values = self.name_versions(versions, true)?;
        let mut condition =
            Expr::and(self.conditions(Clause::Where, "WHERE", Some(&parser::parse_expression(sql)?))?);
        condition.substitute(&|id| values.iter().find(|(column, _)| *column == id).map(|(_, value)| value.clone()));
        Ok(condition)
    }

    fn condition_of(&mut self, rule: &Rule, versions: &Versions) -> Result<Option<Expr>> {
        let bind =
            |text: &ViewQuery| self.in_rule(&versions.table, text, |this| this.rule_condition(&text.sql, versions));
        rule.condition.as_ref().map(bind).transpose()
    }

    fn check_can_return(&self, table: &Table, command: Command, returning: Option<&Returning>) -> Result<()> {
        let (rules, verb) = (self.rules(table.oid, command), command.name());
        let is_unanswered = rules.iter().any(|rule| rule.instead) && rules.iter().all(|rule| rule.returning.is_none());
        if is_unanswered && returning.is_some_and(Returning::has_list) {
            let hint = format!("You need an unconditional ON {verb} DO INSTEAD rule with a RETURNING clause.");
            let name = &table.name;
            return Err(
                error!(FEATURE_NOT_SUPPORTED, "cannot perform {verb} RETURNING on relation \"{name}\"").hint(hint)
            );
        }
        Ok(())
    }

    /// What a row must pass to be left to the statement itself.
    pub fn exceptions(
        &mut self,
        destination: &Destination,
        command: Command,
        new: impl FnOnce(&Self) -> Vec<Expr>,
        returning: Option<&Returning>,
    ) -> Result<Vec<Expr>> {
        let (Step::Own(rules), false) = (&destination.step, destination.step.is_plain()) else { return Ok(Vec::new()) };
        self.check_can_return(&destination.row.table, command, returning)?;
        let (versions, mut conditions) = (self.versions(destination, command, new(self)), Vec::new());
        for rule in rules {
            let is_met = self.condition_of(rule, &versions)?.map(|it| Expr::predicate(Op::Is(true), vec![it]));
            conditions.extend(is_met.map(|is_met| Expr::predicate(Op::Not, vec![is_met])));
        }
        Ok(conditions)
    }

    /// Binds the destination's step in place of the statement, whose other tables are `input`.
    pub fn divert(
        &mut self,
        destination: &Destination,
        command: Command,
        (mut input, mut conditions): (Plan, Vec<Expr>),
        new: Vec<Expr>,
        returning: Option<Returning>,
    ) -> Result<Rows> {
        let table = &destination.row.table;
        self.check_can_return(table, command, returning.as_ref())?;
        self.rewriting.origin = Origin::Other;
        let Step::Action(rule, index) = &destination.step else { return Ok(no_rows(Expr::boolean(false))) };
        let (text, versions) = (&rule.actions[*index], self.versions(destination, command, new));

        // An action runs once, and not for each row, if nothing has asked about the relation's rows.
        let asks = |text: &ViewQuery| VERSIONS.iter().any(|(_, place)| uses(text, *place));
        let is_filtered = conditions.iter().flat_map(Expr::columns).any(|id| destination.row.offset(id).is_some());
        if command != Command::Insert && (is_filtered || asks(text) || rule.condition.as_ref().is_some_and(asks)) {
            input = join_plans(JoinKind::Inner, false, self.lower(destination.source())?, input, Vec::new());
        }
        conditions.extend(self.condition_of(rule, &versions)?);

        let statement = parse_action(&text.sql)?;
        let action = match &statement {
            ast::Statement::Insert(_) => Some(Command::Insert),
            ast::Statement::Update(_) => Some(Command::Update),
            ast::Statement::Delete(_) => Some(Command::Delete),
            ast::Statement::Query(_) => Some(Command::Select),
            _ => None,
        };
        let (top, rewriting) = (self.depth() + 2, &mut self.rewriting);
        match (rewriting.sole, action) {
            (Some("COPY"), None) => bail!(FEATURE_NOT_SUPPORTED, "COPY query must not be a utility command"),
            (Some(place), None) => {
                bail!(FEATURE_NOT_SUPPORTED, "DO INSTEAD NOTIFY rules are not supported for {place}")
            }
            (Some(place), Some(Command::Select)) => {
                bail!(FEATURE_NOT_SUPPORTED, "DO INSTEAD SELECT rules are not supported for {place}")
            }
            (_, Some(action)) if rule.instead => rewriting.origin = Origin::Instead(action),
            (_, Some(Command::Select)) => rewriting.origin = Origin::AlsoSelect,
            _ => {}
        }
        rewriting.firing.push((table.oid, command));
        rewriting.feed = Some(Feed { plan: input.filter(conditions), versions });
        rewriting.asked = Some(returning.filter(|it| it.has_list() && rule.returning == Some(*index)).map(Box::new));
        rewriting.top = top;
        self.in_rule(table, text, |this| this.rule_action(&statement))
    }

    pub(super) fn rule_action(&mut self, statement: &ast::Statement) -> Result<Rows> {
        match statement {
            ast::Statement::Query(query) => self.fed_query(query, Wants::default()),
            // It is sent once, however many rows there are.
            ast::Statement::Notify { channel, payload } => {
                let function = Op::Call(built_in("pg_notify", &[Type::TEXT, Type::TEXT])?, Syntax::Function);
                let args = [channel.as_str(), payload.as_deref().unwrap_or_default()];
                let call = Expr::new(function, args.map(|text| Expr::constant(text, Type::TEXT)).into(), Type::VOID);
                Ok(no_rows(Expr::predicate(Op::IsNull, vec![call])))
            }
            _ => Ok(self.statement(statement)?.1),
        }
    }

    /// In an action, the first item of its FROM clause.
    pub fn fed_source(&mut self) -> Result<Option<Source>> {
        let Some(Feed { plan, versions }) = self.rewriting.feed.take() else { return Ok(None) };
        let columns = self.name_versions(&versions, false)?;
        Ok(Some(Source::plan(plan.project(columns), self.level().ranges.len() - 1)))
    }

    /// The same, for an action that has no FROM clause.
    pub fn fed_plan(&mut self) -> Result<Option<Plan>> {
        let Some(source) = self.fed_source()? else { return Ok(None) };
        let source = self.sources(&[], Some(source))?;
        self.lower(source).map(Some)
    }

    /// Rows that an action makes for each row that it is fed.
    pub fn for_each_fed(feed: Option<Plan>, rows: Plan) -> Plan {
        match feed {
            Some(feed) => join_plans(JoinKind::Inner, true, feed, rows, Vec::new()),
            None => rows,
        }
    }

    pub fn fed_query(&mut self, query: &ast::Query, wants: Wants) -> Result<Rows> {
        if matches!(query.body, ast::QueryBody::Select(_)) {
            return self.query(query, Wants { fed: true, ..wants });
        }
        let (feed, rows) = (self.fed_plan()?, self.query(query, wants)?);
        Ok(Rows { plan: Self::for_each_fed(feed, rows.plan), ..rows })
    }
}

fn no_rows(false_condition: Expr) -> Rows {
    Rows::new(Plan::unit().filter(vec![false_condition]), Vec::new())
}
