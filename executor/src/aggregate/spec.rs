//! What an aggregation computes from each input row.

use std::ops::Range;
use std::sync::Arc;

use expr::{Needs, Predicate, Program};
use functions::{Accumulator, Body, FunctionRef, registry};
use planner::plan::{self, Query};
use types::order::compares_as_stored;
use types::{Batch, Column, CompareOp, Physical, Result, SortOrder, Type, Vector};

use crate::Context;
use crate::build::{compile_all, evaluate_all};
use crate::hash::KeyLayout;
use crate::sort::Ordering;

/// Input rows are first turned into *prepared* rows: the keys, then each call's arguments, sort keys and FILTER flag.
pub(super) struct Spec {
    pub keys: Vec<Program>,
    /// With the number of the grouping set last, if there are sets.
    pub key_types: Vec<Type>,
    pub layout: KeyLayout,
    pub sets: Option<Vec<Vec<usize>>>,
    pub calls: Vec<CallSpec>,
    pub needs: Needs,
}

pub(super) struct CallSpec {
    function: FunctionRef,
    pub arg_types: Vec<Type>,
    pub returns: Type,
    programs: Vec<Program>,
    filter: Option<Predicate>,
    /// Its arguments and sort keys, in a prepared row.
    pub columns: Range<usize>,
    /// The keys of a call with DISTINCT: the group's number and the arguments.
    pub distinct: Option<KeyLayout>,
    /// Over the group's number and then `columns`.
    pub ordering: Option<Arc<Ordering>>,
    /// An earlier call whose states serve this one too.
    pub keeper: Option<usize>,
}

impl Spec {
    pub fn new(node: &plan::Aggregate, query: &Query) -> Self {
        let layout = &node.input.output;
        let keys = compile_all(node.keys.iter().map(|(_, key)| key), layout);
        let key_types: Vec<_> = keys.iter().map(Program::ty).chain(node.sets.as_ref().map(|_| Type::INT4)).collect();
        let mut start = key_types.len();
        let mut calls: Vec<CallSpec> = Vec::new();
        for call in &node.calls {
            let programs = compile_all(call.args.iter().chain(call.order.iter().map(|(key, _)| key)), layout);
            let arg_types: Vec<_> = call.args.iter().map(|arg| arg.ty).collect();
            let mut order: Vec<_> =
                (1 + call.args.len()..).zip(&call.order).map(|(at, (key, order))| (at, key.ty, *order)).collect();
            if call.distinct && (call.function.routine.is_some() || depends_on_order(call.function)) {
                // PostgreSQL finds distinct values by sorting, and queries count on that order.
                order.extend((1..).zip(&arg_types).map(|(at, &ty)| (at, ty, SortOrder::ASCENDING)));
            }
            let columns = start..start + programs.len();
            start = columns.end + usize::from(call.filter.is_some());
            calls.push(CallSpec {
                function: call.function,
                returns: query.type_of(call.column),
                programs,
                filter: call.filter.as_ref().map(|filter| Predicate::compile([filter], layout)),
                columns,
                distinct: call.distinct.then(|| KeyLayout::new(&[&[Type::INT4], &arg_types[..]].concat(), true)),
                ordering: (!order.is_empty()).then(|| Arc::new(Ordering(order))),
                keeper: None,
                arg_types,
            });
        }
        let kinds: Vec<_> = calls.iter().map(|call| call.start().kind().filter(|_| call.is_plain())).collect();
        for (position, call) in calls.iter_mut().enumerate().filter(|(position, _)| kinds[*position].is_some()) {
            let alike =
                |&other: &usize| kinds[other] == kinds[position] && node.calls[other].args == node.calls[position].args;
            call.keeper = (0..position).find(alike);
        }
        let filters = calls.iter().flat_map(|call| &call.filter).flat_map(|filter| &filter.conditions);
        let needs = Needs::of(keys.iter().chain(calls.iter().flat_map(|call| &call.programs)).chain(filters));
        let sets = node.sets.as_ref().map(|sets| sets.sets.clone());
        Self { keys, layout: KeyLayout::new(&key_types, true), key_types, sets, calls, needs }
    }

    /// For a lone `min` or `max` of a column: where that is in the input, and how a better value compares.
    pub fn lone_extreme(&self) -> Option<(usize, CompareOp)> {
        let ([], [call]) = (&self.key_types[..], &self.calls[..]) else { return None };
        let op = match call.function.name {
            "min" => CompareOp::Lt,
            "max" => CompareOp::Gt,
            _ => return None,
        };
        let is_built_in = registry().functions(call.function.name).contains(&call.function);
        let column =
            call.programs.first().filter(|column| is_built_in && call.is_plain() && compares_as_stored(column.ty()));
        Some((column?.as_input()?, op))
    }

    /// Whether the states that two workers keep for one group can be combined.
    pub fn can_merge(&self) -> bool {
        self.calls.iter().all(|call| call.distinct.is_none() && call.ordering.is_none() && call.function.can_merge())
    }

    /// Whether some result shows the order in which its rows came.
    pub fn shows_input_order(&self) -> bool {
        self.calls
            .iter()
            .any(|call| !call.function.can_merge() || call.ordering.is_none() && depends_on_order(call.function))
    }

    /// Grouping sets are not told apart yet: the number of the set is -1.
    pub fn prepare(&self, batch: &Batch, cx: &mut Context) -> Result<Batch> {
        let mut columns = evaluate_all(&self.keys, batch, cx)?;
        columns.extend(self.sets.as_ref().map(|_| Arc::new(vec![-1i32; batch.len].into())));
        for call in &self.calls {
            call.prepare(batch, cx, &mut columns)?;
        }
        Ok(Batch::new(columns, batch.len))
    }

    /// Gives `consume` prepared rows, or just their keys, once for each grouping set.
    pub fn for_each_set(&self, rows: &Batch, mut consume: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        let Some(sets) = &self.sets else { return consume(rows) };
        for (number, set) in sets.iter().enumerate() {
            runtime::check_interrupt()?;
            let mut rows = rows.clone();
            for position in (0..self.keys.len()).filter(|position| !set.contains(position)) {
                rows.columns[position] = Arc::new(Vector::all_null(self.key_types[position].physical(), rows.len));
            }
            rows.columns[self.keys.len()] = Arc::new(vec![number as i32; rows.len].into());
            consume(&rows)?;
        }
        Ok(())
    }

    /// The keys of the groups that exist even if there is no input.
    pub fn groups_of_nothing(&self) -> Batch {
        let Some(sets) = &self.sets else { return Batch::new(Vec::new(), usize::from(self.keys.is_empty())) };
        let numbers: Vec<i32> = (0..).zip(sets).filter(|(_, set)| set.is_empty()).map(|(number, _)| number).collect();
        let len = numbers.len();
        let keys = self.keys.iter().map(|key| Vector::all_null(key.ty().physical(), len));
        Batch::from_vectors(keys.chain([numbers.into()]), len)
    }
}

impl CallSpec {
    pub fn start(&self) -> Box<dyn Accumulator> {
        let Body::Aggregate { start, .. } = &self.function.body else { unreachable!("the binder checks the kind") };
        start(&self.arg_types, self.returns)
    }

    /// Whether it simply takes every row, and its arguments are the same each time that they are computed.
    fn is_plain(&self) -> bool {
        self.filter.is_none()
            && self.distinct.is_none()
            && self.ordering.is_none()
            && !Needs::of(&self.programs).is_volatile()
    }

    /// Which prepared rows pass FILTER.
    pub fn flags<'a>(&self, prepared: &'a Batch) -> Option<&'a [bool]> {
        self.filter.as_ref().map(|_| prepared.columns[self.columns.end].values())
    }

    /// Arguments are not evaluated for the rows that fail FILTER.
    fn prepare(&self, batch: &Batch, cx: &mut Context, columns: &mut Vec<Column>) -> Result<()> {
        let passed = self.filter.as_ref().map(|filter| filter.select(batch, cx)).transpose()?.flatten();
        let mut places = vec![types::NO_ROW; passed.as_ref().map_or(0, |_| batch.len)];
        (0..).zip(passed.iter().flatten()).for_each(|(place, &row)| places[row as usize] = place);
        for program in &self.programs {
            columns.push(match passed.as_deref().filter(|_| program.as_input().is_none()) {
                None => program.evaluate(batch, cx)?,
                rows => Arc::new(program.evaluate_rows(batch, rows, cx)?.gather_or_null(&places)),
            });
        }
        if self.filter.is_some() {
            let flags = (0..batch.len).map(|row| places.get(row) != Some(&types::NO_ROW));
            columns.push(Arc::new(flags.collect::<Vec<_>>().into()));
        }
        Ok(())
    }
}

/// The aggregates that string their inputs together.
fn depends_on_order(function: FunctionRef) -> bool {
    function.returns.physical() == Physical::Bytes && function.name.ends_with("_agg")
}
