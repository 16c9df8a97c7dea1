//! Rewrite rules.

use serde::{Deserialize, Serialize};
use types::Oid;

use crate::{TriggerEvent, ViewQuery};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub oid: Oid,
    pub name: String,
    /// A table or a view.
    pub relation: Oid,
    pub temporary: bool,
    pub event: TriggerEvent,
    pub instead: bool,
    pub firing: crate::Firing,
    /// Its text is an expression.
    pub condition: Option<ViewQuery>,
    /// The text of each is a statement.
    pub actions: Vec<ViewQuery>,
    /// The action that has a RETURNING list.
    pub returning: Option<usize>,
}

impl Rule {
    /// The condition and each action list OLD and NEW among their relations, at these places beyond the text.
    pub const OLD_PLACE: usize = u32::MAX as usize - 1;
    pub const NEW_PLACE: usize = u32::MAX as usize;

    /// Whether no row is left to the statement itself.
    pub fn replaces(&self) -> bool {
        self.instead && self.condition.is_none()
    }
}
