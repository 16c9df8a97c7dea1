//! `CREATE`, `ALTER` and `DROP TRIGGER`, and switching triggers on and off.

use types::{Result, bail, error};

use super::Parser;
use crate::ast::*;
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn create_trigger(&mut self, or_replace: bool) -> Result<Definition> {
        let is_constraint = self.eat("constraint");
        self.expect("trigger")?;
        let name = self.name()?;
        let timing = match is_constraint {
            true => self.expect("after").map(|()| TriggerTiming::After)?,
            false if self.eat_phrase(&["instead", "of"])? => TriggerTiming::InsteadOf,
            false => self.expect_one_of(&[("before", TriggerTiming::Before), ("after", TriggerTiming::After)])?,
        };
        let (events, columns) = self.trigger_events()?;
        self.expect("on")?;
        let relation = self.qualified_name()?;
        let constraint = is_constraint.then(|| self.trigger_constraint()).transpose()?;
        let transitions = if !is_constraint && self.eat("referencing") { self.transitions()? } else { Vec::new() };
        let for_each_row = match is_constraint {
            true => self.expect_all(&["for", "each", "row"]).map(|()| true)?,
            false if self.eat("for") => {
                self.eat("each");
                self.expect_one_of(&[("row", true), ("statement", false)])?
            }
            false => false,
        };
        let condition = self.after("when", |parser| parser.parenthesized(Self::expr))?;
        self.expect("execute")?;
        self.expect_one_of(&[("function", ()), ("procedure", ())])?;
        let function = self.function_name()?;
        let arguments = self.parenthesized(|parser| match parser.peek() {
            ")" => Ok(Vec::new()),
            _ => parser.list(Self::trigger_argument),
        })?;
        if is_constraint && or_replace {
            bail!(FEATURE_NOT_SUPPORTED, "CREATE OR REPLACE CONSTRAINT TRIGGER is not supported");
        }
        Ok(Definition::Trigger(TriggerDefinition::Create(Box::new(CreateTrigger {
            name,
            or_replace,
            timing,
            events,
            columns,
            relation,
            constraint,
            transitions,
            for_each_row,
            condition,
            function,
            arguments,
        }))))
    }

    fn trigger_events(&mut self) -> Result<(Vec<TriggerEvent>, Vec<String>)> {
        use TriggerEvent::{Delete, Insert, Truncate, Update};
        let (mut events, mut columns) = (Vec::new(), Vec::new());
        loop {
            let event = self.expect_one_of(&[
                ("insert", Insert),
                ("delete", Delete),
                ("update", Update),
                ("truncate", Truncate),
            ])?;
            if event == Update {
                columns = self.list_after(&["of"], Self::name)?;
            }
            if events.contains(&event) {
                let mut error = self.unexpected();
                error.message = error.message.replacen("syntax error", "duplicate trigger events specified", 1);
                return Err(error);
            }
            events.push(event);
            if !self.eat("or") {
                return Ok((events, columns));
            }
        }
    }

    fn trigger_constraint(&mut self) -> Result<TriggerConstraint> {
        let other_table = self.after("from", Self::qualified_name)?;
        let (given, _) = self.written_attributes(false, |attribute| match attribute {
            "NOT VALID" | "NO INHERIT" | "NOT ENFORCED" => {
                Err(error!(FEATURE_NOT_SUPPORTED, "constraint triggers cannot be marked {attribute}"))
            }
            _ => Ok(()),
        })?;
        Ok(TriggerConstraint {
            other_table,
            deferrable: given.deferrable,
            initially_deferred: given.initially_deferred,
        })
    }

    fn transitions(&mut self) -> Result<Vec<Transition>> {
        let mut transitions = Vec::new();
        while transitions.is_empty() || matches!(self.peek(), "old" | "new") {
            let is_old = self.expect_one_of(&[("old", true), ("new", false)])?;
            let is_table = self.expect_one_of(&[("table", true), ("row", false)])?;
            self.eat("as");
            transitions.push(Transition { is_old, is_table, name: self.name()? });
        }
        Ok(transitions)
    }

    fn trigger_argument(&mut self) -> Result<String> {
        if self.sees_number() || self.kind() == Kind::String { Ok(self.take()) } else { self.label() }
    }

    pub(super) fn alter_trigger(&mut self) -> Result<Definition> {
        let (name, relation) = self.trigger_on_relation()?;
        if !self.eat_phrase(&["rename", "to"])? {
            return Err(self.refuse("ALTER TRIGGER ...", "depends on extension,no depends on extension"));
        }
        Ok(Definition::Trigger(TriggerDefinition::Rename { name, relation, new_name: self.name()? }))
    }

    pub(super) fn drop_trigger(&mut self) -> Result<Definition> {
        let if_exists = self.if_exists();
        let (name, relation) = self.trigger_on_relation()?;
        Ok(Definition::Trigger(TriggerDefinition::Drop { name, relation, if_exists, cascade: self.cascade() }))
    }

    pub(super) fn trigger_on_relation(&mut self) -> Result<(String, QualifiedName)> {
        let name = self.name()?;
        self.expect("on")?;
        Ok((name, self.qualified_name()?))
    }

    pub(super) fn trigger_switch(&mut self) -> Result<Option<TriggerSwitch>> {
        let forms: [(&[&str], _); 4] = [
            (&["enable"], TriggerFiring::Origin),
            (&["disable"], TriggerFiring::Disabled),
            (&["enable", "replica"], TriggerFiring::Replica),
            (&["enable", "always"], TriggerFiring::Always),
        ];
        let mut forms = forms
            .into_iter()
            .flat_map(|(words, firing)| ["trigger", "rule"].map(|noun| ([words, &[noun]].concat(), firing)));
        let Some((words, firing)) = forms.find(|(words, _)| self.eat_all(words)) else { return Ok(None) };
        let which = match words.len() {
            _ if words.ends_with(&["rule"]) => WhichTriggers::Rule(self.name()?),
            2 if self.eat("all") => WhichTriggers::All,
            2 if self.eat("user") => WhichTriggers::User,
            _ => WhichTriggers::Named(self.name()?),
        };
        Ok(Some(TriggerSwitch { which, firing }))
    }
}
