//! `CREATE`, `ALTER` and `DROP RULE`.

use types::Result;

use super::Parser;
use crate::ast::{CreateRule, Definition, QualifiedName, RuleChange, RuleDefinition, Source, TriggerEvent};

const ACTION_STARTS: [&str; 9] = ["select", "values", "table", "with", "(", "insert", "update", "delete", "notify"];

fn definition((name, relation): (String, QualifiedName), change: RuleChange) -> Definition {
    Definition::Rule(Box::new(RuleDefinition { name, relation, change }))
}

impl Parser<'_> {
    pub(super) fn create_rule(&mut self, or_replace: bool) -> Result<Definition> {
        use TriggerEvent::{Delete, Insert, Update};
        self.expect("rule")?;
        let name = self.name()?;
        self.expect_all(&["as", "on"])?;
        let events = [("select", None), ("insert", Some(Insert)), ("update", Some(Update)), ("delete", Some(Delete))];
        let event = self.expect_one_of(&events)?;
        self.expect("to")?;
        let relation = self.qualified_name()?;
        let condition = self.after("where", |parser| parser.source_of(Self::expr))?;
        self.expect("do")?;
        let instead = self.eat_one_of(&[("instead", true), ("also", false)]).unwrap_or(false);
        let create = CreateRule { or_replace, event, condition, instead, actions: self.rule_actions()? };
        Ok(definition((name, relation), RuleChange::Create(create)))
    }

    fn rule_actions(&mut self) -> Result<Vec<Source>> {
        let mut actions = Vec::new();
        if self.eat("(") {
            while !self.eat(")") {
                if self.peek() != ";" {
                    actions.push(self.rule_action()?);
                }
                if self.peek() != ")" {
                    self.expect(";")?;
                }
            }
        } else if !self.eat("nothing") {
            actions.push(self.rule_action()?);
        }
        Ok(actions)
    }

    fn rule_action(&mut self) -> Result<Source> {
        if !ACTION_STARTS.contains(&self.peek()) {
            return Err(self.unexpected());
        }
        self.source_of(|parser| parser.nested(Self::statement))
    }

    fn source_of<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Source> {
        let start = self.at();
        rule(self)?;
        Ok(Source { text: self.text[start..self.lexed.tokens[self.next - 1].end].to_owned(), at: Some(start) })
    }

    pub(super) fn alter_rule(&mut self) -> Result<Definition> {
        let rule = self.trigger_on_relation()?;
        self.expect_all(&["rename", "to"])?;
        Ok(definition(rule, RuleChange::Rename(self.name()?)))
    }

    pub(super) fn drop_rule(&mut self) -> Result<Definition> {
        let (if_exists, rule) = (self.if_exists(), self.trigger_on_relation()?);
        Ok(definition(rule, RuleChange::Drop { if_exists, cascade: self.cascade() }))
    }
}
