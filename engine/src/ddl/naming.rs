//! The names that PostgreSQL gives to what is created without one, such as `orders_id_seq`.

use parser::MAX_IDENTIFIER_BYTES;
use types::{Oid, Result};

use super::lookup::is_name_free;
use crate::Context;

/// `table_columns_label`, then with 1, 2 and so on after the label. The longer of the first two parts is cut to fit.
pub(super) fn candidates(table: &str, columns: &[impl AsRef<str>], label: &str) -> impl Iterator<Item = String> {
    let columns = columns.iter().map(AsRef::as_ref).collect::<Vec<_>>().join("_");
    (0..).map(move |attempt| {
        let label = if attempt == 0 { label.to_owned() } else { format!("{label}{attempt}") };
        let room = MAX_IDENTIFIER_BYTES - label.len() - if columns.is_empty() { 1 } else { 2 };
        let table_bytes = table.len().min(room.saturating_sub(columns.len()).max(room.div_ceil(2)));
        let columns = &columns[..columns.floor_char_boundary(room - table_bytes)];
        let parts = [&table[..table.floor_char_boundary(table_bytes)], columns, &label];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
    })
}

/// Claims the first candidate that no relation of the schema has.
pub(super) fn choose_relation_name(
    cx: &mut Context,
    schema: Oid,
    candidates: impl Iterator<Item = String>,
) -> Result<String> {
    for name in candidates {
        if is_name_free(cx, schema, &name)? {
            return Ok(name);
        }
    }
    unreachable!("candidates never run out")
}

/// Numbers the repeats among an index's column names.
pub(super) fn distinct_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut distinct = Vec::new();
    for name in names {
        let numbered = (1..).map(|number| format!("{name}{number}"));
        distinct.extend(std::iter::once(name.to_owned()).chain(numbered).find(|name| !distinct.contains(name)));
    }
    distinct
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_parts_share_the_room() {
        let (table, column) = ("t".repeat(60), "c".repeat(60));
        let names: Vec<_> = candidates(&table, &[&column], "key").take(2).collect();
        assert_eq!(names[0], format!("{}_{}_key", &table[..29], &column[..29]));
        assert_eq!(names[1], format!("{}_{}_key1", &table[..29], &column[..28]));
        assert_eq!(candidates(&table, &["id"], "seq").next().unwrap(), format!("{}_id_seq", &table[..56]));
    }
}
