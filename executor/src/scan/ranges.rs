//! From index conditions to ranges of keys.
//!
//! Each column's conditions come to a list of stretches of its encoded values. The first columns, as far as they are
//! set to single values, and the one after them make the ranges. The later ones make a sieve, which skips within those.

use std::ops::Bound::{self, Excluded, Included};
use std::ops::Range;
use std::sync::Arc;

use expr::{ColumnId, Expr, Host, Needs, Op, Program};
use functions::index::IndexMethod;
use planner::plan::IndexAccess;
use smallvec::{SmallVec, smallvec};
use storage::index::{IndexScan, Sieve};
use types::array::Array;
use types::order::{KeyColumn, KeyPart, SortKeys};
use types::{Batch, Column, CompareOp, Error, Result, SortOrder, Type, Value, Vector};

use crate::search_keys::hashed;
use planner::plan::clamp::{Clamped, clamp, clamp_elements, is_exact};

/// Lists on several columns multiply. Past this, the later lists go into the sieve.
const MOST_COMBINATIONS: usize = 1 << 14;

/// Most keys are short, and a correlated subquery makes its ranges anew for each row.
type Bytes = SmallVec<[u8; 24]>;

pub(super) struct RangeMaker {
    /// The index's first columns, up to the last that has a condition.
    columns: Vec<Key>,
    /// In the order of their columns.
    conditions: Vec<Condition>,
    /// One equality for each column, which is worth doing for a whole batch at once.
    only_equalities: bool,
    pub needs: Needs,
}

#[derive(Clone, Copy)]
struct Key {
    ty: Type,
    order: SortOrder,
    method: IndexMethod,
}

struct Condition {
    position: usize,
    test: Test,
    value: Option<Program>,
}

#[derive(Clone, Copy, PartialEq)]
enum Test {
    Compare(CompareOp),
    AnyOf,
    IsNull,
    IsNotNull,
    /// One field of a row comparison that starts at this column.
    Field(CompareOp, usize),
}

/// What one column may hold.
struct Allowed {
    stretches: SmallVec<[Range<Bytes>; 1]>,
    /// Each stretch is the one value at its start.
    are_values: bool,
}

pub(super) struct KeyRange<'a> {
    pub low: Bound<&'a [u8]>,
    pub high: Bound<&'a [u8]>,
    sieve: Option<&'a Arc<Sieve>>,
}

impl KeyRange<'_> {
    pub fn note_read(&self, statement: &crate::Statement, index: &catalog::Index) {
        statement.snapshot.note_range_read(index.table, index.oid, self.low, self.high);
    }

    #[inline]
    pub fn add_to(self, scan: &mut dyn IndexScan) {
        scan.add_range(self.low, self.high);
        self.sieve.into_iter().for_each(|sieve| scan.sift(sieve.clone()));
    }
}

/// Takes the row that a range is for, and the range.
pub(super) type AddRange<'a> = dyn FnMut(u32, KeyRange<'_>) + 'a;

impl RangeMaker {
    /// The conditions' values may use the columns of `outer`.
    pub fn new(access: &IndexAccess, outer: &[ColumnId]) -> Result<Self> {
        Self::for_columns(access, 0..access.index.keys.len(), outer)
    }

    /// As if the index had only these columns.
    pub fn for_columns(access: &IndexAccess, columns: Range<usize>, outer: &[ColumnId]) -> Result<Self> {
        let mut conditions = Vec::new();
        for each in access.conditions.iter().filter(|each| columns.contains(&each.position)) {
            let (position, args) = (each.position - columns.start, &each.condition.args);
            let compile = |value: &Expr| Program::compile(value, outer);
            let test = match each.condition.op {
                Op::Compare(op) if each.is_row_bound(&access.index) => {
                    let field = |(position, value)| Condition {
                        position,
                        test: Test::Field(op, each.position),
                        value: Some(compile(value)),
                    };
                    conditions.extend((position..).zip(&args[1].args).map(field));
                    continue;
                }
                Op::Compare(op) if op != CompareOp::Ne => Test::Compare(op),
                Op::Quantified { .. } => Test::AnyOf,
                Op::IsNull => Test::IsNull,
                Op::Not => Test::IsNotNull,
                _ => return Err(Error::internal("an index cannot test this condition")),
            };
            conditions.push(Condition { position, test, value: args.get(1).map(compile) });
        }
        conditions.sort_by_key(|condition| condition.position);
        let keys = &access.index.keys[columns][..conditions.last().map_or(0, |last| last.position + 1)];
        let method = access.index.method;
        let is_equality =
            |(at, each): (usize, &Condition)| each.position == at && each.test == Test::Compare(CompareOp::Eq);
        Ok(Self {
            columns: keys.iter().map(|key| Key { ty: key.expr.ty, order: key.order, method }).collect(),
            only_equalities: !conditions.is_empty() && conditions.iter().enumerate().all(is_equality),
            needs: Needs::of(conditions.iter().flat_map(|each| &each.value)),
            conditions,
        })
    }

    /// The ranges of each row in turn, each row's in the order of the index.
    pub fn make(&self, outer: &Batch, keys: &mut SortKeys, host: &mut dyn Host, add: &mut AddRange<'_>) -> Result<()> {
        let mut values: SmallVec<[Option<Column>; 4]> = SmallVec::new();
        for condition in &self.conditions {
            values.push(condition.value.as_ref().map(|value| value.evaluate(outer, host)).transpose()?);
        }
        let triples = || self.columns.iter().zip(&self.conditions).zip(values.iter().flatten());
        if !self.only_equalities
            || !triples().all(|((key, condition), values)| is_exact(key.ty, values, condition.value_type(key)))
        {
            return (0..outer.len).try_for_each(|row| self.make_for_row(&values, row, keys, add));
        }
        let columns: SmallVec<[_; 4]> = triples().map(|((key, _), values)| key.column(values)).collect();
        self.columns[0].write(&columns, outer.len, keys);
        for (row, key) in keys.iter().enumerate() {
            if !columns.iter().any(|column| column.vector.is_null(row)) {
                let hash = (self.columns[0].method == IndexMethod::Hash).then(|| hashed(key));
                let key = hash.as_ref().map_or(key, |hash| hash);
                add(row as u32, KeyRange { low: Included(key), high: Included(key), sieve: None });
            }
        }
        Ok(())
    }

    fn make_for_row(
        &self,
        values: &[Option<Column>],
        row: usize,
        scratch: &mut SortKeys,
        add: &mut AddRange<'_>,
    ) -> Result<()> {
        runtime::check_interrupt()?;
        let value = |at: usize| values[at].as_ref().map_or(Value::Null, |values| values.value(row));
        let mut allowed: SmallVec<[Option<Allowed>; 4]> = self.columns.iter().map(|_| None).collect();
        for (at, condition) in self.conditions.iter().enumerate() {
            let Some(mut passing) = condition.allowed(&self.columns[condition.position], value(at), scratch)? else {
                continue;
            };
            if let Some(earlier) = allowed[condition.position].take() {
                passing = passing.intersection(&earlier);
            }
            if passing.stretches.is_empty() {
                return Ok(());
            }
            allowed[condition.position] = Some(passing);
        }
        allowed.truncate(allowed.iter().rposition(Option::is_some).map_or(0, |last| last + 1));

        let (mut prefixes, mut position): (SmallVec<[Bytes; 1]>, _) = (smallvec![Bytes::new()], 0);
        let fits =
            |prefixes: usize, next: &Allowed| prefixes == 1 || prefixes * next.stretches.len() <= MOST_COMBINATIONS;
        while let [Some(next), _, ..] = &allowed[position..]
            && next.are_values
            && fits(prefixes.len(), next)
        {
            let extended = |prefix: &Bytes| -> Vec<_> {
                next.stretches.iter().map(|value| prefix.iter().chain(&value.start).copied().collect()).collect()
            };
            prefixes = prefixes.iter().flat_map(extended).collect();
            position += 1;
        }
        let bounding = allowed.get(position).and_then(Option::as_ref).filter(|next| fits(prefixes.len(), next));
        let sieve = (position + usize::from(bounding.is_some()) < allowed.len()).then(|| {
            let column = |(key, allowed): (&Key, &Option<Allowed>)| {
                let stretches = allowed.as_ref().map_or_else(|| smallvec![everything()], |each| each.stretches.clone());
                let stretches =
                    stretches.into_iter().map(|stretch| stretch.start.into_vec()..stretch.end.into_vec()).collect();
                (KeyPart::new(key.ty, key.order.descending), stretches)
            };
            Arc::new(Sieve(self.columns.iter().zip(&allowed).map(column).collect()))
        });

        let (limits, mut low, mut high) = (self.row_limits(position, &value, scratch)?, Bytes::new(), Bytes::new());
        let stretches = bounding.map_or(std::slice::from_ref(&limits), |next| &next.stretches);
        for prefix in &prefixes {
            for stretch in stretches {
                for (end, rest) in
                    [(&mut low, (&stretch.start).max(&limits.start)), (&mut high, (&stretch.end).min(&limits.end))]
                {
                    end.clear();
                    end.extend_from_slice(prefix);
                    end.extend_from_slice(rest);
                }
                add(row as u32, KeyRange { low: Included(&low), high: Excluded(&high), sieve: sieve.as_ref() });
            }
        }
        Ok(())
    }

    /// Where the row comparisons that start at this column confine the rest of the key.
    fn row_limits(&self, start: usize, value: &dyn Fn(usize) -> Value, scratch: &mut SortKeys) -> Result<Range<Bytes>> {
        let mut limits = everything();
        for op in [CompareOp::Ge, CompareOp::Le] {
            let (mut bound, mut descending) = (Bytes::new(), None);
            for (at, field) in
                self.conditions.iter().enumerate().filter(|(_, each)| each.test == Test::Field(op, start))
            {
                let key = &self.columns[field.position];
                match clamp(key.ty, CompareOp::Eq, value(at), field.value_type(key))? {
                    Clamped::Compare(_, value)
                        if *descending.get_or_insert(key.order.descending) == key.order.descending =>
                    {
                        bound.extend(key.encode(&value, scratch));
                    }
                    _ => break,
                }
            }
            match descending {
                Some(descending) if descending == (op == CompareOp::Le) => limits.start = bound,
                Some(_) => limits.end = past(bound),
                None => {}
            }
        }
        Ok(limits)
    }
}

/// All of a column's encoded values, NULL too.
fn everything() -> Range<Bytes> {
    Bytes::new()..smallvec![SortKeys::VALUES_END + 1]
}

/// The least bytes above all that start with these, which begin with a marker.
fn past(mut bytes: Bytes) -> Bytes {
    bytes.truncate(bytes.iter().rposition(|&byte| byte != u8::MAX).map_or(0, |last| last + 1));
    bytes.last_mut().into_iter().for_each(|last| *last += 1);
    bytes
}

impl Allowed {
    fn values(values: impl IntoIterator<Item = Bytes>) -> Self {
        Self { stretches: values.into_iter().map(|value| value.clone()..past(value)).collect(), are_values: true }
    }

    fn stretch(stretch: Range<Bytes>) -> Self {
        Self { stretches: SmallVec::from_iter((stretch.start < stretch.end).then_some(stretch)), are_values: false }
    }

    fn intersection(&self, other: &Self) -> Self {
        let (mut own, mut others, mut stretches) = (&self.stretches[..], &other.stretches[..], SmallVec::new());
        while let ([a, own_rest @ ..], [b, others_rest @ ..]) = (own, others) {
            let (start, end) = ((&a.start).max(&b.start), (&a.end).min(&b.end));
            if start < end {
                stretches.push(start.clone()..end.clone());
            }
            if a.end < b.end { own = own_rest } else { others = others_rest }
        }
        Self { stretches, are_values: self.are_values || other.are_values }
    }
}

impl Key {
    fn column<'a>(&self, vector: &'a Vector) -> KeyColumn<'a> {
        KeyColumn { ty: self.ty, order: self.order, vector }
    }

    /// Replaces `keys`, in the form that this column's index uses.
    fn write(&self, columns: &[KeyColumn<'_>], rows: usize, keys: &mut SortKeys) {
        keys.clear();
        if self.method == IndexMethod::BTree { keys.extend_compact(columns, rows) } else { keys.extend(columns, rows) }
    }

    fn encode(&self, value: &Value, scratch: &mut SortKeys) -> Bytes {
        self.write(&[self.column(&Vector::single(self.ty.physical(), value))], 1, scratch);
        self.stored(scratch.get(0))
    }

    fn stored(&self, sort_key: &[u8]) -> Bytes {
        if self.method == IndexMethod::Hash {
            Bytes::from_slice(&hashed(sort_key))
        } else {
            Bytes::from_slice(sort_key)
        }
    }

    /// Those that are not NULL, distinct and in order.
    fn encode_all(&self, values: &Vector) -> Vec<Bytes> {
        let mut keys = SortKeys::default();
        self.write(&[self.column(values)], values.len(), &mut keys);
        let wanted = (0..values.len()).filter(|&row| !values.is_null(row));
        let mut keys: Vec<_> = wanted.map(|row| self.stored(keys.get(row))).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}

impl Condition {
    fn value_type(&self, key: &Key) -> Type {
        self.value.as_ref().map_or(key.ty, Program::ty)
    }

    /// `None` for a field of a row, which alone rules out no value.
    fn allowed(&self, key: &Key, value: Value, scratch: &mut SortKeys) -> Result<Option<Allowed>> {
        let clamped = match (self.test, value.as_bytes()) {
            (Test::Field(..), _) => return Ok(None),
            (Test::IsNull, _) => Clamped::Compare(CompareOp::Eq, Value::Null),
            (Test::IsNotNull, _) => Clamped::NotNull,
            (Test::AnyOf, None) => Clamped::Never,
            (Test::AnyOf, Some(array)) => {
                return Ok(Some(Allowed::values(key.encode_all(&clamp_elements(key.ty, Array::decode(array))?))));
            }
            (Test::Compare(op), _) => clamp(key.ty, op, value, self.value_type(key))?,
        };
        let (first, end): (Bytes, Bytes) = (smallvec![SortKeys::VALUES_START], smallvec![SortKeys::VALUES_END]);
        Ok(Some(match clamped {
            Clamped::Never => Allowed::values([]),
            Clamped::NotNull => Allowed::stretch(first..end),
            Clamped::Compare(op, value) => {
                match (if key.order.descending { op.flipped() } else { op }, key.encode(&value, scratch)) {
                    (CompareOp::Lt, bound) => Allowed::stretch(first..bound),
                    (CompareOp::Le, bound) => Allowed::stretch(first..past(bound)),
                    (CompareOp::Gt, bound) => Allowed::stretch(past(bound)..end),
                    (CompareOp::Ge, bound) => Allowed::stretch(bound..end),
                    (CompareOp::Eq | CompareOp::Ne, bound) => Allowed::values([bound]),
                }
            }
        }))
    }
}
