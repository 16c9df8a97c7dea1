//! Tables that clients query about kinds of object which cannot be created, and which therefore have no rows.

use types::Result;

use crate::system::{Rows, SystemTable};

fn none(_: &mut Rows) -> Result<()> {
    Ok(())
}

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 1261,
        name: "pg_auth_members",
        columns: "oid oid, roleid oid, member oid, grantor oid, admin_option bool, inherit_option bool,
                  set_option bool",
        rows: none,
    },
    SystemTable {
        oid: 2964,
        name: "pg_db_role_setting",
        columns: "setdatabase oid, setrole oid, setconfig _text",
        rows: none,
    },
    SystemTable {
        oid: 826,
        name: "pg_default_acl",
        columns: "oid oid, defaclrole oid, defaclnamespace oid, defaclobjtype char, defaclacl _aclitem",
        rows: none,
    },
    SystemTable {
        oid: 3466,
        name: "pg_event_trigger",
        columns: "oid oid, evtname name, evtevent name, evtowner oid, evtfoid oid, evtenabled char, evttags _text",
        rows: none,
    },
    SystemTable {
        oid: 2328,
        name: "pg_foreign_data_wrapper",
        columns: "oid oid, fdwname name, fdwowner oid, fdwhandler oid, fdwvalidator oid, fdwacl _aclitem,
                  fdwoptions _text",
        rows: none,
    },
    SystemTable {
        oid: 1417,
        name: "pg_foreign_server",
        columns: "oid oid, srvname name, srvowner oid, srvfdw oid, srvtype text, srvversion text, srvacl _aclitem,
                  srvoptions _text",
        rows: none,
    },
    SystemTable {
        oid: 3118,
        name: "pg_foreign_table",
        columns: "ftrelid oid, ftserver oid, ftoptions _text",
        rows: none,
    },
    SystemTable {
        oid: 2995,
        name: "pg_largeobject_metadata",
        columns: "oid oid, lomowner oid, lomacl _aclitem",
        rows: none,
    },
    SystemTable { oid: 6243, name: "pg_parameter_acl", columns: "oid oid, parname text, paracl _aclitem", rows: none },
    SystemTable {
        oid: 3256,
        name: "pg_policy",
        columns: "oid oid, polname name, polrelid oid, polcmd char, polpermissive bool, polroles _oid,
                  polqual pg_node_tree, polwithcheck pg_node_tree",
        rows: none,
    },
    SystemTable {
        oid: 6104,
        name: "pg_publication",
        columns: "oid oid, pubname name, pubowner oid, puballtables bool, pubinsert bool, pubupdate bool,
                  pubdelete bool, pubtruncate bool, pubviaroot bool, pubgencols char",
        rows: none,
    },
    SystemTable {
        oid: 6237,
        name: "pg_publication_namespace",
        columns: "oid oid, pnpubid oid, pnnspid oid",
        rows: none,
    },
    SystemTable {
        oid: 6106,
        name: "pg_publication_rel",
        columns: "oid oid, prpubid oid, prrelid oid, prqual pg_node_tree, prattrs int2vector",
        rows: none,
    },
    SystemTable {
        oid: 3596,
        name: "pg_seclabel",
        columns: "objoid oid, classoid oid, objsubid int4, provider text, label text",
        rows: none,
    },
    SystemTable {
        oid: 3592,
        name: "pg_shseclabel",
        columns: "objoid oid, classoid oid, provider text, label text",
        rows: none,
    },
    SystemTable {
        oid: 3576,
        name: "pg_transform",
        columns: "oid oid, trftype oid, trflang oid, trffromsql regproc, trftosql regproc",
        rows: none,
    },
    SystemTable {
        oid: 2620,
        name: "pg_trigger",
        columns: "oid oid, tgrelid oid, tgparentid oid, tgname name, tgfoid oid, tgtype int2, tgenabled char,
                  tgisinternal bool, tgconstrrelid oid, tgconstrindid oid, tgconstraint oid, tgdeferrable bool,
                  tginitdeferred bool, tgnargs int2, tgattr int2vector, tgargs bytea, tgqual pg_node_tree,
                  tgoldtable name, tgnewtable name",
        rows: none,
    },
    SystemTable {
        oid: 3602,
        name: "pg_ts_config",
        columns: "oid oid, cfgname name, cfgnamespace oid, cfgowner oid, cfgparser oid",
        rows: none,
    },
    SystemTable {
        oid: 3600,
        name: "pg_ts_dict",
        columns: "oid oid, dictname name, dictnamespace oid, dictowner oid, dicttemplate oid, dictinitoption text",
        rows: none,
    },
    SystemTable {
        oid: 3601,
        name: "pg_ts_parser",
        columns: "oid oid, prsname name, prsnamespace oid, prsstart regproc, prstoken regproc, prsend regproc,
                  prsheadline regproc, prslextype regproc",
        rows: none,
    },
    SystemTable {
        oid: 3764,
        name: "pg_ts_template",
        columns: "oid oid, tmplname name, tmplnamespace oid, tmplinit regproc, tmpllexize regproc",
        rows: none,
    },
];
