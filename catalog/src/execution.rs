//! Who may call a function.

use functions::{FunctionRef, RoutineForm};
use types::{CompareOp, Oid, Result, Type};

use crate::acl::{Acl, AclItem, Held, Privileges};
use crate::role::predefined;
use crate::{AclKind, Address, Database, Securable, oids};

/// How the names of the built-in functions begin that only superusers may call until others are granted them.
const PRIVATE: &str = "pg_read_file pg_read_binary_file pg_stat_file pg_ls_ pg_reload_conf pg_rotate_logfile \
    pg_current_logfile pg_stat_reset pg_stat_have_stats pg_stat_statements_reset pg_switch_wal pg_backup_ \
    pg_create_restore_point pg_promote pg_wal_replay_ pg_log_ pg_hba_file_rules pg_ident_file_mappings \
    pg_show_all_file_settings pg_config pg_buffercache_ lo_import lo_export";
/// Those of them that `pg_monitor` is granted from the start.
const MONITORING: [&str; 4] =
    ["pg_ls_waldir", "pg_current_logfile", "pg_buffercache_summary", "pg_buffercache_usage_counts"];

fn key(name: &str, args: &[Type]) -> String {
    format!("{name}{:?}", args.iter().map(|ty| ty.oid().0).collect::<Vec<_>>())
}

#[inline]
fn is_private(name: &str) -> bool {
    (name.starts_with("pg_") || name.starts_with("lo_")) && PRIVATE.split(' ').any(|start| name.starts_with(start))
}

/// The list that a built-in function starts with, where that is not the default.
pub fn initial_function_acl(function: FunctionRef) -> Option<Acl> {
    let item = |grantee| AclItem { grantee, grantor: oids::SUPERUSER, held: Held::plain(Privileges::EXECUTE) };
    let monitor = MONITORING.contains(&function.name).then_some(predefined::MONITOR);
    is_private(function.name).then(|| Acl([oids::SUPERUSER].into_iter().chain(monitor).map(item).collect()))
}

impl Database {
    pub fn function_securable(&self, function: FunctionRef) -> Securable {
        let mut subject = self.built_in_securable(function.name, &function.args);
        subject.acl = subject.acl.or_else(|| initial_function_acl(function));
        subject
    }

    fn built_in_securable(&self, name: &str, args: &[Type]) -> Securable {
        let key = key(name, args);
        let stored = self.function_grants(&key);
        Securable {
            kind: AclKind::Routine,
            on: stored.map_or(Address::Object(Oid::INVALID), |grants| grants.on),
            owner: oids::SUPERUSER,
            noun: "function",
            name: name.into(),
            acl: stored.map(|grants| grants.acl.clone()),
            key,
        }
    }

    /// The evaluator asks before each call, so the usual answer takes a few comparisons.
    #[inline]
    pub fn require_execute(&self, role: Oid, function: FunctionRef) -> Result<()> {
        match function.routine {
            None if !self.has_function_grants() && !is_private(function.name) => Ok(()),
            _ => self.require_listed(role, function),
        }
    }

    fn require_listed(&self, role: Oid, function: FunctionRef) -> Result<()> {
        let Some(routine) = function.routine else {
            let is_listed = self.all_function_grants().any(|grants| grants.name.starts_with(function.name));
            if !is_listed && !is_private(function.name) {
                return Ok(());
            }
            return self.require(role, &self.function_securable(function), Privileges::EXECUTE);
        };
        if self.grants_on(Address::Object(routine.oid)).is_some() {
            self.require_on(role, routine.oid, Privileges::EXECUTE)?;
        }
        // An aggregate calls its parts in its owner's name.
        let RoutineForm::Aggregate(fold) = &routine.form else { return Ok(()) };
        let owner = self.routine(routine.oid).map_or(role, |found| found.owner);
        fold.finish.into_iter().chain([fold.transition]).try_for_each(|part| self.require_execute(owner, part))
    }

    /// The evaluator compares without a function, but one of a name such as `int4lt` stands for each comparison.
    pub fn require_comparison(&self, role: Oid, ty: Type, op: CompareOp) -> Result<()> {
        let suffix = match op {
            CompareOp::Eq => "eq",
            CompareOp::Ne => "ne",
            CompareOp::Lt => "lt",
            CompareOp::Le => "le",
            CompareOp::Gt => "gt",
            CompareOp::Ge => "ge",
        };
        let ending = key(suffix, &[ty, ty]);
        self.all_function_grants().filter_map(|grants| grants.name.strip_suffix(&ending)).try_for_each(|start| {
            self.require(role, &self.built_in_securable(&format!("{start}{suffix}"), &[ty, ty]), Privileges::EXECUTE)
        })
    }
}
