//! `CREATE`, `ALTER` and `DROP` of types and domains.

use types::{Error, Result, error};

use super::{Parser, syntax};
use crate::ast::*;

impl Parser<'_> {
    pub(super) fn sees_type_statement(&self) -> bool {
        matches!(self.peek(), "create" | "alter" | "drop") && matches!(self.peek_at(1), "type" | "domain")
    }

    pub(super) fn type_statement(&mut self) -> Result<Definition> {
        let (verb, of_domain) = (self.peek(), self.peek_at(1) == "domain");
        self.next += 2;
        let action = match verb {
            "create" => {
                let name = self.qualified_name()?;
                TypeAction::Create { name, body: if of_domain { self.domain_body()? } else { self.type_body()? } }
            }
            "alter" => TypeAction::Alter { name: self.qualified_name()?, change: self.type_change(of_domain)? },
            _ => TypeAction::Drop {
                if_exists: self.if_exists(),
                names: self.list(Self::type_name)?,
                cascade: self.cascade(),
            },
        };
        Ok(Definition::Type(Box::new(TypeStatement { of_domain, action })))
    }

    fn possibly_empty_list<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat_all(&["(", ")"]) { Ok(Vec::new()) } else { self.parenthesized_list(rule) }
    }

    fn type_body(&mut self) -> Result<TypeBody> {
        if self.peek() == "(" || self.at_statement_end() {
            return Err(self.unsupported("a user-defined base type"));
        }
        self.expect("as")?;
        if self.eat("enum") {
            self.possibly_empty_list(Self::string).map(TypeBody::Enum)
        } else if self.eat("range") {
            let option = |parser: &mut Self| {
                let name = Identifier { at: parser.at(), name: parser.label()? };
                parser.expect("=")?;
                Ok((name, parser.type_name()?))
            };
            self.parenthesized_list(option).map(TypeBody::Range)
        } else {
            self.possibly_empty_list(Self::attribute).map(TypeBody::Composite)
        }
    }

    fn attribute(&mut self) -> Result<ColumnDefinition> {
        let attribute = self.column_definition()?;
        match attribute.constraints.first() {
            Some(constraint) => {
                let word = self.text[constraint.at..].split(|it: char| !it.is_alphabetic()).next().unwrap_or_default();
                Err(syntax(format!("syntax error at or near \"{word}\""), constraint.at))
            }
            None => Ok(attribute),
        }
    }

    fn domain_body(&mut self) -> Result<TypeBody> {
        self.eat("as");
        let (base, mut collation, mut constraints) = (self.type_name()?, None, Vec::new());
        loop {
            let at = self.at();
            if self.eat("collate") {
                if collation.replace(self.qualified_name()?).is_some() {
                    return Err(syntax("multiple COLLATE clauses not allowed", at));
                }
            } else if let Some(constraint) = self.column_constraint("value").map_err(|it| self.for_domain(it))? {
                if matches!(self.token_before(), "enforced") {
                    let message = "specifying constraint enforceability not supported for domains";
                    return Err(error!(INVALID_OBJECT_DEFINITION, "{message}").at(at));
                }
                constraints.push(constraint);
            } else {
                return Ok(TypeBody::Domain { base, collation, constraints });
            }
        }
    }

    fn token_before(&self) -> &str {
        self.lexed.tokens[self.next - 1].key
    }

    /// No constraint of a domain can be deferred, wherever that is written.
    fn for_domain(&self, error: Error) -> Error {
        match self.seen_phrase("deferrable,not deferrable,initially") {
            Some(_) => error!(FEATURE_NOT_SUPPORTED, "specifying constraint deferrability not supported for domains")
                .at(self.at()),
            None => error,
        }
    }

    fn renaming<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<(T, T)> {
        let old = rule(self)?;
        self.expect("to")?;
        Ok((old, rule(self)?))
    }

    fn type_change(&mut self, of_domain: bool) -> Result<TypeChange> {
        Ok(if self.eat_all(&["rename", "to"]) {
            TypeChange::Rename(self.name()?)
        } else if self.eat_all(&["set", "schema"]) {
            TypeChange::SetSchema(self.name()?)
        } else if self.eat_phrase(&["owner", "to"])? {
            TypeChange::SetOwner(self.role_name()?)
        } else if of_domain {
            self.domain_change()?
        } else if self.eat_all(&["add", "value"]) {
            let (if_not_exists, label) = (self.if_not_exists()?, self.string()?);
            let after = self.eat_one_of(&[("before", false), ("after", true)]);
            let beside = after.map(|after| self.string().map(|other| (other, after))).transpose()?;
            TypeChange::AddLabel { label, if_not_exists, beside }
        } else if self.eat_all(&["rename", "value"]) {
            self.renaming(Self::string).map(|(label, new_label)| TypeChange::RenameLabel { label, new_label })?
        } else if self.eat_phrase(&["rename", "attribute"])? {
            let (name, new_name) = self.renaming(Self::name)?;
            TypeChange::Attributes(vec![(AlterAction::RenameColumn { name, new_name }, self.cascade())])
        } else if self.sees(&["drop", "value"]) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "dropping an enum value is not implemented").at(self.at()));
        } else if self.sees(&["set", "("]) {
            return Err(self.unsupported("ALTER TYPE ... SET"));
        } else {
            TypeChange::Attributes(self.list(Self::attribute_change)?)
        })
    }

    fn attribute_change(&mut self) -> Result<(AlterAction, bool)> {
        if self.eat_phrase(&["drop", "attribute"])? {
            let (if_exists, name, cascade) = (self.if_exists(), self.name()?, self.cascade());
            return Ok((AlterAction::DropColumn { name, if_exists, cascade }, cascade));
        }
        if self.eat_phrase(&["add", "attribute"])? {
            return Ok((AlterAction::AddColumn { column: self.attribute()?, if_not_exists: false }, self.cascade()));
        }
        self.expect_all(&["alter", "attribute"])?;
        let name = self.name()?;
        self.eat_phrase(&["set", "data"])?;
        self.expect("type")?;
        let (type_name, collation) = (self.type_name()?, self.after("collate", Self::qualified_name)?);
        let change = ColumnChange::SetType { type_name, collation, using: None };
        Ok((AlterAction::AlterColumn { name, change }, self.cascade()))
    }

    fn domain_change(&mut self) -> Result<TypeChange> {
        Ok(if self.eat_all(&["set", "default"]) {
            TypeChange::SetDefault(Some(self.expr()?))
        } else if self.eat_all(&["drop", "default"]) {
            TypeChange::SetDefault(None)
        } else if self.eat_all(&["drop", "not", "null"]) {
            TypeChange::SetNotNull(false)
        } else if self.eat_phrase(&["set", "not", "null"])? {
            TypeChange::SetNotNull(true)
        } else if self.eat_phrase(&["drop", "constraint"])? {
            let change = TypeChange::DropConstraint { if_exists: self.if_exists(), name: self.name()? };
            // Nothing can depend on a domain's constraint.
            self.cascade();
            change
        } else if self.eat_phrase(&["rename", "constraint"])? {
            self.renaming(Self::name).map(|(name, new_name)| TypeChange::RenameConstraint { name, new_name })?
        } else if self.eat_phrase(&["validate", "constraint"])? {
            TypeChange::ValidateConstraint(self.name()?)
        } else {
            self.expect("add")?;
            let constraint = match self.peek_at(if self.peek() == "constraint" { 2 } else { 0 }) {
                "check" => Some(self.table_constraint()?),
                "not" => self.column_constraint("value")?,
                _ => None,
            };
            let constraint = constraint.ok_or_else(|| self.unexpected())?;
            if self.token_before() == "enforced" {
                let not = if constraint.attributes.not_enforced { "NOT " } else { "" };
                return Err(error!(FEATURE_NOT_SUPPORTED, "CHECK constraints cannot be marked {not}ENFORCED"));
            }
            TypeChange::AddConstraint(constraint)
        })
    }
}
