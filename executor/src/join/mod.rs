//! Joins.
//!
//! A join method is a [`Matcher`]: given a batch of left rows, it proposes pairs. Testing further conditions and
//! turning pairs into the result of each kind of join is written once, in [`Pairing`].

mod expansion;
mod hash;
mod held;
mod lateral;
mod lookup;
mod merge;
mod pairing;

use std::sync::Arc;

use expr::{ColumnId, Expr, Needs, Predicate, Program};
use planner::plan::{self, JoinKind, JoinMethod};
use types::{Batch, Error, Result, Type};

use self::pairing::Pairing;
use crate::Context;
use crate::build::{Builder, compile_all};
use crate::hash::KeyLayout;
use crate::operator::{BoxedOperator, Operator, RuntimeFilter};
use crate::profile::Probe;
use crate::rescan::Dependence;

struct Spec {
    kind: JoinKind,
    left_types: Vec<Type>,
    right_types: Vec<Type>,
    left_keys: Vec<Program>,
    right_keys: Vec<Program>,
    key_types: Vec<Type>,
    nulls_match: Vec<bool>,
    layout: KeyLayout,
    conditions: Predicate,
    /// As in `FULL JOIN … ON false`, which must not try every pair.
    never_matches: bool,
    /// The columns that `conditions` are compiled for.
    tested: Vec<Source>,
    output: Vec<Source>,
    needs: Needs,
    probe: Probe,
}

#[derive(Clone, Copy)]
enum Source {
    Left(usize),
    Right(usize),
    Mark,
}

/// Rows that may match, in the order of the left ones.
#[derive(Default)]
struct Pairs {
    left: Vec<u32>,
    right: Vec<u32>,
    /// What `right` points into.
    rows: Batch,
    /// No later pair has a left row before this one.
    complete: usize,
}

trait Matcher: Send {
    fn open(&mut self, _cx: &mut Context) -> Result<()> {
        Ok(())
    }

    fn start(&mut self, left: &Batch, cx: &mut Context) -> Result<()>;

    /// Left rows that are `settled` need no more pairs. It may be empty, if none ever is.
    fn next(&mut self, left: &Batch, settled: &[bool], wanted: usize, cx: &mut Context) -> Result<Pairs>;

    /// The right rows that the join's kind still owes, once no left row remains.
    fn remaining(&mut self) -> Option<(Batch, Vec<u32>)> {
        None
    }

    /// Notes that these right rows matched.
    fn mark(&self, _rows: &[u32]) {}

    /// A copy for a worker.
    fn share(&mut self, _cx: &mut Context) -> Result<Option<Box<dyn Matcher>>> {
        Ok(None)
    }

    fn narrow(&mut self, _column: usize, _filter: &RuntimeFilter) {}

    fn close(&mut self) {}
}

/// The type in which two keys of one type but different modifiers can be hashed together.
pub(crate) fn common_type(left: Type, right: Type) -> Type {
    let same_storage = left.is(Type::NUMERIC) && left.physical() == right.physical();
    if left == right || same_storage { left } else { left.plain().with_collation(left.collation()) }
}

pub(crate) fn build(
    builder: &mut Builder<'_>,
    join: &plan::Join,
    output: &[ColumnId],
    probe: &Probe,
) -> Result<BoxedOperator> {
    let spec = Arc::new(Spec::new(builder, join, output, probe)?);
    let left = builder.build(&join.left)?;
    let matcher = match join.method {
        JoinMethod::Hash | JoinMethod::NestedLoop => {
            let dependence = Dependence::of(builder.query, &join.right, join.keys.iter().map(|key| &key.right));
            return Ok(hash::HashJoin::boxed(spec, [left, builder.build(&join.right)?], 0, dependence));
        }
        _ if join.kind.tracks_right() => return Err(Error::internal("this join method cannot track its right side")),
        JoinMethod::Lateral => match expansion::matcher(builder, join) {
            Some(matcher) => matcher,
            None => lateral::matcher(&spec, builder.build(&join.right)?, join),
        },
        JoinMethod::IndexLookup => lookup::matcher(builder, join, &spec)?,
        JoinMethod::Merge => merge::matcher(&spec, builder.build(&join.right)?),
    };
    Ok(Box::new(StreamJoin { left, pairing: Pairing::new(spec, matcher) }))
}

impl Spec {
    fn new(builder: &Builder<'_>, join: &plan::Join, output: &[ColumnId], probe: &Probe) -> Result<Self> {
        let (left, right) = (&join.left.output, &join.right.output);
        let source = |id: ColumnId| {
            let position = |side: &[ColumnId]| side.iter().position(|&each| each == id);
            let mark = (join.kind == JoinKind::Mark(id)).then_some(Source::Mark);
            position(left).map(Source::Left).or_else(|| position(right).map(Source::Right)).or(mark)
        };
        let mut tested: Vec<_> =
            join.conditions.iter().flat_map(Expr::columns).filter(|&id| source(id).is_some()).collect();
        tested.sort_unstable();
        tested.dedup();
        let conditions = Predicate::compile(&join.conditions, &tested);
        let left_keys = compile_all(join.keys.iter().map(|key| &key.left), left);
        let right_keys = compile_all(join.keys.iter().map(|key| &key.right), right);
        let key_types: Vec<_> = join.keys.iter().map(|key| common_type(key.left.ty, key.right.ty)).collect();
        let output = output.iter().map(|&id| source(id)).collect::<Option<_>>();
        Ok(Self {
            kind: join.kind,
            left_types: builder.types(left),
            right_types: builder.types(right),
            needs: Needs::of(conditions.conditions.iter().chain(&left_keys).chain(&right_keys)),
            left_keys,
            right_keys,
            layout: KeyLayout::new(&key_types, join.keys.iter().any(|key| key.nulls_match)),
            key_types,
            nulls_match: join.keys.iter().map(|key| key.nulls_match).collect(),
            conditions,
            never_matches: join.conditions.contains(&Expr::boolean(false)),
            tested: tested.into_iter().filter_map(source).collect(),
            output: output.ok_or_else(|| Error::internal("a join lacks a column that it must return"))?,
            probe: probe.clone(),
        })
    }

    /// Whether one match settles a left row.
    fn needs_one_match(&self) -> bool {
        !self.kind.returns_right()
    }

    /// Whether the first pair proposed for a left row settles it.
    fn needs_one_pair(&self) -> bool {
        self.needs_one_match() && self.conditions.is_empty()
    }

    /// Whether a row's keys can match nothing.
    fn is_null_key(&self, keys: &[types::Column], row: usize) -> bool {
        keys.iter().zip(&self.nulls_match).any(|(key, nulls_match)| !nulls_match && key.is_null(row))
    }

    /// The left input's column that a filter on this output column may be passed to.
    fn narrowable_left(&self, column: usize) -> Option<usize> {
        match self.output[column] {
            Source::Left(position) if !self.kind.tracks_right() && !self.needs.is_volatile() => Some(position),
            _ => None,
        }
    }

    fn narrowable_right(&self, column: usize) -> Option<usize> {
        match self.output[column] {
            Source::Right(position) if !self.kind.keeps_unmatched_left() && !self.needs.is_volatile() => Some(position),
            _ => None,
        }
    }
}

/// A join whose matcher needs no preparation.
struct StreamJoin {
    left: BoxedOperator,
    pairing: Pairing,
}

impl Operator for StreamJoin {
    fn open(&mut self, cx: &mut Context) -> Result<()> {
        self.pairing.reset();
        self.pairing.matcher.open(cx)?;
        self.left.open(cx)
    }

    fn next(&mut self, cx: &mut Context, wanted: usize) -> Result<Option<Batch>> {
        self.pairing.next(&mut *self.left, wanted, cx)
    }

    fn close(&mut self) {
        self.pairing.reset();
        self.pairing.matcher.close();
        self.left.close();
    }

    fn split(&mut self, cx: &mut Context, parts: usize) -> Result<Option<Vec<BoxedOperator>>> {
        self.pairing.split(&mut *self.left, parts, cx)
    }

    fn expect(&mut self, rows: usize) {
        self.left.expect(rows);
    }

    fn narrow(&mut self, column: usize, filter: &RuntimeFilter) {
        if let Some(position) = self.pairing.spec.narrowable_left(column) {
            self.left.narrow(position, filter);
        } else if let Some(position) = self.pairing.spec.narrowable_right(column) {
            self.pairing.matcher.narrow(position, filter);
        }
    }
}
