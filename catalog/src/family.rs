//! Tables that inherit from others. A partition is such a child, with one parent and a bound.
//!
//! A child names its parents, and has a column for each of theirs under the same name, at any position. All else is
//! worked out from that: a table's children, and how many parents a column or a constraint comes from.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use expr::{ColumnId, Expr, Op};
use types::Oid;

use crate::{Constraint, ConstraintKind, Database, Index, Partitions, Table};

/// A table and all its descendants.
#[derive(Debug)]
pub struct Family {
    /// The table itself comes first, and a parent before its children.
    pub members: Vec<Member>,
    by_oid: HashMap<Oid, usize>,
}

#[derive(Debug)]
pub struct Member {
    pub table: Arc<Table>,
    /// Where it has the first table's columns.
    pub columns: ColumnMap,
    pub partitions: Option<Partitions>,
    /// Places in [`Family::members`]. Partitions come in the order of their numbers.
    pub children: Vec<usize>,
}

/// For each column of one table, the position in another of the column with its name, and that table's OID.
#[derive(Clone, Debug)]
pub struct ColumnMap(pub Vec<Option<usize>>, pub Oid);

/// The families that have been asked for. A change to the database starts a new list.
#[derive(Clone, Debug, Default)]
pub(crate) struct Families(Arc<Mutex<HashMap<Oid, Arc<Family>>>>);

impl ColumnMap {
    pub fn between(from: &Table, to: &Table) -> Self {
        let find = |(position, column): (usize, &crate::Column)| match to.columns.get(position) {
            _ if column.dropped => None,
            Some(same) if same.name == column.name => Some(position),
            _ => to.column_position(&column.name),
        };
        Self(from.columns.iter().enumerate().map(find).collect(), to.oid)
    }

    /// For a column that both tables have.
    pub fn position(&self, from: usize) -> usize {
        self.0[from].expect("a child has its parent's columns")
    }

    /// A stored expression of the one table, as one of the other.
    pub fn translate(&self, expr: &Expr) -> Expr {
        let mut copy = expr.clone();
        copy.rewrite(&mut |node| {
            // An id past the columns is a local of the expression's own.
            if let Op::Column(id) = &mut node.op
                && let Some(Some(position)) = self.0.get(id.0 as usize)
            {
                *id = ColumnId(*position as u32);
            } else if node.op == Op::Relabel(expr::Syntax::Keyword) {
                node.args[0].op = Op::Const(self.1.into());
            }
        });
        copy
    }
}

impl Family {
    /// Leaves out the descendants that are not `wanted`, with theirs.
    pub fn new(database: &Database, root: &Arc<Table>, wanted: &dyn Fn(&Arc<Table>) -> bool) -> Self {
        let mut family = Self { members: Vec::new(), by_oid: HashMap::from([(root.oid, 0)]) };
        let mut tables = vec![root.clone()];
        while let Some(table) = tables.get(family.members.len()).cloned() {
            let found = || database.children(table.oid).filter(|child| wanted(child)).cloned();
            let partitions = table.partition_key.as_ref().map(|key| Partitions::new(key, found()));
            let mut children = Vec::new();
            for child in partitions.as_ref().map_or_else(|| found().collect(), |all| all.tables.clone()) {
                children.push(*family.by_oid.entry(child.oid).or_insert_with(|| {
                    tables.push(child);
                    tables.len() - 1
                }));
            }
            family.members.push(Member { columns: ColumnMap::between(root, &table), table, partitions, children });
        }
        family
    }

    /// The same tables as they now are, wherever they now belong, but for those that have been dropped. Not for
    /// partitions, whose bounds must agree.
    pub fn renewed(&self, database: &Database) -> types::Result<Self> {
        let root = database.table(self.root().oid).unwrap_or(self.root());
        let mut members = Vec::new();
        for table in self.members.iter().filter_map(|member| database.table(member.table.oid)) {
            let columns = ColumnMap::between(root, table);
            let differs = |(position, column): &(usize, &crate::Column)| {
                columns.0[*position].is_none_or(|own| table.columns[own].ty != column.ty)
            };
            if let Some((_, column)) = root.live_columns().find(differs) {
                let (column, table) = (&column.name, &table.name);
                types::bail!(
                    INVALID_COLUMN_DEFINITION,
                    "attribute \"{column}\" of relation \"{table}\" does not match parent's type"
                );
            }
            members.push(Member { table: table.clone(), columns, partitions: None, children: Vec::new() });
        }
        members[0].children = (1..members.len()).collect();
        let by_oid = members.iter().enumerate().map(|(place, member)| (member.table.oid, place)).collect();
        Ok(Self { members, by_oid })
    }

    pub fn root(&self) -> &Arc<Table> {
        &self.members[0].table
    }

    pub fn descendants(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.members[1..].iter().map(|member| &member.table)
    }

    /// In [`Self::members`].
    pub fn place_of(&self, table: Oid) -> Option<usize> {
        self.by_oid.get(&table).copied()
    }

    /// Whether every member forbids NULL in the first table's column.
    pub fn forbids_null(&self, position: usize) -> bool {
        self.root().is_partitioned() && self.root().columns[position].not_null
            || self.members.iter().all(|member| member.table.columns[member.columns.position(position)].not_null)
    }
}

impl Table {
    pub fn is_partitioned(&self) -> bool {
        self.partition_key.is_some()
    }

    /// The table that it is a partition of.
    pub fn partition_of(&self) -> Option<Oid> {
        self.bound.as_ref().and(self.parents.first().copied())
    }

    /// The constraint that names a column's NOT NULL.
    pub fn not_null_constraint(&self, position: usize) -> Option<&Constraint> {
        self.constraints
            .iter()
            .find(|each| matches!(each.kind, ConstraintKind::NotNull { column } if column == position))
    }

    /// What a parent's constraint is in this table: a CHECK of that name, the same column's NOT NULL, or the key whose
    /// index is attached to the parent's.
    pub fn counterpart(&self, parent: &Table, constraint: &Constraint) -> Option<&Constraint> {
        match constraint.kind {
            _ if constraint.no_inherit => None,
            ConstraintKind::Check(_) => {
                self.constraint(&constraint.name).filter(|own| matches!(own.kind, ConstraintKind::Check(_)))
            }
            ConstraintKind::NotNull { column } => {
                self.not_null_constraint(self.column_position(&parent.columns[column].name)?)
            }
            _ => {
                let own = self.index_attached_to(constraint.index()?)?;
                self.constraints.iter().find(|each| each.index() == Some(own.oid))
            }
        }
    }

    pub fn index_attached_to(&self, parent: Oid) -> Option<&Arc<Index>> {
        self.all_indexes().find(|index| index.parent == Some(parent))
    }
}

impl Database {
    /// None for a table that is not partitioned and has no children.
    pub fn family(&self, table: &Arc<Table>) -> Option<Arc<Family>> {
        if !table.is_partitioned() && self.children(table.oid).next().is_none() {
            return None;
        }
        let mut known = self.families.0.lock().unwrap_or_else(PoisonError::into_inner);
        let current = self.table(table.oid).unwrap_or(table);
        Some(known.entry(table.oid).or_insert_with(|| Arc::new(Family::new(self, current, &|_| true))).clone())
    }

    pub fn parents<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = &'a Arc<Table>> {
        table.parents.iter().filter_map(|&oid| self.table(oid))
    }

    /// The table that it is a partition of, the one that that is a partition of, and so on.
    pub fn partition_ancestors(&self, table: &Table) -> impl Iterator<Item = &Arc<Table>> {
        let parent = |table: &Table| self.table(table.partition_of()?);
        std::iter::successors(parent(table), move |table| parent(table))
    }

    /// Whether the index is `ancestor`, or is attached to it through any number of others.
    pub fn index_descends(&self, index: &Index, ancestor: Oid) -> bool {
        std::iter::successors(Some(index), |index| self.index(index.parent?).map(|it| &**it))
            .any(|each| each.oid == ancestor)
    }

    /// How many of the table's parents have this column.
    pub fn column_sources(&self, table: &Table, column: &str) -> usize {
        self.parents(table).filter(|parent| parent.column_position(column).is_some()).count()
    }

    /// The parents' constraints that this one stands for.
    pub fn constraint_sources<'a>(
        &'a self,
        table: &'a Table,
        own: &'a Constraint,
    ) -> impl Iterator<Item = &'a Constraint> {
        self.parents(table).filter_map(move |parent| {
            parent
                .constraints
                .iter()
                .find(|theirs| table.counterpart(parent, theirs).is_some_and(|it| it.oid == own.oid))
        })
    }
}
