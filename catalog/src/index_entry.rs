//! What a B-tree's entries hold: the keys, and then the included columns as they are stored.

use types::order::KeyPart;

use crate::{Index, Table};

impl Index {
    pub fn key_parts(&self) -> impl Iterator<Item = KeyPart> {
        self.keys.iter().map(|key| KeyPart::new(key.expr.ty, key.order.descending))
    }

    /// With each, the position of the table's column that can be read back from it, if any.
    pub fn entry_parts(&self, table: &Table) -> impl Iterator<Item = (KeyPart, Option<usize>)> {
        let keys = self
            .key_parts()
            .zip(&self.keys)
            .map(|(part, key)| (part, key.column().filter(|_| part.is_reversible() && self.is_btree())));
        keys.chain(self.include.iter().map(|&position| (KeyPart::verbatim(table.columns[position].ty), Some(position))))
    }
}
