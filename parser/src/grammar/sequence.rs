//! `CREATE SEQUENCE`, and the options that it shares with `ALTER SEQUENCE` and identity columns.

use std::mem::discriminant;

use types::{Result, error};

use super::{Parser, syntax};
use crate::ast::{CreateSequence, Definition, Persistence, SequenceOption};
use crate::identifier::qualify;

impl Parser<'_> {
    pub(super) fn create_sequence(&mut self, persistence: Persistence) -> Result<Definition> {
        self.advance();
        Ok(Definition::CreateSequence(CreateSequence {
            persistence,
            if_not_exists: self.if_not_exists()?,
            name: self.qualified_name()?,
            options: self.sequence_options()?,
        }))
    }

    pub(super) fn sequence_options(&mut self) -> Result<Vec<SequenceOption>> {
        let mut options = Vec::new();
        while self.add_sequence_option(&mut options)? {}
        Ok(options)
    }

    /// Whether there was an option to add.
    pub(super) fn add_sequence_option(&mut self, options: &mut Vec<SequenceOption>) -> Result<bool> {
        let at = self.at();
        let Some(option) = self.sequence_option()? else { return Ok(false) };
        if options.iter().any(|earlier| discriminant(earlier) == discriminant(&option)) {
            return Err(syntax("conflicting or redundant options", at));
        }
        options.push(option);
        Ok(true)
    }

    fn sequence_option(&mut self) -> Result<Option<SequenceOption>> {
        use SequenceOption::*;
        Ok(Some(if self.eat("as") {
            As(self.type_name()?)
        } else if self.eat("increment") {
            self.eat("by");
            Increment(self.bigint()?)
        } else if self.eat("minvalue") {
            MinValue(Some(self.bigint()?))
        } else if self.eat("maxvalue") {
            MaxValue(Some(self.bigint()?))
        } else if self.eat("start") {
            self.eat("with");
            Start(self.bigint()?)
        } else if self.eat("restart") {
            Restart(if self.eat("with") || self.sees_number() { Some(self.bigint()?) } else { None })
        } else if self.eat("cache") {
            Cache(self.bigint()?)
        } else if self.eat("cycle") {
            Cycle(true)
        } else if self.eat_all(&["no", "minvalue"]) {
            MinValue(None)
        } else if self.eat_all(&["no", "maxvalue"]) {
            MaxValue(None)
        } else if self.eat_phrase(&["no", "cycle"])? {
            Cycle(false)
        } else if self.eat_phrase(&["sequence", "name"])? {
            Name(self.qualified_name()?)
        } else if self.eat_phrase(&["owned", "by"])? {
            self.owned_by()?
        } else {
            return Ok(None);
        }))
    }

    fn owned_by(&mut self) -> Result<SequenceOption> {
        let at = self.at();
        let mut parts = self.dotted_names()?;
        let column = parts.pop().unwrap_or_default();
        match (parts.is_empty(), column == "none") {
            (true, true) => Ok(SequenceOption::OwnedBy(None)),
            (true, false) => {
                Err(error!(SYNTAX_ERROR, "invalid OWNED BY option")
                    .hint("Specify OWNED BY table.column or OWNED BY NONE."))
            }
            (false, _) => Ok(SequenceOption::OwnedBy(Some((qualify(parts, at)?, column)))),
        }
    }

    fn bigint(&mut self) -> Result<i64> {
        let number = self.signed_number()?;
        number.parse().map_err(|_| match number.contains(['.', 'e', 'E']) {
            true => error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type bigint: \"{number}\""),
            false => error!(NUMERIC_VALUE_OUT_OF_RANGE, "value \"{number}\" is out of range for type bigint"),
        })
    }
}
