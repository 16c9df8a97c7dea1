//! Finding the rows of a table that have any of a batch of keys.
//!
//! The best index is probed with all of the keys together, so that their misses are in flight at once. With no index,
//! one scan serves the whole batch.

use std::ops::Bound::Included;
use std::sync::Arc;

use catalog::{Index, Table};
use expr::{ColumnId, Expr, Op, Program};
use smallvec::SmallVec;
use storage::am::{self, Fetch, FetchMode, ScanColumn, ScanKey, ScanRequest, ValueSet};
use storage::index::{Direction, IndexScan, IndexScanOptions};
use storage::{Prefetcher, Snapshot, Tid};
use types::order::{KeyColumn, SortKeys};
use types::{BATCH_ROWS, Batch, Column, CompareOp, Error, Result, SortOrder, Type, Vector};

use crate::modify::index_keys::IndexKeys;
use crate::modify::{host, tid_at};
use crate::{Relations, Statement};
use planner::plan::clamp::{Clamped, clamp, is_exact};

/// One table's side of a foreign key.
pub(super) struct KeyReader {
    pub table: Arc<Table>,
    pub heap: Arc<dyn am::Table>,
    pub columns: Vec<usize>,
    /// From each column to the type in which it is compared, over the table's positions.
    pub casts: Vec<Expr>,
    programs: Vec<Program>,
}

/// Keys in the form in which they are compared.
pub(super) struct Keys {
    pub values: Batch,
    encoded: SortKeys,
    /// The first row that has each key, in the order of the keys. Keys with a NULL match nothing, and are left out.
    distinct: Vec<u32>,
}

/// A row that was found, and which of [`Keys::distinct`] it has.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub key: u32,
    pub tid: Tid,
}

/// Takes some of the rows that were found in one table. It may wait.
pub(super) type Take<'a> = &'a mut dyn FnMut(&KeyReader, &[Match]) -> Result<()>;

pub(super) struct Finder {
    pub reader: KeyReader,
    probe: Option<Probe>,
}

struct Probe {
    /// For the index's leading columns, which are these among the key's.
    keys: IndexKeys,
    parts: Vec<usize>,
    handles: Option<Handles>,
}

type Handles = (Arc<Prefetcher>, Box<dyn IndexScan>, Box<dyn Fetch>);

impl KeyReader {
    pub fn new(relations: &dyn Relations, table: &Arc<Table>, columns: &[usize], types: &[Type]) -> Result<Self> {
        let layout: Vec<_> = columns.iter().map(|&position| ColumnId(position as u32)).collect();
        let cast = |(&id, &ty): (&ColumnId, &Type)| {
            planner::bind::assignment_cast(Expr::column(id, table.columns[id.0 as usize].ty), ty)
        };
        let casts: Option<Vec<_>> = layout.iter().zip(types).map(cast).collect();
        let casts = casts.ok_or_else(|| Error::internal("a foreign key's column cannot be cast"))?;
        let programs = casts.iter().map(|cast| Program::compile(cast, &layout)).collect();
        Ok(Self { table: table.clone(), heap: relations.table(table)?, columns: columns.to_vec(), casts, programs })
    }

    pub fn scan_columns(&self) -> SmallVec<[ScanColumn; 4]> {
        self.columns.iter().copied().map(ScanColumn::Stored).collect()
    }

    /// The key's columns as they are stored.
    pub fn read(&self, tids: &[Tid]) -> Result<Batch> {
        self.heap.read(tids, &self.scan_columns())
    }

    /// Only a nondeterministic collation bears on equality, and both sides then have the same.
    fn compared_type(&self, part: usize) -> Type {
        let (ty, collation) = (self.casts[part].ty.plain(), self.table.columns[self.columns[part]].ty.collation());
        if collation.is_deterministic() { ty } else { ty.with_collation(collation) }
    }

    fn convert(&self, statement: &Statement, stored: &Batch) -> Result<(Batch, SortKeys)> {
        let values = self.programs.iter().map(|cast| cast.evaluate(stored, &mut host(statement)));
        let values = Batch::new(values.collect::<Result<_>>()?, stored.len);
        let columns: SmallVec<[_; 4]> = (values.columns.iter().enumerate())
            .map(|(part, vector)| KeyColumn { ty: self.compared_type(part), order: SortOrder::ASCENDING, vector })
            .collect();
        let encoded = SortKeys::encode(&columns, stored.len);
        drop(columns);
        Ok((values, encoded))
    }

    pub fn keys(&self, statement: &Statement, stored: &Batch) -> Result<Keys> {
        let (values, encoded) = self.convert(statement, stored)?;
        let mut distinct = if stored.len == 1 { vec![0] } else { encoded.sorted_rows() };
        distinct.retain(|&row| !values.columns.iter().any(|column| column.is_null(row as usize)));
        distinct.dedup_by_key(|row| encoded.get(*row as usize));
        Ok(Keys { values, encoded, distinct })
    }

    /// Whether this version has the key of that row.
    pub fn has_key(&self, statement: &Statement, tid: Tid, keys: &Keys, row: usize) -> Result<bool> {
        Ok(self.convert(statement, &self.read(&[tid])?)?.1.get(0) == keys.encoded.get(row))
    }

    /// Whether a key's value can be turned into the one value of the column that equals it.
    pub fn can_narrow(&self, part: usize) -> bool {
        let (column, compared) = (self.table.columns[self.columns[part]].ty, self.casts[part].ty);
        matches!(self.casts[part].op, Op::Column(_) | Op::Relabel(_)) && !compared.is(Type::BPCHAR)
            || column.is(compared)
            || column.is_integer() && (compared.is_integer() || compared.is(Type::NUMERIC))
    }

    /// NULL where the column can hold no such value.
    fn narrow(&self, part: usize, values: &Vector) -> Result<Vector> {
        let (column, compared) = (self.table.columns[self.columns[part]].ty, self.casts[part].ty);
        let mut narrowed = Vector::with_capacity(column.physical(), values.len());
        for row in 0..values.len() {
            match clamp(column, CompareOp::Eq, values.value(row), compared)? {
                Clamped::Compare(_, value) => narrowed.push(&value),
                Clamped::Never | Clamped::NotNull => narrowed.push_null(),
            }
        }
        Ok(narrowed)
    }

    /// The values of the `chosen` keys, or else of all, for one column and in that column's type.
    pub fn wanted_values(&self, part: usize, keys: &Keys, chosen: Option<&[u32]>) -> Result<Column> {
        let all = &keys.values.columns[part];
        let values = match chosen {
            Some(chosen) => Arc::new(all.gather(&chosen.iter().map(|&key| keys.row(key) as u32).collect::<Vec<_>>())),
            None if all.len() == 1 => all.clone(),
            None => Arc::new(all.gather(&keys.distinct)),
        };
        let exact = is_exact(self.table.columns[self.columns[part]].ty, &values, self.casts[part].ty);
        Ok(if exact { values } else { Arc::new(self.narrow(part, &values)?) })
    }
}

impl Keys {
    pub fn len(&self) -> usize {
        self.distinct.len()
    }

    /// The first row that has this key.
    pub fn row(&self, key: u32) -> usize {
        self.distinct[key as usize] as usize
    }

    /// `None` if the row's key has a NULL.
    pub fn key_of(&self, row: usize) -> Option<u32> {
        self.find(self.encoded.get(row), 0)
    }

    /// An index gives its rows in the order of the keys, so the next one is usually `near` the last.
    fn find(&self, encoded: &[u8], near: u32) -> Option<u32> {
        let bytes = |row: &u32| self.encoded.get(*row as usize);
        let nearby =
            (near..near + 2).find(|&key| self.distinct.get(key as usize).is_some_and(|row| bytes(row) == encoded));
        nearby.or_else(|| self.distinct.binary_search_by_key(&encoded, bytes).ok().map(|key| key as u32))
    }
}

impl Finder {
    pub fn new(reader: KeyReader) -> Self {
        let leading_parts = |index: &Index| -> Vec<usize> {
            let part_of = |column| reader.columns.iter().position(|&each| Some(each) == column);
            index.keys.iter().map_while(|key| part_of(key.column()).filter(|&part| reader.can_narrow(part))).collect()
        };
        let usable = reader.table.indexes.iter().filter(|index| index.is_btree() && index.predicate.is_none());
        let best = usable.map(|index| (index, leading_parts(index))).filter(|(_, parts)| !parts.is_empty());
        let probe = best.max_by_key(|(index, parts)| (parts.len(), index.unique)).map(|(index, parts)| {
            let leading =
                Index { keys: index.keys[..parts.len()].to_vec(), include: Vec::new(), ..Index::clone(index) };
            let layout: Vec<_> = parts.iter().map(|&part| ColumnId(reader.columns[part] as u32)).collect();
            Probe { keys: IndexKeys::new(&reader.table, &Arc::new(leading), &layout), parts, handles: None }
        });
        Self { reader, probe }
    }

    /// Looks for the `chosen` keys, or else for all.
    pub fn find(
        &mut self,
        statement: &Statement,
        relations: &dyn Relations,
        snapshot: &Snapshot,
        keys: &Keys,
        chosen: Option<&[u32]>,
        take: Take<'_>,
    ) -> Result<()> {
        if keys.len() == 0 {
            return Ok(());
        }
        let reader = &self.reader;
        let mut columns = reader.scan_columns();
        columns.push(ScanColumn::Tid);
        let request = ScanRequest { snapshot, prefetcher: &statement.prefetcher, columns: &columns, keys: &[] };
        let (mut matches, mut last_key) = (SmallVec::<[Match; 4]>::new(), 0);
        let mut examine = |rows: Batch| {
            runtime::check_interrupt()?;
            let (_, encoded) = reader.convert(statement, &rows)?;
            matches.clear();
            for (row, bytes) in encoded.iter().enumerate() {
                let Some(key) = keys.find(bytes, last_key) else { continue };
                matches.push(Match { key, tid: tid_at(&rows.columns[reader.columns.len()], row) });
                last_key = key;
            }
            if matches.is_empty() { Ok(()) } else { take(reader, &matches) }
        };
        let wanted = &|part| reader.wanted_values(part, keys, chosen);
        match self.probe.as_mut().filter(|probe| probe.keys.index.built_at <= snapshot.position().0) {
            Some(probe) => probe.run(statement, relations, reader, request, wanted, &mut examine),
            None => scan(reader, request, wanted, &mut examine),
        }
    }
}

fn scan(
    reader: &KeyReader,
    request: ScanRequest<'_>,
    wanted: &dyn Fn(usize) -> Result<Column>,
    examine: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<()> {
    request.snapshot.note_table_read(reader.table.oid);
    let mut filters = Vec::new();
    for (part, &column) in reader.columns.iter().enumerate().filter(|(part, _)| reader.can_narrow(*part)) {
        let set = ValueSet::new(reader.table.columns[column].ty, &*wanted(part)?);
        filters.push(ScanKey::In { column, set: Arc::new(set), negated: false });
    }
    let mut scan = reader.heap.begin_scan(ScanRequest { keys: &filters, ..request })?;
    while let Some(rows) = scan.next(BATCH_ROWS)? {
        examine(rows)?;
    }
    Ok(())
}

impl Probe {
    fn run(
        &mut self,
        statement: &Statement,
        relations: &dyn Relations,
        reader: &KeyReader,
        request: ScanRequest<'_>,
        wanted: &dyn Fn(usize) -> Result<Column>,
        examine: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let columns: Vec<_> = self.parts.iter().map(|&part| wanted(part)).collect::<Result<_>>()?;
        let values = Batch { len: columns[0].len(), columns };
        let starts = self.keys.compute(statement, &values)?.keys;
        let mut order = if starts.len() == 1 { vec![0] } else { starts.sorted_rows() };
        order.retain(|&key| !values.columns.iter().any(|column| column.is_null(key as usize)));
        order.dedup_by_key(|key| starts.get(*key as usize));

        let prefetcher = request.prefetcher;
        let (mut entries, mut rows) = match self.handles.take().filter(|(its, ..)| Arc::ptr_eq(its, prefetcher)) {
            Some((_, entries, mut rows)) => {
                rows.rescan(request.snapshot, &[])?;
                (entries, rows)
            }
            None => (
                relations.index(&self.keys.index)?.begin_scan(prefetcher, IndexScanOptions::default()),
                reader.heap.begin_fetch(request, FetchMode { from_index: true, prefetch: true })?,
            ),
        };
        entries.rescan(Direction::Forward);
        for start in order.into_iter().map(|key| starts.get(key as usize)) {
            request.snapshot.note_range_read(reader.table.oid, self.keys.index.oid, Included(start), Included(start));
            entries.add_range(Included(start), Included(start));
        }
        let mut source = |tids: &mut Vec<Tid>, count| entries.next(count).map(|found| tids.extend(&found.tids));
        while let Some(batch) = rows.next(BATCH_ROWS, &mut source)? {
            examine(batch)?;
        }
        rows.release();
        self.handles = Some((prefetcher.clone(), entries, rows));
        Ok(())
    }
}
