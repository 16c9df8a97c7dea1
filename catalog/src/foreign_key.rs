//! Foreign keys, and when a constraint is checked.

use serde::{Deserialize, Serialize};
use types::Oid;

use crate::{Constraint, ConstraintKind, Database, Table};

/// Whether a check may wait for the end of the transaction, and whether it does so unless told otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deferral {
    #[default]
    NotDeferrable,
    InitiallyImmediate,
    InitiallyDeferred,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignKey {
    /// Positions in the referencing table.
    pub columns: Vec<usize>,
    pub parent: Oid,
    /// Positions in the parent, one for each of `columns`.
    pub parent_columns: Vec<usize>,
    /// The parent's unique index on those columns, in any order.
    pub index: Oid,
    pub match_full: bool,
    pub on_update: ReferentialAction,
    pub on_delete: ReferentialAction,
    /// Those of `columns` that `ON DELETE SET` names. None stands for all.
    pub delete_sets: Vec<usize>,
    pub derivation: Option<Derivation>,
}

/// The foreign key that another one carries out for a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Derivation {
    pub table: Oid,
    pub constraint: Oid,
    /// Which of the key's two tables the partition is of.
    pub side: Side,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    Child,
    Parent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReferentialAction {
    NoAction,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

/// A foreign key, as its parent lists it.
#[derive(Clone, Debug)]
pub struct Reference {
    pub child: Oid,
    pub constraint: Constraint,
}

impl Deferral {
    pub fn new(deferrable: bool, initially_deferred: bool) -> Self {
        match (deferrable, initially_deferred) {
            (_, true) => Self::InitiallyDeferred,
            (true, false) => Self::InitiallyImmediate,
            (false, false) => Self::NotDeferrable,
        }
    }

    pub fn is_deferrable(self) -> bool {
        self != Self::NotDeferrable
    }

    /// As it follows a definition.
    pub fn clause(self) -> &'static str {
        match self {
            Self::NotDeferrable => "",
            Self::InitiallyImmediate => " DEFERRABLE",
            Self::InitiallyDeferred => " DEFERRABLE INITIALLY DEFERRED",
        }
    }
}

impl ReferentialAction {
    /// As in `pg_constraint`.
    pub fn code(self) -> char {
        match self {
            Self::NoAction => 'a',
            Self::Restrict => 'r',
            Self::Cascade => 'c',
            Self::SetNull => 'n',
            Self::SetDefault => 'd',
        }
    }

    pub fn sql(self) -> &'static str {
        match self {
            Self::NoAction => "NO ACTION",
            Self::Restrict => "RESTRICT",
            Self::Cascade => "CASCADE",
            Self::SetNull => "SET NULL",
            Self::SetDefault => "SET DEFAULT",
        }
    }

    pub fn changes_rows(self) -> bool {
        !matches!(self, Self::NoAction | Self::Restrict)
    }
}

impl ForeignKey {
    /// Whether its table's new rows are checked against it.
    pub fn checks_child(&self) -> bool {
        self.derivation.is_none_or(|derivation| derivation.side == Side::Child)
    }

    /// Whether it acts when its parent's keys go.
    pub fn guards_parent(&self) -> bool {
        self.derivation.is_none_or(|derivation| derivation.side == Side::Parent)
    }
}

impl Database {
    /// The foreign key that was declared, for one that is derived from it.
    pub fn root_constraint(&self, derived: &Constraint) -> Option<&Constraint> {
        let source =
            |constraint: &Constraint| Some(self.constraint(constraint.foreign_key()?.derivation?.constraint)?.1);
        std::iter::successors(source(derived), |constraint| source(constraint)).last()
    }
}

impl Constraint {
    pub fn foreign_key(&self) -> Option<&ForeignKey> {
        if let ConstraintKind::ForeignKey(key) = &self.kind { Some(key) } else { None }
    }
}

impl Table {
    pub fn foreign_keys(&self) -> impl Iterator<Item = (&Constraint, &ForeignKey)> {
        self.constraints.iter().filter_map(|constraint| Some((constraint, constraint.foreign_key()?)))
    }

    /// The foreign keys that refer to this table, each with the table that it belongs to, oldest first.
    pub fn references(&self) -> impl Iterator<Item = (Oid, &Constraint, &ForeignKey)> {
        let all = self.referenced_by.values();
        all.filter_map(|Reference { child, constraint }| Some((*child, constraint, constraint.foreign_key()?)))
    }
}
