//! Operator classes: what a type tells the search indexes (GIN, GiST and SP-GiST) about itself.
//!
//! A class turns a value into any number of byte strings, its keys, and turns an operator's other operand into a
//! [`Search`] over those keys. It never sees pages, NULLs or transactions. [`intervals`] and [`plane`] make the keys
//! and the searches for values that have an extent.

pub(crate) mod arrays;
pub mod intervals;
pub mod plane;
mod search;

use serde::{Deserialize, Serialize};
use types::order::{KeyColumn, SortKeys};
use types::{Result, SortOrder, Type, Value, Vector};

pub use search::{KeyFilter, KeyRange, Search};

use crate::Registry;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum IndexMethod {
    #[default]
    BTree,
    Hash,
    Gist,
    Gin,
    SpGist,
    Brin,
}

impl IndexMethod {
    pub const ALL: [Self; 6] = [Self::BTree, Self::Hash, Self::Gist, Self::Gin, Self::SpGist, Self::Brin];

    pub fn name(self) -> &'static str {
        ["btree", "hash", "gist", "gin", "spgist", "brin"][self as usize]
    }

    /// As in `pg_am`.
    pub fn oid(self) -> types::Oid {
        types::Oid([403, 405, 783, 2742, 4000, 3580][self as usize])
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|method| method.name() == name)
    }
}

/// One value that is not NULL.
#[derive(Clone, Copy)]
pub struct Datum<'a> {
    /// Never polymorphic.
    pub ty: Type,
    pub vector: &'a Vector,
    pub row: usize,
}

impl<'a> Datum<'a> {
    /// Panics unless the type is held as bytes.
    pub fn bytes(self) -> &'a [u8] {
        self.vector.strings().get(self.row)
    }

    pub fn value(self) -> Value {
        self.vector.value(self.row)
    }

    /// Bytes that are equal, and sort, as the values of the type do.
    pub fn sort_key(self) -> Vec<u8> {
        let vector = &self.vector.slice(self.row..self.row + 1);
        let ty = self.ty.plain().with_collation(self.ty.collation());
        SortKeys::encode(&[KeyColumn { ty, order: SortOrder::ASCENDING, vector }], 1).get(0)[1..].into()
    }
}

/// Takes a value's keys, which may have any length and may repeat.
pub trait Keys {
    fn add(&mut self, key: &[u8]);
}

pub type MakeKeys = fn(Datum<'_>, &mut dyn Keys) -> Result<()>;

/// Gets the operator's other operand. The search must find at least every row for which the operator is true.
pub type MakeSearch = fn(Datum<'_>) -> Result<Search>;

/// Gets the other operand of a distance operator and a step that counts from 0. Returns a distance that grows with the
/// step, and a search that finds at least every row nearer than that. `None` once only the whole table would do.
pub type MakeRing = fn(Datum<'_>, u32) -> Result<Option<(f64, Search)>>;

/// Keys are stored, so a released class must keep making the same ones.
pub struct OperatorClass {
    pub method: IndexMethod,
    pub name: &'static str,
    /// May be polymorphic.
    pub input: Type,
    pub is_default: bool,
    /// It exists only in databases that have this extension.
    pub extension: Option<&'static str>,
    pub keys: MakeKeys,
    operators: Vec<(&'static str, bool, MakeSearch)>,
    distances: Vec<(&'static str, bool, MakeRing)>,
}

impl OperatorClass {
    pub fn by_default(&mut self) -> &mut Self {
        self.is_default = true;
        self
    }

    pub fn extension(&mut self, name: &'static str) -> &mut Self {
        self.extension = Some(name);
        self
    }

    /// `column symbol operand`, for every type of operand that the symbol takes.
    pub fn operator(&mut self, symbol: &'static str, search: MakeSearch) -> &mut Self {
        self.operators.push((symbol, false, search));
        self
    }

    /// `operand symbol column`.
    pub fn commuted(&mut self, symbol: &'static str, search: MakeSearch) -> &mut Self {
        self.operators.push((symbol, true, search));
        self
    }

    /// `ORDER BY column symbol operand`, or if `commuted` with the operands the other way round.
    pub fn distance(&mut self, symbol: &'static str, commuted: bool, ring: MakeRing) -> &mut Self {
        self.distances.push((symbol, commuted, ring));
        self
    }

    pub fn search_for(&self, symbol: &str, commuted: bool) -> Option<MakeSearch> {
        self.operators.iter().find(|each| each.0 == symbol && each.1 == commuted).map(|each| each.2)
    }

    pub fn ring_for(&self, symbol: &str, commuted: bool) -> Option<MakeRing> {
        self.distances.iter().find(|each| each.0 == symbol && each.1 == commuted).map(|each| each.2)
    }
}

impl Registry {
    pub fn operator_class(
        &mut self,
        method: IndexMethod,
        name: &'static str,
        input: Type,
        keys: MakeKeys,
    ) -> &mut OperatorClass {
        let (operators, distances) = Default::default();
        let place = self.operator_classes.len();
        self.operator_classes.push(OperatorClass {
            method,
            name,
            input,
            is_default: false,
            extension: None,
            keys,
            operators,
            distances,
        });
        &mut self.operator_classes[place]
    }

    /// `<->` between two values of a type that GiST keeps in order, with no class. The ring's keys are sort keys.
    pub fn ordered_distance(&mut self, ty: Type, ring: MakeRing) {
        self.ordered_distances.push((ty, ring));
    }

    pub fn ordered_ring_for(&self, ty: Type, symbol: &str) -> Option<MakeRing> {
        self.ordered_distances.iter().find(|each| each.0.is(ty) && symbol == "<->").map(|each| each.1)
    }

    pub fn operator_classes(&self) -> &[OperatorClass] {
        &self.operator_classes
    }

    pub fn operator_class_named(&self, method: IndexMethod, name: &str) -> Option<&OperatorClass> {
        self.operator_classes.iter().find(|class| class.method == method && class.name == name)
    }
}
