//! A tree of joins as relations and the conditions between them.

use expr::{ColumnId, Expr};
use hashbrown::HashMap;
use smallvec::SmallVec;
use types::{CompareOp, Result, SortOrder};

use crate::optimize::Optimizer;
use crate::optimize::column_set::ColumnSet;
use crate::optimize::conditions::{as_equality, has_subplan, key_column};
use crate::optimize::physical::access::Source;
use crate::optimize::physical::order::Order;
use crate::optimize::physical::profile::{Filterable, Profile};
use crate::optimize::physical::selectivity::Filtered;
use crate::optimize::properties::unique_keys;
use crate::plan::{Join, JoinKind, JoinMethod, Node, Plan};

/// One bit for each relation.
pub(super) type Set = u128;
/// Past this many, a part of the tree is planned on its own as one relation.
const MOST_RELATIONS: usize = 100;

pub(super) struct Graph {
    pub relations: Vec<Relation>,
    /// Expressions that are all equal, each of a different relation, and none of a dependent one.
    pub classes: Vec<Class>,
    pub predicates: Vec<Predicate>,
    /// Pairs of relations that share several classes, and by how much those overstate their selectivity.
    pub composite_keys: Vec<(Set, f64)>,
}

pub(super) struct Relation {
    pub plan: Plan,
    /// For a table with indexes, the scan before it was planned.
    pub source: Option<Source>,
    pub filterable: Option<Filterable>,
    pub width: f64,
    pub dependent: Option<Dependent>,
}

pub(super) struct Dependent {
    pub kind: JoinKind,
    pub needs: Set,
}

#[derive(Default)]
pub(super) struct Class {
    pub relations: Set,
    pub members: Vec<Operand>,
}

/// One side of an equality.
pub(super) struct Operand {
    pub expr: Expr,
    pub relations: Set,
    pub profile: Profile,
    /// The values left in its relation after that relation's own conditions.
    pub distinct: f64,
}

pub(super) struct Predicate {
    pub expr: Expr,
    pub relations: Set,
    /// The dependent relation whose join this is a condition of. Otherwise it filters joined rows.
    pub owner: Option<usize>,
    /// For an equality that a join can use as a key.
    pub operands: Option<[Operand; 2]>,
    pub selectivity: f64,
    pub cost: f64,
}

/// What relates two sets of relations.
#[derive(Clone, Default)]
pub(super) struct Link<'a> {
    pub keys: SmallVec<[Key<'a>; 2]>,
    /// Places among the predicates: of the join's other conditions, and of filters on its result.
    pub conditions: SmallVec<[usize; 4]>,
    pub filters: SmallVec<[usize; 4]>,
}

#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    /// A class's place, or a predicate's after all of those.
    pub id: usize,
    pub left: &'a Operand,
    pub right: &'a Operand,
}

impl Key<'_> {
    pub fn flipped(self) -> Self {
        Self { left: self.right, right: self.left, ..self }
    }

    pub fn condition(&self) -> Expr {
        Expr::compare(CompareOp::Eq, self.left.expr.clone(), self.right.expr.clone())
    }
}

pub(super) fn members(set: Set) -> impl Iterator<Item = usize> {
    let next = |set: &Set| Some(set & (set - 1)).filter(|rest| *rest != 0);
    std::iter::successors(Some(set).filter(|set| *set != 0), next).map(|set| set.trailing_zeros() as usize)
}

impl Graph {
    /// If the set is one dependent relation, its place and how it joins.
    pub fn dependent(&self, set: Set) -> Option<(usize, &Dependent)> {
        let at = set.trailing_zeros() as usize;
        Some((at, self.relations.get(at).filter(|_| set.is_power_of_two())?.dependent.as_ref()?))
    }

    /// Of a class's members on the left, the one in `preferred` is taken if there is one.
    pub fn link(&self, left: Set, right: Set, preferred: Set) -> Link<'_> {
        let mut link = Link::default();
        for (id, class) in self.classes.iter().enumerate() {
            if class.relations & left != 0 && class.relations & right != 0 {
                let narrowest = |set: Set| {
                    let inside = class.members.iter().filter(|member| member.relations & set != 0);
                    inside.min_by(|a, b| a.distinct.total_cmp(&b.distinct)).expect("the class meets the set")
                };
                let left = narrowest(if class.relations & preferred & left == 0 { left } else { preferred & left });
                let right = narrowest(if class.relations & preferred & right == 0 { right } else { preferred & right });
                link.keys.push(Key { id, left, right });
            }
        }
        let joining = self.dependent(left).or(self.dependent(right)).map(|(at, _)| at);
        for (at, predicate) in self.predicates.iter().enumerate() {
            let tested_in = |set: Set| !set.is_power_of_two() && predicate.relations & !set == 0;
            let due = predicate.relations & !(left | right) == 0 && !tested_in(left) && !tested_in(right);
            if predicate.owner == joining && (due || joining.is_some()) {
                let id = self.classes.len() + at;
                let within = |operand: &Operand, set: Set| operand.relations & !set == 0;
                match &predicate.operands {
                    Some([a, b]) if within(a, left) && within(b, right) => {
                        link.keys.push(Key { id, left: a, right: b })
                    }
                    Some([a, b]) if within(b, left) && within(a, right) => {
                        link.keys.push(Key { id, left: b, right: a })
                    }
                    _ => link.conditions.push(at),
                }
            } else if predicate.owner.is_none() && due {
                link.filters.push(at);
            }
        }
        link
    }

    /// The one relation that has every key or an equal of it, and the order in its terms.
    pub fn relation_ordered_by(&self, order: &Order) -> Option<(usize, Vec<(Expr, SortOrder)>)> {
        let mut independent = self.relations.iter().enumerate().filter(|(_, relation)| relation.dependent.is_none());
        let keeps_order =
            |relation: &Relation| relation.dependent.as_ref().is_none_or(|each| !each.kind.tracks_right());
        independent.find_map(|(at, relation)| {
            let columns = ColumnSet::of(&relation.plan.output);
            let own = |key: &Expr| {
                if columns.covers(key) {
                    return Some(key.clone());
                }
                let class = self.classes.iter().find(|class| class.members.iter().any(|member| member.expr == *key))?;
                class.members.iter().find(|member| member.relations == 1 << at).map(|member| member.expr.clone())
            };
            let order = order.iter().map(|(key, order)| Some((own(key)?, *order))).collect::<Option<_>>()?;
            self.relations.iter().all(keeps_order).then_some((at, order))
        })
    }

    /// Fails, changing nothing, if a class would get two members of one relation.
    fn equate(&mut self, operands: [Operand; 2]) -> Option<[Operand; 2]> {
        let class_of = |operand: &Operand| {
            self.classes.iter().position(|class| class.members.iter().any(|member| member.expr == operand.expr))
        };
        let places = [class_of(&operands[0]), class_of(&operands[1])];
        let [a, b] = [0, 1].map(|side| places[side].map_or(operands[side].relations, |at| self.classes[at].relations));
        if places[0].is_some() && places[0] == places[1] {
            return None;
        } else if a & b != 0 {
            return Some(operands);
        }
        let mut merged = Class { relations: a | b, members: Vec::new() };
        for (place, operand) in places.into_iter().zip(operands) {
            match place {
                Some(at) => merged.members.append(&mut self.classes[at].members),
                None => merged.members.push(operand),
            }
        }
        self.classes.retain(|class| !class.members.is_empty());
        self.classes.push(merged);
        None
    }

    /// Columns that together refer to a key are not independent.
    fn find_composite_keys(&mut self) {
        let mut shared: HashMap<Set, Vec<[&Operand; 2]>> = HashMap::new();
        for class in &self.classes {
            for (at, a) in class.members.iter().enumerate() {
                class.members[..at]
                    .iter()
                    .for_each(|b| shared.entry(a.relations | b.relations).or_default().push([a, b]));
            }
        }
        for [a, b] in self.predicates.iter().filter_map(|predicate| predicate.operands.as_ref()) {
            shared.entry(a.relations | b.relations).or_default().push([a, b]);
        }
        let overstated = |(&pair, equalities): (&Set, &Vec<[&Operand; 2]>)| {
            let operands = || equalities.iter().flatten();
            let joined: ColumnSet = operands().filter_map(|operand| key_column(&operand.expr)).collect();
            let sources = members(pair).filter_map(|at| self.relations[at].source.as_ref());
            let keyed =
                sources.filter(|each| unique_keys(&each.scan).any(|key| key.iter().all(|&id| joined.contains(id))));
            let largest = operands().map(|operand| operand.profile.rows).fold(1.0, f64::max);
            let combinations = keyed.map(|source| source.facts.rows as f64).fold(largest, f64::min);
            let domains = equalities.iter().map(|[a, b]| a.profile.domain().max(b.profile.domain()));
            (pair, (domains.clone().product::<f64>() / domains.fold(combinations, f64::max)).max(1.0))
        };
        self.composite_keys = shared.iter().filter(|(_, equalities)| equalities.len() > 1).map(overstated).collect();
    }
}

/// The tree, taken apart.
#[derive(Default)]
struct Parts {
    relations: Vec<(Plan, Option<JoinKind>)>,
    conditions: Vec<(Expr, Option<usize>)>,
    /// Relations that are sure to be added.
    promised: usize,
}

impl Optimizer<'_> {
    pub(super) fn join_graph(&mut self, plan: Plan) -> Result<Graph> {
        let mut parts = Parts::default();
        let Node::Join(join) = plan.node else { unreachable!("the caller has a join") };
        let open = self.can_reorder(&join);
        self.split(*join, open, &mut parts)?;

        let mut graph =
            Graph { relations: Vec::new(), classes: Vec::new(), predicates: Vec::new(), composite_keys: Vec::new() };
        let mut homes: HashMap<ColumnId, usize> = HashMap::new();
        for (at, (plan, kind)) in parts.relations.into_iter().enumerate() {
            let mark = if let Some(JoinKind::Mark(mark)) = kind { Some(mark) } else { None };
            homes.extend(plan.output.iter().copied().chain(mark).map(|id| (id, at)));
            let relation = self.relation(plan, kind)?;
            graph.relations.push(relation);
        }
        let local: ColumnSet = homes.keys().copied().collect();
        let relations_of =
            |expr: &Expr| expr.columns().filter_map(|id| homes.get(&id)).fold(0, |set: Set, at| set | 1 << at);
        for (expr, owner) in parts.conditions {
            self.finish_subqueries(&expr)?;
            let relations = relations_of(&expr);
            let rows = |set: Set| members(set).map(|at| graph.relations[at].plan.estimate.rows).fold(1.0, f64::max);
            let operand = |expr: &Expr| {
                let relations = relations_of(expr);
                let profile = self.profile(expr, rows(relations));
                Operand { expr: expr.clone(), relations, distinct: profile.distinct_in(rows(relations)), profile }
            };
            let mut operands =
                as_equality(&expr).filter(|_| !self.is_volatile(&expr)).map(|(a, b)| [operand(a), operand(b)]);
            operands = operands.filter(|[a, b]| a.relations != 0 && b.relations != 0 && a.relations & b.relations == 0);
            let selectivity =
                self.join_selectivity(&expr, &graph, relations, Filtered { columns: &local, rows: rows(relations) });
            let plain =
                |operand: &Operand| operand.relations.is_power_of_two() && graph.dependent(operand.relations).is_none();
            if let Some(both) =
                operands.take_if(|both| owner.is_none() && both.iter().all(plain) && !has_subplan(&expr))
            {
                operands = graph.equate(both);
                if operands.is_none() {
                    continue;
                }
            }
            if let Some(at) = owner
                && let Some(dependent) = &mut graph.relations[at].dependent
            {
                dependent.needs |= relations & !(1 << at);
            }
            let cost = self.evaluation_cost([&expr]).1;
            graph.predicates.push(Predicate { expr, relations, owner, operands, selectivity, cost });
        }
        graph.find_composite_keys();
        Ok(graph)
    }

    /// What an OR implies of each relation has been applied to that relation already, and must not count twice.
    fn join_selectivity(&self, condition: &Expr, graph: &Graph, relations: Set, of: Filtered<'_>) -> f64 {
        let applied = members(relations).filter(|_| !relations.is_power_of_two()).filter_map(|at| {
            let others = members(relations & !(1 << at)).flat_map(|other| &graph.relations[other].plan.output);
            self.implied_by_alternatives(condition, &others.copied().collect())
        });
        let applied: f64 = applied.map(|implied| self.selectivity([&implied], of)).product();
        (self.selectivity([condition], of) / applied.max(f64::MIN_POSITIVE)).min(1.0)
    }

    fn relation(&mut self, plan: Plan, kind: Option<JoinKind>) -> Result<Relation> {
        let (source, plan) = match plan.node {
            Node::Scan(ref scan) if !scan.table.indexes.is_empty() && !self.is_volatile_plan(&plan) => {
                self.finish_subqueries_in(&plan.node)?;
                let source = self.measure(scan.clone())?;
                (Some(source.clone()), self.plan_source(source, &plan.output, None)?.with_output(plan.output))
            }
            _ => (None, self.physical(plan, None)?),
        };
        Ok(Relation {
            source,
            filterable: self.profiles.filterable(&plan.output),
            width: self.row_width(&plan.output),
            dependent: kind.map(|kind| Dependent { kind, needs: 0 }),
            plan,
        })
    }

    fn can_reorder(&self, join: &Join) -> bool {
        matches!(join.kind, JoinKind::Inner | JoinKind::Left | JoinKind::Semi | JoinKind::Anti | JoinKind::Mark(_))
            && join.method != JoinMethod::Lateral
            && self.context.settings.join_collapse_limit > 1
            && !join.conditions.iter().any(|condition| self.is_volatile(condition))
    }

    /// Unless the join is `open`, its two sides stay whole.
    fn split(&self, join: Join, open: bool, parts: &mut Parts) -> Result<()> {
        runtime::check_stack()?;
        let inner = join.kind == JoinKind::Inner;
        parts.promised += 1;
        self.add_side(join.left, open, parts)?;
        parts.promised -= 1;
        let owner = (!inner).then_some(parts.relations.len());
        if inner {
            self.add_side(join.right, open, parts)?;
        } else {
            parts.relations.push((join.right, Some(join.kind)));
        }
        parts.conditions.extend(join.conditions.into_iter().map(|condition| (condition, owner)));
        Ok(())
    }

    fn add_side(&self, plan: Plan, open: bool, parts: &mut Parts) -> Result<()> {
        let open = open && parts.relations.len() + parts.promised + 2 <= MOST_RELATIONS;
        let can_split = |node: &Node| open && matches!(node, Node::Join(join) if self.can_reorder(join));
        match plan.node {
            Node::Join(join) if open && self.can_reorder(&join) => self.split(*join, true, parts)?,
            Node::Filter { input, conditions }
                if can_split(&input.node) && !conditions.iter().any(|each| self.is_volatile(each)) =>
            {
                self.add_side(*input, open, parts)?;
                parts.conditions.extend(conditions.into_iter().map(|condition| (condition, None)));
            }
            _ => parts.relations.push((plan, None)),
        }
        Ok(())
    }
}
