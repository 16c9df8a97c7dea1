//! Rewrite rules.

use super::{QualifiedName, Source, TriggerEvent};

#[derive(Clone, Debug, PartialEq)]
pub struct RuleDefinition {
    pub name: String,
    pub relation: QualifiedName,
    pub change: RuleChange,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RuleChange {
    Create(CreateRule),
    Rename(String),
    Drop { if_exists: bool, cascade: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateRule {
    pub or_replace: bool,
    /// `None` for `SELECT`.
    pub event: Option<TriggerEvent>,
    pub condition: Option<Source>,
    pub instead: bool,
    pub actions: Vec<Source>,
}

impl RuleDefinition {
    pub fn tag(&self) -> &'static str {
        match self.change {
            RuleChange::Create(_) => "CREATE RULE",
            RuleChange::Rename(_) => "ALTER RULE",
            RuleChange::Drop { .. } => "DROP RULE",
        }
    }
}
