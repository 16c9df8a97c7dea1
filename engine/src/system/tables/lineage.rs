//! Partitioning and inheritance.

use catalog::{PartitionBound, Relation, Strategy};
use types::{Oid, Result, Type};

use super::built_ins::collation_of;
use crate::system::definitions::StoredExpression;
use crate::system::rows::{array, row};
use crate::system::{Rows, SystemTable, operator_classes};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 2611,
        name: "pg_inherits",
        columns: "inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool",
        rows: inherits,
    },
    SystemTable {
        oid: 3350,
        name: "pg_partitioned_table",
        columns: "partrelid oid, partstrat char, partnatts int2, partdefid oid, partattrs int2vector,
                  partclass oidvector, partcollation oidvector, partexprs pg_node_tree",
        rows: partitioned_tables,
    },
];

fn inherits(rows: &mut Rows) -> Result<()> {
    let database = rows.database;
    let relations = match rows.fixed_oid("inhparent") {
        Some(parent) if let Some(index) = database.index(parent) => {
            let attached = database.children(index.table).filter_map(|child| child.index_attached_to(parent));
            attached.cloned().map(Relation::Index).collect()
        }
        Some(parent) => database.children(parent).cloned().map(Relation::Table).collect(),
        None => rows.relations("inhrelid"),
    };
    for relation in relations {
        let parents = match &relation {
            Relation::Table(table) => &table.parents[..],
            Relation::Index(index) => index.parent.as_slice(),
            _ => &[],
        };
        for (number, &parent) in (1..).zip(parents) {
            row!(rows, inhrelid: relation.oid(), inhparent: parent, inhseqno: number);
        }
    }
    Ok(())
}

fn partitioned_tables(rows: &mut Rows) -> Result<()> {
    for relation in rows.relations("partrelid") {
        let Relation::Table(table) = relation else { continue };
        let Some(key) = &table.partition_key else { continue };
        let (database, parts) = (rows.database, || key.parts.iter());
        let default = database.children(table.oid).find(|child| matches!(child.bound, Some(PartitionBound::Default)));
        let class = |part: &expr::Expr| operator_classes::default_for(part.ty).map_or(Oid::INVALID, |class| class.oid);
        let tree = StoredExpression::PartitionKey { table: table.oid };
        row!(rows,
            partrelid: table.oid,
            partstrat: match key.strategy {
                Strategy::Range => 'r',
                Strategy::List => 'l',
                Strategy::Hash => 'h',
            },
            partnatts: key.parts.len(),
            partdefid: default.map_or(Oid::INVALID, |default| default.oid),
            partattrs: array(Type::INT2VECTOR, parts().map(|part| part.as_column().map_or(0, |id| id.0 + 1))),
            partclass: array(Type::OIDVECTOR, parts().zip(&key.named).map(|(part, [named, _])| if *named == Oid::INVALID { class(part) } else { *named })),
            partcollation: array(Type::OIDVECTOR, parts().zip(&key.named).map(|(part, [_, named])| collation_of(part.ty, *named))),
            partexprs: parts().any(|part| part.as_column().is_none()).then(|| tree.to_string()),
        );
    }
    Ok(())
}
