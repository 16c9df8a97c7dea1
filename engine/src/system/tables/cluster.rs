//! What all databases share.

use types::Result;

use crate::system::rows::row;
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 1262,
        name: "pg_database",
        columns: "oid oid, datname name, datdba oid, encoding int4 = 6, datlocprovider char = c, datistemplate bool,
                  datallowconn bool, dathasloginevt bool, datconnlimit int4, datfrozenxid xid, datminmxid xid,
                  dattablespace oid = 1663, datcollate text = C.UTF-8, datctype text = C.UTF-8, datlocale text,
                  daticurules text, datcollversion text, datacl _aclitem",
        rows: databases,
    },
    SystemTable {
        oid: 1213,
        name: "pg_tablespace",
        columns: "oid oid, spcname name, spcowner oid = 10, spcacl _aclitem, spcoptions _text",
        rows: tablespaces,
    },
];

fn databases(rows: &mut Rows) -> Result<()> {
    for info in rows.environment.cluster_catalog().databases().map(|database| &database.info) {
        use types::collation::Provider;
        let rules = info.collation.rules();
        let libc_locale =
            rules.filter(|rules| rules.provider == Provider::Libc).map_or("C.UTF-8", |rules| &rules.locale);
        row!(rows,
            oid: info.oid,
            datname: &info.name,
            datdba: info.owner,
            datacl: rows.acl(info.acl.as_ref()),
            datistemplate: info.is_template,
            datallowconn: info.allow_connections,
            datconnlimit: info.connection_limit,
            datlocprovider: rules.map_or('c', |rules| char::from(rules.provider as u8)),
            datcollate: libc_locale,
            datctype: libc_locale,
            datlocale: rules.filter(|rules| rules.provider != Provider::Libc).map(|rules| rules.locale.as_str()),
        );
    }
    Ok(())
}

fn tablespaces(rows: &mut Rows) -> Result<()> {
    row!(rows, oid: 1663, spcname: "pg_default");
    row!(rows, oid: 1664, spcname: "pg_global");
    Ok(())
}
