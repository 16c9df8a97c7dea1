//! Tables and their indexes.

use std::sync::Arc;

use expr::Expr;
use serde::{Deserialize, Serialize};
use types::{Oid, SortOrder, Type, Value};

use crate::{Deferral, ForeignKey, PartitionBound, PartitionKey, Persistence, Reference};

/// In its expressions, a `ColumnId` is a position in `columns`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub oid: Oid,
    pub name: String,
    pub schema: Oid,
    pub owner: Oid,
    pub row_security: crate::RowSecurity,
    pub kind: TableKind,
    pub persistence: Persistence,
    /// The storage file's id, for a heap.
    pub file: u64,
    pub options: Options,
    /// Only a temporary table has another than the default, and those are not stored.
    #[serde(skip)]
    pub on_commit: OnCommit,
    /// Dropped columns keep their places.
    pub columns: Vec<Column>,
    pub constraints: Vec<Constraint>,
    /// The tables that it inherits from, in order, or the one that it is a partition of.
    pub parents: Vec<Oid>,
    /// Only a partition has one.
    pub bound: Option<PartitionBound>,
    pub partition_key: Option<PartitionKey>,
    /// After `DISABLE TRIGGER ALL`, changes to this table are not checked against foreign keys from or to it.
    pub foreign_keys_disabled: bool,
    /// By the constraint's OID. The catalog fills this in.
    #[serde(skip)]
    pub referenced_by: imbl::OrdMap<Oid, Reference>,
    /// In the order of their names. The catalog fills this in.
    #[serde(skip)]
    pub triggers: Vec<Arc<crate::Trigger>>,
    /// In the order of their OIDs. The catalog fills this in: indexes are objects of their own, because several
    /// transactions may add one at once.
    #[serde(skip)]
    pub indexes: Vec<Arc<Index>>,
    /// Those that are not valid, which nothing may read or rely on. The catalog fills this in too.
    #[serde(skip)]
    pub invalid_indexes: Vec<Arc<Index>>,
    /// For a materialized view.
    pub materialization: Option<Materialization>,
    /// The index that `CLUSTER` uses, if it is still there.
    pub clustered_on: Option<Oid>,
    /// The composite whose attributes are its columns, for a typed table.
    pub of_type: Option<Oid>,
    pub replica_identity: ReplicaIdentity,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TableKind {
    #[default]
    Heap,
    /// A system table, whose rows are computed. It cannot be changed.
    Virtual,
    /// Never in the catalog: a view, as its INSTEAD OF triggers change it.
    View,
    /// Only the attributes of a composite type. It has no rows.
    Composite,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnCommit {
    #[default]
    PreserveRows,
    DeleteRows,
    Drop,
}

/// Storage parameters as in `reloptions`, in the order given. Their values were checked when they were set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options(pub Vec<(String, String)>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub ty: Type,
    pub not_null: bool,
    pub dropped: bool,
    /// It is there only because a parent has it.
    pub inherited: bool,
    /// Of the column's type. For a generated column, the expression over the other columns.
    pub default: Option<Expr>,
    pub identity: Option<Identity>,
    pub generated: Option<Generated>,
    /// The value in rows that were written before the column was added.
    pub missing: Value,
    /// [`Oid::INVALID`] unless one was named.
    pub collation: Oid,
    pub tuning: ColumnTuning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub always: bool,
    pub sequence: Oid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Generated {
    Stored,
    /// Stored as NULL, and computed when it is read.
    Virtual,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Constraint {
    pub oid: Oid,
    pub name: String,
    pub kind: ConstraintKind,
    /// It is there only because a parent has it.
    pub inherited: bool,
    pub no_inherit: bool,
    /// False after `NOT VALID`: older rows may break it.
    pub validated: bool,
    pub deferral: Deferral,
    /// False after `NOT ENFORCED`: any row may break it.
    pub enforced: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ConstraintKind {
    Check(Expr),
    /// Names what [`Column::not_null`] enforces.
    NotNull {
        column: usize,
    },
    PrimaryKey {
        index: Oid,
    },
    /// Also EXCLUDE. The index says which.
    Unique {
        index: Oid,
    },
    ForeignKey(ForeignKey),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Index {
    pub oid: Oid,
    pub name: String,
    /// Always its table's, as is `persistence`.
    pub schema: Oid,
    pub persistence: Persistence,
    pub table: Oid,
    /// The index of a partitioned table that it is attached to.
    pub parent: Option<Oid>,
    /// The storage file's id.
    pub file: u64,
    pub options: Options,
    pub keys: Vec<IndexKey>,
    /// The positions in the table of the `INCLUDE` columns.
    pub include: Vec<usize>,
    pub unique: bool,
    pub nulls_not_distinct: bool,
    /// Its constraint is checked after the statement or the transaction, so until then it may hold duplicates.
    pub deferrable: bool,
    pub predicate: Option<Expr>,
    /// The log position of the snapshot that it was built under. An older snapshot may not use it.
    pub built_at: u64,
    pub state: IndexState,
    pub method: functions::index::IndexMethod,
    /// One for each key, if it enforces an exclusion constraint or a key WITHOUT OVERLAPS. It is then not `unique`.
    pub exclusion: Vec<crate::ExclusionOperator>,
    pub without_overlaps: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IndexKey {
    /// Usually a plain column.
    pub expr: Expr,
    pub order: SortOrder,
    /// [`Oid::INVALID`] unless one was named, as is `collation`.
    pub class: Oid,
    pub collation: Oid,
    pub search_class: crate::SearchClass,
    /// A hint.
    pub statistics: Option<i16>,
}

/// An index that is built or dropped concurrently passes through these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum IndexState {
    #[default]
    Valid,
    /// Writers add their entries, but others may be missing.
    Filling,
    /// Writers treat its columns as indexed, and add no entries.
    Declared,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Materialization {
    pub query: crate::ViewQuery,
    pub populated: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReplicaIdentity {
    #[default]
    Default,
    Nothing,
    Full,
    Index(Oid),
}

/// Hints, as `pg_attribute` has them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ColumnTuning {
    pub storage: Option<char>,
    pub compression: Option<char>,
    pub statistics: Option<i16>,
    pub options: Options,
}

impl Table {
    /// With their positions.
    pub fn live_columns(&self) -> impl Iterator<Item = (usize, &Column)> {
        self.columns.iter().enumerate().filter(|(_, column)| !column.dropped)
    }

    #[inline]
    pub fn stands_for_view(&self) -> bool {
        self.kind == TableKind::View
    }

    pub fn column_position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| !column.dropped && column.name == name)
    }

    pub fn index(&self, oid: Oid) -> Option<&Arc<Index>> {
        self.indexes.iter().find(|index| index.oid == oid)
    }

    /// The invalid ones too.
    pub fn all_indexes(&self) -> impl Iterator<Item = &Arc<Index>> {
        self.indexes.iter().chain(&self.invalid_indexes)
    }

    /// Whether a new row must have a value. Unless [`Column::not_null`] says so, older rows may lack one.
    pub fn requires_value(&self, position: usize) -> bool {
        self.columns[position].not_null || self.not_null_constraint(position).is_some()
    }

    /// The view whose rows a materialized view holds.
    pub fn as_view(&self) -> Option<crate::View> {
        let query = self.materialization.as_ref()?.query.clone();
        let (name, columns) = (self.name.clone(), self.columns.clone());
        Some(crate::View {
            oid: self.oid,
            name,
            schema: self.schema,
            owner: self.owner,
            columns,
            query,
            ..Default::default()
        })
    }

    pub fn constraint(&self, name: &str) -> Option<&Constraint> {
        self.constraints.iter().find(|constraint| constraint.name == name)
    }

    pub fn primary_key(&self) -> Option<(&Constraint, &Arc<Index>)> {
        self.constraints.iter().find_map(|constraint| match constraint.kind {
            ConstraintKind::PrimaryKey { index } => Some((constraint, self.index(index)?)),
            _ => None,
        })
    }

    /// The index of the primary key, valid or not.
    pub fn primary_index(&self) -> Option<&Arc<Index>> {
        self.constraints.iter().find_map(|constraint| match constraint.kind {
            ConstraintKind::PrimaryKey { index } => self.all_indexes().find(|each| each.oid == index),
            _ => None,
        })
    }

    /// What stands for `tableoid` in the table's own expressions.
    pub fn oid_expression(&self) -> Expr {
        Expr::new(expr::Op::Relabel(expr::Syntax::Keyword), vec![Expr::constant(self.oid, Type::OID)], Type::OID)
    }

    /// The CHECK constraints' names and conditions, in the order in which they are tested.
    pub fn checks(&self) -> Vec<(&str, &Expr)> {
        let mut checks = Vec::new();
        for constraint in self.constraints.iter().filter(|constraint| constraint.enforced) {
            if let ConstraintKind::Check(condition) = &constraint.kind {
                checks.push((constraint.name.as_str(), condition));
            }
        }
        checks.sort_by_key(|(name, _)| *name);
        checks
    }

    pub fn fillfactor(&self) -> u8 {
        self.options.fillfactor().unwrap_or(100)
    }

    pub fn quals_push_down(&self) -> bool {
        self.options.boolean("quals_push_down").unwrap_or(true)
    }
}

impl Options {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.remove(name);
        self.0.push((name.into(), value.into()));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| key != name);
    }

    pub fn boolean(&self, name: &str) -> Option<bool> {
        // A valid spelling is told by its start.
        self.get(name).map(|value| value.starts_with(['t', 'T', 'y', 'Y', '1']) || value.eq_ignore_ascii_case("on"))
    }

    fn fillfactor(&self) -> Option<u8> {
        self.get("fillfactor")?.parse().ok()
    }
}

impl Column {
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self {
            name: name.into(),
            ty,
            not_null: false,
            dropped: false,
            inherited: false,
            default: None,
            identity: None,
            generated: None,
            missing: Value::Null,
            collation: Oid::INVALID,
            tuning: ColumnTuning::default(),
        }
    }
}

impl Constraint {
    /// Valid, enforced and not deferrable.
    pub fn new(oid: Oid, name: String, kind: ConstraintKind) -> Self {
        let deferral = Deferral::NotDeferrable;
        Self { oid, name, kind, inherited: false, no_inherit: false, validated: true, enforced: true, deferral }
    }

    /// The index that enforces a key.
    pub fn index(&self) -> Option<Oid> {
        match self.kind {
            ConstraintKind::PrimaryKey { index } | ConstraintKind::Unique { index } => Some(index),
            ConstraintKind::Check(_) | ConstraintKind::NotNull { .. } | ConstraintKind::ForeignKey(_) => None,
        }
    }
}

impl Index {
    /// Whether a query may count on finding each key at most once.
    pub fn is_always_unique(&self) -> bool {
        self.unique && !self.deferrable
    }

    pub fn is_valid(&self) -> bool {
        self.state == IndexState::Valid
    }
    pub fn fillfactor(&self) -> u8 {
        self.options.fillfactor().unwrap_or(90)
    }

    /// The keys and the predicate.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.keys.iter().map(|key| &key.expr).chain(&self.predicate)
    }

    /// The positions of the table's columns that it uses in any way, with repeats.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.expressions().flat_map(Expr::columns).map(|id| id.0 as usize).chain(self.include.iter().copied())
    }
}

impl IndexKey {
    pub fn new(expr: Expr, order: SortOrder) -> Self {
        Self {
            expr,
            order,
            class: Oid::INVALID,
            collation: Oid::INVALID,
            search_class: Default::default(),
            statistics: None,
        }
    }
    /// The position in the table, if the key is a plain column.
    pub fn column(&self) -> Option<usize> {
        self.expr.as_column().map(|id| id.0 as usize)
    }

    /// Like [`Self::column`], but also if the key has another order than the column, as the catalog shows it.
    pub fn named_column(&self) -> Option<usize> {
        self.expr.before_collation().map_or(&self.expr, Expr::without_relabel).as_column().map(|id| id.0 as usize)
    }
}
