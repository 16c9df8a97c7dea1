//! The numbers that `keyvalue()` gives objects: where each would start in PostgreSQL's own form of the document.

use hashbrown::HashMap;
use types::Result;
use types::json::{Item, Jsonb, Kind};

const WORD: usize = 4;

/// By the address of each object's last byte, which its first member does not share.
pub(super) struct Places(HashMap<usize, i64>);

fn address(object: Jsonb<'_>) -> usize {
    object.0.as_ptr_range().end.addr()
}

impl Places {
    pub fn of(document: Jsonb<'_>) -> Result<Self> {
        let mut places = Self(HashMap::new());
        places.lay_out(document, 0)?;
        Ok(places)
    }

    pub fn get(&self, object: Jsonb<'_>) -> Option<i64> {
        self.0.get(&address(object)).copied()
    }

    /// Gives the end of a value that follows `at`. A container has a word for itself and for each key and value.
    fn lay_out(&mut self, value: Jsonb<'_>, at: usize) -> Result<usize> {
        runtime::check_stack()?;
        let aligned = at.next_multiple_of(WORD);
        Ok(match value.item() {
            Item::Null | Item::Boolean(_) => at,
            Item::String(text) => at + text.len(),
            Item::Number(number) => aligned + WORD + number.size_in_postgres(),
            Item::Container if value.kind() == Kind::Object => {
                self.0.insert(address(value), aligned as i64);
                let keys: usize = value.members().map(|(key, _)| key.len() + 2 * WORD).sum();
                value.members().try_fold(aligned + WORD + keys, |at, (_, member)| self.lay_out(member, at))?
            }
            Item::Container => {
                let start = aligned + WORD * (1 + value.count());
                value.elements().try_fold(start, |at, element| self.lay_out(element, at))?
            }
        })
    }
}
