//! The expressions that evaluate some operands for only some rows.

use std::sync::Arc;

use types::{Column, Data, Result, Vector, positions_of};

use super::{Evaluator, full_length, place, rows_that_are};
use crate::Op;
use crate::program::{Node, Rows, Step};

/// The rows that still need a value.
struct Pending<'a> {
    among: Rows<'a>,
    /// Their places in the result, and in the batch. `None` while that is all of `among`.
    narrowed: Option<(Vec<u32>, Vec<u32>)>,
    len: usize,
}

impl<'a> Pending<'a> {
    fn rows(&self) -> Rows<'_> {
        self.narrowed.as_ref().map(|(_, rows)| &rows[..]).or(self.among)
    }

    fn place(&self, index: usize) -> usize {
        self.narrowed.as_ref().map_or(index, |(places, _)| places[index] as usize)
    }

    /// Those whose flag is `wanted`. One flag stands for all.
    fn keep(&self, flags: &[bool], wanted: bool) -> Self {
        let kept = match flags {
            &[flag] if flag == wanted => (0..self.len as u32).collect(),
            [_] => Vec::new(),
            _ => positions_of(flags, wanted),
        };
        if kept.len() == self.len {
            return Self { narrowed: self.narrowed.clone(), ..*self };
        }
        let pick = |from: Rows<'_>| {
            from.map_or_else(|| kept.clone(), |from| kept.iter().map(|&at| from[at as usize]).collect())
        };
        let places = pick(self.narrowed.as_ref().map(|(places, _)| &places[..]));
        Self { among: self.among, len: kept.len(), narrowed: Some((places, pick(self.rows()))) }
    }
}

/// A result put together from parts.
struct Assembly {
    values: Vector,
    /// For each place, its row in `values`.
    sources: Vec<u32>,
}

impl Assembly {
    fn add(&mut self, pending: &Pending<'_>, values: &Vector) {
        let (base, step) = (self.values.len() as u32, u32::from(values.len() != 1));
        self.values.append(values);
        for index in 0..pending.len {
            self.sources[pending.place(index)] = base + index as u32 * step;
        }
    }

    fn finish(self) -> Column {
        Arc::new(self.values.gather(&self.sources))
    }
}

impl Evaluator<'_> {
    fn all_pending<'a>(&self, rows: Rows<'a>) -> Pending<'a> {
        Pending { among: rows, narrowed: None, len: self.len(rows) }
    }

    /// The rows of the batch, among `rows`, for which every condition is true. `None` if that is all of `rows`.
    pub fn select_all<'n>(
        &mut self,
        conditions: impl Iterator<Item = &'n Node>,
        rows: Rows<'_>,
    ) -> Result<Option<Vec<u32>>> {
        let mut selected: Option<Vec<u32>> = None;
        for condition in conditions {
            let among = selected.as_deref().or(rows);
            if among.is_some_and(<[u32]>::is_empty) {
                break;
            }
            if let Some(fewer) = self.select(condition, among)? {
                selected = Some(fewer);
            }
        }
        Ok(selected)
    }

    fn select(&mut self, condition: &Node, rows: Rows<'_>) -> Result<Option<Vec<u32>>> {
        if let Step::Other(Op::And) = condition.step {
            runtime::check_stack()?;
            return self.select_all(condition.args.iter(), rows);
        }
        let result = self.value(condition, rows)?;
        let mut passed = match result.nulls {
            None => positions_of(result.values(), true),
            Some(_) => positions_of(&rows_that_are(true, &result), true),
        };
        if passed.len() == result.len() {
            return Ok(None);
        }
        if let Some(rows) = rows {
            passed.iter_mut().for_each(|at| *at = rows[*at as usize]);
        }
        Ok(Some(passed))
    }

    /// AND is decided by a false operand, and OR by a true one.
    pub(super) fn connective(&mut self, operands: &[Node], deciding: bool, rows: Rows<'_>) -> Result<Column> {
        runtime::check_stack()?;
        let mut pending = self.all_pending(rows);
        let len = pending.len;
        let mut unknown: Option<Vec<bool>> = None;
        for operand in operands {
            let result = self.value(operand, pending.rows())?;
            if result.has_nulls() {
                let unknown = unknown.get_or_insert_with(|| vec![false; len]);
                (0..pending.len)
                    .for_each(|index| unknown[pending.place(index)] |= result.is_null(place(&result, index)));
            }
            pending = pending.keep(&rows_that_are(deciding, &result), false);
            if pending.len == 0 {
                break;
            }
        }
        let mut values = vec![deciding; len];
        (0..pending.len).for_each(|index| values[pending.place(index)] = !deciding);
        if let Some(unknown) = &mut unknown {
            unknown.iter_mut().zip(&values).for_each(|(unknown, &value)| *unknown &= value != deciding);
        }
        Ok(Arc::new(Vector { data: Data::Bool(values), nulls: unknown }))
    }

    pub(super) fn case(&mut self, node: &Node, rows: Rows<'_>) -> Result<Column> {
        runtime::check_stack()?;
        let mut pending = self.all_pending(rows);
        let len = pending.len;
        let mut assembly = Assembly { values: Vector::new(node.ty.physical()), sources: vec![0; len] };
        for arm in node.args.chunks(2) {
            let taken = match arm {
                [condition, _] => {
                    let flags = rows_that_are(true, &*self.value(condition, pending.rows())?);
                    let taken = pending.keep(&flags, true);
                    pending = pending.keep(&flags, false);
                    taken
                }
                _ => pending.keep(&[true], true),
            };
            if taken.len > 0 {
                let values = self.value(&arm[arm.len() - 1], taken.rows())?;
                if taken.len == len {
                    return Ok(values);
                }
                assembly.add(&taken, &values);
            }
            if pending.len == 0 {
                break;
            }
        }
        Ok(assembly.finish())
    }

    pub(super) fn coalesce(&mut self, node: &Node, rows: Rows<'_>) -> Result<Column> {
        runtime::check_stack()?;
        let mut pending = self.all_pending(rows);
        let len = pending.len;
        let mut assembly = Assembly { values: Vector::new(node.ty.physical()), sources: vec![0; len] };
        for operand in &node.args {
            let values = self.value(operand, pending.rows())?;
            if pending.len == len && !values.has_nulls() {
                return Ok(values);
            }
            assembly.add(&pending, &values);
            pending = pending.keep(values.nulls.as_deref().unwrap_or(&[false]), true);
            if pending.len == 0 {
                break;
            }
        }
        Ok(full_length(assembly.finish(), len))
    }
}
