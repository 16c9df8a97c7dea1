//! Transaction control, `SET`, `RESET`, `SHOW` and `DISCARD`.

use types::{Result, error};

use super::Parser;
use crate::ast::{Discard, IsolationLevel, Set, SetArgument, SetValue, TransactionCommand, TransactionMode};
use crate::lexer::Kind;

fn single(text: String) -> SetValue {
    SetValue::List(vec![SetArgument::Text(text)])
}

impl Parser<'_> {
    pub(super) fn transaction_command(&mut self) -> Result<TransactionCommand> {
        let verb = self.peek();
        self.advance();
        match verb {
            "savepoint" => return self.name().map(TransactionCommand::Savepoint),
            "release" => return self.savepoint_name().map(TransactionCommand::Release),
            "start" => self.expect("transaction")?,
            "commit" | "rollback" if self.peek() == "prepared" => {
                self.advance();
                return Ok(TransactionCommand::FinishPrepared { commits: verb == "commit", name: self.string()? });
            }
            _ => self.eat_one_of(&[("work", ()), ("transaction", ())]).unwrap_or(()),
        }
        if matches!(verb, "begin" | "start") {
            let modes = if self.at_statement_end() { Vec::new() } else { self.transaction_modes()? };
            return Ok(TransactionCommand::Begin { modes, start: verb == "start" });
        }
        if verb == "rollback" && self.eat("to") {
            return self.savepoint_name().map(TransactionCommand::RollbackTo);
        }
        let mut chain = false;
        if self.eat("and") {
            chain = !self.eat("no");
            self.expect("chain")?;
        }
        Ok(match verb {
            "commit" | "end" => TransactionCommand::Commit { chain },
            _ => TransactionCommand::Rollback { chain },
        })
    }

    fn savepoint_name(&mut self) -> Result<String> {
        if self.is_name(1) {
            self.eat("savepoint");
        }
        self.name()
    }

    fn transaction_modes(&mut self) -> Result<Vec<TransactionMode>> {
        let mut modes = vec![self.transaction_mode()?];
        while !self.at_statement_end() {
            self.eat(",");
            modes.push(self.transaction_mode()?);
        }
        Ok(modes)
    }

    fn transaction_mode(&mut self) -> Result<TransactionMode> {
        if self.eat_phrase(&["isolation", "level"])? {
            return self.isolation_level().map(TransactionMode::Isolation);
        }
        if self.eat("read") {
            return self.expect_one_of(&[("only", true), ("write", false)]).map(TransactionMode::ReadOnly);
        }
        let deferrable = !self.eat("not");
        self.expect("deferrable")?;
        Ok(TransactionMode::Deferrable(deferrable))
    }

    fn isolation_level(&mut self) -> Result<IsolationLevel> {
        if self.eat("serializable") {
            return Ok(IsolationLevel::Serializable);
        }
        if self.eat_phrase(&["repeatable", "read"])? {
            return Ok(IsolationLevel::RepeatableRead);
        }
        self.expect("read")?;
        self.expect_one_of(&[
            ("committed", IsolationLevel::ReadCommitted),
            ("uncommitted", IsolationLevel::ReadUncommitted),
        ])
    }

    /// Whether the current word begins a setting's name, whatever else it may be as a keyword.
    fn sees_plain_assignment(&self) -> bool {
        matches!(self.peek_at(1), "=" | "to" | "." | "from")
    }

    pub(super) fn set(&mut self) -> Result<Set> {
        self.advance();
        let mut local = false;
        if !self.sees_plain_assignment() && !matches!(self.peek_at(1), "authorization" | "characteristics") {
            local = self.eat_one_of(&[("local", true), ("session", false)]).unwrap_or(false);
        }
        let (name, value) = if self.sees_plain_assignment() {
            (self.setting_name()?, self.setting_value()?)
        } else if self.eat_all(&["transaction", "snapshot"]) {
            return self.string().map(Set::TransactionSnapshot);
        } else if self.eat("transaction") {
            return self.transaction_modes().map(Set::Transaction);
        } else if self.eat_all(&["session", "characteristics"]) {
            self.expect_all(&["as", "transaction"])?;
            return self.transaction_modes().map(Set::SessionCharacteristics);
        } else if self.eat("constraints") {
            let names = if self.eat("all") { Vec::new() } else { self.list(Self::qualified_name)? };
            let deferred = self.expect_one_of(&[("deferred", true), ("immediate", false)])?;
            return Ok(Set::Constraints { names, deferred });
        } else {
            let (name, value) = self.special_setting()?;
            (name.to_owned(), value)
        };
        Ok(Set::Variable { name, value, local })
    }

    fn special_setting(&mut self) -> Result<(&'static str, SetValue)> {
        Ok(if self.eat_phrase(&["time", "zone"])? {
            ("timezone", self.time_zone()?)
        } else if self.eat("schema") {
            ("search_path", single(self.string()?))
        } else if self.eat("names") {
            let default = self.eat("default") || self.at_statement_end();
            ("client_encoding", if default { SetValue::Default } else { single(self.string()?) })
        } else if self.eat("role") {
            ("role", single(self.word_or_string()?))
        } else if self.eat_phrase(&["session", "authorization"])? {
            let value = if self.eat("default") { SetValue::Default } else { single(self.word_or_string()?) };
            ("session_authorization", value)
        } else if self.eat_phrase(&["xml", "option"])? {
            ("xmloption", single(self.expect_one_of(&[("document", "DOCUMENT"), ("content", "CONTENT")])?.into()))
        } else if self.eat("catalog") {
            return Err(error!(FEATURE_NOT_SUPPORTED, "current database cannot be changed").at(self.at()));
        } else {
            self.name()?;
            return Err(self.unexpected());
        })
    }

    fn time_zone(&mut self) -> Result<SetValue> {
        if self.eat("default") || self.eat("local") {
            return Ok(SetValue::Default);
        }
        if self.eat("interval") {
            self.precision()?;
            let text = self.string()?;
            let hours_only = self.peek() == "hour" && self.peek_at(1) != "to" && text.trim().parse::<f64>().is_ok();
            if self.eat("hour") {
                self.eat_phrase(&["to", "minute"])?;
            }
            return Ok(single(format!("INTERVAL '{text}{}'", if hours_only { " hours" } else { "" })));
        }
        if matches!(self.kind(), Kind::Keyword(_)) {
            return Err(self.unexpected());
        }
        Ok(SetValue::List(vec![self.setting_argument()?]))
    }

    fn setting_name(&mut self) -> Result<String> {
        Ok(self.dotted_names()?.join("."))
    }

    fn setting_value(&mut self) -> Result<SetValue> {
        if self.eat_phrase(&["from", "current"])? {
            return Ok(SetValue::FromCurrent);
        }
        self.expect_one_of(&[("=", ()), ("to", ())])?;
        if self.eat("default") { Ok(SetValue::Default) } else { self.list(Self::setting_argument).map(SetValue::List) }
    }

    fn setting_argument(&mut self) -> Result<SetArgument> {
        match self.sees_number() {
            true => self.signed_number().map(SetArgument::Number),
            false => self.word_or_boolean().map(SetArgument::Text),
        }
    }

    pub(super) fn alter_system(&mut self) -> Result<crate::ast::Statement> {
        self.expect_all(&["alter", "system"])?;
        let (name, value) = match self.expect_one_of(&[("set", true), ("reset", false)])? {
            true => (
                Some(self.setting_name()?),
                if self.peek() == "from" { return Err(self.unexpected()) } else { self.setting_value()? },
            ),
            false => (if self.eat("all") { None } else { Some(self.setting_name()?) }, SetValue::Default),
        };
        Ok(crate::ast::Statement::AlterSystem { name, value })
    }

    /// What follows `RESET` or `SHOW`.
    pub(super) fn setting_or_all(&mut self) -> Result<Option<String>> {
        self.advance();
        Ok(if self.eat("all") {
            None
        } else if self.eat_all(&["time", "zone"]) {
            Some("timezone".into())
        } else if self.eat_all(&["transaction", "isolation", "level"]) {
            Some("transaction_isolation".into())
        } else if self.eat_all(&["session", "authorization"]) {
            Some("session_authorization".into())
        } else {
            Some(self.setting_name()?)
        })
    }

    pub(super) fn discard(&mut self) -> Result<Discard> {
        self.advance();
        self.expect_one_of(&[
            ("all", Discard::All),
            ("plans", Discard::Plans),
            ("sequences", Discard::Sequences),
            ("temp", Discard::Temporary),
            ("temporary", Discard::Temporary),
        ])
    }
}
