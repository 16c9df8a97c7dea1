//! What is known of each column's values, as planning moves up the tree.

use std::sync::Arc;

use expr::{ColumnId, Expr, Op};
use types::Type;

use crate::optimize::conditions::key_column;
use crate::optimize::{Optimizer, TableFacts};
use crate::plan::{Attribute, CteId, Plan, Scan};
use crate::statistics::{ColumnStatistics, TableStatistics};

/// For a column that nothing is known of.
const GUESSED_DISTINCT: f64 = 200.0;
const GUESSED_WIDTH: f64 = 32.0;

#[derive(Default)]
pub(in crate::optimize) struct Profiles {
    columns: Vec<Option<Profile>>,
    tables: Vec<(CteId, f64, Vec<ColumnId>)>,
}

#[derive(Clone)]
pub(super) struct Profile {
    /// Among the `rows` of the relation that the column comes from.
    pub distinct: f64,
    pub rows: f64,
    /// The share of those that passed conditions on this very column.
    pub narrowed: f64,
    statistics: Option<(Arc<TableStatistics>, usize)>,
    pub filterable: Option<Filterable>,
}

/// A hash join above can hand its keys to the scan that reads this column.
#[derive(Clone, Copy)]
pub(super) struct Filterable {
    /// The rows that the filter would test.
    pub rows: f64,
    /// The part of the cost so far that no filter saves.
    pub floor: f64,
}

impl Profile {
    pub fn new(distinct: f64, rows: f64) -> Self {
        Self {
            distinct: distinct.clamp(1.0, rows.max(1.0)),
            rows: rows.max(1.0),
            narrowed: 1.0,
            statistics: None,
            filterable: None,
        }
    }

    pub fn statistics(&self) -> Option<&ColumnStatistics> {
        let (table, position) = self.statistics.as_ref()?;
        table.columns[*position].as_ref()
    }

    pub fn null_share(&self) -> f64 {
        self.statistics().map_or(0.0, |statistics| statistics.null_share)
    }

    /// For a group key: the same values, spread over fewer rows.
    pub fn regroup(&mut self, groups: f64, input_rows: f64) {
        self.rows = (self.distinct * groups / self.distinct_in(input_rows)).max(self.distinct);
    }

    /// How many values the column can still have.
    pub fn domain(&self) -> f64 {
        (self.distinct * self.narrowed).max(1.0)
    }

    /// How many of those show in this many rows picked at random.
    pub fn distinct_in(&self, rows: f64) -> f64 {
        let share = (rows / (self.rows * self.narrowed).max(1.0)).min(1.0);
        (self.domain() * (1.0 - (1.0 - share).powf(self.rows / self.distinct))).clamp(1.0, rows.max(1.0))
    }
}

impl Profiles {
    pub(super) fn get(&self, id: ColumnId) -> Option<&Profile> {
        self.columns.get(id.0 as usize)?.as_ref()
    }

    pub(super) fn get_mut(&mut self, id: ColumnId) -> Option<&mut Profile> {
        self.columns.get_mut(id.0 as usize)?.as_mut()
    }

    pub(super) fn set(&mut self, id: ColumnId, profile: Profile) {
        if self.columns.len() <= id.0 as usize {
            self.columns.resize(id.0 as usize + 1, None);
        }
        self.columns[id.0 as usize] = Some(profile);
    }

    pub(super) fn define_table(&mut self, id: CteId, definition: &Plan) {
        self.tables.push((id, definition.estimate.rows, definition.output.clone()));
    }

    /// Returns the table's rows.
    pub(super) fn read_table(&mut self, id: CteId, columns: &[ColumnId]) -> f64 {
        let Some((_, rows, sources)) = self.tables.iter().rfind(|(table, ..)| *table == id).cloned() else {
            return 1.0;
        };
        for (&column, source) in columns.iter().zip(sources) {
            let profile = self.get(source).cloned().unwrap_or_else(|| Profile::new(rows, rows));
            self.set(column, Profile { filterable: None, ..profile });
        }
        rows
    }

    pub(super) fn read_scan(&mut self, scan: &Scan, facts: &TableFacts) {
        let rows = facts.rows as f64;
        for &(id, attribute) in scan.columns.iter().rev() {
            let Attribute::User(position) = attribute else {
                self.set(id, Profile::new(if attribute == Attribute::TableOid { 1.0 } else { rows }, rows));
                continue;
            };
            let ty = scan.table.columns[position].ty;
            let known =
                facts.statistics.as_ref().and_then(|table| Some((table, table.columns.get(position)?.as_ref()?)));
            let known = known.filter(|(_, column)| column.ty == ty);
            let unique = scan.table.indexes.iter().any(|index| {
                index.unique
                    && index.predicate.is_none()
                    && matches!(&index.keys[..], [key] if key.column() == Some(position))
            });
            let distinct = match known {
                _ if unique => rows,
                Some((_, column)) => column.distinct_values(rows),
                None if ty.is(Type::BOOL) => 2.0,
                None => GUESSED_DISTINCT.max(rows / 50.0),
            };
            let statistics = known.map(|(table, _)| (table.clone(), position));
            self.set(id, Profile { statistics, ..Profile::new(distinct, rows) });
        }
    }

    /// For a node that a join's filter cannot pass through.
    pub(super) fn block_filters(&mut self, columns: &[ColumnId]) {
        for &id in columns {
            if let Some(profile) = self.get_mut(id) {
                profile.filterable = None;
            }
        }
    }

    pub(super) fn filterable(&self, columns: &[ColumnId]) -> Option<Filterable> {
        columns.iter().find_map(|&id| self.get(id)?.filterable)
    }
}

impl Optimizer<'_> {
    /// Of an expression over a relation of this many rows.
    pub(super) fn profile(&self, expr: &Expr, rows: f64) -> Profile {
        if let Some(profile) = key_column(expr).and_then(|id| self.profiles.get(id)) {
            return profile.clone();
        }
        let of_column = |id| self.profiles.get(id).map_or(GUESSED_DISTINCT, |profile| profile.distinct_in(rows));
        let most = expr.columns().map(of_column).product::<f64>();
        let distinct = match &expr.op {
            _ if expr.ty.is(Type::BOOL) => 2.0,
            _ if self.is_volatile(expr) => rows,
            Op::Call(function, _) if matches!(function.name, "extract" | "date_part" | "date_trunc") => most.sqrt(),
            Op::Call(function, _) if function.symbol == Some("%") => {
                expr.args[1].as_constant().and_then(types::Value::as_i64).map_or(most, |by| most.min((by as f64).abs()))
            }
            _ => most,
        };
        Profile::new(distinct, rows)
    }

    pub(in crate::optimize) fn width(&self, id: ColumnId) -> f64 {
        match self.query.type_of(id).physical().width() {
            Some(width) => width as f64,
            None => {
                self.profiles.get(id).and_then(Profile::statistics).map_or(GUESSED_WIDTH, |known| known.width.ceil())
            }
        }
    }

    pub(super) fn row_width(&self, columns: &[ColumnId]) -> f64 {
        columns.iter().map(|&id| self.width(id)).sum()
    }
}
