//! The `name = value` lists of aggregates and operators.

use parser::ast::{self, Attribute, AttributeValue, QualifiedName};
use types::{Result, SqlState, Type, bail, error};

use crate::Context;
use crate::transaction::warning;

pub(super) struct Attributes<'a>(pub &'a [Attribute]);

impl<'a> Attributes<'a> {
    /// Warns of each whose name is not among the `known` words.
    pub fn new(cx: &mut Context, list: &'a [Attribute], noun: &str, known: &str) -> Self {
        for Attribute { name, .. } in list.iter().filter(|each| known.split_whitespace().all(|word| word != each.name))
        {
            cx.notice(warning(SqlState::SYNTAX_ERROR, format!("{noun} attribute \"{name}\" not recognized")));
        }
        Self(list)
    }

    /// The old syntax puts a 1 after some names.
    fn find(&self, name: &str) -> Option<&'a Attribute> {
        self.0.iter().rev().find(|each| each.name.strip_suffix('1').unwrap_or(&each.name) == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn value(&self, name: &str) -> Result<Option<&'a AttributeValue>> {
        self.find(name)
            .map(|found| found.value.as_ref().ok_or_else(|| error!(SYNTAX_ERROR, "{name} requires a parameter")))
            .transpose()
    }

    pub fn name(&self, name: &str) -> Result<Option<QualifiedName>> {
        Ok(match self.value(name)? {
            Some(AttributeValue::Type(written)) => Some(written.name.clone()),
            Some(AttributeValue::Text(text)) => Some(QualifiedName::bare(text, 0)),
            Some(AttributeValue::Operator(operator)) => Some(QualifiedName::bare(&operator.symbol, 0)),
            Some(AttributeValue::SetOf) => bail!(SYNTAX_ERROR, "argument of {name} must be a name"),
            None => None,
        })
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        Ok(self.name(name)?.map(|found| found.name))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        if self.find(name).is_none_or(|found| found.value.is_none()) {
            return Ok(self.has(name));
        }
        let text = self.text(name)?.unwrap_or_default();
        ast::NamedOption { name: name.into(), value: Some(ast::OptionValue::Text(text)), at: 0 }.boolean()
    }

    pub fn ty(&self, cx: &mut Context, name: &str) -> Result<Option<Type>> {
        let written = match self.value(name)? {
            Some(AttributeValue::Type(written)) => written.clone(),
            Some(AttributeValue::Text(text)) => {
                ast::TypeName { name: QualifiedName::bare(text, 0), ..ast::TypeName::system("", 0) }
            }
            Some(AttributeValue::SetOf) => {
                bail!(INVALID_FUNCTION_DEFINITION, "SETOF type not allowed for operator argument")
            }
            Some(AttributeValue::Operator(_)) => bail!(SYNTAX_ERROR, "argument of {name} must be a type name"),
            None => return Ok(None),
        };
        let resolved = super::find::resolve_type(cx, &written).map_err(|mut error| {
            error.position = None;
            error
        });
        resolved.map(Some)
    }
}
