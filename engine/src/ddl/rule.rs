//! `CREATE`, `ALTER` and `DROP RULE`.

use std::sync::Arc;

use catalog::{Address, Firing, Relation, Rule, Table, TableKind, TriggerEvent};
use parser::ast::{self, CreateRule, RuleChange, RuleDefinition, Source};
use planner::bind;
use storage::LockMode;
use types::{Error, Result, bail, error};

use super::{drop, lookup, skip_or_fail};
use crate::Context;

/// The name of the rule that a view's query is listed as.
const VIEW_RULE: &str = "_RETURN";

pub(super) fn execute(cx: &mut Context, RuleDefinition { name, relation, change }: &RuleDefinition) -> Result<()> {
    let Some(found) = lookup::find_for_change(cx, relation, LockMode::AccessExclusive)? else {
        let if_exists = matches!(change, RuleChange::Drop { if_exists: true, .. });
        return skip_or_fail(cx, if_exists, lookup::undefined_relation(cx, relation));
    };
    match change {
        RuleChange::Create(written) => create(cx, name, &found, written),
        RuleChange::Rename(new_name) => {
            let rule = require(cx, &found, name)?;
            if named(cx, &found, new_name).is_some() {
                return Err(duplicate(new_name, &found));
            }
            cx.put(Rule { name: new_name.clone(), ..Rule::clone(&rule) })
        }
        RuleChange::Drop { .. } if name == VIEW_RULE && matches!(found, Relation::View(_)) => {
            let view = found.name();
            Err(error!(
                DEPENDENT_OBJECTS_STILL_EXIST,
                "cannot drop rule {VIEW_RULE} on view {view} because view {view} requires it"
            )
            .hint(format!("You can drop view {view} instead.")))
        }
        RuleChange::Drop { if_exists, cascade } => match require(cx, &found, name) {
            Ok(rule) => drop::drop_all(cx, &[Address::Object(rule.oid)], *cascade),
            Err(missing) => skip_or_fail(cx, *if_exists, missing),
        },
    }
}

fn named(cx: &Context, relation: &Relation, name: &str) -> Option<Arc<Rule>> {
    cx.catalog().rules(relation.oid()).into_iter().find(|rule| rule.name == name)
}

pub(super) fn require(cx: &Context, relation: &Relation, name: &str) -> Result<Arc<Rule>> {
    let missing = || error!(UNDEFINED_OBJECT, "rule \"{name}\" for relation \"{}\" does not exist", relation.name());
    named(cx, relation, name).ok_or_else(missing)
}

fn duplicate(name: &str, relation: &Relation) -> Error {
    error!(DUPLICATE_OBJECT, "rule \"{name}\" for relation \"{}\" already exists", relation.name())
}

fn as_table(relation: &Relation) -> Result<Arc<Table>> {
    match relation {
        Relation::View(view) => Ok(Arc::new(view.as_table())),
        Relation::Table(table) if table.materialization.is_some() => {
            bail!(FEATURE_NOT_SUPPORTED, "rules on materialized views are not supported")
        }
        Relation::Table(table) if table.kind == TableKind::Heap => Ok(table.clone()),
        _ => Err(error!(WRONG_OBJECT_TYPE, "relation \"{}\" cannot have rules", relation.name())
            .detail(lookup::not_supported_for(relation))),
    }
}

/// Makes a place in a part's text a place in the statement's.
fn placed<T>(source: &Source, result: Result<T>) -> Result<T> {
    result.map_err(|mut error| {
        error.position = error.position.zip(source.at).map(|(position, start)| start + position);
        error
    })
}

fn create(cx: &mut Context, name: &str, relation: &Relation, written: &CreateRule) -> Result<()> {
    let (table, of) = (as_table(relation)?, relation.name());
    let event = match written.event {
        Some(ast::TriggerEvent::Insert) => TriggerEvent::Insert,
        Some(ast::TriggerEvent::Update) => TriggerEvent::Update,
        Some(_) => TriggerEvent::Delete,
        None if table.stands_for_view() && written.or_replace => return Err(Error::unsupported("an ON SELECT rule")),
        None if table.stands_for_view() => bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "\"{of}\" is already a view"),
        None => {
            return Err(error!(WRONG_OBJECT_TYPE, "relation \"{of}\" cannot have ON SELECT rules")
                .detail(lookup::not_supported_for(relation)));
        }
    };
    if name == VIEW_RULE {
        bail!(INVALID_OBJECT_DEFINITION, "non-view rule for \"{of}\" must not be named \"{VIEW_RULE}\"");
    }
    let condition =
        |it: &Source| placed(it, cx.with_host(|host| bind::define_rule_condition(host, &table, event, &it.text)));
    let condition = written.condition.as_ref().map(condition).transpose()?;
    let (mut actions, mut returning) = (Vec::new(), None);
    for source in &written.actions {
        let action = placed(source, cx.with_host(|host| bind::define_rule_action(host, &table, event, &source.text)))?;
        if action.notifies && condition.is_some() {
            bail!(
                INVALID_OBJECT_DEFINITION,
                "rules with WHERE conditions can only have SELECT, INSERT, UPDATE, or DELETE actions"
            );
        }
        if action.returns {
            if returning.replace(actions.len()).is_some() {
                bail!(FEATURE_NOT_SUPPORTED, "cannot have multiple RETURNING lists in a rule");
            } else if condition.is_some() {
                bail!(FEATURE_NOT_SUPPORTED, "RETURNING lists are not supported in conditional rules");
            } else if !written.instead {
                bail!(FEATURE_NOT_SUPPORTED, "RETURNING lists are not supported in non-INSTEAD rules");
            }
        }
        actions.push(action.text);
    }
    let oid = match named(cx, relation, name) {
        Some(old) if written.or_replace => old.oid,
        Some(_) => return Err(duplicate(name, relation)),
        None => cx.new_oid()?,
    };
    let (temporary, instead) = (relation.is_temporary(), written.instead);
    cx.put(Rule {
        oid,
        name: name.into(),
        relation: table.oid,
        temporary,
        event,
        instead,
        firing: named(cx, relation, name).map_or(Firing::Origin, |old| old.firing),
        condition,
        actions,
        returning,
    })
}

/// `ENABLE RULE` and `DISABLE RULE`
pub(super) fn switch(cx: &mut Context, relation: &Relation, name: &str, firing: Firing) -> Result<()> {
    let rule = require(cx, relation, name)?;
    cx.put(Rule { firing, ..Rule::clone(&rule) })
}
