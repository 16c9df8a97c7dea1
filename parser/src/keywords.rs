//! PostgreSQL 18's keywords, and where each may be used as a name.

use std::sync::LazyLock;

use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeywordClass {
    Unreserved,
    /// May name a column or a table, but not a function or a type.
    ColumnName,
    /// May name a function or a type, but not a column or a table.
    TypeOrFunctionName,
    Reserved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeywordInfo {
    pub name: &'static str,
    pub class: KeywordClass,
    /// May label an output column without `AS`.
    pub bare_label: bool,
}

static BY_NAME: LazyLock<HashMap<&str, KeywordInfo>> =
    LazyLock::new(|| keywords().map(|keyword| (keyword.name, keyword)).collect());

/// In alphabetical order.
pub fn keywords() -> impl Iterator<Item = KeywordInfo> {
    let mut all = Vec::new();
    for &(class, bare_label, names) in GROUPS {
        all.extend(names.split(' ').map(|name| KeywordInfo { name, class, bare_label }));
    }
    all.sort_by_key(|keyword| keyword.name);
    all.into_iter()
}

pub(crate) fn lookup(folded: &str) -> Option<&'static KeywordInfo> {
    BY_NAME.get(folded)
}

/// The class, whether they are bare labels, and the words.
const GROUPS: &[(KeywordClass, bool, &str)] = &[
    (
        KeywordClass::ColumnName,
        true,
        "between bigint bit boolean coalesce dec decimal exists extract float greatest grouping inout int integer \
         interval json json_array json_arrayagg json_exists json_object json_objectagg json_query json_scalar \
         json_serialize json_table json_value least merge_action national nchar none normalize nullif numeric out \
         overlay position real row setof smallint substring time timestamp treat trim values varchar xmlattributes \
         xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable",
    ),
    (KeywordClass::ColumnName, false, "char character precision"),
    (
        KeywordClass::Reserved,
        true,
        "all analyse analyze and any asc asymmetric both case cast check collate column constraint current_catalog \
         current_date current_role current_time current_timestamp current_user default deferrable desc distinct do \
         else end false foreign in initially lateral leading localtime localtimestamp not null only or placing \
         primary references select session_user some symmetric system_user table then trailing true unique user \
         using variadic when",
    ),
    (
        KeywordClass::Reserved,
        false,
        "array as create except fetch for from grant group having intersect into limit offset on order returning to \
         union where window with",
    ),
    (
        KeywordClass::TypeOrFunctionName,
        true,
        "authorization binary collation concurrently cross current_schema freeze full ilike inner is join left like \
         natural outer right similar tablesample verbose",
    ),
    (KeywordClass::TypeOrFunctionName, false, "isnull notnull overlaps"),
    (
        KeywordClass::Unreserved,
        true,
        "abort absent absolute access action add admin after aggregate also alter always asensitive assertion \
         assignment at atomic attach attribute backward before begin breadth by cache call called cascade cascaded \
         catalog chain characteristics checkpoint class close cluster columns comment comments commit committed \
         compression conditional configuration conflict connection constraints content continue conversion copy \
         cost csv cube current cursor cycle data database deallocate declare defaults deferred definer delete \
         delimiter delimiters depends depth detach dictionary disable discard document domain double drop each \
         empty enable encoding encrypted enforced enum error escape event exclude excluding exclusive execute \
         explain expression extension external family finalize first following force format forward function \
         functions generated global granted groups handler header hold identity if immediate immutable implicit \
         import include including increment indent index indexes inherit inherits inline input insensitive insert \
         instead invoker isolation keep key keys label language large last leakproof level listen load local \
         location lock locked logged mapping match matched materialized maxvalue merge method minvalue mode move \
         name names nested new next nfc nfd nfkc nfkd no normalized nothing notify nowait nulls object objects of \
         off oids old omit operator option options ordinality others overriding owned owner parallel parameter \
         parser partial partition passing password path period plan plans policy preceding prepare prepared \
         preserve prior privileges procedural procedure procedures program publication quote quotes range read \
         reassign recursive ref referencing refresh reindex relative release rename repeatable replace replica \
         reset restart restrict return returns revoke role rollback rollup routine routines rows rule savepoint \
         scalar schema schemas scroll search security sequence sequences serializable server session set sets share \
         show simple skip snapshot source sql stable standalone start statement statistics stdin stdout storage \
         stored strict string strip subscription support sysid system tables tablespace target temp template \
         temporary text ties transaction transform trigger truncate trusted type types uescape unbounded \
         uncommitted unconditional unencrypted unknown unlisten unlogged until update vacuum valid validate \
         validator value version view views virtual volatile whitespace work wrapper write xml yes zone",
    ),
    (KeywordClass::Unreserved, false, "day filter hour minute month over second varying within without year"),
];
