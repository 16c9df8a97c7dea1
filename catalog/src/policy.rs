//! Row-level security.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use types::Oid;

use crate::acl::{PUBLIC, Privileges};
use crate::{Database, Object, Table, ViewQuery};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowSecurity {
    pub enabled: bool,
    /// It binds the table's owner too.
    pub forced: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    pub oid: Oid,
    pub name: String,
    pub table: Oid,
    /// SELECT, INSERT, UPDATE or DELETE. None for all of them.
    pub command: Option<Privileges>,
    /// A row must pass one permissive policy, and all of the others.
    pub permissive: bool,
    pub roles: Vec<Oid>,
    /// For the rows that are found. Each condition is kept as `SELECT FROM table WHERE condition`.
    pub using: Option<ViewQuery>,
    /// For the rows that are written. Without it, they must pass `using`.
    pub check: Option<ViewQuery>,
    pub temporary: bool,
}

impl Database {
    /// In the order of their names.
    pub fn policies(&self, table: Oid) -> Vec<&Arc<Policy>> {
        let all =
            self.mentioning(table).filter_map(|it| if let Object::Policy(policy) = it { Some(policy) } else { None });
        let mut policies: Vec<_> = all.filter(|policy| policy.table == table).collect();
        policies.sort_by_key(|policy| &policy.name);
        policies
    }

    pub fn policies_for(&self, table: Oid, role: Oid, command: Privileges) -> Vec<Arc<Policy>> {
        let applies = |policy: &&Arc<Policy>| {
            policy.command.is_none_or(|own| own == command)
                && policy.roles.iter().any(|&each| each == PUBLIC || self.has_privileges_of(role, each))
        };
        self.policies(table).into_iter().filter(applies).cloned().collect()
    }

    /// Whether the table's policies bind the role.
    pub fn row_security_binds(&self, table: &Table, role: Oid) -> bool {
        table.row_security.enabled
            && !self.roles.has(role, |role| role.bypass_row_security)
            && (table.row_security.forced || !self.has_privileges_of(role, table.owner))
    }
}
