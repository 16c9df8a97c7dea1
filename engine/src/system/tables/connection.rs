//! The state of the connection that asks.

use types::{Result, Type};

use crate::system::rows::{array, array_or_null, row};
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 12104,
        name: "pg_settings",
        columns: "name text, setting text, unit text, category text, short_desc text, extra_desc text, context text,
                  vartype text, source text, min_val text, max_val text, enumvals _text, boot_val text,
                  reset_val text, sourcefile text, sourceline int4 = null, pending_restart bool",
        rows: settings,
    },
    SystemTable {
        oid: 12095,
        name: "pg_prepared_statements",
        columns: "name text, statement text, prepare_time timestamptz, parameter_types _regtype,
                  result_types _regtype, from_sql bool, generic_plans int8 = null, custom_plans int8 = null",
        rows: prepared_statements,
    },
    SystemTable {
        oid: 12077,
        name: "pg_cursors",
        columns: "name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool,
                  creation_time timestamptz",
        rows: cursors,
    },
];

fn settings(rows: &mut Rows) -> Result<()> {
    let pending = rows.environment.cluster.operation.loaded.read().pending_restart.clone();
    for setting in rows.environment.setting_rows() {
        row!(rows,
            pending_restart: pending.iter().any(|name| **name == setting.name),
            name: setting.name,
            setting: setting.setting,
            unit: setting.unit,
            category: setting.category,
            short_desc: setting.short_desc,
            context: setting.context,
            vartype: setting.vartype,
            source: setting.source,
            min_val: setting.min_val,
            max_val: setting.max_val,
            enumvals: array_or_null(Type::TEXT_ARRAY, setting.enumvals),
            boot_val: setting.boot_val,
            reset_val: setting.reset_val,
        );
    }
    Ok(())
}

fn prepared_statements(rows: &mut Rows) -> Result<()> {
    for prepared in rows.environment.prepared_statements() {
        row!(rows,
            name: prepared.name,
            statement: prepared.statement,
            prepare_time: prepared.prepare_time,
            parameter_types: array(Type::REGTYPE_ARRAY, prepared.parameter_types),
            result_types: prepared.result_types.map(|types| array(Type::REGTYPE_ARRAY, types)),
            from_sql: prepared.from_sql,
        );
    }
    Ok(())
}

fn cursors(rows: &mut Rows) -> Result<()> {
    for cursor in rows.environment.cursors() {
        row!(rows,
            name: cursor.name,
            statement: cursor.statement,
            is_holdable: cursor.is_holdable,
            is_binary: cursor.is_binary,
            is_scrollable: cursor.is_scrollable,
            creation_time: cursor.creation_time,
        );
    }
    Ok(())
}
