//! Finding the partition of a row, and those that a range of keys reaches.
//!
//! Keys and bounds are compared as sort keys. A range and a listed value are then the same thing: a span of bytes.

use std::sync::Arc;

use types::order::{KeyColumn, SortKeys};
use types::{Batch, SortOrder, Type, Value, Vector};

use super::{PartitionBound, PartitionKey, RangeEnd, Strategy, hash_rows};
use crate::Table;

/// The keys from `low` up to, and without, `high`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub low: Vec<u8>,
    pub high: Vec<u8>,
}

/// One table's partitions. They are numbered in the order of their bounds, with the default last.
#[derive(Debug)]
pub struct Partitions {
    pub strategy: Strategy,
    pub types: Vec<Type>,
    /// For each part, whether a user's function hashes it. Values alone then do not tell the partition.
    pub has_classes: Vec<bool>,
    pub tables: Vec<Arc<Table>>,
    pub default: Option<usize>,
    /// The one that lists NULL.
    pub null: Option<usize>,
    /// Sorted. No two overlap.
    spans: Vec<(Span, usize)>,
    /// Each modulus, with its remainders in order.
    moduli: Vec<(u32, Vec<(u32, usize)>)>,
}

impl Span {
    /// All keys that start with these bytes, unless a NULL comes next.
    pub fn starting_with(prefix: Vec<u8>) -> Self {
        Self { high: [&prefix[..], &[SortKeys::VALUES_END]].concat(), low: prefix }
    }

    pub fn value_key(ty: Type, value: &Value) -> Vec<u8> {
        let vector = Vector::single(ty.physical(), value);
        SortKeys::encode(&[KeyColumn { ty, order: SortOrder::ASCENDING, vector: &vector }], 1).get(0).to_vec()
    }

    /// None for a bound that is not made of spans. A listed NULL has none either.
    pub fn of_bound(types: &[Type], bound: &PartitionBound) -> Vec<Self> {
        match bound {
            PartitionBound::List(values) => (values.iter().filter(|value| !value.is_null()))
                .map(|value| Self::starting_with(Self::value_key(types[0], value)))
                .collect(),
            PartitionBound::Range { from, to } => vec![Self { low: end_key(types, from), high: end_key(types, to) }],
            PartitionBound::Default | PartitionBound::Hash { .. } => Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.low >= self.high
    }
}

fn end_key(types: &[Type], end: &[RangeEnd]) -> Vec<u8> {
    let mut key = Vec::new();
    for (&ty, part) in types.iter().zip(end) {
        match part {
            RangeEnd::At(value) => key.extend(Span::value_key(ty, value)),
            RangeEnd::Min => break,
            RangeEnd::Max => return Span::starting_with(key).high,
        }
    }
    key
}

impl Partitions {
    pub fn new(key: &PartitionKey, tables: impl Iterator<Item = Arc<Table>>) -> Self {
        let types: Vec<Type> = key.parts.iter().map(|part| part.ty).collect();
        let with_spans = |table: Arc<Table>| {
            let mut spans = Span::of_bound(&types, table.bound.as_ref()?);
            spans.sort_by(|a, b| a.low.cmp(&b.low));
            spans.dedup();
            Some((table, spans))
        };
        let mut tables: Vec<_> = tables.filter_map(with_spans).collect();
        tables.sort_by_cached_key(|(table, spans)| match (&table.bound, spans.first()) {
            (_, Some(first)) => (0, 0, first.low.clone()),
            (Some(PartitionBound::Hash { modulus, remainder }), _) => (*modulus, *remainder, Vec::new()),
            (Some(PartitionBound::Default), _) => (2, 0, Vec::new()),
            _ => (1, 0, Vec::new()),
        });

        let (spans, moduli, default, null) = Default::default();
        let mut all = Self {
            strategy: key.strategy,
            types,
            has_classes: key.has_classes(),
            tables: Vec::new(),
            default,
            null,
            spans,
            moduli,
        };
        for (number, (table, spans)) in tables.into_iter().enumerate() {
            all.spans.extend(spans.into_iter().map(|span| (span, number)));
            match &table.bound {
                Some(PartitionBound::Default) => all.default = Some(number),
                Some(PartitionBound::List(values)) if values.iter().any(Value::is_null) => all.null = Some(number),
                Some(PartitionBound::Hash { modulus, remainder }) => match all.moduli.last_mut() {
                    Some((last, remainders)) if last == modulus => remainders.push((*remainder, number)),
                    _ => all.moduli.push((*modulus, vec![(*remainder, number)])),
                },
                _ => {}
            }
            all.tables.push(table);
        }
        all.spans.sort_by(|a, b| a.0.low.cmp(&b.0.low));
        all
    }

    /// The partition for each row of key values.
    pub fn route(&self, keys: &Batch) -> Vec<Option<usize>> {
        if self.strategy == Strategy::Hash {
            return hash_rows(&self.types, &self.has_classes, keys)
                .into_iter()
                .map(|hash| self.of_hash(hash))
                .collect();
        }
        let columns = self.types.iter().zip(&keys.columns);
        let columns: Vec<_> =
            columns.map(|(&ty, vector)| KeyColumn { ty, order: SortOrder::ASCENDING, vector }).collect();
        let encoded = SortKeys::encode(&columns, keys.len);
        // Rows tend to come in runs, so the last span is tried first.
        let mut last = 0;
        let mut find = |key: &[u8]| {
            let holding = |at: usize| self.spans.get(at).filter(|(span, _)| *span.low <= *key && *key < *span.high);
            let found = holding(last).or_else(|| {
                last = self.spans.partition_point(|(span, _)| *span.high <= *key);
                holding(last)
            });
            found.map(|(_, number)| *number)
        };
        let has_null = |row| keys.columns.iter().any(|column| column.is_null(row));
        (0..keys.len)
            .map(|row| if has_null(row) { self.null } else { find(encoded.get(row)) }.or(self.default))
            .collect()
    }

    fn of_hash(&self, hash: u64) -> Option<usize> {
        self.moduli.iter().find_map(|(modulus, remainders)| {
            let wanted = (hash % u64::from(*modulus)) as u32;
            Some(remainders[remainders.binary_search_by_key(&wanted, |(remainder, _)| *remainder).ok()?].1)
        })
    }

    /// The spans that share a key with this one, in order, each with its partition.
    pub fn overlapping(&self, wanted: &Span) -> &[(Span, usize)] {
        if wanted.is_empty() {
            return &[];
        }
        let rest = &self.spans[self.spans.partition_point(|(span, _)| span.high <= wanted.low)..];
        &rest[..rest.partition_point(|(span, _)| span.low < wanted.high)]
    }

    /// Whether no key of the span is left for the default partition.
    pub fn covers(&self, wanted: &Span) -> bool {
        let mut reached = &wanted.low;
        for (span, _) in self.overlapping(wanted) {
            if span.low > *reached {
                return false;
            }
            reached = &span.high;
        }
        *reached >= wanted.high
    }

    /// Whether every key of a partition sorts before those of the next.
    pub fn are_in_key_order(&self) -> bool {
        let null_is_last = self.null.is_none_or(|number| number + 1 == self.tables.len());
        self.strategy != Strategy::Hash && null_is_last && self.spans.is_sorted_by_key(|(_, number)| *number)
    }
}
