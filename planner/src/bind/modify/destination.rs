//! The table that a statement changes, perhaps through views.

use std::sync::Arc;

use catalog::Privileges;
use catalog::{Relation, TableKind, TriggerEvent, View};
use expr::Expr;
use parser::ast::{self, FromItem, QueryBody};
use types::{Error, Result, bail, error};

use super::instead::{events_of, has_trigger, is_changed_by_triggers, refuse_some_triggers};
use crate::bind::binder::{Binder, reject};
use crate::bind::clause::Clause;
use crate::bind::from::{cannot_open_index, named_relation, range_name};
use crate::bind::range::{Range, RangeColumn, RangeKind, StoredRow};
use crate::bind::rule::{Rewriting, Step};
use crate::bind::scope::Visible;
use crate::bind::{Command, RelationLock};
use crate::plan::Target;

pub struct Destination {
    /// The row as found.
    pub row: StoredRow,
    /// The whole statement's.
    pub command: Command,
    /// Of the relation that the statement named.
    pub name: String,
    /// That relation's range, whose values are expressions over `row`.
    pub range: usize,
    /// For each column of the range.
    pub columns: Vec<Writable>,
    /// Those between the statement and the table, innermost first.
    pub views: Vec<ViewFilter>,
    /// What is asked for the table, and then for each of the views.
    pub demands: Vec<Option<usize>>,
    /// The statement has ON CONFLICT DO UPDATE.
    pub upserts: bool,
    /// It is a MERGE with RETURNING.
    pub returns: bool,
    /// The rows of a view that its triggers change.
    pub found: Option<crate::plan::Plan>,
    /// What the rules of the row's relation make of the statement.
    pub step: Step,
}

/// What a view asks of a row.
pub struct ViewFilter {
    pub name: String,
    pub conditions: Vec<Expr>,
    /// Whether a row that is written must pass too.
    pub checked: bool,
    pub is_barrier: bool,
    /// The columns that have a default of the view's own: each one's name, its position in the table and the default.
    pub defaults: Vec<(String, Option<usize>, Expr)>,
}

impl Destination {
    pub fn new(row: StoredRow, name: String, columns: Vec<Writable>) -> Self {
        Self {
            row,
            command: Command::Select,
            name,
            range: 0,
            columns,
            views: Vec::new(),
            found: None,
            step: Step::default(),
            demands: Vec::new(),
            upserts: false,
            returns: false,
        }
    }

    /// What a row must pass to be seen through the views.
    pub fn conditions(&self) -> Vec<Expr> {
        self.views.iter().flat_map(|view| &view.conditions).cloned().collect()
    }
}

#[derive(Clone, Default)]
pub struct Writable {
    /// In the table. None for a column that a view computes.
    pub position: Option<usize>,
    /// For such a column: the view that computes it, and its name there.
    pub computed_as: Option<(String, String)>,
    /// A view's own default.
    pub default: Option<Expr>,
    /// What assigning to it counts towards.
    pub demanded: Vec<crate::bind::access::DemandedColumn>,
}

/// As in "cannot … view".
fn verb(command: Command) -> &'static str {
    match command {
        Command::Insert => "insert into",
        Command::Delete => "delete from",
        Command::Merge => "merge into",
        Command::Update | Command::Select => "update",
    }
}

fn not_updatable(view: &View, command: Command, reason: &str) -> Error {
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot {} view \"{}\"", verb(command), view.name)
        .detail(format!("Views {reason} are not automatically updatable."))
}

pub fn computed_column(view: &str, column: &str, command: Command) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "cannot {} column \"{column}\" of view \"{view}\"", verb(command))
        .detail("View columns that are not columns of their base relation are not updatable.")
}

/// Which of a view's columns a command could assign to, or `None` if the view refuses the command.
pub fn writable_columns(
    host: &dyn crate::bind::Host,
    view: &Arc<View>,
    command: Command,
    by_triggers: bool,
) -> Option<Vec<bool>> {
    let mut binder = Binder::new(host, crate::bind::Parameters::NONE);
    (binder.rewriting, binder.heeds_triggers) = (Rewriting::new(None), by_triggers);
    if binder.rules(view.oid, command).iter().any(|rule| rule.replaces())
        || by_triggers && is_changed_by_triggers(view, events_of(command))
    {
        return Some(vec![true; view.columns.len()]);
    }
    let (_, destination) =
        binder.in_view(view, |this, query| this.look_through(view, query, command, events_of(command))).ok()?;
    let writable: Vec<_> = destination.columns.iter().map(|column| column.position.is_some()).collect();
    (command == Command::Delete || writable.contains(&true)).then_some(writable)
}

/// A view's SELECT and its one relation, or else why it is not that simple.
fn simple_form(query: &ast::Query) -> Result<(&ast::Select, &ast::TableRef), &'static str> {
    let several = "that do not select from a single table or view";
    let select = match &query.body {
        QueryBody::Select(select) => select,
        QueryBody::Values(_) => return Err(several),
        QueryBody::SetOperation { .. } => return Err("containing UNION, INTERSECT, or EXCEPT"),
    };
    let obstacles = [
        (select.distinct.is_some(), "containing DISTINCT"),
        (!select.group_by.is_empty(), "containing GROUP BY"),
        (select.having.is_some(), "containing HAVING"),
        (query.with.is_some(), "containing WITH"),
        (query.limit.is_some() || query.offset.is_some(), "containing LIMIT or OFFSET"),
    ];
    match (obstacles.into_iter().find(|(present, _)| *present), &select.from[..]) {
        (Some((_, reason)), _) => Err(reason),
        (None, [FromItem::Table { table, sample: None }]) => Ok((select, table)),
        (None, [FromItem::Table { .. }]) => Err("containing TABLESAMPLE"),
        (None, _) => Err(several),
    }
}

impl Binder<'_> {
    /// Adds its range to the current level, but not to the scope.
    pub fn destination(&mut self, written: &ast::TableRef, command: Command) -> Result<Destination> {
        self.destination_for(written, command, events_of(command))
    }

    /// `events` are the kinds of change that the statement makes.
    pub fn destination_for(
        &mut self,
        written: &ast::TableRef,
        command: Command,
        events: &[TriggerEvent],
    ) -> Result<Destination> {
        let relation = self.open(written, RelationLock::RowExclusive)?;
        let (name, step) = (relation.name().to_owned(), self.choose_step(&relation, command)?);
        let privileges = match command {
            Command::Insert => Privileges::INSERT,
            Command::Update => Privileges::UPDATE,
            Command::Delete => Privileges::DELETE,
            Command::Merge | Command::Select => Privileges::NONE,
        };
        let demand = self.demand(&relation, privileges);
        let (mut range, mut destination) = match &relation {
            Relation::Table(table) if table.kind == TableKind::Virtual => {
                bail!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{name}\" is a system catalog")
            }
            Relation::Table(table) => {
                self.note_write(&relation, command.name());
                // An heir's rows can be changed through its parent, but only a partition gets new ones that way.
                let descends = if command == Command::Insert { table.is_partitioned() } else { !written.only };
                if command == Command::Merge && written.only && table.is_partitioned() {
                    return Err(Error::unsupported("MERGE into ONLY a partitioned table"));
                }
                let range = self.table_range(table, written, descends.then_some(RelationLock::RowExclusive))?;
                let row = range.stored.clone().ok_or_else(|| Error::internal("a table has no row"))?;
                // A view may see only the first of them.
                let columns = table.live_columns().take(range.width());
                let columns =
                    columns.map(|(position, _)| Writable { position: Some(position), ..Writable::default() }).collect();
                (range, Destination::new(row, name, columns))
            }
            // A statement that is being stored may come to a view whose rules or triggers are made later.
            Relation::View(view)
                if step.diverts()
                    || self.definition.is_some()
                    || self.heeds_triggers && is_changed_by_triggers(view, events) =>
            {
                self.note_write(&relation, command.name());
                self.trigger_destination(view, written, command)?
            }
            Relation::View(view) if !step.is_plain() => {
                return Err(not_updatable(view, command, "with conditional DO INSTEAD rules"));
            }
            Relation::View(view) => self.view_destination(view, written, command, events)?,
            Relation::Sequence(_) => bail!(WRONG_OBJECT_TYPE, "cannot change sequence \"{name}\""),
            Relation::Index(_) => return Err(cannot_open_index(&name).at(written.name.at)),
        };
        range.relation = Some(named_relation(written, &relation));
        range.watch_columns(&relation, demand);
        destination.demands.push(demand);
        destination
            .columns
            .iter_mut()
            .zip(&range.columns)
            .for_each(|(column, named)| column.demanded.extend(named.demanded));
        let step = if step.is_plain() { destination.step } else { step };
        Ok(Destination { range: self.add_range(range), step, command, ..destination })
    }

    fn view_destination(
        &mut self,
        view: &Arc<View>,
        written: &ast::TableRef,
        command: Command,
        events: &[TriggerEvent],
    ) -> Result<(Range, Destination)> {
        let (mut columns, mut destination) =
            self.in_view(view, |this, query| this.look_through(view, query, command, events))?;
        for id in destination.row.ids() {
            self.facts_mut(id).level = self.depth();
        }
        self.freeze_view_columns(written.name.at, &mut columns, |column| column.name.to_mut());
        destination.columns.truncate(columns.len());
        let mut range = Range::new(Some(range_name(written)), RangeKind::Rows, columns);
        range.rename(written.alias.as_ref().map_or(&[], |alias| &alias.columns))?;
        range.stored = Some(destination.row.clone());
        Ok((range, destination))
    }

    /// The view's columns, as expressions over the table beneath it.
    fn look_through(
        &mut self,
        view: &View,
        query: &ast::Query,
        command: Command,
        events: &[TriggerEvent],
    ) -> Result<(Vec<RangeColumn>, Destination)> {
        let refusal = |reason| {
            let event = events.iter().find(|&&event| !has_trigger(view, event)).map(std::slice::from_ref);
            let action = [Command::Insert, Command::Update, Command::Delete]
                .into_iter()
                .find(|&it| Some(events_of(it)) == event);
            not_updatable(view, action.unwrap_or(command), reason)
        };
        let (select, table) = simple_form(query).map_err(refusal)?;
        let mut base = self.destination_for(table, command, events)?;
        self.level_mut().scope.push(Visible::whole(base.range));
        self.named_windows(&select.windows)?;
        let mut list = self.in_clause(Clause::SelectList, |this| this.select_list(&select.items))?;
        self.resolve_unknowns(&mut list)?;
        let level = self.level();
        let obstacles = [
            (level.aggregates.first_at.is_some(), "that return aggregate functions"),
            (!level.windows.is_empty(), "that return window functions"),
            (!level.set_calls.is_empty(), "that return set-returning functions"),
        ];
        if let Some((_, reason)) = obstacles.into_iter().find(|(present, _)| *present) {
            return Err(refusal(reason));
        }
        if self.heeds_triggers {
            refuse_some_triggers(view, events)?;
        }
        let conditions = self.conditions(Clause::Where, "WHERE", select.filter.as_ref())?;
        let check_option = view.options.get("check_option");
        if check_option.is_some_and(|option| option.eq_ignore_ascii_case("cascaded")) {
            base.views.iter_mut().for_each(|inner| inner.checked = true);
        }

        let beneath = self.level().ranges[base.range].shown();
        let (mut columns, mut writable, mut passes_column) = (Vec::new(), Vec::new(), false);
        for (entry, column) in list.entries.into_iter().zip(&view.columns) {
            let value = entry.value.expr;
            let same = beneath.iter().position(|column| column.value == value);
            let computed =
                || Writable { computed_as: Some((view.name.clone(), column.name.clone())), ..Writable::default() };
            let inner = same.map_or_else(computed, |index| base.columns[index].clone());
            writable.push(Writable { default: column.default.clone(), ..inner });
            passes_column |= same.is_some();
            columns.push(RangeColumn::new(&column.name, value));
        }
        let defaults =
            view.columns.iter().zip(&writable).filter_map(|(column, writable)| {
                Some((column.name.clone(), writable.position, column.default.clone()?))
            });
        base.views.push(ViewFilter {
            name: view.name.clone(),
            conditions,
            checked: check_option.is_some(),
            is_barrier: view.has_option("security_barrier"),
            defaults: defaults.collect(),
        });
        if !passes_column && events.iter().any(|&event| event != TriggerEvent::Delete) {
            return Err(refusal("that have no updatable columns"));
        }
        Ok((columns, Destination { name: view.name.clone(), columns: writable, ..base }))
    }

    /// The index among the destination's columns of the one that is assigned to.
    pub fn assigned_column(
        &self,
        destination: &Destination,
        target: &ast::ColumnTarget,
        command: Command,
    ) -> Result<usize> {
        let (range, name, relation) = (&self.level().ranges[destination.range], &target.name, &destination.name);
        match range.find(name).first() {
            Some(&index) if index < destination.columns.len() => Ok(index),
            Some(_) if command != Command::Insert => {
                reject!(target.at, FEATURE_NOT_SUPPORTED, "cannot assign to system column \"{name}\"")
            }
            _ => {
                let error = error!(UNDEFINED_COLUMN, "column \"{name}\" of relation \"{relation}\" does not exist")
                    .at(target.at);
                let qualified = command == Command::Update && name == range.label() && !target.path.is_empty();
                Err(if qualified {
                    error.hint("SET target columns cannot be qualified with the relation name.")
                } else {
                    error
                })
            }
        }
    }

    /// The position in the table of one of the destination's columns.
    pub fn table_position(&mut self, destination: &Destination, index: usize, command: Command) -> Result<usize> {
        let privilege = if command == Command::Insert { Privileges::INSERT } else { Privileges::UPDATE };
        destination.columns[index].demanded.iter().for_each(|column| self.demand_column(*column, privilege));
        destination.columns[index].position.ok_or_else(|| {
            let (view, column) = destination.columns[index].computed_as.clone().unwrap_or_default();
            computed_column(&view, &column, destination.command)
        })
    }

    /// The destination's range for another version of the row, whose column at each offset is `value`.
    pub fn version_range(&self, destination: &Destination, name: &str, value: impl Fn(usize) -> Expr) -> Range {
        let range = &self.level().ranges[destination.range];
        let mut columns = range.columns.clone();
        for column in &mut columns {
            column.formula = column.value.as_column().is_none();
            column.value.substitute(&|id| destination.row.offset(id).map(&value));
        }
        Range::new(Some(name), RangeKind::Rows, columns)
    }

    pub fn target(&mut self, destination: &Destination, recheck: Vec<Expr>) -> Target {
        if !destination.reads(&self.demands) {
            destination.demands.iter().flatten().for_each(|demand| self.demands[*demand].forget_reads());
        }
        let alias = self.level().ranges[destination.range].label().to_owned();
        Target {
            table: destination.row.table.clone(),
            family: destination.row.family.clone(),
            old: self.used_attributes(&destination.row, &alias),
            alias,
            recheck,
        }
    }
}
