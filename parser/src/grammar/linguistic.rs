//! `CREATE`, `ALTER` and `DROP` of collations, text search configurations and dictionaries.

use types::Result;

use super::Parser;
use crate::ast::{
    Definition, LinguisticAction, LinguisticChange, LinguisticClass, LinguisticOption, LinguisticStatement,
    QualifiedName,
};

impl Parser<'_> {
    /// The class whose words come so far ahead, and how many words they are.
    pub(super) fn linguistic_class(&self, ahead: usize) -> Option<(LinguisticClass, usize)> {
        match [0, 1, 2].map(|further| self.peek_at(ahead + further)) {
            ["collation", ..] => Some((LinguisticClass::Collation, 1)),
            ["text", "search", "configuration"] => Some((LinguisticClass::Configuration, 3)),
            ["text", "search", "dictionary"] => Some((LinguisticClass::Dictionary, 3)),
            _ => None,
        }
    }

    pub(super) fn linguistic_statement(&mut self, class: LinguisticClass, words: usize) -> Result<Definition> {
        let verb = self.peek();
        self.next += 1 + words;
        let action = match verb {
            "create" => {
                let (if_not_exists, name, at) = (self.if_not_exists()?, self.qualified_name()?, self.at());
                let options = match self.after("from", Self::qualified_name)? {
                    Some(other) => vec![LinguisticOption { name: "from".into(), value: Some(other), at }],
                    None => self.parenthesized_list(Self::linguistic_option)?,
                };
                LinguisticAction::Create { name, if_not_exists, options }
            }
            "alter" => LinguisticAction::Alter { name: self.qualified_name()?, change: self.linguistic_change(class)? },
            _ => LinguisticAction::Drop {
                if_exists: self.if_exists(),
                names: self.list(Self::qualified_name)?,
                cascade: self.cascade(),
            },
        };
        Ok(Definition::Linguistic(Box::new(LinguisticStatement { class, action })))
    }

    fn linguistic_option(&mut self) -> Result<LinguisticOption> {
        let (at, name) = (self.at(), self.label()?);
        let value = self.after("=", |parser| {
            if parser.peek_at(1) == "." {
                return parser.qualified_name();
            }
            let option = crate::ast::NamedOption { name: name.clone(), value: Some(parser.option_value()?), at };
            Ok(QualifiedName { schema: None, ..QualifiedName::system(option.text()?, at) })
        })?;
        Ok(LinguisticOption { name, value, at })
    }

    fn linguistic_change(&mut self, class: LinguisticClass) -> Result<LinguisticChange> {
        let maps = class == LinguisticClass::Configuration;
        Ok(match self.peek() {
            _ if self.eat_phrase(&["rename", "to"])? => LinguisticChange::Rename(self.name()?),
            _ if self.eat_phrase(&["owner", "to"])? => LinguisticChange::Owner(self.role_name()?),
            _ if self.eat_phrase(&["set", "schema"])? => LinguisticChange::Schema(self.name()?),
            _ if class == LinguisticClass::Collation && self.eat_phrase(&["refresh", "version"])? => {
                LinguisticChange::RefreshVersion
            }
            "(" if class == LinguisticClass::Dictionary => {
                LinguisticChange::Options(self.parenthesized_list(Self::linguistic_option)?)
            }
            _ if maps && self.eat_phrase(&["drop", "mapping"])? => LinguisticChange::Unmap {
                if_exists: self.if_exists(),
                tokens: self.expect("for").and_then(|()| self.list(Self::name))?,
            },
            verb @ ("add" | "alter") if maps => {
                self.expect_all(&[verb, "mapping"])?;
                let tokens = self.list_after(&["for"], Self::name)?;
                if verb == "alter" && self.eat("replace") {
                    let old = self.qualified_name()?;
                    LinguisticChange::Replace {
                        tokens,
                        old,
                        new: self.expect("with").and_then(|()| self.qualified_name())?,
                    }
                } else {
                    self.expect(if tokens.is_empty() { "for" } else { "with" })?;
                    LinguisticChange::Map {
                        tokens,
                        dictionaries: self.list(Self::qualified_name)?,
                        overrides: verb == "alter",
                    }
                }
            }
            _ => return Err(self.unexpected()),
        })
    }
}
