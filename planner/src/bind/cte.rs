//! WITH.
//!
//! A definition is bound once, and each use reads it through a scan. When the WITH is complete, a definition that has
//! one use and no effects takes the place of that scan.

use std::rc::Rc;

use expr::Expr;
use hashbrown::{HashMap, HashSet};
use parser::ast;
use types::{Error, Result, bail};

use super::Command;
use super::binder::{Binder, reject};
use super::from::{Source, range_name};
use super::range::RangeKind;
use super::select::{Output, Rows, Wants};
use crate::plan::{CteId, Node, Plan};

/// Each may make the plan one query deeper.
const MAX_CTES_IN_WITH: usize = 1000;

pub const SUBQUERY_BARRIER: &str = "a subquery";

pub struct Cte {
    pub name: String,
    /// The one before it in the chain of those that can be named.
    previous: Option<usize>,
    /// The level and the CTEs that its definition sees.
    parent: Option<usize>,
    sees: Option<usize>,
    /// All those of its WITH.
    pub siblings: std::ops::Range<usize>,
    /// The depth of the WITH's own level.
    depth: usize,
    /// Kept if it may have to be bound later than its turn, or again.
    pub written: Option<Rc<ast::CommonTable>>,
    pub state: State,
    uses: usize,
    /// How many barriers were around the WITH.
    barriers: usize,
    used_in_subquery: bool,
    pub recursive: bool,
}

pub enum State {
    Waiting,
    /// It was begun at this depth.
    Binding(usize),
    /// Its recursive term is being bound.
    Step(super::recursive::WorkingTable),
    Done(Box<Definition>),
}

pub struct Definition {
    rows: Rows,
    modifies: bool,
    inlinable: bool,
    /// Whether it uses an enclosing query's columns.
    correlated: bool,
    /// Its place in an order in which each comes after those that it uses.
    turn: usize,
}

impl Binder<'_> {
    /// Runs `body` at a new level that has the CTEs in scope.
    pub fn with(&mut self, written: &Option<ast::With>, body: impl FnOnce(&mut Self) -> Result<Rows>) -> Result<Rows> {
        self.nested(|this| {
            let Some(with) = written else { return body(this) };
            let first_subquery = this.query.subqueries.len();
            let ctes = this.define_ctes(with)?;
            let rows = body(this)?;
            Ok(this.attach_ctes(rows, ctes, first_subquery))
        })
    }

    pub fn behind_barrier<T>(
        &mut self,
        barrier: Option<&'static str>,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.recursion_barriers.len();
        self.recursion_barriers.extend(barrier);
        let result = bind(self);
        self.recursion_barriers.truncate(outer);
        result
    }

    fn define_ctes(&mut self, with: &ast::With) -> Result<std::ops::Range<usize>> {
        if with.tables.len() > MAX_CTES_IN_WITH {
            bail!(STATEMENT_TOO_COMPLEX, "a WITH clause can have at most {MAX_CTES_IN_WITH} queries");
        }
        let siblings = self.ctes.len()..self.ctes.len() + with.tables.len();
        let mut names = HashSet::new();
        for (table, index) in with.tables.iter().zip(siblings.clone()) {
            let ast::Identifier { name, at } = &table.name;
            if !names.insert(name) {
                reject!(*at, DUPLICATE_ALIAS, "WITH query name \"{name}\" specified more than once");
            }
            if self.depth() > self.rewriting.top && !matches!(table.statement, ast::Statement::Query(_)) {
                reject!(
                    *at,
                    FEATURE_NOT_SUPPORTED,
                    "WITH clause containing a data-modifying statement must be at the top level"
                );
            }
            let previous = self.level_mut().last_cte.replace(index);
            self.ctes.push(Cte {
                name: name.clone(),
                previous,
                parent: self.level().parent,
                sees: if with.recursive { Some(siblings.end - 1) } else { previous },
                siblings: siblings.clone(),
                depth: self.depth(),
                written: (with.recursive || table.materialized == Some(false)).then(|| Rc::new(table.clone())),
                state: State::Waiting,
                uses: 0,
                barriers: self.recursion_barriers.len(),
                used_in_subquery: false,
                recursive: false,
            });
        }
        for (table, index) in with.tables.iter().zip(siblings.clone()) {
            if let State::Waiting = self.ctes[index].state {
                self.define_cte(index, table)?;
            }
        }
        Ok(siblings)
    }

    fn cte_rows(&mut self, index: usize, written: &ast::CommonTable) -> Result<(Command, Rows)> {
        let cte = &self.ctes[index];
        let sees_itself = cte.sees >= Some(index) && matches!(cte.state, State::Binding(_));
        let wants = Wants { defines: sees_itself.then_some(CteId(index as u32)), ..Wants::default() };
        let (command, mut rows) = self.nested_in(cte.parent, cte.sees, |this| match &written.statement {
            ast::Statement::Query(query) => Ok((Command::Select, this.query(query, wants)?)),
            statement => this.in_with(|this| this.statement(statement)),
        })?;
        if !self.ctes[index].recursive {
            rename_columns(written, &mut rows.columns)?;
            if written.search.is_some() || written.cycle.is_some() {
                reject!(written.name.at, SYNTAX_ERROR, "WITH query is not recursive");
            }
        }
        Ok((command, rows))
    }

    fn define_cte(&mut self, index: usize, written: &ast::CommonTable) -> Result<()> {
        self.ctes[index].state = State::Binding(self.depth());
        let (command, rows) = self.cte_rows(index, written)?;
        let cte = &self.ctes[index];
        let modifies = command != Command::Select;
        let inlinable = !cte.recursive && written.materialized != Some(true) && !self.is_volatile(&rows.plan);
        let correlated =
            cte.depth > 1 && rows.plan.expressions().flat_map(Expr::columns).any(|id| self.is_outside(id, cte.depth));
        let turn = self.ctes[cte.siblings.clone()].iter().filter(|cte| matches!(cte.state, State::Done(_))).count();
        self.modifying_cte |= modifies;
        self.ctes[index].state = State::Done(Box::new(Definition { rows, modifies, inlinable, correlated, turn }));
        Ok(())
    }

    pub fn find_cte(&self, name: &ast::QualifiedName) -> Option<usize> {
        let first = self.level().last_cte.filter(|_| name.schema.is_none());
        std::iter::successors(first, |index| self.ctes[*index].previous)
            .find(|index| self.ctes[*index].name == name.name)
    }

    /// Adds to the error about a missing relation, if a CTE that is not yet in scope has its name.
    pub fn explain_hidden_cte(&self, name: &ast::QualifiedName, error: Error) -> Error {
        let is_later = |cte: &Cte| cte.name == name.name && !matches!(cte.state, State::Done(_));
        if name.schema.is_some() || !self.ctes.iter().any(is_later) {
            return error;
        }
        error
            .detail(format!(
                "There is a WITH item named \"{name}\", but it cannot be referenced from this part of the query."
            ))
            .hint("Use WITH RECURSIVE, or re-order the WITH items to remove forward references.")
    }

    pub fn cte_source(&mut self, index: usize, written: &ast::TableRef) -> Result<Source> {
        let (alias, at) = (range_name(written), written.name.at);
        let kept = self.ctes[index].written.clone();
        if let (State::Waiting, Some(kept)) = (&self.ctes[index].state, &kept) {
            self.define_cte(index, kept)?;
        }
        let cte = &mut self.ctes[index];
        let State::Done(definition) = &cte.state else { return self.working_table_source(index, written) };
        if definition.modifies && definition.rows.columns.is_empty() {
            reject!(at, FEATURE_NOT_SUPPORTED, "WITH query \"{}\" does not have a RETURNING clause", cte.name);
        }
        // One that reads a CTE is not bound again, since that may be a working table, which has one reader. Nor is one
        // with outer references, which would then count as an enclosing aggregate's own.
        let can_repeat = definition.inlinable
            && !definition.correlated
            && !definition.rows.plan.nodes().any(|it| matches!(it.node, Node::CteScan { .. }));
        let rows = match kept.filter(|kept| kept.materialized == Some(false) && can_repeat && cte.uses > 0) {
            Some(kept) => self.cte_rows(index, &kept)?.1,
            None => {
                let columns = definition.rows.columns.clone();
                cte.uses += 1;
                cte.used_in_subquery |= self.recursion_barriers[cte.barriers..].contains(&SUBQUERY_BARRIER);
                self.scan_cte(index, CteId(index as u32), alias, columns)
            }
        };
        self.rows_source(rows, Some(alias), RangeKind::Cte, written.alias.as_ref())
    }

    pub fn scan_cte(&mut self, index: usize, id: CteId, alias: &str, mut outputs: Vec<Output>) -> Rows {
        for output in &mut outputs {
            output.id = self.column_for(&output.value());
            self.name_column(output.id, Some(alias), &output.name);
        }
        let name = self.ctes[index].name.clone();
        let columns = outputs.iter().map(|output| output.id).collect();
        Rows::new(Plan::new(Node::CteScan { id, name, alias: alias.into(), columns }), outputs)
    }

    fn attach_ctes(&mut self, mut rows: Rows, ctes: std::ops::Range<usize>, first_subquery: usize) -> Rows {
        // A subquery has its parameters already, so a correlated definition cannot move into one.
        let any_in_subquery = self.ctes[ctes.clone()].iter().any(|cte| cte.used_in_subquery);
        let (mut inlined, mut kept) = (HashMap::new(), Vec::new());
        for index in ctes {
            let cte = &mut self.ctes[index];
            let State::Done(definition) = &mut cte.state else { continue };
            let (id, plan) = (CteId(index as u32), std::mem::take(&mut definition.rows.plan));
            if cte.uses == 1 && definition.inlinable && !(definition.correlated && any_in_subquery) {
                inlined.insert(id, plan);
            } else if cte.uses > 0 || definition.modifies {
                kept.push((definition.turn, id, cte.name.clone(), plan));
            }
        }
        kept.sort_by_key(|(turn, ..)| *turn);
        // A cursor needs columns that are not results.
        let output = std::mem::take(&mut rows.plan.output);
        rows.plan.output = if rows.positions.is_empty() { output.clone() } else { rows.plan.node.available() };
        for (_, id, name, definition) in kept.into_iter().rev() {
            rows.plan =
                Plan::new(Node::With { id, name, definition: Box::new(definition), input: Box::new(rows.plan) });
        }
        rows.plan.output = output;

        let subqueries = self.query.subqueries[first_subquery..].iter_mut().map(|subquery| &mut subquery.plan);
        let mut pending: Vec<&mut Plan> = subqueries.chain([&mut rows.plan]).collect();
        while let Some(plan) = pending.pop().filter(|_| !inlined.is_empty()) {
            if let Node::CteScan { id, columns, .. } = &plan.node
                && let Some(definition) = inlined.remove(id)
            {
                let values = definition.output.iter().map(|id| Expr::column(*id, self.query.columns[id.0 as usize].ty));
                let renamed = columns.iter().copied().zip(values).collect();
                *plan = definition.project(renamed).with_output(std::mem::take(&mut plan.output));
                pending.push(plan);
            } else {
                pending.extend(plan.node.inputs_mut());
            }
        }
        rows
    }
}

pub fn rename_columns(written: &ast::CommonTable, columns: &mut [Output]) -> Result<()> {
    let (ast::Identifier { name, at }, width, given) = (&written.name, columns.len(), written.columns.len());
    if given > width {
        reject!(
            *at,
            INVALID_COLUMN_REFERENCE,
            "WITH query \"{name}\" has {width} columns available but {given} columns specified"
        );
    }
    columns.iter_mut().zip(&written.columns).for_each(|(column, name)| column.name.clone_from(name));
    Ok(())
}
