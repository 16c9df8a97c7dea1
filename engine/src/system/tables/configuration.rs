//! The configuration files as they are now, so that a change can be checked before a reload.

use types::{Error, Result, Type};

use crate::operator::{AccessRule, NameMapping};
use crate::system::rows::{array, array_or_null, row};
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable { oid: 12130, name: "pg_config", columns: "name text, setting text", rows: installation },
    SystemTable {
        oid: 12110,
        name: "pg_file_settings",
        columns: "sourcefile text, sourceline int4 = null, seqno int4, name text, setting text, applied bool, error text",
        rows: settings,
    },
    SystemTable {
        oid: 12114,
        name: "pg_hba_file_rules",
        columns: "rule_number int4 = null, file_name text, line_number int4 = null,
                  type text, database _text, user_name _text,
                  address text, netmask text, auth_method text, options _text, error text",
        rows: access_rules,
    },
    SystemTable {
        oid: 12118,
        name: "pg_ident_file_mappings",
        columns: "map_number int4 = null, file_name text, line_number int4 = null, map_name text, sys_name text,
                  pg_username text, error text",
        rows: name_mappings,
    },
];

fn describe(fault: &Error) -> String {
    fault
        .context
        .iter()
        .fold(fault.message.clone(), |message, place| format!("{message}, in {}", place.replace('\n', ", in ")))
}

fn settings(rows: &mut Rows) -> Result<()> {
    let operator = rows.environment.cluster.operation.operator.get();
    let review = || operator.and_then(|operator| operator.sources()).map(|sources| sources.review());
    let (lines, fault) = runtime::blocking(review).unwrap_or_default();
    let is_sound = fault.is_none() && lines.iter().all(|(_, fault)| fault.is_none());
    for (number, (each, fault)) in (1..).zip(&lines) {
        let is_last = lines[number..].iter().all(|(later, _)| !later.name.eq_ignore_ascii_case(&each.name));
        row!(rows,
            sourcefile: each.file.display().to_string(), sourceline: each.line, seqno: number, name: &each.name,
            setting: &each.value, applied: is_sound && is_last, error: fault.as_ref().map(describe),
        );
    }
    fault.iter().for_each(|fault| row!(rows, seqno: lines.len() + 1, error: describe(fault)));
    Ok(())
}

/// A fault in either file becomes the only row.
fn read_access(rows: &mut Rows) -> (Vec<AccessRule>, Vec<NameMapping>) {
    let Some(operator) = rows.environment.cluster.operation.operator.get() else { return Default::default() };
    runtime::blocking(|| operator.access()).inspect_err(|fault| row!(rows, error: describe(fault))).unwrap_or_default()
}

fn access_rules(rows: &mut Rows) -> Result<()> {
    for (number, rule) in (1..).zip(read_access(rows).0) {
        row!(rows,
            rule_number: number,
            file_name: rule.file,
            line_number: rule.line,
            type: rule.kind,
            database: array(Type::TEXT_ARRAY, rule.databases),
            user_name: array(Type::TEXT_ARRAY, rule.users),
            address: rule.address,
            netmask: rule.netmask,
            auth_method: rule.method,
            options: array_or_null(Type::TEXT_ARRAY, rule.options),
        );
    }
    Ok(())
}

fn name_mappings(rows: &mut Rows) -> Result<()> {
    for (number, each) in (1..).zip(read_access(rows).1) {
        row!(rows,
            map_number: number, file_name: each.file, line_number: each.line, map_name: each.map,
            sys_name: each.outside, pg_username: each.role,
        );
    }
    Ok(())
}

/// There are no headers, libraries or shared files to point to.
fn installation(rows: &mut Rows) -> Result<()> {
    let environment = rows.environment;
    if !environment.catalog().roles.is_superuser(environment.user()) {
        types::bail!(INSUFFICIENT_PRIVILEGE, "permission denied for view pg_config");
    }
    let program = std::env::current_exe()?;
    row!(rows, name: "BINDIR", setting: program.parent().map(|folder| folder.display().to_string()));
    row!(rows, name: "VERSION", setting: format!("PostgreSQL {}", environment.settings.get("server_version")?.1));
    Ok(())
}
