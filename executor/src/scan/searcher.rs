//! From one index's conditions to the stretches of entries that a [`Gathering`] reads.

use std::ops::Bound::{self, Included};
use std::sync::Arc;

use catalog::Index;
use expr::{ColumnId, Host, Op, Program};
use functions::index::{Datum, IndexMethod, KeyRange, MakeSearch, Search};
use planner::plan::IndexAccess;
use storage::index::{Direction, IndexAm, IndexScan, IndexScanOptions};
use types::array::Array;
use types::collation::Collation;
use types::order::SortKeys;
use types::{Batch, Result, Type, Vector};

use super::gathering::{EntryFilter, Gathering, Meter};
use super::matches::Matches;
use super::ranges::RangeMaker;
use crate::Statement;
use crate::search_keys::{JOINT, LONGEST_KEY, escape, joint_column, unescape};

/// Further parts of an AND are left to the recheck.
const MOST_OPEN_PARTS: usize = 256;

pub(crate) struct Searcher {
    index: Arc<Index>,
    /// For each column that has sort keys and conditions, or else for a B-tree or a hash index as a whole.
    ordered: Vec<(Option<u8>, RangeMaker)>,
    operators: Vec<Operator>,
    /// The ordered columns are each set to one value, and serve as a prefix for this column's keys.
    joint: Option<usize>,
    meter: Meter,
}

struct Operator {
    position: usize,
    search: MakeSearch,
    operand: Program,
    /// That of the column, or of its ranges' bounds.
    collation: Collation,
    /// The operand is an array, any of whose elements may match.
    any: bool,
}

/// What is needed to open scans of the index.
pub(crate) struct Opener<'a> {
    index: Arc<dyn IndexAm>,
    statement: &'a Statement,
    meter: &'a Meter,
    notes_ranges: bool,
}

impl Searcher {
    /// The conditions' values may use the columns of `outer`.
    pub fn new(access: &IndexAccess, outer: &[ColumnId], meter: Meter) -> Result<Self> {
        let index = &access.index;
        let mut searcher =
            Self { index: index.clone(), ordered: Vec::new(), operators: Vec::new(), joint: None, meter };
        if matches!(index.method, IndexMethod::BTree | IndexMethod::Hash) {
            searcher.ordered.push((None, RangeMaker::new(access, outer)?));
            return Ok(searcher);
        }
        let mut are_all_set = true;
        for position in 0..index.keys.len() {
            let own = || access.conditions.iter().filter(|each| each.position == position);
            let Some(class) = index.search_class(position) else {
                are_all_set &= matches!(own().collect::<Vec<_>>()[..], [only] if only.condition.op == Op::Compare(types::CompareOp::Eq));
                if own().next().is_some() {
                    searcher
                        .ordered
                        .push((Some(position as u8), RangeMaker::for_columns(access, position..position + 1, outer)?));
                }
                continue;
            };
            let ty = index.keys[position].expr.ty;
            for each in own() {
                let search = each.symbol().and_then(|symbol| class.search_for(symbol, each.commuted));
                let search = search.ok_or_else(|| types::Error::internal("an index cannot test this condition"))?;
                let operand = Program::compile(&each.condition.args[usize::from(!each.commuted)], outer);
                searcher.operators.push(Operator {
                    position,
                    search,
                    operand,
                    collation: ty.subtype().unwrap_or(ty).collation(),
                    any: matches!(each.condition.op, Op::Quantified { .. }),
                });
            }
        }
        let is_searched = |position: &usize| searcher.operators.iter().any(|each| each.position == *position);
        searcher.joint = joint_column(index).filter(|position| are_all_set && is_searched(position));
        Ok(searcher)
    }

    /// For a constraint's check, which is no read that could break serializability.
    pub fn opener<'a>(&'a self, index: Arc<dyn IndexAm>, statement: &'a Statement) -> Opener<'a> {
        Opener { index, statement, meter: &self.meter, notes_ranges: false }
    }

    pub fn reader<'a>(&'a self, statement: &'a Statement) -> Result<Opener<'a>> {
        if !self.index.is_btree() {
            statement.snapshot.note_table_read(self.index.table);
        }
        Ok(Opener {
            notes_ranges: self.index.is_btree(),
            ..self.opener(statement.relations.index(&self.index)?, statement)
        })
    }

    /// `outer` is one row.
    pub fn begin(&self, opener: &Opener<'_>, outer: &Batch, host: &mut dyn Host) -> Result<Gathering> {
        let scratch = &mut SortKeys::default();
        let (mut parts, mut joint) = (Vec::new(), vec![JOINT]);
        for (column, ranges) in &self.ordered {
            if self.joint.is_some() {
                let known = joint.len();
                ranges.make(outer, scratch, host, &mut |_, range| joint.extend_from_slice(key_of(range.low)))?;
                if joint.len() == known {
                    return Ok(Gathering::Known(Matches::NONE));
                }
                continue;
            }
            let mut scan = opener.open(false);
            ranges.make(outer, scratch, host, &mut |_, range| match column {
                None => {
                    if opener.notes_ranges {
                        range.note_read(opener.statement, &self.index);
                    }
                    range.add_to(&mut *scan);
                }
                Some(column) => {
                    let [low, high] = [range.low, range.high].map(|end| end.map(|key| [&[*column], key].concat()));
                    scan.add_range(low.as_ref().map(Vec::as_slice), high.as_ref().map(Vec::as_slice));
                }
            })?;
            parts.push(match self.index.method {
                IndexMethod::Brin => Gathering::pages(scan, &self.meter)?,
                IndexMethod::Hash => Gathering::entries(scan, None, self.meter.clone())?.lossy(),
                _ => Gathering::entries(scan, None, self.meter.clone())?,
            });
        }
        for operator in &self.operators {
            let own = [operator.position as u8];
            let prefix = if self.joint == Some(operator.position) { &joint[..] } else { &own };
            parts.push(opener.gather(operator.search(&*operator.operand.evaluate(outer, host)?)?, prefix)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Gathering::and(parts) })
    }
}

fn key_of(bound: Bound<&[u8]>) -> &[u8] {
    if let Included(key) = bound { key } else { &[] }
}

impl Operator {
    fn search(&self, operand: &Vector) -> Result<Search> {
        let one = |ty: Type, vector: &Vector, row| match vector.is_null(row) {
            true => Ok(Search::NOTHING.exact()),
            false if ty.is_collatable() => (self.search)(Datum { ty: ty.with_collation(self.collation), vector, row }),
            false => (self.search)(Datum { ty, vector, row }),
        };
        if !self.any || operand.is_null(0) {
            return one(self.operand.ty(), operand, 0);
        }
        let array = Array::decode(operand.strings().get(0));
        (0..array.values.len()).map(|row| one(array.element, &array.values, row)).collect::<Result<_>>().map(Search::Or)
    }
}

impl Opener<'_> {
    fn open(&self, keys: bool) -> Box<dyn IndexScan> {
        let options = IndexScanOptions { keys, all_visible: None, on_demand: !self.statement.limits.index_prefetch };
        let mut scan = self.index.begin_scan(&self.statement.prefetcher, options);
        scan.rescan(Direction::Forward);
        scan
    }

    /// Every row that has an entry.
    pub fn everything(&self) -> Result<Gathering> {
        let mut scan = self.open(false);
        scan.add_range(Bound::Unbounded, Bound::Unbounded);
        Gathering::entries(scan, None, self.meter.clone())
    }

    /// For a column that has no class. The search has ranges of its sort keys.
    pub fn gather_ordered(&self, search: &Search, position: u8) -> Result<Gathering> {
        let Search::Keys(ranges, None) = search else { return Ok(Gathering::Known(Matches::ALL)) };
        let mut scan = self.open(false);
        for range in ranges {
            let [low, high] = range.ends().map(|key| [&[position, SortKeys::VALUES_START], key].concat());
            scan.add_range(Included(&low), Included(&high));
        }
        Gathering::entries(scan, None, self.meter.clone()).map(Gathering::lossy)
    }

    /// The class's keys follow `prefix` in the entries.
    pub fn gather(&self, search: Search, prefix: &[u8]) -> Result<Gathering> {
        match search {
            Search::Exact(search) => self.lower(*search, prefix),
            search => self.lower(search, prefix).map(Gathering::lossy),
        }
    }

    fn lower(&self, search: Search, prefix: &[u8]) -> Result<Gathering> {
        runtime::check_stack()?;
        runtime::check_interrupt()?;
        let each =
            |parts: Vec<Search>| parts.into_iter().map(|part| self.lower(part, prefix)).collect::<Result<Vec<_>>>();
        let (mut ranges, filter) = match search {
            Search::All => return Ok(Gathering::Known(Matches::ALL)),
            Search::Exact(search) => return self.lower(*search, prefix),
            Search::Deferred(make) => return self.lower(make(&*self.statement.environment)?, prefix),
            Search::And(mut parts) if parts.len() > MOST_OPEN_PARTS => {
                parts.truncate(MOST_OPEN_PARTS);
                return Ok(Gathering::and(each(parts)?).lossy());
            }
            Search::And(parts) => return each(parts).map(Gathering::and),
            Search::Or(parts) => return each(parts).map(Gathering::or),
            Search::AtLeast(times, parts) => return Ok(Gathering::at_least(times, each(parts)?)),
            Search::Keys(ranges, filter) => (ranges, filter),
        };
        ranges.sort_by(|a, b| a.ends()[0].cmp(b.ends()[0]));
        let (mut scan, mut is_cut) = (self.open(filter.is_some()), false);
        let (mut low, mut high) = (Vec::new(), Vec::new());
        for range in &ranges {
            for (end, key) in [&mut low, &mut high].into_iter().zip(range.ends()) {
                prefix.clone_into(end);
                escape(key, end);
                is_cut |= key.len() >= LONGEST_KEY;
            }
            high.extend(matches!(range, KeyRange::Equal(_)).then_some(0));
            scan.add_range(Included(&low), Included(&high));
        }
        let (skipped, mut key) = (prefix.len(), Vec::new());
        let filter = filter.map(|accepts| -> EntryFilter {
            Box::new(move |entry| {
                key.clear();
                unescape(&entry[skipped..], &mut key);
                accepts(&key)
            })
        });
        let is_one_key = filter.is_none() && matches!(ranges[..], [KeyRange::Equal(_)]);
        let entries = Gathering::entries(scan, filter, self.meter.clone())?;
        let entries = if is_one_key { entries.of_key(high) } else { entries };
        Ok(if is_cut { entries.lossy() } else { entries })
    }
}
