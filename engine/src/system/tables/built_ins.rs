//! Access methods and collations, all of which are built in.

use types::{Oid, Result, Type, oid};

use crate::system::rows::row;
use crate::system::{Rows, SystemTable, operator_classes};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 2601,
        name: "pg_am",
        columns: "oid oid, amname name, amhandler regproc, amtype char",
        rows: access_methods,
    },
    SystemTable {
        oid: 2616,
        name: "pg_opclass",
        columns: "oid oid, opcmethod oid = 403, opcname name, opcnamespace oid = 11, opcowner oid = 10,
                  opcfamily oid, opcintype oid, opcdefault bool, opckeytype oid",
        rows: classes,
    },
    SystemTable {
        oid: 2753,
        name: "pg_opfamily",
        columns: "oid oid, opfmethod oid = 403, opfname name, opfnamespace oid = 11, opfowner oid = 10",
        rows: families,
    },
    SystemTable {
        oid: 2602,
        name: "pg_amop",
        columns:
            "oid oid, amopfamily oid, amoplefttype oid, amoprighttype oid, amopstrategy int2, amoppurpose char = s,
                  amopopr oid, amopmethod oid = 403, amopsortfamily oid",
        rows: members,
    },
];

pub(super) const HEAP: Oid = Oid(2);
const DEFAULT_COLLATION: Oid = Oid(100);
const C_COLLATION: Oid = Oid(950);

/// `named` is [`Oid::INVALID`] unless a collation was chosen.
pub(in crate::system) fn collation_of(ty: Type, named: Oid) -> Oid {
    match ty.element().unwrap_or(ty).oid() {
        _ if named != Oid::INVALID => named,
        _ if ty.collation().oid() != DEFAULT_COLLATION => ty.collation().oid(),
        oid::NAME => C_COLLATION,
        oid::TEXT | oid::VARCHAR | oid::BPCHAR | oid::CITEXT | oid::PG_NODE_TREE => DEFAULT_COLLATION,
        _ => Oid::INVALID,
    }
}

/// How PostgreSQL holds a type. Clients compare these with what they expect.
pub(super) struct TypeStorage {
    pub by_value: bool,
    pub alignment: char,
    pub strategy: char,
}

impl TypeStorage {
    pub fn of(ty: Type) -> Self {
        let length = ty.info().length;
        let alignment = match (ty.oid(), length) {
            (oid::NAME | oid::UUID | oid::UNKNOWN, _) | (_, 1) => 'c',
            (_, 2 | 6) => 's',
            _ if ty.is_composite() || ty.subtype().is_some_and(|subtype| Self::of(subtype).alignment == 'd') => 'd',
            (oid::RECORD | oid::ANYARRAY, _) | (_, 8 | 16) => 'd',
            _ if ty.element().is_some_and(|element| Self::of(element).alignment == 'd') => 'd',
            _ => 'i',
        };
        let strategy = match (ty.oid(), length) {
            (oid::NUMERIC, _) => 'm',
            (oid::INT2VECTOR | oid::OIDVECTOR, _) => 'p',
            (_, -1) => 'x',
            _ => 'p',
        };
        Self { by_value: matches!(length, 1 | 2 | 4 | 8), alignment, strategy }
    }
}

fn access_methods(rows: &mut Rows) -> Result<()> {
    row!(rows, oid: HEAP, amname: "heap", amhandler: 3, amtype: 't');
    for (method, handler) in functions::index::IndexMethod::ALL.into_iter().zip(330..) {
        row!(rows, oid: method.oid(), amname: method.name(), amhandler: handler, amtype: 'i');
    }
    Ok(())
}

fn classes(rows: &mut Rows) -> Result<()> {
    for class in operator_classes::ALL {
        row!(rows, oid: class.oid, opcfamily: class.oid, opcname: class.name, opcintype: class.input, opcdefault: class.is_default);
    }
    for class in crate::system::search_classes::all(rows.database) {
        row!(rows, oid: class.oid, opcfamily: class.oid, opcmethod: class.method.oid(), opcname: &class.name, opcintype: class.input,
            opcnamespace: class.schema(rows.database), opcdefault: class.is_default);
    }
    Ok(())
}

/// Each class is alone in a family with its OID.
fn families(rows: &mut Rows) -> Result<()> {
    for class in operator_classes::ALL {
        row!(rows, oid: class.oid, opfname: class.name);
    }
    for class in crate::system::search_classes::all(rows.database) {
        row!(rows, oid: class.oid, opfmethod: class.method.oid(), opfname: &class.name,
            opfnamespace: class.schema(rows.database));
    }
    Ok(())
}

fn members(rows: &mut Rows) -> Result<()> {
    let strategies = || (1..=5i16).zip(operator_classes::COMPARISONS);
    let all = operator_classes::ALL.iter().flat_map(|class| strategies().map(move |(number, op)| (class, number, op)));
    for (oid, (class, strategy, op)) in (10000..).map(Oid).zip(all) {
        row!(rows, oid: oid, amopfamily: class.oid, amoplefttype: class.input, amoprighttype: class.input,
            amopstrategy: strategy, amopopr: operator_classes::comparison(class.input, op));
    }
    Ok(())
}
