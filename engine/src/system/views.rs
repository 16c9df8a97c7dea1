//! The system views that are queries over system tables.

use catalog::{View, ViewQuery, oids};
use types::Oid;

use super::catalog_columns;

/// The OID, the name, the columns and the query.
const VIEWS: &[(u32, &str, &str, &str)] = &[
    (
        12000,
        "pg_roles",
        "rolname name, rolsuper bool, rolinherit bool, rolcreaterole bool, rolcreatedb bool, rolcanlogin bool,
         rolreplication bool, rolconnlimit int4, rolpassword text, rolvaliduntil timestamptz, rolbypassrls bool,
         rolconfig _text, oid oid",
        "SELECT rolname, rolsuper, rolinherit, rolcreaterole, rolcreatedb, rolcanlogin, rolreplication, rolconnlimit,
                '********'::text, rolvaliduntil, rolbypassrls, NULL::text[], oid
         FROM pg_authid",
    ),
    (
        12014,
        "pg_user",
        "usename name, usesysid oid, usecreatedb bool, usesuper bool, userepl bool, usebypassrls bool, passwd text,
         valuntil timestamptz, useconfig _text",
        "SELECT rolname, oid, rolcreatedb, rolsuper, rolreplication, rolbypassrls, rolpassword, rolvaliduntil, rolconfig
         FROM pg_roles WHERE rolcanlogin",
    ),
    (
        12028,
        "pg_views",
        "schemaname name, viewname name, viewowner name, definition text",
        "SELECT n.nspname, c.relname, pg_get_userbyid(c.relowner), pg_get_viewdef(c.oid)
         FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'v'",
    ),
    (
        12033,
        "pg_tables",
        "schemaname name, tablename name, tableowner name, tablespace name, hasindexes bool, hasrules bool,
         hastriggers bool, rowsecurity bool",
        "SELECT n.nspname, c.relname, pg_get_userbyid(c.relowner), NULL::name, c.relhasindex, c.relhasrules,
                c.relhastriggers, c.relrowsecurity
         FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'r'",
    ),
    (
        12043,
        "pg_indexes",
        "schemaname name, tablename name, indexname name, tablespace name, indexdef text",
        "SELECT n.nspname, t.relname, i.relname, NULL::name, pg_get_indexdef(i.oid)
         FROM pg_index x JOIN pg_class i ON i.oid = x.indexrelid JOIN pg_class t ON t.oid = x.indrelid
              JOIN pg_namespace n ON n.oid = t.relnamespace",
    ),
    (
        12048,
        "pg_sequences",
        "schemaname name, sequencename name, sequenceowner name, data_type regtype, start_value int8, min_value int8,
         max_value int8, increment_by int8, cycle bool, cache_size int8, last_value int8",
        "SELECT n.nspname, c.relname, pg_get_userbyid(c.relowner), s.seqtypid::regtype, s.seqstart, s.seqmin, s.seqmax,
                s.seqincrement, s.seqcycle, s.seqcache, pg_sequence_last_value(c.oid::regclass)
         FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace",
    ),
    (
        12081,
        "pg_available_extensions",
        "name name, default_version text, installed_version text, comment text",
        "SELECT a.name, a.default_version, e.extversion, a.comment
         FROM pg_available_extensions() a LEFT JOIN pg_extension e ON e.extname = a.name",
    ),
];

pub(super) fn all() -> impl Iterator<Item = View> {
    VIEWS.iter().map(|&(oid, name, columns, sql)| View {
        oid: Oid(oid),
        name: name.into(),
        schema: oids::PG_CATALOG,
        owner: oids::SUPERUSER,
        columns: catalog_columns(columns),
        query: ViewQuery { sql: sql.into(), ..ViewQuery::default() },
        ..View::default()
    })
}
