//! What a thread has lately made from texts, such as compiled patterns, kept from one call to the next.

use std::cell::RefCell;
use std::sync::Arc;

use types::Result;

const KEPT: usize = 32;

/// Latest first. `V` is whatever else the result depends on.
pub struct Recent<V, T>(RefCell<Vec<(String, V, Arc<T>)>>);

impl<V: PartialEq, T> Recent<V, T> {
    pub const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    pub fn get(&self, text: &str, variant: V, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let known = self.0.borrow().iter().position(|(its_text, its, _)| its_text == text && *its == variant);
        // Making it may let another task of this thread run, so nothing is borrowed meanwhile.
        let made = known.is_none().then(make).transpose()?;
        let mut recent = self.0.borrow_mut();
        recent[..known.map_or(0, |position| position + 1)].rotate_right(known.is_some().into());
        if let Some(made) = made {
            recent.truncate(KEPT - 1);
            recent.insert(0, (text.into(), variant, Arc::new(made)));
        }
        Ok(recent[0].2.clone())
    }
}
