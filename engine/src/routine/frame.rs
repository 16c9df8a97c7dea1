//! What a connection keeps about the routines that are running, and entering and leaving one.

use std::rc::Rc;
use std::sync::Arc;

use catalog::Routine;
use executor::Spool;
use functions::Volatility;
use plpgsql::Location;
use storage::Snapshot;
use types::{Oid, Result, error};

use super::body::Cache;
use super::host::Session;
use super::loan::calling_snapshot;
use crate::Context;

#[derive(Default)]
pub(crate) struct Nesting {
    /// The innermost routine's. None outside routines.
    pub(super) frame: Option<Frame>,
    pub(super) stack: Vec<Rc<Location>>,
    /// The cursors that loops are reading.
    pub(super) pinned: Vec<String>,
    pub(super) unnamed_cursors: u64,
    /// The columns of the cursor that was last read, in both forms.
    pub(super) last_cursor: Option<(crate::prepared::Columns, plpgsql::Shape)>,
    pub(super) cache: Cache,
    /// Counts changes of the catalog's version and of the search path, which are as last seen.
    pub(super) epoch: (u64, Option<(u64, Arc<catalog::SearchPath>)>),
    pub is_stand_in: bool,
}

#[derive(Default)]
pub(super) struct Frame {
    /// It is not volatile, so it changes nothing and its queries all use one snapshot.
    pub is_read_only: bool,
    pub snapshot: Option<Snapshot>,
    /// It may end the transaction.
    pub is_in_control: bool,
    /// The routine that its current statement calls may too.
    pub passes_control: bool,
    /// A trigger's transition tables, and the places of the columns that have not been dropped.
    pub transitions: (Vec<(String, Arc<Spool>)>, Vec<usize>),
}

impl Nesting {
    pub fn stand_in() -> Self {
        Self { is_stand_in: true, ..Self::default() }
    }

    pub fn is_in_routine(&self) -> bool {
        self.frame.is_some()
    }

    /// The snapshot that the current routine keeps to, if it keeps to one. It is empty until the first query.
    #[inline]
    pub fn fixed_snapshot(&mut self) -> Option<&mut Option<Snapshot>> {
        self.frame.as_mut().filter(|frame| frame.is_read_only).map(|frame| &mut frame.snapshot)
    }
}

impl Context<'_> {
    pub(super) fn routine(&self, oid: Oid) -> Result<Arc<Routine>> {
        let found = self.connection.view.database.routine(oid).cloned();
        found.ok_or_else(|| error!(UNDEFINED_FUNCTION, "function with OID {oid} does not exist"))
    }

    /// Whether a procedure that is called now may end the transaction.
    pub(super) fn can_pass_control(&self) -> bool {
        self.connection.nesting.frame.as_ref().map_or(!self.connection.is_in_block(), |frame| frame.passes_control)
    }

    /// Runs `work` with the routine's settings and rights.
    pub(super) fn in_routine<R>(
        &mut self,
        routine: &Routine,
        is_in_control: bool,
        work: impl FnOnce(&mut Session<'_, '_>) -> Result<R>,
    ) -> Result<R> {
        let is_read_only = routine.volatility != Volatility::Volatile;
        let inherited = || self.connection.nesting.frame.as_ref()?.snapshot.clone();
        let frame = Frame {
            is_read_only,
            snapshot: is_read_only.then(|| calling_snapshot().or_else(inherited)).flatten(),
            is_in_control: is_in_control && routine.settings.is_empty() && !routine.security_definer,
            ..Frame::default()
        };
        let run = |cx: &mut Self| match routine.settings.is_empty() {
            true => cx.in_frame(frame, work),
            false => cx.with_settings(&routine.settings, |cx| cx.in_frame(frame, work)),
        };
        if routine.security_definer { self.as_role(routine.owner, catalog::Standing::Definer, run) } else { run(self) }
    }

    pub(super) fn in_frame<R>(
        &mut self,
        frame: Frame,
        work: impl FnOnce(&mut Session<'_, '_>) -> Result<R>,
    ) -> Result<R> {
        runtime::check_stack()?;
        let savepoints = self.open().savepoints.len();
        let nesting = &mut self.connection.nesting;
        let (outer, stack, pinned) = (nesting.frame.replace(frame), nesting.stack.len(), nesting.pinned.len());
        let result = runtime::catch_panic(|| work(&mut Session { cx: self }));
        // After a panic, these are not as they were.
        let nesting = &mut self.connection.nesting;
        nesting.frame = outer;
        nesting.stack.truncate(stack);
        nesting.pinned.truncate(pinned);
        self.connection.transaction.iter_mut().for_each(|open| open.savepoints.truncate(savepoints));
        result
    }

    /// Other changes that `work` makes to the settings outlast it.
    fn with_settings<R>(
        &mut self,
        values: &[(String, String)],
        work: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let saved = self.connection.backend.local.lock().settings.save();
        let applied = values.iter().try_for_each(|(name, value)| self.set_setting(name, Some(value), true));
        let during = self.connection.settings.clone();
        let result = applied.and_then(|()| work(self));

        self.change_settings(|settings| {
            if result.is_err() || Arc::ptr_eq(settings.current(), &during) {
                settings.restore(saved);
                return Ok(());
            }
            values.iter().try_for_each(|(name, _)| settings.put_back(name, &saved))
        })?;
        result
    }
}
