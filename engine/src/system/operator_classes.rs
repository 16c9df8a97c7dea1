//! The B-tree operator classes, which clients name and look up. An index's order follows from its key's type alone.

use types::{Category, CompareOp, Oid, Type, oid};

pub(crate) struct OperatorClass {
    pub oid: Oid,
    pub name: &'static str,
    pub input: Type,
    pub is_default: bool,
}

const fn class(oid: u32, name: &'static str, input: Type, is_default: bool) -> OperatorClass {
    OperatorClass { oid: Oid(oid), name, input, is_default }
}

pub(crate) const ALL: &[OperatorClass] = &[
    class(1978, "int4_ops", Type::INT4, true),
    class(1979, "int2_ops", Type::INT2, true),
    class(1981, "oid_ops", Type::OID, true),
    class(3122, "date_ops", Type::DATE, true),
    class(3123, "float8_ops", Type::FLOAT8, true),
    class(3124, "int8_ops", Type::INT8, true),
    class(3125, "numeric_ops", Type::NUMERIC, true),
    class(3126, "text_ops", Type::TEXT, true),
    class(3127, "timestamptz_ops", Type::TIMESTAMPTZ, true),
    class(3128, "timestamp_ops", Type::TIMESTAMP, true),
    class(4217, "text_pattern_ops", Type::TEXT, false),
    class(4218, "varchar_pattern_ops", Type::TEXT, false),
    class(4219, "bpchar_pattern_ops", Type::BPCHAR, false),
    class(10000, "array_ops", Type::ANYARRAY, true),
    class(10003, "bool_ops", Type::BOOL, true),
    class(10004, "bpchar_ops", Type::BPCHAR, true),
    class(10006, "bytea_ops", Type::BYTEA, true),
    class(10007, "char_ops", Type::CHAR, true),
    class(10012, "float4_ops", Type::FLOAT4, true),
    class(10022, "interval_ops", Type::INTERVAL, true),
    class(10028, "name_ops", Type::NAME, true),
    class(10038, "time_ops", Type::TIME, true),
    class(10044, "varchar_ops", Type::TEXT, false),
    class(10050, "tid_ops", Type::TID, true),
    class(10069, "enum_ops", Type::ANYENUM, true),
    class(10039, "record_ops", Type::RECORD, true),
    class(10076, "range_ops", Type::ANYRANGE, true),
    class(10080, "multirange_ops", Type::ANYMULTIRANGE, true),
    class(10088, "jsonb_ops", Type::JSONB, true),
    class(10002, "bit_ops", Type::BIT, true),
    class(10043, "varbit_ops", Type::VARBIT, true),
    class(10015, "inet_ops", Type::INET, true),
    class(10024, "macaddr_ops", Type::MACADDR, true),
    class(10026, "macaddr8_ops", Type::MACADDR8, true),
    class(10041, "timetz_ops", Type::TIMETZ, true),
    class(10047, "money_ops", Type::MONEY, true),
    class(10053, "xid8_ops", Type::XID8, true),
    class(10067, "pg_lsn_ops", Type::PG_LSN, true),
    class(10071, "tsvector_ops", Type::TSVECTOR, true),
    class(10074, "tsquery_ops", Type::TSQUERY, true),
    class(10065, "uuid_ops", Type::UUID, true),
];

pub(crate) fn named(name: &str) -> Option<&'static OperatorClass> {
    ALL.iter().find(|class| class.name == name)
}

pub(crate) fn default_for(ty: Type) -> Option<&'static OperatorClass> {
    let input = match ty.info() {
        info if info.oid == oid::VARCHAR => Type::TEXT,
        info if info.category == Category::Array => Type::ANYARRAY,
        _ if ty.is_enum() => Type::ANYENUM,
        _ if ty.is_composite() => Type::RECORD,
        _ if ty.is_range() => Type::ANYRANGE,
        _ if ty.is_multirange() => Type::ANYMULTIRANGE,
        info if info.name.starts_with("reg") => Type::OID,
        _ => ty,
    };
    ALL.iter().find(|class| class.is_default && class.input.is(input))
}

/// The first five are in the order of the B-tree's strategies.
pub(crate) const COMPARISONS: [CompareOp; 6] =
    [CompareOp::Lt, CompareOp::Le, CompareOp::Eq, CompareOp::Ge, CompareOp::Gt, CompareOp::Ne];
/// These OIDs are never stored.
const FIRST_COMPARISON: u32 = 15000;

/// The comparison operators of every type that has a class, with their OIDs. They are not functions here.
pub(crate) fn comparisons() -> impl Iterator<Item = (Oid, Type, CompareOp)> {
    let types = ALL.iter().filter(|class| class.is_default).map(|class| class.input);
    let all = types.flat_map(|ty| COMPARISONS.map(|op| (ty, op)));
    (FIRST_COMPARISON..).zip(all).map(|(oid, (ty, op))| (Oid(oid), ty, op))
}

pub(crate) fn comparison(ty: Type, op: CompareOp) -> Oid {
    let input = default_for(ty).map(|class| class.input);
    comparisons().find(|each| (Some(each.1), each.2) == (input, op)).map_or(Oid::INVALID, |(oid, ..)| oid)
}
