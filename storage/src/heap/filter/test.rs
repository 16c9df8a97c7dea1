//! One scan key, made ready for its column's type.

use std::ops::Not;

use smallvec::SmallVec;
use types::{Physical, Result, Value};

use super::integer::{self, IntegerTest};
use super::text::TextTest;
use crate::am::{ScanKey, TableColumn};
use crate::heap::mask::Mask;
use crate::heap::page::{Columns, Encoding, MAX_SLOTS};
use crate::heap::rank::Ranking;
use crate::heap::store::Store;
use crate::heap::stored::{Rows, StoredColumn};
use crate::heap::summary::Summary;

/// Which rows pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    None,
    /// Or it is not known.
    Some,
    All,
}

impl Not for Verdict {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::None => Self::All,
            Self::Some => Self::Some,
            Self::All => Self::None,
        }
    }
}

#[derive(Clone)]
pub enum Test {
    And(Vec<Test>),
    Or(Vec<Test>),
    /// `key` is kept for the pages that the kernel cannot read.
    Leaf {
        key: ScanKey,
        column: usize,
        kernel: Kernel,
    },
}

#[derive(Clone)]
pub enum Kernel {
    IsNull {
        negated: bool,
    },
    Integer(IntegerTest),
    /// Two columns of integers in one form.
    Pair {
        op: types::CompareOp,
        right: usize,
    },
    Text(TextTest),
    /// The values are copied into vectors, and the key is evaluated on those.
    General,
}

impl Test {
    const TRUE: Self = Self::And(Vec::new());
    const FALSE: Self = Self::Or(Vec::new());

    /// Tests that all must pass, cheapest first. Bounds on one column become one range.
    pub fn conjuncts(keys: &[ScanKey], columns: &[TableColumn]) -> Vec<Self> {
        let mut tests: Vec<Self> = Vec::with_capacity(keys.len());
        let mut add = |test: Self| {
            if !tests.iter_mut().any(|earlier| earlier.absorb(&test)) {
                tests.push(test);
            }
        };
        for key in keys {
            match Self::new(key, columns) {
                Self::And(parts) => parts.into_iter().for_each(&mut add),
                test => add(test),
            }
        }
        tests.sort_by(|a, b| a.cost().total_cmp(&b.cost()));
        tests
    }

    fn new(key: &ScanKey, columns: &[TableColumn]) -> Self {
        let (column, kernel) = match *key {
            ScanKey::False | ScanKey::Compare { value: Value::Null, .. } => return Self::FALSE,
            ScanKey::In { ref set, negated, .. } if set.is_empty() => {
                return if negated { Self::TRUE } else { Self::FALSE };
            }
            ScanKey::In { ref set, negated: true, .. } if set.has_null() => return Self::FALSE,
            ScanKey::And(ref keys) => return Self::And(Self::conjuncts(keys, columns)),
            ScanKey::Or(ref keys) => return Self::Or(keys.iter().map(|key| Self::new(key, columns)).collect()),
            ScanKey::IsNull { column, negated } => (column, Kernel::IsNull { negated }),
            ScanKey::CompareColumns { left, op, right } => {
                let (ty, other) = (columns[left].ty, columns[right].ty);
                let is_plain = Ranking::of(ty) == Some(Ranking::Integer) && ty.physical() == other.physical();
                (left, if is_plain { Kernel::Pair { op, right } } else { Kernel::General })
            }
            ScanKey::Compare { column, .. }
            | ScanKey::In { column, .. }
            | ScanKey::Like { column, .. }
            | ScanKey::Join { column, .. } => {
                let ty = columns[column].ty;
                let kernel = match ty.physical() {
                    Physical::Bytes => TextTest::new(key, ty).map(Kernel::Text),
                    _ => IntegerTest::new(key, ty).map(Kernel::Integer),
                };
                (column, kernel.unwrap_or(Kernel::General))
            }
        };
        Self::Leaf { key: key.clone(), column, kernel }
    }

    /// Takes on `other` too, if one pass can do both.
    fn absorb(&mut self, other: &Self) -> bool {
        if let Self::Leaf { key, column, kernel: Kernel::Integer(test) } = self
            && let Self::Leaf { key: other_key, column: other_column, kernel: Kernel::Integer(other_test) } = other
            && column == other_column
            && test.absorb(other_test)
        {
            match key {
                ScanKey::And(keys) => keys.push(other_key.clone()),
                _ => *key = ScanKey::And(vec![key.clone(), other_key.clone()]),
            }
            return true;
        }
        false
    }

    /// For each row, relative to one comparison of integers.
    pub fn cost(&self) -> f32 {
        match self {
            Self::And(tests) | Self::Or(tests) => tests.iter().map(Self::cost).sum(),
            Self::Leaf { kernel, .. } => match kernel {
                Kernel::IsNull { .. } => 0.2,
                Kernel::Integer(test) => test.cost(),
                Kernel::Pair { .. } => 2.0,
                Kernel::Text(test) => test.cost(),
                Kernel::General => 60.0,
            },
        }
    }

    /// Whether the scan is still right without it.
    pub fn is_optional(&self) -> bool {
        matches!(self, Self::Leaf { key: ScanKey::Join { .. }, .. })
    }

    pub fn for_each_column(&self, visit: &mut impl FnMut(usize, bool)) {
        match self {
            Self::And(tests) | Self::Or(tests) => tests.iter().for_each(|test| test.for_each_column(visit)),
            Self::Leaf { column, kernel: Kernel::IsNull { .. }, .. } => visit(*column, false),
            Self::Leaf { key, .. } => key.for_each_column(&mut |column| visit(column, true)),
        }
    }

    pub fn judge(&self, summary: &Summary) -> Verdict {
        let (column, kernel) = match self {
            Self::And(tests) => return tests.iter().map(|test| test.judge(summary)).min().unwrap_or(Verdict::All),
            Self::Or(tests) => return tests.iter().map(|test| test.judge(summary)).max().unwrap_or(Verdict::None),
            Self::Leaf { column, kernel, .. } => (*column, kernel),
        };
        let Some(bounds) = summary.bounds(column) else { return Verdict::Some };
        let of_values = match kernel {
            Kernel::IsNull { negated } => {
                let verdict = match (bounds.has_null, bounds.min <= bounds.max) {
                    (false, _) => Verdict::None,
                    (true, true) => Verdict::Some,
                    (true, false) => Verdict::All,
                };
                return if *negated { !verdict } else { verdict };
            }
            _ if bounds.min > bounds.max => Verdict::None,
            Kernel::Integer(test) => test.judge(bounds.min, bounds.max),
            Kernel::Text(test) => test.judge(bounds.min, bounds.max),
            Kernel::Pair { .. } | Kernel::General => Verdict::Some,
        };
        if bounds.has_null { of_values.min(Verdict::Some) } else { of_values }
    }

    pub fn apply(&self, store: &Store, columns: Columns<'_>, mask: &mut Mask) -> Result<()> {
        match self {
            Self::And(tests) => {
                for test in tests {
                    if !mask.is_empty() {
                        test.apply(store, columns, mask)?;
                    }
                }
            }
            Self::Or(tests) => {
                let mut failed = *mask;
                for test in tests {
                    let mut passed = failed;
                    test.apply(store, columns, &mut passed)?;
                    failed.remove(&passed);
                }
                mask.remove(&failed);
            }
            Self::Leaf { key, column, kernel } => {
                if !kernel.apply(columns, *column, mask) {
                    apply_generally(key, store, columns, mask)?;
                }
            }
        }
        Ok(())
    }
}

impl Kernel {
    /// False if it cannot read this page's encoding.
    #[inline]
    fn apply(&self, columns: Columns<'_>, index: usize, mask: &mut Mask) -> bool {
        let column = columns.get(index);
        if !column.nulls.is_empty() {
            mask.retain_flagged(column.nulls, matches!(self, Self::IsNull { negated: false }));
        }
        match (self, column.encoding) {
            (_, Encoding::Absent) => return false,
            (Self::IsNull { negated: false }, Encoding::Null) => {}
            (_, Encoding::Null) => mask.clear(),
            (Self::IsNull { negated: false }, _) if column.nulls.is_empty() => mask.clear(),
            (Self::IsNull { .. }, _) => {}
            (Self::Integer(test), Encoding::Fixed(width)) => test.apply(column.bytes, width, mask),
            (Self::Text(test), _) if column.external.is_empty() => test.apply(&column, mask),
            (Self::Pair { op, right }, Encoding::Fixed(width)) => {
                let right = columns.get(*right);
                let Encoding::Fixed(right_width) = right.encoding else { return false };
                mask.retain_flagged(right.nulls, false);
                integer::compare_columns(column.bytes, width, *op, right.bytes, right_width, mask);
            }
            _ => return false,
        }
        true
    }
}

#[inline(never)]
fn apply_generally(key: &ScanKey, store: &Store, columns: Columns<'_>, mask: &mut Mask) -> Result<()> {
    let mut used: SmallVec<[usize; 2]> = SmallVec::new();
    key.for_each_column(&mut |column| used.push(column));
    used.dedup();
    let mut buffer = [0; MAX_SLOTS + 8];
    let slots = mask.list(&mut buffer);
    // Values that are out of line may be huge, so only one row's are held at a time.
    let has_external = used.iter().any(|&column| !columns.get(column).external.is_empty());
    mask.clear();
    for slots in slots.chunks(if has_external { 1 } else { MAX_SLOTS }) {
        let mut vectors: SmallVec<[_; 2]> = SmallVec::new();
        for &index in &used {
            let TableColumn { ty, missing, .. } = &store.columns[index];
            let mut values = StoredColumn::with_capacity(ty.physical(), slots.len());
            values.append(&columns.get(index), Rows::Slots(slots), slots.len(), missing);
            vectors.push((index, store.expand(values)?));
        }
        let vector = |index| &vectors.iter().find(|(its, _)| *its == index).expect("the key named its columns").1;
        let passed = key.evaluate(slots.len(), &|index| (store.columns[index].ty, vector(index)));
        slots.iter().zip(passed).filter(|(_, passed)| *passed).for_each(|(&slot, _)| mask.insert(slot.into()));
    }
    Ok(())
}
