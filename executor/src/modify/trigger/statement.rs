//! Triggers for whole statements, and transition tables.

use std::sync::Arc;

use catalog::{ColumnMap, Table, Trigger, TriggerEvent, TriggerTiming};
use parking_lot::Mutex;
use planner::plan::{Action, Assignment, ConflictAction, MergeAction};
use storage::Tid;
use storage::am::ScanColumn;
use types::{BATCH_ROWS, Batch, Result, Vector};

use super::Armed;
use crate::modify::after::Session;
use crate::modify::generated::GeneratedColumns;
use crate::{Budget, Spool, Statement};

/// A table's, for the kinds of change that one statement may make.
#[derive(Default)]
pub struct StatementTriggers(Vec<ForEvent>);

struct ForEvent {
    table: Arc<Table>,
    event: TriggerEvent,
    assigned: Vec<usize>,
    before: Vec<Armed>,
    after: Vec<Arc<Armed>>,
}

/// All changes of one kind to one table, by a statement and by the cascades that it sets off. They count as one
/// statement, until a trigger has seen their transition tables.
pub(in crate::modify) struct Effects {
    pub table: Arc<Table>,
    pub event: TriggerEvent,
    work_mem: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    has_begun: bool,
    /// How often the AFTER triggers have been queued. Only the last counts.
    closings: u64,
    /// The old and the new versions, each with the member of the table's family that holds them.
    versions: [Vec<(Arc<Table>, Vec<Tid>)>; 2],
    tables: [Option<Arc<Spool>>; 2],
    is_seen: bool,
}

/// A statement's AFTER triggers, in its queue.
pub(in crate::modify) struct Closing {
    effects: Arc<Effects>,
    number: u64,
    triggers: Vec<Arc<Armed>>,
    role: Option<types::Oid>,
}

impl StatementTriggers {
    /// For a statement of one kind that assigns no columns.
    pub fn new(table: &Arc<Table>, event: TriggerEvent) -> Self {
        Self::for_events(table, [(event, Vec::new())])
    }

    pub(in crate::modify) fn for_action(table: &Arc<Table>, action: &Action) -> Self {
        use TriggerEvent::{Delete, Insert, Update};
        if table.triggers.is_empty() {
            return Self::default();
        }
        let columns = |list: &[Assignment]| list.iter().map(|each| each.position).collect::<Vec<_>>();
        let (inserts, updates, deletes) = match action {
            Action::Insert { on_conflict, .. } => match on_conflict.as_ref().map(|it| &it.action) {
                Some(ConflictAction::Update { assignments, .. }) => (true, Some(columns(assignments)), false),
                _ => (true, None, false),
            },
            Action::Update(list) => (false, Some(columns(list)), false),
            Action::Delete => (false, None, true),
            Action::Merge { clauses, .. } => {
                let actions = || clauses.iter().map(|clause| &clause.action);
                let lists = actions()
                    .filter_map(|it| if let MergeAction::Update(list) = it { Some(columns(list)) } else { None });
                (
                    actions().any(|it| matches!(it, MergeAction::Insert(_))),
                    lists.reduce(|all, more| [all, more].concat()),
                    actions().any(|it| matches!(it, MergeAction::Delete)),
                )
            }
        };
        let updates = updates.map(|mut assigned| {
            let generated = GeneratedColumns::depending_on(table, &assigned);
            assigned.extend(generated.positions());
            (Update, assigned)
        });
        Self::for_events(
            table,
            [inserts.then(|| (Insert, vec![])), updates, deletes.then(|| (Delete, vec![]))].into_iter().flatten(),
        )
    }

    fn for_events(table: &Arc<Table>, events: impl IntoIterator<Item = (TriggerEvent, Vec<usize>)>) -> Self {
        let for_event = |(event, assigned)| ForEvent {
            table: table.clone(),
            event,
            assigned,
            before: Armed::all(table, TriggerTiming::Before, event, false),
            after: Armed::all(table, TriggerTiming::After, event, false).into_iter().map(Arc::new).collect(),
        };
        Self(events.into_iter().map(for_event).filter(|it| !it.before.is_empty() || !it.after.is_empty()).collect())
    }

    /// Fires the BEFORE triggers.
    pub fn begin(&self, statement: &Statement) -> Result<()> {
        for ForEvent { table, event, assigned, before, .. } in &self.0 {
            let (session, effects) = (statement.relations.session()?, statement.effects(table, *event));
            if std::mem::replace(&mut effects.state.lock().has_begun, true) {
                continue;
            }
            for armed in before {
                if armed.is_due(statement, &*session, assigned)? {
                    armed.call_once(&*session, None, statement.after.role)?;
                }
            }
        }
        Ok(())
    }

    /// Queues the AFTER triggers.
    pub fn end(&self, statement: &Statement) -> Result<()> {
        for ForEvent { table, event, assigned, after, .. } in self.0.iter().rev() {
            let (session, effects, mut triggers) =
                (statement.relations.session()?, statement.effects(table, *event), Vec::new());
            for armed in after {
                triggers.extend(armed.is_due(statement, &*session, assigned)?.then(|| armed.clone()));
            }
            let mut state = effects.state.lock();
            state.closings += 1;
            let number = state.closings;
            drop(state);
            statement.after.push_closing(Closing { effects, number, triggers, role: statement.after.role });
        }
        Ok(())
    }
}

impl Closing {
    pub fn fire(&self, session: &dyn Session) -> Result<()> {
        if self.effects.state.lock().closings != self.number {
            return Ok(());
        }
        self.triggers.iter().try_for_each(|armed| armed.call_once(session, Some(&self.effects), self.role))
    }
}

impl Effects {
    pub fn new(statement: &Statement, table: &Arc<Table>, event: TriggerEvent) -> Self {
        Self { table: table.clone(), event, work_mem: statement.limits.work_mem, state: Mutex::default() }
    }

    /// Whether it takes further changes.
    pub fn is_open(&self) -> bool {
        !self.state.lock().is_seen
    }

    pub fn add(&self, member: &Arc<Table>, old: &[Tid], new: &[Tid]) {
        for (versions, tids) in
            self.state.lock().versions.iter_mut().zip([old, new]).filter(|(_, tids)| !tids.is_empty())
        {
            match versions.last_mut().filter(|(table, _)| table.oid == member.oid) {
                Some((_, earlier)) => earlier.extend(tids),
                None => versions.push((member.clone(), tids.to_vec())),
            }
        }
    }

    pub(super) fn transition_tables(
        &self,
        session: &dyn Session,
        trigger: &Trigger,
    ) -> Result<Vec<(String, Arc<Spool>)>> {
        self.state.lock().is_seen = true;
        let names = [&trigger.old_table, &trigger.new_table].into_iter().enumerate();
        names
            .filter_map(|(side, name)| Some((side, name.clone()?)))
            .map(|(side, name)| Ok((name, self.rows(session, side)?)))
            .collect()
    }

    fn rows(&self, session: &dyn Session, side: usize) -> Result<Arc<Spool>> {
        if let Some(known) = &self.state.lock().tables[side] {
            return Ok(known.clone());
        }
        let (versions, mut spool) =
            (std::mem::take(&mut self.state.lock().versions[side]), Spool::new(Budget::new(self.work_mem)));
        for (member, tids) in versions {
            let (heap, places) = (session.table(&member)?, ColumnMap::between(&self.table, &member).0);
            let wanted: Vec<_> = places.iter().flatten().copied().map(ScanColumn::Stored).collect();
            for tids in tids.chunks(BATCH_ROWS) {
                runtime::check_interrupt()?;
                let mut read = heap.read(tids, &wanted)?.columns.into_iter();
                let columns = places.iter().zip(&self.table.columns).map(|(place, column)| {
                    place
                        .and_then(|_| read.next())
                        .unwrap_or_else(|| Arc::new(Vector::all_null(column.ty.physical(), tids.len())))
                });
                spool.push(Batch::new(columns.collect(), tids.len()))?;
            }
        }
        Ok(self.state.lock().tables[side].insert(Arc::new(spool)).clone())
    }
}
