//! Functions, operators, casts, access methods and collations, all of which are built in.

use functions::{Body, CastContext, CastMethod, Volatility, registry};
use types::{Oid, Result, Type, oid};

use crate::system::names::numbered_functions;
use crate::system::rows::{array, array_or_null, row};
use crate::system::{Rows, SystemTable, operator_classes};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 1255,
        name: "pg_proc",
        columns: "oid oid, proname name, pronamespace oid = 11, proowner oid = 10, prolang oid = 12,
                  procost float4 = 1, prorows float4, provariadic oid, prosupport regproc, prokind char,
                  prosecdef bool, proleakproof bool, proisstrict bool, proretset bool, provolatile char,
                  proparallel char, pronargs int2, pronargdefaults int2, prorettype oid, proargtypes oidvector,
                  proallargtypes _oid, proargmodes _char, proargnames _text, proargdefaults pg_node_tree,
                  protrftypes _oid, prosrc text, probin text, prosqlbody pg_node_tree, proconfig _text,
                  proacl _aclitem",
        rows: routines,
    },
    SystemTable {
        oid: 2617,
        name: "pg_operator",
        columns: "oid oid, oprname name, oprnamespace oid = 11, oprowner oid = 10, oprkind char, oprcanmerge bool,
                  oprcanhash bool, oprleft oid, oprright oid, oprresult oid, oprcom oid, oprnegate oid,
                  oprcode regproc, oprrest regproc, oprjoin regproc",
        rows: operators,
    },
    SystemTable {
        oid: 2605,
        name: "pg_cast",
        columns: "oid oid, castsource oid, casttarget oid, castfunc oid, castcontext char, castmethod char",
        rows: casts,
    },
    SystemTable {
        oid: 2612,
        name: "pg_language",
        columns: "oid oid, lanname name, lanowner oid = 10, lanispl bool, lanpltrusted bool, lanplcallfoid oid,
                  laninline oid, lanvalidator oid, lanacl _aclitem",
        rows: languages,
    },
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
        oid: 3456,
        name: "pg_collation",
        columns: "oid oid, collname name, collnamespace oid = 11, collowner oid = 10, collprovider char,
                  collisdeterministic bool = t, collencoding int4, collcollate text, collctype text, colllocale text,
                  collicurules text, collversion text",
        rows: collations,
    },
];

pub(super) const HEAP: Oid = Oid(2);
pub(super) const BTREE: Oid = Oid(403);
const DEFAULT_COLLATION: Oid = Oid(100);
const C_COLLATION: Oid = Oid(950);
const FIRST_CAST: u32 = 10000;

/// `named` is [`Oid::INVALID`] unless a collation was chosen.
pub(super) fn collation_of(ty: Type, named: Oid) -> Oid {
    match ty.element().unwrap_or(ty).oid() {
        _ if named != Oid::INVALID => named,
        oid::NAME => C_COLLATION,
        oid::TEXT | oid::VARCHAR | oid::BPCHAR | oid::PG_NODE_TREE => DEFAULT_COLLATION,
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

fn routines(rows: &mut Rows) -> Result<()> {
    for (oid, function) in numbered_functions() {
        let returns_set = matches!(function.body, Body::SetReturning(_));
        row!(rows,
            oid: oid,
            proname: function.name,
            prorows: if returns_set { 1000 } else { 0 },
            provariadic: function.args.last().filter(|_| function.variadic).map_or(Oid::INVALID, |ty| ty.oid()),
            prokind: match function.body {
                Body::Scalar(_) | Body::SetReturning(_) => 'f',
                Body::Aggregate { .. } => 'a',
                Body::Window(_) => 'w',
            },
            proleakproof: function.infallible,
            proisstrict: function.strict,
            proretset: returns_set,
            provolatile: match function.volatility {
                Volatility::Immutable => 'i',
                Volatility::Stable => 's',
                Volatility::Volatile => 'v',
            },
            proparallel: if function.volatility == Volatility::Volatile { 'u' } else { 's' },
            pronargs: function.args.len(),
            pronargdefaults: function.defaults.len(),
            prorettype: function.returns,
            proargtypes: array(Type::OIDVECTOR, function.args.iter().copied()),
            proargnames: array_or_null(Type::TEXT_ARRAY, function.arg_names.iter().copied()),
            prosrc: function.name,
        );
    }
    Ok(())
}

fn operators(rows: &mut Rows) -> Result<()> {
    for (oid, function) in numbered_functions().filter(|(_, function)| function.symbol.is_some()) {
        let is_prefix = function.args.len() == 1;
        row!(rows,
            oid: oid,
            oprname: function.symbol,
            oprkind: if is_prefix { 'l' } else { 'b' },
            oprleft: if is_prefix { Oid::INVALID } else { function.args[0].oid() },
            oprright: function.args.last().copied(),
            oprresult: function.returns,
            oprcode: oid,
        );
    }
    Ok(())
}

fn casts(rows: &mut Rows) -> Result<()> {
    let mut casts: Vec<_> = registry().casts().collect();
    casts.sort_by_key(|cast| (cast.source.oid(), cast.target.oid()));
    for (oid, cast) in (FIRST_CAST..).zip(casts) {
        let function = if let CastMethod::Call(function) = cast.method { Some(function) } else { None };
        row!(rows,
            oid: oid,
            castsource: cast.source,
            casttarget: cast.target,
            castfunc: numbered_functions().find(|(_, each)| Some(*each) == function).map_or(Oid::INVALID, |(oid, _)| oid),
            castcontext: match cast.context {
                CastContext::Implicit => 'i',
                CastContext::Assignment => 'a',
                CastContext::Explicit => 'e',
            },
            castmethod: if function.is_some() { 'f' } else { 'b' },
        );
    }
    Ok(())
}

fn languages(rows: &mut Rows) -> Result<()> {
    row!(rows, oid: 12, lanname: "internal");
    Ok(())
}

fn access_methods(rows: &mut Rows) -> Result<()> {
    row!(rows, oid: HEAP, amname: "heap", amhandler: 3, amtype: 't');
    row!(rows, oid: BTREE, amname: "btree", amhandler: 330, amtype: 'i');
    Ok(())
}

fn classes(rows: &mut Rows) -> Result<()> {
    for class in operator_classes::ALL {
        row!(rows, oid: class.oid, opcname: class.name, opcintype: class.input, opcdefault: class.is_default);
    }
    Ok(())
}

fn collations(rows: &mut Rows) -> Result<()> {
    row!(rows, oid: DEFAULT_COLLATION, collname: "default", collprovider: 'd', collencoding: -1);
    for (oid, name) in [(C_COLLATION, "C"), (Oid(951), "POSIX")] {
        row!(rows, oid: oid, collname: name, collprovider: 'c', collencoding: -1, collcollate: name, collctype: name);
    }
    for (oid, name, locale) in [(811, "pg_c_utf8", "C.UTF-8"), (962, "ucs_basic", "C")] {
        row!(rows, oid: oid, collname: name, collprovider: 'b', collencoding: 6, colllocale: locale);
    }
    Ok(())
}
