//! An item of a FROM clause, as names see it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use catalog::{Family, Generated, Table};
use expr::{ColumnId, Expr, Op};
use hashbrown::HashMap;
use smallvec::SmallVec;
use types::{Oid, Result, Type, bail};

use super::binder::{Binder, Role};
use super::select::Output;
use crate::plan::{Attribute, CteId};

/// Past this many columns, a name is found by hashing.
const FEW_COLUMNS: usize = 48;

pub const SYSTEM_COLUMNS: [(&str, Attribute, Type, i16); 4] = [
    ("ctid", Attribute::Ctid, Type::TID, -1),
    ("xmin", Attribute::Xmin, Type::XID, -2),
    ("xmax", Attribute::Xmax, Type::XID, -4),
    ("tableoid", Attribute::TableOid, Type::OID, -6),
];

#[derive(Default)]
pub struct Range {
    pub name: Option<String>,
    pub kind: RangeKind,
    /// Hidden ones come last.
    pub columns: Vec<RangeColumn>,
    /// The columns that a view has gained since the view that reads it was defined. Only its whole row has them.
    pub gained: Vec<RangeColumn>,
    pub relation: Option<NamedRelation>,
    pub stored: Option<StoredRow>,
    /// Whether its whole row can be absent, as on the far side of an outer join.
    pub nullable: bool,
    /// A column that is NULL exactly when the row is absent. It is made when something needs it.
    pub marker: Option<ColumnId>,
    /// What its stored rows must pass. Each list has a security barrier above it.
    pub guards: Vec<Vec<Expr>>,
    by_name: OnceCell<HashMap<String, SmallVec<[usize; 2]>>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RangeKind {
    #[default]
    Rows,
    Join,
    Functions,
    /// One function with one column, whose value is also that of the range's name.
    ScalarFunction,
    Cte,
    WorkingTable(CteId),
}

#[derive(Clone, Debug)]
pub struct RangeColumn {
    pub name: Cow<'static, str>,
    pub value: Expr,
    /// Left out of `*`.
    pub hidden: bool,
    /// Its value is a formula that may not be NULL even when all its inputs are.
    pub formula: bool,
    /// What reading it counts towards.
    pub demanded: Option<super::access::DemandedColumn>,
}

/// How the text named a table or a view.
#[derive(Clone, Copy, Debug)]
pub struct NamedRelation {
    pub oid: Oid,
    pub schema: Oid,
    pub aliased: bool,
    pub at: usize,
}

/// Ids for the columns of one version of a table's row. They are consecutive: first all of the table's positions, and
/// then the system columns.
#[derive(Clone, Debug)]
pub struct StoredRow {
    pub table: Arc<Table>,
    /// Present if the row may be in one of the table's descendants.
    pub family: Option<Arc<Family>>,
    first: u32,
}

impl RangeColumn {
    pub fn new(name: impl Into<String>, value: Expr) -> Self {
        Self { name: Cow::Owned(name.into()), value, hidden: false, formula: false, demanded: None }
    }
}

impl StoredRow {
    pub fn user(&self, position: usize) -> ColumnId {
        ColumnId(self.first + position as u32)
    }

    pub fn ctid(&self) -> ColumnId {
        self.user(self.table.columns.len())
    }

    pub fn table_oid(&self) -> ColumnId {
        ColumnId(self.ctid().0 + SYSTEM_COLUMNS.len() as u32 - 1)
    }

    pub fn ids(&self) -> impl Iterator<Item = ColumnId> + use<> {
        (self.first..self.ctid().0 + SYSTEM_COLUMNS.len() as u32).map(ColumnId)
    }

    /// The place of a column among these ids.
    pub fn offset(&self, id: ColumnId) -> Option<usize> {
        let offset = id.0.checked_sub(self.first)? as usize;
        (offset < self.table.columns.len() + SYSTEM_COLUMNS.len()).then_some(offset)
    }

    fn attributes(&self) -> impl Iterator<Item = (ColumnId, Attribute, &str)> {
        let user = self.table.live_columns().map(|(at, column)| (self.user(at), Attribute::User(at), &*column.name));
        let system = SYSTEM_COLUMNS.iter().zip(self.ctid().0..).map(|(column, id)| (ColumnId(id), column.1, column.0));
        user.chain(system)
    }
}

impl Range {
    pub fn new(name: Option<&str>, kind: RangeKind, columns: Vec<RangeColumn>) -> Self {
        Self { name: name.map(Into::into), kind, columns, ..Self::default() }
    }

    /// For messages and plans.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(if self.kind == RangeKind::Join { "unnamed_join" } else { "unnamed_subquery" })
    }

    /// How many columns `*` has.
    pub fn width(&self) -> usize {
        self.columns.len() - self.columns.iter().rev().take_while(|column| column.hidden).count()
    }

    pub fn shown(&self) -> &[RangeColumn] {
        &self.columns[..self.width()]
    }

    /// The positions of the columns with this name. A hidden one counts only if there is no other.
    pub fn find(&self, name: &str) -> SmallVec<[usize; 2]> {
        let mut found: SmallVec<[usize; 2]> = if self.columns.len() <= FEW_COLUMNS {
            (0..self.columns.len()).filter(|position| self.columns[*position].name == name).collect()
        } else {
            let by_name = self.by_name.get_or_init(|| {
                let mut by_name = HashMap::<_, SmallVec<_>>::new();
                for (position, column) in self.columns.iter().enumerate() {
                    by_name.entry(column.name.to_string()).or_default().push(position);
                }
                by_name
            });
            by_name.get(name).cloned().unwrap_or_default()
        };
        if found.len() > 1 && !self.columns[found[0]].hidden {
            found.retain(|position| !self.columns[*position].hidden);
        }
        found
    }

    /// Gives the first columns the names of an alias.
    pub fn rename(&mut self, names: &[String]) -> Result<()> {
        let (width, given) = (self.width(), names.len());
        if given > width {
            let noun = if self.kind == RangeKind::Join { "join expression" } else { "table" };
            let name = self.label();
            bail!(
                INVALID_COLUMN_REFERENCE,
                "{noun} \"{name}\" has {width} columns available but {given} columns specified"
            );
        }
        self.columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name.clone().into());
        Ok(())
    }
}

impl Binder<'_> {
    pub fn add_range(&mut self, range: Range) -> usize {
        let ranges = &mut self.level_mut().ranges;
        ranges.push(range);
        ranges.len() - 1
    }

    /// Makes the results of an inner query columns of the current level.
    pub fn adopt(&mut self, outputs: Vec<Output>) -> Vec<RangeColumn> {
        let level = self.depth();
        let adopt = |output: Output| {
            let facts = self.facts_mut(output.id);
            (facts.level, facts.role, facts.origin, facts.used) = (level, Role::Plain, output.origin, false);
            RangeColumn::new(output.name, Expr::column(output.id, output.ty))
        };
        outputs.into_iter().map(adopt).collect()
    }

    pub fn stored_row(&mut self, table: &Arc<Table>) -> StoredRow {
        let first = self.query.columns.len() as u32;
        let user = table.columns.iter().map(|column| column.ty).zip(1..);
        for (ty, number) in user.chain(SYSTEM_COLUMNS.map(|(_, _, ty, number)| (ty, number))) {
            let id = self.new_column(ty);
            self.facts_mut(id).origin = Some((table.oid, number));
        }
        StoredRow { table: table.clone(), family: None, first }
    }

    /// `frozen` has the names that the columns had when the view that is being expanded was defined. Those that have
    /// been dropped since are then listed too.
    pub fn table_columns(&mut self, row: &StoredRow, frozen: Option<&[Option<String>]>) -> Vec<RangeColumn> {
        let mut columns = Vec::with_capacity(row.table.columns.len() + SYSTEM_COLUMNS.len());
        for (position, column) in row.table.columns.iter().enumerate() {
            let current = Some(&column.name).filter(|_| !column.dropped);
            let name = frozen.map_or(current, |names| names.get(position)?.as_ref());
            let Some(name) = name else { continue };
            columns.push(match column.default.as_ref().filter(|_| column.generated == Some(Generated::Virtual)) {
                Some(formula) => {
                    RangeColumn { formula: true, ..RangeColumn::new(name, self.instantiate(formula, Some(row))) }
                }
                None => RangeColumn::new(name, Expr::column(row.user(position), column.ty)),
            });
        }
        for (&(name, _, ty, _), id) in SYSTEM_COLUMNS.iter().zip(row.ctid().0..) {
            let value = Expr::column(ColumnId(id), ty);
            columns.push(RangeColumn { name: name.into(), value, hidden: true, formula: false, demanded: None });
        }
        columns
    }

    /// Marks as used what it takes to find the row again.
    pub fn use_place(&mut self, row: &StoredRow) {
        self.facts_mut(row.ctid()).used = true;
        self.facts_mut(row.table_oid()).used |= row.family.is_some();
    }

    /// Marks its place and every column as used.
    pub fn use_whole_row(&mut self, row: &StoredRow) {
        self.use_place(row);
        for id in row.table.live_columns().map(|(position, _)| row.user(position)) {
            self.facts_mut(id).used = true;
        }
    }

    /// Those of a row's columns that the statement has used.
    pub fn used_attributes(&mut self, row: &StoredRow, alias: &str) -> Vec<(ColumnId, Attribute)> {
        let mut used = Vec::new();
        for (id, attribute, name) in row.attributes() {
            if self.facts(id).used {
                if self.query.column(id).name.is_none() {
                    self.name_column(id, Some(alias), name);
                }
                used.push((id, attribute));
            }
        }
        used
    }

    /// `value` where the range has a row, and NULL where it has none.
    pub fn where_present(&mut self, level: usize, range: usize, value: Expr) -> Expr {
        let marker = self.levels[level].ranges[range].marker.unwrap_or_else(|| self.new_column(Type::BOOL));
        self.levels[level].ranges[range].marker = Some(marker);
        let facts = self.facts_mut(marker);
        (facts.level, facts.used) = (level, true);
        let (absent, ty) = (Expr::predicate(Op::IsNull, vec![self.column(marker)]), value.ty);
        Expr::new(Op::Case, vec![absent, Expr::null(ty), value], ty)
    }

    /// Notes that an outer join may leave these ranges of the current level without a row.
    pub fn make_nullable(&mut self, ranges: std::ops::Range<usize>) {
        let level = self.depth();
        for index in ranges {
            if std::mem::replace(&mut self.levels[level].ranges[index].nullable, true) {
                continue;
            }
            let mut columns = std::mem::take(&mut self.levels[level].ranges[index].columns);
            for column in columns.iter_mut().filter(|column| column.formula) {
                column.value = self.where_present(level, index, column.value.clone());
                column.formula = false;
            }
            self.levels[level].ranges[index].columns = columns;
        }
    }
}
