//! `DROP` of the kinds of object that cannot be created. Scripts begin by dropping what may be there.

use types::Result;

use super::Parser;
use crate::ast::{AbsentKind, Definition, DropAbsent};

const fn kind(tag: &'static str, noun: &'static str, table: &'static str, column: &'static str) -> AbsentKind {
    AbsentKind { tag, noun, table, column }
}

const KINDS: &[AbsentKind] = &[
    kind("DROP ACCESS METHOD", "access method", "pg_am", "amname"),
    kind("DROP CONVERSION", "conversion", "pg_conversion", "conname"),
    kind("DROP EVENT TRIGGER", "event trigger", "pg_event_trigger", "evtname"),
    kind("DROP FOREIGN DATA WRAPPER", "foreign-data wrapper", "pg_foreign_data_wrapper", "fdwname"),
    kind("DROP FOREIGN TABLE", "foreign table", "pg_class", "relname"),
    kind("DROP LANGUAGE", "language", "pg_language", "lanname"),
    kind("DROP OPERATOR CLASS", "operator class", "pg_opclass", "opcname"),
    kind("DROP OPERATOR FAMILY", "operator family", "pg_opfamily", "opfname"),
    kind("DROP PUBLICATION", "publication", "pg_publication", "pubname"),
    kind("DROP SERVER", "server", "pg_foreign_server", "srvname"),
    kind("DROP SUBSCRIPTION", "subscription", "pg_subscription", "subname"),
    kind("DROP TABLESPACE", "tablespace", "pg_tablespace", "spcname"),
    kind("DROP TEXT SEARCH PARSER", "text search parser", "pg_ts_parser", "prsname"),
    kind("DROP TEXT SEARCH TEMPLATE", "text search template", "pg_ts_template", "tmplname"),
];

impl Parser<'_> {
    pub(super) fn drop_absent(&mut self) -> Result<Option<Definition>> {
        let is_here = |kind: &&AbsentKind| {
            kind.tag.split(' ').enumerate().all(|(ahead, word)| self.peek_at(ahead).eq_ignore_ascii_case(word))
        };
        let Some(kind) = KINDS.iter().find(is_here) else { return Ok(None) };
        self.next += kind.tag.split(' ').count();
        let (if_exists, names) = (self.if_exists(), self.list(Self::qualified_name)?);
        let has_method = kind.noun.starts_with("operator");
        let method = has_method.then(|| self.expect("using").and_then(|()| self.name())).transpose()?;
        Ok(Some(Definition::DropAbsent(DropAbsent { kind, if_exists, names, cascade: self.cascade(), method })))
    }
}
