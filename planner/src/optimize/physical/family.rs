//! Scans of a table together with its descendants.
//!
//! Until here such a scan is one relation, so joins are ordered once however many partitions there are. It becomes an
//! Append of a scan for each member, each with the access that suits it.

use std::sync::Arc;

use catalog::{Family, Member};
use expr::{ColumnId, Expr};
use types::{Result, Type};

use super::access::{IndexWork, Source};
use super::order::Order;
use super::profile::{Filterable, Profile};
use crate::optimize::conditions::key_column;
use crate::optimize::properties::scan_column;
use crate::optimize::reshape::{empty, inlined};
use crate::optimize::{Optimizer, TableFacts};
use crate::plan::{AppendOrder, Attribute, KeyTest, Node, Plan, Pruning, Scan, SortKey};

/// A member this small is read whole, even for a join that looks the others up.
const FEW_PAGES: u64 = 2;

/// The scan of one member, under the family's own column ids and without conditions.
fn member_scan(scan: &Scan, member: &Member) -> Box<Scan> {
    let columns = scan.columns.iter().map(|&(id, attribute)| (id, attribute.in_member(member))).collect();
    let (table, alias) = (member.table.clone(), scan.alias.clone());
    Box::new(Scan { table, alias, columns, family: None, filter: Vec::new(), ..scan.clone() })
}

impl Optimizer<'_> {
    pub(super) fn measure_family(&mut self, scan: Box<Scan>, family: &Arc<Family>) -> Result<Source> {
        let mut members = Vec::new();
        for place in self.pruning(&scan, family)?.inputs {
            runtime::check_interrupt()?;
            let mut own = member_scan(&scan, &family.members[place]);
            own.filter = self.member_conditions(&scan.filter, &scan, &own);
            if !self.is_excluded_by_checks(&own) {
                members.push((place, own));
            }
        }
        if members.len() == 1 {
            return self.measure(members.remove(0).1);
        }

        let mut whole = Source::new(scan, TableFacts::default());
        for (number, (place, mut own)) in (1..).zip(members) {
            own.alias = format!("{}_{number}", own.alias);
            own.filter.clear();
            own.columns.iter_mut().for_each(|(id, _)| *id = self.new_column(self.query.type_of(*id)));
            let member = self.measure(own)?;
            whole.facts.rows += member.facts.rows;
            whole.facts.pages += member.facts.pages;
            whole.members.push((place, member));
        }
        self.combine_profiles(&whole);
        Ok(whole)
    }

    /// Members share a column's values, unless it is a partition key or nearly unique.
    fn combine_profiles(&mut self, whole: &Source) {
        let (scan, rows) = (&whole.scan, whole.facts.rows as f64);
        let parts = scan.table.partition_key.iter().flat_map(|key| &key.parts);
        let keys: Vec<_> = parts.filter_map(|part| scan_column(scan, part.as_column()?.0 as usize)).collect();
        for (at, &(id, attribute)) in scan.columns.iter().enumerate() {
            let each = || whole.members.iter().filter_map(|(_, member)| self.profiles.get(member.scan.columns[at].0));
            let largest = each().max_by(|a, b| a.rows.total_cmp(&b.rows));
            let mut profile = largest.cloned().unwrap_or_else(|| Profile::new(1.0, 1.0));
            if keys.contains(&id) || attribute == Attribute::TableOid || profile.distinct > profile.rows / 2.0 {
                profile = Profile::new(each().map(|profile| profile.distinct).sum(), rows);
            }
            profile.rows = rows.max(1.0);
            self.profiles.set(id, profile);
        }
    }

    /// Expressions over the family's scan, as ones over a member's.
    fn member_conditions(&self, conditions: &[Expr], whole: &Scan, member: &Scan) -> Vec<Expr> {
        let define = |(&(id, _), &(own, attribute)): (&(ColumnId, Attribute), &(ColumnId, Attribute))| match attribute {
            Attribute::TableOid => (id, Expr::constant(member.table.oid, Type::OID)),
            _ => (id, self.column(own)),
        };
        let definitions: Vec<_> = whole.columns.iter().zip(&member.columns).map(define).collect();
        conditions.iter().map(|condition| inlined(condition, &definitions)).collect()
    }

    fn with_conditions(&self, whole: &Source, member: &Source) -> Source {
        let mut member = member.clone();
        member.scan.filter = self.member_conditions(&whole.scan.filter, &whole.scan, &member.scan);
        member
    }

    pub(super) fn plan_family(&mut self, whole: &Source, output: &[ColumnId], wanted: Option<f64>) -> Result<Plan> {
        let mut inputs = Vec::new();
        for (_, member) in &whole.members {
            runtime::check_interrupt()?;
            let (output, member) = (same_columns(whole, member, output), self.with_conditions(whole, member));
            inputs.push(self.plan_source(member, &output, wanted)?.with_output(output));
        }
        let filterable = |at: usize| {
            let each = inputs.iter().map(|input| {
                let fixed = Filterable { rows: 0.0, floor: input.estimate.total_cost };
                self.profiles.filterable(&input.output[at..=at]).unwrap_or(fixed)
            });
            each.reduce(|a, b| Filterable { rows: a.rows + b.rows, floor: a.floor + b.floor })
                .filter(|all| all.rows > 0.0)
        };
        let filterable: Vec<_> = (0..output.len()).map(filterable).collect();
        let plan = self.append_members(whole, inputs, output, AppendOrder::Any, false)?;
        for (&id, filterable) in output.iter().zip(filterable) {
            self.profiles.get_mut(id).into_iter().for_each(|profile| profile.filterable = filterable);
        }
        Ok(plan)
    }

    /// Members that have no index for the order are sorted, as long as one has.
    pub(super) fn ordered_family(
        &mut self,
        whole: &Source,
        order: &Order,
        wanted: Option<f64>,
    ) -> Result<Option<Plan>> {
        let as_key = |(key, order): &(Expr, _)| {
            Some(SortKey { column: key_column(key).filter(|&id| whole.columns.contains(id))?, order: *order })
        };
        let keys = order.iter().filter(|(key, _)| key.as_constant().is_none()).map(as_key);
        let Some(keys) = keys.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let columns: Vec<ColumnId> = whole.scan.columns.iter().map(|(id, _)| *id).collect();
        let key_columns: Vec<ColumnId> = keys.iter().map(|key| key.column).collect();

        let (mut inputs, mut has_index) = (Vec::new(), false);
        for (_, member) in &whole.members {
            runtime::check_interrupt()?;
            let own = same_columns(whole, member, &key_columns).into_iter().zip(&keys);
            let own: Vec<_> = own.map(|(column, key)| SortKey { column, order: key.order }).collect();
            let order: Vec<_> = own.iter().map(|key| (self.column(key.column), key.order)).collect();
            let (output, member) = (same_columns(whole, member, &columns), self.with_conditions(whole, member));
            let by_index = self.ordered_scan(member.clone().giving(&output), &order, wanted)?;
            has_index |= by_index.is_some();
            let input = match by_index {
                Some(plan) => plan,
                None => {
                    let input = Box::new(self.plan_source(member, &output, None)?.with_output(output.clone()));
                    self.estimated(Plan::new(Node::Sort { input, keys: own, limit: None }))
                }
            };
            inputs.push(input.with_output(output));
        }
        if !has_index {
            return Ok(None);
        }
        let backward = follows_partitions(whole, &keys);
        let order = if backward.is_some() { AppendOrder::Kept } else { AppendOrder::Merged(keys) };
        self.append_members(whole, inputs, &columns, order, backward == Some(true)).map(Some)
    }

    fn append_members(
        &mut self,
        whole: &Source,
        mut inputs: Vec<Plan>,
        columns: &[ColumnId],
        order: AppendOrder,
        backward: bool,
    ) -> Result<Plan> {
        let Some(family) = whole.scan.family.as_ref().filter(|_| !inputs.is_empty()) else {
            return Ok(self.estimated(empty(columns.to_vec())));
        };
        let mut pruning = self.pruning(&whole.scan, family)?;
        pruning.inputs = whole.members.iter().map(|(place, _)| *place).collect();
        if backward {
            inputs.reverse();
            pruning.inputs.reverse();
        }
        let share = if picks_one(&pruning) { 1.0 / inputs.len() as f64 } else { 1.0 };
        let starting: f64 = inputs.iter().map(|input| input.estimate.startup_cost).sum();
        let is_merged = matches!(order, AppendOrder::Merged(_));
        let pruning = pruning.values.iter().any(|value| value.as_constant().is_none()).then(|| Box::new(pruning));
        let mut plan = self.estimated(Plan::new(Node::Append { inputs, columns: columns.to_vec(), order, pruning }));
        self.combine_profiles(whole);
        let estimate = &mut plan.estimate;
        if is_merged {
            estimate.startup_cost = starting * share;
            estimate.total_cost += estimate.rows * self.costs.hash_insert;
        }
        estimate.rows = (estimate.rows * share).ceil();
        estimate.total_cost = (estimate.total_cost * share).max(estimate.startup_cost);
        Ok(plan)
    }

    /// What a join spends on each row that it looks up in the members.
    pub(super) fn family_lookup(&self, whole: &Source, offered: &[Expr]) -> Result<Option<IndexWork>> {
        let Some(family) = &whole.scan.family else { return Ok(None) };
        let mut largest: Option<(u64, IndexWork)> = None;
        for (_, member) in &whole.members {
            let offered = self.member_conditions(offered, &whole.scan, &member.scan);
            match self.lookup_path(&self.with_conditions(whole, member), &offered)? {
                Some(path) if largest.is_none_or(|(rows, _)| member.facts.rows > rows) => {
                    largest = Some((member.facts.rows, path.work));
                }
                None if member.facts.pages > FEW_PAGES => return Ok(None),
                _ => {}
            }
        }
        let scan = Scan { filter: offered.to_vec(), ..(*whole.scan).clone() };
        let probes = if picks_one(&self.pruning(&scan, family)?) { 1 } else { whole.members.len() };
        Ok(largest.map(|(_, work)| work.repeated(probes as f64, self.costs.subplan_call)))
    }
}

/// The member's ids for some of the family's.
fn same_columns(whole: &Source, member: &Source, columns: &[ColumnId]) -> Vec<ColumnId> {
    let place = |id| whole.scan.columns.iter().position(|(each, _)| each == id);
    columns.iter().filter_map(place).map(|at| member.scan.columns[at].0).collect()
}

/// Whether values that are known only at run time will leave one partition.
fn picks_one(pruning: &Pruning) -> bool {
    let KeyTest::And(tests) = &pruning.test else { return false };
    let is_fixed = |part: &usize| {
        tests.iter().any(|test| {
            matches!(*test, KeyTest::Compare { key, op: types::CompareOp::Eq, value }
                if key == *part && pruning.values[value].as_constant().is_none())
        })
    };
    !pruning.keys[0].is_empty() && pruning.keys[0].iter().all(is_fixed)
}

/// If reading whole partitions one after the other gives the order, whether that goes from the last to the first.
fn follows_partitions(whole: &Source, keys: &[SortKey]) -> Option<bool> {
    let (root, key) = (&whole.scan.family.as_ref()?.members[0], whole.scan.table.partition_key.as_ref()?);
    let partitions = root.partitions.as_ref().filter(|all| all.are_in_key_order())?;
    let unordered = [partitions.default, partitions.null].map(|number| number.map(|number| root.children[number]));
    let is_plain = |place: &usize| root.children.binary_search(place).is_ok() && !unordered.contains(&Some(*place));
    let descending = keys.first()?.order.descending;
    let matches = |(part, key): (&Expr, &SortKey)| {
        let column = part.as_column().and_then(|id| scan_column(&whole.scan, id.0 as usize));
        column == Some(key.column) && key.order.descending == descending
    };
    (whole.members.iter().all(|(place, _)| is_plain(place)) && key.parts.iter().zip(keys).all(matches))
        .then_some(descending)
}
