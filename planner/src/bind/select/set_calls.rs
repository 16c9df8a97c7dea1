//! Set-returning functions in the select list.

use expr::{ColumnId, Expr};
use hashbrown::{HashMap, HashSet};

use crate::bind::binder::{Binder, Role};
use crate::plan::{ExpandSets, Node, Plan, SetCall};

impl Binder<'_> {
    /// Runs those of the level's calls that `users` need.
    pub fn expand_sets_for<'e>(&mut self, plan: Plan, users: impl Iterator<Item = &'e Expr>) -> Plan {
        if self.level().set_calls.is_empty() {
            return plan;
        }
        let mut needed: HashSet<ColumnId> = users.flat_map(Expr::columns).collect();
        let mut is_needed = Vec::new();
        for call in self.level().set_calls.iter().rev() {
            is_needed.push(call.columns.iter().any(|id| needed.contains(id)));
            if is_needed.last() == Some(&true) {
                needed.extend(call.args.iter().flat_map(Expr::columns));
            }
        }
        let calls = self.level_mut().set_calls.extract_if(.., |_| is_needed.pop() == Some(true)).collect();
        self.expand(plan, calls)
    }

    /// Runs all that are left.
    pub fn expand_sets(&mut self, plan: Plan) -> Plan {
        let calls = std::mem::take(&mut self.level_mut().set_calls);
        self.expand(plan, calls)
    }

    /// Calls that are nested equally deep run side by side.
    fn expand(&mut self, plan: Plan, calls: Vec<SetCall>) -> Plan {
        let mut layers: Vec<Vec<SetCall>> = Vec::new();
        let mut layer_of = HashMap::<ColumnId, usize>::new();
        for call in calls {
            let inner = call.args.iter().flat_map(Expr::columns).filter_map(|id| layer_of.get(&id));
            let layer = inner.max().map_or(0, |deepest| deepest + 1);
            for &id in &call.columns {
                layer_of.insert(id, layer);
                self.facts_mut(id).role = Role::Plain;
            }
            layers.resize_with(layers.len().max(layer + 1), Vec::new);
            layers[layer].push(call);
        }
        layers.into_iter().fold(plan, |input, calls| {
            Plan::new(Node::ExpandSets(Box::new(ExpandSets { input, calls, ordinality: None, alias: None })))
        })
    }
}
