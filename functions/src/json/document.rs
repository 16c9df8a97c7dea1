//! A value of either JSON type, for the functions that read both.

use std::borrow::Cow;

use types::json::{JsonText, Jsonb, Kind, check_escapes};
use types::{Result, Type};

#[derive(Clone, Copy)]
pub enum Document<'a> {
    Text(JsonText<'a>),
    Binary(Jsonb<'a>),
}

impl<'a> Document<'a> {
    #[inline]
    pub fn open(ty: Type, bytes: &'a [u8]) -> Result<Self> {
        if ty.is(Type::JSONB) {
            Ok(Self::Binary(Jsonb(bytes)))
        } else {
            check_escapes(bytes).map(|()| Self::Text(JsonText::new(bytes)))
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Text(text) => text.kind(),
            Self::Binary(value) => value.kind(),
        }
    }

    /// As a value of its own type.
    pub fn bytes(self) -> &'a [u8] {
        let (Self::Text(JsonText(bytes)) | Self::Binary(Jsonb(bytes))) = self;
        bytes
    }

    pub fn string(self) -> Option<Cow<'a, [u8]>> {
        match self {
            Self::Text(text) => text.string(),
            Self::Binary(value) => value.string().map(Cow::Borrowed),
        }
    }

    /// As JSON text.
    pub fn text(self) -> Cow<'a, [u8]> {
        let Self::Binary(value) = self else { return self.bytes().into() };
        let mut text = Vec::new();
        value.write_text(&mut text);
        text.into()
    }

    /// As an SQL `text`, where a string has no quotes and null is NULL.
    pub fn unquoted(self) -> Option<Cow<'a, [u8]>> {
        (self.kind() != Kind::Null).then(|| self.string().unwrap_or_else(|| self.text()))
    }

    /// None unless it is an array.
    pub fn elements(self) -> Vec<Self> {
        match self {
            Self::Text(text) if text.kind() == Kind::Array => text.parts().map(Self::Text).collect(),
            Self::Text(_) => Vec::new(),
            Self::Binary(value) => value.elements().map(Self::Binary).collect(),
        }
    }

    /// None unless it is an object.
    pub fn members(self) -> Vec<(Cow<'a, [u8]>, Self)> {
        match self {
            Self::Text(text) => text_members(text).map(|(key, value)| (key, Self::Text(value))).collect(),
            Self::Binary(value) => value.members().map(|(key, value)| (key.into(), Self::Binary(value))).collect(),
        }
    }

    /// The last with this key.
    #[inline]
    pub fn member(self, key: &[u8]) -> Option<Self> {
        match self {
            Self::Text(text) => text_members(text).filter(|(it, _)| **it == *key).last().map(|(_, it)| Self::Text(it)),
            Self::Binary(value) => value.member(key).map(Self::Binary),
        }
    }

    /// A negative index counts from the end.
    pub fn element(self, index: i32) -> Option<Self> {
        let from_start =
            |count: usize| if index < 0 { count.checked_add_signed(index as isize) } else { Some(index as usize) };
        match self {
            Self::Binary(value) => value.element(from_start(value.count())?).map(Self::Binary),
            Self::Text(_) => Some(self.elements()).and_then(|all| all.get(from_start(all.len())?).copied()),
        }
    }

    /// One step of a path, which is a key or an index as this value needs.
    #[inline]
    pub fn child(self, step: &[u8]) -> Option<Self> {
        if self.kind() == Kind::Array { self.element(parse_index(step)?) } else { self.member(step) }
    }
}

pub fn parse_index(step: &[u8]) -> Option<i32> {
    str::from_utf8(step.trim_ascii_start()).ok()?.parse().ok()
}

fn text_members(text: JsonText<'_>) -> impl Iterator<Item = (Cow<'_, [u8]>, JsonText<'_>)> {
    let mut parts = text.parts().take_while(move |_| text.kind() == Kind::Object);
    std::iter::from_fn(move || Some((parts.next()?.string()?, parts.next()?)))
}
