//! Collations, and the objects of text search.

use catalog::LinguisticKind;
use functions::search::{DEFAULT_PARSER, Definition, Template};
use parser::quote_identifier;
use types::Result;
use types::collation::Provider;
use types::encoding::Encoding;
use types::quote::quote_literal;

use crate::system::rows::row;
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 2607,
        name: "pg_conversion",
        columns: "oid oid, conname name, connamespace oid, conowner oid, conforencoding int4, contoencoding int4,
            conproc regproc, condefault bool",
        rows: conversions,
    },
    SystemTable {
        oid: 3456,
        name: "pg_collation",
        columns: "oid oid, collname name, collnamespace oid, collowner oid, collprovider char,
                  collisdeterministic bool, collencoding int4, collcollate text, collctype text, colllocale text,
                  collicurules text, collversion text",
        rows: collations,
    },
    SystemTable {
        oid: 3602,
        name: "pg_ts_config",
        columns: "oid oid, cfgname name, cfgnamespace oid, cfgowner oid, cfgparser oid",
        rows: configurations,
    },
    SystemTable {
        oid: 3603,
        name: "pg_ts_config_map",
        columns: "mapcfg oid, maptokentype int4, mapseqno int4, mapdict oid",
        rows: mappings,
    },
    SystemTable {
        oid: 3600,
        name: "pg_ts_dict",
        columns: "oid oid, dictname name, dictnamespace oid, dictowner oid, dicttemplate oid, dictinitoption text",
        rows: dictionaries,
    },
    SystemTable {
        oid: 3601,
        name: "pg_ts_parser",
        columns: "oid oid, prsname name, prsnamespace oid = 11, prsstart regproc = 3717, prstoken regproc = 3718,
                  prsend regproc = 3719, prsheadline regproc = 3720, prslextype regproc = 3721",
        rows: parsers,
    },
    SystemTable {
        oid: 3764,
        name: "pg_ts_template",
        columns: "oid oid, tmplname name, tmplnamespace oid, tmplinit regproc, tmpllexize regproc",
        rows: templates,
    },
];

fn collations(rows: &mut Rows) -> Result<()> {
    for it in rows.database.linguistics() {
        let LinguisticKind::Collation(rules) = &it.kind else { continue };
        let locale = |of_libc| {
            rules.as_ref().filter(|rules| (rules.provider == Provider::Libc) == of_libc).map(|rules| &rules.locale)
        };
        let needs_utf8 =
            |rules: &types::collation::Rules| rules.provider != Provider::Icu && ![950, 951].contains(&it.oid.0);
        row!(rows,
            oid: it.oid,
            collname: &it.name,
            collnamespace: it.schema,
            collowner: it.owner,
            collprovider: rules.as_ref().map_or('d', |rules| char::from(rules.provider as u8)),
            collisdeterministic: rules.as_ref().is_none_or(|rules| rules.deterministic),
            collencoding: if rules.as_ref().is_some_and(needs_utf8) { 6 } else { -1 },
            collcollate: locale(true),
            collctype: locale(true),
            colllocale: locale(false),
        );
    }
    Ok(())
}

fn configurations(rows: &mut Rows) -> Result<()> {
    for it in rows.database.linguistics().filter(|it| it.class() == catalog::LinguisticClass::Configuration) {
        row!(rows, oid: it.oid, cfgname: &it.name, cfgnamespace: it.schema, cfgowner: it.owner, cfgparser: DEFAULT_PARSER);
    }
    Ok(())
}

fn mappings(rows: &mut Rows) -> Result<()> {
    for it in rows.database.linguistics() {
        let LinguisticKind::Search(Definition::Configuration(mappings)) = &it.kind else { continue };
        for (token, dictionaries) in mappings {
            for (place, dictionary) in dictionaries.iter().enumerate() {
                row!(rows, mapcfg: it.oid, maptokentype: *token, mapseqno: place + 1, mapdict: *dictionary);
            }
        }
    }
    Ok(())
}

fn dictionaries(rows: &mut Rows) -> Result<()> {
    for it in rows.database.linguistics() {
        let LinguisticKind::Search(Definition::Dictionary(definition)) = &it.kind else { continue };
        let options = definition.options.iter().map(|(name, value)| {
            let is_number = value.parse::<i32>().is_ok_and(|number| number.to_string() == *value);
            format!("{} = {}", quote_identifier(name), if is_number { value.clone() } else { quote_literal(value) })
        });
        row!(rows,
            oid: it.oid,
            dictname: &it.name,
            dictnamespace: it.schema,
            dictowner: it.owner,
            dicttemplate: Template::ALL[definition.template as usize].2,
            dictinitoption: options.reduce(|all, next| all + ", " + &next),
        );
    }
    Ok(())
}

fn parsers(rows: &mut Rows) -> Result<()> {
    row!(rows, oid: DEFAULT_PARSER, prsname: "default");
    Ok(())
}

fn templates(rows: &mut Rows) -> Result<()> {
    for (template, name, oid) in Template::ALL {
        let Some(schema) = rows.database.schema_of(template.extension()) else { continue };
        row!(rows, oid: oid, tmplname: name, tmplnamespace: schema, tmplinit: oid.0 - 2, tmpllexize: oid.0 - 1);
    }
    Ok(())
}

/// Text converts to and from UTF-8 alone, and not through a function that SQL can call.
fn conversions(rows: &mut Rows) -> Result<()> {
    const FIRST: u32 = 15400;
    let others = (0..).map_while(Encoding::numbered).filter(|it| it.converts() && it.require_support().is_ok());
    for (oid, (from, to)) in (FIRST..).zip(others.flat_map(|other| [(other, Encoding::UTF8), (Encoding::UTF8, other)]))
    {
        row!(rows,
            oid: types::Oid(oid),
            conname: format!("{from}_to_{to}").to_lowercase(),
            connamespace: catalog::oids::PG_CATALOG,
            conowner: catalog::oids::SUPERUSER,
            conforencoding: from.number(),
            contoencoding: to.number(),
            condefault: true,
        );
    }
    Ok(())
}
