//! The aggregate node, and the rewriting of what comes after it in terms of its keys.

use expr::{ColumnId, Expr, Op, Syntax};
use functions::registry;
use hashbrown::HashMap;
use types::{Error, Result, Type, error};

use super::SelectList;
use super::grouping_sets::Groups;
use crate::bind::binder::{Binder, Operand, Role, reject};
use crate::bind::expression::{array_of_values, built_in};
use crate::plan::{Aggregate, GroupingSets, Node, Plan};

struct Keys {
    columns: Vec<(ColumnId, Expr)>,
    by_value: HashMap<Expr, usize>,
    sets: Vec<Vec<usize>>,
    /// Whether any is more than a column.
    computed: bool,
}

impl Keys {
    fn in_every_set(&self, value: &Expr) -> bool {
        self.by_value.get(value).is_some_and(|key| self.sets.iter().all(|set| set.binary_search(key).is_ok()))
    }
}

/// A key such as `a BETWEEN 1 AND 2` dissolves into an AND around it. This makes it one operand again.
fn regain_operands(connective: &mut Expr, keys: &Keys) {
    for (_, key) in keys.columns.iter().filter(|(_, key)| key.op == connective.op) {
        while let Some(start) = connective.args.windows(key.args.len()).position(|run| run == key.args) {
            connective.args.splice(start..start + key.args.len(), [key.clone()]);
        }
    }
}

impl Binder<'_> {
    pub fn aggregate(
        &mut self,
        input: Plan,
        groups: Groups,
        list: &mut SelectList,
        having: &mut [Expr],
    ) -> Result<Plan> {
        let input = self.expand_sets_for(input, groups.keys.iter());
        let mut keys = Keys {
            computed: groups.keys.iter().any(|key| !key.args.is_empty()),
            by_value: groups.by_entry.values().rev().map(|&key| (groups.keys[key].clone(), key)).collect(),
            columns: groups.keys.into_iter().map(|key| (self.key_column(&key), key)).collect(),
            sets: groups.sets,
        };
        let mut aggregates = std::mem::take(&mut self.level_mut().aggregates);
        let mut windows = std::mem::take(&mut self.level_mut().windows);
        let mut set_calls = std::mem::take(&mut self.level_mut().set_calls);

        let number = (keys.sets.len() > 1).then(|| self.new_column(Type::INT4));
        let mut groupings = Vec::new();
        for (column, args) in &aggregates.groupings {
            groupings.push((*column, self.grouping_value(args, &keys, number)?));
        }
        for (position, entry) in list.entries.iter_mut().enumerate() {
            // Only a whole result can match a key that is a constant.
            match groups.by_entry.get(&position).or_else(|| keys.by_value.get(&entry.value.expr)) {
                Some(key) => entry.value.expr = self.column(keys.columns[*key].0),
                None => self.regroup(&mut entry.value.expr, &mut keys, false)?,
            }
        }
        // HAVING comes in its conjuncts, several of which may be a key.
        if having.len() > 1 && keys.computed {
            having[0] = Expr::and(having.to_vec());
            having[1..].fill(Expr::boolean(true));
        }
        let set_args = set_calls.iter_mut().flat_map(|call| &mut call.args);
        for expr in having.iter_mut().chain(windows.expressions_mut()).chain(set_args) {
            self.regroup(expr, &mut keys, false)?;
        }
        for arg in &mut aggregates.direct_args {
            let detail = "Direct arguments of an ordered-set aggregate must use only grouped columns.";
            self.regroup(arg, &mut keys, false).map_err(|error| error.detail(detail))?;
            // They are taken from the input rows, where no key is ever left out.
            let is_left_out = |key| keys.sets.len() > 1 && keys.sets.iter().any(|set| !set.contains(&key));
            if arg.columns().any(|id| keys.columns.iter().position(|(key, _)| *key == id).is_some_and(is_left_out)) {
                return Err(types::Error::unsupported("a direct argument that some grouping sets leave out"));
            }
        }
        let level = self.level_mut();
        (level.windows, level.set_calls) = (windows, set_calls);

        let sets = number.map(|number| GroupingSets { sets: keys.sets, number });
        let aggregate = Aggregate { input, keys: keys.columns, sets, calls: aggregates.calls };
        Ok(Plan::new(Node::Aggregate(Box::new(aggregate))).project(groupings))
    }

    pub fn key_column(&mut self, key: &Expr) -> ColumnId {
        let id = self.column_for(key);
        if let Some(column) = key.as_column() {
            self.query.columns[id.0 as usize] = self.query.column(column).clone();
        }
        id
    }

    fn regroup(&mut self, expr: &mut Expr, keys: &mut Keys, in_subquery: bool) -> Result<()> {
        runtime::check_stack()?;
        let may_be_key = expr.as_column().is_some() || keys.computed && !expr.args.is_empty();
        let mut key = may_be_key.then(|| keys.by_value.get(expr).copied()).flatten();
        if let (None, Some(id)) = (key, expr.as_column().filter(|_| self.has_role(Role::Plain, expr))) {
            key = Some(self.dependent_key(id, keys).ok_or_else(|| self.ungrouped(id, in_subquery))?);
        }
        if let Some(key) = key {
            *expr = self.column(keys.columns[key].0);
            return Ok(());
        }
        if keys.computed && matches!(expr.op, Op::And | Op::Or) {
            regain_operands(expr, keys);
        }
        let in_subquery = in_subquery || matches!(expr.op, Op::Subquery(_));
        let shape = self.element_shape(expr);
        expr.args.iter_mut().try_for_each(|arg| self.regroup(arg, keys, in_subquery))?;
        self.shapes.extend(shape.map(|shape| (expr.clone(), shape)));
        Ok(())
    }

    /// Adds a key for a column whose table's primary key is grouped by, and which so has one value in each group.
    fn dependent_key(&mut self, id: ColumnId, keys: &mut Keys) -> Option<usize> {
        let row = self
            .level()
            .ranges
            .iter()
            .filter_map(|range| range.stored.as_ref())
            .find(|row| row.offset(id).is_some())?;
        let (constraint, index) = row.table.primary_key().filter(|(_, index)| index.is_always_unique())?;
        let grouped = |position: usize| keys.in_every_set(&self.column(row.user(position)));
        if !index.keys.iter().all(|key| key.column().is_some_and(grouped)) {
            return None;
        }
        let dependency = (row.table.oid, constraint.oid);
        if let Some(definition) = self.own_definition() {
            definition.constraints.push(dependency);
        }
        let (key, value) = (keys.columns.len(), self.column(id));
        keys.columns.push((self.key_column(&value), value.clone()));
        keys.by_value.insert(value, key);
        keys.sets.iter_mut().for_each(|set| set.push(key));
        Some(key)
    }

    fn ungrouped(&self, id: ColumnId, in_subquery: bool) -> Error {
        let name = self.level().ranges.iter().find_map(|range| {
            let column = range.columns.iter().find(|column| column.value.as_column() == Some(id)).map(|it| &*it.name);
            Some(format!("{}.{}", range.label(), column.or((range.marker == Some(id)).then_some("*"))?))
        });
        let name = name.unwrap_or_default();
        let mut error = if in_subquery {
            error!(GROUPING_ERROR, "subquery uses ungrouped column \"{name}\" from outer query")
        } else {
            error!(
                GROUPING_ERROR,
                "column \"{name}\" must appear in the GROUP BY clause or be used in an aggregate function"
            )
        };
        error.position = self.references.iter().find(|(column, _)| *column == id).map(|(_, at)| *at);
        error
    }

    /// GROUPING() is a constant for each set.
    fn grouping_value(&self, args: &[Operand], keys: &Keys, number: Option<ColumnId>) -> Result<Expr> {
        let mut positions = Vec::new();
        for arg in args {
            let Some(key) = keys.columns.iter().position(|(_, key)| *key == arg.expr) else {
                reject!(
                    arg.at,
                    GROUPING_ERROR,
                    "arguments to GROUPING must be grouping expressions of the associated query level"
                );
            };
            positions.push(key);
        }
        let Some(number) = number else { return Ok(Expr::constant(0, Type::INT4)) };
        let mask = |set: &Vec<usize>| positions.iter().fold(0, |mask, key| mask << 1 | i32::from(!set.contains(key)));
        let masks =
            array_of_values(keys.sets.iter().map(|set| Expr::constant(mask(set), Type::INT4)).collect(), Type::INT4)?;
        let plus = Op::Call(built_in("int4pl", &[Type::INT4; 2])?, Syntax::Operator);
        let subscript = Expr::new(plus, vec![self.column(number), Expr::constant(1, Type::INT4)], Type::INT4);
        Ok(Expr::new(
            Op::Call(registry().hidden("array_element"), Syntax::Function),
            vec![masks, subscript],
            Type::INT4,
        ))
    }
}
