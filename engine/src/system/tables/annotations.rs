//! Comments and statistics hints.

use catalog::Address;
use types::{Oid, Result, Type};

use super::dependencies::entry;
use crate::system::definitions::StoredExpression;
use crate::system::rows::{array, row};
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 2609,
        name: "pg_description",
        columns: "objoid oid, classoid oid, objsubid int4, description text",
        rows: comments,
    },
    SystemTable {
        oid: 2396,
        name: "pg_shdescription",
        columns: "objoid oid, classoid oid, description text",
        rows: shared_comments,
    },
    SystemTable {
        oid: 3381,
        name: "pg_statistic_ext",
        columns: "oid oid, stxrelid oid, stxname name, stxnamespace oid, stxowner oid, stxkeys int2vector,
            stxstattarget int2, stxkind _char, stxexprs pg_node_tree",
        rows: hints,
    },
];

fn comments(rows: &mut Rows) -> Result<()> {
    let database = rows.database;
    let wanted = rows
        .fixed_oid("objoid")
        .map(|oid| database.constraint(oid).map_or(oid.type_definer(), |(owner, _)| owner.oid()));
    let comments: Vec<_> = match wanted {
        Some(oid) => {
            let dependents = database.dependents(Address::Object(oid));
            dependents.iter().filter_map(|each| database.comment(each.dependent.object())).collect()
        }
        None => database.comments().collect(),
    };
    for comment in comments {
        let (class, oid, column) = entry(database, comment.on);
        row!(rows, objoid: oid, classoid: class, objsubid: column, description: &comment.name);
    }
    Ok(())
}

fn shared_comments(rows: &mut Rows) -> Result<()> {
    let catalog = rows.environment.cluster_catalog();
    let databases = catalog.databases().map(|database| (database.oid(), Oid(1262), &database.info.comment));
    let roles = catalog.roles().map(|role| (role.oid, Oid(1260), &role.comment));
    for (oid, class, comment) in databases.chain(roles).filter(|(.., comment)| comment.is_some()) {
        row!(rows, objoid: oid, classoid: class, description: comment.as_ref());
    }
    Ok(())
}

fn hints(rows: &mut Rows) -> Result<()> {
    for hint in rows.database.statistics_hints() {
        row!(rows,
            oid: hint.oid,
            stxrelid: hint.table,
            stxname: &hint.name,
            stxnamespace: hint.schema,
            stxowner: hint.owner,
            stxkeys: array(Type::INT2VECTOR, hint.columns.iter().map(|position| position + 1)),
            stxstattarget: hint.target,
            stxkind: array(Type::CHAR_ARRAY, hint.kinds.iter().copied()),
            stxexprs: (!hint.expressions.is_empty()).then(|| StoredExpression::Statistics { hint: hint.oid }.to_string()),
        );
    }
    Ok(())
}
