//! Putting inputs together: UNION ALL, and the members of a family of tables.

use std::sync::Arc;

use catalog::{Family, Partitions, Span, Strategy};
use expr::Expr;
use types::array::Array;
use types::{Batch, CompareOp, Result, Value, Vector};

use super::SortKey;
use super::clamp::{Clamped, clamp};

#[derive(Clone, Debug, Default)]
pub enum AppendOrder {
    #[default]
    Any,
    /// One input after the other, because that sorts the rows.
    Kept,
    /// Each input comes sorted by these of the node's columns.
    Merged(Vec<SortKey>),
}

/// Works out which partitions can hold rows that pass a scan's conditions.
#[derive(Clone, Debug)]
pub struct Pruning {
    pub family: Arc<Family>,
    /// For each member, the numbers by which `test` knows the parts of its partition key.
    pub keys: Arc<[Vec<usize>]>,
    pub test: KeyTest,
    /// What `test` compares with. None of them changes during a scan.
    pub values: Vec<Expr>,
    /// The member that each of the node's inputs reads.
    pub inputs: Vec<usize>,
}

/// What conditions say of partition keys. `value` and `array` are places in [`Pruning::values`].
#[derive(Clone, Debug)]
pub enum KeyTest {
    Compare {
        key: usize,
        op: CompareOp,
        value: usize,
    },
    Quantified {
        key: usize,
        op: CompareOp,
        all: bool,
        array: usize,
    },
    IsNull {
        key: usize,
        negated: bool,
    },
    /// With no operands, it says nothing.
    And(Vec<KeyTest>),
    Or(Vec<KeyTest>),
}

/// What is known of one part of a key.
#[derive(Clone, Default)]
struct Known {
    is_null: Option<bool>,
    equal: Option<Value>,
    /// As sort keys. None is all values.
    within: Option<Span>,
    excluded: Vec<Vec<u8>>,
    impossible: bool,
}

/// One partitioned table's share of the work.
struct Level<'a> {
    pruning: &'a Pruning,
    values: &'a [Option<Value>],
    partitions: &'a Partitions,
    keys: &'a [usize],
}

impl Pruning {
    /// The members that hold rows and may hold such, in order. A value that is not known yet rules nothing out.
    pub fn survivors(&self, values: &[Option<Value>]) -> Result<Vec<usize>> {
        let members = &self.family.members;
        if members[0].partitions.is_none() {
            return Ok((0..members.len()).collect());
        }
        let (mut found, mut pending) = (Vec::new(), vec![0]);
        while let Some(place) = pending.pop() {
            let Some(partitions) = &members[place].partitions else {
                found.push(place);
                continue;
            };
            let level = Level { pruning: self, values, partitions, keys: &self.keys[place] };
            let numbers = level.select(&self.test, vec![Known::default(); partitions.types.len()])?;
            pending.extend(numbers.into_iter().rev().map(|number| members[place].children[number]));
        }
        Ok(found)
    }
}

impl Known {
    fn require_null(&mut self, is_null: bool) {
        self.impossible |= self.is_null.replace(is_null) == Some(!is_null);
    }

    fn require(&mut self, op: CompareOp, key: Vec<u8>) {
        let at = Span::starting_with(key);
        let within = self.within.get_or_insert_with(|| Span::starting_with(Vec::new()));
        let (low, high) = match op {
            CompareOp::Eq => (Some(at.low), Some(at.high)),
            CompareOp::Lt => (None, Some(at.low)),
            CompareOp::Le => (None, Some(at.high)),
            CompareOp::Gt => (Some(at.high), None),
            CompareOp::Ge => (Some(at.low), None),
            CompareOp::Ne => return self.excluded.push(at.low),
        };
        low.into_iter().for_each(|low| within.low = low.max(std::mem::take(&mut within.low)));
        high.into_iter().for_each(|high| within.high = high.min(std::mem::take(&mut within.high)));
        self.impossible |= within.is_empty();
    }
}

impl Level<'_> {
    /// The numbers, in order, of the partitions for rows that pass the test and of which this is known.
    fn select(&self, test: &KeyTest, mut known: Vec<Known>) -> Result<Vec<usize>> {
        runtime::check_stack()?;
        let mut choices = Vec::new();
        self.learn(test, &mut known, &mut choices)?;
        let mut numbers = self.holding(&known);
        for choice in choices {
            let mut reached = Vec::new();
            match *choice {
                KeyTest::Or(ref arms) => {
                    for arm in arms {
                        reached.extend(self.select(arm, known.clone())?);
                    }
                }
                KeyTest::Quantified { key, op, array, .. } => {
                    let Some(array) = self.array(array) else { continue };
                    for row in 0..array.values.len() {
                        let mut known = known.clone();
                        self.compare(&mut known, key, op, array.values.value(row), array.element)?;
                        reached.extend(self.holding(&known));
                    }
                }
                _ => {}
            }
            reached.sort_unstable();
            numbers.retain(|number| reached.binary_search(number).is_ok());
        }
        Ok(numbers)
    }

    /// Sets aside the tests that offer a choice.
    fn learn<'t>(&self, test: &'t KeyTest, known: &mut [Known], choices: &mut Vec<&'t KeyTest>) -> Result<()> {
        match *test {
            KeyTest::Compare { key, op, value } => {
                if let Some(given) = &self.values[value] {
                    self.compare(known, key, op, given.clone(), self.pruning.values[value].ty)?;
                }
            }
            KeyTest::Quantified { key, .. } if !self.keys.contains(&key) => {}
            KeyTest::Quantified { array, .. } if self.values[array].as_ref().is_some_and(Value::is_null) => {
                known[0].impossible = true;
            }
            KeyTest::Quantified { key, op, all: true, array } => {
                let Some(array) = self.array(array) else { return Ok(()) };
                for row in 0..array.values.len() {
                    self.compare(known, key, op, array.values.value(row), array.element)?;
                }
            }
            KeyTest::IsNull { key, negated } => self.parts(key).for_each(|part| known[part].require_null(!negated)),
            KeyTest::And(ref tests) => tests.iter().try_for_each(|test| self.learn(test, known, choices))?,
            KeyTest::Quantified { .. } | KeyTest::Or(_) => choices.push(test),
        }
        Ok(())
    }

    fn parts(&self, key: usize) -> impl Iterator<Item = usize> {
        (0..self.keys.len()).filter(move |&part| self.keys[part] == key)
    }

    fn array(&self, place: usize) -> Option<Array> {
        Some(Array::decode(self.values[place].as_ref()?.as_bytes()?))
    }

    fn compare(&self, known: &mut [Known], key: usize, op: CompareOp, value: Value, ty: types::Type) -> Result<()> {
        for part in self.parts(key) {
            let (known, key_type) = (&mut known[part], self.partitions.types[part]);
            known.require_null(false);
            match clamp(key_type, op, value.clone(), ty)? {
                Clamped::Never => known.impossible = true,
                Clamped::NotNull => {}
                Clamped::Compare(op, value) => {
                    known.require(op, Span::value_key(key_type, &value));
                    known.equal = known.equal.take().or((op == CompareOp::Eq).then_some(value));
                }
            }
        }
        Ok(())
    }

    fn holding(&self, known: &[Known]) -> Vec<usize> {
        let partitions = self.partitions;
        if known.iter().any(|part| part.impossible) {
            return Vec::new();
        }
        let exact = |(part, ty): (&Known, &types::Type)| {
            let value = if part.is_null == Some(true) { &Value::Null } else { part.equal.as_ref()? };
            Some(Vector::single(ty.physical(), value))
        };
        if let Some(key) = known.iter().zip(&partitions.types).map(exact).collect::<Option<Vec<_>>>()
            && !partitions.has_classes.contains(&true)
        {
            return partitions.route(&Batch::from_vectors(key, 1)).into_iter().flatten().collect();
        }
        if partitions.strategy == Strategy::Hash {
            return (0..partitions.tables.len()).collect();
        }
        if known.iter().any(|part| part.is_null == Some(true)) {
            return partitions.default.into_iter().collect();
        }

        let fixed = known.iter().take_while(|part| part.equal.is_some()).count();
        let prefix = known[..fixed].iter().flat_map(|part| &part.within).flat_map(|span| span.low.iter().copied());
        let (prefix, next): (Vec<u8>, _) = (prefix.collect(), &known[fixed]);
        let wanted = match &next.within {
            Some(span) => Span { low: [&prefix[..], &span.low].concat(), high: [&prefix[..], &span.high].concat() },
            None => Span::starting_with(prefix),
        };
        let is_excluded = |span: &Span| partitions.strategy == Strategy::List && next.excluded.contains(&span.low);
        let spans = partitions.overlapping(&wanted).iter().filter(|(span, _)| !is_excluded(span));
        let mut numbers: Vec<usize> = spans.map(|(_, number)| *number).collect();
        let may_be_null = known.iter().any(|part| part.is_null.is_none());
        numbers.extend(partitions.null.filter(|_| may_be_null));
        numbers.extend(partitions.default.filter(|_| may_be_null || !partitions.covers(&wanted)));
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }
}
