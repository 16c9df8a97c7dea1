//! The types that users define.
//!
//! A [`Type`] holds all that can never change about one: its kind, and the type that it is built on. So storage and
//! the kernels need no catalog. Names, labels, attributes and constraints can change, and belong to the catalog.
//!
//! Each object of the catalog owns four consecutive OIDs. An enum, a domain or a range is the first and its array the
//! second. The third is a relation's row type or a range's multirange, and the fourth is the array of that.
//!
//! A domain is its base type with a mark. Code that does not ask for [`Type::domain`] sees the base type alone.

use std::ops::Range;
use std::sync::{LazyLock, PoisonError, RwLock};

use hashbrown::HashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Category, Oid, Physical, Type, TypeInfo, oid};
use crate::collation::Collation;
use crate::vector::take_array;

/// The system's relations have PostgreSQL's OIDs, with no room between them, so their row types are numbered from here.
const SYSTEM_ROW_TYPES: u32 = 0x7fff_0000;

/// Each built-in range, with its subtype and its multirange.
const BUILT_IN_RANGES: [(Type, Type, Type); 6] = [
    (Type::INT4RANGE, Type::INT4, Type::INT4MULTIRANGE),
    (Type::INT8RANGE, Type::INT8, Type::INT8MULTIRANGE),
    (Type::NUMRANGE, Type::NUMERIC, Type::NUMMULTIRANGE),
    (Type::DATERANGE, Type::DATE, Type::DATEMULTIRANGE),
    (Type::TSRANGE, Type::TIMESTAMP, Type::TSMULTIRANGE),
    (Type::TSTZRANGE, Type::TIMESTAMPTZ, Type::TSTZMULTIRANGE),
];

/// A kind, whether the type is an array of that kind, and above those the number of the type that it is built on.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Structure(u32);

const ENUM: u32 = 1;
const COMPOSITE: u32 = 2;
const RANGE: u32 = 3;
const MULTIRANGE: u32 = 4;
/// Only as the element of an array.
const DOMAIN: u32 = 5;
const KIND: u32 = 7;
const ARRAY: u32 = 8;
const INNER_SHIFT: u32 = 4;

/// The types that ranges and arrays of domains have been built on, each once. Tables and enums add nothing here.
#[derive(Default)]
struct InnerTypes {
    types: Vec<Type>,
    numbers: HashMap<Type, u32>,
}

static INNER_TYPES: LazyLock<RwLock<InnerTypes>> = LazyLock::new(RwLock::default);

impl Structure {
    pub const BUILT_IN: Self = Self(0);

    fn around(tag: u32, inner: Type) -> Self {
        let known = INNER_TYPES.read().unwrap_or_else(PoisonError::into_inner).numbers.get(&inner).copied();
        let number = known.unwrap_or_else(|| {
            let InnerTypes { types, numbers } = &mut *INNER_TYPES.write().unwrap_or_else(PoisonError::into_inner);
            *numbers.entry(inner).or_insert_with(|| {
                types.push(inner);
                types.len() as u32 - 1
            })
        });
        Self(number << INNER_SHIFT | tag)
    }

    fn tag(self) -> u32 {
        self.0 & (KIND | ARRAY)
    }

    fn inner(self) -> Option<Type> {
        let number = (self.0 >> INNER_SHIFT) as usize;
        (self.0 & KIND >= RANGE).then(|| INNER_TYPES.read().unwrap_or_else(PoisonError::into_inner).types[number])
    }

    fn of(tag: u8, inner: Option<Type>) -> Self {
        inner.map_or(Self(tag.into()), |inner| Self::around(tag.into(), inner))
    }

    /// What the types of one kind have in common.
    #[cold]
    pub fn info(self) -> &'static TypeInfo {
        const fn kind(name: &'static str, length: i16, category: Category) -> TypeInfo {
            let (oid, physical) = (Oid::INVALID, Physical::Bytes);
            TypeInfo {
                oid,
                name,
                display: name,
                length,
                physical,
                category,
                preferred: false,
                element: None,
                array: None,
            }
        }
        match self.tag() {
            ENUM => &const { kind("enum", 4, Category::Enum) },
            COMPOSITE => &const { kind("composite", -1, Category::Composite) },
            RANGE => &const { kind("range", -1, Category::Range) },
            MULTIRANGE => &const { kind("multirange", -1, Category::Range) },
            _ => &const { kind("array", -1, Category::Array) },
        }
    }
}

/// The numbers of inner types last only as long as the process.
impl Serialize for Structure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.tag() as u8, self.inner()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Structure {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <(u8, Option<Type>)>::deserialize(deserializer).map(|(tag, inner)| Self::of(tag, inner))
    }
}

impl Oid {
    /// How many OIDs each object of the catalog owns.
    pub const STEP: u32 = 4;
    /// For the system's own types that are built as users' are.
    pub const RESERVED: Range<u32> = SYSTEM_ROW_TYPES - 256..SYSTEM_ROW_TYPES;

    /// The first OID after this one that a new object may have.
    pub fn next_object(self) -> Option<Self> {
        let next = (self.0 | (Self::STEP - 1)).checked_add(1)?.max(Self::FIRST_USER.0);
        Some(Self(if next == Self::RESERVED.start { SYSTEM_ROW_TYPES + Self::FIRST_USER.0 * Self::STEP } else { next }))
    }

    /// The object that would define a type with this OID.
    #[must_use]
    pub fn type_definer(self) -> Self {
        match self.0.checked_sub(SYSTEM_ROW_TYPES).map(|offset| offset / Self::STEP) {
            Some(relation) if relation < Self::FIRST_USER.0 => Self(relation),
            _ => Self(self.0 & !(Self::STEP - 1)),
        }
    }
}

impl Type {
    const fn defined(oid: u32, structure: Structure) -> Self {
        Self { structure, ..Self::builtin(Oid(oid)) }
    }

    pub fn new_enum(oid: Oid) -> Self {
        Self::defined(oid.0, Structure(ENUM))
    }

    pub fn new_range(oid: Oid, subtype: Self) -> Self {
        Self::defined(oid.0, Structure::around(RANGE, subtype))
    }

    pub fn new_domain(oid: Oid, base: Self) -> Self {
        Self { domain: oid, ..base }
    }

    /// The row type of a table, a view or a stand-alone composite.
    pub fn row_of(relation: Oid) -> Self {
        let first = if relation < Oid::FIRST_USER { SYSTEM_ROW_TYPES + relation.0 * Oid::STEP } else { relation.0 };
        Self::defined(first + 2, Structure(COMPOSITE))
    }

    pub(crate) fn composite(oid: Oid) -> Self {
        Self::defined(oid.0, Structure(COMPOSITE))
    }

    pub fn domain(self) -> Option<Oid> {
        (self.domain != Oid::INVALID).then_some(self.domain)
    }

    /// What a domain is over, with its modifier and through any other domains. Any other type is its own base.
    #[must_use]
    pub const fn base(self) -> Self {
        Self { domain: Oid::INVALID, ..self }
    }

    /// Like [`Self::plain`], but a domain stays one.
    #[must_use]
    pub fn declared(self) -> Self {
        if self.domain().is_some() { self } else { self.plain() }
    }

    /// Its row in `pg_type`. Only a domain's differs from [`Self::oid`].
    pub fn catalog_oid(self) -> Oid {
        self.domain().unwrap_or(self.oid)
    }

    /// As in `pg_attribute`, where a domain has none.
    pub fn catalog_typmod(self) -> i32 {
        if self.domain().is_some() { -1 } else { self.typmod }
    }

    /// Whether its values mean the same in every database.
    #[inline]
    pub fn is_built_in(self) -> bool {
        self.structure == Structure::BUILT_IN && self.domain == Oid::INVALID
    }

    /// The object of the catalog that defines it, or its element. None for a built-in type.
    pub fn definer(self) -> Option<Oid> {
        (!self.is_built_in()).then(|| self.catalog_oid().type_definer())
    }

    pub fn is_enum(self) -> bool {
        self.structure.0 == ENUM
    }

    /// A named row type.
    pub fn is_composite(self) -> bool {
        self.structure.0 == COMPOSITE
    }

    /// A named row type, or `record`.
    pub fn is_row(self) -> bool {
        self.is_composite() || self.oid == oid::RECORD
    }

    /// The relation whose columns are a composite's attributes.
    pub fn relation(self) -> Option<Oid> {
        self.is_composite().then(|| self.oid.type_definer())
    }

    pub fn is_range(self) -> bool {
        self.structure.tag() == RANGE || BUILT_IN_RANGES.iter().any(|(range, ..)| range.is(self))
    }

    pub fn is_multirange(self) -> bool {
        self.structure.tag() == MULTIRANGE || BUILT_IN_RANGES.iter().any(|(.., multirange)| multirange.is(self))
    }

    /// The range, the subtype and the multirange that belong together, given the first or the last.
    fn range_family(self) -> Option<(Self, Self, Self)> {
        if !matches!(self.structure.tag(), RANGE | MULTIRANGE) {
            return BUILT_IN_RANGES.into_iter().find(|(range, _, multirange)| range.is(self) || multirange.is(self));
        }
        let (first, inner) = (self.oid.type_definer().0, self.structure.0 & !KIND);
        let range = Self::defined(first, Structure(inner | RANGE));
        Some((range, self.structure.inner()?, Self::defined(first + 2, Structure(inner | MULTIRANGE))))
    }

    /// Of a range or a multirange.
    pub fn subtype(self) -> Option<Self> {
        self.range_family().map(|(_, subtype, _)| subtype)
    }

    /// Of a multirange. A range gives itself.
    pub fn range(self) -> Option<Self> {
        self.range_family().map(|(range, ..)| range)
    }

    /// Of a range. A multirange gives itself.
    pub fn multirange(self) -> Option<Self> {
        self.range_family().map(|(.., multirange)| multirange)
    }

    pub(super) fn defined_element(self) -> Option<Self> {
        let oid = self.oid.0 & !1;
        match self.structure.tag() {
            tag if tag & ARRAY == 0 => None,
            tag if tag & KIND == DOMAIN => Some(Self::new_domain(Oid(oid), self.structure.inner()?)),
            _ => Some(Self::defined(oid, Structure(self.structure.0 & !ARRAY))),
        }
    }

    pub(super) fn defined_array(self) -> Option<Self> {
        let structure = match self.domain() {
            Some(_) => Structure::around(DOMAIN | ARRAY, self.base()),
            None if self.structure.0 & ARRAY != 0 => return None,
            None => Structure(self.structure.0 | ARRAY),
        };
        Some(Self::defined(self.catalog_oid().0 + 1, structure))
    }

    /// As arrays and rows store it beside their values: the OID of the plain type, and then any structure.
    #[inline]
    pub(crate) fn encode(self, out: &mut Vec<u8>) {
        out.extend(self.oid.0.to_le_bytes());
        if self.oid >= Oid::FIRST_USER {
            out.push(self.structure.tag() as u8);
            if let Some(inner) = self.structure.inner() {
                inner.encode_collated(out);
                out.extend([inner.typmod.to_le_bytes(), inner.domain.0.to_le_bytes()].as_flattened());
            }
        }
    }

    /// A collation that changes the order comes first, after the invalid OID.
    #[inline]
    pub(crate) fn encode_collated(self, out: &mut Vec<u8>) {
        if !self.collation.orders_by_bytes() {
            out.extend(Oid::INVALID.0.to_le_bytes());
            self.collation.encode(out);
        }
        self.encode(out);
    }

    #[inline]
    pub(crate) fn decode(bytes: &mut &[u8]) -> Self {
        let oid = u32::from_le_bytes(take_array(bytes));
        if Oid(oid) == Oid::INVALID {
            let collation = Collation::decode(bytes);
            return Self::decode(bytes).with_collation(collation);
        }
        if Oid(oid) < Oid::FIRST_USER {
            return Self::builtin(Oid(oid));
        }
        let [tag] = take_array(bytes);
        let inner = (u32::from(tag) & KIND >= RANGE).then(|| {
            let inner = Self::decode(bytes).with_typmod(i32::from_le_bytes(take_array(bytes)));
            Self::new_domain(Oid(u32::from_le_bytes(take_array(bytes))), inner)
        });
        Self::defined(oid, Structure::of(tag, inner))
    }
}
