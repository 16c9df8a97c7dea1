//! Changing a table together with its descendants.
//!
//! Each member gets a task of its own when its first row comes: the statement's action, with the member's positions for
//! the columns. A row that was found goes to the task of its `tableoid`, and a new row where the router sends it. What
//! a task cannot keep (MERGE's inserts, and updates that leave a partition) comes back through its outbox.

use std::sync::Arc;

use catalog::{Database, Family, Index, Member};
use expr::{ColumnId, Expr};
use planner::plan::{Action, Assignment, Attribute, ConflictAction, MergeAction, Modify, Plan};
use storage::am::ScanColumn;
use types::{Error, Oid, Physical, Result, bail};

use super::changer::{Departure, Values};
use super::operator::Task;
use super::returning::{Returning, Rows};
use super::routing::{Router, rearranged, sources_in_root};
use crate::Context;

/// Ids from here on are made up by this module, and no plan has them.
const FIRST_OWN_ID: u32 = 1 << 31;

pub(super) struct Members {
    family: Arc<Family>,
    /// Its input stands for the columns alone.
    node: Modify,
    output: Vec<(ColumnId, Physical)>,
    source: Source,
    router: Option<Arc<Router>>,
    tasks: Vec<Option<Box<MemberTask>>>,
}

enum Source {
    New(Values),
    /// With the position of `tableoid` in the input.
    Found(usize),
}

struct MemberTask {
    task: Task,
    sources: Vec<Option<usize>>,
    /// The columns that the first table lacks, and so the input too.
    extra: Vec<ScanColumn>,
}

fn own_id(position: usize) -> ColumnId {
    ColumnId(FIRST_OWN_ID + position as u32)
}

impl Members {
    pub fn new(node: &Modify, family: &Arc<Family>, output: &[(ColumnId, Physical)]) -> Result<Self> {
        let layout = &node.input.output;
        let source = match &node.action {
            Action::Insert { values, .. } => Source::New(Values::compile(values, layout)),
            _ => Source::Found(super::found::Found::new(&node.target, layout).position(Attribute::TableOid)?),
        };
        let (target, action, new) = (node.target.clone(), node.action.clone(), node.new.clone());
        Ok(Self {
            family: family.clone(),
            node: Modify {
                input: Plan::unit().with_output(layout.clone()),
                target,
                action,
                new,
                guard: node.guard.clone(),
            },
            output: output.to_vec(),
            source,
            router: None,
            tasks: family.members.iter().map(|_| None).collect(),
        })
    }

    pub fn run(&mut self, cx: &mut Context, rows: Rows, returning: &mut Returning) -> Result<()> {
        if self.router.is_none() {
            self.router = Some(Arc::new(Router::new(&*cx.statement().relations.database()?, self.family.clone())?));
        }
        let router = self.router.clone().expect("just made");
        match &self.source {
            Source::New(values) => {
                let new = values.evaluate(cx, &rows.batch)?;
                self.insert(cx, &router, rows, new, returning)
            }
            &Source::Found(table_oid) => self.change(cx, &router, &rows, table_oid, returning),
        }
    }

    fn insert(
        &mut self,
        cx: &mut Context,
        router: &Router,
        mut rows: Rows,
        new: types::Batch,
        returning: &mut Returning,
    ) -> Result<()> {
        let (groups, failure) = router.route(cx.statement(), &new)?;
        rows.batch.columns.extend(new.columns);
        for (place, chosen) in groups {
            runtime::check_interrupt()?;
            let member = self.task(cx, place)?;
            member.task.run(cx, rows.pick(&chosen))?;
            returning.absorb(&mut member.task.changer.returning);
        }
        failure.map_or(Ok(()), |failure| Err(failure.into()))
    }

    fn change(
        &mut self,
        cx: &mut Context,
        router: &Router,
        rows: &Rows,
        table_oid: usize,
        returning: &mut Returning,
    ) -> Result<()> {
        let (family, oids) = (&router.family, &rows.batch.columns[table_oid]);
        // MERGE leaves a row that matched nothing to the first table.
        let place =
            |row| if oids.is_null(row) { Some(0) } else { family.place_of(Oid(oids.values::<i64>()[row] as u32)) };
        let places = (0..rows.batch.len).map(place).collect::<Option<Vec<_>>>();
        for (place, chosen) in router.group(&places.ok_or_else(|| Error::internal("a row is of no member"))?) {
            runtime::check_interrupt()?;
            let (MemberTask { task, extra, .. }, mut rows) = (self.task(cx, place)?, rows.pick(&chosen));
            if !extra.is_empty() {
                let tids = task.changer.found.tids(&rows.batch)?;
                rows.batch.columns.extend(task.changer.heap(cx)?.read(&tids, extra)?.columns);
            }
            task.run(cx, rows)?;
            returning.absorb(&mut task.changer.returning);
            for mut departure in task.changer.outbox.replace(Vec::new()).unwrap_or_default() {
                departure.new = rearranged(&departure.new, &family.members[place].columns.0, family.root());
                self.deliver(cx, router, &departure, returning)?;
            }
        }
        Ok(())
    }

    fn deliver(
        &mut self,
        cx: &mut Context,
        router: &Router,
        departure: &Departure,
        returning: &mut Returning,
    ) -> Result<()> {
        let (groups, failure) = router.route(cx.statement(), &departure.new)?;
        for (place, chosen) in groups {
            let MemberTask { task, sources, .. } = self.task(cx, place)?;
            let new = rearranged(&departure.new.gather(&chosen), sources, &router.family.members[place].table);
            task.changer.insert_rows(cx, &departure.rows.pick(&chosen), new, departure.deed)?;
            returning.absorb(&mut task.changer.returning);
        }
        failure.map_or(Ok(()), |failure| Err(failure.into()))
    }

    fn task(&mut self, cx: &Context, place: usize) -> Result<&mut MemberTask> {
        if self.tasks[place].is_none() {
            let member = &self.family.members[place];
            let translation = Translation { member, sources: sources_in_root(member) };
            let (node, extra) = translation.node(&self.node, &*cx.statement().relations.database()?)?;
            let mut task = Task::new(&node, &self.output, self.family.root())?;
            task.changer.writer.rows_are_routed = true;
            task.changer.outbox = matches!(self.source, Source::Found(_)).then(Vec::new);
            self.tasks[place] = Some(Box::new(MemberTask { task, sources: translation.sources, extra }));
        }
        Ok(self.tasks[place].as_mut().expect("just made"))
    }
}

struct Translation<'a> {
    member: &'a Member,
    sources: Vec<Option<usize>>,
}

impl Translation<'_> {
    /// The node as it would be for the member alone, and the columns to add to its input.
    fn node(&self, whole: &Modify, database: &Database) -> Result<(Modify, Vec<ScanColumn>)> {
        let (mut node, table) = (whole.clone(), &self.member.table);
        (node.target.table, node.target.family) = (table.clone(), None);
        for (_, attribute) in node.target.old.iter_mut().chain(&mut node.new) {
            *attribute = attribute.in_member(self.member);
        }
        node.guard.iter_mut().for_each(|guard| guard.row = self.ids(&guard.row));
        match &mut node.action {
            Action::Insert { values, on_conflict } => {
                node.input.output.extend((0..values.len()).map(own_id));
                let given: Vec<_> =
                    values.iter().enumerate().map(|(at, value)| Expr::column(own_id(at), value.ty)).collect();
                *values = self.row(&given);
                if let Some(on_conflict) = on_conflict {
                    for arbiter in &mut on_conflict.arbiters {
                        *arbiter = self.index(arbiter, database)?;
                    }
                    if let ConflictAction::Update { excluded, assignments, .. } = &mut on_conflict.action {
                        *excluded = self.ids(excluded);
                        self.assign(assignments);
                    }
                }
                return Ok((node, Vec::new()));
            }
            Action::Update(assignments) => self.assign(assignments),
            Action::Delete => {}
            Action::Merge { clauses, .. } => {
                for clause in clauses {
                    match &mut clause.action {
                        MergeAction::Insert(values) => *values = self.row(values),
                        MergeAction::Update(assignments) => self.assign(assignments),
                        MergeAction::Delete | MergeAction::Nothing => {}
                    }
                }
            }
        }
        let mut extra = Vec::new();
        for (position, _) in table.live_columns().filter(|(position, _)| self.sources[*position].is_none()) {
            node.input.output.push(own_id(position));
            node.target.old.push((own_id(position), Attribute::User(position)));
            extra.push(ScanColumn::Stored(position));
        }
        Ok((node, extra))
    }

    /// For a whole row. No expression names the columns that the first table lacks.
    fn ids(&self, ids: &[ColumnId]) -> Vec<ColumnId> {
        self.sources.iter().map(|source| source.map_or(ColumnId(u32::MAX), |at| ids[at])).collect()
    }

    fn row(&self, values: &[Expr]) -> Vec<Expr> {
        let columns = self.sources.iter().zip(&self.member.table.columns);
        columns.map(|(source, column)| source.map_or_else(|| Expr::null(column.ty), |at| values[at].clone())).collect()
    }

    fn assign(&self, assignments: &mut [Assignment]) {
        assignments.iter_mut().for_each(|each| each.position = self.member.columns.position(each.position));
    }

    fn index(&self, ancestor: &Index, database: &Database) -> Result<Arc<Index>> {
        match self.member.table.indexes.iter().find(|index| database.index_descends(index, ancestor.oid)) {
            Some(index) => Ok(index.clone()),
            None => bail!(
                INVALID_COLUMN_REFERENCE,
                "there is no unique or exclusion constraint matching the ON CONFLICT specification"
            ),
        }
    }
}
