//! The names under which a view's ranges and columns are printed.
//!
//! Relations and columns may have been renamed or added since the view was defined. It is printed with their present
//! names, and with aliases wherever those would change its meaning: the two columns that `USING` merges must have one
//! name, and no range may have two columns of one name.

use parser::ast::{self, FromItem, JoinCondition, JoinKind, QueryBody};
use types::{Oid, Result};

use super::query::{QueryPrinter, unprintable};
use crate::bind::column_name;
use crate::bind::trace::{ColumnName, RangeId};

/// Those of one query.
#[derive(Default)]
pub(super) struct Names {
    /// Each join comes after its sides.
    pub ranges: Vec<Range>,
    pub results: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Range {
    pub id: RangeId,
    /// What the view's text calls it. A join may have no name.
    pub written: Option<String>,
    /// A subquery without an alias: the text cannot refer to it.
    pub is_anonymous: bool,
    /// Unlike that of any range around it.
    pub printed: Option<String>,
    pub relation: Option<Oid>,
    pub columns: Vec<Column>,
    /// For a join, how many of its first columns are merged.
    pub merged: usize,
    sides: Option<[usize; 2]>,
}

#[derive(Clone, Default)]
pub(super) struct Column {
    /// `None` for one that has been added since.
    written: Option<String>,
    /// What it would be called without an alias.
    real: String,
    alias: Option<String>,
    pub printed: String,
    /// For a join's column, its places in the two sides.
    sources: [Option<usize>; 2],
}

impl Range {
    pub fn renames_columns(&self) -> bool {
        self.columns.iter().any(|column| column.printed != column.real)
    }

    pub fn column_names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.printed.clone()).collect()
    }
}

fn numbered(name: &str, is_taken: impl Fn(&String) -> bool) -> String {
    let candidates = std::iter::once(name.to_owned()).chain((1..).map(|number| format!("{name}_{number}")));
    candidates.into_iter().find(|name| !is_taken(name)).unwrap_or_default()
}

/// A merged column of such a join can only be named without a qualifier, so its name must be unique in the query.
fn has_bare_full_join(item: &FromItem) -> bool {
    let FromItem::Join(join) = item else { return false };
    let merges = matches!(join.condition, JoinCondition::Natural | JoinCondition::Using { .. });
    (join.kind == JoinKind::Full && merges && join.alias.is_none())
        || has_bare_full_join(&join.left)
        || has_bare_full_join(&join.right)
}

impl Names {
    /// Names the merged columns, outer joins first. `reserved` has those of the joins around this one.
    fn name_merged(
        &mut self,
        place: usize,
        mut reserved: Vec<String>,
        unique: &mut Option<Vec<String>>,
        avoid: &mut [Vec<String>],
    ) {
        avoid[place].clone_from(&reserved);
        let Some(sides) = self.ranges[place].sides else { return };
        for index in 0..self.ranges[place].columns.len() {
            let range = &self.ranges[place];
            let (column, is_merged) = (&range.columns[index], index < range.merged);
            let mut name = column.printed.clone();
            if is_merged && name.is_empty() {
                let wanted = column.alias.as_ref().or(column.written.as_ref()).map_or("", String::as_str);
                let own = range.columns.iter().map(|column| &column.printed);
                name = numbered(wanted, |name| {
                    own.clone().chain(&reserved).chain(unique.iter().flatten()).any(|other| other == name)
                });
                unique.iter_mut().for_each(|names| names.push(name.clone()));
            }
            let (sources, passes_down) = (column.sources, is_merged || range.written.is_none());
            reserved.extend(is_merged.then(|| name.clone()));
            for (side, source) in sides.into_iter().zip(sources).filter(|_| passes_down) {
                source.into_iter().for_each(|source| self.ranges[side].columns[source].printed.clone_from(&name));
            }
            self.ranges[place].columns[index].printed = name;
        }
        sides.into_iter().for_each(|side| self.name_merged(side, reserved.clone(), unique, avoid));
    }

    /// Names the rest of a range's columns, those that the view knew first. Its sides have theirs.
    fn name_others(&mut self, place: usize, reserved: &[String]) {
        let mut range = self.ranges[place].clone();
        let mut order: Vec<_> = (0..range.columns.len()).collect();
        order.sort_by_key(|&index| range.columns[index].written.is_none());
        for index in order {
            let sources = range.sides.into_iter().flatten().zip(range.columns[index].sources);
            if let Some(source) =
                sources.into_iter().find_map(|(side, source)| Some(&self.ranges[side].columns[source?]))
            {
                range.columns[index].real.clone_from(&source.printed);
            }
            let column = &range.columns[index];
            let is_taken =
                |name: &String| reserved.contains(name) || range.columns.iter().any(|other| other.printed == *name);
            range.columns[index].printed = match range.written {
                None => column.real.clone(),
                Some(_) if column.printed.is_empty() => {
                    numbered(column.alias.as_ref().unwrap_or(&column.real), is_taken)
                }
                Some(_) => continue,
            };
        }
        self.ranges[place] = range;
    }
}

impl QueryPrinter<'_> {
    /// Names a query's ranges. The caller pops them.
    pub fn enter(&self, query: &ast::Query) -> Result<()> {
        self.enter_ranges(if let QueryBody::Select(select) = &query.body { &select.from } else { &[] })
    }

    pub fn enter_ranges(&self, from: &[FromItem]) -> Result<()> {
        self.names.borrow_mut().push(Names::default());
        let roots = from.iter().map(|item| self.add_range(item)).collect::<Result<Vec<_>>>()?;
        let mut all = self.names.borrow_mut();
        let names = all.last_mut().ok_or_else(unprintable)?;
        let (mut unique, mut avoid) =
            (from.iter().any(has_bare_full_join).then(Vec::new), vec![Vec::new(); names.ranges.len()]);
        roots.into_iter().for_each(|root| names.name_merged(root, Vec::new(), &mut unique, &mut avoid));
        for (place, reserved) in avoid.into_iter().enumerate() {
            names.name_others(place, &[reserved, unique.clone().unwrap_or_default()].concat());
        }
        Ok(())
    }

    /// Gives its place among the current query's.
    fn add_range(&self, item: &FromItem) -> Result<usize> {
        runtime::check_stack()?;
        let id = RangeId::of(item).ok_or_else(unprintable)?;
        let (name, alias) = match item {
            FromItem::Table { table, .. } => (Some(table.name.name.as_str()), &table.alias),
            FromItem::Subquery { alias, .. } => (Some("unnamed_subquery"), alias),
            FromItem::Functions(item) => (column_name(&item.functions[0].call), &item.alias),
            FromItem::Join(join) => (None, &join.alias),
        };
        let written = alias.as_ref().map(|alias| alias.name.as_str()).or(name).map(str::to_owned);
        let mut range = Range {
            id,
            is_anonymous: matches!(item, FromItem::Subquery { alias: None, .. }),
            printed: written.clone(),
            written,
            relation: None,
            columns: Vec::new(),
            merged: 0,
            sides: None,
        };
        let aliases = alias.as_ref().map_or(&[][..], |alias| &alias.columns);
        if let FromItem::Join(join) = item {
            self.join_columns(&mut range, [self.add_range(&join.left)?, self.add_range(&join.right)?])?;
            for (column, alias) in range.columns.iter_mut().filter(|column| column.written.is_some()).zip(aliases) {
                (column.written, column.alias) = (Some(alias.clone()), Some(alias.clone()));
            }
        } else {
            let source = self.trace.sources.get(&id).ok_or_else(unprintable)?;
            let relation = source.relation.and_then(|oid| self.database.relation(oid));
            let live = relation.iter().flat_map(|relation| relation.columns()).filter(|column| !column.dropped);
            let real = if relation.is_some() {
                live.map(|column| column.name.clone()).collect()
            } else {
                source.columns.clone()
            };
            for (place, real) in real.into_iter().enumerate() {
                let written = source.columns.get(place).cloned();
                let alias = written.clone().filter(|name| aliases.contains(name));
                range.columns.push(Column { written, real, alias, ..Column::default() });
            }
            range.relation = source.relation;
            if let Some(relation) = relation.filter(|_| alias.is_none()) {
                range.printed = Some(relation.name().into());
            }
        }
        let mut all = self.names.borrow_mut();
        let is_taken = |name: &String| {
            all.iter().flat_map(|names| &names.ranges).any(|other| other.printed.as_ref() == Some(name))
        };
        range.printed = range.printed.map(|name| numbered(&name, is_taken));
        let ranges = &mut all.last_mut().ok_or_else(unprintable)?.ranges;
        ranges.push(range);
        Ok(ranges.len() - 1)
    }

    fn join_columns(&self, join: &mut Range, sides: [usize; 2]) -> Result<()> {
        let all = self.names.borrow();
        let columns = sides.map(|side| all.last().map_or(&[][..], |names| &names.ranges[side].columns));
        for name in self.trace.merged.get(&join.id).into_iter().flatten() {
            let sources = columns.map(|side| side.iter().position(|column| column.written.as_ref() == Some(name)));
            join.columns.push(Column { written: Some(name.clone()), sources, ..Column::default() });
        }
        (join.merged, join.sides) = (join.columns.len(), Some(sides));
        for (side, columns) in columns.into_iter().enumerate() {
            for (place, column) in columns.iter().enumerate() {
                if join.columns[..join.merged].iter().all(|merged| merged.sources[side] != Some(place)) {
                    let sources = [0, 1].map(|each| (each == side).then_some(place));
                    join.columns.push(Column { written: column.written.clone(), sources, ..Column::default() });
                }
            }
        }
        Ok(())
    }

    pub fn range(&self, id: RangeId) -> Result<Range> {
        self.with_range(id, Range::clone)
    }

    fn with_range<T>(&self, id: RangeId, read: impl FnOnce(&Range) -> T) -> Result<T> {
        self.names
            .borrow()
            .iter()
            .rev()
            .flat_map(|names| &names.ranges)
            .find(|range| range.id == id)
            .map(read)
            .ok_or_else(unprintable)
    }

    /// The range's name, if it has one, and the column's.
    pub fn column_name(&self, column: &ColumnName) -> Result<(Option<String>, String)> {
        self.with_range(column.range, |range| {
            let known = range.columns.iter().filter(|column| column.written.is_some()).nth(column.position);
            (range.printed.clone(), known.map_or(&column.name, |known| &known.printed).clone())
        })
    }

    pub fn qualifies_columns(&self) -> bool {
        !matches!(&self.names.borrow()[..], [only] if only.ranges.len() == 1)
    }
}
