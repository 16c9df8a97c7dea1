//! `CREATE`, `ALTER` and `DROP POLICY`.

use catalog::{Address, PUBLIC, Policy, Privileges, Relation, ViewQuery};
use parser::ast::{PolicyChange, PolicyTerms, QualifiedName, Source};
use planner::bind;
use storage::LockMode;
use types::{Result, SqlState, bail, error};

use super::grant;
use crate::Context;
use crate::ddl::lookup::{self, Need};
use crate::ddl::{drop, skip_or_fail};
use crate::system::qualified_name;
use crate::transaction::warning;

pub(super) fn execute(cx: &mut Context, name: &str, table: &QualifiedName, change: &PolicyChange) -> Result<()> {
    let (need, if_exists) = match change {
        PolicyChange::Drop { if_exists } => (Need::Parts, *if_exists),
        _ => (Need::Ownership, false),
    };
    let relation = match lookup::find_with(cx, table, LockMode::AccessExclusive, need)? {
        Some(relation) if relation.noun() == "table" => relation,
        Some(other) => bail!(WRONG_OBJECT_TYPE, "\"{}\" is not a table", other.name()),
        None => return skip_or_fail(cx, if_exists, lookup::undefined_relation(cx, table)),
    };
    let (database, table) = (cx.catalog(), relation.name());
    let find = |name: &str| database.policies(relation.oid()).into_iter().find(|policy| policy.name == name);
    let claim = |name: &str| match find(name) {
        Some(_) => Err(error!(DUPLICATE_OBJECT, "policy \"{name}\" for table \"{table}\" already exists")),
        None => Ok(name.to_owned()),
    };
    let policy = match (change, find(name)) {
        (PolicyChange::Create { permissive, command, terms }, _) => {
            let blank = Policy {
                oid: cx.new_oid()?,
                name: name.into(),
                table: relation.oid(),
                command: command.and_then(Privileges::named),
                permissive: *permissive,
                roles: vec![PUBLIC],
                using: None,
                check: None,
                temporary: relation.is_temporary(),
            };
            with_terms(cx, blank, &relation, terms).and_then(|policy| claim(name).map(|_| policy))?
        }
        (_, None) => {
            let missing = error!(UNDEFINED_OBJECT, "policy \"{name}\" for table \"{table}\" does not exist");
            return skip_or_fail(cx, if_exists, missing);
        }
        (PolicyChange::Drop { .. }, Some(old)) => return drop::drop_all(cx, &[Address::Object(old.oid)], false),
        (PolicyChange::Rename(name), Some(old)) => Policy { name: claim(name)?, ..Policy::clone(old) },
        (PolicyChange::Alter(terms), Some(old)) => with_terms(cx, Policy::clone(old), &relation, terms)?,
    };
    cx.put(policy)
}

fn with_terms(cx: &mut Context, mut policy: Policy, table: &Relation, terms: &PolicyTerms) -> Result<Policy> {
    if terms.check.is_some() && matches!(policy.command, Some(Privileges::SELECT | Privileges::DELETE)) {
        bail!(SYNTAX_ERROR, "WITH CHECK cannot be applied to SELECT or DELETE");
    }
    if terms.using.is_some() && policy.command == Some(Privileges::INSERT) {
        bail!(SYNTAX_ERROR, "only WITH CHECK expression allowed for INSERT");
    }
    match grant::grantees(cx, &terms.roles)? {
        roles if roles.len() > 1 && roles.contains(&PUBLIC) => {
            cx.notice(warning(SqlState::INVALID_PARAMETER_VALUE, "ignoring specified roles other than PUBLIC"));
            policy.roles = vec![PUBLIC];
        }
        roles if !roles.is_empty() => policy.roles = roles,
        _ => {}
    }
    for (written, stored) in [(&terms.using, &mut policy.using), (&terms.check, &mut policy.check)] {
        if let Some(written) = written {
            *stored = Some(define(cx, table, written)?);
        }
    }
    Ok(policy)
}

fn define(cx: &mut Context, table: &Relation, condition: &Source) -> Result<ViewQuery> {
    let start = format!("SELECT FROM ONLY {} WHERE ", qualified_name(&cx.catalog(), table));
    cx.with_host(|host| bind::define_policy(host, &format!("{start}{}", condition.text))).map_err(|mut error| {
        let inside = error.position.and_then(|position| position.checked_sub(start.len()));
        error.position = inside.zip(condition.at).map(|(inside, at)| at + inside);
        error
    })
}
