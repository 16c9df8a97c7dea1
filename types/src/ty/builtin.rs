//! The built-in types, under PostgreSQL's OIDs.

use super::{Category, Oid, Physical, Type, TypeInfo};

macro_rules! optional_oid {
    () => {
        None
    };
    ($oid:literal) => {
        Some(Oid($oid))
    };
}

macro_rules! builtin_types {
    ($($constant:ident $oid:literal $name:literal $display:literal ($length:literal) $physical:ident $category:ident
       $preferred:literal $([$array:ident $array_oid:literal])? $(of $element:literal)?;)*) => {
        /// For matching on [`Type::oid`].
        pub mod oid {
            use super::Oid;
            $(pub const $constant: Oid = Oid($oid); $(pub const $array: Oid = Oid($array_oid);)?)*
        }

        /// For lists of types, where `Type::` before each would be noise.
        pub mod named {
            use super::Type;
            $(pub const $constant: Type = Type::$constant; $(pub const $array: Type = Type::$array;)?)*
        }

        impl Type {
            $(
                pub const $constant: Self = Self::builtin(oid::$constant);
                $(pub const $array: Self = Self::builtin(oid::$array);)?
            )*
        }

        pub(super) const ALL: &[Oid] = &[$(oid::$constant, $(oid::$array,)?)*];

        pub(super) fn info(wanted: Oid) -> Option<&'static TypeInfo> {
            match wanted {
                $(
                    oid::$constant => Some(&TypeInfo {
                        oid: oid::$constant,
                        name: $name,
                        display: $display,
                        length: $length,
                        physical: Physical::$physical,
                        category: Category::$category,
                        preferred: $preferred,
                        element: optional_oid!($($element)?),
                        array: optional_oid!($($array_oid)?),
                    }),
                    $(oid::$array => Some(&TypeInfo {
                        oid: oid::$array,
                        name: concat!("_", $name),
                        display: concat!($display, "[]"),
                        length: -1,
                        physical: Physical::Bytes,
                        category: Category::Array,
                        preferred: false,
                        element: Some(oid::$constant),
                        array: None,
                    }),)?
                )*
                _ => None,
            }
        }
    };
}

// Unsigned 32-bit types are held as I64, so that signed order is right for them. So is a tid: page << 16 | slot.
// Dates count days and timestamps microseconds from 2000-01-01. A uuid is big-endian with its top bit flipped.
builtin_types! {
    BOOL 16 "bool" "boolean" (1) Bool Boolean true [BOOL_ARRAY 1000];
    BYTEA 17 "bytea" "bytea" (-1) Bytes User false [BYTEA_ARRAY 1001];
    CHAR 18 "char" "\"char\"" (1) I16 Internal false [CHAR_ARRAY 1002];
    NAME 19 "name" "name" (64) Bytes String false [NAME_ARRAY 1003];
    INT8 20 "int8" "bigint" (8) I64 Numeric false [INT8_ARRAY 1016];
    INT2 21 "int2" "smallint" (2) I16 Numeric false [INT2_ARRAY 1005];
    INT2VECTOR 22 "int2vector" "int2vector" (-1) Bytes Array false [INT2VECTOR_ARRAY 1006] of 21;
    INT4 23 "int4" "integer" (4) I32 Numeric false [INT4_ARRAY 1007];
    REGPROC 24 "regproc" "regproc" (4) I64 Numeric false [REGPROC_ARRAY 1008];
    TEXT 25 "text" "text" (-1) Bytes String true [TEXT_ARRAY 1009];
    OID 26 "oid" "oid" (4) I64 Numeric true [OID_ARRAY 1028];
    TID 27 "tid" "tid" (6) I64 User false [TID_ARRAY 1010];
    XID 28 "xid" "xid" (4) I64 User false [XID_ARRAY 1011];
    CID 29 "cid" "cid" (4) I64 User false [CID_ARRAY 1012];
    OIDVECTOR 30 "oidvector" "oidvector" (-1) Bytes Array false [OIDVECTOR_ARRAY 1013] of 26;
    JSON 114 "json" "json" (-1) Bytes User false [JSON_ARRAY 199];
    PG_NODE_TREE 194 "pg_node_tree" "pg_node_tree" (-1) Bytes Internal false;
    POINT 600 "point" "point" (16) Bytes Geometric false [POINT_ARRAY 1017];
    LSEG 601 "lseg" "lseg" (32) Bytes Geometric false [LSEG_ARRAY 1018];
    PATH 602 "path" "path" (-1) Bytes Geometric false [PATH_ARRAY 1019];
    BOX 603 "box" "box" (32) Bytes Geometric false [BOX_ARRAY 1020];
    POLYGON 604 "polygon" "polygon" (-1) Bytes Geometric false [POLYGON_ARRAY 1027];
    LINE 628 "line" "line" (24) Bytes Geometric false [LINE_ARRAY 629];
    CIDR 650 "cidr" "cidr" (-1) Bytes Network false [CIDR_ARRAY 651];
    FLOAT4 700 "float4" "real" (4) F32 Numeric false [FLOAT4_ARRAY 1021];
    FLOAT8 701 "float8" "double precision" (8) F64 Numeric true [FLOAT8_ARRAY 1022];
    UNKNOWN 705 "unknown" "unknown" (-2) Bytes Unknown false;
    CIRCLE 718 "circle" "circle" (24) Bytes Geometric false [CIRCLE_ARRAY 719];
    MACADDR8 774 "macaddr8" "macaddr8" (8) I64 User false [MACADDR8_ARRAY 775];
    MONEY 790 "money" "money" (8) I64 Numeric false [MONEY_ARRAY 791];
    MACADDR 829 "macaddr" "macaddr" (6) I64 User false [MACADDR_ARRAY 1040];
    INET 869 "inet" "inet" (-1) Bytes Network true [INET_ARRAY 1041];
    ACLITEM 1033 "aclitem" "aclitem" (16) Bytes User false [ACLITEM_ARRAY 1034];
    BPCHAR 1042 "bpchar" "character" (-1) Bytes String false [BPCHAR_ARRAY 1014];
    VARCHAR 1043 "varchar" "character varying" (-1) Bytes String false [VARCHAR_ARRAY 1015];
    DATE 1082 "date" "date" (4) I32 DateTime false [DATE_ARRAY 1182];
    TIME 1083 "time" "time without time zone" (8) I64 DateTime false [TIME_ARRAY 1183];
    TIMESTAMP 1114 "timestamp" "timestamp without time zone" (8) I64 DateTime false [TIMESTAMP_ARRAY 1115];
    TIMESTAMPTZ 1184 "timestamptz" "timestamp with time zone" (8) I64 DateTime true [TIMESTAMPTZ_ARRAY 1185];
    INTERVAL 1186 "interval" "interval" (16) I128 Timespan true [INTERVAL_ARRAY 1187];
    TIMETZ 1266 "timetz" "time with time zone" (12) I128 DateTime false [TIMETZ_ARRAY 1270];
    BIT 1560 "bit" "bit" (-1) Bytes BitString false [BIT_ARRAY 1561];
    VARBIT 1562 "varbit" "bit varying" (-1) Bytes BitString true [VARBIT_ARRAY 1563];
    NUMERIC 1700 "numeric" "numeric" (-1) Bytes Numeric false [NUMERIC_ARRAY 1231];
    REGPROCEDURE 2202 "regprocedure" "regprocedure" (4) I64 Numeric false [REGPROCEDURE_ARRAY 2207];
    REGOPER 2203 "regoper" "regoper" (4) I64 Numeric false [REGOPER_ARRAY 2208];
    REGOPERATOR 2204 "regoperator" "regoperator" (4) I64 Numeric false [REGOPERATOR_ARRAY 2209];
    REGCLASS 2205 "regclass" "regclass" (4) I64 Numeric false [REGCLASS_ARRAY 2210];
    REGTYPE 2206 "regtype" "regtype" (4) I64 Numeric false [REGTYPE_ARRAY 2211];
    RECORD 2249 "record" "record" (-1) Bytes Pseudo false [RECORD_ARRAY 2287];
    ANY 2276 "any" "\"any\"" (4) Bytes Pseudo false;
    ANYARRAY 2277 "anyarray" "anyarray" (-1) Bytes Pseudo false;
    VOID 2278 "void" "void" (4) Bytes Pseudo false;
    REFCURSOR 1790 "refcursor" "refcursor" (-1) Bytes User false [REFCURSOR_ARRAY 2201];
    CSTRING 2275 "cstring" "cstring" (-2) Bytes Pseudo false [CSTRING_ARRAY 1263];
    TRIGGER 2279 "trigger" "trigger" (4) Bytes Pseudo false;
    INTERNAL 2281 "internal" "internal" (8) Bytes Pseudo false;
    EVENT_TRIGGER 3838 "event_trigger" "event_trigger" (4) Bytes Pseudo false;
    ANYELEMENT 2283 "anyelement" "anyelement" (4) Bytes Pseudo false;
    ANYNONARRAY 2776 "anynonarray" "anynonarray" (4) Bytes Pseudo false;
    UUID 2950 "uuid" "uuid" (16) I128 User false [UUID_ARRAY 2951];
    TXID_SNAPSHOT 2970 "txid_snapshot" "txid_snapshot" (-1) Bytes User false [TXID_SNAPSHOT_ARRAY 2949];
    PG_LSN 3220 "pg_lsn" "pg_lsn" (8) I64 User false [PG_LSN_ARRAY 3221];
    TSVECTOR 3614 "tsvector" "tsvector" (-1) Bytes User false [TSVECTOR_ARRAY 3643];
    TSQUERY 3615 "tsquery" "tsquery" (-1) Bytes User false [TSQUERY_ARRAY 3645];
    REGCONFIG 3734 "regconfig" "regconfig" (4) I64 Numeric false [REGCONFIG_ARRAY 3735];
    REGDICTIONARY 3769 "regdictionary" "regdictionary" (4) I64 Numeric false [REGDICTIONARY_ARRAY 3770];
    REGNAMESPACE 4089 "regnamespace" "regnamespace" (4) I64 Numeric false [REGNAMESPACE_ARRAY 4090];
    REGROLE 4096 "regrole" "regrole" (4) I64 Numeric false [REGROLE_ARRAY 4097];
    REGCOLLATION 4191 "regcollation" "regcollation" (4) I64 Numeric false [REGCOLLATION_ARRAY 4192];
    PG_SNAPSHOT 5038 "pg_snapshot" "pg_snapshot" (-1) Bytes User false [PG_SNAPSHOT_ARRAY 5039];
    XID8 5069 "xid8" "xid8" (8) I64 User false [XID8_ARRAY 271];
    ANYENUM 3500 "anyenum" "anyenum" (4) Bytes Pseudo false;
    ANYRANGE 3831 "anyrange" "anyrange" (-1) Bytes Pseudo false;
    ANYMULTIRANGE 4537 "anymultirange" "anymultirange" (-1) Bytes Pseudo false;
    ANYCOMPATIBLERANGE 5080 "anycompatiblerange" "anycompatiblerange" (-1) Bytes Pseudo false;
    ANYCOMPATIBLEMULTIRANGE 4538 "anycompatiblemultirange" "anycompatiblemultirange" (-1) Bytes Pseudo false;
    JSONB 3802 "jsonb" "jsonb" (-1) Bytes User false [JSONB_ARRAY 3807];
    JSONPATH 4072 "jsonpath" "jsonpath" (-1) Bytes User false [JSONPATH_ARRAY 4073];
    INT4RANGE 3904 "int4range" "int4range" (-1) Bytes Range false [INT4RANGE_ARRAY 3905];
    NUMRANGE 3906 "numrange" "numrange" (-1) Bytes Range false [NUMRANGE_ARRAY 3907];
    TSRANGE 3908 "tsrange" "tsrange" (-1) Bytes Range false [TSRANGE_ARRAY 3909];
    TSTZRANGE 3910 "tstzrange" "tstzrange" (-1) Bytes Range false [TSTZRANGE_ARRAY 3911];
    DATERANGE 3912 "daterange" "daterange" (-1) Bytes Range false [DATERANGE_ARRAY 3913];
    INT8RANGE 3926 "int8range" "int8range" (-1) Bytes Range false [INT8RANGE_ARRAY 3927];
    INT4MULTIRANGE 4451 "int4multirange" "int4multirange" (-1) Bytes Range false [INT4MULTIRANGE_ARRAY 6150];
    NUMMULTIRANGE 4532 "nummultirange" "nummultirange" (-1) Bytes Range false [NUMMULTIRANGE_ARRAY 6151];
    TSMULTIRANGE 4533 "tsmultirange" "tsmultirange" (-1) Bytes Range false [TSMULTIRANGE_ARRAY 6152];
    TSTZMULTIRANGE 4534 "tstzmultirange" "tstzmultirange" (-1) Bytes Range false [TSTZMULTIRANGE_ARRAY 6153];
    DATEMULTIRANGE 4535 "datemultirange" "datemultirange" (-1) Bytes Range false [DATEMULTIRANGE_ARRAY 6155];
    INT8MULTIRANGE 4536 "int8multirange" "int8multirange" (-1) Bytes Range false [INT8MULTIRANGE_ARRAY 6157];
    ANYCOMPATIBLE 5077 "anycompatible" "anycompatible" (4) Bytes Pseudo false;
    ANYCOMPATIBLEARRAY 5078 "anycompatiblearray" "anycompatiblearray" (-1) Bytes Pseudo false;
    ANYCOMPATIBLENONARRAY 5079 "anycompatiblenonarray" "anycompatiblenonarray" (4) Bytes Pseudo false;
    CITEXT 16384 "citext" "citext" (-1) Bytes String false [CITEXT_ARRAY 16385];
    HSTORE 16386 "hstore" "hstore" (-1) Bytes User false [HSTORE_ARRAY 16387];
}

impl Type {
    /// The types that are an OID shown as its object's name.
    pub const OBJECT_REFERENCES: [Self; 11] = [
        Self::REGPROC,
        Self::REGPROCEDURE,
        Self::REGOPER,
        Self::REGOPERATOR,
        Self::REGCLASS,
        Self::REGTYPE,
        Self::REGCONFIG,
        Self::REGDICTIONARY,
        Self::REGNAMESPACE,
        Self::REGROLE,
        Self::REGCOLLATION,
    ];

    /// The extension without which a database does not have this type.
    pub fn extension(self) -> Option<&'static str> {
        match self.oid {
            oid::CITEXT | oid::CITEXT_ARRAY => Some("citext"),
            oid::HSTORE | oid::HSTORE_ARRAY => Some("hstore"),
            _ => None,
        }
    }

    pub fn is_object_reference(self) -> bool {
        Self::OBJECT_REFERENCES.contains(&self.plain())
    }
}
