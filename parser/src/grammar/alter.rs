//! `ALTER`.

use types::Result;

use super::Parser;
use crate::ast::{AlterAction, AlterRelation, ColumnChange, Definition, ObjectKind};

const UNSUPPORTED_ACTIONS: &str = "depends on extension,\
    disable rule,enable always,enable replica,\
    enable rule,no depends on extension,\
    options";

impl Parser<'_> {
    pub(super) fn alter(&mut self) -> Result<Definition> {
        self.advance();
        if self.peek_at(2) == "rename" && self.eat("schema") {
            let name = self.name()?;
            self.expect_all(&["rename", "to"])?;
            return Ok(Definition::RenameSchema { name, new_name: self.name()? });
        }
        if self.eat("rule") {
            return self.alter_rule();
        }
        if self.eat("trigger") {
            return self.alter_trigger();
        }
        if let Some(definition) = self.alter_container()? {
            return Ok(definition);
        }
        let statement = format!("ALTER {}", self.peek().to_uppercase());
        let kind = self.relation_kind().ok_or_else(|| self.refuse_object("ALTER"))?;
        if self.peek() == "all" {
            return Err(self.refuse(&statement, "all in tablespace"));
        }
        let if_exists = self.if_exists();
        let name = self.relation_name()?;
        if kind == ObjectKind::Sequence {
            let options = self.sequence_options()?;
            if !options.is_empty() {
                return Ok(Definition::AlterSequence { name, if_exists, options });
            }
        }
        let actions = if self.eat("rename") {
            vec![self.rename()?]
        } else if self.eat_all(&["set", "schema"]) {
            vec![AlterAction::SetSchema(self.name()?)]
        } else if let Some(change) = self.partition_change(kind == ObjectKind::Index)? {
            vec![AlterAction::Lineage(change)]
        } else {
            self.list(|parser| parser.alter_action(&statement))?
        };
        Ok(Definition::AlterRelation(AlterRelation { kind, name, if_exists, actions }))
    }

    fn rename(&mut self) -> Result<AlterAction> {
        if self.eat("to") {
            return self.name().map(AlterAction::Rename);
        }
        let constraint = self.eat_one_of(&[("constraint", true), ("column", false)]) == Some(true);
        let name = self.name()?;
        self.expect("to")?;
        let new_name = self.name()?;
        Ok(match constraint {
            true => AlterAction::RenameConstraint { name, new_name },
            false => AlterAction::RenameColumn { name, new_name },
        })
    }

    fn alter_action(&mut self, statement: &str) -> Result<AlterAction> {
        Ok(if self.eat("add") {
            if self.sees_table_constraint() {
                return self.table_constraint().map(AlterAction::AddConstraint);
            }
            self.eat("column");
            AlterAction::AddColumn { if_not_exists: self.if_not_exists()?, column: self.column_definition()? }
        } else if self.eat_all(&["drop", "constraint"]) {
            AlterAction::DropConstraint { if_exists: self.if_exists(), name: self.name()?, cascade: self.cascade() }
        } else if self.eat("drop") {
            self.eat("column");
            AlterAction::DropColumn { if_exists: self.if_exists(), name: self.name()?, cascade: self.cascade() }
        } else if let Some(switch) = self.trigger_switch()? {
            AlterAction::SwitchTriggers(switch)
        } else if self.eat_all(&["alter", "constraint"]) {
            AlterAction::AlterConstraint(self.constraint_change()?)
        } else if self.eat("alter") {
            self.eat("column");
            if self.sees_number() {
                return self.key_statistics();
            }
            AlterAction::AlterColumn { name: self.name()?, change: self.column_change()? }
        } else if self.eat_phrase(&["validate", "constraint"])? {
            AlterAction::ValidateConstraint(self.name()?)
        } else if self.peek_at(1) == "(" && self.eat("set") {
            AlterAction::SetOptions(self.storage_parameters()?)
        } else if self.eat("reset") {
            AlterAction::ResetOptions(self.storage_parameters()?)
        } else if let Some(change) = self.inheritance_change()? {
            AlterAction::Lineage(change)
        } else if self.eat_phrase(&["owner", "to"])? {
            AlterAction::SetOwner(self.role_name()?)
        } else if let Some(action) = self.relation_property()? {
            action
        } else {
            return Err(self.refuse(&format!("{statement} ..."), UNSUPPORTED_ACTIONS));
        })
    }

    fn column_change(&mut self) -> Result<ColumnChange> {
        if self.peek() == "options" {
            return Err(self.unsupported("ALTER COLUMN ... OPTIONS"));
        }
        Ok(if let Some(tuning) = self.column_tuning()? {
            ColumnChange::Tune(tuning)
        } else if self.eat_all(&["set", "expression"]) {
            self.expect("as")?;
            ColumnChange::SetExpression(self.parenthesized(Self::expr)?)
        } else if self.eat_all(&["drop", "expression"]) {
            ColumnChange::DropExpression { if_exists: self.if_exists() }
        } else if self.eat_all(&["set", "default"]) {
            ColumnChange::SetDefault(self.expr()?)
        } else if self.eat_all(&["set", "not", "null"]) {
            ColumnChange::SetNotNull
        } else if self.eat_all(&["drop", "default"]) {
            ColumnChange::DropDefault
        } else if self.eat_all(&["drop", "not", "null"]) {
            ColumnChange::DropNotNull
        } else if self.eat_phrase(&["drop", "identity"])? {
            ColumnChange::DropIdentity { if_exists: self.if_exists() }
        } else if self.eat("type") || self.eat_all(&["set", "data", "type"]) {
            ColumnChange::SetType {
                type_name: self.type_name()?,
                collation: self.after("collate", Self::qualified_name)?,
                using: self.after("using", Self::expr)?,
            }
        } else if self.eat("add") {
            let always = self.generated_always()?;
            self.expect("as")?;
            ColumnChange::AddIdentity { always, options: self.identity()? }
        } else {
            self.identity_change()?
        })
    }

    fn identity_change(&mut self) -> Result<ColumnChange> {
        let (mut always, mut options) = (None, Vec::new());
        while self.peek() == "restart" || self.eat("set") {
            if self.peek() == "generated" {
                always = Some(self.generated_always()?);
            } else if !self.add_sequence_option(&mut options)? {
                return Err(self.unexpected());
            }
        }
        if always.is_none() && options.is_empty() {
            return Err(self.unexpected());
        }
        Ok(ColumnChange::ChangeIdentity { always, options })
    }
}
