//! `pg_trigger`.

use catalog::{
    Constraint, Deferral, ForeignKey, ReferentialAction, Relation, Table, Trigger, TriggerEvent, TriggerTiming,
};
use types::{Oid, Result, Type, Value};

use crate::system::definitions::StoredExpression;
use crate::system::rows::{array, row};
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[SystemTable {
    oid: 2620,
    name: "pg_trigger",
    columns: "oid oid, tgrelid oid, tgparentid oid, tgname name, tgfoid oid, tgtype int2, tgenabled char,
              tgisinternal bool, tgconstrrelid oid, tgconstrindid oid, tgconstraint oid, tgdeferrable bool,
              tginitdeferred bool, tgnargs int2, tgattr int2vector, tgargs bytea, tgqual pg_node_tree,
              tgoldtable name, tgnewtable name",
    rows: triggers,
}];

fn triggers(rows: &mut Rows) -> Result<()> {
    let database = rows.database;
    let relations = match rows.fixed_oid("oid").and_then(|oid| database.trigger(oid)) {
        Some(trigger) => database.relation(trigger.relation).into_iter().collect(),
        None => rows.relations("tgrelid"),
    };
    for relation in relations {
        if let Relation::Table(table) = &relation {
            foreign_keys(rows, table);
            deferrable_keys(rows, table);
        }
        relation.triggers().iter().for_each(|each| trigger(rows, each));
    }
    Ok(())
}

fn type_bits(timing: TriggerTiming, events: &[TriggerEvent], for_each_row: bool) -> i16 {
    let timing = match timing {
        TriggerTiming::Before => 2,
        TriggerTiming::After => 0,
        TriggerTiming::InsteadOf => 64,
    };
    events.iter().fold(timing | i16::from(for_each_row), |bits, &event| bits | 4 << event as u8)
}

fn trigger(rows: &mut Rows, trigger: &Trigger) {
    let deferral = trigger.constraint.map(|constraint| constraint.deferral).unwrap_or_default();
    row!(rows,
        oid: trigger.oid,
        tgrelid: trigger.relation,
        tgparentid: trigger.parent.unwrap_or_default(),
        tgname: &trigger.name,
        tgfoid: trigger.function,
        tgtype: type_bits(trigger.timing, &trigger.events, trigger.for_each_row),
        tgenabled: char::from(trigger.firing as u8),
        tgconstrrelid: trigger.constraint.and_then(|constraint| constraint.other_table).unwrap_or_default(),
        tgconstraint: trigger.constraint.map(|constraint| constraint.oid).unwrap_or_default(),
        tgdeferrable: deferral.is_deferrable(),
        tginitdeferred: deferral == Deferral::InitiallyDeferred,
        tgnargs: trigger.arguments.len(),
        tgattr: array(Type::INT2VECTOR, trigger.columns.iter().map(|position| position + 1)),
        tgargs: trigger.arguments.iter().map(|argument| format!("{argument}\0")).collect::<String>(),
        tgqual: trigger.condition.as_ref().map(|_| StoredExpression::When { trigger: trigger.oid }.to_string()),
        tgoldtable: trigger.old_table.as_ref(),
        tgnewtable: trigger.new_table.as_ref(),
    );
}

/// PostgreSQL checks these with a trigger.
fn deferrable_keys(rows: &mut Rows, table: &Table) {
    for constraint in table.constraints.iter().filter(|constraint| constraint.deferral.is_deferrable()) {
        let (Some(index), oid) = (constraint.index(), Oid(constraint.oid.0 + 1)) else { continue };
        let kind = if table.primary_index().is_some_and(|primary| primary.oid == index) { "PK" } else { "Unique" };
        row!(rows,
            oid: oid,
            tgrelid: table.oid,
            tgname: format!("{kind}_ConstraintTrigger_{oid}"),
            tgfoid: Oid(1250),
            tgtype: type_bits(TriggerTiming::After, &[TriggerEvent::Insert, TriggerEvent::Update], true),
            tgenabled: 'O',
            tgisinternal: true,
            tgconstrindid: index,
            tgconstraint: constraint.oid,
            tgdeferrable: true,
            tginitdeferred: constraint.deferral == Deferral::InitiallyDeferred,
            tgattr: array(Type::INT2VECTOR, [0; 0]),
            tgargs: Value::from(""),
        );
    }
}

/// Foreign keys need no triggers here. Clients read whether they are switched on from those that PostgreSQL has.
fn foreign_keys(rows: &mut Rows, table: &Table) {
    use ReferentialAction::{Cascade, NoAction, Restrict, SetDefault, SetNull};
    let mut add =
        |constraint: &Constraint, key: &ForeignKey, other: Oid, number: u32, action: Option<ReferentialAction>| {
            let event = [TriggerEvent::Delete, TriggerEvent::Update, TriggerEvent::Insert, TriggerEvent::Update]
                [number as usize];
            let function = match action {
                None => 1644,
                Some(Cascade) => 1646,
                Some(Restrict) => 1648,
                Some(SetNull) => 1650,
                Some(SetDefault) => 1652,
                Some(NoAction) => 1654,
            };
            let deferral =
                if matches!(action, None | Some(NoAction)) { constraint.deferral } else { Deferral::NotDeferrable };
            // OIDs are given out four at a time.
            let oid = Oid(constraint.oid.0 + number);
            row!(rows,
                oid: oid,
                tgrelid: table.oid,
                tgname: format!("RI_ConstraintTrigger_{}_{oid}", if action.is_some() { 'a' } else { 'c' }),
                tgfoid: Oid(function + number % 2),
                tgtype: type_bits(TriggerTiming::After, &[event], true),
                tgenabled: if table.foreign_keys_disabled { 'D' } else { 'O' },
                tgisinternal: true,
                tgconstrrelid: other,
                tgconstrindid: key.index,
                tgconstraint: constraint.oid,
                tgdeferrable: deferral.is_deferrable(),
                tginitdeferred: deferral == Deferral::InitiallyDeferred,
                tgattr: array(Type::INT2VECTOR, [0; 0]),
                tgargs: Value::from(""),
            );
        };
    for (child, constraint, key) in table.references().filter(|(_, it, key)| it.enforced && key.guards_parent()) {
        add(constraint, key, child, 0, Some(key.on_delete));
        add(constraint, key, child, 1, Some(key.on_update));
    }
    for (constraint, key) in table.foreign_keys().filter(|(it, key)| it.enforced && key.checks_child()) {
        (2..4).for_each(|number| add(constraint, key, key.parent, number, None));
    }
}
