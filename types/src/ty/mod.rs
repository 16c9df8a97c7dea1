//! What a value means, and how it is held.

mod builtin;
mod defined;
mod modifier;
mod names;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use builtin::{named, oid};
use defined::Structure;

use crate::collation::Collation;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Oid(pub u32);

impl Oid {
    pub const INVALID: Self = Self(0);
    /// Everything below this is built in. The types of extensions start at 16384, since drivers take a lower OID for
    /// one of PostgreSQL's own types.
    pub const FIRST_USER: Self = Self(16448);
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The form of a value in a vector and on a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Physical {
    Bool,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    /// A `numeric` as a 64-bit count of units of 10^-scale. See [`crate::numeric`].
    Decimal(u8),
    Bytes,
}

impl Physical {
    /// Bytes for each value, unless that varies.
    pub fn width(self) -> Option<usize> {
        match self {
            Self::Bool => Some(1),
            Self::I16 => Some(2),
            Self::I32 | Self::F32 => Some(4),
            Self::I64 | Self::F64 | Self::Decimal(_) => Some(8),
            Self::I128 => Some(16),
            Self::Bytes => None,
        }
    }
}

/// `pg_type.typcategory`, which steers implicit casts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Category {
    Array = b'A',
    Boolean = b'B',
    Composite = b'C',
    DateTime = b'D',
    Enum = b'E',
    Range = b'R',
    Geometric = b'G',
    Network = b'I',
    Numeric = b'N',
    Pseudo = b'P',
    String = b'S',
    Timespan = b'T',
    User = b'U',
    BitString = b'V',
    Unknown = b'X',
    Internal = b'Z',
}

/// Of a built-in type. Those that users define share one for each kind, with no OIDs and no name of their own.
#[derive(Debug)]
pub struct TypeInfo {
    pub oid: Oid,
    /// As in `pg_type`: `int4`, `_int4`.
    pub name: &'static str,
    /// As in messages: `integer`, `integer[]`.
    pub display: &'static str,
    /// PostgreSQL's `typlen`, which clients see.
    pub length: i16,
    pub physical: Physical,
    pub category: Category,
    pub preferred: bool,
    pub element: Option<Oid>,
    pub array: Option<Oid>,
}

/// A type with its modifier, which is encoded as in PostgreSQL and is -1 when absent.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type {
    oid: Oid,
    typmod: i32,
    /// [`Oid::INVALID`] unless this is a domain over the type that the other fields describe.
    domain: Oid,
    structure: Structure,
    collation: Collation,
}

/// PostgreSQL adds the size of a length word to the modifiers of `numeric` and the character types.
const TYPMOD_OFFSET: i32 = 4;

impl Type {
    const fn builtin(oid: Oid) -> Self {
        Self { oid, typmod: -1, domain: Oid::INVALID, structure: Structure::BUILT_IN, collation: Collation::DEFAULT }
    }

    /// Of a built-in type. The catalog knows the others.
    pub fn from_oid(oid: Oid) -> Option<Self> {
        builtin::info(oid).map(|_| Self::builtin(oid))
    }

    /// By its name in `pg_type`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|ty| ty.info().name == name)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        builtin::ALL.iter().copied().map(Self::builtin)
    }

    pub fn numeric(precision: i32, scale: i32) -> Self {
        Self::NUMERIC.with_typmod(((precision << 16) | (scale & 0x7ff)) + TYPMOD_OFFSET)
    }

    /// For a domain, that of its base type.
    pub fn oid(self) -> Oid {
        self.oid
    }

    pub fn typmod(self) -> i32 {
        self.typmod
    }

    #[must_use]
    pub const fn with_typmod(self, typmod: i32) -> Self {
        Self { typmod, ..self }
    }

    pub fn collation(self) -> Collation {
        self.collation
    }

    #[must_use]
    pub const fn with_collation(self, collation: Collation) -> Self {
        Self { collation, ..self }
    }

    pub fn is_collatable(self) -> bool {
        self.element().unwrap_or(self).info().category == Category::String
    }

    /// Without the modifier and the collation, and for a domain its base type.
    #[must_use]
    pub const fn plain(self) -> Self {
        self.base().with_typmod(-1).with_collation(Collation::DEFAULT)
    }

    /// Whether the two are one type, whatever their modifiers and domains.
    pub fn is(self, other: Self) -> bool {
        self.oid == other.oid
    }

    pub fn info(self) -> &'static TypeInfo {
        builtin::info(self.oid).unwrap_or_else(|| self.structure.info())
    }

    /// The stored form. In a vector, any `numeric` may be either `Decimal` or `Bytes`.
    pub fn physical(self) -> Physical {
        match self.precision_and_scale() {
            Some((..=18, scale @ 0..=18)) => Physical::Decimal(scale as u8),
            _ => self.info().physical,
        }
    }

    /// Of `numeric(p, s)`.
    pub fn precision_and_scale(self) -> Option<(i32, i32)> {
        (self.oid == oid::NUMERIC && self.typmod >= TYPMOD_OFFSET).then(|| {
            let packed = self.typmod - TYPMOD_OFFSET;
            (packed >> 16, ((packed & 0x7ff) ^ 0x400) - 0x400)
        })
    }

    /// Of `varchar(n)` and `char(n)`.
    pub fn max_characters(self) -> Option<usize> {
        (matches!(self.oid, oid::VARCHAR | oid::BPCHAR) && self.typmod >= TYPMOD_OFFSET)
            .then(|| (self.typmod - TYPMOD_OFFSET) as usize)
    }

    /// An array's modifier is its elements'.
    pub fn element(self) -> Option<Self> {
        match self.structure {
            Structure::BUILT_IN => self.info().element.map(|oid| Self { oid, ..self.base() }),
            _ => self.defined_element(),
        }
    }

    pub fn array(self) -> Option<Self> {
        match self.is_built_in() {
            true => self.info().array.map(|oid| Self { oid, ..self.base() }),
            false => self.defined_array(),
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.oid, oid::INT2 | oid::INT4 | oid::INT8)
    }
}

/// The name that messages use, without the modifier.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_built_in() { f.write_str(self.info().display) } else { self.write_defined_name(f) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.typmod {
            _ if !self.is_built_in() => self.write_defined_name(f),
            -1 => f.write_str(self.info().name),
            typmod => write!(f, "{}({typmod})", self.info().name),
        }
    }
}
