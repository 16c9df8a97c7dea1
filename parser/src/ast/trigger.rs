//! Statements about triggers.

use super::{Expr, QualifiedName};

#[derive(Clone, Debug, PartialEq)]
pub enum TriggerDefinition {
    Create(Box<CreateTrigger>),
    Rename { name: String, relation: QualifiedName, new_name: String },
    Drop { name: String, relation: QualifiedName, if_exists: bool, cascade: bool },
}

impl TriggerDefinition {
    pub fn tag(&self) -> &'static str {
        match self {
            Self::Create(_) => "CREATE TRIGGER",
            Self::Rename { .. } => "ALTER TRIGGER",
            Self::Drop { .. } => "DROP TRIGGER",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTrigger {
    pub name: String,
    pub or_replace: bool,
    pub timing: TriggerTiming,
    pub events: Vec<TriggerEvent>,
    /// `UPDATE OF`
    pub columns: Vec<String>,
    pub relation: QualifiedName,
    pub constraint: Option<TriggerConstraint>,
    pub transitions: Vec<Transition>,
    pub for_each_row: bool,
    pub condition: Option<Expr>,
    pub function: QualifiedName,
    pub arguments: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerTiming {
    Before,
    After,
    InsteadOf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerEvent {
    Insert,
    Delete,
    Update,
    Truncate,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TriggerConstraint {
    pub other_table: Option<QualifiedName>,
    pub deferrable: bool,
    pub initially_deferred: bool,
}

/// One part of `REFERENCING`.
#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    pub is_old: bool,
    pub is_table: bool,
    pub name: String,
}

/// `ENABLE TRIGGER` or `DISABLE TRIGGER`
#[derive(Clone, Debug, PartialEq)]
pub struct TriggerSwitch {
    pub which: WhichTriggers,
    pub firing: TriggerFiring,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WhichTriggers {
    Named(String),
    /// A rule is switched as a trigger is.
    Rule(String),
    User,
    /// Foreign keys too.
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerFiring {
    Origin,
    Replica,
    Always,
    Disabled,
}
