//! Text as an SQL literal.

pub fn quote_literal(text: &str) -> String {
    // The E form reads the same whatever `standard_conforming_strings` says.
    let prefix = if text.contains('\\') { "E" } else { "" };
    format!("{prefix}'{}'", text.replace('\'', "''").replace('\\', "\\\\"))
}
