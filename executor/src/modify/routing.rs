//! Which partition a row belongs in.

use std::sync::{Arc, OnceLock};

use catalog::{ColumnMap, Family, Member, Table};
use expr::{Expr, Program};
use hashbrown::HashMap;
use storage::am::InsertMode;
use types::{Batch, Error, Result, Vector, error};

use super::constraints::{about_row, about_table, may_show, show};
use super::{RowError, TableWriter, host, row_layout};
use crate::Statement;

/// The parts of one table's partition key, over the rows of a table of its family.
struct KeyValues(Vec<Program>);

impl KeyValues {
    fn new(partitioned: &Table, rows_of: &Table) -> Self {
        let (columns, layout) = (ColumnMap::between(partitioned, rows_of), row_layout(rows_of));
        let inputs = partitioned.partition_key.iter().flat_map(|key| key.inputs());
        Self(inputs.map(|input| Program::compile(&columns.translate(&input), &layout)).collect())
    }

    fn of(&self, statement: &Statement, rows: &Batch, chosen: Option<&[u32]>) -> Result<Batch> {
        let columns = self.0.iter().map(|part| part.evaluate_rows(rows, chosen, &mut host(statement)));
        Ok(Batch::new(columns.collect::<Result<_>>()?, chosen.map_or(rows.len, <[u32]>::len)))
    }
}

fn parts(table: &Table) -> impl Iterator<Item = &Expr> {
    table.partition_key.iter().flat_map(|key| &key.parts)
}

/// A partition's bound, and those of the tables that it is within.
pub struct Bounds {
    table: Arc<Table>,
    /// Each ancestor, with its key and the partition that rows must go to.
    levels: Vec<(Arc<Family>, KeyValues, usize)>,
    /// The table's columns that the keys use.
    columns: Vec<usize>,
}

impl Bounds {
    pub fn new(database: &catalog::Database, table: &Arc<Table>) -> Result<Self> {
        let (mut bounds, mut child) =
            (Self { table: table.clone(), levels: Vec::new(), columns: Vec::new() }, table.oid);
        for parent in database.partition_ancestors(table) {
            let family = database.family(parent);
            let number = family
                .as_ref()
                .and_then(|family| family.members[0].children.binary_search(&family.place_of(child)?).ok());
            let (family, number) =
                family.zip(number).ok_or_else(|| Error::internal("a partition has left its parent"))?;
            let columns = ColumnMap::between(parent, table);
            bounds.columns.extend(parts(parent).flat_map(Expr::columns).map(|id| columns.position(id.0 as usize)));
            bounds.levels.push((family, KeyValues::new(parent, table), number));
            child = parent.oid;
        }
        Ok(bounds)
    }

    /// The positions of the columns that decide it, with repeats.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// The rows that belong elsewhere, in order.
    pub fn misfits(&self, statement: &Statement, rows: &Batch) -> Result<Vec<u32>> {
        let mut fits = vec![true; rows.len];
        for (family, key, number) in &self.levels {
            let keys = key.of(statement, rows, None)?;
            let routes = family.members[0].partitions.iter().flat_map(|partitions| partitions.route(&keys));
            fits.iter_mut().zip(routes).for_each(|(fits, route)| *fits &= route == Some(*number));
        }
        Ok((0..rows.len as u32).filter(|&row| !fits[row as usize]).collect())
    }

    pub(super) fn check(&self, statement: &Statement, rows: &Batch) -> Result<(), RowError> {
        match self.misfits(statement, rows)?.first() {
            Some(&row) => Err(RowError::at(row as usize, self.violation(statement, rows, row as usize))),
            None => Ok(()),
        }
    }

    #[cold]
    pub(super) fn violation(&self, statement: &Statement, rows: &Batch, row: usize) -> Error {
        let error =
            error!(CHECK_VIOLATION, "new row for relation \"{}\" violates partition constraint", self.table.name);
        about_row(error, statement, &self.table, rows, row)
    }
}

/// Sends rows of a family's first table to the members that hold them. Without partitions, that is the table itself.
pub(super) struct Router {
    pub family: Arc<Family>,
    bounds: Bounds,
    /// By member.
    keys: Vec<OnceLock<KeyValues>>,
    /// Triggers show the order of the rows.
    keeps_order: bool,
}

/// Some rows of a batch, in order, and their member.
pub(super) type Group = (usize, Vec<u32>);

impl Router {
    pub fn new(database: &catalog::Database, family: Arc<Family>) -> Result<Self> {
        let keys = family.members.iter().map(|_| OnceLock::new()).collect();
        let keeps_order = family.members.iter().any(|member| !member.table.triggers.is_empty());
        Ok(Self { bounds: Bounds::new(database, family.root())?, keys, keeps_order, family })
    }

    /// If a row has no partition, gives the rows before it, whose own errors come first, and then its error.
    pub fn route(&self, statement: &Statement, rows: &Batch) -> Result<(Vec<Group>, Option<RowError>)> {
        let mut failure = self.bounds.check(statement, rows).err();
        let mut end = failure.as_ref().map_or(rows.len, |failure| failure.row.unwrap_or(0));
        let mut places = vec![0; end];
        let mut pending: Vec<Group> = vec![(0, (0..end as u32).collect())];
        while let Some((place, chosen)) = pending.pop() {
            let member = &self.family.members[place];
            let Some(partitions) = &member.partitions else { continue };
            let key = self.keys[place].get_or_init(|| KeyValues::new(&member.table, self.family.root()));
            let keys = key.of(statement, rows, (chosen.len() < rows.len).then_some(&chosen))?;
            let mut deeper = Vec::new();
            for (at, (&row, number)) in chosen.iter().zip(partitions.route(&keys)).enumerate() {
                match number.map(|number| member.children[number]) {
                    _ if row as usize >= end => break,
                    Some(child) if self.family.members[child].partitions.is_some() => deeper.push((row, child)),
                    Some(child) => places[row as usize] = child,
                    None => {
                        end = row as usize;
                        failure = Some(RowError::at(end, no_partition(statement, &member.table, &keys, at)));
                    }
                }
            }
            pending.extend(group(deeper, false));
        }
        Ok((self.group(&places[..end]), failure))
    }

    /// Gathers the rows of each member, given the member of each row.
    pub fn group(&self, places: &[usize]) -> Vec<Group> {
        group((0..).zip(places.iter().copied()), self.keeps_order)
    }
}

/// Writes whole rows of a partitioned table to its partitions, which the caller has locked.
pub(super) struct Partitioned {
    router: Router,
    /// By member.
    writers: Vec<OnceLock<Box<MemberWriter>>>,
}

/// With its [`sources_in_root`].
type MemberWriter = (TableWriter, Vec<Option<usize>>);

impl Partitioned {
    pub fn new(database: &catalog::Database, table: &Arc<Table>) -> Result<Self> {
        let family = database.family(table).ok_or_else(|| Error::internal("the table is not partitioned"))?;
        Ok(Self {
            writers: family.members.iter().map(|_| OnceLock::new()).collect(),
            router: Router::new(database, family)?,
        })
    }

    pub fn insert(&self, statement: &Statement, rows: &Batch, mode: InsertMode) -> Result<usize, RowError> {
        let (groups, failure) = self.router.route(statement, rows)?;
        let mut count = 0;
        for (place, chosen) in groups {
            runtime::check_interrupt()?;
            let member = &self.router.family.members[place];
            let (writer, sources) = &**self.writers[place].get_or_init(|| {
                let mut writer = TableWriter::new(&member.table);
                writer.rows_are_routed = true;
                writer.reactions.collect_for(self.router.family.root());
                Box::new((writer, sources_in_root(member)))
            });
            let own = rearranged(
                &if chosen.len() == rows.len { rows.clone() } else { rows.gather(&chosen) },
                sources,
                &member.table,
            );
            count += writer
                .insert(statement, &own, mode)
                .map_err(|failure| RowError { row: failure.row.map(|row| chosen[row] as usize), ..failure })?;
        }
        failure.map_or(Ok(count), Err)
    }
}

/// `in_order` keeps the order of all rows, at the price of more groups.
fn group(rows: impl IntoIterator<Item = (u32, usize)>, in_order: bool) -> Vec<Group> {
    let (mut groups, mut known, mut last): (Vec<Group>, _, _) = (Vec::new(), HashMap::new(), 0);
    for (row, place) in rows {
        if groups.get(last).is_none_or(|(other, _)| *other != place) {
            last = if in_order { groups.len() } else { *known.entry(place).or_insert(groups.len()) };
            if last == groups.len() {
                groups.push((place, Vec::new()));
            }
        }
        groups[last].1.push(row);
    }
    groups
}

/// Whole rows of one table as rows of another, which has NULL in the columns that the first lacks.
pub(super) fn rearranged(rows: &Batch, sources: &[Option<usize>], to: &Table) -> Batch {
    let column = |(source, column): (&Option<usize>, &catalog::Column)| match source {
        Some(position) => rows.columns[*position].clone(),
        None => Arc::new(Vector::all_null(column.ty.physical(), rows.len)),
    };
    Batch::new(sources.iter().zip(&to.columns).map(column).collect(), rows.len)
}

/// For each of a member's columns, its position in the family's first table.
pub(super) fn sources_in_root(member: &Member) -> Vec<Option<usize>> {
    let mut sources = vec![None; member.table.columns.len()];
    for (source, position) in member.columns.0.iter().enumerate() {
        position.iter().for_each(|&position| sources[position] = Some(source));
    }
    sources
}

#[cold]
fn no_partition(statement: &Statement, table: &Table, keys: &Batch, row: usize) -> Error {
    let name =
        |part| planner::print::stored_expression(part, Some(table), true, &*statement.environment).unwrap_or_default();
    let names: Vec<_> = parts(table).map(name).collect();
    let values: Vec<_> =
        parts(table).zip(&keys.columns).map(|(part, key)| show(statement, part.ty, &key.value(row))).collect();
    let mut error = error!(CHECK_VIOLATION, "no partition of relation \"{}\" found for row", table.name);
    let used: Vec<_> = parts(table).flat_map(|part| part.columns()).map(|id| id.0 as usize).collect();
    error.detail = may_show(statement, table, &used).then(|| {
        format!("Partition key of the failing row contains ({}) = ({}).", names.join(", "), values.join(", "))
    });
    about_table(error, statement, table)
}
