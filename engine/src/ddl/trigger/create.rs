//! `CREATE TRIGGER`.

use catalog::{Deferral, Firing, Relation, Trigger, TriggerConstraint, TriggerEvent, TriggerTiming};
use parser::ast::{self, CreateTrigger};
use storage::LockMode;
use types::{Oid, Result, bail, error};

use super::{MODE, check_can_have_triggers, install};
use crate::Context;
use crate::ddl::lookup;

pub(super) fn create(cx: &mut Context, written: &CreateTrigger) -> Result<()> {
    let relation =
        lookup::open_with(cx, &written.relation, MODE, lookup::Need::Privilege(catalog::Privileges::TRIGGER))?;
    check_can_have_triggers(&relation)?;
    let event = |event: &ast::TriggerEvent| match event {
        ast::TriggerEvent::Insert => TriggerEvent::Insert,
        ast::TriggerEvent::Delete => TriggerEvent::Delete,
        ast::TriggerEvent::Update => TriggerEvent::Update,
        ast::TriggerEvent::Truncate => TriggerEvent::Truncate,
    };
    let mut trigger = Trigger {
        oid: Oid::INVALID,
        name: written.name.clone(),
        relation: relation.oid(),
        temporary: relation.is_temporary(),
        function: Oid::INVALID,
        arguments: written.arguments.clone(),
        timing: match written.timing {
            ast::TriggerTiming::Before => TriggerTiming::Before,
            ast::TriggerTiming::After => TriggerTiming::After,
            ast::TriggerTiming::InsteadOf => TriggerTiming::InsteadOf,
        },
        events: written.events.iter().map(event).collect(),
        for_each_row: written.for_each_row,
        columns: Vec::new(),
        condition: None,
        old_table: None,
        new_table: None,
        firing: Firing::Origin,
        constraint: None,
        parent: None,
    };
    trigger.events.sort_unstable();
    check_kind(&trigger, written, &relation)?;
    trigger.constraint = written.constraint.as_ref().map(|given| constraint(cx, given)).transpose()?;
    written
        .transitions
        .iter()
        .try_for_each(|transition| add_transition(&mut trigger, written, transition, &relation))?;
    if let Some(condition) = &written.condition {
        let bind = |host: &dyn planner::bind::Host| {
            planner::bind::bind_trigger_condition(host, condition, &relation, &trigger)
        };
        trigger.condition = Some(cx.with_host(bind)?);
    }
    trigger.function = crate::trigger::find_function(cx, &written.function)?;
    for name in &written.columns {
        let position = relation.columns().iter().position(|column| !column.dropped && column.name == *name);
        let position = position.ok_or_else(|| lookup::undefined_column(relation.name(), name))?;
        if trigger.columns.contains(&position) {
            bail!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once");
        }
        trigger.columns.push(position);
    }
    install(cx, trigger, written.or_replace)
}

fn unsuitable(relation: &Relation, kind: &str, reason: &str) -> types::Error {
    error!(WRONG_OBJECT_TYPE, "\"{}\" is a {kind}", relation.name()).detail(reason)
}

fn check_kind(trigger: &Trigger, written: &CreateTrigger, relation: &Relation) -> Result<()> {
    let (is_instead, on_truncate) =
        (trigger.timing == TriggerTiming::InsteadOf, trigger.events.contains(&TriggerEvent::Truncate));
    match relation {
        Relation::Table(_) if is_instead => {
            return Err(unsuitable(relation, "table", "Tables cannot have INSTEAD OF triggers."));
        }
        Relation::Table(table) if table.is_partitioned() && trigger.for_each_row && !written.transitions.is_empty() => {
            let reason = "ROW triggers with transition tables are not supported on partitioned tables.";
            return Err(error!(FEATURE_NOT_SUPPORTED, "\"{}\" is a partitioned table", table.name).detail(reason));
        }
        Relation::View(_) if !is_instead && trigger.for_each_row => {
            return Err(unsuitable(relation, "view", "Views cannot have row-level BEFORE or AFTER triggers."));
        }
        Relation::View(_) if on_truncate => {
            return Err(unsuitable(relation, "view", "Views cannot have TRUNCATE triggers."));
        }
        _ => {}
    }
    let obstacles = [
        (on_truncate && trigger.for_each_row, "TRUNCATE FOR EACH ROW triggers are not supported"),
        (is_instead && !trigger.for_each_row, "INSTEAD OF triggers must be FOR EACH ROW"),
        (is_instead && written.condition.is_some(), "INSTEAD OF triggers cannot have WHEN conditions"),
        (is_instead && !written.columns.is_empty(), "INSTEAD OF triggers cannot have column lists"),
    ];
    obstacles
        .into_iter()
        .find(|(is_there, _)| *is_there)
        .map_or(Ok(()), |(_, it)| Err(error!(FEATURE_NOT_SUPPORTED, "{it}")))
}

fn constraint(cx: &mut Context, given: &ast::TriggerConstraint) -> Result<TriggerConstraint> {
    let mut open =
        |name| cx.lock_named(name, LockMode::AccessShare)?.ok_or_else(|| lookup::undefined_relation(cx, name));
    let other_table = given.other_table.as_ref().map(&mut open).transpose()?.map(|relation| relation.oid());
    Ok(TriggerConstraint {
        oid: Oid::INVALID,
        deferral: Deferral::new(given.deferrable, given.initially_deferred),
        other_table,
    })
}

fn add_transition(
    trigger: &mut Trigger,
    written: &CreateTrigger,
    given: &ast::Transition,
    relation: &Relation,
) -> Result<()> {
    if !given.is_table {
        return Err(error!(FEATURE_NOT_SUPPORTED, "ROW variable naming in the REFERENCING clause is not supported")
            .hint("Use OLD TABLE or NEW TABLE for naming transition tables."));
    }
    let Relation::Table(table) = relation else {
        return Err(unsuitable(relation, "view", "Triggers on views cannot have transition tables."));
    };
    if trigger.for_each_row && !table.parents.is_empty() {
        let children = if table.bound.is_some() { "partitions" } else { "inheritance children" };
        bail!(FEATURE_NOT_SUPPORTED, "ROW triggers with transition tables are not supported on {children}");
    }
    if trigger.timing != TriggerTiming::After {
        bail!(INVALID_OBJECT_DEFINITION, "transition table name can only be specified for an AFTER trigger");
    }
    let event = match trigger.events[..] {
        [.., TriggerEvent::Truncate] => {
            bail!(FEATURE_NOT_SUPPORTED, "TRUNCATE triggers with transition tables are not supported")
        }
        [event] => event,
        _ => {
            bail!(FEATURE_NOT_SUPPORTED, "transition tables cannot be specified for triggers with more than one event")
        }
    };
    if !written.columns.is_empty() {
        bail!(FEATURE_NOT_SUPPORTED, "transition tables cannot be specified for triggers with column lists");
    }
    let (slot, side, impossible, needs) = match given.is_old {
        true => (&mut trigger.old_table, "OLD", TriggerEvent::Insert, "a DELETE"),
        false => (&mut trigger.new_table, "NEW", TriggerEvent::Delete, "an INSERT"),
    };
    if event == impossible {
        bail!(INVALID_OBJECT_DEFINITION, "{side} TABLE can only be specified for {needs} or UPDATE trigger");
    }
    if slot.replace(given.name.clone()).is_some() {
        bail!(INVALID_OBJECT_DEFINITION, "{side} TABLE cannot be specified multiple times");
    }
    if trigger.old_table == trigger.new_table {
        bail!(INVALID_OBJECT_DEFINITION, "OLD TABLE name and NEW TABLE name cannot be the same");
    }
    Ok(())
}
