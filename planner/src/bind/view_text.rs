//! A view's definition as SQL that would make the same view today.

use std::fmt::Write;

use catalog::{Database, FrozenRelation, Relation, SearchPath, View, ViewQuery};
use parser::quote_identifier;

/// The text as it was written, but for the names of relations that have moved or changed since.
pub fn view_sql(database: &Database, path: &SearchPath, view: &View) -> String {
    format!(" {};", current_sql(database, path, &view.query, true))
}

/// The same for a rule's text, where a relation may be the one that is changed, and so cannot become a subquery.
pub(crate) fn statement_sql(database: &Database, path: &SearchPath, query: &ViewQuery) -> String {
    current_sql(database, path, query, false)
}

fn current_sql(database: &Database, path: &SearchPath, query: &ViewQuery, restores_columns: bool) -> String {
    let sql = query.sql.as_str();
    let mut relations: Vec<_> = query.relations.iter().filter(|frozen| frozen.at < sql.len()).collect();
    relations.sort_by_key(|frozen| frozen.at);
    let (mut text, mut copied) = (String::new(), 0);
    for frozen in relations {
        let Some(relation) = database.relation(frozen.oid) else { continue };
        let mut name = quote_identifier(relation.name()).into_owned();
        if let Some(schema) = database.schema(relation.schema()).filter(|_| !path.is_visible(database, &relation)) {
            name = format!("{}.{name}", quote_identifier(&schema.name));
        }
        let columns = former_columns(frozen, &relation, sql).filter(|_| restores_columns);
        let needs_alias = !frozen.aliased && (columns.is_some() || relation.name() != frozen.name);
        let mut before = &sql[copied..frozen.at];
        if columns.is_some() {
            before = without_last_word(before, "only").unwrap_or(before);
        }
        match without_last_word(before, "table").filter(|_| needs_alias) {
            Some(before) => text.extend([before, "SELECT * FROM "]),
            None => text.push_str(before),
        }
        text.push_str(&columns.map_or(name.clone(), |columns| format!("(SELECT {columns} FROM {name})")));
        if needs_alias {
            let _ = write!(text, "{} {}", if restores_columns { "" } else { " AS" }, quote_identifier(&frozen.name));
        }
        copied = frozen.at + name_length(&sql[frozen.at..]);
    }
    text + &sql[copied..]
}

/// A select list that gives the relation the columns it had, if the text could tell the difference.
fn former_columns(frozen: &FrozenRelation, relation: &Relation, sql: &str) -> Option<String> {
    let columns = relation.columns();
    let lowered = sql.to_lowercase();
    let uses_all = frozen.used.len() == frozen.columns.iter().flatten().count();
    let differs = columns.iter().enumerate().filter(|(_, column)| !column.dropped).any(|(position, column)| {
        let former = frozen.columns.get(position).and_then(Option::as_ref);
        let mentioned = || lowered.contains(&column.name.to_lowercase()) || lowered.contains("natural");
        former != Some(&column.name) && (uses_all || frozen.used.contains(&position) || mentioned())
    });
    let item = |(former, column): (&Option<String>, &catalog::Column)| {
        let former = quote_identifier(former.as_ref()?);
        let value = if column.dropped { "NULL".into() } else { quote_identifier(&column.name) };
        Some(if value == former { value.into_owned() } else { format!("{value} AS {former}") })
    };
    differs.then(|| frozen.columns.iter().zip(columns).filter_map(item).collect::<Vec<_>>().join(", "))
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$') || !character.is_ascii()
}

fn without_last_word<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    let text = text.trim_end();
    let rest = text.trim_end_matches(is_word_character);
    text[rest.len()..].eq_ignore_ascii_case(word).then_some(rest)
}

/// The bytes of the dotted name that `text` starts with.
fn name_length(text: &str) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|character| is_word_character(character) || character == '&');
        while let Some((_, after)) = rest.strip_prefix('"').and_then(|quoted| quoted.split_once('"')) {
            rest = after;
        }
        match rest.trim_start().strip_prefix('.') {
            Some(after) => rest = after.trim_start(),
            None => return text.len() - rest.len(),
        }
    }
}
