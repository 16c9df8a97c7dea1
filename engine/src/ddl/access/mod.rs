//! Roles, privileges and policies, and the checks that every definition passes.

mod defaults;
mod grant;
mod guard;
mod membership;
mod owned;
mod parameter;
mod policy;
mod role;

use parser::ast::AccessDefinition;
use types::Result;

pub(crate) use grant::store as store_grants;
pub(crate) use guard::{put_guarded, require_droppable};
pub(crate) use owned::role_uses;
pub(super) use role::comment_on_role;
pub(crate) use role::keep as keep_role;

use crate::Context;

pub(super) fn execute(cx: &mut Context, definition: &AccessDefinition) -> Result<()> {
    use AccessDefinition::*;
    match definition {
        CreateRole { name, can_login, options } => role::create(cx, name, *can_login, options),
        AlterRole { role, options } => role::alter(cx, role, options),
        AlterGroup { role, adds, members } => role::alter_group(cx, role, *adds, members),
        RenameRole { name, new_name } => role::rename(cx, name, new_name),
        Configure { role, database, change, .. } => role::configure(cx, role.as_ref(), database.as_deref(), change),
        DropRoles { roles, if_exists } => role::drop(cx, roles, *if_exists),
        Membership(change) => membership::execute(cx, change),
        Privileges { change, objects } => grant::execute(cx, change, objects),
        ParameterPrivileges { change, names } => parameter::execute(cx, change, names),
        DefaultPrivileges { roles, schemas, change, kind } => defaults::alter(cx, roles, schemas, change, *kind),
        LargeObjectOwner { oid, owner } => {
            let owner = super::role(cx, owner)?;
            crate::large_object::change_owner(cx, types::Oid(*oid), owner)
        }
        DropOwned { roles, cascade } => owned::drop_owned(cx, roles, *cascade),
        ReassignOwned { roles, to } => owned::reassign(cx, roles, to),
        Policy { name, table, change } => policy::execute(cx, name, table, change),
    }
}
