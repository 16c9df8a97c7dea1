//! The system views, which are queries over system tables. They are declared in the `.views` files beside this one.
//!
//! A paragraph there is a view or a fragment. `#` starts a comment line.
//!
//! - `view NAME OID`, then its columns, then the rest of the query from a line that starts with `FROM`. A column is
//!   `name [type] [= value]`: without a type it is a `name`, and without a value NULL. Columns without values may
//!   share a line. The type `yes_no` shows a condition as the standard wants it.
//! - `fragment NAME`, then text that stands wherever `{NAME}` does, later in any file.

use catalog::{Column, View, ViewQuery, oids};
use types::{Oid, Type};

const FILES: [(Oid, &str); 5] = [
    (oids::PG_CATALOG, include_str!("pg_catalog.views")),
    (oids::INFORMATION_SCHEMA, include_str!("relations.views")),
    (oids::INFORMATION_SCHEMA, include_str!("types_and_routines.views")),
    (oids::INFORMATION_SCHEMA, include_str!("privileges.views")),
    (oids::INFORMATION_SCHEMA, include_str!("conformance.views")),
];

pub(super) fn all() -> Vec<View> {
    let (mut views, mut fragments) = (Vec::new(), Vec::<(String, String)>::new());
    for (schema, file) in FILES {
        for paragraph in file.split("\n\n") {
            let mut lines = paragraph.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
            let Some(heading) = lines.next() else { continue };
            let body = lines.collect::<Vec<_>>().join("\n");
            let body = fragments.iter().fold(body, |body, (name, text)| body.replace(name, text));
            match heading.split(' ').collect::<Vec<_>>()[..] {
                ["fragment", name] => fragments.push((format!("{{{name}}}"), body)),
                ["view", name, oid] => views.push(view(schema, name, oid.parse().expect("a view's OID"), &body)),
                _ => unreachable!("a paragraph starts with {heading}"),
            }
        }
    }
    views
}

fn view(schema: Oid, name: &str, oid: u32, body: &str) -> View {
    let (list, rest) =
        body.split_once("\nFROM ").map_or((body, String::new()), |(list, rest)| (list, format!("\nFROM {rest}")));
    let (mut columns, mut items) = (Vec::new(), Vec::new());
    for line in list.lines() {
        let (declarations, value) = line.split_once(" = ").unwrap_or((line, "NULL"));
        for declaration in declarations.split(", ") {
            let (name, type_name) = declaration.split_once(' ').unwrap_or((declaration, "name"));
            let (type_name, value) = match type_name {
                "yes_no" if value == "NULL" => ("varchar", value.to_owned()),
                "yes_no" => ("varchar", format!("CASE {value} WHEN true THEN 'YES' WHEN false THEN 'NO' END")),
                other => (other, value.to_owned()),
            };
            items.push(format!("({value})::pg_catalog.{type_name} AS {}", parser::quote_identifier(name)));
            columns.push(Column::new(name, Type::from_name(type_name).expect("a system column's type is built in")));
        }
    }
    let query = ViewQuery { sql: format!("SELECT {}{rest}", items.join(",\n")), ..ViewQuery::default() };
    View { oid: Oid(oid), name: name.into(), schema, owner: oids::SUPERUSER, columns, query, ..View::default() }
}
