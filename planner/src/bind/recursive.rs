//! CTEs that read themselves, with their SEARCH and CYCLE clauses.

use expr::{Expr, Op, Test};
use hashbrown::HashSet;
use parser::ast::{self, SetOperator};
use types::{CompareOp, Error, Result, Type, bail, error, oid};

use super::binder::{At, Binder, reject};
use super::cte::{State, rename_columns};
use super::expression::require_equality;
use super::from::{Source, range_name};
use super::range::RangeKind;
use super::select::{Output, Rows, Wants};
use crate::plan::{CteId, Node, Plan};

/// The types that PostgreSQL can sort but not hash.
const UNHASHABLE: [types::Oid; 5] = [oid::BIT, oid::VARBIT, oid::MONEY, oid::TSVECTOR, oid::TSQUERY];

/// What a recursive term reads.
pub struct WorkingTable {
    columns: Vec<Output>,
    /// How many of them come before those of SEARCH and CYCLE.
    own: usize,
    depth: usize,
    barriers: usize,
}

/// The SEARCH and CYCLE clauses. Columns are given by position.
#[derive(Default)]
struct Tracking {
    search: Option<(Vec<usize>, bool)>,
    /// With the marks for a cycle and for none.
    cycle: Option<(Vec<usize>, [Expr; 2])>,
    names: Vec<String>,
}

/// In a plan, a working table is apart from its CTE's whole result, whose id is the CTE's index.
fn working_id(index: usize) -> CteId {
    CteId(u32::MAX - index as u32)
}

impl Binder<'_> {
    /// The last operand may read the CTE. If it does not, this is an ordinary UNION.
    pub fn recursive_union(
        &mut self,
        id: CteId,
        all: bool,
        operands: &[ast::Query],
        query: &ast::Query,
    ) -> Result<Rows> {
        let index = id.0 as usize;
        let (Some(written), Some((last, first))) = (self.ctes[index].written.clone(), operands.split_last()) else {
            return Err(Error::internal("a recursive query was not kept"));
        };
        let is_compound = first.len() > 1 || matches!(first[0].body, ast::QueryBody::SetOperation { .. });
        if is_compound && (written.search.is_some() || written.cycle.is_some()) {
            bail!(FEATURE_NOT_SUPPORTED, "with a SEARCH or CYCLE clause, the left side of the UNION must be a SELECT");
        }
        let mut seeds: Vec<_> = first.iter().map(|operand| self.set_operand(operand)).collect::<Result<_>>()?;
        let seed = if seeds.len() == 1 { seeds.remove(0) } else { self.combine(SetOperator::Union, all, seeds)? };

        let types: Vec<_> = seed.columns.iter().map(|column| column.ty).collect();
        let mut columns = self.combined_columns(&seed.columns, &types);
        rename_columns(&written, &mut columns)?;
        let (own, tracking) = (columns.len(), self.tracking(&written, &columns)?);
        let own_values: Vec<_> = columns.iter().map(Output::value).collect();
        for (name, value) in tracking.names.iter().zip(self.tracked_values(&tracking, &own_values, None)?) {
            columns.push(Output::new(name, self.column_for(&value), value.ty, written.name.at));
        }
        let State::Binding(depth) = self.ctes[index].state else { return Err(Error::internal("a CTE is bound twice")) };
        let barriers = self.recursion_barriers.len();
        self.ctes[index].state = State::Step(WorkingTable { columns: columns.clone(), own, depth, barriers });

        let carry = (!tracking.names.is_empty()).then_some(id);
        if carry.is_some() && !matches!(last.body, ast::QueryBody::Select(_)) {
            bail!(SYNTAX_ERROR, "with a SEARCH or CYCLE clause, the right side of the UNION must be a SELECT");
        }
        let mut step = self.query(last, Wants { untyped: true, carry, ..Wants::default() })?;
        if !self.ctes[index].recursive {
            return self.combine(SetOperator::Union, all, vec![seed, step]);
        }
        refuse_clauses(query)?;
        let carried = step.columns.split_off(step.columns.len() - tracking.names.len());
        self.check_step_types(&written, all, &columns[..own], &step.columns)?;
        let is_unhashable = |column: &Output| UNHASHABLE.contains(&column.ty.oid());
        if !all && columns.iter().any(is_unhashable) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "could not implement recursive UNION")
                .detail("All column datatypes must be hashable."));
        }
        step.columns.extend(carried);
        let (seed, step) = (self.conform(seed, &types, "UNION")?, self.conform(step, &types, "UNION")?);
        let (seed, step) = (self.track(seed, &tracking, own)?, self.track(step, &tracking, own)?);
        let ids = columns.iter().map(|column| column.id).collect();
        let union = Node::RecursiveUnion {
            id: working_id(index),
            seed: Box::new(seed),
            step: Box::new(step),
            all,
            columns: ids,
        };
        Ok(Rows::new(Plan::new(union), columns))
    }

    fn check_step_types(&self, written: &ast::CommonTable, all: bool, seed: &[Output], step: &[Output]) -> Result<()> {
        let overall = self.combined_types(SetOperator::Union, all, &[seed, step])?;
        let Some(position) = (0..seed.len()).find(|position| seed[*position].ty != overall[*position]) else {
            return Ok(());
        };
        let (name, number, first, overall) = (&written.name.name, position + 1, seed[position].ty, overall[position]);
        if first.with_collation(overall.collation()) == overall {
            let (first, overall) = (first.collation(), overall.collation());
            return Err(error!(
                COLLATION_MISMATCH,
                "recursive query \"{name}\" column {number} has collation \"{first}\" in non-recursive term but collation \"{overall}\" overall"
            )
            .hint("Use the COLLATE clause to set the collation of the non-recursive term.")
            .at(seed[position].at));
        }
        let (first, overall) = (first.sql_name(), overall.sql_name());
        Err(error!(
            DATATYPE_MISMATCH,
            "recursive query \"{name}\" column {number} has type {first} in non-recursive term but type {overall} overall"
        )
        .hint("Cast the output of the non-recursive term to the correct type.")
        .at(seed[position].at))
    }

    /// For a reference to a CTE from within its own definition.
    pub fn working_table_source(&mut self, index: usize, written: &ast::TableRef) -> Result<Source> {
        let begun_at = |state: &State| match state {
            State::Binding(depth) | State::Step(WorkingTable { depth, .. }) => Some(*depth),
            State::Waiting | State::Done(_) => None,
        };
        let cte = &self.ctes[index];
        let Some(definition) = cte.written.clone() else {
            return Err(Error::internal("a recursive query was not kept"));
        };
        let (name, at) = (&cte.name, written.name.at);
        if self.ctes[cte.siblings.clone()].iter().any(|other| begun_at(&other.state) > begun_at(&cte.state)) {
            reject!(
                definition.name.at,
                FEATURE_NOT_SUPPORTED,
                "mutual recursion between WITH items is not implemented"
            );
        }
        let misplaced =
            |place: &str| error!(INVALID_RECURSION, "recursive reference to query \"{name}\" must not appear {place}");
        let table = match (&cte.state, &definition.statement) {
            (State::Step(table), _) => table,
            (_, ast::Statement::Query(query)) => match query.body {
                ast::QueryBody::SetOperation { operator: SetOperator::Union, .. } => {
                    let own_with = begun_at(&cte.state).map(|depth| depth + 2);
                    let in_own_with = self.ctes[index..].iter().any(|inner| begun_at(&inner.state) == own_with);
                    let place = if in_own_with { "within a subquery" } else { "within its non-recursive term" };
                    return Err(misplaced(place).at(at));
                }
                _ => reject!(
                    definition.name.at,
                    INVALID_RECURSION,
                    "recursive query \"{name}\" does not have the form non-recursive-term UNION [ALL] recursive-term"
                ),
            },
            _ => reject!(
                definition.name.at,
                INVALID_RECURSION,
                "recursive query \"{name}\" must not contain data-modifying statements"
            ),
        };
        if let Some(barrier) = self.recursion_barriers[table.barriers..].last() {
            return Err(misplaced(&format!("within {barrier}")).at(at));
        }
        if cte.recursive {
            return Err(misplaced("more than once").at(at));
        }
        let (columns, own) = (table.columns.clone(), table.own);
        self.ctes[index].recursive = true;
        let alias = range_name(written);
        let rows = self.scan_cte(index, working_id(index), alias, columns);
        let source =
            self.rows_source(rows, Some(alias), RangeKind::WorkingTable(CteId(index as u32)), written.alias.as_ref())?;
        for column in self.level_mut().ranges.last_mut().into_iter().flat_map(|range| &mut range.columns[own..]) {
            column.hidden = true;
        }
        Ok(source)
    }

    fn tracking(&mut self, written: &ast::CommonTable, columns: &[Output]) -> Result<Tracking> {
        let find = |name: &String| columns.iter().position(|column| column.name == *name);
        let positions = |clause: &str, names: &[String], at: usize| -> Result<Vec<usize>> {
            let mut seen = HashSet::new();
            let position = |name| match find(name) {
                None => reject!(at, SYNTAX_ERROR, "{clause} column \"{name}\" not in WITH query column list"),
                Some(_) if !seen.insert(name) => {
                    reject!(at, DUPLICATE_COLUMN, "{clause} column \"{name}\" specified more than once")
                }
                Some(position) => Ok(position),
            };
            names.iter().map(position).collect()
        };
        let mut tracking = Tracking::default();
        let mut added = Vec::new();
        if let Some(search) = &written.search {
            tracking.search = Some((positions("search", &search.columns, search.at)?, search.breadth_first));
            added.push(("search sequence", &search.sequence_column, search.at));
        }
        if let Some(cycle) = &written.cycle {
            let marks = vec![self.expression(&cycle.mark_value)?, self.expression(&cycle.mark_default)?];
            let (marks, ty) = self.unified(marks, "CYCLE")?;
            require_equality(ty).at(cycle.at)?;
            tracking.cycle =
                Some((positions("cycle", &cycle.columns, cycle.at)?, [marks[0].clone(), marks[1].clone()]));
            added.extend([("cycle mark", &cycle.mark_column, cycle.at), ("cycle path", &cycle.path_column, cycle.at)]);
        }
        for (position, &(role, name, at)) in added.iter().enumerate() {
            if find(name).is_some() {
                reject!(at, SYNTAX_ERROR, "{role} column name \"{name}\" already used in WITH query column list");
            }
            if let Some((other, ..)) = added[..position].iter().find(|(_, other, _)| *other == name) {
                reject!(at, SYNTAX_ERROR, "{other} column name and {role} column name are the same");
            }
            tracking.names.push(name.clone());
        }
        Ok(tracking)
    }

    /// The SEARCH and CYCLE columns of `row`, given those of the row that it came from.
    fn tracked_values(&mut self, tracking: &Tracking, row: &[Expr], previous: Option<&[Expr]>) -> Result<Vec<Expr>> {
        let record = |first: Option<Expr>, positions: &[usize]| {
            Expr::new(
                Op::Row,
                first.into_iter().chain(positions.iter().map(|at| row[*at].clone())).collect(),
                Type::RECORD,
            )
        };
        let extended = |this: &mut Self, path: Option<&Expr>, step: Expr| match path {
            Some(path) => this.call_built_in("array_append", vec![path.clone(), step]),
            None => Ok(Expr::new(Op::Array, vec![step], Type::RECORD_ARRAY)),
        };
        let mut values = Vec::new();
        match (&tracking.search, previous.and_then(<[Expr]>::first)) {
            (None, _) => {}
            (Some((positions, false)), path) => values.push(extended(self, path, record(None, positions))?),
            (Some((positions, true)), None) => values.push(record(Some(Expr::constant(0i64, Type::INT8)), positions)),
            (Some((positions, true)), Some(sequence)) => {
                let depth = Expr::new(Op::Field(0), vec![sequence.clone()], Type::INT8);
                let depth = self.call_built_in("int8pl", vec![depth, Expr::constant(1i64, Type::INT8)])?;
                values.push(record(Some(depth), positions));
            }
        }
        if let Some((positions, [cycle, none])) = &tracking.cycle {
            let (step, path) = (record(None, positions), previous.and_then(<[Expr]>::last));
            values.push(path.map_or(none.clone(), |path| {
                let any = Op::Quantified { test: Test::Compare(CompareOp::Eq), all: false };
                let seen = Expr::predicate(any, vec![step.clone(), path.clone()]);
                Expr::new(Op::Case, vec![seen, cycle.clone(), none.clone()], none.ty)
            }));
            values.push(extended(self, path, step)?);
        }
        Ok(values)
    }

    /// Puts out a term's `own` columns and then the tracked ones. A step has the working table's after its own.
    fn track(&mut self, rows: Rows, tracking: &Tracking, own: usize) -> Result<Plan> {
        let values: Vec<_> = rows.columns.iter().map(Output::value).collect();
        let (row, previous) = values.split_at(own);
        let mut plan = rows.plan;
        if let (Some((_, [cycle, _])), [.., mark, _]) = (&tracking.cycle, previous) {
            plan = plan.filter(vec![Expr::compare(CompareOp::Ne, mark.clone(), cycle.clone())]);
        }
        let tracked = self.tracked_values(tracking, row, Some(previous).filter(|it| !it.is_empty()))?;
        let tracked: Vec<_> = tracked.into_iter().map(|value| (self.column_for(&value), value)).collect();
        let output =
            rows.columns[..own].iter().map(|column| column.id).chain(tracked.iter().map(|(id, _)| *id)).collect();
        Ok(plan.project(tracked).with_output(output))
    }
}

fn refuse_clauses(query: &ast::Query) -> Result<()> {
    let clauses = [
        ("ORDER BY", query.order_by.first().map(|key| &key.value)),
        ("OFFSET", query.offset.as_ref()),
        ("LIMIT", query.limit.as_ref()),
    ];
    match clauses.into_iter().find_map(|(name, written)| Some((name, written?))) {
        Some((name, written)) => {
            reject!(written.start(), FEATURE_NOT_SUPPORTED, "{name} in a recursive query is not implemented")
        }
        None => Ok(()),
    }
}
