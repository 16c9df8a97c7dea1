//! What a path yields.

use std::borrow::Cow;

use smallvec::SmallVec;
use types::Result;
use types::json::{Builder, Jsonb, Kind};

use super::{Flow, Moment};

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Json(Jsonb<'a>),
    Moment(Moment),
}

impl<'a> Item<'a> {
    pub fn json(self) -> Option<Jsonb<'a>> {
        if let Self::Json(value) = self { Some(value) } else { None }
    }

    /// The value, if it is of this kind.
    pub fn of_kind(self, kind: Kind) -> Option<Jsonb<'a>> {
        self.json().filter(|value| value.kind() == kind)
    }

    /// A date or a time becomes a string.
    pub fn to_jsonb(self) -> Cow<'a, [u8]> {
        match self {
            Self::Json(value) => value.0.into(),
            Self::Moment(moment) => {
                let mut bytes = Vec::new();
                Builder::new(&mut bytes).string(&moment.text());
                bytes.into()
            }
        }
    }
}

/// Copies of items. A few short ones need no allocation.
#[derive(Default)]
pub struct Items {
    bytes: SmallVec<[u8; 64]>,
    /// Where each ends in `bytes`.
    entries: SmallVec<[(usize, Option<Moment>); 2]>,
}

impl Items {
    pub(in crate::json) fn push(&mut self, item: Item<'_>) -> Flow {
        self.bytes.extend_from_slice(item.json().map_or(&[], |value| value.0));
        self.entries.push((self.bytes.len(), if let Item::Moment(moment) = item { Some(moment) } else { None }));
        Ok(types::character::check_size(self.bytes.len() + size_of_val(&*self.entries))?)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Item<'_>> {
        (0..self.entries.len()).map(|position| {
            let (start, (end, moment)) =
                (position.checked_sub(1).map_or(0, |it| self.entries[it].0), self.entries[position]);
            moment.map_or(Item::Json(Jsonb(&self.bytes[start..end])), Item::Moment)
        })
    }

    /// None unless there is exactly one.
    pub fn only(&self) -> Option<Item<'_>> {
        self.iter().next().filter(|_| self.entries.len() == 1)
    }

    pub fn to_array(&self) -> Result<Vec<u8>> {
        Builder::collect(|builder| {
            builder.begin();
            self.iter().for_each(|item| builder.value(Jsonb(&item.to_jsonb())));
            builder.end(Kind::Array)
        })
    }
}
