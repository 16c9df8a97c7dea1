//! Roles, privileges and policies.

use catalog::{Acl, AclKind, Address, Object, Privileges, initial_function_acl};
use types::{Oid, Result, Type, Value};

use super::entry;
use crate::system::acl_text;
use crate::system::definitions::StoredExpression;
use crate::system::names::numbered_functions;
use crate::system::rows::{array, row};
use crate::system::{Rows, SystemTable};

const PG_AUTHID: Oid = Oid(1260);

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: PG_AUTHID.0,
        name: "pg_authid",
        columns: "oid oid, rolname name, rolsuper bool, rolinherit bool, rolcreaterole bool, rolcreatedb bool,
                  rolcanlogin bool, rolreplication bool, rolbypassrls bool, rolconnlimit int4, rolpassword text,
                  rolvaliduntil timestamptz",
        rows: roles,
    },
    SystemTable {
        oid: 1261,
        name: "pg_auth_members",
        columns: "oid oid, roleid oid, member oid, grantor oid, admin_option bool, inherit_option bool, set_option bool",
        rows: memberships,
    },
    SystemTable {
        oid: 2964,
        name: "pg_db_role_setting",
        columns: "setdatabase oid, setrole oid, setconfig _text",
        rows: settings,
    },
    SystemTable {
        oid: 6243,
        name: "pg_parameter_acl",
        columns: "oid oid, parname text, paracl _aclitem",
        rows: parameters,
    },
    SystemTable {
        oid: 826,
        name: "pg_default_acl",
        columns: "oid oid, defaclrole oid, defaclnamespace oid, defaclobjtype char, defaclacl _aclitem",
        rows: default_grants,
    },
    SystemTable {
        oid: 3256,
        name: "pg_policy",
        columns: "oid oid, polname name, polrelid oid, polcmd char, polpermissive bool, polroles _oid,
                  polqual pg_node_tree, polwithcheck pg_node_tree",
        rows: policies,
    },
    SystemTable {
        oid: 1214,
        name: "pg_shdepend",
        columns: "dbid oid, classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, deptype char",
        rows: role_uses,
    },
    SystemTable {
        oid: 3394,
        name: "pg_init_privs",
        columns: "objoid oid, classoid oid, objsubid int4, privtype char = i, initprivs _aclitem",
        rows: initial_privileges,
    },
];

impl Rows<'_> {
    pub fn acl(&self, acl: Option<&Acl>) -> Option<Value> {
        acl.map(|acl| acl_text::to_value(&self.database.roles, acl))
    }

    pub fn acl_of(&self, oid: Oid) -> Option<Value> {
        self.acl(self.database.acl_of(Address::Object(oid)).as_ref())
    }
}

fn roles(rows: &mut Rows) -> Result<()> {
    for role in rows.database.roles.all() {
        row!(rows,
            oid: role.oid, rolname: &role.name, rolsuper: role.superuser, rolinherit: role.inherit,
            rolcreaterole: role.create_role, rolcreatedb: role.create_database, rolcanlogin: role.can_login,
            rolreplication: role.replication, rolbypassrls: role.bypass_row_security,
            rolconnlimit: role.connection_limit, rolpassword: role.verifier.as_ref(), rolvaliduntil: role.valid_until,
        );
    }
    Ok(())
}

fn memberships(rows: &mut Rows) -> Result<()> {
    for (role, each) in rows.database.roles.all().flat_map(|role| role.members.iter().map(|each| (role.oid, each))) {
        row!(rows,
            oid: each.oid, roleid: role, member: each.member, grantor: each.grantor,
            admin_option: each.admin, inherit_option: each.inherit, set_option: each.set,
        );
    }
    Ok(())
}

fn settings(rows: &mut Rows) -> Result<()> {
    let catalog = rows.environment.cluster_catalog();
    let of_databases = catalog.databases().map(|database| (database.oid(), Oid::INVALID, &database.info.settings));
    let for_all = (Oid::INVALID, Oid::INVALID, &rows.database.roles.server_wide().settings);
    let of_roles =
        catalog.roles().flat_map(|role| role.settings.iter().map(|(database, list)| (*database, role.oid, list)));
    for (database, role, list) in of_databases.chain(of_roles).chain([for_all]) {
        if !list.is_empty() && (database == Oid::INVALID || catalog.database(database).is_some()) {
            let list = array(Type::TEXT_ARRAY, list.iter().map(|(name, value)| format!("{name}={value}")));
            row!(rows, setdatabase: database, setrole: role, setconfig: list);
        }
    }
    Ok(())
}

fn parameters(rows: &mut Rows) -> Result<()> {
    for each in &rows.database.roles.server_wide().parameters {
        row!(rows, oid: each.oid, parname: &each.name, paracl: rows.acl(Some(&each.acl)));
    }
    Ok(())
}

fn default_grants(rows: &mut Rows) -> Result<()> {
    for each in rows.database.all_default_grants() {
        let letter = AclKind::ALL.iter().find(|(kind, _)| *kind == each.kind).map(|(_, letter)| *letter);
        row!(rows,
            oid: each.oid, defaclrole: each.role, defaclnamespace: each.schema.unwrap_or_default(),
            defaclobjtype: if each.kind == AclKind::Sequence { Some('S') } else { letter },
            defaclacl: rows.acl(Some(&each.acl)),
        );
    }
    Ok(())
}

fn policies(rows: &mut Rows) -> Result<()> {
    for object in rows.objects("oid") {
        let Object::Policy(policy) = object else { continue };
        let condition = |is_check| StoredExpression::Policy { policy: policy.oid, is_check }.to_string();
        row!(rows,
            oid: policy.oid, polname: &policy.name, polrelid: policy.table,
            polcmd: policy.command.into_iter().flat_map(Privileges::each).next().map_or('*', |(_, letter, _)| letter),
            polpermissive: policy.permissive, polroles: array(Type::OID_ARRAY, policy.roles.iter().copied()),
            polqual: policy.using.as_ref().map(|_| condition(false)),
            polwithcheck: policy.check.as_ref().map(|_| condition(true)),
        );
    }
    Ok(())
}

fn role_uses(rows: &mut Rows) -> Result<()> {
    let catalog = rows.environment.cluster_catalog();
    for each in crate::ddl::role_uses(catalog) {
        let oid = each.object.object();
        let (class, object, part) = match catalog.database(each.database) {
            Some(database) => entry(database, each.object),
            None if rows.database.roles.server_wide().parameters.iter().any(|it| it.oid == oid) => (Oid(6243), oid, 0),
            None => (Oid(if catalog.database(oid).is_some() { 1262 } else { 1261 }), oid, 0),
        };
        row!(rows,
            dbid: each.database, classid: class, objid: object, objsubid: part, refclassid: PG_AUTHID,
            refobjid: each.role, deptype: each.kind,
        );
    }
    Ok(())
}

fn initial_privileges(rows: &mut Rows) -> Result<()> {
    let database = rows.database;
    let objects =
        database.objects().map(|it| (entry(database, Address::Object(it.oid())).0, it.oid(), it.initial_acl()));
    let functions = numbered_functions().map(|(oid, function)| (Oid(1255), oid, initial_function_acl(function)));
    for (class, oid, acl) in objects.chain(functions).filter(|(.., acl)| acl.is_some()) {
        row!(rows, objoid: oid, classoid: class, initprivs: rows.acl(acl.as_ref()));
    }
    Ok(())
}
