//! Changing a view through its INSTEAD OF triggers. The view then stands in the plan as a table that stores nothing.

use std::sync::Arc;

use catalog::{TriggerEvent, TriggerTiming, View};
use expr::Expr;
use parser::ast;
use types::{Result, error};

use super::destination::{Destination, Writable};
use crate::bind::Command;
use crate::bind::binder::Binder;
use crate::bind::from::{Source, range_name};
use crate::bind::range::{Range, RangeKind};
use crate::bind::select::Wants;

pub fn events_of(command: Command) -> &'static [TriggerEvent] {
    match command {
        Command::Insert => &[TriggerEvent::Insert],
        Command::Update => &[TriggerEvent::Update],
        Command::Delete => &[TriggerEvent::Delete],
        Command::Merge | Command::Select => &[],
    }
}

pub fn has_trigger(view: &View, event: TriggerEvent) -> bool {
    view.triggers.iter().any(|trigger| trigger.is_for(TriggerTiming::InsteadOf, event, true))
}

/// Whether the triggers make all these changes. A MERGE that does nothing has none to make.
pub fn is_changed_by_triggers(view: &View, events: &[TriggerEvent]) -> bool {
    events.iter().all(|&event| has_trigger(view, event))
}

/// A MERGE needs a trigger for each of its actions, or for none.
pub fn refuse_some_triggers(view: &View, events: &[TriggerEvent]) -> Result<()> {
    if events.iter().any(|&event| has_trigger(view, event)) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot merge into view \"{}\"", view.name)
            .detail("MERGE is not supported for views with INSTEAD OF triggers for some actions but not all.")
            .hint("To enable merging into the view, either provide a full set of INSTEAD OF triggers or drop the existing INSTEAD OF triggers."));
    }
    Ok(())
}

impl Binder<'_> {
    pub(super) fn trigger_destination(
        &mut self,
        view: &Arc<View>,
        written: &ast::TableRef,
        command: Command,
    ) -> Result<(Range, Destination)> {
        let row = self.stored_row(&Arc::new(view.as_table()));
        let mut columns = self.table_columns(&row, None);
        columns.retain(|column| !column.hidden);
        self.freeze_view_columns(written.name.at, &mut columns, |column| column.name.to_mut());
        let writable =
            (0..columns.len()).map(|position| Writable { position: Some(position), ..Writable::default() }).collect();
        let mut range = Range::new(Some(range_name(written)), RangeKind::Rows, columns);
        range.rename(written.alias.as_ref().map_or(&[], |alias| &alias.columns))?;
        range.stored = Some(row.clone());
        let mut found = None;
        if command != Command::Insert {
            let rows = self.expand_view(view, Wants::default())?;
            let values = rows.columns.iter().map(|column| Expr::column(column.id, column.ty));
            // A row that was found is told by its `ctid` not being NULL.
            let place = Expr::constant(0i64, types::Type::TID);
            let columns = row.ids().zip(values.take(view.columns.len()).chain([place])).collect();
            found = Some(rows.plan.project(columns));
            if self.definition.is_none() {
                self.use_whole_row(&row);
            }
        }

        Ok((range, Destination { found, ..Destination::new(row, view.name.clone(), writable) }))
    }
}

impl Destination {
    /// The rows that are there.
    pub fn source(&self) -> Source {
        self.found.clone().map_or_else(|| Source::table(self.range), |plan| Source::plan(plan, self.range))
    }
}
