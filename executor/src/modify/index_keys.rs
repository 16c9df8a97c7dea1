//! From a table's rows to one index's keys.

use std::sync::Arc;

use catalog::{Index, Table};
use expr::{ColumnId, Predicate, Program};
use smallvec::SmallVec;
use types::order::{KeyColumn, KeyPart, SortKeys};
use types::{Batch, Column, Result, SortOrder, Type};

use super::constraints::show;
use super::host;
use crate::Statement;

pub(super) struct IndexKeys {
    pub index: Arc<Index>,
    keys: Vec<Program>,
    included: Vec<Program>,
    predicate: Predicate,
}

/// A key for each row of a batch that belongs in the index.
pub(super) struct Keys {
    pub keys: SortKeys,
    /// The keys followed by the included columns, if there are any.
    extended: Option<SortKeys>,
    /// The row of each key, if the predicate left some out.
    rows: Option<Vec<u32>>,
    values: SmallVec<[Column; 4]>,
    nulls_are_distinct: bool,
}

impl Keys {
    /// How many rows belong in the index.
    pub fn evaluated(&self) -> usize {
        self.values[0].len()
    }

    pub fn values(&self) -> &[Column] {
        &self.values
    }

    /// Those of one such row.
    pub fn values_of(&self, row: usize) -> Batch {
        Batch::from_vectors(self.values.iter().map(|column| column.slice(row..row + 1)), 1)
    }

    /// What the index stores for each key.
    pub fn entries(&self) -> &SortKeys {
        self.extended.as_ref().unwrap_or(&self.keys)
    }

    #[inline]
    pub fn row(&self, key: usize) -> usize {
        self.rows.as_ref().map_or(key, |rows| rows[key] as usize)
    }

    /// Whether a NULL makes this key unlike every other.
    #[inline]
    pub fn is_always_distinct(&self, key: usize) -> bool {
        self.nulls_are_distinct && self.values.iter().any(|column| column.is_null(key))
    }

    /// One item for each key, out of one for each row.
    pub fn pick<'a, T: Copy>(&self, by_row: &'a [T]) -> std::borrow::Cow<'a, [T]> {
        match &self.rows {
            None => by_row[..self.keys.len()].into(),
            Some(rows) => rows.iter().map(|&row| by_row[row as usize]).collect(),
        }
    }
}

impl IndexKeys {
    pub fn new(table: &Table, index: &Arc<Index>, layout: &[ColumnId]) -> Self {
        let column = |&position: &usize| expr::Expr::column(ColumnId(position as u32), table.columns[position].ty);
        Self {
            included: index.include.iter().map(|position| Program::compile(&column(position), layout)).collect(),
            index: index.clone(),
            keys: index.keys.iter().map(|key| Program::compile(&key.expr, layout)).collect(),
            predicate: Predicate::compile(&index.predicate, layout),
        }
    }

    /// The keys' values alone.
    pub fn evaluate(&self, statement: &Statement, batch: &Batch) -> Result<Keys> {
        let host = &mut host(statement);
        let rows = if self.predicate.is_empty() { None } else { self.predicate.select(batch, host)? };
        let mut values = SmallVec::<[Column; 4]>::new();
        for key in &self.keys {
            values.push(key.evaluate_rows(batch, rows.as_deref(), host)?);
        }
        let nulls_are_distinct = self.index.unique && !self.index.nulls_not_distinct;
        Ok(Keys { keys: SortKeys::default(), extended: None, rows, values, nulls_are_distinct })
    }

    /// An index that is not a B-tree may get any number of keys for a row.
    pub fn compute(&self, statement: &Statement, batch: &Batch) -> Result<Keys> {
        let (evaluated, host) = (self.evaluate(statement, batch)?, &mut host(statement));
        let Keys { rows, values, .. } = &evaluated;
        if !self.index.is_btree() {
            let (keys, mut owners) = crate::search_keys::entries(&self.index, values, evaluated.evaluated())?;
            owners.iter_mut().for_each(|owner| *owner = evaluated.row(*owner as usize) as u32);
            return Ok(Keys { keys, rows: Some(owners), ..evaluated });
        }
        let columns = self.index.keys.iter().zip(values);
        let columns: SmallVec<[_; 4]> =
            columns.map(|(key, vector)| KeyColumn { ty: key.expr.ty, order: key.order, vector }).collect();
        let keys = SortKeys::encode_compact(&columns, rows.as_ref().map_or(batch.len, Vec::len));
        let mut included = Vec::new();
        for column in &self.included {
            let values = column.evaluate_rows(batch, rows.as_deref(), host)?;
            included.push(KeyPart::verbatim_values(column.ty(), &values)?.into_owned());
        }
        let extended = (!included.is_empty()).then(|| {
            let included =
                included.iter().map(|vector| KeyColumn { ty: Type::BYTEA, order: SortOrder::ASCENDING, vector });
            SortKeys::encode_compact(&columns.iter().copied().chain(included).collect::<Vec<_>>(), keys.len())
        });
        drop(columns);
        Ok(Keys { keys, extended, ..evaluated })
    }

    /// As in `Key (a, lower(b))=(1, x)`.
    #[cold]
    pub fn describe(&self, statement: &Statement, table: &Table, keys: &Keys, key: usize) -> Result<String> {
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for (part, column) in self.index.keys.iter().zip(&keys.values) {
            let name = planner::print::stored_expression(&part.expr, Some(table), true, &*statement.environment)?;
            let stands_alone = part.column().is_some()
                || matches!(
                    part.expr.op,
                    expr::Op::Call(_, expr::Syntax::Function)
                        | expr::Op::Coalesce
                        | expr::Op::NullIf
                        | expr::Op::Greatest
                        | expr::Op::Least
                );
            names.push(if stands_alone { name } else { format!("({name})") });
            values.push(show(statement, part.expr.ty, &column.value(key)));
        }
        Ok(format!("Key ({})=({})", names.join(", "), values.join(", ")))
    }
}
