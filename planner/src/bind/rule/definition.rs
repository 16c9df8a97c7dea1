//! Checking a new rule's parts, and tracing them to be printed.

use std::sync::Arc;

use catalog::{FrozenRelation, Rule, Table, TriggerEvent, ViewQuery};
use expr::Expr;
use parser::ast;
use types::{Result, Type, bail, error};

use super::action::{Feed, VERSIONS, Versions, parse_action, uses, version_name};
use crate::bind::binder::Binder;
use crate::bind::trace::Trace;
use crate::bind::{Host, Parameters};
use crate::plan::Plan;

pub struct RuleAction {
    pub text: ViewQuery,
    pub returns: bool,
    pub notifies: bool,
}

fn null_versions(table: &Arc<Table>, event: TriggerEvent) -> Versions {
    let row = |lacking| table.columns.iter().filter(|_| event != lacking).map(|column| Expr::null(column.ty)).collect();
    Versions { table: table.clone(), values: [row(TriggerEvent::Insert), row(TriggerEvent::Delete)] }
}

fn define<T>(
    host: &dyn Host,
    table: &Arc<Table>,
    event: TriggerEvent,
    sql: &str,
    bind: impl FnOnce(&mut Binder<'_>, Versions) -> Result<T>,
) -> Result<(ViewQuery, T)> {
    let columns: Vec<_> = table.columns.iter().map(|column| (!column.dropped).then(|| column.name.clone())).collect();
    let frozen = |(_, at)| FrozenRelation { at, oid: table.oid, columns: columns.clone(), ..FrozenRelation::default() };
    let mut binder = Binder::new(host, Parameters::NONE);
    binder.definition =
        Some(ViewQuery { sql: sql.into(), relations: VERSIONS.map(frozen).into(), ..Default::default() });
    binder.rewriting.top = 2;
    let versions = null_versions(table, event);
    let bound = binder.nested_in(None, None, |this| bind(this, versions))?;
    let mut text = binder.definition.unwrap_or_default();
    text.literals.sort_by_key(|literal| literal.at);
    match event {
        TriggerEvent::Insert if uses(&text, Rule::OLD_PLACE) => {
            bail!(INVALID_OBJECT_DEFINITION, "ON INSERT rule cannot use OLD")
        }
        TriggerEvent::Delete if uses(&text, Rule::NEW_PLACE) => {
            bail!(INVALID_OBJECT_DEFINITION, "ON DELETE rule cannot use NEW")
        }
        _ => Ok((text, bound)),
    }
}

/// `table` may stand for a view.
pub fn define_rule_condition(host: &dyn Host, table: &Arc<Table>, event: TriggerEvent, sql: &str) -> Result<ViewQuery> {
    Ok(define(host, table, event, sql, |this, versions| this.rule_condition(sql, &versions))?.0)
}

pub fn define_rule_action(host: &dyn Host, table: &Arc<Table>, event: TriggerEvent, sql: &str) -> Result<RuleAction> {
    let statement = parse_action(sql)?;
    if matches!(statement, ast::Statement::Merge(_) | ast::Statement::Definition(_)) {
        bail!(SYNTAX_ERROR, "a rule's action must be SELECT, INSERT, UPDATE, DELETE or NOTIFY");
    }
    let (text, rows) = define(host, table, event, sql, |this, versions| {
        this.rewriting.feed = Some(Feed { plan: Plan::unit(), versions });
        this.rule_action(&statement)
    })?;
    let returns = !rows.columns.is_empty() && !matches!(statement, ast::Statement::Query(_));
    if returns {
        check_returned(table, &rows.columns.iter().map(|column| column.ty).collect::<Vec<_>>())?;
    }
    Ok(RuleAction { text, returns, notifies: matches!(statement, ast::Statement::Notify { .. }) })
}

/// An action's RETURNING list stands for a row of the rule's relation.
fn check_returned(table: &Table, returned: &[Type]) -> Result<()> {
    let columns: Vec<_> = table.live_columns().map(|(_, column)| column).collect();
    for (number, (ty, column)) in (1..).zip(returned.iter().zip(&columns)) {
        let has_other_size = *ty != column.ty && *ty != ty.plain() && column.ty != ty.plain();
        if !ty.is(column.ty) || has_other_size {
            let (name, what) = (&column.name, if ty.is(column.ty) { "size" } else { "type" });
            let detail = format!(
                "RETURNING list entry has type {}, but column has type {}.",
                ty.sql_name(),
                column.ty.sql_name()
            );
            return Err(error!(
                INVALID_OBJECT_DEFINITION,
                "RETURNING list's entry {number} has different {what} from column \"{name}\""
            )
            .detail(detail));
        }
    }
    if returned.len() != columns.len() {
        let amount = if returned.len() > columns.len() { "many" } else { "few" };
        bail!(INVALID_OBJECT_DEFINITION, "RETURNING list has too {amount} entries");
    }
    Ok(())
}

/// OLD and NEW, as items of a FROM clause.
pub(crate) fn rule_versions() -> impl Iterator<Item = ast::FromItem> {
    VERSIONS.into_iter().map(|version| ast::FromItem::Table { table: version_name(version), sample: None })
}

pub(crate) fn trace_rule(
    host: &dyn Host,
    table: &Arc<Table>,
    event: TriggerEvent,
    text: &ViewQuery,
    is_action: bool,
) -> Result<Trace> {
    let (mut binder, versions) = (Binder::new(host, Parameters::NONE), null_versions(table, event));
    (binder.trace, binder.rewriting.top) = (Some(Box::default()), 2);
    binder.in_rule(table, text, |this| {
        if !is_action {
            return this.rule_condition(&text.sql, &versions).map(drop);
        }
        this.rewriting.feed = Some(Feed { plan: Plan::unit(), versions });
        this.rule_action(&parse_action(&text.sql)?).map(drop)
    })?;
    Ok(*binder.trace.unwrap_or_default())
}
