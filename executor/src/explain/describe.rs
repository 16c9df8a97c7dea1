//! Each node under the name and with the properties that PostgreSQL would give it.

use catalog::Table;
use expr::{ColumnId, Expr, Op, SubqueryId};
use functions::Environment;
use hashbrown::HashSet;
use planner::plan::{
    Action, ConflictAction, CteId, Join, JoinKind, JoinMethod, Modify, Node, Plan, Query, Scan, SortKey,
};
use planner::print::Printer;
use types::{CompareOp, Result};

use super::Options;
use super::measures::{add_buffers, add_totals, add_work};
use super::names::{Names, Naming, order_suffix, shown_expressions};
use super::report::{Entry, Field};
use crate::{NodeProfile, Profile};

pub(super) struct Describer<'a> {
    query: &'a Query,
    profile: Option<&'a Profile>,
    pub options: &'a Options,
    pub environment: &'a dyn Environment,
    names: Names<'a>,
    described: HashSet<SubqueryId>,
    working_tables: Vec<CteId>,
}

impl<'a> Describer<'a> {
    pub fn new(
        query: &'a Query,
        profile: Option<&'a Profile>,
        options: &'a Options,
        environment: &'a dyn Environment,
    ) -> Self {
        Self {
            query,
            profile,
            options,
            environment,
            names: Names::new(query),
            described: HashSet::new(),
            working_tables: Vec::new(),
        }
    }

    /// PostgreSQL has no nodes for filters, projections and WITH, so they are shown on the node below.
    pub fn describe(&mut self, top: &Plan) -> Result<Entry> {
        runtime::check_stack()?;
        let (mut plan, mut wrappers) = (top, Vec::new());
        while let Node::Filter { input, .. } | Node::Project { input, .. } | Node::With { input, .. } = &plan.node {
            wrappers.push(plan);
            plan = input;
        }
        let mut entry = self.title(&plan.node);
        add_totals(&mut entry, &top.estimate, self.actual(top).as_ref(), self.options);
        if self.options.verbose {
            entry.property("Output", self.columns(&top.output)?);
        }
        self.add_details(&mut entry, plan)?;
        let filters = wrappers.iter().rev().filter_map(|each| match &each.node {
            Node::Filter { conditions, .. } => Some((*each, conditions)),
            _ => None,
        });
        let (mut conditions, mut removed) = (Vec::new(), 0.0);
        for (filter, own) in filters {
            conditions.extend_from_slice(own);
            removed += self.per_loop(filter, |actual| actual.rows_filtered);
        }
        self.add_conditions(&mut entry, ("Filter", Some(("Rows Removed by Filter", removed))), &conditions, None)?;
        if let Some(actual) = self.actual(plan) {
            add_work(&mut entry, &plan.node, &actual, self.options);
        }

        for wrapper in &wrappers {
            if let Node::With { name, definition, .. } = &wrapper.node {
                let child = Entry { label: Some(format!("CTE {name}")), ..self.describe(definition)? };
                entry.adopt("InitPlan", child);
            }
        }
        let calls = wrappers.iter().chain([&plan]).flat_map(|each| shown_expressions(&each.node)).flat_map(Expr::nodes);
        let calls = calls.filter_map(|node| if let Op::Subquery(id) = node.op { Some(id) } else { None });
        let calls: Vec<SubqueryId> = calls.filter(|&id| self.described.insert(id)).collect();
        let (initial, repeated): (Vec<_>, Vec<_>) = calls.into_iter().partition(|&id| self.names.is_initial(id));
        self.add_subqueries(&mut entry, "InitPlan", &initial)?;
        self.add_inputs(&mut entry, &plan.node)?;
        self.add_subqueries(&mut entry, "SubPlan", &repeated)?;
        add_buffers(&mut entry, self.options);
        Ok(entry)
    }

    fn add_subqueries(&mut self, entry: &mut Entry, relationship: &str, ids: &[SubqueryId]) -> Result<()> {
        for &id in ids {
            let child = self.describe(&self.query.subquery(id).plan)?;
            entry.adopt(relationship, Entry { label: Some(self.names.subquery_label(id)), ..child });
        }
        Ok(())
    }

    fn add_inputs(&mut self, entry: &mut Entry, node: &Node) -> Result<()> {
        match node {
            Node::ExpandSets(node) if node.alias.is_some() => return Ok(()),
            Node::RecursiveUnion { id, .. } => self.working_tables.push(*id),
            _ => {}
        }
        for (at, input) in node.inputs().into_iter().enumerate() {
            let mut child = self.describe(input)?;
            if at == 1 && matches!(node, Node::Join(join) if join.method == JoinMethod::Hash) {
                let mut hash = titled("Hash");
                add_totals(&mut hash, &input.estimate, self.actual(input).as_ref(), self.options);
                hash.adopt("Outer", child);
                add_buffers(&mut hash, self.options);
                child = hash;
            }
            entry.adopt(if matches!(node, Node::Append { .. }) { "Member" } else { ["Outer", "Inner"][at] }, child);
        }
        Ok(())
    }

    fn title(&self, node: &Node) -> Entry {
        let on = |kind: &str, field: &'static str, name: &str, alias: &str| {
            let mut entry = titled(kind);
            self.add_target(&mut entry, field, name, alias);
            entry
        };
        match node {
            Node::Scan(scan) => self.scan_title(scan),
            Node::Values { rows, .. } if rows.len() > 1 => on("Values Scan", "Relation Name", "*VALUES*", "*VALUES*"),
            Node::Values { .. } | Node::Filter { .. } | Node::Project { .. } | Node::With { .. } => titled("Result"),
            Node::ExpandSets(node) => match (&node.alias, node.calls.first()) {
                (Some(alias), Some(call)) => on("Function Scan", "Function Name", call.function.shown_name(), alias),
                _ => titled("ProjectSet"),
            },
            Node::Join(join) => join_title(join),
            Node::Aggregate(node) => {
                let mut entry = titled("Aggregate");
                entry.field("Strategy", if node.keys.is_empty() { "Plain" } else { "Hashed" });
                entry.heading.insert_str(0, if node.keys.is_empty() { "" } else { "Hash" });
                entry
            }
            Node::Window(_) => titled("WindowAgg"),
            Node::Sort { .. } => titled("Sort"),
            Node::Unique { .. } => titled("Unique"),
            Node::Limit { .. } => titled("Limit"),
            Node::Append { order: planner::plan::AppendOrder::Merged(_), .. } => titled("Merge Append"),
            Node::Append { .. } => titled("Append"),
            Node::SetOp { except, all, .. } => {
                let command =
                    format!("{}{}", if *except { "Except" } else { "Intersect" }, if *all { " All" } else { "" });
                let mut entry = Entry { heading: format!("HashSetOp {command}"), ..titled("SetOp") };
                entry.field("Strategy", "Hashed");
                entry.field("Command", command);
                entry
            }
            Node::CteScan { id, name, alias, .. } => on(
                if self.working_tables.contains(id) { "WorkTable Scan" } else { "CTE Scan" },
                "CTE Name",
                name,
                alias,
            ),
            Node::RecursiveUnion { .. } => titled("Recursive Union"),
            Node::LockRows(_) => titled("LockRows"),
            Node::Modify(node) => {
                let operation = match node.action {
                    Action::Insert { .. } => "Insert",
                    Action::Update(_) => "Update",
                    Action::Delete => "Delete",
                    Action::Merge { .. } => "Merge",
                };
                let mut entry = Entry { heading: operation.into(), ..titled("ModifyTable") };
                entry.field("Operation", operation);
                self.add_table(&mut entry, &node.target.table, &node.target.alias);
                entry
            }
        }
    }

    pub(super) fn add_table(&self, entry: &mut Entry, table: &Table, alias: &str) {
        let names = self.environment.format().names.filter(|_| self.options.verbose);
        let schema = names.and_then(|names| names.name_of(types::Type::REGNAMESPACE, table.schema));
        let start = entry.heading.len() + " on ".len();
        self.add_target(entry, "Relation Name", &table.name, alias);
        if let Some(schema) = schema {
            entry.heading.insert_str(start, &format!("{schema}."));
            entry.field("Schema", schema);
        }
    }

    fn add_target(&self, entry: &mut Entry, field: &'static str, name: &str, alias: &str) {
        entry.heading += &format!(" on {}", self.environment.quote_identifier(name));
        if alias != name {
            entry.heading += &format!(" {}", self.environment.quote_identifier(alias));
        }
        entry.field(field, name);
        entry.field("Alias", alias);
    }

    fn add_details(&self, entry: &mut Entry, plan: &Plan) -> Result<()> {
        let filtered = self.per_loop(plan, |actual| actual.rows_filtered);
        match &plan.node {
            Node::Scan(scan) => {
                self.add_access(entry, plan, scan)?;
                let pushed_out = ("Rows Removed by Pushdown", self.per_loop(plan, |actual| actual.rows_pushed_out));
                self.add_conditions(entry, ("Pushed Down", Some(pushed_out)), &scan.pushed, Some(scan))?;
                self.add_conditions(
                    entry,
                    ("Filter", Some(("Rows Removed by Filter", filtered))),
                    &scan.filter,
                    Some(scan),
                )?;
            }
            Node::Values { rows, .. } if rows.is_empty() => {
                entry.property("One-Time Filter", Field::Text("false".into()))
            }
            Node::Join(join) => {
                let equality = |key: &planner::plan::JoinKey| match key.nulls_match {
                    true => Expr::predicate(Op::IsDistinct, vec![key.left.clone(), key.right.clone()]).negated(),
                    false => Expr::compare(CompareOp::Eq, key.left.clone(), key.right.clone()),
                };
                let name = if join.method == JoinMethod::Merge { "Merge Cond" } else { "Hash Cond" };
                self.add_conditions(entry, (name, None), &join.keys.iter().map(equality).collect::<Vec<_>>(), None)?;
                self.add_conditions(
                    entry,
                    ("Join Filter", Some(("Rows Removed by Join Filter", filtered))),
                    &join.conditions,
                    None,
                )?;
            }
            Node::Aggregate(node) => {
                let keys = node.keys.iter().map(|(_, key)| self.print(key, None)).collect::<Result<Vec<_>>>()?;
                let spelled =
                    |set: &Vec<usize>| format!("({})", set.iter().map(|&at| &*keys[at]).collect::<Vec<_>>().join(", "));
                match &node.sets {
                    Some(sets) => entry.property("Grouping Sets", Field::List(sets.sets.iter().map(spelled).collect())),
                    None => entry.property("Group Key", Field::List(keys)),
                }
            }
            Node::Window(node) => {
                entry.property("Partition Key", self.columns(&node.partition)?);
                entry.property("Order Key", self.sort_keys(&node.order)?);
            }
            Node::Sort { keys, .. } | Node::Append { order: planner::plan::AppendOrder::Merged(keys), .. } => {
                entry.property("Sort Key", self.sort_keys(keys)?)
            }
            Node::Modify(node) => self.add_conflict(entry, node)?,
            _ => {}
        }
        Ok(())
    }

    fn add_conflict(&self, entry: &mut Entry, modify: &Modify) -> Result<()> {
        let Action::Insert { on_conflict: Some(on_conflict), .. } = &modify.action else { return Ok(()) };
        let (resolution, condition) = match &on_conflict.action {
            ConflictAction::Nothing => ("NOTHING", &[][..]),
            ConflictAction::Update { condition, .. } => ("UPDATE", condition.as_slice()),
        };
        entry.property("Conflict Resolution", Field::Text(resolution.into()));
        let arbiters = on_conflict.arbiters.iter().map(|index| index.name.clone());
        entry.property("Conflict Arbiter Indexes", Field::List(arbiters.collect()));
        self.add_conditions(entry, ("Conflict Filter", None), condition, None)
    }

    pub(super) fn add_conditions(
        &self,
        entry: &mut Entry,
        (name, removed): (&'static str, Option<(&'static str, f64)>),
        conditions: &[Expr],
        scan: Option<&Scan>,
    ) -> Result<()> {
        if !conditions.is_empty() {
            entry.property(name, Field::Text(self.print(&Expr::and(conditions.iter().cloned()), scan)?));
            removed.into_iter().filter(|_| self.profile.is_some()).for_each(|(name, rows)| entry.count(name, rows));
        }
        Ok(())
    }

    pub(super) fn print(&self, expr: &Expr, scan: Option<&Scan>) -> Result<String> {
        let qualified = self.options.verbose || self.names.several_relations;
        let scope = Naming { names: &self.names, qualified, scan: scan.filter(|_| !self.options.verbose) };
        Printer { scope: &scope, environment: self.environment, pretty: false }.print(expr)
    }

    fn column(&self, id: ColumnId) -> Result<String> {
        let scope = Naming { names: &self.names, qualified: self.names.several_relations, scan: None };
        Printer { scope: &scope, environment: self.environment, pretty: false }
            .print(&Expr::column(id, self.query.type_of(id)))
    }

    fn columns(&self, columns: &[ColumnId]) -> Result<Field> {
        columns.iter().map(|&id| self.column(id)).collect::<Result<_>>().map(Field::List)
    }

    fn sort_keys(&self, keys: &[SortKey]) -> Result<Field> {
        keys.iter()
            .map(|key| Ok(self.column(key.column)? + order_suffix(key.order)))
            .collect::<Result<_>>()
            .map(Field::List)
    }

    pub(super) fn actual(&self, plan: &Plan) -> Option<NodeProfile> {
        self.profile.map(|profile| profile.node(plan))
    }

    pub(super) fn per_loop(&self, plan: &Plan, count: fn(&NodeProfile) -> u64) -> f64 {
        self.actual(plan).map_or(0.0, |actual| count(&actual) as f64 / actual.loops.max(1) as f64)
    }
}

pub(super) fn titled(kind: &str) -> Entry {
    let mut entry = Entry { heading: kind.into(), ..Entry::default() };
    entry.field("Node Type", kind);
    entry
}

fn join_title(join: &Join) -> Entry {
    let (node, method) = match join.method {
        JoinMethod::Hash => ("Hash Join", "Hash"),
        JoinMethod::Merge => ("Merge Join", "Merge"),
        JoinMethod::NestedLoop | JoinMethod::Lateral | JoinMethod::IndexLookup => ("Nested Loop", "Nested Loop"),
    };
    let kind = match join.kind {
        JoinKind::Inner => "Inner",
        JoinKind::Left => "Left",
        JoinKind::Right => "Right",
        JoinKind::Full => "Full",
        JoinKind::Semi => "Semi",
        JoinKind::Anti => "Anti",
        JoinKind::RightSemi => "Right Semi",
        JoinKind::RightAnti => "Right Anti",
        JoinKind::Single => "Single",
        JoinKind::Mark(_) => "Mark",
    };
    let mut entry = titled(node);
    if join.kind != JoinKind::Inner {
        entry.heading = format!("{method} {kind} Join");
    }
    entry.field("Join Type", kind);
    entry
}
