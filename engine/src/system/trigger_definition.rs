//! A trigger's definition as SQL.

use std::fmt::Write;

use catalog::{Deferral, Relation, RowPart, Trigger, TriggerColumn, TriggerEvent};
use expr::{ColumnId, Expr, SubqueryId};
use parser::quote_identifier;
use planner::print::{self, Scope};
use types::{Error, Result, Type};

use super::definitions::Printer;
use super::names::{qualified_name, relation_name};

struct OldAndNew<'a>(&'a Relation);

impl Scope for OldAndNew<'_> {
    fn column(&self, id: ColumnId, _: &print::Printer<'_>) -> Result<String> {
        let column =
            TriggerColumn::of(id).ok_or_else(|| Error::internal("a trigger's condition has a stray column"))?;
        let name = match column.part {
            RowPart::Column(position) => quote_identifier(&self.0.columns()[position].name),
            RowPart::Whole => "*".into(),
            RowPart::TableOid => "tableoid".into(),
        };
        Ok(format!("{}.{name}", if column.is_old { "old" } else { "new" }))
    }

    fn subquery(&self, _: SubqueryId, _: &[Expr], _: &print::Printer<'_>) -> Result<String> {
        Err(Error::internal("a trigger's condition has a subquery"))
    }
}

impl Printer<'_> {
    pub fn trigger(&self, trigger: &Trigger) -> Result<String> {
        let (environment, database) = (self.environment, self.environment.catalog());
        let Some(relation) = database.relation(trigger.relation) else { return Ok(String::new()) };
        let columns: Vec<_> =
            trigger.columns.iter().map(|&at| quote_identifier(&relation.columns()[at].name)).collect();
        let event = |event: &TriggerEvent| match event {
            TriggerEvent::Update if !columns.is_empty() => format!("UPDATE OF {}", columns.join(", ")),
            _ => event.sql().into(),
        };
        let mut sql = format!(
            "CREATE {}TRIGGER {} {} {} ON {} ",
            if trigger.constraint.is_some() { "CONSTRAINT " } else { "" },
            quote_identifier(&trigger.name),
            trigger.timing.sql(),
            trigger.events.iter().map(event).collect::<Vec<_>>().join(" OR "),
            match self.pretty {
                true => relation_name(database, environment.search_path(), &relation),
                false => qualified_name(database, &relation),
            },
        );
        if let Some(constraint) = trigger.constraint {
            if let Some(other) = constraint.other_table.and_then(|oid| database.relation(oid)) {
                let _ = write!(sql, "FROM {} ", relation_name(database, environment.search_path(), &other));
            }
            sql += match constraint.deferral {
                Deferral::NotDeferrable => "NOT DEFERRABLE INITIALLY IMMEDIATE ",
                Deferral::InitiallyImmediate => "DEFERRABLE INITIALLY IMMEDIATE ",
                Deferral::InitiallyDeferred => "DEFERRABLE INITIALLY DEFERRED ",
            };
        }
        if trigger.has_transition_table() {
            sql += "REFERENCING ";
            for (side, name) in [("OLD", &trigger.old_table), ("NEW", &trigger.new_table)] {
                sql.extend(name.iter().map(|name| format!("{side} TABLE AS {} ", quote_identifier(name))));
            }
        }
        sql += if trigger.for_each_row { "FOR EACH ROW " } else { "FOR EACH STATEMENT " };
        if let Some(condition) = &trigger.condition {
            let printer = print::Printer { scope: &OldAndNew(&relation), environment, pretty: self.pretty };
            let _ = write!(sql, "WHEN ({}) ", printer.print(condition)?);
        }
        let naming = if trigger.function < types::Oid::FIRST_USER { Type::REGPROC } else { Type::REGPROCEDURE };
        let signature = super::name_of(environment, naming, trigger.function).unwrap_or_default();
        let arguments: Vec<_> =
            trigger.arguments.iter().map(|argument| format!("'{}'", argument.replace('\'', "''"))).collect();
        Ok(format!("{sql}EXECUTE FUNCTION {}({})", signature.trim_end_matches("()"), arguments.join(", ")))
    }
}
