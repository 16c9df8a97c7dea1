//! Finding columns and ranges by name.

use expr::Expr;
use types::{Error, Result, Type, bail, error};

use super::binder::{At, Binder, Level, Operand, reject};
use super::clause::Clause;
use super::expression::Shape;
use super::range::{Range, RangeKind};

/// The most edits by which a column's name may differ from what was written and still be suggested.
const MAX_TYPO_DISTANCE: usize = 3;

/// How one of a level's ranges can be named at present.
#[derive(Clone, Copy, Debug)]
pub struct Visible {
    pub range: usize,
    pub by_name: bool,
    /// Whether its columns can be named without a qualifier.
    pub columns: bool,
    pub reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Anywhere,
    /// It is earlier in the FROM clause that is being bound.
    Lateral,
    /// LATERAL items find it, but may not use it: it is the left side of a RIGHT or FULL join.
    OuterJoin,
    /// The same, for the table that is being changed.
    Target,
}

/// A level, and one of its ranges.
pub type RangeAddress = (usize, usize);

impl Visible {
    pub fn whole(range: usize) -> Self {
        Self { range, by_name: true, columns: true, reach: Reach::Anywhere }
    }

    pub fn name_only(range: usize) -> Self {
        Self { columns: false, ..Self::whole(range) }
    }
}

impl Level {
    fn visible(&self) -> impl Iterator<Item = (Visible, &Range)> {
        let reachable = self.scope.iter().filter(|item| item.reach == Reach::Anywhere || self.in_lateral);
        reachable.map(|item| (*item, &self.ranges[item.range]))
    }

    /// Two items side by side may share a name only if they are different tables without aliases.
    pub fn check_distinct_names(&self, left: &[Visible], right: &[Visible]) -> Result<()> {
        let named =
            |item: &Visible| Some(&self.ranges[item.range]).filter(|range| item.by_name && range.name.is_some());
        let table = |range: &Range| range.relation.filter(|relation| !relation.aliased).map(|relation| relation.oid);
        for one in right.iter().filter_map(named) {
            for other in left.iter().filter_map(named).filter(|other| other.name == one.name) {
                if table(one).zip(table(other)).is_none_or(|(one, other)| one == other) {
                    bail!(DUPLICATE_ALIAS, "table name \"{}\" specified more than once", one.label());
                }
            }
        }
        Ok(())
    }
}

impl Binder<'_> {
    pub fn range(&self, (level, range): RangeAddress) -> &Range {
        &self.levels[level].ranges[range]
    }

    /// The current level and those that enclose it.
    pub fn enclosing(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.depth()), |level| self.levels[*level].parent)
    }

    pub fn column_reference(&mut self, names: &[String], at: usize) -> Result<Expr> {
        if self.level().clause == Clause::Default {
            reject!(at, FEATURE_NOT_SUPPORTED, "cannot use column reference in DEFAULT expression");
        }
        if self.level().clause == Clause::PartitionBound {
            reject!(at, FEATURE_NOT_SUPPORTED, "cannot use column reference in partition bound expression");
        }
        let (name, qualifiers) = names.split_last().expect("a column has a name");
        if !qualifiers.is_empty() {
            let address = self.require_range(qualifiers, Some(name), at)?;
            return match column_of(self.range(address), name).at(at)? {
                Some(position) => self.use_column(address, position, at),
                None => self
                    .call_on_row(address, name, at)
                    .ok_or_else(|| self.missing_column(qualifiers.last(), name).at(at)),
            };
        }
        if let Some((level, item, position)) = self.find_column(name, self.enclosing()).at(at)? {
            self.reach(level, item).at(at)?;
            return self.use_column((level, item.range), position, at);
        }
        match self.find_range(None, name, at)? {
            Some(address) => self.whole_row(address, at),
            None => Err(self.missing_column(None, name).at(at)),
        }
    }

    pub fn has_local_column(&self, name: &str, at: usize) -> Result<bool> {
        Ok(self.find_column(name, [self.depth()].into_iter()).at(at)?.is_some())
    }

    fn find_column(&self, name: &str, levels: impl Iterator<Item = usize>) -> Result<Option<(usize, Visible, usize)>> {
        for level in levels {
            let mut found = None;
            for (item, range) in self.levels[level].visible().filter(|(item, _)| item.columns) {
                if let Some(position) = column_of(range, name)?
                    && found.replace((level, item, position)).is_some()
                {
                    return Err(ambiguous_column(name));
                }
            }
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn find_range(&mut self, schema: Option<&str>, name: &str, at: usize) -> Result<Option<RangeAddress>> {
        let in_schema = |range: &Range, schema: &str| {
            let Some(relation) = range.relation.filter(|relation| !relation.aliased) else { return false };
            match self.frozen_schema(relation) {
                Some(frozen) => frozen == schema,
                None => {
                    self.host.search_path().schema(&self.database, schema).is_some_and(|s| s.oid == relation.schema)
                }
            }
        };
        let found = self.enclosing().find_map(|level| {
            let mut matches = self.levels[level].visible().filter(|(item, range)| {
                item.by_name && range.name.as_deref() == Some(name) && schema.is_none_or(|it| in_schema(range, it))
            });
            Some((level, matches.next()?.0, matches.next().is_some()))
        });
        let Some((level, item, ambiguous)) = found else { return Ok(None) };
        if ambiguous {
            reject!(at, AMBIGUOUS_ALIAS, "table reference \"{name}\" is ambiguous");
        }
        self.reach(level, item).at(at)?;
        Ok(Some((level, item.range)))
    }

    /// The range that `qualifiers` name, before a column or else before `*`.
    pub fn require_range(&mut self, qualifiers: &[String], column: Option<&str>, at: usize) -> Result<RangeAddress> {
        let written = || format!("{}.{}", qualifiers.join("."), column.unwrap_or("*"));
        let (schema, name) = match qualifiers {
            [name] => (None, name),
            [schema, name] => (Some(schema), name),
            [database, schema, name] if self.is_this_database(database) => (Some(schema), name),
            [_, _, _] => {
                reject!(at, FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: {}", written())
            }
            _ => reject!(at, SYNTAX_ERROR, "improper qualified name (too many dotted names): {}", written()),
        };
        let schema = schema.map(String::as_str);
        self.find_range(schema, name, at)?.ok_or_else(|| self.missing_range(schema, name).at(at))
    }

    fn reach(&mut self, level: usize, item: Visible) -> Result<()> {
        let name = self.range((level, item.range)).label();
        match item.reach {
            Reach::Anywhere => {}
            Reach::Lateral => self.levels[level].lateral_uses.push(item.range),
            Reach::OuterJoin | Reach::Target => {
                let error =
                    error!(INVALID_COLUMN_REFERENCE, "invalid reference to FROM-clause entry for table \"{name}\"");
                return Err(match item.reach {
                    Reach::Target => error.hint(out_of_reach(name)),
                    _ => error.detail("The combining JOIN type must be INNER or LEFT for a LATERAL reference."),
                });
            }
        }
        Ok(())
    }

    pub fn use_column(&mut self, address: RangeAddress, position: usize, at: usize) -> Result<Expr> {
        let column = &self.range(address).columns[position];
        if column.hidden && column.name != "tableoid" {
            let name = &column.name;
            match self.level().clause {
                Clause::Check => {
                    reject!(
                        at,
                        INVALID_COLUMN_REFERENCE,
                        "system column \"{name}\" reference in check constraint is invalid"
                    )
                }
                Clause::Generated => {
                    reject!(
                        at,
                        INVALID_COLUMN_REFERENCE,
                        "cannot use system column \"{name}\" in column generation expression"
                    )
                }
                Clause::MergeWhen => {
                    reject!(at, INVALID_COLUMN_REFERENCE, "cannot use system column \"{name}\" in MERGE WHEN condition")
                }
                _ => {}
            }
        }
        let (value, demanded) = (column.value.clone(), column.demanded);
        self.note_read(demanded);
        self.mark_used(&value);
        if self.trace.is_some() {
            self.trace_column(address, position);
        }
        self.references.extend(value.as_column().map(|id| (id, at)));
        Ok(value)
    }

    /// The columns of `*` or `qualifiers.*`, with their names.
    pub fn expand_star(&mut self, qualifiers: &[String], at: usize) -> Result<Vec<(String, Operand)>> {
        let addresses: smallvec::SmallVec<[_; 2]> = if qualifiers.is_empty() {
            self.level()
                .visible()
                .filter(|(item, _)| item.columns)
                .map(|(item, _)| (self.depth(), item.range))
                .collect()
        } else {
            smallvec::smallvec![self.require_range(qualifiers, None, at)?]
        };
        if addresses.is_empty() {
            reject!(at, SYNTAX_ERROR, "SELECT * with no tables specified is not valid");
        }
        let mut columns = Vec::new();
        for address in addresses {
            for position in 0..self.range(address).width() {
                let expr = self.use_column(address, position, at)?;
                columns.push((self.range(address).columns[position].name.to_string(), Operand { expr, at }));
            }
        }
        Ok(columns)
    }

    pub fn whole_row(&mut self, address: RangeAddress, at: usize) -> Result<Expr> {
        if self.range(address).kind == RangeKind::ScalarFunction {
            return self.use_column(address, 0, at);
        }
        if self.level().clause == Clause::Generated {
            let error =
                error!(INVALID_OBJECT_DEFINITION, "cannot use whole-row variable in column generation expression");
            return Err(error.detail("This would cause the generated column to depend on its own value.").at(at));
        }
        let fields = (0..self.range(address).width()).map(|position| self.use_column(address, position, at));
        let (mut fields, range) = (fields.collect::<Result<Vec<_>>>()?, self.range(address));
        let shape: Shape = range.shown().iter().map(|column| (column.name.to_string(), column.value.ty)).collect();
        let (stored, nullable) = (range.stored.clone(), range.nullable);
        let relation = range.relation.map(|it| it.oid).or(stored.as_ref().map(|row| row.table.oid));
        let row = match relation.map(Type::row_of).filter(|&ty| self.database.row_type(ty).is_some()) {
            Some(ty) => {
                // A view names only the columns that the table had then, but its row has them all.
                let gained = match stored.filter(|row| Some(row.table.oid) == relation) {
                    Some(stored) => self.table_columns(&stored, None).into_iter().skip(fields.len()).collect(),
                    None => self.range(address).gained.clone(),
                };
                let demand = self.range(address).columns.first().and_then(|column| column.demanded);
                let all = relation.and_then(|oid| self.database.relation(oid));
                let columns = all.iter().flat_map(|relation| relation.columns()).enumerate();
                let positions = columns.filter(|(_, column)| !column.dropped).skip(fields.len());
                for (column, (position, _)) in gained.into_iter().zip(positions) {
                    self.note_read(demand.map(|(demand, _)| (demand, position)));
                    self.mark_used(&column.value);
                    fields.push(column.value);
                }
                self.composite_row(ty, fields)
            }
            None => self.named_row(fields, shape.clone()),
        };
        if !nullable {
            self.trace_whole_row(address, &row);
            return Ok(row);
        }
        let row = self.where_present(address.0, address.1, row);
        self.shapes.insert(row.clone(), shape);
        self.trace_whole_row(address, &row);
        Ok(row)
    }

    /// Also those that cannot be named from here.
    fn all_ranges(&self) -> impl Iterator<Item = (RangeAddress, &Range)> {
        self.enclosing().flat_map(|level| {
            self.levels[level].ranges.iter().enumerate().map(move |(index, range)| ((level, index), range))
        })
    }

    fn visibility(&self, (level, range): RangeAddress) -> Option<Visible> {
        self.levels[level].scope.iter().copied().find(|item| item.range == range)
    }

    fn missing_range(&self, schema: Option<&str>, name: &str) -> Error {
        let table = self.host.search_path().find_relation(&self.database, schema, name).map(|relation| relation.oid());
        let meant = |range: &Range| {
            range.name.as_deref() == Some(name) || range.relation.is_some_and(|relation| Some(relation.oid) == table)
        };
        let Some((address, range)) = self.all_ranges().find(|(_, range)| meant(range)) else {
            return error!(UNDEFINED_TABLE, "missing FROM-clause entry for table \"{name}\"");
        };
        let error = error!(UNDEFINED_TABLE, "invalid reference to FROM-clause entry for table \"{name}\"");
        match self.visibility(address).filter(|item| item.by_name).map(|item| item.reach) {
            Some(Reach::Anywhere) if range.label() != name => {
                error.hint(format!("Perhaps you meant to reference the table alias \"{}\".", range.label()))
            }
            Some(Reach::Lateral) => error
                .detail(out_of_reach(range.label()))
                .hint("To reference that table, you must mark this subquery with LATERAL."),
            _ => error.detail(out_of_reach(range.label())),
        }
    }

    pub fn missing_column(&self, qualifier: Option<&String>, name: &str) -> Error {
        if matches!(name, "cmin" | "cmax") && self.all_ranges().any(|(_, range)| range.stored.is_some()) {
            return Error::unsupported(format_args!("system column \"{name}\""));
        }
        let error = match qualifier {
            Some(qualifier) => error!(UNDEFINED_COLUMN, "column {qualifier}.{name} does not exist"),
            None => error!(UNDEFINED_COLUMN, "column \"{name}\" does not exist"),
        };
        let mut near = Vec::new();
        for (address, range) in self.all_ranges().filter(|(_, range)| range.kind != RangeKind::Join) {
            let penalty = qualifier.map_or(0, |qualifier| strsim::levenshtein(qualifier, range.label()));
            for column in range.shown() {
                let distance = strsim::levenshtein(name, &column.name);
                if distance <= name.len() / 2 && distance + penalty <= MAX_TYPO_DISTANCE {
                    near.push((distance + penalty, address, range.label(), &column.name));
                }
            }
        }
        let least = near.iter().map(|candidate| candidate.0).min();
        near.retain(|candidate| Some(candidate.0) == least);
        match near[..] {
            [(0, address, table, _)] => {
                let error = error.detail(format!(
                    "There is a column named \"{name}\" in table \"{table}\", but it cannot be referenced from this \
                     part of the query."
                ));
                match self.visibility(address) {
                    Some(item) if item.reach == Reach::Lateral => {
                        error.hint("To reference that column, you must mark this subquery with LATERAL.")
                    }
                    Some(item) if item.by_name && !item.columns => {
                        error.hint("To reference that column, you must use a table-qualified name.")
                    }
                    _ => error,
                }
            }
            [(0, ..), ..] => error.detail(format!(
                "There are columns named \"{name}\", but they are in tables that cannot be referenced from this part of \
                 the query."
            )),
            [_] | [_, _] => {
                let columns: Vec<_> = near.iter().map(|(.., table, name)| format!("the column \"{table}.{name}\"")).collect();
                error.hint(format!("Perhaps you meant to reference {}.", columns.join(" or ")))
            }
            _ => error,
        }
    }
}

fn column_of(range: &Range, name: &str) -> Result<Option<usize>> {
    let found = range.find(name);
    if found.len() > 1 { Err(ambiguous_column(name)) } else { Ok(found.first().copied()) }
}

pub fn ambiguous_column(name: &str) -> Error {
    error!(AMBIGUOUS_COLUMN, "column reference \"{name}\" is ambiguous")
}

fn out_of_reach(name: &str) -> String {
    format!("There is an entry for table \"{name}\", but it cannot be referenced from this part of the query.")
}
